"""What `.numpy()` and a fetch give for a tensor of one number, under Fluid's rules.

Fluid had no 0-d tensors, and the NumPy of its day took an array of shape [1] for a number. So its
programs write both `loss[0]` and `float(loss)`. These arrays keep their shape, and allow both.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.staging import Array, get_item


def is_only_position(index: Any) -> bool:
    return type(index) is int and index in (0, -1)


class Element(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[() if not self.ndim and is_only_position(index) else index]

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item() if spec else np.asarray(self), spec)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """A running total of shape [1] is one of these too."""
        return lenient(np.asarray(array)) if array.ndim else np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


class StagedElement(Array):
    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        return get_item(Array(self.ref), () if is_only_position(index) else index)


def lenient(array: Any) -> Any:
    if isinstance(array, Array):
        return array if array.ndim else StagedElement(array.ref)
    return array.view(Element) if array.shape in ((), (1,)) else array
