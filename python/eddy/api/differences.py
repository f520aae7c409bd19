"""Compares two outcomes of a call, with the allowances that eddy's promise makes."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

NUMBERS = (bool, int, float, complex, np.number, np.bool_)


class Held(NamedTuple):
    """What a container, an instance or a generator held at one moment."""

    cls: type
    parts: dict[Any, Any]  # by how each is named, such as "[0]" or ".x"


class Tolerance(NamedTuple):
    """Rounding grows with an element. A sum that cancels keeps the rounding of its terms."""

    unit: float = 0.0  # the epsilon of the least precise float
    scale: float = 0.0  # the largest finite magnitude

    def including(self, array: np.ndarray[Any, Any]) -> Tolerance:
        if array.dtype.kind not in "fc":
            return self
        sizes = np.abs(array)
        largest = float(np.max(sizes, where=np.isfinite(sizes), initial=0))
        return Tolerance(max(self.unit, float(np.finfo(array.dtype).eps)), max(self.scale, largest))

    def rejects(self, got: np.ndarray[Any, Any], wanted: np.ndarray[Any, Any]) -> Any:
        if wanted.dtype.kind not in "fc":
            return got != wanted
        unit, scale = self.including(wanted)
        is_close = np.ones(wanted.shape, bool)
        for part in (np.real, np.imag) if wanted.dtype.kind == "c" else (np.real,):
            a, b = part(got).astype(float), part(wanted).astype(float)
            is_close &= np.isclose(a, b, unit**0.5, unit**0.75 * scale, equal_nan=True)
        return ~is_close


def _kind_of(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype.name} with shape {value.shape}"
    cls = value.cls if isinstance(value, Held) else type(value)
    return f"of type {value.dtype.name if isinstance(value, np.generic) else cls.__name__}"


def _may_stand_for(got: Any, wanted: Any) -> bool:
    if isinstance(got, NUMBERS) and isinstance(wanted, NUMBERS):  # it may have been promoted
        return np.result_type(got, wanted) == np.result_type(got) or type(got) is type(wanted)
    if isinstance(wanted, np.ndarray) and (wanted.shape, wanted.dtype) == ((0,), float):
        return isinstance(got, np.ndarray) and not got.size  # it may be made of an empty list
    return _kind_of(got) == _kind_of(wanted)


def differences(
    got: Any, wanted: Any, name: str, tolerance: Tolerance, seen: set[int]
) -> Iterator[str]:
    """Yield a sentence for each part in which two frozen values differ by more than rounding."""
    if got is wanted:
        return
    if not _may_stand_for(got, wanted):
        yield f"{name} is {_kind_of(got)}, but in Python {_kind_of(wanted)}"
    elif isinstance(wanted, Held):
        if id(wanted) in seen:
            return
        seen.add(id(wanted))
        is_ordered = issubclass(wanted.cls, dict)
        if got.parts.keys() != wanted.parts.keys() or (
            is_ordered and [*got.parts] != [*wanted.parts]
        ):
            counts = f"{len(got.parts)}, and in Python {len(wanted.parts)}"
            yield f"{name} has other items or attributes: {counts}"
            return
        for key, part in wanted.parts.items():
            yield from differences(got.parts[key], part, name + key, tolerance, seen)
    elif isinstance(wanted, (np.ndarray, *NUMBERS)) and np.size(wanted):
        got, wanted = np.asarray(got), np.asarray(wanted)
        with np.errstate(all="ignore"):
            wrong = np.argwhere(tolerance.rejects(got, wanted))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            index = str(list(at)) if at else ""
            count = f" ({len(wrong)} of {wanted.size} elements differ)" if at else ""
            yield f"{name}{index} is {got[at]}, but in Python {wanted[at]}{count}"
    elif isinstance(wanted, (str, bytes, set, frozenset, range, slice, enum.Enum, np.dtype)):
        with contextlib.suppress(ValueError):  # a slice of arrays
            if got != wanted:
                yield f"{name} is {got!r:.60}, but in Python {wanted!r:.60}"
