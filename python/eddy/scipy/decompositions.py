"""The orthogonal decompositions of scipy.linalg, and its norm."""

from __future__ import annotations

import functools

import numpy as np
from scipy import linalg

from eddy.numpy import linalg as numpy_linalg
from eddy.numpy.arguments import count_of, flag, most, option, require, result_type, same_shape
from eddy.numpy.convert import array_of, floats_of
from eddy.numpy.joining import concat
from eddy.numpy.reductions import amax, count_nonzero, holds_everywhere, total
from eddy.numpy.shapes import matrix_transpose
from eddy.scipy.matrices import (
    adjoint,
    checked,
    is_dense,
    matrices,
    mirrored,
    several,
    side,
    single,
    squares,
)
from eddy.staging import (
    FLOAT,
    INT,
    Array,
    Choice,
    Staged,
    as_dtype,
    as_number,
    branch,
    constant,
    emit,
    implements,
    refuse_unless,
    unpack,
)


def length(x: Array) -> Staged:
    """Return the Euclidean norm as a Python float. It is scaled only where squares would not do."""
    if x.dtype.kind == "c":
        x = concat(0, emit("real", x), emit("imag", x))
    wide = as_dtype(x, FLOAT)
    plain = total(wide * wide)

    def scaled() -> Staged:
        largest = emit("stop_gradient", amax(abs(wide), initial=0))
        unit = emit("select", emit("isfinite", largest) & (largest > 0), largest, 1)
        return emit("sqrt", total((wide / unit) * (wide / unit))) * unit

    found = branch((plain > 1e-280) & (plain < np.inf), lambda: emit("sqrt", plain), scaled)
    return as_number(as_dtype(found, x.dtype), FLOAT)


@implements(linalg.norm)
def norm(
    a: Staged,
    ord: Staged = None,
    axis: Staged = None,
    keepdims: Staged = False,
    check_finite: Staged = True,
) -> Staged:
    x, ord = array_of(a), constant(ord, "the order of a norm")
    checked(x, check_finite)
    goes_to_fortran = x.dtype.char in "fdFD" and axis is None and not flag(keepdims)
    if goes_to_fortran and x.ndim == 1 and ord in (None, 2):
        cause = "SciPy's norm has another type for an empty vector"
        refuse_unless(count_of(x) > 0, cause, "use np.linalg.norm")
        return length(x)
    found = numpy_linalg.norm(floats_of(x), ord, axis, keepdims)
    if goes_to_fortran and x.ndim == 2 and ord in (1, np.inf):
        has_order = is_dense(x) != is_dense(matrix_transpose(x))
        return Choice(as_number(has_order, INT), {1: as_number(found, FLOAT), 0: found})
    return found


@implements(linalg.qr)
def qr(
    a: Staged,
    overwrite_a: Staged = False,
    lwork: Staged = None,
    mode: Staged = "full",
    pivoting: Staged = False,
    check_finite: Staged = True,
) -> Staged:
    option("pivoting", pivoting, False)
    option("lwork", lwork, None, -1)
    mode = option("mode", mode, "full", "qr", "r", "economic")
    x = matrices(a, check_finite)
    q, r = numpy_linalg.qr(x, "reduced" if mode == "economic" else "complete")
    if mode == "r":
        return r if x.ndim > 2 else (r,)
    return several(x, q, r)


@implements(linalg.svd)
def svd(
    a: Staged,
    full_matrices: Staged = True,
    compute_uv: Staged = True,
    overwrite_a: Staged = False,
    check_finite: Staged = True,
    lapack_driver: Staged = "gesdd",
) -> Staged:
    option("lapack_driver", lapack_driver, "gesdd", "gesvd")
    x = matrices(a, check_finite)
    if not flag(compute_uv):
        return numpy_linalg.svdvals(x)
    return several(x, *numpy_linalg.svd(x, full_matrices))


@implements(linalg.svdvals)
def svdvals(a: Staged, overwrite_a: Staged = False, check_finite: Staged = True) -> Staged:
    return numpy_linalg.svdvals(matrices(a, check_finite))


def _rank(x: Array, values: Staged, rcond: Staged) -> Staged:
    rcond = np.finfo(x.dtype).eps * most(*x.shape) if rcond is None else rcond
    return count_nonzero(values > amax(values, initial=0) * rcond)


@implements(linalg.orth)
def orth(A: Staged, rcond: Staged = None) -> Staged:
    x = single(matrices(A, True))
    u, values, _ = svd(x, False, check_finite=False)
    return u[:, : _rank(x, values, rcond)]


