"""Convolutions and pooling: their attributes, as the axes of eddy.nn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import eddy.numpy as enp
from eddy.nn import convolution, pooling
from eddy.nn.windows import Axis, framed, last_axes, overlaid, slid, window_axes, with_sizes
from eddy.numpy.arguments import count_of, product, require
from eddy.numpy.creation import iota
from eddy.numpy.shapes import along, flat, kept, permuted, reshaped
from eddy.onnx.operators.layers import offset, saturated
from eddy.onnx.operators.reductions import norm
from eddy.onnx.operators.table import Array, Operand, Scalars, one_of, operator
from eddy.staging import FLOAT, INT, as_dtype, emit


def _is_same(auto_pad: str) -> bool:
    return "SAME" in one_of("auto_pad", auto_pad, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def _fitted(x: Any, axes: list[Axis], auto_pad: str, ceil_mode: int = 0) -> list[Axis]:
    pairs = with_sizes(axes, x)
    if _is_same(auto_pad):
        return [axis.same(size, odd_first=auto_pad == "SAME_LOWER") for axis, size in pairs]
    if ceil_mode and auto_pad == "NOTSET":
        return [axis.rounded_up(size, starts_inside=True) for axis, size in pairs]
    return axes


def _kernel_axes(weights: Any, kernel_shape: Sequence[int] | None, *settings: Any) -> list[Axis]:
    require(weights.ndim > 2, ValueError, "the weights need at least three axes")
    widths = weights.shape[2:]
    for width, declared in zip(widths, kernel_shape or widths, strict=True):
        require(width == declared, ValueError, "kernel_shape has {} for {}", declared, width)
    return window_axes(widths, *settings)


def _convolution_axes(
    x: Any,
    weights: Any,
    group: int,
    *,
    auto_pad: str = "NOTSET",
    dilations: Any = None,
    kernel_shape: Any = None,
    pads: Any = None,
    strides: Any = None,
) -> list[Axis]:
    axes = _fitted(x, _kernel_axes(weights, kernel_shape, strides, dilations, pads), auto_pad)
    channels = x.size_of(1)
    require(
        channels == weights.size_of(1) * group, ValueError, "the input has {} channels", channels
    )
    return axes


@operator("Conv")
def convolve(
    x: Array, weights: Array, bias: Array = None, *, group: int = 1, **options: Any
) -> Any:
    axes = _convolution_axes(x, weights, group, **options)
    return convolution.convolve(x, weights, bias, axes, group)


@operator("ConvInteger")
def convolve_integers(
    x: Array,
    weights: Array,
    x_zero: Operand = None,
    zero: Operand = None,
    *,
    group: int = 1,
    **options: Any,
) -> Any:
    require(x.dtype.itemsize == weights.dtype.itemsize == 1, TypeError, "it takes 8-bit integers")
    axes = _convolution_axes(x, weights, group, **options)
    zero = None if zero is None else along(flat(zero), 0, weights.ndim)
    return convolution.convolve_bytes(offset(x, x_zero), offset(weights, zero), axes, group)


@operator("QLinearConv")
def convolve_quantised(
    x: Array,
    x_scale: Operand,
    x_zero: Operand,
    weights: Array,
    w_scale: Operand,
    w_zero: Operand,
    scale: Operand,
    zero: Operand,
    bias: Array = None,
    **options: Any,
) -> Any:
    sums = convolve_integers(x, weights, x_zero, w_zero, **options)
    sums = sums if bias is None else sums + along(bias, 1, x.ndim)
    factor = x_scale * along(flat(w_scale), 1, x.ndim) / scale
    return saturated(as_dtype(sums, FLOAT) * factor, zero, zero.dtype)


@operator("ConvTranspose")
def convolve_transposed(
    x: Array,
    weights: Array,
    bias: Array = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Any = None,
    group: int = 1,
    kernel_shape: Any = None,
    output_padding: Any = None,
    output_shape: Any = None,
    pads: Any = None,
    strides: Any = None,
) -> Any:
    axes = _kernel_axes(weights, kernel_shape, strides, dilations, pads)
    for i, (axis, size) in enumerate(with_sizes(axes, x)):
        extra = output_padding[i] if output_padding else 0
        if output_shape or _is_same(auto_pad):
            wanted = output_shape[i - len(axes)] if output_shape else size * axis.stride
            padding = axis.reach_of(size) + extra - wanted
            axis = axis.padded_by(padding, odd_first=auto_pad != "SAME_UPPER")
        axes[i] = axis._replace(after=axis.after - extra)
    return convolution.convolve_transposed(x, weights, bias, axes, group)


@operator("Col2Im")
def columns_to_image(
    x: Array,
    image: Scalars,
    widths: Scalars,
    *,
    dilations: Any = None,
    pads: Any = None,
    strides: Any = None,
) -> Any:
    axes, count = window_axes(widths, strides, dilations, pads), product(widths)
    sizes = [axis.before + size + axis.after for axis, size in zip(axes, image, strict=True)]
    places = map(Axis.windows_in, axes, image)
    return overlaid(reshaped(x, x.size_of(0), x.size_of(1) // count, count, *places), axes, sizes)


def _pooling(name: str) -> Callable[[Callable[..., Any]], None]:
    """Register a function of the input and its axes."""

    def register(pool: Callable[..., Any]) -> None:
        @operator(name)
        def apply(
            x: Array,
            *,
            kernel_shape: Any,
            auto_pad: str = "NOTSET",
            ceil_mode: int = 0,
            dilations: Any = None,
            pads: Any = None,
            strides: Any = None,
            outputs: list[str],
            **options: Any,
        ) -> Any:
            axes = window_axes(kernel_shape, strides, dilations, pads)
            axes = _fitted(x, axes, auto_pad, ceil_mode)
            return pool(x, axes, **options, **({"locates": True} if any(outputs[1:]) else {}))

    return register


@_pooling("MaxPool")
def _pool_largest(x: Any, axes: list[Axis], storage_order: int = 0, locates: bool = False) -> Any:
    largest = pooling.max_pool(x, axes)
    if not locates:
        return largest
    order = (0, 1, *range(x.ndim - 1, 1, -1)) if storage_order else range(x.ndim)
    places = permuted(reshaped(iota(count_of(x)), *permuted(x, order).shape), order)
    return largest, pooling.locate_maxima(x, axes, places)


@_pooling("AveragePool")
def _pool_mean(x: Any, axes: list[Axis], count_include_pad: int = 0) -> Any:
    whole = [(axis.before, axis.after + axis.overhang) for axis in axes]
    return pooling.mean_pool(x, axes, whole if count_include_pad else [(0, 0)] * len(axes))


@_pooling("LpPool")
def _pool_length(x: Any, axes: list[Axis], p: int = 2) -> Any:
    windows = slid(framed(x, axes, 0), axes)
    return as_dtype(norm(windows, last_axes(windows, len(axes)), p), x.dtype)


@operator("GlobalAveragePool")
def _global_mean(x: Array) -> Any:
    return pooling.adaptive_mean_pool(x, [1] * (x.ndim - 2))


@operator("GlobalMaxPool")
def _global_largest(x: Array) -> Any:
    return enp.max(x, last_axes(x, x.ndim - 2), keepdims=True)


@operator("GlobalLpPool")
def _global_length(x: Array, *, p: int = 2) -> Any:
    axes = last_axes(x, x.ndim - 2)
    return kept(as_dtype(norm(x, axes, p), x.dtype), axes, True)


@operator("MaxUnpool")
def unpool(
    x: Array,
    places: Array,
    output_shape: Scalars = None,
    *,
    kernel_shape: Any,
    pads: Any = None,
    strides: Any = None,
) -> Any:
    pairs = with_sizes(window_axes(kernel_shape, strides, None, pads), x)
    sizes = [axis.reach_of(count) - axis.before - axis.after for axis, count in pairs]
    result = enp.zeros(output_shape or (*x.shape[:2], *sizes), x.dtype)
    emit("scatter", flat(result), x, as_dtype(places, INT), attrs=(-1,))
    return result
