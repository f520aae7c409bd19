"""Gathers, scatters and selections."""

from __future__ import annotations

from typing import Any

import numpy as np

import eddy.numpy as enp
from eddy._core import SCALAR_OPS
from eddy.numpy.arguments import axis_of, is_exactly, least, most, require
from eddy.numpy.convert import at_least, stacked
from eddy.numpy.creation import iota
from eddy.numpy.indexing import taken
from eddy.numpy.shapes import along, expanded, flat, moved, picked, sliced
from eddy.onnx.operators import values
from eddy.onnx.operators.elementwise import divide
from eddy.onnx.operators.table import MOVES, Array, Operand, Scalar, one_of, operator
from eddy.staging import INT, Variable, as_dtype, as_number, emit, lists, loop, refuse

_REDUCTIONS = {"add": "add", "mul": "multiply", "max": "maximum", "min": "minimum", "mean": "add"}


@operator("Gather", kind=MOVES)
def gather(x: Array, indices: Operand, *, axis: int = 0) -> Any:
    return taken(x, axis_of(axis, x.ndim), indices)


def _grids(indices: Any, count: int) -> list[Any]:
    """Return the position along each of the first `count` axes, for every index."""
    return [along(iota(indices.size_of(axis)), axis, indices.ndim) for axis in range(count)]


def _element_key(x: Any, indices: Any, axis: int) -> list[Any]:
    require(indices.ndim == x.ndim, ValueError, "the data and the indices differ in rank")
    key = _grids(indices, x.ndim)
    key[axis_of(axis, x.ndim)] = indices
    return key


def _tuple_key(x: Any, indices: Any, batch_dims: int = 0) -> list[Any]:
    require(indices.ndim > batch_dims, ValueError, "the indices have too few axes")
    count = indices.size_of(indices.ndim - 1)
    if not isinstance(count, int):
        refuse("the last size of the indices must be known", "declare it, or reshape them")
    require(batch_dims + count <= x.ndim, ValueError, "the index tuples are too long")
    key = [picked(indices, indices.ndim - 1, position) for position in range(count)]
    if key:
        return [*_grids(key[0], batch_dims), *key]
    zeros = emit("full", np.int64(0), *indices.shape[:-1])
    return [*_grids(zeros, batch_dims), zeros]  # for an axis that the caller adds


def _are_empty(indices: Any) -> bool:
    return is_exactly(indices.size_of(indices.ndim - 1), 0)


@operator("GatherElements")
def gather_elements(x: Array, indices: Array, *, axis: int = 0) -> Any:
    return emit("gather", x, *_element_key(x, indices, axis))


@operator("GatherND")
def gather_tuples(x: Array, indices: Array, *, batch_dims: int = 0) -> Any:
    key = _tuple_key(x, indices, batch_dims)
    return emit("gather", expanded(x, batch_dims) if _are_empty(indices) else x, *key)


