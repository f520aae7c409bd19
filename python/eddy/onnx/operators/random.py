"""Random tensors. The generators are the program's own state: one for each node that has a seed,
and one for all the others, which is seeded afresh on import."""

from __future__ import annotations

import struct
import weakref
from collections.abc import Hashable
from typing import Any

import numpy as np

from eddy.numpy import states
from eddy.numpy.arguments import require
from eddy.numpy.generator import Distribution, Generator, draws
from eddy.onnx.operators import values
from eddy.onnx.operators.table import Array, operator
from eddy.staging import Stage, Staged, current

_words: weakref.WeakKeyDictionary[Stage, dict[Hashable, states.Vector]] = (
    weakref.WeakKeyDictionary()
)


def _drawn(
    distribution: Distribution, shape: Staged, dtype: np.dtype[Any], seed: float | None
) -> Staged:
    require(dtype.kind == "f", TypeError, f"it gives floats, not {dtype}")
    stage = current()
    held, key = _words.setdefault(stage, {}), None if seed is None else stage.definition
    if key not in held:
        entropy = None if seed is None else list(struct.pack("f", seed))
        held[key] = states.words_of(np.random.default_rng(entropy).bit_generator)
    return draws(Generator(stage.capture.constant(held[key])), distribution, tuple(shape), dtype)


@operator("RandomNormal", folds=False)
def normal(
    *, shape: Any, dtype: int = 1, mean: float = 0.0, scale: float = 1.0, seed: float | None = None
) -> Staged:
    return _drawn(Distribution.NORMAL, shape, values.dtype_of(dtype), seed) * scale + mean


@operator("RandomUniform", folds=False)
def uniform(
    *, shape: Any, dtype: int = 1, low: float = 0.0, high: float = 1.0, seed: float | None = None
) -> Staged:
    return _drawn(Distribution.UNIFORM, shape, values.dtype_of(dtype), seed) * (high - low) + low


@operator("RandomNormalLike", folds=False)
def normal_like(x: Array, *, dtype: int | None = None, **options: Any) -> Staged:
    return normal(shape=x.shape, dtype=dtype or values.code_of(x.dtype), **options)


@operator("RandomUniformLike", folds=False)
def uniform_like(x: Array, *, dtype: int | None = None, **options: Any) -> Staged:
    return uniform(shape=x.shape, dtype=dtype or values.code_of(x.dtype), **options)
