"""Turns the extension module's reports into exceptions, printed text and warnings."""

import builtins
import copy
import linecache
import os
import string
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from types import MemberDescriptorType
from typing import Any

import numpy as np

from eddy.base.progress import show_progress  # noqa: F401 (for the extension module)
from eddy.errors import FormatError, Raised, Reporter, TranslationError

_RESULTS = "_eddy_results"
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
TOO_WIDE = "does not fit in an integer of 64 bits"  # as in runtime/exceptions.h
BYTES_AS_TEXT = "{:U}"
CLASSES: dict[str, type[BaseException]] = {
    **{
        name: cls
        for name, cls in vars(builtins).items()
        if isinstance(cls, type) and issubclass(cls, BaseException)
    },
    "AxisError": np.exceptions.AxisError,
    "LinAlgError": np.linalg.LinAlgError,
    "FormatError": FormatError,
}


class _Formatter(string.Formatter):
    """A template may come from a file, so a field names a value and cannot reach into it."""

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Any) -> tuple[Any, int]:
        if not field_name.isdecimal() or int(field_name) >= len(args):
            raise FormatError(f"the program's text has a field {field_name!r} with no value")
        return args[int(field_name)], int(field_name)

    def format_field(self, value: Any, format_spec: str) -> Any:
        return (
            bytes(value).decode(errors="replace")
            if format_spec == "U"
            else format(value, format_spec)
        )


fill_in = _Formatter().format


def _located(message: str, filename: str | None, line: int) -> str:
    place = f"{filename}:{line}"
    if filename is None or message.startswith(f"{place}: "):
        return message
    return f"{place}: {message}" if message else place


def failure(name: str, message: str, filename: str | None, line: int) -> BaseException:
    """The exception for a status."""
    if name == "TranslationError":
        return TranslationError(message, filename, line if filename else None)
    return CLASSES[name](_located(message, filename, line))


def failed_check(
    text: str,
    values: Sequence[Any],
    users_classes: Mapping[str, Raised],
    filename: str | None,
    line: int,
) -> BaseException:
    """The exception for a `check`. What the user raised keeps exactly the user's message."""
    names, _, template = text.partition(":")
    message = fill_in(template, *values)
    # A last name such as #2.4711 has recipes for the attributes, which use the last two values.
    for name in sorted(names.split(), key=lambda name: not name.startswith("#")):
        if name in users_classes and not isinstance(raised := users_classes[name], Reporter):
            if isinstance(raised, TranslationError):
                return copy.copy(raised)
            cls, attributes = raised if isinstance(raised, tuple) else (raised, ())
            error = instance(cls, message)
            for key, recipe in attributes:
                own = values[len(values) - int(name[1:].partition(".")[0]) :]
                _restore(error, key, _made(recipe, own))
            return error
        if name == "TranslationError":
            return failure(name, message, filename, line)
        if name in CLASSES:
            return instance(CLASSES[name], _located(message, filename, line))
    return Exception(_located(message, filename, line))


def described(error: BaseException) -> bytes:
    """The classes and the message of an exception, by which a program's handlers know it."""
    names = " ".join(cls.__name__.replace(":", "_") for cls in type(error).__mro__[:-1])
    return f"{names}:{error}".encode(errors="replace")


def raised_again(
    text: bytes,
    caught: BaseException | None,
    users_classes: Mapping[str, Raised],
    filename: str | None,
    line: int,
) -> BaseException:
    """The exception for a `raise`, which may be the latest that the program has caught."""
    if caught is not None and described(caught) == text:
        return caught
    names, _, message = text.decode(errors="replace").partition(":")
    classes = " ".join(name for name in names.split() if not name.startswith("#"))
    return failed_check(f"{classes}:{{}}", [message], users_classes, filename, line)


def _restore(error: BaseException, name: str, value: Any) -> None:
    """A file may choose the name, so no property runs."""
    if name in ("args", "__cause__") or isinstance(
        getattr(type(error), name, None), MemberDescriptorType
    ):
        BaseException.__setattr__(error, name, value)
    else:
        vars(error)[name] = value


def _made(recipe: Sequence[Any], values: Sequence[Any]) -> Any:
    match recipe:
        case "constant", value:
            return value
        case "value", index:
            return copy.deepcopy(values[index])  # an array's memory ends with the run
        case "member", cls, name:
            return getattr(cls, "__members__", {}).get(name, name)
        case "text", template, *parts:
            return fill_in(template, *(_made(part, values) for part in parts))
        case "error", type() as cls, *attributes if issubclass(cls, BaseException):
            error = instance(cls, "")
            for name, part in attributes:
                _restore(error, name, _made(part, values))
            return error
        case "tuple" | "list" | "dict" as kind, *parts:
            return getattr(builtins, kind)(_made(part, values) for part in parts)
    raise FormatError("the program describes an exception in an unknown way")


