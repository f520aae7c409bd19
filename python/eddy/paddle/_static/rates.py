"""Fluid's decaying learning rates. They are computed in float64, from a counter of the runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eddy.paddle._base import modes
from eddy.paddle._base.errors import lacking
from eddy.paddle._base.modes import Mode
from eddy.paddle._nn.initializers import Constant
from eddy.paddle._nn.parameters import global_variable
from eddy.paddle._ops.creation import assign, full, increment
from eddy.paddle._ops.elementwise import select
from eddy.paddle._static.blocks import Switch
from eddy.paddle._static.program import Variable, default_main_program


def autoincreased_step_counter(
    counter_name: str | None = None, begin: int = 1, step: int = 1
) -> Variable:
    if modes.mode_of() is not Mode.RECORD:
        raise NotImplementedError(lacking("Fluid's step counters outside static programs"))
    program, name = default_main_program(), counter_name or "@STEP_COUNTER@"
    if not program.global_block().has_var(name):
        counter = global_variable(name, [1], "int64", Constant(begin - 1))
        counter.stop_gradient = True
        with program.at_start():
            increment(counter, step)
    return program.global_block().var(name)


def _decay(formula: Callable[[Any], Any], begin: int = 0) -> Any:
    with default_main_program().for_training():
        t = autoincreased_step_counter("@LR_DECAY_COUNTER@", begin).astype("float64")
        return formula(t).astype("float32")


def _in_periods(t: Any, decay_steps: int, staircase: bool) -> Any:
    return (t / decay_steps).floor() if staircase else t / decay_steps


def exponential_decay(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    return _decay(lambda t: decay_rate ** _in_periods(t, decay_steps, staircase) * learning_rate)


def natural_exp_decay(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    return exponential_decay(learning_rate, decay_steps, math.exp(-decay_rate), staircase)


def inverse_time_decay(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    return _decay(
        lambda t: 1 / (1 + decay_rate * _in_periods(t, decay_steps, staircase)) * learning_rate
    )


def polynomial_decay(
    learning_rate: Any,
    decay_steps: int,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
) -> Any:
    def formula(t: Any) -> Any:
        done = t / decay_steps
        done = done / done.ceil().clip(min=1) if cycle else done.clip(max=1)
        return (1 - done) ** power * (learning_rate - end_learning_rate) + end_learning_rate

    return _decay(formula)


def piecewise_decay(boundaries: Sequence[int], values: Sequence[float]) -> Any:
    if len(values) != len(boundaries) + 1:
        raise ValueError("piecewise_decay needs one more value than boundaries")

    def formula(t: Any) -> Any:
        rate = full([1], values[-1], "float64")
        with Switch() as switch:
            for boundary, value in zip(boundaries, values, strict=False):
                with switch.case(t < boundary):
                    assign(np.array([value], np.float64), rate)
        return rate

    return _decay(formula)


def cosine_decay(learning_rate: Any, step_each_epoch: int, epochs: int) -> Any:
    def formula(t: Any) -> Any:
        angle = _in_periods(t, step_each_epoch, True) * math.pi / epochs
        return (1 + angle.cos()) / 2 * learning_rate

    return _decay(formula)


def noam_decay(d_model: int, warmup_steps: int, learning_rate: Any = 1.0) -> Any:
    def formula(t: Any) -> Any:
        return (t**-0.5).minimum(t * warmup_steps**-1.5) * d_model**-0.5 * learning_rate

    return _decay(formula, begin=1)


def linear_lr_warmup(learning_rate: Any, warmup_steps: int, start_lr: float, end_lr: float) -> Any:
    def formula(t: Any) -> Any:
        return select(
            t < warmup_steps, start_lr + (end_lr - start_lr) * t / warmup_steps, learning_rate
        )

    return _decay(formula)
