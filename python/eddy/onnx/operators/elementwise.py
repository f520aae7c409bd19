"""Arithmetic, logic, activations and conversions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.nn import activations
from eddy.onnx.operators import values
from eddy.onnx.operators.table import EACH, Operand, Scalar, Value, one_of, operator
from eddy.staging import BOOL, FLOAT, as_dtype, check, emit

_UNARY = {
    "Abs": "absolute",
    "Acos": "arccos",
    "Acosh": "arccosh",
    "Asin": "arcsin",
    "Asinh": "arcsinh",
    "Atan": "arctan",
    "Atanh": "arctanh",
    "BitwiseNot": "invert",
    "IsNaN": "isnan",
    "Neg": "negative",
    "Not": "invert",
    "Round": "rint",
}
_UNARY |= {name: name.lower() for name in ("Ceil", "Floor", "Sign", "Sqrt", "Erf")}
_UNARY |= {name: name.lower() for name in ("Exp", "Expm1", "Log", "Log1p")}
_UNARY |= {name: name.lower() for name in ("Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh")}
_COMBINING = {
    "Add": "add",
    "And": "bitwise_and",
    "BitwiseAnd": "bitwise_and",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "Equal": "equal",
    "Greater": "greater",
    "GreaterOrEqual": "greater_equal",
    "Less": "less",
    "LessOrEqual": "less_equal",
    "Max": "maximum",
    "Min": "minimum",
    "Mul": "multiply",
    "Or": "bitwise_or",
    "Sub": "subtract",
    "Sum": "add",
    "Xor": "bitwise_xor",
}


def _unary(op: str) -> Callable[..., Any]:
    def apply(x: Operand) -> Any:
        return as_dtype(emit(op, x), BOOL if op == "isnan" else x.dtype)

    return apply


def _combining(op: str) -> Callable[..., Any]:
    def apply(first: Operand, *others: Operand) -> Any:
        return functools.reduce(lambda a, b: emit(op, a, b), others, first)

    return apply


for _name, _op in _UNARY.items():
    operator(_name, kind=EACH)(_unary(_op))
for _name, _op in _COMBINING.items():
    operator(_name, kind=EACH)(_combining(_op))


@operator("Mean")
def mean(first: Operand, *others: Operand) -> Any:
    return sum(others, first) / (1 + len(others))


@operator("Div", kind=EACH)
def divide(a: Operand, b: Operand) -> Any:
    """Integers round towards zero."""
    return a / b if a.dtype.kind == "f" else emit("floor_divide", a - emit("fmod", a, b), b)


@operator("Mod", kind=EACH)
def modulo(a: Operand, b: Operand, *, fmod: int = 0) -> Any:
    return emit("fmod" if fmod else "remainder", a, b)


@operator("Pow")
def power(base: Operand, exponent: Operand) -> Any:
    if "f" not in (base.dtype.kind, exponent.dtype.kind):
        return _integer_power(base, exponent)
    working = base.dtype if np.can_cast(exponent.dtype, base.dtype) else FLOAT
    result = emit("power", as_dtype(base, working), as_dtype(exponent, working))
    if base.dtype.kind != "f":  # the last bit of a whole power must not decide how it truncates
        is_whole = (exponent >= 0) & (exponent == emit("floor", exponent))
        result = emit("select", is_whole, emit("rint", result), result)
    return as_dtype(result, base.dtype)


def _integer_power(base: Any, exponent: Any) -> Any:
    """A negative power rounds towards zero, which leaves only those of 1 and -1."""
    bits = np.dtype(np.uint64)  # in which every exponent keeps its parity, and products wrap
    result = as_dtype(emit("power", as_dtype(base, bits), as_dtype(exponent, bits)), base.dtype)
    return emit("select", (exponent < 0) & (abs(base) != 1), 0, result)


@operator("Reciprocal")
def reciprocal(x: Operand) -> Any:
    return 1 / x


@operator("BitShift")
def shift(x: Operand, y: Operand, *, direction: str) -> Any:
    return emit(f"{one_of('direction', direction, 'LEFT', 'RIGHT').lower()}_shift", x, y)


@operator("IsInf")
def is_infinite(x: Operand, *, detect_negative: int = 1, detect_positive: int = 1) -> Any:
    return (x == np.inf) & bool(detect_positive) | (x == -np.inf) & bool(detect_negative)


@operator("Where", kind=EACH)
def where(condition: Operand, x: Operand, y: Operand) -> Any:
    return emit("select", condition, x, y)


def clip(x: Any, low: Any, high: Any) -> Any:
    return emit("minimum", emit("maximum", x, low), high)


@operator("Clip")
def clip_to_limits(x: Operand, min: Operand = None, max: Operand = None, *, opset: int) -> Any:
    """A missing limit is the last finite number, which up to operator set 10 was float32's."""
    limits: Any = np.iinfo if x.dtype.kind != "f" else np.finfo
    limits = limits(x.dtype if opset >= 11 or x.dtype.kind != "f" else np.float32)
    low, high = x.dtype.type(limits.min), x.dtype.type(limits.max)
    return clip(x, low if min is None else min, high if max is None else max)


