"""Stages a recorded program. Each variable is a place that staging's journal follows, so that
branches and loops join and carry variables just as they do those of a Python function.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from eddy._core import Value
from eddy.paddle._base.kernels import apart_from, xp
from eddy.paddle._base.lod import WrongLevels, data_of, on_data
from eddy.paddle._base.tensors import with_sizes
from eddy.paddle._program.passing import stage_with_lod
from eddy.paddle._program.program import Block, Operation, Variable
from eddy.staging import (
    NOTHING,
    NUMBER_TYPES,
    UNBOUND,
    Array,
    List,
    ListType,
    Location,
    NeedsConstant,
    Slot,
    bound,
    branch,
    check,
    current,
    distribute,
    each,
    emit,
    extend,
    lists,
    loop,
    relabel,
)


class StagedArray(NamedTuple):
    """A tensor array. A slot that a write has skipped holds any item, and is not `written`."""

    items: List
    written: List

    def whole(self) -> List:
        flags = emit("list_copy", self.written.columns[0])
        check(xp.all(flags), IndexError, "a slot of the array has not been written")
        return self.items


def new_array(key: Any) -> StagedArray:
    known = current().memory.lists
    items = known.setdefault(("items", key), ListType(NOTHING))
    flags = known.setdefault("flags", ListType(Slot(NUMBER_TYPES[bool])))
    return StagedArray(lists.run_time_list(items), lists.run_time_list(flags))


class _Cells:
    pass


@dataclass
class Level:
    """A block being staged, with what gradients need to know of it."""

    block: Block
    start: Value  # marks
    end: Value | None
    entry: dict[str, Any]  # the outer variables that it reads, as it found them
    is_loop: bool
    cells: _Cells = field(default_factory=_Cells)
    firsts: dict[str, Any] = field(default_factory=dict)  # what its variables first held


def mark() -> Value:
    return current().builder.constant(0)


def _recomputed(block: Block) -> set[str]:
    """Return the persistables that a run computes before it reads them. What an earlier run left
    in one is not its first value.
    """
    seen, found = set[str](), set()
    for operation in block.ops:
        seen.update(operation.inputs)
        for name in set(operation.outputs) - seen:
            variable = block.vars[name]
            overwrites = operation.has_effect and operation.call is None
            is_kept = overwrites and (operation.blocks or variable.stop_gradient)
            if variable.persistable and not is_kept:
                found.add(name)
        seen.update(operation.outputs)
    return found


class Replay:
    def __init__(self, block: Block, inputs: dict[str, Any], wanted: Iterable[str]) -> None:
        self.levels: list[Level] = []
        self.needed = {*wanted, *(name for op in block.walk() for name in op.inputs)}
        stale = _recomputed(block)
        self._enter(block, {}, False).firsts.update(
            {name: value for name, value in inputs.items() if name not in stale}
        )
        for name, value in inputs.items():
            self.write(name, value)
        self._run_operations()

    def _level_of(self, name: str) -> Level:
        return next(level for level in reversed(self.levels) if name in level.block.vars)

    def variable(self, name: str) -> Variable:
        return self._level_of(name).block.vars[name]

    def location(self, name: str) -> Location:
        return Location(self._level_of(name).cells, name)

    def read(self, name: str) -> Any:
        variable = self.variable(name)
        way_out = "write to it first"
        if variable.is_data or variable.persistable:
            way_out = "feed it" if variable.is_data else "run the startup program first"
        return bound(self.location(name).get(), ValueError, f"{name} has no value; {way_out}")

    def rows(self, name: str) -> Any:
        """Read a variable without its LoD."""
        return relabel(self.read(name), data_of)

    def write(self, name: str, value: Any) -> None:
        current().store(self.location(name), value)

    def take(self, operation: Operation) -> list[Any]:
        return [self.read(name) for name in operation.inputs]

    def give(self, operation: Operation, values: Sequence[Any]) -> None:
        for name, value in zip(operation.outputs, values, strict=True):
            self.write(name, value)

    def _enter(self, block: Block, entry: dict[str, Any], is_loop: bool) -> Level:
        self.levels.append(Level(block, mark(), None, entry, is_loop))
        current().record(self.levels[-1].cells)
        return self.levels[-1]

    def run(self, operation: Operation, index: int = 0, is_loop: bool = False) -> None:
        """Stage one of an operation's blocks."""
        entry = {name: self.location(name).get() for name in operation.inputs}
        self._enter(operation.blocks[index], entry, is_loop)
        try:
            self._run_operations()
        finally:
            self.levels.pop()
        current().definition = operation.where

    def _run_operations(self) -> None:
        level = self.levels[-1]
        for operation in level.block.ops:
            current().definition = operation.where
            level.end = mark() if operation.blocks else None
            operation.action(self, operation)
            for name in operation.outputs:
                if name in level.block.vars and name not in level.firsts:
                    self._note_first(level, level.block.vars[name])

    def _note_first(self, level: Level, variable: Variable) -> None:
        value = self.location(variable.name).get()
        program = level.block.program
        is_stopped = variable.stop_gradient and variable.name not in program.crossed
        if is_stopped or variable.name in program.blocked:
            value = on_data(_without_gradient, value)
            self.write(variable.name, value)
        if value is not UNBOUND:
            level.firsts[variable.name] = value


