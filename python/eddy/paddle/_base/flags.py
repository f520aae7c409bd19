"""stop_gradient, where a function under to_static sets it on a tensor from outside. Staging notes
each change, and each run makes it.
"""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any, NamedTuple

from eddy.errors import TranslationError


class FlagChange(NamedTuple):
    step: int  # that read the tensor
    value: bool
    is_certain: bool  # it is in no run-time branch or loop
    where: tuple[str, int]


flag_changes: ContextVar[list[FlagChange]] = ContextVar("flag_changes")


def set_flags(changes: list[FlagChange], values: list[Any]) -> None:
    for step, value, is_certain, where in changes:
        if not is_certain and values[step].stop_gradient != value:
            cause = "data decides whether stop_gradient of a tensor from outside changes"
            raise TranslationError(f"{cause}; set it outside the branch or loop", *where)
        values[step].stop_gradient = value
