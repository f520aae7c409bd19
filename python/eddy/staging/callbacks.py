"""Stages a call of plain Python from the running program. hosting.py makes it.

The function and its arguments leave as results do, by a template. What comes back is described by
examples, and enters as one `callback` node for each array or number.
"""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from eddy import _core
from eddy._core import Type, Value
from eddy.base.reports import PACKAGE
from eddy.frontend import translate
from eddy.staging.builtins.warning import Filters, each_filters
from eddy.staging.core import lists, objects
from eddy.staging.core.control import branch, distribute, each
from eddy.staging.core.joins import MOST_DEPTH, Join
from eddy.staging.core.pytrees import is_mutable, take_apart
from eddy.staging.core.stage import UNBOUND, Location, Record, Restart, current, refuse
from eddy.staging.core.standins import (
    NUMBER_TYPES,
    Composite,
    List,
    Passed,
    StandIn,
    as_number,
    class_of,
    emit,
    type_of,
)
from eddy.staging.core.types import Keys, Real, Staged
from eddy.staging.model import calls
from eddy.staging.model.packages import is_library
from eddy.staging.outer import results
from eddy.staging.outer.capture import capture_of
from eddy.staging.outer.guards import input_type
from eddy.staging.outer.lifting import PASSED
from eddy.staging.outer.results import Template

_TAG = NUMBER_TYPES[int]


class Nest(NamedTuple):
    """A tuple, list or dict that a callback is to return. Its leaves are IR types, or None."""

    cls: type
    keys: Keys
    parts: tuple[Example, ...]


Example = Nest | Type | None


@dataclass
class Callback:
    template: Template  # of the function, followed by its arguments
    example: Example
    is_discarded: bool  # what the function returns, if there is no example
    where: tuple[str, int]
    filters: Filters | None
    records: list[tuple[Record, int]]  # containers that it gets copies of, and their changes so far
    is_changing: bool  # one of them exists at run time, or changes in a loop around the callback
    has_rule: bool = False  # a custom rule says that it is a function of its arguments
    is_sealed: bool = False  # a gradient relies on the arrays staying as they are

    @property
    def may_keep(self) -> bool:
        """Whether a copy of a container stays like the program's own."""
        return not self.is_changing and all(len(r.changes) == count for r, count in self.records)


def kinds_of(example: Type) -> Sequence[Type]:
    """Return the types that a result may have: a number has a dtype and a rank in several ways."""
    if example.rank:
        return [example]
    has_number = example._replace(kind=_core.NUMBER) in NUMBER_TYPES.values()
    kinds = [example.kind, _core.SCALAR, *[_core.NUMBER] * has_number]
    return [example._replace(kind=kind) for kind in dict.fromkeys(kinds)]


# ---- Arguments ----


class Closure(Composite):
    """Stands in a template for a function that the staged code has defined."""

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        (code, namespace), (defaults, named, *cells) = key, parts
        made = FunctionType(code, namespace, None, defaults, tuple(cells))
        made.__kwdefaults__ = named
        return made


class _Made(Composite):
    """Stands in a template for what a class or a function makes of the parts."""

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        if key is functools.partial:
            return key(parts[0], *parts[1], **parts[2])
        return key() if parts[0] is UNBOUND else key(*parts)


class _Arguments:
    def __init__(self) -> None:
        self.capture = capture_of(current())
        self.refs: list[Value] = []
        self.records: list[tuple[Record, int]] = []
        self.is_changing = False

    def template(self, value: Staged, depth: int = 0) -> Template:
        if depth > MOST_DEPTH:
            refuse("what a callback gets contains itself", "define it outside the function")

        def nest(cls: type, keys: Keys, parts: Sequence[Staged]) -> Template:
            return "nest", cls, keys, tuple(self.template(part, depth + 1) for part in parts)

        if (step := self.capture.origin(value)) is not None:
            self._try_without_copy(step)
            return "step", step
        if isinstance(value, Passed):
            return nest(_Made, getattr, value.bound or ())
        if (
            isinstance(value, MethodType)
            and isinstance(value.__self__, StandIn)
            and is_library(value.__func__)
        ):
            if not hasattr(class_of(value.__self__), value.__name__):
                refuse("eddy cannot pass this method to a callback", "call it within a lambda")
            return nest(_Made, getattr, (value.__self__, value.__name__))
        if isinstance(value, MethodType):
            return nest(_Made, MethodType, (value.__func__, value.__self__))
        if isinstance(value, functools.partial) and value.func is calls.call:
            return nest(_Made, functools.partial, (value.args[0], value.args[1:], value.keywords))
        if isinstance(value, functools.partial):
            refuse("eddy cannot pass this function to a callback", "make it outside")
        if isinstance(value, CellType):
            return nest(_Made, CellType, [Location(value).get()])
        if isinstance(value, FunctionType) and translate.is_translated(value.__code__):
            code = _original_code(value)
            cells = dict(zip(value.__code__.co_freevars, value.__closure__ or (), strict=True))
            parts = value.__defaults__, value.__kwdefaults__, *map(cells.get, code.co_freevars)
            return nest(Closure, (code, value.__globals__), parts)
        if is_mutable(value):
            self._note_copy(value)
        if isinstance(value, tuple) or is_mutable(value):
            return nest(type(value), *take_apart(value))
        return self._joined(value)

    def _note_copy(self, held: Staged) -> None:
        objects.touch(held)
        record = current().record(held)
        self.records.append((record, len(record.changes)))
        loops = [f.serial for f in current().frames if f.loop and f.serial > record.serial]
        self.is_changing |= bool(loops) and max(record.changes, default=0) >= loops[0]

    def _joined(self, value: Staged) -> Template:
        join = Join(Join.SNAPSHOT)
        pattern = join.describe(value)
        template, refs = results.lay_out(pattern, join.flatten(pattern, value), promotes=False)
        self.refs += refs
        self.is_changing |= any(ref.type.depth for ref in refs) or type(value) is set
        return template

    def _try_without_copy(self, step: int) -> None:
        """The function may change an outer container of which the program needs no copy."""
        path, memory = self.capture.paths[step], current().memory
        cls = type(self.capture.values[step])
        if not self.capture.commit_log or not issubclass(cls, PASSED):
            return
        if path not in memory.passed:
            memory.passed[path] = True
            raise Restart
        if cls is list and not memory.passed[path] and path not in memory.inputs:
            memory.inputs.add(path)  # the program may only append to it
            raise Restart


