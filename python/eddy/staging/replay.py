"""Rolls a run back and replays it, once it has reached the first call of a cached function.

Only the result of that call tells how to compile what follows it; see model/memos.py. So the run
ends there, and the function is called as a callback is. The run's stores are then undone, and the
call starts again. It takes the same path, and keeps quiet about what it has printed already.
"""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from eddy.base import reports
from eddy.errors import TranslationError
from eddy.staging.core.types import Real
from eddy.staging.hosting import Host
from eddy.staging.model import memos
from eddy.staging.model.memos import Miss
from eddy.staging.outer.commit_log import LogEntry

if TYPE_CHECKING:
    from eddy.staging.driver import Execute


class _RolledBack(BaseException):
    def __init__(self, miss: Miss) -> None:
        self.miss = miss


def replaying(run: Callable[[], Real], again: Callable[[], Real]) -> Real:
    """Return `run()`; or `again()` if that is rolled back."""
    outer = reports.transcript.get()
    transcript = reports.Transcript(outer)
    with contextlib.ExitStack() as stack:
        stack.callback(reports.transcript.reset, reports.transcript.set(transcript))
        try:
            return run()
        except _RolledBack as back:
            met = memos.reached.get() | {back.miss.name}
        stack.callback(memos.reached.reset, memos.reached.set(met))
        transcript.rewind()
        return again()


def snapshot(inputs: Iterable[Real]) -> Iterator[tuple[Real, Real]]:
    """Yield each array and list that can change, with a copy."""
    for held in inputs:
        if type(held) is list:
            yield held, held.copy()
            yield from snapshot(held if held and isinstance(held[0], (list, np.ndarray)) else ())
        elif isinstance(held, np.ndarray) and held.flags.writeable:
            yield held, held.copy()


def restore(saved: Iterable[tuple[Real, Real]]) -> None:
    for held, copy in saved:
        held[slice(None) if type(held) is list else ...] = copy


def _refuse(miss: Miss, problem: str) -> NoReturn:
    cause = f"this is the first call of a cached function, and {problem}"
    raise TranslationError(f"{cause}; call it once beforehand", *miss.where) from None


class Replayer(Host):
    def hosting(self, execute: Execute) -> Execute:
        hosted = super().hosting(execute)

        def run(*inputs: Real) -> Sequence[Real]:
            pairs = zip(inputs, self.staged.written, strict=True)
            before = list(snapshot(held for held, is_written in pairs if is_written))
            try:
                return hosted(*inputs)
            except Miss as raised:
                miss = raised
            self._call(miss, inputs)
            restore(before)
            raise _RolledBack(miss)

        self.is_ending = False
        return run

    def _call(self, miss: Miss, inputs: Sequence[Real]) -> None:
        transcript = reports.transcript.get()
        if transcript is None:  # the caller cannot start again
            raise miss
        if not transcript.is_repeatable:
            _refuse(miss, "it comes after a callback, or a warning that has raised")
        arrays = [pair for pair in snapshot(inputs) if type(pair[0]) is not list]
        self.is_ending = True
        self.reads = [at for at in self.reads if type(self.staged.steps[at].key) is str]
        with contextlib.ExitStack() as stack:
            self.publish(stack)
            stack.enter_context(self.loans.paused())
            check = self.watch(miss, [])
            try:
                context = contextvars.copy_context()
                context.run(reports.transcript.set, None)
                context.run(miss.make_call)
            except Exception:
                if miss.is_in_try:
                    _refuse(miss, "it raises within a `try` or a recursion")
                raise
            finally:
                try:
                    check()
                except TranslationError:
                    _refuse(miss, "it changes an object that the compiled function uses too")
        if any(held.tobytes() != copy.tobytes() for held, copy in arrays):
            _refuse(miss, "it changes an array or a generator that the compiled function uses too")

    def extend_log(self, entry: LogEntry) -> bool:
        """Nothing is delivered for good at a miss, so the function may not append its own."""
        if not self.is_ending:
            return super().extend_log(entry)
        step, is_empty = entry.target.step, not self.values[entry.columns[0]][0]
        self.containers += [(step, self.values[step])] * (not is_empty)
        return is_empty
