"""Weighted means, covariances and histograms."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from eddy._core import SCALAR_OPS
from eddy.numpy.arguments import (
    axes_of,
    count_of,
    dtype_of,
    flag,
    inexact,
    is_single,
    most,
    product,
    refuse_complex,
    require,
    require_cast,
    require_ufunc_cast,
    result_type,
    same_shape,
)
from eddy.numpy.complexes import imag, real
from eddy.numpy.convert import array_of, at_least, conjugated, operand_of
from eddy.numpy.creation import full, linspace, zeros
from eddy.numpy.joining import concat
from eddy.numpy.reductions import amax, amin, cumsum, holds_everywhere, mean, total
from eddy.numpy.shapes import (
    along,
    diagonal_view,
    expanded,
    flat,
    permuted,
    reshaped,
    transpose,
)
from eddy.numpy.sorting import searchsorted
from eddy.staging import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Variable,
    as_dtype,
    as_index,
    as_number,
    branch,
    call,
    constant,
    emit,
    implements,
    is_complex,
    loop,
    refuse,
    refuse_unless,
    select,
    unpack,
)

_BLOCK = 1 << 16


def _weights_for(x: Any, weights: Any, axis: Any) -> Any:
    if weights.ndim == x.ndim:
        error = TypeError if axis is None else ValueError
        require(same_shape(x, weights), error, "the shapes of a and weights differ")
        return weights
    require(
        axis is not None, TypeError, "Axis must be specified when shapes of a and weights differ."
    )
    axes = axes_of(axis, x.ndim)
    require(len(axes) == weights.ndim, ValueError, "weights must have the shape of a along `axis`")
    for each, size in zip(axes, weights.shape, strict=True):
        require(
            x.size_of(each) == size, ValueError, "weights must have the shape of a along `axis`"
        )
    weights = permuted(weights, [axes.index(each) for each in sorted(axes)])
    return expanded(weights, *(each for each in range(x.ndim) if each not in axes))


@implements(np.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Any:
    x = array_of(a)
    axis = None if axis is None else axes_of(axis, x.ndim)
    if weights is None:
        result = mean(x, axis, keepdims=keepdims)
        scale = as_dtype(count_of(x, axes_of(axis, x.ndim)), result.dtype)
    else:
        weights = _weights_for(x, array_of(weights), axis)
        weights = as_dtype(weights, result_type(inexact(x.dtype), weights))
        scale = total(weights, axis, keepdims=keepdims)
        require(holds_everywhere(scale != 0), ZeroDivisionError, "Weights sum to zero")
        result = total(x * weights, axis, keepdims=keepdims) / scale
    if not flag(returned):
        return result
    return result, full(result.shape, scale) if result.ndim else scale


def _covariances(m: Any, y: Any, rowvar: Any, ddof: Any, weights: Any, dtype: Any) -> Any:
    given = [array_of(each) for each in (m, y) if each is not None]
    require(max(x.ndim for x in given) <= 2, ValueError, "an input has more than 2 dimensions")
    dtype = dtype_of(dtype, result_type(*given, FLOAT))
    require_ufunc_cast(inexact(dtype), dtype)
    rows = [
        at_least(as_dtype(x, dtype), 2) if flag(rowvar) or x.ndim < 2 else transpose(x)
        for x in given
    ]
    if y is not None and not flag(rowvar) and given[1].ndim == 2:  # NumPy leaves one row as it is
        rows[1] = select(given[1].size_of(0) == 1, given[1], rows[1])
    data = as_dtype(concat(0, *rows) if len(rows) > 1 else rows[0], dtype)
    frequencies, reliabilities = weights
    if frequencies is None and reliabilities is None:
        centred = weighted = data - mean(data, 1, keepdims=True)
        freedom = data.size_of(1) - ddof
    else:
        factors = [array_of(each, FLOAT) for each in weights if each is not None]
        for factor in factors:
            fits = factor.ndim == 1 and factor.size_of(0) == data.size_of(1)
            require(fits, RuntimeError, "incompatible numbers of samples and weights")
            require(holds_everywhere(~(factor < 0)), ValueError, "weights cannot be negative")
        if frequencies is not None:
            is_whole = holds_everywhere(emit("rint", factors[0]) == factors[0])
            require(is_whole, TypeError, "fweights must be integer")
        weight = factors[0] * factors[1] if len(factors) > 1 else factors[0]
        centred = data - average(data, 1, weight, keepdims=True)
        weighted, mass = centred * weight, total(weight)
        share = 1 if reliabilities is None else total(weight * factors[-1]) / mass
        freedom = mass - ddof * share
    scale = emit("divide", 1, emit("maximum", freedom, 0))
    return as_dtype(emit("matmul", centred, transpose(conjugated(weighted))) * scale, dtype)


def _scalar_if_single(matrix: Any, scalar: Any) -> Any:
    return branch(matrix.size_of(0) == 1, lambda: scalar(matrix), lambda: matrix)


@implements(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if ddof is None:
        ddof = int(bias is not None and not flag(bias))
    else:
        require(as_number(ddof, INT) == ddof, ValueError, "ddof must be integer")
        ddof = as_number(ddof, INT)
    matrix = _covariances(m, y, rowvar, ddof, (fweights, aweights), dtype)
    return matrix if y is not None else _scalar_if_single(matrix, reshaped)


def _clipped(matrix: Any) -> Any:
    """Only rounding is clipped, so the slopes stay."""
    if is_complex(matrix):
        return emit("complex", _clipped(real(matrix)), _clipped(imag(matrix)))
    excess = matrix - emit("minimum", emit("maximum", matrix, -1), 1)
    clipped = matrix - emit("stop_gradient", excess)
    return emit("select", emit("isinf", matrix), emit("sign", matrix), clipped)


@implements(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, *, dtype: Any = None) -> Any:
    matrix = _covariances(x, y, rowvar, 1, (None, None), dtype)
    deviations = emit("sqrt", real(diagonal_view(matrix)))
    matrix = _clipped(matrix / expanded(deviations, 1) / deviations)
    return matrix if y is not None else _scalar_if_single(matrix, lambda one: one[0, 0])


def _tally(positions: Any, weights: Any, size: Any) -> Any:
    counts = zeros(size, INT if weights is None else weights.dtype)
    emit(
        "scatter", counts, 1 if weights is None else weights, positions, attrs=(SCALAR_OPS["add"],)
    )
    return counts


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    x = array_of(x, None if isinstance(x, Array) else INT)
    counts = count_bins(x, weights, minlength)
    if weights is not None:
        cause = "np.bincount with weights gives integers for an empty array, and else floats"
        refuse_unless(x.size_of(0) > 0, cause, "use np.add.at on np.zeros")
    return counts


def count_bins(x: Any, weights: Any, minlength: Any) -> Any:
    """As np.bincount, but weights always give floats."""
    x, minlength = array_of(x, None if isinstance(x, Array) else INT), as_index(minlength)
    require(x.ndim == 1, ValueError, "bincount needs a one-dimensional array")
    require_cast(x.dtype, INT)
    x = as_dtype(x, INT)
    require(minlength >= 0, ValueError, "'minlength' must not be negative")
    require(holds_everywhere(x >= 0), ValueError, "bincount takes no negative elements")
    if weights is not None:
        require_cast(array_of(weights).dtype, FLOAT)
        weights = array_of(weights, FLOAT)
        require(
            same_shape(x, weights), ValueError, "The weights and list don't have the same length."
        )
    return _tally(x, weights, most(amax(x, initial=-1) + 1, minlength))


class _EvenBins(NamedTuple):
    edges: Any
    low: Any
    high: Any

    def of(self, x: Any) -> Any:
        """Return each element's bin, or the number of bins if it has none.

        A quotient is right to within one bin. The two edges that settle it are computed as linspace
        does, since reading them would keep the loop from being vectorised.
        """
        dtype, count = self.edges.dtype, self.edges.size_of(0) - 1
        x, span = as_dtype(x, dtype), self.high - self.low

        def edge(position: Any) -> Any:
            return as_dtype(as_dtype(position, span.dtype) * (span / count) + self.low, dtype)

        guess = as_dtype((x - self.edges[0]) / span * count, FLOAT)
        guess = emit("floor", emit("select", guess < count, guess, count - 1))
        is_above = (x >= edge(guess + 1)) & (guess < count - 1)
        found = emit(
            "select", x < edge(guess), guess - 1, emit("select", is_above, guess + 1, guess)
        )
        is_inside = (x >= self.edges[0]) & (x <= self.edges[-1])
        return as_dtype(emit("select", is_inside, found, count), INT)

    def tally(self, x: Any, weights: Any) -> Any:
        """Count in blocks that stay in the cache. They are NumPy's, so weights round alike."""
        count = self.edges.size_of(0) - 1
        totals = Variable(zeros(count, INT if weights is None else weights.dtype))

        def add_block(trip: Any) -> None:
            block = slice(trip * _BLOCK, (trip + 1) * _BLOCK)
            wide = None if weights is None else as_dtype(weights[block], FLOAT)
            counts = _tally(self.of(x[block]), wide, count + 1)[:-1]
            totals.set(totals.value + as_dtype(counts, totals.value.dtype))

        loop(add_block, count=(x.size_of(0) + _BLOCK - 1) // _BLOCK)
        return totals.value


def _even_bins(x: Any, bins: Any, bounds: Any, like_x: bool) -> _EvenBins:
    refuse_complex("histogram", x)
    require(as_index(bins) > 0, ValueError, "`bins` must be positive, when an integer")
    if bounds is None:
        zero, one = x.dtype.type(0), x.dtype.type(1)
        low, high = branch(x.size_of(0) > 0, lambda: (amin(x), amax(x)), lambda: (zero, one))
    else:
        low, high = map(operand_of, unpack(bounds, 2))
    require(emit("isfinite", low) & emit("isfinite", high), ValueError, "the range is not finite")
    require(low <= high, ValueError, "max must be larger than min in range parameter.")
    working = result_type(low, high, 0.5)
    dtype = inexact(result_type(low, high, x)) if like_x else working
    low, high, is_point = as_dtype(low, working), as_dtype(high, working), low == high
    low, high = emit("select", is_point, low - 0.5, low), emit("select", is_point, high + 0.5, high)
    edges = linspace(low, high, as_index(bins) + 1, dtype=dtype)
    if like_x:
        require(
            holds_everywhere(~(edges[:-1] >= edges[1:])),
            ValueError,
            "Too many bins for data range.",
        )
    return _EvenBins(edges, low, high)


def _is_count(bins: Any) -> bool:
    if isinstance(bins, str):
        refuse("eddy does not estimate the number of bins", "give the number, or the edges")
    return is_single(bins)


def _edges(x: Any, bins: Any, bounds: Any, *, like_x: bool = True) -> Any:
    if _is_count(bins):
        return _even_bins(x, bins, bounds, like_x).edges
    refuse_complex("histogram", x)
    edges = array_of(bins)
    require(edges.ndim == 1, ValueError, "`bins` must be 1d, when an array")
    rises = holds_everywhere(~(edges[:-1] > edges[1:]))
    require(rises, ValueError, "`bins` must increase monotonically, when an array")
    return edges


def _histogram(columns: Any, edges: Any, weights: Any) -> Any:
    """Count points, given their coordinates and the edges along each axis."""
    sizes = [most(each.size_of(0) - 1, 0) for each in edges]
    inside: Any = True
    position: Any = 0
    for x, bounds, size in zip(columns, edges, sizes, strict=True):
        inside = inside & (x >= bounds[0]) & (x <= bounds[-1]) & (size > 0)
        position = position * size + emit("minimum", searchsorted(bounds, x, "right"), size) - 1
    if weights is None:
        return reshaped(_tally(position[inside], None, product(sizes)), *sizes)
    wide = as_dtype(weights, FLOAT) if weights.dtype.kind == "f" else weights
    counts = _tally(position[inside], wide[inside], product(sizes))
    return reshaped(as_dtype(counts, weights.dtype), *sizes)


def _spoiled_from_below(counts: Any, below: Any) -> Any:
    """Between given edges NumPy subtracts running totals, so one that is not finite leaves NaN."""
    before = cumsum(concat(0, expanded(below, 0), counts))[:-1]
    return emit("select", emit("isfinite", before), counts, np.nan)


def _density(counts: Any, edges: Any) -> Any:
    mass = total(counts)
    for axis, bounds in enumerate(edges):
        counts = counts / along(as_dtype(bounds[1:] - bounds[:-1], FLOAT), axis, len(edges))
    return counts / mass


def _numeric(a: Any) -> Any:
    x = flat(a)
    return as_dtype(x, np.dtype(np.uint8)) if x.dtype.kind == "b" else x


@implements(np.histogram_bin_edges)
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None) -> Any:
    return _edges(_numeric(a), bins, range)


