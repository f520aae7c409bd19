"""collections.deque, on a run-time list, which changes in constant time at either end."""

from __future__ import annotations

import collections
from collections.abc import Hashable, Sequence
from typing import Any, Self

from eddy import adapters
from eddy.staging import lists
from eddy.staging.builtins import sequences
from eddy.staging.builtins.common import require
from eddy.staging.calls import implements
from eddy.staging.control import branch, each, negate
from eddy.staging.iteration import Walk, as_index, for_each, list_of
from eddy.staging.loops import loop
from eddy.staging.standins import Composite


def _holding(method: Any) -> Any:
    method.takes_choices = True
    return method


class Deque(Composite):
    python_type = collections.deque

    def __init__(self, items: Any, maxlen: Any) -> None:
        self.items, self.maxlen = items, maxlen

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        return None, (self.items, self.maxlen)

    @classmethod
    def from_parts(cls, key: Any, parts: Sequence[Any]) -> Any:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> Any:
        return collections.deque(*parts)

    def walk(self) -> Walk:
        count = lists.length(self.items)

        def at(position: Any) -> Any:
            unchanged = lists.length(self.items) == count
            require(unchanged, RuntimeError, "deque mutated during iteration")
            return lists.get(self.items, position)

        return Walk(at, count)

    def __len__(self) -> Any:
        return lists.length(self.items)

    def __getitem__(self, index: Any) -> Any:
        return lists.get(self.items, index)

    def __setitem__(self, index: Any, item: Any) -> None:
        lists.put(self.items, index, item)

    def __delitem__(self, index: Any) -> None:
        lists.pop(self.items, index)

    def __iadd__(self, iterable: Any) -> Self:
        self.extend(iterable)
        return self

    def __eq__(self, other: object) -> Any:
        return isinstance(other, Deque) and sequences.compare("eq", self.items, other.items)

    def __ne__(self, other: object) -> Any:
        return negate(self == other)

    def _trim(self, end: int) -> None:
        def within(maxlen: Any) -> None:
            is_over = maxlen is not None and lists.length(self.items) > maxlen
            branch(is_over, lambda: self.__delitem__(end), lambda: None)

        each(self.maxlen, within)

    @_holding
    def append(self, item: Any, /) -> None:
        lists.append(self.items, item)
        self._trim(0)

    @_holding
    def appendleft(self, item: Any, /) -> None:
        lists.insert(self.items, 0, item)
        self._trim(-1)

    @_holding
    def extend(self, iterable: Any, /) -> None:
        for_each(list_of(iterable), self.append)

    @_holding
    def extendleft(self, iterable: Any, /) -> None:
        for_each(list_of(iterable), self.appendleft)

    def pop(self) -> Any:
        return lists.pop(self.items, -1)

    def popleft(self) -> Any:
        return lists.pop(self.items, 0)

    def clear(self) -> None:
        lists.clear(self.items)

    def copy(self) -> Any:
        return _deque(self.items, self.maxlen)

    def count(self, item: Any, /) -> Any:
        return sequences.count_of(self.items, item)

    def index(self, item: Any, /, *bounds: Any) -> Any:
        return sequences.index_of(self.items, item, *bounds)

    def remove(self, item: Any, /) -> None:
        sequences.remove(self.items, item)

    def reverse(self) -> None:
        sequences.reverse(self.items)

    def rotate(self, steps: Any = 1, /) -> None:
        steps, count = as_index(steps), lists.length(self.items)

        def turn(trips: Any, source: int) -> None:
            put = self.appendleft if source else self.append
            loop(lambda _: put(lists.pop(self.items, source)), count=trips % count)

        def turn_either_way() -> None:
            branch(steps > 0, lambda: turn(steps, -1), lambda: turn(-steps, 0))

        branch(count > 1, turn_either_way, lambda: None)


def _refill(real: Any, unwrapped: Any) -> None:
    real.clear()
    real.extend(unwrapped[0])


adapters.register(
    adapters.Adapter(
        "deque",
        lambda value: type(value) is collections.deque,
        lambda real: (list(real), real.maxlen),
        lambda staged: Deque(*staged),
        _refill,
    )
)


@implements(collections.deque, takes_choices=True)
def _deque(iterable: Any = (), maxlen: Any = None) -> Deque:
    def checked(limit: Any) -> Any:
        if limit is not None:
            require(as_index(limit) >= 0, ValueError, "maxlen must be non-negative")
        return limit if limit is None else as_index(limit)

    made = Deque(lists.new_run_time_list(), each(maxlen, checked))
    for_each(iterable, made.append)
    return made
