"""The distributions for which the stream's use depends on what is drawn.

Each draw is plain Python, staged as the user's code is. The methods and their thresholds are those
that NumPy uses, since the stream depends on them.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.random import Generator, RandomState

from eddy.numpy.arguments import product, rank_of, require, require_cast, shape_of
from eddy.numpy.convert import array_of, operand_of, unwrapped
from eddy.numpy.creation import zeros
from eddy.numpy.distributions import (
    exp,
    log,
    log1p,
    not_negative,
    of_both,
    one_by_one,
    plain,
    positive,
    reals,
    require_all,
)
from eddy.numpy.generator import is_legacy, vectors_of
from eddy.numpy.reductions import total
from eddy.numpy.shapes import reshaped
from eddy.staging import FLOAT, INT, as_dtype, distribute, emit, implements, refuse, translated

_MOST_RATE = 2.0**63 - 10 * 2**31.5  # of a Poisson distribution


def _sampled(draw: Any, rng: Any, size: Any, dtype: Any, *parameters: Any) -> Any:
    def one(*values: Any) -> Any:
        return distribute(as_dtype, draw(rng, *values), dtype)

    vectors_of(rng)  # a subclass may have other methods than those that `draw` calls
    return plain(one_by_one(one, size, dtype, *parameters), size)


@translated
def _above_zero(rng: Any) -> Any:
    while True:
        u = rng.random()
        if u > 0:
            return u


@translated
def _laplace(rng: Any, loc: Any, scale: Any) -> Any:
    u = _above_zero(rng)
    return loc - scale * log(2 - u - u) if u >= 0.5 else loc + scale * log(u + u)


@translated
def _logistic(rng: Any, loc: Any, scale: Any) -> Any:
    u = _above_zero(rng)
    return loc + scale * log(u / (1 - u))


@translated
def _gumbel(rng: Any, loc: Any, scale: Any) -> Any:
    return loc - scale * log(-log(1 - _above_zero(rng)))


def _located(draw: Any) -> Any:
    def function(rng: Any, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        loc, scale = reals(loc, scale)
        not_negative("scale", scale)
        return _sampled(draw, rng, size, FLOAT, loc, scale)

    return function


implements(Generator.laplace, RandomState.laplace)(_located(_laplace))
implements(Generator.logistic, RandomState.logistic)(_located(_logistic))
implements(Generator.gumbel, RandomState.gumbel)(_located(_gumbel))


@translated
def _weibull(rng: Any, a: Any) -> Any:
    return 0.0 if a == 0 else np.power(rng.standard_exponential(), 1 / a)


@of_both
def weibull(rng: Any, /, a: Any, size: Any = None) -> Any:
    (a,) = reals(a)
    not_negative("a", a)
    return _sampled(_weibull, rng, size, FLOAT, a)


@translated
def _beta(rng: Any, a: Any, b: Any) -> Any:
    if not (a <= 1 and b <= 1):
        first = rng.standard_gamma(a)
        return np.divide(first, first + rng.standard_gamma(b))
    if not is_legacy(rng) and a < 3e-103 and b < 3e-103:
        return np.float64((a + b) * rng.random() < a)
    while True:  # Joehnk's method
        u, v = rng.random(), rng.random()
        x, y = np.power(u, 1 / a), np.power(v, 1 / b)
        if is_legacy(rng) and x + y == 0:
            first, second = log(u) / a, log(v) / b
            first, second = first - max(first, second), second - max(first, second)
            return exp(first - log(exp(first) + exp(second)))
        if x + y <= 1 and u + v > 0:
            if is_legacy(rng) or (x > 0 and y > 0):
                return x / (x + y)
            gap = log(u) / a - log(v) / b
            return exp(-log1p(exp(-gap)) if gap > 0 else gap - log1p(exp(gap)))


@of_both
def beta(rng: Any, /, a: Any, b: Any, size: Any = None) -> Any:
    a, b = reals(a, b)
    positive("a", a)
    positive("b", b)
    return _sampled(_beta, rng, size, FLOAT, a, b)


@translated
def _dirichlet(rng: Any, alpha: Any, rows: Any) -> None:
    # Gamma draws of such small shapes may all underflow, so a stick is broken instead.
    breaks_stick = not is_legacy(rng) and len(alpha) > 0 and alpha.max() < 0.1
    later = np.cumsum(alpha[::-1])[::-1]
    for row in rows:
        if not breaks_stick:
            row[:] = rng.standard_gamma(alpha)
            row *= 1 / np.cumsum(row)[-1:]  # added in order, as NumPy does here
        elif later[0] > 0:
            left = np.float64(1)
            for k in range(len(alpha) - 1):
                share = _beta(rng, alpha[k], later[k + 1])
                row[k] = left * share
                left *= 1 - share
                if later[k + 1] == 0:
                    break
            row[-1] = left


def _rows(size: Any, length: Any, dtype: Any) -> tuple[Any, Any]:
    """Return an array with a vector for each draw, and a view of it as a matrix."""
    sizes = () if size is None else shape_of(size)
    result = zeros((*sizes, length), dtype)
    return result, reshaped(result, product(sizes), length)


@of_both
def dirichlet(rng: Any, /, alpha: Any, size: Any = None) -> Any:
    alpha = array_of(alpha, FLOAT)
    require(alpha.ndim == 1, ValueError, "alpha must be one-dimensional")
    if is_legacy(rng):
        positive("alpha", alpha)
    require_all(~(alpha < 0), "alpha < 0")
    result, rows = _rows(size, alpha.size_of(0), FLOAT)
    _dirichlet(rng, alpha, rows)
    return result


@translated
def _poisson(rng: Any, lam: Any) -> Any:
    if lam == 0:
        return 0
    if lam < 10:
        count, floor, running = 0, exp(-lam), rng.random()
        while running > floor:
            count, running = count + 1, running * rng.random()
        return count
    # Hoermann's transformed rejection with a squeeze.
    b = 0.931 + 2.53 * np.sqrt(lam)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = rng.random() - 0.5, rng.random()
        margin = np.float64(0.5 - abs(u))
        k = np.floor((2 * a / margin + b) * u + lam + 0.43)
        if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return int(k)
        if k >= 0 and not (margin < 0.013 and v > margin):
            height = log(v) + log(1.1239 + 1.1328 / (b - 3.4)) - log(a / margin**2 + b)
            if height <= -lam + k * log(lam) - math.lgamma(k + 1):
                return int(k)


@of_both
def poisson(rng: Any, /, lam: Any = 1.0, size: Any = None) -> Any:
    (lam,) = reals(lam)
    require_all((lam >= 0) & (lam <= _MOST_RATE), "lam < 0, too large, or NaN")
    return _sampled(_poisson, rng, size, INT, lam)


@translated
def _negative_binomial(rng: Any, n: Any, p: Any) -> Any:
    return _poisson(rng, (1 - p) / p * rng.standard_gamma(n))


@of_both
def negative_binomial(rng: Any, /, n: Any, p: Any, size: Any = None) -> Any:
    n, p = reals(n, p)
    require_all((n > 0) & (p > 0) & (p <= 1), "n <= 0, p <= 0, p > 1, or one is NaN")
    require_all(
        (1 - p) / p * (n + 10 * emit("sqrt", n)) <= _MOST_RATE, "n too large or p too small"
    )
    return _sampled(_negative_binomial, rng, size, INT, n, p)


@translated
def _geometric(rng: Any, p: Any) -> Any:
    if p < 1 / 3:
        if is_legacy(rng):
            return np.ceil(log1p(-rng.random()) / log(1 - p)).astype(np.int64)
        trials = np.ceil(-rng.standard_exponential() / log1p(-p))
        return int(trials) if trials < 2.0**63 else 2**63 - 1
    u, count, mass, below = rng.random(), 1, p, p
    while u > below:
        mass *= 1 - p
        count, below = count + 1, below + mass
    return count


@of_both
def geometric(rng: Any, /, p: Any, size: Any = None) -> Any:
    (p,) = reals(p)
    require_all((p > 0) & (p <= 1), "p <= 0, p > 1 or p contains NaNs")
    return _sampled(_geometric, rng, size, INT, p)


@translated
def _binomial_by_inversion(rng: Any, n: Any, p: Any, is_old: bool) -> Any:
    q = 1 - p
    at_zero = exp(n * (log(q) if is_old else log1p(-p)))
    bound = min(np.float64(n), n * p + 10 * np.sqrt(n * p * q + 1))
    while True:
        count, mass, u = 0, at_zero, np.float64(rng.random())
        while u > mass and count <= bound:
            count, u = count + 1, u - mass
            mass = (n - count + 1) * p * mass / (count * q)
        if count <= bound:
            return count


@translated
def _stirling(x: Any) -> Any:
    square = x * x
    return (13680 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320


@translated
def _is_under_binomial(v: Any, y: Any, n: Any, p: Any, mode: Any) -> Any:
    """Tell whether `v` is at most the mass at `y` over that at the mode."""
    q, k = 1 - p, abs(y - mode)
    variance = n * p * q
    if not 20 < k < variance / 2 - 1:
        odds, ratio = p / q, np.float64(1)
        for step in range(int(min(y, mode)) + 1, int(max(y, mode)) + 1):
            factor = odds * (n + 1) / step - odds
            ratio = ratio * factor if y > mode else ratio / factor
        return v <= ratio
    slack = k / variance * ((k * (k / 3 + 0.625) + 1 / 6) / variance + 0.5)
    normal, height = -k * k / (2 * variance), log(v)
    if abs(height - normal) > slack:
        return height < normal
    x, f, z, w = y + 1, mode + 1, n + 1 - mode, n - y + 1
    exact = (mode + 0.5) * log(f / x) + (n - mode + 0.5) * log(z / w)
    exact += (y - mode) * log(w * p / (x * q))
    return height <= exact + _stirling(f) + _stirling(z) + _stirling(x) + _stirling(w)


@translated
def _binomial_by_rejection(rng: Any, n: Any, p: Any) -> Any:
    """Kachitvichyanukul and Schmeiser's BTPE: a triangle, parallelograms and two tails."""
    q, peak = 1 - p, n * p + p
    mode, triangle = np.floor(peak), np.floor(2.195 * np.sqrt(n * p * q) - 4.6 * q) + 0.5
    left, right = mode + 0.5 - triangle, mode + 0.5 + triangle
    c = 0.134 + 20.5 / (15.3 + mode)
    slope_left, slope_right = (peak - left) / (peak - left * p), (right - peak) / (right * q)
    rate_left, rate_right = slope_left * (1 + slope_left / 2), slope_right * (1 + slope_right / 2)
    body = triangle * (1 + 2 * c)
    with_left = body + c / rate_left
    while True:
        u, v = rng.random() * (with_left + c / rate_right), np.float64(rng.random())
        if u <= triangle:
            return int(np.floor(mode + 0.5 - triangle * v + u))
        if u <= body:
            x = left + (u - triangle) / c
            y, v = np.floor(x), v * c + 1 - abs(mode - x + 0.5) / triangle
            is_inside = v <= 1
        elif u <= with_left:
            y, v = np.floor(left + log(v) / rate_left), v * (u - body) * rate_left
            is_inside = y >= 0
        else:
            y, v = np.floor(right - log(v) / rate_right), v * (u - with_left) * rate_right
            is_inside = y <= n
        if is_inside and _is_under_binomial(v, y, n, p, mode):
            return int(y)


