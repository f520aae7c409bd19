"""Python's `random` module, whose functions are the methods of one global Random.

The methods that the standard library writes in Python are compiled from that, over the few that it
writes in C.
"""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import random
from collections.abc import Callable, Sequence
from types import FunctionType

from eddy.base import adapters
from eddy.errors import TranslationError
from eddy.numpy import generator, states
from eddy.numpy.arguments import require
from eddy.numpy.convert import array_of
from eddy.numpy.creation import zeros
from eddy.numpy.generator import Distribution, Stream, draws, vectors_of
from eddy.numpy.legacy import checked_key
from eddy.numpy.members import tolist
from eddy.numpy.states import HALF_WORD, KEY_SIZE, PYTHONS_WORD, WORD, Loan, Vector
from eddy.staging import (
    FLOAT,
    INT,
    Real,
    Staged,
    as_dtype,
    as_index,
    as_number,
    branch,
    call,
    check,
    class_of,
    distribute,
    emit,
    implementation,
    implements,
    is_static,
    literal_array,
    python,
    refuse,
    translated,
)

_COMPILED = """uniform triangular randint choice choices shuffle gauss normalvariate
lognormvariate expovariate vonmisesvariate gammavariate betavariate paretovariate weibullvariate
binomialvariate"""


class Random(Stream):
    """Its words, and the normal draw that is left over."""

    python_type = random.Random
    attributes = ("gauss_next",)

    @classmethod
    def _made_from(cls, *vectors: Vector) -> Real:
        made = random.Random(0)
        states.set_words(made, vectors[0])
        states.set_gaussian(made, vectors[1])
        return made

    @property
    def gauss_next(self) -> Staged:
        gaussian = vectors_of(self)[1]
        return branch(gaussian[0] != 0, lambda: as_number(gaussian[1], FLOAT), lambda: None)

    @gauss_next.setter
    def gauss_next(self, value: Staged) -> None:
        def store(known: Staged) -> None:
            if known is not None and class_of(known) is not float:
                refuse("gauss_next is neither a float nor None", "leave it to gauss()")
            gaussian[0], gaussian[1] = (0.0, 0.0) if known is None else (1.0, known)

        gaussian = vectors_of(self)[1]
        distribute(store, value)


def _unwrap(source: random.Random) -> tuple[Vector, Vector, str]:
    states.note_owner(gaussian := states.gaussian_of(source), source)
    return states.words_of(source), gaussian, " ".join(vars(source))


def _wrap(parts: tuple[Staged, Staged, str]) -> Random:
    words, gaussian, names = parts
    if names != "gauss_next":
        refuse("this Random has been given attributes of its own", "keep those in another object")
    return Random(words, gaussian)


def _lend(source: random.Random, parts: tuple[Vector, Vector, str]) -> Loan:
    return Loan(source, parts[1], None, states.GAUSSIAN)


adapters.register(
    adapters.Adapter("random", generator.has_type(random.Random), _unwrap, _wrap, _lend)
)


# ---- The state ----


@implements(random.Random.seed)
def _seed(rng: Staged, /, a: Staged = None, version: Staged = 2) -> None:
    words, _ = vectors_of(rng)
    if a is not None and is_static((a, version)):
        python((sample := random.Random(0)).seed, a, version)
        words[:] = literal_array(states.state_of(sample)[0])
    else:
        generator.require_seed(a)
        require(class_of(a) in (int, bool), TypeError, "a seed must be Python's own int")
        size = as_dtype(emit("absolute", as_dtype(a, INT)), WORD)
        generator.seed_words(words, Distribution.SEED_BY_WORDS, size)
    rng.gauss_next = None


@implements(random.Random)
def _random_instance(x: Staged = None) -> Random:
    made = Random(generator.blank(PYTHONS_WORD), zeros(2))
    _seed(made, x)
    return made


def _words_as_ints(rng: Staged) -> Staged:
    words = as_dtype(vectors_of(rng)[0], HALF_WORD)
    return call(tuple, tolist(emit("concat", words[1:], words[:1], attrs=(0,))))


@implements(random.Random.getstate)
def _getstate(rng: Staged, /) -> Staged:
    return random.Random.VERSION, _words_as_ints(rng), rng.gauss_next


def _set_words(rng: Staged, numbers: Staged) -> None:
    words, given = vectors_of(rng)[0], array_of(numbers)
    require(given.size_of(0) == KEY_SIZE + 1, ValueError, "state vector is the wrong size")
    words[1:], words[0] = checked_key(given, given[KEY_SIZE]), given[KEY_SIZE]


@implements(random.Random.setstate, takes_choices=True)
@translated
def _setstate(rng: Staged, /, state: Staged) -> None:
    version, numbers, left_over = state
    if version != random.Random.VERSION:
        raise ValueError("the state is of another version")
    rng.gauss_next = left_over
    if not isinstance(numbers, tuple):
        raise TypeError("state vector must be a tuple")
    _set_words(rng, numbers)


