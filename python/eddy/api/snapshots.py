"""Records the state that a call can reach, so that it can be put back and compared."""

from __future__ import annotations

import collections
import contextlib
import copy
import enum
import functools
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CellType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from eddy.base import adapters
from eddy.staging.core.pytrees import attributes_of, is_plain_instance
from eddy.staging.core.stage import UNBOUND, Location
from eddy.staging.driver import StagedFunction
from eddy.staging.model.packages import is_eddys, is_foreign
from eddy.staging.outer import guards
from eddy.staging.outer.guards import Read

_NUMBERS = (bool, int, float, complex, np.number, np.bool_)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_CONTAINERS = (list, dict, set, collections.deque)


class Held(NamedTuple):
    """What a container, an instance or a generator held at one moment."""

    cls: type
    parts: dict[Any, Any]  # by how each is named, such as "[0]" or ".x"


def _is_followed(value: Any) -> bool:
    """Compiled functions and the objects of libraries have caches, which are no one's results."""
    if hasattr(type(value), "staged_call") or not is_plain_instance(value):
        return False
    return type(value).__name__ == "SimpleNamespace" or not is_foreign(type(value))


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.setstate if isinstance(generator, random.Random) else generator.set_state)(state)


def _parts_of(value: Any) -> dict[str, Any] | None:
    parts = None
    if isinstance(value, (tuple, list, collections.deque)):
        parts = {f"[{at}]": item for at, item in enumerate(value)}
    elif isinstance(value, dict):
        parts = {f"[{key!r}]": item for key, item in dict.items(value)}
    is_derived = parts is not None and hasattr(value, "__dict__")
    if is_derived or _is_followed(value):
        parts = (parts or {}) | {f".{name}": part for name, part in attributes_of(value).items()}
    return parts


def frozen(value: Any, seen: dict[int, tuple[Any, Any]]) -> Any:
    """Return a copy that later changes leave alone, for `difference`."""
    if id(value) in seen:
        return seen[id(value)][1]
    if isinstance(value, (np.ndarray, set)):
        made: Any = copy.copy(value)
    elif isinstance(value, _GENERATORS):
        made = Held(type(value), {"'s state": repr(_exact(_state_of(value)))})
    elif (adapter := adapters.adapter_for(value)) and not isinstance(value, _CONTAINERS):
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
    base: Any = next(
        cls for cls in (collections.OrderedDict, *_CONTAINERS) if isinstance(container, cls)
    )
    base.clear(container)
    (base.extend if hasattr(base, "extend") else base.update)(container, items)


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
        self.scale = 0.0  # the largest finite float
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
            if isinstance(value, (float, np.floating)) and np.isfinite(value):
                self.scale = max(self.scale, abs(float(value)))
            if isinstance(value, _NUMBERS) or id(value) in self._seen:
                continue
            self._seen[id(value)] = value
            if isinstance(value, np.ndarray):
                self.scale = max(self.scale, _magnitude(value))
                if value.flags.writeable:
                    self.undo.append(functools.partial(np.copyto, value, np.array(value)))
            elif isinstance(value, _GENERATORS):
                self.undo.append(functools.partial(_set_state, value, _state_of(value)))
            elif (adapter := adapters.adapter_for(value)) and not is_eddys(type(value)):
                pending.append(adapter.unwrap(value))
            else:
                parts = _parts_of(value)
                if isinstance(value, _CONTAINERS):
                    items = list(value.items() if isinstance(value, dict) else value)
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


# ---- Comparing ----


def _magnitude(array: np.ndarray[Any, Any]) -> float:
    if array.dtype.kind not in "fc":
        return 0.0
    sizes = np.abs(np.asarray(array))
    return float(np.max(sizes, where=np.isfinite(sizes), initial=0))


def _wrong_elements(got: Any, wanted: Any, scale: float) -> Any:
    """Rounding grows with the element, and a sum that cancels keeps that of its terms."""
    if wanted.dtype.kind not in "fc" and got.dtype.kind not in "fc":
        return got != wanted
    unit = max(float(np.finfo(each.dtype).eps) for each in (got, wanted) if each.dtype.kind in "fc")
    got, wanted = got.astype(complex), wanted.astype(complex)
    floor = unit**0.75 * max(scale, _magnitude(wanted))
    return ~np.isclose(got, wanted, unit**0.5, floor, equal_nan=True)


def _kind_of(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype.name} with shape {value.shape}"
    cls = value.cls if isinstance(value, Held) else type(value)
    return f"of type {value.dtype.name if isinstance(value, np.generic) else cls.__name__}"


def _may_stand_for(got: Any, wanted: Any) -> bool:
    if isinstance(got, _NUMBERS) and isinstance(wanted, _NUMBERS):  # it may have been promoted
        return np.result_type(got, wanted) == np.result_type(got) or type(got) is type(wanted)
    return _kind_of(got) == _kind_of(wanted)


def differences(got: Any, wanted: Any, name: str, scale: float, seen: set[int]) -> Iterator[str]:
    """Yield a sentence for each part in which two frozen values differ by more than rounding."""
    if got is wanted:
        return
    if not _may_stand_for(got, wanted):
        yield f"{name} is {_kind_of(got)}, but in Python {_kind_of(wanted)}"
    elif isinstance(wanted, Held):
        if id(wanted) in seen:
            return
        seen.add(id(wanted))
        is_ordered = issubclass(wanted.cls, dict)
        if got.parts.keys() != wanted.parts.keys() or (
            is_ordered and [*got.parts] != [*wanted.parts]
        ):
            counts = f"{len(got.parts)}, and in Python {len(wanted.parts)}"
            yield f"{name} has other items or attributes: {counts}"
            return
        for key, part in wanted.parts.items():
            yield from differences(got.parts[key], part, name + key, scale, seen)
    elif isinstance(wanted, (np.ndarray, *_NUMBERS)):
        got, wanted = np.asarray(got), np.asarray(wanted)
        with np.errstate(all="ignore"):
            wrong = np.argwhere(_wrong_elements(got, wanted, scale))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            index = str(list(at)) if at else ""
            count = f" ({len(wrong)} of {wanted.size} elements differ)" if at else ""
            yield f"{name}{index} is {got[at]}, but in Python {wanted[at]}{count}"
    elif isinstance(wanted, (str, bytes, set, frozenset, range, slice, enum.Enum, np.dtype)):
        with contextlib.suppress(ValueError):  # a slice of arrays
            if got != wanted:
                yield f"{name} is {got!r:.60}, but in Python {wanted!r:.60}"
