"""The densities of the multivariate normal, Dirichlet and multinomial distributions."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import ClassVar

import numpy as np
from numpy.linalg import LinAlgError
from scipy import stats

from eddy.numpy.arguments import count_of, flag, option, require, result_type, same_size
from eddy.numpy.convert import array_of, at_least, floats_of, unwrapped
from eddy.numpy.creation import diag, eye, zeros
from eddy.numpy.joining import concat
from eddy.numpy.reductions import amax, amin, any_of, total
from eddy.numpy.shapes import along, expanded, matrix_transpose, picked, reshaped
from eddy.scipy.matrices import SINGLE, real_array, side, squares
from eddy.scipy.sealed import Sealed
from eddy.scipy.special import exp, lgamma, log, only, where, xlogy
from eddy.staging import (
    FLOAT,
    INT,
    Array,
    Keys,
    Real,
    Staged,
    Tensor,
    as_dtype,
    branch,
    each,
    emit,
    implements,
    pin,
    refuse_unless,
)


def _if_one(size: Staged, if_one: Callable[[], Staged], otherwise: Callable[[], Staged]) -> Staged:
    """A size decides a rank here, so it is made a constant if the arguments decide it."""
    if isinstance(size, Tensor):
        pin(size)
    return branch(size == 1, if_one, otherwise)


def _squeezed(x: Staged, axis: int = 0) -> Staged:
    if axis == x.ndim:
        return unwrapped(x)
    return _if_one(
        x.size_of(axis), lambda: _squeezed(picked(x, axis, 0), axis), lambda: _squeezed(x, axis + 1)
    )


class _Frozen(Sealed):
    """`fields` names what it holds. The first `count` of those make the real one."""

    make: ClassVar[Callable[..., Real]]
    fields: ClassVar[tuple[str, ...]]
    count: ClassVar[int]

    def __init__(self, *values: Staged) -> None:
        vars(self).update(zip(self.fields, values, strict=True))

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return None, tuple(vars(self).values())

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return cls.make(*parts[: cls.count])


class Normal(_Frozen, sample=stats.multivariate_normal()):
    make, python_type = stats.multivariate_normal, type(stats.multivariate_normal())
    fields, count = ("mean", "cov", "whitener", "log_determinant", "is_regular"), 2
    attributes = ("mean", "cov", "dim")

    @staticmethod
    def read(frozen: Real) -> tuple[Real, ...]:
        held, dim = frozen.cov_object, frozen.dim
        size, is_regular = np.float64(held.log_pdet), np.bool_(held.rank == dim)
        return frozen.mean, frozen.cov, held.whiten(np.eye(dim)), size, is_regular

    @property
    def dim(self) -> Staged:
        return side(self.whitener)

    def logpdf(self, x: Staged) -> Staged:
        refuse_unless(
            self.is_regular, "this covariance is singular", "add a little to its diagonal"
        )

        def of(points: Array) -> Staged:
            white = (points - self.mean) @ self.whitener
            rest = self.dim * math.log(2 * math.pi) + self.log_determinant
            return _squeezed(-(total(white * white, -1) + rest) / 2)

        x = at_least(real_array(x, FLOAT), 1)
        if x.ndim > 1:
            return of(x)
        return _if_one(self.dim, lambda: of(expanded(x, 1)), lambda: of(x))

    def pdf(self, x: Staged) -> Staged:
        return each(self.logpdf(x), exp)


def _normal(
    mean: Staged = None, cov: Staged = 1, allow_singular: Staged = False, seed: Staged = None
) -> Normal:
    option("seed", seed, None)
    cov = real_array(1.0 if cov is None else cov, FLOAT)
    mean = zeros(cov.size_of(0) if cov.ndim > 1 else 1) if mean is None else real_array(mean, FLOAT)
    dim = count_of(mean)
    require((dim == 1) | (mean.ndim == 1), ValueError, "Array 'mean' must be a vector")
    require(cov.ndim <= 2, ValueError, "Array 'cov' must be at most two-dimensional")
    cov = squares(cov if cov.ndim == 2 else diag(cov) if cov.ndim else cov * eye(dim), True)
    require(side(cov) == dim, ValueError, "the sizes of 'mean' and 'cov' differ")
    values = emit("eigh", emit("stop_gradient", cov))[0]
    least, rounding = amin(values), 1e6 * np.finfo(FLOAT).eps * amax(abs(values))
    require(least >= -rounding, ValueError, "the covariance must be positive semidefinite")
    if flag(allow_singular):
        refuse_unless(
            least > rounding, "this covariance is singular", "add a little to its diagonal"
        )
    require(least > rounding, LinAlgError, "the covariance must be positive definite")
    factor = emit("cholesky", cov)
    whitener = matrix_transpose(emit("solve_triangular", factor, eye(dim), attrs=(1,)))
    size = 2 * total(log(emit("diagonal", factor)))
    return Normal(mean if mean.ndim == 1 else reshaped(mean, dim), cov, whitener, size, True)


class Dirichlet(_Frozen, sample=stats.dirichlet([1])):
    make, python_type = stats.dirichlet, type(stats.dirichlet([1]))
    fields = attributes = ("alpha",)
    count = 1

    @staticmethod
    def read(frozen: Real) -> tuple[Real, ...]:
        return (frozen.alpha,)

    def logpdf(self, x: Staged) -> Staged:
        """The components of a point lie along the first axis, and the last may be left out."""
        alpha, x = floats_of(self.alpha), floats_of(real_array(x))
        require(x.ndim, IndexError, "a point is a vector")
        missing = side(alpha) - x.size_of(0)
        require((missing == 0) | (missing == 1), ValueError, "x and alpha differ in size")
        x = concat(0, x, expanded(array_of(1 - total(x, 0)), 0))[: side(alpha)]
        powers = along(alpha, 0, x.ndim) - 1
        is_outside = any_of((x < 0) | (x > 1) | (x == 0) & (powers < 0))
        is_outside = is_outside | any_of(abs(total(x, 0) - 1) > 1e-9)
        require(~is_outside, ValueError, "The input vector 'x' must lie within the simplex.")
        scale = total(lgamma(alpha)) - lgamma(total(alpha))
        return _squeezed(total(xlogy(powers, x), 0) - scale)

    def pdf(self, x: Staged) -> Staged:
        return each(self.logpdf(x), exp)


def _dirichlet(alpha: Staged, seed: Staged = None) -> Dirichlet:
    option("seed", seed, None)
    alpha = real_array(alpha)
    require(alpha.ndim == 1, ValueError, "the parameters must be one dimensional")
    require(~(amin(alpha) <= 0), ValueError, "All parameters must be greater than 0")
    return Dirichlet(alpha)


class Multinomial(_Frozen, sample=stats.multinomial(1, [1])):
    make, python_type = stats.multinomial, type(stats.multinomial(1, [1]))
    fields = attributes = ("n", "p")
    count = 2

    @staticmethod
    def read(frozen: Real) -> tuple[Real, ...]:
        return frozen.n, frozen.p

    def _parts(self, given: Staged) -> tuple[Staged, Staged, Staged]:
        """Return the logarithm, whether the counts are possible, and whether the parameters are."""
        n, p, given = self.n, self.p, real_array(given)
        fits = given.ndim and same_size(given, given.ndim - 1, p, p.ndim - 1)
        require(fits, ValueError, "Size of each quantile should be size of p")
        x = as_dtype(as_dtype(given, INT), FLOAT)
        is_possible = ~any_of((x != given) | (x < 0), -1) & (total(x, -1) == n)
        is_valid = ~any_of((p < 0) | (p > 1), -1) & (n >= 0)
        return lgamma(n + 1) + total(xlogy(x, p) - lgamma(x + 1), -1), is_possible, is_valid

    def logpmf(self, x: Staged) -> Staged:
        value, is_possible, is_valid = self._parts(x)
        if value.ndim:
            return only(is_valid, where(is_possible, value, -np.inf))
        return branch(
            is_valid, lambda: array_of(where(is_possible, value, -np.inf)), lambda: math.nan
        )

    def pmf(self, x: Staged) -> Staged:
        value, is_possible, is_valid = self._parts(x)
        return only(is_valid, where(is_possible, exp(value), 0))


def _multinomial(n: Staged, p: Staged, seed: Staged = None) -> Multinomial:
    """The last probability is what the others leave, unless it is that already."""
    option("seed", seed, None)
    p = real_array(p)
    require(p.ndim, IndexError, "the probabilities are a vector")
    rounding, p = 10 * np.finfo(result_type(p, SINGLE)).eps, as_dtype(p, FLOAT)
    rest = 1 - total(p[..., :-1], -1, keepdims=True)
    is_off = abs(1 - total(p, -1, keepdims=True)) > rounding
    # Any change of one probability alone is past that rounding, so the slope is that of the rest.
    last = emit("with_gradient", where(is_off, rest, p[..., -1:]), rest)
    return Multinomial(as_dtype(real_array(n), INT), concat(p.ndim - 1, p[..., :-1], last))


_CLASSES = {cls.python_type: cls for cls in (Normal, Dirichlet, Multinomial)}


def accepts(value: Real) -> bool:
    return type(value) in _CLASSES


def unwrap(frozen: Real) -> tuple[Real, ...]:
    return type(frozen), *_CLASSES[type(frozen)].read(frozen)


def wrap(cls: type, *values: Staged) -> Staged:
    return _CLASSES[cls](*values)


def _unfrozen(freeze: Callable[..., _Frozen], method: str) -> Callable[..., Staged]:
    return lambda x, *args, **kwds: getattr(freeze(*args, **kwds), method)(x)


for _real, _freeze, _methods in (
    (stats.multivariate_normal, _normal, ("pdf", "logpdf")),
    (stats.dirichlet, _dirichlet, ("pdf", "logpdf")),
    (stats.multinomial, _multinomial, ("pmf", "logpmf")),
):
    implements(_real)(_freeze)
    for _method in _methods:
        implements(getattr(_real, _method))(_unfrozen(_freeze, _method))
