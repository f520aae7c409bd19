"""The `math` module, which gives Python numbers and raises where NumPy would give NaN."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from eddy.staging.builtins.common import ABSENT, compute, require
from eddy.staging.builtins.numbers import as_float
from eddy.staging.core.control import branch, negate, select
from eddy.staging.core.iteration import as_index
from eddy.staging.core.standins import INT, as_number, class_of
from eddy.staging.core.types import Condition, Integer, Staged
from eddy.staging.model.calls import call, implements, translated
from eddy.staging.model.protocols import own_method

_RENAMED = {"fabs": "absolute", "atan2": "arctan2", "pow": "power"} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}
_TOTAL = "atan asinh tanh cbrt erf erfc fabs isnan isinf isfinite atan2 copysign nextafter"
_OVERFLOWING = "exp exp2 expm1 sinh cosh gamma lgamma pow"


def _is_infinite(x: Staged) -> Condition:
    return abs(x) == math.inf


def _is_pole(x: Staged) -> Condition:
    return (x <= 0) & (compute("floor", x) == x)


def _has_no_power(x: Staged, y: Staged) -> Condition:
    is_complex = (x < 0) & (x > -math.inf) & (compute("floor", y) < y)
    return is_complex | (x == 0) & (y < 0) & (y > -math.inf)


# Where each function raises ValueError. NaN passes through them all.
_OUTSIDE: dict[str, Callable[..., Staged]] = {
    "sqrt": lambda x: x < 0,
    "log2": lambda x: x <= 0,
    "log10": lambda x: x <= 0,
    "log1p": lambda x: x <= -1,
    "sin": _is_infinite,
    "cos": _is_infinite,
    "tan": _is_infinite,
    "asin": lambda x: abs(x) > 1,
    "acos": lambda x: abs(x) > 1,
    "acosh": lambda x: x < 1,
    "atanh": lambda x: abs(x) >= 1,
    "gamma": _is_pole,
    "lgamma": lambda x: _is_pole(x) & (x > -math.inf),
    "fmod": lambda x, y: _is_infinite(x) & (y == y) | (y == 0) & (x == x),  # noqa: PLR0124
    "pow": _has_no_power,
}


def _forbid(is_outside: Staged) -> None:
    require(negate(is_outside), ValueError, "math domain error")


def _within_range(result: Staged, *arguments: Staged) -> Staged:
    fits = negate(compute("isinf", result))
    for argument in arguments:
        fits = fits | _is_infinite(argument)
    require(fits, OverflowError, "math range error")
    return result


def _register(name: str) -> None:
    @implements(getattr(math, name), folds=True)
    def function(*arguments: Staged) -> Staged:
        if len(arguments) != 1 + (name in ("atan2", "copysign", "nextafter", "fmod", "pow")):
            raise TypeError(f"math.{name}() does not take {len(arguments)} arguments")
        floats = list(map(as_float, arguments))
        if name in _OUTSIDE:
            _forbid(_OUTSIDE[name](*floats))
        result = compute(_RENAMED.get(name, name), *floats)
        return _within_range(result, *floats) if name in _OVERFLOWING.split() else result


def _register_rounding(name: str) -> None:
    @implements(getattr(math, name), folds=True)
    def function(x: Staged, /) -> Staged:
        if (own := own_method(x, f"__{name}__")) is not None:
            return call(own)
        if name == "trunc" and not hasattr(class_of(x), "__trunc__"):
            raise TypeError(f"type {class_of(x).__name__} doesn't define __trunc__ method")
        return as_number(x if class_of(x) is int else compute(name, as_float(x)), INT)


for _name in {*_TOTAL.split(), *_OVERFLOWING.split(), *_OUTSIDE}:
    _register(_name)
for _name in ("floor", "ceil", "trunc"):
    _register_rounding(_name)


@implements(math.log, folds=True)
def _log(x: Staged, base: Staged = ABSENT, /) -> Staged:
    x = as_float(x)
    _forbid(x <= 0)
    logarithm = compute("libm_log", x)  # int() of a quotient of two shows the last bit
    return logarithm if base is ABSENT else logarithm / _log(base)


@implements(math.degrees, folds=True)
def _degrees(x: Staged, /) -> Staged:
    return as_float(x) * (180 / math.pi)


@implements(math.radians, folds=True)
def _radians(x: Staged, /) -> Staged:
    return as_float(x) * (math.pi / 180)


@implements(math.hypot, folds=True)
def _hypot(first: Staged, /, *others: Staged) -> Staged:
    step = functools.partial(compute, "hypot")
    return abs(functools.reduce(step, map(as_float, others), as_float(first)))


@implements(math.dist, folds=True)
@translated
def _dist(p: Staged, q: Staged, /) -> Staged:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    distance = 0.0
    for a, b in zip(p, q):
        distance = math.hypot(distance, float(a) - float(b))
    return distance


@implements(math.isclose, folds=True)
def _isclose(a: Staged, b: Staged, *, rel_tol: Staged = 1e-9, abs_tol: Staged = 0.0) -> Staged:
    a, b, relative, absolute = map(as_float, (a, b, rel_tol, abs_tol))
    require(negate((relative < 0) | (absolute < 0)), ValueError, "tolerances must be non-negative")
    gap = abs(a - b)
    near = (gap <= abs(relative * a)) | (gap <= abs(relative * b)) | (gap <= absolute)
    return (a == b) | near & compute("isfinite", a) & compute("isfinite", b)


@implements(math.modf, folds=True)
def _modf(x: Staged, /) -> Staged:
    x = as_float(x)
    whole, sign = compute("trunc", x), compute("copysign", 1.0, x)
    # A zero keeps x's sign. copysign would do that too, but it has no slope there.
    return sign * select(_is_infinite(x), 0.0, x * sign - whole * sign), whole


@implements(math.frexp, folds=True)
def _frexp(x: Staged, /) -> Staged:
    x = as_float(x)
    exponent = select(compute("isfinite", x) & (x != 0), compute("logb", x) + 1, 0.0)
    return compute("ldexp", x, -exponent), as_number(exponent, INT)


@implements(math.ldexp, folds=True)
def _ldexp(x: Staged, exponent: Staged, /) -> Staged:
    if class_of(exponent) not in (int, bool):
        raise TypeError("Expected an int as second argument to ldexp.")
    x = as_float(x)
    return _within_range(compute("ldexp", x, as_float(exponent)), x)


@implements(math.ulp, folds=True)
def _ulp(x: Staged, /) -> Staged:
    x = abs(as_float(x))
    above = compute("nextafter", x, math.inf)
    gap = select(_is_infinite(above), x - compute("nextafter", x, 0.0), above - x)
    return select(_is_infinite(x), x, gap)


@implements(math.remainder, folds=True)
def _remainder(x: Staged, y: Staged, /) -> Staged:
    x, y = as_float(x), abs(as_float(y))
    _forbid(_OUTSIDE["fmod"](x, y))
    sign = compute("copysign", 1.0, x)  # abs has no slope at zero
    left = compute("fmod", x * sign, y)
    is_odd = compute("fmod", x * sign, 2 * y) >= y
    rounds_up = (left > y - left) | (left == y - left) & is_odd
    return sign * select(rounds_up, left - y, left)


@implements(math.fsum, takes_choices=True)
@translated
def _fsum(iterable: Staged, /) -> Staged:
    """Keep the exact sum as floats that do not overlap, the smallest first."""
    parts: list[float] = []
    special = 0.0
    for item in iterable:
        carry = math.ldexp(item, 0)
        if not math.isfinite(carry):
            if math.isinf(carry) and special == -carry:
                raise ValueError("-inf + inf in fsum")
            special += carry
            continue
        kept = 0
        for part in parts:
            total = carry + part
            lost = part - (total - carry) if abs(carry) >= abs(part) else carry - (total - part)
            if lost != 0:
                parts[kept] = lost
                kept += 1
            carry = total
        if math.isinf(carry):
            raise OverflowError("intermediate overflow in fsum")
        while len(parts) > kept:
            parts.pop()
        parts.append(carry)
    return special if special else sum(parts, 0.0)


@implements(math.gcd, folds=True)
def _gcd(*numbers: Staged) -> Staged:
    gcd: Callable[..., Staged] = functools.partial(compute, "gcd")
    return abs(functools.reduce(gcd, map(as_index, numbers), 0))


@implements(math.lcm, folds=True)
def _lcm(*numbers: Staged) -> Staged:
    def step(a: Staged, b: Staged) -> Staged:
        return branch(b == 0, lambda: 0, lambda: abs(a // compute("gcd", a, b) * b))

    return functools.reduce(step, map(as_index, numbers), 1)


def _natural(number: Staged) -> Staged:
    number = as_index(number)
    require(number >= 0, ValueError, "the argument must not be negative")
    return number


@implements(math.isqrt, folds=True)
def _isqrt(number: Staged, /) -> Staged:
    number = _natural(number)
    root = as_number(compute("sqrt", as_float(number)), INT)  # one too large at the most
    return root - (root * root > number)


@implements(math.perm, folds=True)
def _perm(n: Staged, k: Staged = None, /) -> Staged:
    return _falling_product(_natural(n), _natural(n if k is None else k))


@implements(math.factorial, folds=True)
def _factorial(n: Staged, /) -> Staged:
    return _perm(n)


@translated
def _falling_product(n: Staged, count: Integer) -> Staged:
    if count > n:
        return 0
    product = 1
    for step in range(count):
        product *= n - step
    return product


@implements(math.comb, folds=True)
def _comb(n: Staged, k: Staged, /) -> Staged:
    return _binomial(_natural(n), _natural(k))


@translated
def _binomial(n: Staged, k: Staged) -> Staged:
    if k > n:
        return 0
    ways = 1
    for step in range(1, min(k, n - k) + 1):
        shared = math.gcd(ways, step)  # dividing first overflows only if the result does
        ways = ways // shared * ((n - step + 1) // (step // shared))
    return ways


if hasattr(math, "sumprod"):

    @implements(math.sumprod, takes_choices=True)
    @translated
    def _sumprod(p: Staged, q: Staged, /) -> Staged:
        return sum(a * b for a, b in zip(p, q, strict=True))
