"""What changes gradients before an optimizer uses them: weight decay, and clipping."""

from __future__ import annotations

from typing import Any

from eddy.paddle._base import modes
from eddy.paddle._base.modes import Mode
from eddy.paddle._ops.dispatch import Inputs, op, overwrite
from eddy.paddle._ops.elementwise import clip, converted
from eddy.paddle._ops.reductions import norm
from eddy.staging import emit

Pairs = list[tuple[Any, Any]]  # of a parameter and its gradient


class L2Decay:
    def __init__(self, coeff: float = 0.0, *, regularization_coeff: float | None = None) -> None:
        self.coeff = coeff if regularization_coeff is None else regularization_coeff

    def __call__(self, parameter: Any) -> Any:
        return parameter * self.coeff


class L1Decay(L2Decay):
    def __call__(self, parameter: Any) -> Any:
        return parameter.sign() * self.coeff


class _Clip:
    def clipped(self, gradients: list[Any]) -> Any:
        raise NotImplementedError

    def __call__(self, params_grads: Pairs) -> Pairs:
        pairs = [pair for pair in params_grads if pair[1] is not None]
        chosen = [at for at, (parameter, _) in enumerate(pairs) if parameter.need_clip]
        found = self.clipped([pairs[at][1] for at in chosen]) if chosen else []
        for at, gradient in zip(chosen, found, strict=True):
            pairs[at] = pairs[at][0], gradient
        return pairs


class ClipGradByValue(_Clip):
    def __init__(self, max: float, min: float | None = None) -> None:
        self.max, self.min = max, -max if min is None else min

    def clipped(self, gradients: list[Any]) -> Any:
        return [clip(each, self.min, self.max) for each in gradients]


@op
def _within_norm(gradients: Inputs, limit: float) -> Any:
    length = emit("sqrt", sum(norm(each) ** 2 for each in gradients))
    factor = limit / emit("maximum", length, limit)
    return [each * converted(factor, each.dtype) for each in gradients]


class ClipGradByGlobalNorm(_Clip):
    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = clip_norm

    def clipped(self, gradients: list[Any]) -> Any:
        found = _within_norm(gradients, self.clip_norm)
        if modes.mode_of(gradients) is not Mode.EAGER:
            return found
        return list(map(overwrite, gradients, found))  # the parameters' `grad` shows this


class ClipGradByNorm(ClipGradByGlobalNorm):
    def clipped(self, gradients: list[Any]) -> Any:
        return [_within_norm([each], self.clip_norm)[0] for each in gradients]
