"""Normalisations. Statistics are taken in float64, and a variance from the centred values: the
standard's own definitions subtract two mean squares, which cancel where the mean is large."""

from __future__ import annotations

from typing import Any

import eddy.numpy as enp
from eddy.numpy.arguments import axes_of, axis_of, count_of, require
from eddy.numpy.shapes import along, kept, reshaped
from eddy.onnx.operators import values
from eddy.onnx.operators.reductions import Axes, norm
from eddy.onnx.operators.shapes import padded
from eddy.onnx.operators.table import Array, Operand, operator
from eddy.staging import FLOAT, as_dtype, emit


def _mean_square(x: Any, axes: Axes) -> Any:
    return enp.mean(x * x, axes, keepdims=True)


def _moments(x: Any, axes: Axes) -> tuple[Any, Any, Any]:
    """Return the centred values, the mean and the variance."""
    wide = as_dtype(x, FLOAT)
    mean = enp.mean(wide, axes, keepdims=True)
    centred = wide - mean
    return centred, mean, _mean_square(centred, axes)


def _inverse_root(variance: Any, epsilon: float) -> Any:
    return 1 / emit("sqrt", as_dtype(variance, FLOAT) + epsilon)


def _standardised(x: Any, axes: Axes, epsilon: float) -> tuple[Any, Any, Any]:
    """Return the result in the dtype of `x`, the mean and the variance."""
    centred, mean, variance = _moments(x, axes)
    return as_dtype(centred * _inverse_root(variance, epsilon), x.dtype), mean, variance


def _axes_from(axis: int, x: Any) -> Axes:
    return () if axis == x.ndim else tuple(range(axis_of(axis, x.ndim), x.ndim))


def _by_channel(vector: Any, x: Any) -> Any:
    vector = as_dtype(vector, x.dtype)
    return along(vector, 1, x.ndim) if x.ndim > 1 else vector


def _scaled_and_shifted(x: Any, scale: Any, bias: Any) -> Any:
    return x * _by_channel(scale, x) + _by_channel(bias, x)


@operator("BatchNormalization")
def normalise_batch(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Any:
    if not spatial:  # the parameters have all the axes of a sample
        return (x - mean) * as_dtype(scale * _inverse_root(variance, epsilon), x.dtype) + bias
    if not training_mode:
        wide = as_dtype(x, enp.result_type(x, mean))
        centred = as_dtype(wide - _by_channel(mean, wide), x.dtype)
        return _scaled_and_shifted(centred, scale * _inverse_root(variance, epsilon), bias)
    standard, *moments = _standardised(x, (0, *range(2, x.ndim)), epsilon)
    running = (
        as_dtype(old * momentum + reshaped(new, *old.shape) * (1 - momentum), old.dtype)
        for old, new in zip((mean, variance), moments, strict=True)
    )
    return _scaled_and_shifted(standard, scale, bias), *running


@operator("InstanceNormalization")
def normalise_instance(x: Array, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Any:
    return _scaled_and_shifted(_standardised(x, _axes_from(2, x), epsilon)[0], scale, bias)


@operator("GroupNormalization")
def normalise_groups(
    x: Array,
    scale: Array,
    bias: Array,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    opset: int,
) -> Any:
    values.dtype_of(stash_type)
    require(x.ndim > 1 and num_groups > 0, ValueError, "it needs channels, and groups of them")
    batch, channels = x.shape[:2]
    require(channels % num_groups == 0, ValueError, "{} channels make no equal groups", channels)
    groups = reshaped(x, batch, num_groups, count_of(x, range(1, x.ndim)) // num_groups)
    groups = _standardised(groups, (2,), epsilon)[0]
    if opset < 21:  # the parameters were for groups
        return reshaped(_scaled_and_shifted(groups, scale, bias), *x.shape)
    return _scaled_and_shifted(reshaped(groups, *x.shape), scale, bias)


@operator("LayerNormalization")
def normalise_layer(
    x: Array,
    scale: Operand,
    bias: Operand = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Any:
    standard, mean, variance = _standardised(x, _axes_from(axis, x), epsilon)
    stashed = values.dtype_of(stash_type)
    return (
        standard * scale if bias is None else standard * scale + bias,
        as_dtype(mean, stashed),
        as_dtype(_inverse_root(variance, epsilon), stashed),
    )


@operator("RMSNormalization")
def normalise_mean_square(
    x: Array, scale: Operand, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Any:
    values.dtype_of(stash_type)
    wide = as_dtype(x, FLOAT)
    factor = _inverse_root(_mean_square(wide, _axes_from(axis, x)), epsilon)
    return as_dtype(wide * factor, scale.dtype) * scale


@operator("MeanVarianceNormalization")
def normalise_moments(x: Array, *, axes: Any = (0, 2, 3), epsilon: float = 1e-9) -> Any:
    centred, _, variance = _moments(x, axes_of(axes or None, x.ndim))
    return as_dtype(centred / (emit("sqrt", variance) + epsilon), x.dtype)


@operator("LpNormalization")
def normalise_length(x: Array, *, axis: int = -1, p: int = 2) -> Any:
    axes = (axis_of(axis, x.ndim),)
    length = kept(norm(x, axes, p), axes, True)
    return as_dtype(emit("select", length == 0, 0, x / length), x.dtype)


@operator("LRN")
def normalise_response(
    x: Array, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Any:
    wide = as_dtype(x, FLOAT)
    squares = padded(wide * wide, {1: ((size - 1) // 2, size // 2)})
    sums = enp.sum(emit("window", squares, size, attrs=(1,)), -1)
    return as_dtype(wide / (bias + alpha / size * sums) ** beta, x.dtype)