@implements(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    if weights is not None:
        fits = same_shape(array_of(a), array_of(weights))
        require(fits, ValueError, "weights should have the same shape as a.")
    x = _numeric(a)
    weights = None if weights is None else flat(weights)
    refuse_complex("histogram", weights)
    if _is_count(bins):
        even = _even_bins(x, bins, range, like_x=True)
        edges, counts = even.edges, even.tally(x, weights)
    else:
        edges = _edges(x, bins, range)
        counts = _histogram([x], [edges], weights)
    if weights is not None and not is_single(bins):
        require_ufunc_cast(INT if weights.dtype == BOOL else weights.dtype, weights.dtype)
        if weights.dtype.kind == "f":
            counts = _spoiled_from_below(counts, total(weights, where=x < edges[0]))
    return _density(counts, [edges]) if flag(density) else counts, edges


@implements(np.histogram2d)
def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    points = array_of([x, y])
    require(points.ndim == 2, ValueError, "x and y must be one-dimensional")
    is_pair = not is_single(bins) and constant(call(len, bins) == 2, "the number of bins")
    bins = unpack(bins, 2) if is_pair else (bins, bins)
    bounds = (None, None) if range is None else unpack(range, 2)
    edges = [_edges(points[axis], bins[axis], bounds[axis], like_x=False) for axis in (0, 1)]
    weights = None if weights is None else array_of(weights, FLOAT)
    counts = as_dtype(_histogram([points[0], points[1]], edges, weights), FLOAT)
    return _density(counts, edges) if flag(density) else counts, *edges
