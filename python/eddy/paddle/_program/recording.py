"""Adding operations to the current program."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from eddy.errors import TranslationError
from eddy.paddle._base import dtypes, lod, modes
from eddy.paddle._base.compiling import NeedsSizes, staged
from eddy.paddle._base.kernels import Call
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import Tensor
from eddy.paddle._program.passing import stage_with_lod
from eddy.paddle._program.program import (
    GENERATOR,
    Block,
    Operation,
    Variable,
    default_main_program,
    users_line,
)
from eddy.paddle._program.replay import Replay, stage_branch, stage_call, stage_writes
from eddy.staging import Choice, Function, Restart, current, leaves, literal_array

Action = Callable[[Replay, Operation], None]
Declared = tuple[np.dtype[Any], tuple[int, ...] | None, int]  # with the levels of the LoD


def _spelling(is_fluid: bool) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            mode = modes.mode_of(leaves((args, kwargs)), Mode.RECORD)
            if mode is Mode.RECORD and is_fluid:
                default_main_program().is_fluid = True
            with modes.using(None if mode is Mode.STAGE else mode):
                return function(*args, **kwargs)

        return call  # type: ignore[return-value]

    return decorate


# For `fluid.*` and `paddle.static.*`, which record unless something else decides.
fluid, static = _spelling(True), _spelling(False)


def visible(value: Any) -> Variable:
    """Return the current block's variable for a tensor or an ndarray."""
    program = default_main_program()
    if isinstance(value, Tensor) and value.persistable:
        return program.adopt(value)
    if not isinstance(value, Variable):
        return _constant(np.array(value, dtypes.to_numpy(np.asarray(value).dtype)))
    found = program.open_block.find(value.name)
    if found is not None:
        return found
    if value.persistable:
        return program.global_block().take_copy(value)
    reason = value.left_out_because or (
        "belongs to a block that has closed; assign it to a variable made before that block"
        if value.block.program is program
        else "belongs to another program; use it within that program's program_guard"
    )
    raise ValueError("{}:{}: {} {}".format(*value.where, value.name, reason))


def _constant(array: np.ndarray[Any, Any]) -> Variable:
    made = declare(array.dtype, array.shape)
    record("constant", lambda replay, op: replay.give(op, [literal_array(array)]), [], [made])
    made.stop_gradient = True
    return made


def declare(
    dtype: np.dtype[Any], sizes: Sequence[int] | None, lod_level: int = 0, **more: Any
) -> Variable:
    made = default_main_program().open_block.declare(dtype, sizes, **more)
    made.lod_level = lod_level
    return made


def make_operation(
    type: str,
    action: Action,
    inputs: Sequence[Variable],
    outputs: Sequence[Variable] = (),
    blocks: Sequence[Block] = (),
    **more: Any,
) -> Operation:
    reads, writes = ([each.name for each in some] for some in (inputs, outputs))
    for block in blocks:
        for inner in block.ops:
            reads += [name for name in inner.inputs if name not in block.vars and name not in reads]
            outer = [name for name in inner.outputs if name not in block.vars]
            writes += [name for name in outer if name not in writes]
            if inner.has_effect:
                more["has_effect"] = True
    if GENERATOR in reads:
        more["has_effect"] = True
    more.setdefault("where", users_line())
    role = default_main_program().role
    return Operation(
        type, action, tuple(reads), tuple(writes), role=role, blocks=tuple(blocks), **more
    )


def record(*args: Any, **kwargs: Any) -> Operation:
    """Add an operation, given as for make_operation, to the current block."""
    program, operation = default_main_program(), make_operation(*args, **kwargs)
    program.open_block.ops.append(operation)
    program.changed()
    return operation


@contextmanager
def new_block() -> Iterator[Block]:
    program = default_main_program()
    with program.inside(Block(program, program.open_block)) as block:
        yield block


def common_sizes(a: Sequence[int] | None, b: Sequence[int] | None) -> tuple[int, ...] | None:
    """Return the sizes of what may be either. Of two ranks, the first is declared."""
    if a is None or b is None or len(a) != len(b):
        chosen = b if a is None else a
        return None if chosen is None else tuple(chosen)
    return tuple(x if x == y else -1 for x, y in zip(a, b, strict=True))


def _declared(result: Any) -> Declared:
    alternatives = list(result.possible().values()) if isinstance(result, Choice) else [result]
    data, levels = lod.data_of(alternatives[0]), max(len(lod.lod_of(one)) for one in alternatives)
    return data.dtype, tuple(max(size, -1) for size in data.ref.sizes), levels


