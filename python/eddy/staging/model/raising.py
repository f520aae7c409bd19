"""Stages an exception as a `check` that fails.

Its text names the classes and holds the message. The exception's `args` and other attributes become
recipes: tuples of a kind and its parts, which base/reports.py follows with the check's values.
"""

from __future__ import annotations

import enum
import zlib
from collections.abc import Hashable, Sequence
from types import FunctionType, NoneType
from typing import Any, NoReturn, cast

import numpy as np

from eddy.base.reports import BYTES_AS_TEXT
from eddy.errors import TranslationError
from eddy.staging.core import lists, objects
from eddy.staging.core.control import each, refuse_unless
from eddy.staging.core.exceptions import throw
from eddy.staging.core.iteration import is_run_time_tuple
from eddy.staging.core.pytrees import put_together, state_of
from eddy.staging.core.stage import Unreachable, current
from eddy.staging.core.standins import Array, Choice, Composite, List, Tensor, class_of, is_static
from eddy.staging.core.types import Keys, Staged
from eddy.staging.model.packages import is_foreign
from eddy.staging.model.text import Text, concatenated, emit_text, formatted

Recipe = tuple[Any, ...]
Where = tuple[str, int]

_CONSTANTS = (NoneType, bool, int, float, complex, str, bytes, range)


class _Undecided(Exception):
    """A choice has to be made first."""


class _Unsupported(Exception):
    """A value cannot leave in an exception."""


class _Recipes:
    """Describes values, and gathers those that only the run knows."""

    def __init__(self, chosen: dict[int, Staged]) -> None:
        self.chosen = chosen  # by the id of a choice
        self.values: list[Tensor | List] = []

    def of(self, value: Staged) -> Recipe:
        value = self.chosen.get(id(value), value)
        if isinstance(value, Choice):
            raise _Undecided(value)
        if isinstance(value, Tensor) or (isinstance(value, List) and lists.item_type(value)):
            self.values.append(value)
            return "value", len(self.values) - 1
        if isinstance(value, enum.Enum):
            return "member", type(value), value.name
        if type(value) in _CONSTANTS or isinstance(value, (np.generic, np.dtype, np.ufunc, type)):
            return "constant", value
        if isinstance(value, Text):
            return "text", value.template, *map(self.of, value.values)
        if isinstance(value, Reported):
            return "error", value.cls, ("args", ("tuple", self.of(value.message)))
        if isinstance(value, BaseException):
            return "error", type(value), *((k, self.of(v)) for k, v in state_of(value).items())
        if type(value) not in (tuple, list, dict):
            raise _Unsupported(class_of(value).__name__)
        objects.touch(value)
        return type(value).__name__, *map(self.of, value.items() if type(value) is dict else value)


def _attributes(error: BaseException) -> dict[str, Staged]:
    """Return all that an exception holds, or nothing if that is only its message."""
    held = {name: value for name, value in state_of(error).items() if name != "args"}
    is_message = [isinstance(arg, Text) or (type(arg) is str and arg != "") for arg in error.args]
    is_bare = not held and is_message in ([], [True]) and not isinstance(error, KeyError)
    return {} if is_bare else {"args": error.args, **held}


def raise_at_run_time(error: BaseException, where: Where) -> None:
    error, thrown = throw(error, where)
    if thrown is None:
        return
    cls, by_user = type(error), id(error) in current().raised_by_user
    name, is_known = cls.__name__, cls.__module__ == "builtins" or cls is TranslationError
    if not is_known:  # classes of one name must stay apart
        name = f"{cls.__module__}.{cls.__qualname__}".replace(" ", "_").replace(":", "_")
    keeps_class = by_user or not is_known
    if keeps_class:
        current().exceptions[name] = cls
    names = " ".join(dict.fromkeys([name, *(base.__name__ for base in cls.__mro__[:-1])]))
    thrown = thrown and f" {thrown}"
    shown: Staged = error.args[0] if len(error.args) == 1 else error.args or ""
    if is_run_time_tuple(shown):  # a missing key, say
        shown = shown.items
    if len(error.args) > 1 and any(isinstance(arg, Text) for arg in error.args):  # it has no repr
        shown = concatenated([part for arg in shown for part in (", ", formatted(arg, "s"))][1:])
    words_itself = isinstance(cls.__str__, FunctionType) and is_static(error.args)
    if words_itself and (is_foreign(cls) or is_known):
        shown = str(error)
    has_state = (keeps_class or cls is KeyError) and cls is not TranslationError
    attributes = _attributes(error) if has_state else {}

    def fail(chosen: dict[int, Staged]) -> None:
        recipes, label = _Recipes(chosen), ""
        try:
            state = tuple((key, recipes.of(value)) for key, value in attributes.items())
        except _Undecided as undecided:
            (choice,) = undecided.args
            each(choice, lambda one: fail({**chosen, id(choice): one}))
            return
        except _Unsupported as unsupported:
            if by_user:
                cause = f"eddy cannot raise a {cls.__name__} that holds a {unsupported}"
                way_out = "give it numbers, arrays or text, or tuples of them"
                emit_text("check", [False], "TranslationError:", f"{cause}; {way_out}", where)
                return
            recipes, state = _Recipes(chosen), ()
        if state:
            label = f" #{len(recipes.values)}.{zlib.crc32(repr((name, state)).encode())}"
            current().exceptions[label.strip()] = cls, state
        message = concatenated([formatted(shown, "s"), Text("", recipes.values)])
        emit_text("check", [False], f"{names}{label}{thrown}:", message, where)

    fail({})
    if attributes or isinstance(shown, Choice):  # so that the block is seen to end here
        emit_text("check", [False], "TranslationError:", "", where)


def reported_error(cls: type[BaseException], message: Array, is_exact: bool) -> Staged:
    """Return the exception for a failure of which the run gives only a class and text."""
    text = Text(BYTES_AS_TEXT, [message])
    if not is_exact:
        return Reported(cls, text)
    return current().record(put_together(cls, ("args",), [(text,)])).held


class Reported(Composite):
    """An exception that Python has raised in mid-run, of some subclass of `cls`."""

    def __init__(self, cls: type[BaseException], message: Text) -> None:
        self.cls, self.message = cls, message

    @property
    def python_type(self) -> NoReturn:
        self._unknown()

    def _unknown(self, *_: object, **__: object) -> NoReturn:
        """A Program is not refused for this, since every `__exit__` is staged for a signal too."""
        refuse_unless(
            False,
            "eddy knows only the text of what a callback, a warning or a signal raises",
            "catch its class in an `except` of its own, or catch it within the callback",
        )
        raise Unreachable

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return cast(Hashable, self.cls), (self.message,)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Reported:
        return cls(key, *parts)

    def __str__(self) -> Staged:
        return self.message

    def __format__(self, spec: str) -> Staged:
        return formatted(self.message, None, spec)

    def __bool__(self) -> bool:  # type: ignore[override]
        return True
