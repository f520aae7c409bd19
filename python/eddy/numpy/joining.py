"""Joining arrays, and splitting them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from eddy import _core
from eddy.numpy.arguments import (
    DType,
    available,
    axis_of,
    deliver,
    dtype_of,
    is_nested,
    is_single,
    is_weak,
    least,
    output,
    require,
    require_array,
    require_cast,
    require_rank,
    result_type,
    sole_axis,
    static_int,
    whole,
)
from eddy.numpy.convert import (
    array_of,
    asarray,
    at_least,
    copied,
    operand_of,
    trial,
    unwrapped,
    with_column,
    with_dtype_of_items,
)
from eddy.numpy.shapes import atleast_1d, atleast_2d, atleast_3d, expanded, flat, picked, sliced
from eddy.staging import (
    NOTHING,
    Array,
    Composite,
    List,
    Walk,
    as_dtype,
    distribute,
    each,
    emit,
    fails,
    fixed_length,
    implements,
    iterator,
    list_of,
    lists,
    objects,
    refuse,
    walk,
)

Prepare = Callable[[Any], Any]
_NONE_GIVEN = "need at least one array to join"


def concat(axis: int, *parts: Any) -> Any:
    return emit("concat", *parts, attrs=(axis,))


def _join(
    arrays: Any,
    prepare: Prepare,
    axis: Any,
    dtype: Any = None,
    casting: Any = "same_kind",
    stacks: bool = False,
) -> Any:
    """`prepare` gives each part its rank. `axis` may be a function of that rank."""

    def find_axis(rank: int) -> int:
        require(rank or stacks, ValueError, "zero-dimensional arrays cannot be concatenated")
        require_rank(rank + stacks)
        return axis_of(axis(rank) if callable(axis) else axis, rank + stacks)

    def convert(part: Any, common: DType) -> Any:
        part = prepare(array_of(part))
        require_cast(part.dtype, common, casting)
        return as_dtype(part, common)

    def join_at_run_time(common: DType) -> Any:
        return _with_parts(arrays, lambda part: convert(part, common), join_column)

    def join_column(column: Any) -> Any:
        along = find_axis(column.type.rank)
        if column.type.kind == _core.ARRAY:
            return emit("list_join", column, attrs=(along, stacks))
        require(emit("list_length", column) > 0, ValueError, _NONE_GIVEN)
        return emit("list_copy", column)

    if isinstance(arrays, Composite):  # a tuple of run-time length, or a deque
        arrays = list_of(arrays)
    if isinstance(arrays, Array) and arrays.ndim:
        return join_at_run_time(dtype_of(dtype, arrays.dtype))
    if isinstance(arrays, List):
        require(arrays.list_type.find().item != NOTHING, ValueError, _NONE_GIVEN)
        if dtype is not None:
            return join_at_run_time(dtype_of(dtype))
        return with_dtype_of_items(arrays, join_at_run_time)
    if not isinstance(arrays, (tuple, list)):
        raise TypeError("arrays to join must be passed as a sequence, such as a list or tuple")
    objects.touch(arrays)
    require(len(arrays), ValueError, _NONE_GIVEN)
    parts = list(map(array_of, arrays))
    common = dtype_of(dtype, result_type(*parts))
    parts = [convert(part, common) for part in parts]
    along = find_axis(parts[0].ndim)
    same_rank = len({part.ndim for part in parts}) == 1
    require(same_rank, ValueError, "all the input arrays must have same number of dimensions")
    return concat(along, *(expanded(part, along) if stacks else part for part in parts))


def _as_array(item: Any) -> Any:
    """A run-time list may give a choice of dtypes."""
    return asarray(item) if isinstance(item, List) else item


def _with_parts(arrays: Any, convert: Prepare, use: Callable[[Any], Any]) -> Any:
    """Call `use` with an IR list of the converted items: the list's own, if it will do."""
    items = walk(arrays)
    count = lists.length(arrays) if isinstance(arrays, List) else items.count
    type = lists.item_type(arrays) if isinstance(arrays, List) else None
    if type and trial(lambda position: unwrapped(convert(items.at(position)))).type == type:
        return use(arrays.columns[0])

    def part(position: Any) -> Any:
        return distribute(convert, each(items.at(position), _as_array))

    return with_column(count, part, use, fails(ValueError, _NONE_GIVEN))


def _dtype_for(out: Any, dtype: Any) -> Any:
    require(out is None or dtype is None, TypeError, "only one of `out` and `dtype` can be given")
    return dtype if out is None else output(out).dtype


@implements(np.concatenate)
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    dtype = _dtype_for(out, dtype)
    if axis is not None:
        axis = static_int(axis, "an axis")  # NumPy reads it before the arrays
        return deliver(_join(arrays, array_of, axis, dtype, casting), out)
    if isinstance(arrays, (tuple, list)) and any(map(is_weak, arrays)):  # only here they stay weak
        objects.touch(arrays)
        common = result_type(*map(operand_of, arrays))
        arrays = tuple(as_dtype(part, common) if is_weak(part) else part for part in arrays)
    return deliver(_join(arrays, flat, 0, dtype, casting), out)


