"""The real solvers of scipy.linalg.lapack, which report a failure in `info` and do not raise."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from eddy.numpy.arguments import DType, flag, option, same_size
from eddy.numpy.convert import copied
from eddy.numpy.creation import eye
from eddy.numpy.joining import concat
from eddy.numpy.linalg import solved
from eddy.numpy.shapes import matrix_transpose
from eddy.scipy.blas import fitting, matrix, rotation, routine, square
from eddy.scipy.matrices import (
    placed,
    real_array,
    side,
    triangle,
    triangle_mask,
    with_unit_diagonal,
)
from eddy.scipy.solvers import through_cholesky, through_lu
from eddy.staging import (
    INT,
    Staged,
    as_number,
    branch,
    call,
    emit,
    literal_array,
    translated,
)


def _first_zero(a: Staged) -> Staged:
    """Return its place on the diagonal, counted from 1; or 0."""
    is_zero = concat(0, literal_array(np.zeros(1, bool)), emit("diagonal", a) == 0)
    return as_number(call(np.argmax, is_zero), INT)


def _right_side(a: Staged, b: Staged) -> Staged:
    fitting(same_size(a, 0, matrix(b, a.dtype), 0))
    return real_array(b, a.dtype)


def _unless_failed(info: Staged, solve: Staged, otherwise: Staged) -> Staged:
    return branch(info == 0, solve, lambda: copied(otherwise))


@translated
def _factor_in_place(a: Staged) -> Staged:
    """Cholesky's method by columns, which leaves what it has reached if it fails."""
    for j in range(len(a)):
        a[j, j] -= a[j, :j] @ a[j, :j]
        if a[j, j] <= 0:
            return j + 1
        a[j, j] = np.sqrt(a[j, j])
        a[j + 1 :, j] = (a[j + 1 :, j] - a[j + 1 :, :j] @ a[j, :j]) / a[j, j]
    return 0


@routine(lapack, "potrf")
def potrf(
    dtype: DType, a: Staged, lower: Staged = 0, clean: Staged = 1, overwrite_a: Staged = 0
) -> Staged:
    lower = flag(lower)
    factor = copied(square(a, dtype), "C" if lower else "F")
    info = _factor_in_place(factor if lower else matrix_transpose(factor))
    return placed(triangle(factor, lower) if flag(clean) else factor, a, overwrite_a), info


@routine(lapack, "potrs")
def potrs(dtype: DType, c: Staged, b: Staged, lower: Staged = 0, overwrite_b: Staged = 0) -> Staged:
    c = square(c, dtype)
    return placed(through_cholesky(c, _right_side(c, b), flag(lower)), b, overwrite_b), 0


@routine(lapack, "posv")
def posv(
    dtype: DType,
    a: Staged,
    b: Staged,
    lower: Staged = 0,
    overwrite_a: Staged = 0,
    overwrite_b: Staged = 0,
) -> Staged:
    c, info = potrf(dtype, a, lower, 0, overwrite_a)
    given = _right_side(c, b)
    x = _unless_failed(info, lambda: through_cholesky(c, given, flag(lower)), given)
    return c, placed(x, b, overwrite_b), info


@routine(lapack, "potri")
def potri(dtype: DType, c: Staged, lower: Staged = 0, overwrite_c: Staged = 0) -> Staged:
    factor, lower = square(c, dtype), flag(lower)
    info, unit = _first_zero(factor), eye(side(factor), dtype=dtype)
    x = _unless_failed(info, lambda: through_cholesky(factor, unit, lower), factor)
    return placed(emit("select", triangle_mask(x, lower), x, factor), c, overwrite_c), info


@routine(lapack, "trtrs")
def trtrs(
    dtype: DType,
    a: Staged,
    b: Staged,
    lower: Staged = 0,
    trans: Staged = 0,
    unitdiag: Staged = 0,
    lda: Staged = None,
    overwrite_b: Staged = 0,
) -> Staged:
    option("lda", lda, None)
    a, lower = square(a, dtype), flag(lower)
    if option("trans", trans, 0, 1, 2):
        a, lower = matrix_transpose(a), not lower
    a = with_unit_diagonal(a) if flag(unitdiag) else a
    given, info = _right_side(a, b), _first_zero(a)
    x = _unless_failed(info, lambda: solved("solve_triangular", a, given, lower), given)
    return placed(x, b, overwrite_b), info


@routine(lapack, "trtri")
def trtri(
    dtype: DType, c: Staged, lower: Staged = 0, unitdiag: Staged = 0, overwrite_c: Staged = 0
) -> Staged:
    a, lower = square(c, dtype), flag(lower)
    x, info = trtrs(dtype, a, eye(side(a), dtype=dtype), lower, 0, unitdiag)
    inside = ~triangle_mask(a, not lower) if flag(unitdiag) else triangle_mask(a, lower)
    return placed(emit("select", inside & (info == 0), x, a), c, overwrite_c), info


@routine(lapack, "getrf")
def getrf(dtype: DType, a: Staged, overwrite_a: Staged = 0) -> Staged:
    factors, swaps, _ = emit("lu", matrix(a, dtype))
    return placed(factors, a, overwrite_a), swaps, _first_zero(factors)


@routine(lapack, "getrs")
def getrs(
    dtype: DType, lu: Staged, piv: Staged, b: Staged, trans: Staged = 0, overwrite_b: Staged = 0
) -> Staged:
    lu = square(lu, dtype)
    return placed(through_lu(lu, piv, _right_side(lu, b), trans), b, overwrite_b), 0


@routine(lapack, "gesv")
def gesv(
    dtype: DType, a: Staged, b: Staged, overwrite_a: Staged = 0, overwrite_b: Staged = 0
) -> Staged:
    given = _right_side(square(a, dtype), b)
    lu, swaps, info = getrf(dtype, a, overwrite_a)
    x = _unless_failed(info, lambda: through_lu(lu, swaps, given, 0), given)
    return lu, swaps, placed(x, b, overwrite_b), info


@routine(lapack, "lartg")
def lartg(dtype: DType, f: Staged, g: Staged) -> Staged:
    return rotation(dtype, f, g, follows_larger=False)
