"""fluid.layers for images and labels, where its arguments differ from those of today's calls."""

from __future__ import annotations

from typing import Any

from eddy.paddle._ops import activations, models, networks, shapes


def leaky_relu(x: Any, alpha: float = 0.02, name: str | None = None) -> Any:
    return activations.leaky_relu(x, alpha)


def cos_sim(X: Any, Y: Any) -> Any:
    similarity = networks.cosine_similarity(shapes.flatten(X, 1), shapes.flatten(Y, 1), 1, 0.0)
    return shapes.unsqueeze(similarity, 1)


def label_smooth(
    label: Any,
    prior_dist: Any = None,
    epsilon: float = 0.1,
    dtype: Any = "float32",
    name: str | None = None,
) -> Any:
    """In Fluid too, the result has the label's dtype whatever `dtype` says."""
    return models.label_smooth(label, prior_dist, epsilon)


def pad2d(
    input: Any,
    paddings: Any = (0, 0, 0, 0),
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    top, bottom, left, right = paddings
    mode = "replicate" if mode == "edge" else mode
    return networks.pad(input, [left, right, top, bottom], mode, pad_value, data_format)


def _new_sizes(input: Any, sizes: Any, scale: Any, data_format: str) -> list[Any]:
    if sizes is not None:
        return [sizes[0], sizes[1]]
    if scale is None:
        raise ValueError("give out_shape or scale")
    old = shapes.shape(input)[data_format.index("H") :][:2]
    return _new_sizes(input, (old.astype("float32") * scale).astype("int64"), None, data_format)


def resize_nearest(
    input: Any,
    out_shape: Any = None,
    scale: Any = None,
    name: str | None = None,
    actual_shape: Any = None,
    align_corners: bool = True,
    data_format: str = "NCHW",
) -> Any:
    sizes = _new_sizes(
        input, out_shape if actual_shape is None else actual_shape, scale, data_format
    )
    if align_corners:
        return models.nearest_at_corners(input, sizes, data_format.index("H"))
    return networks.interpolate(input, sizes, data_format=data_format)


def resize_bilinear(
    input: Any,
    out_shape: Any = None,
    scale: Any = None,
    name: str | None = None,
    actual_shape: Any = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCHW",
) -> Any:
    sizes = _new_sizes(
        input, out_shape if actual_shape is None else actual_shape, scale, data_format
    )
    return networks.interpolate(
        input, sizes, None, "bilinear", align_corners, align_mode, data_format
    )
