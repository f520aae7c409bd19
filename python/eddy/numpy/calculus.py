"""Differences, integrals, interpolation, convolution and polynomials."""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.numpy.arguments import (
    axes_of,
    axis_of,
    either,
    is_exactly,
    is_single,
    option,
    require,
    require_cast,
    result_type,
    same_shape,
)
from eddy.numpy.complexes import imag, real
from eddy.numpy.convert import (
    array_of,
    at_least,
    conjugated,
    copied,
    floats_of,
    operand_of,
    strong,
    unwrapped,
)
from eddy.numpy.creation import full, iota, vander, zeros
from eddy.numpy.joining import concat
from eddy.numpy.linalg import lstsq
from eddy.numpy.reductions import cumsum, total
from eddy.numpy.shapes import along, expanded, flat, moved, resized, sliced
from eddy.numpy.sorting import argsort, searchsorted
from eddy.staging import (
    BOOL,
    FLOAT,
    INT,
    Variable,
    as_dtype,
    as_index,
    branch,
    call,
    emit,
    implements,
    is_complex,
    loop,
    refuse_unless,
)

_MOST_UNROLLED = 8


def _repeated(step: Any, count: Any, value: Any) -> Any:
    """Return `value` after `count` calls of `step(value, trip)`."""
    state = Variable(value)
    is_short = isinstance(count, int) and count <= _MOST_UNROLLED
    loop(lambda trip: state.set(step(state.value, trip)), count=count, unroll=is_short)
    return state.value


