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
    return id(value) in current().records and (
        is_plain_instance(value) or isinstance(value, BaseException)
    )


def take_apart(value: Staged) -> tuple[Keys, Sequence[Staged]]:
    if isinstance(value, Composite):
        return value.parts()
    if isinstance(value, (tuple, list)):
        return None, value
    if isinstance(value, slice):
        return None, (value.start, value.stop, value.step)
    if isinstance(value, dict):
        return tuple(value), tuple(value.values())
    return take_apart((state_of if isinstance(value, BaseException) else attributes_of)(value))


def state_of(error: BaseException) -> dict[str, Staged]:
    """Return all that an exception holds."""
    built_in = [cls for cls in type(error).__mro__ if cls.__module__ == "builtins"]
    # A field of a built-in class reads as None until it is set, but shows in the message after.
    held = {
        name: value
        for name, value in attributes_of(error).items()
        if name not in ("producer", "__suppress_context__")
        and not (value is None and any(name in vars(cls) for cls in built_in))
    }
    cause = {} if error.__cause__ is None else {"__cause__": error.__cause__}
    return {"args": error.args, **held, **cause}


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
    root: Staged = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    new = root.__new__ if issubclass(cls, BaseException) else object.__new__
    made: Staged = cls() if cls is SimpleNamespace else new(cls)
    for name, part in zip(keys, parts, strict=True):
        if part is not UNBOUND:  # a run has deleted it
            store_past_descriptors(made, name, part)
    return made
