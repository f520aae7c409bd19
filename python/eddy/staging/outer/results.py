"""Templates rebuild Python values from a program's flat results.

A template is a tuple whose first item says what it builds:

| Template | Builds |
|---|---|
| ("result",) | the next result |
| ("number",) | the next result, a NumPy scalar, as a Python number |
| ("constant", value) | that value |
| ("step", index) | the object that this step of the guards read |
| ("shared", parts, rest) | `rest`; from then on, step -1 is the first part, -2 the second, ... |
| ("nest", class, keys, parts) | a tuple, list, dict, instance or composite |
| ("numbered", pytree) | a number and then that pytree; one object for all that have the number |
| ("list", item, count) | a list, from `count` results that are its columns |
| ("choice", alternatives, counts) | one alternative: a tag, then the results of each |
"""

from __future__ import annotations

import cmath
import itertools
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from eddy._core import ARRAY, Value
from eddy.staging.core import objects
from eddy.staging.core.frozen import each_array
from eddy.staging.core.iteration import Generator, Walk
from eddy.staging.core.lists import Box
from eddy.staging.core.patterns import Fixed, ListOf, OneOf, Pattern, PyTree, scalar_type
from eddy.staging.core.proxies import Namespace
from eddy.staging.core.pytrees import put_together
from eddy.staging.core.stage import current, refuse
from eddy.staging.core.standins import BOOL, Composite, Opaque, StandIn, as_tensor
from eddy.staging.core.types import Real, Staged
from eddy.staging.core.views import Writeable, is_writeable

Template = tuple[Any, ...]
RESULT: Template = ("result",)
NUMBER: Template = ("number",)


def lay_out(pattern: Pattern, refs: list[Value], *, promotes: bool) -> tuple[Template, list[Value]]:
    """Return the template of a flattened value, and the results that it needs.

    If it `promotes`, a choice of numbers leaves as one number wherever that has the same value.
    """
    layout = _Layout(iter(refs), [], promotes)
    return layout.template(pattern), layout.results


class _Layout(NamedTuple):
    refs: Iterator[Value]
    results: list[Value]
    promotes: bool
    in_list: bool = False

    def template(self, pattern: Pattern) -> Template:
        start = len(self.results)
        match pattern:
            case Fixed(value=value):
                return _fixed(value)
            case PyTree():
                return self._pytree(pattern)
            case ListOf(list_type):
                current().capture.note_leaving(pattern)
                item = self._replace(in_list=True).template(list_type.find().item)
                if len(self.results) == start:  # the list that counts the items
                    self.results.append(next(self.refs))
                return "list", item, len(self.results) - start
            case OneOf():
                return self._choice(pattern)
        return self._slot(next(self.refs))

    def _slot(self, ref: Value) -> Template:
        """Some views are read-only in eddy alone; see views.py."""
        stage = current()
        self.results.append(ref)
        view = stage.broadcasts.get(ref)
        if view and stage.capture.commit_log and view.base not in stage.broadcasts:
            self.results.append(as_tensor(is_writeable(view.base)).ref)
            return "nest", Writeable, None, (RESULT, RESULT)
        if ref.type.kind == ARRAY and ref.type.dtype in stage.memory.strided:
            each_array(ref, is_writeable)
        elif view and view.can_store is False:
            is_writeable(ref)
        return RESULT

    def _pytree(self, pytree: PyTree) -> Template:
        stage = current()
        if issubclass(pytree.cls, (Generator, Walk)):
            refuse("an iterator that is made here outlives the call", "make it a list")
        if not issubclass(pytree.cls, (tuple, list, slice, Composite)):
            stage.capture.note_leaving(pytree)
        if not issubclass(pytree.cls, (tuple, slice, Composite)):
            objects.note_leaving(pytree.cls, in_list=self.in_list)
        if self.in_list:
            objects.require_one_class(pytree.cls)
        if is_numbered := pytree.cls in stage.memory.numbered:
            self.results.append(next(self.refs))
        is_text = getattr(pytree.cls, "python_type", None) is str  # which shows its numbers' types
        inner = self._replace(promotes=False) if is_text else self
        template = "nest", pytree.cls, pytree.keys, tuple(map(inner.template, pytree.parts))
        return ("numbered", template) if is_numbered else template

    def _choice(self, choice: OneOf) -> Template:
        if not choice.alternatives:
            return "choice", (), ()
        promoted, tag = [next(self.refs)] if choice.promoted else [], next(self.refs)
        numbers = [each for each in choice.alternatives if scalar_type(each)]
        merges = self.promotes and all(_keeps_value(each, choice) for each in numbers)
        if merges and len(numbers) == len(choice.alternatives):
            self.results.extend(promoted)
            return RESULT
        self.results.append(tag)
        templates, counts = [], []
        for each in choice.alternatives:
            start = len(self.results)
            if choice.is_covered(each):
                self.results.extend(promoted)
                is_itself = merges or scalar_type(each) == choice.promoted
                templates.append(RESULT if is_itself else NUMBER)
            else:
                templates.append(self.template(each))
            counts.append(len(self.results) - start)
        return "choice", tuple(templates), tuple(counts)


