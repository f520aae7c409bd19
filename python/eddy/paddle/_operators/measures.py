"""Losses and metrics, which a model that scores its inputs has, and linear algebra."""

from __future__ import annotations

from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._operators.table import Constant, Dtype, Tensor, operator
from eddy.paddle._ops import activations, elementwise, linalg, losses, reductions, shapes
from eddy.staging import Staged, as_dtype, emit


@operator(
    "cross_entropy_with_softmax",
    "softmax_with_cross_entropy",
    gives="Softmax Loss",
    ignores="numeric_stable_mode",
)
def cross_entropy_with_softmax(
    logits: Tensor,
    label: Tensor,
    *,
    soft_label: bool = False,
    use_softmax: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
) -> Staged:
    loss = losses.cross_entropy(
        logits, label, None, ignore_index, "none", soft_label, axis, use_softmax
    )
    return activations.softmax(logits, axis) if use_softmax else logits, loss


@operator("", "cross_entropy cross_entropy2", gives="Y")
def cross_entropy(
    x: Tensor, label: Tensor, *, soft_label: bool = False, ignore_index: int = -100
) -> Staged:
    return losses.cross_entropy(x, label, None, ignore_index, "none", soft_label, -1, False)


@operator("nll_loss", input="X")
def nll_loss(
    input: Tensor, label: Tensor, weight: Tensor = None, *, ignore_index: int, reduction: str
) -> Staged:
    return losses.nll_loss(input, label, weight, ignore_index, reduction)


@operator("bce_loss", input="X")
def bce_loss(input: Tensor, label: Tensor) -> Staged:
    return losses.binary_cross_entropy(input, label, reduction="none")


@operator("sigmoid_cross_entropy_with_logits", only={"ignore_index": -100})
def sigmoid_cross_entropy(x: Tensor, label: Tensor, pos_weight: Tensor = None) -> Staged:
    """Here the weight is the factor of the whole logarithm, and has the label in it already."""
    loss = losses.binary_cross_entropy_with_logits(x, label, reduction="none")
    return loss if pos_weight is None else loss - (pos_weight - 1) * activations.log_sigmoid(x)


@operator("kldiv_loss", gives="Loss", label="Target")
def kl_div(x: Tensor, label: Tensor, *, reduction: str = "mean") -> Staged:
    return losses.kl_div(x, label, reduction)


@operator("huber_loss", input="X", label="Y")
def huber_loss(input: Tensor, label: Tensor, *, delta: float) -> Staged:
    return losses.smooth_l1_loss(input, label, "none", delta)


@operator("label_smooth", label="X")
def label_smooth(label: Tensor, prior_dist: Tensor = None, *, epsilon: float = 0.0) -> Staged:
    prior = 1 / label.shape[-1] if prior_dist is None else xp.ravel(prior_dist)
    return label * (1 - epsilon) + epsilon * prior


@operator("accuracy", gives="Accuracy", x="Out")
def accuracy(x: Tensor, indices: Tensor, label: Tensor) -> Staged:
    return as_dtype(xp.mean(xp.any(indices == xp.reshape(label, (-1, 1)), axis=1)), x.dtype)


@operator("isclose", x="Input", y="Other")
def isclose(x: Tensor, y: Tensor, rtol: Constant, atol: Constant, *, equal_nan: bool) -> Staged:
    return elementwise.isclose(x, y, float(rtol), float(atol), equal_nan)


@operator("allclose", x="Input", y="Other")
def allclose(x: Tensor, y: Tensor, rtol: Constant, atol: Constant, *, equal_nan: bool) -> Staged:
    return xp.all(isclose(x, y, rtol, atol, equal_nan=equal_nan))


@operator("dist")
def dist(x: Tensor, y: Tensor, *, p: float = 2.0) -> Staged:
    return reductions.dist(x, y, p)


@operator("logit")
def logit(x: Tensor, *, eps: float = 0.0) -> Staged:
    return elementwise.UNARY["logit"](elementwise.clip(x, eps, 1 - eps) if eps else x)


@operator(
    "unique",
    gives="Out Indices Index Counts",
    ignores="return_index return_inverse return_counts",
)
def unique(x: Tensor, *, dtype: Dtype, is_sorted: bool = False) -> Staged:
    unsupported("unique", is_sorted=not is_sorted)
    values, *places = reductions.unique(x, True, True, True)
    return values, *(as_dtype(each, dtype) for each in places)


@operator("searchsorted")
def searchsorted(
    sorted_sequence: Tensor, values: Tensor, *, out_int32: bool = False, right: bool = False
) -> Staged:
    return reductions.searchsorted(sorted_sequence, values, out_int32, right)


@operator("bincount")
def bincount(x: Tensor, weights: Tensor = None, minlength: Constant = 0) -> Staged:
    return reductions.bincount(x, weights, minlength)


@operator("trace", x="Input")
def trace(x: Tensor, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Staged:
    return linalg.trace(x, offset, axis1, axis2)


@operator("diagonal", x="Input")
def diagonal(x: Tensor, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Staged:
    return emit("copy", shapes.diagonal(x, offset, axis1, axis2))


@operator("kron")
def kron(x: Tensor, y: Tensor) -> Staged:
    return linalg.kron(x, y)


@operator("cholesky")
def cholesky(x: Tensor, *, upper: bool = False) -> Staged:
    return linalg.cholesky(x, upper)


@operator("solve")
def solve(x: Tensor, y: Tensor) -> Staged:
    return linalg.solve(x, y)
