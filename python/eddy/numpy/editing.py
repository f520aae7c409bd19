"""New arrays from the elements of one: rolled, repeated, padded, inserted into or cut."""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.numpy.arguments import (
    axis_of,
    count_of,
    is_nested,
    is_single,
    methods,
    most,
    one_or_many,
    option,
    product,
    require,
    require_cast,
    result_type,
    shape_of,
    whole,
)
from eddy.numpy.convert import array_of, at_least, copied, ordered_like, strong
from eddy.numpy.creation import full, iota, ones, zeros
from eddy.numpy.indexing import flatnonzero, setitem, taken
from eddy.numpy.joining import concat
from eddy.numpy.quantiles import median
from eddy.numpy.reductions import amax, amin, cumsum, holds_everywhere, mean, total
from eddy.numpy.shapes import (
    broadcast_to,
    expanded,
    flat,
    moved,
    reshaped,
    resized,
    sliced,
    with_axis,
)
from eddy.numpy.sorting import argsort, searchsorted
from eddy.staging import (
    BOOL,
    INT,
    Array,
    Marker,
    as_dtype,
    as_index,
    branch,
    emit,
    implements,
    refuse,
)


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    x = given = array_of(a)
    if axis is None:
        return roll(x, shift, 0) if x.ndim == 1 else reshaped(roll(flat(x), shift, 0), *x.shape)
    shifts, axes = one_or_many(shift), one_or_many(axis)
    if 1 in (len(shifts), len(axes)):
        shifts, axes = shifts * len(axes), axes * len(shifts)
    require(len(shifts) == len(axes), ValueError, "'shift' and 'axis' must have the same length")
    for step, named in zip(shifts, axes, strict=True):
        along = axis_of(named, x.ndim)
        cut = -whole(step) % most(x.size_of(along), 1)
        x = concat(along, sliced(x, along, cut), sliced(x, along, None, cut))
    return ordered_like(x, given) if axes else copied(x)


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    counts = shape_of(reps)
    x = at_least(array_of(A), len(counts))
    counts = (1,) * (x.ndim - len(counts)) + counts
    pairs = list(zip(counts, x.shape, strict=True))
    spread = broadcast_to(expanded(x, *range(0, 2 * x.ndim, 2)), [n for p in pairs for n in p])
    return reshaped(emit("copy", spread), *map(product, pairs))


@implements(np.repeat, *methods("repeat"))
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    x, along = with_axis(a, axis)
    if is_single(repeats):
        count, wide = whole(repeats), expanded(x, along + 1)
        wide = emit("copy", broadcast_to(wide, resized(wide, along + 1, count)))
        return reshaped(wide, *resized(x, along, product([x.size_of(along), count])))
    counts = array_of(repeats, INT if is_nested(repeats) else None)
    require_cast(counts.dtype, INT, "safe")
    counts = broadcast_to(as_dtype(counts, INT), x.size_of(along))
    require(holds_everywhere(counts >= 0), ValueError, "repeats may not contain negative values.")
    result = taken(x, along, searchsorted(cumsum(counts), iota(total(counts)), "right"))
    return emit("copy", result) if along else result


@implements(np.resize)
def resize(a: Any, new_shape: Any) -> Any:
    x, sizes = flat(a), shape_of(new_shape)
    blank = zeros(sizes, x.dtype)
    return branch(
        x.size_of(0) > 0,
        lambda: reshaped(x[iota(count_of(blank)) % x.size_of(0)], *sizes),
        lambda: blank,
    )


def _pairs(value: Any, rank: int) -> list[tuple[Any, Any]]:
    """Return a value for before and one for after each axis, as np.pad broadcasts them."""
    if is_single(value):
        return [(value, value)] * rank
    if not isinstance(value, (tuple, list)):
        table = broadcast_to(value, (rank, 2))
        return [(table[axis, 0], table[axis, 1]) for axis in range(rank)]
    rows = [value] if all(map(is_single, value)) else list(map(one_or_many, value))
    fits = len(rows) in (1, rank) and all(len(row) in (1, 2) for row in rows)
    require(fits, ValueError, "np.pad needs one value, one pair, or a pair for each axis")
    return [(row[0], row[-1]) for row in rows] * (rank if len(rows) == 1 else 1)


def _filler(value: Any, x: Any) -> Any:
    """Convert as np.pad does, which makes a NumPy scalar of the value and stores that."""
    if result_type(value) == x.dtype or x.dtype.kind in "fc":
        return as_dtype(value, x.dtype)
    cell = zeros(1, x.dtype)
    setitem(cell, 0, strong(value))
    return cell[0]


def _source_positions(mode: str, positions: Any, size: Any) -> Any:
    if mode == "edge":
        return emit("maximum", emit("minimum", positions, size - 1), 0)
    if mode == "wrap":
        return positions % size
    period = 2 * size if mode == "symmetric" else 2 * size - 2
    phase = positions % period
    return emit("minimum", phase, period - phase - (mode == "symmetric"))


