"""The operators of layers: convolution, pooling, norms, lookups and resampling."""

from __future__ import annotations

from collections.abc import Callable

from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._operators.table import (
    Constant,
    Constants,
    Dtype,
    Number,
    Numbers,
    Tensor,
    operator,
)
from eddy.paddle._ops import activations, elementwise, networks, random, windows
from eddy.staging import Array, Staged, is_static


def _format(x: Tensor, given: str) -> str:
    """Return the name of a layout for this rank. Files may name that of another."""
    space = {3: "L", 4: "HW", 5: "DHW"}[x.ndim]
    return f"N{space}C" if given.endswith("C") else f"NC{space}"


def _channel_axis(x: Tensor, layout: str) -> int:
    return x.ndim - 1 if layout.endswith("C") or x.ndim == 1 else 1


def _by_channel(values: Tensor, x: Tensor, layout: str) -> Staged:
    return xp.reshape(values, (-1,) + (1,) * (x.ndim - 1 - _channel_axis(x, layout)))


def _padding(paddings: list[int], algorithm: str) -> Staged:
    return list(paddings) if algorithm in ("EXPLICIT", "") else algorithm


def _for_rank(x: Tensor, name: str) -> Staged:
    return getattr(windows, name.format(x.ndim - 2))


@operator("conv2d conv3d depthwise_conv2d", gives="Output")
def convolution(
    input: Tensor,
    filter: Tensor,
    *,
    bias: Tensor = None,
    strides: list[int],
    paddings: list[int],
    padding_algorithm: str = "EXPLICIT",
    dilations: Constants = (),
    groups: int = 1,
    data_format: str = "NCHW",
) -> Staged:
    return _for_rank(input, "conv{}d")(
        input,
        filter,
        bias,
        stride=strides,
        padding=_padding(paddings, padding_algorithm),
        dilation=dilations or 1,
        groups=max(groups, 1),
        data_format=_format(input, data_format),
    )


@operator("conv2d_transpose conv3d_transpose depthwise_conv2d_transpose", gives="Output", x="Input")
def transposed_convolution(
    x: Tensor,
    filter: Tensor,
    output_size: Numbers = (),
    *,
    bias: Tensor = None,
    strides: list[int],
    paddings: list[int],
    output_padding: Constants = (),
    padding_algorithm: str = "EXPLICIT",
    dilations: Constants = (),
    groups: int = 1,
    data_format: str = "NCHW",
) -> Staged:
    return _for_rank(x, "conv{}d_transpose")(
        x,
        filter,
        bias,
        stride=strides,
        padding=_padding(paddings, padding_algorithm),
        output_padding=0 if output_size else output_padding or 0,
        dilation=dilations or 1,
        groups=max(groups, 1),
        output_size=output_size or None,
        data_format=_format(x, data_format),
    )


@operator("pool2d pool3d", kernel_size="ksize")
def pool(
    x: Tensor,
    kernel_size: Constants,
    *,
    pooling_type: str,
    strides: Constants = (),
    paddings: Constants = (),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Staged:
    if pooling_type not in ("max", "avg"):
        raise ValueError(f"there is no pooling of the type {pooling_type!r}")
    channels = _channel_axis(x, data_format)
    images = xp.moveaxis(x, channels, 1)
    if global_pooling or adaptive:
        sizes = 1 if global_pooling else kernel_size
        pooled = _for_rank(x, f"adaptive_{pooling_type}_pool{{}}d")(images, sizes)
    else:
        more = {"exclusive": exclusive} if pooling_type == "avg" else {}
        padding = _padding(paddings, padding_algorithm)
        function = _for_rank(x, f"{pooling_type}_pool{{}}d")
        pooled = function(images, kernel_size, strides, padding, ceil_mode=ceil_mode, **more)
    return xp.moveaxis(pooled, 1, channels)


@operator("max_pool2d_with_index max_pool3d_with_index", gives="Out Mask", kernel_size="ksize")
def pool_with_index(
    x: Tensor,
    *,
    kernel_size: Constants,
    strides: Constants = (),
    paddings: Constants = (),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
    dilations: Constants = (),
) -> Staged:
    unsupported("max_pool", dilations=any(each != 1 for each in dilations))
    if global_pooling or adaptive:
        sizes = 1 if global_pooling else kernel_size
        return tuple(_for_rank(x, "adaptive_max_pool{}d")(x, sizes, return_mask=True))
    function = _for_rank(x, "max_pool{}d")
    return tuple(function(x, kernel_size, strides, paddings, return_mask=True, ceil_mode=ceil_mode))


@operator("batch_norm sync_batch_norm", gives="Y", ignores="momentum MomentumTensor")
def batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor = None,
    bias: Tensor = None,
    *,
    is_test: bool = False,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    data_layout: str = "",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
) -> Staged:
    training = not (use_global_stats or is_test and not trainable_statistics)
    channels = _channel_axis(x, data_layout or data_format)
    settings = {"training": training, "momentum": 1.0, "epsilon": epsilon, "channels": channels}
    return networks._batch_norm(x, mean, variance, scale, bias, **settings)[0]


