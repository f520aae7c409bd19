"""Stand-ins for NumPy's Generator, RandomState and bit generators, and the op that draws."""

from __future__ import annotations

import enum
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import ClassVar

import numpy as np

from eddy import _core
from eddy.base import adapters
from eddy.base.adapters import Adapter
from eddy.numpy import states
from eddy.numpy.arguments import DType, product, require, shape_of
from eddy.numpy.shapes import reshaped
from eddy.numpy.states import HALF_WORD, KEY_SIZE, WORD, Loan, Vector
from eddy.staging import (
    FLOAT,
    Array,
    Composite,
    Keys,
    Real,
    Staged,
    as_dtype,
    class_of,
    emit,
    implements,
    is_integer,
    is_static,
    leaves,
    literal_array,
    python,
    refuse,
    standins,
)

_unwrapping = threading.local()


class Distribution(enum.IntEnum):
    UNIFORM = 0
    NORMAL = 1
    EXPONENTIAL = 2
    INTEGERS = 3
    INTERVAL = 4
    SEED = 5
    GAMMA = 6
    SEED_BY_WORD = 7
    SEED_BY_WORDS = 8
    LEGACY_INTEGERS = 9
    LEGACY_EXPONENTIAL = 10
    LEGACY_NORMAL = 11
    LEGACY_GAMMA = 12


class Stream(Composite):
    """Its parts are the vectors that hold its state, and which draws change in place."""

    is_legacy: ClassVar[bool] = False

    def __init__(self, *vectors: Array) -> None:
        self._vectors = vectors

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        layout = self._vectors[0].dtype
        return None if layout == WORD else layout.name, self._vectors

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        if (owner := states.owner_of(parts[-1])) is None:
            states.note_owner(parts[-1], owner := cls._made_from(*parts))
        return owner

    @classmethod
    def _made_from(cls, *vectors: Vector) -> Real:
        raise NotImplementedError

    def identity(self) -> Array | None:
        return self._vectors[-1]

    def staged_copy(self, part: Callable[[Staged], Staged]) -> Staged:
        return type(self)(*(unshared(vector, part) for vector in self._vectors))


def unshared(vector: Array, part: Callable[[Staged], Staged]) -> Staged:
    """Return what even a shallow copy has of its own."""
    return emit("copy", vector) if (made := part(vector)) is vector else made


def vectors_of(rng: Staged) -> tuple[Staged, ...]:
    if not isinstance(rng, Stream):
        refuse(
            f"eddy cannot follow the state of a {type(rng).__name__}",
            "hold a Generator, a RandomState or a Random, in place of deriving from it",
        )
    return rng.parts()[1]


def is_legacy(rng: Staged) -> bool:
    vectors_of(rng)
    return bool(rng.is_legacy)


class Generator(Stream):
    python_type: type = np.random.Generator
    _was_joined = False

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        made = cls(*parts)
        made._was_joined = True
        return made

    def identity(self) -> None:
        """Several may be on one bit generator, so its words do not tell."""
        if self._was_joined:
            refuse(
                "`is` on a Generator that run-time control flow chose",
                "compare their bit_generator",
            )

    @classmethod
    def _made_from(cls, *vectors: Vector) -> Real:
        (words,) = vectors
        bits = np.random.PCG64(0) if words.dtype == WORD else np.random.MT19937(0)
        states.set_words(bits, words)
        return np.random.Generator(bits)

    def staged_copy(self, part: Callable[[Staged], Staged]) -> Staged:
        return Generator(part(self._vectors[0]))


class _Bits(Stream):
    """A bit generator. What owns its words is a Generator on it."""

    @property
    def python_type(self) -> type:
        return np.random.PCG64 if self._vectors[0].dtype == WORD else np.random.MT19937

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return Generator.concrete(key, parts).bit_generator


class RandomState(Stream):
    """The words of its bit generator, and the normal draw that is left over."""

    python_type = np.random.RandomState
    is_legacy = True

    @classmethod
    def _made_from(cls, *vectors: Vector) -> Real:
        words, gaussian = vectors
        made = np.random.RandomState(_Bits.concrete(None, [words]))
        states.set_gaussian(made, gaussian)
        return made

    def staged_copy(self, part: Callable[[Staged], Staged]) -> Staged:
        words, gaussian = self._vectors
        return RandomState(part(words), unshared(gaussian, part))


def emit_draws(
    words: Array, distribution: Distribution, count: Staged, dtype: DType, *parameters: Staged
) -> Staged:
    vector = _core.Type(_core.ARRAY, dtype, 1, 0)
    return emit("random", words, count, *parameters, attrs=(distribution,), type=vector)


def draws(
    rng: Staged, distribution: Distribution, size: Staged, dtype: DType = FLOAT, *parameters: Staged
) -> Staged:
    """Return an array of a shape, or a NumPy scalar if `size` is None."""
    if is_legacy(rng):
        distribution = Distribution.__members__.get(f"LEGACY_{distribution.name}", distribution)
    sizes = () if size is None else shape_of(size)
    has_gaussian = distribution in (Distribution.LEGACY_NORMAL, Distribution.LEGACY_GAMMA)
    for each in sizes if len(sizes) > 1 else ():
        require(each >= 0, ValueError, "negative dimensions are not allowed")
    (words, *others), count = vectors_of(rng), product(sizes)
    if has_gaussian:
        (gaussian,) = others
        drawn = emit_draws(
            words, distribution, count + 2, dtype, *parameters, gaussian[0], gaussian[1]
        )
        gaussian[0], gaussian[1] = drawn[count], drawn[count + 1]
        drawn = drawn if size is None else emit("copy", drawn[:count])
    else:
        drawn = emit_draws(words, distribution, count, dtype, *parameters)
    if size is None:
        return drawn[0]
    return drawn if len(sizes) == 1 else reshaped(drawn, *sizes)


