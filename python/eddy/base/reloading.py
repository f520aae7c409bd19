"""Takes part in IPython's %autoreload.

That gives each old function the code of its successor, so that names from `from module import f`
follow an edit. It passes over any other callable unless it has a rule for it.
"""

import importlib
import sys
from types import FunctionType
from typing import Any


class Reloadable:
    """Wraps `function`. Its __init__ has to call `follow_autoreload`."""

    __slots__ = ()
    function: Any

    def reload(self, function: Any, successor: Any) -> None:
        """Wrap another function, with the options of a successor of the same class."""
        raise NotImplementedError


def _extension() -> Any:
    return importlib.import_module("IPython.extensions.autoreload")


def _applies(old: object, new: object) -> bool:
    """The edit may also have added the decorator, or removed it."""
    pair = old, new
    return any(isinstance(each, Reloadable) for each in pair) and all(
        isinstance(each, (Reloadable, FunctionType)) for each in pair
    )


def _update(old: Any, new: Any) -> None:
    function = new.function if isinstance(new, Reloadable) else new
    if not isinstance(old, Reloadable):
        _extension().update_generic(old, function)
    elif old is not new and old is not function:
        old.reload(function, new if type(new) is type(old) else old)


def follow_autoreload() -> None:
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", None)
    if get_shell and get_shell() and (_applies, _update) not in _extension().UPDATE_RULES:
        _extension().UPDATE_RULES.append((_applies, _update))
