"""Normalisations. The standard defines some as functions, but by a variance that cancels."""

from __future__ import annotations

from typing import Any

from eddy.nn import norms
from eddy.numpy.arguments import axes_of, axis_of
from eddy.numpy.shapes import kept, reshaped
from eddy.onnx.operators import values
from eddy.onnx.operators.folding import prepared
from eddy.onnx.operators.reductions import Axes, norm
from eddy.onnx.operators.table import Array, Operand, Value, operator
from eddy.staging import as_dtype, emit


def _axes_from(axis: int, x: Any) -> Axes:
    return () if axis == x.ndim else tuple(range(axis_of(axis, x.ndim), x.ndim))


@operator("BatchNormalization")
def normalise_batch(
    x: Array,
    scale: Value,
    bias: Array,
    mean: Array,
    variance: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Any:
    if training_mode and spatial:
        running = mean, values.tensor(variance)
        return norms.training_batch_norm(x, values.tensor(scale), bias, running, momentum, epsilon)
    factor = prepared(
        lambda v, s: as_dtype(norms.batch_factor(v, s, epsilon), x.dtype), variance, scale
    )
    # Without `spatial`, the parameters have all the axes of a sample.
    return norms.batch_norm(x, mean, factor, bias) if spatial else (x - mean) * factor + bias


@operator("InstanceNormalization")
def normalise_instance(x: Array, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Any:
    return norms.instance_norm(x, scale, bias, epsilon)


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
    if opset >= 21:
        return norms.group_norm(x, num_groups, scale, bias, epsilon)
    groups = norms.standardised_groups(x, num_groups, epsilon)  # the parameters were for those
    return reshaped(norms.channel_affine(groups, scale, bias), *x.shape)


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
    standard, mean, variance = norms.standardised(x, _axes_from(axis, x), epsilon)
    stashed = values.dtype_of(stash_type)
    return (
        norms.affine(standard, scale, bias),
        as_dtype(mean, stashed),
        as_dtype(norms.inverse_root(variance, epsilon), stashed),
    )


@operator("RMSNormalization")
def normalise_mean_square(
    x: Array, scale: Operand, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Any:
    values.dtype_of(stash_type)
    normalised = norms.root_mean_square_norm(x, _axes_from(axis, x), epsilon)
    return as_dtype(normalised, scale.dtype) * scale


@operator("MeanVarianceNormalization")
def normalise_moments(x: Array, *, axes: Any = (0, 2, 3), epsilon: float = 1e-9) -> Any:
    centred, _, variance = norms.moments(x, axes_of(axes or None, x.ndim))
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
    return norms.response_norm(x, (size - 1) // 2, size // 2, alpha, beta, bias)
