"""Inlines a Program into a function that is being staged, by copying its module in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from eddy import _core
from eddy._core import Builder, Type, Value
from eddy.api import interface
from eddy.staging.core import lists, objects
from eddy.staging.core.patterns import Slot
from eddy.staging.core.stage import current, refuse
from eddy.staging.core.standins import (
    Array,
    Choice,
    Composite,
    List,
    ListType,
    StandIn,
    as_dtype,
    as_number,
    as_tensor,
    emit,
    type_of,
    wrap,
)
from eddy.staging.driver import StagedFunction
from eddy.staging.model.attributes import get_attribute
from eddy.staging.outer import guards
from eddy.staging.outer.guards import Expect, Read, Step
from eddy.staging.outer.results import Template

_READS = (Read.ARGUMENT, Read.ITEM, Read.ATTRIBUTE)


def refuse_program(kind: str) -> NoReturn:
    refuse(
        f"a Program {kind} is called within a function that is compiled or differentiated",
        "call the function that it was made from, or call the Program outside",
    )


def inline(
    staged: StagedFunction, names: Sequence[str], arguments: Sequence[Any], captured: Sequence[Any]
) -> Any:
    """Stage a call of a Program that has no state. `names` are those of its parameters."""
    if staged.writes:
        refuse_program("that changes a container")
    if staged.callbacks:
        refuse_program("that makes a callback")
    stage, values = current(), list[Any]()
    for index, step in enumerate(staged.steps):
        values.append(value := _read(step, arguments, values))
        if not _is_as_expected(step, value):
            name = guards.describe(staged.steps, index, names)
            raise ValueError(f"this program needs `{name}` to be {interface.expectation(step)}")
    given = [values[index] for index in staged.inputs]
    given += [stage.capture.constant(v) if isinstance(v, np.ndarray) else v for v in captured]
    types = (type for _, type in staged.module.parameters)
    refs = [_as_parameter(value, type) for value, type in zip(given, types, strict=True)]
    stage.exceptions.update(staged.exceptions)
    results = stage.build(Builder.inline, staged.module, refs)
    return _built(staged.result, iter(results), values, ())


def _read(step: Step, arguments: Sequence[Any], values: Sequence[Any]) -> Any:
    if step.read not in _READS or step.expect in (Expect.SOURCE, Expect.SAME, Expect.LIST):
        refuse_program("that takes a function, a generator, a run-time list or one object twice")
    if step.read == Read.ARGUMENT:
        value = arguments[step.key]
    elif step.read == Read.ITEM:
        objects.touch(values[step.parent])
        value = values[step.parent][step.key]
    else:
        value = get_attribute(values[step.parent], step.key)
    if isinstance(value, List):
        lists.needs_static(value, "a Program")
    if isinstance(value, Choice):
        refuse("the type of a Program's argument depends on the path taken", "give it one type")
    return value


def _fits(value: Any, wanted: Type) -> bool:
    """As outside, a scalar may be of another kind where no value is lost."""
    found = type_of(value)
    if found is None or found.rank or wanted.rank:
        return found == wanted
    zero = found.dtype.type(0)
    weak = zero.item() if found.kind == _core.NUMBER else zero
    return bool(np.result_type(weak, wanted.dtype) == wanted.dtype)


def _is_as_expected(step: Step, value: Any) -> bool:
    """The module itself checks the shapes that are pinned."""
    if step.expect in (Expect.INPUT, Expect.SHAPED):
        return _fits(value, step.expected if step.expect == Expect.INPUT else step.expected[0])
    if step.expect == Expect.EQUAL and isinstance(value, StandIn):
        if type_of(value):
            current().capture.pin(as_tensor(value).ref.sources() or ())
        refuse("a Program gets a run-time value for what is pinned", "pass a constant")
    alone = Step(Read.ARGUMENT, -1, 0, step.expect, step.expected)
    return isinstance(guards.compiled([alone]).match([value]), list)


def _as_parameter(value: Any, wanted: Type) -> Value:
    if wanted.depth:
        refuse_program("that takes a run-time list")
    if type_of(value) != wanted and wanted.kind == _core.NUMBER:
        value = as_number(value, wanted.dtype)
    elif type_of(value) != wanted:
        value = as_dtype(emit("item", value) if isinstance(value, Array) else value, wanted.dtype)
        value = emit("full", value) if wanted.kind == _core.ARRAY else value
    return as_tensor(value).ref


def _built(
    template: Template, results: Iterator[Value], values: Sequence[Any], path: tuple[int, ...]
) -> Any:
    match template:
        case ("result",) | ("list", ("result",), 1):
            ref = next(results)
            if ref.type.depth > 1:
                refuse_program("that returns a list of lists")
            item = Slot(ref.type._replace(depth=0))
            return List(ListType(item), [ref]) if ref.type.depth else wrap(ref)
        case ("constant", value) if type(value) is not set:
            return value
        case ("step", index) if index >= 0:
            return values[index]
        case ("nest", cls, keys, parts) if not issubclass(cls, Composite):
            built = [_built(part, results, values, (*path, i)) for i, part in enumerate(parts)]
            return lists.new_pytree(cls, keys, built, path)
    refuse_program("that returns more than containers of arrays and numbers")
