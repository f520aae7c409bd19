"""Random tensors. A kernel that draws takes the generator's state, and advances it in place."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from eddy import _core
from eddy.paddle._base import dtypes, modes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.seeds import GLOBAL_STATE, seeded_state
from eddy.paddle._base.tensors import BaseTensor, integer
from eddy.paddle._ops.creation import sizes_of
from eddy.paddle._ops.dispatch import Input, Operand, Shape, op, overwrite
from eddy.paddle._ops.elementwise import clone
from eddy.paddle._ops.shapes import shape as shape_of
from eddy.paddle._program.program import default_main_program
from eddy.paddle._program.recording import state
from eddy.staging import FLOAT, as_dtype, check, constant, emit, leaves

_UNIFORM, _NORMAL = 0, 1  # rows of EDDY_DISTRIBUTIONS


def generator(*operands: Any) -> Any:
    """Return the state for a call with these operands."""
    mode = modes.mode_of(leaves(operands))
    return default_main_program().generator() if mode is Mode.RECORD else state(GLOBAL_STATE, mode)


def draw(state: Any, shape: Any, dtype: Any, distribution: int = _UNIFORM) -> Any:
    sizes, type = sizes_of(shape), _core.Type(_core.ARRAY, dtypes.to_numpy(dtype), 1, 0)
    draws = emit("random", state, math.prod(sizes), attrs=(distribution,), type=type)
    return emit("reshape", draws, *sizes, attrs=(0,))


@op
def _uniform(state: Input, shape: Shape, dtype: Any, low: Operand, high: Operand) -> Any:
    return draw(state, shape, dtype) * (high - low) + low


@op
def _gaussian(state: Input, shape: Shape, dtype: Any, mean: Operand, std: Operand) -> Any:
    return draw(state, shape, dtype, _NORMAL) * std + mean


@op
def _randint(state: Input, shape: Shape, dtype: Any, low: Shape, high: Shape) -> Any:
    low, high = integer(low), integer(high)
    check(low < high, ValueError, "randint: low is {}, which is not below {}", low, high)
    offsets = as_dtype(draw(state, shape, FLOAT) * (high - low), np.dtype(np.int64))
    return as_dtype(offsets + low, dtypes.to_numpy(dtype))


@op
def _randperm(state: Input, n: Shape, dtype: Any) -> Any:
    return as_dtype(xp.argsort(draw(state, [n], FLOAT)), dtypes.to_numpy(dtype))


@op
def _multinomial(state: Input, x: Input, count: int, replacement: bool) -> Any:
    """The category whose exponential clock rings first."""
    weights = emit("stop_gradient", x)
    if replacement:
        shape = (*x.shape[:-1], count, x.shape[-1])
        return xp.argmin(-xp.log1p(-draw(state, shape, FLOAT)) / weights[..., None, :], axis=-1)
    possible = xp.min(xp.sum(weights > 0, axis=-1))
    check(possible >= count, ValueError, "multinomial: only {} categories can be drawn", possible)
    return emit("argsort", -xp.log1p(-draw(state, x.shape, FLOAT)) / weights, count)


def _state_for(seed: int, *operands: Any) -> Any:
    return clone(seeded_state(seed)) if seed else generator(*operands)


def uniform(
    shape: Any,
    dtype: Any = None,
    min: float = 0.0,
    max: float = 1.0,
    seed: int = 0,
    name: str | None = None,
) -> Any:
    return _uniform(_state_for(seed, shape), shape, dtype, min, max)


def gaussian(
    shape: Any,
    mean: Any = 0.0,
    std: Any = 1.0,
    seed: int = 0,
    dtype: Any = None,
    name: str | None = None,
) -> Any:
    return _gaussian(_state_for(seed, shape, mean, std), shape, dtype, mean, std)


def rand(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
    return uniform(shape, dtype, 0.0, 1.0)


def randn(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
    return gaussian(shape, dtype=dtype)


def rand_like(input: Any, dtype: Any = None, name: str | None = None) -> Any:
    return rand(shape_of(input), dtype or input.dtype)


def randn_like(x: Any, dtype: Any = None, name: str | None = None) -> Any:
    return randn(shape_of(x), dtype or x.dtype)


def normal(mean: Any = 0.0, std: Any = 1.0, shape: Any = None, name: str | None = None) -> Any:
    model = next((each for each in (mean, std) if hasattr(each, "mode")), None)
    if model is not None:
        return gaussian(shape_of(model), mean, std, dtype=model.dtype)
    unsupported("normal", shape=shape is None)
    return gaussian(shape, mean, std)


def randint(
    low: Any = 0, high: Any = None, shape: Any = (1,), dtype: Any = None, name: str | None = None
) -> Any:
    bounds = (0, low) if high is None else (low, high)
    return _randint(generator(shape), shape, dtype or "int64", *bounds)


def randperm(n: Any, dtype: Any = "int64", name: str | None = None) -> Any:
    return _randperm(generator(n), n, dtype)


@op
def _bernoulli(state: Input, x: Input, p: Operand) -> Any:
    return as_dtype(draw(state, x.shape, x.dtype) < (x if p is None else p), x.dtype)


def bernoulli(x: Any, p: Any = None, name: str | None = None) -> Any:
    return _bernoulli(
        generator(x), x, None if isinstance(p, str) else p
    )  # the name used to come here


def multinomial(
    x: Any, num_samples: int = 1, replacement: bool = False, name: str | None = None
) -> Any:
    return _multinomial(generator(x), x, num_samples, replacement)


def _dropout(state: Input, x: Input, p: float, axis: Any, training: bool, upscales: bool) -> Any:
    if not training:
        return x if upscales else x * (1 - p)
    axes = range(x.ndim) if axis is None else [each % x.ndim for each in axis]
    shape = [size if each in axes else 1 for each, size in enumerate(x.shape)]
    kept = x / (1 - p) if upscales and p < 1 else x
    return emit("select", draw(state, shape, np.float32) >= p, kept, 0)


dropped = op(_dropout)


def dropout(
    x: Any,
    p: float = 0.5,
    axis: Any = None,
    training: bool = True,
    inplace: Any = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
    *,
    seed: int = 0,
) -> Any:
    if isinstance(inplace, str):  # the mode used to have this position
        inplace, mode = False, inplace
    p, training = constant(p, "a dropout rate"), constant(training, "`training`")
    if not 0 <= p <= 1:
        raise ValueError(f"a dropout rate lies between 0 and 1, unlike {p}")
    if mode not in ("upscale_in_train", "downscale_in_infer", "downgrade_in_infer"):
        raise ValueError(f"dropout has no mode {mode!r}")
    if p == 0 and isinstance(x, BaseTensor) and x.mode is not Mode.RECORD:
        return x
    axes = [axis] if isinstance(axis, int) else axis
    with modes.using(modes.mode_of([x])):
        draws = _state_for(seed, x)
    result = dropped(draws, x, p, axes, training and p > 0, mode == "upscale_in_train")
    return overwrite(x, result) if constant(inplace, "`inplace`") else result
