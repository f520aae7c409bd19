"""The solvers of scipy.linalg, and the factorisations that they rest on."""

from __future__ import annotations

import functools

import numpy as np
from numpy.linalg import LinAlgError
from scipy import linalg

from eddy.numpy import linalg as numpy_linalg
from eddy.numpy.arguments import (
    count_of,
    flag,
    least,
    most,
    option,
    require,
    result_type,
    same_size,
)
from eddy.numpy.convert import array_of, at_least, conjugated, copied, unwrapped
from eddy.numpy.creation import eye, full, iota, tri, zeros
from eddy.numpy.reductions import holds_everywhere, reduced
from eddy.numpy.shapes import expanded, flat, matrix_transpose
from eddy.scipy.conditioning import solved_with_warning, warn_if_ill_conditioned, warn_if_singular
from eddy.scipy.matrices import (
    adjoint,
    checked,
    diagonal_mask,
    matrices,
    mirrored,
    placed,
    several,
    side,
    single,
    squares,
    substituted,
    triangle,
    triangle_mask,
    with_unit_diagonal,
)
from eddy.staging import (
    FLOAT,
    INT,
    Array,
    Staged,
    as_dtype,
    as_number,
    branch,
    constant,
    emit,
    implements,
    refuse_unless,
    translated,
    unpack,
)

_STRUCTURES: dict[str | None, str] = {
    **dict.fromkeys([None, "gen", "general", "banded"], "general"),
    **dict.fromkeys(["sym", "symmetric"], "symmetric"),
    **dict.fromkeys(["her", "hermitian"], "hermitian"),
    **dict.fromkeys(["pos", "positive definite"], "definite"),
    "diagonal": "diagonal",
    "tridiagonal": "tridiagonal",
    "upper triangular": "upper triangular",
    "lower triangular": "lower triangular",
}


def _read_as(structure: str, a: Staged, lower: bool) -> Staged:
    """Return the matrices that a structure stands for. Only the elements that it has are read."""
    if structure in ("definite", "symmetric", "hermitian"):
        return mirrored(a, lower, conjugates=structure != "symmetric")
    if structure == "tridiagonal":
        band = tri(side(a), k=1, dtype=bool)
        return emit("select", band & matrix_transpose(band), a, 0)
    if structure == "diagonal":
        return emit("select", diagonal_mask(a), a, 0)
    return a if structure == "general" else triangle(a, structure == "lower triangular")


def _solved_as(structure: str, a: Staged, b: Staged, transposed: bool = False) -> Staged:
    if structure == "definite":
        return through_cholesky(numpy_linalg.cholesky(a), b, True)
    a = matrix_transpose(a) if transposed else a
    if structure in ("diagonal", "lower triangular", "upper triangular"):
        is_lower = (structure == "lower triangular") != transposed
        return numpy_linalg.solved("solve_triangular", a, b, is_lower)
    return numpy_linalg.solve(a, b)


@implements(linalg.solve)
def solve(
    a: Staged,
    b: Staged,
    lower: Staged = False,
    overwrite_a: Staged = False,
    overwrite_b: Staged = False,
    check_finite: Staged = True,
    assume_a: Staged = None,
    transposed: Staged = False,
) -> Staged:
    assume_a = constant(assume_a, "assume_a")
    require(assume_a in _STRUCTURES, ValueError, "this is not a recognized matrix structure")
    a = squares(at_least(array_of(a), 2), check_finite)
    given, b = b, at_least(checked(b, check_finite), 1)
    a = as_dtype(a, result_type(a, b))
    is_refused = flag(transposed) and a.dtype.kind == "c"
    require(not is_refused, NotImplementedError, "`transposed` is not for complex matrices")

    def divided() -> Staged:
        """One number divides a right-hand side of any length."""
        require(holds_everywhere(a != 0) | (count_of(b) == 0), LinAlgError, "Singular matrix")
        return b / (a if b.ndim > 1 else a[..., 0])

    def solved() -> Staged:
        structure = _STRUCTURES[assume_a]
        read = _read_as(structure, a, flag(lower))
        solver = functools.partial(_solved_as, structure, transposed=flag(transposed))
        x = solver(read, b) if assume_a == "banded" else solved_with_warning(solver, read, b)
        return placed(x, given, True) if flag(overwrite_b) else x

    return branch(count_of(a) == 1, divided, solved)


@implements(linalg.inv)
def inv(
    a: Staged,
    overwrite_a: Staged = False,
    check_finite: Staged = True,
    *,
    assume_a: Staged = None,
    lower: Staged = False,
) -> Staged:
    known = (None, "general", "gen", "diagonal", "upper triangular", "lower triangular")
    structure = _STRUCTURES[option("assume_a", assume_a, *known, "pos", "sym", "her")]
    given, a = a, squares(a, check_finite)
    read = _read_as(structure, a, flag(lower))
    x = _solved_as(structure, read, eye(side(a), dtype=a.dtype))
    warn_if_ill_conditioned(read, x)
    x = emit("select", diagonal_mask(a), x, a) if structure == "diagonal" else x
    return placed(x, given, True) if flag(overwrite_a) else x


