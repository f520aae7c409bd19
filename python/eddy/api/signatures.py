"""Finds the parameters that a callable really has, and guards against changed defaults."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any

from eddy import _core
from eddy.staging.model.calls import is_implemented
from eddy.staging.model.packages import is_library
from eddy.staging.outer import guards
from eddy.staging.outer.guards import Expect, Read, Step

ANY_ARGUMENTS = inspect.signature(lambda *args, **kwargs: None)


def layers_of(function: Any) -> Iterator[Any]:
    """Yield a callable, and in turn each that it passes its call on to or wraps."""
    seen = set()
    while function is not None and id(function) not in seen:
        seen.add(id(function))
        yield function
        if isinstance(function, (MethodType, functools.partial)):
            function = (
                function.func if isinstance(function, functools.partial) else function.__func__
            )
        else:
            method = inspect.getattr_static(type(function), "__call__", None)
            function = getattr(
                function, "__wrapped__", method if type(method) is FunctionType else None
            )


def _claims_signature(layer: Any) -> bool:
    """A decorator may say that it has the parameters of what it wraps, yet take them otherwise."""
    return (
        isinstance(layer, FunctionType) and "__signature__" in vars(layer) and not is_library(layer)
    )


def signature_of(function: Any) -> inspect.Signature:
    if hasattr(type(function), "staged_call") and "__signature__" in getattr(
        function, "__dict__", ()
    ):
        return _stated(function)
    # What a call leaves out must stay so: NumPy's own defaults are not all arguments of eddy's.
    if is_implemented(inspect.unwrap(function, stop=is_implemented)):
        return ANY_ARGUMENTS
    if any(map(_claims_signature, layers_of(function))):
        return ANY_ARGUMENTS
    return _stated(function)


def _stated(function: Any) -> inspect.Signature:
    try:
        # A decorator's wrapper may take other arguments than what it wraps.
        return inspect.signature(function, follow_wrapped=hasattr(function, "staged_call"))
    except ValueError:
        return ANY_ARGUMENTS


def names_of(function: Any) -> set[str]:
    return set(_stated(function).parameters)


def guards_of(function: Any) -> _core.Guards:
    """Return guards that read no arguments, and hold while the signature stays as it is."""
    steps: list[Step] = []

    def watch(holder: Any, *names: str) -> None:
        parent = len(steps)
        steps.append(Step(Read.CONSTANT, -1, holder, Expect.ANYTHING, None))
        read = Read.ENTRY if type(holder) is dict else Read.ATTRIBUTE
        for name in names:
            steps.append(Step(read, parent, name, Expect.IS, _core.take_step(read, holder, name)))

    for layer in layers_of(function):
        named = {}
        if isinstance(layer, FunctionType):
            watch(layer, "__code__", "__defaults__", "__kwdefaults__")
            named = layer.__kwdefaults__ or {}
        elif isinstance(layer, functools.partial):
            named = layer.keywords
        if named:
            watch(named, *named)
    return guards.compiled(steps)
