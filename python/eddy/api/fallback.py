"""`fallback=True`: a function that is refused runs as plain Python, and its callees are compiled.

A program for this is staged strictly, so only a value can still be refused once it runs. The run is
then undone from a snapshot, and made again in Python. A program whose effects cannot be undone is
not run at all if it has such a check.
"""

from __future__ import annotations

import dis
import functools
import inspect
import re
import time
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from types import CodeType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from eddy import _core
from eddy.errors import FallbackWarning, TranslationError
from eddy.frontend.intercept import intercepting
from eddy.staging.builtins.warning import resolved
from eddy.staging.core.refusals import for_the_user, is_installed
from eddy.staging.core.stage import class_member
from eddy.staging.driver import StagedFunction, definition_of
from eddy.staging.model.calls import call, is_implemented, is_overloaded
from eddy.staging.model.memos import Miss
from eddy.staging.model.packages import is_eddys, is_foreign, is_library
from eddy.staging.outer.guards import Read
from eddy.staging.replay import restore, snapshot

if TYPE_CHECKING:
    from eddy.api.jit import Jitted, Match

_GRACE = 2.0  # seconds of compiling, beyond which it may take no more than half of all time
_PATIENCE = 20.0  # seconds, after which staging gives up
_FREE_STAGINGS = 4  # of each function of the user's own
_HOT = 100  # calls, after which a package's function without a loop is compiled
_FIRST_TRIAL = 64  # the call at which plain Python is first timed against a program
_BRIEF = 1e-4  # seconds; a longer call cannot be lost to the cost of making it
_FEW_ELEMENTS = 1024
_GENERATES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_REFUSES = re.compile(r'^ *check .*"TranslationError(?! #miss)', re.MULTILINE)
_SHOWS = re.compile(r"^ *(print|report)\b", re.MULTILINE)

Thunk = Callable[[], Any]  # called without a frame of eddy's in between


def warn_of(error: TranslationError, function: Any) -> None:
    caller, name = resolved(1), getattr(function, "__qualname__", "the function")
    message = f"{name} runs as plain Python, because of {for_the_user(error)}"
    module = caller.namespace.get("__name__")
    warnings.warn_explicit(message, FallbackWarning, caller.filename, caller.line, module)


# ---- One compiled variant ----


def _size(value: Any) -> int:
    if type(value) is list and 0 < len(value) <= _FEW_ELEMENTS:
        return sum(map(_size, value))
    return value.size if isinstance(value, np.ndarray) else len(value) if type(value) is list else 1


class _Undone(Exception):
    """A run has met a value that eddy refuses, and has left no trace."""


class _Variant:
    def __init__(self, staged: StagedFunction) -> None:
        text = staged.module.text(True)
        self.written = [at for at, is_written in enumerate(staged.module.written) if is_written]
        self.may_refuse = _REFUSES.search(text) is not None
        self.shows = bool(staged.callbacks or _SHOWS.search(text))
        self.copies = any(type.depth for _, type in staged.module.parameters) or any(
            step.read == Read.UNWRAP for step in staged.steps if step.expected is tuple
        )

    def execute(self, executable: _core.Executable, *inputs: Any) -> Sequence[Any]:
        written = [inputs[at] for at in self.written]
        if self.shows or not (self.may_refuse or sum(map(_size, written)) <= _FEW_ELEMENTS):
            return executable(*inputs)
        saved = list(snapshot(written))
        try:
            return executable(*inputs)
        except Miss:
            raise
        except (TranslationError, OverflowError) as error:
            if isinstance(error, OverflowError) and "64 bits" not in str(error):
                raise
            restore(saved)  # the commit log is among them, so nothing is delivered
            is_refusal = isinstance(error, TranslationError)
            raise _Undone(error if is_refusal else TranslationError(str(error))) from None


def _first_refusing_line(block: Any) -> tuple[str, int] | None:
    for op, _, _, _, text, blocks, filename, line in block[1]:
        if op == "check" and re.match(rb"TranslationError(?! #miss)", text):
            return filename, line
        if found := next(filter(None, map(_first_refusing_line, blocks)), None):
            return found
    return None


# ---- One function ----


class _Budget:
    """Compiling pays only if it does not take much longer than running."""

    def __init__(self) -> None:
        self.spent, self.start = 0.0, time.perf_counter()

    def room(self) -> float:
        return _GRACE + (time.perf_counter() - self.start) / 2 - self.spent


