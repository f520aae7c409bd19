"""Sorting, searching and sets. Every sort is stable."""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.numpy.arguments import (
    axis_of,
    count_of,
    flag,
    methods,
    option,
    require,
    result_type,
    same_shape,
    static_int,
)
from eddy.numpy.convert import array_of, ordered_like, strong, unwrapped
from eddy.numpy.creation import iota, ones, zeros
from eddy.numpy.indexing import flatnonzero, taken
from eddy.numpy.joining import concat, concatenate
from eddy.numpy.reductions import any_of, cumsum, holds_everywhere
from eddy.numpy.selecting import take_along_axis
from eddy.numpy.shapes import flat, moved, reshaped, with_axis
from eddy.staging import (
    BOOL,
    INT,
    Variable,
    as_dtype,
    branch,
    call,
    emit,
    implements,
    is_complex,
    loop,
    refuse_unless,
)

_KINDS = (None, "stable", "quicksort", "mergesort", "heapsort")


def _check_kind(kind: Any, stable: Any) -> None:
    option("kind", kind, *_KINDS)
    require(
        kind is None or stable is None, ValueError, "only one of `kind` and `stable` can be given"
    )


@implements(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    _check_kind(kind, stable)
    x, along = with_axis(a, axis if axis is None else axis_of(axis, array_of(a).ndim))
    if is_complex(x):
        return ordered_like(take_along_axis(x, argsort(x, along), along), x)
    return ordered_like(moved(emit("sort", moved(x, along, -1)), -1, along), x)


@implements(np.ndarray.sort)
def _sort_in_place(a: Any, /, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> None:
    emit("store", a, sort(a, axis_of(axis, a.ndim), kind, stable=stable))


@implements(np.argsort, *methods("argsort"))
def argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    _check_kind(kind, stable)
    x, along = with_axis(a, axis)
    if is_complex(x):  # by real and then imaginary part, but any NaN comes after every number
        re, im = emit("real", x), emit("imag", x)
        rank = emit("isnan", re) * np.int8(2) + emit("isnan", im)
        return _refined(_refined(argsort(im, along), re, along), rank, along)
    order = emit("argsort", moved(x, along, -1), x.size_of(along))
    return order if along == x.ndim - 1 else emit("copy", moved(order, -1, along))


def _check_pivots(a: Any, kth: Any, axis: Any) -> None:
    (x, along), kth = with_axis(a, axis), strong(kth)
    require(kth.dtype.kind in "iu", TypeError, "Partition index must be integer")
    size = x.size_of(along)
    inside = holds_everywhere((kth >= -size) & (kth < size)) | (count_of(x) == 0)
    require(inside, ValueError, "kth is out of bounds")


# NumPy leaves the order within the parts open, and a sorted array is partitioned everywhere.
@implements(np.partition)
def partition(a: Any, kth: Any, axis: Any = -1) -> Any:
    _check_pivots(a, kth, axis)
    return sort(a, axis)


@implements(np.ndarray.partition)
def _partition_in_place(a: Any, /, kth: Any, axis: Any = -1) -> None:
    emit("store", a, partition(a, kth, axis_of(axis, a.ndim)))


@implements(np.argpartition, np.ndarray.argpartition)
def argpartition(a: Any, kth: Any, axis: Any = -1) -> Any:
    _check_pivots(a, kth, axis)
    return argsort(a, axis)


def _refined(order: Any, key: Any, axis: Any) -> Any:
    return take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis)


def _refined_by_rows(first: Any, keys: Any, axis: Any) -> Any:
    order = Variable(first)
    loop(lambda at: order.set(_refined(order.value, keys[at], axis)), count=keys.size_of(0))
    return order.value


@implements(np.lexsort)
def lexsort(keys: Any, axis: Any = -1) -> Any:
    require(call(len, keys) > 0, TypeError, "need sequence of keys with len > 0 in lexsort")
    axis = static_int(axis, "an axis")
    if not isinstance(keys, (tuple, list)):
        keys = array_of(keys)
        return _refined_by_rows(argsort(keys[0], axis), keys[1:], axis)
    first, *others = map(array_of, keys)
    order = argsort(first, axis)
    for key in others:
        require(same_shape(first, key), ValueError, "all keys need to be the same shape")
        order = _refined(order, key, axis)
    return order


@implements(np.searchsorted, *methods("searchsorted"))
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    x, values = array_of(a), array_of(v)
    require(x.ndim == 1, ValueError, "searchsorted needs a one-dimensional array")
    require(side in ("left", "right"), ValueError, "side must be 'left' or 'right'")
    x = x if sorter is None else x[array_of(sorter)]
    if is_complex(x) or is_complex(values):
        return unwrapped(reshaped(_merged_places(x, flat(values), side), *values.shape))
    return unwrapped(emit("searchsorted", x, values, attrs=(side == "right",)))


def _merged_places(x: Any, values: Any, side: str) -> Any:
    """Return how many elements of x precede each value, in a stable sort of them all."""
    count = values.size_of(0)
    first = x.size_of(0) if side == "right" else 0
    order = argsort(concat(0, x, values) if side == "right" else concat(0, values, x))
    places = zeros(order.size_of(0), INT)
    places[order] = cumsum((order < first) | (order >= first + count))
    return emit("copy", places[first : first + count])


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    x, edges, side = array_of(x), array_of(bins), "left" if flag(right) else "right"
    require(not is_complex(x), TypeError, "x may not be complex")
    require(not is_complex(edges), TypeError, "bins may not be complex")
    require(edges.ndim == 1, ValueError, "bins must be one-dimensional")
    if edges.dtype.kind == "f":  # what NumPy makes of it depends on the path of its search
        has_no_nan = holds_everywhere(~emit("isnan", edges))
        refuse_unless(has_no_nan, "the bins of np.digitize hold a NaN", "leave it out")

    def falling() -> Any:
        is_monotonic = holds_everywhere(edges[1:] <= edges[:-1])
        require(is_monotonic, ValueError, "bins must be monotonically increasing or decreasing")
        return edges.size_of(0) - searchsorted(edges[::-1], x, side)

    rises = holds_everywhere(edges[1:] >= edges[:-1])
    return branch(rises, lambda: searchsorted(edges, x, side), falling)


def _run_starts(ordered: Any, equal_nan: bool) -> Any:
    """Return which rows of a sorted array differ from the one before."""
    later, earlier = ordered[1:], ordered[:-1]
    differs = later != earlier
    if equal_nan and ordered.dtype.kind in "fc":
        differs = differs & ~emit("isnan", earlier)
    starts = ones(ordered.size_of(0), BOOL)
    starts[1:] = any_of(differs, tuple(range(1, differs.ndim))) if differs.ndim > 1 else differs
    return starts


@implements(np.unique)
def unique(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: Any = True,
) -> Any:
    given = array_of(ar)
    x, along = with_axis(given, axis if axis is None else axis_of(axis, given.ndim))
    x, size = moved(x, along, 0), x.size_of(along)
    order = None
    if x.ndim > 1:
        columns = moved(reshaped(x, size, count_of(x, range(1, x.ndim))), 1, 0)
        order = _refined_by_rows(iota(size), columns[::-1], 0)
    elif flag(return_index) or flag(return_inverse):
        order = argsort(x)
    ordered = sort(x) if order is None else x[order]
    starts = _run_starts(ordered, flag(equal_nan) and x.ndim == 1)
    firsts = flatnonzero(starts)
    results = [moved(ordered[firsts], 0, along)]
    if flag(return_index):
        results.append(taken(order, 0, firsts))
    if flag(return_inverse):
        inverse = zeros(size, INT)
        inverse[order] = cumsum(starts) - 1
        results.append(reshaped(inverse, *given.shape) if axis is None else inverse)
    if flag(return_counts):
        bounds = concat(0, firsts, array_of([size]))
        results.append(bounds[1:] - bounds[:-1])
    return tuple(results) if len(results) > 1 else results[0]


def _unique_form(original: Any, *asked: bool) -> None:
    def function(x: Any) -> Any:
        return type(original([0]))(*unique(x, *asked, equal_nan=False))

    implements(original)(function)


_unique_form(np.unique_all, True, True, True)
_unique_form(np.unique_inverse, False, True, False)
_unique_form(np.unique_counts, False, False, True)


@implements(np.isin)
def isin(element: Any, test_elements: Any, assume_unique: Any = False, invert: Any = False) -> Any:
    x, ordered = array_of(element), sort(test_elements, None)
    if result_type(x, ordered).kind == "f" and "f" not in (x.dtype.kind, ordered.dtype.kind):
        ordered = as_dtype(ordered[ordered == as_dtype(ordered, x.dtype)], x.dtype)
        ordered = sort(ordered)
    size = ordered.size_of(0)
    found = branch(
        size > 0,
        lambda: array_of(ordered[emit("minimum", searchsorted(ordered, x), size - 1)] == x),
        lambda: zeros(x.shape, BOOL),
    )
    return found if invert is False else array_of(found != as_dtype(invert, BOOL))


def _members(values: Any, assume_unique: Any) -> Any:
    return flat(values) if flag(assume_unique) else unique(values)


@implements(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(concatenate((ar1, ar2), None))


@implements(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any, assume_unique: Any = False, return_indices: Any = False) -> Any:
    if flag(return_indices):
        common = intersect1d(ar1, ar2, assume_unique)
        firsts = (unique(each, return_index=True) for each in (ar1, ar2))
        return common, *(places[searchsorted(values, common)] for values, places in firsts)
    both = sort(concat(0, _members(ar1, assume_unique), _members(ar2, assume_unique)))
    return both[:-1][both[1:] == both[:-1]]


@implements(np.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    both = sort(
        concatenate((ar1, ar2) if flag(assume_unique) else (unique(ar1), unique(ar2)), None)
    )
    alone = _run_starts(both, equal_nan=False)
    alone[:-1] = alone[:-1] & alone[1:]
    return both[alone]


@implements(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    members = _members(ar1, assume_unique)
    return members[~isin(members, ar2)]
