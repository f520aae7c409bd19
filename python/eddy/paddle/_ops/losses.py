"""Loss functions."""

from __future__ import annotations

import math
from typing import Any

from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._ops.activations import log_softmax, softmax
from eddy.paddle._ops.dispatch import Input, op
from eddy.paddle._ops.elementwise import clip
from eddy.paddle._ops.slopes import stopped, with_slope
from eddy.staging import as_dtype, check, emit


def _reduced(loss: Any, reduction: str, weight: Any = None) -> Any:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction is 'mean', 'sum' or 'none', not {reduction!r}")
    loss = loss if weight is None else loss * weight
    return loss if reduction == "none" else getattr(xp, reduction)(loss)


@op
def square_error_cost(input: Input, label: Input) -> Any:
    difference = input - label
    return difference * difference


@op
def mse_loss(input: Input, label: Input, reduction: str = "mean") -> Any:
    return _reduced(square_error_cost(input, label), reduction)


@op
def l1_loss(input: Input, label: Input, reduction: str = "mean") -> Any:
    return _reduced(abs(input - label), reduction)


@op
def smooth_l1_loss(input: Input, label: Input, reduction: str = "mean", delta: float = 1.0) -> Any:
    gap = abs(input - label)
    return _reduced(
        emit("select", gap <= delta, gap * gap / 2, delta * (gap - delta / 2)), reduction
    )


@op
def binary_cross_entropy(
    input: Input, label: Input, weight: Input = None, reduction: str = "mean"
) -> Any:
    check(xp.all((input >= 0) & (input <= 1)), ValueError, "a probability is not within 0 and 1")
    label, spread = stopped(label), input * (1 - input)
    hit, miss = (clip(emit("log", each), -100) for each in (input, 1 - input))
    loss = -(label * hit + (1 - label) * miss)
    saturated = with_slope(loss, input, (input - label) / 1e-12)
    return _reduced(emit("select", spread < 1e-12, saturated, loss), reduction, weight)


@op
def binary_cross_entropy_with_logits(
    logit: Input,
    label: Input,
    weight: Input = None,
    reduction: str = "mean",
    pos_weight: Input = None,
) -> Any:
    label = stopped(label)
    factor = 1 if pos_weight is None else (pos_weight - 1) * label + 1
    loss = (1 - label) * logit + factor * emit("logaddexp", 0, -logit)
    return _reduced(emit("select", label == -100, 0, loss), reduction, weight)


@op
def kl_div(input: Input, label: Input, reduction: str = "mean") -> Any:
    label = stopped(label)
    loss = emit("select", label > 0, label * (emit("log", label) - input), 0)
    return xp.sum(loss) / input.shape[0] if reduction == "batchmean" else _reduced(loss, reduction)


def _of_classes(
    logs: Any, label: Any, weight: Any, ignore_index: int, reduction: str, axis: int
) -> Any:
    """The loss of class numbers, which may or may not have an axis of size 1 for the classes."""
    if label.dtype.kind not in "iu":
        raise TypeError(f"class labels are integers, not {label.dtype}; or set soft_label")
    has_axis = label.ndim == logs.ndim
    label = label if has_axis else xp.expand_dims(label, axis)
    counts = label != ignore_index
    label = emit("select", counts, label, 0)
    check(xp.all(label >= 0), ValueError, "a class label is negative")
    shares = as_dtype(counts, logs.dtype) * (1 if weight is None else weight[label])
    loss = emit("select", counts, -xp.take_along_axis(logs, label, axis) * shares, 0)
    if reduction == "mean":
        total = xp.sum(shares)
        return xp.sum(loss) / emit("select", total == 0, 1, total)
    return _reduced(loss if has_axis else xp.sum(loss, axis=axis), reduction)


@op
def nll_loss(
    input: Input,
    label: Input,
    weight: Input = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Any:
    label = label[:, 0] if label.ndim == input.ndim else label
    return _of_classes(input, label, weight, ignore_index, reduction, 1)


def _finite_log(x: Any) -> Any:
    return emit("select", x == 0, with_slope(-1e20, x, math.inf), emit("log", x))


@op
def cross_entropy(
    input: Input,
    label: Input,
    weight: Input = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
) -> Any:
    logs = log_softmax(input, axis) if use_softmax else _finite_log(input)
    if not soft_label and not label_smoothing:
        if reduction == "mean" and weight is None and ignore_index < 0:  # ignored rows count too
            return xp.mean(_of_classes(logs, label, None, ignore_index, "none", axis))
        return _of_classes(logs, label, weight, ignore_index, reduction, axis)
    unsupported(
        "cross_entropy of soft labels", ignore_index=ignore_index >= 0 and reduction == "mean"
    )
    logs, classes = xp.moveaxis(logs, axis, -1), input.shape[axis]
    if label.dtype.kind == "f":
        shares = xp.moveaxis(stopped(label), axis, -1)
    else:
        check(xp.all((label >= 0) & (label < classes)), ValueError, "a label is not a class")
        numbers = xp.reshape(label, (*logs.shape[:-1], 1))
        shares = as_dtype(numbers == xp.arange(classes), input.dtype)
    shares = shares * (1 - label_smoothing) + label_smoothing / classes
    loss = -xp.sum(emit("scale", shares, logs), axis=-1, keepdims=True)
    if weight is not None:
        weight = xp.sum(shares * weight, axis=-1, keepdims=True)
        if reduction == "mean":
            return xp.sum(loss * weight) / xp.sum(weight)
        loss = loss * weight
    return _reduced(xp.moveaxis(loss, -1, axis), reduction)


@op
def softmax_with_cross_entropy(
    logits: Input,
    label: Input,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    label = label if label.ndim == logits.ndim else xp.expand_dims(label, axis)
    loss = cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)
    return (loss, softmax(logits, axis)) if return_softmax else loss


LOSSES = {
    each.__name__: each
    for each in (
        *(square_error_cost, mse_loss, l1_loss, smooth_l1_loss, binary_cross_entropy, kl_div),
        *(binary_cross_entropy_with_logits, nll_loss, cross_entropy, softmax_with_cross_entropy),
    )
}
