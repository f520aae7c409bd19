"""Lists, tuples and ranges: their constructors, methods and operators."""

from __future__ import annotations

import bisect
import enum
from collections.abc import Hashable, KeysView

import numpy as np

from eddy._core import Builder
from eddy.staging.builtins.common import fold, greatest, lacks, least, on_each, require
from eddy.staging.core import lists, objects
from eddy.staging.core.control import (
    branch,
    constant,
    distribute,
    each,
    is_integer,
    negate,
    select,
    truth,
)
from eddy.staging.core.iteration import (
    Range,
    Walk,
    as_index,
    extend,
    for_each,
    iterator,
    list_of,
    make_range,
    walk,
    zipped,
)
from eddy.staging.core.loops import loop
from eddy.staging.core.stage import current, python
from eddy.staging.core.standins import (
    DICT_VIEWS,
    INT,
    Array,
    List,
    Number,
    Scalar,
    StandIn,
    as_number,
    class_of,
    is_static,
    is_wide,
    wrap,
)
from eddy.staging.core.types import Integer, Staged
from eddy.staging.model import operations
from eddy.staging.model.attributes import special_method
from eddy.staging.model.calls import call, implements
from eddy.staging.model.protocols import own_method, with_plain_indices
from eddy.staging.model.searching import fails, same_item, same_key, search

_LONGEST_REPEATED = 32  # a longer list is built by a loop
_LONGEST_SCANNED = 32  # more constant keys are searched by bisection
_SIZED = (tuple, dict, set, frozenset, str, bytes, range)

implements(range)(make_range)


@on_each(len)
def length(value: Staged, /) -> Staged:
    if isinstance(value, List) or type(value) is list:
        return lists.length(value)
    if isinstance(value, Array) and value.ndim:
        return value.size_of(0)
    if isinstance(value, Range):
        return walk(value).count
    if isinstance(value, _SIZED + DICT_VIEWS) and not special_method(value, "__len__"):
        objects.touch(value)
        return python(len, value)
    if isinstance(value, enum.EnumType) or class_of(value) is str:
        return len(constant(value, "the length of text"))
    if isinstance(value, Array):
        raise TypeError("len() of unsized object")
    if (own := own_method(value, "__len__")) is not None:
        if isinstance(value, StandIn):
            return own()
        count = each(call(own), as_index)
        require(count >= 0, ValueError, "__len__() should return >= 0")
        return count
    lacks(value, "__len__", "object of type '{}' has no len()")


@implements(list, list.copy, takes_choices=True)
def _list(iterable: Staged = (), /) -> Staged:
    return list_of(iterable)


@implements(slice, takes_choices=True)
def _slice(*bounds: Staged) -> slice:
    return python(slice, *bounds)


def _bounds(count: Integer, cut: slice) -> tuple[Staged, Staged, Staged]:
    """Stage slice.indices."""
    if is_static((count, cut)):
        return python(cut.indices, count)
    step = 1 if cut.step is None else as_index(cut.step)
    require(step != 0, ValueError, "slice step cannot be zero")
    low = select(step < 0, -1, 0)
    high = count + low

    def clamp(bound: Staged, forwards: Staged, backwards: Staged) -> Staged:
        if bound is None:
            return select(step < 0, backwards, forwards)
        bound = as_index(bound)
        return branch(bound < 0, lambda: greatest(bound + count, low), lambda: least(bound, high))

    return clamp(cut.start, low, high), clamp(cut.stop, high, low), step


@implements(slice.indices)
def _indices(cut: slice, count: Staged, /) -> Staged:
    count = as_index(count)
    require(count >= 0, ValueError, "length should not be negative")
    return _bounds(count, cut)


def _positions(items: Staged, cut: slice) -> Staged:
    return distribute(lambda known: make_range(*_bounds(length(items), known)), cut)


