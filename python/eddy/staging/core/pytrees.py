"""Takes pytrees (Python's containers and instances) apart, and puts them together again."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from types import MemberDescriptorType, SimpleNamespace

from eddy.staging.core.stage import (
    UNBOUND,
    Marker,
    current,
    store_past_descriptors,
    stored_attribute,
)
from eddy.staging.core.standins import DICTS, Composite
from eddy.staging.core.types import Keys, Staged


def is_plain_instance(value: Staged) -> bool:
    """Tell whether all of an object's state is in its attributes."""
    if isinstance(value, (enum.Enum, Marker, type)) or type(value) is object:
        return False
    return all(cls is SimpleNamespace or is_mutable_class(cls) for cls in type(value).__mro__[:-1])


def is_mutable_class(cls: type) -> bool:
    heap_type, immutable_type = 1 << 9, 1 << 8
    return cls.__flags__ & (heap_type | immutable_type) == heap_type


def is_mutable(value: Staged) -> bool:
    """Tell whether this is a list, dict or instance whose contents staging holds."""
    if type(value) in (list, *DICTS):
        return True
    return id(value) in current().records and is_plain_instance(value)


def take_apart(value: Staged) -> tuple[Keys, Sequence[Staged]]:
    if isinstance(value, Composite):
        return value.parts()
    if isinstance(value, (tuple, list)):
        return None, value
    if isinstance(value, slice):
        return None, (value.start, value.stop, value.step)
    if isinstance(value, dict):
        return tuple(value), tuple(value.values())
    return take_apart(attributes_of(value))


def attributes_of(value: Staged) -> dict[str, Staged]:
    """Return all that an instance stores, in its __dict__ and in slots."""
    names = [*getattr(value, "__dict__", ())]
    for cls in type(value).__mro__:
        names += [name for name, slot in vars(cls).items() if type(slot) is MemberDescriptorType]
    held = {name: stored_attribute(value, name) for name in names if name != "__dict__"}
    return {name: part for name, part in held.items() if part is not UNBOUND}


def put_together(cls: type, keys: Keys, parts: Sequence[Staged]) -> Staged:
    if issubclass(cls, tuple):
        return tuple.__new__(cls, parts)
    if cls is list:
        return list(parts)
    if cls is slice:
        return slice(*parts)
    if cls in DICTS:
        return cls(zip(keys, parts, strict=True))
    made: Staged = cls() if cls is SimpleNamespace else object.__new__(cls)
    for name, part in zip(keys, parts, strict=True):
        if part is not UNBOUND:  # a run has deleted it
            store_past_descriptors(made, name, part)
    return made
