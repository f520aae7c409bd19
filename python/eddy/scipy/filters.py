"""scipy.ndimage's correlations, as sums of shifted copies of the padded input."""

from __future__ import annotations

import sys

import numpy as np
from scipy import ndimage

from eddy.numpy.arguments import axis_of, deliver, one_or_many, option, require, static_int
from eddy.numpy.convert import array_of
from eddy.staging import (
    FLOAT,
    Args,
    Array,
    Staged,
    as_dtype,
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
def _weighted_sum(padded: Staged, weights: Staged, shape: Args, least: float) -> Staged:
    total = np.zeros(shape)
    for place, weight in np.ndenumerate(weights):
        if least < 0 or abs(weight) > least:
            window = [slice(place[axis], place[axis] + shape[axis]) for axis in _axes(len(shape))]
            total += weight * padded[tuple(window)]
    return total


def _axes(rank: int) -> tuple[int, ...]:
    return tuple(range(rank))


def _correlated(
    x: Array, weights: Array, output: Staged, edges: Args, origins: Args, least: float = -1.0
) -> Staged:
    """Weights of at most `least` are left out, so that they hide a NaN."""
    mode, cval = _PADS[option("mode", edges[0], *_PADS)], edges[1]
    result_dtype = output.dtype if isinstance(output, Array) else x.dtype
    if result_dtype not in (np.float32, FLOAT) or "c" in (x.dtype.kind, weights.dtype.kind):
        refuse("eddy filters only into real floats", "convert the input with astype(float)")
    if not isinstance(output, Array):
        option("output", output, None)
    widths = []
    for size, taps, origin in zip(x.shape, weights.shape, origins, strict=True):
        require(taps > 0, RuntimeError, "no filter weights given")
        before = taps // 2 + origin
        require((before >= 0) & (before < taps), ValueError, "Invalid origin")
        fits = (size > 0) & (least < 0 or (before <= size) & (taps - 1 - before <= size))
        refuse_unless(fits, "the filter reaches past twice the input", "pad the input first")
        widths.append((before, taps - 1 - before))
    filling = {"constant_values": cval} if mode == "constant" else {}
    padded = call(np.pad, as_dtype(x, FLOAT), tuple(widths), mode, **filling)
    total = _weighted_sum(padded, as_dtype(weights, FLOAT), x.shape, least)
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
        origins = [static_int(each, "an origin") for each in one_or_many(origin)]
        origins *= 1 if isinstance(origin, (tuple, list)) else x.ndim
        require(len(origins) == x.ndim, RuntimeError, "there has to be an origin for each axis")
        if flips:
            taps = call(np.flip, taps)
            origins = [size % 2 - 1 - each for each, size in zip(origins, taps.shape, strict=True)]
        return _correlated(x, taps, output, (mode, cval), origins, sys.float_info.epsilon)


_register(ndimage.correlate, flips=False)
_register(ndimage.convolve, flips=True)
