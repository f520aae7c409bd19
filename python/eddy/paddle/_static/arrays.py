"""Tensor arrays: variables in a static program, and lists everywhere else."""

from __future__ import annotations

import operator
from typing import Any

from eddy.paddle._base import dtypes, modes
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import data_of
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import BaseTensor, Staged, integer
from eddy.paddle._ops.creation import full
from eddy.paddle._ops.dispatch import Inputs, op
from eddy.paddle._ops.shapes import concat, stack
from eddy.paddle._program.program import Operation, Variable
from eddy.paddle._program.recording import common_sizes, declare, record, record_writes, visible
from eddy.paddle._program.replay import Replay, StagedArray, new_array
from eddy.staging import (
    INT,
    List,
    as_dtype,
    branch,
    check,
    distribute,
    emit,
    iteration,
    lists,
    loop,
)


class ArrayVariable(Variable):
    """Its dtype and sizes are those of its items."""

    is_array = True

    def append(self, item: Any) -> None:
        array_write(item, array_length(self), self)

    def pop(self, index: Any = -1) -> Any:
        item = declare(self.element_type, self.declared_sizes, self.lod_level)
        inputs = [visible(self), _static_index(index)]
        record("array_pop", _stage_pop, inputs, [item, inputs[0]], has_effect=True)
        return item

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int) and index < 0:
            index = array_length(self) + index
        return array_read(self, _static_index(index))

    def __setitem__(self, index: Any, item: Any) -> None:
        array_write(item, _static_index(index), self)

    def assigned_to(self, output: Any) -> Any:
        target = output if output is not None else declare(self.element_type, None, cls=type(self))
        record_writes([target], [self], has_effect=output is not None)
        return target


def _static_index(index: Any) -> Variable:
    with modes.using(Mode.RECORD):
        return visible(
            full([], index, "int64") if isinstance(index, int) else index.astype("int64")
        )


def checked_array(array: Any) -> Variable:
    if not isinstance(array, ArrayVariable):
        raise TypeError(f"expected a tensor array, not {type(array).__name__}")
    return visible(array)


def _checked_index(i: Any) -> Variable:
    if not isinstance(i, BaseTensor) or i.element_type != INT:
        raise TypeError("the index of a tensor array must be an int64 tensor")
    return visible(i)


def _checked_list(array: Any) -> Any:
    if not isinstance(array, (list, List)):
        raise TypeError(f"outside a static program an array is a list, not {type(array).__name__}")
    return array


def _position(i: Any) -> Any:
    if modes.mode_of() is Mode.STAGE:
        return integer(i.array if isinstance(i, Staged) else i)
    return operator.index(i)


def write_item(array: StagedArray, index: Any, item: Any) -> None:
    def grow() -> None:
        loop(lambda _: append(False), count=position - lists.length(array.items))
        append(True)

    def append(is_written: bool) -> None:
        lists.append(array.items, item)
        lists.append(array.written, is_written)

    def replace() -> None:
        lists.put(array.items, position, item)
        lists.put(array.written, position, True)

    position = integer(data_of(index))
    check(position >= 0, IndexError, "the array index {} is negative", position)
    branch(position < lists.length(array.items), replace, grow)


def read_item(array: StagedArray, index: Any) -> Any:
    position, message = integer(data_of(index)), "slot {} of the array has not been written"
    check((position >= 0) & (position < lists.length(array.items)), IndexError, message, position)
    check(lists.get(array.written, position), IndexError, message, position)
    return lists.get(array.items, position)


def _stage_write(replay: Replay, operation: Operation) -> None:
    distribute(write_item, *replay.take(operation))


def _stage_read(replay: Replay, operation: Operation) -> None:
    replay.give(operation, [distribute(read_item, *replay.take(operation))])


def _stage_pop(replay: Replay, operation: Operation) -> None:
    array, index = map(replay.rows, operation.inputs)
    check(lists.pop(array.written, integer(index)), IndexError, "that slot has not been written")
    replay.write(operation.outputs[0], lists.pop(array.items, integer(index)))


def _stage_length(replay: Replay, operation: Operation) -> None:
    length = lists.length(replay.take(operation)[0].items)
    replay.give(operation, [emit("full", as_dtype(length, INT))])


def create_array(dtype: Any, initialized_list: Any = None) -> Any:
    items = [] if initialized_list is None else initialized_list
    if not isinstance(items, (list, tuple, List)):
        raise TypeError(f"initialized_list must be a list, not {type(items).__name__}")
    if modes.mode_of() is Mode.STAGE:
        return iteration.list_of(items)
    assert not isinstance(items, List)
    if not all(isinstance(item, BaseTensor) for item in items):
        raise TypeError("initialized_list must hold tensors")
    if modes.mode_of(items) is Mode.EAGER:
        return list(items)
    made = declare(dtypes.to_numpy(dtype), None, cls=ArrayVariable)
    record(
        "create_array", lambda replay, op: replay.give(op, [new_array(op.outputs[0])]), [], [made]
    )
    for item in items:
        made.append(item)
    return made


def array_write(x: Any, i: Any, array: Any = None) -> Any:
    mode = modes.mode_of([x, i, array])
    if mode is Mode.RECORD:
        if not isinstance(x, BaseTensor):
            raise TypeError(f"array_write takes a tensor, not {type(x).__name__}")
        index, item = _checked_index(i), visible(x)
        with modes.using(mode):
            target = checked_array(create_array(x.dtype) if array is None else array)
        target.declared_sizes = common_sizes(item.declared_sizes, target.declared_sizes)
        target.declared_type = item.element_type
        target.lod_level = max(target.lod_level, item.lod_level)
        record("array_write", _stage_write, [target, index, item], [target], has_effect=True)
        return target if array is None else array
    position, message = _position(i), "the index {} lies beyond the end of the array"
    if mode is Mode.STAGE:
        items = lists.new_list() if array is None else _checked_list(array)
        check(position <= lists.length(items), AssertionError, message, position)
        exists = position < lists.length(items)
        branch(exists, lambda: lists.put(items, position, x), lambda: lists.append(items, x))
        return items
    items = [] if array is None else _checked_list(array)
    if not 0 <= position <= len(items):
        raise AssertionError(message.format(position))
    items[position : position + 1] = [x]
    return items


def array_read(array: Any, i: Any) -> Any:
    mode = modes.mode_of([array, i])
    if mode is Mode.RECORD:
        source = checked_array(array)
        item = declare(source.element_type, source.declared_sizes, source.lod_level)
        record("array_read", _stage_read, [source, _checked_index(i)], [item])
        return item
    items, position = _checked_list(array), _position(i)
    return lists.get(items, position) if mode is Mode.STAGE else items[position]


def array_length(array: Any) -> Any:
    mode = modes.mode_of([array])
    if mode is Mode.RECORD:
        source, length = checked_array(array), declare(INT, ())
        record("array_length", _stage_length, [source], [length])
        return length
    return lists.length(_checked_list(array)) if mode is Mode.STAGE else len(_checked_list(array))


@op
def _sizes_along(items: Inputs, axis: int) -> Any:
    sizes = lists.new_list()
    iteration.for_each(items, lambda item: lists.append(sizes, item.shape[axis]))
    return xp.array(sizes, dtype="int32")


def tensor_array_to_tensor(
    input: Any, axis: int = 1, name: str | None = None, use_stack: bool = False
) -> tuple[Any, Any]:
    """Return the items joined, and the size of each along the axis."""
    if modes.mode_of([input]) is Mode.RECORD:
        checked_array(input)
    return (stack if use_stack else concat)(input, axis), _sizes_along(input, axis)