def _without_gradient(value: Any) -> Any:
    is_float = isinstance(value, Array) and value.dtype.kind == "f"
    return emit("stop_gradient", value) if is_float else value


def _with_declared_sizes(value: Any, sizes: Sequence[int]) -> Any:
    def sized(x: Any) -> Any:
        fits = isinstance(x, Array) and x.ndim == len(sizes)
        return with_sizes(x, sizes, "the variable's shape") if fits else x

    return on_data(sized, value)


def stage_call(replay: Replay, operation: Operation) -> None:
    call = operation.call
    assert call is not None

    def compute(*values: Any) -> tuple[Any, ...]:
        operands = [v.whole() if isinstance(v, StagedArray) else v for v in values]
        try:
            results = stage_with_lod(call, operands)[0]
        except WrongLevels as error:  # only a built-in exception is given its line
            raise ValueError(str(error)) from None
        except NeedsConstant:  # within a loop, staging knows fewer sizes than recording did
            declared = (replay.variable(name).sizes for name in operation.inputs)
            results = stage_with_lod(call, list(map(_with_declared_sizes, operands, declared)))[0]
        # Each variable has a gradient of its own, and so needs a value of its own.
        return tuple(apart_from(values, results))

    replay.give(operation, distribute(compute, *replay.take(operation)))


def stage_writes(replay: Replay, operation: Operation) -> None:
    def written(name: str, value: Any) -> Any:
        if isinstance(value, StagedArray):
            made = new_array(name)
            for target, source in zip(made, value, strict=True):
                extend(target, source)
            return made
        # What outlives the run must not share memory with what was fed.
        is_kept = replay.variable(name).persistable
        return on_data(lambda x: emit("copy", x), value) if is_kept else value

    pairs = zip(operation.outputs, replay.take(operation), strict=True)
    replay.give(operation, [each(v, lambda one, n=n: written(n, one)) for n, v in pairs])  # type: ignore[misc]


def stage_branch(replay: Replay, operation: Operation) -> None:
    """The first input is the condition. There may be a second block, for when it is false."""
    branch(
        replay.rows(operation.inputs[0]),
        lambda: replay.run(operation),
        lambda: replay.run(operation, 1) if operation.blocks[1:] else None,
    )


def stage_loop(replay: Replay, operation: Operation) -> None:
    """The first input is the condition."""
    loop(
        lambda _: replay.run(operation, is_loop=True),
        condition=lambda _: replay.rows(operation.inputs[0]),
        stores=[replay.location(name) for name in operation.outputs],
    )
