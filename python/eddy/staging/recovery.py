"""Finds all the refusals of a function, by error recovery with a poison value.

A refusal counts only once staging has tried all that might mend it. So the function is staged again
for each: the lines that are known to be refused give UNKNOWN, and so does whatever uses that.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any

from eddy.errors import TranslationError
from eddy.staging import convert
from eddy.staging.core.refusals import for_the_user
from eddy.staging.core.stage import Marker, Memory, current, is_users
from eddy.staging.core.standins import BOOL, Choice, as_number, emit, leaves
from eddy.staging.core.types import Staged
from eddy.staging.core.upcalls import upcalls
from eddy.staging.driver import Request, StagedFunction, room_for_staging, stage_function
from eddy.staging.model.calls import is_implemented, is_overloaded
from eddy.staging.model.packages import is_foreign, is_library

MOST_REFUSALS = 25
UNKNOWN = Marker("UNKNOWN")

Line = tuple[str | None, int | None]

# Names of the runtime. Statements give a signal, and the others here can hold UNKNOWN.
_STATEMENTS = frozenset(
    [
        *("convert_ifelse", "then", "convert_while_loop", "convert_assert", "convert_raise"),
        *("convert_try", "convert_finally", "convert_with"),
    ]
)
_HOLDERS = frozenset(
    ["bound", "result", "logical_and", "logical_or", "test_and", "test_or", "if_exp"]
)
_SEE_THE_CALLER = frozenset(["load_global", "store_global", "imported_from"])
_AS_THE_CALLER: CodeType = compile("function(*args)", __file__, "eval")


def _is_unknown(value: Staged) -> bool:
    return any(
        leaf is UNKNOWN or (isinstance(leaf, Choice) and _is_unknown([*leaf.alternatives.values()]))
        for leaf in leaves(value)
    )


def _is_worth_calling(function: Staged) -> bool:
    """The user's function has lines of its own, and a foreign one is refused whatever it gets."""
    if _is_unknown(function) or is_overloaded(function):
        return not _is_unknown(function)
    inner = getattr(function, "__func__", function) if callable(function) else function
    if is_implemented(function) or is_library(inner) or isinstance(function, type):
        return False
    return hasattr(inner, "__code__") or is_foreign(function) or hasattr(inner, "call_slowly")


def _in_place_of(name: str, args: tuple[Staged, ...]) -> Staged:
    if name == "unpack":
        return (UNKNOWN,) * args[1]
    if name in ("spread", "splice"):
        return (UNKNOWN,)
    if name in ("spread_mapping", "spread_items"):
        return {}
    return None if name in _STATEMENTS else UNKNOWN


class _Runtime(ModuleType):
    """Stands for `convert` in translated code."""

    def __init__(self, refused: set[Line]) -> None:
        super().__init__(convert.__name__)
        self._refused = refused

    def __getattr__(self, name: str) -> Any:
        found = getattr(convert, name)
        if isinstance(found, type) or not callable(found):
            return found
        return functools.partial(self._apply, name, found)

    @staticmethod
    def iterate(iterable: Staged) -> convert.iterate:
        return convert.iterate((UNKNOWN,) if _is_unknown(iterable) else iterable)

    def _apply(
        self, name: str, function: Callable[..., Staged], /, *args: Any, **named: Any
    ) -> Any:
        caller = sys._getframe(1)
        if name in _SEE_THE_CALLER:
            names = {"function": function, "args": args}
            function, args = eval, (_AS_THE_CALLER, caller.f_globals, names)
        if not is_users(caller):
            return function(*args, **named)
        is_tainted = function is not eval and _is_unknown((args, named))
        if is_tainted and name == "convert_with":
            return args[1](UNKNOWN)
        if is_tainted and name == "generator":  # a comprehension, whose body is looked at once
            args[0]((UNKNOWN,), lambda _: None)
        goes_on = name in _STATEMENTS or name in _HOLDERS or name == "store_cell"
        if is_tainted and not (goes_on or (name == "call" and _is_worth_calling(args[0]))):
            return _in_place_of(name, args)
        try:
            return function(*args, **named)
        except TranslationError as error:
            is_own_line = (error.filename, error.lineno) == current().user_line()
            is_sequel = is_tainted and is_own_line and name != "call"
            if not is_sequel and (error.filename, error.lineno) not in self._refused:
                raise
        except Exception:  # for lack of what a refused line would have stored
            if name in _STATEMENTS or name == "call" and not is_tainted:
                raise
        return _in_place_of(name, args)


@contextmanager
def _recovering(refused: set[Line]) -> Iterator[None]:
    def truth(value: Staged) -> Staged:
        if value is not UNKNOWN:
            return usual_truth(value)
        return as_number(
            emit("item", emit("full", True)), BOOL
        )  # no constant: both arms are staged

    with room_for_staging():  # which keeps other threads from staging
        usual, usual_truth = upcalls.runtime, upcalls.object_truth
        upcalls.runtime, upcalls.object_truth = _Runtime(refused), truth
        try:
            yield
        finally:
            upcalls.runtime, upcalls.object_truth = usual, usual_truth


def waiting_refusals(staged: StagedFunction) -> list[TranslationError]:
    """Return those that come only if a run reaches their line."""
    return [each for each in staged.exceptions.values() if isinstance(each, TranslationError)]


def all_refusals(
    request: Request, new_memory: Callable[[], Memory], first: list[TranslationError]
) -> list[TranslationError]:
    """Return the first refusals, and those that they hide, by file and line."""
    refused: set[Line] = set()
    found: dict[Line, TranslationError] = {}
    latest = first
    while len(refused) < MOST_REFUSALS:
        lines = {_own_line(error): error for error in latest if _own_line(error) not in refused}
        if not lines:
            break
        refused.update(lines)
        for error in map(for_the_user, lines.values()):
            if UNKNOWN.name not in error.message and type(UNKNOWN).__name__ not in error.message:
                found.setdefault((error.filename, error.lineno), error)
        try:
            with _recovering(refused):
                latest = waiting_refusals(stage_function(request, new_memory()))
        except TranslationError as error:
            latest = [error]
    return sorted(found.values(), key=lambda error: (error.filename or "", error.lineno or 0))


def _own_line(error: TranslationError) -> Line:
    """One that is worded for the user has kept that as the end of its chain."""
    return error.chain[-1] if error.chain else (error.filename, error.lineno)
