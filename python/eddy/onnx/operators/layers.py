"""Products and quantisation."""

from __future__ import annotations

from typing import Any

import numpy as np

import eddy.numpy as enp
from eddy.numpy import linalg
from eddy.numpy.arguments import axis_of, require
from eddy.numpy.convert import reversed_axes
from eddy.numpy.creation import iota
from eddy.numpy.indexing import taken
from eddy.numpy.shapes import along, expanded, flat
from eddy.onnx.operators import values
from eddy.onnx.operators.elementwise import clip
from eddy.onnx.operators.folding import prepared
from eddy.onnx.operators.table import Array, Operand, Value, operator
from eddy.staging import FLOAT, as_dtype, emit

INT32 = np.dtype(np.int32)


@operator("MatMul")
def matmul(a: Array, b: Array) -> Any:
    return emit("matmul", a, b)


@operator("Gemm")
def gemm(
    a: Array,
    b: Value,
    c: Operand = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Any:
    b = prepared(reversed_axes, b) if transB else values.tensor(b)
    require(b.ndim == 2, ValueError, "its second input must be a matrix")
    result = emit("matmul", enp.matrix_transpose(a) if transA and a.ndim > 1 else a, b)
    result = result if alpha == 1 else alpha * result
    if c is not None and beta:
        result = result + (c if beta == 1 else beta * c)
    return as_dtype(result, a.dtype)


@operator("Einsum")
def einsum(*operands: Array, equation: str) -> Any:
    return as_dtype(enp.einsum(equation, *operands), operands[0].dtype)


@operator("Det")
def determinant(x: Array) -> Any:
    return linalg.det(x)


def _spread(parameter: Any, x: Any, axis: int, block_size: int) -> Any:
    """Lay a scale or a zero point, which is for all, for an axis or for blocks, over a tensor."""
    if not parameter.ndim or parameter.ref.sizes == (1,):
        return values.tensor(enp.reshape(parameter, ()))
    axis = axis_of(axis, x.ndim)
    if block_size:
        return taken(parameter, axis, iota(x.size_of(axis)) // block_size)
    return along(parameter, axis, x.ndim)


def saturated(x: Any, zero: Any, dtype: np.dtype[Any]) -> Any:
    limits = np.iinfo(dtype)
    return as_dtype(clip(emit("rint", x) + as_dtype(zero, x.dtype), limits.min, limits.max), dtype)


def offset(x: Any, zero: Any) -> Any:
    return as_dtype(x, INT32) if zero is None else as_dtype(x, INT32) - as_dtype(zero, INT32)


# `saturate` concerns only 8-bit floats.
@operator("QuantizeLinear")
def quantise(
    x: Array,
    scale: Operand,
    zero: Operand = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Any:
    working = values.dtype_of(precision) if precision else scale.dtype
    dtype = values.dtype_of(output_dtype or 2) if zero is None else zero.dtype
    ratio = as_dtype(x, working) / as_dtype(_spread(scale, x, axis, block_size), working)
    return saturated(ratio, 0 if zero is None else _spread(zero, x, axis, block_size), dtype)


@operator("DequantizeLinear")
def dequantise(
    x: Array,
    scale: Operand,
    zero: Operand = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Any:
    dtype = values.dtype_of(output_dtype) if output_dtype else scale.dtype
    steps = offset(x, None if zero is None else _spread(zero, x, axis, block_size))
    return as_dtype(steps, dtype) * as_dtype(_spread(scale, x, axis, block_size), dtype)


def _by_row(parameter: Any) -> Any:
    return (
        expanded(flat(parameter), 1) if parameter is not None and parameter.ndim == 1 else parameter
    )


@operator("MatMulInteger")
def matmul_integers(a: Array, b: Array, a_zero: Operand = None, b_zero: Operand = None) -> Any:
    return emit("matmul", offset(a, _by_row(a_zero) if a.ndim > 1 else a_zero), offset(b, b_zero))


@operator("QLinearMatMul")
def matmul_quantised(
    a: Array,
    a_scale: Operand,
    a_zero: Operand,
    b: Array,
    b_scale: Operand,
    b_zero: Operand,
    scale: Operand,
    zero: Operand,
) -> Any:
    product = as_dtype(matmul_integers(a, b, a_zero, b_zero), FLOAT)
    factor = _by_row(a_scale) * b_scale / _by_row(scale)
    return saturated(product * factor, _by_row(zero), zero.dtype)
