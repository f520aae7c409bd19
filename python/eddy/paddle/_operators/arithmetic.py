"""Operators on elements, activations, reductions and products."""

from __future__ import annotations

import math
import operator as python
from collections.abc import Callable

import numpy as np

from eddy.paddle._base.kernels import xp
from eddy.paddle._base.tensors import element
from eddy.paddle._fluid import fluid
from eddy.paddle._operators import known
from eddy.paddle._operators.table import (
    Constant,
    Constants,
    Dtype,
    Number,
    Tensor,
    Tensors,
    operator,
)
from eddy.paddle._ops import activations, elementwise, linalg, reductions
from eddy.paddle._ops.elementwise import BINARY, UNARY
from eddy.staging import Staged, emit, is_static

_OF_ONE = (
    "sqrt rsqrt exp expm1 log log2 log10 log1p erf lgamma sin cos tan sinh cosh tanh asin acos atan"
    " asinh acosh atanh reciprocal sigmoid sign floor ceil trunc abs square bitwise_not logical_not"
)
_OF_TWO = (
    "equal not_equal less_than less_equal greater_than greater_equal logical_and logical_or"
    " logical_xor bitwise_and bitwise_or bitwise_xor"
)
# By eddy's name: PIR's, and the end of the legacy one.
_ARITHMETIC = {
    "add": ("add", "add"),
    "subtract": ("subtract", "sub"),
    "multiply": ("multiply", "mul"),
    "divide": ("divide", "div"),
    "pow": ("elementwise_pow", "pow"),
    "maximum": ("maximum", "max"),
    "minimum": ("minimum", "min"),
    "remainder": ("remainder", "mod"),
    "floor_divide": ("floor_divide", "floordiv"),
    "fmax": ("fmax", "fmax"),
    "fmin": ("fmin", "fmin"),
}
_ON_SIZES = {
    "add": python.add,
    "subtract": python.sub,
    "multiply": python.mul,
    "divide": python.floordiv,
    "floor_divide": python.floordiv,
}


def _of_one(function: Callable[[Staged], Staged]) -> Callable[..., Staged]:
    def compute(x: Tensor) -> Staged:
        return function(x)

    return compute


def _small(values: list[Staged] | None, least: int) -> bool:
    """Tell whether these are constants on which int32 and Python agree."""
    return values is not None and all(type(v) is int and least <= v < 2**15 for v in values)


def _of_two(name: str) -> Callable[..., Staged]:
    def compute(x: Tensor, y: Tensor, *, axis: int = -1, is_fluid: bool) -> Staged:
        divides = name == "divide" and x.dtype.kind in "iu"  # the kernel keeps the dtype
        mixed = elementwise.LEFT if is_fluid or divides else elementwise.LENIENT
        result, a, b = (
            BINARY[name](*fluid.aligned(x, y, axis), mixed=mixed),
            *map(known.noted, (x, y)),
        )
        fold = _ON_SIZES.get(name)
        if fold and a and b and len(a) == len(b) == 1 and _small(a, 0) and _small(b, 1):
            return known.note(result, [fold(a[0], b[0])] if result.dtype.itemsize >= 4 else None)
        return result

    return compute


for _name in _OF_ONE.split():
    operator(_name)(_of_one(UNARY[_name]))
for _name in ("isnan", "isinf", "isfinite"):
    operator(_name, f"{_name}_v2")(_of_one(UNARY[_name]))
for _name in _OF_TWO.split():
    operator(_name)(_of_two(_name))
for _name, (_pir, _legacy) in _ARITHMETIC.items():
    operator(_pir, f"elementwise_{_legacy}")(_of_two(_name))
for _name in ("bitwise_left_shift", "bitwise_right_shift"):
    operator(_name, only={"is_arithmetic": True})(_of_two(_name))
operator("atan2", x="X1", y="X2")(_of_two("atan2"))
operator("relu")(_of_one(activations.relu))
operator("relu6", only={"threshold": 6})(_of_one(activations.relu6))
operator("silu swish", only={"beta": 1})(_of_one(activations.silu))
operator("softsign")(_of_one(activations.softsign))
operator("mish", only={"lambda": 20, "threshold": 20})(_of_one(activations.mish))
operator("logsigmoid")(_of_one(activations.log_sigmoid))
operator("tanh_shrink")(_of_one(lambda x: x - activations.tanh(x)))
operator("hardswish", "hard_swish", only={"threshold": 6, "scale": 6, "offset": 3})(
    _of_one(activations.hardswish)
)
operator("mean_all", "mean")(_of_one(reductions.mean))
operator("is_empty")(_of_one(reductions.is_empty))
operator("inverse", gives="Output", x="Input")(_of_one(linalg.inv))
operator("det", "determinant", x="Input")(_of_one(linalg.det))