# ---- Draws ----


@implements(random.Random.random)
def _random(rng: Staged, /) -> Staged:
    return as_number(draws(rng, Distribution.UNIFORM, None), FLOAT)


def _leading_bits(rng: Staged, count: Staged) -> Staged:
    word = draws(rng, Distribution.INTERVAL, None, INT, WORD.type(2**32 - 1))
    return emit("right_shift", word, 32 - count)


@implements(random.Random.getrandbits)
def _getrandbits(rng: Staged, k: Staged, /) -> Staged:
    def several() -> Staged:
        low = _leading_bits(rng, 32)
        return low | emit("left_shift", _leading_bits(rng, k - 32), 32)

    def few() -> Staged:
        return branch(k == 0, lambda: INT.type(0), lambda: _leading_bits(rng, k))

    k, too_wide = as_index(k), ("eddy's integers cannot hold 64 random bits", "take at most 63")
    require(k >= 0, ValueError, "number of bits must be non-negative")
    if is_static(k) and k > 63:
        refuse(*too_wide)
    check(k <= 63, TranslationError, "; ".join(too_wide))
    return as_number(branch(k <= 32, few, several), INT)


def _whole(bound: Staged) -> Staged:
    if class_of(bound) is float:
        refuse("a bound of randrange is a float, which Python 3.12 forbids", "pass an int")
    return as_index(bound)


@implements(random.Random.randrange)
@translated
def _randrange(rng: Staged, /, start: Staged, stop: Staged = None, step: Staged = 1) -> Staged:
    """Python's own differs between versions, in what it does with floats."""
    if stop is None:
        if step != 1:
            raise TypeError("Missing a non-None stop argument")
        start, stop = 0, start
    values = range(_whole(start), _whole(stop), _whole(step))
    if len(values) == 0:
        raise ValueError("empty range for randrange()")
    return rng.choice(values)


def _exp(x: Staged) -> Staged:
    """math.exp to the last bit."""
    result = emit("libm_exp", as_dtype(x, FLOAT))
    require(~emit("isinf", result) | (x == math.inf), OverflowError, "math range error")
    return as_number(result, FLOAT)


def _with_letters(method: Callable[..., Staged]) -> Callable[..., Staged]:
    """Pass text as a tuple of its letters, which a run-time index can choose from."""

    @functools.wraps(method)
    def run(*args: Staged, **kwargs: Staged) -> Staged:
        return method(*(tuple(each) if type(each) is str else each for each in args), **kwargs)

    return run


def _register_pythons_own() -> None:
    """Register the methods that are written in Python, and the helpers that they call on self."""
    namespace = {name: _exp if held is math.exp else held for name, held in vars(random).items()}
    waiting = _COMPILED.split()
    while waiting:
        method = vars(random.Random).get(waiting.pop())
        if isinstance(method, FunctionType) and not implementation(method):
            twin = FunctionType(method.__code__, namespace, None, method.__defaults__)
            twin.__kwdefaults__ = method.__kwdefaults__
            implements(method, takes_choices=True)(_with_letters(translated(twin)))
            waiting += method.__code__.co_names


_register_pythons_own()


@translated
def _distinct(rng: Staged, population: Staged, count: Staged) -> Staged:
    """Return distinct positions. Python's threshold decides how, and the stream depends on it."""
    if not 0 <= count <= population:
        raise ValueError("Sample larger than population or is negative")
    found = []
    if population <= 21 + (4 ** math.ceil(math.log(3 * count, 4)) if count > 5 else 0):
        pool = list(range(population))
        for left in range(population, population - count, -1):
            at = rng.randrange(left)
            found.append(pool[at])
            pool[at] = pool[left - 1]
    else:
        seen = set()
        while len(found) < count:
            at = rng.randrange(population)
            if at not in seen:
                seen.add(at)
                found.append(at)
    return found


@implements(random.Random.sample, takes_choices=True)
@_with_letters
@translated
def _sample(rng: Staged, /, population: Staged, k: Staged, *, counts: Staged = None) -> Staged:
    """Python's own fills a list of None, whose items would all be choices from then on."""
    if not isinstance(population, Sequence):
        raise TypeError("Population must be a sequence. For dicts or sets, use sorted(d).")
    if counts is None:
        return [population[at] for at in _distinct(rng, len(population), k)]
    ends = list(itertools.accumulate(counts))
    if len(ends) != len(population):
        raise ValueError("The number of counts does not match the population")
    total = ends.pop()
    if not isinstance(total, int):
        raise TypeError("Counts must be integers")
    if total <= 0:
        raise ValueError("Total of counts must be greater than zero")
    return [population[bisect.bisect(ends, at)] for at in _distinct(rng, total, k)]
