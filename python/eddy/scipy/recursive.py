"""scipy.signal.lfilter and sosfilt, in the transposed direct form II."""

from __future__ import annotations

import numpy as np
from scipy import signal

from eddy.staging import Staged, implements, refuse_unless, translated


@implements(signal.lfilter)
@translated
def lfilter(b: Staged, a: Staged, x: Staged, axis: Staged = -1, zi: Staged = None) -> Staged:
    b, a, x = np.atleast_1d(b), np.atleast_1d(a), np.asarray(x)
    if b.ndim != 1 or a.ndim != 1 or not b.size or not a.size or not x.ndim:
        raise ValueError("the coefficients must be vectors, and x must have an axis")
    given = (b, a, x) if zi is None else (b, a, x, np.asarray(zi))
    dtype, order = np.result_type(*given), max(len(a), len(b)) - 1
    refuse_unless(dtype.kind in "fc", "eddy filters only floats", "convert x with astype(float)")
    refuse_unless(x.size > 0, "lfilter gets no samples", "test the size first")
    refuse_unless(a[0] != 0, "the filter's first denominator is zero", "drop that coefficient")
    forward, back = np.zeros(order + 1, dtype), np.zeros(order + 1, dtype)
    forward[: len(b)], back[: len(a)] = b, a
    forward, back = forward / back[0], back / back[0]
    samples = np.moveaxis(x, axis, -1)
    delays = np.zeros((*samples.shape[:-1], order + 1), dtype)  # the last stays zero
    if zi is not None:
        if np.ndim(zi) != x.ndim:
            raise ValueError("zi must have as many dimensions as x")
        delays[..., :order] = np.moveaxis(zi, axis, -1)
    y = np.zeros(x.shape, dtype)
    outputs = np.moveaxis(y, axis, -1)
    for lane in np.ndindex(samples.shape[:-1]):
        state, source, target = delays[lane], samples[lane], outputs[lane]
        for at in range(len(source)):
            sample = dtype.type(source[at])
            value = target[at] = state[0] + forward[0] * sample
            for k in range(order):
                state[k] = state[k + 1] + sample * forward[k + 1]
                if len(a) > 1:  # a NaN or an infinity does not go round a filter without feedback
                    state[k] -= value * back[k + 1]
    return y if zi is None else (y, np.moveaxis(delays[..., :order], -1, axis).copy())


@implements(signal.sosfilt)
@translated
def sosfilt(sos: Staged, x: Staged, axis: Staged = -1, zi: Staged = None) -> Staged:
    sos, x = np.atleast_2d(sos), np.asarray(x)
    if sos.ndim != 2 or sos.shape[1] != 6 or not (sos[:, 3] == 1).all() or not x.ndim:
        raise ValueError("sos must have 6 columns, the fourth of ones, and x must have an axis")
    shape = (len(sos), *x.shape[:axis], 2, *x.shape[axis:][1:])
    given = (sos, x) if zi is None else (sos, x, np.asarray(zi))
    y = x.astype(np.result_type(*given))
    delays = np.zeros(shape, y.dtype) if zi is None else np.array(zi, y.dtype)
    if delays.shape != shape:
        raise ValueError("Invalid zi shape")
    for at, section in enumerate(sos):
        y, delays[at] = lfilter(section[:3], section[3:], y, axis, delays[at])
    return y if zi is None else (y, delays)


@implements(signal.lfilter_zi)
@translated
def lfilter_zi(b: Staged, a: Staged) -> Staged:
    """In the steady state of a unit step, each delay holds the sum of the terms after it."""
    b, a = np.atleast_1d(b), np.atleast_1d(a)
    if b.ndim != 1 or a.ndim != 1:
        raise ValueError("the coefficients must be vectors")
    dtype, count = np.result_type(b, a), max(len(a), len(b))
    refuse_unless(dtype.kind in "fc", "eddy filters only floats", "convert with astype(float)")
    is_regular = count > 1 and len(a) > 0 and a[0] != 0 and a.sum() != 0
    refuse_unless(is_regular, "this filter has no delays, or no steady state", "test that first")
    terms = np.zeros(count, dtype)
    terms[: len(b)] = b
    terms[: len(a)] -= a * (b.sum() / a.sum())
    return np.cumsum(terms[:0:-1])[::-1] / a[0]
