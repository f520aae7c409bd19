"""scipy.ndimage's filters: sums of shifted copies of the padded input, or ranks in its windows."""

from __future__ import annotations

import sys

import numpy as np
from scipy import ndimage

from eddy.numpy.arguments import (
    axis_of,
    deliver,
    is_single,
    one_or_many,
    option,
    require,
    static_int,
)
from eddy.numpy.convert import array_of
from eddy.staging import (
    FLOAT,
    Args,
    Array,
    Staged,
    as_dtype,
    as_index,
    call,
    implements,
    refuse,
    refuse_unless,
    translated,
)

_PADS = {
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "grid-wrap": "wrap",
    "constant": "constant",
    "grid-constant": "constant",
}


@translated
def weighted_sum(padded: Staged, weights: Staged, shape: Args, least: float) -> Staged:
    total = np.zeros(shape)
    for place, weight in np.ndenumerate(weights):
        if least < 0 or abs(weight) > least:
            window = [slice(place[axis], place[axis] + shape[axis]) for axis in _axes(len(shape))]
            total += weight * padded[tuple(window)]
    return total


def _axes(rank: int) -> tuple[int, ...]:
    return tuple(range(rank))


def _padded(x: Array, window: Args, edges: Args, origins: Args, *, any_reach: bool) -> Staged:
    mode, cval = _PADS[option("mode", edges[0], *_PADS)], edges[1]
    widths = []
    for size, taps, origin in zip(x.shape, window, origins, strict=True):
        require(taps > 0, RuntimeError, "no filter weights given")
        before = taps // 2 + origin
        require((before >= 0) & (before < taps), ValueError, "Invalid origin")
        fits = (size > 0) & (any_reach or (before <= size) & (taps - 1 - before <= size))
        refuse_unless(fits, "the filter reaches past twice the input", "pad the input first")
        widths.append((before, taps - 1 - before))
    filling = {"constant_values": cval} if mode == "constant" else {}
    return call(np.pad, as_dtype(x, FLOAT), tuple(widths), mode, **filling)


def _correlated(
    x: Array, weights: Array, output: Staged, edges: Args, origins: Args, least: float = -1.0
) -> Staged:
    """Weights of at most `least` are left out, so that they hide a NaN."""
    result_dtype = output.dtype if isinstance(output, Array) else x.dtype
    if result_dtype not in (np.float32, FLOAT) or "c" in (x.dtype.kind, weights.dtype.kind):
        refuse("eddy filters only into real floats", "convert the input with astype(float)")
    if not isinstance(output, Array):
        option("output", output, None)
    padded = _padded(x, weights.shape, edges, origins, any_reach=least < 0)
    total = weighted_sum(padded, as_dtype(weights, FLOAT), x.shape, least)
    return deliver(as_dtype(total, result_dtype), output)


@implements(ndimage.correlate1d)
def correlate1d(
    input: Staged,
    weights: Staged,
    axis: Staged = -1,
    output: Staged = None,
    mode: Staged = "reflect",
    cval: Staged = 0.0,
    origin: Staged = 0,
) -> Staged:
    x, taps = array_of(input), array_of(weights)
    require(taps.ndim == 1, RuntimeError, "no filter weights given")
    along = axis_of(axis, x.ndim)
    taps = taps[tuple(slice(None) if each == along else None for each in range(x.ndim))]
    origins = [origin if each == along else 0 for each in range(x.ndim)]
    return _correlated(x, taps, output, (mode, cval), origins)


def _for_each_axis(given: Staged, x: Array) -> list[Staged]:
    values = [*one_or_many(given)] * (x.ndim if is_single(given) else 1)
    require(len(values) == x.ndim, RuntimeError, "there has to be a value for each axis")
    return list(map(as_index, values))


def _register(original: object, *, flips: bool) -> None:
    @implements(original)
    def apply(
        input: Staged,
        weights: Staged,
        output: Staged = None,
        mode: Staged = "reflect",
        cval: Staged = 0.0,
        origin: Staged = 0,
    ) -> Staged:
        x, taps = array_of(input), array_of(weights)
        require(taps.ndim == x.ndim > 0, RuntimeError, "filter weights array has incorrect shape.")
        origins = [static_int(each, "an origin") for each in _for_each_axis(origin, x)]
        if flips:
            taps = call(np.flip, taps)
            origins = [size % 2 - 1 - each for each, size in zip(origins, taps.shape, strict=True)]
        return _correlated(x, taps, output, (mode, cval), origins, sys.float_info.epsilon)


_register(ndimage.correlate, flips=False)
_register(ndimage.convolve, flips=True)


