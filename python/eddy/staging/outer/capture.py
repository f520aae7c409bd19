"""Captures the arguments, and all else that is older than the call, as inputs and guards.

Staging never changes such things: lifting.py gives it stand-ins for them. Each attribute of an
instance, like each global and each cell of a closure, is kept in a slot. Every read leaves a step
for the guards, and whatever has changed in the end is written back after each run.
"""

from __future__ import annotations

from collections.abc import (
    Callable,
    Sequence,
)
from contextvars import ContextVar
from dataclasses import dataclass
from types import (
    CellType,
    FunctionType,
    ModuleType,
)

from eddy._core import ARRAY, Type, Value
from eddy.base import adapters
from eddy.errors import TranslationError
from eddy.staging.core.patterns import ListOf, PyTree
from eddy.staging.core.proxies import Derived
from eddy.staging.core.pytrees import attributes_of, is_mutable_class, is_plain_instance
from eddy.staging.core.stage import UNBOUND, Location, Restart, Stage, stored_attribute
from eddy.staging.core.standins import (
    List,
    ListType,
    StandIn,
    leaves,
)
from eddy.staging.core.types import Real, Staged
from eddy.staging.model.packages import is_eddys, is_foreign
from eddy.staging.outer import guards
from eddy.staging.outer.bulk import FEW_ITEMS, MANY_ITEMS, Decode
from eddy.staging.outer.commit_log import ITSELF, WHOLE, CommitLog, Target
from eddy.staging.outer.guards import ARRAY_CLASSES, Expect, Read, input_type
from eddy.staging.outer.lifting import Lifter, Mirror, contents
from eddy.staging.outer.schemas import CONTAINERS

# Of these only `unwrap` is used.
_SCRATCH = adapters.Adapter("scratch", callable, list, list)
_CONTEXT = adapters.Adapter("context", callable, ContextVar.get, list)


@dataclass(eq=False)
class OuterSlot:
    """An attribute, a global or a closure's cell."""

    step: int
    first: Staged
    cell: CellType
    is_read: bool = False
    stored_at: tuple[str, int] | None = None


class Capture(Lifter):
    """Implements `Outside`, which documents the methods that the lower layers call."""

    def __init__(
        self, stage: Stage, arguments: Sequence[Real] = (), decode: Decode | None = None
    ) -> None:
        super().__init__(stage, arguments, decode)
        self.commit_log = CommitLog(self) if stage.memory.has_commit_log else None
        self.slots: dict[tuple[int, Staged], OuterSlot] = {}
        self.compares_identity = False
        self._watched: set[tuple[int, str]] = set()
        self._compared: dict[int, int] = {}  # by a real tuple that `is` has met: its step

    def argument(self, position: int, *, is_static: bool = False) -> Staged:
        step = self.step(Read.ARGUMENT, -1, position)
        if not is_static:
            self._dynamic.add(step)
        return self.lift(step)

    def adopt(self, made: Staged, index: int) -> None:
        """Treat a new object as an old one from now on: results will find it at this index."""
        self._origins[id(made)] = index
        self.stage.record(made).is_outer = True

    def objects(self) -> list[int]:
        """Return the steps of the objects that have an identity; no two were the same."""
        steps = [*(step for step, _ in self._objects.values()), *self._compared.values()]
        dicts = {id(self.values[at]): at for at in steps if isinstance(self.values[at], dict)}
        holders = self._namespaces(dict(dicts))
        for at in holders if dicts or self.bulk.containers else ():
            is_dict = type(self.values[at]) is dict
            steps.append(at if is_dict else self.step(Read.ATTRIBUTE, at, "__dict__"))
        return steps

    def _namespaces(self, dicts: dict[int, int]) -> list[int]:
        """Return the steps of the slots' holders, whose dicts must not change in two ways.

        `dicts` has the step of each dict that is used as one, by its id.
        """
        slots = {self.steps[slot.step].parent: slot.step for slot in self.changed_slots()}
        changed = slots | {mirror.step: mirror.step for mirror in self.changed_mirrors()}
        found = []
        for at in dict.fromkeys(self.steps[slot.step].parent for slot in self.slots.values()):
            holder = self.values[at]
            names = holder if type(holder) is dict else stored_attribute(holder, "__dict__")
            if type(names) is not dict or not (names is holder or is_plain_instance(holder)):
                continue
            if id(names) not in dicts:
                found.append(dicts.setdefault(id(names), at))
            elif changes := [changed[one] for one in (at, dicts[id(names)]) if one in changed]:
                raise TranslationError(
                    "this changes an object's __dict__, which the function also uses as a dict or"
                    " through another object; use it in one way only",
                    *self.changed_at(changes[0]),
                )
        return found

    def is_own_namespace(self, holder: Staged) -> bool:
        step = self.origin(holder)
        if step is None or not isinstance(real := self.values[step], dict):
            return False
        is_own = stored_attribute(real, "__dict__") is real
        if is_own and (id(holder), "__dict__") not in self._watched:
            self._watched.add((id(holder), "__dict__"))
            self.step(Read.ATTRIBUTE, step, "__dict__", Expect.SAME, step)
        return is_own

    def is_outer(self, holder: object) -> bool:
        return id(holder) in self._origins or isinstance(holder, (type, ModuleType))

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

    def tuple_step(self, staged: Staged) -> int | None:
        is_followed = self.commit_log and self.stage.memory.has_host
        step = self._immutables.get(id(staged), (None,))[0] if is_followed else None
        return step if step is not None and isinstance(self.values[step], tuple) else None

    def are_one(self, a: Staged, b: Staged) -> bool:
        if id(a) not in self._immutables or id(b) not in self._immutables:
            return False
        first, second = (self._immutables[id(each)][0] for each in (a, b))
        if self.values[first] is self.values[second]:
            self.step(Read.ITSELF, first, None, Expect.SAME, second)
            return True
        for step in (first, second):
            earlier = self._compared.setdefault(id(self.values[step]), step)
            if earlier != step:
                self.step(Read.ITSELF, step, None, Expect.SAME, earlier)
        return False

    def require_quiet(self) -> None:
        variable = self._constant_step(guards.ERRSTATE)
        self.step(Read.UNWRAP, variable, _CONTEXT, Expect.QUIET, guards.DEFAULT_ERRSTATE)

    def require_writeable(self, written: Sequence[bool]) -> None:
        """NumPy tests the flag before the index. Only a read-only input pays for that."""
        memory = self.stage.memory
        for (ref, step), is_written in zip(self.inputs.items(), written, strict=True):
            if is_written and ref.type.kind == ARRAY and not memory.tests_flags:
                self.step(Read.ITSELF, step, None, Expect.WRITEABLE)
                arrays = (each for each in leaves(self.values[step]) if type(each) in ARRAY_CLASSES)
                if not all(array.flags.writeable for array in arrays):
                    memory.tests_flags = True
                    raise Restart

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

    # ---- What has changed ----

    def blind_steps(self) -> set[int]:
        """Return the steps of what is changed without a look at what it holds."""
        lists = [mirror for mirror in self.mirrors if isinstance(mirror.staged, List)]
        unread = {mirror.step for mirror in lists if not mirror.staged.list_type.find().is_read}
        return unread | {slot.step for slot in self.slots.values() if not slot.is_read}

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
        return contents(mirror.staged) != mirror.first[0]


def capture_of(stage: Stage) -> Capture:
    """Return all of a stage's capture, for the layers that may know more than `Outside`."""
    assert isinstance(stage.capture, Capture)
    return stage.capture