def get_slice(items: Staged, cut: slice) -> Staged:
    if isinstance(items, tuple):

        def of_tuple(*bounds: Staged) -> Staged:
            known = (constant(bound, "a slice of a tuple") for bound in bounds)
            return python(tuple.__getitem__, items, slice(*known))

        return distribute(of_tuple, cut.start, cut.stop, cut.step)
    if type(items) is list and is_static(cut):
        objects.touch(items)
        return objects.like_any(lists.new_list(python(list.__getitem__, items, cut)), items)

    def fill(made: Staged) -> None:
        for_each(_positions(items, cut), lambda at: lists.append(made, lists.get(items, at)))

    return lists.filled(lists.new_list_like(items), fill)


def set_slice(target: Staged, cut: slice, value: Staged) -> None:
    new = list_of(value)
    if type(target) is list and type(new) is list and is_static(cut):
        changed = list(target)
        python(changed.__setitem__, cut, new)
        _replace_items(target, changed)
    else:
        distribute(lambda known: _set_slice_at_run_time(target, known, new), cut)


def _replace_items(target: list[Staged], items: list[Staged]) -> None:
    if len(items) == len(target):
        for position, item in enumerate(items):
            lists.put(target, position, item)
    else:
        lists.resize(target, list.__setitem__, slice(None), items)


def _set_slice_at_run_time(target: Staged, cut: slice, new: Staged) -> None:
    start, stop, step = _bounds(length(target), cut)

    def splice() -> None:
        tail = get_slice(target, slice(greatest(start, stop), None))
        _truncate(target, start)
        extend(target, new)
        extend(target, tail)

    def overwrite() -> None:
        places = walk(make_range(start, stop, step))
        require(places.count == length(new), ValueError, "an extended slice has another size")
        loop(lambda at: lists.put(target, places.at(at), lists.get(new, at)), count=places.count)

    branch((step == 1) & (stop - start != length(new)), splice, overwrite)


def _truncate(target: Staged, count: Integer) -> None:
    loop(lambda _: _discard(target, -1), count=length(target) - count)


def _discard(target: Staged, index: Staged) -> None:
    lists.pop(target, index)


def del_slice(target: Staged, cut: slice) -> None:
    if type(target) is list and is_static(cut):
        changed = list(target)
        python(changed.__delitem__, cut)
        _replace_items(target, changed)
        return
    if cut.step is None:
        set_slice(target, cut, ())
        return
    doomed, kept = _positions(target, cut), lists.new_list()

    def keep(at: Integer) -> None:
        branch(
            contains(doomed, at), lambda: None, lambda: lists.append(kept, lists.get(target, at))
        )

    loop(keep, count=length(target))
    set_slice(target, slice(None), kept)


def _kind(items: Staged) -> type:
    return tuple if isinstance(items, tuple) else class_of(items)


def concatenate(a: Staged, b: Staged) -> Staged:
    if _kind(a) is not _kind(b):
        own, other = _kind(a).__name__, _kind(b).__name__
        raise TypeError(f'can only concatenate {own} (not "{other}") to {own}')
    stage = current()
    if isinstance(a, tuple) and stage.memory.tuples_grow and any(f.loop for f in stage.frames):
        return call(tuple, lists.new_run_time_list((*a, *b)))
    if isinstance(a, tuple):
        return (*a, *b)
    return list_of(a, b)


def repeat(items: Staged, times: Staged) -> Staged:
    times = as_index(times)
    if isinstance(items, tuple):
        return tuple(items) * constant(times, "repeating a tuple")
    if type(items) is list and type(times) is int and len(items) * times <= _LONGEST_REPEATED:
        objects.touch(items)
        return lists.new_list(items * times)
    return lists.filled(
        lists.new_list(), lambda made: loop(lambda _: extend(made, items), count=times)
    )


def repeat_in_place(target: Staged, times: Staged) -> Staged:
    set_slice(target, slice(None), repeat(target, times))
    return target


