"""The `warnings` module. A warning is staged as a `report`, which Python gives during the run.

`catch_warnings` is scoped statically: each warning within it knows the filters that were added, and
applies them while it is given. So the block costs nothing, and a failure has nothing to undo.
"""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from eddy.base.reports import PACKAGE
from eddy.errors import Reporter
from eddy.staging.core.control import constant, each
from eddy.staging.core.stage import Location, Restart, current, is_users, python, refuse
from eddy.staging.core.standins import Array, Opaque, class_of, emit, is_static
from eddy.staging.core.types import Real, Staged
from eddy.staging.model.calls import implements
from eddy.staging.model.text import Text, concatenated, emit_text, formatted

# ---- Reports ----


@dataclass(frozen=True)
class Caller:
    """A frame of plain Python, as a warning or a log names it."""

    filename: str
    line: int
    function: str
    namespace: dict[str, Any] = field(compare=False, repr=False)

    @classmethod
    def of(cls, frame: FrameType, function: str = "") -> Caller:
        code = frame.f_code
        return cls(code.co_filename, frame.f_lineno, function or code.co_name, frame.f_globals)


def caller_at(level: Staged, skipped: str | None = None) -> Caller | int:
    """Return the frame that a `stacklevel` means; or how far above the compiled call it lies.

    The frames of the file `skipped` do not count.
    """
    stage, left = current(), max(constant(level, "a stacklevel"), 1)
    called = {id(call.callee[0]) for call in stage.calls}
    frame: FrameType | None = sys._getframe()
    innermost = None  # a function's blocks have frames of their own, which Python's would not
    while frame is not None and frame is not stage.root:
        if is_users(frame) and frame.f_code.co_filename != skipped:
            innermost = innermost or frame
            if id(frame.f_code) in called:
                if left == 1:
                    return Caller.of(innermost, frame.f_code.co_name)
                _needs_inlining(frame.f_code)
                innermost, left = None, left - 1
        frame = frame.f_back
    return int(left)


def _needs_inlining(code: CodeType) -> None:
    """A function of the IR does not know who has called it."""
    stage = current()
    for function in (frame.function for frame in stage.frames):
        if function and function.code is code and stage.memory.shared.get(code):
            stage.memory.shared[code] = False
            raise Restart
        if function and function.code is code:
            refuse(f"eddy cannot tell which call of {code.co_name} is meant", "use stacklevel=1")


def resolved(caller: Caller | int) -> Caller:
    """During a run, find a frame that lies above the compiled call."""
    if isinstance(caller, Caller):
        return caller
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        caller -= not frame.f_code.co_filename.startswith(PACKAGE)
        if not caller:
            return Caller.of(frame)
        frame = frame.f_back
    return Caller("sys", 1, "(unknown function)", vars(sys))


def emit_report(heading: str, reporter: Reporter, text: Staged, caller: Caller | int) -> None:
    """Without Python the text goes to standard error, unless there is no heading."""
    table = current().exceptions
    label = f"{re.sub('[ :]', '_', heading)} #{zlib.crc32(repr(reporter).encode(errors='replace'))}"
    while table.setdefault(label, reporter) != reporter:
        label += "+"
    where = (caller.filename, caller.line) if isinstance(caller, Caller) else None
    emit_text("report", [], f"{label}:", text, where)


# ---- Filters ----


class Filter(NamedTuple):
    """The arguments of `filterwarnings`."""

    action: Any
    message: str
    category: type[Warning]
    module: str
    lineno: int
    append: bool


@dataclass(frozen=True)
class Filters:
    """What the open `catch_warnings` blocks have added, in order."""

    added: tuple[Filter, ...]
    records: bool  # into a list that nothing reads, so no warning is shown

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        with warnings.catch_warnings(record=self.records):
            for one in self.added:
                warnings.filterwarnings(*one)
            yield

    def certain_action(self, category: type[Warning], message: Staged) -> str | None:
        """Return what becomes of a warning, if these filters alone decide that."""
        for one in reversed(self.added):
            if one.append or not issubclass(category, one.category):
                continue
            if one.module or one.lineno or (one.message and not isinstance(message, str)):
                return None
            if not one.message or re.match(one.message, message, re.IGNORECASE):
                return str(one.action)
        return None


_filters: Callable[..., Filters] = functools.cache(Filters)  # one object, so that paths join


class _Scope(NamedTuple):
    filters: Location
    has_warned: Array  # since the block was entered


_scope: ContextVar[_Scope | None] = ContextVar("scope", default=None)


def each_filters(function: Callable[[Filters | None], Staged]) -> Staged:
    """Stage something for the filters that hold here; None outside `catch_warnings`."""
    scope = _scope.get()
    return each(scope.filters.get() if scope else None, function)


class _Recorded(Opaque):
    python_type = property(Opaque._unknown)


class _Catching:
    def __init__(self, first: tuple[Staged, ...] | None, records: bool) -> None:
        self.first, self.records = first, records

    def staged_with(self, body: Callable[[Staged], Staged]) -> Staged:
        outer = _scope.get()
        around = outer.filters.get() if outer else _filters((), False)
        cell = CellType(each(around, lambda one: _filters(one.added, one.records or self.records)))
        token = _scope.set(_Scope(Location(current().record(cell).held), emit("full", False)))
        around_it = {f.function: f.function.calls for f in current().frames if f.function}
        try:
            if self.first:
                _simplefilter(*self.first)
            refusal = "eddy cannot look into recorded warnings", "put the `with` around the call"
            return body(_Recorded(list, refusal) if self.records else None)
        finally:
            _scope.reset(token)
            if any(function.calls != count for function, count in around_it.items()):
                refuse(
                    "a function calls itself within catch_warnings",
                    "put that around the first call",
                )


