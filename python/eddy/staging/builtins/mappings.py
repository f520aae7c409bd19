"""Dicts and sets. Their keys are known while staging; a dict's values may be anything."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from eddy.staging import convert, objects
from eddy.staging.builtins.common import ABSENT, fails, on_each
from eddy.staging.calls import implements
from eddy.staging.control import branch, constant, each
from eddy.staging.iteration import for_each, spread, unpack
from eddy.staging.operators import will_change_set
from eddy.staging.stage import current, python

_SET_QUERIES = "union intersection difference symmetric_difference issubset issuperset isdisjoint"
_SET_UPDATES = "update intersection_update difference_update symmetric_difference_update"


def _recorded(made: Any) -> Any:
    current().record(made)
    return made


@implements(dict, dict.copy, takes_choices=True)
def make_dict(source: Any = (), /, **named: Any) -> Any:
    made = _recorded({})
    _update(made, source, **named)
    return made


@implements(dict.fromkeys, takes_choices=True)
def _from_keys(keys: Any, value: Any = None, /) -> Any:
    return make_dict(tuple((key, value) for key in spread(keys, "making a dict")))


@on_each(dict.update)
def _update(target: Any, source: Any = (), /, **named: Any) -> None:
    def store(pair: Any) -> None:
        convert.setitem(target, *unpack(pair, 2))

    def store_all(known: Any) -> None:
        if isinstance(known, dict):
            objects.touch(known)
        for_each(tuple(known.items()) if isinstance(known, dict) else known, store)

    each(source, store_all)
    store_all(named)


def _register_view(view: Callable[[Any], Any]) -> None:
    @on_each(view)
    def look(mapping: Any, /) -> Any:
        objects.touch(mapping)
        return view(mapping)


for _view in (dict.keys, dict.values, dict.items):
    _register_view(_view)


@on_each(dict.get)
def _get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    return branch(convert.in_(key, mapping), lambda: convert.getitem(mapping, key), lambda: default)


@on_each(dict.setdefault)
def _set_default(mapping: Any, key: Any, default: Any = None, /) -> Any:
    branch(convert.in_(key, mapping), lambda: None, lambda: convert.setitem(mapping, key, default))
    return convert.getitem(mapping, key)


@on_each(dict.pop)
def _pop(mapping: Any, key: Any, default: Any = ABSENT, /) -> Any:
    def take() -> Any:
        value = convert.getitem(mapping, key)
        convert.delitem(mapping, key)
        return value

    otherwise = fails(KeyError, key) if default is ABSENT else lambda: default
    return branch(convert.in_(key, mapping), take, otherwise)


@on_each(dict.popitem)
def _pop_item(mapping: Any, /) -> Any:
    if not mapping:
        raise KeyError("popitem(): dictionary is empty")
    key = next(reversed(mapping))
    return key, _pop(mapping, key)


@on_each(dict.clear)
def _clear(mapping: Any, /) -> None:
    for key in list(mapping):
        convert.delitem(mapping, key)


def _member(item: Any) -> Any:
    if isinstance(item, tuple):
        return tuple.__new__(type(item), map(_member, item))
    return constant(item, "an item of a set")


def _members(iterable: Any) -> Any:
    # A set is passed on as it is, because the order of the result depends on its table.
    if isinstance(iterable, (set, frozenset)):
        return iterable
    return [_member(item) for item in spread(iterable, "making a set")]


@implements(set, set.copy, takes_choices=True)
def make_set(iterable: Any = (), /) -> Any:
    return _recorded(python(set, _members(iterable)))


@implements(frozenset, takes_choices=True)
def _frozen_set(iterable: Any = (), /) -> Any:
    return python(frozenset, _members(iterable))


def _register_set_method(method: Any, prepare: Callable[[Any], Any], changes: bool) -> None:
    @implements(method)
    def run(target: Any, /, *arguments: Any) -> Any:
        known = list(map(prepare, arguments))
        if changes:
            will_change_set(target)
        result = python(method, target, *known)
        return _recorded(result) if isinstance(result, set) else result


for _name in _SET_QUERIES.split():
    for _class in (set, frozenset):
        _register_set_method(getattr(_class, _name), _members, changes=False)
for _name in _SET_UPDATES.split():
    _register_set_method(getattr(set, _name), _members, changes=True)
for _name in ("add", "remove", "discard", "pop", "clear"):
    _register_set_method(getattr(set, _name), _member, changes=True)