def compare(op: str, a: Staged, b: Staged) -> Staged:
    """Stage a comparison, named as in the operator module, of lists or of tuples."""
    if op == "ne":
        return negate(compare("eq", a, b))
    if _kind(a) is not _kind(b):
        if op == "eq":
            return False
        raise TypeError(f"a {_kind(a).__name__} and a {_kind(b).__name__} cannot be ordered")
    holds = getattr(operations, op)

    def by_items() -> Staged:
        return search(
            iterator(zipped([walk(a), walk(b)])),
            lambda pair: negate(same_item(*pair)),
            lambda pair: False if op == "eq" else holds(*pair),
            lambda: holds(length(a), length(b)),
        )

    if op == "eq" and not isinstance(a, tuple):
        return branch(length(a) == length(b), by_items, lambda: False)
    return by_items()


def contains(container: Staged, item: Staged) -> Staged:
    """Stage `item in container`, for anything iterable."""
    if isinstance(container, (range, Range)) and is_integer(item):
        offset, step = as_index(item) - container.start, container.step
        position = offset // step
        return (offset % step == 0) & (position >= 0) & (position < length(container))
    is_same = same_item
    if isinstance(container, (dict, set, frozenset, KeysView)):
        is_same = same_key
        if class_of(item) is not set and not issubclass(class_of(item), Hashable):
            raise TypeError(f"unhashable type: '{class_of(item).__name__}'")
        if (found := _among_many_ints(container, item)) is not None:
            return found
    return search(container, lambda held: is_same(held, item), lambda _: True, lambda: False)


def _among_many_ints(keys: Staged, item: Staged) -> Staged:
    """Search constant keys by bisection; return None if they are few, or not all ints."""
    if len(keys) <= _LONGEST_SCANNED or not isinstance(item, (Number, Scalar)):
        return None
    if not np.can_cast(item.dtype, INT) or any(type(k) is not int or is_wide(k) for k in keys):
        return None
    objects.touch(keys)
    ordered, wanted = (
        wrap(current().build(Builder.data, np.array(sorted(keys)))),
        as_number(item, INT),
    )
    place = least(call(bisect.bisect_left, ordered, wanted), len(keys) - 1)
    return truth(operations.getitem(ordered, place) == wanted)


def range_item(numbers: Staged, index: Staged) -> Staged:
    if is_static((numbers, index)):
        return python(range.__getitem__, numbers, index)
    items = walk(numbers)
    assert items.count is not None
    if isinstance(index, slice):
        start, stop, step = _bounds(items.count, index)
        first, stride = numbers.start, numbers.step
        return make_range(first + start * stride, first + stop * stride, step * stride)
    index = as_index(index)
    inside = (index >= -items.count) & (index < items.count)
    require(inside, IndexError, "range object index out of range")
    return items.at(select(index < 0, index + items.count, index))


on_each(list.append)(lists.append)
on_each(list.extend)(extend)
on_each(list.clear)(lists.clear)


@on_each(list.insert)
def _insert(target: Staged, index: Staged, item: Staged, /) -> None:
    each(index, lambda at: lists.insert(target, with_plain_indices(at), item))


@on_each(list.pop)
def _pop(target: Staged, index: Staged = -1, /) -> Staged:
    return each(index, lambda at: lists.pop(target, with_plain_indices(at)))


@on_each(list.index, tuple.index, range.index)
def index_of(items: Staged, item: Staged, start: Staged = 0, stop: Staged = None, /) -> Staged:
    places, held = walk(_positions(items, with_plain_indices(slice(start, stop)))), walk(items)
    return search(
        iterator(Walk(places.at, places.count, unrolls=held.unrolls and is_static(places.count))),
        lambda at: same_item(held.at(at), item),
        lambda at: at,
        fails(ValueError, f"the item is not in the {_kind(items).__name__}"),
    )


@on_each(list.remove)
def remove(target: Staged, item: Staged, /) -> None:
    _discard(target, index_of(target, item))


@on_each(list.count, tuple.count, range.count)
def count_of(items: Staged, item: Staged, /) -> Staged:
    return fold(items, lambda count, held: count + same_item(held, item), 0)


@on_each(list.reverse)
def reverse(target: Staged, /) -> None:
    def swap(at: Integer) -> None:
        front, back = lists.get(target, at), lists.get(target, -1 - at)
        lists.put(target, at, back)
        lists.put(target, -1 - at, front)

    loop(swap, count=length(target) // 2, unroll=type(target) is list)
