"""Sorting, heapq and bisect. Items end up where Python puts them."""

from __future__ import annotations

import bisect
import contextlib
import functools
import heapq
from collections.abc import Iterator

from eddy import _core
from eddy.staging.builtins import sequences
from eddy.staging.builtins.common import on_each, require
from eddy.staging.builtins.tables import in_any_order
from eddy.staging.core import lists
from eddy.staging.core.control import constant, distribute, refuse_unless, truth
from eddy.staging.core.iteration import for_each, iterator, list_of, walk
from eddy.staging.core.standins import Array, List, Tensor, emit, leaves
from eddy.staging.core.types import Integer, Real, Staged
from eddy.staging.model import operations
from eddy.staging.model.calls import call, implements, translated


class _DependsOnData(Exception):
    pass


def _order_now(keys: list[Staged]) -> list[int] | None:
    """Return the sorted positions, if no comparison depends on run-time data."""

    def compare(a: int, b: int) -> int:
        precedes = truth(operations.lt(keys[a], keys[b]))
        if not isinstance(precedes, bool):
            raise _DependsOnData
        return -precedes

    try:
        return sorted(range(len(keys)), key=functools.cmp_to_key(compare))
    except _DependsOnData:
        return None


def _refuse_nan(key: Staged) -> None:
    for leaf in leaves(key):
        if isinstance(leaf, Tensor) and not isinstance(leaf, Array) and leaf.dtype.kind in "fc":
            cause = "where Python's sort puts a NaN is an accident of its algorithm"
            refuse_unless(emit("equal", leaf, leaf), cause, "use np.sort, or leave NaN out")


@translated
def _merge_order(keys: Staged, count: Integer) -> Staged:
    order = [at for at in range(count)]
    width = 1
    while width < count:
        merged = []
        for low in range(0, count, 2 * width):
            middle, high = min(low + width, count), min(low + 2 * width, count)
            left, right = low, middle
            for _ in range(low, high):
                if left == middle or (right < high and keys[order[right]] < keys[order[left]]):
                    merged.append(order[right])
                    right += 1
                else:
                    merged.append(order[left])
                    left += 1
        order = merged
        width *= 2
    return order


def _order(keys: Staged) -> Staged:
    """Return the positions of a list's items in stable, ascending order."""
    if type(keys) is list and (known := _order_now(keys)) is not None:
        return tuple(known)
    if not isinstance(keys, List):
        keys = lists.new_run_time_list(keys)
    for_each(keys, lambda key: distribute(_refuse_nan, key))
    count, key_type = lists.length(keys), lists.element_type(keys)
    if key_type is not None and key_type.kind != _core.ARRAY and key_type.dtype.kind != "c":
        return emit("argsort", emit("list_copy", keys.columns[0]), count)
    return _merge_order(keys, count)


@implements(sorted, takes_choices=True)
def _sorted(iterable: Staged, /, *, key: Staged = None, reverse: Staged = False) -> Staged:
    items = list_of(in_any_order(iterable) if key is None else iterable)
    keys = list_of(items if key is None else call(map, key, items))
    # Reversing before and after keeps equal items in their first order.
    descending = constant(truth(reverse), "the direction of a sort")
    if descending:
        sequences.reverse(items)
        sequences.reverse(keys)
    order, made = walk(_order(keys)), lists.new_list_like(items)
    if type(items) is list:
        order.count, order.has, order.unrolls = len(items), None, True
        items = tuple(items)  # which no run-time index turns into a run-time list
    for_each(iterator(order), lambda at: lists.append(made, lists.get(items, at)))
    if descending:
        sequences.reverse(made)
    return made


@on_each(list.sort)
def _sort(target: Staged, /, *, key: Staged = None, reverse: Staged = False) -> None:
    if key is None:
        sequences.set_slice(target, slice(None), _sorted(target, reverse=reverse))
        return
    items = list_of(target)
    with _seeming_empty(target):
        items = _sorted(items, key=key, reverse=reverse)
        is_untouched = lists.length(target) == 0
    sequences.set_slice(target, slice(None), items)
    require(is_untouched, ValueError, "list modified during sort")


