"""The table of univariate distributions: formulas for the standard form, within its support."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eddy.scipy.exponentials import expit
from eddy.scipy.special import (
    binomial_tail,
    exp,
    expm1,
    fisher_tail,
    floor,
    lgamma,
    log,
    log1p,
    log_ndtr,
    logit,
    ndtr,
    ndtri,
    op,
    where,
    xlog1py,
    xlogy,
)
from eddy.staging import Staged, emit

Formula = Callable[..., Staged]  # of the point or the probability, and then the shape parameters
_LOG_2, _LOG_PI = math.log(2), math.log(math.pi)
betaln, gammainc, gammaincc = map(op, ("betaln", "gammainc", "gammaincc"))
gammaincinv, gammainccinv, sqrt = map(op, ("gammaincinv", "gammainccinv", "sqrt"))


@dataclass(frozen=True)
class Family:
    shapes: str  # the names of the parameters
    log_density: Formula
    cdf: Formula
    sf: Formula
    ppf: Formula | None = None
    isf: Formula | None = None
    low: float = 0
    high: float | str = math.inf  # or the name of a parameter
    is_open: bool = False  # whether the ends are outside the support of the density
    # Without these, the parameters have to be positive, and the others follow from the above.
    is_valid: Formula | None = None
    density: Formula | None = None
    logcdf: Formula | None = None
    logsf: Formula | None = None


def _symmetric(
    shapes: str, log_density: Formula, cdf: Formula, ppf: Formula, logcdf: Formula | None = None
) -> Family:
    return Family(
        shapes,
        log_density,
        cdf,
        lambda x, *shape: cdf(-x, *shape),
        ppf,
        lambda q, *shape: -ppf(q, *shape),
        low=-math.inf,
        logcdf=logcdf,
        logsf=logcdf and (lambda x: logcdf(-x)),
    )


def _by_hazard(
    shapes: str, log_density: Formula, hazard: Formula, inverse: Formula, **more: Staged
) -> Family:
    """From the cumulative hazard, which is minus the logarithm of the survival function."""
    return Family(
        shapes,
        log_density,
        lambda *given: -expm1(-hazard(*given)),
        lambda *given: exp(-hazard(*given)),
        lambda q, *shape: inverse(-log1p(-q), *shape),
        lambda q, *shape: inverse(-log(q), *shape),
        **{"logsf": lambda *given: -hazard(*given), **more},
    )


def _underflowing(logarithm: Staged) -> Staged:
    """Where SciPy takes the logarithm of the density itself."""
    return emit("with_gradient", where(logarithm < -700, log(exp(logarithm)), logarithm), logarithm)


def _normal(x: Staged) -> Staged:
    return -x * x / 2 - (_LOG_2 + _LOG_PI) / 2


def _gamma(x: Staged, a: Staged) -> Staged:
    return xlogy(a - 1, x) - x - lgamma(a)


def _student(x: Staged, df: Staged) -> Staged:
    finite = -betaln(df / 2, 0.5) - log(df) / 2 - (df + 1) / 2 * log1p(x * x / df)
    return where(df == np.inf, _normal(x), finite)


def _cauchy(x: Staged) -> Staged:
    return -_LOG_PI - where(abs(x) < 1e100, log1p(x * x), 2 * log(abs(x)))


def _cauchy_quantile(q: Staged) -> Staged:
    tail = where(q < 0.5, -1 / emit("tan", math.pi * q), 1 / emit("tan", math.pi * (1 - q)))
    return where(abs(q - 0.5) < 0.25, emit("tan", math.pi * (q - 0.5)), tail)


def _fisher(x: Staged, n: Staged, m: Staged) -> Staged:
    rest = (n + m) / 2 * log1p(n * x / m) + betaln(n / 2, m / 2)
    return n / 2 * log(n / m) + xlogy(n / 2 - 1, x) - rest


def _fisher_quantile(low: str, high: str) -> Formula:
    return lambda q, n, m: m / n * emit(low, n / 2, m / 2, q) / emit(high, m / 2, n / 2, q)


def _binomial(k: Staged, n: Staged, p: Staged) -> Staged:
    return xlogy(k, p) + xlog1py(n - k, -p) - log1p(n) - betaln(k + 1, n - k + 1)


def _is_probability(p: Staged) -> Staged:
    return (p >= 0) & (p <= 1)


CONTINUOUS = {
    "norm": _symmetric("", _normal, ndtr, ndtri, log_ndtr),
    "t": _symmetric(
        "df", _student, lambda x, df: emit("stdtr", df, x), lambda q, df: emit("stdtrit", df, q)
    ),
    "laplace": _symmetric(
        "",
        lambda x: _underflowing(-abs(x) - _LOG_2),
        lambda x: where(x > 0, 1 - exp(-x) / 2, exp(x) / 2),
        lambda q: where(q > 0.5, -log(2 * (1 - q)), log(2 * q)),
    ),
    "logistic": _symmetric(
        "",
        lambda x: -emit("logaddexp", 0, x) - emit("logaddexp", 0, -x),
        expit,
        logit,
        lambda x: -emit("logaddexp", 0, -x),
    ),
    "cauchy": _symmetric("", _cauchy, lambda x: emit("arctan2", 1, -x) / math.pi, _cauchy_quantile),
    "expon": _by_hazard("", lambda x: -x, lambda x: x, lambda h: h),
    "rayleigh": _by_hazard(
        "", lambda x: log(x) - x * x / 2, lambda x: x * x / 2, lambda h: sqrt(2 * h), is_open=True
    ),
    "weibull_min": _by_hazard(
        "c",
        lambda x, c: log(c) + xlogy(c - 1, x) - x**c,
        lambda x, c: x**c,
        lambda h, c: h ** (1 / c),
    ),
    "pareto": _by_hazard(
        "b",
        lambda x, b: _underflowing(log(b) - (b + 1) * log(x)),
        lambda x, b: b * log(x),
        lambda h, b: exp(h / b),
        low=1,
        logsf=None,
    ),
    "uniform": Family(
        "", lambda x: 0 * x, lambda x: x, lambda x: 1 - x, lambda q: q, lambda q: 1 - q, high=1
    ),
    "lognorm": Family(
        "s",
        lambda x, s: _normal(log(x) / s) - log(s * x),
        lambda x, s: ndtr(log(x) / s),
        lambda x, s: ndtr(-log(x) / s),
        lambda q, s: exp(s * ndtri(q)),
        lambda q, s: exp(-s * ndtri(q)),
        is_open=True,
        logcdf=lambda x, s: log_ndtr(log(x) / s),
        logsf=lambda x, s: log_ndtr(-log(x) / s),
    ),
    "halfnorm": Family(
        "",
        lambda x: _normal(x) + _LOG_2,
        lambda x: emit("erf", x / math.sqrt(2)),
        lambda x: 2 * ndtr(-x),
        lambda q: math.sqrt(2) * emit("erfinv", q),
        lambda q: -ndtri(q / 2),
    ),
    "halfcauchy": Family(
        "",
        lambda x: _LOG_2 - _LOG_PI - log1p(x * x),
        lambda x: 2 / math.pi * emit("arctan", x),
        lambda x: 2 / math.pi * emit("arctan2", 1, x),
        lambda q: emit("tan", math.pi / 2 * q),
        lambda q: 1 / emit("tan", math.pi / 2 * q),
    ),
    "gumbel_r": Family(
        "",
        lambda x: -x - exp(-x),
        lambda x: exp(-exp(-x)),
        lambda x: -expm1(-exp(-x)),
        lambda q: -log(-log(q)),
        lambda q: -log(-log1p(-q)),
        low=-math.inf,
        logcdf=lambda x: -exp(-x),
    ),
    "gamma": Family(
        "a",
        _gamma,
        lambda x, a: gammainc(a, x),
        lambda x, a: gammaincc(a, x),
        lambda q, a: gammaincinv(a, q),
        lambda q, a: gammainccinv(a, q),
    ),
    "chi2": Family(
        "df",
        lambda x, df: _gamma(x / 2, df / 2) - _LOG_2,
        lambda x, df: gammainc(df / 2, x / 2),
        lambda x, df: gammaincc(df / 2, x / 2),
        lambda q, df: 2 * gammaincinv(df / 2, q),
        lambda q, df: 2 * gammainccinv(df / 2, q),
    ),
    "invgamma": Family(
        "a",
        lambda x, a: -(a + 1) * log(x) - lgamma(a) - 1 / x,
        lambda x, a: gammaincc(a, 1 / x),
        lambda x, a: gammainc(a, 1 / x),
        lambda q, a: 1 / gammainccinv(a, q),
        lambda q, a: 1 / gammaincinv(a, q),
        is_open=True,
    ),
    "beta": Family(
        "a b",
        lambda x, a, b: xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b),
        lambda x, a, b: emit("betainc", a, b, x),
        lambda x, a, b: emit("betaincc", a, b, x),
        lambda q, a, b: emit("betaincinv", a, b, q),
        lambda q, a, b: emit("betainccinv", a, b, q),
        high=1,
        density=lambda x, a, b: emit("betainc_by_x", a, b, x),
    ),
    "f": Family(
        "dfn dfd",
        _fisher,
        lambda x, n, m: fisher_tail(n, m, x, upper=False),
        lambda x, n, m: fisher_tail(n, m, x, upper=True),
        _fisher_quantile("betaincinv", "betainccinv"),
        _fisher_quantile("betainccinv", "betaincinv"),
    ),
}

# These are given whole numbers.
DISCRETE = {
    "poisson": Family(
        "mu",
        lambda k, mu: xlogy(k, mu) - lgamma(k + 1) - mu,
        lambda k, mu: gammaincc(k + 1, mu),
        lambda k, mu: gammainc(k + 1, mu),
        is_valid=lambda mu: mu >= 0,
    ),
    "binom": Family(
        "n p",
        _binomial,
        lambda k, n, p: binomial_tail(k, n, p, upper=False),
        lambda k, n, p: binomial_tail(k, n, p, upper=True),
        high="n",
        is_valid=lambda n, p: (n >= 0) & (n == floor(n)) & _is_probability(p),
        density=lambda k, n, p: emit("betainc_by_x", k + 1, n - k + 1, p) / (n + 1),
    ),
    "bernoulli": Family(
        "p",
        lambda k, p: where(k == 1, log(p), log1p(-p)),
        lambda k, p: 1 - p,
        lambda k, p: p,
        high=1,
        is_valid=_is_probability,
        density=lambda k, p: where(k == 1, p, 1 - p),
    ),
    "nbinom": Family(
        "n p",
        lambda k, n, p: n * log(p) + xlog1py(k, -p) - log(n + k) - betaln(n, k + 1),
        lambda k, n, p: emit("betainc", n, k + 1, p),
        lambda k, n, p: emit("betaincc", n, k + 1, p),
        is_valid=lambda n, p: (n > 0) & (p > 0) & (p <= 1),
        density=lambda k, n, p: emit("betainc_by_x", n, k + 1, p) * p / (n + k) + 0 * k,
    ),
    "geom": Family(
        "p",
        lambda k, p: xlog1py(k - 1, -p) + log(p),
        lambda k, p: -expm1(k * log1p(-p)),
        lambda k, p: exp(k * log1p(-p)),
        low=1,
        is_valid=lambda p: (p > 0) & (p <= 1),
        density=lambda k, p: (1 - p) ** (k - 1) * p,
        logsf=lambda k, p: k * log1p(-p),
    ),
}
