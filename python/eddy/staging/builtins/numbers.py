"""The numeric built-in functions, and the methods of int and float."""

from __future__ import annotations

import operator
import warnings
from typing import Any

import numpy as np

from eddy.staging.builtins.common import compute, lacks, require
from eddy.staging.core.control import branch, constant, each, select, truth
from eddy.staging.core.iteration import as_index
from eddy.staging.core.stage import python, refuse
from eddy.staging.core.standins import (
    FLOAT,
    INT,
    MOST_INT,
    Array,
    Number,
    Tensor,
    as_number,
    by_own_method,
    class_of,
    emit,
    is_static,
    type_of,
)
from eddy.staging.core.types import Condition, Staged
from eddy.staging.model import operations
from eddy.staging.model.arithmetic import plain_number
from eddy.staging.model.attributes import special_method
from eddy.staging.model.calls import call, implements, translated
from eddy.staging.model.operators import binary
from eddy.staging.model.protocols import defines, own_method
from eddy.staging.model.text import Text

_EXACT_POWERS_OF_TEN = 22


def _converts_single_elements() -> bool:
    """Tell whether this NumPy still lets float() take a vector of one element."""
    with warnings.catch_warnings(action="ignore"):
        try:
            float(np.ones(1))
        except TypeError:
            return False
    return True


def _converted(value: Staged, dtype: np.dtype[Any], *methods: str) -> Staged:
    value = by_own_method(value, methods[0])
    if isinstance(value, Array) and value.ndim:
        message = "only arrays of one element can be converted to Python scalars"
        require(_converts_single_elements(), TypeError, message)
        for size in value.shape:
            require(size == 1, TypeError, message)
        value = emit("reshape", value, attrs=(0,))
    if isinstance(value, Tensor):
        return as_number(value, dtype)
    if isinstance(value, Text):
        value = constant(value, "reading a number from text")
    if (own := own_method(value, *methods)) is not None:
        return each(call(own), lambda given: _given_number(given, int if dtype == INT else float))
    if not defines(value, methods[0]) and own_method(value, "__index__") is not None:
        return _converted(as_index(value), dtype, *methods)
    if type_of(value) is not None or isinstance(value, (int, float, str)):
        return python(int if dtype == INT else float, value)
    lacks(value, methods[0], "must be a real number, not {}")


def _given_number(value: Staged, cls: type) -> Staged:
    if not issubclass(class_of(value), cls):
        raise TypeError(f"__{cls.__name__}__ returned {class_of(value).__name__}")
    return call(cls, value)


def as_float(value: Staged) -> Staged:
    """Convert as the functions of `math` do."""
    return _float(plain_number(value) if isinstance(value, float) else value)


@implements(float, folds=True)
def _float(value: Staged, /) -> Staged:
    return _converted(value, FLOAT, "__float__")


implements(operator.index)(as_index)


@implements(int, folds=True)
def _int(value: Staged, /) -> Staged:
    return _converted(value, INT, "__int__")


@implements(bool, operator.truth, takes_choices=True)
def _bool(value: Staged = False, /) -> Staged:
    return truth(value)


@implements(abs, operator.abs, folds=True)
def _abs(value: Staged, /) -> Staged:
    if type_of(value):
        return abs(value)
    if (own := own_method(value, "__abs__")) is not None:
        return call(own)
    lacks(value, "__abs__", "bad operand type for abs(): '{}'")


@implements(divmod, folds=True)
def _divmod(a: Staged, b: Staged, /) -> Staged:
    return binary("divmod", a, b)


@implements(round, folds=True)
def _round(number: Staged, ndigits: Staged = None) -> Staged:
    if (own := own_method(number, "__round__")) is not None:
        return call(own) if ndigits is None else call(own, ndigits)
    number = plain_number(number)
    if type_of(number) is None or not hasattr(class_of(number), "__round__"):
        lacks(number, "__round__", "type {} doesn't define __round__ method")
    is_float = np.dtype(class_of(number)).kind == "f"
    if ndigits is None:
        return as_number(emit("rint", number) if is_float else number, INT)
    digits = constant(as_index(ndigits), "the number of digits")
    if is_static(number):
        return python(round, number, digits)
    if not isinstance(number, Number):
        return call(np.round, number, digits)
    return _round_float(number, digits) if is_float else _round_int(as_index(number), digits)


