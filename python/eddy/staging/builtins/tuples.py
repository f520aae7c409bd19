"""Stages tuples whose length is known only at run time."""

from __future__ import annotations

import collections
import functools
import sys
from collections.abc import Hashable, Sequence

from eddy.staging.builtins import sequences
from eddy.staging.core import lists, objects
from eddy.staging.core.control import constant, each, select
from eddy.staging.core.iteration import Walk, extend, iterator, list_of, spread, walk
from eddy.staging.core.patterns import PyTree, identity
from eddy.staging.core.stage import current, is_users, python, refuse
from eddy.staging.core.standins import Composite, List, class_of, leaves
from eddy.staging.core.types import Keys, Real, Staged
from eddy.staging.model.calls import IMMUTABLE, implements


class Tuple(Composite):
    python_type = tuple

    def __init__(self, items: Staged) -> None:
        self.items = items  # a list that nothing else holds

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return None, (self.items,)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return tuple(*parts)

    def walk(self) -> Walk:
        return Walk(lambda position: lists.get(self.items, position), lists.length(self.items))

    def __len__(self) -> Staged:
        return lists.length(self.items)

    def __getitem__(self, index: Staged) -> Staged:
        if isinstance(index, slice):
            return Tuple(sequences.get_slice(self.items, index))
        return lists.get(self.items, index)

    def __add__(self, other: Staged) -> Staged:
        if not issubclass(class_of(other), tuple):
            return NotImplemented
        return Tuple(sequences.concatenate(self.items, list_of(other)))

    def __radd__(self, other: Staged) -> Staged:
        return Tuple(list_of(other)) + self if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: Staged) -> Staged:
        return Tuple(sequences.repeat(self.items, times))

    __rmul__ = __mul__


def _comparison(op: str) -> Staged:
    def compare(self: Tuple, other: Staged) -> Staged:
        is_tuple = issubclass(class_of(other), tuple)
        return sequences.compare(op, self, other) if is_tuple else NotImplemented

    return compare


for _op in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Tuple, f"__{_op}__", _comparison(_op))


@implements(tuple, takes_choices=True)
def _tuple(iterable: Staged = (), /) -> Staged:
    def convert(known: Staged) -> Staged:
        if class_of(known) is tuple:
            return known
        items = list_of(known)
        return Tuple(items) if isinstance(items, List) else tuple(items)

    return each(iterable, convert)


def transposed(rows: List) -> Staged:
    """Stage zip(*rows), if the rows are tuples of one length; else return None."""
    row = rows.list_type.find().item
    if not isinstance(row, PyTree) or not issubclass(row.cls, tuple):
        return None

    def column(at: int) -> Tuple:
        items = Walk(lambda position: lists.get(rows, position)[at], lists.length(rows))
        made = lists.new_list(site=(current().site(), at))  # each column has a type of its own
        extend(made, iterator(items))
        return Tuple(made)

    columns = walk(tuple(map(column, range(len(row.parts)))))
    count = select(lists.length(rows) > 0, columns.count, 0)
    return iterator(Walk(columns.at, count, unrolls=True))


@implements(collections.namedtuple)
def _named_tuple(
    typename: Staged,
    field_names: Staged,
    *,
    rename: Staged = False,
    defaults: Staged = None,
    module: Staged = None,
) -> type:
    """One class serves for its site, so a store to it is refused. Results get a new one."""
    stage, purpose = current(), "making a namedtuple class"

    def constants(values: Staged) -> tuple[Real, ...]:
        return tuple(constant(value, purpose) for value in spread(values, purpose))

    is_text = class_of(field_names) is str
    names = constant(field_names, purpose) if is_text else constants(field_names)
    defaults = None if defaults is None else constants(defaults)
    if not all(value is None or isinstance(value, IMMUTABLE) for value in leaves(defaults)):
        refuse("this namedtuple's defaults are not constants", "make its class outside")
    caller = sys._getframe()
    while not is_users(caller) and caller.f_back:
        caller = caller.f_back
    module = caller.f_globals.get("__name__") if module is None else module
    typename, rename, module = constants((typename, rename, module))
    key = stage.site(), identity((typename, names, rename, defaults, module))
    if key not in stage.memory.classes:
        options = {"rename": rename, "defaults": defaults, "module": module}
        make = functools.partial(collections.namedtuple, typename, names, **options)
        stage.memory.classes[key] = python(make)
        objects.class_makers[stage.memory.classes[key]] = make
    if any(frame.candidate for frame in stage.frames):
        stage.remade.add(stage.memory.classes[key])
    return stage.memory.classes[key]
