"""Shows on a terminal that a long compilation goes on: one line, which is erased at its end.

The compiling thread is busy in staging, in C or waiting for the C compiler, so another one writes.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TextIO

PATIENCE = 2.0  # seconds, before anything is shown
_INTERVAL = 0.25
_SAME_COMPILATION = 0.25  # seconds, within which the back end follows the staging of its function
_ERASE = "\r\x1b[K"


class _Latest(threading.local):
    """The compilation that this thread is in, or was in last."""

    name, start, end, is_open = "", 0.0, float("-inf"), False


_latest = _Latest()


def _terminal() -> TextIO | None:
    with contextlib.suppress(AttributeError, OSError, ValueError):  # it may be None, or closed
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            return sys.stderr
    return None


def _write(
    out: TextIO, name: str, start: float, phase: Callable[[], str], over: threading.Event
) -> None:
    if over.wait(max(start + PATIENCE - time.monotonic(), _INTERVAL / 10)):
        return
    with contextlib.suppress(OSError, ValueError):
        while not over.is_set():
            line = f"eddy: compiling {name}, {time.monotonic() - start:.0f} s: {phase()}"
            print(_ERASE + line[: shutil.get_terminal_size().columns - 1], end="", file=out)
            out.flush()
            over.wait(_INTERVAL)
        print(_ERASE, end="", file=out, flush=True)


def _begin(name: str, phase: Callable[[], str], continues: bool) -> Callable[[], None]:
    """Return the function that ends the phase."""
    if _latest.is_open or (out := _terminal()) is None:
        return lambda: None
    if not continues or time.monotonic() - _latest.end > _SAME_COMPILATION:
        _latest.name, _latest.start = name, time.monotonic()
    over = threading.Event()
    arguments = out, _latest.name, _latest.start, phase, over
    writer = threading.Thread(target=_write, args=arguments, daemon=True)
    try:
        writer.start()
    except RuntimeError:  # the process can have no further thread
        return lambda: None
    _latest.is_open = True

    def end() -> None:
        _latest.is_open = False
        _latest.end = float("-inf") if continues else time.monotonic()
        over.set()
        writer.join()

    return end


@contextlib.contextmanager
def staging(function: object, operations: Callable[[], int]) -> Iterator[None]:
    name = getattr(function, "__qualname__", type(function).__name__)
    end = _begin(name, lambda: f"staging, {operations():,} operations so far", False)
    try:
        yield
    finally:
        end()


def show_progress(filename: str | None) -> Callable[[], None]:
    """Begin the phase after staging, and return the function that ends it."""
    name = f"a program of {os.path.basename(filename)}" if filename else "a program"
    return _begin(name, lambda: "optimising, and building its code", True)
