"""A model's inputs and outputs. It is staged as any function is, on samples of its inputs."""

from __future__ import annotations

import inspect
import keyword
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from eddy.api.jit import without_frames
from eddy.api.program import Program, bind, package
from eddy.errors import TranslationError
from eddy.numpy.arguments import require
from eddy.numpy.convert import array_of
from eddy.numpy.shapes import reshaped
from eddy.onnx.graphs import Graph, Scope
from eddy.onnx.operators import values
from eddy.onnx.reading import Model, Source, read_model
from eddy.staging import (
    DEAD,
    Request,
    Restart,
    Stage,
    Tensor,
    current,
    each,
    emit,
    escaped,
    lists,
    loop,
    matches,
    refuse,
    relabel,
)

_OPEN = object()  # the sample of an input whose declaration does not settle its type


def import_model(source: Source, constants: Mapping[str, Any], engine: str | None) -> Program:
    importer = _Importer(read_model(source), constants, engine)
    samples = importer.samples()
    if any(sample is _OPEN for sample in samples):
        return OpenProgram(importer)
    return importer.program(samples)


class _Importer:
    def __init__(self, read: Model, constants: Mapping[str, Any], engine: str | None) -> None:
        name, model, weights = read
        self.graph, self.name, self.engine = Graph(model.graph, Scope.of(model, name)), name, engine
        declared = {each.name: each for each in model.graph.input}
        if unknown := constants.keys() - declared.keys():
            raise ValueError(f"constants names {min(unknown)!r}; the inputs are {list(declared)}")
        with self._checking():
            self.constants = {key: _pinned(declared[key], constants[key]) for key in constants}
        self.constants = weights | self.constants
        given = self.constants.keys() | {each.name for each in model.graph.initializer}
        self.inputs = [each for each in declared.values() if each.name not in given]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        names = _identifiers([each.name for each in self.inputs])
        self.signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])

    def _checking(self) -> Any:
        """Give refusals a place while nothing is staged."""
        stage = Stage()
        stage.definition = f"<{self.name}>", 0
        return stage.active()

    def samples(self, arguments: Sequence[Any] | None = None) -> list[Any]:
        given = [_OPEN] * len(self.inputs) if arguments is None else arguments
        with self._checking():
            return [_sample(i.type, value) for i, value in zip(self.inputs, given, strict=True)]

    def program(self, samples: list[Any]) -> Program:
        def run(*arguments: Any) -> tuple[Any, ...]:
            current().definition = f"<{self.name}>", 0
            pairs = zip(self.inputs, arguments, strict=True)
            inputs = {each.name: _entering(each.name, each.type, value) for each, value in pairs}
            outputs = zip(
                self.graph.proto.output, self.graph.run(self.constants | inputs), strict=True
            )
            return tuple(each(_as_declared(*output), _leaving) for output in outputs)

        try:
            return package(Request(run, self.signature, samples, ()), self.engine)
        except TranslationError as error:
            raise without_frames(error) from None


class OpenProgram(Program):
    """A model with an optional input, or one of no declared rank: each call's arguments settle
    that. In all else it is the program of the latest call."""

    def __init__(self, importer: _Importer) -> None:
        self._importer, self.__signature__ = importer, importer.signature
        self._programs: dict[Any, Program] = {}
        self._latest: Program | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        arguments = bind(self.__signature__, args, kwargs)
        samples = self._importer.samples(arguments)
        key = tuple((type(sample), np.ndim(sample)) for sample in samples)
        if key not in self._programs:
            self._programs[key] = self._importer.program(samples)
        program = self._latest = self._programs[key]
        return program(*arguments)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") or name.startswith("__"):
            raise AttributeError(name)
        if self._latest is None:
            raise ValueError("the model leaves the type of an input open; call the program first")
        return getattr(self._latest, name)

    def __repr__(self) -> str:
        return f"<eddy.Program{self.__signature__}>"


def _identifiers(names: list[str]) -> list[str]:
    chosen: list[str] = []
    for name in names:
        name = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
        while not name or keyword.iskeyword(name) or name in chosen:
            name += "_"
        chosen.append(name)
    return chosen


