"""The methods of the univariate distributions: location, scale, support and validity, once for all.

A method of a distribution freezes it with its arguments, and calls the frozen one's.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from scipy import stats

from eddy.numpy.arguments import require
from eddy.numpy.convert import strong
from eddy.numpy.reductions import any_of
from eddy.scipy.families import CONTINUOUS, DISCRETE, Family, Formula
from eddy.scipy.matrices import real_array
from eddy.scipy.sealed import Sealed
from eddy.scipy.special import exp, floor, isnan, log, log1p, only, where
from eddy.staging import (
    FLOAT,
    Keys,
    Real,
    Staged,
    as_dtype,
    implements,
    python,
    refuse,
)

_FAMILIES = CONTINUOUS | DISCRETE
_NAMES = {type(getattr(stats, name)): name for name in _FAMILIES}
_FROZEN = {True: type(stats.poisson(1)), False: type(stats.norm())}


def _name_of(frozen: Real) -> str | None:
    """A distribution of a known class may have been made with another support."""
    name = _NAMES.get(type(frozen.dist))
    known = name and getattr(stats, name)
    return name if known and (known.a, known.b) == (frozen.dist.a, frozen.dist.b) else None


def accepts(value: Real) -> bool:
    return type(value) in _FROZEN.values() and _name_of(value) is not None


def unwrap(frozen: Real) -> tuple[Real, ...]:
    return _name_of(frozen), frozen.args, tuple(frozen.kwds.items())


def wrap(name: str, args: Sequence[Staged], named: Sequence[tuple[str, Staged]]) -> Frozen:
    return Frozen(name, *args, **dict(named))


@functools.cache
def _signature(name: str) -> inspect.Signature:
    defaults: dict[str, object] = dict.fromkeys(
        _FAMILIES[name].shapes.split(), inspect.Parameter.empty
    )
    defaults |= {"loc": 0} if name in DISCRETE else {"loc": 0, "scale": 1}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature(
        [inspect.Parameter(key, kind, default=defaults[key]) for key in defaults]
    )


def _real(value: Staged) -> Staged:
    x = strong(value)
    return real_array(x) if x.dtype.kind == "c" else x


class Frozen(Sealed, sample=stats.norm()):
    attributes = ("args", "dist", "a", "b")

    def __init__(self, name: str, /, *args: Staged, **kwds: Staged) -> None:
        self.name, self.args, self.named = name, args, kwds
        self.given = python(_signature(name).bind, *args, **kwds).arguments
        self.is_discrete = name in DISCRETE

    @property
    def python_type(self) -> type:
        return _FROZEN[self.is_discrete]

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return (self.name, *self.named), (*self.named.values(), *self.args)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(key[0], *parts[len(key) - 1 :], **dict(zip(key[1:], parts, strict=False)))

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        named = dict(zip(key[1:], parts, strict=False))
        return getattr(stats, key[0])(*parts[len(named) :], **named)

    @property
    def dist(self) -> Real:
        return getattr(stats, self.name)

    @property
    def family(self) -> Family:
        return _FAMILIES[self.name]

    @property
    def a(self) -> Staged:
        return self.dist.a

    @property
    def b(self) -> Staged:
        return self.given.get(self.family.high, self.dist.b)

    def _shapes(self) -> list[Staged]:
        return [as_dtype(_real(self.given[name]), FLOAT) for name in self.family.shapes.split()]

    def _placing(self) -> tuple[Staged, Staged]:
        return _real(self.given.get("loc", 0)), _real(self.given.get("scale", 1))

    def _ends(self) -> tuple[Staged, Staged]:
        return self.family.low, _real(self.b)

    def _checked(self, value: Staged, point: Staged) -> Staged:
        """NaN for a bad parameter. This also broadcasts the result with all that it was given."""
        shapes, is_valid = self._shapes(), (self._placing()[1] > 0) & ~isnan(point)
        tests = [self.family.is_valid(*shapes)] if self.family.is_valid else [x > 0 for x in shapes]
        return only(functools.reduce(lambda a, b: a & b, tests, is_valid), value)

    def _standard(self, x: Staged) -> Staged:
        loc, scale = self._placing()
        shifted = _real(x) - loc
        return as_dtype(shifted if self.is_discrete else shifted / scale, FLOAT)

    def _density(self, x: Staged, *, is_log: bool) -> Staged:
        z, family, (low, high) = self._standard(x), self.family, self._ends()
        scale, shapes = self._placing()[1], self._shapes()
        scale = scale if scale.dtype.kind == "f" else as_dtype(scale, FLOAT)
        inside = (z > low) & (z < high) if family.is_open else (z >= low) & (z <= high)
        point = z
        if self.is_discrete:
            inside, point = inside & (z == floor(z)), floor(z)
        if is_log:
            value = where(inside, family.log_density(point, *shapes) - log(scale), -np.inf)
        elif family.density:
            value = where(inside, family.density(point, *shapes) / scale, 0)
        else:
            value = where(inside, exp(family.log_density(point, *shapes)) / scale, 0)
        return self._checked(value, z)

    def logpdf(self, x: Staged) -> Staged:
        return self._density(x, is_log=True)

    def pdf(self, x: Staged) -> Staged:
        return self._density(x, is_log=False)

    def logpmf(self, k: Staged) -> Staged:
        return self._density(k, is_log=True)

    def pmf(self, k: Staged) -> Staged:
        return self._density(k, is_log=False)

    def _tail(self, formula: Formula, x: Staged, below: float, above: float) -> Staged:
        z, (low, high) = self._standard(x), self._ends()
        value = formula(floor(z) if self.is_discrete else z, *self._shapes())
        is_below = z < low if self.is_discrete else z <= low
        return self._checked(where(is_below, below, where(z >= high, above, value)), z)

    def cdf(self, x: Staged) -> Staged:
        return self._tail(self.family.cdf, x, 0, 1)

    def sf(self, x: Staged) -> Staged:
        return self._tail(self.family.sf, x, 1, 0)

    def logcdf(self, x: Staged) -> Staged:
        family = self.family
        value = self._tail(family.logcdf or _logarithm(family.cdf, family.sf), x, -np.inf, 0)
        if self.is_discrete:  # past the support, SciPy does not look at the parameters
            return where(self._standard(x) >= self._ends()[1], 0, value)
        return value

    def logsf(self, x: Staged) -> Staged:
        family = self.family
        return self._tail(family.logsf or _logarithm(family.sf, family.cdf), x, 0, -np.inf)

    def _quantile(self, formula: Formula | None, q: Staged, first: Staged, last: Staged) -> Staged:
        if formula is None:
            refuse("eddy has no quantiles of discrete distributions", "search their cdf in a loop")
        q, (loc, scale) = as_dtype(_real(q), FLOAT), self._placing()
        z = where(q == 0, first, where(q == 1, last, formula(q, *self._shapes())))
        return self._checked(only((q >= 0) & (q <= 1), z * scale + loc), q)

    def ppf(self, q: Staged) -> Staged:
        return self._quantile(self.family.ppf, q, *self._ends())

    def isf(self, q: Staged) -> Staged:
        return self._quantile(self.family.isf, q, *self._ends()[::-1])

    def median(self) -> Staged:
        return self.ppf(0.5)

    def interval(self, confidence: Staged) -> tuple[Staged, Staged]:
        share = _real(confidence)
        is_valid = ~any_of((share > 1) | (share < 0))
        require(is_valid, ValueError, "alpha must be between 0 and 1 inclusive")
        return self.ppf((1.0 - share) / 2), self.ppf((1.0 + share) / 2)


def _logarithm(tail: Formula, other: Formula) -> Formula:
    def formula(*given: Staged) -> Staged:
        own = tail(*given)
        return where(own < 0.5, log(own), log1p(-other(*given)))

    return formula


def _unfrozen(name: str, method: str) -> Callable[..., Staged]:
    own = list(inspect.signature(getattr(getattr(stats, name), method)).parameters)[:-2]

    def run(*args: Staged, **kwds: Staged) -> Staged:
        args = (*(kwds.pop(key) for key in own if key in kwds and not args), *args)
        require(len(args) >= len(own), TypeError, f"{method}() is missing its first argument")
        return getattr(Frozen(name, *args[len(own) :], **kwds), method)(*args[: len(own)])

    return run


for _name in _FAMILIES:
    _distribution = getattr(stats, _name)
    for _freeze in (_distribution, _distribution.freeze):
        implements(_freeze)(functools.partial(Frozen, _name))
    for _method in (
        *(("pmf", "logpmf") if _name in DISCRETE else ("pdf", "logpdf")),
        *("cdf", "sf", "logcdf", "logsf", "ppf", "isf", "median", "interval"),
    ):
        implements(getattr(_distribution, _method))(_unfrozen(_name, _method))
