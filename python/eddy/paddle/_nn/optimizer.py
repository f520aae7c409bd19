"""Optimizer: state, groups of parameters and steps, for eager code and static programs alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eddy.paddle._base import modes, unique_name
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import BaseTensor, Tensor, element
from eddy.paddle._nn.clipping import L2Decay, Pairs
from eddy.paddle._nn.decays import LearningRateDecay
from eddy.paddle._nn.initializers import Constant
from eddy.paddle._nn.parameters import global_variable
from eddy.paddle._nn.schedules import LRScheduler
from eddy.paddle._ops.dispatch import Input, Inputs, Operand, op, overwrite
from eddy.paddle._ops.elementwise import converted
from eddy.paddle._program.program import Variable, program_guard
from eddy.paddle._program.recording import state
from eddy.paddle._static.backward import append_backward
from eddy.staging import emit

_SCHEDULES = (LRScheduler, LearningRateDecay)


@op
def _update(
    rule: Any,
    parameter: Input,
    gradient: Input,
    rate: Operand,
    factor: float,
    held: Inputs,
    *,
    settings: Any,
) -> Any:
    """A later gradient sees the new parameter as the old one, less a constant."""
    direction, *held = rule(parameter, gradient, *held, *settings)
    step = converted(element(rate), parameter.dtype) * factor * direction
    return [parameter - emit("stop_gradient", step), *held]


def _as_decay(decay: Any) -> Any:
    return L2Decay(decay) if isinstance(decay, (int, float)) else decay


def _identity(parameter: Any) -> int:
    """An eager parameter and the variable that stands for it are one."""
    tensor = parameter.tensor if isinstance(parameter, Variable) else None
    return id(parameter if tensor is None else tensor)


def state_name(parameter: str, kind: str) -> str:
    return f"{parameter}_{kind}{'_acc' * kind.endswith('_pow')}_0"


class Optimizer:
    """A subclass names what it keeps for each parameter, and has a `rule`. That is a kernel from
    the parameter, its gradient, what is kept and the settings to a direction and what to keep.
    """

    rule: Any
    kept: Sequence[tuple[str, float]] = ()  # names and first values; a "_pow" is one number
    settings: Sequence[str] = ()  # the attributes that hold them, under Paddle's names
    group_keys: Sequence[str] = ()  # the settings that a group of parameters may have of its own
    lacks: Sequence[str] = ()  # and those that only Paddle has
    _param_groups: Sequence[dict[str, Any]] = ()

    def __init__(
        self,
        learning_rate: Any = 0.001,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        *,
        parameter_list: Any = None,
        regularization: Any = None,
    ) -> None:
        if not isinstance(learning_rate, (int, float, np.floating, BaseTensor, *_SCHEDULES)):
            raise TypeError(f"a learning rate cannot be a {type(learning_rate).__name__}")
        given = parameters if parameters is not None else parameter_list
        self._parameter_list = None if given is None else list(given)
        self.regularization = _as_decay(regularization if weight_decay is None else weight_decay)
        if any(isinstance(each, dict) for each in self._parameter_list or ()):
            self._take_groups(self._parameter_list or [])
        self._grad_clip, self._learning_rate = grad_clip, learning_rate
        if not isinstance(learning_rate, (BaseTensor, *_SCHEDULES)):
            self._learning_rate = Tensor.holding(np.array(learning_rate, np.float64))
        self._accumulators: dict[Tensor, dict[str, Tensor]] = {}  # by parameter and kind
        self._loaded: dict[str, Any] = {}

    def _take_groups(self, groups: list[Any]) -> None:
        """As in Paddle, a group's rate is a factor, and that and its decay go to the parameters."""
        if not all(isinstance(group, dict) and "params" in group for group in groups):
            raise TypeError("each group of parameters is a dict with the key 'params'")
        for group in groups:
            given = group["params"]
            if isinstance(given, set):
                raise TypeError("a group's parameters need an order, which a set lacks")
            group["params"] = [given] if isinstance(given, BaseTensor) else list(given)
            unsupported("a group of parameters", **{key: group.get(key) for key in self.lacks})
            for parameter in group["params"]:
                parameter.optimize_attr["learning_rate"] = group.get("learning_rate", 1.0)
                if "weight_decay" not in self.group_keys:
                    parameter.regularizer = _as_decay(
                        group.get("weight_decay", self.regularization)
                    )
        members = [{id(parameter) for parameter in group["params"]} for group in groups]
        if sum(map(len, members)) != len(set().union(*members)):
            raise ValueError("a parameter is in more than one group")
        self._param_groups = groups
        self._parameter_list = [parameter for group in groups for parameter in group["params"]]

    def _by_group(self, pairs: Pairs) -> list[tuple[Optimizer, Pairs]]:
        """Return, for each group, an optimizer with its settings and this one's state."""
        found: list[tuple[Optimizer, Pairs]] = []
        for group in self._param_groups:
            own = object.__new__(type(self))
            keys = group.keys() & {"grad_clip", *self.group_keys}
            vars(own).update(vars(self), **{f"_{key}": group[key] for key in keys})
            members = set(map(_identity, group["params"]))
            found.append((own, [pair for pair in pairs if _identity(pair[0]) in members]))
            pairs = [pair for pair in pairs if _identity(pair[0]) not in members]
        return [*found, (self, pairs)]

    @modes.stageable
    def get_lr(self) -> float:
        rate = self._learning_rate
        rate = rate.current() if isinstance(rate, LearningRateDecay) else rate
        return rate() if isinstance(rate, LRScheduler) else float(rate)

    current_step_lr = get_lr

    @modes.outside_to_static
    def set_lr(self, value: float) -> None:
        if not isinstance(self._learning_rate, Tensor):
            raise RuntimeError("a schedule sets this optimizer's learning rate")  # noqa: TRY004
        self._learning_rate.array[...] = value

    def _accumulator(self, parameter: Any, kind: str, first: float) -> Any:
        shape = [1] if kind.endswith("_pow") else list(parameter.sizes)
        if isinstance(parameter, Variable):
            made = global_variable(
                f"{parameter.name}_{kind}_0", shape, parameter.dtype, Constant(first)
            )
            made.stop_gradient = True
            return made
        held = self._accumulators.setdefault(parameter, {})
        if kind not in held:
            value = self._loaded_value(parameter.name, kind) if self._loaded else first
            held[kind] = Tensor.holding(np.full(shape, value, parameter.element_type))
        return held[kind]

    def _loaded_value(self, name: str, kind: str) -> Any:
        """A deep copy also takes the state of its original."""
        for owner in (name, name.partition("_deepcopy_")[0]):
            for key in (state_name(owner, kind), f"{owner}_{kind}_0"):  # earlier files have this
                if key in self._loaded:
                    return self._loaded[key]
        raise AssertionError(f"the optimizer's loaded state has no {state_name(name, kind)}")

    def _prepared(self, pairs: Pairs) -> Pairs:
        """Clip, then regularise."""
        pairs = self._grad_clip(pairs) if self._grad_clip else pairs
        decays = [parameter.regularizer or self.regularization for parameter, _ in pairs]
        return [
            (parameter, gradient + decay(parameter) if decay else gradient)
            for (parameter, gradient), decay in zip(pairs, decays, strict=True)
        ]

    def _settings_for(self, parameter: Any) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self.settings)

    def _apply(self, pairs: Pairs, mode: Mode) -> None:
        rate = self._learning_rate
        if isinstance(rate, LearningRateDecay):
            if mode is Mode.RECORD:
                raise TypeError("this decay is for eager code; make one within the static program")
            rate = rate()
        if isinstance(rate, LRScheduler):
            rate = rate.tensor if mode is Mode.RECORD else float(rate())
        rate = state(rate, mode) if isinstance(rate, Tensor) else rate
        for optimizer, some in self._by_group(pairs):
            optimizer._update(some, rate)

    def _update(self, pairs: Pairs, rate: Any) -> None:
        for parameter, gradient in self._prepared(pairs):
            held = [self._accumulator(parameter, *each) for each in self.kept]
            factor = getattr(parameter, "optimize_attr", {}).get("learning_rate", 1.0)
            settings = self._settings_for(parameter)
            new = _update(self.rule, parameter, gradient, rate, factor, held, settings=settings)
            for target, value in zip([parameter, *held], new, strict=True):
                overwrite(target, value)

    def _own_parameters(self) -> list[Any]:
        modes.refuse_within_to_static("an optimizer")
        if self._parameter_list is None:
            raise ValueError("an eager optimizer needs its `parameters`")
        return self._parameter_list

    def _step(self, parameters: Sequence[Any]) -> Pairs:
        pairs = [(p, p.grad) for p in parameters if p.grad is not None and not p.stop_gradient]
        with modes.using(Mode.EAGER), modes.setting(modes.tracks_gradients, False):
            self._apply(pairs, Mode.EAGER)
        return pairs

    def step(self) -> None:
        self._step(self._own_parameters())

    def clear_grad(self, set_to_zero: bool = True) -> None:
        for parameter in self._own_parameters():
            if not parameter.stop_gradient:
                parameter.clear_gradient(set_to_zero)

    clear_gradients = clear_grad

    def backward(
        self,
        loss: Any,
        startup_program: Any = None,
        parameters: Any = None,
        no_grad_set: Any = None,
    ) -> Pairs:
        return append_backward(loss, parameters or self._parameter_list, no_grad_set)

    def apply_gradients(self, params_grads: Pairs) -> list[Any]:
        if not params_grads:
            return []
        program = params_grads[0][1].block.program
        before = len(program.open_block.ops)
        with program_guard(program), program.for_training():
            self._apply(params_grads, Mode.RECORD)
        return list(program.open_block.ops[before:])

    def minimize(
        self,
        loss: Any,
        startup_program: Any = None,
        parameters: Any = None,
        no_grad_set: Any = None,
        *,
        parameter_list: Any = None,
    ) -> tuple[list[Any], Pairs]:
        modes.refuse_within_to_static("an optimizer")
        parameters = parameters or parameter_list
        if not isinstance(loss, Variable):
            left_out = {id(each) for each in no_grad_set or ()}
            chosen = parameters or self._own_parameters()
            return [], self._step([each for each in chosen if id(each) not in left_out])
        with program_guard(loss.block.program, startup_program):
            pairs = self.backward(loss, startup_program, parameters, no_grad_set)
            return self.apply_gradients(pairs), pairs

    def state_dict(self) -> dict[str, Any]:
        found = self._loaded | {
            state_name(parameter.name, kind): value
            for parameter, held in self._accumulators.items()
            for kind, value in held.items()
        }
        if isinstance(self._learning_rate, _SCHEDULES):
            found["LR_Scheduler"] = self._learning_rate.state_dict()
        return found

    @modes.outside_to_static
    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        if isinstance(self._learning_rate, _SCHEDULES):
            self._learning_rate.set_state_dict(state_dict["LR_Scheduler"])
        loaded = {n: np.array(v) for n, v in state_dict.items() if n != "LR_Scheduler"}
        self._loaded = unique_name.with_present_names(loaded, self._parameter_list or ())
        self._accumulators.clear()

    set_dict = set_state_dict
