"""Values with the gradients that Paddle gives them, at ties and where it clamps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from eddy.paddle._base.dispatch import xp
from eddy.staging.standins import Array, as_dtype, emit


def stopped(x: Any) -> Any:
    return emit("stop_gradient", x) if isinstance(x, Array) and x.dtype.kind == "f" else x


def _nothing(x: Any) -> Any:
    """Zeros with a slope of -1 in x. Subtracting them keeps even the sign of a zero."""
    return emit("select", emit("isfinite", x), stopped(x) - x, 0)


def with_slope(value: Any, x: Any, slope: Any = None) -> Any:
    """Return `value`, with the derivative `slope` in x, or else 1."""
    zeros = _nothing(x) if slope is None else emit("scale", _nothing(x), stopped(slope))
    return stopped(value) - zeros


def flat(value: Any, x: Any) -> Any:
    """Return a step function's value, which gives x a gradient of zeros rather than none."""
    return value - emit("scale", x, 0) if x.dtype.kind == "f" else value


def over_ties(pick: Callable[..., Any], *, shares: bool = True) -> Callable[..., Any]:
    """Wrap a reduction that picks an element, so that all equal to it get the gradient."""

    def reduce(x: Any, axis: Any, keepdims: bool) -> Any:
        if x.dtype.kind != "f":
            return pick(x, axis=axis, keepdims=keepdims)
        value = pick(x, axis=axis, keepdims=True)
        ties = (x == value) & emit("isfinite", value)
        count = xp.sum(as_dtype(ties, x.dtype), axis=axis, keepdims=True)
        zeros = xp.sum(emit("select", ties, stopped(x) - x, 0), axis=axis, keepdims=True)
        zeros = zeros / emit("maximum", count, 1) if shares else zeros
        value = emit("select", count > 0, stopped(value) - zeros, value)
        return value if keepdims else xp.squeeze(value, axis)

    return reduce
