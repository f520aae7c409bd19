"""A compiled module as one operation of a static program."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from eddy._core import ARRAY, Builder, Module, Value
from eddy.paddle._base.compiling import array_parameter, staged
from eddy.paddle._base.lod import lod_of
from eddy.paddle._base.tensors import as_array
from eddy.paddle._program.program import GENERATOR, Operation, Variable, users_line
from eddy.paddle._program.recording import declare, record, visible
from eddy.paddle._program.replay import Replay, new_array
from eddy.paddle._static.arrays import ArrayVariable
from eddy.staging import current, distribute, emit, lists, loop, refuse, wrap


def _inline(module: Module, written: Sequence[int], values: Sequence[Any]) -> list[Value]:
    """A variable is a value, so what the module stores to is a copy that follows the results."""
    given = [(emit("copy", v) if at in written else v).ref for at, v in enumerate(values)]
    return [*current().build(Builder.inline, module, given), *(given[at] for at in written)]


def _held(name: str, ref: Value) -> Any:
    if not ref.type.depth:
        return as_array(wrap(ref))
    array = new_array(name)

    def append(at: Any) -> None:
        lists.append(array.items, as_array(emit("list_get", ref, at)))
        lists.append(array.written, True)

    loop(append, count=emit("list_length", ref))
    return array


def _stage(module: Module, written: Sequence[int], replay: Replay, operation: Operation) -> None:
    def run(*values: Any) -> tuple[Any, ...]:
        if any(map(lod_of, values)):
            refuse("a LoD cannot pass through to_static", "call the function without to_static")
        return tuple(map(_held, operation.outputs, _inline(module, written, values)))

    replay.give(operation, distribute(run, *replay.take(operation)))


def _sizes_of_results(module: Module, inputs: Sequence[Variable]) -> list[list[int]]:
    samples = [array_parameter(each.element_type, each.sizes) for each in inputs]
    found = _inline(module, (), samples)
    found = [emit("list_get", ref, 0).ref if ref.type.depth else ref for ref in found]
    current().builder.infer()
    return [
        [max(size, -1) for size in ref.sizes] if ref.type.kind == ARRAY else [] for ref in found
    ]


def record_module(
    module: Module, operands: Sequence[Any], type: str = "program", for_test: Module | None = None
) -> list[Any]:
    """Return a variable for each result. A list becomes a tensor array."""
    if any(result.depth > 1 for result in module.results):
        raise TypeError("a list of lists whose lengths only the run decides has no static form")
    inputs = [visible(each) for each in operands]
    written = [at for at, v in enumerate(inputs) if module.written[at] and v.name != GENERATOR]
    sizes = staged(lambda: _sizes_of_results(module, inputs), users_line())
    outputs = [
        declare(result.dtype, known, cls=ArrayVariable if result.depth else Variable)
        for result, known in zip(module.results, sizes, strict=True)
    ]
    action = functools.partial(_stage, module, written)
    test_action = None if for_test is None else functools.partial(_stage, for_test, written)
    record(
        type,
        action,
        inputs,
        [*outputs, *(inputs[at] for at in written)],
        has_effect=True,
        test_action=test_action,
    )
    return outputs
