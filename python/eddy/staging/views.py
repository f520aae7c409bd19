"""The identity of arrays.

A run knows an array only by its memory, shape and strides, which a view may share with another
object. Staging knows more: a view is a new object, and so none of the arrays that came before it.
That knowledge is lost once a view passes through a run-time branch, loop or list. Its type is then
*blurred*, and `is` refuses two arrays of that type that the run cannot tell apart.
"""

from __future__ import annotations

from typing import Any

from eddy.errors import TranslationError
from eddy.staging.stage import Restart, current
from eddy.staging.standins import BOOL, Array, as_number, check, emit


def new_view(result: Any, base: Any) -> Any:
    """Return what a function that makes a view of `base` gave, as an object of its own."""
    if not isinstance(result, Array):
        return result
    current().views.add(result.ref)
    if isinstance(base, Array) and result.ref == base.ref:
        note_passing(result)
    return Array(result.ref, is_view=True)


def note_passing(value: Any) -> None:
    """Note that a value is known only by what the run knows of it from here on."""
    stage = current()
    if (
        isinstance(value, Array)
        and value.ref in stage.views
        and value.type not in stage.memory.blurred
    ):
        stage.memory.blurred.add(value.type)
        if value.type in stage.compared:
            raise Restart


def is_same_array(a: Array, b: Array) -> Any:
    """Stage `a is b`, for two stand-ins."""
    if a.type != b.type or max(a, b, key=lambda array: array.serial).is_view:
        return False
    stage = current()
    stage.compared.add(a.type)
    if a.type not in stage.memory.blurred:
        if a.ref == b.ref or a.ref in stage.views or b.ref in stage.views:
            return a.ref == b.ref
        return as_number(emit("same", a, b), BOOL)
    message = (
        "`is` cannot tell one array from two views of the same elements, such as x and x[:];"
        " compare the indices that made them, or keep a flag"
    )
    check(emit("equal", emit("same", a, b), False), TranslationError, message)
    return False
