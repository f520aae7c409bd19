"""Convolutions and pooling, over views of sliding windows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import eddy.numpy as enp
from eddy.numpy.arguments import count_of, either, most, product, require
from eddy.numpy.creation import iota
from eddy.numpy.indexing import unravelled
from eddy.numpy.reductions import reduced
from eddy.numpy.shapes import along, expanded, flat, kept, moved, permuted, reshaped, sliced
from eddy.onnx.operators.folding import prepared
from eddy.onnx.operators.layers import offset, saturated
from eddy.onnx.operators.reductions import norm
from eddy.onnx.operators.shapes import padded
from eddy.onnx.operators.table import Array, Operand, Scalars, Value, lowest, one_of, operator
from eddy.onnx.operators.values import tensor
from eddy.staging import FLOAT, INT, as_dtype, emit, loop


class Axis(NamedTuple):
    """How windows move along one axis."""

    width: Any
    stride: int
    dilation: int
    before: Any
    after: Any
    overhang: Any = 0  # how far the last window reaches past the padding

    @property
    def span(self) -> Any:
        return (self.width - 1) * self.dilation + 1


def _axes(widths: Sequence[Any], strides: Any, dilations: Any, pads: Any) -> list[Axis]:
    count = len(widths)
    strides, dilations, pads = (
        strides or [1] * count,
        dilations or [1] * count,
        pads or [0] * 2 * count,
    )
    fits = 2 * len(strides) == 2 * len(dilations) == len(pads) == 2 * count
    require(fits, ValueError, "its attributes do not fit the number of spatial axes")
    require(min(*strides, *dilations) > 0, ValueError, "strides and dilations must be positive")
    return list(map(Axis, widths, strides, dilations, pads, pads[count:]))


def _shared_out(axis: Axis, padding: Any, auto_pad: str) -> Axis:
    before = padding // 2 if auto_pad == "SAME_UPPER" else padding - padding // 2
    return axis._replace(before=before, after=padding - before)


def _is_same(auto_pad: str) -> bool:
    return "SAME" in one_of("auto_pad", auto_pad, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def _fitted(x: Any, axes: list[Axis], auto_pad: str, ceil_mode: int = 0) -> list[Axis]:
    require(x.ndim == len(axes) + 2, ValueError, "the input and the kernel differ in rank")
    fitted = []
    for axis, size in zip(axes, x.shape[2:], strict=True):
        if _is_same(auto_pad):
            reach = (size - 1) // axis.stride * axis.stride + axis.span
            axis = _shared_out(axis, most(reach - size, 0), auto_pad)
        elif ceil_mode and auto_pad == "NOTSET":
            room = size + axis.before + axis.after - axis.span
            last = -(-room // axis.stride) * axis.stride
            axis = axis._replace(overhang=either(last < size + axis.before, last - room, 0))
            # Nor does a window start in the padding behind, even if it would fit.
            is_past = last >= size + axis.before
            axis = axis._replace(after=either(is_past & (last == room), axis.after - 1, axis.after))
        fitted.append(axis)
    return fitted


def _padded(x: Any, axes: list[Axis], value: Any) -> Any:
    widths = {2 + i: (axis.before, axis.after + axis.overhang) for i, axis in enumerate(axes)}
    return padded(x, widths, constant_values=value)


def _slid(x: Any, axes: list[Axis], first: int = 2) -> Any:
    """Return a view that has positions for the spatial axes, and then the axes of a window."""
    for position, axis in enumerate(axes, first):
        x = emit("window", x, axis.span, attrs=(position,))
        x = sliced(x, position, step=axis.stride if axis.stride > 1 else None)
        x = sliced(x, x.ndim - 1, step=axis.dilation if axis.dilation > 1 else None)
    return x


def _last(x: Any, count: int) -> tuple[int, ...]:
    return tuple(range(x.ndim - count, x.ndim))


def _check_kernel(widths: Sequence[Any], kernel_shape: Any) -> None:
    for width, declared in zip(widths, kernel_shape or widths, strict=True):
        require(width == declared, ValueError, "kernel_shape has {} for {}", declared, width)


@operator("Conv")
def convolve(
    x: Array,
    weights: Value,
    bias: Array = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Any = None,
    group: int = 1,
    kernel_shape: Any = None,
    pads: Any = None,
    strides: Any = None,
) -> Any:
    require(len(weights.shape) > 2, ValueError, "the weights need at least three axes")
    maps, channels, *widths = weights.shape
    _check_kernel(widths, kernel_shape)
    axes = _fitted(x, _axes(widths, strides, dilations, pads), auto_pad)
    require(x.size_of(1) == channels * group, ValueError, "the input has {} channels", x.size_of(1))
    if len(axes) == 1 and group == 1:
        return _convolve_signal(x, weights, bias, axes[0])
    windows = _slid(_padded(x, axes, 0), axes)
    batch, places, depth = x.size_of(0), windows.shape[2 : x.ndim], channels * product(widths)
    windows = permuted(windows, (0, 1, *_last(windows, len(axes)), *range(2, x.ndim)))
    columns = reshaped(windows, batch, group, depth, product(places))
    result = emit("matmul", reshaped(tensor(weights), group, maps // group, depth), columns)
    result = reshaped(result, batch, maps, *places)
    return result if bias is None else result + along(bias, 1, x.ndim)


def _convolve_signal(x: Any, weights: Any, bias: Any, axis: Axis) -> Any:
    """A signal may have very few positions, so the product runs along the maps instead. With the
    channels last, each window is one run of memory."""
    maps, channels, width = weights.shape
    depth = width * channels
    matrix = prepared(lambda w: reshaped(permuted(w, (2, 1, 0)), depth, maps), weights)
    windows = _slid(padded(moved(x, 1, 2), {1: (axis.before, axis.after)}), [axis], 1)
    batch, places = windows.shape[:2]
    result = emit("matmul", reshaped(moved(windows, 3, 2), batch * places, depth), matrix)
    return moved(reshaped(result if bias is None else result + bias, batch, places, maps), 2, 1)


@operator("ConvInteger")
def convolve_integers(
    x: Array, weights: Array, x_zero: Operand = None, zero: Operand = None, **options: Any
) -> Any:
    zero = None if zero is None else along(flat(zero), 0, weights.ndim)
    return convolve(offset(x, x_zero), offset(weights, zero), **options)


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


def _overlaid(blocks: Any, axes: list[Axis], sizes: Sequence[Any]) -> Any:
    """Add up windows, given as (batch, channels, place in the window, positions...)."""
    image = enp.zeros((*blocks.shape[:2], *sizes), blocks.dtype)

    def add(place: Any) -> None:
        view, offsets = image, unravelled(place, [axis.width for axis in axes])
        for i, (axis, at) in enumerate(zip(axes, offsets, strict=True)):
            start = at * axis.dilation
            stop = start + (blocks.size_of(3 + i) - 1) * axis.stride + 1
            view = sliced(view, 2 + i, start, stop, axis.stride)
        emit("store", view, view + blocks[:, :, place])

    loop(add, count=blocks.size_of(2))
    return padded(image, {2 + i: (-axis.before, -axis.after) for i, axis in enumerate(axes)})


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
    require(x.ndim == weights.ndim > 2, ValueError, "the input and the kernel differ in rank")
    (batch, channels, *places), (_, maps, *widths) = x.shape, weights.shape
    _check_kernel(widths, kernel_shape)
    axes, sizes = _axes(widths, strides, dilations, pads), []
    for i, axis in enumerate(axes):
        extra = output_padding[i] if output_padding else 0
        sizes.append((places[i] - 1) * axis.stride + axis.span + extra)
        if output_shape or _is_same(auto_pad):
            wanted = output_shape[i - len(axes)] if output_shape else places[i] * axis.stride
            axes[i] = _shared_out(axis, sizes[i] - wanted, auto_pad)
    matrices = reshaped(weights, group, channels // group, maps * product(widths))
    columns = reshaped(x, batch, group, channels // group, product(places))
    blocks = emit("matmul", moved(matrices, 1, 2), columns)
    result = _overlaid(reshaped(blocks, batch, group * maps, product(widths), *places), axes, sizes)
    return result if bias is None else result + along(bias, 1, x.ndim)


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
    axes, count = _axes(widths, strides, dilations, pads), product(widths)
    sizes = [axis.before + size + axis.after for axis, size in zip(axes, image, strict=True)]
    places = [(size - axis.span) // axis.stride + 1 for axis, size in zip(axes, sizes, strict=True)]
    return _overlaid(reshaped(x, x.size_of(0), x.size_of(1) // count, count, *places), axes, sizes)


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
            axes = _fitted(x, _axes(kernel_shape, strides, dilations, pads), auto_pad, ceil_mode)
            return pool(x, axes, **options, **({"locates": True} if any(outputs[1:]) else {}))

    return register


def _pooled(op: str, x: Any, axes: list[Axis]) -> Any:
    windows = _slid(x, axes)
    return reduced(op, windows, _last(windows, len(axes)))


@_pooling("MaxPool")
def _pool_largest(x: Any, axes: list[Axis], storage_order: int = 0, locates: bool = False) -> Any:
    filled = _padded(x, axes, lowest(x.dtype))
    largest = _pooled("maximum", filled, axes)
    if not locates:
        return largest

    def rows(array: Any) -> Any:
        return reshaped(_slid(array, axes), *largest.shape, product(axis.width for axis in axes))

    order = (0, 1, *range(x.ndim - 1, 1, -1)) if storage_order else range(x.ndim)
    places = permuted(reshaped(iota(count_of(x)), *permuted(x, order).shape), order)
    places, candidates = rows(_padded(places, axes, -1)), rows(filled)
    is_best = (candidates == expanded(largest, x.ndim)) | emit("isnan", candidates)
    first = enp.argmax(is_best & (places >= 0), -1, keepdims=True)
    return largest, enp.take_along_axis(places, first, -1)[..., 0]


@_pooling("AveragePool")
def _pool_mean(x: Any, axes: list[Axis], count_include_pad: int = 0) -> Any:
    counted = _padded(enp.ones((1, 1, *x.shape[2:]), x.dtype), axes, bool(count_include_pad))
    return _pooled("add", _padded(x, axes, 0), axes) / _pooled("add", counted, axes)


@_pooling("LpPool")
def _pool_length(x: Any, axes: list[Axis], p: int = 2) -> Any:
    windows = _slid(_padded(x, axes, 0), axes)
    return as_dtype(norm(windows, _last(windows, len(axes)), p), x.dtype)


@operator("GlobalAveragePool")
def _global_mean(x: Array) -> Any:
    return enp.mean(x, _last(x, x.ndim - 2), keepdims=True)


@operator("GlobalMaxPool")
def _global_largest(x: Array) -> Any:
    return enp.max(x, _last(x, x.ndim - 2), keepdims=True)


@operator("GlobalLpPool")
def _global_length(x: Array, *, p: int = 2) -> Any:
    axes = _last(x, x.ndim - 2)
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
    pairs = zip(_axes(kernel_shape, strides, None, pads), x.shape[2:], strict=True)
    sizes = [(n - 1) * axis.stride + axis.width - axis.before - axis.after for axis, n in pairs]
    result = enp.zeros(output_shape or (*x.shape[:2], *sizes), x.dtype)
    emit("scatter", flat(result), x, as_dtype(places, INT), attrs=(-1,))
    return result
