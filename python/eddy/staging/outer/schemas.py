"""Schema inference for large containers that are older than the call.

Staging such a container part by part would take time and code in proportion to its size. If its
parts are alike, `src/python/encode.c` serialises it at each call, and the program rebuilds it. The
encoding is a vector of 64-bit words:

| Kind | Words |
|---|---|
| NUMBER | its value; a float's bits as a float64; so too each part of a complex number |
| ARRAY | its position among this schema's arrays |
| CONSTANT | none |
| EITHER | which alternative, and then that |
| TUPLE, RECORD | each part. A record is a dict with constant keys, or an instance |
| SEQUENCE, TABLE | the length, and then each item, or each key and value |

What can change starts with -1; or, if it was met before, is just its position among the objects of
its schema.
"""

from __future__ import annotations

import collections
import enum
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from eddy import _core
from eddy.staging.core.pytrees import is_plain_instance, take_apart
from eddy.staging.core.types import Real

_MOST_DEPTH = 8
_MOST_ALTERNATIVES = 16
_LONGEST_RECORD = 8  # a longer tuple has a run-time length
_TABLES = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
_SETS = (set, frozenset)
CONTAINERS = (list, tuple, *_TABLES, *_SETS)


class Kind(enum.IntEnum):
    NUMBER = 0
    ARRAY = 1
    CONSTANT = 2
    EITHER = 3
    TUPLE = 4
    RECORD = 5
    SEQUENCE = 6
    TABLE = 7


class Schema(NamedTuple):
    kind: Kind
    number: int  # among all within the root
    cls: Any
    detail: Any  # an IR type, a constant, a record's keys; a defaultdict's factory, or else False
    parts: tuple[Schema, ...]

    def walk(self) -> Iterator[Schema]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def is_mutable(self) -> bool:
        return self.kind >= Kind.RECORD and self.cls is not tuple


class Encoding(enum.IntEnum):
    """The parts of what an encoder gives. The middle two have a list for each schema."""

    WORDS = 0
    REALS = 1  # the words, seen as floats
    OBJECTS = 2
    SNAPSHOTS = 3  # the items of each object
    EVERYTHING = 4  # all objects that can change


class Encoder(NamedTuple):
    """The key of a step that gives a container's encoding, or None if it does not fit."""

    root: Schema
    schema_count: int

    def unwrap(self, value: Real) -> Real:
        return _core.encode(self.root, self.schema_count, value)


class _Irregular(Exception):
    pass


def encoder_for(container: Real, is_followed: Callable[[Real], bool]) -> Encoder | None:
    """`is_followed` tells the instances that may be taken apart."""
    numbers = itertools.count()
    try:
        encoder = Encoder(_Inference(numbers, is_followed).of_alike([container], 0), next(numbers))
    except _Irregular:
        return None
    return encoder if encoder.unwrap(container) else None


def _is_constant(value: Real) -> bool:
    return value is None or type(value) in (str, bytes) or isinstance(value, enum.Enum)


def _likeness(value: Real) -> object:
    """Return what the values that one schema covers have in common."""
    if isinstance(value, np.ndarray):
        return _core.input_type(value)
    return (type(value), value) if _is_constant(value) else type(value)


class _Inference(NamedTuple):
    numbers: Iterator[int]
    is_followed: Callable[[Real], bool]

    def new(self, kind: Kind, cls: Any, detail: Any = False, *parts: Schema) -> Schema:
        return Schema(kind, next(self.numbers), cls, detail, parts)

    def of(self, values: Sequence[Real], depth: int) -> Schema:
        groups: dict[object, list[Real]] = {}
        if len(classes := set(map(type, values))) == 1 and classes <= {int, float, *CONTAINERS}:
            groups[None] = list(values)
        else:
            for value in values:
                groups.setdefault(_likeness(value), []).append(value)
        if depth > _MOST_DEPTH or len(groups) > _MOST_ALTERNATIVES:
            raise _Irregular
        parts = [self.of_alike(group, depth + 1) for group in groups.values()]
        return parts[0] if len(parts) == 1 else self.new(Kind.EITHER, None, False, *parts)

    def of_alike(self, values: list[Real], depth: int) -> Schema:
        first, cls = values[0], type(values[0])
        if type_ := _core.input_type(first):
            return self.new(Kind.ARRAY if type_.kind == _core.ARRAY else Kind.NUMBER, cls, type_)
        if _is_constant(first):
            return self.new(Kind.CONSTANT, cls, first)
        values = list({id(value): value for value in values}.values())
        is_short = cls is tuple and len(first) <= _LONGEST_RECORD and depth
        is_named = isinstance(first, tuple) and hasattr(cls, "_fields")
        if is_named or (is_short and len(set(map(len, values))) == 1):
            return self.new(Kind.TUPLE, cls, False, *self._columns(values, depth))
        if cls in (list, tuple):
            return self.new(Kind.SEQUENCE, cls, False, self._items(values, depth))
        if cls in _SETS:
            return self.new(Kind.TABLE, cls, False, self._keys(values, depth))
        if cls in _TABLES:
            return self._of_dicts(values, depth)
        has_dict = is_plain_instance(first) and hasattr(first, "__dict__")
        if has_dict and self.is_followed(first) and take_apart(first)[0] == tuple(vars(first)):
            return self._record(cls, list(map(vars, values)), depth)
        raise _Irregular

    def _items(self, containers: Sequence[Real], depth: int) -> Schema:
        return self.of(list(itertools.chain.from_iterable(containers)), depth)

    def _columns(self, rows: Sequence[Real], depth: int) -> list[Schema]:
        return [self.of(column, depth) for column in zip(*rows, strict=True)]

    def _keys(self, tables: Sequence[Real], depth: int) -> Schema:
        keys = self._items(tables, depth)
        if any(part.is_mutable for part in keys.walk()):
            raise _Irregular
        return keys

    def _record(self, cls: type, dicts: list[dict[Real, Real]], depth: int) -> Schema:
        if len(set(map(tuple, dicts))) > 1 or not dicts[0]:
            raise _Irregular
        columns = self._columns([each.values() for each in dicts], depth)
        return self.new(Kind.RECORD, cls, tuple(dicts[0]), *columns)

    def _of_dicts(self, values: list[Real], depth: int) -> Schema:
        first, cls = values[0], type(values[0])
        has_names = cls is dict and first and all(type(key) is str for key in first)
        if has_names and depth and len(set(map(tuple, values))) == 1:
            return self._record(cls, values, depth)
        factory = getattr(first, "default_factory", False)
        if factory not in (False, None, int, float, bool, list, set, dict):
            raise _Irregular
        held = self._items([each.values() for each in values], depth)
        return self.new(Kind.TABLE, cls, factory, self._keys(values, depth), held)


def count_numbers(value: Real, limit: int, depth: int = 0) -> int:
    """Count those within a value, up to about a limit. Arrays count far below zero."""
    if isinstance(value, np.ndarray) or depth > _MOST_DEPTH:
        return -limit * limit
    if is_plain_instance(value):
        value = getattr(value, "__dict__", ())
    if not isinstance(value, CONTAINERS):
        return int(isinstance(value, (int, float, complex, np.generic)))
    count = 0
    for part in itertools.islice(value.values() if isinstance(value, dict) else value, limit + 1):
        count += count_numbers(part, limit, depth + 1)
        if not 0 <= count <= limit:
            break
    return count
