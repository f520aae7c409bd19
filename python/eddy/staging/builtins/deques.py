"""collections.deque, on a run-time list, which changes in constant time at either end."""

from __future__ import annotations

import collections
import contextlib
import operator
from collections.abc import Hashable, Iterator, Sequence
from typing import Self

from eddy import _core
from eddy.base import adapters
from eddy.staging.builtins import sequences
from eddy.staging.builtins.common import compute, require
from eddy.staging.core import lists
from eddy.staging.core.control import branch, each
from eddy.staging.core.iteration import Walk, as_index, for_each, iterator, list_of
from eddy.staging.core.loops import loop
from eddy.staging.core.standins import Choice, Composite
from eddy.staging.core.types import Condition, Integer, Keys, Real, Staged
from eddy.staging.model.calls import implements


def _holding(method: Staged) -> Staged:
    method.takes_choices = True
    return method


class Deque(Composite):
    python_type = collections.deque
    has_identity = True

    def __init__(self, items: Staged, maxlen: Staged, removals: Staged = None) -> None:
        self.items, self.maxlen = items, maxlen
        # One item: with the length, it shows whether anything has moved.
        self.removals = lists.new_run_time_list([0]) if removals is None else removals

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return None, (self.items, self.maxlen, self.removals)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return collections.deque(*parts[:2])

    def walk(self, *, backwards: bool = False) -> Walk:
        count, removals = self.__len__(), lists.get(self.removals, 0)

        def has(position: Integer) -> Condition:
            unchanged = (self.__len__() == count) & (lists.get(self.removals, 0) == removals)
            # Only the forward iterator looks once more after the last item.
            is_safe = unchanged | (position >= count) if backwards else unchanged
            require(is_safe, RuntimeError, "deque mutated during iteration")
            return position < count

        return Walk(lambda at: lists.get(self.items, -1 - at if backwards else at), has=has)

    def __reversed__(self) -> Staged:
        return iterator(self.walk(backwards=True))

    def __len__(self) -> Staged:
        return lists.length(self.items)

    def __getitem__(self, index: Staged) -> Staged:
        return lists.get(self.items, index)

    def __setitem__(self, index: Staged, item: Staged) -> None:
        lists.put(self.items, index, item)

    def __delitem__(self, index: Staged) -> None:
        self._take(index)

    def __iadd__(self, iterable: Staged) -> Self:
        self.extend(iterable)
        return self

    def __eq__(self, other: object) -> Staged:
        if not isinstance(other, Deque):
            return NotImplemented
        return sequences.compare("eq", self.items, other.items)

    def _note_removal(self) -> None:
        lists.put(self.removals, 0, compute("add", lists.get(self.removals, 0), 1))

    def _take(self, index: Staged) -> Staged:
        self._note_removal()
        return lists.pop(self.items, index)

    def _trim(self, end: int) -> None:
        def within(maxlen: Staged) -> None:
            is_over = maxlen is not None and lists.length(self.items) > maxlen
            branch(is_over, lambda: self.__delitem__(end), lambda: None)

        each(self.maxlen, within)

    @_holding
    def append(self, item: Staged, /) -> None:
        lists.append(self.items, item)
        self._trim(0)

    @_holding
    def appendleft(self, item: Staged, /) -> None:
        lists.insert(self.items, 0, item)
        self._trim(-1)

    @_holding
    def extend(self, iterable: Staged, /) -> None:
        for_each(self._source(iterable), self.append)

    @_holding
    def extendleft(self, iterable: Staged, /) -> None:
        for_each(self._source(iterable), self.appendleft)

    @staticmethod
    def _source(iterable: Staged) -> Staged:
        """A deque may be extended by itself. Anything else sees each item go in."""
        return list_of(iterable) if isinstance(iterable, (Deque, Choice)) else iterable

    @_holding
    def insert(self, index: Staged, item: Staged, /) -> None:
        has_room = each(self.maxlen, lambda maxlen: maxlen is None or self.__len__() < maxlen)
        require(has_room, IndexError, "deque already at its maximum size")
        each(index, lambda at: lists.insert(self.items, at, item))

    def pop(self) -> Staged:
        return self._take(-1)

    def popleft(self) -> Staged:
        return self._take(0)

    def clear(self) -> None:
        branch(self.__len__(), self._note_removal, lambda: None)
        lists.clear(self.items)

    def copy(self) -> Staged:
        return _deque(self.items, self.maxlen)

    def count(self, item: Staged, /) -> Staged:
        return sequences.count_of(self.items, item)

    def index(self, item: Staged, /, *bounds: Staged) -> Staged:
        return sequences.index_of(self.items, item, *bounds)

    def remove(self, item: Staged, /) -> None:
        self._take(self.index(item))

    def reverse(self) -> None:
        self._note_removal()
        sequences.reverse(self.items)

    def rotate(self, steps: Staged = 1, /) -> None:
        steps, count = as_index(steps), lists.length(self.items)

        def turn(trips: Staged, source: int) -> None:
            put = self.appendleft if source else self.append
            loop(lambda _: put(self._take(source)), count=trips)

        def turn_either_way() -> None:
            right = steps % count
            self._note_removal()
            branch(2 * right <= count, lambda: turn(right, -1), lambda: turn(count - right, 0))

        branch(count > 1, turn_either_way, lambda: None)


@contextlib.contextmanager
def _lent(real: collections.deque[Real], unwrapped: tuple[list[Real], Real]) -> Iterator[None]:
    before, after = unwrapped[0].copy(), unwrapped[0]
    try:
        yield
    finally:
        if len(before) != len(after) or any(map(operator.is_not, before, after)):
            _core.merge_list(items := list(real), before, after)
            real.clear()
            real.extend(items)


adapters.register(
    adapters.Adapter(
        "deque",
        lambda value: type(value) is collections.deque,
        lambda real: (list(real), real.maxlen),
        lambda staged: Deque(*staged),
        _lent,
    )
)


@implements(collections.deque, takes_choices=True)
def _deque(iterable: Staged = (), maxlen: Staged = None) -> Deque:
    def checked(limit: Staged) -> Staged:
        if limit is not None:
            require(as_index(limit) >= 0, ValueError, "maxlen must be non-negative")
        return limit if limit is None else as_index(limit)

    made = Deque(lists.new_run_time_list(), each(maxlen, checked))
    for_each(iterable, made.append)
    return made
