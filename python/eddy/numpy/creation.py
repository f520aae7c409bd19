"""New arrays: filled, counted, and the usual matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from eddy._core import SCALAR_OPS
from eddy.numpy.arguments import (
    dtype_of,
    either,
    flag,
    is_exactly,
    most,
    option,
    order_of,
    rank_of,
    refuse_complex,
    require,
    result_type,
    shape_of,
    sole_axis,
    whole,
)
from eddy.numpy.convert import (
    array_of,
    copied,
    operand_of,
    ordered_like,
    reversed_axes,
    strong,
    unwrapped,
)
from eddy.numpy.shapes import (
    along,
    broadcast_arrays,
    broadcast_together,
    diagonal,
    diagonal_view,
    expanded,
    flat,
    moved,
    sliced,
)
from eddy.staging import (
    FLOAT,
    INT,
    as_dtype,
    as_index,
    as_number,
    branch,
    call,
    emit,
    implements,
    list_of,
    lists,
)


def iota(count: Any) -> Any:
    return emit("iota", count)


@implements(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    sizes, value = shape_of(shape), operand_of(fill_value)
    dtype = dtype_of(dtype, result_type(value))
    if result_type(value).kind == "f":  # NaN is cast, not refused as int() would
        value = strong(value)
    value = as_dtype(value, dtype)
    first = dtype.type(0) if value.ndim else value
    if order_of(order, "C", "C", "F") == "F":
        made = reversed_axes(emit("full", first, *sizes[::-1]))
    else:
        made = emit("full", first, *sizes)
    if value.ndim:
        emit("store", made, value)
    return made


@implements(np.zeros, np.empty)
def zeros(shape: Any, dtype: Any = None, order: Any = "C") -> Any:
    return full(shape, dtype_of(dtype).type(0), None, order)


@implements(np.ones)
def ones(shape: Any, dtype: Any = None, order: Any = "C") -> Any:
    return full(shape, dtype_of(dtype).type(1), None, order)


@implements(np.full_like)
def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: Any = "K", *, shape: Any = None
) -> Any:
    model = array_of(a)
    sizes = model.shape if shape is None else shape_of(shape)
    keeps_order = order_of(order, "K", "K", "C", "F") == "K"
    made = full(sizes, fill_value, dtype_of(dtype, model.dtype), "C" if keeps_order else order)
    return ordered_like(made, model) if keeps_order and made.ndim == model.ndim else made


@implements(np.zeros_like, np.empty_like)
def zeros_like(a: Any, dtype: Any = None, order: Any = "K", *, shape: Any = None) -> Any:
    return full_like(a, False, dtype, order, shape=shape)


@implements(np.ones_like)
def ones_like(a: Any, dtype: Any = None, order: Any = "K", *, shape: Any = None) -> Any:
    return full_like(a, True, dtype, order, shape=shape)


@implements(np.arange)
def arange(start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = None, start
    if stop is None:
        raise TypeError("arange() requires stop to be specified.")
    start, step = 0 if start is None else start, 1 if step is None else step
    bounds = [unwrapped(operand_of(bound)) for bound in (start, stop, step)]
    require(not any(map(rank_of, bounds)), ValueError, "the bounds of arange must be scalars")
    start, stop, step = bounds
    natural = result_type(INT, *map(result_type, bounds))
    dtype = dtype_of(dtype, natural)
    option("dtype", dtype, *(np.dtype(code) for code in "bBhHiIqQefdFD"))
    refuse_complex("arange", *bounds)
    if natural == INT and is_exactly(start, 0) and is_exactly(step, 1):
        return as_dtype(iota(as_number(stop, INT)), dtype)
    require(step != 0, ZeroDivisionError, "division by zero")
    if natural == INT:
        start, stop, step = (int(b) if type(b) is int else as_number(b, INT) for b in bounds)
        if dtype.kind in "iu" and dtype != INT and not is_exactly(start, 0):
            as_dtype(either((stop - start) * step > 0, start, 0), dtype)  # raises unless it fits
        steps = iota(stop - start if is_exactly(step, 1) else -((start - stop) // step))
        steps = steps if is_exactly(step, 1) else steps * step
        return as_dtype(steps if is_exactly(start, 0) else steps + start, dtype)
    ratio = as_dtype(emit("divide", stop - start, step), FLOAT)
    require(emit("isfinite", ratio), ValueError, "arange: cannot compute length")
    underflows = (ratio == 0) & ~emit("signbit", ratio) & (stop != start)
    positions = iota(as_number(emit("ceil", ratio), INT) + as_number(underflows, INT))
    # NumPy rounds the first two elements to the dtype, and steps by their difference.
    first, second = as_dtype(start, dtype), as_dtype(start + step, dtype)
    working = np.dtype(np.float32) if dtype == np.float16 else dtype
    later = as_dtype(positions, working) * (as_dtype(second, working) - first) + first
    later = emit("select", positions == 1, second, as_dtype(later, dtype))
    return emit("select", positions == 0, first, later)


@implements(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: Any = True,
    retstep: Any = False,
    dtype: Any = None,
    axis: Any = 0,
) -> Any:
    start, stop, num = operand_of(start), operand_of(stop), as_index(num)
    require(num >= 0, ValueError, "Number of samples, {}, must be non-negative.", num)
    working = result_type(start, stop, 0.0)
    start, stop = as_dtype(start, working), as_dtype(stop, working)
    delta, intervals = stop - start, num - 1 if flag(endpoint) else num
    step = delta / most(intervals, 1)
    positions = along(iota(num), 0, delta.ndim + 1)
    values = as_dtype(positions, working) * step + start
    if flag(endpoint):
        values = emit("select", positions == most(num - 1, 1), stop, values)
    dtype = dtype_of(dtype, working)
    values = as_dtype(emit("floor", values) if dtype.kind in "iu" else values, dtype)
    values = moved(values, 0, sole_axis(axis, values.ndim))
    return (
        (values, branch(intervals > 0, lambda: step, lambda: np.nan)) if flag(retstep) else values
    )


@implements(np.logspace)
def logspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0, dtype: Any = None
) -> Any:
    base = operand_of(base)
    option("base of rank", rank_of(base), 0)
    values = emit("power", base, linspace(start, stop, num, endpoint))
    return as_dtype(values, dtype_of(dtype, values.dtype))


@implements(np.geomspace)
def geomspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, dtype: Any = None) -> Any:
    start, stop = strong(start), strong(stop)
    option("start or stop of rank", max(start.ndim, stop.ndim), 0)
    require((start != 0) & (stop != 0), ValueError, "Geometric sequence cannot include zero")
    working = result_type(start, stop, dtype_of(dtype), FLOAT)
    start, stop = as_dtype(start, working), as_dtype(stop, working)
    sign = emit("sign", start)
    values = logspace(emit("log10", start / sign), emit("log10", stop / sign), num, endpoint) * sign
    if flag(endpoint):
        emit("store", sliced(values, 0, -1), stop)
    emit("store", sliced(values, 0, 0, 1), start)
    return as_dtype(values, dtype_of(dtype, working))


def _above_diagonal(rows: Any, columns: Any) -> Any:
    """Return how far each element of a matrix lies above the diagonal."""
    rows, columns = whole(rows), whole(rows if columns is None else columns)
    return expanded(iota(columns), 0) - expanded(iota(rows), 1)


@implements(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float, order: Any = "C") -> Any:
    for size in (N,) if M is None else (N, M):
        require(as_index(size) >= 0, ValueError, "negative dimensions are not allowed")
    made = as_dtype(_above_diagonal(N, M) == as_index(k), dtype_of(dtype))
    return copied(made, "F") if order_of(order, "C", "C", "F") == "F" else made


@implements(np.identity)
def identity(n: Any, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)


@implements(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    return as_dtype(_above_diagonal(N, M) <= whole(k), dtype_of(dtype))


def _triangle(m: Any, keeps: Callable[[Any], Any]) -> Any:
    x = array_of(m)
    require(x.ndim > 0, TypeError, "a triangle needs an array of at least one axis")
    distance = _above_diagonal(x.size_of(max(x.ndim - 2, 0)), x.size_of(x.ndim - 1))
    return emit("select", keeps(distance), x, x.dtype.type(0))


@implements(np.tril)
def tril(m: Any, k: Any = 0) -> Any:
    return _triangle(m, lambda distance: distance <= whole(k))


@implements(np.triu)
def triu(m: Any, k: Any = 0) -> Any:
    return _triangle(m, lambda distance: distance >= whole(k))


@implements(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    x = array_of(v)
    require(x.ndim in (1, 2), ValueError, "Input must be 1- or 2-d.")
    return diagflat(x, k) if x.ndim == 1 else diagonal(x, k)


@implements(np.diagflat)
def diagflat(v: Any, k: Any = 0) -> Any:
    x, k = flat(v), as_index(k)
    side = x.size_of(0) if is_exactly(k, 0) else x.size_of(0) + most(k, -k)
    made = zeros((side, side), x.dtype)
    emit("store", diagonal_view(made, k), x)
    return made


@implements(np.vander)
def vander(x: Any, N: Any = None, increasing: Any = False) -> Any:
    x = array_of(x)
    require(x.ndim == 1, ValueError, "x must be a one-dimensional array or sequence.")
    made = ones((x.size_of(0), x.size_of(0) if N is None else N), result_type(x, INT))
    powers = branch(increasing, lambda: made, lambda: sliced(made, 1, step=-1))
    powers = sliced(powers, 1, 1)
    emit("store", powers, expanded(x, 1))
    emit("store", powers, accumulated("multiply", powers, 1))
    return made


def accumulated(op: str, x: Any, axis: int) -> Any:
    return emit("scan", x, attrs=(SCALAR_OPS[op], axis))


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: Any = True, sparse: Any = False, indexing: Any = "xy") -> Any:
    require(indexing in ("xy", "ij"), ValueError, "Valid values for `indexing` are 'xy' and 'ij'.")
    axes = list(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        axes[:2] = 1, 0
    grids: Any = [along(flat(x), axis, len(xi)) for x, axis in zip(xi, axes, strict=True)]
    if not flag(sparse):
        grids = (broadcast_together if flag(copy) else broadcast_arrays)(*grids)
    if flag(copy):
        return tuple(copied(grid, "C") for grid in grids)
    return lists.new_list(grids) if flag(sparse) else grids


@implements(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: Any = False) -> Any:
    ranges = [as_dtype(iota(size), dtype_of(dtype)) for size in shape_of(dimensions)]
    grids = meshgrid(*ranges, copy=False, sparse=True, indexing="ij")
    return tuple(grids) if flag(sparse) else array_of(broadcast_together(*grids), dtype_of(dtype))


@implements(np.fromfunction)
def fromfunction(function: Any, shape: Any, *, dtype: Any = float, **kwargs: Any) -> Any:
    ranges = [as_dtype(iota(size), dtype_of(dtype)) for size in shape_of(shape)]
    return call(function, *meshgrid(*ranges, indexing="ij"), **kwargs)


@implements(np.fromiter)
def fromiter(iter: Any, dtype: Any) -> Any:
    made = array_of(list_of(iter), dtype_of(dtype))
    require(made.ndim == 1, ValueError, "setting an array element with a sequence.")
    return made
