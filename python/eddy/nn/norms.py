"""Normalisation. Statistics are taken in float64, and a variance from the centred values, since a
difference of two mean squares cancels where the mean is large."""

from __future__ import annotations

import eddy.numpy as enp
from eddy.nn.windows import padded
from eddy.numpy.arguments import count_of, require
from eddy.numpy.shapes import along, reshaped
from eddy.staging import FLOAT, Staged, as_dtype, emit

Axes = tuple[int, ...]


def _mean_square(x: Staged, axes: Axes) -> Staged:
    return enp.mean(x * x, axes, keepdims=True)


def moments(x: Staged, axes: Axes) -> tuple[Staged, Staged, Staged]:
    """Return the centred values, the mean and the variance."""
    wide = as_dtype(x, FLOAT)
    mean = enp.mean(wide, axes, keepdims=True)
    centred = wide - mean
    return centred, mean, _mean_square(centred, axes)


def inverse_root(variance: Staged, epsilon: float) -> Staged:
    return 1 / emit("sqrt", as_dtype(variance, FLOAT) + epsilon)


def standardised(x: Staged, axes: Axes, epsilon: float) -> tuple[Staged, Staged, Staged]:
    """Return the result in the dtype of `x`, the mean and the variance."""
    centred, mean, variance = moments(x, axes)
    return as_dtype(centred * inverse_root(variance, epsilon), x.dtype), mean, variance


def affine(x: Staged, scale: Staged, bias: Staged) -> Staged:
    """Either parameter may be None."""
    x = x if scale is None else x * scale
    return x if bias is None else x + bias


def _by_channel(vector: Staged, x: Staged, axis: int) -> Staged:
    if vector is None:
        return None
    vector = as_dtype(vector, x.dtype)
    return along(vector, axis, x.ndim) if x.ndim > 1 else vector


def channel_affine(x: Staged, scale: Staged, bias: Staged, axis: int = 1) -> Staged:
    return affine(x, _by_channel(scale, x, axis), _by_channel(bias, x, axis))


def batch_factor(variance: Staged, scale: Staged, epsilon: float) -> Staged:
    return affine(inverse_root(variance, epsilon), scale, None)


def batch_norm(x: Staged, mean: Staged, factor: Staged, bias: Staged, axis: int = 1) -> Staged:
    """Normalise by given statistics. The factor is that of `batch_factor`."""
    wide = as_dtype(x, enp.result_type(x, mean))
    centred = as_dtype(wide - _by_channel(mean, wide, axis), x.dtype)
    return channel_affine(centred, factor, bias, axis)


def training_batch_norm(
    x: Staged,
    scale: Staged,
    bias: Staged,
    running: tuple[Staged, Staged],
    momentum: float,
    epsilon: float,
    axis: int = 1,
) -> tuple[Staged, ...]:
    """Normalise by the batch's own statistics. Return the new running mean and variance too."""
    standard, *found = standardised(x, tuple(a for a in range(x.ndim) if a != axis), epsilon)
    updated = (
        as_dtype(old * momentum + reshaped(new, *old.shape) * (1 - momentum), old.dtype)
        for old, new in zip(running, found, strict=True)
    )
    return channel_affine(standard, scale, bias, axis), *updated


def instance_norm(x: Staged, scale: Staged, bias: Staged, epsilon: float) -> Staged:
    require(x.ndim > 1, ValueError, "it needs channels")
    return channel_affine(standardised(x, tuple(range(2, x.ndim)), epsilon)[0], scale, bias)


def standardised_groups(x: Staged, count: int, epsilon: float) -> Staged:
    """Return an array with the axes (sample, group, element)."""
    require(x.ndim > 1 and count > 0, ValueError, "it needs channels, and groups of them")
    batch, channels = x.shape[:2]
    require(channels % count == 0, ValueError, "{} channels make no equal groups", channels)
    groups = reshaped(x, batch, count, count_of(x, range(1, x.ndim)) // count)
    return standardised(groups, (2,), epsilon)[0]


def group_norm(x: Staged, count: int, scale: Staged, bias: Staged, epsilon: float) -> Staged:
    return channel_affine(reshaped(standardised_groups(x, count, epsilon), *x.shape), scale, bias)


def root_mean_square_norm(x: Staged, axes: Axes, epsilon: float) -> Staged:
    """Return it in float64."""
    wide = as_dtype(x, FLOAT)
    return wide * inverse_root(_mean_square(wide, axes), epsilon)


def response_norm(
    x: Staged, before: int, after: int, alpha: float, beta: float, bias: float
) -> Staged:
    """Local response normalisation, over a channel and so many before and after it."""
    wide, size = as_dtype(x, FLOAT), before + 1 + after
    squares = padded(wide * wide, {1: (before, after)})
    sums = enp.sum(emit("window", squares, size, attrs=(1,)), -1)
    return as_dtype(wide / (bias + alpha / size * sums) ** beta, x.dtype)
