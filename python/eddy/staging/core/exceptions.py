"""Stages try statements.

A body is first staged inline, where only what it raises during staging is caught. If the run could
fail in it with a class that is handled, the try is *guarded* from the next attempt on: its body and
its handler are then the blocks of a `try` op.

An exception that staging has made reaches the handler whole. It is *thrown*: written to cells, and
then a check fails under a label of its own. Of any other failure the run gives only class and text.
"""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from eddy._core import Builder
from eddy.base.reports import CLASSES, TOO_WIDE
from eddy.errors import TranslationError
from eddy.staging.core.cells import Snapshot, Store, Watch
from eddy.staging.core.control import (
    DEAD,
    branch,
    each,
    join_arms,
    line_of,
    matches,
    staged_arm,
    staging_errors,
)
from eddy.staging.core.iteration import Producer, as_it_escapes, current_producer
from eddy.staging.core.stage import (
    CONTROL_FILES,
    UNREAD,
    Frame,
    Location,
    Unreachable,
    current,
    refuse,
)
from eddy.staging.core.standins import Array, Choice, as_tensor, emit
from eddy.staging.core.types import Site, Staged, Thunk
from eddy.staging.core.upcalls import upcalls

CONTROL_FILES.add(sys._getframe().f_code.co_filename)

Where = tuple[str, int]
Classes = tuple[type[BaseException], ...]
_ANY_CLASS, _LABEL = "*", "@"
_DESCRIBES, _DEFERS = 1, 2  # modes of a `catch`


class Failure(NamedTuple):
    """What a handler has caught."""

    error: Staged
    again: Callable[[], NoReturn]  # raises it as it was raised


class Clause(NamedTuple):
    classes: Classes
    handle: Callable[[Failure], Staged]


@dataclass(eq=False)
class Scope:
    """A try whose body is being staged."""

    site: Site
    clauses: Sequence[Clause]
    recovers: bool  # false if its handler only cleans up
    producer: Producer
    frame: Frame | None = None  # if it is guarded

    def clause_for(self, cls: type) -> Clause | None:
        return next((each for each in self.clauses if issubclass(cls, each.classes)), None)


class Thrown(NamedTuple):
    cls: type[BaseException]
    store: Store
    where: Where
    is_users: bool


class _Case(NamedTuple):
    """One way in which a run may come to a handler."""

    name: str  # for the `catch`
    cls: type[BaseException]
    is_exact: bool = True  # and else the host has raised some subclass


def attempt(
    body: Thunk,
    clauses: Sequence[Clause],
    ignored: Collection[Location] = (),
    *,
    recovers: bool = True,
) -> Staged:
    """Stage `body()`, or the first clause that takes its failure. No clause reads the `ignored`."""
    stage = current()
    scope = Scope(stage.site(), clauses, recovers, current_producer())
    if scope.site in stage.memory.guarded:
        return _guarded(scope, body, ignored)
    start = as_tensor(0).ref
    try:
        with _pushed(stage.scopes, scope):
            return body()
    except Exception as raised:
        if not _is_catchable(raised) or (clause := scope.clause_for(type(raised))) is None:
            raise
        line_of(raised)  # refuses what eddy's own code has raised by accident
        error = raised
        if as_it_escapes(error, scope.producer) is not error:
            raise
    finally:
        if _cases(scope, stage.builder.failures(start)):
            _guard(scope)

    def again() -> NoReturn:
        raise error

    stage.record(error)
    error.__dict__.pop("producer", None)
    return _handled(clause, Failure(error, again))


def _is_catchable(error: BaseException) -> bool:
    """A handler must not hide that eddy has not done as Python would."""
    is_too_wide = isinstance(error, OverflowError) and any(
        type(text) is str and text.endswith(TOO_WIDE) for text in error.args
    )
    return not isinstance(error, TranslationError) and not is_too_wide


def _guard(scope: Scope) -> None:
    current().memory.guarded.add(scope.site)
    current().is_outdated = True


@contextmanager
def _pushed(stack: list[Staged], item: Staged) -> Iterator[None]:
    stack.append(item)
    try:
        yield
    finally:
        stack.pop()


