"""The statements that raise and handle exceptions, `with` among them, for translated code."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import NamedTuple, NoReturn

import numpy as np

from eddy.errors import TranslationError
from eddy.frontend import translate
from eddy.staging.core.control import branch, each, line_of, matches, relabel
from eddy.staging.core.exceptions import Classes, Clause, Failure, attempt, raise_current
from eddy.staging.core.iteration import Generator, Variable, drive
from eddy.staging.core.stage import UNBOUND, UNREAD, current, refuse, stored_attribute
from eddy.staging.core.standins import Opaque, StandIn, check, class_of
from eddy.staging.core.types import Signal, Staged
from eddy.staging.model import float_errors
from eddy.staging.model.attributes import special_method
from eddy.staging.model.calls import call, implements, translated
from eddy.staging.model.protocols import defines
from eddy.staging.model.raising import Reported
from eddy.staging.variables import Block, Variables

Names = Sequence[str]
_ERROR_KINDS = ("all", "divide", "over", "under", "invalid")


def convert_raise(exception: Staged = UNBOUND, cause: Staged = UNBOUND) -> NoReturn:
    stage = current()
    if exception is UNBOUND:
        raise_current()
    for failure in stage.handling if cause is UNBOUND else ():
        if exception is failure.error:
            failure.again()

    def throw(one: Staged, why: Staged) -> NoReturn:
        error = _instance_of(one)
        if not isinstance(error, Exception):
            refuse(f"eddy cannot raise {class_of(error).__name__}", "raise a subclass of Exception")
        if why is not UNBOUND and not stage.capture.is_outer(error):
            error.__cause__ = why if why is None else _instance_of(why)
        stage.raised_by_user.add(id(error))
        if not stage.capture.is_outer(error):
            stage.record(error)
        raise error

    each(exception, lambda one: each(cause, functools.partial(throw, one)))
    raise AssertionError("every alternative raises")


def _instance_of(raised: Staged) -> BaseException:
    if isinstance(raised, Reported):  # all that is known of it
        raised = call(raised.cls, raised.message)
    error = call(raised) if isinstance(raised, type) else raised
    if not isinstance(error, BaseException):
        raise TypeError("exceptions must derive from BaseException")
    return error


@implements(BaseException.add_note)
@translated
def _add_note(error: Staged, note: Staged, /) -> None:
    if not isinstance(note, str):
        raise TypeError("note must be a str")
    error.__notes__ = [*getattr(error, "__notes__", ()), note]


class _Completed(NamedTuple):
    """How a body ended that did not fail. Its variables are apart, for the code that follows it."""

    signal: Signal
    values: tuple[Staged, ...]


def _protected(
    variables: Variables,
    body: Callable[[], Signal],
    clauses: Sequence[Clause],
    after: Callable[[Signal], Signal],
    *,
    recovers: bool = True,
) -> Signal:
    """Stage a body and its clauses. Only if the body does not fail, `after` gets its signal."""
    stage = current()

    def run() -> _Completed:
        completed = _Completed(body(), tuple(location.get() for location in variables.kept))
        for location in variables.kept:
            stage.store(location, UNREAD)
        return completed

    def go_on(completed: _Completed) -> Signal:
        for location, value in zip(variables.kept, completed.values, strict=True):
            stage.store(location, value)
        return after(completed.signal)

    outcome = attempt(run, clauses, variables.unwatched, recovers=recovers)
    return each(outcome, lambda one: go_on(one) if isinstance(one, _Completed) else one)


def _unless_left(signal: Signal, block: Callable[[], Signal]) -> Signal:
    return branch(matches(signal, lambda end: end is None), block, lambda: signal)


def convert_try(
    body: Block,
    *pairs: tuple[Block | None, Block],
    orelse: Block | None = None,
    keep: Names = (),
    drop: Names = (),
    watch: Names = (),
) -> Signal:
    blocks = [body, orelse, *(block for pair in pairs for block in pair)]
    variables = Variables(blocks, keep, drop, watch)
    clauses = [_clause(variables, *pair) for pair in pairs]
    run = variables.staged(body)
    if orelse is None:
        return attempt(run, clauses, variables.unwatched)
    return _protected(
        variables, run, clauses, lambda end: _unless_left(end, variables.staged(orelse))
    )


def _clause(variables: Variables, classes: Block | None, block: Block) -> Clause:
    """Python looks at the classes only once there is an exception, so a fault in them must wait."""
    try:
        handled = _classes_in(classes()) if classes else (BaseException,)
    except TranslationError:
        raise
    except Exception as error:  # noqa: BLE001
        line_of(fault := error)
        return Clause((BaseException,), lambda _: convert_raise(fault))
    return Clause(handled, lambda failure: variables.run(block, failure.error))


def _classes_in(value: Staged) -> Classes:
    if isinstance(value, StandIn):
        refuse("the classes of an `except` depend on run-time data", "name them")
    found = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(cls, type) and issubclass(cls, BaseException) for cls in found):
        raise TypeError("catching classes that do not inherit from BaseException is not allowed")
    return found


def convert_finally(
    body: Block, final: Block, keep: Names = (), drop: Names = (), watch: Names = ()
) -> Signal:
    variables = Variables((body, final), keep, drop, watch)
    clause = Clause(
        (BaseException,), lambda failure: _unless_left(variables.run(final), failure.again)
    )

    def after(signal: Signal) -> Signal:
        return _unless_left(variables.run(final), lambda: signal)

    return _protected(variables, variables.staged(body), [clause], after, recovers=False)


# ---- with ----


def convert_with(
    manager: Staged, body: Block, keep: Names = (), drop: Names = (), watch: Names = ()
) -> Signal:
    variables = Variables((body,), keep, drop, watch)
    return each(manager, lambda one: _managed(one, variables, variables.staged(body)))


def _managed(manager: Staged, variables: Variables, body: Block) -> Signal:
    if isinstance(manager, _Suppress):
        clause = Clause(manager.classes, lambda _: variables.run(None))
        return attempt(lambda: body(None), [clause], variables.unwatched)
    if hasattr(type(manager), "staged_with"):
        return manager.staged_with(body)
    if isinstance(manager, contextlib.nullcontext):
        return body(manager.enter_result)
    if isinstance(manager, np.errstate):
        return _within_errstate(manager, body)
    enter, leave = (special_method(manager, name) for name in ("__enter__", "__exit__"))
    if enter is None or leave is None:
        name = class_of(manager).__name__
        if defines(manager, "__enter__") and defines(manager, "__exit__"):
            refuse(f"eddy cannot compile `with` on a {name}", "put it around the call")
        raise TypeError(f"'{name}' object does not support the context manager protocol")
    entered = call(enter)

    def handle(failure: Failure) -> Signal:
        cls = relabel(failure.error, lambda one: one if isinstance(one, Reported) else type(one))
        suppresses = call(leave, cls, failure.error, Opaque(TracebackType))
        return branch(suppresses, variables.staged(None), failure.again)

    def after(signal: Signal) -> Signal:
        call(leave, None, None, None)
        return signal

    clause, recovers = Clause((BaseException,), handle), not _only_cleans_up(leave)
    return _protected(variables, lambda: body(entered), [clause], after, recovers=recovers)


def _only_cleans_up(leave: Staged) -> bool:
    """Tell whether an __exit__ is like a `finally`: it neither looks at a failure nor ends it."""
    code = getattr(getattr(leave, "__func__", None), "__code__", None)
    if code is None or not code.co_argcount or translate.is_translated(code):
        return False
    stars = sum(bool(code.co_flags & flag) for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS))
    given = set(code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount + stars])
    if given & set(code.co_cellvars) or {"locals", "vars"} & set(code.co_names):
        return False
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        names = step.argval if type(step.argval) is tuple else (step.argval,)
        if "LOAD_FAST" in step.opname and given.intersection(names):
            return False
        is_falsy = before.opname == "LOAD_CONST" and not before.argval and not step.is_jump_target
        if (step.opname == "RETURN_VALUE" and not is_falsy) or (
            step.opname == "RETURN_CONST" and step.argval
        ):
            return False
    return True


def _within_errstate(manager: np.errstate, body: Block) -> Signal:
    stage = current()
    modes = {kind: stored_attribute(manager, f"_{kind}") for kind in _ERROR_KINDS}
    default = modes.pop("all")
    modes = {kind: mode for kind in modes if (mode := modes[kind] or default) is not None}
    raised = {kind for kind, mode in modes.items() if mode not in ("ignore", "warn")}
    if "under" in raised or any(modes[kind] != "raise" for kind in raised):
        cause = "eddy does not detect underflow, and reports floating-point errors only by raising"
        refuse(cause, "test the result with np.isfinite")
    was_quiet = stage.is_quiet
    stage.is_quiet |= default is not None
    try:
        with float_errors.raising(stage.float_errors - modes.keys() | raised):
            return body(None)
    finally:
        stage.is_quiet = was_quiet


@implements(np.errstate()(id).__code__, takes_choices=True, takes_itself=True)
def _call_within_errstate(inner: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
    """Stage a function that np.errstate decorates."""
    cells = (cell.cell_contents for cell in inner.__closure__)
    manager = next(held for held in cells if isinstance(held, np.errstate))
    function = current().capture.load(inner, "__wrapped__")
    return _within_errstate(manager, lambda _: call(function, *args, **kwargs))


class _Suppress(NamedTuple):
    classes: Classes


@implements(contextlib.suppress)
def _suppress(*classes: Staged) -> _Suppress:
    return _Suppress(_classes_in(classes))


class _GeneratorManager(StandIn):
    """Generators push their items, so the body of the `with` is staged where this one yields."""

    python_type = contextlib.AbstractContextManager

    def __init__(self, generator: Staged) -> None:
        if not isinstance(generator, Generator):
            refuse(
                "this context manager is not made from a generator function", "write it as a class"
            )
        self.generator = generator
        generator.throws_in = True

    def staged_with(self, body: Block) -> Signal:
        signal, has_yielded = Variable(None), Variable(False)

        def run(entered: Staged) -> None:
            check(has_yielded.value == 0, RuntimeError, "generator didn't stop")
            has_yielded.set(True)
            signal.set(body(entered))

        drive(self.generator, run, tell_break=False)
        check(has_yielded.value, RuntimeError, "generator didn't yield")
        return signal.value


@implements(contextlib.contextmanager)
def _contextmanager(function: Staged) -> Block:
    return lambda *args, **kwargs: _GeneratorManager(call(function, *args, **kwargs))


@implements(
    contextlib.contextmanager(lambda: iter(())).__code__, takes_choices=True, takes_itself=True
)
def _call_contextmanager(helper: Staged, /, *args: Staged, **kwargs: Staged) -> _GeneratorManager:
    return _GeneratorManager(call(current().capture.load(helper, "__wrapped__"), *args, **kwargs))
