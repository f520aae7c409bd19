"""Arrays that the code makes read-only. The flag is not kept, so whatever could tell is refused.

Such arrays are gathered in hidden lists. The run tests against those each array that is stored to,
is asked for its flag, or is known to the caller.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from eddy._core import ARRAY, Type, Value
from eddy.staging.core.control import refuse_unless
from eddy.staging.core.functions import at_top
from eddy.staging.core.loops import loop
from eddy.staging.core.stage import Restart, current, refuse
from eddy.staging.core.standins import Array, emit, emit_values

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


def _each_item(items: Value, visit: Callable[[Value], None]) -> None:
    loop(lambda at: visit(emit_values("list_get", items, at)[0]), count=emit("list_length", items))


def require_apart(array: Value, use: str = "is stored to") -> None:
    """Refuse a run in which an array, or one in a list, overlaps one that is frozen."""

    def test(frozen: Value) -> None:
        is_apart = emit("equal", emit("same", array, frozen, attrs=(OVERLAP,)), False)
        refuse_unless(is_apart, f"an array that is made read-only here {use}", _WAY_OUT)

    if array.type.depth:
        _each_item(array, lambda item: require_apart(item, use))
    else:
        for type in current().memory.frozen:
            _each_item(_list_of(type), test)


def require_unseen(values: Iterable[Value]) -> None:
    """Stage, at a function's end, the tests of its inputs and results."""
    stage = current()
    if stage.frozen and stage.callbacks:
        refuse("a callback may get an array that is made read-only here", _WAY_OUT)
    for value in values if stage.frozen else ():
        if value.type.kind == ARRAY:
            require_apart(value, "is an argument, or outlives the call")