# `saturate` and `round_mode` concern only 8-bit floats.
@operator("Cast", kind=EACH)
def cast(x: Operand, *, to: int, saturate: int = 1, round_mode: str = "up") -> Any:
    return as_dtype(x, values.dtype_of(to))


@operator("CastLike")
def cast_like(x: Value, model: Value, *, saturate: int = 1, round_mode: str = "up") -> Any:
    if isinstance(x, np.ndarray) and x.dtype.kind == "f" == model.dtype.kind:
        return x.astype(model.dtype)  # so that the constants of a function stay known
    return x if x.dtype == model.dtype else as_dtype(values.tensor(x), model.dtype)


@operator("Dropout")
def dropout(
    x: Operand, ratio: Scalar = 0.5, training_mode: Scalar = False, *, seed: int = 0, opset: int
) -> Any:
    is_idle = (training_mode == 0) | (ratio == 0)
    one_of("a training_mode that drops values", is_idle is False, False)
    check(is_idle, NotImplementedError, "eddy does not run Dropout in training mode")
    kept = np.True_ if opset >= 10 else x.dtype.type(1)
    return x, emit("full", kept, *(x.shape if x.ndim else ()))


@operator("Relu")
def relu(x: Operand) -> Any:
    return activations.relu(x)


@operator("Sigmoid")
def sigmoid(x: Operand) -> Any:
    return activations.sigmoid(x)


@operator("PRelu")
def parametric_relu(x: Operand, slope: Operand) -> Any:
    return activations.leaky_relu(x, slope)


@operator("LeakyRelu")
def leaky_relu(x: Operand, *, alpha: float = 0.01) -> Any:
    return parametric_relu(x, alpha)


@operator("ThresholdedRelu")
def thresholded_relu(x: Operand, *, alpha: float = 1.0) -> Any:
    return emit("select", x > alpha, x, 0)


@operator("Elu")
def elu(x: Operand, *, alpha: float = 1.0) -> Any:
    return activations.elu(x, alpha)


@operator("Celu")
def celu(x: Operand, *, alpha: float = 1.0) -> Any:
    return activations.celu(x, alpha)


@operator("Shrink")
def shrink(x: Operand, *, bias: float = 0.0, lambd: float = 0.5) -> Any:
    """The standard's definition would round both attributes for an integer `x`."""
    shrunk = emit("select", x < -lambd, x + bias, emit("select", x > lambd, x - bias, 0))
    return as_dtype(shrunk, x.dtype)


@operator("Selu")
def selu(
    x: Operand, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> Any:
    return gamma * elu(x, alpha=alpha)


@operator("HardSigmoid")
def hard_sigmoid(x: Operand, *, alpha: float = 0.2, beta: float = 0.5) -> Any:
    return activations.hard_sigmoid(x, alpha, beta)


@operator("HardSwish")
def hard_swish(x: Operand) -> Any:
    return activations.hard_swish(x)


@operator("Softplus")
def softplus(x: Operand) -> Any:
    return activations.softplus(x)


@operator("Softsign")
def softsign(x: Operand) -> Any:
    return activations.softsign(x)


@operator("Gelu")
def gelu(x: Operand, *, approximate: str = "none") -> Any:
    by_tanh = one_of("approximate", approximate, "none", "tanh") == "tanh"
    return activations.gelu(x, by_tanh=by_tanh)
