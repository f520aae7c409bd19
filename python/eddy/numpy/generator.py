"""np.random.Generator on PCG64. Its state is the six words of runtime/random.h."""

from __future__ import annotations

import enum
import os
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from eddy import _core
from eddy.base import adapters
from eddy.base.adapters import Adapter
from eddy.numpy.arguments import DType, product, require, shape_of
from eddy.numpy.shapes import reshaped
from eddy.staging import (
    FLOAT,
    Composite,
    as_dtype,
    emit,
    implements,
    is_integer,
    is_static,
    leaves,
    literal_array,
    python,
    refuse,
)

WORD = np.dtype(np.uint64)
_LOW = 2**64 - 1
_owners: dict[int, np.random.Generator] = {}  # by the id of the words that a call is given
_unwrapping = threading.local()


class Distribution(enum.IntEnum):
    UNIFORM = 0
    NORMAL = 1
    EXPONENTIAL = 2
    INTEGERS = 3
    INTERVAL = 4
    SEED = 5
    GAMMA = 6


def _words_of(bits: Any) -> np.ndarray[Any, Any]:
    state = bits.state
    position, increment = state["state"]["state"], state["state"]["inc"]
    words = position >> 64, position & _LOW, increment >> 64, increment & _LOW
    return np.array((*words, state["has_uint32"], state["uinteger"]), WORD)


def state_of(generator: np.random.Generator) -> np.ndarray[Any, Any]:
    """Return the words that a saved program takes in place of a generator."""
    if type(generator.bit_generator) is not np.random.PCG64:
        raise TypeError("eddy's generators are those on PCG64; use np.random.default_rng()")
    return _words_of(generator.bit_generator)


# A generator is unwrapped in two steps, so that the guards see when two share a bit generator.
def _lend_bits(generator: np.random.Generator) -> Any:
    _unwrapping.generator = generator
    return generator.bit_generator


def _lend_words(bits: np.random.PCG64) -> np.ndarray[Any, Any]:
    words, generator = _words_of(bits), vars(_unwrapping).pop("generator", None)
    is_its_own = generator is not None and generator.bit_generator is bits
    _owners[id(words)] = generator if is_its_own else np.random.Generator(bits)
    weakref.finalize(words, _owners.pop, id(words))
    return words


def _restore(bits: Any, words: np.ndarray[Any, Any]) -> None:
    high, low, increment_high, increment_low, has_spare, spare = words.tolist()
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": high << 64 | low, "inc": increment_high << 64 | increment_low},
        "has_uint32": has_spare,
        "uinteger": spare,
    }


class _Loan:
    """Holds NumPy's own lock, so that no thread draws from a state that a run is using."""

    def __init__(self, bits: np.random.PCG64, words: np.ndarray[Any, Any]) -> None:
        self.bits, self.words = bits, words

    def __enter__(self) -> None:
        self.bits.lock.acquire()
        _loans.add(self)
        self.words[:] = _words_of(self.bits)

    def __exit__(self, *_: object) -> None:
        _restore(self.bits, self.words)
        if self in _loans:
            _loans.remove(self)
            self.bits.lock.release()


def _end_loans() -> None:
    while _loans:
        _loans.pop().bits.lock._at_fork_reinit()  # type: ignore[attr-defined]


_loans: set[_Loan] = set()
os.register_at_fork(after_in_child=_end_loans)


class Generator(Composite):
    python_type = np.random.Generator

    def __init__(self, words: Any) -> None:
        self._words = words

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        return None, (self._words,)

    @classmethod
    def from_parts(cls, key: Any, parts: Sequence[Any]) -> Any:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> Any:
        (words,) = parts
        generator = _owners.get(id(words)) or _owners.get(id(words.base))
        if generator is None:
            generator = np.random.default_rng(0)
            _restore(generator.bit_generator, words)
        return generator


class _Bits(Generator):
    """A PCG64, on its way into a Generator."""

    python_type = np.random.PCG64  # type: ignore[assignment]

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> Any:
        return super().concrete(key, parts).bit_generator


def draws(
    rng: Any, distribution: Distribution, size: Any, dtype: DType = FLOAT, *parameters: Any
) -> Any:
    """Return an array of a shape, or a NumPy scalar if `size` is None."""
    if not isinstance(rng, Generator):
        refuse("eddy cannot follow a subclass of Generator", "use np.random.default_rng(seed)")
    sizes = () if size is None else shape_of(size)
    for each in sizes if len(sizes) > 1 else ():
        require(each >= 0, ValueError, "negative dimensions are not allowed")
    vector = _core.Type(_core.ARRAY, dtype, 1, 0)
    words = rng.parts()[1][0]
    drawn = emit("random", words, product(sizes), *parameters, attrs=(distribution,), type=vector)
    if size is None:
        return drawn[0]
    return drawn if len(sizes) == 1 else reshaped(drawn, *sizes)


@implements(np.random.default_rng)
def default_rng(seed: Any = None) -> Any:
    if isinstance(seed, Generator):
        return seed if type(seed) is Generator else Generator(*seed.parts()[1])
    if seed is None:
        refuse("a generator without a seed differs at every call", "give a seed, or pass one in")
    if is_static(seed) and all(map(is_integer, leaves(seed))):
        return Generator(literal_array(state_of(python(np.random.default_rng, seed))))
    if not is_integer(seed):
        refuse("a seed that is known only at run time must be one integer", "pass a generator in")
    require(seed >= 0, ValueError, "expected non-negative integer")
    rng = Generator(emit("full", WORD.type(0), 6))
    draws(rng, Distribution.SEED, 0, WORD, as_dtype(seed, WORD))
    return rng


@implements(np.random.PCG64)
def _pcg64(seed: Any = None) -> Any:
    require(not isinstance(seed, Generator), TypeError, "a seed must be an integer")
    return _Bits(*default_rng(seed).parts()[1])


@implements(np.random.Generator)
def _generator(bit_generator: Any) -> Any:
    if not isinstance(bit_generator, _Bits):
        refuse("eddy's generators are those on PCG64", "use np.random.default_rng(seed)")
    return default_rng(bit_generator)


def _has_type(cls: type) -> Callable[[Any], bool]:
    return lambda value: type(value) is cls


adapters.register(Adapter("pcg64", _has_type(np.random.PCG64), _lend_words, _Bits, _Loan))
adapters.register(Adapter("generator", _has_type(np.random.Generator), _lend_bits, _generator))
