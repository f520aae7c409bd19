"""Sequences and optionals."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import eddy.numpy as enp
from eddy.numpy.arguments import axis_of, either, require
from eddy.numpy.convert import array_of
from eddy.numpy.shapes import picked, sliced
from eddy.onnx.operators.table import OPAQUE, Array, Operand, Scalar, Value, operator
from eddy.onnx.operators.values import Sequence, dtype_of, new_list, staged, tensor
from eddy.staging import INT, as_dtype, as_number, branch, each, lists, loop


def _whole(items: Any) -> Sequence:
    return Sequence(items, lists.length(items))


def _item(value: Any) -> Any:
    return each(value, lambda one: array_of(tensor(one)))


def _given(value: Any) -> Sequence:
    require(isinstance(value, Sequence), TypeError, "it needs a sequence")
    return value


def _position(sequence: Sequence, position: Any, room: int = 0) -> Any:
    position, length = as_number(position, INT), _given(sequence).length
    fits = (position >= -length) & (position < length + room)
    require(fits, IndexError, "a sequence of {} has no position {}", length, position)
    return either(position < 0, position + length, position)


@operator("SequenceEmpty", folds=False)
def empty(*, dtype: int = 1) -> Any:
    dtype_of(dtype)
    return _whole(new_list())


@operator("SequenceConstruct", kind=OPAQUE)
def construct(*tensors: Value) -> Any:
    items = new_list()
    for value in tensors:
        lists.append(items, _item(value))
    return _whole(items)


@operator("SequenceLength")
def length(sequence: Value) -> Any:
    return as_dtype(_given(sequence).length, INT)


@operator("SequenceAt")
def at(sequence: Value, position: Scalar) -> Any:
    position = _position(sequence, position)
    return staged(lists.get(sequence.items, position))


@operator("SequenceInsert")
def insert(sequence: Value, x: Array, position: Scalar = None) -> Any:
    if position is None:
        is_whole = _given(sequence).length == lists.length(sequence.items)
        items = branch(is_whole, lambda: sequence.items, sequence.copied)
        lists.append(items, x)
    else:
        position, items = _position(sequence, position, 1), sequence.copied()
        lists.insert(items, position, x)
    return _whole(items)


@operator("SequenceErase")
def erase(sequence: Value, position: Scalar = -1) -> Any:
    position, items = _position(sequence, position), sequence.copied()
    lists.pop(items, position)
    return _whole(items)


@operator("ConcatFromSequence")
def join(sequence: Value, *, axis: int, new_axis: int = 0) -> Any:
    return (enp.stack if new_axis else enp.concatenate)(_given(sequence).copied(), axis)


@operator("SplitToSequence", folds=False)
def split(x: Array, split: Operand = None, *, axis: int = 0, keepdims: int = 1) -> Any:
    axis, items = axis_of(axis, x.ndim), new_list()
    size = x.size_of(axis)
    if split is not None and split.ndim:
        fits = (enp.sum(split) == size) & enp.all(split >= 0)
        require(fits, ValueError, "the parts do not add up to the size {}", size)
        ends, count = enp.cumsum(split), split.size_of(0)
    else:
        width = 1 if split is None else as_number(split, INT)
        require(width > 0, ValueError, "a part cannot have the size {}", width)
        count = (size + width - 1) // width

    def part(i: Any) -> Any:
        if split is None and not keepdims:
            return picked(x, axis, i)
        if split is not None and split.ndim:
            return sliced(x, axis, ends[i] - split[i], ends[i])
        return sliced(x, axis, i * width, (i + 1) * width)

    loop(lambda i: lists.append(items, part(i)), count=count)
    return _whole(items)


@operator("SequenceMap")
def map_over(
    first: Value, *others: Value, body: Callable[..., tuple[Any, ...]], outputs: list[str]
) -> Any:
    made = [new_list(index) for index in range(len(outputs))]
    for other in others:
        if isinstance(other, Sequence):
            require(other.length == _given(first).length, ValueError, "the lengths differ")

    def trip(i: Any) -> None:
        inputs = (at(v, i) if isinstance(v, Sequence) else v for v in (first, *others))
        for items, value in zip(made, body(*inputs), strict=False):
            lists.append(items, _item(value))

    loop(trip, count=_given(first).length)
    return tuple(map(_whole, made))


@operator("Optional", kind=OPAQUE)
def optional(value: Value = None, *, type: Any = None) -> Any:
    return (value,)


@operator("OptionalHasElement")
def has_element(value: Value = None) -> Any:
    return np.array(value is not None)


@operator("OptionalGetElement")
def get_element(value: Value) -> Any:
    require(value is not None, ValueError, "the optional holds nothing")
    return value
