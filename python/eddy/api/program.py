"""`Program`: a staged function cut loose from Python's objects, so that it can be saved."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from eddy import _core
from eddy.api import boundary, inlining, interface
from eddy.base import locks, reports
from eddy.errors import FormatError, TranslationError
from eddy.frontend.source import fingerprint
from eddy.staging.callbacks import Callback
from eddy.staging.core.patterns import identity
from eddy.staging.core.stage import Memory, MixedState, Restart, Stage, refuse
from eddy.staging.core.standins import type_of
from eddy.staging.driver import Request, StagedFunction, Write, stage_function
from eddy.staging.outer import guards
from eddy.staging.outer.capture import capture_of
from eddy.staging.outer.guards import Expect, Read, Step
from eddy.staging.outer.results import NUMBER, RESULT, Template, count_of

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)

Updates = dict[int, int | boundary.TagTest]  # by a captured step: its value at the next call


def bind(signature: inspect.Signature, args: Sequence[Any], kwargs: Any) -> Sequence[Any]:
    """Return one argument for each parameter."""
    parameters = signature.parameters.values()
    if (
        not kwargs
        and len(args) == len(parameters)
        and all(p.kind in _POSITIONAL for p in parameters)
    ):
        return args
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    return tuple(bound.arguments.values())


exporters: dict[str, Callable[[Program, str | os.PathLike[str]], None]] = {}  # by format


class Program:
    """A static program. It is called like the function that it came from, on any sizes."""

    def __init__(
        self,
        module: _core.Module,
        engine: str | None = None,
        layout: tuple[inspect.Signature, StagedFunction] | None = None,
    ) -> None:
        self._signature, self._staged = layout or interface.read(module)
        self._module, self._engine = module, engine
        self._state = _first_state(module)
        self._updates = [(i, at) for i, (_, at) in enumerate(module.captures) if at >= 0]
        written = module.written[len(module.written) - len(self._state) :]
        self._has_state = bool(self._updates) or any(written)
        self._lock = locks.Lock()
        self._executable = _core.Executable(module, engine, self._staged.exceptions)
        self.__signature__ = self._signature

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(bind(self._signature, args, kwargs))

    def _call(self, arguments: Sequence[Any]) -> Any:
        values = self._staged.match(arguments)
        if not isinstance(values, list):
            values = self._convert(list(arguments))
        return self._staged.run(self._execute, values, self._call)

    def _convert(self, arguments: list[Any]) -> list[Any]:
        """Pass a scalar as the kind that was staged where no value is lost; else raise."""
        while not isinstance(failed := self._staged.match(arguments), list):
            step = self._staged.steps[failed]
            if step.read == Read.ARGUMENT and step.expect == Expect.INPUT:
                converted = _as_scalar(arguments[step.key], step.expected)
                if converted is not None:
                    arguments[step.key] = converted
                    continue
            name = guards.describe(self._staged.steps, failed, list(self._signature.parameters))
            raise ValueError(f"this program needs `{name}` to be {interface.expectation(step)}")
        return failed

    def _execute(self, *inputs: Any) -> Sequence[Any]:
        if not self._has_state:
            return self._executable(*inputs, *self._state)
        with self._lock.current:
            try:
                return self._keep_state(self._executable(*inputs, *self._state))
            except BaseException as error:
                if flat := reports.attached_results(error):
                    reports.attach_results(error, self._keep_state(flat))
                raise

    def _keep_state(self, flat: Sequence[Any]) -> Sequence[Any]:
        for index, result in self._updates:
            value = flat[result]
            self._state[index] = value.copy() if isinstance(value, np.ndarray) else value
        return flat

    def staged_call(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._has_state:
            inlining.refuse_program("that keeps state")
        arguments, names = bind(self._signature, args, kwargs), list(self._signature.parameters)
        return inlining.inline(self._staged, names, arguments, self._state)

    def reset(self) -> None:
        """Put the program's own state back as it was when the program was made or loaded."""
        with self._lock.current:
            self._state = _first_state(self._module)

    @property
    def module(self) -> _core.Module:
        """The IR, with the state as it is now."""
        if not self._has_state:
            return self._module
        with self._lock.current:
            updates = dict(self._updates)
            captures = [(value, updates.get(i, -1)) for i, value in enumerate(self._state)]
        order = range(len(self._module.parameters))
        return self._module.packaged(self._module.interface or "", order, captures)

    @property
    def variant(self) -> StagedFunction:
        """How arguments become the module's parameters, and its results Python's values."""
        return self._staged

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .eddy file. An older file is replaced only once the new one is whole."""
        self.module.save(os.fspath(path))

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        exporters["onnx"](self, path)

    def __str__(self) -> str:
        return self._module.text(brief=True)

    def _repr_svg_(self) -> str:
        return self._module.svg()

    def __repr__(self) -> str:
        return f"<eddy.Program{self._signature}>"

    def __reduce__(self) -> Any:
        return _from_bytes, (self.module.to_bytes(), self._engine)


def _first_state(module: _core.Module) -> list[Any]:
    """Captured arrays are views of the module. Only those are copied that a run may change, or
    that it may hand to a caller, who could change them."""
    captures = module.captures
    first = len(module.parameters) - len(captures)
    uses = zip(captures, module.written[first:], module.returned[first:], strict=True)
    return [
        value.copy() if isinstance(value, np.ndarray) and (update >= 0 or any(flags)) else value
        for (value, update), *flags in uses
    ]


def _as_scalar(value: Any, wanted: _core.Type) -> Any:
    if wanted.rank or type_of(value) in (None, wanted):
        return None
    if np.result_type(value, wanted.dtype) != wanted.dtype:
        return None
    converted = wanted.dtype.type(value)
    if wanted.kind == _core.ARRAY:
        return np.array(converted)
    return converted.item() if wanted.kind == _core.NUMBER else converted


def _from_bytes(data: bytes, engine: str | None) -> Program:
    return Program(_core.from_bytes(data), engine)


def load(path: str | os.PathLike[str], *, engine: str | None = None) -> Program:
    """Read a .eddy file. It needs neither the source nor the objects that it came from."""
    module = _core.load(path := os.fspath(path))
    try:
        return Program(module, engine)
    except FormatError as error:
        raise FormatError(f"{path}: {error}") from None


def package(request: Request, engine: str | None) -> Program:
    def finish(stage: Stage, staged: StagedFunction) -> StagedFunction:
        return _Packer(stage, staged).pack(request.signature)

    staged = stage_function(request, Memory(has_host=True), finish)
    for settles in (False, True) if staged.writes else ():
        with contextlib.suppress(TranslationError):  # midway, its state may not fit its types
            memory = Memory(has_host=True, defers_failure=True, settles_state=settles)
            staged = stage_function(request, memory, finish)
            break
    return Program(staged.module, engine, (request.signature, staged))


class _Packer:
    """Keeps the guards on arguments. All else that was read becomes the program's own."""

    def __init__(self, stage: Stage, staged: StagedFunction) -> None:
        self.stage, self.capture, self.staged = stage, capture_of(stage), staged
        self.kept: dict[int, int] = {}  # the new index of each step that starts at an argument
        for index, step in enumerate(staged.steps):
            if step.read == Read.ARGUMENT or step.parent in self.kept:
                self.kept[index] = len(self.kept)

    def pack(self, signature: inspect.Signature) -> StagedFunction:
        staged, kept = self.staged, self.kept
        given = [step for step in kept if step in staged.inputs or self._is_pinned_number(step)]
        given.sort(key=lambda step: boundary.argument_of(staged.steps, step))
        captured = [step for step in staged.inputs if step not in kept]
        updates, writes, results = self._split_writes()
        packed = dataclasses.replace(
            staged,
            steps=[self._step(index) for index in kept],
            inputs=[kept[step] for step in given],
            distinct=[
                kept[at] if at >= 0 else ~kept[~at]
                for at in staged.distinct
                if max(at, ~at) in kept
            ],
            compared=[
                ([kept[at] for at in steps if at in kept], filename, line)
                for steps, filename, line in staged.compared
            ],
            blind=(),
            callbacks=list(map(self._callback, staged.callbacks)),
            result=self._template(staged.result),
            writes=writes + [Write(-1, False, RESULT)] * len(updates),
        )
        places = {step: len(results) + i for i, step in enumerate(updates)}
        captures = [(self._captured(step), places.get(step, -1)) for step in captured]
        module = boundary.enclose(
            staged,
            given + captured,
            [*results, *updates.values()],
            list(signature.parameters),
            self.stage.definition,
        )
        order = range(len(module.parameters))
        packed.module = module.packaged(interface.write(signature, packed), order, captures)
        return packed

    def _callback(self, callback: Callback) -> Callback:
        if self.staged.writes:
            raise TranslationError(
                "a callback of a Program would not see what that stores to attributes, variables"
                " and lists; keep those values in arrays, or call the function itself",
                *callback.where,
            )
        return dataclasses.replace(callback, template=self._template(callback.template, True))

    def _is_pinned_number(self, index: int) -> bool:
        step = self.staged.steps[index]
        is_number = step.expect == Expect.EQUAL and guards.input_type(step.expected) is not None
        return is_number and (step.read == Read.ARGUMENT or self.capture.varies(index))

    def _captured(self, step: int) -> Any:
        value, memory, path = self.capture.values[step], self.stage.memory, self.capture.paths[step]
        if type(value) is list:
            if path in memory.pins:
                self._refuse_change(step)
            memory.pins.add(path)
            memory.lists.clear()
            raise Restart
        is_mixed = (
            path in memory.states and guards.input_type(value) != memory.states[path].promoted
        )
        return _as_scalar(value, memory.states[path].promoted) if is_mixed else value

    def _step(self, index: int) -> Step:
        step = self.staged.steps[index]
        step = step._replace(parent=self.kept.get(step.parent, -1))
        if step.expect == Expect.CODE:
            return step._replace(
                expect=Expect.SOURCE, expected=fingerprint(self.capture.values[index])
            )
        if step.expect == Expect.SAME:
            return step._replace(expected=self._kept(step.expected))
        return step

    def _kept(self, step: int) -> int:
        if step not in self.kept:
            refuse(
                "a captured object is also an argument or a result, which a Program cannot keep so",
                "return a copy of its values",
            )
        return self.kept[step]

    def _template(self, template: Template, for_host: bool = False) -> Template:
        inner = functools.partial(self._template, for_host=for_host)
        match template:
            case ("step", index) if for_host and index not in self.kept:
                return "constant", self.capture.values[index]
            case ("step", index):
                return "step", index if index < 0 else self._kept(index)
            case ("shared", parts, rest):
                return "shared", tuple(map(inner, parts)), inner(rest)
            case ("nest", cls, keys, parts):
                return "nest", cls, keys, tuple(map(inner, parts))
            case ("numbered", pytree):
                return "numbered", inner(pytree)
            case ("list", item, count):
                return "list", inner(item), count
            case ("choice", alternatives, counts):
                return "choice", tuple(map(inner, alternatives)), counts
        return template

    def _split_writes(self) -> tuple[Updates, list[Write], list[int]]:
        """Return the result that updates each captured input, the writes to arguments, and the
        results that the caller gets."""
        slots = {slot.step: slot for slot in self.capture.changed_slots()}
        updates: Updates = {}
        writes = []
        position = count_of(self.staged.result)
        results = list(range(position))
        for write in self.staged.writes:
            count = count_of(write.template)
            if write.step in self.kept:
                template = self._template(write.template)
                writes.append(Write(self.kept[write.step], write.in_place, template))
                results += range(position, position + count)
            else:
                slot = slots.get(write.step)
                if slot is None or slot.is_read:
                    self._update(write.step, write.template, position, updates, write.step)
            position += count
        return updates, writes, results

    def _update(self, step: int, template: Template, at: int, updates: Updates, whole: int) -> None:
        """Match what a captured value becomes with what it was, part by part."""
        steps, real = self.staged.steps, self.capture.values[step]
        if guards.input_type(real) and (template == RESULT or template[0] == "choice"):
            self._update_number(step, template, at, updates, whole)
        elif template[0] == "nest" and template[1] is type(real) and isinstance(real, _CONTAINERS):
            children = [i for i, each in enumerate(steps) if each.parent == step]
            keys = tuple(real) if isinstance(real, dict) else None
            if keys != template[2] or len(children) != len(template[3]):
                self._refuse_change(whole)
            for child, part in zip(children, template[3], strict=True):
                self._update(child, part, at, updates, whole)
                at += count_of(part)
        elif template not in (("step", step), ("constant", real)):
            self._refuse_change(whole)

    def _update_number(
        self, step: int, template: Template, at: int, updates: Updates, whole: int
    ) -> None:
        """An array keeps its type. A number may also be Python's at some calls only."""
        memory, path, real = self.stage.memory, self.capture.paths[step], self.capture.values[step]
        if step not in self.staged.inputs:
            if path in memory.inputs:
                self._refuse_change(whole)
            memory.inputs.add(path)
            raise Restart
        alternatives = (RESULT,) if template == RESULT else template[1]
        first, start = guards.input_type(real), at + (template != RESULT)  # after the tag
        types = set(self.staged.module.results[start : at + count_of(template)])
        after = next(iter(types - {first}), first)
        assert first is not None and after is not None
        pythons = [each for each in alternatives if each != RESULT]
        if first != after:
            if first.kind != _core.NUMBER or _as_scalar(real, after) is None:
                self._refuse_change(whole)
            pythons.append(("constant", real))
        state = self._mixed_state(after, pythons) if pythons else None
        if state and path not in memory.states:
            memory.states[path] = state
            raise Restart
        is_settled = alternatives.count(RESULT) == 1 and len(alternatives) <= 2
        if not is_settled or bool(pythons) != bool(state) or state != memory.states.get(path):
            self._refuse_change(whole)
        updates[step] = start
        if not state:
            return
        tag = 0 if template == RESULT else 1 - alternatives.index(RESULT)
        updates[self.capture.flags[step]] = boundary.TagTest(
            None if template == RESULT else at, tag
        )

    @staticmethod
    def _mixed_state(promoted: _core.Type, pythons: list[Template]) -> MixedState | None:
        constants = {identity(each[1]): each[1] for each in pythons if each[0] == "constant"}
        types = [type_of(value) for value in constants.values()]
        if not all(each == NUMBER or each[0] == "constant" for each in pythons) or not all(
            found and found.kind == _core.NUMBER for found in types
        ):
            return None
        if all(found and found.dtype == promoted.dtype for found in types):
            return MixedState(promoted, None)
        is_one = len(constants) == 1 and NUMBER not in pythons
        return MixedState(promoted, *constants.values()) if is_one else None

    def _refuse_change(self, step: int) -> NoReturn:
        raise TranslationError(
            "a Program's own state has to keep its type, and its lists their lengths; start it as"
            " a number or an array of the type that it will have",
            *self.capture.changed_at(step),
        )


_CONTAINERS = (tuple, list, dict)