@implements(warnings.catch_warnings)
def _catch_warnings(
    *,
    record: Staged = False,
    action: Staged = None,
    category: Staged = Warning,
    lineno: Staged = 0,
    append: Staged = False,
) -> _Catching:
    first = None if action is None else (action, category, lineno, append)
    return _Catching(first, bool(constant(record, "record")))


@dataclass(frozen=True)
class _Filtering(Reporter):
    """Adds a filter for good."""

    added: Filter

    def report(self, message: str, values: Sequence[Real]) -> None:
        del message, values
        warnings.filterwarnings(*self.added)


@implements(warnings.filterwarnings)
def _filterwarnings(
    action: Staged,
    message: Staged = "",
    category: Staged = Warning,
    module: Staged = "",
    lineno: Staged = 0,
    append: Staged = False,
) -> None:
    given = action, message, category, module, lineno, append
    added = Filter(*(constant(part, "a filter of warnings") for part in given))
    with warnings.catch_warnings():
        python(warnings.filterwarnings, *added)  # for its checks
    if (scope := _scope.get()) is None:
        emit_report("", _Filtering(added), "", 0)
        return

    def with_it(filters: Filters) -> Filters:
        if added.append and added in filters.added:
            return filters
        return _filters((*(one for one in filters.added if one != added), added), filters.records)

    current().store(scope.filters, each(scope.filters.get(), with_it))
    emit("store", scope.has_warned, False)  # Python too forgets what it has shown


@implements(warnings.simplefilter)
def _simplefilter(
    action: Staged, category: Staged = Warning, lineno: Staged = 0, append: Staged = False
) -> None:
    _filterwarnings(action, "", category, "", lineno, append)


# ---- Warnings ----

_shown: ContextVar[set[tuple[Real, ...]]] = ContextVar("shown")  # within the latest block


@dataclass(frozen=True)
class _Warning(Reporter):
    category: type[Warning]
    caller: Caller | int
    filters: Filters | None = None
    instance: Warning | None = None  # of a class that makes its own message

    def report(self, message: str, values: Sequence[Real]) -> None:
        caller = resolved(self.caller)
        module = caller.namespace.get("__name__", "<string>")
        with self.filters.applied() if self.filters else contextlib.nullcontext():
            if self.filters and self._is_repeat(message, module, caller.line, bool(values[-1])):
                return
            warnings.warn_explicit(
                copy.copy(self.instance) if self.instance else message,
                self.category,
                caller.filename,
                caller.line,
                module,
                caller.namespace.setdefault("__warningregistry__", {}),
            )

    def _is_repeat(self, message: str, module: str, line: int, has_warned: bool) -> bool:
        """Applying filters empties Python's registry, so a block has one of its own."""
        if not has_warned or _shown.get(None) is None:
            _shown.set(set())
        action = next(
            (
                action
                for action, text, category, name, number in warnings.filters
                if _matches(text, message)
                and issubclass(self.category, category)
                and _matches(name, module)
                and number in (0, line)
            ),
            "default",
        )
        place = {"default": (module, line), "module": (module,), "once": ()}.get(action)
        key, shown = (message, self.category, place), _shown.get()
        is_repeat = place is not None and key in shown
        shown.add(key)
        return is_repeat


def _matches(pattern: re.Pattern[str] | str | None, text: str) -> bool:
    if isinstance(pattern, str):
        return pattern == text
    return pattern is None or bool(pattern.match(text))


def _message_of(instance: Warning) -> tuple[Staged, Warning | None]:
    """Return a warning's text, and the warning itself unless its text makes one like it."""
    cls = type(instance)
    is_bare = len(instance.args) == 1 and not vars(instance)
    if is_bare and not any(isinstance(own, FunctionType) for own in (cls.__init__, cls.__str__)):
        return formatted(instance.args[0], "s"), None
    if not is_static((instance.args, vars(instance))):
        refuse(f"this {cls.__name__} holds run-time values", "give it only a message")
    return python(str, instance), instance


@implements(warnings.warn)
def _warn(
    message: Staged, category: Staged = None, stacklevel: Staged = 1, source: Staged = None
) -> None:
    del source  # only tracemalloc looks at it
    instance = None
    if isinstance(message, Warning):
        category, (message, instance) = type(message), _message_of(message)
    category = UserWarning if category is None else category
    if not (isinstance(category, type) and issubclass(category, Warning)):
        raise TypeError(f"category must be a Warning subclass, not '{class_of(category).__name__}'")
    warning = _Warning(category, caller_at(stacklevel), None, instance)
    text, scope = formatted(message, "s"), _scope.get()

    def give(filters: Filters | None) -> None:
        if not (filters and scope):
            emit_report(category.__name__, warning, text, warning.caller)
            return
        action = filters.certain_action(category, text)
        if action == "error":  # so that a shipped program raises too
            error = copy.copy(instance) if instance else python(category, text)
            current().raised_by_user.add(id(current().record(error).held))
            raise error
        if action != "ignore":
            shown = concatenated([text, Text("", [emit("item", scope.has_warned)])])
            reporter = dataclasses.replace(warning, filters=filters)
            emit_report(
                "" if filters.records else category.__name__, reporter, shown, warning.caller
            )
            emit("store", scope.has_warned, True)

    each_filters(give)
