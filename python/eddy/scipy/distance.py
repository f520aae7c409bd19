"""cdist, pdist and squareform, as loops that compare one point with all the others at a time.

A metric gets that point as a column, and the others as the columns of a matrix, so its sums run
across the vector lanes and nothing larger than that matrix is made.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from scipy.spatial import distance

from eddy.numpy.arguments import flag, most, option, require, same_shape, same_size
from eddy.numpy.convert import array_of, at_least, copied
from eddy.numpy.creation import zeros
from eddy.numpy.joining import concat
from eddy.numpy.linalg import inv
from eddy.numpy.reductions import amax, holds_everywhere, mean, total
from eddy.numpy.shapes import expanded, matrix_transpose
from eddy.scipy.matrices import real_array
from eddy.staging import (
    FLOAT,
    INT,
    Array,
    Staged,
    as_dtype,
    as_number,
    call,
    constant,
    emit,
    implements,
    loop,
    refuse,
)

Metric = Callable[..., Staged]
_ALIASES = {
    "euclidean": ("euclid", "eu", "e"),
    "sqeuclidean": ("sqe", "sqeuclid"),
    "cityblock": ("cblock", "cb", "c"),
    "chebyshev": ("chebychev", "cheby", "cheb", "ch"),
    "minkowski": ("mi", "m", "pnorm"),
    "hamming": ("matching", "hamm", "ha", "h"),
    "jaccard": ("jacc", "ja", "j"),
    "cosine": ("cos",),
    "correlation": ("co",),
    "seuclidean": ("se", "s"),
    "mahalanobis": ("mahal", "mah"),
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}


def _sum(terms: Staged, w: Staged = None) -> Staged:
    terms = as_dtype(terms, FLOAT)
    return total(terms if w is None else w * terms, 0)


def _sqeuclidean(u: Staged, v: Staged, w: Staged = None) -> Staged:
    return _sum((u - v) * (u - v), w)


def _chebyshev(u: Staged, v: Staged, w: Staged = None) -> Staged:
    gaps = emit("fmax", abs(u - v), -1)  # SciPy's comparisons pass over NaN
    return amax(gaps if w is None else emit("select", w > 0, gaps, 0), 0, initial=0)


def _minkowski(u: Staged, v: Staged, w: Staged = None, p: Staged = 2.0) -> Staged:
    p = constant(p, "the order of a metric")
    require(p > 0, ValueError, "p must be greater than 0")
    if known := {1: "cityblock", 2: "euclidean", np.inf: "chebyshev"}.get(p):
        return _METRICS[known](u, v, w)
    return _sum(abs(u - v) ** p, w) ** (1 / p)


def _canberra(u: Staged, v: Staged, w: Staged = None) -> Staged:
    sizes = abs(u) + abs(v)
    return _sum(abs(u - v) / emit("select", sizes == 0, 1, sizes), w)


def _jaccard(u: Staged, v: Staged, w: Staged = None) -> Staged:
    either = _sum((u != 0) | (v != 0), w)
    return _sum((u != 0) ^ (v != 0), w) / emit("select", either == 0, 1, either)


def _cosine(u: Staged, v: Staged) -> Staged:
    """Of points that have length 1. Clipping only mends rounding, so it leaves the slope alone."""
    found = 1 - u[:, 0] @ v
    return emit("with_gradient", emit("minimum", emit("maximum", found, 0), 2), found)


_METRICS: dict[str, Metric] = {
    "euclidean": lambda u, v, w=None: emit("sqrt", _sqeuclidean(u, v, w)),
    "sqeuclidean": _sqeuclidean,
    "cityblock": lambda u, v, w=None: _sum(abs(u - v), w),
    "chebyshev": _chebyshev,
    "minkowski": _minkowski,
    "canberra": _canberra,
    "braycurtis": lambda u, v, w=None: _sum(abs(u - v), w) / _sum(abs(u + v), w),
    "hamming": lambda u, v, w=None: _sum(u != v, w) / (u.size_of(0) if w is None else total(w)),
    "jaccard": _jaccard,
    "cosine": _cosine,
    "correlation": _cosine,
    "seuclidean": lambda u, v, V: emit("sqrt", _sum((u - v) * (u - v) / V)),
    "mahalanobis": lambda u, v, VI: emit("sqrt", _sum((VI @ (u - v)) * (u - v))),
}
_OPTIONS = {"cosine": (), "correlation": (), "minkowski": ("w", "p")}
_OPTIONS |= {"seuclidean": ("V",), "mahalanobis": ("VI",)}


def _per_coordinate(given: Staged, points: Array) -> Staged:
    x = real_array(given, FLOAT)
    fits = x.ndim == 1 and same_size(x, 0, points, 1)
    require(fits, ValueError, "weights or variances need one element for each coordinate")
    return expanded(x, 1)


def _options(name: str, sets: tuple[Staged, ...], given: dict[str, Staged]) -> dict[str, Staged]:
    options = {key: value for key, value in given.items() if value is not None}
    for key in options.keys() - _OPTIONS.get(name, ("w",)):
        refuse(f"eddy's {name} metric takes no `{key}`", "leave it out, or scale the points")
    if "w" in options:
        options["w"] = _per_coordinate(options["w"], sets[0])
        require(holds_everywhere(~(options["w"] < 0)), ValueError, "weights must not be negative")
    if name in ("seuclidean", "mahalanobis") and not options:
        points = concat(0, *(as_dtype(x, FLOAT) for x in sets))
        if name == "seuclidean":
            options["V"] = call(np.var, points, 0, ddof=1)
        else:
            count, gaps = points.size_of(0), points - mean(points, 0)
            require(count > points.size_of(1), ValueError, "there are too few observations")
            options["VI"] = inv(matrix_transpose(gaps) @ gaps / (count - 1))
    if "V" in options:
        options["V"] = _per_coordinate(options["V"], sets[0])
    if "VI" in options:
        options["VI"] = at_least(real_array(options["VI"], FLOAT), 2)
    return options


def _columns(name: str, points: Array) -> Staged:
    x = copied(matrix_transpose(points), "C", FLOAT)
    x = x - mean(x, 0) if name == "correlation" else x
    return x / emit("sqrt", total(x * x, 0)) if name in ("cosine", "correlation") else x


def _filler(metric: Staged, sets: tuple[Staged, ...], given: dict[str, Staged]) -> Metric:
    """Return what fills a row with the distances of point i to the others from `first` on."""
    if callable(metric):
        if metric in [getattr(distance, name) for name in _METRICS]:
            refuse("SciPy treats its own metric functions apart here", "pass the metric's name")

        def each(row: Staged, i: Staged, first: Staged) -> None:
            def one(j: Staged) -> None:
                call(np.ndarray.__setitem__, row, j, call(metric, a[i], b[first + j], **given))

            a, b = sets[0], sets[-1]
            loop(one, count=row.size_of(0))

        return each
    name = constant(metric, "a metric")
    require(isinstance(name, str), TypeError, "a metric is a name or a function")
    name = option("metric", _NAMES.get(name.lower(), name.lower()), *_METRICS)
    measure = functools.partial(_METRICS[name], **_options(name, sets, given))
    columns = [_columns(name, x) for x in sets]
    return lambda row, i, first: emit(
        "store", row, measure(columns[0][:, i, None], columns[-1][:, first:])
    )


def _points(given: Staged) -> Staged:
    x = real_array(given)
    require(x.ndim == 2, ValueError, "the points must be a 2-dimensional array")
    return x


def _delivered(result: Array, out: Staged) -> Staged:
    if out is None:
        return result
    fits = isinstance(out, Array) and out.dtype == FLOAT and same_shape(result, out)
    require(fits, ValueError, "the output array has the wrong shape or dtype")
    emit("store", out, result)
    return out


def _condensed_row(vector: Staged, count: Staged, i: Staged) -> Staged:
    """The pairs of point i with those after it."""
    start = i * (2 * count - i - 1) // 2
    return vector[start : start + count - i - 1]


@implements(distance.cdist)
def cdist(
    XA: Staged, XB: Staged, metric: Staged = "euclidean", *, out: Staged = None, **options: Staged
) -> Staged:
    a, b = _points(XA), _points(XB)
    require(same_size(a, 1, b, 1), ValueError, "XA and XB must have the same number of columns")
    fill, result = _filler(metric, (a, b), options), zeros((a.size_of(0), b.size_of(0)))
    loop(lambda i: fill(result[i], i, 0), count=a.size_of(0))
    return _delivered(result, out)


@implements(distance.pdist)
def pdist(
    X: Staged, metric: Staged = "euclidean", *, out: Staged = None, **options: Staged
) -> Staged:
    x = _points(X)
    fill, count = _filler(metric, (x,), options), x.size_of(0)
    result = zeros(count * (count - 1) // 2)
    loop(lambda i: fill(_condensed_row(result, count, i), i, i + 1), count=most(count - 1, 0))
    return _delivered(result, out)


@implements(distance.squareform)
def squareform(X: Staged, force: Staged = "no", checks: Staged = True) -> Staged:
    x = at_least(array_of(X), 1)
    ranks = {"tomatrix": (1,), "tovector": (2,)}.get(constant(force, "force").lower(), (1, 2))
    require(x.ndim in ranks, ValueError, "this is not a distance vector or matrix, as is needed")
    if x.ndim == 1:
        pairs = x.size_of(0)
        count = as_number(emit("sqrt", 2.0 * pairs), INT) + 1
        require(count * (count - 1) == 2 * pairs, ValueError, "Incompatible vector size.")
        matrix = zeros((count, count), x.dtype)

        def spread(i: Staged) -> None:
            matrix[i, i + 1 :] = matrix[i + 1 :, i] = _condensed_row(x, count, i)

        loop(spread, count=count)
        return matrix
    count = x.size_of(0)
    require(same_size(x, 0, x, 1), ValueError, "The matrix argument must be square.")
    if flag(checks):
        is_valid = holds_everywhere(x == matrix_transpose(x))
        is_valid = is_valid & holds_everywhere(emit("diagonal", x) == 0)
        require(is_valid, ValueError, "a distance matrix is symmetric, with a zero diagonal")
    vector = zeros(count * (count - 1) // 2, x.dtype)
    loop(lambda i: emit("store", _condensed_row(vector, count, i), x[i, i + 1 :]), count=count)
    return vector
