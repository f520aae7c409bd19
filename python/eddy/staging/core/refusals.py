"""Decides what becomes of a refusal: a restart that may mend it, a check, or the user's error.

Unrolling a loop can mend a refusal, so that is tried first. One that comes back is *hopeless*.
Under `jit`, a hopeless one in a run-time branch becomes a check, which fails if a run gets there.
"""

from __future__ import annotations

import os
import zlib

from eddy._core import Builder
from eddy.errors import TranslationError
from eddy.staging.core.stage import ManyForms, Memory, NeedsConstant, Restart, current

_MANY_ATTEMPTS = 50_000  # in operations
_FEW_TRIPS = 4
_FOR_LIBRARIES = (
    "that line is in a package, so replace the function with eddy.overload, call it through"
    " eddy.callback, or pass fallback=True to eddy.jit"
)


def is_hopeless(error: TranslationError) -> bool:
    return (error.filename, error.lineno) in current().memory.hopeless


def inline_functions(error: TranslationError, memory: Memory) -> bool:
    """A function's results are never constants. Return whether inlining them all may mend that."""
    codes = (memory.called - memory.endless).union(filter(memory.shared.get, memory.shared))
    codes -= memory.unrolled.keys()
    if not isinstance(error, NeedsConstant) or (error.filename, error.lineno) in memory.hopeless:
        return False
    for code in codes:
        memory.unrolled[code] = error
        memory.lists.clear()
    return bool(codes)


def give_up(error: TranslationError, memory: Memory) -> bool:
    """Take back what was unrolled for a refusal in vain, and tell whether there was any."""
    line = error.filename, error.lineno
    memory.hopeless.add(line)
    blamed = [site for site, why in memory.unrolled.items() if (why.filename, why.lineno) == line]
    for site in blamed:
        del memory.unrolled[site]
        memory.lists.clear()
    if isinstance(error, ManyForms) and not memory.lost_text:
        memory.lost_text = error
        return True
    return bool(blamed)


def note_callers(error: TranslationError) -> None:
    """Give a refusal the calls that are in progress, unless a deeper one has."""
    error.chain = error.chain or (*(call.line for call in current().calls[1:]), _line_of(error))


def defer(error: TranslationError) -> bool:
    """Stage a refusal for the run that reaches this block; or tell that it cannot wait."""
    stage = current()
    if not (stage.memory.defers_refusals and error.can_wait) or stage.memory.optional:
        return False
    if stage.is_outdated:
        raise Restart
    for frame in reversed(stage.frames):
        if frame.loop and _is_worth_unrolling(error, frame.loop.count):
            frame.loop.unroll(error)
        if frame.function and isinstance(error, NeedsConstant):
            frame.function.unroll(error)
    if inline_functions(error, stage.memory) or give_up(error, stage.memory):
        raise Restart
    note_callers(error)
    shown = for_the_user(error)
    label = f"#refusal.{zlib.crc32(str(shown).encode(errors='replace'))}"
    stage.exceptions[label] = shown
    stage.build(Builder.apply, "check", [False], (), f"TranslationError {label}:")
    return True


def _is_worth_unrolling(error: TranslationError, count: object) -> bool:
    """A package has many branches that never run, and each attempt costs the whole function."""
    is_short = type(count) is int and count <= _FEW_TRIPS
    return is_short or isinstance(error, NeedsConstant) or not is_installed(error.filename or "")


def for_the_user(error: TranslationError) -> TranslationError:
    """Return a copy without eddy's frames, which names a line that the user can change."""
    own = [line for line in error.chain if not is_installed(line[0])]
    if not own or own[-1] == error.chain[-1]:
        return TranslationError(error.message, error.filename, error.lineno, error.chain)
    cause = error.message.rpartition("; ")[0] or error.message
    return TranslationError(f"{cause}; {_FOR_LIBRARIES}", *own[-1], error.chain)


def _line_of(error: TranslationError) -> tuple[str, int]:
    return (error.filename, error.lineno or 0) if error.filename else current().user_line()


def keeps_restarting() -> bool:
    """Tell whether the user's own code has cost so many attempts that guessing is worth it."""
    stage = current()
    return stage.memory.spent > _MANY_ATTEMPTS and not is_installed(stage.user_line()[0])


def is_installed(filename: str) -> bool:
    standard = os.path.dirname(os.__file__) + os.sep
    return f"-packages{os.sep}" in filename or filename.startswith(standard)
