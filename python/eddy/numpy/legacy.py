"""RandomState's own methods. np.random's functions are the methods of one global instance.

Those that it shares with Generator are registered beside Generator's.
"""

from __future__ import annotations

import numpy as np
from numpy.random import RandomState

from eddy.numpy import distributions, generator, linalg, sampling, states
from eddy.numpy.arguments import flag, require
from eddy.numpy.convert import array_of
from eddy.numpy.creation import zeros
from eddy.numpy.distributions import check_covariance, standard_noise
from eddy.numpy.generator import Distribution, Stream, vectors_of
from eddy.numpy.reductions import holds_everywhere
from eddy.numpy.states import HALF_WORD, KEY_SIZE
from eddy.staging import (
    FLOAT,
    INT,
    Staged,
    as_dtype,
    as_index,
    as_number,
    current,
    emit,
    implements,
    is_integer,
    literal_array,
    python,
    refuse,
    translated,
)

_GLOBAL = np.random.rand.__self__  # type: ignore[attr-defined]


# ---- The state ----


def _twister_of(rng: Staged) -> tuple[Staged, ...]:
    vectors = vectors_of(rng)
    if vectors[0].dtype != HALF_WORD:
        refuse("this RandomState is not on MT19937", "seed it or read its state outside")
    return vectors


@implements(RandomState.seed)
def _seed(rng: Staged, /, seed: Staged = None) -> None:
    words, gaussian = _twister_of(rng)
    generator.require_seed(seed)
    if is_integer(seed):
        seed = as_index(seed)
        require((seed >= 0) & (seed < 2**32), ValueError, "Seed must be between 0 and 2**32 - 1")
        generator.seed_words(words, Distribution.SEED_BY_WORD, seed)
    else:
        words[:] = literal_array(states.state_of(python(RandomState, seed))[0])
    gaussian[:] = 0.0


@implements(RandomState)
def _random_state(seed: Staged = None) -> Staged:
    if isinstance(seed, (Stream, np.random.BitGenerator)):
        return generator.RandomState(generator.words_of_bits(seed), zeros(2))
    made = generator.RandomState(generator.blank(HALF_WORD), zeros(2))
    _seed(made, seed)
    return made


def _read_state(rng: Staged) -> tuple[Staged, ...]:
    words, gaussian = _twister_of(rng)
    key, position = emit("copy", words[:KEY_SIZE]), as_number(words[KEY_SIZE], INT)
    return key, position, as_number(gaussian[0], INT), as_number(gaussian[1], FLOAT)


@implements(RandomState.get_state)
@translated
def _get_state(rng: Staged, /, legacy: Staged = True) -> Staged:
    key, position, has_gauss, gauss = _read_state(rng)
    if flag(legacy):
        return "MT19937", key, position, has_gauss, gauss
    state = {"key": key, "pos": position}
    return {"bit_generator": "MT19937", "state": state, "has_gauss": has_gauss, "gauss": gauss}


def checked_key(key: Staged, position: Staged) -> Staged:
    """Return the words of a twister's key."""
    key = array_of(key)
    require(key.ndim == 1 and key.dtype.kind in "iu", TypeError, "a key is a vector of integers")
    require(key.size_of(0) >= KEY_SIZE, IndexError, "the key is too short")
    key = key[:KEY_SIZE]
    fits = holds_everywhere(key == as_dtype(key, HALF_WORD))
    require(fits, OverflowError, "a word of the key is out of range")
    require((position >= 0) & (position <= KEY_SIZE), ValueError, "the position is out of range")
    return key


def _write_state(
    rng: Staged, key: Staged, position: Staged, has_gauss: Staged = 0, gauss: Staged = 0.0
) -> None:
    (words, gaussian), position = _twister_of(rng), as_index(position)
    words[:KEY_SIZE], words[KEY_SIZE] = checked_key(key, position), position
    gaussian[0], gaussian[1] = as_index(has_gauss), gauss


@implements(RandomState.set_state, takes_choices=True)
@translated
def _set_state(rng: Staged, /, state: Staged) -> None:
    if isinstance(state, dict):
        if state.get("bit_generator") != "MT19937" or "state" not in state:
            raise ValueError("state must be that of an MT19937")
        key, position = state["state"]["key"], state["state"]["pos"]
        _write_state(rng, key, position, state.get("has_gauss", 0), state.get("gauss", 0.0))
    elif not isinstance(state, (tuple, list)):
        raise TypeError("state must be a dict or a tuple.")
    elif state[0] != "MT19937":
        raise ValueError("set_state can only be used with legacy MT19937 state instances.")
    elif len(state) > 3:
        _write_state(rng, state[1], state[2], state[3], state[4])
    else:
        _write_state(rng, state[1], state[2])


@implements(np.random.seed)
def _seed_global(seed: Staged = None) -> None:
    _seed(current().capture.constant(_GLOBAL), seed)


# ---- Draws ----


@implements(RandomState.random_sample, RandomState.random)
def _random_sample(rng: Staged, /, size: Staged = None) -> Staged:
    return distributions.random(rng, size)


@implements(np.random.sample, np.random.ranf)
def _sample_global(size: Staged = None) -> Staged:
    return _random_sample(current().capture.constant(_GLOBAL), size)


@implements(RandomState.rand)
def _rand(rng: Staged, /, *sizes: Staged) -> Staged:
    return distributions.random(rng, tuple(map(as_index, sizes)) or None)


@implements(RandomState.standard_normal)
def _standard_normal(rng: Staged, /, size: Staged = None) -> Staged:
    return distributions.standard_normal(rng, size)


@implements(RandomState.randn)
def _randn(rng: Staged, /, *sizes: Staged) -> Staged:
    return distributions.standard_normal(rng, tuple(map(as_index, sizes)) or None)


@implements(RandomState.standard_exponential)
def _standard_exponential(rng: Staged, /, size: Staged = None) -> Staged:
    return distributions.standard_exponential(rng, size)


@implements(RandomState.randint)
def _randint(
    rng: Staged, /, low: Staged, high: Staged = None, size: Staged = None, dtype: Staged = int
) -> Staged:
    return distributions.integers(rng, low, high, size, dtype)


@implements(RandomState.multivariate_normal)
def _multivariate_normal(
    rng: Staged,
    /,
    mean: Staged,
    cov: Staged,
    size: Staged = None,
    check_valid: Staged = "warn",
    tol: Staged = 1e-8,
) -> Staged:
    mean, cov, noise = standard_noise(rng, mean, cov, size)
    _, values, rows = linalg.svd(cov)
    check_covariance(cov, values, rows, check_valid, tol)
    return noise @ (emit("sqrt", values)[:, None] * rows) + mean


@implements(RandomState.shuffle)
def _shuffle(rng: Staged, /, x: Staged) -> None:
    sampling.shuffle(rng, x)


@implements(RandomState.permutation)
def _permutation(rng: Staged, /, x: Staged) -> Staged:
    return sampling.permutation(rng, x)


@implements(RandomState.choice)
def _choice(
    rng: Staged, /, a: Staged, size: Staged = None, replace: Staged = True, p: Staged = None
) -> Staged:
    return sampling.choice(rng, a, size, replace, p)
