"""Stages graphs and functions, node by node. A node's number stands where a line's would."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto

from eddy.errors import TranslationError
from eddy.onnx.operators import OPERATORS, folding, values
from eddy.onnx.operators.table import EACH, MOVES, OPAQUE, Operator
from eddy.staging import Array, Tensor, Unreachable, current, distribute, refuse

LEAST_OPSET = 7  # before it, broadcasting was not NumPy's
_MOST_CALL_DEPTH = 64
_CHECK_IT = "check the model with onnx.checker"


@dataclass(frozen=True)
class Scope:
    opsets: Mapping[str, int]
    functions: Mapping[tuple[str, str, str], FunctionProto]
    place: str  # the model, and the nodes that lead here
    names: ChainMap[str, Any] = field(default_factory=ChainMap)
    attributes: Mapping[str, Any] = field(default_factory=dict)  # of the function being expanded
    depth: int = 0

    @classmethod
    def of(cls, model: ModelProto, place: str) -> Scope:
        functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        return cls(_opsets(model), functions, place)

    def look_up(self, name: str) -> Any:
        if name and name not in self.names:
            refuse(f"{name!r} is used before it is defined", _CHECK_IT)
        return self.names[name] if name else None


@dataclass(frozen=True)
class Graph:
    """A graph as a function of its inputs, which sees the names around it."""

    proto: GraphProto
    outer: Scope

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        if len(inputs) != len(self.proto.input):
            refuse(f"a graph takes {len(self.proto.input)} inputs, not {len(inputs)}", _CHECK_IT)
        return self.run(dict(zip((each.name for each in self.proto.input), inputs, strict=True)))

    def run(self, inputs: Mapping[str, Any]) -> tuple[Any, ...]:
        names = {each.name: values.known(each) for each in self.proto.initializer}
        names |= {each.values.name: values.known(each) for each in self.proto.sparse_initializer}
        scope = replace(self.outer, names=self.outer.names.new_child({**names, **inputs}))
        return _run_nodes(self.proto.node, scope, [each.name for each in self.proto.output])


def _opsets(proto: ModelProto | FunctionProto) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in proto.opset_import}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _run_nodes(nodes: Iterable[NodeProto], scope: Scope, results: list[str]) -> tuple[Any, ...]:
    stage = current()
    outer = stage.definition
    try:
        for number, node in enumerate(nodes, 1):
            stage.definition = f"<{scope.place}>", number
            outputs = _run_named(node, scope, number)
            scope.names.update(zip(node.output, outputs, strict=False))
    finally:
        stage.definition = outer
    return tuple(map(scope.look_up, results))


def _run_named(node: NodeProto, scope: Scope, number: int) -> tuple[Any, ...]:
    """Whatever goes wrong names the operator."""
    stage = current()
    label = node.op_type + (f" {node.name!r}" if node.name else "")
    inner = replace(scope, place=f"{scope.place}, {node.op_type} {number}")
    try:
        outputs = _run_node(node, inner)
    except TranslationError as error:
        if (error.filename, error.lineno) != stage.definition:
            raise
        raise TranslationError(f"{label}: {error.message}", *stage.definition) from error
    except (ValueError, TypeError, LookupError, Unreachable) as error:
        if len(stage.frames) > 1:
            raise  # at run time, if this path is taken
        cause = str(error) or "it fails on every path"
        raise TranslationError(f"{label}: {cause}", *stage.definition) from error
    if any(node.output[len(outputs) :]):
        refuse(f"{label}: eddy gives only its first {len(outputs)} outputs", "drop the others")
    return outputs


@dataclass(frozen=True)
class _Computation:
    """What a node does with its inputs. Nodes that do the same are equal."""

    form: Hashable
    run: folding.Compute = field(compare=False)

    def __call__(self, inputs: Sequence[Any]) -> tuple[Any, ...]:
        return self.run(inputs)


def _run_node(node: NodeProto, scope: Scope) -> tuple[Any, ...]:
    domain = _domain(node.domain)
    inputs = [scope.look_up(name) for name in node.input]
    attributes = _attributes(node.attribute, scope)
    if function := scope.functions.get((node.domain, node.op_type, node.overload)):
        return _expand(function, inputs, node.output, attributes, scope)
    opset = scope.opsets.get(domain, 0)
    if not domain and opset < LEAST_OPSET and node.op_type not in _SAME_IN_OLD_SETS:
        refuse(f"operator set {opset} is too old", "update it with onnx.version_converter")
    if domain or node.op_type not in OPERATORS:
        return distribute(lambda *one: _expand_standard(node, one, attributes, scope), *inputs)
    operator = OPERATORS[node.op_type]
    options = {name: _decoded(each, scope) for name, each in attributes.items()}

    def run(given: Sequence[Any]) -> tuple[Any, ...]:
        return operator.call(given, node.input, options, opset, node.output)

    if operator.kind == OPAQUE:
        return run(inputs)
    settings = tuple((name, each.SerializeToString()) for name, each in attributes.items())
    compute = _Computation((operator, opset, settings, tuple(map(bool, node.output))), run)
    return _each_alternative(lambda one: _apply(operator, compute, one), inputs)


_SAME_IN_OLD_SETS = ("Constant", "Identity", "Not", "GlobalAveragePool", "GlobalMaxPool")


def _each_alternative(function: Any, inputs: Sequence[Any]) -> tuple[Any, ...]:
    depth = len(current().frames)

    def run(*one: Any) -> tuple[Any, ...]:
        results: tuple[Any, ...] = function(one)
        if len(current().frames) == depth:
            return results
        return tuple(_joinable(result) for result in results)

    return distribute(run, *inputs)


def _joinable(value: Any) -> Any:
    """Shapes of different lengths stay apart, so that each still decides what it can."""
    is_shape = isinstance(value, (np.ndarray, values.Elements)) and value.dtype.kind == "i"
    few = values.as_elements(value) if is_shape and value.shape else None
    return values.staged(value) if few is None else few


def _apply(operator: Operator, compute: folding.Compute, inputs: Any) -> tuple[Any, ...]:
    results = None
    if all(map(folding.is_known, inputs)) and operator.folds:
        results = folding.evaluate(compute, inputs)
    elif operator.kind == MOVES:
        results = folding.rearrange(compute, inputs, len(inputs) if operator.is_variadic else 1)
    elif operator.kind == EACH:
        results = folding.map_elements(compute, inputs)
    results = results or compute(inputs)
    return tuple(values.tensor(each) if isinstance(each, Tensor) else each for each in results)


def _attributes(given: Iterable[AttributeProto], scope: Scope) -> dict[str, AttributeProto]:
    """Resolve the references to a function's own attributes, which may be absent."""
    found = {a.name: scope.attributes.get(a.ref_attr_name) if a.ref_attr_name else a for a in given}
    return {name: each for name, each in found.items() if each is not None}