@implements(linalg.null_space)
def null_space(
    A: Staged,
    rcond: Staged = None,
    *,
    overwrite_a: Staged = False,
    check_finite: Staged = True,
    lapack_driver: Staged = "gesdd",
) -> Staged:
    x = single(matrices(A, check_finite))
    _, values, vh = svd(x, check_finite=False, lapack_driver=lapack_driver)
    return adjoint(vh[_rank(x, values, rcond) :])


def _generalised(a: Staged, b: Staged, kind: int) -> tuple[Staged, Staged]:
    """Reduce a x = w b x, a b x = w x or b a x = w x by the Cholesky factor of b."""
    low = numpy_linalg.cholesky(b)
    high, divide = adjoint(low), functools.partial(numpy_linalg.solved, "solve_triangular")
    plain = divide(low, adjoint(divide(low, a, True)), True) if kind == 1 else high @ a @ low
    values, vectors = numpy_linalg.eigh(plain)
    return values, low @ vectors if kind == 3 else divide(high, vectors, False)


def _subset(values: Staged, by_index: Staged, by_value: Staged) -> slice:
    require(by_index is None or by_value is None, ValueError, "only one subset can be requested")
    if by_index is not None:
        first, last = (as_number(end, INT) for end in unpack(by_index, 2))
        is_valid = (first >= 0) & (first <= last) & ((last < side(values)) | (side(values) == 0))
        require(is_valid, ValueError, "Requested eigenvalue indices are not valid.")
        return slice(first, last + 1)
    low, high = unpack(by_value, 2)
    require(low < high, ValueError, "Requested eigenvalue bounds are not valid.")
    return slice(count_nonzero(single(values, 1) <= low), count_nonzero(values <= high))


@implements(linalg.eigh)
def eigh(
    a: Staged,
    b: Staged = None,
    *,
    lower: Staged = True,
    eigvals_only: Staged = False,
    overwrite_a: Staged = False,
    overwrite_b: Staged = False,
    type: Staged = 1,
    check_finite: Staged = True,
    subset_by_index: Staged = None,
    subset_by_value: Staged = None,
    driver: Staged = None,
) -> Staged:
    has_subset = subset_by_index is not None or subset_by_value is not None
    drivers = ("evr", "evx", "ev", "evd") if b is None else ("gvx", "gvx", "gv", "gvd")
    driver = constant(driver, "driver")
    suits = driver is None or driver in drivers[: 2 if has_subset else 4]
    require(suits, ValueError, "this driver cannot solve this problem")
    x = mirrored(squares(a, check_finite), flag(lower))
    if b is None:
        is_evr = driver in (None, "evr") and x.dtype.kind != "c"
        values, vectors = emit("eigh", x, attrs=(1,)) if is_evr else numpy_linalg.eigh(x)
    else:
        b = mirrored(squares(b, check_finite), flag(lower))
        require(same_shape(x, b), ValueError, "a and b differ in shape")
        values, vectors = _generalised(
            x, as_dtype(b, result_type(x, b)), option("type", type, 1, 2, 3)
        )
    if has_subset:
        kept = _subset(values, subset_by_index, subset_by_value)
        values, vectors = values[..., kept], vectors[..., kept]
    return values if flag(eigvals_only) else several(x, values, vectors)


@implements(linalg.eigvalsh)
def eigvalsh(a: Staged, b: Staged = None, **options: Staged) -> Staged:
    return eigh(a, b, eigvals_only=True, **options)


@implements(linalg.eig)
def eig(
    a: Staged,
    b: Staged = None,
    left: Staged = False,
    right: Staged = True,
    overwrite_a: Staged = False,
    *,
    check_finite: Staged = True,
) -> Staged:
    option("b", b, None)
    option("left", left, False)
    x = squares(a, check_finite)
    if not flag(right):
        return numpy_linalg.eigenpairs(x, False)[0]
    values, vectors = numpy_linalg.eigenpairs(x, True)
    are_real = x.dtype.kind != "c" and holds_everywhere(emit("imag", values) == 0)
    return several(x, values, branch(are_real, lambda: emit("real", vectors), lambda: vectors))


@implements(linalg.eigvals)
def eigvals(
    a: Staged, b: Staged = None, overwrite_a: Staged = False, check_finite: Staged = True
) -> Staged:
    return eig(a, b, right=False, check_finite=check_finite)
