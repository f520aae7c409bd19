"""The `logging` module. A line is staged as a `report`, which its logger handles during the run.

Whether a level is enabled is asked by the guards, so a line that is switched off is not compiled.
"""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import TYPE_CHECKING

from eddy.base import reports
from eddy.errors import Reporter
from eddy.staging.builtins.strings import percent_format
from eddy.staging.builtins.warning import Caller, caller_at, emit_report, resolved
from eddy.staging.core.control import branch, constant, distribute
from eddy.staging.core.stage import Marker, Stage, current, refuse
from eddy.staging.core.standins import Tensor, class_of
from eddy.staging.core.types import Args, Real, Staged
from eddy.staging.model.calls import call_users, implements, when_imported
from eddy.staging.model.raising import Reported
from eddy.staging.model.text import Text, concatenated, formatted

if TYPE_CHECKING:
    from logging import Logger

_LEVELS = {"debug": 10, "info": 20, "warning": 30, "error": 40, "critical": 50, "fatal": 50}
_VALUE = Marker("VALUE")  # an argument that the run gives
_answers: weakref.WeakKeyDictionary[Stage, dict[Hashable, Staged]] = weakref.WeakKeyDictionary()


def _asked(function: Callable[..., Real], *args: Hashable) -> Staged:
    """Return what a function gives at each call. The guards ask once for all lines."""
    stage, key = current(), (function, args)
    answers = _answers.setdefault(stage, {})
    if key not in answers:
        ask = stage.memory.cached_calls.setdefault(key, functools.partial(function, *args))
        answers[key] = stage.capture.result_of(ask)
    return answers[key]


def _known(logger: Logger) -> Logger:
    current().capture.require_same(logger)
    return logger


@dataclass(frozen=True)
class _Line(Reporter):
    logger: Logger
    level: int
    caller: Caller | int
    configures: bool  # as the module's own functions do, if there is no handler yet
    template: str | None  # with `args`; None if the message is made already
    args: Args
    extra: tuple[tuple[str, Real], ...]
    handled: type[BaseException] | bool  # for `exc_info`; its text then ends the message

    def report(self, message: str, values: Sequence[Real]) -> None:
        logger, caller = self.logger, resolved(self.caller)
        if self.configures and not logger.handlers:
            sys.modules["logging"].basicConfig()
        if not logger.isEnabledFor(self.level):
            return
        wanted = sum(one is _VALUE for one in (*self.args, *dict(self.extra).values()))
        given = iter(values[len(values) - wanted :])
        args = tuple(next(given) if one is _VALUE else one for one in self.args)
        extra = {name: next(given) if one is _VALUE else one for name, one in self.extra}
        exc_info: Real = sys.exc_info() if self.handled else None
        if isinstance(self.handled, type):
            message, _, cause = message.rpartition(_opening(self.handled))
            exc_info = self.handled, reports.instance(self.handled, cause), None
        text = message if self.template is None else self.template
        place = caller.filename, caller.line
        logger.handle(
            logger.makeRecord(
                logger.name, self.level, *place, text, args, exc_info, caller.function, extra
            )
        )


def _opening(cls: type) -> str:
    return f"\n{cls.__name__}: "


def _has_work(logger: Logger, level: int, configures: bool) -> bool:
    return logger.isEnabledFor(level) or (configures and not logger.handlers)


def _is_simple(value: Staged) -> bool:
    return isinstance(value, Tensor) or class_of(value) is type(value) in _CONSTANTS


_CONSTANTS = (type(None), bool, int, float, str, bytes)


