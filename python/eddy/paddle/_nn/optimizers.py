"""The update rule of each optimizer, under Fluid's names and today's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eddy.paddle._base.tensors import Tensor, element
from eddy.paddle._nn.optimizer import Optimizer, state_name
from eddy.staging import emit


class SGD(Optimizer):
    @staticmethod
    def rule(parameter: Any, gradient: Any) -> Any:
        return (gradient,)


class Momentum(Optimizer):
    kept = (("velocity", 0.0),)
    settings = "_momentum", "_use_nesterov"
    group_keys, lacks = ("momentum", "use_nesterov"), ("rescale_grad", "regularization_method")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        momentum: float = 0.9,
        parameters: Any = None,
        use_nesterov: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, parameters, *args, **kwargs)
        self._momentum, self._use_nesterov = momentum, use_nesterov

    @staticmethod
    def rule(
        parameter: Any, gradient: Any, velocity: Any, momentum: float, looks_ahead: bool
    ) -> Any:
        velocity = velocity * momentum + gradient
        return gradient + velocity * momentum if looks_ahead else velocity, velocity


class Adagrad(Optimizer):
    settings = ("_epsilon",)
    group_keys, lacks = ("epsilon",), ("initial_accumulator_value",)

    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-6,
        *args: Any,
        initial_accumulator_value: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self._epsilon, self.kept = epsilon, (("moment", initial_accumulator_value),)

    @staticmethod
    def rule(parameter: Any, gradient: Any, squares: Any, epsilon: float) -> Any:
        squares = squares + gradient * gradient
        return gradient / (emit("sqrt", squares) + epsilon), squares


class RMSProp(Optimizer):
    kept = (("mean_square", 0.0),)
    settings = "_rho", "_epsilon"
    group_keys, lacks = ("rho", "epsilon"), ("momentum", "centered")

    def __init__(self, learning_rate: Any, rho: float = 0.95, epsilon: float = 1e-6, **kwargs: Any):
        super().__init__(learning_rate, **kwargs)
        self._rho, self._epsilon = rho, epsilon

    def state_dict(self) -> dict[str, Any]:
        """Paddle needs what its other settings keep too, though it does not read that."""
        found = super().state_dict()
        for parameter in self._accumulators:
            for kind in ("momentum", "mean_grad"):
                zeros = Tensor.holding(np.zeros_like(parameter.array))
                found[state_name(parameter.name, kind)] = zeros
        return found

    @staticmethod
    def rule(parameter: Any, gradient: Any, squares: Any, rho: float, epsilon: float) -> Any:
        squares = squares * rho + gradient * gradient * (1 - rho)
        return gradient / emit("sqrt", squares + epsilon), squares


class Adam(Optimizer):
    settings = "_beta1", "_beta2", "_epsilon", "_weight_decay"
    group_keys: Sequence[str] = "beta1", "beta2", "epsilon"
    _weight_decay = 0.0  # of the parameter itself, which only AdamW has

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        if not (0 <= beta1 < 1 and 0 <= beta2 < 1 and epsilon >= 0):
            raise ValueError("Adam needs betas from 0 up to 1, and an epsilon that is not negative")
        self._beta1, self._beta2, self._epsilon = beta1, beta2, epsilon

    @property
    def kept(self) -> Any:  # type: ignore[override]
        powers = ("beta1_pow", self._beta1), ("beta2_pow", self._beta2)
        return ("moment1", 0.0), ("moment2", 0.0), *powers

    @staticmethod
    def rule(parameter: Any, gradient: Any, *rest: Any) -> Any:
        mean, squares, power1, power2, beta1, beta2, epsilon, decay = rest
        mean = mean * beta1 + gradient * (1 - beta1)
        squares = squares * beta2 + gradient * gradient * (1 - beta2)
        spread = emit("sqrt", squares / (1 - element(power2))) + epsilon
        direction = mean / (1 - element(power1)) / spread
        direction = direction + parameter * decay if decay else direction
        return direction, mean, squares, power1 * beta1, power2 * beta2


class FluidAdam(Adam):
    """It adds epsilon before it corrects the bias of the squares."""

    @staticmethod
    def rule(parameter: Any, gradient: Any, *rest: Any) -> Any:
        *held, power2, beta1, beta2, epsilon, decay = rest
        epsilon = epsilon / emit("sqrt", 1 - element(power2))
        return Adam.rule(parameter, gradient, *held, power2, beta1, beta2, epsilon, decay)


class Adamax(Adam):
    @property
    def kept(self) -> Any:  # type: ignore[override]
        return ("moment", 0.0), ("inf_norm", 0.0), ("beta1_pow", self._beta1)

    @staticmethod
    def rule(parameter: Any, gradient: Any, *rest: Any) -> Any:
        mean, largest, power, beta1, beta2, epsilon, _ = rest
        mean = mean * beta1 + gradient * (1 - beta1)
        largest = emit("maximum", abs(gradient), largest * beta2 + epsilon)
        return mean / largest / (1 - element(power)), mean, largest, power * beta1


class AdamW(Adam):
    group_keys = *Adam.group_keys, "weight_decay"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Any = None,
        weight_decay: float = 0.01,
        *,
        apply_decay_param_fun: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, parameters, **kwargs)
        self._weight_decay, self._decays = weight_decay, apply_decay_param_fun

    def _settings_for(self, parameter: Any) -> tuple[Any, ...]:
        *others, decay = super()._settings_for(parameter)
        return *others, decay if self._decays is None or self._decays(parameter.name) else 0.0
