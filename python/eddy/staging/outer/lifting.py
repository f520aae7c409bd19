"""Lifts a real value, which a step has read, to what staged code holds for it.

An array or a varying number becomes an input, and a small tuple, list or dict a mirror, part by
part. An instance stays itself. Each way leaves on the step what later calls have to match.
"""

from __future__ import annotations

import enum
import functools
import gc
import io
import sys
from collections import OrderedDict, deque
from collections.abc import (
    Hashable,
    Iterable,
    Iterator,
    MutableMapping,
    MutableSequence,
    MutableSet,
    Sequence,
)
from contextlib import contextmanager
from dataclasses import dataclass
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MappingProxyType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any, NoReturn

import numpy as np

from eddy import _core
from eddy._core import Value
from eddy.base import adapters
from eddy.staging.core import lists
from eddy.staging.core.functions import at_top
from eddy.staging.core.patterns import Slot
from eddy.staging.core.proxies import NO_OBJECT_ARRAYS, Derived, Namespace, is_derived_class
from eddy.staging.core.pytrees import is_plain_instance, take_apart
from eddy.staging.core.stage import Record, Stage, refuse
from eddy.staging.core.standins import (
    DICT_VIEWS,
    DICTS,
    NUMBER_TYPES,
    Choice,
    List,
    ListType,
    Opaque,
    Passed,
    StandIn,
    as_number,
    wrap,
)
from eddy.staging.core.types import Real, Staged
from eddy.staging.model.attributes import get_attribute
from eddy.staging.model.packages import is_foreign, is_library, package_of
from eddy.staging.outer.bulk import FEW_ITEMS, MANY_ITEMS, Bulk, Decode
from eddy.staging.outer.commit_log import ADDED, CommitLog, Target
from eddy.staging.outer.guards import ARRAY_CLASSES, Expect, Read, input_type
from eddy.staging.outer.recording import Recorder
from eddy.staging.outer.schemas import CONTAINERS

_CONSTANTS = (bool, int, float, complex, str, bytes, range, frozenset, np.generic, np.dtype)
_LEAVES = frozenset((bool, int, float, str))
_CHANGING: tuple[type, ...] = (MutableSequence, MutableMapping, MutableSet, Iterator, *DICT_VIEWS)
PASSED = (list, dict, set, deque)  # what may be handed to callbacks without a copy
_LONG_LIST = 32  # a captured list of more numbers than this is an input, not so many constants
_MOST_DEPTH = 64
_AS_DICT = adapters.register(adapters.Adapter("as dict", lambda _: False, dict, dict))
_MEMBERS = adapters.register(adapters.Adapter("members", lambda _: False, dict.fromkeys, set))


def _viewed(proxy: Real) -> Real:
    """Return the very dict behind a read-only view, since the function may change that too."""
    (mapping,) = gc.get_referents(proxy)
    if type(mapping) is MappingProxyType:
        return _viewed(mapping)
    return mapping if type(mapping) is dict else dict(proxy)


_VIEWED = adapters.register(adapters.Adapter("viewed", lambda _: False, _viewed, dict))


def _contents_of(derived: Real) -> Real:
    return dict(dict.items(derived)) if isinstance(derived, dict) else list.copy(derived)


@contextmanager
def _lend_contents(derived: Real, copy: Real) -> Iterator[None]:
    """A run changes a plain copy of what a subclass of dict or list holds."""
    before = contents(copy), copy.copy()
    try:
        yield
    finally:
        if contents(copy) != before[0]:
            type(copy).clear(derived)
            type(copy).__init__(derived, copy)


_CONTENTS = adapters.register(
    adapters.Adapter("contents", lambda _: False, _contents_of, dict, _lend_contents)
)


@dataclass(eq=False)
class Mirror:
    step: int
    staged: Staged
    first: Staged  # its keys and parts at the start


