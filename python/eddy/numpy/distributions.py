"""The distributions of Generator and RandomState, which use the stream just as NumPy does."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator, RandomState

from eddy.numpy import linalg
from eddy.numpy.arguments import (
    count_of,
    deliver,
    dtype_of,
    flag,
    option,
    product,
    rank_of,
    require,
    require_array,
    result_type,
    shape_of,
)
from eddy.numpy.convert import array_of, operand_of, unwrapped
from eddy.numpy.creation import zeros
from eddy.numpy.generator import Distribution, draws, is_legacy
from eddy.numpy.reductions import holds_everywhere
from eddy.numpy.shapes import broadcast_shapes, broadcast_to, flat
from eddy.numpy.states import WORD
from eddy.staging import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Function,
    as_dtype,
    as_number,
    emit,
    implements,
    loop,
    translated,
)

_NO_COVARIANCE = "covariance is not symmetric positive-semidefinite."


def of_both(function: Function) -> Function:
    """Register a function for the methods of its name of Generator and RandomState."""
    name = function.__name__
    return implements(getattr(Generator, name), getattr(RandomState, name))(function)


# The C library's functions, which NumPy's distributions call.
def exp(x: Any) -> Any:
    return emit("libm_exp", x)


def log(x: Any) -> Any:
    return emit("libm_log", x)


def log1p(x: Any) -> Any:
    return emit("libm_log1p", x)


def reals(*parameters: Any) -> list[Any]:
    return [as_dtype(unwrapped(operand_of(parameter)), FLOAT) for parameter in parameters]


def shape_for(size: Any, *parameters: Any) -> Any:
    """Return the shape of the draws; None for one number."""
    arrays = [parameter for parameter in parameters if rank_of(parameter)]
    if size is None:
        return broadcast_shapes(*(x.shape for x in arrays)) if arrays else None
    for x in arrays:
        broadcast_to(x, size)  # raises if it does not fit
    return size


def one_by_one(draw: Callable[..., Any], size: Any, dtype: Any, *parameters: Any) -> Any:
    """Call `draw` for each element, with its parameters."""
    size = shape_for(size, *parameters)
    if size is None:
        return draw(*parameters)
    result = zeros(size, dtype)
    cells = flat(result)
    columns = [flat(broadcast_to(x, size)) if rank_of(x) else x for x in parameters]

    def fill(at: Any) -> None:
        cells[at] = draw(*(x[at] if rank_of(x) else x for x in columns))

    loop(fill, count=count_of(result))
    return result


def plain(result: Any, size: Any = None) -> Any:
    """One draw is a Python number, unless a size asks for an array."""
    if size is not None or isinstance(result, Array):
        return array_of(result)
    return as_number(result, FLOAT if result_type(result).kind == "f" else INT)


def require_all(condition: Any, message: str) -> None:
    require(holds_everywhere(condition), ValueError, message)


def not_negative(name: str, x: Any) -> None:
    require_all(~emit("signbit", x) | emit("isnan", x), f"{name} < 0")


def positive(name: str, x: Any) -> None:
    require_all(~(x <= 0), f"{name} <= 0")


def _standard(distribution: Distribution) -> Callable[..., Any]:
    def function(rng: Any, /, size: Any = None, dtype: Any = FLOAT, *, out: Any = None) -> Any:
        dtype = dtype_of(dtype)
        require(dtype.kind == "f", TypeError, f"Unsupported dtype {dtype}")
        if out is None:
            return plain(draws(rng, distribution, size, dtype), size)
        require_array(out, ValueError)
        require(out.dtype == dtype, TypeError, "Supplied output array has the wrong type.")
        option("rank of out", out.ndim, 1)  # NumPy fills any other in its memory order
        return deliver(draws(rng, distribution, out.shape if size is None else size, dtype), out)

    return function


random = implements(Generator.random)(_standard(Distribution.UNIFORM))
standard_normal = implements(Generator.standard_normal)(_standard(Distribution.NORMAL))
standard_exponential = implements(Generator.standard_exponential)(
    _standard(Distribution.EXPONENTIAL)
)


def _base(rng: Any, distribution: Distribution, size: Any, *parameters: Any) -> Any:
    return draws(rng, distribution, shape_for(size, *parameters))


@of_both
def uniform(rng: Any, /, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    low, high = reals(low, high)
    span = high - low
    require(holds_everywhere(emit("isfinite", span)), OverflowError, "Range exceeds valid bounds")
    if not is_legacy(rng):
        not_negative("high - low", span)
    return plain(low + span * _base(rng, Distribution.UNIFORM, size, span), size)


@of_both
def normal(rng: Any, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    loc, scale = reals(loc, scale)
    not_negative("scale", scale)
    return plain(loc + scale * _base(rng, Distribution.NORMAL, size, loc, scale), size)


@of_both
def lognormal(rng: Any, /, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return plain(exp(normal(rng, mean, sigma, size)), size)


@of_both
def exponential(rng: Any, /, scale: Any = 1.0, size: Any = None) -> Any:
    (scale,) = reals(scale)
    not_negative("scale", scale)
    return plain(scale * _base(rng, Distribution.EXPONENTIAL, size, scale), size)


@of_both
def rayleigh(rng: Any, /, scale: Any = 1.0, size: Any = None) -> Any:
    (scale,) = reals(scale)
    not_negative("scale", scale)
    if is_legacy(rng):
        drawn = -log1p(-_base(rng, Distribution.UNIFORM, size, scale))
    else:
        drawn = _base(rng, Distribution.EXPONENTIAL, size, scale)
    return plain(scale * emit("sqrt", 2 * drawn), size)


@of_both
def pareto(rng: Any, /, a: Any, size: Any = None) -> Any:
    (a,) = reals(a)
    positive("a", a)
    drawn = _base(rng, Distribution.EXPONENTIAL, size, a) / a
    return plain(exp(drawn) - 1 if is_legacy(rng) else emit("libm_expm1", drawn), size)


@of_both
def triangular(rng: Any, /, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
    left, mode, right = reals(left, mode, right)
    require_all(
        ~((left > mode) | (mode > right) | (left == right)), "left, mode and right must rise"
    )
    u, width = _base(rng, Distribution.UNIFORM, size, left, mode, right), right - left
    rising = left + emit("sqrt", u * ((mode - left) * width))
    falling = right - emit("sqrt", (1 - u) * ((right - mode) * width))
    return plain(emit("select", u <= (mode - left) / width, rising, falling), size)


@of_both
def standard_cauchy(rng: Any, /, size: Any = None) -> Any:
    pairs = draws(rng, Distribution.NORMAL, (*(() if size is None else shape_of(size)), 2))
    return plain(pairs[..., 0] / pairs[..., 1], size)


def gamma_draws(rng: Any, shape: Any, size: Any = None) -> Any:
    if rank_of(shape):
        return one_by_one(lambda one: gamma_draws(rng, one), size, FLOAT, shape)
    return draws(rng, Distribution.GAMMA, size, FLOAT, as_dtype(shape, FLOAT))


@of_both
def gamma(rng: Any, /, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    shape, scale = reals(shape, scale)
    not_negative("shape", shape)
    not_negative("scale", scale)
    return plain(scale * gamma_draws(rng, shape, shape_for(size, shape, scale)), size)


@of_both
def standard_gamma(rng: Any, /, shape: Any, size: Any = None) -> Any:
    return gamma(rng, shape, 1.0, size)


@of_both
def chisquare(rng: Any, /, df: Any, size: Any = None) -> Any:
    (df,) = reals(df)
    positive("df", df)
    return gamma(rng, df / 2, 2.0, size)


@of_both
def standard_t(rng: Any, /, df: Any, size: Any = None) -> Any:
    def draw(half: Any) -> Any:
        numerator = draws(rng, Distribution.NORMAL, None)
        return emit("sqrt", half) * numerator / emit("sqrt", gamma_draws(rng, half))

    (df,) = reals(df)
    positive("df", df)
    return plain(one_by_one(draw, size, FLOAT, df / 2), size)


@of_both
def f(rng: Any, /, dfnum: Any, dfden: Any, size: Any = None) -> Any:
    def draw(above: Any, below: Any) -> Any:
        numerator = 2 * gamma_draws(rng, above / 2) * below
        return numerator / (2 * gamma_draws(rng, below / 2) * above)

    dfnum, dfden = reals(dfnum, dfden)
    positive("dfnum", dfnum)
    positive("dfden", dfden)
    return plain(one_by_one(draw, size, FLOAT, dfnum, dfden), size)


def standard_noise(rng: Any, mean: Any, cov: Any, size: Any) -> tuple[Any, Any, Any]:
    """Return a multivariate normal's parameters as arrays, and the standard draws that it takes."""
    mean, cov = array_of(mean, FLOAT), array_of(cov, FLOAT)
    require(mean.ndim == 1 and cov.ndim == 2, ValueError, "mean must be 1-d, and cov 2-d")
    length = mean.size_of(0)
    fits = (cov.size_of(0) == length) & (cov.size_of(1) == length)
    require(fits, ValueError, "cov must be square, and as long as mean")
    sizes = (*(() if size is None else shape_of(size)), length)
    return mean, cov, draws(rng, Distribution.NORMAL, sizes)


