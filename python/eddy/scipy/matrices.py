"""The operands of SciPy's linear algebra: their dtypes and checks, and overwriting them."""

from __future__ import annotations

import numpy as np

from eddy.numpy.arguments import DType, flag, require, result_type, same_size
from eddy.numpy.complex_matrices import with_real_diagonal
from eddy.numpy.convert import array_of, conjugated, copied, reversed_axes
from eddy.numpy.creation import eye, tri
from eddy.numpy.linalg import solved
from eddy.numpy.reductions import holds_everywhere
from eddy.numpy.shapes import matrix_transpose
from eddy.staging import Array, Staged, as_dtype, branch, emit, refuse, refuse_unless

SINGLE = np.dtype(np.float32)


def real_array(a: Staged, dtype: DType | None = None) -> Staged:
    x = array_of(a)
    if x.dtype.kind == "c":
        refuse("eddy has this function of SciPy for real numbers only", "use NumPy's")
    return x if dtype is None else as_dtype(x, dtype)


def checked(a: Staged, check_finite: Staged) -> Staged:
    """Return an array in the dtype that LAPACK would be given."""
    x = array_of(a)
    if x.dtype.kind in "fc" and flag(check_finite):
        is_finite = holds_everywhere(emit("isfinite", x))
        require(is_finite, ValueError, "array must not contain infs or NaNs")
    return as_dtype(x, result_type(x, SINGLE))


def matrices(a: Staged, check_finite: Staged) -> Staged:
    x = checked(a, check_finite)
    require(x.ndim >= 2, ValueError, "expected a matrix")
    return x


def squares(a: Staged, check_finite: Staged) -> Staged:
    x = matrices(a, check_finite)
    require(same_size(x, x.ndim - 2, x, x.ndim - 1), ValueError, "expected square matrix")
    return x


def single(x: Staged, rank: int = 2) -> Staged:
    """For the functions that eddy has for no stack."""
    if x.ndim > rank:
        refuse("eddy has this function of SciPy for one matrix only", "call it in a loop")
    return x


def several(x: Array, *results: Staged) -> Staged:
    """SciPy gives the results for a stack in a list."""
    return list(results) if x.ndim > 2 else results


def side(x: Array) -> Staged:
    return x.size_of(x.ndim - 1)


def diagonal_mask(x: Array) -> Staged:
    return eye(x.size_of(x.ndim - 2), side(x), dtype=bool)


def triangle_mask(x: Array, lower: bool) -> Staged:
    rows, columns = x.shape[-2:]
    return tri(rows, columns, dtype=bool) if lower else ~tri(rows, columns, -1, dtype=bool)


def triangle(x: Array, lower: bool) -> Staged:
    return emit("select", triangle_mask(x, lower), x, 0)


def adjoint(x: Array) -> Staged:
    return conjugated(matrix_transpose(x))


def mirrored(x: Array, lower: bool, *, conjugates: bool = True) -> Staged:
    """Return the Hermitian, or the symmetric, matrices that one triangle stands for."""
    if x.dtype.kind == "c" and conjugates:
        return with_real_diagonal(emit("select", triangle_mask(x, lower), x, adjoint(x)))
    return emit("select", triangle_mask(x, lower), x, matrix_transpose(x))


def with_unit_diagonal(x: Array) -> Staged:
    return emit("select", diagonal_mask(x), 1, x)


def substituted(a: Array, b: Staged, lower: bool, *, transposed: bool = False) -> Staged:
    """Solve with a triangle or its adjoint, where SciPy looks for no zero on the diagonal."""
    is_regular = holds_everywhere(emit("diagonal", a) != 0)
    refuse_unless(
        is_regular, "this divides by a factor that is singular", "test its diagonal first"
    )
    a = adjoint(a) if transposed else a
    return solved("solve_triangular", a, b, lower != transposed)


def is_dense(x: Array) -> Staged:
    """Tell whether an array with elements is in C order: only then is its ravel a view."""
    return emit("same", x, emit("reshape", x, -1, attrs=(1,)), attrs=(1,))


def writable(given: Staged, dtype: DType, overwrite: Staged) -> Staged:
    """Return what Fortran writes into: the operand itself if it may and can, or else a copy."""

    def copy() -> Staged:
        return copied(array_of(given) if dtype.kind == "c" else real_array(given), "F", dtype)

    if not (flag(overwrite) and isinstance(given, Array) and given.dtype == dtype):
        return copy()
    return branch(is_dense(reversed_axes(given)), lambda: given, copy)


def placed(result: Staged, given: Staged, overwrite: Staged) -> Staged:
    """Return a result that Fortran leaves in place of an operand."""
    if result.ndim > 2:
        return result
    if not flag(overwrite):
        return copied(result, "F") if result.ndim == 2 else result
    target = writable(given, result.dtype, True)
    if target.ndim != result.ndim:
        return result
    emit("store", target, result)
    return target
