"""Records the state that a call can reach, so that it can be put back and compared."""

from __future__ import annotations

import collections
import copy
import functools
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from types import CellType, ModuleType
from typing import Any

import numpy as np

from eddy.api.differences import NUMBERS, Held, Tolerance
from eddy.base import adapters
from eddy.staging.core.pytrees import attributes_of, is_plain_instance
from eddy.staging.core.stage import UNBOUND, Location
from eddy.staging.driver import StagedFunction
from eddy.staging.model.packages import is_eddys, is_foreign
from eddy.staging.outer import guards
from eddy.staging.outer.guards import Read

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_CONTAINERS = (list, collections.OrderedDict, dict, set, collections.deque)


def _is_followed(value: Any) -> bool:
    """Compiled functions and the objects of libraries have caches, which are no one's results."""
    if hasattr(type(value), "staged_call") or not is_plain_instance(value):
        return False
    return type(value).__name__ == "SimpleNamespace" or not is_foreign(type(value))


def _tensor_adapter(value: Any) -> adapters.Adapter | None:
    return None if isinstance(value, _CONTAINERS) else adapters.adapter_for(value)


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.setstate if isinstance(generator, random.Random) else generator.set_state)(state)


def _base_of(container: Any) -> Any:
    """Its methods run none of a subclass's code."""
    return next(cls for cls in _CONTAINERS if isinstance(container, cls))


def _parts_of(value: Any) -> dict[str, Any] | None:
    parts = None
    if isinstance(value, (tuple, list, collections.deque)):
        parts = {f"[{at}]": item for at, item in enumerate(value)}
    elif isinstance(value, dict):
        parts = {f"[{key!r}]": item for key, item in _base_of(value).items(value)}
    is_derived = parts is not None and hasattr(value, "__dict__")
    if is_derived or _is_followed(value):
        parts = (parts or {}) | {f".{name}": part for name, part in attributes_of(value).items()}
    return parts


def frozen(value: Any, seen: dict[int, tuple[Any, Any]]) -> Any:
    """Return a copy that later changes leave alone, for `differences`."""
    if id(value) in seen:
        return seen[id(value)][1]
    if isinstance(value, (np.ndarray, set)):
        made: Any = copy.copy(value)
    elif isinstance(value, _GENERATORS):
        made = Held(type(value), {"'s state": repr(_exact(_state_of(value)))})
    elif adapter := _tensor_adapter(value):
        own = adapter.unwrap(value)  # another library's tensor comes back as an array
        made = frozen(own[0] if is_eddys(type(value)) and isinstance(own, tuple) else own, seen)
    elif (parts := _parts_of(value)) is not None:
        made = Held(type(value), {})
        seen[id(value)] = value, made
        made.parts.update((name, frozen(part, seen)) for name, part in parts.items())
    else:
        return value
    seen[id(value)] = value, made
    return made


def _exact(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _exact(part) for key, part in state.items()}
    if isinstance(state, tuple):
        return tuple(map(_exact, state))
    return state.tolist() if isinstance(state, np.ndarray) else state


def _refill(container: Any, items: Any) -> None:
    base = _base_of(container)
    base.clear(container)
    if isinstance(container, dict):
        for key, item in items:
            base.__setitem__(container, key, item)
    else:
        (base.update if base is set else base.extend)(container, items)


def _put_attributes(instance: Any, before: Mapping[str, Any]) -> None:
    for name in attributes_of(instance).keys() | before.keys():
        Location(instance, name).set(before.get(name, UNBOUND))


def _put_in_class(cls: type, name: str, value: Any) -> None:
    if vars(cls).get(name, UNBOUND) is not value:
        delattr(cls, name) if value is UNBOUND else setattr(cls, name, value)


class Snapshot:
    """All that a staged function's arguments hold, and all that it reads or stores besides."""

    def __init__(self, staged: StagedFunction, values: Sequence[Any]) -> None:
        self.undo: list[Callable[[], object]] = []
        self.readers: dict[str, Callable[[], Any]] = {}  # by the user's name for the value
        self.tolerance = Tolerance()
        self._seen: dict[int, Any] = {}
        namespaces = {id(sys.modules)} | {
            id(value) for value in values if type(value) is dict and _is_namespace(value)
        }
        for index, (step, value) in enumerate(zip(staged.steps, values, strict=True)):
            name = guards.describe(staged.steps, index, staged.names)
            holder = values[step.parent] if step.parent >= 0 else None
            if step.read == Read.ENTRY and staged.steps[step.parent].key == "__dict__":
                owner = values[staged.steps[step.parent].parent]
                if isinstance(owner, type):
                    self.undo.append(functools.partial(_put_in_class, owner, step.key, value))
                    self.readers[name] = functools.partial(holder.get, step.key)  # type: ignore[union-attr]
            if id(holder) in namespaces or isinstance(holder, (CellType, ModuleType)):
                location = Location(holder, step.key, is_item=type(holder) is dict)
                self.undo.append(functools.partial(_put, location, value))
                self.readers[name] = location.get
            if id(value) not in namespaces and step.read != Read.UNWRAP:
                if id(value) not in self._seen:
                    self.readers.setdefault(name or "captured state", lambda value=value: value)  # type: ignore[misc]
                self._record(value)

    def _record(self, root: Any) -> None:
        pending = [root]
        while pending:
            value = pending.pop()
            if isinstance(value, (float, np.inexact, np.ndarray)):
                self.tolerance = self.tolerance.including(np.asarray(value))
            if isinstance(value, NUMBERS) or id(value) in self._seen:
                continue
            self._seen[id(value)] = value
            if isinstance(value, np.ndarray):
                if value.flags.writeable:
                    self.undo.append(functools.partial(np.copyto, value, np.array(value)))
            elif isinstance(value, _GENERATORS):
                self.undo.append(functools.partial(_set_state, value, _state_of(value)))
            elif (adapter := _tensor_adapter(value)) and not is_eddys(type(value)):
                pending.append(adapter.unwrap(value))
            else:
                parts = _parts_of(value)
                if isinstance(value, _CONTAINERS):
                    items = list(_base_of(value).items(value) if isinstance(value, dict) else value)
                    self.undo.append(functools.partial(_refill, value, items))
                if parts is not None and (hasattr(value, "__dict__") or _is_followed(value)):
                    self.undo.append(
                        functools.partial(_put_attributes, value, attributes_of(value))
                    )
                pending += (parts or {}).values()

    def restore(self) -> None:
        for undo in self.undo:
            undo()

    def read(self, result: Any) -> dict[str, Any]:
        """Return a result and the state as they are now."""
        seen: dict[int, tuple[Any, Any]] = {}
        now = {"the result": result} | {name: read() for name, read in self.readers.items()}
        return {name: frozen(value, seen) for name, value in now.items()}


def _put(location: Location, value: Any) -> None:
    if location.get() is not value:
        location.set(value)


def _is_namespace(entries: dict[Any, Any]) -> bool:
    return "__builtins__" in entries or "__name__" in entries and "__spec__" in entries
