"""paddle.metric: scores that are accumulated over batches, on the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eddy.paddle._base.kernels import xp
from eddy.paddle._base.modes import outside_to_static, stageable
from eddy.paddle._ops.dispatch import Input, op
from eddy.paddle._ops.reductions import topk
from eddy.staging import as_dtype, constant


class Metric:
    _name: Any

    def name(self) -> Any:
        return self._name

    def compute(self, *args: Any) -> Any:
        """Return the arguments of `update`, from a model's outputs and the labels."""
        return args


@op
def _hits(pred: Input, label: Input, count: int) -> Any:
    if label.ndim < pred.ndim:
        label = label[..., None]
    elif constant(label.shape[-1]) != 1:
        label = xp.argmax(label, axis=-1, keepdims=True)
    return as_dtype(topk(pred, count)[1] == label, np.dtype(np.float32))


class Accuracy(Metric):
    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        self.topk, self.maxk, name = topk, max(topk), name or "acc"
        self._name = [name] if self.maxk == 1 else [f"{name}_top{k}" for k in topk]
        self.reset()

    @outside_to_static
    def reset(self) -> None:
        self.total, self.count = [0.0] * len(self.topk), [0] * len(self.topk)

    @stageable
    def compute(self, pred: Any, label: Any, *args: Any) -> Any:
        """Tell which of the best classes, in order, is the label."""
        return _hits(pred, label, min(self.maxk, pred.shape[-1]))

    @outside_to_static
    def update(self, correct: Any, *args: Any) -> Any:
        hits = np.asarray(correct)
        rows, sums = hits[..., 0].size, [float(hits[..., :k].sum()) for k in self.topk]
        self.total = [total + more for total, more in zip(self.total, sums, strict=True)]
        self.count = [count + rows for count in self.count]
        return self._shares(sums, [rows] * len(sums))

    @outside_to_static
    def accumulate(self) -> Any:
        return self._shares(self.total, self.count)

    @staticmethod
    def _shares(totals: list[float], counts: list[int]) -> Any:
        shares = [total / max(count, 1) for total, count in zip(totals, counts, strict=True)]
        return shares if len(shares) > 1 else shares[0]


class _BinaryMetric(Metric):
    """It counts true positives, false positives and false negatives."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name or type(self).__name__.lower()
        self.reset()

    @outside_to_static
    def reset(self) -> None:
        self.tp = self.fp = self.fn = 0

    def _count(self, decisions: Any, labels: Any) -> None:
        said, is_so = np.ravel(decisions) == 1, np.ravel(np.asarray(labels)) == 1
        self.tp += int(np.sum(said & is_so))
        self.fp += int(np.sum(said & ~is_so))
        self.fn += int(np.sum(~said & is_so))


class Precision(_BinaryMetric):
    @outside_to_static
    def update(self, preds: Any, labels: Any) -> None:
        self._count(np.floor(np.asarray(preds) + 0.5), labels)

    @outside_to_static
    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)


class Recall(_BinaryMetric):
    @outside_to_static
    def update(self, preds: Any, labels: Any) -> None:
        self._count(np.rint(np.asarray(preds)), labels)  # unlike for Precision, a half is a no

    @outside_to_static
    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)


class Auc(Metric):
    """The area under the ROC curve, from a histogram of the scores of each class."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        if curve != "ROC":
            raise NotImplementedError(f"Auc has only the curve 'ROC', not {curve!r}")
        self._name, self._num_thresholds = name, num_thresholds
        self.reset()

    @outside_to_static
    def reset(self) -> None:
        self._counts = np.zeros((2, self._num_thresholds + 1))

    @outside_to_static
    def update(self, preds: Any, labels: Any) -> None:
        scores = np.asarray(preds)[:, 1]
        if not np.all((scores >= 0) & (scores <= 1)):
            raise ValueError("Auc takes probabilities, from 0 to 1")
        classes = (np.ravel(np.asarray(labels)) != 0).astype(int)
        np.add.at(self._counts, (classes, (scores * self._num_thresholds).astype(int)), 1)

    @outside_to_static
    def accumulate(self) -> float:
        """The share of pairs in which the positive sample scores higher. A tie counts half."""
        negative, positive = self._counts
        pairs = negative.sum() * positive.sum()
        return float(positive @ (np.cumsum(negative) - negative / 2) / pairs) if pairs else 0.0


class FluidAuc(Auc):
    def __init__(self, name: str, curve: str = "ROC", num_thresholds: int = 4095) -> None:
        super().__init__(curve, num_thresholds, name)

    eval = Auc.accumulate
