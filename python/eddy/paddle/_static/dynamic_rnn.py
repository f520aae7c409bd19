"""DynamicRNN: a While over time, whose batch shrinks as its sequences, sorted by length, end."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from eddy.paddle._lod import ranks
from eddy.paddle._ops import creation
from eddy.paddle._ops.elementwise import clone, less_than
from eddy.paddle._program.program import Block, Variable, default_main_program
from eddy.paddle._program.recording import record_writes
from eddy.paddle._static.arrays import array_write, checked_array, create_array
from eddy.paddle._static.blocks import While, check_name
from eddy.paddle._static.rows import checked_variable


def lod_rank_table(x: Any, level: int = 0) -> Variable:
    table: Variable = ranks.lod_rank_table(checked_variable(x, "x"), level)
    table.is_rank_table = True
    return table


def _checked_table(table: Any) -> Variable:
    found = checked_variable(table, "a rank table")
    if not found.is_rank_table:
        raise TypeError(f"{found.name} is no rank table; make one with lod_rank_table")
    return found


def max_sequence_len(rank_table: Any) -> Any:
    return ranks.max_sequence_len(_checked_table(rank_table))


def shrink_memory(x: Any, i: Any, table: Any) -> Any:
    return ranks.shrink_memory(x, i, _checked_table(table))


def reorder_lod_tensor_by_rank(x: Any, rank_table: Any) -> Any:
    return ranks.reorder_lod_tensor_by_rank(x, _checked_table(rank_table))


def lod_tensor_to_array(x: Any, table: Any) -> Any:
    array, steps = create_array(checked_variable(x, "x").dtype), max_sequence_len(table)
    time = creation.full([1], 0, "int64")
    going = less_than(time, steps)
    with While(going).block():
        array_write(ranks.time_step(x, time, table), time, array)
        record_writes([going], [less_than(creation.increment(time), steps)])
    return array


def array_to_lod_tensor(x: Any, table: Any) -> Any:
    return ranks.array_to_lod_tensor(checked_array(x), _checked_table(table))


class DynamicRNN:
    def __init__(self, name: str | None = None) -> None:
        check_name(name)
        self._outside: Block | None = None  # while the block is open
        self._has_begun = self._is_done = False
        self._memories: dict[str, Variable] = {}  # by the name of what memory() returned
        self._updates: dict[str, Variable] = {}
        self._arrays: list[Variable] = []
        self.lod_rank_table: Variable | None = None
        self.outputs: list[Variable] = []

    @contextmanager
    def block(self) -> Iterator[None]:
        if self._has_begun:
            raise ValueError("a DynamicRNN has only one block")
        self._has_begun, outside = True, default_main_program().open_block
        with outside.program.inside(outside):
            self.step_idx, self.cond = creation.full([1], 0, "int64"), creation.full([1], False)
        with While(self.cond).block():
            self._outside = outside
            try:
                yield
            finally:
                self._outside = None
            table = self._table("the end of the block")
            if self._updates:
                cells = [self._memories[name] for name in self._updates]
                record_writes(cells, list(self._updates.values()))
            self._test(creation.increment(self.step_idx))
        self.outputs = [array_to_lod_tensor(array, table) for array in self._arrays]
        self._is_done = True

    def _test(self, time: Variable) -> None:
        record_writes([self.cond], [less_than(time, self.max_seq_len)])

    def _before_loop(self, method: str) -> AbstractContextManager[Block]:
        if self._outside is None:
            raise ValueError(f"{method}() must be called within rnn.block()")
        return self._outside.program.inside(self._outside)

    def _table(self, user: str, error: type[Exception] = ValueError) -> Variable:
        if self.lod_rank_table is None:
            raise error(f"a DynamicRNN needs a step_input() before {user}")
        return self.lod_rank_table

    def step_input(self, x: Any, level: int = 0) -> Any:
        """The first step input decides the level, the order and the lengths."""
        with self._before_loop("step_input"):
            checked_variable(x, "a step input")
            if self.lod_rank_table is None:
                self.lod_rank_table = lod_rank_table(x, level)
                self.max_seq_len = max_sequence_len(self.lod_rank_table)
                self._test(self.step_idx)
        return ranks.time_step(x, self.step_idx, self.lod_rank_table)

    def static_input(self, x: Any) -> Any:
        with self._before_loop("static_input"):
            checked_variable(x, "a static input")
            table = self._table("static_input()", RuntimeError)
            ordered = reorder_lod_tensor_by_rank(x, table)
        return shrink_memory(ordered, self.step_idx, table)

    def memory(
        self,
        init: Any = None,
        shape: Any = None,
        value: float = 0.0,
        need_reorder: bool = False,
        dtype: Any = "float32",
    ) -> Any:
        with self._before_loop("memory"):
            if init is not None:
                checked_variable(init, "init")
            if (init is None or shape is not None) and not isinstance(shape, (list, tuple)):
                raise TypeError("a memory needs either init, or a shape that is a list or a tuple")
            table = self._table("memory()")
            if init is None:
                cell = ranks.first_memory(table, shape, value, dtype)
            else:
                cell = reorder_lod_tensor_by_rank(init, table) if need_reorder else clone(init)
        made = shrink_memory(cell, self.step_idx, table)
        self._memories[made.name] = cell
        return made

    def update_memory(self, ex_mem: Any, new_mem: Any) -> None:
        with self._before_loop("update_memory"):
            name, new = (
                checked_variable(ex_mem, "ex_mem").name,
                checked_variable(new_mem, "new_mem"),
            )
        if name not in self._memories:
            raise ValueError(f"{name} is no memory of this DynamicRNN")
        self._updates[name] = new

    def output(self, *outputs: Any) -> None:
        for each in outputs:
            with self._before_loop("output"):
                self._arrays.append(create_array(checked_variable(each, "an output").dtype))
            array_write(each, self.step_idx, self._arrays[-1])

    def __call__(self) -> Any:
        if not self._is_done:
            raise ValueError("a DynamicRNN gives its outputs after its block")
        return self.outputs[0] if len(self.outputs) == 1 else self.outputs
