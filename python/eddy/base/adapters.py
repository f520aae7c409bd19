"""Adapters let generators and foreign tensors enter a program as the arrays that they hold."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np


class Adapter(NamedTuple):
    name: str  # saved programs refer to it
    accepts: Callable[[Any], bool]
    unwrap: Callable[[Any], Any]  # the real object's array, or a tuple of arrays and constants
    wrap: Callable[[Any], Any]  # the stand-in, from what `unwrap` gave once that is staged
    # Around a run, for an object that takes over what the run does to what `unwrap` gave.
    lend: Callable[[Any, Any], AbstractContextManager[None]] | None = None


_adapters: dict[str, Adapter] = {}


def register(adapter: Adapter) -> Adapter:
    """Add an adapter, which is tried before all earlier ones."""
    _adapters[adapter.name] = adapter
    return adapter


def named(name: str) -> Adapter:
    return _adapters[name]


def adapter_for(value: Any) -> Adapter | None:
    return next((each for each in reversed(_adapters.values()) if each.accepts(value)), None)


def _speaks_dlpack(value: Any) -> bool:
    return hasattr(type(value), "__dlpack__") and not isinstance(value, np.ndarray)


DLPACK = register(Adapter("dlpack", _speaks_dlpack, np.from_dlpack, lambda array: array))