@translated
def _binomial(rng: Any, n: Any, p: Any, is_old: bool = False) -> Any:
    if not is_old and (n == 0 or p == 0):
        return np.int64(0)
    rarer = min(p, 1 - p)
    if rarer * n <= 30:
        count = _binomial_by_inversion(rng, n, rarer, is_old)
    else:
        count = _binomial_by_rejection(rng, n, rarer)
    return np.int64(count) if p <= 0.5 else n - count


def _trials(n: Any) -> Any:
    n = unwrapped(operand_of(n))
    if rank_of(n):
        require_cast(n.dtype, INT, "safe")
    n = as_dtype(n, INT)
    require_all(n >= 0, "n < 0")
    return n


@of_both
def binomial(rng: Any, /, n: Any, p: Any, size: Any = None) -> Any:
    (p,) = reals(p)
    require_all((p >= 0) & (p <= 1), "p < 0, p > 1 or p is NaN")
    return _sampled(
        functools.partial(_binomial, is_old=is_legacy(rng)), rng, size, INT, _trials(n), p
    )


@translated
def _multinomial(rng: Any, n: Any, shares: Any, rows: Any) -> None:
    for row in rows:
        left, mass = n, np.float64(1)
        for k in range(len(shares) - 1):
            row[k] = _binomial(rng, left, shares[k] / mass)
            left, mass = left - row[k], mass - shares[k]
            if left <= 0:
                break
        row[-1] = max(left, 0)


@of_both
def multinomial(rng: Any, /, n: Any, pvals: Any, size: Any = None) -> Any:
    n, shares = _trials(n), array_of(pvals, FLOAT)
    vectors_of(rng)
    if n.ndim or shares.ndim != 1:
        refuse("eddy's multinomial takes one count and one vector", "call it in a loop")
    require(shares.size_of(0) > 0, ValueError, "pvals must not be empty")
    require_all((shares >= 0) & (shares <= 1), "pvals < 0, pvals > 1 or pvals contains NaNs")
    require_all(total(shares[:-1]) <= 1 + 1e-12, "sum(pvals[:-1]) > 1.0")
    result, rows = _rows(size, shares.size_of(0), INT)
    _multinomial(rng, n, shares, rows)
    return result
