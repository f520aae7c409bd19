"""How a program's flat results become Python values again.

A template is a tuple whose first item says what it builds:

| Template | Builds |
|---|---|
| ("result",) | the next result |
| ("constant", value) | that value |
| ("step", index) | the object that this step of the guards read |
| ("shared", parts, rest) | `rest`; from then on, step -1 is the first part, -2 the second, ... |
| ("nest", class, keys, parts) | a tuple, list, dict, instance or composite |
| ("list", item, count) | a list, from `count` results that are its columns |
| ("choice", alternatives, counts) | one alternative: a tag, then the results of each |
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any

from eddy.staging.nests import put_together
from eddy.staging.patterns import Fixed, ListOf, Nest, OneOf, Pattern, types_of
from eddy.staging.stage import current, refuse
from eddy.staging.standins import Composite, StandIn

Template = tuple[Any, ...]
RESULT: Template = ("result",)


def template_of(pattern: Pattern) -> Template:
    match pattern:
        case Fixed(value=value):
            return _fixed(value)
        case Nest(cls, keys, parts):
            return "nest", cls, keys, tuple(map(template_of, parts))
        case ListOf(list_type):
            return "list", template_of(list_type.find().item), len(types_of(pattern))
        case OneOf(alternatives):
            counts = tuple(len(types_of(each)) for each in alternatives)
            return "choice", tuple(map(template_of, alternatives)), counts
    return RESULT


def _fixed(value: Any) -> Template:
    stage = current()
    if (step := stage.capture.origin(value)) is not None:
        return "step", step
    is_new_function = isinstance(value, FunctionType) and id(value) in stage.records
    if is_new_function or isinstance(value, (StandIn, MethodType, BaseException)):
        refuse(
            "a function, an iterator or an exception that is made here outlives the call",
            "return or keep the values that it is made from",
        )
    return "constant", value


def build(template: Template, results: Iterator[Any], values: list[Any]) -> Any:
    """Take what a template needs from `results`. `values` are those of the guards' steps."""
    match template:
        case ("result",):
            return next(results)
        case ("constant", value):
            return value.copy() if type(value) is set else value
        case ("step", index):
            return values[index]
        case ("shared", parts, rest):
            values += [None] * len(parts)
            for number, part in enumerate(parts):
                values[-1 - number] = build(part, results, values)
            return build(rest, results, values)
        case ("list", item, count):
            columns = list(itertools.islice(results, count))
            if item == RESULT:
                return columns[0]
            return [build(item, iter(row), values) for row in zip(*columns, strict=True)]
        case ("choice", alternatives, counts):
            tag = next(results)
            slots = [list(itertools.islice(results, count)) for count in counts]
            return build(alternatives[tag], iter(slots[tag]), values)
    _, cls, keys, parts = template
    built = [build(part, results, values) for part in parts]
    return (
        cls.concrete(keys, built) if issubclass(cls, Composite) else put_together(cls, keys, built)
    )
