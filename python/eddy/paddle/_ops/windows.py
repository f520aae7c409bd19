"""Convolution, pooling and interpolation: Paddle's arguments, as the axes of eddy.nn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eddy.nn import convolution, pooling, resampling
from eddy.nn.windows import Axis, window_axes, with_sizes
from eddy.numpy.arguments import product, require
from eddy.numpy.creation import iota
from eddy.numpy.shapes import moved, picked, reshaped
from eddy.paddle._base import dtypes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.tensors import integer
from eddy.paddle._ops.dispatch import Input, Shape, op
from eddy.staging import FLOAT, INT, Array, Staged, as_dtype, as_number, constant, emit

_SPATIAL = {1: "L", 2: "HW", 3: "DHW"}
FLOAT32 = resampling.FLOAT32


def _ends_in_channels(data_format: str) -> bool:
    spatial = ("", "W", *_SPATIAL.values())
    if data_format.upper() not in {form for s in spatial for form in (f"NC{s}", f"N{s}C")}:
        raise ValueError(f"the data_format {data_format!r} is not one such as 'NCHW' or 'NHWC'")
    return not data_format.upper().startswith("NC")


def channels_first(x: Staged, data_format: str) -> tuple[Staged, Callable[[Staged], Staged]]:
    """Return an image as eddy.nn takes it, and the function that lays a result out as it was."""
    if not _ends_in_channels(data_format):
        return x, lambda result: result
    return moved(x, x.ndim - 1, 1), lambda result: emit("copy", moved(result, 1, -1))


def _image(x: Staged, rank: int, data_format: str) -> tuple[Staged, Callable[[Staged], Staged]]:
    if x.ndim != rank + 2:
        raise ValueError(f"the input needs {rank + 2} axes, but has {x.ndim}")
    if len(data_format) != rank + 2:
        raise ValueError(f"the data_format {data_format!r} does not have {rank + 2} axes")
    return channels_first(x, data_format)


def _each(value: Any, rank: int, name: str) -> list[Staged]:
    """Return an argument that has one number for all spatial axes, or one for each."""
    if isinstance(value, Array) and value.ndim:
        value = [
            picked(value, 0, i)
            for i in range(constant(value.size_of(0), f"the length of `{name}`"))
        ]
    given = list(value) if isinstance(value, (list, tuple)) else [value] * rank
    if len(given) != rank:
        raise ValueError(f"`{name}` needs {rank} numbers, not {len(given)}")
    return given


def _pads(padding: Any, rank: int, data_format: str) -> list[int]:
    """Return the padding before each axis, and then that after each."""
    given = list(padding) if isinstance(padding, (list, tuple)) else [padding] * rank
    if len(given) == rank + 2 and isinstance(given[0], (list, tuple)):
        unpadded = [given.pop(-1 if _ends_in_channels(data_format) else 1), given.pop(0)]
        if any(map(any, unpadded)):
            raise ValueError("samples and channels cannot be padded")
        given = [width for pair in given for width in pair]
    if len(given) not in (rank, 2 * rank) or min(given) < 0:
        raise ValueError(f"{padding} is no padding for {rank} spatial axes")
    return given * 2 if len(given) == rank else given[::2] + given[1::2]


def _axes(
    x: Staged, widths: Sequence[Staged], stride: Any, padding: Any, dilation: Any, data_format: str
) -> list[Axis]:
    rank = len(widths)
    steps = _each(stride, rank, "stride"), _each(dilation, rank, "dilation")
    if not isinstance(padding, str):
        return window_axes(widths, *steps, _pads(padding, rank, data_format))
    if padding.upper() == "VALID":
        return window_axes(widths, *steps)
    if padding.upper() != "SAME":
        raise ValueError(f"a padding is 'SAME', 'VALID' or numbers, not {padding!r}")
    undilated = window_axes(widths, steps[0])  # Paddle drops the dilation here
    return [axis.same(size) for axis, size in with_sizes(undilated, x)]


def _filter_axes(x: Staged, weight: Staged, *settings: Any) -> list[Axis]:
    if weight.ndim != x.ndim:
        raise ValueError(f"the weight needs {x.ndim} axes, but has {weight.ndim}")
    return _axes(x, weight.shape[2:], *settings)


def _convolution(rank: int) -> Any:
    def conv(
        x: Input,
        weight: Input,
        bias: Input = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        data_format: str = f"NC{_SPATIAL[rank]}",
    ) -> Any:
        x, restore = _image(x, rank, data_format)
        axes = _filter_axes(x, weight, stride, padding, dilation, data_format)
        bias = None if bias is None else xp.reshape(bias, -1)
        return restore(convolution.convolve(x, weight, bias, axes, groups))

    return op(conv, f"conv{rank}d")


def _transposed(
    rank: int,
    x: Staged,
    weight: Staged,
    bias: Staged,
    settings: tuple[Any, Any, Any, str],
    output_padding: Any,
    output_size: Any,
    groups: int,
) -> Staged:
    x, restore = _image(x, rank, settings[-1])
    axes, extras = _filter_axes(x, weight, *settings), _each(output_padding, rank, "output_padding")
    if output_size is not None and any(extras):
        raise ValueError("give `output_padding` or `output_size`, not both")
    for i, (axis, size) in enumerate(with_sizes(axes, x)):
        extra, room = extras[i], max(axis.stride, axis.dilation)
        if output_size is not None:
            wanted, room = integer(_each(output_size, rank, "output_size")[i]), axis.stride
            extra = wanted - (axis.reach_of(size) - axis.before - axis.after)
        fits = (extra >= 0) & (extra < room)
        require(fits, ValueError, "the output can grow by less than a stride, not by {}", extra)
        axes[i] = axis._replace(after=axis.after - extra)
    bias = None if bias is None else xp.reshape(bias, -1)
    return restore(convolution.convolve_transposed(x, weight, bias, axes, groups))


def _transposed_convolution(rank: int) -> Any:
    def conv_transpose(
        x: Input,
        weight: Input,
        bias: Input = None,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        dilation: Any = 1,
        output_size: Shape = None,
        data_format: str = f"NC{_SPATIAL[rank]}",
    ) -> Any:
        settings = stride, padding, dilation, data_format
        return _transposed(rank, x, weight, bias, settings, output_padding, output_size, groups)

    return op(conv_transpose, f"conv{rank}d_transpose")


conv1d, conv2d, conv3d = map(_convolution, (1, 2, 3))
conv1d_transpose, conv3d_transpose = map(_transposed_convolution, (1, 3))


@op
def conv2d_transpose(
    x: Input,
    weight: Input,
    bias: Input = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    output_size: Shape = None,
    data_format: str = "NCHW",
) -> Any:
    """Unlike the other two, it takes the dilation before the groups."""
    settings = stride, padding, dilation, data_format
    return _transposed(2, x, weight, bias, settings, output_padding, output_size, groups)


# ---- Pooling ----


def _pool_axes(
    x: Staged, kernel_size: Any, stride: Any, padding: Any, ceil_mode: bool, data_format: str
) -> list[Axis]:
    widths = _each(kernel_size, x.ndim - 2, "kernel_size")
    if min(widths) < 1:
        raise ValueError(f"`kernel_size` must be positive, not {kernel_size}")
    axes = _axes(x, widths, widths if stride is None else stride, padding, 1, data_format)
    if not ceil_mode:
        return axes
    if isinstance(padding, str) and padding.upper() == "VALID":
        raise ValueError("the padding 'VALID' does not go with `ceil_mode`")
    return [axis.rounded_up(size, starts_inside=False) for axis, size in with_sizes(axes, x)]


def _places(x: Staged) -> Staged:
    """Number the elements of each channel, as a mask does."""
    numbers = as_dtype(iota(product(x.shape[2:])), dtypes.to_numpy("int32"))
    return xp.broadcast_to(reshaped(numbers, *x.shape[2:]), x.shape)


def _max_pool(rank: int) -> Any:
    def max_pool(
        x: Input,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = f"NC{_SPATIAL[rank]}",
    ) -> Any:
        x, restore = _image(x, rank, data_format)
        axes = _pool_axes(x, kernel_size, stride, padding, ceil_mode, data_format)
        fill = np.finfo(x.dtype).min if x.dtype.kind == "f" else None
        largest = restore(pooling.max_pool(x, axes, fill))
        if return_mask and _ends_in_channels(data_format):
            raise ValueError("`return_mask` needs the channels first")
        return (largest, pooling.locate_maxima(x, axes, _places(x))) if return_mask else largest

    return op(max_pool, f"max_pool{rank}d")


def _mean_pool(rank: int) -> Any:
    def avg_pool(
        x: Input,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: Any = None,
        data_format: str = f"NC{_SPATIAL[rank]}",
    ) -> Any:
        x, restore = _image(x, rank, data_format)
        axes = _pool_axes(x, kernel_size, stride, padding, ceil_mode, data_format)
        # Paddle counts as much padding behind an axis as there is before it.
        counted = [(0, 0) if exclusive else (axis.before, axis.before) for axis in axes]
        means = pooling.mean_pool(x, axes, counted)
        if divisor_override is None:
            return restore(means)
        if divisor_override <= 0:
            raise ValueError(f"`divisor_override` must be positive, not {divisor_override}")
        return restore(means * product(axis.width for axis in axes) / divisor_override)

    return op(avg_pool, f"avg_pool{rank}d")


max_pool1d, max_pool2d, max_pool3d = map(_max_pool, (1, 2, 3))
avg_pool2d, avg_pool3d = map(_mean_pool, (2, 3))


@op
def avg_pool1d(
    x: Input,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
) -> Any:
    return _avg_pool1d(x, kernel_size, stride, padding, ceil_mode, exclusive)


_avg_pool1d = _mean_pool(1)


def _output_sizes(x: Staged, output_size: Any) -> list[Staged]:
    pairs = zip(_each(output_size, x.ndim - 2, "output_size"), x.shape[2:], strict=True)
    return [size if wanted is None else integer(wanted) for wanted, size in pairs]


def _adaptive_mean_pool(rank: int) -> Any:
    def pool(x: Input, output_size: Shape, data_format: str = f"NC{_SPATIAL[rank]}") -> Any:
        x, restore = _image(x, rank, data_format)
        return restore(pooling.adaptive_mean_pool(x, _output_sizes(x, output_size)))

    return op(pool, f"adaptive_avg_pool{rank}d")


def _adaptive_max_pool(rank: int) -> Any:
    def pool(x: Input, output_size: Shape, return_mask: bool = False) -> Any:
        x, _ = _image(x, rank, f"NC{_SPATIAL[rank]}")
        sizes = _output_sizes(x, output_size)
        if return_mask:
            return tuple(pooling.adaptive_max_pool(x, sizes, _places(x)))
        return pooling.adaptive_max_pool(x, sizes)[0]

    return op(pool, f"adaptive_max_pool{rank}d")


adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = map(_adaptive_mean_pool, (1, 2, 3))
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = map(_adaptive_max_pool, (1, 2, 3))


# ---- Interpolation ----

_RANKS = {"nearest": (2, 3), "linear": (1,), "bilinear": (2,), "trilinear": (3,), "bicubic": (2,)}
_RANKS["area"] = (1, 2, 3)


@dataclass
class _Resampling(resampling.Resampling):
    """Paddle steps by a ratio in float32, which is 0 for a single position."""

    aligns_corners: bool = False
    is_centred: bool = False

    def sources(self, size: Staged, count: Staged, scale: Staged, region: Staged) -> Staged:
        def single(number: Staged) -> Staged:
            return as_dtype(number, FLOAT32)

        if self.aligns_corners:
            ratio = single(size - 1) / single(count - 1)
        else:
            ratio = single(size) / single(count) if self.stretches else 1 / single(scale)
        ratio, at = emit("select", count > 1, ratio, single(0)), single(iota(count))
        return as_dtype(ratio * (at + 0.5) - 0.5 if self.is_centred else ratio * at, FLOAT)


@op
def interpolate(
    x: Input,
    size: Shape = None,
    scale_factor: Shape = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: Any = None,
    recompute_scale_factor: Any = None,
) -> Any:
    mode, rank = mode.lower(), x.ndim - 2
    if rank not in _RANKS.get(mode, ()):
        raise ValueError(f"interpolate: there is no mode {mode!r} for {x.ndim} axes")
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give either `size` or `scale_factor`")
    if align_mode not in (0, 1) or (align_corners and mode in ("nearest", "area")):
        raise ValueError(f"interpolate: this alignment does not go with the mode {mode!r}")
    unsupported("interpolate", recompute_scale_factor=recompute_scale_factor and size is not None)
    settings = mode, align_corners, align_mode, bool(recompute_scale_factor)
    return resampled(x, size, scale_factor, data_format or f"NC{_SPATIAL[rank]}", *settings)


def resampled(
    x: Staged,
    size: Any,
    scale_factor: Any,
    data_format: str,
    mode: str,
    align_corners: bool,
    align_mode: int,
    recomputes_scale: bool,
) -> Staged:
    """As interpolate. Fluid's files may also align the corners for the mode 'nearest'."""
    rank = x.ndim - 2
    x, restore = _image(x, rank, data_format)
    if size is None:
        scales = [as_dtype(each, FLOAT32) for each in _each(scale_factor, rank, "scale_factor")]
        pairs = zip(scales, x.shape[2:], strict=True)
        sizes = [as_number(scale * as_dtype(old, FLOAT32), INT) for scale, old in pairs]
    else:
        sizes = list(map(integer, _each(size, rank, "size")))
    for count in sizes:
        require(count > 0, ValueError, "interpolate: a size is {}", count)
    if mode == "area":
        return restore(pooling.adaptive_mean_pool(x, sizes))
    method = _Resampling(
        mode={"nearest": "nearest", "bicubic": "cubic"}.get(mode, "linear"),
        nearest_mode="round_prefer_ceil" if align_corners else "floor",
        aligns_corners=align_corners,
        is_centred=not align_corners
        and (mode == "bicubic" or ("linear" in mode and not align_mode)),
    )
    method.stretches = size is not None or recomputes_scale
    if method.stretches:
        scales = [new / old for new, old in zip(sizes, x.shape[2:], strict=True)]
    return restore(resampling.resized(x, method, range(2, x.ndim), scales, sizes, None))
