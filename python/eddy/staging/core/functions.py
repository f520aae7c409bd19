"""Stages a Python function as a function of the IR, where inlining it would not end or not pay.

A recursive one is staged to a fixed point, as a loop is. An argument becomes a parameter once a
call passes something else for it. A location that the function changes is passed in and out.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from types import CodeType

from eddy._core import Builder, Value
from eddy.errors import TranslationError
from eddy.staging.core import objects
from eddy.staging.core.cells import Cell, Store, Watch
from eddy.staging.core.control import DEAD, check_keys, staging_errors
from eddy.staging.core.joins import Join
from eddy.staging.core.loops import MOST_PASSES
from eddy.staging.core.patterns import NOTHING, Pattern, general, identity, placeholders, types_of
from eddy.staging.core.refusals import is_hopeless, note_callers
from eddy.staging.core.stage import (
    CONTROL_FILES,
    Frame,
    Location,
    Record,
    Restart,
    Unreachable,
    current,
    refuse,
)
from eddy.staging.core.standins import NUMBER_TYPES, StandIn
from eddy.staging.core.types import Staged

CONTROL_FILES.add(sys._getframe().f_code.co_filename)

Run = Callable[[Sequence[Staged]], Staged]  # the body, given a value for each parameter


class _Passing(Join):
    """Copies a caller's objects, which it goes on using."""

    def replace(self, value: Staged) -> Record:
        return objects.supersede(value, for_good=False)


def _is_same(a: Staged, b: Staged) -> bool:
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and all(map(_is_same, a, b))
    if type(a) is dict and type(b) is dict and not a and not b:  # of **kwargs
        return a is b or id(b) not in current().records
    return a is b or (
        not isinstance(a, (StandIn, tuple))
        and not isinstance(b, (StandIn, tuple))
        and identity(a) == identity(b)
    )


class _SharedCells(Watch):
    """Cells that all frames of a recursion share, since a call that fails passes nothing out."""

    def __init__(self, function: Function) -> None:
        super().__init__(function.frame, current().builder.block, ())
        self.function = function
        self.stores = {at: Store(pattern, self.home) for at, pattern in function.carried.items()}
        self.cells = {location: Cell(location) for location in self.stores}

    def add(self, location: Location) -> None:
        """One that changes only on the way to a failure has to be carried too."""
        is_new = location not in self.function.carried
        if is_new and not current().is_local(location.holder, self.body):
            check_keys([location])
            self.function.carry(location, location.get())

    @contextmanager
    def watching(self) -> Iterator[None]:
        stage = current()
        for location, cell in self.cells.items():
            self._write(cell, location.get())
        stage.watches.append(self)
        try:
            yield
        finally:
            stage.watches.remove(self)

    def _write(self, cell: Cell, value: Staged) -> None:
        store = self.stores[cell.location]
        self.function.carry(cell.location, value)
        if self.function.carried[cell.location] == store.pattern:  # or else it is staged again
            store.write(value)

    def restore(self, skipped: Collection[Location] = ()) -> None:
        for location, store in self.stores.items():
            if location not in skipped:
                current().store(location, store.read())


