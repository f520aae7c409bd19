"""`eddy.callback` and `eddy.overload`: two ways round a call that eddy cannot compile."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any

from eddy.api.jit import forget_all
from eddy.frontend import source
from eddy.staging.callbacks import stage_callback
from eddy.staging.core.standins import Function
from eddy.staging.model import calls


def callback(function: Callable[..., Any], /, *args: Any, result: Any = None) -> Any:
    """Call `function(*args)` as plain Python, each time that a running program gets here.

    `result` is an example of what it returns: an array or a number, or a nest of those in tuples,
    lists and dicts. Only their dtypes and ranks count.
    """
    del result
    return function(*args)


calls.implements(callback, takes_choices=True)(stage_callback)


def overload(original: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have the decorated function compiled wherever `original` is called.

    Plain Python goes on calling the original, and so does the decorated function itself.
    """
    if not callable(original) or not isinstance(original, Hashable):
        raise TypeError(f"eddy.overload takes a function, not a {type(original).__name__}")

    def register(replacement: Function) -> Function:
        if not callable(replacement):
            raise TypeError(f"an overload is a function, not a {type(replacement).__name__}")
        if isinstance(replacement, FunctionType):
            source.take(replacement)
        calls.overloads[original] = replacement
        forget_all()
        return replacement

    return register
