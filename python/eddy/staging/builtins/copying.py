"""Copies of objects: `copy`, and the conversions of dataclasses and named tuples."""

from __future__ import annotations

import collections
import copy
import dataclasses
from collections.abc import Callable
from types import MappingProxyType
from typing import Any

import numpy as np

from eddy.staging.builtins.common import on_each
from eddy.staging.builtins.reflection import is_instance_of_users
from eddy.staging.builtins.tables import Dict, View, new_table
from eddy.staging.core import lists, objects
from eddy.staging.core.control import (
    each,
)
from eddy.staging.core.iteration import for_each, make_range, spread
from eddy.staging.core.patterns import Return
from eddy.staging.core.proxies import (
    Derived,
    Namespace,
    Placeholder,
    contents_of,
    new_derived,
    storage_of,
)
from eddy.staging.core.pytrees import is_mutable_class, put_together, take_apart
from eddy.staging.core.stage import current, python, refuse
from eddy.staging.core.standins import (
    DICTS,
    Array,
    Choice,
    Composite,
    List,
    Opaque,
    Tensor,
    class_of,
)
from eddy.staging.core.types import Real, Staged
from eddy.staging.model import operations
from eddy.staging.model.attributes import (
    load_stored,
    set_attribute,
    special_method,
)
from eddy.staging.model.calls import call, implements
from eddy.staging.model.protocols import own_method
from eddy.staging.model.searching import search


def _fields_of(holder: Staged) -> dict[str, Staged]:
    """Return all that an instance holds. Reading by name brings in what is older than the call."""
    objects.touch(holder := storage_of(holder))
    capture = current().capture
    names = capture.attribute_names(holder) if capture.is_outer(holder) else take_apart(holder)[0]
    return {name: load_stored(holder, name) for name in names}


def _copied(value: Staged, part: Callable[[Staged], Staged]) -> Staged:
    if isinstance(value, Derived):
        return _copied_instance(value, part)
    if isinstance(value, Namespace):
        return _copied(value.snapshot(), part)
    if isinstance(value, Placeholder):
        return Placeholder(value.sizes)
    if isinstance(value, Opaque):
        refuse(*value.refusal)
    if isinstance(value, Array):
        return call(operations.getattr(value, "copy"), "K")
    if isinstance(value, List) or type(value) is list:
        made = lists.new_list()
        for_each(value, lambda item: lists.append(made, _copied_item(item, value, made, part)))
        return made
    if isinstance(value, tuple) or type(value) in DICTS:
        objects.touch(value)
        keys, parts = take_apart(value)
    elif class_of(value) is set:
        return call(set, value)
    elif isinstance(value, Dict):
        table = new_table(value.cls, current().site(), value.factory)
        for_each(View(value, "items"), lambda pair: table.__setitem__(pair[0], part(pair[1])))
        return table
    elif class_of(value) is collections.deque:
        return call(collections.deque, _copied(value.items, part), value.maxlen)
    elif isinstance(value, Composite):
        return value.staged_copy(part)
    elif isinstance(value, Tensor) or copy.copy(value) is value:
        return value
    else:
        refuse(f"eddy cannot copy a {class_of(value).__name__}", "build a new one from its parts")
    made = put_together(type(value), keys, list(map(part, parts)))
    return made if isinstance(made, tuple) else current().record(made).held


def _copied_item(
    item: Staged, items: Staged, copies: Staged, part: Callable[[Staged], Staged]
) -> Staged:
    """A run-time list may hold one list or array several times, and then so does its copy."""
    if part is _unchanged or not isinstance(items, List) or not isinstance(item, (List, Array)):
        return part(item)
    return search(
        make_range(lists.length(copies)),
        lambda at: operations.is_(lists.get(items, at), item),
        lambda at: lists.get(copies, at),
        lambda: part(item),
    )


def _unchanged(value: Staged) -> Staged:
    return value