def _handled(clause: Clause, failure: Failure) -> Staged:
    with _pushed(current().handling, failure):
        return clause.handle(failure)


def _cases(scope: Scope, failures: set[str]) -> list[_Case]:
    """Return those that the scope handles, in the order in which a `catch` has to try them."""
    stage, found = current(), dict[str, _Case]()
    handled = [cls for clause in scope.clauses for cls in clause.classes]
    for frame in stage.frames:  # a call of a function that is not finished tells nothing
        if frame.function and "RecursionError" in failures:
            failures = failures | frame.function.failures
    for names in map(str.split, sorted(failures)):
        if names[-1] in stage.thrown:
            found[names[-1]] = _Case(names[-1], stage.thrown[names[-1]].cls)
        elif (cls := _class_named(names)) and (cls is not MemoryError or cls in handled):
            found[names[0]] = _Case(names[0], cls)
    cases = [case for case in found.values() if scope.clause_for(case.cls)]
    cases.sort(key=lambda case: (not case.name.startswith(_LABEL), -len(case.cls.__mro__)))
    if _ANY_CLASS in failures:
        cases += [_Case(_name_of(cls), cls, is_exact=False) for cls in handled]
    elif cases and BaseException in handled:  # so that even lack of memory is cleaned up after
        cases.append(_Case("BaseException", BaseException, is_exact=False))
    return cases


def _class_named(names: Sequence[str]) -> type[BaseException] | None:
    known = (CLASSES.get(name) or current().exceptions.get(name) for name in names)
    return next((cls for cls in known if isinstance(cls, type)), None)


def _name_of(cls: type) -> str:
    return cls.__name__.replace(" ", "_").replace(":", "_")


def _watched(watch: Watch, body: Thunk) -> Staged:
    stage = current()

    def run() -> Staged:
        result = body()
        stage.watches.remove(watch)  # nothing can fail any more
        return result

    stage.watches.append(watch)
    try:
        return staging_errors(run)
    finally:
        stage.watches = [each for each in stage.watches if each is not watch]


def deferring(body: Thunk) -> Staged:
    """Stage a whole function so that a run which fails goes on to the end, with its stores."""
    stage = current()
    frame, handler = stage.new_frame(), stage.new_frame()
    watch = Watch(frame, stage.builder.block, ())
    with stage.inside(frame):
        completed = _watched(watch, body)
    with stage.inside(handler):
        emit("catch", attrs=(_DEFERS,), text="BaseException")
        if stage.memory.settles_state:
            watch.refuse_unsettled()
        watch.restore()
    return join_arms(
        {frame: completed, handler: None if completed is DEAD else UNREAD}, Builder.attempt
    )


def _guarded(scope: Scope, body: Thunk, ignored: Collection[Location]) -> Staged:
    stage = current()
    frame = scope.frame = stage.new_frame()
    watch = Watch(frame, stage.builder.block, ignored)
    with stage.inside(frame), _pushed(stage.scopes, scope):
        completed = _watched(watch, body)
        failures = stage.builder.failures(None)
    cases = _cases(scope, failures)
    if any(not case.is_exact for case in cases):  # the host's may be of a class that is known, too
        cases = [case for case in cases if case.is_exact or _is_first(case, cases)]
    handler = stage.new_frame()
    with stage.inside(handler):
        text = " ".join(case.name for case in cases) or _LABEL
        caught = emit("catch", attrs=(_DESCRIBES,), text=text)
        handled = staged_arm(lambda: _dispatch(scope, watch, cases, *caught))
    if scope.recovers and handled is not DEAD and not any(c.name in stage.thrown for c in cases):
        stage.recoveries.append(scope.site)
    return join_arms({frame: completed, handler: handled}, Builder.attempt)


def _is_first(case: _Case, cases: Sequence[_Case]) -> bool:
    return next(each for each in cases if each.name == case.name) is case


