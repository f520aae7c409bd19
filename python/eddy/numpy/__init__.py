"""The NumPy spelling: NumPy's functions and methods, composed from the ops of the IR.

Importing this registers them with staging. Other spellings call them on stand-ins under NumPy's
names, as `eddy.numpy.mean(x, axis=0)`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.numpy import (  # noqa: F401 (each registers its functions, and those it is made of)
    calculus,
    complexes,
    editing,
    elementwise,
    error_modes,
    fourier,
    grids,
    legacy,
    linalg,
    memory,
    missing,
    quantiles,
    rejection,
    roots,
    sampling,
    statistics,
    stdlib_random,
    strides,
    subclasses,
    vectorizing,
)
from eddy.numpy.convert import asarray
from eddy.numpy.indexing import getitem, setitem
from eddy.numpy.states import state_of
from eddy.staging import implementation

__all__ = ["asarray", "getitem", "is_supported", "linalg", "setitem", "state_of"]


def is_supported(original: Any) -> bool:
    """Tell whether eddy compiles a function or method, or subscripts of an object like np.r_."""
    subscript = None if callable(original) else getattr(type(original), "__getitem__", None)
    return bool(implementation(original) or (subscript and implementation(subscript)))


def __getattr__(name: str) -> Any:
    original = None if name.startswith("_") else vars(np).get(name)
    if (found := implementation(original)) is None:
        raise AttributeError(f"eddy has no numpy.{name}")
    return found.function
