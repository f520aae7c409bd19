"""Collects the source files that have to go with a function when it is pickled by value.

cloudpickle sends the code of what a script, a notebook or another function defines, but eddy
compiles from source, which the receiving process may not have.
"""

import gc
from types import CodeType, FunctionType, ModuleType
from typing import Any

from eddy.frontend import interactive
from eddy.frontend.source import received, texts_of


def sources_of(root: Any) -> list[tuple[str, str]]:
    """Return the name and text of each file that defines such a function within reach of `root`."""
    sources: dict[tuple[str, str], None] = {}
    seen: dict[int, Any] = {}
    pending = [root]
    while pending:
        value = pending.pop()
        if id(value) in seen or isinstance(value, ModuleType):
            continue
        seen[id(value)] = value
        if isinstance(value, FunctionType | type) and _is_importable(value):
            continue
        if isinstance(value, FunctionType):
            filename, namespace = value.__code__.co_filename, value.__globals__
            if texts := list(filter(None, texts_of(value))):
                sources.update(((filename, text), None) for text in texts)
            else:  # it may be passing through, as in a scheduler
                sources.update(received)
                sources.update(dict.fromkeys(interactive.texts_for(value)))
            pending += (namespace.get(name) for name in _names(value.__code__))
            pending += (value.__closure__, value.__defaults__, value.__kwdefaults__)
        elif isinstance(value, type):
            pending += (*value.__bases__, *vars(value).values())
        elif hasattr(type(value), "call_slowly"):  # a compiled function: not what it has staged
            pending.append(value.function)
        else:
            pending += (type(value), *gc.get_referents(value))
    return list(sources)


def _is_importable(value: FunctionType | type) -> bool:
    # A wrapper may have taken the name of what it wraps, but not its code's.
    name = value.__code__.co_qualname if isinstance(value, FunctionType) else value.__qualname__
    return value.__module__ != "__main__" and "<" not in name


def _names(code: CodeType) -> list[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for names in inner for name in names)]
