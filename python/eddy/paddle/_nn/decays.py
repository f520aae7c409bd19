"""Fluid's learning rates for eager code. _static/rates.py has the formulas of the per-step ones."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from typing import Any

from eddy.paddle._base.modes import Mode, outside_to_static, stageable, using
from eddy.paddle._ops.creation import to_tensor
from eddy.staging import is_staging


def _as_rate(value: Any, dtype: Any) -> Any:
    with using(None if is_staging() else Mode.EAGER):
        return to_tensor(value, dtype).reshape([1])


class LearningRateDecay:
    """A call gives this step's rate and moves on. An optimizer makes one for each update."""

    keys: Sequence[str] = ("step_num",)

    def __init__(self, begin: int = 0, step: int = 1, dtype: Any = "float32") -> None:
        self.step_num, self.step_size, self.dtype = begin, step, dtype

    def step(self) -> Any:
        """Return the rate at `step_num`."""
        raise NotImplementedError(f"{type(self).__name__} has no step method")

    @stageable
    def create_lr_var(self, lr: Any) -> Any:
        return _as_rate(lr, self.dtype)

    @stageable
    def current(self) -> Any:
        return self.create_lr_var(self.step())

    @stageable
    def __call__(self) -> Any:
        rate = self.current()
        self.step_num += self.step_size
        return rate

    def state_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.keys}

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update({key: state_dict[key] for key in self.keys})

    set_dict = set_state_dict


class FormulaDecay(LearningRateDecay):
    """`inner` is a decay that the formula reads, and that moves on with this one."""

    def __init__(self, formula: Callable[[Any], Any], begin: int, inner: Any = None) -> None:
        super().__init__(begin)
        self._formula, self._inner = formula, inner

    @stageable
    def step(self) -> Any:
        return self._formula(_as_rate(self.step_num, "float64"))

    @stageable
    def __call__(self) -> Any:
        rate = super().__call__()
        if self._inner is not None:
            self._inner()
        return rate

    def state_dict(self) -> dict[str, Any]:
        inner = {} if self._inner is None else {"inner": self._inner.state_dict()}
        return super().state_dict() | inner

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().set_state_dict(state_dict)
        if self._inner is not None:
            self._inner.set_state_dict(state_dict["inner"])

    set_dict = set_state_dict


def _checked_rate(learning_rate: Any) -> float:
    if not isinstance(learning_rate, (int, float)):
        raise TypeError(f"a learning rate must be a number, not {type(learning_rate).__name__}")
    if learning_rate < 0:
        raise ValueError(f"a learning rate cannot be negative, as {learning_rate} is")
    return float(learning_rate)


def _check_decay_rate(decay_rate: float) -> None:
    if decay_rate >= 1:
        raise ValueError(f"decay_rate must be below 1, not {decay_rate}")


class LambdaDecay(LearningRateDecay):
    """Its rate changes only with epoch()."""

    keys = ("epoch_num",)

    def __init__(self, learning_rate: float, lr_lambda: Callable[[int], float]) -> None:
        super().__init__()
        if not callable(lr_lambda):
            raise TypeError(f"lr_lambda must be callable, not {type(lr_lambda).__name__}")
        self.base_lr, self.lr_lambda, self.epoch_num = _checked_rate(learning_rate), lr_lambda, 0

    @stageable
    def step(self) -> float:
        return self.base_lr * self.lr_lambda(self.epoch_num)

    @outside_to_static
    def epoch(self, epoch: int | None = None) -> None:
        self.epoch_num = self.epoch_num + 1 if epoch is None else epoch


class StepDecay(LambdaDecay):
    def __init__(self, learning_rate: float, step_size: int, decay_rate: float = 0.1) -> None:
        if not isinstance(step_size, int):
            raise TypeError(f"step_size must be an int, not {type(step_size).__name__}")
        _check_decay_rate(decay_rate)
        super().__init__(learning_rate, lambda t: decay_rate ** (t // step_size))


class MultiStepDecay(LambdaDecay):
    def __init__(self, learning_rate: float, milestones: Any, decay_rate: float = 0.1) -> None:
        if list(milestones) != sorted(set(milestones)):
            raise ValueError(f"the milestones must rise, unlike {milestones}")
        _check_decay_rate(decay_rate)
        super().__init__(learning_rate, lambda t: decay_rate ** bisect.bisect(milestones, t))


class ReduceLROnPlateau(LearningRateDecay):
    """step(loss) lowers the rate once more than `patience` losses in a row have been no better."""

    keys = ("learning_rate", "epoch_num", "best_loss", "num_bad_epochs", "cooldown_counter")

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        decay_rate: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        eps: float = 1e-8,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        if mode not in ("min", "max") or threshold_mode not in ("rel", "abs"):
            raise ValueError("mode is 'min' or 'max', and threshold_mode is 'rel' or 'abs'")
        _check_decay_rate(decay_rate)
        self.learning_rate, self.decay_rate = _checked_rate(learning_rate), decay_rate
        self.mode, self.threshold, self.threshold_mode = mode, threshold, threshold_mode
        self.patience, self.cooldown, self.verbose = patience, cooldown, verbose
        self.min_lr, self.eps = min_lr, eps
        self.best_loss = math.nan
        self.epoch_num = self.num_bad_epochs = self.cooldown_counter = 0

    @stageable
    def current(self) -> Any:
        return self.create_lr_var(self.learning_rate)

    def _is_better(self, loss: float) -> bool:
        margin = self.threshold * (self.best_loss if self.threshold_mode == "rel" else 1)
        gain = self.best_loss - loss if self.mode == "min" else loss - self.best_loss
        return math.isnan(self.best_loss) or gain > margin

    @outside_to_static
    def step(self, loss: Any) -> None:  # type: ignore[override]
        self.epoch_num += 1
        if self.cooldown_counter:
            self.cooldown_counter -= 1
        elif self._is_better(float(loss)):
            self.best_loss, self.num_bad_epochs = float(loss), 0
        elif self.num_bad_epochs < self.patience:
            self.num_bad_epochs += 1
        else:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            lower = max(self.learning_rate * self.decay_rate, self.min_lr)
            if self.learning_rate - lower > self.eps:
                self.learning_rate = lower
                if self.verbose:
                    print(f"Epoch {self.epoch_num}: the learning rate is {lower}.")
