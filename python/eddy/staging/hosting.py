"""Makes the callbacks of one run, and keeps Python's objects in step with it.

A run works on copies of the outer numbers and containers that it uses. While a callback lasts, the
stores that the run has made so far are *published* from its commit log. They are then taken back,
so that the run's end finds the objects as it left them. A change that the function makes to what
the run has a copy of cannot reach the run, so it is detected, and raises.
"""

from __future__ import annotations

import contextlib
import gc
import operator
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from types import CellType, FunctionType
from typing import TYPE_CHECKING, NoReturn, Self

import numpy as np

from eddy import _core
from eddy.base import reports
from eddy.errors import TranslationError
from eddy.staging.callbacks import Callback, Example, Nest, kinds_of
from eddy.staging.core.pytrees import is_plain_instance, take_apart
from eddy.staging.core.stage import UNBOUND, Location
from eddy.staging.core.types import Real
from eddy.staging.model.memos import Miss
from eddy.staging.outer import guards, results
from eddy.staging.outer.commit_log import ADDED, ITSELF, LogEntry
from eddy.staging.outer.guards import Expect, Read
from eddy.staging.outer.results import Template
from eddy.staging.outer.schemas import Encoder, Encoding

if TYPE_CHECKING:
    from eddy.staging.driver import Execute, StagedFunction

Change = tuple[list[Real], tuple[Real, ...], list[Real]]  # a list, and its items at first and now

_MIRRORED = (Expect.LENGTH, Expect.KEYS, Expect.LIST)
_CONTAINERS = (list, set, deque)

# ---- What an object holds ----


def _contents(held: Real) -> list[Real]:
    if isinstance(held, dict):
        return [*held, *held.values()]
    if isinstance(held, _CONTAINERS):
        return list(held)
    if isinstance(held, CellType):
        return [Location(held).get()]
    if isinstance(held, np.ndarray):
        return [held.shape, held.dtype]
    if not is_plain_instance(held):
        return []
    names, parts = take_apart(held)
    return [*names, *parts]


def _are_same(before: list[Real], after: list[Real]) -> bool:
    return len(before) == len(after) and (
        all(map(operator.is_, before, after)) or all(map(_core.is_same_value, before, after))
    )


def _restore(held: Real, contents: list[Real]) -> None:
    if isinstance(held, _CONTAINERS):
        held.clear()
        (held.update if isinstance(held, set) else held.extend)(contents)
        return
    count = len(contents) // 2
    entries = dict(zip(contents[:count], contents[count:], strict=True))
    if isinstance(held, dict):
        held.clear()
        for key, value in entries.items():  # a Counter's update would add
            held[key] = value
    elif is_plain_instance(held):
        for name in (*take_apart(held)[0], *entries):
            Location(held, name).set(entries.get(name, UNBOUND))


class _Builder(results.Builder):
    """Keeps the mutable objects that it makes, which are copies of the program's own."""

    def __init__(self, values: list[Real]) -> None:
        super().__init__(values)
        self.made: list[Real] = []

    def build(self, template: Template, results: Iterator[Real]) -> Real:
        built = super().build(template, results)
        if template[0] == "constant" and type(built) is set:
            self.made.append(built)
        return built

    def build_anew(self, template: Template, results: Iterator[Real]) -> Real:
        built = super().build_anew(template, results)
        is_mutable = isinstance(built, (*_CONTAINERS, dict, CellType, FunctionType))
        if is_mutable or is_plain_instance(built):
            self.made.append(built)
        return built


# ---- One run ----


class Loans(contextlib.ExitStack):
    """What adapters have lent to a run, such as the states of generators."""

    def __init__(
        self, lend: Callable[[], Sequence[contextlib.AbstractContextManager[None]]]
    ) -> None:
        super().__init__()
        self.lend = lend

    def __enter__(self) -> Self:
        self.loans = self.lend()
        with contextlib.ExitStack() as entered:
            for loan in self.loans:
                entered.enter_context(loan)
            self.push(entered.pop_all())
        return self

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self.close()
        try:
            yield
        finally:
            self.__enter__()