@implements(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    x, n = array_of(a), as_index(n)
    require(n >= 0, ValueError, "order must be non-negative but got {}", n)
    require(x.ndim, ValueError, "diff requires input that is at least one dimensional")
    axis = axis_of(axis, x.ndim)

    def extended() -> Any:
        given = [array_of(part) for part in (prepend, x, append) if part is not None]
        parts = [part if part.ndim else full(resized(x, axis, 1), part) for part in given]
        same_rank = all(part.ndim == x.ndim for part in parts)
        require(same_rank, ValueError, "prepend and append must have the rank of the array")
        return concat(axis, *parts) if len(parts) > 1 else x

    def step(x: Any, _: Any) -> Any:
        op = "not_equal" if x.dtype == BOOL else "subtract"
        return emit(op, sliced(x, axis, 1), sliced(x, axis, None, -1))

    return branch(n > 0, lambda: _repeated(step, n, extended()), lambda: a)


@implements(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    x = flat(ary)
    parts = [flat(part) for part in (to_begin, x[1:] - x[:-1], to_end) if part is not None]
    for part in parts:
        require_cast(part.dtype, x.dtype)
    return concat(0, *(as_dtype(part, x.dtype) for part in parts))


def _derivative(f: Any, spacing: Any, edge_order: int) -> Any:
    """Along the first axis, from the parabola through each three neighbours."""
    size = f.size_of(0)
    require(size > edge_order, ValueError, "the array is too small for a numerical gradient")
    result = zeros(f.shape, f.dtype)
    if is_single(spacing):
        result[1:-1] = (f[2:] - f[:-2]) / (2.0 * spacing)
        first = second = last = before_last = spacing
    else:
        points = floats_of(spacing)
        fits = points.ndim == 1 and points.size_of(0) == size
        require(fits, ValueError, "distances must match the length of the corresponding dimension")
        gaps = along(points[1:] - points[:-1], 0, f.ndim)
        slopes = (f[1:] - f[:-1]) / gaps
        result[1:-1] = (slopes[1:] * gaps[:-1] + slopes[:-1] * gaps[1:]) / (gaps[:-1] + gaps[1:])
        first, last = gaps[0], gaps[-1]
        second, before_last = (gaps[1], gaps[-2]) if edge_order == 2 else (None, None)
    for end, step, near, far in ((0, 1, first, second), (-1, -1, last, before_last)):
        slope = step * (f[end + step] - f[end]) / near
        if edge_order == 2:
            next_slope = step * (f[end + 2 * step] - f[end + step]) / far
            slope = slope - (next_slope - slope) * near / (near + far)
        result[end] = slope
    return result


@implements(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    x = floats_of(f)
    axes, order = axes_of(axis, x.ndim), option("edge_order", edge_order, 1, 2)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and is_single(spacings[0]):
        spacings *= len(axes)
    require(len(spacings) == len(axes), TypeError, "invalid number of arguments")
    results = tuple(
        moved(_derivative(moved(x, each, 0), spacing, order), 0, each)
        for each, spacing in zip(axes, spacings, strict=True)
    )
    return results[0] if len(results) == 1 else results


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    y = array_of(y)
    own = axis_of(axis, y.ndim)  # `x` and the product may have other ranks
    if x is not None:
        x = array_of(x)
        dx = along(diff(x), own, y.ndim) if x.ndim == 1 else diff(x, 1, axis)
    return total(operand_of(dx) * (sliced(y, own, 1) + sliced(y, own, None, -1)) / 2.0, axis)


@implements(np.unwrap)
def unwrap(p: Any, discont: Any = None, axis: Any = -1, *, period: Any = 2 * np.pi) -> Any:
    x = array_of(p)
    option("dtype of the result", result_type(x, period).kind, "f")
    axis, half = axis_of(axis, x.ndim), period / 2
    steps = diff(x, 1, axis)
    wrapped = (steps + half) % period - half
    wrapped = emit("select", (wrapped == -half) & (steps > 0), half, wrapped)
    is_small = abs(steps) < (half if discont is None else discont)
    result = copied(x, "K", result_type(x, period))
    later = sliced(result, axis, 1)
    emit("store", later, later + cumsum(emit("select", is_small, 0, wrapped - steps), axis))
    return result


@implements(np.interp)
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    if is_complex(fp := array_of(fp)):
        given = fp, left, right
        re, im = ([each if each is None else part(each) for each in given] for part in (real, imag))
        return emit("complex", *(interp(x, xp, f, low, high, period) for f, low, high in (re, im)))
    x, xp, fp = unwrapped(array_of(x, FLOAT)), array_of(xp, FLOAT), array_of(fp, FLOAT)
    require(xp.ndim == fp.ndim == 1, ValueError, "Data points must be 1-D sequences")
    require(same_shape(xp, fp), ValueError, "fp and xp are not of the same length.")
    require(xp.size_of(0) > 0, ValueError, "array of sample points is empty")
    are_single = all(each is None or is_single(each) for each in (left, right, period))
    require(are_single, TypeError, "left, right and period must be numbers")
    if period is not None:
        require(period != 0, ValueError, "period must be a non-zero value")
        period, left, right = abs(period), None, None
        order = argsort(xp % period)
        x, xp, fp = x % period, xp[order] % period, fp[order]
        xp, fp = concat(0, xp[-1:] - period, xp, xp[:1] + period), concat(0, fp[-1:], fp, fp[:1])
    above = searchsorted(xp, x, "right")
    # A knot belongs to the segment that starts there, and the last to the one that ends there.
    high = emit("minimum", above, xp.size_of(0) - 1)
    low = emit("maximum", high - 1, 0)
    x0, x1, y0, y1 = xp[low], xp[high], fp[low], fp[high]
    slope = (y1 - y0) / (x1 - x0)
    result = slope * (x - x0) + y0
    # An infinite sample gives NaN from one side, and perhaps not from the other.
    result = emit("select", emit("isnan", result), slope * (x - x1) + y1, result)
    result = emit("select", emit("isnan", result) & (y0 == y1), y0, result)
    # At a knot the result is its sample exactly, less a zero that carries the slope.
    knot, sample = emit("select", x == x1, x1, x0), emit("select", x == x1, y1, y0)
    drop = slope * (knot - x) + 0.0
    result = emit("select", x == knot, sample - emit("select", drop == 0, drop, 0), result)
    result = emit("select", x < xp[0], fp[0] if left is None else as_dtype(left, FLOAT), result)
    result = emit("select", x > xp[-1], fp[-1] if right is None else as_dtype(right, FLOAT), result)
    return emit("select", emit("isnan", x) & (xp.size_of(0) > 1), x, result)


def _convolved(a: Any, v: Any, mode: Any, leans_right: Any = False) -> Any:
    option("mode", mode, "full", "same", "valid")
    a, v = (at_least(as_dtype(x, result_type(a, v)), 1) for x in (a, v))
    require(a.ndim == v.ndim == 1, ValueError, "the inputs must be one-dimensional")
    a, v = branch(a.size_of(0) < v.size_of(0), lambda: (v, a), lambda: (a, v))
    size, width = a.size_of(0), v.size_of(0)
    require(width > 0, ValueError, "the inputs cannot be empty")
    if mode == "valid":
        return emit("matmul", emit("window", a, width, attrs=(0,)), v[::-1])
    result = zeros(size + width - 1, a.dtype)

    def add_shifted(shift: Any) -> None:
        part = result[shift : shift + size]
        emit("store", part, part + a * v[shift])

    loop(add_shifted, count=width)
    start = (width - 1 + leans_right) // 2
    return result if mode == "full" else result[start : start + size]


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    return _convolved(array_of(a), array_of(v), mode)


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    a, v = array_of(a), array_of(v)
    require(a.ndim == v.ndim == 1, ValueError, "the inputs must be one-dimensional")
    return _convolved(a, conjugated(v[::-1]), mode, a.size_of(0) < v.size_of(0))


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    p, x = array_of(p), strong(x)
    require(p.ndim, TypeError, "iteration over a 0-d array")
    if is_exactly(p.size_of(0), 0):
        return zeros(array_of(x).shape, x.dtype)
    if not x.ndim or x.dtype != result_type(p, x):
        cause = "a polynomial without coefficients has a value of another type"
        refuse_unless(p.size_of(0) > 0, cause, "give it a zero")
    start = unwrapped(zeros(array_of(x).shape, result_type(p, x)))
    return _repeated(lambda value, at: value * x + p[at], p.size_of(0), start)


def _without_leading_zeros(p: Any) -> Any:
    p = at_least(array_of(p), 1)
    require(p.ndim == 1, ValueError, "Polynomial must be 1d only.")
    places = emit("nonzero", p != 0)
    return branch(places.size_of(0) > 0, lambda: p[places[0] :], lambda: zeros(1, p.dtype))


@implements(np.polymul)
def polymul(a1: Any, a2: Any) -> Any:
    return convolve(_without_leading_zeros(a1), _without_leading_zeros(a2))


@implements(np.polyder)
def polyder(p: Any, m: Any = 1) -> Any:
    m = call(int, m)
    require(m >= 0, ValueError, "Order of derivative must be positive (see polyint)")
    p = array_of(p)
    require(p.ndim, TypeError, "len() of unsized object")

    def step(c: Any, _: Any) -> Any:
        return c[:-1] * iota(c.size_of(0))[:0:-1]

    return branch(m > 0, lambda: _repeated(step, m, as_dtype(p, result_type(p, INT))), lambda: p)


@implements(np.polyint)
def polyint(p: Any) -> Any:
    p = array_of(p)
    return concat(0, p / (iota(p.size_of(0))[::-1] + 1), zeros(1))


@implements(np.polyfit)
def polyfit(x: Any, y: Any, deg: Any, rcond: Any = None, *, w: Any = None) -> Any:
    x, y = floats_of(x), floats_of(y)
    require(deg >= 0, ValueError, "expected deg >= 0")
    require(x.ndim == 1 and y.ndim in (1, 2), TypeError, "expected 1D x, and 1D or 2D y")
    size = x.size_of(0)
    require((size > 0) & (size == y.size_of(0)), TypeError, "expected x and y of one length, not 0")
    powers = vander(x, call(int, deg) + 1)
    if w is not None:
        w = floats_of(w)
        require(same_shape(w, x), TypeError, "expected w and y to have the same length")
        powers, y = powers * expanded(w, 1), as_dtype(y * along(w, 0, y.ndim), y.dtype)
    scale = emit("sqrt", total(powers * powers, 0))
    rcond = size * np.finfo(x.dtype).eps if rcond is None else rcond
    return lstsq(powers / scale, y, rcond)[0] / along(scale, 0, y.ndim)


def _window(shape: Any) -> Any:
    """`shape` is a function of a position from -1 to 1."""

    def function(M: Any) -> Any:
        width = as_dtype(M, FLOAT)  # it need not be whole
        count = either(width < 1, 0, call(int, emit("ceil", width - 0.5)))
        return emit("select", width == 1, 1.0, shape((2 * iota(count) + 1 - width) / (width - 1)))

    return function


def _cosines(*weights: float) -> Any:
    return lambda x: sum(w * emit("cos", k * np.pi * x) for k, w in enumerate(weights))


implements(np.hanning, folds=True)(_window(_cosines(0.5, 0.5)))
implements(np.hamming, folds=True)(_window(_cosines(0.54, 0.46)))
implements(np.blackman, folds=True)(_window(_cosines(0.42, 0.5, 0.08)))
implements(np.bartlett, folds=True)(_window(lambda x: 1 - abs(x)))
