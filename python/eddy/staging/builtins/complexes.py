"""Python's `complex`, and the `cmath` module, which raises where NumPy would give inf or NaN."""

from __future__ import annotations

import cmath
import math

from eddy.staging.builtins.common import ABSENT, compute, require
from eddy.staging.builtins.numbers import as_float
from eddy.staging.core.control import constant, each, negate, select
from eddy.staging.core.stage import python
from eddy.staging.core.standins import (
    COMPLEX,
    Array,
    as_number,
    class_of,
    emit,
    is_complex,
    is_static,
)
from eddy.staging.core.types import Staged
from eddy.staging.model.calls import call, implements
from eddy.staging.model.protocols import own_method
from eddy.staging.model.text import Text


def _number(value: Staged) -> Staged:
    """Return a Python complex if the value is one or converts itself to one, and else a float."""
    if (own := own_method(value, "__complex__")) is not None:
        return each(call(own), _given_complex)
    if isinstance(value, complex):
        return complex(value)
    if not is_complex(value):
        require(not isinstance(value, (str, Text)), TypeError, "must be a number, not str")
        return as_float(value)
    if isinstance(value, Array) and value.ndim:
        as_float(emit("real", value))  # for NumPy's error
        value = emit("reshape", value, attrs=(0,))
    return as_number(value, COMPLEX)


def _part(value: Staged) -> Staged:
    """Unlike math and cmath, complex() asks a subclass of float for its value."""
    is_asked = isinstance(value, float) and own_method(value, "__complex__") is None
    return _number(call(float, value) if is_asked else value)


def _given_complex(value: Staged) -> Staged:
    require(issubclass(class_of(value), complex), TypeError, "__complex__ returned non-complex")
    return _number(value)


def _as_complex(value: Staged) -> Staged:
    return as_number(_number(value), COMPLEX)


def _parts(z: Staged) -> tuple[Staged, Staged]:
    return emit("real", z), emit("imag", z)


@implements(complex, folds=True)
def _complex(real: Staged = 0.0, imag: Staged = ABSENT) -> Staged:
    if imag is ABSENT and isinstance(real, (str, Text)):
        return python(complex, constant(real, "reading a number from text"))
    if imag is ABSENT:
        return _as_complex(real)
    a, b = map(_part, (real, imag))
    if is_static((a, b)):
        return complex(a, b)
    re, im = (emit("real", x) if is_complex(x) else x for x in (a, b))
    re = re - emit("imag", b) if is_complex(b) else re
    return emit("complex", re, im + emit("imag", a) if is_complex(a) else im)


implements(complex.real)(lambda z, /: emit("real", _as_complex(z)))
implements(complex.imag)(lambda z, /: emit("imag", _as_complex(z)))
implements(complex.__complex__, folds=True)(lambda z, /: as_number(z, COMPLEX))


@implements(complex.conjugate, folds=True)
def _conjugate(z: Staged, /) -> Staged:
    re, im = _parts(_as_complex(z))
    return emit("complex", re, -im)


def _is_outside(name: str, re: Staged, im: Staged) -> Staged:
    """Tell where a function raises ValueError."""
    if name in ("sin", "cos", "tan", "atan"):
        return _is_outside(f"{name}h", im, re)
    if name in ("log", "log10"):
        return (re == 0) & (im == 0)
    if name == "atanh":
        return (abs(re) == 1) & (im == 0)
    if name == "exp":
        return compute("isinf", im) & (re > -math.inf)
    if name in ("sinh", "cosh"):
        return compute("isinf", im) & negate(compute("isnan", re))
    return name == "tanh" and compute("isinf", im) & compute("isfinite", re)


def _applied(name: str, value: Staged) -> Staged:
    z = _as_complex(value)
    require(negate(_is_outside(name, *_parts(z))), ValueError, "math domain error")
    result = compute(f"arc{name[1:]}" if name.startswith("a") else name, z)
    if name in ("exp", "sin", "cos", "sinh", "cosh"):
        overflows = compute("isfinite", z) & compute("isinf", result)
        require(negate(overflows), OverflowError, "math range error")
    if name in ("tan", "tanh", "acosh"):  # versions of Python and of C differ on this point
        zero, nan = _parts(z)[:: -1 if name == "tan" else 1]
        own = getattr(cmath, name)(complex(math.nan, 0) if name == "tan" else complex(0, math.nan))
        if math.isnan(own.real) and math.isnan(own.imag):
            return compute("select", (zero == 0) & compute("isnan", nan), own, result)
    return result


def _register(name: str) -> None:
    implements(getattr(cmath, name), folds=True)(lambda z, /: _applied(name, z))


for _name in ("sqrt", "exp", "log10", "isnan", "isinf", "isfinite"):
    _register(_name)
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _register(_name)
    _register(f"a{_name}")


@implements(cmath.log, folds=True)
def _log(z: Staged, base: Staged = ABSENT, /) -> Staged:
    if base is ABSENT:
        return _applied("log", z)
    # Python looks for an error only after the second logarithm, which hides one of the first.
    logarithm, divisor = compute("log", _as_complex(z)), _applied("log", base)
    require(divisor != 0, ValueError, "math domain error")
    return logarithm / divisor


@implements(cmath.phase, folds=True)
def _phase(z: Staged, /) -> Staged:
    return compute("arctan2", *_parts(_as_complex(z))[::-1])


@implements(cmath.polar, folds=True)
def _polar(z: Staged, /) -> Staged:
    z = _as_complex(z)
    return abs(z), _phase(z)


@implements(cmath.rect, folds=True)
def _rect(r: Staged, phi: Staged, /) -> Staged:
    r, phi = as_float(r), as_float(phi)
    require(negate(compute("isinf", phi) & (abs(r) > 0)), ValueError, "math domain error")
    re, im = r * compute("cos", phi), r * compute("sin", phi)
    is_lost = negate(compute("isfinite", phi)) & ((r == 0) | compute("isinf", r))
    on_axis = select(compute("isnan", r), 0.0, phi * compute("copysign", 1.0, r))
    special = select(is_lost & (r == 0), 0.0, select(phi == 0, on_axis, im))
    return emit("complex", select(is_lost, abs(r), re), compute("with_gradient", special, im))


@implements(cmath.isclose, folds=True)
def _isclose(a: Staged, b: Staged, *, rel_tol: Staged = 1e-9, abs_tol: Staged = 0.0) -> Staged:
    a, b, relative, absolute = _as_complex(a), _as_complex(b), as_float(rel_tol), as_float(abs_tol)
    require(negate((relative < 0) | (absolute < 0)), ValueError, "tolerances must be non-negative")
    gap, first, second = (compute("absolute", z) for z in (a - b, a, b))
    near = (gap <= relative * first) | (gap <= relative * second) | (gap <= absolute)
    return (a == b) | near & negate(compute("isinf", a) | compute("isinf", b))