def kind_of(value: Any, depth: int = 0) -> Any:
    """Return about as much of an argument as decides whether it is refused."""
    if isinstance(value, np.ndarray):
        return type(value), value.dtype, value.ndim
    if type(value) in (tuple, dict) and depth < 2 and len(value) <= _FREE_STAGINGS**2:
        parts = value.values() if type(value) is dict else value
        return tuple(kind_of(part, depth + 1) for part in parts)
    if type(value) is FunctionType:
        return id(value.__code__)
    return value if type(value) in (bool, str) else type(value)


class _Tries:
    """Runs a function compiled, as long as that works."""

    def __init__(self, jitted: Jitted, budget: _Budget, free: int, is_inner: bool) -> None:
        self.jitted, self.budget, self.free, self.is_inner = jitted, budget, free, is_inner
        self.variants: dict[_core.Module, _Variant] = {}
        self.refused: dict[Hashable, TranslationError] = {}
        self.copies = False  # whether a call takes time for the size of its containers

    def find(self, arguments: Sequence[Any]) -> Match | TranslationError:
        if self.refused and (error := self.refused.get(kind_of(tuple(arguments)))):
            return error
        return self.jitted.look_up(arguments) or self._compile(arguments)

    def run(self, arguments: Sequence[Any]) -> tuple[Any, TranslationError | None]:
        """Return the result; or else the refusal, and then nothing has been done."""
        found = self.find(arguments)
        if isinstance(found, TranslationError):
            return None, found
        staged, executable, values = found
        variant = self._variant_of(staged)
        if error := self._objection(staged, variant, values):
            return None, self._refuse(arguments, error)
        has_begun, compilations = False, executable.compilations

        def execute(*inputs: Any) -> Sequence[Any]:
            nonlocal has_begun
            has_begun, start = True, time.perf_counter()
            try:
                return variant.execute(executable, *inputs)
            finally:
                if executable.compilations != compilations:
                    self.budget.spent += time.perf_counter() - start

        def again(arguments: Sequence[Any]) -> Any:
            nonlocal has_begun
            has_begun, (result, error) = True, self.run(arguments)
            if error:
                raise _Undone(error)
            return result

        try:
            return staged.run(execute, values, again), None
        except _Undone as undone:
            return None, undone.args[0]
        except TranslationError as refusal:
            if has_begun:
                raise
            return None, refusal

    def _variant_of(self, staged: StagedFunction) -> _Variant:
        if staged.module not in self.variants:
            if len(self.variants) > _HOT:  # most are of programs that have been dropped
                self.variants.clear()
            self.variants[staged.module] = _Variant(staged)
            self.copies |= self.variants[staged.module].copies
        return self.variants[staged.module]

    def _objection(
        self, staged: StagedFunction, variant: _Variant, values: list[Any]
    ) -> TranslationError | None:
        if variant.may_refuse and variant.shows:
            return TranslationError(
                "some values are refused here, when it is too late to take back what the function"
                " has printed, logged or called; check them beforehand, or leave out fallback=True",
                *(
                    _first_refusing_line(staged.module.walk())
                    or definition_of(self.jitted.function)
                ),
            )
        for step in staged.steps if self.is_inner else ():
            cls = type(values[step.parent]) if step.read == Read.UNWRAP else object
            if hasattr(cls, "__dlpack__") or is_eddys(cls):
                return TranslationError("its caller expects another library's tensors back")
        return None

    def _refuse(self, arguments: Sequence[Any], error: TranslationError) -> TranslationError:
        if len(self.refused) < _HOT:
            self.refused[kind_of(tuple(arguments))] = error
        return error

    def _compile(self, arguments: Sequence[Any]) -> Any:
        if self.free <= 0 and self.budget.room() < 0:
            cause = "it keeps compiling again; pass arguments of one kind"
            return TranslationError(cause, *definition_of(self.jitted.function))
        self.free, start = self.free - 1, time.perf_counter()
        self.jitted.patience = (
            _PATIENCE if self.free >= 0 else min(_PATIENCE, _GRACE + self.budget.room())
        )
        try:
            return self.jitted.compile(arguments)
        except TranslationError as error:
            return self._refuse(arguments, error.with_traceback(None))
        except (MemoryError, RecursionError) as error:  # staging takes more of both than Python
            cause = f"eddy cannot compile it ({type(error).__name__}); make it smaller"
            return self._refuse(
                arguments, TranslationError(cause, *definition_of(self.jitted.function))
            )
        finally:
            self.budget.spent += time.perf_counter() - start


# ---- The functions that plain Python calls ----


