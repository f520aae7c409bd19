"""Python's operators on numbers, NumPy scalars and arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from eddy.staging.core.control import branch, distribute
from eddy.staging.core.iteration import Range, is_run_time_tuple
from eddy.staging.core.proxies import ArrayProxy, Derived
from eddy.staging.core.stage import current, python, refuse
from eddy.staging.core.standins import (
    BOOL,
    FLOAT,
    INT,
    MOST_INT,
    Array,
    Choice,
    List,
    Number,
    Scalar,
    Size,
    Tensor,
    as_number,
    class_of,
    emit,
    is_complex,
    is_wide,
    operate,
    type_of,
)
from eddy.staging.core.types import Staged
from eddy.staging.model import float_errors
from eddy.staging.model.calls import call

ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "matmul": "matmul",
    "lshift": "left_shift",
    "rshift": "right_shift",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}
COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}

_REFLEXIVE = {op: name in ("eq", "le", "ge") for name, op in COMPARISONS.items()}


def _is_python_int(value: Staged) -> bool:
    return isinstance(value, int) or (isinstance(value, Number) and value.dtype.kind in "bi")


def _power(base: Staged, exponent: Staged) -> Staged:
    if isinstance(base, Array) and base.dtype == BOOL and _is_python_int(exponent):
        # NumPy's operator takes this for np.square, whose dtype differs from np.power's.
        return branch(
            exponent == 2, lambda: call(np.square, base), lambda: operate("power", base, exponent)
        )
    if isinstance(base, Array) and is_complex(base) and class_of(exponent) in (int, float):
        # These differ from np.power at zero and at infinity, and the square in its rounding too.
        def unless(special: float, ufunc: np.ufunc, rest: Callable[[], Staged]) -> Staged:
            return branch(exponent == special, lambda: call(ufunc, base), rest)

        general = functools.partial(operate, "power", base, exponent)
        if class_of(exponent) is float:
            return unless(0.5, np.sqrt, general)
        return unless(2, np.square, lambda: unless(-1, np.reciprocal, general))
    if not (_is_python_int(base) and _is_python_int(exponent)):
        return operate("power", base, exponent)
    return branch(
        exponent >= 0,
        lambda: operate("power", base, exponent),
        lambda: operate("power", as_number(base, FLOAT), exponent),
    )


def _instead_of_wide(op: str, own: Tensor, wide: int) -> float:
    """Return a float that does as well as a constant int past 64 bits."""
    if own.dtype.kind in "fc" or op == "divide":
        return python(float, wide)
    if op not in COMPARISONS.values():
        raise OverflowError(f"{wide} does not fit in an integer of 64 bits")
    return math.inf if wide > 0 else -math.inf


def plain_number(value: Staged) -> Staged:
    """Return what the operators of int and float see of a subclass, and all else as it is."""
    if type_of(value) is not None or not isinstance(value, (int, float, complex)):
        return value
    if isinstance(value, complex):
        return complex.__complex__(value)
    return int.__int__(value) if isinstance(value, int) else float.__float__(value)


def _as_operand(op: str, own: Tensor, other: Staged) -> Staged:
    """Return the other operand as a tensor or a number, or NotImplemented."""
    if is_wide(other) and isinstance(own, Number):
        return _instead_of_wide(op, own, other)
    if is_wide(other) and own.dtype.kind in "iu" and op in COMPARISONS.values():
        return np.uint64(other) if 0 < other < 2**64 else _instead_of_wide(op, own, other)
    if type(other) is int and abs(other) > MOST_INT and own.dtype.kind in "fc":
        return python(float, other)
    if type_of(other) is not None:
        return other
    if isinstance(other, (int, float, complex)):  # NumPy lets no subclass take an array's dtype
        plain = plain_number(other)
        return _as_operand(op, own, plain if isinstance(own, Number) else np.array(plain)[()])
    if isinstance(other, np.number):
        refuse(f"eddy has no {np.dtype(type(other))} values", "use float32 or float64")
    is_sequence = isinstance(other, (list, tuple, range, List, Range)) or is_run_time_tuple(other)
    if isinstance(other, Derived) and issubclass(other.cls, (list, tuple)):
        has_say = any(
            hasattr(other.cls, hook) for hook in ("__array_ufunc__", "__array_priority__")
        )
        is_sequence = not has_say and (isinstance(own, Array) or op != "multiply")
    if is_sequence and not isinstance(own, Number):
        return call(np.asarray, other)
    if isinstance(own, Array) and op.endswith("equal") and isinstance(other, str | None):
        refuse(f"an array meets {other!r} in an operator", "test with `is`, or use numbers")
    return NotImplemented


def _compute(op: str, a: Staged, b: Staged) -> Staged:
    if isinstance(a, Size) and isinstance(b, Size) and a.symbol == b.symbol and op in _REFLEXIVE:
        return _REFLEXIVE[op]
    if op == "matmul":
        return call(np.matmul, a, b)
    if current().float_errors and any(isinstance(x, (Array, Scalar, np.generic)) for x in (a, b)):
        return float_errors.checked(op, (a, b), lambda: _compute(op, a, b))
    if op == "divmod":
        return operate("floor_divide", a, b), operate("remainder", a, b)
    return _power(a, b) if op == "power" else operate(op, a, b)


def _binary(op: str, *, is_reflected: bool = False) -> Callable[[Tensor, Staged], Staged]:
    def apply(self: Tensor, other: Staged) -> Staged:
        other = _as_operand(op, self, other)
        if other is NotImplemented:
            return other
        return distribute(_compute, op, *((other, self) if is_reflected else (self, other)))

    return apply


def _require_cast(op: str, *dtypes: np.dtype[np.generic]) -> None:
    """Have NumPy raise its own error, unless it takes such operands and such an output."""
    python(getattr(np, op), *(np.empty((0, 0), dtype) for dtype in dtypes))


def _in_place(op: str) -> Callable[[Array, Staged], Staged]:
    def apply(self: Array, other: Staged) -> Staged:
        other = _as_operand(op, self, other.contents if isinstance(other, ArrayProxy) else other)
        if other is NotImplemented:
            return other
        if isinstance(other, Choice):
            distribute(lambda one: (apply(self, one), None)[1], other)
            return self
        if current().float_errors:  # NumPy stores the result before it raises
            refuse("eddy does not detect floating-point errors in place", "write x = x + y")
        if isinstance(other, Array) and other.dtype != self.dtype:  # before it looks at shapes
            _require_cast(op, self.dtype, other.dtype, self.dtype)
        result = _compute(op, self, other)
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            _require_cast(op, result.dtype, result.dtype, self.dtype)
        if result.ndim > self.ndim:
            raise ValueError("non-broadcastable output operand")
        emit("store", self, result)
        return self

    return apply


def _positive(self: Tensor) -> Staged:
    if isinstance(self, Number):
        return as_number(self, INT) if self.dtype == BOOL else self
    return call(np.positive, self)


def _define_operators() -> None:
    for name, op in ARITHMETIC.items():
        setattr(Tensor, f"__{name}__", _binary(op))
        setattr(Tensor, f"__r{name}__", _binary(op, is_reflected=True))
        setattr(Array, f"__i{name}__", _in_place(op))
    for name, op in (*COMPARISONS.items(), ("divmod", "divmod")):
        setattr(Tensor, f"__{name}__", _binary(op))
    setattr(Tensor, "__rdivmod__", _binary("divmod", is_reflected=True))  # noqa: B010
    for name, op in (("neg", "negative"), ("abs", "absolute"), ("invert", "invert")):
        setattr(Tensor, f"__{name}__", lambda self, op=op: operate(op, self))
    setattr(Tensor, "__pos__", _positive)  # noqa: B010


_define_operators()