class Function:
    frame: Frame
    handle: Value

    def __init__(self, code: CodeType, run: Run, arguments: Sequence[Staged]) -> None:
        self.code, self.run, self.arguments = code, run, arguments
        self.parameters: dict[int, Pattern] = {}  # by position; the rest is the same at every call
        self.sizes: list[Sequence[int] | None] = []  # of its IR parameters, where all calls agree
        self.carried: dict[Location, Pattern] = {}
        self.result: Pattern = NOTHING
        self.returns = self.has_grown = self.is_finished = False
        self.catches_itself = False  # it calls itself within a try
        self.failures: set[str] = set()
        self.calls = 0  # staged so far
        self.copies = Join()  # gathers all that is copied on the way in or out

    def unroll(self, reason: TranslationError) -> None:
        """Start again with the function inlined; return if it cannot be."""
        memory = current().memory
        if self.code not in memory.endless and not is_hopeless(reason):
            memory.unrolled[self.code] = reason
            memory.lists.clear()
            raise Restart

    def define(self) -> None:
        stage = current()
        superseded = set(stage.frames[-1].superseded)
        try:
            for _ in range(MOST_PASSES):
                stage.frames[-1].superseded = set(superseded)
                if self._stage_body():
                    break
            else:
                refuse(
                    f"the types in {self.code.co_name} never settle",
                    "keep them the same in every call",
                )
        except TranslationError as error:
            note_callers(error)
            self.unroll(error)
            raise
        self.handle = stage.build(Builder.function, self.frame.block, self.code.co_name)
        self.is_finished = True
        stage.absorb(self.frame)

    def _stage_body(self) -> bool:
        """Return whether all that it assumed has held."""
        stage = current()
        frame = self.frame = stage.new_frame()
        frame.function, self.has_grown = self, False
        join = self.copies = Join(within=frame)
        self.handle = stage.builder.argument(frame.block, NUMBER_TYPES[int])
        sizes = iter(self.sizes)

        def parameter(pattern: Pattern) -> Staged:
            refs = [
                stage.builder.argument(frame.block, t, next(sizes, None)) for t in types_of(pattern)
            ]
            return join.rebuild(pattern, iter(refs))

        cells = _SharedCells(self) if self.catches_itself else None
        with stage.inside(frame):
            values = list(self.arguments)
            for position, pattern in self.parameters.items():
                values[position] = parameter(pattern)
            for location, pattern in self.carried.items():
                stage.store(location, parameter(pattern))
            with cells.watching() if cells else nullcontext():
                stage.save(is_known=True)
                outcome = staging_errors(lambda: self.run(values))
            if outcome is not DEAD:
                self._carry_changes()
                self.result = self._widened(self.result, join.describe(outcome))
                self.has_grown |= not self.returns and self._is_recursive()
                self.returns = True
            failures = stage.builder.failures(None)
            self.has_grown |= (
                bool(stage.memory.guarded and failures - self.failures) and self._is_recursive()
            )
            self.failures |= failures
            if self.has_grown and (self._is_recursive() or self.carried):
                return False
            pairs = [(self.result, outcome), *((p, at.get()) for at, p in self.carried.items())]
            refs = [placeholders(p) if outcome is DEAD else join.flatten(p, v) for p, v in pairs]
            stage.builder.yields(frame.block, [ref for some in refs for ref in some])
        return True

    def _is_recursive(self) -> bool:
        return self.code in current().memory.called

    def _widened(self, known: Pattern, found: Pattern) -> Pattern:
        widened = self.copies.join(known, found)
        self.has_grown |= widened != known
        return widened

    def _carry_changes(self) -> None:
        """Find the locations from outside that have changed since the function was entered."""
        stage = current()
        frames = stage.frames[stage.frames.index(self.frame) :]
        befores: dict[Location, Staged] = {}
        for frame in reversed(frames):
            befores.update(frame.before)
        for location, before in befores.items():
            is_changed = location in self.carried or location.get() is not before
            if is_changed and not stage.is_local(location.holder, self.frame):
                check_keys([location])
                if location not in self.carried:
                    self.carry(location, before)
                self.carry(location, location.get())

    def carry(self, location: Location, value: Staged) -> None:
        """Pass a location in and out, with room for a value that it has."""
        if location not in self.carried:
            self.carried[location], self.has_grown = general(self.copies.describe(value)), True
        self.carried[location] = self._widened(self.carried[location], self.copies.describe(value))

    def _note_call(self, arguments: Sequence[Staged]) -> None:
        """Widen the parameters for a call from within the function."""
        stage = current()
        for position, (first, given) in enumerate(zip(self.arguments, arguments, strict=True)):
            if position not in self.parameters and not _is_same(first, given):
                self.parameters[position], self.has_grown = self.copies.describe(first), True
            if position in self.parameters:
                found = self.copies.describe(given)
                self.parameters[position] = self._widened(self.parameters[position], found)
        self._carry_changes()
        if any(watch.body.serial > self.frame.serial for watch in stage.watches):
            self.has_grown |= not self.catches_itself
            self.catches_itself = True

    def call(self, arguments: Sequence[Staged]) -> Staged:
        stage, passing = current(), _Passing()
        self.calls += 1
        if not self.is_finished:
            try:
                self._note_call(arguments)
            except TranslationError as error:  # the levels of a tree of objects, say
                self.unroll(error)
                raise
        pairs = [(pattern, arguments[position]) for position, pattern in self.parameters.items()]
        refs = [ref for pair in pairs for ref in passing.flatten(*pair)]
        self.copies.originals += passing.originals
        refs += [ref for at, p in self.carried.items() for ref in self.copies.flatten(p, at.get())]
        patterns = [self.result, *self.carried.values()]
        types = [type for pattern in patterns for type in types_of(pattern)]
        stage.trace(self.code.co_name, *types)
        results = iter(stage.build(Builder.call, [self.handle, *refs], types))
        if not self.returns:
            raise Unreachable
        result, *values = (self.copies.rebuild(pattern, results) for pattern in patterns)
        for location, value in zip(self.carried, values, strict=True):
            stage.store(location, value)
        stage.save(is_known=True)
        if self.is_finished:
            self.copies.link_copies()
        return result


def call_recursive(
    callee: Hashable, code: CodeType, run: Run, arguments: Sequence[Staged]
) -> Staged:
    stage = current()
    if callee in stage.functions:
        return stage.functions[callee].call(arguments)
    function = stage.functions[callee] = Function(code, run, arguments)
    try:
        function.define()
    finally:
        del stage.functions[callee]
    return function.call(arguments)


@contextmanager
def at_top() -> Iterator[None]:
    """Stage in the program's own block, in front of all that is still open."""
    stage = current()
    frames, block, watches = stage.frames, stage.builder.block, stage.watches
    stage.frames, stage.builder.block, stage.watches = frames[:1], stage.builder.body, []
    try:
        yield
    finally:
        stage.frames, stage.builder.block, stage.watches = frames, block, watches
