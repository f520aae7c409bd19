"""EDDY_VERIFY=1: differential testing of each call against plain Python.

Python runs first, and all that it has changed is put back from a snapshot. Unlike copies of the
arguments, that keeps views and shared objects as they are, and covers globals and closures.
"""

from __future__ import annotations

import contextlib
import io
import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from eddy.api.differences import differences
from eddy.api.snapshots import Snapshot
from eddy.base import locks, reports
from eddy.errors import TranslationError, VerificationError
from eddy.staging.driver import StagedFunction, definition_of

is_reference: ContextVar[bool] = ContextVar("is_reference", default=False)  # Python's run is on
_warned: dict[Any, Any] = {}  # a registry, so that each warning comes once
_lock = locks.Lock()  # another call must not see the state that is about to be put back


def is_wanted() -> bool:
    return os.environ.get("EDDY_VERIFY", "") not in ("", "0")


def has_reference(function: Any) -> bool:
    """A transform, such as a gradient, has no meaning in plain Python."""
    while hasattr(type(function), "call_slowly"):
        function = function.function
    return not hasattr(type(function), "staged_call")


class _Outcome(NamedTuple):
    result: Any
    error: Exception | None

    def __str__(self) -> str:
        return f"raises {self.error!r}" if self.error else "returns"


def _outcome_of(call: Callable[[], Any]) -> _Outcome:
    try:
        return _Outcome(call(), None)
    except Exception as error:  # noqa: BLE001
        return _Outcome(None, error)


@contextlib.contextmanager
def _as_reference() -> Iterator[None]:
    """Only the compiled run prints, warns and logs."""
    token, level = is_reference.set(True), logging.root.manager.disable
    quiet = {kind: "ignore" for kind, mode in np.geterr().items() if mode in ("warn", "print")}
    logging.disable()
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            warnings.catch_warnings(record=True),
            np.errstate(**quiet),  # type: ignore[arg-type]
        ):
            yield
    finally:
        logging.disable(level)
        is_reference.reset(token)


def _is_eddys_own(error: Exception | None) -> bool:
    is_too_wide = isinstance(error, OverflowError) and reports.TOO_WIDE in str(error)
    return is_too_wide or isinstance(error, TranslationError)


def checked(
    function: Any,
    find: Callable[[], tuple[StagedFunction, Any, Sequence[Any]]],
    plain: Callable[[], Any],
    compiled: Callable[[], Any],
) -> Any:
    """Make a call both ways, and end as the compiled one does unless they differ."""
    name, (filename, line) = getattr(function, "__qualname__", "it"), definition_of(function)
    with _lock.current:
        staged, _, values = find()
        if staged.callbacks:
            message = f"EDDY_VERIFY skips {name}, since its callbacks would be made twice"
            warnings.warn_explicit(message, RuntimeWarning, filename, line, registry=_warned)
            return compiled()
        snapshot = Snapshot(staged, values)
        try:
            with _as_reference():
                expected = _outcome_of(plain)
            wanted = snapshot.read(expected.result)
        finally:
            snapshot.restore()
        actual = _outcome_of(compiled)
        got = snapshot.read(actual.result)

    problems: Iterator[str]
    if _is_eddys_own(actual.error):
        problems = iter(())
    elif not isinstance(actual.error, type(expected.error)):
        problems = iter([f"it {actual}, but in Python it {expected}"])
    else:
        seen: set[int] = set()
        problems = (
            each
            for at in wanted
            for each in differences(got[at], wanted[at], at, snapshot.tolerance, seen)
        )
    if problem := next(problems, None):
        message = f"{filename}:{line}: {name} differs from plain Python: {problem}"
        raise VerificationError(message) from actual.error or expected.error
    if actual.error:
        raise actual.error
    return actual.result
