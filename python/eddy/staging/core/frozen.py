"""Arrays that the code makes read-only. The flag is not kept, so whatever could tell is refused.

Such arrays are gathered in hidden lists. The run tests against those each array that is stored to,
is asked for its flag, or is known to the caller.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

from eddy._core import ARRAY, Type, Value
from eddy.staging.core.control import refuse_unless
from eddy.staging.core.functions import at_top
from eddy.staging.core.loops import loop
from eddy.staging.core.stage import Restart, current, refuse
from eddy.staging.core.standins import Array, emit, emit_values
from eddy.staging.core.types import Integer

OVERLAP = 1  # the attribute of `same`
_WAY_OUT = "leave it writeable, or work on a copy"


def freeze(array: Array) -> None:
    stage = current()
    if array.type not in stage.memory.frozen:
        stage.memory.frozen.append(array.type)
        if any(frame.candidate for frame in stage.frames):  # a store above may run after this
            raise Restart
    emit("list_append", _list_of(array.type), array)


def _list_of(type: Type) -> Value:
    lists = current().frozen
    if type not in lists:
        with at_top():
            (lists[type],) = emit_values("list_new", type=type._replace(depth=1))
    return lists[type]


def each_array(held: Value, visit: Callable[[Value], object]) -> None:
    """Stage something for an array, or for each one in a list."""

    def at_item(at: Integer) -> None:
        each_array(emit_values("list_get", held, at)[0], visit)

    if held.type.depth:
        loop(at_item, count=emit("list_length", held))
    else:
        visit(held)


def require_apart(array: Value, use: str = "is stored to") -> None:
    """Refuse a run in which an array, or one in a list, overlaps one that is frozen."""

    def test(one: Value, frozen: Value) -> None:
        is_apart = emit("equal", emit("same", one, frozen, attrs=(OVERLAP,)), False)
        refuse_unless(is_apart, f"an array that is made read-only here {use}", _WAY_OUT)

    def test_all(one: Value) -> None:
        for type in current().memory.frozen:
            each_array(_list_of(type), functools.partial(test, one))

    each_array(array, test_all)


def require_unseen(values: Iterable[Value]) -> None:
    """Stage, at a function's end, the tests of its inputs and results."""
    stage = current()
    if stage.frozen and stage.callbacks:
        refuse("a callback may get an array that is made read-only here", _WAY_OUT)
    for value in values if stage.frozen else ():
        if value.type.kind == ARRAY:
            require_apart(value, "is an argument, or outlives the call")
