"""Captures the arguments, and all else that is older than the call, as inputs and guards.

Staging never changes such things. An array or a number becomes an input, and a tuple, list or dict
a mirror. An instance stays itself, but each of its attributes, like each global and each cell of a
closure, is kept in a slot. Every read leaves a step for the guards, and whatever has changed in the
end is written back after each run.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import io
import sys
from collections import OrderedDict, deque
from collections.abc import (
    Callable,
    Hashable,
    Iterable,
    Iterator,
    MutableMapping,
    MutableSequence,
    MutableSet,
    Sequence,
)
from contextlib import contextmanager
from contextvars import ContextVar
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
from eddy._core import Type, Value
from eddy.base import adapters
from eddy.staging.core import lists
from eddy.staging.core.functions import at_top
from eddy.staging.core.patterns import ListOf, PyTree, Slot
from eddy.staging.core.proxies import NO_OBJECT_ARRAYS, Derived, Namespace, is_derived_class
from eddy.staging.core.pytrees import attributes_of, is_mutable_class, is_plain_instance, take_apart
from eddy.staging.core.stage import UNBOUND, Location, Record, Restart, Stage, refuse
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
from eddy.staging.core.types import Path, Real, Site, Staged
from eddy.staging.model.attributes import get_attribute
from eddy.staging.model.packages import is_eddys, is_foreign, is_library, package_of
from eddy.staging.outer import guards
from eddy.staging.outer.bulk import FEW_ITEMS, MANY_ITEMS, Bulk, Decode
from eddy.staging.outer.commit_log import ADDED, ITSELF, WHOLE, CommitLog, Target
from eddy.staging.outer.guards import ARRAY_CLASSES, Expect, Read, Step, input_type, take_step
from eddy.staging.outer.schemas import CONTAINERS

_CONSTANTS = (bool, int, float, complex, str, bytes, range, frozenset, np.generic, np.dtype)
_CHANGING: tuple[type, ...] = (MutableSequence, MutableMapping, MutableSet, Iterator, *DICT_VIEWS)
PASSED = (list, dict, set, deque)  # what may be handed to callbacks without a copy
_LONG_LIST = 32  # a captured list of more numbers than this is an input, not so many constants
_MOST_DEPTH = 64
_FEW_SIBLINGS = 4
# Of these only `unwrap` is used.
_SCRATCH = adapters.Adapter("scratch", callable, list, list)
_CONTEXT = adapters.Adapter("context", callable, ContextVar.get, list)
_AS_DICT = adapters.register(adapters.Adapter("as dict", lambda _: False, dict, dict))
_MEMBERS = adapters.register(adapters.Adapter("members", lambda _: False, dict.fromkeys, set))


def _contents_of(derived: Real) -> Real:
    return dict(dict.items(derived)) if isinstance(derived, dict) else list.copy(derived)


@contextmanager
def _lend_contents(derived: Real, copy: Real) -> Iterator[None]:
    """A run changes a plain copy of what a subclass of dict or list holds."""
    before = _contents(copy), copy.copy()
    try:
        yield
    finally:
        if _contents(copy) != before[0]:
            type(copy).clear(derived)
            type(copy).__init__(derived, copy)


_CONTENTS = adapters.register(
    adapters.Adapter("contents", lambda _: False, _contents_of, dict, _lend_contents)
)


@dataclass(eq=False)
class OuterSlot:
    """An attribute, a global or a closure's cell."""

    step: int
    first: Staged
    cell: CellType
    is_read: bool = False
    stored_at: tuple[str, int] | None = None


@dataclass(eq=False)
class Mirror:
    step: int
    staged: Staged
    first: Staged  # its keys and parts at the start


