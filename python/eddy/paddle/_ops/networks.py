"""What layers compute."""

from __future__ import annotations

from typing import Any

from eddy.nn import norms
from eddy.nn.windows import last_axes, padded
from eddy.paddle._base import dtypes, modes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.tensors import integer
from eddy.paddle._ops.dispatch import Input, Shape, op, overwrite
from eddy.paddle._ops.elementwise import clip
from eddy.paddle._ops.linalg import matmul
from eddy.paddle._ops.reductions import norm
from eddy.paddle._ops.slopes import stopped
from eddy.paddle._ops.windows import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    channels_first,
    conv1d,
    conv1d_transpose,
    conv2d,
    conv2d_transpose,
    conv3d,
    conv3d_transpose,
    interpolate,
    max_pool1d,
    max_pool2d,
    max_pool3d,
)
from eddy.staging import as_dtype, check, constant, emit

WINDOWED = {
    each.__name__: each
    for each in (
        adaptive_avg_pool1d,
        adaptive_avg_pool2d,
        adaptive_avg_pool3d,
        adaptive_max_pool1d,
        adaptive_max_pool2d,
        adaptive_max_pool3d,
        avg_pool1d,
        avg_pool2d,
        avg_pool3d,
        conv1d,
        conv1d_transpose,
        conv2d,
        conv2d_transpose,
        conv3d,
        conv3d_transpose,
        interpolate,
        max_pool1d,
        max_pool2d,
        max_pool3d,
    )
}


@op
def linear(x: Input, weight: Input, bias: Input = None) -> Any:
    product = matmul(x, weight)
    return product if bias is None else product + bias


@op
def embedding(x: Input, weight: Input, padding_idx: int | None = None, sparse: bool = False) -> Any:
    unsupported("embedding", max_norm=not isinstance(sparse, bool | None))  # it has that position
    if x.dtype.kind not in "iu":
        raise TypeError(f"embedding takes integer ids, not {x.dtype}")
    check(xp.all(x >= 0), ValueError, "embedding: an id is negative")
    rows = xp.take(weight, x, axis=0)
    if padding_idx is None:
        return rows
    return emit("select", xp.expand_dims(x == padding_idx % weight.shape[0], -1), 0, rows)


@op
def one_hot(x: Input, num_classes: Shape) -> Any:
    count = integer(num_classes)
    check(xp.all((x >= 0) & (x < count)), ValueError, "one_hot: a class is not below {}", count)
    return as_dtype(xp.expand_dims(x, -1) == xp.arange(count), dtypes.to_numpy("float32"))


@op
def sequence_mask(x: Input, maxlen: Shape = None, dtype: Any = "int64") -> Any:
    positions = xp.arange(integer(xp.max(x) if maxlen is None else maxlen))
    return as_dtype(positions < xp.expand_dims(x, -1), dtypes.to_numpy(dtype))


@op
def normalize(x: Input, p: float = 2, axis: int = 1, epsilon: float = 1e-12) -> Any:
    return x / clip(norm(x, p, axis, True), epsilon)


@op
def cosine_similarity(x1: Input, x2: Input, axis: int = 1, eps: float = 1e-8) -> Any:
    x1, x2 = xp.broadcast_arrays(x1, x2)
    lengths = xp.sum(x1 * x1, axis=axis) * xp.sum(x2 * x2, axis=axis)
    return xp.sum(x1 * x2, axis=axis) / emit("sqrt", clip(lengths, eps * eps))


def _floats(x: Any) -> Any:
    if x.dtype.kind != "f":
        raise TypeError(f"a norm takes floats, not {x.dtype}")
    return x


def _trailing(name: str, x: Any, normalized_shape: Any, *parameters: Any) -> tuple[Any, ...]:
    """Return the axes that a norm covers, and its parameters in their shape."""
    shape = tuple(as_list(normalized_shape))
    for size, expected in zip(x.shape[-len(shape) :], shape, strict=True):
        check(size == expected, ValueError, name + ": a size is {}, not {}", size, expected)
    shaped = (None if each is None else xp.reshape(each, shape) for each in parameters)
    return last_axes(x, len(shape)), *shaped


@op
def layer_norm(
    x: Input, normalized_shape: Any, weight: Input = None, bias: Input = None, epsilon: float = 1e-5
) -> Any:
    axes, weight, bias = _trailing("layer_norm", x, normalized_shape, weight, bias)
    return norms.affine(norms.standardised(_floats(x), axes, epsilon)[0], weight, bias)


