"""What layers compute."""

from __future__ import annotations

import math
from typing import Any

from eddy.paddle._base import dtypes, modes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.tensors import integer
from eddy.paddle._ops.dispatch import Input, Shape, op, overwrite
from eddy.paddle._ops.elementwise import clip
from eddy.paddle._ops.linalg import matmul
from eddy.paddle._ops.reductions import norm
from eddy.staging import as_dtype, check, constant, emit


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


def _affine(x: Any, weight: Any, bias: Any, shape: Any) -> Any:
    x = x if weight is None else x * xp.reshape(weight, shape)
    return x if bias is None else x + xp.reshape(bias, shape)


def _moments(x: Any, axes: tuple[int, ...]) -> tuple[Any, Any]:
    mean = xp.mean(x, axis=axes, keepdims=True)
    return mean, xp.mean((x - mean) * (x - mean), axis=axes, keepdims=True)


@op
def layer_norm(
    x: Input, normalized_shape: Any, weight: Input = None, bias: Input = None, epsilon: float = 1e-5
) -> Any:
    shape = tuple(as_list(normalized_shape))
    for size, expected in zip(x.shape[-len(shape) :], shape, strict=True):
        check(size == expected, ValueError, "layer_norm: a size is {}, not {}", size, expected)
    mean, variance = _moments(x, tuple(range(-len(shape), 0)))
    return _affine((x - mean) / emit("sqrt", variance + epsilon), weight, bias, shape)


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
    shape = tuple(-1 if axis == channels else 1 for axis in range(x.ndim))
    running = [emit("stop_gradient", each) for each in (running_mean, running_var)]

    def normalized(mean: Any, variance: Any) -> Any:
        return _affine((x - mean) / emit("sqrt", variance + epsilon), weight, bias, shape)

    if not training:
        return normalized(*(xp.reshape(each, shape) for each in running)), *running
    moments = _moments(x, tuple(axis for axis in range(x.ndim) if axis != channels))
    found = (xp.reshape(emit("stop_gradient", each), -1) for each in moments)
    updated = [a * momentum + b * (1 - momentum) for a, b in zip(running, found, strict=True)]
    is_lone = xp.size(x) == x.shape[channels]  # Paddle passes one sample through as it is
    pairs = zip((x, *running), (normalized(*moments), *updated), strict=True)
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


def _padded(x: Any, widths: Any, value: float) -> Any:
    if not any(map(any, widths)):
        return x
    sizes = [size + low + high for size, (low, high) in zip(x.shape, widths, strict=True)]
    made = emit("full", as_dtype(value, x.dtype), *sizes)
    inside = (slice(low, low + size) for size, (low, _) in zip(x.shape, widths, strict=True))
    made[tuple(inside)] = x
    return made


@op
def pad(
    x: Input, pad: Any, mode: str = "constant", value: float = 0.0, data_format: Any = None
) -> Any:
    unsupported("pad", mode=mode != "constant", pad=min(pad, default=0) < 0)
    widths = list(zip(pad[::2], pad[1::2], strict=True))
    if len(widths) < x.ndim:  # the last axis comes first
        ends_in_channels = len(widths) == x.ndim - 2 and (data_format or "").upper().endswith("C")
        widths = widths[::-1] + [(0, 0)] * ends_in_channels
        widths = [(0, 0)] * (x.ndim - len(widths)) + widths
    return _padded(x, widths, value if x.dtype.kind == "f" else int(value))


def _patches(x: Any, size: Any, stride: Any, padding: Any, fill: float, dilation: Any = 1) -> Any:
    """Return the windows of NCHW images, with the axes N, C, H, W, window rows, window columns."""
    unsupported("a 2-D window", padding=isinstance(padding, str))
    x = _padded(x, [(0, 0), (0, 0), *((each, each) for each in pair(padding))], fill)
    for axis, width, gap in zip((2, 3), size, pair(dilation), strict=True):
        x = emit("window", x, (width - 1) * gap + 1, attrs=(axis,))
    steps = (slice(None, None, step) for step in (*pair(stride), *pair(dilation)))
    return x[:, :, *steps]


@op
def conv2d(
    x: Input,
    weight: Input,
    bias: Input = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NCHW",
) -> Any:
    unsupported("conv2d", data_format=data_format != "NCHW")
    patches = _patches(x, weight.shape[2:], stride, padding, 0, dilation)
    count, _, height, width = patches.shape[:4]
    depth = math.prod(weight.shape[1:])
    columns = xp.reshape(xp.transpose(patches, (0, 1, 4, 5, 2, 3)), (count, groups, depth, -1))
    product = matmul(xp.reshape(weight, (groups, -1, depth)), columns)
    result = xp.reshape(product, (count, weight.shape[0], height, width))
    return _affine(result, None, bias, (-1, 1, 1))


@op
def max_pool2d(x: Input, kernel_size: Any, stride: Any = None, padding: Any = 0) -> Any:
    patches = _patches(x, pair(kernel_size), stride or kernel_size, padding, -math.inf)
    flat = xp.reshape(patches, (*patches.shape[:4], -1))
    # Through the position, so that only the first of equal elements gets a gradient.
    return xp.take_along_axis(flat, xp.argmax(flat, axis=-1, keepdims=True), -1)[..., 0]


@op
def avg_pool2d(
    x: Input, kernel_size: Any, stride: Any = None, padding: Any = 0, *, exclusive: bool = True
) -> Any:
    def total(images: Any) -> Any:
        patches = _patches(images, pair(kernel_size), stride or kernel_size, padding, 0)
        return xp.sum(patches, axis=(4, 5))

    if exclusive:
        return total(x) / total(xp.ones((1, 1, *x.shape[2:]), dtype=x.dtype))
    return total(x) / math.prod(pair(kernel_size))