class Lifter(Recorder):
    commit_log: CommitLog | None

    def __init__(self, stage: Stage, arguments: Sequence[Real], decode: Decode | None) -> None:
        super().__init__(stage, arguments)
        self.bulk = Bulk(self, decode)
        self.mirrors: list[Mirror] = []
        self.changed_lists: dict[ListType, tuple[str, int]] = {}  # with the line that does it
        self.tensors: set[Value] = set()
        self.flags: dict[int, int] = {}  # for mixed state, the step of whether it is Python's now
        self._objects: dict[int, tuple[int, Staged]] = {}  # by a real object: step and stand-in
        self._origins: dict[int, int] = {}  # by what staged code holds: its step
        self._immutables: dict[int, tuple[int, Staged]] = {}  # likewise, for tuples and frozensets
        self._lifted_constants: dict[int, Staged] = {}
        self._depth = 0

    def constant(self, value: Real) -> Staged:
        if id(value) not in self._lifted_constants:
            self._lifted_constants[id(value)] = self.lift(self._constant_step(value))
        return self._lifted_constants[id(value)]

    def origin(self, staged: object) -> int | None:
        return self._origins.get(id(staged))

    @contextmanager
    def _at_top(self) -> Iterator[None]:
        """What is read within a block belongs to the whole program."""
        if self._depth > _MOST_DEPTH:
            refuse("an outer value is nested too deeply", "pass in the parts that are needed")
        self._depth += 1
        try:
            with at_top():
                yield
        finally:
            self._depth -= 1

    def lift(self, step: int) -> Staged:
        real = self.values[step]
        if self._depth and type(real) in _LEAVES:  # most parts of a large mirror
            return self._scalar(step, real)
        if isinstance(real, StandIn):
            refuse("a staged value was kept from another compilation", "return it instead")
        if id(real) in self._objects and not isinstance(real, FunctionType):
            earlier, staged = self._objects[id(real)]
            self._expect(step, Expect.SAME, earlier)
            return staged
        with self._at_top():
            return self._lift_by_type(step, real)

    def _lift_by_type(self, step: int, real: Real) -> Staged:
        if isinstance(real, np.ndarray):
            return self._array(step, real)
        if real is sys.modules:
            self._expect(step, Expect.IS, real)
            return Namespace(real)
        if isinstance(real, PASSED) and self.stage.memory.passed.get(self.paths[step]):
            self._expect(step, Expect.TYPE, type(real))
            return self._remember(step, Passed(self.paths[step], type(real)))
        is_derived = isinstance(real, (dict, list)) and is_derived_class(type(real))
        if (is_derived and not adapters.adapter_for(real)) or type(real) is MappingProxyType:
            self._expect(step, Expect.TYPE, type(real))
            made = self._remember(step, Derived(type(real), None, None))
            made.contents = self.lift(
                self.step(Read.UNWRAP, step, _CONTENTS if is_derived else _VIEWED)
            )
            return made
        if isinstance(real, complex) and input_type(real) is None:
            refuse("eddy does not compile subclasses of complex", "convert it with complex()")
        if isinstance(real, np.number) and input_type(real) is None:
            _refuse_dtype(np.dtype(type(real)))
        if type(real) in CONTAINERS and (staged := self._container(step, real)) is not None:
            return staged
        if isinstance(real, (tuple, *_CONSTANTS)) and not hasattr(real, "n_sequence_fields"):
            return self._immutable(step, real)
        if any(package_of(cls) == "pandas" for cls in type(real).__mro__):
            self._expect(step, Expect.TYPE, type(real))
            return self._remember(step, Opaque(type(real)))
        if isinstance(real, (slice, MethodType)):
            self._expect(step, Expect.TYPE, type(real))
            names = (
                ("start", "stop", "step") if isinstance(real, slice) else ("__func__", "__self__")
            )
            return type(real)(*(self.lift(self.step(Read.ATTRIBUTE, step, n)) for n in names))
        if isinstance(real, FunctionType) and not is_foreign(real) and not is_library(real):
            return self._function(step, real)
        if adapter := adapters.adapter_for(real):
            self._expect(step, Expect.TYPE, type(real))
            staged = adapter.wrap(self.lift(self.step(Read.UNWRAP, step, adapter)))
            if adapter is adapters.DLPACK:
                self.tensors.add(staged.ref)
            return self._remember(step, staged)
        is_instance = is_plain_instance(real) and not hasattr(type(real), "staged_call")
        if is_instance or isinstance(real, (functools.partial, CellType)):
            self._expect(step, Expect.TYPE, type(real))
            return self._remember(step, real)
        if isinstance(real, _CHANGING) and not isinstance(real, io.IOBase):
            refuse(
                f"eddy cannot follow a {type(real).__name__} that is older than the call",
                "convert it to a list, a dict or an array first",
            )
        self._expect(step, Expect.IS, real)
        if isinstance(real, BaseException):
            self._origins[id(real)] = step
        if isinstance(real, MethodWrapperType) and isinstance(real.__self__, ModuleType):
            return MethodType(getattr(ModuleType, real.__name__), real.__self__)
        return self._bound_builtin(real) if _is_bound_to_state(real) else real

    def _immutable(self, step: int, real: Real) -> Staged:
        if isinstance(real, tuple):
            self._expect(step, Expect.LENGTH, (type(real), len(real)))
            staged = tuple.__new__(type(real), self._items(step, range(len(real))))
        else:
            staged = self._scalar(step, real)
            self._follow_keys(real if isinstance(real, frozenset) else ())
        if isinstance(real, (tuple, frozenset)):
            self._immutables[id(staged)] = step, staged
        if hasattr(real, "__dict__") and not isinstance(real, enum.Enum):  # a subclass's attributes
            self._immutables[id(staged)] = step, staged
            self._origins[id(staged)] = step
        return staged

    def _remember(self, step: int, staged: Staged) -> Staged:
        self._objects[id(self.values[step])] = step, staged
        self._origins[id(staged)] = step
        return staged

    def _items(self, step: int, keys: Iterable[Hashable]) -> list[Staged]:
        return [self.lift(self.step(Read.ITEM, step, key)) for key in keys]

    def _array(self, step: int, real: np.ndarray[Any, Any]) -> Staged:
        if type(real) not in ARRAY_CLASSES:
            kind = "masked arrays" if type(real).__name__ == "MaskedArray" else type(real).__name__
            refuse(f"eddy does not compile {kind}", "pass a plain array, from np.asarray")
        if real.ndim > _core.MAX_RANK:
            refuse(f"an array has more than {_core.MAX_RANK} axes", "merge some with reshape")
        if real.dtype == object and self.steps[step].read != Read.ARGUMENT:
            self._expect(step, Expect.TYPE, type(real))
            self.step(Read.ATTRIBUTE, step, "dtype", Expect.EQUAL, real.dtype)
            return self._remember(step, Opaque(type(real), NO_OBJECT_ARRAYS))
        found = input_type(real) or _refuse_dtype(real.dtype)
        if self.paths[step] in self.stage.memory.pins:
            self._expect(step, Expect.SHAPED, (found, real.shape))
            return wrap(self.input(step, found, real.shape))
        self._expect(step, Expect.INPUT, found)
        return wrap(self.input(step, found))

    def _scalar(self, step: int, real: Real) -> Staged:
        path, memory, found = self.paths[step], self.stage.memory, input_type(real)
        if found is None or path in memory.pins or not self.varies(step):
            self._expect(step, Expect.EQUAL, real)
            return real
        self._expect(step, Expect.INPUT, found)
        if path not in memory.states:
            return wrap(self.input(step, found))
        promoted, constant = memory.states[path]
        number = wrap(self.input(step, promoted))
        flag = self.flags[step] = self.step(Read.CONSTANT, -1, int(found != promoted))
        own = as_number(number, promoted.dtype) if constant is None else constant
        return Choice(wrap(self.input(flag, NUMBER_TYPES[int])), {1: own, 0: number}, None, number)

    def _container(self, step: int, real: Real) -> Staged:
        """Return None for what is neither data nor a list, dict or set."""
        path, memory, bulk = self.paths[step], self.stage.memory, self.bulk
        is_log = type(real) is list and path in memory.inputs and path not in memory.read_lists
        if is_log and self.commit_log:
            return self._log(step, self.commit_log)
        list_type = self._list_type(step, real) if type(real) is list else None
        if list_type and _is_input(list_type, real):
            return self._run_time_list(step, real, list_type)
        has_no_mirror = type(real) not in (tuple, frozenset, list, set, *DICTS)
        varies = (list_type or path in memory.inputs) and type(real) is not tuple
        suits = (varies and self.commit_log) or bulk.is_large(real)
        suits = suits or (len(real) > FEW_ITEMS and self.site_of(step) in memory.data_sites)
        if bulk.has_admitted(step) or (
            (suits or has_no_mirror) and bulk.admit(step, is_needed=has_no_mirror)
        ):
            staged = bulk.lift(step)
            if type(real) is not tuple:
                return self._remember(step, staged)
            self._immutables[id(staged)] = step, staged
            return staged
        if list_type:
            return self._run_time_list(step, real, list_type)
        return self._mirror(step, real) if type(real) in (list, set, *DICTS) else None

    def _mirror(self, step: int, real: Real) -> Staged:
        # A copy of a set may have another order. Staged code cannot change an outer one.
        staged: Staged = real
        if type(real) is not set:  # the types of lists may name a mirror of an earlier attempt
            key: Hashable = self.paths[step], type(real).__name__
            staged = self.stage.memory.mirrors.setdefault(key, type(real)())
            staged.clear()
        self._remember(step, staged)
        self.stage.records[id(staged)] = Record(staged, 0, self.site_of(step), is_outer=True)
        if type(real) is list:
            self._expect(step, Expect.LENGTH, (list, len(real)))
            staged.extend(self._items(step, range(len(real))))
        elif type(real) is dict:
            self._expect(step, Expect.KEYS, tuple(real))
            staged.update(zip(real, self._items(step, real), strict=True))
        elif type(real) is OrderedDict:
            self._expect(step, Expect.TYPE, OrderedDict)
            self._expect(self.step(Read.UNWRAP, step, _AS_DICT), Expect.KEYS, tuple(real))
            staged.update(zip(real, self._items(step, real), strict=True))
        else:
            self._expect(step, Expect.TYPE, set)
            self._expect(self.step(Read.UNWRAP, step, _MEMBERS), Expect.KEYS, tuple(real))
        self._follow_keys(() if type(real) is list else real)
        self.mirrors.append(Mirror(step, staged, (contents(staged), staged.copy())))
        return staged

    def _follow_keys(self, keys: Iterable[Hashable]) -> None:
        """An instance that is a key, or part of one, has attributes like any other."""
        for key in keys:
            if isinstance(key, (tuple, frozenset)):
                self._follow_keys(key)
            elif is_plain_instance(key) and self.origin(key) is None:
                self.constant(key)

    def _log(self, step: int, commit_log: CommitLog) -> Staged:
        """A list whose length has changed between calls may be one that is only appended to."""
        path = self.paths[step]
        added = lists.new_run_time_list(site=(path, ADDED))
        self._expect(step, Expect.TYPE, list)
        commit_log.add(Target(step, ADDED), added)
        return self._remember(step, lists.Log(added, path))

    def _list_type(self, step: int, real: list[Real]) -> ListType | None:
        path, site, memory = self.paths[step], self.site_of(step), self.stage.memory
        types = set(map(input_type, real))
        item = next(iter(types)) if len(types) == 1 else None
        if item and site not in memory.lists and path not in memory.pins:
            if item.kind == _core.ARRAY:
                is_long = len(real) > MANY_ITEMS and self.commit_log is not None
            else:
                is_long = step in self._dynamic or len(real) > _LONG_LIST
            if is_long or path in memory.inputs:
                memory.lists[site] = ListType(Slot(item))
        return memory.lists.get(site)

    def _run_time_list(self, step: int, real: list[Real], list_type: ListType) -> List:
        list_type = list_type.find()
        item = list_type.item
        self.stage.laid_out.add(list_type)
        if isinstance(item, Slot) and _is_input(list_type, real):
            self._expect(step, Expect.LIST, item.type)
            staged = List(list_type, [self.input(step, item.type._replace(depth=1))])
        else:
            self._expect(step, Expect.LENGTH, (list, len(real)))
            changed = dict(self.changed_lists)
            staged = lists.run_time_list(list_type, self._items(step, range(len(real))))
            self.changed_lists = changed
        list_type.origins.add(self.paths[step])
        self.mirrors.append(Mirror(step, staged, None))
        self._remember(step, staged)
        return staged

    def _function(self, step: int, real: FunctionType) -> FunctionType:
        """A fresh function with the same code will do: its cells are read through it."""
        if (earlier := self.origin(real)) is not None:
            self._expect(step, Expect.SAME, earlier)
            return real
        self._expect(step, Expect.CODE, (real.__code__, real.__globals__))
        self._origins[id(real)] = step
        if real.__closure__:
            self._items(
                self.step(Read.ATTRIBUTE, step, "__closure__"), range(len(real.__closure__))
            )
        return real

    def _bound_builtin(self, real: Real) -> Staged:
        return get_attribute(self.constant(real.__self__), real.__name__)


def _is_input(list_type: ListType, real: list[Real]) -> bool:
    """Tell whether a program can take a list as it is."""
    item = list_type.find().item
    return isinstance(item, Slot) and set(map(input_type, real)) <= {item.type}


def _is_bound_to_state(value: Real) -> bool:
    return isinstance(value, BuiltinFunctionType) and (
        isinstance(value.__self__, (list, dict, set, np.ndarray))
        or adapters.adapter_for(value.__self__) is not None
    )


def contents(mirror: Staged) -> Hashable:
    """Return what differs once a container has changed. Its parts must be kept alive."""
    if type(mirror) is set:
        return frozenset(mirror)
    keys, parts = take_apart(mirror)
    return keys, tuple(map(id, parts))


def _refuse_dtype(dtype: np.dtype[Any]) -> NoReturn:
    refuse(f"eddy has no {dtype} values", "use bools, integers, floats or complex numbers")
