"""The functions of scipy.special that count, and its polynomials, by their recurrences."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from eddy.numpy.arguments import flag, is_single, option, require, result_type
from eddy.numpy.convert import array_of, operand_of, strong, unwrapped
from eddy.numpy.creation import iota
from eddy.numpy.reductions import amax, holds_everywhere, total
from eddy.numpy.shapes import expanded, size
from eddy.numpy.ufuncs import written
from eddy.scipy.special import dtype_given, floor, isnan, lgamma, only, sloped_zero, spell, where
from eddy.staging import (
    FLOAT,
    INT,
    Array,
    Staged,
    Variable,
    as_dtype,
    as_index,
    as_number,
    branch,
    call,
    emit,
    implements,
    loop,
    refuse,
    refuse_unless,
)

# Given k and x, the weights of p(k) and p(k - 1) in p(k + 1), and what divides their sum.
Recurrence = Callable[..., tuple[Staged, Staged, Staged]]


@implements(special.softplus)
def softplus(x: Staged, **options: Staged) -> Staged:
    return call(np.logaddexp, 0, x, **options)


def _widened(op: str, function: Staged, *inputs: Staged) -> Staged:
    dtype = dtype_given(function, *inputs)
    return as_dtype(emit(op, *(as_dtype(x, FLOAT) for x in inputs)), dtype)


@implements(special.zeta, folds=True)
def zeta(x: Staged, q: Staged = None, out: Staged = None) -> Staged:
    given = [operand_of(each) for each in (x, q) if each is not None]
    return written(_widened("riemann_zeta" if q is None else "zeta", special.zeta, *given), out)


@implements(special.polygamma, folds=True)
def polygamma(n: Staged, x: Staged) -> Staged:
    n, x = strong(n), strong(x)
    dtype, (n, x) = dtype_given(special.polygamma, n, x), (as_dtype(v, FLOAT) for v in (n, x))
    is_known = holds_everywhere((n == floor(n)) & (n >= 0) & (n <= 170))
    refuse_unless(is_known, "the order of polygamma is not one of 0 to 170", "use zeta")
    return array_of(emit("polygamma", n, x), dtype)


@implements(special.multigammaln, folds=True)
def multigammaln(a: Staged, d: Staged) -> Staged:
    a, d = array_of(a), as_index(unwrapped(d))
    require(holds_everywhere(~(a <= (d - 1) / 2)), ValueError, "a > 0.5 * (d - 1) is not met")
    terms = lgamma(as_dtype(expanded(a, a.ndim), FLOAT) - iota(d) / 2)
    return d * (d - 1) / 4 * math.log(math.pi) + total(terms, -1)


def _exact(*values: Staged) -> list[Staged]:
    if not all(map(is_single, values)):
        refuse("eddy counts exactly for single numbers only", "leave `exact` out, or use a loop")
    for value in values:
        if result_type(value).kind == "f":
            require(floor(value) == value, ValueError, "`exact=True` needs integers")
    return [as_number(value, INT) for value in values]


def _counted(function: Staged, n: Staged, k: Staged) -> Staged:
    return branch((n >= 0) & (k >= 0), lambda: call(function, n, k), lambda: 0)


def _or_zero(value: Staged, n: Staged, k: Staged) -> Staged:
    is_inside = (k <= n) & (n >= 0) & (k >= 0)
    if value.ndim or value.dtype == FLOAT:
        return where(is_inside, value, 0)
    return branch(is_inside, lambda: value, lambda: np.float64(0))


@implements(special.comb, folds=True)
def comb(N: Staged, k: Staged, *, exact: Staged = False, repetition: Staged = False) -> Staged:
    if flag(exact):
        n, k = _exact(N, k)
        if not flag(repetition):
            return _counted(math.comb, n, k)
        return branch((k == 0) & (n >= 0), lambda: 1, lambda: _counted(math.comb, n + k - 1, k))
    n, k = strong(N), strong(k)
    if flag(repetition):
        return where((k == 0) & (n >= 0), 1, _widened("binom", special.binom, n + k - 1, k))
    return _or_zero(_widened("binom", special.binom, n, k), n, k)


@implements(special.perm, folds=True)
def perm(N: Staged, k: Staged, exact: Staged = False) -> Staged:
    if flag(exact):
        return _counted(math.perm, *_exact(N, k))
    n, k = strong(N), strong(k)
    return _or_zero(_widened("poch", special.poch, n - k + 1, k), n, k)


@implements(special.factorial, folds=True)
def factorial(n: Staged, exact: Staged = False, extend: Staged = "zero") -> Staged:
    option("extend", extend, "zero")
    x = operand_of(n)
    require(result_type(x).kind in "iuf", ValueError, "Unsupported data type for `n` in factorial")
    if flag(exact):
        if isinstance(x, Array) or result_type(x).kind == "f":
            refuse("eddy counts exactly for a single integer only", "leave `exact` out")
        x = as_number(x, INT)
        return branch(x < 0, lambda: 0, lambda: call(math.factorial, x))
    if isinstance(x, Array) and x.dtype != FLOAT:
        cause = "SciPy's factorial of an empty array has another dtype"
        refuse_unless(size(x) > 0, cause, "convert it to float64 first")
    own = as_dtype(x, result_type(x) if result_type(x).kind == "f" else FLOAT)
    value = where(own < 0, 0, emit("gamma", as_dtype(own + 1, dtype_given(special.gamma, own))))
    if isinstance(x, Array):
        return array_of(value, FLOAT)
    if own.dtype == FLOAT:
        return value
    is_plain = (own > 0) & (own != 1)
    return branch(is_plain, lambda: value, lambda: as_dtype(value, FLOAT))


def _recurred(weights: Recurrence, n: Staged, x: Staged, *rest: Staged) -> Staged:
    """Return p(n), from p(0) = 1 and p(-1) = 0."""
    is_whole = holds_everywhere((n == floor(n)) & (abs(n) < 2**31))
    refuse_unless(is_whole, "the degree of this polynomial is no integer", "round it first")
    first = where(isnan(sum(rest, n + x)), np.float64(1), 1)
    pair = Variable((first - 1, first))

    def step(k: Staged) -> None:
        before, now = pair.value
        own, other, divisor = weights(as_dtype(k, FLOAT), x, *rest)
        pair.set((now, where(k < n, (own * now - other * before) / divisor, now)))

    loop(step, count=as_number(amax(n, initial=0), INT))
    return pair.value[1] + sloped_zero(n, np.nan)  # SciPy's is smooth in a real degree


def _legendre(k: Staged, x: Staged) -> tuple[Staged, Staged, Staged]:
    return (2 * k + 1) * x, k, k + 1


def _chebyu(n: Staged, x: Staged) -> Staged:
    value = _recurred(lambda _, x: (2 * x, 1, 1), abs(n + 1) - 1, x)
    return emit("sign", floor(n) + 1) * value


def _hermite(slope: int) -> Callable[[Staged, Staged], Staged]:
    return lambda n, x: only(
        (n >= 0) & ~isnan(x), _recurred(lambda k, x: (slope * x, slope * k, 1), n, x)
    )


def _laguerre(n: Staged, alpha: Staged, x: Staged) -> Staged:
    value = _recurred(lambda k, x, a: (2 * k + 1 + a - x, k + a, k + 1), n, x, alpha)
    return only((alpha > -1) & ~isnan(x), where(n < 0, 0, value))


def _gegenbauer(n: Staged, alpha: Staged, x: Staged) -> Staged:
    value = _recurred(lambda k, x, a: (2 * (k + a) * x, k + 2 * a - 1, k + 1), n, x, alpha)
    return only(~isnan(alpha) & ~isnan(x), where(n < 0, 0, value))


spell("eval_legendre", lambda n, x: _recurred(_legendre, where(n < 0, -n - 1, n), x))
spell("eval_chebyt", lambda n, x: _recurred(lambda k, x: (where(k > 0, 2 * x, x), 1, 1), abs(n), x))
spell("eval_chebyu", _chebyu)
spell("eval_hermite", _hermite(2))
spell("eval_hermitenorm", _hermite(1))
spell("eval_laguerre", lambda n, x: _laguerre(n, np.float64(0), x))
spell("eval_genlaguerre", _laguerre)
spell("eval_gegenbauer", _gegenbauer)
