"""Pooling. A small window is folded one axis at a time, as elementwise work on strided views. The
first of equal maxima gets the whole gradient."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

import eddy.numpy as enp
from eddy.nn.windows import Axis, framed, last_axes, slid, tap, with_sizes
from eddy.numpy.arguments import is_exactly, product, require
from eddy.numpy.creation import iota
from eddy.numpy.indexing import taken
from eddy.numpy.reductions import reduced
from eddy.numpy.shapes import along, expanded, picked, reshaped
from eddy.staging import Staged, as_dtype, emit

_MOST_FOLDED = 32  # taps, over all axes


def lowest(dtype: np.dtype[np.generic]) -> Staged:
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype.name).min)
    return dtype.type(-np.inf if dtype.kind == "f" else False)


def _is_small(axes: Sequence[Axis]) -> bool:
    widths = [axis.width for axis in axes]
    return all(isinstance(n, int) and n > 0 for n in widths) and sum(widths) <= _MOST_FOLDED


def _folded(
    combine: Callable[[Staged, Staged], Staged], x: Staged, axes: Sequence[Axis], fill: Staged
) -> Staged:
    counts = [axis.windows_in(size) for axis, size in with_sizes(axes, x)]
    x = framed(x, axes, fill)
    for i, axis in reversed(list(enumerate(axes))):  # so that "first" means first in C order
        taps = [tap(x, 2 + i, axis, number, counts[i]) for number in range(axis.width)]
        x = functools.reduce(combine, taps)
    return x if any(axis.width > 1 for axis in axes) else emit("copy", x)


def _larger(first: Staged, second: Staged) -> Staged:
    larger = emit("maximum", first, second)
    if larger.dtype.kind != "f":
        return larger
    chosen = emit("select", (second > first) | emit("isnan", second), second, first)
    return emit("with_gradient", larger, chosen)


def _rows(x: Staged, axes: Sequence[Axis], fill: Staged) -> Staged:
    """Return each window as a row."""
    windows = slid(framed(x, axes, fill), axes)
    return reshaped(windows, *windows.shape[: x.ndim], product(axis.width for axis in axes))


def _chosen(rows: Staged, positions: Staged, axis: int) -> Staged:
    return picked(enp.take_along_axis(rows, positions, axis), axis, 0)


def max_pool(x: Staged, axes: Sequence[Axis], fill: Staged = None) -> Staged:
    fill = lowest(x.dtype) if fill is None else fill
    if _is_small(axes):
        return _folded(_larger, x, axes, fill)
    rows = _rows(x, axes, fill)
    return _chosen(rows, enp.argmax(rows, -1, keepdims=True), x.ndim)


def locate_maxima(x: Staged, axes: Sequence[Axis], places: Staged) -> Staged:
    """Return the element of `places`, which numbers those of `x`, at each first maximum."""
    rows, places = _rows(x, axes, lowest(x.dtype)), _rows(places, axes, -1)
    is_best = (rows == expanded(max_pool(x, axes), x.ndim)) | emit("isnan", rows)
    return _chosen(places, enp.argmax(is_best & (places >= 0), -1, keepdims=True), x.ndim)


def sum_pool(x: Staged, axes: Sequence[Axis], fill: Staged = 0) -> Staged:
    if _is_small(axes):
        return _folded(lambda a, b: a + b, x, axes, fill)
    windows = slid(framed(x, axes, fill), axes)
    return reduced("add", windows, last_axes(windows, len(axes)))


def mean_pool(x: Staged, axes: Sequence[Axis], counted: Sequence[tuple[Staged, Staged]]) -> Staged:
    """`counted` says how much of the padding, at both ends of each axis, counts as elements."""
    divisor = 1
    for i, (axis, size) in enumerate(with_sizes(axes, x)):
        before, after = counted[i]
        if is_exactly(axis.before - before, 0) and is_exactly(
            axis.after + axis.overhang - after, 0
        ):
            divisor = divisor * axis.width
            continue
        starts = iota(axis.windows_in(size)) * axis.stride - axis.before
        places = expanded(starts, 1) + iota(axis.width) * axis.dilation
        counts = enp.sum((places >= -before) & (places < size + after), 1)
        divisor = divisor * along(as_dtype(counts, x.dtype), 2 + i, x.ndim)
    return sum_pool(x, axes) / divisor


def _bins(size: Staged, count: Staged) -> tuple[Staged, Staged]:
    """Return the positions in each of `count` windows that share out an axis, and its last one.
    Short rows go on past that."""
    require(count > 0, ValueError, "an adaptive pool needs a positive size, not {}", count)
    require(size > 0, ValueError, "an adaptive pool cannot take an empty axis")
    numbers = expanded(iota(count), 1)
    widest = (size + count - 2) // count + 1
    return numbers * size // count + iota(widest), ((numbers + 1) * size - 1) // count


def adaptive_mean_pool(x: Staged, sizes: Sequence[Staged]) -> Staged:
    if all(is_exactly(count, 1) for count in sizes):
        return enp.mean(x, last_axes(x, len(sizes)), keepdims=True)
    for axis, count in enumerate(sizes, 2):
        places, last = _bins(x.size_of(axis), count)
        is_inside = expanded(places <= last, *range(2, x.ndim - axis + 1))
        terms = emit("select", is_inside, taken(x, axis, emit("minimum", places, last)), 0)
        x = enp.sum(terms, axis + 1) / as_dtype(enp.sum(is_inside, 1), x.dtype)
    return x


def adaptive_max_pool(x: Staged, sizes: Sequence[Staged], *others: Staged) -> list[Staged]:
    """Return the maxima, and what the other arrays, of the same shape, have at their places."""
    arrays = [x, *others]
    for axis, count in reversed(list(enumerate(sizes, 2))):
        places = emit("minimum", *_bins(x.size_of(axis), count))
        rows = [taken(each, axis, places) for each in arrays]
        first = enp.argmax(rows[0], axis + 1, keepdims=True)
        arrays = [_chosen(each, first, axis + 1) for each in rows]
    return arrays
