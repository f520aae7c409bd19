"""Helpers that the staged versions of Python's built-in functions share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NoReturn

from eddy.staging.core.control import each
from eddy.staging.core.iteration import Variable, for_each
from eddy.staging.core.stage import Location, Marker, refuse
from eddy.staging.core.standins import (
    Function,
    Number,
    as_number,
    check,
    class_of,
    emit,
    is_static,
)
from eddy.staging.core.types import Condition, Integer, Staged
from eddy.staging.model.calls import implements
from eddy.staging.model.protocols import defines

ABSENT: Staged = Marker("ABSENT")  # an argument that was left out, or an item that is not there


def lacks(value: Staged, name: str, message: str) -> NoReturn:
    """Raise TypeError as Python does without a special method; refuse if eddy alone lacks it."""
    cls = class_of(value)
    if defines(value, name):
        refuse(f"eddy cannot compile {cls.__name__}.{name}", "use numbers, arrays or lists")
    raise TypeError(message.format(cls.__name__))


def on_each(*originals: object) -> Callable[[Function], Function]:
    """Register a function whose first argument is no choice, though it may hold some."""

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def dispatch(first: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
            return each(first, lambda one: function(one, *args, **kwargs))

        implements(*originals, takes_choices=True)(dispatch)
        return function

    return register


def compute(op: str, *numbers: Staged) -> Number:
    """Stage a scalar op without Python's checks, giving a Python number."""
    result = emit(op, *numbers)
    return as_number(result, result.dtype)


def least(a: Integer, b: Integer) -> Integer:
    """Return the smaller of two Python ints."""
    return min(a, b) if is_static((a, b)) else compute("minimum", a, b)


def greatest(a: Integer, b: Integer) -> Integer:
    return max(a, b) if is_static((a, b)) else compute("maximum", a, b)


def require(holds: Condition, error: type[Exception], message: str) -> None:
    """Raise unless a condition holds: now if that is known, and else at run time."""
    if holds is False:
        raise error(message)
    check(holds, error, message.replace("{", "{{").replace("}", "}}"))


def fold(iterable: Staged, step: Callable[[Staged, Staged], Staged], first: Staged) -> Staged:
    total = Variable(first)
    stores = [Location(total, "value")]
    for_each(iterable, lambda item: total.set(step(total.value, item)), stores, unroll_short=True)
    return total.value
