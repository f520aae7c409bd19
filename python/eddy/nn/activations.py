"""Activation functions. No gradient passes where a clamp just reaches its bound."""

from __future__ import annotations

import math

from eddy.staging import Staged, emit


def sigmoid(x: Staged) -> Staged:
    """The exponent is never positive, so neither the value nor the gradient overflows."""
    power = emit("exp", emit("select", x < 0, x, -x))
    return emit("select", x < 0, power, 1) / (1 + power)


def tanh(x: Staged) -> Staged:
    return emit("tanh", x)


def relu(x: Staged, *, keeps_nan: bool = True) -> Staged:
    return emit("select", x <= 0, 0, x) if keeps_nan else emit("select", x > 0, x, 0)


def clamp(x: Staged, low: Staged, high: Staged) -> Staged:
    x = emit("select", x <= low, low, x)
    return emit("select", x >= high, high, x)


def leaky_relu(x: Staged, slope: Staged) -> Staged:
    return emit("select", x < 0, x * slope, x)


def elu(x: Staged, alpha: float) -> Staged:
    return emit("select", x > 0, x, alpha * emit("expm1", x))


def celu(x: Staged, alpha: float) -> Staged:
    return emit("select", x > 0, x, alpha * emit("expm1", x / alpha))


def hard_sigmoid(x: Staged, slope: float, offset: float) -> Staged:
    return clamp(x * slope + offset, 0, 1)


def hard_swish(x: Staged) -> Staged:
    return x * clamp(x + 3, 0, 6) / 6


def softplus(x: Staged) -> Staged:
    return emit("logaddexp", x, 0)


def softsign(x: Staged) -> Staged:
    return x / (1 + abs(x))


def gelu(x: Staged, *, by_tanh: bool = False) -> Staged:
    if by_tanh:
        return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * emit("erfc", x * -math.sqrt(0.5))
