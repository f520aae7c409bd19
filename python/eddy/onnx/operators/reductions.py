"""Reductions, running totals and softmax."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import eddy.numpy as enp
from eddy.nn.pooling import lowest
from eddy.numpy.arguments import axes_of, axis_of, count_of, most, require
from eddy.numpy.convert import array_of
from eddy.numpy.creation import accumulated, iota
from eddy.numpy.joining import concat
from eddy.numpy.reductions import mean, prod, reduced
from eddy.numpy.shapes import along, kept, reshaped, resized, sliced
from eddy.onnx.operators.shapes import flatten
from eddy.onnx.operators.table import Array, Constant, Constants, highest, operator
from eddy.onnx.operators.values import tensor
from eddy.scipy import exponentials
from eddy.staging import FLOAT, as_dtype, branch, emit

Axes = tuple[int, ...]
Reduce = Callable[[Any, Axes], Any]
_SAFE_EXPONENT = 900  # float64 ends near 2**1024, and a sum needs room


def total(x: Any, axes: Axes) -> Any:
    return reduced("add", x, axes) if axes else x


def norm(x: Any, axes: Axes, p: float) -> Any:
    """Return the p-norm in float64, with no power that overflows or underflows on the way."""
    require(p > 0, ValueError, "p must be positive")
    sizes = abs(as_dtype(x, FLOAT))
    if p == 1 or not axes:
        return total(sizes, axes)
    if p == 2 and x.dtype != FLOAT:
        return emit("sqrt", total(sizes * sizes, axes))
    peak = emit("stop_gradient", enp.max(sizes, axes, initial=0))
    is_extreme = (abs(emit("log2", peak)) * p > _SAFE_EXPONENT) & (peak > 0) & (peak < math.inf)
    unit = emit("select", is_extreme, peak, 1)
    return total((sizes / kept(unit, axes, True)) ** p, axes) ** (1 / p) * unit


def _mean(x: Any, axes: Axes) -> Any:
    """Integers round towards zero, and may be too large for a float or for their sum."""
    if x.dtype.kind == "f":
        return mean(x, axes)
    x = as_dtype(x, np.dtype(f"{x.dtype.kind}8"))
    count = as_dtype(most(count_of(x, axes), 1), x.dtype)
    whole, rest = total(x // count, axes), total(x % count, axes)
    floor = whole + rest // count
    return floor + ((floor < 0) & (rest % count != 0))


def _unless_empty(reduce: Reduce, identity: Callable[[Any], Any]) -> Reduce:
    def apply(x: Any, axes: Axes) -> Any:
        def filled() -> Any:
            sizes = (size for axis, size in enumerate(x.shape) if axis not in axes)
            return tensor(emit("full", identity(x.dtype), *sizes))

        def computed() -> Any:
            return tensor(as_dtype(reduce(x, axes), x.dtype))

        return branch(count_of(x, axes) > 0, computed, filled) if axes else x

    return apply


_REDUCTIONS: dict[str, Reduce] = {
    "Sum": total,
    "Prod": lambda x, axes: prod(x, axes, x.dtype),
    "Mean": _mean,
    "Max": _unless_empty(lambda x, axes: reduced("maximum", x, axes), lowest),
    "Min": _unless_empty(lambda x, axes: reduced("minimum", x, axes), highest),
    "L1": lambda x, axes: total(abs(x), axes),
    "L2": lambda x, axes: norm(x, axes, 2),
    "SumSquare": lambda x, axes: total(x * x, axes),
    "LogSum": lambda x, axes: emit("log", total(as_dtype(x, FLOAT), axes)),
    "LogSumExp": _unless_empty(exponentials.logsumexp, lowest),
}


def _reduction(reduce: Reduce) -> Callable[..., Any]:
    def apply(
        x: Array, axes: Constants = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> Any:
        chosen = axes_of(axes or ([] if noop_with_empty_axes else None), x.ndim)
        return kept(as_dtype(reduce(x, chosen), x.dtype), chosen, keepdims)

    return apply


def _position(find: Callable[..., Any]) -> Callable[..., Any]:
    def apply(x: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Any:
        if not select_last_index:
            return find(x, axis, keepdims=keepdims)
        last = x.size_of(axis_of(axis, x.ndim)) - 1
        return last - find(enp.flip(x, axis), axis, keepdims=keepdims)

    return apply


def _running(op: str, identity: int) -> Callable[..., Any]:
    def apply(x: Array, axis: Constant, *, exclusive: int = 0, reverse: int = 0) -> Any:
        axis, step = axis_of(axis, x.ndim), -1 if reverse else None
        x = sliced(x, axis, step=step)
        if exclusive:
            first = enp.full(resized(x, axis, 1), identity, x.dtype)
            x = sliced(concat(axis, first, x), axis, 0, -1)
        return sliced(accumulated(op, x, axis), axis, step=step)

    return apply


def _hardmax(x: Any, axis: int) -> Any:
    best = enp.argmax(x, axis, keepdims=True)
    return as_dtype(along(iota(x.size_of(axis)), axis, x.ndim) == best, x.dtype)


def _normalising(function: Callable[[Any, int], Any]) -> Callable[..., Any]:
    def apply(x: Array, *, axis: int | None = None, opset: int) -> Any:
        if opset < 13:  # all the axes from this one on count as one
            rows = flatten(x, axis=1 if axis is None else axis)
            return reshaped(apply(rows, opset=13), *x.shape)
        axis = axis_of(-1 if axis is None else axis, x.ndim)
        return branch(x.size_of(axis) > 0, lambda: array_of(function(x, axis)), lambda: x)

    return apply


for _name, _reduce in _REDUCTIONS.items():
    operator(f"Reduce{_name}")(_reduction(_reduce))
operator("ArgMax")(_position(enp.argmax))
operator("ArgMin")(_position(enp.argmin))
operator("CumSum")(_running("add", 0))
operator("CumProd")(_running("multiply", 1))
operator("Softmax")(_normalising(exponentials.softmax))
operator("LogSoftmax")(_normalising(exponentials.log_softmax))
operator("Hardmax")(_normalising(_hardmax))
