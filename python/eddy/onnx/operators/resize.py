"""Resize and Upsample."""

from __future__ import annotations

import functools
from typing import Any

from eddy.nn.resampling import ROUNDINGS, TRANSFORMS, Resampling, resized
from eddy.numpy.arguments import axes_of, require
from eddy.onnx.operators.table import Array, Scalars, Value, one_of, operator
from eddy.onnx.operators.values import scalars
from eddy.staging import INT, as_number, emit


def _method(**options: Any) -> Resampling:
    method = Resampling(**options)
    one_of("mode", method.mode, "nearest", "linear", "cubic")
    one_of("a transformation", method.coordinate_transformation_mode, *TRANSFORMS)
    one_of("nearest_mode", method.nearest_mode or "floor", *ROUNDINGS)
    return method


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
    axes, method = axes_of(axes, x.ndim), _method(**options)
    if sizes:
        require(len(sizes) == len(axes), ValueError, "it needs a size for each axis")
        scales = [size / x.size_of(axis) for axis, size in zip(axes, sizes, strict=True)]
        policies = {"stretch": None, "not_larger": "minimum", "not_smaller": "maximum"}
        if op := policies[one_of("a policy", keep_aspect_ratio_policy, *policies)]:
            scales = [functools.reduce(lambda a, b: emit(op, a, b), scales)] * len(axes)
            sizes = [as_number(scales[0] * x.size_of(axis) + 0.5, INT) for axis in axes]
        method.stretches = not op
    return resized(x, method, axes, scales or [], sizes, roi)


@operator("Upsample")
def upsample(x: Array, scales: Scalars, *, mode: str = "nearest") -> Any:
    method = _method(mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode=None)
    return resized(x, method, range(x.ndim), scales, None, None)
