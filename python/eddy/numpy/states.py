"""Lends the states of real generators to a run, in the layouts of runtime/random.h.

A twister is lent in place, since NumPy takes far longer to copy its state out and in than to make
hundreds of draws. Where such a state lies is found by searching a sample for known values.
"""

from __future__ import annotations

import ctypes
import functools
import os
import random
import struct
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eddy import _core
from eddy.staging import Real, refuse

Vector = np.ndarray[Any, Any]

WORD, HALF_WORD = np.dtype(np.uint64), np.dtype(np.uint32)
PYTHONS_WORD = np.dtype(np.int32)
KEY_SIZE = 624
_LOW = 2**64 - 1
_owners: dict[int, Real] = {}  # by the id of a vector that a call is given, or gives


def owner_of(vector: Vector) -> Real:
    return _owners.get(id(vector)) or _owners.get(id(vector.base))


def note_owner(vector: Vector, owner: Real) -> None:
    _owners[id(vector)] = owner
    weakref.finalize(vector, _owners.pop, id(vector))


def bits_of(legacy: np.random.RandomState) -> Real:
    return np.random.default_rng(legacy).bit_generator


# ---- Twisters, in place ----


class _Memory:
    def __init__(self, owner: object, address: int, dtype: np.dtype[Any]) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": (KEY_SIZE + 1,),
            "typestr": dtype.str,
        }


class _PythonsMemory(_Memory, _core.UnderGil):
    """Python's generator has no lock but the GIL, so a run that is given this keeps that."""


def _offset_within(sample: object, pattern: bytes) -> int:
    offset = ctypes.string_at(id(sample), type(sample).__basicsize__).find(pattern)
    if offset < 0:
        refuse(f"eddy cannot find the state of a {type(sample).__name__}", "use a Generator")
    return offset


@functools.cache
def _pythons_offset() -> int:
    sample = random.Random(1)
    *key, position = sample.getstate()[1]
    return _offset_within(sample, struct.pack(f"i{KEY_SIZE}I", position, *key))


@functools.cache
def _numpys_offset() -> int:
    sample = np.random.MT19937(1)
    state = sample.state["state"]
    return _offset_within(sample, struct.pack(f"{KEY_SIZE}Ii", *state["key"], state["pos"]))


def words_of(source: Real) -> Vector:
    """Return a copy of a PCG64's state, or a view of that of an MT19937 or of Python's Random."""
    if type(source) is random.Random:
        return np.asarray(_PythonsMemory(source, id(source) + _pythons_offset(), PYTHONS_WORD))
    if type(source) is np.random.MT19937:
        return np.asarray(_Memory(source, id(source) + _numpys_offset(), HALF_WORD))
    if type(source) is not np.random.PCG64:
        raise TypeError("eddy's generators are those on PCG64 or MT19937")
    state: Real = source.state
    position, increment = state["state"]["state"], state["state"]["inc"]
    words = position >> 64, position & _LOW, increment >> 64, increment & _LOW
    return np.array((*words, state["has_uint32"], state["uinteger"]), WORD)


def set_words(source: Real, words: Vector) -> None:
    if words.dtype != WORD:
        words_of(source)[:] = words
        return
    high, low, increment_high, increment_low, has_spare, spare = words.tolist()
    source.state = {
        "bit_generator": "PCG64",
        "state": {"state": high << 64 | low, "inc": increment_high << 64 | increment_low},
        "has_uint32": has_spare,
        "uinteger": spare,
    }


# ---- The normal draw that is left over from a pair: whether there is one, and its value ----


class _Gaussian(ctypes.Structure):
    _fields_ = (("is_there", ctypes.c_int), ("value", ctypes.c_double))


@functools.cache
def _gaussian_offset() -> int:
    sample = np.random.RandomState(1)
    sample.standard_normal()
    return _offset_within(sample, bytes(_Gaussian(*sample.get_state()[3:])))  # type: ignore[index]


def gaussian_of(source: Real) -> Vector:
    if type(source) is random.Random:
        value = source.gauss_next  # type: ignore[attr-defined]
        return np.array((0.0, 0.0) if value is None else (1.0, value))
    held = _Gaussian.from_address(id(source) + _gaussian_offset())
    return np.array((held.is_there, held.value))


def set_gaussian(source: Real, gaussian: Vector) -> None:
    is_there, value = gaussian.tolist()
    if type(source) is random.Random:
        source.gauss_next = value if is_there else None  # type: ignore[attr-defined]
    else:
        held = _Gaussian.from_address(id(source) + _gaussian_offset())
        held.is_there, held.value = int(is_there), value


# ---- Loans ----


class Copying(NamedTuple):
    read: Callable[[Real], Vector]
    write: Callable[[Real, Vector], None]


WORDS, GAUSSIAN = Copying(words_of, set_words), Copying(gaussian_of, set_gaussian)


class Loan:
    """Holds NumPy's own lock, so that no thread draws from a state that a run is using.

    A vector that is a copy is brought up to date first, and written back if the run changes it.
    """

    def __init__(
        self, owner: Real, vector: Vector, lock: threading.RLock | None, copying: Copying | None
    ) -> None:
        self.owner, self.vector, self.lock, self.copying = owner, vector, lock, copying
        self.first = b""

    def __enter__(self) -> None:
        if self.lock:
            self.lock.acquire()
            _locked[self] = self.lock
        if self.copying:
            self.vector[:] = self.copying.read(self.owner)
            self.first = self.vector.tobytes()

    def __exit__(self, *_: object) -> None:
        if self.copying and self.vector.tobytes() != self.first:
            self.copying.write(self.owner, self.vector)
        if lock := _locked.pop(self, None):
            lock.release()


def _end_loans() -> None:
    while _locked:
        _locked.popitem()[1]._at_fork_reinit()  # type: ignore[attr-defined]


_locked: dict[Loan, threading.RLock] = {}
os.register_at_fork(after_in_child=_end_loans)


def state_of(
    generator: np.random.Generator | np.random.RandomState | random.Random,
) -> Vector | tuple[Vector, Vector]:
    """Return what a saved program takes in place of a generator.

    That is a vector of words, and unless it is a Generator another for the normal draw left over.
    """
    if isinstance(generator, np.random.Generator):
        return words_of(generator.bit_generator).copy()
    is_pythons = isinstance(generator, random.Random)
    words = words_of(generator if is_pythons else bits_of(generator))  # type: ignore[arg-type]
    return words.copy(), gaussian_of(generator)
