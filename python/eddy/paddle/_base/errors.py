"""Paddle's exceptions, and the words for what eddy does not have."""

from typing import TYPE_CHECKING, Any


class EnforceNotMet(ValueError):
    """A check failed while a program ran."""


class Dygraph2StaticException(Exception):
    """A function has no static form."""


def lacking(name: str) -> str:
    return f"eddy does not have {name}; docs/paddle.md and docs/paddle-names.md say what it has"


class Partial:
    """A class of which Paddle's has more members."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(lacking(f"{type(self).__name__}.{name}"))


def unsupported(function: str, **given: Any) -> None:
    """Refuse the arguments that are true."""
    for name, is_given in given.items():
        if is_given:
            raise NotImplementedError(lacking(f"this value of `{name}` in {function}"))