@op
def group_norm(
    x: Input,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Input = None,
    bias: Input = None,
    data_format: str = "NCHW",
) -> Any:
    x, restore = channels_first(_floats(x), data_format)
    return restore(norms.group_norm(x, num_groups, weight, bias, epsilon))


@op
def instance_norm(
    x: Input,
    running_mean: Input = None,
    running_var: Input = None,
    weight: Input = None,
    bias: Input = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
) -> Any:
    """As in Paddle, the running statistics and their momentum have no effect."""
    is_last = not data_format.startswith("NC")  # which Paddle ignores
    unsupported("instance_norm", use_input_stats=not use_input_stats, data_format=is_last)
    return norms.instance_norm(_floats(x), weight, bias, eps)


@op
def local_response_norm(
    x: Input,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
) -> Any:
    x, restore = channels_first(_floats(x), data_format)
    return restore(norms.response_norm(x, size // 2, (size - 1) // 2, alpha, beta, k))


@op
def prelu(x: Input, weight: Input, data_format: str = "NCHW") -> Any:
    if weight.ndim > 1:
        raise ValueError(f"prelu: the weight has {weight.ndim} axes, not 0 or 1")
    if not weight.ndim or x.ndim < 2:
        check(xp.size(weight) == 1, ValueError, "prelu: there are no channels for the weights")
        return emit("select", x > 0, x, x * xp.reshape(weight, ()))
    x, restore = channels_first(x, data_format)
    fits = (weight.shape[0] == 1) | (weight.shape[0] == x.shape[1])
    check(fits, ValueError, "prelu: {} weights for {} channels", weight.shape[0], x.shape[1])
    return restore(emit("select", x > 0, x, norms.channel_affine(x, weight, None)))


@op
def _batch_norm(
    x: Input,
    running_mean: Input,
    running_var: Input,
    weight: Input = None,
    bias: Input = None,
    *,
    training: bool,
    momentum: float,
    epsilon: float,
    channels: int,
) -> Any:
    mean, variance = running = tuple(map(stopped, (running_mean, running_var)))
    if not training:
        factor = norms.batch_factor(variance, weight, epsilon)
        return norms.batch_norm(_floats(x), mean, factor, bias, channels), *running
    settings = (mean, variance), momentum, epsilon, channels
    result, *updated = norms.training_batch_norm(_floats(x), weight, bias, *settings)
    is_lone = xp.size(x) == x.shape[channels]  # Paddle passes one sample through as it is
    pairs = zip((x, *running), (result, *map(stopped, updated)), strict=True)
    return tuple(emit("select", is_lone, old, new) for old, new in pairs)


def batch_norm(
    x: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Any:
    running = running_mean, running_var
    if use_global_stats is not None:
        training = not constant(use_global_stats, "`use_global_stats`")
    training = constant(training, "`training`")
    channels = 1 if data_format.startswith("NC") else x.ndim - 1
    settings = {"momentum": momentum, "epsilon": epsilon, "channels": channels}
    result, *updated = _batch_norm(x, *running, weight, bias, training=training, **settings)
    if training:
        with modes.setting(modes.tracks_gradients, False):
            for target, value in zip(running, updated, strict=True):
                overwrite(target, value)
    return result


def pair(value: Any) -> tuple[int, int]:
    first, second = (value, value) if isinstance(value, int) else value
    return first, second


_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@op
def pad(
    x: Input, pad: Any, mode: str = "constant", value: float = 0.0, data_format: Any = None
) -> Any:
    if mode != "constant" and mode not in _PAD_MODES:
        raise ValueError(f"pad: the mode is 'constant' or one of {list(_PAD_MODES)}, not {mode!r}")
    unsupported("pad", pad=min(pad, default=0) < 0)
    widths = list(zip(pad[::2], pad[1::2], strict=True))
    if len(widths) < x.ndim:  # the last axis comes first
        ends_in_channels = len(widths) == x.ndim - 2 and (data_format or "").upper().endswith("C")
        widths = widths[::-1] + [(0, 0)] * ends_in_channels
        widths = [(0, 0)] * (x.ndim - len(widths)) + widths
    elif mode != "constant":
        raise ValueError(f"pad: the mode {mode!r} pads only the spatial axes")
    by_axis = dict(enumerate(widths))
    if mode == "constant":
        return padded(x, by_axis, constant_values=value if x.dtype.kind == "f" else int(value))
    for size, width in zip(x.shape, map(max, widths), strict=True) if mode == "reflect" else ():
        check(width < size, ValueError, "pad: cannot reflect {} of {} elements", width, size)
    return padded(x, by_axis, mode=_PAD_MODES[mode])