class Capture:
    """Implements `Outside`, which documents the methods that the lower layers call."""

    def __init__(
        self, stage: Stage, arguments: Sequence[Real] = (), decode: Decode | None = None
    ) -> None:
        self.stage, self.arguments = stage, arguments
        self.steps: list[Step] = []
        self.paths: list[Path] = []
        self.values: list[Real] = []
        self.inputs: dict[Value, int] = {}
        self.slots: dict[tuple[int, Staged], OuterSlot] = {}
        self.mirrors: list[Mirror] = []
        self.changed_lists: dict[ListType, tuple[str, int]] = {}  # with the line that does it
        self.compares_identity = False
        self.commit_log = CommitLog(self) if stage.memory.has_commit_log else None
        self.bulk = Bulk(self, decode)
        self.tensors: set[Value] = set()
        self.flags: dict[int, int] = {}  # for mixed state, the step of whether it is Python's now
        self._watched: set[tuple[int, str]] = set()
        self._immutables: dict[
            int, tuple[int, Staged]
        ] = {}  # as _origins, for tuples and frozensets
        self._objects: dict[
            int, tuple[int, Staged]
        ] = {}  # by a real object: its step, its stand-in
        self._origins: dict[int, int] = {}  # by what staged code holds: its step
        self._compared: dict[int, int] = {}  # by a real tuple that `is` has met: its step
        self._constants: dict[int, int] = {}
        self._lifted_constants: dict[int, Staged] = {}
        self._dynamic: set[int] = set()  # steps whose numbers are inputs from the start
        self._depth = 0

    # ---- What the rest of staging asks ----

    def argument(self, position: int, *, is_static: bool = False) -> Staged:
        step = self.step(Read.ARGUMENT, -1, position)
        if not is_static:
            self._dynamic.add(step)
        return self.lift(step)

    def constant(self, value: Real) -> Staged:
        if id(value) not in self._lifted_constants:
            self._lifted_constants[id(value)] = self.lift(self._constant_step(value))
        return self._lifted_constants[id(value)]

    def origin(self, staged: object) -> int | None:
        return self._origins.get(id(staged))

    def adopt(self, made: Staged, index: int) -> None:
        """Treat a new object as an old one from now on: results will find it at this index."""
        self._origins[id(made)] = index
        self.stage.record(made).is_outer = True

    def objects(self) -> list[int]:
        """Return the steps of the objects that have an identity; no two were the same."""
        return [*(step for step, _ in self._objects.values()), *self._compared.values()]

    def is_outer(self, holder: object) -> bool:
        return id(holder) in self._origins or isinstance(holder, (type, ModuleType))

    def load(self, holder: Staged, name: str) -> Staged:
        slot = self._slot(holder, name)
        slot.is_read = True
        return slot.cell.cell_contents

    def store(self, holder: Staged, name: str, value: Staged) -> None:
        slot = self._slot(holder, name)
        path, memory = self.paths[slot.step], self.stage.memory
        is_number = self.steps[slot.step].expect == Expect.EQUAL and input_type(slot.first)
        if is_number and path not in memory.inputs and path not in memory.pins:
            memory.inputs.add(path)  # it will differ at the next call
            raise Restart
        slot.stored_at = slot.stored_at or self.stage.user_line()
        self.stage.store(Location(slot.cell), value)
        if self.commit_log:
            self.commit_log.add(Target(slot.step, ITSELF), value)

    def note_change(self, holder: Staged, key: Staged = WHOLE) -> None:
        if self.commit_log:
            self.commit_log.note_change(holder, key)

    def scratch_list(self, item: Type, first: Real) -> tuple[int, Value]:
        """Add an input that is a new list of one item at each call. Return its step too."""
        step = self.step(Read.UNWRAP, self._constant_step((first,)), _SCRATCH)
        with self._at_top():
            return step, self.input(step, item._replace(depth=item.depth + 1))

    def attribute_names(self, holder: Staged) -> list[str]:
        real = self.values[self._origins[id(holder)]] if isinstance(holder, Derived) else holder
        if hasattr(real, "__dict__"):
            step = self.step(Read.ATTRIBUTE, self._origins[id(holder)], "__dict__")
            self._expect(step, Expect.KEYS, tuple(self.values[step]))
        stored = [name for owner, name in self.slots if owner == id(holder)]
        names = dict.fromkeys([*attributes_of(real), *stored])
        return [name for name in names if self.load(holder, name) is not UNBOUND]

    def member(self, cls: type, name: str) -> Staged:
        for base in cls.__mro__:
            if is_foreign(base) or is_eddys(base):
                found = vars(base).get(name, UNBOUND)
                if found is not UNBOUND and is_mutable_class(base):
                    self.watch(base, name)
            else:
                self.watch(base, "__mro__")
                found = self.load(base, name)
            if found is not UNBOUND:
                return found
        return UNBOUND

    def watch(self, holder: Staged, name: str) -> None:
        if (id(holder), name) not in self._watched:
            self._watched.add((id(holder), name))
            read = Read.ENTRY if type(holder) is dict else Read.ATTRIBUTE
            step = self.step(read, self._constant_step(holder), name)
            self._expect(step, Expect.IS, self.values[step])

    def require_same(self, staged: Staged) -> None:
        step = self.origin(staged)
        if step is not None and step >= 0 and self.values[step] is staged:
            self._expect(step, Expect.IS, staged)

    def are_one(self, a: Staged, b: Staged) -> bool:
        if id(a) not in self._immutables or id(b) not in self._immutables:
            return False
        first, second = (self._immutables[id(each)][0] for each in (a, b))
        if self.values[first] is self.values[second]:
            self.step(*self.steps[first][:3], Expect.SAME, second)
            return True
        for step in (first, second):
            earlier = self._compared.setdefault(id(self.values[step]), step)
            if earlier != step:
                self.step(*self.steps[step][:3], Expect.SAME, earlier)
        return False

    def require_quiet(self) -> None:
        variable = self._constant_step(guards.ERRSTATE)
        self.step(Read.UNWRAP, variable, _CONTEXT, Expect.QUIET, guards.DEFAULT_ERRSTATE)

    def result_of(self, compute: Callable[[], Real]) -> Staged:
        return self.lift(self.step(Read.UNWRAP, self._constant_step(compute), guards.CALL))

    def require_result(self, compute: Callable[[], Real]) -> None:
        step = self.step(Read.UNWRAP, self._constant_step(compute), guards.CALL)
        self._expect(step, Expect.IS, self.values[step])

    def needs_data(self, held: Staged, *, always: bool = False) -> None:
        step = self.origin(held)
        step = self._immutables.get(id(held), (None,))[0] if step is None else step
        if step is None or step < 0 or isinstance(held, StandIn) or type(held) not in CONTAINERS:
            return
        is_part_by_part = self.is_programs_argument(step) or not (always or self.commit_log)
        least = MANY_ITEMS if is_part_by_part else -1 if always else FEW_ITEMS
        if len(held) > least and self.bulk.admit(step, is_needed=always):
            self.stage.memory.data_sites.add(self.site_of(step))
            raise Restart

    def is_programs_argument(self, step: int) -> bool:
        while self.steps[step].parent >= 0:
            step = self.steps[step].parent
        return self.steps[step].read == Read.ARGUMENT and not self.commit_log

    def site_of(self, step: int) -> Site:
        """Name a container for what is learnt of it. Many that are alike are learnt of at once."""
        read, parent, _, _, _ = self.steps[step]
        if read != Read.ITEM or len(self.values[parent]) <= _FEW_SIBLINGS:
            return self.paths[step]
        return self.site_of(parent), frozenset(map(type, self.values[step]))

    def blind_steps(self) -> set[int]:
        """Return the steps of what is changed without a look at what it holds."""
        lists = [mirror for mirror in self.mirrors if isinstance(mirror.staged, List)]
        unread = {mirror.step for mirror in lists if not mirror.staged.list_type.find().is_read}
        return unread | {slot.step for slot in self.slots.values() if not slot.is_read}

    def fields(self, holder: Staged, *names: str) -> tuple[Staged, ...]:
        if self.origin(holder) is None:
            return tuple(getattr(holder, name) for name in names)
        return tuple(self.load(holder, name) for name in names)

    def function(self, function: FunctionType) -> tuple[Staged, Staged]:
        if self.origin(function) is None:
            self.constant(function)
        if self.origin(function) is None:  # a foreign one, of which only the identity is guarded
            self._function(self.step(Read.CONSTANT, -1, function), function)
        code = function.__code__
        positional = code.co_argcount and self.load(function, "__defaults__")
        named = code.co_kwonlyargcount and self.load(function, "__kwdefaults__")
        return positional or None, named or None

    def inputs_of(self, type: Type) -> list[int]:
        """Return the steps of the inputs of a type, or of lists of it."""
        return [step for ref, step in self.inputs.items() if ref.type._replace(depth=0) == type]

    def paths_of(self, sources: Sequence[Value] | None) -> set[Path]:
        return {self.paths[self.inputs[each]] for each in sources or () if each in self.inputs}

    def pin(self, sources: Sequence[Value]) -> None:
        paths = self.paths_of(sources)
        if paths - self.stage.memory.pins:
            self.stage.memory.pins |= paths
            raise Restart

    def note_list_change(self, list_type: ListType) -> None:
        self.changed_lists.setdefault(list_type, self.stage.user_line())

    def note_leaving(self, pattern: ListOf | PyTree) -> None:
        self.bulk.note_leaving(pattern)

    def changed_at(self, step: int) -> tuple[str, int]:
        """Return the line that first changes what a step read."""
        lines = [slot.stored_at for slot in self.slots.values() if slot.step == step]
        for staged in (mirror.staged for mirror in self.mirrors if mirror.step == step):
            if isinstance(staged, List):
                own = staged.list_type.find()
                lines += [line for each, line in self.changed_lists.items() if each.find() is own]
            else:
                lines.append(self.stage.record(staged).changed_at)
        return next(filter(None, lines), self.stage.definition)

    def has_changed(self) -> bool:
        mirrors = (mirror for mirror in self.mirrors if not isinstance(mirror.staged, List))
        return bool(self.changed_slots()) or any(map(self._has_changed, mirrors))

    def changed_slots(self) -> list[OuterSlot]:
        stored = (slot for slot in self.slots.values() if slot.stored_at)
        return [slot for slot in stored if slot.cell.cell_contents is not slot.first]

    def changed_mirrors(self) -> list[Mirror]:
        return [mirror for mirror in self.mirrors if self._has_changed(mirror)]

    def _has_changed(self, mirror: Mirror) -> bool:
        if isinstance(mirror.staged, List):
            return mirror.staged.list_type.find() in {each.find() for each in self.changed_lists}
        return _contents(mirror.staged) != mirror.first[0]

    # ---- Steps ----

    def step(
        self,
        read: Read,
        parent: int,
        key: Real,
        expect: Expect = Expect.ANYTHING,
        expected: Real = None,
    ) -> int:
        self.values.append(take_step(read, parent, key, self.arguments, self.values))
        self.steps.append(Step(read, parent, key, expect, expected))
        by_identity = read in (Read.CONSTANT, Read.UNWRAP)
        self.paths.append(
            (self.paths[parent] if parent >= 0 else read, id(key) if by_identity else key)
        )
        if parent in self._dynamic:
            holder = self.values[parent]
            if read != Read.ATTRIBUTE or dataclasses.is_dataclass(holder):
                self._dynamic.add(len(self.steps) - 1)
        return len(self.steps) - 1

    def _expect(self, step: int, expect: Expect, expected: Real) -> None:
        self.steps[step] = self.steps[step]._replace(expect=expect, expected=expected)

    def _constant_step(self, value: Real) -> int:
        if id(value) not in self._constants:
            self._constants[id(value)] = self.step(Read.CONSTANT, -1, value)
        return self._constants[id(value)]

    def _slot(self, holder: Staged, name: str) -> OuterSlot:
        holder = vars(holder) if isinstance(holder, ModuleType) else holder
        if (id(holder), name) not in self.slots:
            if isinstance(holder, type):
                namespace = self.step(Read.ATTRIBUTE, self._constant_step(holder), "__dict__")
                step = self.step(Read.ENTRY, namespace, name)
            elif type(holder) is dict:
                step = self.step(Read.ENTRY, self._constant_step(holder), name)
            else:
                origin = self.origin(holder)
                origin = self._constant_step(holder) if origin is None else origin
                step = self.step(Read.ATTRIBUTE, origin, name)
            first = self.lift(step)
            self.slots[id(holder), name] = OuterSlot(step, first, CellType(first))
        return self.slots[id(holder), name]

    # ---- From real values to what staged code holds ----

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
                self.step(Read.UNWRAP, step, _CONTENTS if is_derived else _AS_DICT)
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

    def input(self, step: int, type: Type, sizes: Sequence[int] | None = None) -> Value:
        parameter = self.stage.builder.parameter(type, None, sizes)
        self.inputs[parameter] = step
        return parameter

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

    def varies(self, step: int) -> bool:
        return step in self._dynamic or self.paths[step] in self.stage.memory.inputs

    def _container(self, step: int, real: Real) -> Staged:
        """Return None for what is neither data nor a list, dict or set."""
        path, memory, bulk = self.paths[step], self.stage.memory, self.bulk
        if type(real) is list and path in memory.inputs - memory.read_lists and self.commit_log:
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
        self.mirrors.append(Mirror(step, staged, (_contents(staged), staged.copy())))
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


def capture_of(stage: Stage) -> Capture:
    """Return all of a stage's capture, for the layers that may know more than `Outside`."""
    assert isinstance(stage.capture, Capture)
    return stage.capture


def _is_input(list_type: ListType, real: list[Real]) -> bool:
    """Tell whether a program can take a list as it is."""
    item = list_type.find().item
    return isinstance(item, Slot) and set(map(input_type, real)) <= {item.type}


def _is_bound_to_state(value: Real) -> bool:
    return isinstance(value, BuiltinFunctionType) and (
        isinstance(value.__self__, (list, dict, set, np.ndarray))
        or adapters.adapter_for(value.__self__) is not None
    )


def _contents(mirror: Staged) -> Hashable:
    """Return what differs once a container has changed. Its parts must be kept alive."""
    if type(mirror) is set:
        return frozenset(mirror)
    keys, parts = take_apart(mirror)
    return keys, tuple(map(id, parts))


def _refuse_dtype(dtype: np.dtype[Any]) -> NoReturn:
    refuse(f"eddy has no {dtype} values", "use bools, integers, floats or complex numbers")
