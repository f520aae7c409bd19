"""Resize, one axis at a time: each new position is a weighted sum of a few old ones."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import eddy.numpy as enp
from eddy.numpy.arguments import axes_of, require
from eddy.numpy.creation import iota
from eddy.numpy.indexing import taken
from eddy.numpy.shapes import along, expanded
from eddy.onnx.operators.elementwise import clip
from eddy.onnx.operators.table import Array, Scalars, Value, one_of, operator
from eddy.onnx.operators.values import scalars
from eddy.staging import FLOAT, INT, as_dtype, as_number, branch, emit

FLOAT32 = np.dtype(np.float32)
_FINE = 2**20  # below it, float32 tells eighths apart
_CROPS = "tf_crop_and_resize"
_TRANSFORMS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
]


def _as_precise_as_a_scale(position: Any) -> Any:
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

    def divided(self, at: Any, size: Any, count: Any, scale: Any) -> Any:
        """Return `at / scale` such that a whole quotient is whole, since `nearest` can tell."""
        if self.stretches:
            return at * size / count
        return _as_precise_as_a_scale(at / scale) if self.mode == "nearest" else at / scale

    def sources(self, size: Any, count: Any, scale: Any, region: tuple[Any, Any]) -> Any:
        """Return where each new position lies among the old ones."""
        at = as_dtype(iota(count), FLOAT)
        mode = one_of("a transformation", self.coordinate_transformation_mode, _CROPS, *_TRANSFORMS)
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

    def nearest(self, sources: Any, scale: Any) -> Any:
        if self.nearest_mode is None:  # before operator set 11, where shrinking rounds up
            return as_dtype(emit("select", scale < 1, emit("ceil", sources), sources), INT)
        roundings = {
            "floor": ("floor", 0),
            "ceil": ("ceil", 0),
            "round_prefer_floor": ("ceil", -0.5),
            "round_prefer_ceil": ("floor", 0.5),
        }
        op, shift = roundings[one_of("nearest_mode", self.nearest_mode, *roundings)]
        return as_dtype(emit(op, sources + shift), INT)

    def weights(self, distance: Any) -> Any:
        if self.mode == "linear":
            return emit("maximum", 1 - distance, 0)
        a = self.cubic_coeff_a
        near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
        far = ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a
        return emit("select", distance <= 1, near, emit("select", distance < 2, far, 0))

    def blend(self, x: Any, axis: int, sources: Any, scale: Any) -> Any:
        size, narrowing = x.size_of(axis), emit("minimum", scale, 1) if self.antialias else 1.0
        reach = (1 if self.mode == "linear" else 2) / narrowing
        reach = as_number(emit("ceil", reach), INT) if self.antialias else int(reach)
        taps = expanded(as_dtype(emit("floor", sources), INT), 1) + (iota(2 * reach) + 1 - reach)
        weights = self.weights(abs(taps - expanded(sources, 1)) * narrowing)
        if self.exclude_outside:
            weights = emit("select", (taps >= 0) & (taps < size), weights, 0)
        weights = as_dtype(weights / enp.sum(weights, 1, keepdims=True), x.dtype)
        terms = taken(x, axis, clip(taps, 0, size - 1))
        return enp.sum(terms * expanded(weights, *range(2, x.ndim - axis + 1)), axis + 1)

    def along(self, x: Any, axis: int, count: Any, scale: Any, region: tuple[Any, Any]) -> Any:
        size = x.size_of(axis)
        sources = self.sources(size, count, scale, region)
        if one_of("mode", self.mode, "nearest", "linear", "cubic") == "nearest":
            result = taken(x, axis, clip(self.nearest(sources, scale), 0, size - 1))
        else:
            result = self.blend(x, axis, sources, scale)
        if self.coordinate_transformation_mode != _CROPS:
            return result
        is_outside = along((sources < 0) | (sources > size - 1), axis, x.ndim)
        return emit("select", is_outside, x.dtype.type(self.extrapolation_value), result)


def _scaled_size(size: Any, scale: Any) -> Any:
    return as_number(emit("floor", _as_precise_as_a_scale(scale * size)), INT)


def _resized(x: Any, method: Resampling, axes: Any, scales: Any, sizes: Any, roi: Any) -> Any:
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
        x = clip(emit("rint", x), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return as_dtype(x, dtype)


@operator("Resize")
def resize(
    x: Array,
    roi: Value = None,
    scales: Scalars = None,
    sizes: Scalars = None,
    *,
    axes: Any = None,
    keep_aspect_ratio_policy: str = "stretch",
    opset: int,
    **options: Any,
) -> Any:
    roi = None if roi is None else scalars(roi)
    if opset < 11:  # the second input was the scales
        return upsample(x, roi or [], **options)
    axes, method = axes_of(axes, x.ndim), Resampling(**options)
    if sizes:
        require(len(sizes) == len(axes), ValueError, "it needs a size for each axis")
        scales = [size / x.size_of(axis) for axis, size in zip(axes, sizes, strict=True)]
        policies = {"stretch": None, "not_larger": "minimum", "not_smaller": "maximum"}
        if op := policies[one_of("a policy", keep_aspect_ratio_policy, *policies)]:
            scales = [functools.reduce(lambda a, b: emit(op, a, b), scales)] * len(axes)
            sizes = [as_number(scales[0] * x.size_of(axis) + 0.5, INT) for axis in axes]
        method.stretches = not op
    return _resized(x, method, axes, scales or [], sizes, roi)


@operator("Upsample")
def upsample(x: Array, scales: Scalars, *, mode: str = "nearest") -> Any:
    method = Resampling(mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode=None)
    return _resized(x, method, range(x.ndim), scales, None, None)