@implements(np.stack)
def stack(
    arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    return deliver(_join(arrays, array_of, axis, _dtype_for(out, dtype), casting, stacks=True), out)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    if isinstance(tup, List) and (type := lists.item_type(tup)) and type.rank == 1:
        return stack(tup, dtype=dtype, casting=casting)
    return _join(tup, atleast_2d, 0, dtype, casting)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return _join(tup, atleast_1d, lambda rank: min(rank - 1, 1), dtype, casting)


@implements(np.dstack)
def dstack(tup: Any) -> Any:
    return _join(tup, atleast_3d, 2)


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return _join(tup, lambda x: x if x.ndim > 1 else expanded(at_least(x, 1), 1), 1)


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate((array_of(arr), array_of(values)), axis)


@implements(np.block)
def block(arrays: Any) -> Any:
    def measure(pytree: Any) -> tuple[int, int]:
        """Return the depth of the lists, and the largest rank in them."""
        if isinstance(pytree, List):
            lists.needs_static(pytree, "np.block")
        require(
            not isinstance(fixed_length(pytree), tuple), TypeError, "only lists can arrange blocks"
        )
        if not isinstance(pytree, list):
            return 0, array_of(pytree).ndim
        objects.touch(pytree)
        require(len(pytree), ValueError, "a list of blocks cannot be empty")
        depths, ranks = zip(*map(measure, pytree), strict=True)
        require(len(set(depths)) == 1, ValueError, "List depths are mismatched.")
        return depths[0] + 1, max(ranks)

    def build(pytree: Any, depth: int) -> Any:
        if not depth:
            return at_least(array_of(pytree), rank)
        return concat(rank - depth, *(build(item, depth - 1) for item in pytree))

    depth, rank = measure(arrays)
    rank = max(depth, rank)
    return build(arrays, depth) if depth else copied(array_of(arrays))


def _pieces(count: Any, piece: Callable[[Any], Any]) -> Any:
    if isinstance(count, int) and count <= _MOST_LISTED:
        return lists.new_list(map(piece, range(count)))
    return list_of(iterator(Walk(piece, count)))


_MOST_LISTED = 64


@implements(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    x = array_of(ary)
    along, cuts = axis_of(axis, x.ndim), indices_or_sections
    if along and is_nested(ary):
        refuse("NumPy measures a list along its first axis, whatever `axis` says", "pass an array")
    size = x.size_of(along)
    if is_single(cuts):
        count = whole(cuts)
        require(count > 0, ValueError, "number sections must be larger than 0.")
        each, extra = size // count, size % count

        def bound(position: Any) -> Any:
            return position * each + least(position, extra)

        return _pieces(count, lambda at: sliced(x, along, bound(at), bound(at + 1)))
    if isinstance(cuts, (tuple, list)):
        objects.touch(cuts)
        pairs = zip((0, *cuts), (*cuts, None), strict=True)
        return lists.new_list(sliced(x, along, start, stop) for start, stop in pairs)
    cuts = array_of(cuts)
    count, bounds = cuts.size_of(0) + 1, concat(0, array_of([0]), cuts, array_of([size]))
    return _pieces(count, lambda at: sliced(x, along, bounds[at], bounds[at + 1]))


@implements(np.split)
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    x = array_of(ary)
    if is_single(indices_or_sections):
        require_array(ary, AttributeError)
        require(-x.ndim <= static_int(axis, "an axis") < x.ndim, IndexError, "no such axis")
        left = x.size_of(axis_of(axis, x.ndim)) % whole(indices_or_sections)
        require(left == 0, ValueError, "array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


def _splitter(least_rank: int, axis: int) -> Callable[..., Any]:
    def split_along(ary: Any, indices_or_sections: Any) -> Any:
        x = array_of(ary)
        require(x.ndim >= least_rank, ValueError, f"this needs {least_rank} or more dimensions")
        if axis == 1:
            require_array(ary, AttributeError)
        return split(ary, indices_or_sections, min(axis, x.ndim - 1))

    return split_along


implements(np.vsplit)(_splitter(2, 0))
implements(np.hsplit)(_splitter(1, 1))
implements(np.dsplit)(_splitter(3, 2))


@implements(*available(np, "unstack"))
def unstack(x: Any, /, *, axis: Any = 0) -> tuple[Any, ...]:
    require_array(x, AttributeError)
    require(x.ndim, ValueError, "Input array must be at least 1-d.")
    along = sole_axis(axis, x.ndim)
    count = static_int(x.size_of(along), "the length of a tuple")
    return tuple(unwrapped(picked(x, along, index)) for index in range(count))
