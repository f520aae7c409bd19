"""Patterns say how Python values are laid out as IR values, so that paths can join."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from eddy import _core
from eddy._core import Type, Value
from eddy.staging.core.stage import current, refuse
from eddy.staging.core.standins import INT, NUMBER_TYPES, ListType, type_of
from eddy.staging.core.types import Keys, Site, Staged

_BY_VALUE = (str, bytes, int, np.dtype, MethodType)


class Return(NamedTuple):
    """What a block gives when the user's function returns."""

    value: Staged


def identity(value: Staged) -> Any:
    """Return what two static values have in common if they can stand in for each other."""
    if isinstance(value, (float, complex, np.generic)):
        return type(value), repr(value)
    if isinstance(value, (frozenset, tuple)):  # equal sets may differ in order, or in types
        return type(value), *map(identity, value)
    if isinstance(value, range):
        return range, value.start, value.stop, value.step
    if isinstance(value, _BY_VALUE):
        return type(value), value
    if isinstance(value, FunctionType):
        held = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        return id(value.__code__), *map(id, value.__closure__ or ()), *map(identity, held)
    return id(value)


@dataclass(frozen=True)
class Fixed:
    """The same Python object, or an equal constant, on every path."""

    key: Hashable
    value: Staged = field(compare=False)


@dataclass(frozen=True)
class Slot:
    type: Type


@dataclass(frozen=True)
class PyTree:
    """A container that is rebuilt from its parts. `keys` names them, where they have names."""

    cls: type
    keys: Keys
    parts: tuple[Pattern, ...]
    sites: frozenset[Site] = field(default=frozenset(), compare=False)  # of the lists it covers


@dataclass(frozen=True)
class ListOf:
    list_type: ListType


@dataclass(frozen=True)
class OneOf:
    """A tag, and then the slots of each alternative.

    Where two or more are numbers that promote to one type, the number comes first in that type,
    and serves as the slot of those that have its dtype.
    """

    alternatives: tuple[Pattern, ...]

    @functools.cached_property
    def promoted(self) -> Type | None:
        numbers = [(type, each) for each in self.alternatives if (type := scalar_type(each))]
        if len(numbers) < 2:
            return None
        # NumPy's type first, so that each Python int is tested against it.
        widest: Type | None = max(numbers, key=lambda pair: pair[0].kind)[0]
        for type, each in numbers:
            known = each.value if isinstance(each, Fixed) and type.dtype == INT else None
            widest = widest and _core.join_scalars(type, known and int(known), widest, None)
        return widest

    def is_covered(self, alternative: Pattern) -> bool:
        type = scalar_type(alternative) if isinstance(alternative, Slot) else None
        return bool(type and self.promoted and type.dtype == self.promoted.dtype)


Pattern = Fixed | Slot | PyTree | ListOf | OneOf
NOTHING = OneOf(())


def types_of(pattern: Pattern, depth: int = 0) -> list[Type]:
    """Return the types of a pattern's IR values, within `depth` lists."""
    if depth > 16:
        refuse("lists are nested without bound", "keep their nesting the same on every trip")
    match pattern:
        case Slot(type):
            return [type._replace(depth=depth)]
        case PyTree(cls, parts=parts):
            number = [Slot(NUMBER_TYPES[int])] * (cls in current().memory.numbered)
            return [type for part in (*number, *parts) for type in types_of(part, depth)]
        case ListOf(list_type):
            current().laid_out.add(list_type.find())
            # Items without slots still need something that counts them.
            counter = NUMBER_TYPES[bool]._replace(depth=depth + 1)
            return types_of(list_type.find().item, depth + 1) or [counter]
        case OneOf(alternatives) if alternatives:
            own = [pattern.promoted] if pattern.promoted else []
            slots: list[Pattern] = [Slot(type) for type in (*own, NUMBER_TYPES[int])]
            slots += [each for each in alternatives if not pattern.is_covered(each)]
            return [type for each in slots for type in types_of(each, depth)]
    return []


def general(pattern: Pattern) -> Pattern:
    """Return the pattern with a slot in place of a constant number."""
    if isinstance(pattern, Fixed) and (type := scalar_type(pattern)):
        return Slot(type)
    return pattern


def alternatives_of(pattern: Pattern) -> tuple[Pattern, ...]:
    return pattern.alternatives if isinstance(pattern, OneOf) else (pattern,)


def scalar_type(pattern: Pattern) -> Type | None:
    if isinstance(pattern, Slot):
        return pattern.type if pattern.type.kind != _core.ARRAY else None
    if not isinstance(pattern, Fixed):
        return None
    too_wide = type(pattern.value) is int and not -(2**63) <= pattern.value < 2**63
    return None if too_wide else type_of(pattern.value)


def holds_objects(pattern: Pattern) -> bool:
    """Tell whether a pattern has a dict, a set or an instance in it, outside its lists."""
    if isinstance(pattern, PyTree) and not issubclass(pattern.cls, tuple):
        return True
    parts = pattern.parts if isinstance(pattern, PyTree) else getattr(pattern, "alternatives", ())
    return any(map(holds_objects, parts))


def placeholders(pattern: Pattern) -> list[Value]:
    """Return IR values for a pattern that nothing will read."""
    return list(map(current().builder.placeholder, types_of(pattern)))