@operator("affine_channel")
def affine_channel(x: Tensor, scale: Tensor, bias: Tensor, *, data_layout: str = "NCHW") -> Staged:
    return x * _by_channel(scale, x, data_layout) + _by_channel(bias, x, data_layout)


@operator("layer_norm", gives="Y")
def layer_norm(
    x: Tensor,
    scale: Tensor = None,
    bias: Tensor = None,
    *,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
) -> Staged:
    return networks.layer_norm(x, x.shape[begin_norm_axis:], scale, bias, epsilon)


@operator("group_norm", gives="Y", data_format="data_layout")
def group_norm(
    x: Tensor,
    scale: Tensor = None,
    bias: Tensor = None,
    *,
    epsilon: float = 1e-5,
    groups: int,
    data_format: str = "NCHW",
) -> Staged:
    return networks.group_norm(x, groups, epsilon, scale, bias, _format(x, data_format))


@operator("instance_norm", gives="Y")
def instance_norm(
    x: Tensor, scale: Tensor = None, bias: Tensor = None, *, epsilon: float = 1e-5
) -> Staged:
    return networks.instance_norm(x, weight=scale, bias=bias, eps=epsilon)


@operator("lrn")
def local_response_norm(
    x: Tensor,
    *,
    n: int = 5,
    k: float = 2.0,
    alpha: float = 1e-4,
    beta: float = 0.75,
    data_format: str = "NCHW",
) -> Staged:
    """This operator sums the squares, where the function takes their mean."""
    return networks.local_response_norm(x, n, alpha * n, beta, k, _format(x, data_format))


@operator("prelu")
def prelu(x: Tensor, alpha: Tensor, *, data_format: str = "NCHW", mode: str = "all") -> Staged:
    if mode == "channel":
        return activations.leaky_relu(x, _by_channel(alpha, x, data_format))
    return activations.leaky_relu(x, xp.reshape(alpha, x.shape[1:] if mode == "element" else ()))


@operator("dropout", p="dropout_prob", mode="dropout_implementation")
def dropout(
    x: Tensor,
    seed: Tensor = None,
    p: Constant = 0.5,
    *,
    is_test: bool = False,
    mode: str = "downgrade_in_infer",
    fix_seed: bool = False,
    state: Tensor,
) -> Staged:
    unsupported("dropout", seed=not is_test and (fix_seed or isinstance(seed, Array)))
    return random._dropout(state, x, p, None, not is_test and p > 0, mode == "upscale_in_train")


@operator("embedding", "lookup_table_v2", ignores="remote_prefetch", x="Ids", weight="W")
def embedding(x: Tensor, weight: Tensor, *, padding_idx: int = -1) -> Staged:
    return networks.embedding(x, weight, None if padding_idx < 0 else padding_idx)


@operator("", "lookup_table", ignores="remote_prefetch entry entry_config table_class")
def lookup_table(ids: Tensor, w: Tensor, *, padding_idx: int = -1) -> Staged:
    return embedding(xp.squeeze(ids, -1), w, padding_idx=padding_idx)


