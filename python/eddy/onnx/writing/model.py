"""A program's parameters and results, as a model's inputs, weights and outputs."""

from __future__ import annotations

import importlib
import io
import os
import re
from typing import NoReturn

import numpy as np
import onnx
from onnx import helper
from onnx.external_data_helper import set_external_data

from eddy import _core
from eddy.api.program import Program
from eddy.errors import TranslationError
from eddy.onnx.writing.blocks import write_block
from eddy.onnx.writing.graph import Graph, Inexpressible, Term, names_read
from eddy.onnx.writing.outputs import kinds_in, write_outputs
from eddy.staging import Expect, Step

OPSET, IR_VERSION = 20, 9
_MOST_BYTES = 2**31 - 2**24  # of weights in the model's own file, as protobuf ends at 2 GB
_LEAST_EXTERNAL_BYTES = 1024  # shape inference reads small weights, but no external ones

for _rules in ("arrays", "convolutions", "elementwise"):
    importlib.import_module(f"eddy.onnx.writing.{_rules}")


def write_model(program: Program, path: str | os.PathLike[str]) -> None:
    model = to_model(program)
    path, files = os.fsdecode(path), {}
    if sum(len(weights.raw_data) for weights in model.graph.initializer) > _MOST_BYTES:
        files[f"{path}.data"] = _take_weights(model, f"{os.path.basename(path)}.data")
    _core.write_files(files | {path: model.SerializeToString()})


def _take_weights(model: onnx.ModelProto, location: str) -> bytes:
    """Make the large weights external data, and return the contents of their file."""
    data = io.BytesIO()
    for weights in model.graph.initializer:
        if len(raw := weights.raw_data) >= _LEAST_EXTERNAL_BYTES:
            set_external_data(weights, location, data.tell(), len(raw))
            weights.ClearField("raw_data")
            data.write(raw)
    return data.getvalue()


def to_model(program: Program) -> onnx.ModelProto:
    module, variant = program.module, program.variant
    body = module.functionalized().walk()
    _check_boundary(program)
    graph, captures = Graph(), module.captures
    terms = [graph.term(type.dtype, type.rank, type.depth > 0) for _, type in module.parameters]
    inputs, taken = [], {f"output_{i}" for i in range(len(module.results))}
    for i, index in enumerate(variant.inputs):
        step, term = variant.steps[index], terms[i]
        if step.expect == Expect.EQUAL:  # no check is left to hold a caller to the pin
            terms[i] = graph.constant(step.expected, term.dtype)
        else:
            terms[i] = term._replace(name=_name(module.parameters[i][0] or f"input_{i}", taken))
            inputs.append(_described(terms[i], step))
    results = write_block(graph, body, terms, {})
    try:
        outputs = write_outputs(graph, variant.result, zip(results, module.results, strict=True))
    except Inexpressible as error:
        _refuse(program, str(error))
    proto = graph.finish([], outputs, [f"output_{i}" for i in range(len(outputs))])
    proto.name = "eddy"
    proto.input.extend(inputs)
    read = {name for node in proto.node for name in names_read(node)}
    for term, (value, _) in zip(terms[len(variant.inputs) :], captures, strict=True):
        if term.name in read:
            array = np.asarray(value, term.dtype)
            proto.initializer.append(onnx.numpy_helper.from_array(array, term.name))
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(
        proto, opset_imports=opsets, ir_version=IR_VERSION, producer_name="eddy"
    )


def _name(wanted: str, taken: set[str]) -> str:
    name = re.sub(r"\W+", "_", wanted).rstrip("_") or "input"
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _described(term: Term, step: Step) -> onnx.ValueInfoProto:
    return term.described(step.expected[1] if step.expect == Expect.SHAPED else None)


def _check_boundary(program: Program) -> None:
    """Refuse what Python does around the module."""
    if program.variant.writes or any(update >= 0 for _, update in program.module.captures):
        _refuse(program, "cannot change its inputs or keep state; take the state in, and return it")
    if "step" in kinds_in(program.variant.result):
        _refuse(program, "cannot return an object that it was given; return the arrays in it")
    if any(type.depth > 1 for _, type in program.module.parameters):
        _refuse(program, "has no lists of lists; use arrays as items")
    if not program.module.results:
        _refuse(program, "needs an output; return an array or a number")


def _refuse(program: Program, lacked: str) -> NoReturn:
    """Name the line that makes the last result."""
    _, nodes, yields = program.module.walk()
    makers = [node for node in nodes if yields and yields[-1] in node[2]] or nodes
    raise TranslationError(
        f"an ONNX model {lacked}", *(makers[-1][-2:] if makers else ())
    ) from None
