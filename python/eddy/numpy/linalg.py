"""numpy.linalg."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from eddy.numpy import complex_matrices, products, reductions, shapes
from eddy.numpy.arguments import (
    axes_of,
    either,
    flag,
    most,
    option,
    reduced_axes,
    require,
    result_type,
    same_size,
)
from eddy.numpy.complex_matrices import doubled, embedded, extracted, in_precision
from eddy.numpy.convert import array_of, conjugated, copied, floats_of, squared_size, unwrapped
from eddy.numpy.creation import eye, full, tri
from eddy.numpy.reductions import amax, amin, count_nonzero, reduced, total
from eddy.numpy.selecting import take_along_axis
from eddy.numpy.shapes import expanded, kept, matrix_transpose, moveaxis
from eddy.numpy.sorting import argsort
from eddy.staging import (
    FLOAT,
    INT,
    Array,
    Marker,
    Variable,
    as_dtype,
    as_index,
    as_number,
    branch,
    constant,
    emit,
    implements,
    loop,
    spread,
)

_ABSENT = Marker("ABSENT")


def _named(original: Any, *fields: Any) -> Any:
    """Return the named tuple that a function of NumPy does."""
    return type(original(np.eye(1)))(*fields)


def matrices(a: Any) -> Any:
    x = array_of(a)
    require(x.ndim >= 2, LinAlgError, "Array must be at least two-dimensional")
    return x


def squares(a: Any) -> Any:
    x = matrices(a)
    is_square = same_size(x, x.ndim - 2, x, x.ndim - 1)
    require(is_square, LinAlgError, "Last 2 dimensions of the array must be square")
    return x


def _routine(op: str, *operands: Any, attrs: tuple[int, ...] = ()) -> Any:
    if any(x.dtype.kind == "c" for x in operands):
        return complex_matrices.routine(op, operands, attrs)
    return emit(op, *operands, attrs=attrs)


def solved(op: str, a: Any, b: Any, *attrs: int) -> Any:
    """Stage a solver whose right-hand side may be one vector."""
    b = array_of(b)
    require(b.ndim, ValueError, "the right-hand side does not have enough dimensions")
    if b.ndim > 1:
        return _routine(op, matrices(a), b, attrs=attrs)
    return _routine(op, matrices(a), expanded(b, 1), attrs=attrs)[..., 0]


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    return solved("solve", a, b)


@implements(np.linalg.inv)
def inv(a: Any) -> Any:
    x = matrices(a)
    return _routine("solve", x, eye(x.size_of(x.ndim - 2), dtype=x.dtype))


@implements(np.linalg.det)
def det(a: Any) -> Any:
    return unwrapped(_routine("det", matrices(a)))


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    return _named(np.linalg.slogdet, *map(unwrapped, _routine("slogdet", matrices(a))))


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: Any = False) -> Any:
    if flag(upper):
        return emit("copy", matrix_transpose(cholesky(matrix_transpose(matrices(a)))))
    return _routine("cholesky", matrices(a))


@implements(np.linalg.qr)
def qr(a: Any, mode: Any = "reduced") -> Any:
    option("mode", mode, "reduced", "complete", "r")
    q, r = _routine("qr", matrices(a), attrs=(mode == "complete",))
    return r if mode == "r" else _named(np.linalg.qr, q, r)


@implements(np.linalg.eigh)
def eigh(a: Any, UPLO: Any = "L") -> Any:
    x = matrices(a)
    require(UPLO.upper() in ("L", "U"), ValueError, "UPLO argument must be 'L' or 'U'")
    if x.dtype.kind == "c" and UPLO in "Uu":  # LAPACK then makes the last entries real
        values, vectors = _routine("eigh", x[..., ::-1, ::-1])
        return _named(np.linalg.eigh, values, copied(vectors[..., ::-1, :], "C"))
    return _named(np.linalg.eigh, *_routine("eigh", x if UPLO in "Ll" else matrix_transpose(x)))


@implements(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    return eigh(a, UPLO)[0]


def eigenpairs(a: Any, with_vectors: bool) -> tuple[Any, ...]:
    """Return the values, and the vectors if asked, as complex numbers whatever the matrix is."""
    results = complex_matrices.routine("eig", (squares(a),), (with_vectors,))
    return results[: 1 + with_vectors]


def _real_if_possible(a: Any, with_vectors: bool) -> Any:
    x = array_of(a)
    results = eigenpairs(x, with_vectors)

    def given(convert: Any) -> Any:
        converted = list(map(convert, results))
        return _named(np.linalg.eig, *converted) if with_vectors else converted[0]

    are_real = x.dtype.kind != "c" and reductions.holds_everywhere(emit("imag", results[0]) == 0)
    return branch(are_real, lambda: given(lambda z: emit("real", z)), lambda: given(lambda z: z))


@implements(np.linalg.eig)
def eig(a: Any) -> Any:
    return _real_if_possible(a, True)


@implements(np.linalg.eigvals)
def eigvals(a: Any) -> Any:
    return _real_if_possible(a, False)


def _mirrored(a: Any) -> Any:
    """Return the Hermitian matrices that have these lower triangles."""
    x = squares(a)
    size, upper = x.size_of(x.ndim - 1), conjugated(matrix_transpose(x))
    x = emit("select", tri(size, dtype=bool), x, upper)
    return complex_matrices.with_real_diagonal(x) if x.dtype.kind == "c" else x


def _svd_by_eigh(a: Any, compute_uv: bool) -> Any:
    values, vectors = eigh(a)
    order = argsort(abs(values))[..., ::-1]
    values = take_along_axis(values, order, -1)
    if not compute_uv:
        return abs(values)
    u = take_along_axis(vectors, order[..., None, :], -1)
    v = u * emit("copysign", 1.0, values)[..., None, :]
    return _named(np.linalg.svd, u, abs(values), conjugated(matrix_transpose(v)))


@implements(np.linalg.svd)
def svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False) -> Any:
    if flag(hermitian):
        return _svd_by_eigh(a, flag(compute_uv))
    if not flag(compute_uv):
        return svdvals(a)
    return _named(np.linalg.svd, *_routine("svd", matrices(a), attrs=(flag(full_matrices),)))


@implements(np.linalg.svdvals)
def svdvals(x: Any, /) -> Any:
    return _routine("svd", matrices(x), attrs=(0,))[1]


def _default_tolerance(x: Any, dtype: Any) -> Any:
    return most(*x.shape[-2:]) * np.finfo(dtype).eps


def _significant(values: Any, relative: Any) -> Any:
    """Return which singular values exceed a fraction of the largest."""
    relative = array_of(relative)
    return values > expanded(relative, relative.ndim) * amax(values, -1, keepdims=True, initial=0)


def _held(x: Array) -> Any:
    return emit("stop_gradient", x)


def _truncated(x: Any, values: Any, vh: Any, counts: Any) -> Any:
    """Return the matrices without the singular values that do not count, to second order.

    The decomposition is held constant, as its vectors have no derivative where values repeat. Each
    step of the chord method turns the vectors that count, and gains an order.
    """
    rank, transposed = counts.ndim, matrix_transpose
    is_kept, powers = expanded(counts, rank - 1), values * values
    start = emit("select", is_kept, transposed(vh), 0)
    gaps = expanded(powers, rank - 1) - expanded(powers, rank)
    inside = emit("select", is_kept & ~expanded(counts, rank), 1 / gaps, 0)
    outside = emit("select", is_kept, 1 / expanded(powers, rank - 1), 0)
    basis = start
    for _ in range(2):
        image = transposed(x) @ (x @ basis)
        residual = image - basis @ (transposed(start) @ image)
        residual = residual - _held(residual)
        parts = vh @ residual
        basis = basis + transposed(vh) @ (parts * (inside - outside)) + residual * outside
    rest = x @ basis
    rest = (2 * rest - rest @ (transposed(basis) @ basis)) @ transposed(basis)
    # A zero whose third derivative is NaN, as that order is not known.
    unknown = total(emit("scale", x - _held(x), np.nan), (-2, -1), keepdims=True)
    return rest + emit("scale", emit("scale", unknown, unknown), unknown)


def _inverted(x: Array, rcond: Any) -> tuple[Any, Any, Any, tuple[Any, Any]]:
    """Return the pseudo-inverse, the singular values, those that count, and the inverse's factors.

    Singular vectors have no derivative where values repeat, so the gradient goes around them.
    """
    u, values, vh = svd(x, full_matrices=False)
    u, held, vh, counts = _held(u), _held(values), _held(vh), _significant(values, rcond)
    inverses = expanded(emit("select", counts, 1 / held, 0), counts.ndim)
    left, right = conjugated(matrix_transpose(vh)), inverses * conjugated(matrix_transpose(u))
    # The rule takes the rank for constant, so it needs to know of a cutoff above mere rounding.
    is_coarse = reductions.any_of(array_of(rcond) > _default_tolerance(x, x.dtype))
    truncates = is_coarse & reductions.any_of(~counts)

    def with_gradient(x: Any, inverse: Any, *decomposition: Any) -> Any:
        source = branch(truncates, lambda: _truncated(x, *decomposition), lambda: x)
        return emit("pinv", source, inverse)

    if x.dtype.kind == "c":
        real = embedded(x), embedded(left @ right), doubled(held), embedded(vh), doubled(counts)
        return extracted(with_gradient(*real)), values, counts, (left, right)
    return with_gradient(x, left @ right, held, vh, counts), values, counts, (left, right)


@implements(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: Any = False, *, rtol: Any = _ABSENT) -> Any:
    require(rcond is None or rtol is _ABSENT, ValueError, "`rtol` and `rcond` can't be both set.")
    x = floats_of(_mirrored(a) if flag(hermitian) else matrices(a))
    if rcond is None:
        rcond = 1e-15 if rtol is _ABSENT else rtol
    return _inverted(x, _default_tolerance(x, x.dtype) if rcond is None else rcond)[0]


@implements(np.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Any = None, hermitian: Any = False, *, rtol: Any = None) -> Any:
    x = array_of(A)
    require(tol is None or rtol is None, ValueError, "`tol` and `rtol` can't be both set.")
    if x.ndim < 2:
        return as_number(reductions.any_of(x), INT)
    values = svd(x, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return count_nonzero(values > array_of(tol)[..., None], -1)
    rtol = _default_tolerance(x, values.dtype) if rtol is None else rtol
    return count_nonzero(_significant(values, rtol), -1)


@implements(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = floats_of(a), floats_of(b)
    require(a.ndim == 2 and b.ndim in (1, 2), LinAlgError, "Array must be two-dimensional")
    require(same_size(a, 0, b, 0), LinAlgError, "Incompatible dimensions")
    is_finite = reductions.holds_everywhere(emit("isfinite", a))
    require(is_finite, LinAlgError, "SVD did not converge in Linear Least Squares")
    complex_matrices.require_no_halves(a, b)
    dtype, (rows, columns) = result_type(a, b), a.shape
    a, sides = in_precision(a, FLOAT), in_precision(b if b.ndim == 2 else expanded(b, 1), FLOAT)
    if rcond is None:
        rcond = _default_tolerance(a, FLOAT)
    else:
        rcond = emit("select", (rcond <= 0) | (rcond >= 1), np.finfo(FLOAT).eps / 2, rcond)
    inverse, values, counts, (left, right) = _inverted(a, rcond)
    # The factors, one after the other, leave a smaller residual than their product, which gives
    # the slope alone.
    x, rough, rank = left @ (right @ _held(sides)), inverse @ sides, total(counts)
    x = emit("select", emit("isfinite", rough), x - (_held(rough) - rough), rough)
    errors = sides - a @ x
    residuals = total(squared_size(errors), 0)
    residuals = residuals[: either((rank == columns) & (rows > columns), residuals.size_of(0), 0)]
    x, residuals, values = (
        in_precision(v, dtype) for v in (x if b.ndim == 2 else x[:, 0], residuals, values)
    )
    return x, residuals, as_dtype(rank, np.dtype(np.int32)), values


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    x, n = squares(a), as_index(n)

    def raised(base: Any, exponent: Any) -> Any:
        # The product starts from the highest bit, since the identity would spread NaN.
        result = Variable(copied(base, "C"))
        bits = as_number(emit("logb", as_dtype(exponent, FLOAT)), INT)
        bits = bits - (exponent >> bits == 0)

        def step(trip: Any) -> None:
            square = result.value @ result.value
            is_set = exponent >> (bits - 1 - trip) & 1
            result.set(branch(is_set, lambda: square @ base, lambda: square))

        loop(step, count=bits)
        return result.value

    def positive() -> Any:
        return branch(n == 1, lambda: x, lambda: raised(x, n))

    def otherwise() -> Any:
        size = x.size_of(x.ndim - 1)
        return branch(
            n == 0, lambda: full(x.shape, eye(size, dtype=x.dtype)), lambda: raised(inv(x), -n)
        )

    return branch(n > 0, positive, otherwise)


@implements(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Any:
    factors = list(map(array_of, spread(arrays, "multi_dot")))
    require(len(factors) >= 2, ValueError, "Expecting at least two arrays.")
    if len(factors) > 2:
        ranks = [each.ndim for each in factors]
        fits = {*ranks[1:-1]} == {2} and {*ranks} <= {1, 2}
        require(fits, LinAlgError, "Array must be two-dimensional")
    if factors[-1].ndim == 1:  # from the right, every product is with a vector
        return functools.reduce(lambda right, left: products.dot(left, right), factors[::-1])
    return functools.reduce(products.dot, factors)


def _axes(axis: Any, rank: int) -> tuple[int, ...]:
    """As a reduction takes them, except that a scalar has none."""
    return reduced_axes(axis, rank) if rank else axes_of(axis, rank)


def _vector_norm(x: Any, order: Any, axes: tuple[int, ...]) -> Any:
    require(not isinstance(order, str), ValueError, "Invalid norm order for vectors")
    if order is None:
        return emit("sqrt", reduced("add", squared_size(x), axes))
    order, sizes = constant(order, "the order of a norm"), abs(x)
    if order in (np.inf, -np.inf):
        return amax(sizes, axes, initial=0) if order > 0 else amin(sizes, axes)
    if order in (0, 1):
        return total(sizes if order else x != 0, axes, sizes.dtype)
    if order == 2:
        return _vector_norm(x, None, axes)
    return as_dtype(total(sizes**order, axes) ** (1 / order), sizes.dtype)


def _matrix_norm(x: Any, order: Any, axes: tuple[int, ...]) -> Any:
    order = constant(order, "the order of a norm")
    if order in (None, "fro", "f"):
        return _vector_norm(x, None, axes)
    is_known = order in ("nuc", 1, -1, 2, -2, np.inf, -np.inf)
    require(is_known, ValueError, "Invalid norm order for matrices.")
    x = moveaxis(x, axes, (-2, -1))
    if order == "nuc":
        return total(svdvals(x), -1)
    parts = svdvals(x) if abs(order) == 2 else total(abs(x), -2 if abs(order) == 1 else -1)
    return amax(parts, -1, initial=0) if order > 0 else amin(parts, -1)


@implements(np.linalg.norm, folds=True)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x = floats_of(x)
    axes = _axes(axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return kept(_vector_norm(x, ord, axes), axes, keepdims)
    require(len(axes) == 2, ValueError, "Improper number of dimensions to norm.")
    return kept(_matrix_norm(x, ord, axes), axes, keepdims)


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    x = floats_of(x)
    axes = _axes(axis, x.ndim)
    return kept(_vector_norm(x, ord, axes), axes, keepdims)


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: Any = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


def _cond_by_inverse(x: Any, p: Any) -> Any:
    """A singular matrix has an infinite condition number, where `inv` would raise."""
    is_singular = slogdet(x)[0] == 0
    size = x.size_of(x.ndim - 1)
    require(size > 0, LinAlgError, "cond is not defined on empty arrays")
    identity = emit("expand", emit("iota", size), attrs=(1,)) == emit("iota", size)
    regular = emit("select", array_of(is_singular)[..., None, None], identity, x)
    product = norm(x, p, (-2, -1)) * norm(inv(regular), p, (-2, -1))
    has_nan = reductions.any_of(emit("isnan", x), (-2, -1))
    return emit("select", (is_singular | emit("isnan", product)) & ~has_nan, np.inf, product)


@implements(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    if option("p", p, None, 2, -2, 1, -1, np.inf, -np.inf, "fro", "nuc") not in (None, 2, -2):
        return _cond_by_inverse(array_of(x), option("p", p, 1, -1, np.inf, -np.inf, "fro", "nuc"))
    values = svdvals(x)
    require(values.size_of(values.ndim - 1) > 0, LinAlgError, "cond is not defined on empty arrays")
    largest, smallest = values[..., 0], values[..., -1]
    ratio = smallest / largest if option("p", p, None, 2, -2) == -2 else largest / smallest
    return emit("select", emit("isnan", ratio), np.inf, ratio)


@implements(np.linalg.trace)
def trace(x: Any, /, *, offset: Any = 0, dtype: Any = None) -> Any:
    return reductions.trace(x, offset, -2, -1, dtype)


@implements(np.linalg.diagonal)
def diagonal(x: Any, /, *, offset: Any = 0) -> Any:
    return shapes.diagonal(x, offset, -2, -1)


@implements(np.linalg.outer)
def outer(x1: Any, x2: Any, /) -> Any:
    a, b = array_of(x1), array_of(x2)
    require(a.ndim == b.ndim == 1, ValueError, "Input arrays must be one-dimensional")
    return products.outer(a, b)
