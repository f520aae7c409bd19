"""Values with the gradients that Paddle gives them, at ties and where it clamps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from eddy.paddle._base.kernels import xp
from eddy.staging import Array, as_dtype, emit


def stopped(x: Any) -> Any:
    return emit("stop_gradient", x) if isinstance(x, Array) and x.dtype.kind == "f" else x


def with_slope(value: Any, x: Any, slope: Any = None) -> Any:
    """Return `value`, with the derivative `slope` in x, or else 1."""
    return emit("with_gradient", value, x if slope is None else emit("scale", x, stopped(slope)))


def flat(value: Any, x: Any) -> Any:
    """Return a step function's value, which gives x a gradient of zeros rather than none."""
    return with_slope(value, x, 0) if x.dtype.kind == "f" else value


def over_ties(pick: Callable[..., Any], *, shares: bool = True) -> Callable[..., Any]:
    """Wrap a reduction that picks an element, so that all equal to it get the gradient."""

    def reduce(x: Any, axis: Any, keepdims: bool) -> Any:
        if x.dtype.kind != "f":
            return pick(x, axis=axis, keepdims=keepdims)
        value = pick(x, axis=axis, keepdims=True)
        ties = x == value
        count = xp.sum(as_dtype(ties, x.dtype), axis=axis, keepdims=True)
        total = xp.sum(emit("select", ties, x, 0), axis=axis, keepdims=True)
        total = total / emit("maximum", count, 1) if shares else total
        value = with_slope(value, emit("select", count > 0, total, value))
        return value if keepdims else xp.squeeze(value, axis)

    return reduce
