"""The constructors and methods of sets. Python's own do the work while all is constant."""

from __future__ import annotations

import functools
from collections.abc import Callable

from eddy.staging.builtins import hashing
from eddy.staging.builtins.tables import Set, empty, in_any_order, new_table
from eddy.staging.core import lists, objects
from eddy.staging.core.control import each
from eddy.staging.core.iteration import Generator, Walk, for_each, list_of, spread
from eddy.staging.core.stage import current, python, refuse
from eddy.staging.core.standins import Choice, class_of, is_static
from eddy.staging.core.types import Site, Staged
from eddy.staging.model.calls import call, implements, translated
from eddy.staging.model.protocols import hashed
from eddy.staging.model.searching import fails
from eddy.staging.model.subscripts import dict_key

_LONGEST_CONSTANT_RANGE = 1024
_ITEM_BY_ITEM = {"update": set.add, "difference_update": set.discard}


def _constants(iterable: Staged) -> Staged:
    """Return the items in a form that Python can take, or else as a list or a Set."""
    # A set is passed on as it is, because the order of a result depends on its table.
    if isinstance(iterable, (set, frozenset, Set)):
        return iterable
    if isinstance(iterable, range) and len(iterable) <= _LONGEST_CONSTANT_RANGE:
        return iterable
    items = list_of(iterable)
    return list(map(dict_key, items)) if _are_constant(items) else items


def _are_constant(items: Staged) -> bool:
    return is_static(hashed(tuple(items)) if type(items) is list else items)


@implements(set, set.copy, takes_choices=True)
def make_set(iterable: Staged = (), /) -> Staged:
    stage = current()
    site, items = stage.site(), _constants(iterable)
    if _are_constant(items) and not lists.is_table(site):
        return stage.record(python(set, items), site).held
    objects.unroll_short_loop(items)
    made = _table_of(items, site)
    hashing.note_filling(made.entries, one_by_one=_comes_one_by_one(iterable))
    return made


def _comes_one_by_one(iterable: Staged) -> bool:
    """Python makes room for a set or a dict beforehand."""
    return not isinstance(iterable, Choice) and not issubclass(
        class_of(iterable), (set, frozenset, dict)
    )


def displayed(made: Staged) -> Staged:
    """Return the set of a display, which Python may have copied from a constant."""
    if isinstance(made, Set):
        hashing.note_filling(made.entries, one_by_one=False)
    return made


def _table_of(items: Staged, site: Site) -> Staged:
    made = new_table(set, site)
    for_each(in_any_order(items), made.add)
    return made


@implements(frozenset, takes_choices=True)
def _frozen_set(iterable: Staged = (), /) -> Staged:
    if isinstance(iterable, (set, frozenset)):
        return frozenset(iterable)
    return frozenset(map(dict_key, spread(iterable, "a frozenset")))


@translated
def _update(target: Staged, other: Staged) -> None:
    for item in in_any_order(other):
        target.add(item)


@translated
def _difference_update(target: Staged, other: Staged) -> None:
    for item in in_any_order(other):
        target.discard(item)


@translated
def _intersection_update(target: Staged, other: Staged) -> None:
    common = target.intersection(other)
    target.clear()
    _update(target, common)


@translated
def _symmetric_difference_update(target: Staged, other: Staged) -> None:
    for item in in_any_order(set(other)):
        if item in target:
            target.discard(item)
        else:
            target.add(item)


@translated
def _issubset(held: Staged, other: Staged) -> Staged:
    members = other if isinstance(other, (set, frozenset)) else set(other)
    return len(held) <= len(members) and _issuperset(members, held)


@translated
def _issuperset(held: Staged, other: Staged) -> Staged:
    return all(item in held for item in in_any_order(other))


@translated
def _isdisjoint(held: Staged, other: Staged) -> Staged:
    if isinstance(other, (set, frozenset)) and len(other) > len(held):
        return not any(item in other for item in in_any_order(held))
    return not any(item in held for item in in_any_order(other))


@translated
def _add_where(made: Staged, items: Staged, other: Staged, is_in_other: bool) -> None:
    for item in in_any_order(items):
        if (item in other) == is_in_other:
            made.add(item)


