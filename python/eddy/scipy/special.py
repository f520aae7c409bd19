"""The ufuncs of scipy.special on real numbers: scalar ops, and formulas in them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from eddy.numpy.arguments import is_weak, result_type
from eddy.numpy.reductions import holds_everywhere
from eddy.numpy.ufuncs import Compute, computes
from eddy.scipy import exponentials
from eddy.staging import FLOAT, Staged, as_dtype, emit, implements, python, refuse, refuse_unless

_ROOT_HALF = math.sqrt(0.5)


def op(name: str, *first: Staged) -> Compute:
    return functools.partial(emit, name, *first)


where, exp, expm1, log, log1p, floor = map(op, ("select", "exp", "expm1", "log", "log1p", "floor"))
isnan, isinf, isfinite, lgamma = map(op, ("isnan", "isinf", "isfinite", "lgamma"))


def only(holds: Staged, value: Staged) -> Staged:
    """Return a value where a condition holds. Elsewhere it and its slope are NaN."""
    return value * where(holds, np.float64(1), np.nan)


def _series(x: Staged, weights: list[float]) -> Staged:
    return functools.reduce(lambda rest, weight: rest * x + weight, reversed(weights))


def logit(x: Staged) -> Staged:
    """Near a half, the two logarithms would cancel."""
    return where(abs(x - 0.5) < 0.25, 2 * emit("arctanh", 2 * x - 1), log(x) - log1p(-x))


def _times_log(logarithm: Compute) -> Compute:
    def compute(x: Staged, y: Staged) -> Staged:
        factor = logarithm(y)
        factor = where((x == 0) & ~isfinite(factor) & ~isnan(y), 0, factor)
        return where(x == 0, x * factor + 0.0, x * factor)  # a zero x gives a positive zero

    return compute


xlogy, xlog1py = _times_log(log), _times_log(log1p)


def ndtr(x: Staged) -> Staged:
    return emit("erfc", x * -_ROOT_HALF) / 2


def ndtri(p: Staged) -> Staged:
    return 0.0 - emit("erfcinv", 2 * p) / _ROOT_HALF


def log_ndtr(x: Staged) -> Staged:
    return where(x < -1, log(emit("erfcx", x * -_ROOT_HALF) / 2) - x * x / 2, log1p(-ndtr(-x)))


def _rgamma(x: Staged) -> Staged:
    """By reflection near the poles of gamma, where this has zeros and a slope."""
    whole = emit("rint", x)
    wave = emit("sin", (x - whole) * math.pi) * (1 - 2 * (whole % 2)) / math.pi
    reflected = where(x < -1, wave * -x * emit("gamma", -x), wave * emit("gamma", 1 - x))
    return where(
        isinf(x) | (x < -170) & (x == whole), 0, where(x < 0.5, reflected, 1 / emit("gamma", x))
    )


def _gammasgn(x: Staged) -> Staged:
    below = where(x == floor(x), np.nan, 1 - 2 * (floor(x) % 2))
    return where(x >= 0, emit("copysign", 1.0, emit("stop_gradient", x)), below)


def sloped_zero(x: Staged, slope: float) -> Staged:
    return emit("with_gradient", 0.0, emit("scale", x, slope))


def _entr(x: Staged) -> Staged:
    return where(x < 0, -np.inf, where(x == 0, sloped_zero(x, np.inf), -x * log(x)))


def _divergence(x: Staged, y: Staged, rest: Staged) -> Staged:
    ratio = x / y
    far = where((ratio > 1e-300) & (ratio < np.inf), log(ratio), log(x) - log(y))
    inside = x * where(abs(ratio - 1) < 0.5, log1p((x - y) / y), far)
    edge = where(x == 0, sloped_zero(x, -np.inf), inside) + rest
    return where(
        isnan(x) | isnan(y) | (x > 0) & (y > 0) | (x == 0) & (y >= 0), only(~isnan(y), edge), np.inf
    )


def _huber(delta: Staged, r: Staged) -> Staged:
    value = where(abs(r) <= delta, r * r / 2, delta * (abs(r) - delta / 2))
    return where(delta < 0, np.inf, value)


def _pseudo_huber(delta: Staged, r: Staged) -> Staged:
    value = delta * delta * expm1(log1p((r / delta) * (r / delta)) / 2)
    is_zero = (delta == 0) | (r == 0) & ~isfinite(value)
    return where(delta < 0, np.inf, where(is_zero, emit("scale", delta, abs(r)), value))


def _near_exprel(x: Staged) -> Staged:
    return _series(x, [1 / math.factorial(k + 1) for k in range(9)])


def _exprel(x: Staged) -> Staged:
    return where(abs(x) < 0.03, _near_exprel(x), where(x > 717, np.inf, expm1(x) / x))


def _box_cox(logarithm: Compute) -> Compute:
    def compute(x: Staged, power: Staged) -> Staged:
        size = logarithm(x)
        z = where((abs(power) < 1e-19) & isinf(size), 0, power * size)
        return where(abs(z) < 0.03, size * _near_exprel(z), expm1(z) / power)

    return compute


def _inverse_box_cox(exponential: Compute) -> Compute:
    def compute(y: Staged, power: Staged) -> Staged:
        z = where((power == 0) & isinf(y), 0, power * y)
        near = y * _series(-z, [1 / (k + 1) for k in range(9)])
        return exponential(where(abs(z) < 0.01, near, log1p(z) / power))

    return compute


def _cosm1(x: Staged) -> Staged:
    half = emit("sin", x / 2)
    return -2 * half * half


def _of_finite(name: str, order: int) -> Compute:
    """SciPy has no limits at infinity for these."""
    return lambda x: only(~isinf(x), emit(name, order, x))


def _of_whole_order(name: str) -> Compute:
    def compute(order: Staged, x: Staged) -> Staged:
        is_whole = holds_everywhere((order == floor(order)) & (abs(order) < 1e9))
        refuse_unless(is_whole, "eddy has this Bessel function for integer orders only", "round it")
        return only(~isinf(x), emit(name, order, x))

    return compute


def _of_real_order(name: str) -> Compute:
    """SciPy gives up on the scaled functions of large arguments."""
    return lambda order, x: only((abs(x) < 2**30) & (abs(order) < 2**30), emit(name, order, x))


def _iv(order: Staged, x: Staged) -> Staged:
    value = emit("iv", order, x)
    return only(~isinf(x), where((x == 0) & isinf(value), np.inf, value))


def _ive(order: Staged, x: Staged) -> Staged:
    value = _of_real_order("ive")(order, x)
    return only((x != 0) | ~isinf(value), value)


def _truncated(name: str) -> Compute:
    return lambda order, x: emit(name, emit("trunc", order), x)


def binomial_tail(k: Staged, n: Staged, p: Staged, *, upper: bool) -> Staged:
    """The probability of more than k successes, or of at most k."""
    tail = emit("betainc" if upper else "betaincc", k + 1, n - k, p)
    return where((k < 0) | (k >= n), as_dtype((k < 0) == upper, FLOAT), tail)


def _bdtr(k: Staged, n: Staged, p: Staged, *, upper: bool) -> Staged:
    k, n = floor(k), emit("trunc", n)
    is_valid = (p >= 0) & (p <= 1) & (k <= n) & (n < 2**31) & ((k >= 0) | upper)
    return only(is_valid, binomial_tail(k, n, p, upper=upper))


def _poisson_tail(name: str) -> Compute:
    return lambda k, mean: only(k >= 0, emit(name, floor(k) + 1, mean))


def fisher_tail(a: Staged, b: Staged, x: Staged, *, upper: bool) -> Staged:
    odds = a * x / b
    near = emit("betaincc" if upper else "betainc", a / 2, b / 2, odds / (1 + odds))
    far = emit("betainc" if upper else "betaincc", b / 2, a / 2, 1 / (1 + odds))
    return only((a > 0) & (b > 0) & isfinite(a + b) & (x >= 0), where(odds < 1, near, far))


# These are computed in the result's own dtype.
_PLAIN: dict[str, Compute] = {
    **{name: op(name) for name in ("erf", "erfc", "gamma", "expm1", "log1p", "cbrt", "exp2")},
    "expit": exponentials.expit,
    "log_expit": lambda x: -emit("logaddexp", 0, -x),
    "logit": logit,
    "gammaln": lambda x: where(x == -np.inf, x, lgamma(x)),
    "digamma": op("polygamma", 0),
    "xlogy": xlogy,
    "xlog1py": xlog1py,
}
_SCALAR_OPS = (
    *("erfcx", "erfinv", "erfcinv", "beta", "betaln", "poch", "binom", "stdtr", "expi"),
    *("gammainc", "gammaincc", "gammaincinv", "gammainccinv"),
    *("betainc", "betaincc", "betaincinv", "betainccinv"),
)
# These are computed in float64, as SciPy does.
_WIDENED: dict[str, Compute] = {
    **{name: op(name) for name in _SCALAR_OPS},
    "loggamma": lambda x: only(x >= 0, lgamma(x)),
    "rgamma": _rgamma,
    "gammasgn": _gammasgn,
    "stdtrit": lambda df, p: emit("stdtrit", df, p) * where(p == 0, -1, 1),  # as SciPy has it
    "ndtr": ndtr,
    "ndtri": ndtri,
    "log_ndtr": log_ndtr,
    "entr": _entr,
    "rel_entr": lambda x, y: _divergence(x, y, 0.0),
    "kl_div": lambda x, y: _divergence(x, y, y - x),
    "huber": _huber,
    "pseudo_huber": _pseudo_huber,
    "boxcox": _box_cox(log),
    "boxcox1p": _box_cox(log1p),
    "inv_boxcox": _inverse_box_cox(exp),
    "inv_boxcox1p": _inverse_box_cox(expm1),
    "exprel": _exprel,
    "exp10": op("power", 10.0),
    "cosm1": _cosm1,
    "i0": _of_finite("iv", 0),
    "i1": _of_finite("iv", 1),
    "j0": _of_finite("jn", 0),
    "j1": _of_finite("jn", 1),
    "y0": _of_finite("yn", 0),
    "y1": _of_finite("yn", 1),
    **{f"{kind}{order}e": op(f"{kind}ve", order) for kind in "ik" for order in (0, 1)},
    "iv": _iv,
    "kv": lambda order, x: only(abs(order) < 2**30, emit("kv", order, x)),
    "k0": op("kv", 0),
    "k1": op("kv", 1),
    "ive": _ive,
    "kve": _of_real_order("kve"),
    "kn": _truncated("kv"),
    "yn": lambda n, x: only(~isinf(x), _truncated("yn")(n, x)),
    "jv": _of_whole_order("jn"),
    "yv": _of_whole_order("yn"),
    "exp1": op("expn", 1),
    "expn": lambda n, x: only(n > -1, _truncated("expn")(n, x)),
    "chdtr": lambda df, x: emit("gammainc", df / 2, x / 2),
    "chdtrc": lambda df, x: emit("gammaincc", df / 2, x / 2),
    "chdtri": lambda df, p: 2 * emit("gammainccinv", df / 2, p),
    "gdtr": lambda rate, a, x: only(x >= 0, emit("gammainc", a, rate * x)),
    "gdtrc": lambda rate, a, x: only(x >= 0, emit("gammaincc", a, rate * x)),
    "pdtr": _poisson_tail("gammaincc"),
    "pdtrc": _poisson_tail("gammainc"),
    "bdtr": functools.partial(_bdtr, upper=False),
    "bdtrc": functools.partial(_bdtr, upper=True),
    "fdtr": functools.partial(fisher_tail, upper=False),
    "fdtrc": functools.partial(fisher_tail, upper=True),
}


def dtype_given(function: Callable[..., Staged], *inputs: Staged) -> np.dtype[np.floating]:
    """Ask a function of SciPy for the dtype of its result."""
    ones = [result_type(x).type(1) for x in inputs]
    if any(one.dtype.kind == "c" for one in ones):
        refuse("eddy has scipy.special for real numbers only", "compute it outside")
    samples = [one.item() if is_weak(x) else one for one, x in zip(ones, inputs, strict=True)]
    return python(function, *samples).dtype


def spell(name: str, compute: Compute, *, widens: bool = True) -> None:
    ufunc = getattr(special, name)

    def run(*inputs: Staged) -> Staged:
        dtype = dtype_given(ufunc, *inputs)
        given = [as_dtype(x, dtype) for x in inputs]
        return as_dtype(compute(*(as_dtype(x, FLOAT) if widens else x for x in given)), dtype)

    if isinstance(ufunc, np.ufunc):  # SCIPY_ARRAY_API makes some of them plain functions
        computes(ufunc)(run)


for _name, _compute in (_PLAIN | _WIDENED).items():
    spell(_name, _compute, widens=_name in _WIDENED)

implements(special.logsumexp)(exponentials.logsumexp)
implements(special.softmax)(exponentials.softmax)
implements(special.log_softmax)(exponentials.log_softmax)
