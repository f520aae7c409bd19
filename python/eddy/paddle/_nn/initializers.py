"""The first values of parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from eddy.paddle._base import modes
from eddy.paddle._ops import creation, random
from eddy.paddle._ops.dispatch import Input, op, overwrite
from eddy.staging import emit


class Initializer:
    def make(self, shape: Sequence[int], dtype: Any) -> Any:
        """Return a tensor of the current mode."""
        raise NotImplementedError

    def __call__(self, param: Any, block: Any = None) -> None:
        with modes.setting(modes.tracks_gradients, False):
            overwrite(param, self.make(param.sizes, param.dtype))


class Constant(Initializer):
    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        self.value = value

    def make(self, shape: Sequence[int], dtype: Any) -> Any:
        return creation.full(shape, self.value, dtype)


class Assign(Initializer):
    def __init__(self, value: Any, name: str | None = None) -> None:
        self.value = np.array(value)

    def make(self, shape: Sequence[int], dtype: Any) -> Any:
        return creation.to_tensor(self.value.reshape(shape), dtype)


class Uniform(Initializer):
    def __init__(self, low: float = -1.0, high: float = 1.0, seed: Any = 0, name: Any = None):
        self.low, self.high, self.seed = low, high, seed

    def make(self, shape: Sequence[int], dtype: Any) -> Any:
        return random.uniform(shape, dtype, self.low, self.high, self.seed)


class Normal(Initializer):
    def __init__(self, mean: float = 0.0, std: float = 1.0, seed: Any = 0, name: Any = None):
        self.mean, self.std, self.seed = mean, std, seed

    def make(self, shape: Sequence[int], dtype: Any) -> Any:
        return random.gaussian(shape, self.mean, self.std, self.seed, dtype)


class FluidNormal(Normal):
    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        super().__init__(loc, scale, seed)


class TruncatedNormal(Normal):
    """`a` and `b` bound the values themselves, whatever `std` is."""

    def __init__(
        self, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, name: Any = None
    ) -> None:
        super().__init__(mean, std)
        self.a, self.b = a, b

    def make(self, shape: Sequence[int], dtype: Any) -> Any:
        low, high = (
            math.erf((each - self.mean) / self.std / math.sqrt(2)) for each in (self.a, self.b)
        )
        draws = _normal_quantile(random.uniform(shape, "float64", low, high, self.seed))
        return (draws * self.std + self.mean).clip(self.a, self.b).astype(dtype)


@op
def _normal_quantile(x: Input) -> Any:
    """Of a probability that is scaled to lie between -1 and 1."""
    return emit("erfinv", x) * math.sqrt(2)


class FluidTruncatedNormal(TruncatedNormal):
    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        super().__init__(loc, scale, loc - 2 * scale, loc + 2 * scale)
        self.seed = seed


def _fans(shape: Sequence[int]) -> tuple[int, int]:
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    return math.prod(shape[1:]), shape[0] * math.prod(shape[2:])


def _with_variance(variance: float, is_uniform: bool, seed: int) -> Initializer:
    limit = math.sqrt(3 * variance)
    return Uniform(-limit, limit, seed) if is_uniform else Normal(0, math.sqrt(variance), seed)


class Xavier(Initializer):
    gain = 1.0

    def __init__(
        self, uniform: bool = True, fan_in: Any = None, fan_out: Any = None, seed: int = 0
    ):
        self.uniform, self.fan_in, self.fan_out, self.seed = uniform, fan_in, fan_out, seed

    def make(self, shape: Sequence[int], dtype: Any) -> Any:
        fan_in, fan_out = _fans(shape)
        variance = 2 * self.gain**2 / ((self.fan_in or fan_in) + (self.fan_out or fan_out))
        return _with_variance(variance, self.uniform, self.seed).make(shape, dtype)


class XavierUniform(Xavier):
    def __init__(
        self, fan_in: Any = None, fan_out: Any = None, gain: float = 1.0, name: Any = None
    ):
        super().__init__(not isinstance(self, XavierNormal), fan_in, fan_out)
        self.gain = gain


class XavierNormal(XavierUniform):
    pass


class MSRA(Initializer):
    def __init__(self, uniform: bool = True, fan_in: int | None = None, seed: int = 0) -> None:
        self.uniform, self.fan_in, self.seed = uniform, fan_in, seed

    def make(self, shape: Sequence[int], dtype: Any) -> Any:
        variance = 2 / (self.fan_in or _fans(shape)[0])
        return _with_variance(variance, self.uniform, self.seed).make(shape, dtype)


class KaimingUniform(MSRA):
    def __init__(self, fan_in: int | None = None) -> None:
        super().__init__(True, fan_in)


class KaimingNormal(MSRA):
    def __init__(self, fan_in: int | None = None) -> None:
        super().__init__(False, fan_in)
