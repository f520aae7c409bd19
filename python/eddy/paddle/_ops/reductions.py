"""Reductions, scans, sorting and searching."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from eddy.numpy.statistics import count_bins
from eddy.paddle._base import dtypes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.tensors import as_array, integer
from eddy.paddle._ops.dispatch import Input, Shape, op
from eddy.paddle._ops.elementwise import floating
from eddy.paddle._ops.slopes import over_ties, stopped
from eddy.staging import INT, as_dtype, check, emit


def _axes(x: Any, axis: Any) -> Any:
    """An empty list means all axes, and a 0-d tensor takes axis 0 or -1."""
    if axis is None or axis in ([], ()) or (not x.ndim and axis in (0, -1, [0], [-1])):
        return None
    return tuple(axis) if isinstance(axis, (list, tuple)) else axis


def _in_dtype(x: Any, dtype: Any) -> Any:
    return x if dtype is None else as_dtype(x, dtypes.to_numpy(dtype))


def _reduction(name: str, compute: Callable[..., Any]) -> Any:
    def kernel(x: Input, axis: Any = None, keepdim: bool = False) -> Any:
        return compute(x, axis=_axes(x, axis), keepdims=keepdim)

    return op(kernel, name)


def _logsumexp(x: Any, axis: Any, keepdims: bool) -> Any:
    x = floating(x)
    top = emit("stop_gradient", xp.max(x, axis=axis, keepdims=True))
    top = emit("select", emit("isfinite", top), top, 0)
    total = emit("log", xp.sum(emit("exp", x - top), axis=axis, keepdims=True)) + top
    return total if keepdims else xp.sum(total, axis=axis)


max, min, amax, amin = (
    _reduction(name, over_ties(getattr(xp, name))) for name in ("max", "min", "amax", "amin")
)
# Each of the equal extremes gets the whole gradient.
undivided_max, undivided_min = (
    _reduction(name, over_ties(getattr(xp, name), shares=False)) for name in ("max", "min")
)
all, any, nanmean = (_reduction(name, getattr(xp, name)) for name in ("all", "any", "nanmean"))
_median = _reduction("median", lambda x, **more: over_ties(xp.median)(floating(x), **more))
logsumexp = _reduction("logsumexp", _logsumexp)
count_nonzero = _reduction("count_nonzero", lambda x, **more: xp.sum(x != 0, **more))


def median(
    x: Any, axis: Any = None, keepdim: bool = False, mode: str = "avg", name: str | None = None
) -> Any:
    unsupported("median", mode=mode != "avg")
    return _median(x, axis, keepdim)


@op
def sum(x: Input, axis: Any = None, dtype: Any = None, keepdim: bool = False) -> Any:
    if dtype is None and x.dtype.kind in "iu" and x.dtype.itemsize < 4:
        dtype = x.dtype
    return _in_dtype(xp.sum(_in_dtype(x, dtype), axis=_axes(x, axis), keepdims=keepdim), dtype)


@op
def mean(x: Input, axis: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    x = _in_dtype(x, dtype)
    return as_dtype(xp.mean(x, axis=_axes(x, axis), keepdims=keepdim), x.dtype)


@op
def prod(x: Input, axis: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    x = _in_dtype(x, dtype)
    return as_dtype(xp.prod(x, axis=_axes(x, axis), keepdims=keepdim), x.dtype)


@op
def var(x: Input, axis: Any = None, unbiased: bool = True, keepdim: bool = False) -> Any:
    return xp.var(
        x, axis=_axes(x, axis), ddof=int(unbiased is None or bool(unbiased)), keepdims=keepdim
    )


@op
def std(x: Input, axis: Any = None, unbiased: bool = True, keepdim: bool = False) -> Any:
    return emit("sqrt", var(x, axis, unbiased, keepdim))


@op
def norm(x: Input, p: Any = None, axis: Any = None, keepdim: bool = False) -> Any:
    is_matrix_norm = isinstance(axis, (list, tuple)) and len(axis) == 2 and p != "fro"
    unsupported("norm", p=(is_matrix_norm and p not in (None, 2)) or p == "nuc")
    if is_matrix_norm:
        return xp.linalg.norm(x, 2, tuple(axis), keepdim)
    if p in (None, "fro", 2):
        return emit("sqrt", sum(x * x, axis, keepdim=keepdim))
    if p == 0:
        return as_dtype(count_nonzero(x, axis, keepdim), x.dtype)
    if math.isinf(p):
        return (undivided_max if p > 0 else undivided_min)(abs(x), axis, keepdim)
    return sum(abs(x) ** p, axis, keepdim=keepdim) ** (1 / p)


@op
def cumsum(x: Input, axis: int | None = None, dtype: Any = None) -> Any:
    totals = _in_dtype(xp.cumsum(_in_dtype(x, dtype), axis=axis), dtype)
    return totals if x.ndim or axis is None else xp.reshape(totals, ())


@op
def cumprod(x: Input, dim: int | None = None, dtype: Any = None) -> Any:
    x = _in_dtype(x, dtype)
    return as_dtype(xp.cumprod(x, axis=dim), x.dtype)


def _position(name: str, worst: float) -> Any:
    def kernel(x: Input, axis: Any = None, keepdim: bool = False, dtype: Any = "int64") -> Any:
        x = emit("select", emit("isnan", x), worst, x) if x.dtype.kind == "f" else x
        return _in_dtype(getattr(xp, name)(x, axis=axis, keepdims=keepdim), dtype)

    return op(kernel, name)


argmax, argmin = _position("argmax", -math.inf), _position("argmin", math.inf)


def _order(x: Any, axis: int, descending: bool, limit: Any) -> Any:
    """Equal elements keep their order either way, and NaN is the largest."""
    keys = xp.moveaxis(emit("stop_gradient", x), axis, -1)
    if descending:
        is_float = x.dtype.kind == "f"
        keys = emit("select", emit("isnan", keys), -math.inf, -keys) if is_float else ~keys
    order = emit("argsort", keys, keys.shape[-1] if limit is None else limit)
    return xp.moveaxis(order, -1, axis)


@op
def argsort(x: Input, axis: int = -1, descending: bool = False, stable: bool = False) -> Any:
    return _order(x, axis, descending, None)


@op
def sort(x: Input, axis: int = -1, descending: bool = False, stable: bool = False) -> Any:
    return xp.take_along_axis(x, argsort(x, axis, descending), axis)


@op
def topk(
    x: Input, k: Shape, axis: int | None = None, largest: bool = True, sorted: bool = True
) -> Any:
    axis, k = -1 if axis is None else axis, integer(k)
    size = x.shape[axis]
    check((k >= 0) & (k <= size), ValueError, "topk: k is {}, for {} elements", k, size)
    order = _order(x, axis, largest, k)
    return xp.take_along_axis(x, order, axis), order


@op
def nonzero(x: Input, as_tuple: bool = False) -> Any:
    found = xp.nonzero(x)
    return tuple(found) if as_tuple else xp.stack(found, axis=1)


@op
def unique(
    x: Input, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    return xp.unique(xp.reshape(stopped(x), -1), return_index, return_inverse, return_counts)


@op
def bincount(x: Input, weights: Input = None, minlength: int = 0) -> Any:
    counts = count_bins(x, weights, minlength)
    return (
        counts if weights is None or weights.dtype.kind != "f" else as_dtype(counts, weights.dtype)
    )


@op
def diff(x: Input, n: int = 1, axis: int = -1) -> Any:
    return xp.diff(x, n, axis)


@op
def dist(x: Input, y: Input, p: float = 2) -> Any:
    return norm(x - y, p)


@op
def searchsorted(
    sorted_sequence: Input, values: Input, out_int32: bool = False, right: bool = False
) -> Any:
    found = xp.searchsorted(sorted_sequence, values, side="right" if right else "left")
    return _in_dtype(found, "int32" if out_int32 else None)


@op
def numel(x: Input) -> Any:
    return as_dtype(xp.size(x), INT)


@op
def is_empty(x: Input) -> Any:
    return as_array(xp.size(x) == 0)


@op
def accuracy(input: Input, label: Input, k: int = 1) -> Any:
    best = topk(input, k)[1]
    hits = xp.any(best == xp.reshape(label, (-1, 1)), axis=1)
    return as_dtype(xp.mean(hits), dtypes.to_numpy("float32"))