def _keeps_value(number: Pattern, choice: OneOf) -> bool:
    own, wanted = scalar_type(number), choice.promoted
    if own is None or wanted is None or own.dtype == wanted.dtype:
        return wanted is not None
    if not isinstance(number, Fixed) or own.dtype == BOOL:
        return False
    value = number.value.item() if isinstance(number.value, np.generic) else number.value
    return wanted.dtype.type(value).item() == value or cmath.isnan(value)


def _fixed(value: Staged) -> Template:
    stage = current()
    if (step := stage.capture.origin(value)) is not None:
        return "step", step
    if (step := stage.capture.tuple_step(value)) is not None:
        return "step", step
    objects.require_one_class(value)
    if isinstance(value, Opaque):
        refuse(*value.refusal)
    if isinstance(value, Namespace) or (type(value) is object and id(value) in stage.records):
        refuse("a __dict__, or a new object(), outlives the call", "return a copy, or a flag")
    is_new_function = isinstance(value, FunctionType) and id(value) in stage.records
    if is_new_function or isinstance(value, (StandIn, MethodType)):
        refuse(
            "a function or an iterator that is made here outlives the call",
            "return or keep the values that it is made from",
        )
    return "constant", value


def build(template: Template, results: Iterator[Real], values: list[Real]) -> Real:
    return Builder(values).build(template, results)


class Builder:
    """Builds the objects of one run, each once. `values` are those of the guards' steps."""

    def __init__(self, values: list[Real]) -> None:
        self.values = values
        # By a number, or by the address of the list that stands for it: that, and the object.
        self.built: dict[tuple[str, int], tuple[Real, Real]] = {}

    def build(self, template: Template, results: Iterator[Real]) -> Real:
        """Take what a template needs from `results`."""
        match template:
            case ("result",):
                return next(results)
            case ("number",):
                return next(results).item()
            case ("constant", value):
                return value.copy() if type(value) is set else self._own(value)
            case ("step", index):
                return self.values[index]
            case ("shared", parts, rest):
                self.values += [None] * len(parts)
                for number, part in enumerate(parts):
                    self.values[-1 - number] = self.build(part, results)
                return self.build(rest, results)
            case ("choice", alternatives, counts):
                tag = next(results)
                slots = [list(itertools.islice(results, count)) for count in counts]
                return self.build(alternatives[tag], iter(slots[tag]))
        if not has_identity(template):
            return self.build_anew(template, results)
        own = list(itertools.islice(results, count_of(template)))
        if (key := _key(template, own[0])) not in self.built:
            self.built[key] = own[0], self.build_anew(template, iter(own))
        return self.built[key][1]

    def build_anew(self, template: Template, results: Iterator[Real]) -> Real:
        """Return a new container, whichever object it stands for."""
        match template:
            case ("numbered", pytree):
                next(results)
                return self.build_anew(pytree, results)
            case ("list", item, count):
                columns = list(itertools.islice(results, count))
                if item == RESULT:
                    return columns[0]
                return [self.build(item, iter(row)) for row in zip(*columns, strict=True)]
        _, cls, keys, parts = template
        built = [self.build(part, results) for part in parts]
        is_composite = issubclass(cls, Composite)
        return (
            cls.concrete(keys, built) if is_composite else put_together(self._own(cls), keys, built)
        )

    def _own(self, value: Real) -> Real:
        """Return a constant; or this run's class, for one that the function makes."""
        if type(value) is not type or value is tuple or value not in objects.class_makers:
            return value
        if ("class", id(value)) not in self.built:
            self.built["class", id(value)] = value, objects.class_makers[value]()
        return self.built["class", id(value)][1]

    def adopt(self, template: Template, first_result: Real, original: Real) -> None:
        """Have an object of the caller's given wherever the run's copy of it is met."""
        if has_identity(template):
            self.built[_key(template, first_result)] = first_result, original


def _key(template: Template, result: Any) -> tuple[str, int]:
    return template[0], id(result) if type(result) is list else result


def has_identity(template: Template) -> bool:
    """Tell whether a template's first result says which object it builds."""
    if template[0] != "nest":
        return template[0] in ("list", "numbered")
    _, cls, _, parts = template
    if issubclass(cls, Composite):
        return cls.has_identity and parts[0][0] == "list"
    return bool(parts) and parts[0][:2] == ("nest", Box)


def count_of(template: Template) -> int:
    """Return how many results a template takes."""
    match template:
        case ("result" | "number",):
            return 1
        case ("constant" | "step", _):
            return 0
        case ("nest", cls, _, parts) if isinstance(cls, type):
            return sum(map(count_of, parts))
        case ("numbered", ("nest", *_) as pytree):
            return 1 + count_of(pytree)
        case ("shared", parts, rest):
            return sum(map(count_of, (*parts, rest)))
        case ("list", _, count):
            return int(count)
        case ("choice", alternatives, counts):
            return int(1 + sum(counts)) if alternatives else 0
    raise ValueError("a template is unknown")