# ---- Seeding ----


_UNSEEDED = "a generator without a seed differs at every call", "give a seed, or pass one in"


def require_seed(seed: Staged) -> None:
    if seed is None:
        refuse(*_UNSEEDED)
    if not (is_integer(seed) or is_constant_seed(seed)):
        refuse("a seed that is known only at run time must be one integer", "pass a generator in")


def is_constant_seed(seed: Staged) -> bool:
    return is_static(seed) and all(map(is_integer, leaves(seed)))


def blank(layout: DType) -> Staged:
    """Return new words, which have yet to be seeded."""
    return emit("full", layout.type(0), 6 if layout == WORD else KEY_SIZE + 1)


def seed_words(words: Array, how: Distribution, seed: Staged) -> None:
    emit_draws(words, how, 0, WORD, as_dtype(seed, WORD))


class SeedSequence(Composite):
    """One that is made here. It has only its entropy, since it cannot spawn."""

    python_type = np.random.SeedSequence

    def __init__(self, entropy: Staged) -> None:
        self._entropy = entropy

    def identity(self) -> None:
        refuse("`is` on two SeedSequences", "compare their entropy")

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return None, (self._entropy,)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return np.random.SeedSequence(*parts)


@implements(np.random.SeedSequence)
def _seed_sequence(entropy: Staged = None) -> SeedSequence:
    require_seed(entropy)
    for each in leaves(entropy):
        require(each >= 0, ValueError, "expected non-negative integer")
    return SeedSequence(entropy)


@implements(np.random.SeedSequence.entropy)
def _entropy(sequence: Staged, /) -> Staged:
    return sequence.parts()[1][0] if isinstance(sequence, SeedSequence) else sequence.entropy


def _register_bits(cls: type, layout: DType) -> Callable[[Staged], Staged]:
    @implements(cls)
    def make(seed: Staged = None) -> Staged:
        require(not isinstance(seed, Stream), TypeError, "a seed must be an integer")
        seed = _entropy(seed) if isinstance(seed, SeedSequence) else seed
        if type(seed) is not np.random.SeedSequence:
            require_seed(seed)
        if is_static(seed):
            return _Bits(literal_array(states.words_of(python(cls, seed)).copy()))
        require(seed >= 0, ValueError, "expected non-negative integer")
        seed_words(words := blank(layout), Distribution.SEED, seed)
        return _Bits(words)

    return make


_pcg64 = _register_bits(np.random.PCG64, WORD)
_register_bits(np.random.MT19937, HALF_WORD)


@implements(np.random.default_rng)
def default_rng(seed: Staged = None) -> Staged:
    if class_of(seed) is np.random.Generator:
        return seed
    if seed is None:  # code often makes one in case it is needed
        return standins.Opaque(np.random.Generator, _UNSEEDED)
    return Generator(
        vectors_of(seed if isinstance(seed, (_Bits, RandomState)) else _pcg64(seed))[0]
    )


def words_of_bits(bits: Staged) -> Staged:
    if not isinstance(bits, _Bits):
        refuse("eddy's generators are those on PCG64 or MT19937", "use np.random.default_rng(seed)")
    return vectors_of(bits)[0]


@implements(np.random.Generator)
def _generator(bit_generator: Staged) -> Staged:
    return Generator(words_of_bits(bit_generator))


@implements(np.random.Generator.bit_generator)
def _bit_generator(rng: Staged, /) -> Staged:
    return _Bits(*vectors_of(rng))


# ---- Adapters. Words are reached in two steps, so that the guards see a shared bit generator. ----


def _unwrap_generator(generator: np.random.Generator) -> Real:
    _unwrapping.generator = generator
    return generator.bit_generator


def _unwrap_bits(bits: np.random.BitGenerator) -> Vector:
    words, generator = states.words_of(bits), vars(_unwrapping).pop("generator", None)
    is_its_own = generator is not None and generator.bit_generator is bits
    states.note_owner(words, generator if is_its_own else np.random.Generator(bits))
    return words


def _lend_bits(bits: Real, words: Vector) -> Loan:
    return Loan(bits, words, bits.lock, states.WORDS if words.base is None else None)


def _unwrap_legacy(legacy: np.random.RandomState) -> tuple[Real, Vector]:
    states.note_owner(gaussian := states.gaussian_of(legacy), legacy)
    return states.bits_of(legacy), gaussian


def _wrap_legacy(parts: tuple[Staged, Array]) -> RandomState:
    return RandomState(words_of_bits(parts[0]), parts[1])


def _lend_legacy(legacy: np.random.RandomState, parts: tuple[Real, Vector]) -> Loan:
    return Loan(legacy, parts[1], parts[0].lock, states.GAUSSIAN)


def has_type(cls: type) -> Callable[[Real], bool]:
    return lambda value: type(value) is cls


for _adapter in (
    Adapter("pcg64", has_type(np.random.PCG64), _unwrap_bits, _Bits, _lend_bits),
    Adapter("mt19937", has_type(np.random.MT19937), _unwrap_bits, _Bits, _lend_bits),
    Adapter("generator", has_type(np.random.Generator), _unwrap_generator, _generator),
    Adapter("legacy", has_type(np.random.RandomState), _unwrap_legacy, _wrap_legacy, _lend_legacy),
):
    adapters.register(_adapter)
