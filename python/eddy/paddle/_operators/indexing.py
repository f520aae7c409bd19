"""Operators that slice, gather and scatter."""

from __future__ import annotations

import numpy as np

from eddy.paddle._base.kernels import xp
from eddy.paddle._formats.graphs import Declared
from eddy.paddle._operators import known
from eddy.paddle._operators.arrays import read_item, some_items
from eddy.paddle._operators.table import (
    Constant,
    Constants,
    Held,
    Numbers,
    Tensor,
    Tensors,
    operator,
)
from eddy.paddle._ops import attention, elementwise, indexing, reductions
from eddy.paddle._program.replay import StagedArray
from eddy.staging import MOST_INT, Staged, emit, is_static


def _sliced(x: Tensor, axes: list[int], starts: Numbers, ends: Numbers, steps: Numbers) -> Staged:
    result, elements = indexing.strided_slice(x, axes, starts, ends, steps), known.noted(x)
    if elements is None or x.ndim != 1 or len(axes) != 1 or not is_static([starts, ends, steps]):
        return result
    return known.note(result, elements[starts[0] : ends[0] : steps[0]])


def _without(x: Tensor, axes: list[int]) -> Staged:
    return known.note(xp.squeeze(x, tuple(axes)), known.noted(x)) if axes else x


def _ends(
    starts: Numbers, ends: Numbers, steps: Numbers, are_single: list[bool], is_legacy: bool
) -> Numbers:
    """Return Python's ends. The index -1 is saved as the slice from -1 to 0, and in a legacy file a
    slice that runs backwards to -1 takes the first element too."""

    def replaced(end: Staged, is_open: Staged, beyond: int) -> Staged:
        return (
            (beyond if is_open else end)
            if is_static(is_open)
            else emit("select", is_open, beyond, end)
        )

    def end_of(start: Staged, end: Staged, step: Staged, is_single: bool) -> Staged:
        if is_single:
            return replaced(end, (start == -1) & (end == 0), MOST_INT)
        return replaced(end, (end == -1) & (step < 0), -MOST_INT) if is_legacy else end

    return [end_of(*row) for row in zip(starts, ends, steps, are_single, strict=True)]


@operator("slice", like="strided_slice", x="Input")
def slice_(
    x: Held,
    starts: Numbers,
    ends: Numbers,
    *,
    axes: list[int],
    decrease_axis: Constants = (),
    declared: list[Declared],
) -> Staged:
    if isinstance(x, StagedArray):
        return (
            some_items(x, starts[0], ends[0]) if declared[0].is_array else read_item(x, starts[0])
        )
    return strided_slice(x, starts, ends, [1] * len(axes), axes=axes, decrease_axis=decrease_axis)


@operator("strided_slice", x="Input")
def strided_slice(
    x: Tensor,
    starts: Numbers,
    ends: Numbers,
    strides: Numbers,
    *,
    axes: list[int],
    decrease_axis: Constants = (),
    is_legacy: bool = False,
) -> Staged:
    ends = _ends(starts, ends, strides, [axis in decrease_axis for axis in axes], is_legacy)
    return _without(_sliced(x, axes, starts, ends, strides), decrease_axis)


@operator("set_value_with_tensor", "")
def set_slice(
    x: Tensor,
    values: Tensor,
    starts: Numbers,
    ends: Numbers,
    steps: Numbers,
    *,
    axes: list[int],
    decrease_axes: Constants = (),
    none_axes: Constants = (),
    is_legacy: bool,
) -> Staged:
    changed = emit("copy", x)
    ends = _ends(starts, ends, steps, [axis in decrease_axes for axis in axes], is_legacy)
    target = _without(indexing.strided_slice(changed, axes, starts, ends, steps), decrease_axes)
    for axis in none_axes:  # which counts the axes that an index has removed
        target = xp.expand_dims(target, axis - sum(each < axis for each in decrease_axes))
    target[...] = elementwise.converted(values, x.dtype)
    return changed


@operator("set_value", ignores="dtype", x="Input", tensor="ValueTensor")
def set_value(
    x: Tensor,
    starts: Numbers,
    ends: Numbers,
    steps: Numbers = (),
    *,
    axes: list[int],
    decrease_axes: Constants = (),
    none_axes: Constants = (),
    tensor: Tensor = None,
    shape: Constants = (),
    values: Constants = (),
    fp32_values: Constants = (),
    fp64_values: Constants = (),
    int32_values: Constants = (),
    int64_values: Constants = (),
    bool_values: Constants = (),
    is_legacy: bool,
) -> Staged:
    if tensor is None:
        given = values or fp32_values or fp64_values or int32_values or int64_values or bool_values
        tensor = known.literal(np.array(given).astype(x.dtype).reshape(shape))
    more = {"decrease_axes": decrease_axes, "none_axes": none_axes, "is_legacy": is_legacy}
    return set_slice(x, tensor, starts, ends, steps or [1] * len(axes), axes=axes, **more)


@operator("index_put", gives="out")
def index_put(x: Tensor, indices: Tensors, value: Tensor, *, accumulate: bool = False) -> Staged:
    if accumulate:
        return indexing._add_at(emit("copy", x), tuple(indices), value)
    return indexing._stored(x, tuple(indices), value)


@operator("gather", ignores="overwrite")
@operator("index_select", axis="dim")
def gather(x: Tensor, index: Tensor, axis: Constant = 0) -> Staged:
    result, elements, places = indexing.gather(x, index, axis), *map(known.noted, (x, index))
    if x.ndim != 1 or not elements or places is None or not is_static(places):
        return result
    is_inside = all(0 <= at < len(elements) for at in places)
    return known.note(result, [elements[at] for at in places] if is_inside else None)


@operator("gather_nd")
def gather_nd(x: Tensor, index: Tensor) -> Staged:
    return indexing.gather_nd(x, index)


@operator("gather_tree")
def gather_tree(ids: Tensor, parents: Tensor) -> Staged:
    return attention.gather_tree(ids, parents)


@operator("index_sample")
def index_sample(x: Tensor, index: Tensor) -> Staged:
    return indexing.index_sample(x, index)


@operator("take_along_axis", gives="Result", arr="Input", indices="Index")
def take_along_axis(arr: Tensor, indices: Tensor, *, axis: int) -> Staged:
    return indexing.take_along_axis(arr, indices, axis)


@operator(
    "put_along_axis",
    gives="Result",
    only={"include_self": True, "Include_self": True},
    arr="Input",
    indices="Index",
    values="Value",
)
def put_along_axis(
    arr: Tensor, indices: Tensor, values: Tensor, *, axis: int, reduce: str = "assign"
) -> Staged:
    return indexing.put_along_axis(arr, indices, values, axis, reduce)


@operator("scatter", index="Ids")
def scatter(x: Tensor, index: Tensor, updates: Tensor, *, overwrite: bool = True) -> Staged:
    return indexing.scatter(x, index, updates, overwrite)


@operator("scatter_nd_add")
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor) -> Staged:
    return indexing.scatter_nd_add(x, index, updates)


@operator("index_add")
def index_add(x: Tensor, index: Tensor, add_value: Tensor, *, axis: int = 0) -> Staged:
    return indexing.index_add(x, index, axis, add_value)


@operator("masked_select", gives="Y")
def masked_select(x: Tensor, mask: Tensor) -> Staged:
    return indexing.masked_select(x, mask)


@operator("nonzero", "where_index")
def nonzero(condition: Tensor) -> Staged:
    return reductions.nonzero(condition)
