"""The identity of arrays.

A run knows an array only by its memory, shape and strides, which a view may share with another
object. Staging knows more: a view is a new object, and so none of the arrays that came before it.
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
    stage = current()
    is_whole = isinstance(base, Array) and result.ref == base.ref
    if is_whole and result.type not in stage.memory.whole_views:
        stage.memory.whole_views.add(result.type)
        if result.type in stage.compared:
            raise Restart
    return Array(result.ref, is_view=True)


def is_same_array(a: Array, b: Array) -> Any:
    """Stage `a is b`, for two stand-ins."""
    if a.type != b.type or max(a, b, key=lambda array: array.serial).is_view:
        return False
    stage = current()
    stage.compared.add(a.type)
    if a.type not in stage.memory.whole_views:
        return a.ref == b.ref or as_number(emit("same", a, b), BOOL)
    message = (
        "`is` cannot tell an array from a view of all of it, such as x[:];"
        " use the array itself in place of that view, or keep a flag"
    )
    check(emit("equal", emit("same", a, b), False), TranslationError, message)
    return False
