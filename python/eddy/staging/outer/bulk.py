"""Decides which outer containers enter a program as run-time data, and gets them back.

If the function changes such a container, or lets a part of it out, the lists of its objects are
written to the commit log. They tell which of the run's objects stands for which of the caller's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from eddy.base import adapters
from eddy.staging.core.patterns import ListOf, OneOf, Pattern, PyTree, Slot
from eddy.staging.core.stage import Restart
from eddy.staging.core.standins import Composite, List, ListType
from eddy.staging.core.types import Path, Real, Staged
from eddy.staging.model.packages import is_eddys, is_foreign
from eddy.staging.outer.commit_log import LogEntry
from eddy.staging.outer.guards import Expect, Read
from eddy.staging.outer.schemas import Encoder, Encoding, Kind, count_numbers, encoder_for

if TYPE_CHECKING:
    from eddy.staging.outer.lifting import Lifter

FEW_ITEMS = 16  # an index that depends on data picks among so many with branches
_FEW_PARTS = 8  # each of which may be data by itself
_MANY_NUMBERS = 64
MANY_ITEMS = 256
_MOST_MIRRORED = 4096  # numbers

Decode = Callable[..., tuple[Staged, dict[int, List]]]


class Objects(NamedTuple):
    """What a run gives back of one mutable schema."""

    step: int  # of the encoding
    number: int  # of the schema
    entry: LogEntry
    may_change: bool


@dataclass(eq=False)
class _Container:
    step: int
    path: Path
    encoder: Encoder
    encoding: int  # the step
    everything: int  # the step of a list of all its mutable objects
    objects: dict[int, List]
    entries: dict[int, int]  # by schema: the number of its entry


class Bulk:
    def __init__(self, capture: Lifter, decode: Decode | None) -> None:
        self.capture, self.memory, self.decode = capture, capture.stage.memory, decode
        self.containers: list[_Container] = []
        self._leaving: list[ListOf | PyTree] = []

    def is_large(self, real: Real) -> bool:
        if len(real) <= _FEW_PARTS or isinstance(real, (set, frozenset)):
            return False
        if not self.capture.commit_log:  # a Program keeps a parameter or a constant for each part
            return count_numbers(real, _MOST_MIRRORED) > _MOST_MIRRORED
        if isinstance(real, dict) and all(type(key) is str for key in real):
            return False
        return len(real) > MANY_ITEMS or count_numbers(real, _MANY_NUMBERS) > _MANY_NUMBERS

    def admit(self, step: int, *, is_needed: bool) -> bool:
        """Have a container enter as data from now on, if it can. Return whether it does."""
        capture, memory = self.capture, self.memory
        path, real = capture.paths[step], capture.values[step]
        if (
            self.decode is None
            or path in memory.pins
            or (path in memory.mirrored and not is_needed)
        ):
            return False
        if path not in memory.encoders:
            encoder = encoder_for(real, _is_followed)
            has_arrays = encoder and any(each.kind == Kind.ARRAY for each in encoder.root.walk())
            memory.encoders[path] = None if has_arrays and not capture.commit_log else encoder
            is_modest = len(real) <= _MOST_MIRRORED >= count_numbers(real, _MOST_MIRRORED)
            if encoder and is_modest and not is_needed:
                memory.optional.add(path)
        return memory.encoders[path] is not None

    def has_admitted(self, step: int) -> bool:
        path = self.capture.paths[step]
        return self.memory.encoders.get(path) is not None and path not in self.memory.pins

    def lift(self, step: int) -> Staged:
        capture, path = self.capture, self.capture.paths[step]
        encoder = self.memory.encoders[path]
        assert self.decode is not None
        encoding = capture.step(Read.UNWRAP, step, encoder, Expect.TYPE, tuple)
        if capture.values[encoding] is None:  # another thread has changed it
            del self.memory.encoders[path]
            raise Restart
        words, reals = (
            capture.lift(capture.step(Read.ITEM, encoding, int(part)))
            for part in (Encoding.WORDS, Encoding.REALS)
        )
        arrays = {}
        for schema in (each for each in encoder.root.walk() if each.kind == Kind.ARRAY):
            lists = capture.step(Read.ITEM, encoding, int(Encoding.OBJECTS))
            column = capture.input(
                capture.step(Read.ITEM, lists, schema.number), schema.detail._replace(depth=1)
            )
            arrays[schema.number] = List(ListType(Slot(schema.detail)), [column])
        first = sum(each.encoder.schema_count for each in self.containers)
        changed = dict(capture.changed_lists)
        staged, objects = self.decode(
            encoder.root, capture.site_of(step), words, reals, arrays, first
        )
        capture.changed_lists = changed
        for held in (*objects.values(), getattr(staged, "items", None)):
            for list_type in _list_types(
                ListOf(held.list_type) if isinstance(held, List) else None
            ):
                list_type.origins.add(path)
        entries = {}
        if path in self.memory.logged and capture.commit_log:
            leaving = len(self._leaving)
            entries = {
                number: capture.commit_log.keep(step, held) for number, held in objects.items()
            }
            del self._leaving[leaving:]
        everything = capture.step(Read.ITEM, encoding, int(Encoding.EVERYTHING))
        self.containers.append(
            _Container(step, path, encoder, encoding, everything, objects, entries)
        )
        return staged

    def note_leaving(self, pattern: ListOf | PyTree) -> None:
        self._leaving.append(pattern)

    def _lets_out(self, container: _Container) -> bool:
        records = {
            (s.cls, s.detail) for s in container.encoder.root.walk() if s.kind == Kind.RECORD
        }
        found = False
        for pattern in self._leaving:
            if isinstance(pattern, ListOf):
                found |= container.path in pattern.list_type.find().origins
            elif (pattern.cls, pattern.keys) in records:
                found = True
                if pattern.cls not in self.memory.numbered:
                    self.memory.numbered.add(pattern.cls)
                    raise Restart
        return found and bool(container.objects)

    def _changes(self, container: _Container) -> bool:
        return any(container.path in each.find().origins for each in self.capture.changed_lists)

    def finish(self) -> list[Objects]:
        """Start again unless each container has been logged that has to be."""
        unlogged = {
            each.path
            for each in self.containers
            if (self._lets_out(each) or self._changes(each)) and not each.entries
        }
        if unlogged:  # a Program has no commit log, so there they have to be staged part by part
            (self.memory.logged if self.capture.commit_log else self.memory.pins).update(unlogged)
            raise Restart
        found = []
        for container in self.containers:
            changes = self._changes(container)
            if commit_log := self.capture.commit_log:
                leaving = len(self._leaving)
                found += [
                    Objects(container.encoding, number, commit_log.kept(entry), changes)
                    for number, entry in container.entries.items()
                ]
                del self._leaving[leaving:]
        return found

    def keep_apart(self, others: list[int]) -> list[int]:
        """Return the steps that must all be different objects, of which a list is written ~step.

        Start again if a container shares an object with something else now.
        """
        values = self.capture.values
        own = {container.step for container in self.containers if container.encoder.root.is_mutable}
        others = [step for step in others if step not in own]
        seen = {id(values[step]) for step in others}
        sharing = set()
        for container in self.containers:
            held = set(map(id, values[container.everything]))
            if not seen.isdisjoint(held):
                sharing.add(container.path)
            seen |= held
        if sharing:
            self.memory.pins |= sharing
            raise Restart
        return [*others, *(~container.everything for container in self.containers)]


def _is_followed(instance: object) -> bool:
    cls = type(instance)
    is_users = not any(is_foreign(base) or is_eddys(base) for base in cls.__mro__[:-1])
    return is_users and not hasattr(cls, "__del__") and not adapters.adapter_for(instance)


def _list_types(pattern: Pattern | None) -> Iterator[ListType]:
    match pattern:
        case ListOf(list_type):
            yield list_type.find()
            yield from _list_types(list_type.find().item)
        case PyTree(cls, parts=parts) if issubclass(cls, Composite):
            for part in parts[:2]:  # a table's keys and values; a loop over it changes the rest
                yield from _list_types(part)
        case PyTree(parts=parts) | OneOf(alternatives=parts):
            for part in parts:
                yield from _list_types(part)
