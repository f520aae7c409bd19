"""Medians, quantiles and percentiles, with their forms that pass over NaN."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eddy.numpy.arguments import (
    axes_of,
    count_of,
    deliver,
    flag,
    inexact,
    is_weak,
    option,
    output,
    require,
    result_type,
)
from eddy.numpy.convert import array_of, operand_of, strong, unwrapped
from eddy.numpy.creation import full, iota
from eddy.numpy.indexing import getitem
from eddy.numpy.reductions import count_nonzero, holds_everywhere
from eddy.numpy.shapes import along, expanded, kept, permuted, reshaped
from eddy.numpy.sorting import sort
from eddy.numpy.ufuncs import written
from eddy.staging import INT, as_dtype, branch, emit, implements, is_complex, refuse, refuse_unless


class _Samples(NamedTuple):
    """Sorted along the last axis. Those past the first `count` are NaN, and do not count."""

    ordered: Any
    count: Any

    def at(self, position: Any) -> Any:
        """The axes of `position` end with those that are not reduced."""
        position = emit("maximum", emit("minimum", as_dtype(position, INT), self.count - 1), 0)
        rank = self.ordered.ndim - 1
        if not position.ndim:
            return getitem(self.ordered, (*[slice(None)] * rank, position))
        lanes = [along(iota(self.ordered.size_of(axis)), axis, rank) for axis in range(rank)]
        return getitem(self.ordered, (*lanes, position))

    def spoiled(self, result: Any) -> Any:
        """Return NaN wherever one of the samples is."""
        if is_complex(self.ordered):
            last = self.at(self.count - 1)
            return emit("select", emit("isnan", last), last, result)
        if self.ordered.dtype.kind != "f":
            return result
        return emit("select", emit("isnan", self.at(self.count - 1)), np.nan, result)


def _samples(x: Any, axes: tuple[int, ...], skips_nan: bool) -> _Samples:
    others = [axis for axis in range(x.ndim) if axis not in axes]
    lanes = permuted(x, [*others, *axes])
    if len(axes) != 1:
        lanes = reshaped(lanes, *map(x.size_of, others), count_of(x, axes))
    count = count_nonzero(~emit("isnan", lanes), -1) if skips_nan else count_of(x, axes)
    return _Samples(sort(lanes), strong(count))


def _unless_empty(samples: _Samples, compute: Callable[[], Any], leading: Any, dtype: Any) -> Any:
    *shape, size = samples.ordered.shape
    return branch(size > 0, compute, lambda: unwrapped(full((*leading, *shape), np.nan, dtype)))


def _delivered(result: Any, out: Any, keepdims: Any, *, broadcasts: bool) -> Any:
    if out is not None and output(out).dtype != result.dtype:  # NumPy would round its steps to it
        refuse(f"`out` has to be of {result.dtype} here", "convert the result afterwards")
    if flag(keepdims):
        return deliver(array_of(result), out)
    return written(result, out) if broadcasts else deliver(result, out)


def _median(skips_nan: bool) -> Callable[..., Any]:
    def function(
        a: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: Any = False,  # it permits a change, and demands none
        keepdims: Any = False,
    ) -> Any:
        x = array_of(a)
        axes, dtype = axes_of(axis, x.ndim), inexact(x.dtype)
        samples = _samples(x, axes, skips_nan)

        def middle() -> Any:
            count = samples.count
            low, high = (as_dtype(samples.at(at), dtype) for at in ((count - 1) // 2, count // 2))
            # NumPy takes a mean, whose sum starts from a positive zero.
            alone = (low + 0) / 1 if is_complex(x) else low + 0  # which an infinite part can tell
            return samples.spoiled(emit("select", count % 2 == 1, alone, (low + 0 + high) / 2))

        result = kept(_unless_empty(samples, middle, (), dtype), axes, keepdims)
        return _delivered(result, out, keepdims, broadcasts=skips_nan)

    return function


median = implements(np.median, folds=True)(_median(skips_nan=False))
nanmedian = implements(np.nanmedian)(_median(skips_nan=True))

_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "rint"}
# The constants alpha and beta of Hyndman and Fan's continuous methods.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}


def _position(method: str, count: Any, fraction: Any) -> Any:
    count = as_dtype(count, fraction.dtype)
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return count * fraction + (alpha + fraction * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return emit("ceil", count * fraction - 1)
    position = (count - 1) * fraction
    if method == "midpoint":
        return (emit("floor", position) + emit("ceil", position)) / 2
    return emit(_ROUNDINGS[method], position) if method in _ROUNDINGS else position


def _interpolated(samples: _Samples, position: Any, dtype: Any, method: str) -> Any:
    below = emit("floor", position)
    low, high = samples.at(below), samples.at(below + 1)
    if method != "midpoint":  # NumPy's weights at the ends, which decide the sign of a zero
        below = emit("select", position >= samples.count - 1, -1, emit("maximum", below, 0))
    weight, gap = as_dtype(position - below, dtype), high - low
    return emit("select", weight >= 0.5, high - gap * (1 - weight), low + gap * weight)


def _quantile(whole: int, skips_nan: bool) -> Callable[..., Any]:
    def function(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: Any = False,
        method: Any = "linear",
        keepdims: Any = False,
    ) -> Any:
        x, q = array_of(a), operand_of(q)
        require(not is_complex(x), TypeError, "a must be an array of real numbers")
        picks = ("inverted_cdf", *_ROUNDINGS)
        option("method", method, "linear", "midpoint", *picks, *_PLOTTING_POSITIONS)
        fraction = emit("divide", q, whole)
        inside = holds_everywhere((fraction >= 0) & (fraction <= 1))
        require(inside, ValueError, f"q must be in the range [0, {whole}]")
        axes, rank = axes_of(axis, x.ndim), fraction.ndim
        samples = _samples(x, axes, skips_nan)
        is_exact = whole == 1 and method == "linear" and result_type(q).kind != "f"
        dtype = result_type(x, 1.0 if is_weak(q) else fraction)
        dtype = x.dtype if method in picks or is_exact else dtype
        leading = fraction.shape if rank else ()
        if rank:
            fraction = expanded(fraction, *range(rank, rank + samples.ordered.ndim - 1))

        def compute() -> Any:
            position = _position(method, samples.count, fraction)
            if method in picks or is_exact:
                return samples.spoiled(samples.at(position))
            return samples.spoiled(_interpolated(samples, position, dtype, method))

        if skips_nan and (rank or x.dtype.kind != "f"):
            cause = "the quantiles of an empty array have another rank or dtype"
            refuse_unless(count_of(x) > 0, cause, "test its size first")
        if skips_nan and x.dtype.kind == "f":
            result = _unless_empty(samples, compute, leading, dtype)
        else:
            result = compute()
        result = kept(result, [rank + axis for axis in axes], keepdims)
        interpolates = method not in picks and not is_exact
        return _delivered(result, out, keepdims, broadcasts=skips_nan or interpolates)

    return function


quantile = implements(np.quantile, folds=True)(_quantile(1, skips_nan=False))
percentile = implements(np.percentile, folds=True)(_quantile(100, skips_nan=False))
nanquantile = implements(np.nanquantile)(_quantile(1, skips_nan=True))
nanpercentile = implements(np.nanpercentile)(_quantile(100, skips_nan=True))
