"""Rewrites the lists at the ends of docs/numpy.md and docs/scipy.md from what eddy registers."""

import random
import textwrap
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.fftpack
import scipy.linalg
import scipy.ndimage
import scipy.optimize
import scipy.signal
import scipy.sparse
import scipy.spatial.distance
import scipy.special
import scipy.stats

import eddy.numpy

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- tools/numpy_list.py writes the rest. -->\n"
OF_NUMPY = {
    "Functions": (np, lambda value: not isinstance(value, np.ufunc)),
    "Ufuncs": (np, lambda value: isinstance(value, np.ufunc)),
    "Methods of ufuncs": (np.ufunc, None),
    "Methods and attributes of arrays and scalars": (np.ndarray, None),
    "`np.linalg`": (np.linalg, None),
    "`np.fft`": (np.fft, None),
    "`np.lib.stride_tricks`": (np.lib.stride_tricks, None),
    "`np.random`": (np.random, None),
    "Methods of `np.random.Generator`": (np.random.Generator, None),
    "Methods of `np.random.RandomState`, and functions of `np.random`": (
        np.random.RandomState,
        None,
    ),
    "Methods of `random.Random`, and functions of `random`": (random.Random, None),
}
OF_SCIPY = {
    f"`{module.__name__}`": (module, None)
    for module in (
        *(scipy.linalg, scipy.linalg.blas, scipy.linalg.lapack, scipy.special, scipy.stats),
        *(scipy.spatial.distance, scipy.sparse, scipy.fft, scipy.fftpack),
        *(scipy.optimize, scipy.signal, scipy.ndimage),
    )
}
PAGES = {DOCS / "numpy.md": OF_NUMPY, DOCS / "scipy.md": OF_SCIPY}


def supported(namespace, keeps=None):
    bases = namespace.__mro__[:2] if namespace is random.Random else [namespace]
    values = {name: held for base in bases for name, held in vars(base).items() if name[0] != "_"}
    if namespace in (scipy.sparse, scipy.spatial.distance):  # they hold more than they export
        values = {name: held for name, held in values.items() if name in namespace.__all__}
    return sorted(
        name
        for name, value in values.items()
        if eddy.numpy.is_supported(value) and (keeps is None or keeps(value))
    )


def page(path):
    sections = [
        f"\n### {title}\n\n{textwrap.fill(', '.join(f'`{n}`' for n in supported(*where)), 100)}\n"
        for title, where in PAGES[path].items()
    ]
    return path.read_text().partition(MARK)[0] + MARK + "".join(sections)


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(page(each))