@contextlib.contextmanager
def _seeming_empty(target: Staged) -> Iterator[None]:
    """CPython shows a key function an empty list, and puts the items back if that raises."""
    if isinstance(target, List):
        columns, target.columns = target.columns, lists.run_time_list(target.list_type).columns
        try:
            yield
        finally:
            target.columns = columns
    else:
        items, target[:] = list(target), []
        try:
            yield
        finally:
            target[:] = items


def _in_python(*originals: Real) -> Staged:
    """Register a function that is staged as the user's are."""

    def register(function: Staged) -> Staged:
        staged = translated(function)
        staged.takes_choices = True
        return implements(*originals, takes_choices=True)(staged)

    return register


@_in_python()
def _rise(heap: Staged, top: Staged, at: Integer, item: Staged) -> None:
    while at > top and item < heap[(at - 1) >> 1]:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = item


@_in_python()
def _settle(heap: Staged, top: Staged, item: Staged) -> None:
    """Move the hole at `top` down to a leaf, and let the item rise from there."""
    at, count = top, len(heap)
    while 2 * at + 1 < count:
        child = 2 * at + 1
        if child + 1 < count and not heap[child] < heap[child + 1]:
            child += 1
        heap[at] = heap[child]
        at = child
    _rise(heap, top, at, item)


@_in_python(heapq.heappush)
def _heap_push(heap: Staged, item: Staged, /) -> None:
    heap.append(item)
    _rise(heap, 0, len(heap) - 1, item)


@_in_python(heapq.heapreplace)
def _heap_replace(heap: Staged, item: Staged, /) -> Staged:
    smallest = heap[0]
    _settle(heap, 0, item)
    return smallest


@_in_python(heapq.heappop)
def _heap_pop(heap: Staged, /) -> Staged:
    last = heap.pop()
    return _heap_replace(heap, last) if heap else last


@_in_python(heapq.heappushpop)
def _heap_push_pop(heap: Staged, item: Staged, /) -> Staged:
    return _heap_replace(heap, item) if heap and heap[0] < item else item


@_in_python(heapq.heapify)
def _heapify(heap: Staged, /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _settle(heap, top, heap[top])


@_in_python(heapq.nsmallest)
def _smallest(n: Staged, iterable: Staged, key: Staged = None) -> Staged:
    return sorted(iterable, key=key)[: max(n, 0)]


@_in_python(heapq.nlargest)
def _largest(n: Staged, iterable: Staged, key: Staged = None) -> Staged:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]


@_in_python()
def _bisect(
    items: Staged, value: Staged, low: Staged, high: Staged, key: Staged, after: bool
) -> Staged:
    if low < 0:
        raise ValueError("lo must be non-negative")
    low, high = int(low), len(items) if high is None or high == -1 else int(high)
    while low < high:
        middle = (low + high) // 2
        met = items[middle] if key is None else key(items[middle])
        if (not value < met) if after else met < value:
            low = middle + 1
        else:
            high = middle
    return low


def _register_bisection(find: Staged, insert: Staged, after: bool) -> None:
    @implements(find, takes_choices=True)
    def position(
        a: Staged, x: Staged, lo: Staged = 0, hi: Staged = None, *, key: Staged = None
    ) -> Staged:
        return _bisect(a, x, lo, hi, key, after)

    @implements(insert, takes_choices=True)
    def put(a: Staged, x: Staged, lo: Staged = 0, hi: Staged = None, *, key: Staged = None) -> None:
        at = _bisect(a, x if key is None else call(key, x), lo, hi, key, after)
        call(operations.getattr(a, "insert"), at, x)


_register_bisection(bisect.bisect_left, bisect.insort_left, after=False)
_register_bisection(bisect.bisect_right, bisect.insort_right, after=True)
