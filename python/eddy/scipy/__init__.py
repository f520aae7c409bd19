"""The SciPy spelling: what SciPy has in C or Fortran, composed from the ops of the IR.

A module here imports its part of SciPy, so it is loaded only once the user's program has done so.
"""

from __future__ import annotations

import functools
import importlib
from types import ModuleType

from eddy.base import adapters
from eddy.staging import Real, when_imported

_MODULES = {
    "scipy.linalg": (
        "solvers",
        "banded",
        "decompositions",
        "matrix_functions",
        "equations",
        "blas",
        "lapack",
    ),
    "scipy.fft": ("fft",),
    "scipy.fftpack": ("fftpack",),
    "scipy.special": ("special", "counting", "lambert"),
    "scipy.spatial.distance": ("distance",),
    "scipy.optimize": ("roots",),
    "scipy.ndimage": ("filters",),
    "scipy.interpolate": ("splines",),
    "scipy.signal": (
        "recursive",
        "peaks",
        "convolution",
    ),
    "scipy.sparse": ("sparse",),
    "scipy.stats": ("stats", "multivariate", "kernel_density"),
}
# These have `accepts`, `unwrap` and `wrap` for objects of a package.
_ADAPTED = {"sparse": "scipy.sparse", "stats": "scipy.stats", "multivariate": "scipy.stats"}


@functools.cache
def _module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


def _load(names: tuple[str, ...]) -> None:
    for name in names:
        _module(name)


def _adapter(name: str, package: str) -> adapters.Adapter:
    def accepts(value: Real) -> bool:
        return str(type(value).__module__).startswith(package) and _module(name).accepts(value)

    return adapters.Adapter(
        f"scipy {name}",
        accepts,
        lambda value: _module(name).unwrap(value),
        lambda parts: _module(name).wrap(*parts),
    )


for _package, _names in _MODULES.items():
    when_imported(_package, functools.partial(_load, _names))
for _name, _package in _ADAPTED.items():
    adapters.register(_adapter(_name, _package))
