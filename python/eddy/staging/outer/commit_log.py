"""A commit log of what a run has stored to outer objects so far, in case it raises.

Those stores are written back from a run's results, and a run that raises has none. So each store
also writes its value to lists that are hidden inputs, and marks that entry as the latest for its
target. Lists keep their changes when a run fails.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from eddy import _core
from eddy._core import Type, Value
from eddy.errors import TranslationError
from eddy.staging.core.joins import Join
from eddy.staging.core.patterns import Pattern
from eddy.staging.core.pytrees import is_mutable, take_apart
from eddy.staging.core.stage import Marker
from eddy.staging.core.standins import DICTS, NUMBER_TYPES, Choice, List, as_tensor, emit
from eddy.staging.core.types import Real, Staged
from eddy.staging.outer.results import Template, lay_out

if TYPE_CHECKING:
    from eddy.staging.outer.capture import Capture

WHOLE = Marker("WHOLE")  # the key of a target that is all of a mirror's contents
ITSELF = Marker("ITSELF")  # the key of a target that is an attribute, a global or a cell
ADDED = Marker("ADDED")  # the key of what is appended to a log
KEPT = Marker("KEPT")  # the key of the objects of a container that entered as data
_NO_ENTRY = -1


class Target(NamedTuple):
    step: int
    key: Hashable  # of an item of a mirror, or one of the markers


class LogEntry(NamedTuple):
    target: Target
    template: Template
    columns: tuple[int, ...]  # the steps of its lists, each of one item


class CommitLog:
    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.entries: list[LogEntry] = []
        self.marks: dict[Target, int] = {}  # the step of a list with the latest entry's number
        self._numbers: dict[Hashable, int] = {}
        self._lists: dict[int, Value] = {}
        self._kept: dict[int, tuple[Pattern, list[Value]]] = {}
        self._gains: list[Target] = []  # keys that outer dicts may gain
        self._gained: int | None = None  # the step of a list of those gained, by their numbers

    def note_change(self, holder: Staged, key: Staged = WHOLE) -> None:
        """Log every outer target whose value is, or holds, an object that has just changed."""
        for slot in self.capture.changed_slots():
            if self._reaches(slot.cell.cell_contents, holder):
                self.add(Target(slot.step, ITSELF), slot.cell.cell_contents)
        changed = self.capture.changed_mirrors()  # no other holds anything new
        for mirror in self.capture.mirrors:
            is_concerned = mirror.staged is holder or mirror in changed
            if not is_concerned or type(mirror.staged) not in (list, *DICTS):
                continue
            if mirror.staged is holder and key is WHOLE:
                self._add_whole(mirror.step, holder)
                continue
            keys, parts = take_apart(mirror.staged)
            for at, part in zip(keys or range(len(parts)), parts, strict=True):
                if (mirror.staged is holder and at == key) or self._reaches(part, holder):
                    self.add(Target(mirror.step, at), part)

    def note_gain(self, table: dict[Staged, Staged], key: Staged) -> None:
        step = self.capture.origin(table)
        assert step is not None
        if self._gained is None:
            self._gained = self._new_list(NUMBER_TYPES[int], _NO_ENTRY)
        emit("list_append", self._lists[self._gained], as_tensor(len(self._gains)))
        self._gains.append(Target(step, key))

    def _add_whole(self, step: int, mirror: Staged) -> None:
        for target in self.marks:
            if target.step == step:
                self._mark(target, _NO_ENTRY)
        self.add(Target(step, WHOLE), mirror.copy())

    def _reaches(self, value: Staged, target: Staged) -> bool:
        return any(each is target for each in self._new_objects(value, set()))

    def _new_objects(self, value: Staged, seen: set[int]) -> Iterator[Staged]:
        if id(value) in seen or self.capture.origin(value) is not None:
            return
        seen.add(id(value))
        if isinstance(value, Choice):
            parts: Iterable[Staged] = value.alternatives.values()
        elif isinstance(value, tuple) or is_mutable(value):
            yield value
            parts = take_apart(value)[1]
        else:
            return
        for part in parts:
            yield from self._new_objects(part, seen)

    def add(self, target: Target, value: Staged) -> None:
        # A passing value may be one that cannot be written back; the last one is checked.
        with contextlib.suppress(TranslationError):
            self._mark(target, self._send(target, value))

    def _send(self, target: Target, value: Staged) -> int:
        join = Join(Join.SNAPSHOT)
        pattern = join.describe(value)
        flat = join.flatten(pattern, value)
        template, refs = lay_out(pattern, flat, promotes=False)
        number = self._number(target, pattern, template, [ref.type for ref in refs])
        if target.key is KEPT:
            self._kept[number] = pattern, flat
        for step, ref in zip(self.entries[number].columns, refs, strict=True):
            emit("list_set", self._lists[step], 0, ref)
        return number

    def keep(self, step: int, items: List) -> int:
        """Log a list once, for whoever keeps the number to read when the run has ended."""
        return self._send(Target(step, KEPT), items)

    def kept(self, number: int) -> LogEntry:
        """Lay the list out again, since it may hold outer objects that were read after it."""
        template, _ = lay_out(*self._kept[number], promotes=False)
        return self.entries[number]._replace(template=template)

    def _number(
        self, target: Target, pattern: Pattern, template: Template, types: list[Type]
    ) -> int:
        if (target, pattern) not in self._numbers:
            self._numbers[target, pattern] = len(self.entries)
            columns = tuple(self._new_list(type, _blank(type)) for type in types)
            self.entries.append(LogEntry(target, template, columns))
        return self._numbers[target, pattern]

    def _mark(self, target: Target, number: int) -> None:
        if target not in self.marks:
            self.marks[target] = self._new_list(NUMBER_TYPES[int], _NO_ENTRY)
        emit("list_set", self._lists[self.marks[target]], 0, as_tensor(number))

    def _new_list(self, type: Type, first: Real) -> int:
        step, parameter = self.capture.scratch_list(type, first)
        self._lists[step] = parameter
        return step

    def latest(self) -> Latest:
        return Latest(
            tuple(self.entries), tuple(self.marks.values()), tuple(self._gains), self._gained
        )


class Latest(NamedTuple):
    """What is left of a commit log once staging has ended."""

    entries: tuple[LogEntry, ...]
    marks: tuple[int, ...]
    gains: tuple[Target, ...]
    gained: int | None

    def __call__(self, values: list[Real]) -> list[LogEntry]:
        """Return the entries that a run made last, whole containers before their items."""
        numbers = sorted(values[step][0] for step in self.marks)
        made = [self.entries[number] for number in numbers if number != _NO_ENTRY]
        return sorted(made, key=lambda entry: entry.target.key is not WHOLE)

    def order_keys(self, values: list[Real]) -> None:
        """Move the keys that a run has added to the ends of their dicts, one after another."""
        for number in () if self.gained is None else values[self.gained][1:]:
            step, key = self.gains[number]
            if key in (table := values[step]):
                table[key] = table.pop(key)


def _blank(type: Type) -> Real:
    if type.depth:
        return []
    if type.kind == _core.ARRAY:
        return np.zeros((0,) * type.rank, type.dtype)
    return type.dtype.type(0).item() if type.kind == _core.NUMBER else type.dtype.type(0)