@implements(linalg.det)
def det(a: Staged, overwrite_a: Staged = False, check_finite: Staged = True) -> Staged:
    """A plain product, as SciPy's is. NumPy's goes by logarithms, and has the better gradient."""
    x = squares(a, check_finite)
    x = as_dtype(x, result_type(x, FLOAT))
    if x.dtype.kind == "c":
        return numpy_linalg.det(x)
    factors, swaps, _ = emit("lu", emit("stop_gradient", x))
    pivots = emit("diagonal", factors)
    signed = emit("select", swaps == iota(side(x)), pivots, -pivots)
    value = reduced("multiply", signed, (x.ndim - 2,)) + 0.0
    return emit("with_gradient", value, unwrapped(emit("det", x)))


@implements(linalg.solve_triangular)
def solve_triangular(
    a: Staged,
    b: Staged,
    trans: Staged = 0,
    lower: Staged = False,
    unit_diagonal: Staged = False,
    overwrite_b: Staged = False,
    check_finite: Staged = True,
) -> Staged:
    a, lower = squares(a, check_finite), flag(lower)
    if (trans := option("trans", trans, 0, 1, 2, "N", "T", "C")) not in (0, "N"):
        a, lower = matrix_transpose(a) if trans in (1, "T") else adjoint(a), not lower
    if flag(unit_diagonal):
        a = with_unit_diagonal(a)
    x = numpy_linalg.solved("solve_triangular", a, checked(b, check_finite), lower)
    return placed(x, b, a.ndim == 2 and overwrite_b)


def _cholesky(a: Staged, lower: Staged, check_finite: Staged) -> tuple[Staged, Staged]:
    x = squares(at_least(array_of(a), 2), check_finite)
    if flag(lower):
        return x, numpy_linalg.cholesky(x)
    return x, matrix_transpose(numpy_linalg.cholesky(matrix_transpose(x)))


@implements(linalg.cholesky)
def cholesky(
    a: Staged, lower: Staged = False, overwrite_a: Staged = False, check_finite: Staged = True
) -> Staged:
    return placed(_cholesky(a, lower, check_finite)[1], a, overwrite_a)


@implements(linalg.cho_factor)
def cho_factor(
    a: Staged, lower: Staged = False, overwrite_a: Staged = False, check_finite: Staged = True
) -> Staged:
    x, factor = _cholesky(a, lower, check_finite)
    factor = placed(emit("select", triangle_mask(x, flag(lower)), factor, x), a, overwrite_a)
    return [factor, full(x.shape[:-2], lower)] if x.ndim > 2 else (factor, lower)


def through_cholesky(factor: Array, b: Staged, lower: bool) -> Staged:
    is_vector = b.ndim == 1
    halfway = substituted(factor, expanded(b, 1) if is_vector else b, lower, transposed=not lower)
    x = substituted(factor, halfway, lower, transposed=lower)
    return x[..., 0] if is_vector else x


@implements(linalg.cho_solve)
def cho_solve(
    c_and_lower: Staged, b: Staged, overwrite_b: Staged = False, check_finite: Staged = True
) -> Staged:
    given, lower = unpack(c_and_lower, 2)
    given = squares(given, check_finite)
    if isinstance(lower, Array):  # a stack has a flag for each matrix, and SciPy reads the first
        lower = flat(lower)[0]
    factor = branch(lower, lambda: given, lambda: adjoint(given))
    x = through_cholesky(factor, checked(b, check_finite), True)
    return placed(x, b, given.ndim == 2 and overwrite_b)


@translated
def _complex_lu(a: Staged) -> Staged:
    """As the op, in place. LAPACK's pivot has the largest sum of its two parts."""
    swaps, order = np.zeros(min(a.shape), np.int32), np.arange(len(a), dtype=np.int32)
    for c in range(len(swaps)):
        swaps[c] = pivot = c + np.argmax(abs(a[c:, c].real) + abs(a[c:, c].imag))
        if a[pivot, c] != 0:
            a[c], a[pivot] = a[pivot].copy(), a[c].copy()
            order[c], order[pivot] = order[pivot], order[c]
            a[c + 1 :, c] /= a[c, c]
            a[c + 1 :, c + 1 :] -= a[c + 1 :, c, None] * a[c, c + 1 :]
    return a, swaps, order


def _factored(x: Array) -> Staged:
    return _complex_lu(copied(single(x), "C")) if x.dtype.kind == "c" else emit("lu", x)


@implements(linalg.lu_factor)
def lu_factor(a: Staged, overwrite_a: Staged = False, check_finite: Staged = True) -> Staged:
    x = matrices(a, check_finite)
    factors, swaps, _ = _factored(x)
    warn_if_singular(factors)
    return several(x, placed(factors, a, overwrite_a), swaps)


@translated
def _swapped(x: Staged, swaps: Staged, backwards: bool) -> Staged:
    order = np.arange(len(swaps))
    for trip in range(len(swaps)):
        i = len(swaps) - 1 - trip if backwards else trip
        order[i], order[swaps[i]] = order[swaps[i]], order[i]
    return x[order]