class Host:
    def __init__(self, staged: StagedFunction, values: list[Real], loans: Loans) -> None:
        self.staged, self.values, self.loans = staged, values, loans
        self.delivered: dict[LogEntry, int] = {}  # how many items of each log
        self.reads: list[int] = []  # steps that are taken again, to see whether they have changed
        self.containers: list[tuple[int, Real]] = []  # those that the run has copies of
        # A generator's loan is taken again after each callback, which may therefore draw from it.
        lenders = {id(loan.owner) for loan in loans.loans if hasattr(loan, "owner")}
        for index, (read, parent, key, expect, _) in enumerate(staged.steps):
            if read in (Read.ENTRY, Read.ATTRIBUTE) and key != "__dict__" or guards.is_call(key):
                self.reads.append(index)
            if isinstance(key, Encoder):
                self.containers += [(parent, one) for one in values[index][Encoding.EVERYTHING]]
            elif read == Read.UNWRAP and isinstance(values[parent], (list, dict)):
                self.containers += [(parent, values[parent])]  # a subclass, whose copy the run has
            if expect in _MIRRORED:
                at = parent if read == Read.UNWRAP and not guards.is_call(key) else index
                if not isinstance(values[at], tuple) and id(values[at]) not in lenders:
                    self.containers.append((at, values[at]))

    def hosting(self, execute: Execute) -> Execute:
        def run(*inputs: Real) -> Sequence[Real]:
            token = reports.host.set(self._call_back)
            try:
                return execute(*inputs)
            finally:
                reports.host.reset(token)
                for entry, count in self.delivered.items():
                    for at in entry.columns:
                        del self.values[at][0][:count]

        return run

    def _call_back(self, name: str, flat: Sequence[Real], changes: Sequence[Change]) -> list[Real]:
        callback = self.staged.callbacks[int(name)]
        with contextlib.ExitStack() as stack:
            builder = self.publish(stack, changes)
            published = len(builder.made)
            function, *args = builder.build(callback.template, iter(flat))
            arrays = [value for value in flat if isinstance(value, np.ndarray)]
            stack.enter_context(self.loans.paused())
            if callback.is_sealed:
                self._seal(arrays, stack)
            if callback.filters:
                stack.enter_context(callback.filters.applied())
            copies = [
                one
                for one in builder.made[published:]
                if not callback.may_keep or isinstance(one, FunctionType)
            ]
            check = self.watch(callback, [*builder.made, *arrays])
            counts = list(map(sys.getrefcount, copies))
            try:
                found: list[Real] = [False]
                _flatten(function(*args), callback.example, callback, "the result", found)
            finally:
                check()  # the program may catch what the function raises
            _check_not_kept(callback, copies, counts)
        return [_copied(one) for one in found] if callback.is_sealed else found

    def publish(self, stack: contextlib.ExitStack, changes: Sequence[Change] = ()) -> _Builder:
        staged, values, builder = self.staged, self.values, _Builder(self.values)

        def save(held: Real) -> None:
            stack.callback(_restore, held, _contents(held))

        for target, first, now in changes:
            save(target)
            _core.merge_list(target, list(first), now)
        for each in staged.objects:
            for held in values[each.step][Encoding.EVERYTHING] if each.may_change else ():
                save(held)
        staged.merge_objects(builder)
        for entry in staged.commit_log(values) if staged.commit_log else ():
            step, key = entry.target
            if key is ADDED and self.extend_log(entry):
                continue
            if key is ITSELF:
                stack.callback(staged.put_back, step, values)
            else:
                save(values[step])
            staged.deliver(entry, builder)
        return builder

    def extend_log(self, entry: LogEntry) -> bool:
        """Items that cannot change are delivered for good, so the function may append its own."""
        columns, done = [self.values[at][0] for at in entry.columns], self.delivered.get(entry, 0)
        if any(type(item) is list for column in columns for item in column[:1]):
            self.containers += [(entry.target.step, self.values[entry.target.step])] * (
                entry not in self.delivered
            )
            self.delivered[entry] = 0
            return False
        new = results.build(entry.template, (column[done:] for column in columns), self.values)
        self.values[entry.target.step].extend(new)
        self.delivered[entry] = done + len(new)
        return True

    def _seal(self, given: list[Real], stack: contextlib.ExitStack) -> None:
        """Make arrays read-only. A view can be made writable again only after its base."""
        inputs = map(self.values.__getitem__, self.staged.inputs)
        arrays = [*given, *(one for one in inputs if isinstance(one, np.ndarray))]
        for array in sorted(arrays, key=lambda one: not isinstance(one.base, np.ndarray)):
            base = array.base if isinstance(array.base, np.ndarray) else array
            if array.flags.writeable and base.flags.writeable:
                array.setflags(write=False)
                stack.callback(array.setflags, write=True)

    def _read_again(self) -> list[Real]:
        steps = map(self.staged.steps.__getitem__, self.reads)
        return [_core.take_step(step.read, self.values[step.parent], step.key) for step in steps]

    def watch(self, callback: Callback | Miss, made: list[Real]) -> Callable[[], None]:
        """Return a function that raises if anything has changed of which the run has a copy."""
        read, own = self._read_again(), list(map(_contents, made))
        outer = [_contents(held) for _, held in self.containers]

        def check() -> None:
            if not _are_same(read, now := self._read_again()):
                pairs = zip(self.reads, read, now, strict=True)
                self._refuse(callback, next(at for at, a, b in pairs if not _are_same([a], [b])))
            for (step, held), before in zip(self.containers, outer, strict=True):
                if not _are_same(before, _contents(held)):
                    self._refuse(callback, step)
            for held, before in zip(made, own, strict=True):
                if not _are_same(before, _contents(held)):
                    raise TranslationError(
                        f"this callback changes {_described(held)} of the compiled function, which"
                        " cannot see that; return the new value, or store into an array",
                        *callback.where,
                    )

        return check

    def _refuse(self, callback: Callback | Miss, step: int) -> NoReturn:
        name = guards.describe(self.staged.steps, step, self.staged.names)
        raise TranslationError(
            f"this callback changes {f'`{name}`' if name else 'a value'}, which the compiled"
            " function uses too, and has a copy of; return the new value, or keep it in an array",
            *callback.where,
        )