def instance(cls: type[BaseException], message: str) -> BaseException:
    arguments = (message,) if message else ()
    if cls in CLASSES.values() and not issubclass(cls, (UnicodeError, BaseExceptionGroup)):
        return cls(*arguments)
    # The message is what the constructor made of its arguments, so that must not run again.
    root: Any = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    error: BaseException = root.__new__(cls)
    error.args = arguments
    return error


class Transcript:
    """Counts what a run prints and reports, so that a replay of it leaves that out."""

    def __init__(self, outer: "Transcript | None") -> None:
        self.count = 0
        self.given: int = max(outer.given - outer.count, 0) if outer else 0
        self.is_repeatable = True

    def rewind(self) -> None:
        self.count, self.given = 0, max(self.count, self.given)


transcript: ContextVar[Transcript | None] = ContextVar("transcript", default=None)


def _is_repeat() -> bool:
    if (own := transcript.get()) is None:
        return False
    own.count += 1
    return own.count <= own.given


def _note_unrepeatable() -> None:
    if own := transcript.get():
        own.is_repeatable = False


def write(template: str, values: Sequence[Any]) -> None:
    if not _is_repeat():
        print(fill_in(template, *values), end="")


def report(
    text: str, values: Sequence[Any], makers: Mapping[str, Any], filename: str | None, line: int
) -> None:
    """Give a warning or log a line. A program from a file has no makers, and writes as C does."""
    if _is_repeat():
        return
    label, _, template = text.partition(":")
    message, heading = fill_in(template, *values), label.partition(" ")[0]
    if isinstance(maker := makers.get(label), Reporter):
        try:
            maker.report(message, values)
        except Exception:
            _note_unrepeatable()
            raise
    elif heading and sys.stderr is not None:
        print(_located(f"{heading}: {message}", filename, line), file=sys.stderr)


# Makes the callbacks of the run in progress: it takes a name, the values, and the changed lists.
host: ContextVar[Callable[[str, Sequence[Any], Sequence[Any]], list[Any]] | None]
host = ContextVar("host", default=None)


def call_back(
    name: bytes,
    values: Sequence[Any],
    changes: Sequence[Any],
    has_copies: bool,
    filename: str | None,
    line: int,
) -> list[Any]:
    """Return the flat results of a `callback`."""
    if (make := host.get()) is None:
        cause = "this program has a callback, which only the function that it came from can make"
        raise failure("TranslationError", cause, filename, line)
    if has_copies:
        cause = "a callback cannot share an argument that is unaligned or byte-swapped; pass a copy"
        raise failure("TranslationError", cause, filename, line)
    _note_unrepeatable()
    token = host.set(None)  # what the function runs in turn is another program
    try:
        return make(name.decode(), values, changes)
    finally:
        host.reset(token)


def users_level() -> int:
    """Return the `stacklevel` with which the caller's warning names the line that called eddy."""
    frame: Any = sys._getframe(1)
    level = 1
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    return level


_warned = False


def warn_once(message: bytes) -> None:
    """Say that native code is not to be had, at the line that called into eddy."""
    global _warned
    if _warned:
        return
    _warned = True
    try:
        warnings.warn(message.decode(errors="replace"), RuntimeWarning, stacklevel=users_level())
    except RuntimeWarning:
        _warned = False  # where warnings are errors, each one counts
        raise


def check_apart(written: np.ndarray[Any, Any], other: np.ndarray[Any, Any]) -> None:
    """For two arguments that the program sees in different copies."""
    if np.shares_memory(written, other):
        raise ValueError(
            "an argument that is stored to shares memory with one of another dtype or byte order,"
            " and one of them is unaligned or byte-swapped; pass a copy"
        )


def source_line(filename: str, line: int) -> str:
    """For a picture. A saved program can name any path, so only Python's files are opened."""
    is_source = filename in linecache.cache or (
        filename.endswith(".py") and os.path.isfile(filename)
    )
    return linecache.getline(filename, line) if is_source else ""


def attach_results(error: BaseException, flat: Sequence[Any]) -> None:
    """A program that has failed may still give the values that it has stored."""
    vars(error)[_RESULTS] = flat


def attached_results(error: BaseException) -> Sequence[Any] | None:
    """Return those, and take them off the exception."""
    return vars(error).pop(_RESULTS, None)