def _copied_instance(value: Staged, part: Callable[[Staged], Staged]) -> Staged:
    cls = class_of(value)
    hooks = ["__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__deepcopy__"]
    hooks += [
        "__getnewargs__",
        "__getnewargs_ex__",
        "__new__",
        "__setitem__",
        "append",
        "extend",
    ] * isinstance(value, Derived)
    is_special = any(
        hook in vars(base) for hook in hooks for base in filter(is_mutable_class, cls.__mro__)
    )
    if is_special or issubclass(cls, (MappingProxyType, np.ndarray)):
        refuse(f"{cls.__name__} has its own way of being copied", "build a new one from its parts")
    if isinstance(value, Derived):
        made = new_derived(cls, _copied(value.contents, part))
    else:
        made = current().record(put_together(cls, (), ())).held
    for name, held in _fields_of(value).items():
        set_attribute(made, name, part(held), raw=True)
    return made


@on_each(copy.copy)
def _copy(value: Staged, /) -> Staged:
    if (
        not isinstance(value, Tensor)
        and (own := own_method(value, "__copy__") or special_method(value, "__copy__")) is not None
    ):
        return call(own)
    return (_copied_instance if is_instance_of_users(value) else _copied)(value, _unchanged)


@on_each(copy.deepcopy)
def _deep_copy(value: Staged, /) -> Staged:
    copies: dict[int, tuple[Staged, Staged]] = {}  # what is shared stays shared

    def visit(held: Staged) -> Staged:
        if isinstance(held, Choice):
            return each(held, visit)
        if id(held) in copies:
            return copies[id(held)][1]
        depth = len(current().frames)
        made = (_copied_instance if is_instance_of_users(held) else _copied)(held, visit)
        if depth == outermost:
            copies[id(held)] = held, made
        return made

    outermost = len(current().frames)
    return visit(value)


@on_each(dataclasses.replace)
def _replace(holder: Staged, /, **changes: Staged) -> Staged:
    for field in python(dataclasses.fields, holder):
        if field.init and field.name not in changes:
            changes[field.name] = operations.getattr(holder, field.name)
        elif not field.init and field.name in changes:
            raise ValueError(f"field {field.name} is declared with init=False")
    return call(type(holder), **changes)


def _register_conversion(
    original: Real, convert_fields: Callable[[dict[str, Staged]], Staged]
) -> None:
    def visit(value: Staged) -> Staged:
        if isinstance(value, Choice):
            return each(value, visit)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in dataclasses.fields(value))
            return convert_fields({name: visit(operations.getattr(value, name)) for name in names})
        is_nested = issubclass(class_of(value), (list, tuple, dict))
        return _copied(value, visit) if is_nested else _deep_copy(value)

    @on_each(original)
    def of_instance(holder: Staged, /) -> Staged:
        python(dataclasses.fields, holder)
        return visit(holder)


_register_conversion(dataclasses.asdict, lambda fields: call(dict, fields))
_register_conversion(dataclasses.astuple, lambda fields: tuple(fields.values()))


@on_each(dataclasses.fields)
def _fields(holder: Staged, /) -> Staged:
    return python(dataclasses.fields, holder)


@on_each(dataclasses.is_dataclass)
def _is_dataclass(holder: Staged, /) -> bool:
    return dataclasses.is_dataclass(holder)


_ANY_NAMEDTUPLE: Any = Return  # they all share the code of their methods


@implements(_ANY_NAMEDTUPLE._asdict.__code__, takes_choices=True)
def _as_dict(held: Staged, /) -> Staged:
    return call(
        dict, tuple(zip(operations.getattr(held, "_fields"), contents_of(held), strict=True))
    )


@implements(_ANY_NAMEDTUPLE._replace.__code__, takes_choices=True)
def _replace_fields(held: Staged, /, **changes: Staged) -> Staged:
    if unknown := changes.keys() - set(held._fields):
        raise ValueError(f"Got unexpected field names: {sorted(unknown)!r}")
    return tuple.__new__(type(held), map(changes.get, held._fields, held))


@implements(_ANY_NAMEDTUPLE._make.__code__, takes_choices=True)
def _make(cls: Staged, iterable: Staged, /) -> Staged:
    return python(cls, *spread(iterable, "making a namedtuple"))