@implements(ndimage.uniform_filter1d)
def uniform_filter1d(
    input: Staged,
    size: Staged,
    axis: Staged = -1,
    output: Staged = None,
    mode: Staged = "reflect",
    cval: Staged = 0.0,
    origin: Staged = 0,
) -> Staged:
    x, size = array_of(input), as_index(size)
    require(size > 0, RuntimeError, "incorrect filter size")
    cause = "SciPy's running total carries a NaN or an infinity past its window"
    refuse_unless(call(np.all, call(np.isfinite, x)) & call(np.isfinite, cval), cause, "replace it")
    return correlate1d(x, call(np.ones, size) / size, axis, output, mode, cval, origin)


@translated
def _order_statistic(padded: Staged, footprint: Staged, shape: Args, rank: Staged) -> Staged:
    result, count = np.empty(shape), np.count_nonzero(footprint)
    for place in np.ndindex(*shape):
        window = [slice(place[at], place[at] + footprint.shape[at]) for at in _axes(len(shape))]
        values = padded[tuple(window)][footprint]
        if rank == 0:
            result[place] = values.min()
        elif rank == count - 1:
            result[place] = values.max()
        else:
            result[place] = np.sort(values)[rank]
    return result


def _ranked(
    x: Array, footprint: Array, rank: Staged, output: Staged, edges: Args, origins: Args
) -> Staged:
    dtype = output.dtype if isinstance(output, Array) else option("output", output, None) or x.dtype
    if dtype != x.dtype or dtype.kind not in "iuf" or dtype == np.float16:
        refuse("eddy ranks only real numbers, into their own dtype", "convert with astype(float)")
    padded = _padded(x, footprint.shape, edges, origins, any_reach=False)
    is_exact = call(np.abs, padded) < 2**53 if dtype.kind != "f" else ~call(np.isnan, padded)
    is_exact &= as_dtype(as_dtype(padded, dtype), FLOAT) == padded if dtype.kind != "f" else True
    cause = "SciPy's rank of a NaN, or of what the dtype does not hold, depends on its method"
    refuse_unless(call(np.all, is_exact), cause, "replace those values")
    return deliver(as_dtype(_order_statistic(padded, footprint, x.shape, rank), dtype), output)


def _register_extreme(original: object, *, is_largest: bool) -> None:
    @implements(original)
    def apply(
        input: Staged,
        size: Staged,
        axis: Staged = -1,
        output: Staged = None,
        mode: Staged = "reflect",
        cval: Staged = 0.0,
        origin: Staged = 0,
    ) -> Staged:
        x, size = array_of(input), as_index(size)
        along = axis_of(axis, x.ndim)
        require(size > 0, RuntimeError, "incorrect filter size")
        footprint = call(np.ones, [size if each == along else 1 for each in range(x.ndim)], bool)
        origins = [origin if each == along else 0 for each in range(x.ndim)]
        return _ranked(x, footprint, size - 1 if is_largest else 0, output, (mode, cval), origins)


_register_extreme(ndimage.minimum_filter1d, is_largest=False)
_register_extreme(ndimage.maximum_filter1d, is_largest=True)


@implements(ndimage.rank_filter)
def rank_filter(
    input: Staged,
    rank: Staged,
    size: Staged = None,
    footprint: Staged = None,
    output: Staged = None,
    mode: Staged = "reflect",
    cval: Staged = 0.0,
    origin: Staged = 0,
) -> Staged:
    x = array_of(input)
    footprint = _footprint(x, size, footprint)
    rank, count = as_index(rank), as_index(call(np.count_nonzero, footprint))
    require((rank >= -count) & (rank < count), RuntimeError, "rank not within the footprint")
    return _ranked(x, footprint, rank % count, output, (mode, cval), _for_each_axis(origin, x))


@implements(ndimage.median_filter)
def median_filter(
    input: Staged,
    size: Staged = None,
    footprint: Staged = None,
    output: Staged = None,
    mode: Staged = "reflect",
    cval: Staged = 0.0,
    origin: Staged = 0,
) -> Staged:
    x = array_of(input)
    footprint = _footprint(x, size, footprint)
    middle = as_index(call(np.count_nonzero, footprint)) // 2
    return rank_filter(x, middle, None, footprint, output, mode, cval, origin)


def _footprint(x: Array, size: Staged, footprint: Staged) -> Array:
    if footprint is None:
        require(size is not None, RuntimeError, "no footprint or filter size provided")
        footprint = call(np.ones, _for_each_axis(size, x), bool)
    else:
        option("size", size, None)
    made: Array = array_of(footprint, np.dtype(bool))
    require(made.ndim == x.ndim > 0, RuntimeError, "the footprint has the wrong rank")
    if x.ndim == 1:  # SciPy 1.17 overlooks the holes
        refuse_unless(call(np.all, made), "this footprint has holes", "add an axis to both")
    return made