def _infer(call: Call, inputs: Sequence[Variable], guess: int) -> tuple[list[Declared], Any]:
    """Stage a call on its own. Unless `guess` is -1, it is each unknown size and array length.

    Any variable can be fed a LoD, so an operand gets the levels that the call turns out to need.
    """
    needed: dict[int, int] = {}

    def sample(at: int, variable: Variable) -> Any:
        sizes = [guess if size < 0 else size for size in variable.sizes]
        return lod.parameter(variable.element_type, sizes, needed.get(at, variable.lod_level))

    def build() -> tuple[list[Declared], Any]:
        items = [sample(*each) for each in enumerate(inputs)]
        operands = [[x] * guess if v.is_array else x for x, v in zip(items, inputs, strict=True)]
        try:
            results, packing = stage_with_lod(call, operands)
        except lod.WrongLevels as error:
            for at, item in enumerate(items):
                if lod.data_of(item) is error.data and at not in needed:
                    needed[at] = error.levels
                    raise Restart from None
            raise
        return list(map(_declared, results)), packing

    if guess < 0 and any(each.is_array for each in inputs):
        raise NeedsSizes
    return staged(build, users_line())


def _results_of(call: Call, inputs: Sequence[Variable]) -> tuple[list[Declared], Any]:
    try:
        try:
            return _infer(call, inputs, -1)
        except NeedsSizes:
            (some, packing), (others, _) = (_infer(call, inputs, guess) for guess in (2, 3))
    except (ValueError, IndexError, TranslationError):
        if all(each.declared_sizes is not None for each in inputs):
            raise
        return [(inputs[0].element_type, None, inputs[0].lod_level)], None
    if len(some) != len(others):
        raise ValueError(
            f"the number of results of {call.operator.name} depends on an unknown size"
        )
    pairs = zip(some, others, strict=True)
    return [(a[0], common_sizes(a[1], b[1]), a[2]) for a, b in pairs], packing


def record_call(call: Call, operands: Sequence[Any]) -> tuple[list[Any], type | None]:
    inputs = [visible(each) for each in operands]
    results, packing = _results_of(call, inputs)
    outputs = [declare(*each) for each in results]
    if not modes.tracks_gradients.get():
        for output in outputs:
            output.stop_gradient = True
    record(call.operator.name, stage_call, inputs, outputs, call=call, has_effect=not outputs)
    return outputs, packing


def note_write(target: Variable, value: Variable) -> None:
    if target.is_array != value.is_array:
        raise TypeError("a tensor and a tensor array cannot take each other's place")
    is_certain = target.block is default_main_program().open_block
    if is_certain or target.declared_sizes is None:
        target.declared_type, target.declared_sizes = value.declared_type, value.declared_sizes
        target.lod_level = value.lod_level
    else:
        target.lod_level = max(target.lod_level, value.lod_level)
        target.declared_sizes = common_sizes(target.declared_sizes, value.declared_sizes)


def record_writes(targets: Sequence[Any], values: Sequence[Any], has_effect: bool = True) -> None:
    """Overwrite variables, all at once."""
    program = default_main_program()
    outputs = [program.adopt(t) if isinstance(t, Tensor) else visible(t) for t in targets]
    inputs = [visible(each) for each in values]
    for output, value in zip(outputs, inputs, strict=True):
        if not output.is_data:
            note_write(output, value)
    record("assign", stage_writes, inputs, outputs, has_effect=has_effect)
    for output in outputs:
        _write_through(output, None)


def _write_through(source: Variable, writer: Variable | None) -> None:
    """Pass a variable's new value on to its aliases, except for the one that it came from."""
    for alias, holds in source.aliases:
        if alias is not writer:
            condition = holds()
            with new_block() as block:
                if not alias.is_data:
                    note_write(alias, source)
                record("assign", stage_writes, [source], [visible(alias)], has_effect=True)
                _write_through(alias, source)
            record("conditional_block", stage_branch, [condition], blocks=[block])


def state(tensor: Tensor, mode: Mode) -> Any:
    """Return an operand that stands for an eager tensor, which a kernel changes in place."""
    if mode is Mode.STAGE:
        return current().capture.constant(tensor)
    return default_main_program().adopt(tensor) if mode is Mode.RECORD else tensor