def _decoded(attribute: AttributeProto, scope: Scope) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    match attribute.type:
        case AttributeProto.STRING:
            return value.decode(errors="replace")
        case AttributeProto.STRINGS:
            return [each.decode(errors="replace") for each in value]
        case AttributeProto.TENSOR | AttributeProto.SPARSE_TENSOR:
            return values.known(value)
        case AttributeProto.GRAPH:
            return Graph(value, replace(scope, place=f"{scope.place} {attribute.name}"))
    return value


def _expand(
    function: FunctionProto,
    inputs: Sequence[Any],
    outputs: Sequence[str],
    attributes: dict[str, Any],
    caller: Scope,
) -> tuple[Any, ...]:
    if caller.depth > _MOST_CALL_DEPTH:
        refuse("functions call each other without end", _CHECK_IT)
    names = dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False))
    scope = replace(
        caller,
        opsets={**caller.opsets, **_opsets(function)},
        names=ChainMap(names),
        attributes={each.name: each for each in function.attribute_proto} | attributes,
        depth=caller.depth + 1,
    )
    # A function need not define the outputs that its caller omits.
    results = [
        name if wanted else "" for name, wanted in zip(function.output, outputs, strict=False)
    ]
    return _run_nodes(function.node, scope, results)


def _expand_standard(
    node: NodeProto, inputs: Sequence[Any], attributes: dict[str, Any], scope: Scope
) -> tuple[Any, ...]:
    """Stage an operator that the standard defines through others."""
    function, defaults = _standard_function(node, inputs, attributes, scope)
    try:
        results = _expand(function, inputs, node.output, defaults | attributes, scope)
    except TranslationError as error:
        raise TranslationError(error.message, *current().definition) from error
    return tuple(map(values.staged, results)) if len(current().frames) > 1 else results


def _standard_function(
    node: NodeProto, inputs: Sequence[Any], attributes: dict[str, Any], scope: Scope
) -> tuple[FunctionProto, dict[str, AttributeProto]]:
    domain = _domain(node.domain)
    opset = scope.opsets.get(domain, 0)
    body = b""
    if onnx.defs.has(node.op_type, opset, domain):
        schema: Any = onnx.defs.get_schema(node.op_type, opset, domain)
        if versions := schema.function_opset_versions:
            body = schema.get_function_with_opset_version(max(versions))
        elif versions := schema.context_dependent_function_opset_versions:
            resolved = onnx.helper.make_node(node.op_type, node.input, node.output, domain=domain)
            for name, attribute in attributes.items():
                resolved.attribute.append(attribute)
                resolved.attribute[-1].name = name
            types = [_type_of(value).SerializeToString() for value in inputs]
            body = schema.get_context_dependent_function_with_opset_version(
                max(versions), resolved.SerializeToString(), types
            )
    if not body:
        name = f"{domain}.{node.op_type}" if domain else node.op_type
        refuse(f"eddy does not import the operator {name}", "express it with other operators")
    defaults = {name: each.default_value for name, each in schema.attributes.items()}
    return FunctionProto.FromString(body), {name: d for name, d in defaults.items() if d.type}


def _type_of(value: Any) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    if isinstance(value, values.Sequence):
        return onnx.helper.make_sequence_type_proto(onnx.TypeProto())
    sizes = value.ref.sizes if isinstance(value, Array) else ()
    shape = sizes if isinstance(value, Tensor) else value.shape
    code = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    return onnx.helper.make_tensor_type_proto(code, [None if n < 0 else n for n in shape])