def through_lu(factors: Array, swaps: Staged, b: Array, trans: Staged) -> Staged:
    swaps, unit = as_dtype(array_of(swaps), INT), with_unit_diagonal(factors)
    fits = b.ndim and same_size(factors, 0, b, 0) & same_size(factors, 0, swaps, 0)
    require(fits, ValueError, "the shapes of the factors and the right-hand side are incompatible")
    if trans := option("trans", trans, 0, 1, 2):
        if trans == 2:
            factors, unit = conjugated(factors), conjugated(unit)
        halfway = substituted(matrix_transpose(factors), b, True)
        x = numpy_linalg.solved("solve_triangular", matrix_transpose(unit), halfway, False)
        return _swapped(x, swaps, True)
    halfway = numpy_linalg.solved("solve_triangular", unit, _swapped(b, swaps, False), True)
    return substituted(factors, halfway, False)


@implements(linalg.lu_solve)
def lu_solve(
    lu_and_piv: Staged,
    b: Staged,
    trans: Staged = 0,
    overwrite_b: Staged = False,
    check_finite: Staged = True,
) -> Staged:
    factors, swaps = unpack(lu_and_piv, 2)
    x = through_lu(single(squares(factors, False)), swaps, single(checked(b, check_finite)), trans)
    return placed(x, b, overwrite_b)


@implements(linalg.lu)
def lu(
    a: Staged,
    permute_l: Staged = False,
    overwrite_a: Staged = False,
    check_finite: Staged = True,
    p_indices: Staged = False,
) -> Staged:
    x = matrices(a, check_finite)
    (factors, _, order), (rows, columns) = _factored(x), x.shape[-2:]
    inner = least(rows, columns)
    low = with_unit_diagonal(triangle(factors[..., :inner], True))
    high = triangle(factors[..., :inner, :], False)
    if flag(p_indices) and not flag(permute_l):
        cause = "SciPy gives these indices another dtype for a matrix of one element"
        refuse_unless((rows != 1) | (columns != 1), cause, "leave p_indices out")
        return as_dtype(emit("argsort", order, rows), order.dtype), low, high
    matrix = as_dtype(
        expanded(iota(rows), 1) == expanded(order, order.ndim - 1), np.finfo(x.dtype).dtype
    )
    if flag(permute_l):
        return matrix @ low, high
    return matrix[..., : rows * (inner > 0), : rows * (inner > 0)], low, high


@implements(linalg.lstsq)
def lstsq(
    a: Staged,
    b: Staged,
    cond: Staged = None,
    overwrite_a: Staged = False,
    overwrite_b: Staged = False,
    check_finite: Staged = True,
    lapack_driver: Staged = None,
) -> Staged:
    driver = option("lapack_driver", lapack_driver, None, "gelsd", "gelss", "gelsy")
    a, b = single(matrices(a, check_finite)), single(checked(b, check_finite))
    require(b.ndim and same_size(a, 0, b, 0), ValueError, "a and b differ in their rows")
    refuse_unless(count_of(a) > 0, "this matrix is empty", "test its size first")
    cond = np.finfo(np.result_type(a.dtype, b.dtype)).eps if cond is None else cond
    x, residues, rank, values = numpy_linalg.lstsq(a, b, cond)
    if driver == "gelsy":
        return x, zeros(0, x.dtype), as_number(rank, INT), None
    found = residues
    if b.ndim == 1 or x.dtype.kind == "c":
        known = residues.size_of(0) > 0
        found = branch(
            known, lambda: residues[0] if b.ndim == 1 else residues, lambda: zeros(0, x.dtype)
        )
    return x, found, as_number(rank, INT), values


def _pseudo_inverse(x: Staged, atol: Staged, rtol: Staged, return_rank: Staged) -> Staged:
    rtol = most(*x.shape[-2:]) * np.finfo(x.dtype).eps if rtol is None else rtol
    for tolerance in (0 if atol is None else atol, rtol):
        is_valid = holds_everywhere(~(array_of(tolerance) < 0))
        require(is_valid, ValueError, "atol and rtol values must be positive.")
    held = emit("stop_gradient", x)
    if atol is not None:
        rtol = rtol + atol / numpy_linalg.norm(held, 2, (-2, -1))
    inverse = numpy_linalg.pinv(x, rtol)
    if not flag(return_rank):
        return inverse
    return several(x, inverse, numpy_linalg.matrix_rank(held, rtol=rtol))


@implements(linalg.pinv)
def pinv(
    a: Staged,
    *,
    atol: Staged = None,
    rtol: Staged = None,
    return_rank: Staged = False,
    check_finite: Staged = True,
) -> Staged:
    return _pseudo_inverse(matrices(a, check_finite), atol, rtol, return_rank)


@implements(linalg.pinvh)
def pinvh(
    a: Staged,
    atol: Staged = None,
    rtol: Staged = None,
    lower: Staged = True,
    return_rank: Staged = False,
    check_finite: Staged = True,
) -> Staged:
    x = mirrored(squares(a, check_finite), flag(lower))
    found = _pseudo_inverse(x, atol, rtol, return_rank)
    return (found[0], as_number(found[1], INT)) if isinstance(found, tuple) else found