_ABSENT = Marker("ABSENT")
_STATISTICS = {"maximum": amax, "minimum": amin, "mean": mean, "median": median}


@implements(np.pad)
def pad(
    array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = _ABSENT
) -> Any:
    x = array_of(array)
    option("mode", mode, "constant", "edge", "wrap", "reflect", "symmetric", *_STATISTICS)
    require(mode == "constant" or constant_values is _ABSENT, ValueError, "unsupported keyword")
    widths = [(as_index(before), as_index(after)) for before, after in _pairs(pad_width, x.ndim)]
    for before, after in widths:
        require((before >= 0) & (after >= 0), ValueError, "index can't contain negative values")
    value = 0 if constant_values is _ABSENT else constant_values
    if mode == "constant" and is_single(value):
        sizes = [
            before + size + after for (before, after), size in zip(widths, x.shape, strict=True)
        ]
        padded = ordered_like(full(sizes, _filler(value, x)), x)
        inner = (slice(w[0], w[0] + size) for w, size in zip(widths, x.shape, strict=True))
        setitem(padded, (*inner, ...), x)
        return padded
    for axis, ((before, after), values) in enumerate(
        zip(widths, _pairs(value, x.ndim), strict=True)
    ):
        size = x.size_of(axis)
        if mode != "constant":
            can_extend = (size > 0) | (before + after == 0)
            require(can_extend, ValueError, "can't extend an empty axis with this mode")
        if mode in _STATISTICS:
            found = _STATISTICS[mode](x, axis, keepdims=True)
            is_rounded = found.dtype.kind == "f" and x.dtype.kind in "iu"
            values = (emit("rint", found) if is_rounded else found,) * 2
        elif mode != "constant":
            x = taken(x, axis, _source_positions(mode, iota(before + size + after) - before, size))
            continue
        else:
            values = tuple(_filler(each, x) for each in values)
        head = full(resized(x, axis, before), values[0], x.dtype)
        x = concat(axis, head, x, full(resized(x, axis, after), values[1], x.dtype))
    return ordered_like(x, array_of(array))


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    x, along = with_axis(arr, axis)
    keeps = ones(x.size_of(along), BOOL)
    if not isinstance(obj, slice) and (mask := array_of(obj)).dtype == BOOL:
        fits = mask.ndim == 1 and mask.size_of(0) == x.size_of(along)
        require(fits, ValueError, "a boolean `obj` must be one-dimensional and match the axis")
    keeps[obj,] = False
    places = flatnonzero(keeps)
    if not isinstance(obj, slice) and mask.dtype != BOOL and set(mask.ref.sizes) <= {1}:
        places = reshaped(places, x.size_of(along) - 1)  # so that its size is known
    result = taken(x, along, places)
    return emit("copy", result) if along else result


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    x, along = with_axis(arr, axis)
    size, values = x.size_of(along), array_of(values, x.dtype)
    places = iota(size)[obj] if isinstance(obj, slice) else array_of(obj)
    places = flatnonzero(places) if places.dtype == BOOL and places.ndim else places
    require(
        places.ndim <= 1, ValueError, "index array argument obj to insert must be 1-d or scalar"
    )
    places = as_dtype(places, INT) if places.ref.sizes == (0,) else places
    require(places.dtype.kind in "iu", IndexError, "the places to insert at must be integers")
    inside = holds_everywhere((places >= -size) & (places <= size))
    require(inside, IndexError, "an index is out of bounds for an axis of size {}", size)
    places = as_dtype(places, INT)
    places = emit("select", places < 0, places + size, places)

    def at_one(place: Any, block: Any) -> Any:
        block = full(resized(x, along, block.size_of(along)), block)
        joined = concat(along, sliced(x, along, None, place), block, sliced(x, along, place))
        return reshaped(joined, size + block.size_of(0)) if x.ndim == 1 else joined

    def at_many() -> Any:
        count = places.size_of(0)
        both = concat(along, full(resized(x, along, count), values), x)
        return emit("copy", taken(both, along, argsort(concat(0, places, iota(size)))))

    if not places.ndim:
        return at_one(places, moved(at_least(values, x.ndim), 0, along))
    return branch(
        places.size_of(0) == 1, lambda: at_one(places[0], at_least(values, x.ndim)), at_many
    )


@implements(np.trim_zeros)
def trim_zeros(filt: Any, trim: Any = "fb") -> Any:
    if not isinstance(filt, Array) or filt.ndim != 1:
        refuse("eddy trims only one-dimensional arrays", "pass one, from np.asarray")
    trim, kept = option("trim", trim.lower(), "fb", "bf", "f", "b"), flatnonzero(filt)
    return branch(
        kept.size_of(0) > 0,
        lambda: sliced(
            filt, 0, kept[0] if "f" in trim else 0, kept[-1] + 1 if "b" in trim else None
        ),
        lambda: sliced(filt, 0, 0, 0),
    )
