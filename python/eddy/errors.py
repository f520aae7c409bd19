"""eddy's own exceptions."""

import linecache
from collections.abc import Sequence
from typing import Any, TypeAlias

_MOST_CALLS_SHOWN = 20


class Reporter:
    """Gives one warning of a running program, or logs one line. No file holds it."""

    def report(self, message: str, values: Sequence[Any]) -> None:
        raise NotImplementedError


class TranslationError(Exception):
    """eddy cannot compile a line so that it behaves as it does in Python."""

    can_wait = True  # until a run reaches the line

    def __init__(
        self,
        message: str,
        filename: str | None = None,
        lineno: int | None = None,
        chain: Sequence[tuple[str, int]] = (),
    ):
        super().__init__(message, filename, lineno)
        self.message = message
        self.filename = filename
        self.lineno = lineno
        self.chain = tuple(chain)  # the file and line of each call, and last of what is refused

    def __str__(self) -> str:
        if self.filename is None or self.lineno is None:
            return self.message
        lines = [f"{self.filename}:{self.lineno}: {self.message}"]
        lines += _source(self.filename, self.lineno, "    ")
        calls = list(dict.fromkeys(self.chain))
        if len(calls) > _MOST_CALLS_SHOWN:
            del calls[_MOST_CALLS_SHOWN // 2 : -_MOST_CALLS_SHOWN // 2]
        if len(calls) > 1:
            lines.append("The calls that lead there:")
            for filename, lineno in calls:
                lines += [f"  {filename}:{lineno}", *_source(filename, lineno, "      ")]
        return "\n".join(lines)


def _source(filename: str, lineno: int, indent: str) -> list[str]:
    source = linecache.getline(filename, lineno).strip()
    return [indent + source] if source else []


# What a check raises: a class, alone or with a recipe for each attribute (see model/raising.py), or
# a refusal that has waited for the run. The same table has the program's reporters.
Raised: TypeAlias = (
    type[BaseException]
    | tuple[type[BaseException], tuple[tuple[str, Any], ...]]
    | TranslationError
    | Reporter
)


class FallbackWarning(UserWarning):
    """A function is refused, and runs as plain Python."""


class VerificationError(AssertionError):
    """Under EDDY_VERIFY, a compiled call has ended otherwise than plain Python's."""


class FormatError(ValueError):
    """A file or text is damaged, foreign or too new."""