@operator("round")
def round_(x: Tensor, *, is_fluid: bool) -> Staged:
    return (activations.round_half_away if is_fluid else UNARY["round"])(x)


@operator("pow", y="factor")
def power(x: Tensor, *, y: Number = 1.0) -> Staged:
    return BINARY["pow"](x, y)


@operator("scale")
def scale(
    x: Tensor, scale: Number = 1.0, *, bias: Number = 0.0, bias_after_scale: bool = True
) -> Staged:
    result, given = elementwise.scale(x, scale, bias, bias_after_scale), known.noted(x)
    if given is None or x.dtype.itemsize < 4 or not is_static([scale, bias]):
        return result
    a, b = (int(each) if abs(each) < 2**15 else None for each in (scale, bias))
    if a is None or b is None or not _small(given, -(2**15)):
        return result
    return known.note(result, [v * a + b if bias_after_scale else (v + b) * a for v in given])


@operator("increment", value="step")
def increment(x: Tensor, *, value: float = 1.0) -> Staged:
    return xp.reshape(element(x) + elementwise.converted(value, x.dtype), (1,) * x.ndim)


@operator("clip")
def clip(x: Tensor, min: Number, max: Number) -> Staged:
    if x.dtype.kind in "iu" and is_static([min, max]):  # a missing bound is saved as a huge float
        limits = np.iinfo(x.dtype)
        min, max = (int(sorted([limits.min, each, limits.max])[1]) for each in (min, max))
    return elementwise.clip(x, min, max)


@operator("where")
def where(condition: Tensor, x: Tensor, y: Tensor) -> Staged:
    return elementwise.select(condition, x, y)


@operator("masked_fill", "")
def masked_fill(x: Tensor, mask: Tensor, value: Tensor) -> Staged:
    return elementwise.masked_fill(x, mask, value)


@operator("lerp")
def lerp(x: Tensor, y: Tensor, weight: Tensor) -> Staged:
    return elementwise.lerp(x, y, weight)


@operator("add_n", "sum", inputs="X")
def add_n(inputs: Tensors) -> Staged:
    return elementwise.add_n(inputs)


@operator("equal_all")
def equal_all(x: Tensor, y: Tensor) -> Staged:
    return elementwise.equal_all(x, y)


# ---- Activations with settings ----


@operator("leaky_relu", negative_slope="alpha")
def leaky_relu(x: Tensor, *, negative_slope: float = 0.02) -> Staged:
    return activations.leaky_relu(x, negative_slope)


@operator("elu")
def elu(x: Tensor, *, alpha: float = 1.0) -> Staged:
    return activations.elu(x, alpha)


@operator("celu")
def celu(x: Tensor, *, alpha: float = 1.0) -> Staged:
    return emit("select", x > 0, x, activations.elu(x / alpha) * alpha)


@operator("selu")
def selu(x: Tensor, *, scale: float, alpha: float) -> Staged:
    return activations.selu(x, scale, alpha)


@operator("gelu")
def gelu(x: Tensor, *, approximate: bool = False) -> Staged:
    return activations.gelu(x, approximate)


@operator("softplus")
def softplus(x: Tensor, *, beta: float = 1.0, threshold: float = 20.0) -> Staged:
    return activations.softplus(x, beta, threshold)


@operator("hardtanh", "brelu")
def hardtanh(x: Tensor, *, t_min: float = 0.0, t_max: float = 24.0) -> Staged:
    return activations.hardtanh(x, t_min, t_max)


@operator("hardsigmoid", "hard_sigmoid")
def hardsigmoid(x: Tensor, *, slope: float = 0.2, offset: float = 0.5) -> Staged:
    return activations.hardsigmoid(x, slope, offset)


@operator("hardshrink", "hard_shrink")
def hardshrink(x: Tensor, *, threshold: float = 0.5) -> Staged:
    return emit("select", abs(x) > threshold, x, 0)


@operator("softshrink", threshold="lambda")
def softshrink(x: Tensor, *, threshold: float = 0.5) -> Staged:
    return x - elementwise.clip_inside(x, -threshold, threshold)


@operator("thresholded_relu")
def thresholded_relu(x: Tensor, *, threshold: float = 1.0, value: float = 0.0) -> Staged:
    return emit("select", x > threshold, x, value)


@operator("softmax")
def softmax(x: Tensor, *, axis: int = -1) -> Staged:
    return activations.softmax(x, axis)


@operator("log_softmax")
def log_softmax(x: Tensor, *, axis: int = -1) -> Staged:
    return activations.log_softmax(x, axis)


# ---- Reductions ----


