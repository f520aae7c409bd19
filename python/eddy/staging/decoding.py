"""Stages the loops that rebuild a container from its encoding, as outer/schemas.py describes it.

What they make are ordinary run-time lists, tables and records, so the rest of staging can do with
them all that it does with a function's own.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from eddy.staging.builtins.common import compute
from eddy.staging.builtins.tables import new_table
from eddy.staging.builtins.tuples import Tuple
from eddy.staging.core import lists
from eddy.staging.core.control import branch
from eddy.staging.core.iteration import Variable, row
from eddy.staging.core.loops import loop
from eddy.staging.core.objects import outer_number
from eddy.staging.core.stage import Location, current
from eddy.staging.core.standins import INT, Array, List, as_number, emit
from eddy.staging.core.types import Integer, Staged
from eddy.staging.model import operations
from eddy.staging.model.attributes import set_attribute
from eddy.staging.outer.schemas import Kind, Schema


def decode(
    root: Schema, site: Hashable, words: Array, reals: Array, arrays: dict[int, List], first: int
) -> tuple[Staged, dict[int, List]]:
    """Return the container, and a list of the objects of each mutable schema, by its number.

    `first` is the ordinal of schema 0 among those of all containers.
    """
    decoder = _Decoder(root, site, (words, reals), arrays, first)
    return decoder.value(root), decoder.objects


class _Decoder:
    def __init__(
        self,
        root: Schema,
        site: Hashable,
        vectors: tuple[Array, Array],
        arrays: dict[int, List],
        first: int,
    ) -> None:
        self.root, self.site, self.arrays, self.first = root, site, arrays, first
        self.words, self.reals = vectors
        self.cursor = Variable(0)
        self.objects: dict[int, List] = {}
        for schema in root.walk():
            if schema.is_mutable:
                made = lists.new_run_time_list(site=(site, "objects", schema.number))
                self.objects[schema.number] = made

    def _next(self, vector: Array) -> Staged:
        word = row(vector, self.cursor.value)
        self.cursor.set(compute("add", self.cursor.value, 1))
        return word

    def _count(self) -> Integer:
        return as_number(self._next(self.words), INT)

    def value(self, schema: Schema) -> Staged:
        match schema.kind:
            case Kind.NUMBER if schema.detail.dtype.kind == "c":
                parts = self._next(self.reals), self._next(self.reals)
                return emit("cast", emit("complex", *parts), type=schema.detail)
            case Kind.NUMBER:
                vector = self.reals if schema.detail.dtype.kind == "f" else self.words
                return emit("cast", self._next(vector), type=schema.detail)
            case Kind.ARRAY:
                return lists.get(self.arrays[schema.number], self._count())
            case Kind.CONSTANT:
                return schema.detail
            case Kind.EITHER:
                return self._either(self._count(), schema.parts, 0)
            case Kind.TUPLE:
                return tuple.__new__(schema.cls, [self.value(part) for part in schema.parts])
        if not schema.is_mutable:
            return Tuple(self._list(schema))
        position = self._count()
        if schema is self.root:
            return self._new(schema)
        objects = self.objects[schema.number]
        branch(position < 0, lambda: (self._new(schema), None)[1], lambda: None)
        return lists.get(objects, position)  # a new one is the last

    def _either(self, tag: Integer, alternatives: Sequence[Schema], index: int) -> Staged:
        if index == len(alternatives) - 1:
            return self.value(alternatives[index])
        return branch(
            tag == index,
            lambda: self.value(alternatives[index]),
            lambda: self._either(tag, alternatives, index + 1),
        )

    def _new(self, schema: Schema) -> Staged:
        make = {Kind.SEQUENCE: self._list, Kind.TABLE: self._table, Kind.RECORD: self._record}
        made = make[schema.kind](schema)
        lists.append(self.objects[schema.number], made)
        return made

    def _site_of(self, schema: Schema) -> Hashable:
        return self.site if schema is self.root else (self.site, schema.number)

    def _fill(self, schema: Schema, put: Callable[..., None]) -> None:
        count = self._count()
        if all(part.parts or part.kind != Kind.EITHER for part in schema.parts):  # else it is empty
            stores = [Location(self.cursor, "value")]
            loop(lambda _: put(*map(self.value, schema.parts)), count=count, stores=stores)

    def _list(self, schema: Schema) -> List:
        made = lists.new_run_time_list(site=self._site_of(schema))
        self._fill(schema, lambda item: lists.append(made, item))
        return made

    def _table(self, schema: Schema) -> Staged:
        made = new_table(schema.cls, self._site_of(schema), schema.detail or None)
        self._fill(schema, made.add if len(schema.parts) == 1 else made.__setitem__)
        return made

    def _record(self, schema: Schema) -> Staged:
        stage, site = current(), self._site_of(schema)
        parts = [self.value(part) for part in schema.parts]
        if site in stage.memory.tables:
            made = new_table(dict, site)
        else:
            made = {} if schema.cls is dict else object.__new__(schema.cls)
            position = lists.length(self.objects[schema.number])
            stage.record(made, site).number = outer_number(self.first + schema.number, position)
        for key, part in zip(schema.detail, parts, strict=True):
            if schema.cls is dict:
                operations.setitem(made, key, part)
            else:
                set_attribute(made, key, part, raw=True)
        return made