def _log(
    configures: bool,
    logger: Logger,
    level: Staged,
    msg: Staged,
    /,
    *args: Staged,
    exc_info: Staged = None,
    extra: Staged = None,
    stack_info: Staged = False,
    stacklevel: Staged = 1,
) -> None:
    level, caller = (
        constant(level, "the level of a log"),
        caller_at(stacklevel, sys.modules["logging"].__file__),
    )
    if not isinstance(level, int):
        raise TypeError("level must be an integer")

    def write(msg: Staged, args: Args, extra: Staged, error: Staged) -> None:
        if constant(stack_info, "stack_info") or isinstance(error, tuple):
            refuse("a running program has no stack to log", "leave that argument out")
        if type(extra) is not dict or not all(map(_is_simple, extra.values())):
            refuse("eddy cannot log this `extra`", "give it numbers, arrays and constant text")
        is_kept = isinstance(msg, str) and all(map(_is_simple, args))
        text = msg if is_kept else formatted(msg, "s")
        # A handler formats what is kept. A Program needs the text too, for when it is shipped.
        if args and not (is_kept and current().capture.commit_log):
            is_mapping = len(args) == 1 and isinstance(args[0], dict) and args[0]
            template = constant(text, "the template of a log")
            text = percent_format(template, args[0] if is_mapping else args)
        if isinstance(error, (BaseException, Reported)):
            handled: Real = error.cls if isinstance(error, Reported) else type(error)
            text = concatenated([text, _opening(handled), formatted(error, "s")])
        else:
            handled = bool(constant(error, "exc_info"))
        kept = args if is_kept else ()
        values = [one for one in (*kept, *extra.values()) if isinstance(one, Tensor)]
        line = _Line(
            logger,
            level,
            caller,
            configures,
            msg if is_kept else None,
            tuple(map(_placeholder, kept)),
            tuple((name, _placeholder(one)) for name, one in extra.items()),
            handled,
        )
        heading = sys.modules["logging"].getLevelName(level) if logger.isEnabledFor(level) else ""
        emit_report(heading, line, concatenated([text, Text("", values)]), caller)

    if exc_info is True and current().handling:
        exc_info = current().handling[-1].error
    branch(
        _asked(_has_work, _known(logger), level, configures),
        lambda: distribute(write, msg, args, {} if extra is None else extra, exc_info),
        lambda: None,
    )


def _placeholder(value: Staged) -> Real:
    return _VALUE if isinstance(value, Tensor) else value


def _follow(function: FunctionType, /, *args: Staged, **kwargs: Staged) -> Staged:
    return call_users(function, args, kwargs)


def _register() -> None:
    logging = sys.modules["logging"]

    def at_level(level: int) -> Callable[..., None]:
        return lambda logger, /, *args, **kwargs: _log(False, logger, level, *args, **kwargs)

    for name, level in _LEVELS.items():
        implements(getattr(logging.Logger, name), takes_choices=True)(at_level(level))
        of_root = functools.partial(_log, True, logging.root, level)
        implements(getattr(logging, name), takes_choices=True)(of_root)
    with_error = functools.partial(at_level(logging.ERROR), exc_info=True)
    implements(logging.Logger.exception, takes_choices=True)(with_error)
    with_error = functools.partial(_log, True, logging.root, logging.ERROR, exc_info=True)
    implements(logging.exception, takes_choices=True)(with_error)
    implements(logging.Logger.log, takes_choices=True)(functools.partial(_log, False))
    implements(logging.log, takes_choices=True)(functools.partial(_log, True, logging.root))

    for name in (*_LEVELS, "exception", "log", "process", "isEnabledFor", "getEffectiveLevel"):
        if method := getattr(logging.LoggerAdapter, name, None):
            implements(method, takes_choices=True)(functools.partial(_follow, method))

    @implements(logging.getLogger)
    def get_logger(name: Staged = None) -> Staged:
        return _asked(logging.getLogger, constant(name, "the name of a logger"))

    @implements(logging.Logger.getChild)
    def get_child(logger: Logger, suffix: Staged) -> Staged:
        return _asked(_known(logger).getChild, constant(suffix, "the name of a logger"))

    @implements(logging.Logger.isEnabledFor)
    def is_enabled_for(logger: Logger, level: Staged) -> Staged:
        return _asked(_has_work, _known(logger), constant(level, "the level of a log"), False)

    @implements(logging.Logger.getEffectiveLevel)
    def get_effective_level(logger: Logger) -> Staged:
        return _asked(_known(logger).getEffectiveLevel)


when_imported("logging", _register)
