"""Rewrites the list at the end of docs/numpy.md from what eddy.numpy registers."""

import random
import textwrap
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.fftpack
import scipy.linalg
import scipy.special

import eddy.numpy

PAGE = Path(__file__).parent.parent / "docs" / "numpy.md"
MARK = "<!-- tools/numpy_list.py writes the rest. -->\n"
NAMESPACES = {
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
    "`scipy.special`": (scipy.special, None),
    "`scipy.fft`": (scipy.fft, None),
    "`scipy.fftpack`": (scipy.fftpack, None),
    "`scipy.linalg`": (scipy.linalg, None),
}


def supported(namespace, keeps=None):
    bases = namespace.__mro__[:2] if namespace is random.Random else [namespace]
    values = {name: held for base in bases for name, held in vars(base).items() if name[0] != "_"}
    return sorted(
        name
        for name, value in values.items()
        if eddy.numpy.is_supported(value) and (keeps is None or keeps(value))
    )


def page():
    sections = [
        f"\n### {title}\n\n{textwrap.fill(', '.join(f'`{n}`' for n in supported(*where)), 100)}\n"
        for title, where in NAMESPACES.items()
    ]
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page())
