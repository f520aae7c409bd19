"""Tracks the identity of arrays, so that `is` can tell a view from its base.

A run knows an array only by its memory, shape and strides, which a view may share with another
object. Staging knows more: a view is a new object, and so none of the arrays that came before it.
That knowledge is lost once a view passes through a run-time branch, loop or list. Its type is then
*blurred*, and `is` refuses two arrays of that type that the run cannot tell apart.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from eddy._core import Value
from eddy.errors import TranslationError
from eddy.staging.core.stage import Restart, current, refuse
from eddy.staging.core.standins import BOOL, Array, Composite, as_number, check, emit, leaves
from eddy.staging.core.types import Condition, Keys, Real, Staged

_WRITEABLE = 2  # the attribute of `same`
_UNSURE = (
    "`is` cannot tell one array from two views of the same elements, such as x and x[:];"
    " compare the indices that made them, or keep a flag"
)


def new_view(result: Staged, base: Staged) -> Staged:
    """Return what a function that makes a view of `base` gave, as an object of its own."""
    if not isinstance(result, Array):
        return result
    current().views.add(result.ref)
    if isinstance(base, Array) and result.ref == base.ref:
        note_passing(result)
        current().passed.add(result.ref)
    return Array(result.ref, is_view=True)


def note_passing(value: Staged) -> None:
    """Note that a value is known only by what the run knows of it from here on."""
    stage = current()
    view = stage.broadcasts.get(value.ref) if isinstance(value, Array) else None
    if view and view.can_store is False and value.dtype not in stage.memory.strided:
        stage.memory.strided.add(value.dtype)
        raise Restart
    if (
        isinstance(value, Array)
        and value.ref in stage.views
        and value.type not in stage.memory.blurred
    ):
        stage.memory.blurred.add(value.type)
        if value.type in stage.compared:
            raise Restart


def is_writeable(array: Value) -> Condition:
    """Stage the flag. A view that may repeat its elements is read-only here, but not in NumPy."""
    stage, flag = current(), as_number(emit("same", array, array, attrs=(_WRITEABLE,)), BOOL)
    if array in stage.broadcasts or array.type.dtype in stage.memory.strided:
        cause = "a view that may repeat its elements is read-only; return or store into a copy"
        view = stage.broadcasts.get(array)
        check(view.can_store if view else flag, TranslationError, cause)
    return flag


def will_store(array: Array) -> None:
    """NumPy finds an array read-only before it looks at the index."""
    stage = current()
    is_doubtful = array.ref in stage.read_only or array.dtype in stage.memory.strided
    if is_doubtful or stage.memory.tests_flags:
        check(is_writeable(array.ref), ValueError, "assignment destination is read-only")


class Writeable(Composite):
    """Stands in a template for such a view and the flag of its base, which it gets as it leaves."""

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        view, is_base_writeable = parts
        if is_base_writeable:
            view.setflags(write=True)
        return view


def change_in_place(array: Array, make_view: Callable[[], Array]) -> None:
    """Make the object itself a view of what it was, as a store to `.shape` does."""
    stage, old = current(), array.ref
    if not old.is_new or old in stage.passed or old in stage.broadcasts or stage.functions:
        refuse(
            "eddy stores to .shape only in the block that made the array, before it is passed on",
            "use x = x.reshape(...)",
        )
    holders = list(stage.holders[old])
    view = make_view()
    shares = emit("same", view, array, attrs=(1,))
    for size in array.shape:
        shares = emit("bitwise_or", shares, emit("equal", size, 0))
    check(shares, AttributeError, "Incompatible shape for in-place modification.")
    if view.ref != old and old not in stage.views:
        stage.views.discard(view.ref)
    stage.holders[view.ref] = holders
    for holder in holders:
        holder.ref, holder.type = view.ref, view.type


def is_same_array(a: Array, b: Array) -> Condition:
    """Stage `a is b`, for two stand-ins."""
    if a.type != b.type or max(a, b, key=lambda array: array.serial).is_view:
        return False
    stage = current()
    stage.compared.add(a.type)
    if a.type not in stage.memory.blurred:
        if a.ref == b.ref or a.ref in stage.views or b.ref in stage.views:
            return a.ref == b.ref
        stage.told_apart.setdefault(a.type, stage.user_line())
        return as_number(emit("same", a, b), BOOL)
    check(emit("equal", emit("same", a, b), False), TranslationError, _UNSURE)
    return False


def refuse_equal_views(inputs: Iterable[Real], filename: str, line: int) -> None:
    """Call before a run that applies `is` to some of these arrays, or lists of them."""
    seen: dict[Hashable, Real] = {}
    for array in leaves(tuple(inputs)):
        if isinstance(array, np.ndarray):
            steps = [
                step for step, size in zip(array.strides, array.shape, strict=True) if size > 1
            ]
            if seen.setdefault((array.ctypes.data, array.shape, *steps), array) is not array:
                raise TranslationError(_UNSURE, filename, line)
