"""Products of matrices, and linear algebra."""

from __future__ import annotations

from typing import Any

from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._ops.dispatch import Input, Inputs, op
from eddy.paddle._ops.slopes import with_slope
from eddy.staging import as_dtype, constant


def _flipped(x: Any, flips: bool) -> Any:
    return xp.swapaxes(x, -1, -2) if flips and x.ndim > 1 else x


@op
def matmul(x: Input, y: Input, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    if x.dtype != y.dtype:
        raise ValueError(f"matmul of {x.dtype} by {y.dtype}; cast one of them")
    return _flipped(x, transpose_x) @ _flipped(y, transpose_y)


def mm(input: Any, mat2: Any, name: str | None = None) -> Any:
    return matmul(input, mat2)


def bmm(x: Any, y: Any, name: str | None = None) -> Any:
    return matmul(x, y)


def mv(x: Any, vec: Any, name: str | None = None) -> Any:
    return matmul(x, vec)


@op
def dot(x: Input, y: Input) -> Any:
    return xp.sum(x * y, axis=-1, dtype=x.dtype)


@op
def outer(x: Input, y: Input) -> Any:
    return xp.outer(x, y)


@op
def kron(x: Input, y: Input) -> Any:
    return xp.kron(x, y)


@op
def tensordot(x: Input, y: Input, axes: int = 2) -> Any:
    unsupported("tensordot", axes=not isinstance(axes, int))
    return xp.tensordot(x, y, axes)


@op
def addmm(input: Input, x: Input, y: Input, beta: float = 1.0, alpha: float = 1.0) -> Any:
    return input * beta + matmul(x, y) * alpha


@op
def trace(x: Input, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return as_dtype(xp.trace(x, offset, axis1, axis2), x.dtype)


@op
def _einsum(equation: str, operands: Inputs) -> Any:
    return xp.copy(xp.einsum(equation, *operands))


def einsum(equation: str, *operands: Any) -> Any:
    return _einsum(equation.lower(), operands)


@op
def inv(x: Input) -> Any:
    return xp.linalg.inv(x)


@op
def det(x: Input) -> Any:
    return xp.linalg.det(x)


@op
def solve(x: Input, y: Input) -> Any:
    sizes = zip(x.shape, y.shape, strict=False)
    if 1 < y.ndim == x.ndim - 1 and all(constant(a) == constant(b) for a, b in sizes):
        return xp.linalg.solve(x, y[..., None])[..., 0]  # a vector for each matrix
    return xp.linalg.solve(x, y)


@op
def cholesky(x: Input, upper: bool = False) -> Any:
    """It reads one triangle, but its gradient is symmetric."""
    read = with_slope(_flipped(x, upper), (x + _flipped(x, True)) / 2)
    return _flipped(xp.linalg.cholesky(read), upper)
