"""If, Loop and Scan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import eddy.numpy as enp
from eddy import _core
from eddy.numpy.arguments import require, same_size
from eddy.numpy.convert import array_of
from eddy.numpy.shapes import reshaped
from eddy.onnx.operators import values
from eddy.onnx.operators.table import OPAQUE, Value, operator
from eddy.staging import (
    BOOL,
    INT,
    Tensor,
    Variable,
    as_dtype,
    as_number,
    branch,
    current,
    distribute,
    each,
    emit,
    emit_values,
    loop,
    refuse,
    truth,
)

Graph = Callable[..., tuple[Any, ...]]


def _scalar(value: Any, convert: Callable[[Any], Any]) -> Any:
    """Return the one element of a tensor: as it is if it is known, and else converted."""

    def read(one: Any) -> Any:
        found = values.scalars(one)
        if found is None:
            return convert(reshaped(values.tensor(one)))
        require(len(found) == 1, ValueError, "a condition or a count must have one element")
        return convert(found[0]) if isinstance(found[0], Tensor) else found[0]

    return each(value, read)


def _staged(results: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(map(values.staged, results))


@operator("If", kind=OPAQUE)
def choose(condition: Value, *, then_branch: Graph, else_branch: Graph) -> Any:
    holds = truth(_scalar(condition, truth))
    if isinstance(holds, bool):
        return (then_branch if holds else else_branch)()
    return branch(holds, lambda: _staged(then_branch()), lambda: _staged(else_branch()))


class _Collected:
    """What each trip adds to one output. Its type is known only once the body is staged."""

    def __init__(self) -> None:
        self.block = current().builder.block
        self.columns: dict[_core.Type, _core.Value] = {}
        self.latest: Any = None

    def add(self, value: Any) -> None:
        item, builder = values.staged(value), current().builder
        if not isinstance(item, Tensor):
            refuse("an output of each trip has no single rank", "give it one with Reshape")
        if item.type not in self.columns:
            inner, builder.block = builder.block, self.block
            (self.columns[item.type],) = emit_values("list_new", type=item.type._replace(depth=1))
            builder.block = inner
        emit("list_append", self.columns[item.type], item)
        self.latest = item

    def stacked(self) -> Any:
        require(self.latest is not None, ValueError, "its body always fails")
        item = self.latest
        column = self.columns[item.type]
        if not item.ndim:
            return emit("list_copy", column)
        sizes = [max(size, 0) for size in item.ref.sizes]
        return branch(
            emit("list_length", column) > 0,
            lambda: emit("list_join", column, attrs=(0, 1)),
            lambda: emit("full", item.dtype.type(0), 0, *sizes),
        )


def _iterate(
    trip: Callable[..., Any], count: Any, starts: Any, firsts: Sequence[Any], output_count: int
) -> tuple[tuple[Any, ...], list[Any]]:
    """`trip` takes its number and what is carried, and gives whether to go on and the outputs."""
    collected = [_Collected() for _ in range(output_count - len(firsts))]
    # As stand-ins, these have the body staged even if it never runs, which types the outputs.
    going = Variable(as_number(starts, BOOL))
    carried = Variable(_staged(firsts))

    def body(number: Any) -> None:
        goes_on, results = trip(number, *carried.value)
        require(len(results) >= output_count, ValueError, "its body has too few outputs")
        for output, value in zip(collected, results[len(firsts) :], strict=False):
            output.add(value)
        carried.set(_staged(results[: len(firsts)]))
        going.set(goes_on)

    limit = None if count is None else as_number(count, INT)
    loop(body, count=limit, condition=lambda _: going.value)
    return carried.value, [output.stacked() for output in collected]


@operator("Loop", kind=OPAQUE)
def repeat(count: Value, condition: Value, *firsts: Value, body: Graph, outputs: list[str]) -> Any:
    def trip(number: Any, *carried: Any) -> Any:
        going, *results = body(as_dtype(number, INT), np.array(True), *carried)
        return True if condition is None else _scalar(going, truth), results

    starts = True if condition is None else _scalar(condition, truth)
    limit = None if count is None else _scalar(count, lambda one: as_number(one, INT))
    lasts, stacks = _iterate(trip, limit, starts, firsts, len(outputs))
    return *lasts, *stacks


@operator("Scan", kind=OPAQUE)
def scan(
    *inputs: Value,
    body: Graph,
    num_scan_inputs: int,
    opset: int,
    outputs: list[str],
    **options: Any,
) -> Any:
    def run(*given: Any) -> Any:
        function = _scan if opset > 8 else _scan_batches
        return function(given, body, len(given) - num_scan_inputs, len(outputs), **options)

    return distribute(run, *inputs)


def _oriented(x: Any, index: int, directions: Any) -> Any:
    return x[::-1] if directions and directions[index] else x


def _scan(
    inputs: Sequence[Any],
    body: Graph,
    state_count: int,
    output_count: int,
    scan_input_axes: Any = None,
    scan_input_directions: Any = None,
    scan_output_axes: Any = None,
    scan_output_directions: Any = None,
) -> tuple[Any, ...]:
    scanned = []
    for i, value in enumerate(inputs[state_count:]):
        x = enp.moveaxis(values.tensor(value), scan_input_axes[i] if scan_input_axes else 0, 0)
        scanned.append(_oriented(x, i, scan_input_directions))
        require(same_size(x, 0, scanned[0], 0), ValueError, "the scanned inputs differ in length")

    def trip(number: Any, *states: Any) -> Any:
        return True, body(*states, *(x[number] for x in scanned))

    lasts, stacks = _iterate(trip, scanned[0].size_of(0), True, inputs[:state_count], output_count)
    for i, x in enumerate(stacks):
        axis = scan_output_axes[i] if scan_output_axes else 0
        stacks[i] = enp.moveaxis(_oriented(x, i, scan_output_directions), 0, axis)
    return *lasts, *stacks


def _scan_batches(
    inputs: Sequence[Any], body: Graph, state_count: int, output_count: int, directions: Any = None
) -> tuple[Any, ...]:
    """In operator set 8, the first input gives the lengths, and the first axis is a batch."""
    if inputs[0] is not None:
        refuse("eddy does not import sequence_lens", "update the model's operator set")
    batches = [array_of(values.tensor(value)) for value in inputs[1:]]

    def trip(number: Any) -> Any:
        one = [x[number] for x in batches]
        return True, _scan(one, body, state_count - 1, output_count, None, directions)

    return tuple(_iterate(trip, batches[0].size_of(0), True, (), output_count)[1])
