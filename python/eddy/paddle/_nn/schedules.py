"""paddle.optimizer.lr: learning rates that the training loop advances with step()."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eddy.paddle._base.modes import outside_to_static, stageable
from eddy.paddle._base.tensors import Tensor


class LRScheduler:
    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False):
        self.base_lr, self.last_epoch, self.verbose = float(learning_rate), last_epoch, verbose
        self.last_lr = self.base_lr
        self.tensor = Tensor(np.zeros(()))  # what static programs read
        self.step()

    @stageable
    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        raise NotImplementedError

    @outside_to_static
    def step(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.last_lr = self.get_lr()
        self.tensor.set_value(self.last_lr)
        if self.verbose:
            print(f"Epoch {self.last_epoch}: the learning rate is {self.last_lr}.")

    def state_dict(self) -> dict[str, Any]:
        return {"last_epoch": self.last_epoch, "last_lr": self.last_lr}

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.step(state_dict["last_epoch"])


class LambdaDecay(LRScheduler):
    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], *args: Any, **kwargs: Any
    ) -> None:
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, *args, **kwargs)

    @outside_to_static
    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class ExponentialDecay(LambdaDecay):
    def __init__(self, learning_rate: float, gamma: float, **more: Any) -> None:
        super().__init__(learning_rate, lambda t: gamma**t, **more)


class NaturalExpDecay(LambdaDecay):
    def __init__(self, learning_rate: float, gamma: float, **more: Any) -> None:
        super().__init__(learning_rate, lambda t: math.exp(-gamma * t), **more)


class InverseTimeDecay(LambdaDecay):
    def __init__(self, learning_rate: float, gamma: float, **more: Any) -> None:
        super().__init__(learning_rate, lambda t: 1 / (1 + gamma * t), **more)


class StepDecay(LambdaDecay):
    def __init__(self, learning_rate: float, step_size: int, gamma: float = 0.1, **more: Any):
        super().__init__(learning_rate, lambda t: gamma ** (t // step_size), **more)


class MultiStepDecay(LambdaDecay):
    def __init__(self, learning_rate: float, milestones: Any, gamma: float = 0.1, **more: Any):
        super().__init__(learning_rate, lambda t: gamma ** bisect.bisect(milestones, t), **more)


class PiecewiseDecay(LambdaDecay):
    def __init__(self, boundaries: Sequence[int], values: Sequence[float], **more: Any) -> None:
        if len(values) <= len(boundaries):
            raise ValueError("there must be one more value than boundaries")
        super().__init__(1.0, lambda t: values[bisect.bisect(boundaries, t)], **more)


class NoamDecay(LambdaDecay):
    def __init__(self, d_model: int, warmup_steps: int, learning_rate: float = 1.0, **more: Any):
        def factor(t: int) -> float:
            return float(d_model**-0.5 * min(max(t, 1) ** -0.5, t * warmup_steps**-1.5))

        super().__init__(learning_rate, factor, **more)


class CosineAnnealingDecay(LambdaDecay):
    def __init__(self, learning_rate: float, T_max: int, eta_min: float = 0, **more: Any) -> None:
        def rate(t: int) -> float:
            return eta_min + (learning_rate - eta_min) * (1 + math.cos(math.pi * t / T_max)) / 2

        super().__init__(1.0, rate, **more)


class PolynomialDecay(LambdaDecay):
    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        **more: Any,
    ) -> None:
        def rate(t: int) -> float:
            done = t / decay_steps
            done = done / max(1, math.ceil(done)) if cycle else min(done, 1)
            return float((learning_rate - end_lr) * (1 - done) ** power + end_lr)

        super().__init__(1.0, rate, **more)


class LinearWarmup(LambdaDecay):
    def __init__(
        self, learning_rate: Any, warmup_steps: int, start_lr: float, end_lr: float, **more: Any
    ) -> None:
        def rate(t: int) -> float:
            if t < warmup_steps:
                return start_lr + (end_lr - start_lr) * t / warmup_steps
            if not isinstance(learning_rate, LRScheduler):
                return float(learning_rate)
            learning_rate.step(t - warmup_steps)
            return learning_rate()

        super().__init__(1.0, rate, **more)