@translated
def check_covariance(cov: Any, values: Any, rows: Any, how: Any, tol: Any) -> None:
    """`rows` are the right singular vectors, or None if the values are eigenvalues."""
    if how == "ignore":
        return
    if how not in ("warn", "raise"):
        raise ValueError("check_valid must equal 'warn', 'raise', or 'ignore'")
    if (
        np.any(values < -tol)
        if rows is None
        else not np.allclose(rows.T * values @ rows, cov, tol, tol)
    ):
        if how == "raise":
            raise ValueError(_NO_COVARIANCE)
        warnings.warn(_NO_COVARIANCE, RuntimeWarning)


@implements(Generator.multivariate_normal)
def multivariate_normal(
    rng: Any,
    /,
    mean: Any,
    cov: Any,
    size: Any = None,
    check_valid: Any = "warn",
    tol: Any = 1e-8,
    *,
    method: Any = "svd",
) -> Any:
    option("method", method, "svd", "eigh", "cholesky")
    mean, cov, noise = standard_noise(rng, mean, cov, size)
    if method == "cholesky":
        return mean + noise @ linalg.matrix_transpose(linalg.cholesky(cov))
    if method == "svd":
        vectors, values, rows = linalg.svd(cov)
    else:
        (values, vectors), rows = linalg.eigh(cov), None
    check_covariance(cov, values, rows, check_valid, tol)
    return mean + noise @ linalg.matrix_transpose(vectors * emit("sqrt", abs(values)))


