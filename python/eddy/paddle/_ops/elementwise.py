"""Arithmetic, comparison and logic, element by element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.nn import activations
from eddy.paddle._base import dtypes
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.tensors import dtype_of, is_number
from eddy.paddle._ops.dispatch import Input, Inputs, Operand, op
from eddy.paddle._ops.slopes import flat, stopped
from eddy.staging import BOOL, FLOAT, List, as_dtype, check, emit

_RANK_OF_KIND = {"b": 0, "u": 1, "i": 1, "f": 2}

# What becomes of two tensors of different dtypes.
STRICT = "strict"  # as in Paddle 3: a TypeError, unless both are floats or one is 0-d
LENIENT = "lenient"  # the same, but no error if the left dtype holds the right values
LEFT = "left"  # as in Fluid: the left dtype, and Fluid's arithmetic


def _common_dtype(x: Any, y: Any, mixed: str) -> np.dtype[Any]:
    a, b = dtype_of(x), dtype_of(y)
    if is_number(x) or is_number(y):
        number, other = (a, b) if is_number(x) else (b, a)
        if _RANK_OF_KIND[number.kind] > _RANK_OF_KIND[other.kind]:
            return dtypes.of_number(number.kind)
        return dtypes.of_number(other.kind) if is_number(x) and is_number(y) else other
    if a == b or mixed == LEFT:
        return a
    if not x.ndim or not y.ndim or a.kind == b.kind == "f":
        ranked = [(_RANK_OF_KIND[v.dtype.kind], v.ndim > 0, v.dtype.itemsize) for v in (x, y)]
        return a if ranked[0] >= ranked[1] else b
    if mixed == LENIENT:
        return a
    raise TypeError(f"tensors of {a} and {b} cannot be combined; cast one of them")


def promoted(x: Any, y: Any, mixed: str = STRICT) -> tuple[Any, Any]:
    dtype = _common_dtype(x, y, mixed)
    is_pair = not is_number(x) and not is_number(y) and x.ndim and y.ndim
    if mixed == LENIENT and is_pair and dtype.kind != "f" and not np.can_cast(y.dtype, dtype):
        message = f"tensors of {dtype} and {y.dtype} cannot be combined; cast one of them"
        check(xp.all(as_dtype(y, dtype) == y), TypeError, message)
    return as_dtype(x, dtype), as_dtype(y, dtype)


def floating(x: Any) -> Any:
    return x if x.dtype.kind == "f" else as_dtype(x, dtypes.default_float())


def _divide(x: Any, y: Any) -> Any:
    return emit("divide", floating(x), floating(y))


def _arctan2(x: Any, y: Any) -> Any:
    dtype = x.dtype if x.dtype.kind == "f" else FLOAT
    return emit("arctan2", as_dtype(x, dtype), as_dtype(y, dtype))


def _step(name: str) -> Callable[..., Any]:
    return lambda x: flat(emit(name, x), x)


def _on_truth(name: str) -> Callable[..., Any]:
    return lambda x, y: emit(name, as_dtype(x, BOOL), as_dtype(y, BOOL))


def _primitive(name: str) -> Callable[..., Any]:
    return lambda *operands: emit(name, *operands)


def _dividing(name: str) -> Callable[..., Any]:
    def compute(x: Any, y: Any) -> Any:
        if y.dtype.kind != "f":
            check(xp.all(y != 0), ValueError, "an integer is divided by zero")
        return emit(name, x, y)

    return compute


def _primitives(names: str, prefix: str = "") -> dict[str, Callable[..., Any]]:
    return {name: _primitive(prefix + name) for name in names.split()}


_TRIGONOMETRY = "sin cos tan sinh cosh tanh"
_BINARY = {
    **_primitives("add subtract multiply maximum minimum gcd lcm"),
    "fmax": lambda x, y: emit("select", (x >= y) | emit("isnan", y), x, y),
    "fmin": lambda x, y: emit("select", (x <= y) | emit("isnan", y), x, y),
    **{name: _dividing(name) for name in ("floor_divide", "remainder")},
    **{f"bitwise_{name}": _primitive(name) for name in ("left_shift", "right_shift")},
    **_primitives("equal not_equal greater_equal less_equal bitwise_and bitwise_or bitwise_xor"),
    "divide": _divide,
    "pow": _primitive("power"),
    "less_than": _primitive("less"),
    "greater_than": _primitive("greater"),
    "atan2": _arctan2,
    "logaddexp": lambda x, y: emit("logaddexp", floating(x), floating(y)),
    "hypot": lambda x, y: emit("hypot", floating(x), floating(y)),
    "logical_and": _on_truth("bitwise_and"),
    "logical_or": _on_truth("bitwise_or"),
    "logical_xor": _on_truth("bitwise_xor"),
}


def _of_integers(compute: Callable[..., Any], otherwise: str) -> Callable[..., Any]:
    return lambda x, y: (compute if x.dtype.kind in "iu" else _BINARY[otherwise])(x, y)


def _truncated_quotient(x: Any, y: Any) -> Any:
    return emit("floor_divide", x - _dividing("fmod")(x, y), y)


# Fluid divides integers as C does, and gives the gradient of a tie to the second operand.
_OF_FLUID = {
    **{name: _of_integers(_truncated_quotient, name) for name in ("divide", "floor_divide")},
    "remainder": _of_integers(_dividing("fmod"), "remainder"),
    "maximum": lambda x, y: emit("select", x > y, x, y),
    "minimum": lambda x, y: emit("select", x < y, x, y),
}


def _binary(name: str, compute: Callable[[Any, Any], Any]) -> Any:
    def kernel(x: Operand, y: Operand, *, mixed: str = STRICT) -> Any:
        if name == "pow" and mixed == STRICT and is_number(y) and not is_number(x):
            y = converted(y, x.dtype)  # unlike **, paddle.pow keeps an integer dtype
        return (_OF_FLUID.get(name, compute) if mixed == LEFT else compute)(*promoted(x, y, mixed))

    return op(kernel, name)


def _unary(name: str, compute: Callable[[Any], Any], prepare: Callable[[Any], Any]) -> Any:
    def kernel(x: Input) -> Any:
        return compute(prepare(x))

    return op(kernel, name)


_OF_FLOATS = {
    **_primitives(f"sqrt exp expm1 log log2 log10 log1p erf lgamma {_TRIGONOMETRY}"),
    **{f"a{name}": compute for name, compute in _primitives(_TRIGONOMETRY, "arc").items()},
    "rsqrt": lambda x: 1 / emit("sqrt", x),
    "reciprocal": lambda x: 1 / x,
    "sigmoid": activations.sigmoid,
    "logit": lambda x: emit("log", x / (1 - x)),
}
_OF_ANY = {
    **_primitives("isnan isinf isfinite"),
    **{name: _step(name) for name in ("sign", "floor", "ceil", "trunc")},
    "abs": _primitive("absolute"),
    "neg": _primitive("negative"),
    "bitwise_not": _primitive("invert"),
    "logical_not": lambda x: emit("equal", x, False),
    "square": lambda x: x * x,
    "frac": lambda x: x - emit("trunc", x),
    "round": lambda x: _step("rint")(x) if x.dtype.kind == "f" else x,
}

BINARY = {name: _binary(name, compute) for name, compute in _BINARY.items()}
UNARY = {name: _unary(name, compute, floating) for name, compute in _OF_FLOATS.items()} | {
    name: _unary(name, compute, lambda x: x) for name, compute in _OF_ANY.items()
}
BINARY["mod"] = BINARY["floor_mod"] = BINARY["remainder"]
add, subtract, multiply, divide = (BINARY[n] for n in ("add", "subtract", "multiply", "divide"))
less_than, equal, sigmoid = BINARY["less_than"], BINARY["equal"], UNARY["sigmoid"]


def converted(value: Any, dtype: np.dtype[Any]) -> Any:
    """As a C cast, which also takes a Python float to an integer."""
    return as_dtype(as_dtype(value, dtype_of(value)), dtype)


@op
def cast(x: Input, dtype: Any) -> Any:
    return as_dtype(x, dtypes.to_numpy(dtype))


@op
def scale(
    x: Input, scale: Operand = 1.0, bias: Operand = 0.0, bias_after_scale: bool = True
) -> Any:
    factor, shift = converted(stopped(scale), x.dtype), converted(bias, x.dtype)
    return x * factor + shift if bias_after_scale else (x + shift) * factor


@op
def clip(x: Input, min: Operand = None, max: Operand = None) -> Any:
    if min is not None and max is not None:
        check(~xp.any(min > max), ValueError, "clip: min is greater than max")
    is_float = x.dtype.kind == "f"
    for bound, beyond, sign in ((min, "less", -1), (max, "greater", 1)):
        if is_float:  # without a bound, Paddle clips to the largest finite number
            largest = sign * float(np.finfo(x.dtype).max)
            bound = converted(largest if bound is None else stopped(bound), x.dtype)
        if bound is not None:  # a select, so that the gradient passes at the bound itself
            x, bound = promoted(x, bound, LENIENT)
            x = emit("select", emit(beyond, x, bound), bound, x)
    return x


@op
def clip_inside(x: Input, min: float, max: float) -> Any:
    """As clip, but no gradient passes at the bounds."""
    low, high = converted(min, x.dtype), converted(max, x.dtype)
    return emit("select", x <= low, low, emit("select", x >= high, high, x))


@op
def select(condition: Input, x: Operand, y: Operand) -> Any:
    if not is_number(x) and not is_number(y) and x.dtype.kind == y.dtype.kind == "f":
        return emit("select", condition, x, y)  # the wider dtype, even that of a 0-d tensor
    return emit("select", condition, *promoted(x, y))


@op
def add_n(inputs: Inputs) -> Any:
    if isinstance(inputs, List):
        stacked = xp.stack(inputs)
        return xp.sum(stacked, axis=0, dtype=stacked.dtype)
    if not isinstance(inputs, (list, tuple)):
        return inputs
    first, *others = inputs
    return sum(others, first)


@op
def lerp(x: Input, y: Input, weight: Operand) -> Any:
    return x + stopped(weight) * (y - x)


@op
def masked_fill(x: Input, mask: Input, value: Operand) -> Any:
    return emit("select", mask, converted(value, x.dtype), x)


@op
def isclose(
    x: Input, y: Input, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    return xp.isclose(x, y, rtol=rtol, atol=atol, equal_nan=equal_nan)


@op
def allclose(
    x: Input, y: Input, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    return xp.all(isclose(x, y, rtol, atol, equal_nan))


@op
def equal_all(x: Input, y: Input) -> Any:
    return xp.array_equal(x, y)


@op
def clone(x: Input) -> Any:
    return emit("copy", x)


@op
def nan_to_num(x: Input, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    return xp.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)


@op
def isin(x: Input, test_x: Input, assume_unique: bool = False, invert: bool = False) -> Any:
    return xp.isin(x, test_x, invert=invert)
