"""eddy's own exceptions."""

import linecache
from collections.abc import Sequence
from typing import Any


class Reporter:
    """Gives one warning of a running program, or logs one line. No file holds it."""

    def report(self, message: str, values: Sequence[Any]) -> None:
        raise NotImplementedError


# A class that a program raises, alone or with a recipe for each attribute; see staging/raising.py.
# The same table has the program's reporters.
Raised = type[BaseException] | tuple[type[BaseException], tuple[tuple[str, Any], ...]] | Reporter


class TranslationError(Exception):
    """eddy cannot compile a line so that it behaves as it does in Python."""

    def __init__(self, message: str, filename: str | None = None, lineno: int | None = None):
        super().__init__(message, filename, lineno)
        self.message = message
        self.filename = filename
        self.lineno = lineno

    def __str__(self) -> str:
        if self.filename is None or self.lineno is None:
            return self.message
        source = linecache.getline(self.filename, self.lineno).strip()
        shown = f"\n    {source}" if source else ""
        return f"{self.filename}:{self.lineno}: {self.message}{shown}"


class FormatError(ValueError):
    """A file or text is damaged, foreign or too new."""
