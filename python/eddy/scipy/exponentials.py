"""Sums of exponentials, shifted against overflow. ONNX uses these, so SciPy is not imported."""

from __future__ import annotations

import numpy as np

from eddy.numpy.arguments import axes_of, count_of, flag, refuse_complex, result_type
from eddy.numpy.convert import array_of, at_least, floats_of, operand_of, unwrapped
from eddy.numpy.reductions import amax, total
from eddy.numpy.shapes import broadcast_together, squeeze
from eddy.staging import Staged, as_dtype, emit


def _peak(x: Staged, axis: Staged) -> Staged:
    """Return a shift that keeps exp() from overflowing, and changes no result."""
    peak = emit("stop_gradient", amax(x, axis, keepdims=True, initial=-np.inf))
    return emit("select", emit("isfinite", peak), peak, 0)


def logsumexp(
    a: Staged,
    axis: Staged = None,
    b: Staged = None,
    keepdims: Staged = False,
    return_sign: Staged = False,
) -> Staged:
    x = at_least(floats_of(a), 1)
    refuse_complex("logsumexp", x)
    if b is None:
        peak = _peak(x, axis)
        # The largest term is 1, and is left out of the sum so that it cannot swamp the others.
        is_peak = as_dtype(x == peak, x.dtype)
        rest = total(emit("exp", x - peak) - is_peak, axis, keepdims=True)
        rest = rest + (total(is_peak, axis, keepdims=True) - 1)
        logs, sums = emit("log1p", rest), rest + 1
    else:
        dtype = result_type(operand_of(a), operand_of(b), 1.0)
        x, b = broadcast_together(as_dtype(x, dtype), as_dtype(operand_of(b), dtype))
        peak = _peak(emit("select", b == 0, -np.inf, x), axis)
        terms = emit("exp", x - peak)
        # A weight of zero hides whatever its term is, and still has a slope.
        terms = emit("select", b == 0, emit("scale", terms, b), terms * b)
        sums = total(terms, axis, keepdims=True)
        logs = emit("log", abs(sums) if flag(return_sign) else sums)
    results = [logs + peak, emit("select", count_of(x) == 0, -1, sums)]  # SciPy's sign of nothing
    if not flag(keepdims):
        results = [unwrapped(squeeze(each, axes_of(axis, x.ndim))) for each in results]
    return (results[0], emit("sign", results[1])) if flag(return_sign) else results[0]


def softmax(x: Staged, axis: Staged = None) -> Staged:
    x = array_of(x)
    terms = emit("exp", x - emit("stop_gradient", amax(x, axis, keepdims=True)))
    return terms / total(terms, axis, keepdims=True)


def log_softmax(x: Staged, axis: Staged = None) -> Staged:
    x = array_of(x)
    shifted = x - (_peak(x, axis) if x.dtype.kind == "f" else amax(x, axis, keepdims=True))
    return shifted - emit("log", total(emit("exp", shifted), axis, keepdims=True))


def expit(x: Staged) -> Staged:
    return 1 / (1 + emit("exp", -x))
