"""The IR's routines of linear algebra, for complex matrices.

Replacing each entry a + ib by the block [[a, -b], [b, a]] keeps sums, products and inverses, and
turns the adjoint into the transpose. So the routines whose results are unique run on that real
matrix, and share its gradients. The others have ops of their own, on pairs of float64.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.linalg import LinAlgError

from eddy.numpy.arguments import DType, require, require_rank, same_size
from eddy.numpy.creation import eye
from eddy.numpy.joining import concat
from eddy.numpy.reductions import holds_everywhere
from eddy.numpy.shapes import expanded, reshaped
from eddy.staging import FLOAT, Staged, as_dtype, emit

COMPLEX = np.dtype(np.complex128)


def _interleaved(even: Staged, odd: Staged, axis: int) -> Staged:
    require_rank(even.ndim + 1)
    sizes = [2 * size if each == axis else size for each, size in enumerate(even.shape)]
    return reshaped(concat(axis + 1, expanded(even, axis + 1), expanded(odd, axis + 1)), *sizes)


def doubled(x: Staged) -> Staged:
    """Repeat each element along the last axis, as the real matrix does its singular values."""
    return _interleaved(x, x, x.ndim - 1)


def _as_columns(x: Staged) -> Staged:
    """Return the first column of each block."""
    return _interleaved(emit("real", x), emit("imag", x), x.ndim - 2)


def _from_columns(x: Staged) -> Staged:
    return emit("complex", x[..., ::2, :], x[..., 1::2, :])


def embedded(x: Staged) -> Staged:
    second = _interleaved(-emit("imag", x), emit("real", x), x.ndim - 2)
    return _interleaved(_as_columns(x), second, x.ndim - 1)


def extracted(x: Staged) -> Staged:
    return _from_columns(x[..., ::2])


def _require_square(x: Staged) -> None:
    is_square = same_size(x, x.ndim - 2, x, x.ndim - 1)
    require(is_square, LinAlgError, "Last 2 dimensions of the array must be square")


def _require_system(a: Staged, b: Staged) -> None:
    _require_square(a)
    fits = same_size(a, a.ndim - 2, b, b.ndim - 2)
    require(fits, ValueError, "solve: the matrix and the right-hand side differ in their rows")


def _solve(a: Staged, b: Staged) -> Staged:
    _require_system(a, b)
    return _from_columns(emit("solve", embedded(a), _as_columns(b)))


def _solve_triangular(a: Staged, b: Staged, lower: int) -> Staged:
    """The real matrix is a triangle too, once the diagonal is real."""
    _require_system(a, b)
    pivots = expanded(emit("diagonal", a), a.ndim - 1)
    require(holds_everywhere(pivots != 0), LinAlgError, "Singular matrix")
    a, b = embedded(with_real_diagonal(a / pivots)), _as_columns(b / pivots)
    return _from_columns(emit("solve_triangular", a, b, attrs=(lower,)))


def with_real_diagonal(x: Staged) -> Staged:
    is_diagonal = eye(x.size_of(x.ndim - 1), dtype=bool)
    return emit("complex", emit("real", x), emit("select", is_diagonal, 0, emit("imag", x)))


def _cholesky(a: Staged) -> Staged:
    _require_square(a)
    return with_real_diagonal(extracted(emit("cholesky", embedded(with_real_diagonal(a)))))


def _on_pairs(op: str, kinds: str) -> Callable[..., Staged]:
    """`kinds` has a letter for each result: complex or float."""

    def run(a: Staged, *attrs: int) -> Staged:
        require_rank(a.ndim + 1)
        results = emit(op, emit("as_parts", a), attrs=attrs)
        pairs = zip(results, kinds, strict=True)
        return tuple(emit("as_complex", x) if kind == "c" else x for x, kind in pairs)

    return run


def _eig(a: Staged, with_vectors: int) -> Staged:
    if a.dtype.kind == "c":
        return _on_pairs("complex_eig", "cc")(a, with_vectors)
    require_rank(a.ndim + 1)
    return tuple(emit("as_complex", x) for x in emit("eig", a, attrs=(with_vectors,)))


_slogdet = _on_pairs("complex_slogdet", "cf")


def _det(a: Staged) -> Staged:
    sign, logarithm = _slogdet(a)
    return sign * emit("exp", logarithm)


_ROUTINES: dict[str, Callable[..., Staged]] = {
    "solve": _solve,
    "solve_triangular": _solve_triangular,
    "cholesky": _cholesky,
    "det": _det,
    "slogdet": _slogdet,
    "qr": _on_pairs("complex_qr", "cc"),
    "eig": _eig,
    "eigh": _on_pairs("complex_eigh", "fc"),
    "svd": _on_pairs("complex_svd", "cfc"),
}


def in_precision(x: Staged, dtype: DType) -> Staged:
    """Round to the precision of a dtype, and keep real numbers real."""
    real = np.finfo(dtype).dtype
    return as_dtype(x, np.result_type(real, np.complex64) if x.dtype.kind == "c" else real)


def require_no_halves(*operands: Staged) -> None:
    has_half = any(x.dtype == np.float16 for x in operands)
    require(not has_half, TypeError, "array type float16 is unsupported in linalg")


def routine(op: str, operands: tuple[Staged, ...], attrs: tuple[int, ...]) -> Staged:
    """As NumPy, work in double precision, and round only if all operands are single."""
    dtypes = {x.dtype for x in operands}
    require_no_halves(*operands)
    single = np.dtype(np.complex64)
    dtype = single if dtypes <= {single, np.dtype(np.float32)} else COMPLEX
    working = COMPLEX if any(each.kind == "c" for each in dtypes) else FLOAT
    results = _ROUTINES[op](*(as_dtype(x, working) for x in operands), *attrs)
    if isinstance(results, tuple):
        return tuple(in_precision(x, dtype) for x in results)
    return in_precision(results, dtype)
