"""What the names of a graph stand for while it is staged.

| Value | Stands for |
|---|---|
| np.ndarray | A tensor that is known already |
| Elements | A few scalars with a known arrangement: a shape, and what is computed from one |
| Scalar, Array | Any other tensor |
| Sequence | A sequence |
| None | An omitted input, or an optional that holds nothing |
| Choice | One of these, where the arms of an If disagree |
"""

from __future__ import annotations

import collections.abc
import hashlib
import weakref
from collections.abc import Hashable
from typing import Any

import numpy as np
import onnx

from eddy._core import Builder
from eddy.numpy.convert import array_of, unwrapped
from eddy.numpy.shapes import picked, reshaped
from eddy.staging import (
    DTYPES,
    NOTHING,
    Composite,
    List,
    ListType,
    Stage,
    Tensor,
    as_dtype,
    as_tensor,
    current,
    each,
    emit,
    lists,
    loop,
    refuse,
    wrap,
)

MOST_ELEMENTS = 32  # of Elements, and of a constant that is part of the code


class Elements(Composite):
    """Keeping sizes apart lets a reshape know its rank, and the passes fold what shapes decide."""

    def __init__(self, dtype: np.dtype[Any], shape: tuple[int, ...], items: Any) -> None:
        self.dtype, self.shape, self.items = dtype, shape, tuple(items)

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        return (self.dtype, self.shape), self.items

    @classmethod
    def from_parts(cls, key: Any, parts: collections.abc.Sequence[Any]) -> Any:
        return arranged(*key, parts)  # type: ignore[call-arg]


def arranged(dtype: np.dtype[Any], shape: tuple[int, ...], items: Any) -> Any:
    """Return the simplest value that has these NumPy scalars and stand-ins, in C order."""
    if not any(isinstance(item, Tensor) for item in items):
        return np.array(items, dtype).reshape(shape)
    return Elements(dtype, shape, items) if shape else items[0]


def as_elements(value: Any) -> Elements | None:
    if isinstance(value, np.ndarray) and value.size <= MOST_ELEMENTS:
        return Elements(value.dtype, value.shape, value.flat)
    if isinstance(value, Tensor) and not value.ndim:
        return Elements(value.dtype, (), [value])
    return value if isinstance(value, Elements) else None


class Sequence(Composite):
    """The first `length` items of a list. Nothing changes those, so sequences can share a list,
    and the one that ends where the list does can grow without a copy."""

    def __init__(self, items: List, length: Any) -> None:
        self.items, self.length = items, length

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        return None, (self.items, self.length)

    @classmethod
    def from_parts(cls, key: Any, parts: collections.abc.Sequence[Any]) -> Any:
        return cls(*parts)

    def copied(self) -> List:
        """Return a list of its own."""
        made = lists.run_time_list(self.items.list_type)
        loop(lambda at: lists.append(made, lists.get(self.items, at)), count=self.length)
        return made


def new_list(purpose: Hashable = None) -> List:
    """Return a list that belongs to the current node, whose type is learnt over restarts."""
    stage = current()
    site = stage.definition, purpose
    return lists.run_time_list(stage.memory.lists.setdefault(site, ListType(NOTHING)))


def imported_dtype(code: int) -> np.dtype[Any] | None:
    """Return the dtype of an element type, if eddy imports that."""
    if code not in onnx.TensorProto.DataType.values() or not code:
        return None
    dtype: np.dtype[Any] = onnx.helper.tensor_dtype_to_np_dtype(code)
    return None if dtype not in DTYPES or dtype.kind == "c" or dtype == np.float16 else dtype


def code_of(dtype: np.dtype[Any]) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def dtype_of(code: int) -> np.dtype[Any]:
    if code not in onnx.TensorProto.DataType.values() or not code:
        refuse(f"{code} is not one of ONNX's element types", "check the model with onnx.checker")
    if (dtype := imported_dtype(code)) is None:
        name = onnx.TensorProto.DataType.Name(code).lower()
        refuse(
            f"eddy has no {name} tensors in ONNX models", "use bools, integers, float32 or float64"
        )
    return dtype


def known(proto: onnx.TensorProto | onnx.SparseTensorProto) -> np.ndarray[Any, Any]:
    if isinstance(proto, onnx.SparseTensorProto):
        values, indices = known(proto.values), known(proto.indices)
        dense = np.zeros(tuple(proto.dims), values.dtype)
        if indices.ndim == 1:
            dense.flat[indices] = values
        else:
            dense[tuple(indices.T)] = values
        return dense
    dtype_of(proto.data_type)
    return onnx.numpy_helper.to_array(proto)


_captured: weakref.WeakKeyDictionary[Stage, dict[Hashable, Any]] = weakref.WeakKeyDictionary()


def _constant(array: np.ndarray[Any, Any]) -> Any:
    stage = current()
    if not array.ndim:
        return as_tensor(array[()])
    array = np.ascontiguousarray(array)
    if array.size <= MOST_ELEMENTS:
        return wrap(stage.build(Builder.data, array))
    # Branches, and the passes over a loop's body, often derive equal weights.
    key = array.dtype, array.shape, hashlib.sha256(array.data).digest()
    array = _captured.setdefault(stage, {}).setdefault(key, array)
    return reshaped(stage.capture.constant(array), *array.shape)  # which makes its sizes facts


def tensor(value: Any) -> Any:
    """Return a Scalar, or an Array with at least one axis."""
    if isinstance(value, (np.ndarray, np.generic)):
        return _constant(np.asarray(value))
    if isinstance(value, Elements):
        vector = array_of(value.items, value.dtype)
        return vector if len(value.shape) == 1 else reshaped(vector, *value.shape)
    if not isinstance(value, Tensor):
        raise TypeError("a tensor is needed, but a sequence or nothing is given")
    return as_dtype(unwrapped(value), value.dtype)


def staged(value: Any) -> Any:
    """Return a value in the form that paths join and loops carry."""
    return each(value, lambda one: one if one is None or type(one) is Sequence else tensor(one))


def scalars(value: Any) -> list[Any] | None:
    """Return the elements of a tensor if their number is known."""
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    if (few := as_elements(value)) is not None:
        return [item if isinstance(item, Tensor) else item.item() for item in few.items]
    x = tensor(value)
    if min(x.ref.sizes) < 0:
        return None
    x = reshaped(x, -1) if x.ndim > 1 else x
    return [emit("item", picked(x, 0, index)) for index in range(x.size_of(0))]
