"""Wraps a Program's module for callers without Python, who have no guards.

Its parameters have names and come in the order of the arguments. What staging pinned is still a
parameter, which the module itself checks.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from eddy import _core
from eddy.staging.core.standins import INT
from eddy.staging.model.text import escaped
from eddy.staging.outer import guards
from eddy.staging.outer.guards import Expect, Step

if TYPE_CHECKING:
    from eddy.staging.driver import StagedFunction


class TagTest(NamedTuple):
    """Stands for 1 if a result is a tag of this value, else 0. Without a position it is the tag."""

    position: int | None
    tag: int


def argument_of(steps: Sequence[Step], index: int) -> int:
    """Return the position of the argument that a step starts at."""
    step = steps[index]
    return argument_of(steps, step.parent) if step.parent >= 0 else int(step.key)


def enclose(
    staged: StagedFunction,
    parameters: Sequence[int],
    results: Sequence[int | TagTest],
    names: Sequence[str],
    definition: tuple[str, int],
) -> _core.Module:
    """Return a module with a parameter for each of these steps, and with these of the results."""
    builder = _core.Builder()
    builder.locate(*definition)
    types = dict(zip(staged.inputs, staged.module.parameters, strict=True))
    values = {}
    for index in parameters:
        step, name = staged.steps[index], guards.describe(staged.steps, index, names)
        type = types[index][1] if index in types else guards.input_type(step.expected)
        assert type is not None
        values[index] = builder.parameter(type, name or None)
        _check_pin(builder, values[index], step, name)
    flat = builder.inline(staged.module, [values[index] for index in staged.inputs], True)

    def result(wanted: int | TagTest) -> _core.Value:
        if isinstance(wanted, int):
            return flat[wanted]
        if wanted.position is None:
            return builder.constant(wanted.tag)
        (holds,) = builder.apply("equal", [flat[wanted.position], wanted.tag])
        return builder.as_number(holds, INT)

    return builder.finish(list(map(result, results)))


def _check_pin(builder: _core.Builder, value: _core.Value, step: Step, name: str) -> None:
    def require(op: str, operands: Sequence[_core.Operand], wanted: str) -> None:
        message = escaped(f"this program needs `{name}` to {wanted}, which is pinned")
        builder.apply("check", builder.apply(op, operands), text=f"ValueError:{message}")

    if step.expect == Expect.SHAPED:
        shape = step.expected[1]
        for axis, size in enumerate(shape):
            require(
                "equal", [*builder.apply("size", [value], [axis]), size], f"be of shape {shape}"
            )
    elif step.expect == Expect.EQUAL and math.isnan(step.expected):
        require("isnan", [value], "be nan")
    elif step.expect == Expect.EQUAL:
        require("equal", [value, step.expected], f"be {step.expected}")