def _described(held: Real) -> str:
    if isinstance(held, np.ndarray):
        return "the shape of an array"
    return "a variable" if isinstance(held, CellType) else f"a {type(held).__name__}"


def _check_not_kept(callback: Callback, copies: list[Real], counts: list[int]) -> None:
    for is_last in (False, True):
        now = list(map(sys.getrefcount, copies))
        kept = [at for at, count in enumerate(counts) if now[at] > count]
        if kept and is_last:
            raise TranslationError(
                f"this callback keeps {_described(copies[kept[0]])} that the compiled function may"
                " go on changing; have it keep a copy",
                *callback.where,
            )
        if not kept:
            return
        gc.collect()


# ---- Results ----


def _copied(value: Real) -> Real:
    return value.copy("K") if isinstance(value, np.ndarray) else value


def _flatten(value: Real, example: Example, callback: Callback, name: str, out: list[Real]) -> None:
    def mismatch(wanted: str) -> NoReturn:
        message = f"{name} of this callback is {_shown(value)}, but its example is {wanted}"
        raise reports.failure("TypeError", message, *callback.where)

    if example is None:
        if value is not None and not callback.is_discarded:
            mismatch("None; give one as `result`")
    elif isinstance(example, Nest):
        keys, parts = take_apart(value) if type(value) is example.cls else ((), ())
        if keys != example.keys or len(parts) != len(example.parts):
            mismatch(_shown_nest(example.cls, example.keys, len(example.parts)))
        for key, part, own in zip(keys or range(len(parts)), parts, example.parts, strict=True):
            _flatten(part, own, callback, f"item {key!r} of {name}", out)
    else:
        kinds, found = kinds_of(example), guards.input_type(value)
        if found not in kinds or (isinstance(value, np.ndarray) and not value.dtype.isnative):
            mismatch(_shown_type(example))
        if len(kinds) > 1:
            out.append(kinds.index(found))
            value = np.asarray(value) if example.kind == _core.ARRAY else example.dtype.type(value)
        out.append(
            value.copy() if isinstance(value, np.ndarray) and not value.flags.aligned else value
        )


def _shown_nest(cls: type, keys: Real, count: int) -> str:
    return f"a {cls.__name__} " + (f"of {count} items" if keys is None else f"with the keys {keys}")


def _shown_type(type: _core.Type) -> str:
    is_array = type.kind == _core.ARRAY
    return f"a {type.rank}-d array of {type.dtype}" if is_array else f"a number of {type.dtype}"


def _shown(value: Real) -> str:
    if type(value) is np.ndarray:
        return f"a {value.ndim}-d array of {value.dtype}"
    if isinstance(value, (tuple, list, dict)):
        return _shown_nest(type(value), take_apart(value)[0], len(value))
    found = guards.input_type(value)
    return _shown_type(found) if found else f"of type {type(value).__name__}"