@operator("one_hot", "one_hot_v2", num_classes="depth")
def one_hot(x: Tensor, num_classes: Number, *, dtype: Dtype = None) -> Staged:
    return elementwise.cast(networks.one_hot(x, num_classes), dtype)


@operator("", "one_hot")
def one_hot_of_column(x: Tensor, depth: Number, *, dtype: Dtype = None) -> Staged:
    return one_hot(xp.squeeze(x, -1), depth, dtype=dtype)


@operator("sequence_mask", gives="Y")
def sequence_mask(x: Tensor, max_len: Number = -1, *, out_dtype: Dtype = None) -> Staged:
    is_open = is_static(max_len) and max_len < 0
    return networks.sequence_mask(x, None if is_open else max_len, out_dtype or "int64")


@operator("pad")
def pad(x: Tensor, pad_value: Constant = 0.0, *, paddings: Constants) -> Staged:
    return networks.pad(x, paddings, value=pad_value)


@operator("pad3d", pad_value="value")
def pad3d(
    x: Tensor,
    paddings: Constants,
    *,
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCDHW",
) -> Staged:
    return networks.pad(x, paddings, mode, pad_value, data_format=_format(x, data_format))


@operator("", "pad2d")
def pad2d(
    x: Tensor,
    paddings: Constants,
    *,
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCHW",
) -> Staged:
    mode = "replicate" if mode == "edge" else mode
    widths = [*paddings[2:], *paddings[:2]]
    return pad3d(x, widths, mode=mode, pad_value=pad_value, data_format=data_format)


def _interpolation(recomputes_scale: bool) -> Callable[..., Staged]:
    def interpolate(
        x: Tensor,
        out_size: Numbers = (),
        sizes: Numbers = (),
        scale: Constants = (),
        *,
        data_format: str = "NCHW",
        out_d: int = 0,
        out_h: int = 0,
        out_w: int = 0,
        interp_method: str,
        align_corners: bool = True,
        align_mode: int = 1,
    ) -> Staged:
        count, sizes = x.ndim - 2, sizes or out_size
        if not sizes and min(scale, default=0) <= 0:
            sizes = [out_d, out_h, out_w][-count:]
        settings = interp_method, align_corners, align_mode, recomputes_scale
        factors = [*scale * count][:count]
        return windows.resampled(x, sizes or None, factors, _format(x, data_format), *settings)

    return interpolate


for _kind in ("nearest", "linear", "bilinear", "trilinear", "bicubic"):
    for _pir, _legacy in ((f"{_kind}_interp", f"{_kind}_interp_v2"), ("", f"{_kind}_interp")):
        operator(_pir, _legacy, sizes="SizeTensor", data_format="data_layout")(
            _interpolation(recomputes_scale=not _pir)
        )


def _regrouped(x: Tensor, layout: str, split: Staged, order: Staged, merged: Staged) -> Staged:
    """Reshape, transpose and reshape, with the channels first."""
    channels = _channel_axis(x, layout)
    parts = xp.reshape(xp.moveaxis(x, channels, 1), (x.shape[0], *split))
    return xp.moveaxis(xp.reshape(xp.transpose(parts, order), (x.shape[0], *merged)), 1, channels)


def _image_sizes(x: Tensor, layout: str) -> Staged:
    return xp.moveaxis(x, _channel_axis(x, layout), 1).shape[1:]


@operator("channel_shuffle", "channel_shuffle shuffle_channel", groups="group")
def channel_shuffle(x: Tensor, *, groups: int, data_format: str = "NCHW") -> Staged:
    c, h, w = _image_sizes(x, data_format)
    return _regrouped(x, data_format, (groups, c // groups, h, w), (0, 2, 1, 3, 4), (c, h, w))


@operator("pixel_shuffle")
def pixel_shuffle(x: Tensor, *, upscale_factor: int, data_format: str = "NCHW") -> Staged:
    (c, h, w), r = _image_sizes(x, data_format), upscale_factor
    split, merged = (c // r**2, r, r, h, w), (c // r**2, h * r, w * r)
    return _regrouped(x, data_format, split, (0, 1, 4, 2, 5, 3), merged)