def _apply(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The function is an argument, so that the closures of one `def` share their programs."""
    return call(function, *args, **kwargs)


_apply.takes_choices = True  # type: ignore[attr-defined]


def _deferred(function: Any) -> Callable[..., Thunk]:
    return functools.partial(functools.partial, function) if callable(function) else function


def giving(result: Any) -> Thunk:
    return lambda: result


def _has_loop(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    jumps = ("BACKWARD" in each.opname for each in dis.get_instructions(code))
    return any(jumps) or any(map(_has_loop, inner))


class _Callee:
    def __init__(self, fallback: Fallback, function: FunctionType) -> None:
        code = self.original = function.__code__  # which keeps its id from being reused
        self.fallback = fallback
        self.code: CodeType | None = None
        is_own = not is_installed(code.co_filename) or is_overloaded(function)
        self.tries = _Tries(
            fallback.new_jitted(_apply), fallback.budget, is_own * _FREE_STAGINGS, True
        )
        self.is_plain = bool(code.co_flags & _GENERATES)
        self.cold = 0 if is_own or _has_loop(code) else _HOT  # calls to come before it is compiled
        self.calls, self.next_trial, self.quickest = 0, _FIRST_TRIAL, 0.0

    def plain(self, function: FunctionType) -> FunctionType:
        self.code = self.code or intercepting(function, self.fallback)
        if self.code is function.__code__:
            return function
        made = FunctionType(
            self.code, function.__globals__, None, function.__defaults__, function.__closure__
        )
        made.__kwdefaults__ = function.__kwdefaults__
        return made

    def route(self, function: FunctionType) -> Callable[..., Thunk]:
        self.cold -= 1
        if self.is_plain or self.cold >= 0:
            return _deferred(self.plain(function))
        return functools.partial(self._call, function)

    def _call(self, function: FunctionType, /, *args: Any, **kwargs: Any) -> Thunk:
        self.calls += 1
        start = time.perf_counter()
        if self.calls == self.next_trial and (self.tries.copies or self.quickest < _BRIEF):
            return giving(self._time_plain(self.plain(function), args, kwargs))
        result, error = self.tries.run((function, args, kwargs))
        if error is None:
            # It rises slowly, so that one interrupted call does not count.
            self.quickest = min(time.perf_counter() - start, 1.2 * self.quickest or _GRACE)
            return giving(result)
        self.is_plain = bool(self.tries.refused) and not self.quickest
        return functools.partial(self.plain(function), *args, **kwargs)

    def _time_plain(self, plain: FunctionType, args: Any, kwargs: Any) -> Any:
        """A call of a program has a cost, which grows with its lists. Python may be quicker."""
        start = time.perf_counter()
        result = plain(*args, **kwargs)
        self.is_plain = 2 * (time.perf_counter() - start) < self.quickest
        self.next_trial *= 4
        return result


class Fallback:
    """Makes the calls of one function that has `fallback=True`."""

    def __init__(self, jitted: Jitted, new_jitted: Callable[[Any], Jitted]) -> None:
        self.function, self.new_jitted, self.budget = jitted.function, new_jitted, _Budget()
        self.tries = _Tries(jitted, self.budget, 2 * _FREE_STAGINGS, False)
        self.callees: dict[int, _Callee] = {}  # by the id of their code
        self.has_warned = False

    def call(self, arguments: Sequence[Any], args: Iterable[Any], kwargs: dict[str, Any]) -> Thunk:
        result, error = self.tries.run(arguments)
        if error is None:
            return giving(result)
        if not self.has_warned:
            warn_of(error, self.function)
            self.has_warned = True
        return self.route(self.function, is_refused=True)(*args, **kwargs)

    def forget(self) -> None:
        """An overload may mend what was refused."""
        self.tries.refused.clear()
        self.callees.clear()

    def route(self, function: Any, *, is_refused: bool = False) -> Callable[..., Thunk]:
        """Return a function of a callable's arguments, whose result makes or ends the call."""
        cls = type(function)
        if cls is FunctionType:
            if (callee := self.callees.get(id(function.__code__))) is None:
                if is_library(function) or is_foreign(function) or is_implemented(function):
                    return _deferred(function)
                callee = self.callees[id(function.__code__)] = _Callee(self, function)
            return _deferred(callee.plain(function)) if is_refused else callee.route(function)
        if cls is MethodType:
            return MethodType(
                self.route(function.__func__, is_refused=is_refused), function.__self__
            )
        if cls is functools.partial:
            inner = self.route(function.func, is_refused=is_refused)
            return functools.partial(inner, *function.args, **function.keywords)
        if type(method := class_member(cls, "__call__")) is FunctionType:
            return MethodType(self.route(method, is_refused=is_refused), function)
        return _deferred(function)