def _scattered(x: Any, key: list[Any], updates: Any, reduction: str) -> Any:
    op = _REDUCTIONS.get(one_of("reduction", reduction, "none", *_REDUCTIONS))
    result = emit("copy", x)
    emit("scatter", result, updates, *key, attrs=(SCALAR_OPS[op] if op else -1,))
    if reduction != "mean":
        return result
    wide = x.dtype if x.dtype.kind == "f" else np.dtype(f"{x.dtype.kind}8")
    sums = result if wide == x.dtype else _scattered(as_dtype(x, wide), key, updates, "add")
    counts = _scattered(enp.ones(x.shape, wide), key, 1, "add")
    return as_dtype(divide(sums, counts) if wide.kind == "f" else sums // counts, x.dtype)


@operator("ScatterElements", "Scatter")
def scatter_elements(
    x: Array, indices: Array, updates: Array, *, axis: int = 0, reduction: str = "none"
) -> Any:
    return _scattered(x, _element_key(x, indices, axis), updates, reduction)


@operator("ScatterND")
def scatter_tuples(x: Array, indices: Array, updates: Array, *, reduction: str = "none") -> Any:
    key = _tuple_key(x, indices)
    if _are_empty(indices):
        return picked(_scattered(expanded(x, 0), key, updates, reduction), 0, 0)
    return _scattered(x, key, updates, reduction)


@operator("TensorScatter")
def scatter_into_cache(
    cache: Array, update: Array, starts: Array = None, *, axis: int = -2, mode: str = "linear"
) -> Any:
    axis = axis_of(axis, cache.ndim)
    key = _grids(update, axis + 1)
    if starts is not None:
        key[axis] = key[axis] + along(starts, 0, update.ndim)
    if one_of("mode", mode, "linear", "circular") == "circular":
        key[axis] = key[axis] % cache.size_of(axis)
    return _scattered(cache, key + _grids(update, update.ndim)[axis + 1 :], update, "none")


@operator("Compress")
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Any:
    return enp.compress(condition, x, axis)


@operator("NonZero")
def nonzero(x: Array) -> Any:
    return sliced(enp.stack(enp.nonzero(at_least(x, 1))), 0, 0, x.ndim)


@operator("OneHot")
def one_hot(indices: Array, depth: Scalar, pair: Array, *, axis: int = -1) -> Any:
    axis, depth = axis_of(axis, indices.ndim + 1), as_number(depth, INT)
    indices = expanded(as_dtype(indices, INT), axis)
    is_hot = emit("select", indices < 0, indices + depth, indices) == along(
        iota(depth), axis, indices.ndim
    )
    return emit("select", is_hot, pair[1], pair[0])


@operator("ReverseSequence")
def reverse_sequence(x: Array, lengths: Array, *, batch_axis: int = 1, time_axis: int = 0) -> Any:
    one_of("(batch_axis, time_axis)", (batch_axis, time_axis), (0, 1), (1, 0))
    key = [along(iota(x.size_of(axis)), axis, 2) for axis in range(2)]
    times, lengths = key[time_axis], along(lengths, batch_axis, 2)
    key[time_axis] = emit("select", times < lengths, lengths - 1 - times, times)
    return emit("gather", x, *key)


def _descending(x: Any) -> Any:
    """Return keys in the opposite order. Negating the least integer would overflow."""
    return -x if x.dtype.kind == "f" else ~x


# Results are always sorted, which `sorted=0` allows.
@operator("TopK")
def top_k(x: Array, k: Scalar, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> Any:
    axis = axis_of(axis, x.ndim)
    require((k >= 0) & (k <= x.size_of(axis)), ValueError, "there are no {} largest", k)
    keys = moved(_descending(x) if largest else x, axis, -1)
    order = moved(emit("argsort", keys, k), -1, axis)
    return enp.take_along_axis(x, order, axis), order


@operator("Unique")
def unique(x: Array, *, axis: int | None = None, sorted: int = 1) -> Any:
    x, axis = (flat(x), 0) if axis is None else (x, axis_of(axis, x.ndim))
    found, firsts, inverse, counts = enp.unique(x, True, True, True, axis)
    if sorted:
        return found, firsts, inverse, counts
    order = enp.argsort(firsts)
    return taken(found, axis, order), firsts[order], enp.argsort(order)[inverse], counts[order]


@operator("NonMaxSuppression", folds=False)
def suppress(
    boxes: Array,
    scores: Array,
    most_kept: Scalar = 0,
    most_overlap: Scalar = 0.0,
    least_score: Scalar = None,
    *,
    center_point_box: int = 0,
) -> Any:
    first, second = boxes[:, :, :2], boxes[:, :, 2:]
    if center_point_box:
        lows, highs = first - second / 2, first + second / 2
    else:
        lows, highs = emit("minimum", first, second), emit("maximum", first, second)
    areas, kept = enp.prod(highs - lows, 2), values.new_list()

    def suppress_class(trip: Any) -> None:
        batch, label = trip // scores.size_of(1), trip % scores.size_of(1)
        low, high, area, score = lows[batch], highs[batch], areas[batch], scores[batch, label]
        order = enp.argsort(-score)
        left = Variable(order if least_score is None else order[score[order] > least_score])

        def keep_best(_: Any) -> None:
            best, rest = left.value[0], left.value[1:]
            lists.append(kept, enp.array([batch, label, best]))
            sides = emit("minimum", high[best], high[rest]) - emit("maximum", low[best], low[rest])
            common = enp.prod(emit("maximum", sides, 0), 1)
            left.set(rest[~(common / (area[best] + area[rest] - common) > most_overlap)])

        count = least(most(most_kept, 0), order.size_of(0))
        loop(keep_best, count=count, condition=lambda _: left.value.size_of(0) > 0)

    loop(suppress_class, count=scores.size_of(0) * scores.size_of(1))
    rows = stacked(kept.columns[0]) if lists.item_type(kept) else enp.zeros((0, 3), INT)
    return enp.reshape(rows, (rows.size_of(0), 3))
