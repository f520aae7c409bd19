"""Interpolation, one axis at a time: each new position is a weighted sum of a few old ones. The
options have the names that ONNX gives them."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field

import numpy as np

import eddy.numpy as enp
from eddy.nn.activations import clamp
from eddy.numpy.arguments import require
from eddy.numpy.creation import iota
from eddy.numpy.indexing import taken
from eddy.numpy.shapes import along, expanded
from eddy.staging import FLOAT, INT, Staged, as_dtype, as_number, branch, emit

FLOAT32 = np.dtype(np.float32)
_FINE = 2**20  # below it, float32 tells eighths apart
_CROPS = "tf_crop_and_resize"
TRANSFORMS = [
    _CROPS,
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
]
ROUNDINGS = {
    "floor": ("floor", 0),
    "ceil": ("ceil", 0),
    "round_prefer_floor": ("ceil", -0.5),
    "round_prefer_ceil": ("floor", 0.5),
}


def _as_precise_as_a_scale(position: Staged) -> Staged:
    """A scale of 0.7 is 0.69999999 in float32, and ten times that has to count as seven."""
    return emit("select", abs(position) < _FINE, as_dtype(position, FLOAT32), position)


@dataclass
class Resampling:
    antialias: int = 0
    coordinate_transformation_mode: str = "half_pixel"
    cubic_coeff_a: float = -0.75
    exclude_outside: int = 0
    extrapolation_value: float = 0.0
    mode: str = "nearest"
    nearest_mode: str | None = "round_prefer_floor"
    stretches: bool = field(default=False, init=False)  # each scale is a ratio of sizes

    def divided(self, at: Staged, size: Staged, count: Staged, scale: Staged) -> Staged:
        """Return `at / scale` such that a whole quotient is whole, since `nearest` can tell."""
        if self.stretches:
            return at * size / count
        return _as_precise_as_a_scale(at / scale) if self.mode == "nearest" else at / scale

    def sources(
        self, size: Staged, count: Staged, scale: Staged, region: tuple[Staged, Staged]
    ) -> Staged:
        """Return where each new position lies among the old ones."""
        at = as_dtype(iota(count), FLOAT)
        mode = self.coordinate_transformation_mode
        if mode == "asymmetric":
            return self.divided(at, size, count, scale)
        if mode in ("align_corners", _CROPS):
            start, end = region if mode == _CROPS else (0, 1)
            spread = at * (end - start) * (size - 1) / (count - 1) + start * (size - 1)
            return emit(
                "select", count == 1, (start + end) * (size - 1) / 2 * (mode == _CROPS), spread
            )
        if mode == "half_pixel_symmetric":  # measured from the centre, which so stays exact
            return self.divided(at + (1 - count) / 2, size, count, scale) + (size - 1) / 2
        middle = self.divided(at + 0.5, size, count, scale)
        if mode == "tf_half_pixel_for_nn":
            return middle
        centred = middle - 0.5
        return emit("select", count == 1, 0, centred) if mode == "pytorch_half_pixel" else centred

    def nearest(self, sources: Staged, scale: Staged) -> Staged:
        if self.nearest_mode is None:  # before operator set 11, where shrinking rounds up
            return as_dtype(emit("select", scale < 1, emit("ceil", sources), sources), INT)
        op, shift = ROUNDINGS[self.nearest_mode]
        return as_dtype(emit(op, sources + shift), INT)

    def weights(self, distance: Staged) -> Staged:
        if self.mode == "linear":
            return emit("maximum", 1 - distance, 0)
        a = self.cubic_coeff_a
        near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
        far = ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a
        return emit("select", distance <= 1, near, emit("select", distance < 2, far, 0))

    def blend(self, x: Staged, axis: int, sources: Staged, scale: Staged) -> Staged:
        size, narrowing = x.size_of(axis), emit("minimum", scale, 1) if self.antialias else 1.0
        reach = (1 if self.mode == "linear" else 2) / narrowing
        reach = as_number(emit("ceil", reach), INT) if self.antialias else int(reach)
        taps = expanded(as_dtype(emit("floor", sources), INT), 1) + (iota(2 * reach) + 1 - reach)
        weights = self.weights(abs(taps - expanded(sources, 1)) * narrowing)
        if self.exclude_outside:
            weights = emit("select", (taps >= 0) & (taps < size), weights, 0)
        weights = as_dtype(weights / enp.sum(weights, 1, keepdims=True), x.dtype)
        terms = taken(x, axis, clamp(taps, 0, size - 1))
        return enp.sum(terms * expanded(weights, *range(2, x.ndim - axis + 1)), axis + 1)

    def along(
        self, x: Staged, axis: int, count: Staged, scale: Staged, region: tuple[Staged, Staged]
    ) -> Staged:
        size = x.size_of(axis)
        sources = self.sources(size, count, scale, region)
        if self.mode == "nearest":
            result = taken(x, axis, clamp(self.nearest(sources, scale), 0, size - 1))
        else:
            result = self.blend(x, axis, sources, scale)
        if self.coordinate_transformation_mode != _CROPS:
            return result
        is_outside = along((sources < 0) | (sources > size - 1), axis, x.ndim)
        return emit("select", is_outside, x.dtype.type(self.extrapolation_value), result)


def _scaled_size(size: Staged, scale: Staged) -> Staged:
    return as_number(emit("floor", _as_precise_as_a_scale(scale * size)), INT)


def resized(
    x: Staged, method: Resampling, axes: Staged, scales: Staged, sizes: Staged, roi: Staged
) -> Staged:
    dtype = x.dtype
    x = x if dtype.kind == "f" or method.mode == "nearest" else as_dtype(x, FLOAT)
    crops = method.coordinate_transformation_mode == _CROPS
    require(len(scales) == len(axes), ValueError, "it needs a scale or a size for each axis")
    require(not crops or len(roi or ()) == 2 * len(axes), ValueError, "it needs a region")
    for i, axis in enumerate(axes):
        scale, region = (
            as_dtype(scales[i], FLOAT),
            (roi[i], roi[len(axes) + i]) if crops else (0, 1),
        )
        size = x.size_of(axis)
        count = sizes[i] if sizes else _scaled_size(size, scale)
        is_idle = (scales[i] == 1) & (region[0] == 0) & (region[1] == 1)
        compute = functools.partial(method.along, x, axis, count, scale, region)
        x = branch(is_idle, lambda x=x: x, compute)  # type: ignore[misc]
    if x.dtype != dtype:
        x = clamp(emit("rint", x), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return as_dtype(x, dtype)
