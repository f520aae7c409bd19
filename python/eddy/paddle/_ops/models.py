"""Operations that particular kinds of model need: bilinear forms, video shifts and YOLO's loss."""

from __future__ import annotations

from typing import Any

from eddy.paddle._base.kernels import xp
from eddy.paddle._base.tensors import integer
from eddy.paddle._ops.dispatch import Input, Shape, op
from eddy.paddle._ops.elementwise import sigmoid
from eddy.paddle._ops.slopes import stopped
from eddy.staging import FLOAT, INT, as_dtype, check, emit


@op
def label_smooth(label: Input, prior_dist: Input = None, epsilon: float = 0.1) -> Any:
    if not 0 <= epsilon <= 1:
        raise ValueError(f"label_smooth: epsilon lies between 0 and 1, unlike {epsilon}")
    prior = 1 / label.shape[-1] if prior_dist is None else xp.reshape(stopped(prior_dist), -1)
    return label * (1 - epsilon) + epsilon * prior


@op
def bilinear(x1: Input, x2: Input, weight: Input, bias: Input = None) -> Any:
    products = xp.transpose(xp.sum((x1 @ weight) * x2, axis=-1))
    return products if bias is None else products + bias


@op
def temporal_shift(
    x: Input, seg_num: int, shift_ratio: float = 0.25, *, data_format: str = "NCHW"
) -> Any:
    """The first share of the channels comes from the frame before, the second from the next."""
    if data_format not in ("NCHW", "NHWC") or x.ndim != 4 or not 0 < shift_ratio < 0.5:
        raise ValueError("temporal_shift takes images, and a ratio between 0 and 0.5")
    axis = data_format.index("C") + 1
    clips = xp.moveaxis(xp.reshape(x, (-1, seg_num, *x.shape[1:])), axis, 2)
    first, second = (integer(clips.shape[2] * share * shift_ratio) for share in (1, 2))
    blank = xp.zeros_like(clips[:, :1])
    parts = (
        xp.concatenate((blank[:, :, :first], clips[:, :-1, :first]), axis=1),
        xp.concatenate((clips[:, 1:, first:second], blank[:, :, first:second]), axis=1),
        clips[:, :, second:],
    )
    return xp.reshape(xp.moveaxis(xp.concatenate(parts, axis=2), 2, axis), x.shape)


@op
def nearest_at_corners(x: Input, sizes: Shape, first_axis: int) -> Any:
    """Resize by the nearest element, with the first and last of each axis kept in place."""
    for axis, size in enumerate(map(integer, sizes), first_axis):
        step = as_dtype(x.shape[axis] - 1, x.dtype) / as_dtype(
            emit("maximum", size - 1, 1), x.dtype
        )
        places = as_dtype(as_dtype(xp.arange(size), x.dtype) * step, FLOAT) + 0.5
        x = xp.take(x, as_dtype(places, INT), axis=axis)
    return x


def _overlap(a: Any, b: Any) -> Any:
    """The intersection over the union of boxes, whose last axis has a centre and then a size."""
    lows = xp.maximum(a[..., :2] - a[..., 2:] / 2, b[..., :2] - b[..., 2:] / 2)
    highs = xp.minimum(a[..., :2] + a[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2)
    common = xp.prod(xp.maximum(highs - lows, 0), axis=-1)
    return common / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - common)


def _logistic_loss(logit: Any, label: Any) -> Any:
    return emit("logaddexp", 0, logit) - logit * label


@op
def yolo_loss(
    x: Input,
    gt_box: Input,
    gt_label: Input,
    anchors: Any,
    anchor_mask: Any,
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Input = None,
    use_label_smooth: bool = True,
    *,
    scale_x_y: float = 1.0,
) -> Any:
    """YOLOv3's loss for each image. A box belongs to the anchor whose shape is most like its own,
    in the cell that holds its centre.
    """
    count, _, side, width = x.shape
    check(side == width, ValueError, "yolo_loss takes square grids, not {} by {}", side, width)
    cells = xp.moveaxis(xp.reshape(x, (count, len(anchor_mask), 5 + class_num, side, side)), 2, -1)
    boxes = stopped(gt_box)
    scores = xp.ones_like(boxes[..., 0]) if gt_score is None else stopped(gt_score)
    shapes = xp.reshape(xp.array(anchors, dtype=x.dtype), (-1, 2)) / (downsample_ratio * side)
    is_box = xp.all(boxes[..., 2:] >= 1e-6, axis=-1)

    steps = as_dtype(xp.arange(side), x.dtype)
    corners = xp.stack(xp.meshgrid(steps, steps), axis=-1)
    centres = (corners + (sigmoid(cells[..., :2]) - 0.5) * scale_x_y + 0.5) / side
    sizes = emit("exp", cells[..., 2:4]) * shapes[xp.array(anchor_mask)][:, None, None]
    guesses = stopped(xp.concatenate((centres, sizes), axis=-1))
    is_near = _overlap(guesses[..., None, :], boxes[:, None, None, None]) > ignore_thresh
    is_ignored = xp.any(is_near & is_box[:, None, None, None], axis=-1)

    def centred(sizes: Any) -> Any:
        return xp.concatenate((xp.zeros_like(sizes), sizes), axis=-1)

    best = xp.argmax(_overlap(centred(boxes[..., None, 2:]), centred(shapes)), axis=-1)
    slots = [anchor_mask.index(at) if at in anchor_mask else -1 for at in range(len(anchors) // 2)]
    slot, cell = xp.array(slots)[best], as_dtype(boxes[..., :2] * side, INT)
    is_own, is_inside = is_box & (slot >= 0), xp.all((cell >= 0) & (cell < side), axis=-1)
    check(xp.all(is_inside | ~is_own | (scores == 0)), ValueError, "a box lies outside its image")
    is_own = is_own & is_inside
    place = emit("select", is_own, (slot * side + cell[..., 1]) * side + cell[..., 0], -1)
    images, cells = xp.arange(count)[:, None], xp.reshape(cells, (count, -1, 5 + class_num))
    found = cells[images, place]

    offsets = boxes[..., :2] * side - as_dtype(cell, x.dtype)
    logs = emit("log", emit("select", is_own[..., None], boxes[..., 2:] / shapes[best], 1))
    placing = xp.sum(_logistic_loss(found[..., :2], offsets) + abs(found[..., 2:4] - logs), axis=-1)
    doubt = min(1 / class_num, 1 / 40) if use_label_smooth else 0.0
    classes = emit("select", gt_label[..., None] == xp.arange(class_num), 1 - doubt, doubt)
    naming = xp.sum(_logistic_loss(found[..., 5:], as_dtype(classes, x.dtype)), axis=-1)
    of_boxes = (placing * (2 - boxes[..., 2] * boxes[..., 3]) + naming) * scores

    # A last place takes the boxes of other grids.
    wanted = xp.zeros((count, cells.shape[1] + 1), dtype=x.dtype)
    wanted[:, :-1] = -as_dtype(xp.reshape(is_ignored, (count, -1)), x.dtype)
    wanted[images, place] = scores
    wanted, logits = wanted[:, :-1], cells[..., 4]
    of_background = emit("select", wanted > -0.5, _logistic_loss(logits, 0), 0)
    of_cells = emit("select", wanted > 1e-5, _logistic_loss(logits, 1) * wanted, of_background)
    return xp.sum(emit("select", is_own, of_boxes, 0), axis=1) + xp.sum(of_cells, axis=1)