def _round_int(number: Staged, digits: int) -> Staged:
    if digits >= 0:
        return number
    unit = 10**-digits
    if unit > MOST_INT:
        fits = unit // 2 > MOST_INT or (number <= unit // 2) & (number >= -unit // 2)
        require(fits, OverflowError, "the result does not fit in an integer of 64 bits")
        return 0
    units, twice_left = number // unit, number % unit * 2
    return (units + ((twice_left > unit) | (twice_left == unit) & (units % 2 == 1))) * unit


def _round_float(number: Staged, digits: int) -> Staged:
    """Round the exact value, as Python does: scaling may make a tie of what is none."""
    if abs(digits) > _EXACT_POWERS_OF_TEN:
        refuse(f"eddy rounds to at most {_EXACT_POWERS_OF_TEN} digits", "scale the number first")
    power = 10.0 ** abs(digits)
    scaled = number * power if digits >= 0 else number / power

    def break_tie() -> Staged:
        lost = _product_error(number, power, scaled) if digits >= 0 else number - scaled * power
        away = compute("copysign", scaled + compute("copysign", 0.5, lost), number)
        return select(lost == 0, compute("rint", scaled), away)

    def scale_back() -> Staged:
        is_tie = abs(scaled - compute("trunc", scaled)) == 0.5
        whole = branch(is_tie, break_tie, lambda: compute("rint", scaled))
        return whole / power if digits >= 0 else whole * power

    return branch(abs(scaled) < 2.0**53, scale_back, lambda: number)


def _product_error(a: Staged, b: float, product: Staged) -> Staged:
    """Return a * b - product. The halves multiply exactly, so fused operations do no harm."""
    shift = 25 - compute("logb", a)
    a_high = compute("ldexp", compute("rint", compute("ldexp", a, shift)), -shift)
    spread = b * (2**27 + 1)
    b_high = spread - (spread - b)
    a_low, b_low = a - a_high, b - b_high
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


@implements(pow, folds=True)
def _pow(base: Staged, exp: Staged, mod: Staged = None) -> Staged:
    if mod is None:
        return operations.pow(base, exp)
    if (own := special_method(base, "__pow__")) is not None:
        return call(own, exp, mod)
    base, exp, mod = map(plain_number, (base, exp, mod))
    if not all(class_of(number) in (int, bool) for number in (base, exp, mod)):
        raise TypeError("pow() 3rd argument not allowed unless all arguments are integers")
    require(mod != 0, ValueError, "pow() 3rd argument cannot be 0")
    return _modular_power(base % abs(mod), exp, abs(mod)) % mod


@translated
def _modular_power(base: Staged, exponent: Staged, modulus: Staged) -> Staged:
    if exponent < 0:
        base, exponent = _modular_inverse(base, modulus), -exponent
    power = 1
    while exponent:
        if exponent & 1:
            power = _modular_product(power, base, modulus)
        base = _modular_product(base, base, modulus)
        exponent >>= 1
    return power


@translated
def _modular_inverse(number: Staged, modulus: Staged) -> Staged:
    a, b, factor, following = number, modulus, 1, 0
    while b:
        factor, following = following, factor - a // b * following
        a, b = b, a % b
    if a != 1:
        raise ValueError("base is not invertible for the given modulus")
    return factor % modulus


@translated
def _modular_product(a: Staged, b: Staged, modulus: Staged) -> Staged:
    if modulus <= 1 << 31:
        return a * b % modulus
    product = 0
    while b:  # by doubling, so that nothing passes 64 bits
        if b & 1:
            product = (product - (modulus - a)) % modulus
        a = (a - (modulus - a)) % modulus
        b >>= 1
    return product


@implements(int.bit_count, folds=True)
def _bit_count(number: Staged, /) -> Staged:
    return compute("popcount", abs(as_index(number)))


@implements(int.bit_length, folds=True)
def _bit_length(number: Staged, /) -> Staged:
    bits = abs(as_index(number))
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits | compute("right_shift", bits, shift)
    return compute("popcount", bits)


@implements(float.is_integer, folds=True)
def _is_integer(number: Staged, /) -> Condition:
    number = as_float(number)
    return compute("isfinite", number) & (compute("floor", number) == number)


@implements(int.conjugate, float.conjugate, int.real, float.real, int.numerator)
def _real_part(number: Staged, /) -> Staged:
    return +number


implements(int.imag)(lambda _, /: 0)
implements(float.imag)(lambda _, /: 0.0)
implements(int.denominator)(lambda _, /: 1)
