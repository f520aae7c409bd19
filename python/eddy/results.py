"""How a program's flat results become Python values again.

A template is a tuple whose first item says what it builds:

| Template | Builds |
|---|---|
| ("result",) | the next result |
| ("number",) | the next result, a NumPy scalar, as a Python number |
| ("constant", value) | that value |
| ("step", index) | the object that this step of the guards read |
| ("shared", parts, rest) | `rest`; from then on, step -1 is the first part, -2 the second, ... |
| ("nest", class, keys, parts) | a tuple, list, dict, instance or composite |
| ("list", item, count) | a list, from `count` results that are its columns |
| ("choice", alternatives, counts) | one alternative: a tag, then the results of each |
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from eddy._core import Value
from eddy.staging.nests import put_together
from eddy.staging.patterns import Fixed, ListOf, Nest, OneOf, Pattern, scalar_type
from eddy.staging.stage import current, refuse
from eddy.staging.standins import BOOL, Composite, StandIn

Template = tuple[Any, ...]
RESULT: Template = ("result",)
NUMBER: Template = ("number",)


def lay_out(pattern: Pattern, refs: list[Value], *, promotes: bool) -> tuple[Template, list[Value]]:
    """Return the template of a flattened value, and the results that it needs.

    If it `promotes`, a choice of numbers leaves as one number wherever that has the same value.
    """
    results: list[Value] = []
    return _template(pattern, iter(refs), results, promotes), results


def _template(
    pattern: Pattern, refs: Iterator[Value], results: list[Value], promotes: bool
) -> Template:
    start = len(results)
    match pattern:
        case Fixed(value=value):
            return _fixed(value)
        case Nest(cls, keys, parts):
            return "nest", cls, keys, tuple(_template(p, refs, results, promotes) for p in parts)
        case ListOf(list_type):
            item = _template(list_type.find().item, refs, results, promotes)
            if len(results) == start:  # the list that counts the items
                results.append(next(refs))
            return "list", item, len(results) - start
        case OneOf():
            return _choice(pattern, refs, results, promotes)
    results.append(next(refs))
    return RESULT


def _choice(
    pattern: OneOf, refs: Iterator[Value], results: list[Value], promotes: bool
) -> Template:
    if not pattern.alternatives:
        return "choice", (), ()
    promoted, tag = [next(refs)] if pattern.promoted else [], next(refs)
    numbers = [each for each in pattern.alternatives if scalar_type(each)]
    merges = promotes and all(_keeps_value(each, pattern) for each in numbers)
    if merges and len(numbers) == len(pattern.alternatives):
        results += promoted
        return RESULT
    results.append(tag)
    templates, counts = [], []
    for each in pattern.alternatives:
        start = len(results)
        if pattern.is_covered(each):
            results += promoted
            is_itself = merges or scalar_type(each) == pattern.promoted
            templates.append(RESULT if is_itself else NUMBER)
        else:
            templates.append(_template(each, refs, results, promotes))
        counts.append(len(results) - start)
    return "choice", tuple(templates), tuple(counts)


def _keeps_value(number: Pattern, choice: OneOf) -> bool:
    own, wanted = scalar_type(number), choice.promoted
    if own is None or wanted is None or own.dtype == wanted.dtype:
        return wanted is not None
    if not isinstance(number, Fixed) or own.dtype == BOOL:
        return False
    value = number.value.item() if isinstance(number.value, np.generic) else number.value
    return wanted.dtype.type(value).item() == value or math.isnan(value)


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
        case ("number",):
            return next(results).item()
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