@translated
def _intersection(made: Staged, held: Staged, other: Staged) -> None:
    """As Python does, go through the smaller set."""
    if isinstance(other, (set, frozenset)) and len(other) > len(held):
        _add_where(made, held, other, True)
    else:
        _add_where(made, other, held, True)


@translated
def _difference(made: Staged, held: Staged, other: Staged) -> None:
    _add_where(made, held, other if isinstance(other, (set, frozenset)) else set(other), False)


@translated
def _union(made: Staged, held: Staged, other: Staged) -> None:
    _update(made, held)
    _update(made, other)


@translated
def _symmetric_difference(made: Staged, held: Staged, other: Staged) -> None:
    _update(made, held)
    _symmetric_difference_update(made, other)


def _into_new_set(fill: Callable[..., None]) -> Callable[..., Staged]:
    def combine(held: Staged, *others: Staged) -> Staged:
        if isinstance(held, frozenset):
            refuse("a frozenset is combined with run-time items", "use a set")
        for step, other in enumerate(others):
            made = new_table(set, (current().site(), step))
            fill(made, held, other)
            held = made
        return held if others else make_set(held)

    return combine


def _each_of(update: Callable[..., None]) -> Callable[..., None]:
    def update_all(target: Staged, *others: Staged) -> None:
        for other in others:
            update(target, other)

    return update_all


def _register(
    name: str, at_run_time: Callable[..., Staged], *, changes: bool, takes_items: bool = False
) -> None:
    def run(held: Staged, /, *arguments: Staged) -> Staged:
        if name in _ITEM_BY_ITEM and any(isinstance(one, (Generator, Walk)) for one in arguments):
            step = functools.partial(call, _ITEM_BY_ITEM[name], held)
            for items in arguments:  # an iterator may look at the set as it changes
                for_each(in_any_order(items), step, unroll_short=True)
            return None
        given = arguments if takes_items else list(map(_constants, arguments))
        stage, is_constant = current(), all(map(_are_constant, [list(given), *given]))
        adds_singly = takes_items or (name == "update" and all(map(_comes_one_by_one, arguments)))
        if isinstance(held, Set) and changes and not adds_singly:
            hashing.note_filling(held.entries, one_by_one=False)
        if isinstance(held, Set) or not (changes or is_constant):
            return at_run_time(held, *given)
        if changes and stage.record(held).is_outer:
            stage.capture.needs_data(held, always=True)
            refuse("a set that is older than the call changes", "work on a copy, and return it")
        if changes and not (is_constant and stage.is_local(held)):
            objects.needs_table(held, "a set changes with run-time data")
        known = map(dict_key, given) if takes_items else given
        result = python(getattr(type(held), name), held, *known)
        if type(result) is not set:
            return result
        if lists.is_table(site := stage.site()):
            return _table_of(tuple(result), site)
        return stage.record(result, site).held

    originals = [getattr(cls, name) for cls in (set, frozenset) if hasattr(cls, name)]
    implements(*originals, takes_choices=True)(
        lambda held, /, *arguments: each(held, lambda one: run(one, *arguments))
    )


def _remove(target: Set, item: Staged) -> None:
    target.take(item, fails(KeyError, item))


def _pop(_: Set) -> None:
    refuse("which item a set gives up is an accident of Python's hashing", "remove its min()")


def _discard(target: Set, item: Staged) -> None:
    target.take(item, lambda: None)


for _name, _function in {"add": Set.add, "remove": _remove, "discard": _discard}.items():
    _register(_name, _function, changes=True, takes_items=True)
_register("clear", empty, changes=True)
_register("pop", _pop, changes=True)
for _test in (_issubset, _issuperset, _isdisjoint):
    _register(_test.__name__[1:], _test, changes=False)
for _step in (_update, _difference_update, _intersection_update, _symmetric_difference_update):
    _register(_step.__name__[1:], _each_of(_step), changes=True)
for _fill in (_union, _difference, _intersection, _symmetric_difference):
    _register(_fill.__name__[1:], _into_new_set(_fill), changes=False)
