"""scipy.signal's direct convolutions on several axes, as sums of shifted copies of the input."""

from __future__ import annotations

import numpy as np
from scipy import signal

from eddy.numpy.arguments import option, require
from eddy.numpy.convert import array_of
from eddy.scipy.filters import weighted_sum
from eddy.staging import (
    Args,
    Array,
    Staged,
    as_dtype,
    branch,
    call,
    calls,
    each,
    implements,
    refuse,
    refuse_unless,
)

_PADS = {"fill": "constant", "wrap": "wrap", "symm": "symmetric"}


def _convolved(x: Array, kernel: Array, mode: Staged, edges: Args, *, is_late: bool) -> Staged:
    """In the mode "same", an even kernel's centre `is_late` if it is the later of two."""
    mode, dtype = (
        option("mode", mode, "full", "same", "valid"),
        np.result_type(x.dtype, kernel.dtype),
    )
    if dtype not in (np.float32, np.float64):
        refuse("eddy convolves only real floats on several axes", "convert with astype(float)")
    is_sound = call(np.all, call(np.isfinite, kernel)) & (
        call(np.size, x) * call(np.size, kernel) > 0
    )
    refuse_unless(is_sound, "an operand is empty, or the kernel is not finite", "test that first")

    def total(padded: Array, taps: Array) -> Staged:
        shape = tuple(n - k + 1 for n, k in zip(padded.shape, taps.shape, strict=True))
        return as_dtype(weighted_sum(padded, call(np.flip, taps), shape, -1.0), dtype)

    if mode == "valid":
        excess = call(np.subtract, x.shape, kernel.shape)
        is_larger, is_smaller = call(np.all, excess >= 0), call(np.all, excess <= 0)
        require(
            is_larger | is_smaller, ValueError, "one must be as large as the other on each axis"
        )
        return branch(is_larger, lambda: total(x, kernel), lambda: total(kernel, x))
    skips = [0 if mode == "full" else (k - 1 + is_late) // 2 for k in kernel.shape]
    widths = tuple(
        (k - 1 - skip, k - 1 if mode == "full" else skip)
        for k, skip in zip(kernel.shape, skips, strict=True)
    )
    pad = _PADS[option("boundary", edges[0], *_PADS)]
    filling = {"constant_values": edges[1]} if pad == "constant" else {}
    return total(call(np.pad, as_dtype(x, dtype), widths, pad, **filling), kernel)


def _register(original: object, *, flips: bool) -> None:
    @implements(original)
    def apply(
        in1: Staged,
        in2: Staged,
        mode: Staged = "full",
        boundary: Staged = "fill",
        fillvalue: Staged = 0,
    ) -> Staged:
        x, kernel = array_of(in1), array_of(in2)
        require(x.ndim == kernel.ndim == 2, ValueError, "both inputs must be 2-D arrays")
        kernel = call(np.flip, kernel) if flips else kernel
        return _convolved(x, kernel, mode, (boundary, fillvalue), is_late=flips)


_register(signal.convolve2d, flips=False)
_register(signal.correlate2d, flips=True)


@implements(signal.correlate)
def correlate(in1: Staged, in2: Staged, mode: Staged = "full", method: Staged = "auto") -> Staged:
    """SciPy's own Python does for vectors, and for the FFT. `convolve` comes here for the rest."""
    x, kernel = array_of(in1), array_of(in2)
    method = option("method", method, "auto", "fft", "direct") if x.ndim > 1 else method
    if x.ndim == kernel.ndim > 1 and method == "auto":
        chosen = call(signal.choose_conv_method, x, kernel, mode)
        return each(chosen, lambda one: correlate(x, kernel, mode, one))
    if x.ndim == kernel.ndim > 1 and method == "direct":
        return _convolved(x, call(np.flip, kernel), mode, ("fill", 0), is_late=False)
    return calls.call_users(signal.correlate, (x, kernel, mode, method), {})
