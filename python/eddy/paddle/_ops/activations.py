"""Activation functions."""

from __future__ import annotations

import math
import operator
from typing import Any

from eddy.nn import activations
from eddy.paddle._base import dtypes
from eddy.paddle._base.kernels import xp
from eddy.paddle._ops import elementwise
from eddy.paddle._ops.dispatch import Input, op
from eddy.paddle._ops.elementwise import UNARY, clip_inside, sigmoid
from eddy.paddle._ops.shapes import split
from eddy.paddle._ops.slopes import with_slope
from eddy.staging import as_dtype, emit

tanh = UNARY["tanh"]
_LEAST_LOGIT = -64  # below the largest; Paddle clamps there, but lets the gradient through


@op
def relu(x: Input) -> Any:
    return activations.relu(x, keeps_nan=False)


@op
def relu6(x: Input) -> Any:
    return activations.clamp(x, 0, 6)


@op
def leaky_relu(x: Input, negative_slope: float = 0.01) -> Any:
    return activations.leaky_relu(x, negative_slope)


@op
def elu(x: Input, alpha: float = 1.0) -> Any:
    return activations.elu(x, alpha)


@op
def selu(x: Input, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772) -> Any:
    return scale * elu(x, alpha)


@op
def gelu(x: Input, approximate: bool | str = False) -> Any:
    if isinstance(approximate, str) and approximate not in ("none", "tanh"):
        raise ValueError(f"gelu: approximate is 'none' or 'tanh', not {approximate!r}")
    return activations.gelu(x, by_tanh=bool(approximate) and approximate != "none")


@op
def silu(x: Input) -> Any:
    return x * sigmoid(x)


@op
def softplus(x: Input, beta: float = 1, threshold: float = 20) -> Any:
    return emit("select", x * beta > threshold, x, activations.softplus(x * beta) / beta)


@op
def softsign(x: Input) -> Any:
    return activations.softsign(x)


@op
def mish(x: Input) -> Any:
    return x * tanh(softplus(x))


@op
def log_sigmoid(x: Input) -> Any:
    return -activations.softplus(-x)


@op
def hardtanh(x: Input, min: float = -1.0, max: float = 1.0) -> Any:
    return clip_inside(x, min, max)


@op
def hardsigmoid(x: Input, slope: float = 0.1666667, offset: float = 0.5) -> Any:
    return activations.hard_sigmoid(x, slope, offset)


@op
def hardswish(x: Input) -> Any:
    return activations.hard_swish(x)


@op
def glu(x: Input, axis: int = -1) -> Any:
    values, gates = split(x, 2, axis)
    return values * sigmoid(gates)


def _shifted(x: Any, axis: int, dtype: Any) -> Any:
    x = x if dtype is None else as_dtype(x, dtypes.to_numpy(dtype))
    if x.dtype.kind != "f":
        raise TypeError(f"softmax takes floats, not {x.dtype}")
    shifted = x - xp.max(emit("stop_gradient", x), axis=operator.index(axis), keepdims=True)
    return with_slope(emit("maximum", shifted, _LEAST_LOGIT), shifted)


@op
def softmax(x: Input, axis: int = -1, dtype: Any = None) -> Any:
    powers = emit("select", x == -math.inf, 0, emit("exp", _shifted(x, axis, dtype)))
    return powers / xp.sum(powers, axis=axis, keepdims=True)


@op
def log_softmax(x: Input, axis: int = -1, dtype: Any = None) -> Any:
    shifted = _shifted(x, axis, dtype)
    return shifted - emit("log", xp.sum(emit("exp", shifted), axis=axis, keepdims=True))


ACTIVATIONS = {
    each.__name__: each
    for each in (
        *(relu, relu6, leaky_relu, elu, selu, gelu, silu, softplus, softsign, mish, log_sigmoid),
        *(glu, hardtanh, hardsigmoid, hardswish, softmax, log_softmax, sigmoid, tanh),
    )
} | {"swish": silu}


@op
def round_half_away(x: Input) -> Any:
    """Fluid's round, which is C's."""
    whole = UNARY["trunc"](x)
    return emit("select", abs(x - whole) >= 0.5, whole + emit("sign", x), whole)


_OF_FLUID = {"round": round_half_away, "leaky_relu": lambda x: leaky_relu(x, 0.02)}


def activated(x: Any, name: str | None) -> Any:
    """Apply Fluid's `act` argument."""
    if name is None:
        return x
    function = _OF_FLUID.get(name) or ACTIVATIONS.get(name) or UNARY.get(name)
    if function is None:
        raise ValueError(f"eddy has no activation named {name!r}")
    return function(x)


def activated_scale(
    x: Any,
    scale: Any = 1.0,
    bias: Any = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Any:
    return activated(elementwise.scale(x, scale, bias, bias_after_scale), act)
