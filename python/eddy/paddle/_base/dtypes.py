"""Paddle's dtypes, which are names for NumPy's."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from eddy.paddle._base.errors import lacking
from eddy.paddle._base.modes import refuse_within_to_static


class DataType(enum.Enum):
    BOOL = "bool"
    UINT8 = "uint8"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    INT64 = "int64"
    UINT64 = "uint64"
    FLOAT32 = FP32 = "float32"
    FLOAT64 = FP64 = "float64"

    def __str__(self) -> str:
        return f"paddle.{self.value}"

    __repr__ = __str__


_BY_NUMPY = {np.dtype(each.value): each for each in DataType}
_default: np.dtype[Any] = np.dtype(np.float32)


def to_numpy(dtype: Any) -> np.dtype[Any]:
    """Take any spelling of a dtype. None is the default float."""
    if dtype is None:
        return _default
    if isinstance(dtype, DataType):
        return np.dtype(dtype.value)
    found: np.dtype[Any] = np.dtype(dtype)
    if found not in _BY_NUMPY:
        raise TypeError(lacking(f"{found} tensors"))
    return found


def from_numpy(dtype: np.dtype[Any]) -> DataType:
    return _BY_NUMPY[dtype]


def convert_dtype(dtype: Any) -> str:
    return to_numpy(dtype).name


def default_float() -> np.dtype[Any]:
    return _default


def get_default_dtype() -> str:
    return _default.name


def set_default_dtype(d: Any) -> None:
    if to_numpy(d) != _default:
        refuse_within_to_static("a change of the default dtype")
    _set_default(d)


def _set_default(d: Any) -> None:
    global _default
    if to_numpy(d).kind != "f":
        raise TypeError(f"the default dtype must be float32 or float64, not {d}")
    _default = to_numpy(d)


@contextmanager
def default_set_to(dtype: Any) -> Iterator[None]:
    before = _default
    _set_default(dtype)
    try:
        yield
    finally:
        _set_default(before)


def of_number(kind: str) -> np.dtype[Any]:
    """Return the dtype of a tensor made from a Python bool, int or float."""
    return _default if kind == "f" else np.dtype(bool if kind == "b" else np.int64)


def finfo(dtype: Any) -> SimpleNamespace:
    limits = np.finfo(to_numpy(dtype))
    names = "min", "max", "eps", "tiny", "smallest_normal", "resolution"
    return SimpleNamespace(
        bits=limits.bits, **{name: float(getattr(limits, name)) for name in names}
    )


def iinfo(dtype: Any) -> SimpleNamespace:
    limits = np.iinfo(to_numpy(dtype))
    return SimpleNamespace(bits=limits.bits, min=limits.min, max=limits.max)
