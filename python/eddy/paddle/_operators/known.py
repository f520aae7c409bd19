"""Constant propagation for small tensors, element by element.

Paddle's files compute axes and shapes as tensors. Each such tensor is staged like any other, and
its elements are noted beside it: Python numbers, or stand-ins for sizes. An operator that needs
numbers takes the noted ones, and dead-code removal then drops the tensor.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence

import numpy as np

from eddy._core import Value
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.tensors import as_array, element
from eddy.staging import (
    Array,
    Stage,
    Staged,
    as_number,
    constant,
    current,
    emit,
    literal_array,
    python_dtype,
)

MOST_ELEMENTS = 32

_noted: weakref.WeakKeyDictionary[Stage, dict[Value, list[Staged]]] = weakref.WeakKeyDictionary()


def noted(x: Staged) -> list[Staged] | None:
    """Return the elements in C order, if they are known."""
    return _noted.get(current(), {}).get(x.ref) if isinstance(x, Array) else None


def note(x: Staged, elements: Sequence[Staged] | None) -> Array:
    array = as_array(x)
    if elements is not None and len(elements) <= MOST_ELEMENTS:
        _noted.setdefault(current(), {})[array.ref] = list(elements)
    return array


def literal(values: np.ndarray[tuple[int, ...], np.dtype[np.generic]]) -> Array:
    made = literal_array(values) if values.ndim else as_array(values[()])
    return note(made, values.ravel().tolist() if values.size <= MOST_ELEMENTS else None)


def count(x: Array) -> int:
    """Return the number of elements, or -1."""
    return math.prod(x.ref.sizes) if x.ndim and min(x.ref.sizes) >= 0 else -1 if x.ndim else 1


def numbers(x: Array) -> list[Staged]:
    """Return the elements as Python numbers, or stand-ins for them."""
    if (known := noted(x)) is not None:
        return known
    dtype = python_dtype(x.dtype)
    if count(x) == 1:
        return [as_number(element(x), dtype)]
    flat = x if x.ndim == 1 else xp.reshape(x, -1)
    length = constant(flat.size_of(0), "the length of a list of sizes")
    return [as_number(emit("pick", flat, at, attrs=(0,)), dtype) for at in range(length)]


def number(x: Array) -> Staged:
    known = noted(x)
    return known[0] if known and len(known) == 1 else as_number(element(x), python_dtype(x.dtype))
