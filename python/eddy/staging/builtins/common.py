"""What the built-in functions share."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from types import MethodType
from typing import Any, NoReturn

import numpy as np

from eddy.errors import TranslationError
from eddy.staging import convert
from eddy.staging.attributes import special_method
from eddy.staging.calls import implements
from eddy.staging.control import branch, each, truth
from eddy.staging.iteration import for_each
from eddy.staging.patterns import Return
from eddy.staging.protocols import defines
from eddy.staging.stage import Marker, class_member, refuse
from eddy.staging.standins import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Function,
    Scalar,
    StandIn,
    as_number,
    check,
    class_of,
    emit,
    is_static,
    type_of,
)

ABSENT: Any = Marker("ABSENT")  # an argument that was left out, or an item that is not there


def own_method(value: Any, *names: str) -> Any:
    """Return the first of these special methods that the user or a spelling has defined, bound."""
    for name in names:
        if not isinstance(value, StandIn):
            found = special_method(value, name)
        elif (member := class_member(type(value), name)) is not class_member(StandIn, name):
            found = MethodType(member, value)
        else:
            found = None
        if found is not None:
            return found
    return None


def lacks(value: Any, name: str, message: str) -> NoReturn:
    """Raise TypeError as Python does without a special method; refuse if eddy alone lacks it."""
    cls = class_of(value)
    if defines(value, name):
        refuse(f"eddy cannot compile {cls.__name__}.{name}", "use numbers, arrays or lists")
    raise TypeError(message.format(cls.__name__))


def on_each(*originals: Any) -> Callable[[Function], Function]:
    """Register a function whose first argument is no choice, though it may hold some."""

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def dispatch(first: Any, /, *args: Any, **kwargs: Any) -> Any:
            return each(first, lambda one: function(one, *args, **kwargs))

        implements(*originals, takes_choices=True)(dispatch)
        return function

    return register


def compute(op: str, *numbers: Any) -> Any:
    """Stage a scalar op without Python's checks, giving a Python number."""
    result = emit(op, *numbers)
    return as_number(result, result.dtype)


def least(a: Any, b: Any) -> Any:
    """Return the smaller of two Python ints."""
    return min(a, b) if is_static((a, b)) else compute("minimum", a, b)


def greatest(a: Any, b: Any) -> Any:
    return max(a, b) if is_static((a, b)) else compute("maximum", a, b)


def require(holds: Any, error: type[Exception], message: str) -> None:
    """Raise unless a condition holds: now if that is known, and else at run time."""
    if holds is False:
        raise error(message)
    check(holds, error, message.replace("{", "{{").replace("}", "}}"))


def refuse_unless(holds: Any, cause: str, way_out: str) -> None:
    """Refuse at run time the values for which eddy cannot give Python's result."""
    check(holds, TranslationError, f"{cause}; {way_out}")


def same_item(a: Any, b: Any) -> Any:
    """Compare as containers do, for which an object equals itself."""
    if a is b:
        return True
    if isinstance(a, Array) and isinstance(b, Array):
        return branch(convert.is_(a, b), lambda: True, lambda: truth(convert.eq(a, b)))
    if _may_be_nan(a) and _may_be_nan(b) and class_of(a) is class_of(b):
        cause = "a NaN is compared with one that may be the same object, and so equal"
        refuse_unless(truth(a == a) | truth(b == b), cause, "use math.isnan")  # noqa: PLR0124
    return truth(convert.eq(a, b))


def same_key(a: Any, b: Any) -> Any:
    """Compare as dicts and sets do: np.float32(0.1) == 0.1, but they hash by their exact values."""
    return same_item(_exact(a), _exact(b))


def _exact(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_exact, key))
    if isinstance(key, Scalar) and key.dtype != np.uint64:
        return as_number(key, {"b": BOOL, "f": FLOAT}.get(key.dtype.kind, INT))
    return key.item() if isinstance(key, np.generic) else key


def _may_be_nan(value: Any) -> bool:
    type = type_of(value)
    if type is None or type.dtype.kind != "f" or isinstance(value, Array):
        return False
    return isinstance(value, StandIn) or math.isnan(value)


def search(
    iterable: Any,
    test: Callable[[Any], Any],
    found: Callable[[Any], Any],
    otherwise: Callable[[], Any],
) -> Any:
    """Return found(item) for the first item that passes the test, or else otherwise()."""

    def look(item: Any) -> Any:
        return branch(test(item), lambda: Return(found(item)), lambda: None)

    ending = for_each(iterable, look, unroll_short=True)
    return each(ending, lambda end: otherwise() if end is None else end.value)


def fails(error: type[Exception], *message: Any) -> Callable[[], Any]:
    def fail() -> Any:
        raise error(*message)

    return fail