def _word(value: Any) -> Any:
    """Return an integer modulo 2**64."""
    return as_dtype(as_dtype(value, result_type(value)), WORD)


def up_to(rng: Any, most: Any, size: Any = None) -> Any:
    """Return int64 draws from 0 to `most`, which is included."""
    return draws(rng, Distribution.INTEGERS, size, INT, WORD.type(0), _word(most))


@implements(Generator.integers)
def integers(
    rng: Any,
    /,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = np.int64,
    endpoint: Any = False,
) -> Any:
    gives_number = dtype is int or dtype is bool
    dtype, is_open = dtype_of(dtype), not flag(endpoint)
    require(dtype.kind != "f", TypeError, f"Unsupported dtype {dtype} for integers")
    low, high = (0, low) if high is None else (low, high)
    if type(high) is int and high >= 2**63 and is_open:  # the bound itself may not fit
        high, is_open = high - 1, False
    low, high = (_whole(unwrapped(operand_of(bound))) for bound in (low, high))
    size = shape_for(size, low, high)
    limits = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    is_empty = size is not None and product(shape_of(size)) == 0
    for condition, message in (
        (low < high if is_open else low <= high, "low >= high" if is_open else "low > high"),
        (low >= limits[0], f"low is out of bounds for {dtype}"),
        (high - is_open <= limits[1], f"high is out of bounds for {dtype}"),
    ):
        require(holds_everywhere(condition) | is_empty, ValueError, message)

    def draw(low: Any, high: Any, size: Any = None) -> Any:
        span = _word(high) - _word(low) - is_open
        return draws(rng, Distribution.INTEGERS, size, dtype, _word(low), span)

    if rank_of(low) or rank_of(high):
        option("bytes of a dtype for arrays of bounds", dtype.itemsize, 4, 8)
        return one_by_one(draw, size, dtype, low, high)
    result = draw(low, high, size)
    return as_number(result, dtype) if gives_number and size is None else result


def _whole(bound: Any) -> Any:
    if type(bound) is int and bound >= 2**63:
        require(bound < 2**64, ValueError, "a bound is out of range")
        return WORD.type(bound)
    return bound if result_type(bound) == WORD else as_dtype(bound, INT)
