"""Cells carry values from the body of a try to its handler, which cannot see the body's own.

Before each operation, whatever the handler may read is saved if it has changed. A cell has a
run-time list of one item for each slot of each pattern that it has held, and one for a tag that
says which is the latest. The optimiser removes those that nothing reads.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from types import NoneType

from eddy._core import Block, Type, Value
from eddy.errors import TranslationError
from eddy.staging.core.control import each, refuse_unless
from eddy.staging.core.joins import Join
from eddy.staging.core.patterns import Pattern, PyTree, alternatives_of, general, types_of
from eddy.staging.core.pytrees import is_mutable, take_apart
from eddy.staging.core.stage import UNREAD, Frame, Location, Marker, Record, current
from eddy.staging.core.standins import NUMBER_TYPES, Choice, Composite, Number, Tensor, emit_values
from eddy.staging.core.types import Staged

_IN_RANGE = (1,)
_UNSETTLED = (
    "this Program raises while its state has a type that it cannot keep",
    "hold passing values in local variables",
)
_WHOLE = (Tensor, Marker, int, float, str, NoneType)  # these hold nothing that could change


@contextmanager
def _building_in(block: Block) -> Iterator[None]:
    builder = current().builder
    outer, builder.block = builder.block, block
    try:
        yield
    finally:
        builder.block = outer


def _new_list(type: Type, home: Block) -> Value:
    with _building_in(home):
        (made,) = emit_values("list_new", type=type._replace(depth=type.depth + 1))
        emit_values("list_append", made, current().builder.placeholder(type))
    return made


def _write(holder: Value, item: Value | int) -> None:
    emit_values("list_set", holder, 0, item, attrs=_IN_RANGE)


def _read(holder: Value) -> Value:
    return emit_values("list_get", holder, 0, attrs=_IN_RANGE)[0]


class Snapshot(Join):
    """Copies objects for a handler, and leaves them in use for the path that does not fail."""

    def replace(self, value: Staged) -> Record:
        return current().record(value)


class Store:
    """The lists that hold a value of one pattern. They are made at the end of `home`."""

    def __init__(self, pattern: Pattern, home: Block) -> None:
        self.pattern = pattern
        self.lists = [_new_list(type, home) for type in types_of(pattern)]
        self.originals: list[Record] = []

    def write(self, value: Staged) -> None:
        join = Snapshot()
        for holder, ref in zip(self.lists, join.flatten(self.pattern, value), strict=True):
            _write(holder, ref)
        self.originals += join.originals

    def read(self) -> Staged:
        join = Join()
        join.originals = self.originals
        value = join.rebuild(self.pattern, map(_read, self.lists))
        join.link_copies()
        return value


class Cell:
    def __init__(self, location: Location) -> None:
        self.location, self.first = location, location.get()
        self.tag: Value | None = None  # 0 while it holds the first value
        self.stores: list[Store | TranslationError] = []
        self.refused: set[int] = set()  # tags at which the handler does not go on


class Watch:
    """The cells of one try, whose body is a frame within `home`."""

    def __init__(self, body: Frame, home: Block, ignored: Collection[Location]) -> None:
        self.body, self.home, self.ignored = body, home, ignored
        self.cells: dict[Location, Cell] = {}
        self.depth = len(current().frames)

    def add(self, location: Location) -> None:
        """Note a location before it first changes."""
        is_wanted = location not in self.ignored and location not in self.cells
        if is_wanted and not current().is_local(location.holder, self.body):
            self.cells[location] = Cell(location)

    def save(self, is_known: bool) -> None:
        frames = current().frames
        if len(frames) <= self.depth:  # an outer value is being read, at the top of the program
            return
        saved, held = frames[-1].saved, set[int]()
        for cell in self.cells.values():
            value = cell.location.get()
            before = saved.get(cell) or [cell.first]
            if value is UNREAD or (value is before[0] and isinstance(value, _WHOLE)):
                continue
            now = list(self._contents(value, held, set()))
            if len(now) != len(before) or any(map(operator.is_not, now, before)):
                saved[cell] = now
                if not is_known:
                    self._write(cell, value)

    def note_shared(self, error: BaseException) -> None:
        """An exception is copied apart from the cells, which may hold some of its objects too."""
        held = set[int]()
        for value in (*(location.get() for location in self.cells), error):
            for _ in self._contents(value, held, set()):
                pass

    def _contents(self, value: Staged, held: set[int], within: set[int]) -> Iterator[Staged]:
        """Yield a value and all that a copy of it would hold. `held` gathers the new objects."""
        yield value
        stage = current()
        is_new = is_mutable(value) and stage.is_local(value, self.body)
        if is_new and id(value) in held:
            stage.record(value).still_in_use = True  # its two copies would part if one changed
        if isinstance(value, Choice):
            for one in value.alternatives.values():
                yield from self._contents(one, held, within)
        elif (is_new or isinstance(value, (tuple, Composite))) and id(value) not in within:
            held.add(id(value))
            for part in take_apart(value)[1]:
                yield from self._contents(part, held, within | {id(value)})

    def _write(self, cell: Cell, value: Staged) -> None:
        if cell.tag is None:
            cell.tag = _new_list(NUMBER_TYPES[int], self.home)
        if value is cell.first:
            _write(cell.tag, 0)
            return
        try:
            pattern = Snapshot(within=self.body).describe(value)
        except TranslationError as error:  # it matters only if a handler meets this value
            cell.stores.append(error)
            _write(cell.tag, len(cell.stores))
            return
        alike = (s for s in cell.stores if isinstance(s, Store) and s.pattern == pattern)
        if (store := next(alike, None)) is None:
            cell.stores.append(store := Store(pattern, self.home))
        store.write(value)
        _write(cell.tag, cell.stores.index(store) + 1)

    def refuse_unsettled(self) -> None:
        """In the handler: refuse a type that a location neither starts nor ends with."""
        for location, cell in self.cells.items():
            last = self.body.before.get(location, cell.first)
            ends = (Join(Join.SNAPSHOT).describe(each) for each in (cell.first, last))
            settled = set[Hashable]().union(*map(_kinds, ends))
            for number, store in enumerate(cell.stores, 1):
                if cell.tag and not (isinstance(store, Store) and _kinds(store.pattern) <= settled):
                    refuse_unless(Number(_read(cell.tag)) != number, *_UNSETTLED)
                    cell.refused.add(number)

    def restore(self, skipped: Collection[Location] = ()) -> None:
        """In the handler: give each location the value that it had at the failure.

        A dict may then have a key on some paths only, which matters only if it is used again.
        """
        stage = current()
        for location, cell in self.cells.items():
            if cell.tag is None or location in skipped:
                continue
            tags = {0: None, **dict(enumerate(cell.stores, 1))}
            tags = {tag: store for tag, store in tags.items() if tag not in cell.refused}
            value = each(Choice(Number(_read(cell.tag)), tags), lambda s, at=cell: _value_of(s, at))  # type: ignore[misc]
            stage.store(location, value)


def _kinds(pattern: Pattern) -> frozenset[Hashable]:
    """Return the alternatives of a pattern, without the values of its numbers."""
    return frozenset(
        (one.cls, one.keys, *map(_kinds, one.parts)) if isinstance(one, PyTree) else general(one)
        for one in alternatives_of(pattern)
    )


def _value_of(store: Store | TranslationError | None, cell: Cell) -> Staged:
    if isinstance(store, TranslationError):
        raise store
    return cell.first if store is None else store.read()
