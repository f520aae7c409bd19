"""Fluid's control flow over rows: IfElse splits a batch, and StaticRNN walks along time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from eddy.paddle._base.lod import Ragged, data_of
from eddy.paddle._lod.ranks import masked, merged, under_levels
from eddy.paddle._ops import creation, shapes
from eddy.paddle._ops.dispatch import Input, WithLoD, op
from eddy.paddle._ops.elementwise import UNARY, clone, less_than
from eddy.paddle._program.program import Block, Variable, default_main_program
from eddy.paddle._program.recording import record_writes
from eddy.paddle._static.arrays import array_write, create_array
from eddy.paddle._static.blocks import ConditionalBlock, While, check_name, checked_condition
from eddy.paddle._static.control import cond
from eddy.staging import check


def checked_variable(value: Any, role: str) -> Variable:
    if not isinstance(value, Variable):
        raise TypeError(f"{role} must be a Variable, not {type(value).__name__}")
    return value


def split_lod_tensor(input: Any, mask: Any, level: int = 0) -> tuple[Any, Any]:
    return masked(input, mask, level), masked(input, UNARY["logical_not"](mask), level)


def merge_lod_tensor(in_true: Any, in_false: Any, x: Any, mask: Any, level: int = 0) -> Any:
    """A side without rows is not read, since its block may not have run."""

    def with_false_rows() -> Any:
        return cond(mask.any(), lambda: merged(mask, in_true, in_false), lambda: in_false)

    found = cond(mask.all(), lambda: in_true, with_false_rows)
    return under_levels(found, x, level) if level else found


class IfElse:
    def __init__(self, cond: Any, name: str | None = None) -> None:
        check_name(name)
        self.cond = checked_condition(cond, "IfElse", is_single=False)
        self._outputs: dict[bool, list[Variable]] = {True: [], False: []}
        self._open: tuple[bool, Variable, Block] | None = None  # the side, its mask, the outside

    @contextmanager
    def _block(self, side: bool) -> Iterator[None]:
        if self._open:
            raise ValueError("the blocks of an IfElse cannot be within each other")
        mask = self.cond if side else UNARY["logical_not"](self.cond)
        outside = default_main_program().open_block
        with ConditionalBlock([mask.any()], is_scalar_condition=True).block():
            self._open = side, mask, outside
            try:
                yield
            finally:
                self._open = None
        if not self._outputs[side]:
            raise ValueError("a block of an IfElse must set an output")

    def true_block(self) -> Any:
        return self._block(True)

    def false_block(self) -> Any:
        return self._block(False)

    def _inside(self, method: str) -> tuple[bool, Variable, Block]:
        if self._open is None:
            raise ValueError(f"{method}() must be called in true_block() or false_block()")
        return self._open

    def input(self, x: Any) -> Any:
        return masked(checked_variable(x, "an input"), self._inside("input")[1])

    def output(self, *outs: Any) -> None:
        side, _, outside = self._inside("output")
        for out in outs:
            sizes = [max(size, 0) for size in checked_variable(out, "an output").sizes[1:]]
            with outside.program.inside(outside):
                self._outputs[side].append(clone(creation.zeros([0, *sizes], out.dtype)))
            record_writes(self._outputs[side][-1:], [out])

    def __call__(self) -> list[Any]:
        if self._open:
            raise ValueError("an IfElse must be called outside its blocks")
        if_true, if_false = self._outputs[True], self._outputs[False]
        if not if_true and not if_false:
            raise ValueError("an IfElse needs a block with an output before it is called")
        if not if_true or not if_false:
            return if_true or if_false
        if len(if_true) != len(if_false):
            raise ValueError("the blocks of an IfElse must set equally many outputs")
        return [merged(self.cond, *pair) for pair in zip(if_true, if_false, strict=True)]


@op
def _common_length(x: Input, length: Input) -> Any:
    size, known = x.shape[0], length[()]
    check((known < 0) | (known == size), ValueError, "step inputs of {} and {} steps", known, size)
    return size


class StaticRNN:
    def __init__(self, name: str | None = None) -> None:
        check_name(name)
        self._outside: Block | None = None  # while the step is open
        self._is_done = False
        self._known_length = -1
        self._memories: dict[str, tuple[Variable, Variable | None]] = {}
        self._arrays: list[Variable] = []
        self._has_input = False
        self.outputs: list[Variable] = []

    @contextmanager
    def step(self) -> Iterator[None]:
        outside = default_main_program().open_block
        with outside.program.inside(outside):
            self._time, self._length = (creation.full([], value, "int64") for value in (0, -1))
            going = creation.full([], False)
        with While(going).block():
            self._outside = outside
            try:
                yield
            finally:
                self._outside = None
            self._finish_step(going)
            with outside.program.inside(outside):
                record_writes([going], [less_than(self._time, self._length)])
        self.outputs = [shapes.stack(array) for array in self._arrays]
        for output in self.outputs:
            output.declared_sizes = (self._known_length, *output.sizes[1:])
        self._is_done = True

    def _finish_step(self, going: Variable) -> None:
        if not self._has_input:
            raise ValueError("a StaticRNN needs a step_input")
        if any(update is None for _, update in self._memories.values()):
            raise AssertionError("a memory is never updated; call update_memory for it")
        if self._memories:
            memories, updates = zip(*self._memories.values(), strict=True)
            record_writes(memories, updates)
        record_writes([going], [less_than(creation.increment(self._time), self._length)])

    def _before_loop(self, method: str) -> Any:
        if self._outside is None:
            raise ValueError(f"{method}() must be called within rnn.step()")
        return self._outside.program.inside(self._outside)

    def step_input(self, x: Any) -> Any:
        with self._before_loop("step_input"):
            size = checked_variable(x, "a step input").sizes[0]
            if min(size, self._known_length) >= 0 and size != self._known_length:
                raise ValueError(f"step inputs of {self._known_length} and {size} steps")
            self._known_length, self._has_input = max(size, self._known_length), True
            record_writes([self._length], [_common_length(x, self._length)])
        row = x[self._time]
        row.sequence = x
        return row

    def memory(
        self,
        init: Any = None,
        shape: Any = None,
        batch_ref: Any = None,
        init_value: float = 0.0,
        init_batch_dim_idx: int = 0,
        ref_batch_dim_idx: int = 1,
    ) -> Any:
        with self._before_loop("memory"):
            if init is None:
                if shape is None or batch_ref is None:
                    raise ValueError("a memory needs either init, or shape and batch_ref")
                reference = getattr(checked_variable(batch_ref, "batch_ref"), "sequence", batch_ref)
                init = full_with_batch_size(
                    reference,
                    shape,
                    reference.dtype,
                    init_value,
                    ref_batch_dim_idx,
                    init_batch_dim_idx,
                )
            made = clone(checked_variable(init, "init"))
        self._memories[made.name] = made, None
        return made

    def update_memory(self, mem: Any, var: Any) -> None:
        with self._before_loop("update_memory"):
            if checked_variable(mem, "a memory").name not in self._memories:
                raise ValueError(f"{mem.name} is no memory of this StaticRNN")
        self._memories[mem.name] = mem, checked_variable(var, "a memory's next value")

    def step_output(self, o: Any) -> None:
        with self._before_loop("step_output"):
            self._arrays.append(create_array(checked_variable(o, "a step output").dtype))
        array_write(o, self._time, self._arrays[-1])

    def output(self, *outputs: Any) -> None:
        for each in outputs:
            self.step_output(each)

    def __call__(self) -> Any:
        if not self._is_done:
            raise ValueError("a StaticRNN gives its outputs after its step")
        if not self.outputs:
            raise ValueError("this StaticRNN has no output")
        return self.outputs if len(self.outputs) > 1 else self.outputs[0]


@op
def full_with_batch_size(
    input: WithLoD,
    shape: Any,
    dtype: Any,
    value: Any,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
) -> Any:
    """The batch of a LoD tensor is its innermost sequences, not its rows."""
    sizes = list(shape)
    sizes[output_dim_idx] = data_of(input).shape[input_dim_idx]
    if isinstance(input, Ragged) and input_dim_idx == 0:
        sizes[output_dim_idx] = input.lod[-1].size_of(0) - 1
    return creation.filled(sizes, value, dtype)