def _dispatch(
    scope: Scope, watch: Watch, cases: Sequence[_Case], tag: Staged, message: Array, origin: Array
) -> Staged:
    stage = current()
    if not cases:
        raise Unreachable
    if scope.site in stage.memory.cold:
        cause = "after the handler of this `try`, the ranks of a loop's arrays could grow for ever"
        refuse(cause, "give the handler's results the ranks of the body's")
    restored = set[Location]()  # the cells that a recursion shares have the latest values
    for each_watch in (*(outer for outer in stage.watches if outer.body.function), watch):
        each_watch.restore(restored)
        restored.update(each_watch.cells)
    errors = {number: _error_of(case, message) for number, case in enumerate(cases)}
    clauses = Choice(tag, {number: scope.clause_for(case.cls) for number, case in enumerate(cases)})

    def raise_again(number: int) -> NoReturn:
        if thrown := stage.thrown.get(cases[number].name):
            if thrown.is_users:
                stage.raised_by_user.add(id(errors[number]))
            upcalls.raise_at_run_time(errors[number], thrown.where)
        elif _has_changed(errors[number]):
            stage.raised_by_user.add(id(errors[number]))
            upcalls.raise_at_run_time(errors[number], stage.user_line())
        else:
            emit("raise", message, origin)
        raise Unreachable

    def again() -> NoReturn:
        numbers = Choice(tag, {number: number for number in errors})
        branch(
            matches(numbers, lambda at: cases[at].name in stage.thrown or _has_changed(errors[at])),
            lambda: each(numbers, raise_again),
            lambda: raise_again(next(iter(numbers.possible()))),
        )
        raise Unreachable

    def from_clause(index: int) -> Staged:
        clause = scope.clauses[index]

        def handle() -> Staged:
            error = Choice(tag, errors)
            (only, *others) = error.possible().values()
            return _handled(clause, Failure(error if others else only, again))

        return branch(
            matches(clauses, lambda one: one is clause), handle, lambda: from_clause(index + 1)
        )

    return from_clause(0)


def _has_changed(error: Staged) -> bool:
    return isinstance(error, BaseException) and current().record(error).changed_at is not None


def _error_of(case: _Case, message: Array) -> Staged:
    if thrown := current().thrown.get(case.name):
        return thrown.store.read()
    return upcalls.reported_error(case.cls, message, case.is_exact)


def throw(error: BaseException, where: Where) -> tuple[BaseException, str | None]:
    """Send an exception to the handlers that may take it.

    Return it as they would see it, and the label for a check that fails with it. That is None if a
    check has been staged already, because a try around this point is sure to catch it.
    """
    stage, catcher = current(), None
    for scope in reversed(stage.scopes if _is_catchable(error) else ()):
        error = as_it_escapes(error, scope.producer)
        if _is_catchable(error) and scope.clause_for(type(error)):
            catcher = scope
            break
    else:
        error = as_it_escapes(error)
    if catcher and not catcher.frame:
        _guard(catcher)
    # Within a function, the try that catches may be one of a caller, and not staged yet.
    function = next((frame for frame in stage.frames if frame.function), None)
    within = catcher.frame if catcher else function if stage.memory.guarded else None
    if not within or not _is_catchable(error):
        return error, ""
    label = _label_for(error, where, min(within, function or within, key=lambda f: f.serial))
    if not catcher:
        return error, label
    stage.build(Builder.apply, "check", [False], (), f"{label}:")
    return error, None


def _label_for(error: BaseException, where: Where, within: Frame) -> str:
    """Write an exception to cells."""
    stage = current()
    stage.record(error)
    for watch in stage.watches:
        watch.note_shared(error)
    pattern = Snapshot(within=within).describe(error)
    is_users = id(error) in stage.raised_by_user
    for label, known in stage.thrown.items():
        if (known.store.pattern, known.where, known.is_users) == (pattern, where, is_users):
            break
    else:
        label = f"{_LABEL}{zlib.crc32(repr((where, len(stage.thrown))).encode())}"
        stage.thrown[label] = Thrown(
            type(error), Store(pattern, stage.builder.body), where, is_users
        )
    stage.thrown[label].store.write(error)
    return label


def raise_current() -> NoReturn:
    """Stage a bare `raise`."""
    if not current().handling:
        raise RuntimeError("No active exception to reraise")
    current().handling[-1].again()
