"""Stages the methods that exec() writes for record classes, which have no source.

Such a method only moves its arguments into a tuple or a __dict__. By parametricity, one run on
opaque tokens then tells what it does with any values.
"""

from __future__ import annotations

import dis
from types import FunctionType
from typing import NoReturn

from eddy.staging.core.iteration import spread
from eddy.staging.core.proxies import Derived, is_derived_class
from eddy.staging.core.stage import UNBOUND, current, python
from eddy.staging.core.types import Args, Kwargs, Real, Staged
from eddy.staging.model.attributes import store_attribute
from eddy.staging.model.calls import call

_HARMLESS_ATTRIBUTES = ("__dict__", "__class__", "__name__", "items", "keys", "values")
# Words in the names of instructions that could tell a token from a value, or reach other objects.
_REVEALING = (
    *("IS_OP", "NONE", "MATCH", "IMPORT", "DEREF", "MAKE_FUNCTION", "YIELD", "EXC"),
    *("STORE_ATTR", "STORE_GLOBAL", "DELETE"),
)


class _Token:
    __slots__ = ("value",)

    def __init__(self, value: Staged) -> None:
        self.value = value

    def _is_used(self, *_: object) -> NoReturn:
        raise TypeError("a token is looked at")

    __bool__ = __eq__ = __hash__ = __repr__ = __format__ = _is_used


def call_generated(function: FunctionType, args: Args, kwargs: Kwargs) -> Staged:
    """Return NotImplemented unless the function is such a method of a subclass of tuple."""
    first: Staged = args[0] if args else None
    cls = first.cls if isinstance(first, Derived) else first
    is_record = isinstance(cls, type) and issubclass(cls, tuple) and is_derived_class(cls)
    if not is_record or function.__defaults__ or function.__kwdefaults__:
        return NotImplemented
    if not _only_moves(function, cls):
        return NotImplemented
    own = cls if first is cls else tuple.__new__(cls, map(_token, spread(first.contents)))
    try:
        named = {name: _token(value) for name, value in kwargs.items()}
        result = python(function, own, *map(_token, args[1:]), **named)
    except Exception:  # noqa: BLE001
        return NotImplemented
    if first is cls and type(result) is cls and all(map(_is_moved, result)):
        made, own = call(tuple.__new__, cls, tuple(map(_value, result))), result
    elif first is not cls and result is None:
        made = None
    else:
        return NotImplemented
    stored = getattr(own, "__dict__", {})
    if not all(map(_is_moved, stored.values())):
        return NotImplemented
    for name, token in stored.items():
        store_attribute(first if made is None else made, name, _value(token))
    return made


def _only_moves(function: FunctionType, cls: type) -> bool:
    capture, previous = current().capture, ""
    for step in dis.get_instructions(function):
        if any(word in step.opname for word in _REVEALING):
            return False
        if step.opname == "LOAD_GLOBAL":
            found = capture.load(function.__globals__, step.argval)
            if found is UNBOUND:
                # mypy knows the attribute only until it has cached its stubs.
                found = function.__builtins__.get(step.argval)  # type: ignore[attr-defined, unused-ignore]
            is_error = isinstance(found, type) and issubclass(found, Exception)
            if not is_error and found is not tuple.__new__:
                return False
        elif (
            step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval not in _HARMLESS_ATTRIBUTES
        ):
            names = capture.member(cls, step.argval)
            if type(names) not in (list, tuple) or any(type(name) is not str for name in names):
                return False
        elif previous == "__dict__" and not step.opname.startswith(("LOAD_FAST", "LOAD_CONST")):
            return False  # the instance in the trial has no attributes, so it may only gain some
        previous = step.argval if step.opname == "LOAD_ATTR" else ""
    return True


def _token(value: Staged) -> Real:
    return value if type(value) is str else _Token(value)


def _is_moved(held: Real) -> bool:
    return type(held) in (_Token, str)


def _value(held: Real) -> Staged:
    return held.value if type(held) is _Token else held
