"""Stages dicts and sets whose keys are known only at run time, as hash tables.

A dict or set stays Python's own while it has the same keys on every path. Once that fails, staging
starts again with one of these at the place that made it.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Hashable, Sequence

from eddy.staging.builtins import hashing, set_order
from eddy.staging.builtins.common import require
from eddy.staging.builtins.hashing import Entries
from eddy.staging.core import lists
from eddy.staging.core.control import branch, negate
from eddy.staging.core.iteration import Walk, extend, iterator, refuse_changed_keys
from eddy.staging.core.stage import refuse
from eddy.staging.core.standins import Composite, StandIn, class_of
from eddy.staging.core.types import Condition, Integer, Keys, Real, Site, Staged, Thunk
from eddy.staging.model import operations
from eddy.staging.model.calls import call
from eddy.staging.model.searching import fails, same_item, search


class Table(Composite):
    has_identity = True

    def __init__(self, cls: type, entries: Entries, factory: Staged = None) -> None:
        self.cls, self.entries, self.factory = cls, entries, factory

    @property
    def python_type(self) -> type:
        return self.cls

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return self.cls, (*self.entries, self.factory)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(key, Entries(*parts[:-1]), parts[-1])

    def __len__(self) -> Staged:
        return hashing.count(self.entries)

    def __contains__(self, key: Staged) -> Staged:
        return hashing.find(self.entries, key) >= 0

    def at_key(self, key: Staged, found: Callable[[Staged], Staged], otherwise: Thunk) -> Staged:
        position = hashing.find(self.entries, key)
        return branch(position >= 0, lambda: found(position), otherwise)

    def take(self, key: Staged, otherwise: Thunk) -> Staged:
        return self.at_key(key, lambda position: self.take_at(position)[1], otherwise)

    def take_at(self, position: Integer) -> tuple[Staged, Staged]:
        pair = self._pair(position)
        hashing.remove(self.entries, position)
        return pair

    def _pair(self, position: Integer) -> tuple[Staged, Staged]:
        return lists.get(self.entries.keys, position), lists.get(self.entries.values, position)

    def walk_over(self, pick: Callable[[Staged, Staged], Staged]) -> Walk:
        entries, name = self.entries, self.cls.__name__
        count, changes = self.__len__(), hashing.changes(entries)
        hashing.rewind(entries)

        def has(rank: Staged) -> Condition:
            same_size, has_lost_none = self.__len__() == count, hashing.changes(entries) == changes
            if self.cls is collections.OrderedDict:  # which does not look once it has ended
                is_safe = same_size & has_lost_none | (rank >= count)
                require(is_safe, RuntimeError, "OrderedDict mutated during iteration")
            else:
                require(same_size, RuntimeError, f"{name} changed size during iteration")
                refuse_changed_keys(has_lost_none)
            return rank < count

        return Walk(lambda rank: pick(*self._pair(hashing.position_of(entries, rank))), has=has)

    def members(self) -> Staged:
        """Return the keys, as a new list."""
        made = lists.new_list_like(self.entries.keys)
        extend(made, iterator(self.walk_over(lambda key, _: key)))
        return made


class Dict(Table):
    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        pairs = dict(hashing.alive(*parts[:3]))
        return key(parts[-1], pairs) if key is collections.defaultdict else key(pairs)

    def walk(self) -> Walk:
        return self.walk_over(lambda key, _: key)

    def __getitem__(self, key: Staged) -> Staged:
        def missing() -> Staged:
            if self.cls is collections.Counter:
                return 0
            if self.factory is None:
                raise KeyError(key)
            is_list = self.factory is list
            self[key] = value = (
                lists.new_item(self.entries.values) if is_list else call(self.factory)
            )
            return value

        return self.at_key(key, lambda at: lists.get(self.entries.values, at), missing)

    def __setitem__(self, key: Staged, value: Staged) -> None:
        hashing.put(self.entries, key, value)

    def __delitem__(self, key: Staged) -> None:
        self.take(key, (lambda: None) if self.cls is collections.Counter else fails(KeyError, key))

    def __eq__(self, other: object) -> Staged:
        if not issubclass(class_of(other), dict):
            return NotImplemented
        if self.cls is class_of(other) in (collections.Counter, collections.OrderedDict):
            refuse(f"eddy cannot compare two {self.cls.__name__}s", "compare them as dicts")

        def differs(pair: Staged) -> Staged:
            key, value = pair
            return branch(
                operations.in_(key, other),
                lambda: negate(same_item(value, operations.getitem(other, key))),
                lambda: True,
            )

        def by_items() -> Staged:
            return search(View(self, "items"), differs, lambda _: False, lambda: True)

        return branch(self.__len__() == call(len, other), by_items, lambda: False)


class View(StandIn):
    """What the methods keys, values and items give."""

    def __init__(self, table: Dict, kind: str) -> None:
        self.table, self.kind = table, kind

    @property
    def python_type(self) -> type:
        return type(getattr({}, self.kind)())

    def walk(self) -> Walk:
        part = {"keys": 0, "values": 1, "items": slice(None)}[self.kind]
        return self.table.walk_over(lambda *pair: pair[part])  # type: ignore[call-overload]

    def __len__(self) -> Staged:
        return self.table.__len__()

    def __contains__(self, item: Staged) -> Staged:
        if self.kind == "keys":
            return self.table.__contains__(item)
        if self.kind == "values" or not isinstance(item, tuple) or len(item) != 2:
            return NotImplemented

        def has_value(position: Integer) -> Condition:
            return same_item(lists.get(self.table.entries.values, position), item[1])

        return self.table.at_key(item[0], has_value, lambda: False)


class Set(Table):
    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return key(member for member, _ in hashing.alive(*parts[:3]))

    def walk(self) -> Walk:
        items = set_order.in_order(self.entries)
        count = lists.length(items)

        def has(position: Integer) -> Condition:
            require(self.__len__() == count, RuntimeError, "Set changed size during iteration")
            refuse_changed_keys(hashing.can_be_replayed(self.entries))
            return position < count

        return Walk(lambda position: lists.get(items, position), has=has)

    def add(self, item: Staged) -> None:
        hashing.put(self.entries, item, None)

    def __eq__(self, other: object) -> Staged:
        if not issubclass(class_of(other), (set, frozenset)):
            return NotImplemented
        same_size = self.__len__() == call(len, other)
        return branch(same_size, lambda: call(set.issubset, self, other), lambda: False)


def new_table(cls: type, site: Site, factory: Staged = None) -> Staged:
    return (Set if cls in (set, frozenset) else Dict)(cls, hashing.new_entries(site), factory)


def in_any_order(iterable: Staged) -> Staged:
    """Return an iterable for a caller to whom the order of its items makes no difference."""
    return iterable.members() if isinstance(iterable, Set) else iterable


def empty(table: Table) -> None:
    hashing.clear(table.entries)