def _reduction(function: Callable[..., Staged]) -> Callable[..., Staged]:
    def reduce(
        x: Tensor, axis: Constants = (), *, keepdim: bool = False, reduce_all: bool = False
    ) -> Staged:
        return function(x, None if reduce_all else axis, keepdim=keepdim)

    return reduce


for _name in ("mean", "max", "min", "amax", "amin", "prod", "all", "any"):
    operator(_name, f"reduce_{_name}", axis="dim", only={"in_dtype": -1, "out_dtype": -1})(
        _reduction(getattr(reductions, _name))
    )
operator("logsumexp")(_reduction(reductions.logsumexp))
operator("frobenius_norm", axis="dim", only={"in_dtype": -1, "out_dtype": -1})(
    _reduction(lambda x, axis, keepdim: reductions.norm(x, "fro", axis, keepdim))
)


@operator("sum", "reduce_sum", ignores="in_dtype", axis="dim", dtype="out_dtype")
def sum_(
    x: Tensor,
    axis: Constants = (),
    *,
    dtype: Dtype = None,
    keepdim: bool = False,
    reduce_all: bool = False,
    is_fluid: bool,
) -> Staged:
    dtype = dtype or (x.dtype if is_fluid else None)
    return reductions.sum(x, None if reduce_all else axis, dtype, keepdim)


@operator("p_norm", ignores="epsilon")
def p_norm(
    x: Tensor, *, porder: float = 2.0, axis: int = -1, keepdim: bool = False, asvector: bool = False
) -> Staged:
    order = porder if abs(porder) < 3e38 else math.copysign(math.inf, porder)
    return reductions.norm(x, order, None if asvector else axis, keepdim)


@operator("norm", gives="Out Norm")
def normalized(x: Tensor, *, axis: int, epsilon: float = 1e-10) -> Staged:
    length = emit("sqrt", reductions.sum(x * x, axis, keepdim=True) + epsilon)
    return x / length, length


def _position(function: Callable[..., Staged]) -> Callable[..., Staged]:
    def find(
        x: Tensor,
        axis: Constant,
        *,
        keepdims: bool = False,
        flatten: bool = False,
        dtype: Dtype = None,
    ) -> Staged:
        return function(x, None if flatten else axis, keepdims, dtype or "int64")

    return find


operator("argmax", "arg_max")(_position(reductions.argmax))
operator("argmin", "arg_min")(_position(reductions.argmin))


@operator("argsort", gives="Out Indices", ignores="stable")
def argsort(x: Tensor, *, axis: int = -1, descending: bool = False) -> Staged:
    order = reductions.argsort(x, axis, descending)
    return xp.take_along_axis(x, order, axis), order


@operator("topk", "top_k top_k_v2", gives="Out Indices", ignores="sorted")
def topk(x: Tensor, k: Number = 1, *, axis: int = -1, largest: bool = True) -> Staged:
    return reductions.topk(x, k, axis, largest)


@operator("cumsum")
def cumsum(
    x: Tensor,
    axis: Constant = -1,
    *,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Staged:
    return fluid.cumsum(xp.reshape(x, -1) if flatten else x, axis, exclusive, reverse)


@operator("cumprod")
def cumprod(x: Tensor, *, dim: int) -> Staged:
    return reductions.cumprod(x, dim)


# ---- Products ----


@operator(
    "matmul",
    "matmul matmul_v2",
    only={"head_number": 1},
    transpose_x="trans_x",
    transpose_y="trans_y",
)
@operator("bmm")
@operator("mv", y="Vec")
def matmul(
    x: Tensor, y: Tensor, *, transpose_x: bool = False, transpose_y: bool = False, alpha: float = 1
) -> Staged:
    product = linalg.matmul(x, y, transpose_x, transpose_y)
    return product if alpha == 1 else elementwise.scale(product, alpha)


@operator("matmul_with_flatten", "mul")
def mul(x: Tensor, y: Tensor, *, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Staged:
    return fluid.mul(x, y, x_num_col_dims, y_num_col_dims)


@operator("fc")
def fc(
    input: Tensor,
    w: Tensor,
    bias: Tensor = None,
    *,
    in_num_col_dims: int = 1,
    activation_type: str = "",
) -> Staged:
    product = fluid.mul(input, w, in_num_col_dims)
    total = product if bias is None else product + xp.reshape(bias, -1)
    return activations.activated(total, activation_type or None)


@operator("dot")
def dot(x: Tensor, y: Tensor) -> Staged:
    return linalg.dot(x, y)


@operator("addmm")
def addmm(input: Tensor, x: Tensor, y: Tensor, *, beta: float = 1, alpha: float = 1) -> Staged:
    return linalg.addmm(input, x, y, beta, alpha)


@operator("einsum", x="Operands")
def einsum(x: Tensors, *, equation: str) -> Staged:
    return linalg.einsum(equation, *x)
