"""Fluid's decaying learning rates. They are computed in float64, from a counter of the runs.
In eager code each is an object that counts its calls.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from eddy.paddle._base import modes
from eddy.paddle._base.errors import lacking
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import BaseTensor
from eddy.paddle._nn.decays import FormulaDecay, LearningRateDecay
from eddy.paddle._nn.initializers import Constant
from eddy.paddle._nn.parameters import global_variable
from eddy.paddle._ops.creation import full, increment
from eddy.paddle._ops.elementwise import select
from eddy.paddle._program.program import Variable, default_main_program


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
    if modes.mode_of() is not Mode.RECORD:
        return FormulaDecay(formula, begin)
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
        for boundary, value in reversed(list(zip(boundaries, values, strict=False))):
            rate = select(t < boundary, value, rate)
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
    is_eager = modes.mode_of() is not Mode.RECORD
    inner = learning_rate if is_eager and isinstance(learning_rate, LearningRateDecay) else None
    if inner is None and not isinstance(learning_rate, (Real, BaseTensor)):
        raise TypeError(f"a learning rate cannot be a {type(learning_rate).__name__}")

    def formula(t: Any) -> Any:
        later = learning_rate if inner is None else inner.current()
        return select(t < warmup_steps, start_lr + (end_lr - start_lr) * t / warmup_steps, later)

    return FormulaDecay(formula, 1, inner) if is_eager else _decay(formula)


def _as_class(name: str, decay: Callable[..., Any], own_count: int) -> type:
    """fluid.dygraph's form of a decay. `begin`, `step` and `dtype` follow its own arguments."""
    own = list(inspect.signature(decay).parameters)
    counting = {"begin": "step_num", "step": "step_size", "dtype": "dtype"}
    order = [*own[:own_count], *counting, *own[own_count:]]

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        given = dict(**dict(zip(order[: len(args)], args, strict=True)), **kwargs)
        changed = {counting[key]: given.pop(key) for key in counting if key in given}
        with modes.using(Mode.EAGER):
            vars(self).update(vars(decay(**given)), **changed)

    return type(name, (FormulaDecay,), {"__init__": __init__})


CLASSES = {
    name: _as_class(name, decay, own_count)
    for name, decay, own_count in (
        ("ExponentialDecay", exponential_decay, 4),
        ("NaturalExpDecay", natural_exp_decay, 4),
        ("InverseTimeDecay", inverse_time_decay, 4),
        ("PolynomialDecay", polynomial_decay, 5),
        ("PiecewiseDecay", piecewise_decay, 2),
        ("CosineDecay", cosine_decay, 3),
        ("NoamDecay", noam_decay, 2),
        ("LinearLrWarmup", linear_lr_warmup, 4),
    )
}