def _pinned(declared: onnx.ValueInfoProto, value: Any) -> Any:
    type = declared.type
    if type.HasField("optional_type"):
        if value is None:
            return None
        type = type.optional_type.elem_type
    if not type.HasField("tensor_type"):
        raise ValueError(f"{declared.name!r} is no tensor, so it cannot be pinned")
    given, dtype = np.asarray(value), values.dtype_of(type.tensor_type.elem_type)
    with np.errstate(all="ignore"):
        converted = given.astype(dtype)
    if dtype.kind != "f" and not np.array_equal(converted, given):
        raise ValueError(f"the constant {declared.name!r} does not fit {dtype}")
    rank = len(type.tensor_type.shape.dim)
    if type.tensor_type.HasField("shape") and given.ndim != rank:
        raise ValueError(f"the constant {declared.name!r} has {given.ndim} axes, not {rank}")
    return converted


def _sample(type: onnx.TypeProto, argument: Any) -> Any:
    """Return a value of the declared type. The argument, unless it is _OPEN, settles the rest."""
    match type.WhichOneof("value"):
        case "tensor_type":
            dtype = values.dtype_of(type.tensor_type.elem_type)
            if type.tensor_type.HasField("shape"):
                return np.zeros((1,) * len(type.tensor_type.shape.dim), dtype)
            return argument if argument is _OPEN else np.zeros((1,) * np.ndim(argument), dtype)
        case "sequence_type" if type.sequence_type.elem_type.HasField("tensor_type"):
            first = argument[0] if isinstance(argument, list) and argument else np.zeros(0)
            item = _sample(type.sequence_type.elem_type, _OPEN if argument is _OPEN else first)
            return item if item is _OPEN else [item]
        case "optional_type":
            held = _sample(type.optional_type.elem_type, argument)
            return argument if argument is _OPEN or argument is None else held
    refuse("an input is no tensor, sequence of tensors or optional", "pass its parts as tensors")


def _entering(name: str, type: onnx.TypeProto, value: Any) -> Any:
    stage = current()
    if value is None:
        return None
    if type.HasField("optional_type"):
        return _entering(name, type.optional_type.elem_type, value)
    if isinstance(value, list):  # it has to exist at run time
        stage.memory.inputs.add(stage.capture.paths[stage.capture.origin(value) or 0])
        raise Restart
    if type.HasField("sequence_type"):
        items = values.new_list(name)
        loop(lambda at: lists.append(items, lists.get(value, at)), count=lists.length(value))
        return values.Sequence(items, lists.length(items))
    sizes = list(value.shape)
    for axis, dimension in enumerate(type.tensor_type.shape.dim):
        if dimension.HasField("dim_value") and (size := dimension.dim_value) >= 0:
            message = escaped(f"the model declares {size} for axis {axis} of {name!r}, not ") + "{}"
            require(sizes[axis] == size, ValueError, message, sizes[axis])
            sizes[axis] = size
    return values.tensor(reshaped(value, *sizes) if sizes else value)


def _as_declared(declared: onnx.ValueInfoProto, value: Any) -> Any:
    """Of the ranks that paths give an output, keep the declared one, so that C sees one type."""
    rank = len(declared.type.tensor_type.shape.dim)

    def fits(one: Any) -> bool:
        return isinstance(one, Tensor) and one.ndim == rank

    holds = matches(value, fits)
    if isinstance(holds, bool) or not declared.type.tensor_type.HasField("shape"):
        return value
    require(holds, ValueError, escaped(f"{declared.name!r} lacks its declared {rank} axes"))
    return relabel(value, lambda one: one if fits(one) else DEAD)


def _leaving(value: Any) -> Any:
    """Results share no memory with the arguments, the weights or each other."""
    if isinstance(value, values.Sequence):
        items = values.new_list(value.items.list_type.find().item)

        def add(at: Any) -> None:
            lists.append(items, each(lists.get(value.items, at), _leaving))

        loop(add, count=value.length)
        return items
    return None if value is None else emit("copy", array_of(values.tensor(value)))
