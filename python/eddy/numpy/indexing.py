"""x[key] and x[key] = value, for every kind of key."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from eddy.numpy.arguments import is_single, methods, rank_of, require, require_rank, same_size
from eddy.numpy.convert import array_of, at_least, copied, narrowed, unwrapped
from eddy.numpy.shapes import expanded, flat, permuted, picked, sliced
from eddy.staging import (
    BOOL,
    INT,
    MOST_INT,
    Array,
    Composite,
    List,
    NeedsConstant,
    Scalar,
    StandIn,
    as_dtype,
    emit,
    fixed_length,
    implements,
    leaves,
    lists,
    method,
    refuse_unless,
    type_of,
    will_store,
)

_INVALID = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean"
    " arrays are valid indices"
)


def unravelled(positions: Any, sizes: Any) -> tuple[Any, ...]:
    """Return the index along each axis of positions in C order."""
    found = []
    for size in sizes[:0:-1]:
        found.append(emit("remainder", positions, size))
        positions = emit("floor_divide", positions, size)
    return (positions, *found[::-1])


@implements(np.nonzero, np.ndarray.nonzero)
def nonzero(a: Any) -> tuple[Any, ...]:
    x = array_of(a)
    require(x.ndim > 0, ValueError, "Calling nonzero on 0d arrays is not allowed.")
    return unravelled(flatnonzero(x), x.shape)


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    return emit("nonzero", flat(array_of(a, BOOL)))


def _as_entry(entry: Any) -> Any:
    """Return None, `...`, a slice, an integer, or an Array of integers or bools."""
    if entry is None or entry is Ellipsis or isinstance(entry, slice):
        return entry
    if isinstance(entry, (tuple, list, range, List, Composite)):
        if not all(isinstance(leaf, (StandIn, int, range, np.generic)) for leaf in leaves(entry)):
            raise IndexError(_INVALID)
        is_list, entry = isinstance(entry, List), array_of(entry)
        if entry.dtype.kind == "f" and (is_list or 0 in entry.ref.sizes):  # [] is an index too
            require(flat(entry).size_of(0) == 0, IndexError, _INVALID)
            return as_dtype(entry, INT)
    elif isinstance(entry, np.ndarray):
        entry = array_of(entry)
    elif isinstance(entry, int) and not isinstance(entry, bool):
        require(-MOST_INT <= entry <= MOST_INT, IndexError, "the index is out of bounds")
        return operator.index(entry)
    type = type_of(entry)
    if type is None or type.dtype.kind in "fc":
        raise IndexError(_INVALID)
    return array_of(entry) if type.dtype == BOOL else entry


def _is_mask(entry: Any) -> bool:
    return isinstance(entry, Array) and entry.dtype == BOOL


def _axes_taken(entry: Any) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    return entry.ndim if _is_mask(entry) else 1


def _spread_key(x: Array, key: Any) -> Any:
    """A tuple whose length only the run knows, as in x[tuple(position)], indexes every axis."""
    try:
        return fixed_length(key)
    except NeedsConstant:
        count = lists.length(key.items)
    require(count <= x.ndim, IndexError, "too many indices for array")
    refuse_unless(count == x.ndim, "this tuple indexes only some axes", "write out its items")
    return tuple(lists.get(key.items, axis) for axis in range(x.ndim))


def _entries(x: Array, key: Any) -> list[Any]:
    key = _spread_key(x, key)
    entries = [_as_entry(entry) for entry in (key if isinstance(key, tuple) else (key,))]
    if sum(entry is Ellipsis for entry in entries) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if (taken := sum(map(_axes_taken, entries))) > x.ndim:
        raise IndexError(
            f"too many indices for array: array is {x.ndim}-dimensional, but {taken} were indexed"
        )
    return entries


def _check_mask(x: Array, first: int, mask: Array, may_be_empty: bool = True) -> None:
    for axis in range(mask.ndim):
        fits = same_size(x, first + axis, mask, axis)
        if fits is not True:
            size = mask.size_of(axis)
            require(
                fits | (size == 0) if may_be_empty else fits,
                IndexError,
                "boolean index did not match indexed array: the sizes are {} and {}",
                x.size_of(first + axis),
                size,
            )


class Selection(NamedTuple):
    """What a key selects: a view, of which `indices` index the leading axes."""

    view: Any
    indices: list[Any]
    place: int  # where the axes of the indices go in the result

    def sources(self) -> list[int]:
        """For each axis of the result, that of the gather."""
        count = max(index.ndim for index in self.indices)
        rank = count + self.view.ndim - len(self.indices)
        require_rank(rank)
        rest = range(count, rank)
        return [*rest[: self.place], *range(count), *rest[self.place :]]


def _select(x: Any, entries: list[Any]) -> Selection:
    skipped = x.ndim - sum(map(_axes_taken, entries))
    axis = 0
    indices: dict[int, Any] = {}
    advanced: dict[int, int] = {}  # for each such entry, integers too, the axis that it is at
    for position, entry in enumerate(entries):
        if entry is Ellipsis:
            axis += skipped
        elif entry is None:
            x, axis = expanded(x, axis), axis + 1
        elif isinstance(entry, slice):
            x, axis = sliced(x, axis, entry.start, entry.stop, entry.step), axis + 1
        else:
            advanced[position] = axis
            if _is_mask(entry):
                if not entry.ndim:
                    x, entry = expanded(x, axis), expanded(entry, 0)
                _check_mask(x, axis, entry)
                indices.update(enumerate(nonzero(entry), axis))
                axis += entry.ndim
            elif rank_of(entry):
                indices[axis], axis = entry, axis + 1
            else:
                x = picked(x, axis, entry)
    if not indices:
        return Selection(x, [], 0)
    are_adjacent = max(advanced) - min(advanced) == len(advanced) - 1
    view = permuted(x, [*indices, *(other for other in range(x.ndim) if other not in indices)])
    return Selection(view, list(indices.values()), advanced[min(advanced)] if are_adjacent else 0)


def _is_element(view: Any, entries: list[Any]) -> bool:
    return not view.ndim and not any(entry is Ellipsis for entry in entries)


def _only_mask(entries: list[Any]) -> Any:
    return entries[0] if len(entries) == 1 and _is_mask(entries[0]) and entries[0].ndim else None


@implements(*methods("__getitem__"), views=True)
@method(Array, Scalar, name="__getitem__")
def getitem(a: Any, key: Any, /) -> Any:
    x = array_of(a)
    entries = _entries(x, key)
    mask = _only_mask(entries)
    if mask is not None and mask.ndim == x.ndim > 1:
        _check_mask(x, 0, mask)
        return emit("gather", flat(x), flatnonzero(mask))
    selection = _select(x, entries)
    view = selection.view
    if selection.indices:
        sources = selection.sources()
        return permuted(emit("gather", view, *selection.indices), sources)
    if _is_element(view, entries):
        return emit("item", view)
    # A 0-d array is an advanced index, so it copies.
    return copied(view) if any(isinstance(entry, Array) for entry in entries) else view


def stored(value: Any, x: Array) -> Any:
    """Return a value as a store into an array takes it."""
    value = narrowed(value, x.dtype)
    is_scalar = type_of(value) and not isinstance(value, Array)
    return value if is_scalar else array_of(value, x.dtype)


@implements(np.ndarray.__setitem__)
@method(Array, name="__setitem__")
def setitem(x: Any, key: Any, value: Any, /) -> None:
    will_store(x)
    entries, value = _entries(x, key), stored(value, x)
    mask = _only_mask(entries)
    if mask is not None and is_single(value):
        _check_mask(x, 0, mask, may_be_empty=False)
        mask = expanded(mask, *range(mask.ndim, x.ndim))
        emit("store", x, emit("select", mask, as_dtype(unwrapped(value), x.dtype), x))
        return
    if mask is not None and mask.ndim == x.ndim and value.ndim > 1:
        raise TypeError("boolean array indexing assignment requires a 0 or 1-dimensional input")
    selection = _select(x, entries)
    if selection.indices:
        scatter(selection, as_dtype(value, x.dtype))
        return
    if rank_of(value) and _is_element(selection.view, entries):
        raise ValueError("setting an array element with a sequence.")
    emit("store", selection.view, value)


def selection_of(x: Array, key: Any) -> Selection:
    return _select(x, _entries(x, key))


def scatter(selection: Selection, value: Any, combine: int = -1) -> None:
    """Store through advanced indices. `combine` is the number of a scalar op."""
    sources = selection.sources()
    if rank_of(value) and selection.place:
        value = at_least(value, len(sources))
        extra = value.ndim - len(sources)
        order = (extra + sources.index(axis) for axis in range(len(sources)))
        value = permuted(value, [*range(extra), *order])
    emit("scatter", selection.view, value, *selection.indices, attrs=(combine,))


def taken(x: Any, axis: int, positions: Any) -> Any:
    """Return x indexed along one axis."""
    return getitem(x, (*[slice(None)] * axis, positions))