def _original_code(function: FunctionType) -> CodeType:
    code = translate.original_code(function.__code__)
    if code is None or not set(code.co_freevars) <= set(function.__code__.co_freevars):
        refuse(f"eddy cannot call {function.__name__} back", "define it outside the function")
    return code


# ---- Results ----


def _example_of(value: Staged) -> Example:
    if isinstance(value, List):
        lists.needs_static(value, "the example of a callback's result")
    if isinstance(value, tuple) or type(value) in (list, dict):
        keys, parts = take_apart(value)
        return Nest(type(value), keys, tuple(map(_example_of, parts)))
    found = input_type(value) if isinstance(value, np.ndarray) else type_of(value)
    if found is None and value is not None:
        refuse(
            f"the example of a callback's result is a {class_of(value).__name__}",
            "give arrays and numbers, or tuples, lists and dicts of them",
        )
    return found


def _entered(example: Example, take: Any, path: tuple[int, ...] = ()) -> Staged:
    if example is None:
        return None
    if isinstance(example, Nest):
        parts = [_entered(part, take, (*path, i)) for i, part in enumerate(example.parts)]
        return lists.new_pytree(example.cls, example.keys, parts, path)
    kinds = kinds_of(example)
    if len(kinds) == 1:
        return take(example)
    tag = take(_TAG)
    value = take(example if example.kind == _core.ARRAY else example._replace(kind=_core.SCALAR))

    def from_kind(index: int) -> Staged:
        def converted() -> Staged:
            if kinds[index].kind == _core.NUMBER:
                return as_number(value, example.dtype)
            return value if kinds[index] == value.type else emit("item", value)

        if index == len(kinds) - 1:
            return converted()
        return branch(tag == index, converted, lambda: from_kind(index + 1))

    return from_kind(0)


def _is_discarded() -> bool:
    """Tell whether the user's call is a statement of its own."""
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    later = (one for one in dis.get_instructions(frame.f_code) if one.offset > frame.f_lasti)
    return next((one.opname for one in later), "") == "POP_TOP"


def _instances(template: Template) -> Iterator[type]:
    match template:
        case ("nest", cls, _, parts):
            yield cls
            for part in parts:
                yield from _instances(part)
        case ("choice", parts, _):
            for part in parts:
                yield from _instances(part)
        case ("list", item, _) | ("numbered", item):
            yield from _instances(item)


def stage_callback(function: Staged, /, *args: Staged, result: Staged = None) -> Staged:
    stage = current()
    if not stage.memory.has_host:
        refuse("only eddy.jit can make a callback", "call the function outside")
    is_discarded = _is_discarded()

    def call(function: Staged, example: Example, filters: Filters | None) -> Staged:
        given = _Arguments()
        template = given.template((function, *args))
        for cls in _instances(template):
            _refuse_lent(cls)
        name, token, count = str(len(stage.callbacks)), emit("full", False), 0
        stage.callbacks.append(
            Callback(
                template,
                example,
                is_discarded,
                stage.user_line(),
                filters,
                given.records,
                given.is_changing,
            )
        )
        emit("callback", token, *given.refs, attrs=(0,), text=name, type=NUMBER_TYPES[bool])

        def take(type: Type) -> Staged:
            nonlocal count
            count += 1
            return emit("callback", token, attrs=(count,), text=name, type=type)

        return _entered(example, take)

    def with_example(result: Staged) -> Staged:
        example = _example_of(result)
        return each(function, lambda one: each_filters(functools.partial(call, one, example)))

    return distribute(with_example, result)


def _refuse_lent(cls: type) -> None:
    """A generator of the program's own would reach the function as a copy."""
    real = getattr(cls, "python_type", None)
    if isinstance(real, type) and real.__module__.startswith(("numpy.random", "random")):
        refuse(
            f"a callback gets a {real.__name__} that is made in the compiled function",
            "make it outside, and pass it in",
        )
