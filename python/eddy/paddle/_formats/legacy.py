"""Decodes a ProgramDesc, the protobuf of .pdmodel and __model__ files."""

from __future__ import annotations

import itertools
from typing import Any

from eddy.errors import FormatError
from eddy.paddle._formats import schema, static_rnn
from eddy.paddle._formats.graphs import Declared, Graph, Model, Node, Slots

_PADDLE_2 = 2_000_000
_ABSENT = "@EMPTY@"


def _declared(type: Any) -> Declared:
    is_array = type.kind == schema.TENSOR_ARRAY
    field = "array" if is_array else "tensor"
    if not type.HasField(field):
        return Declared(is_array=is_array)
    dense = getattr(type, field)
    dtype = schema.DTYPES.get(dense.tensor.dtype, f"type {dense.tensor.dtype}")
    sizes = tuple(max(size, -1) for size in dense.tensor.sizes)
    return Declared(dtype, sizes, dense.lod_level, is_array)


def _slots(slots: Any) -> Slots:
    named = {slot.name.decode(): [name.decode() for name in slot.variables] for slot in slots}
    return {slot: names for slot, names in named.items() if names and names != [_ABSENT]}


def _value(stored: Any) -> Any:
    if isinstance(stored, bytes):
        return stored.decode(errors="replace")
    if isinstance(stored, (bool, int, float)):
        return stored
    if hasattr(stored, "kind"):
        return getattr(stored, schema.SCALAR_FIELDS[stored.kind])
    return [_value(each) for each in stored]


class _Reader:
    def __init__(self, program: Any) -> None:
        self.unread = dict(enumerate(program.blocks))

    def graph(self, index: int) -> Graph:
        if index not in self.unread:
            raise FormatError(f"block {index} is missing, or has two owners")
        block = self.unread.pop(index)
        graph = Graph({each.name.decode(): _declared(each.type) for each in block.variables})
        for node in itertools.starmap(self.node, enumerate(block.operators, 1)):
            is_rnn = node.type == "recurrent" and not node.attributes.get("reverse")
            graph.nodes += (
                static_rnn.as_loop(node, graph, f"{index}.{node.number}") if is_rnn else [node]
            )
        return graph

    def node(self, number: int, operator: Any) -> Node:
        node = Node(operator.type.decode(), _slots(operator.inputs), _slots(operator.outputs))
        node.number = number
        for attribute in operator.attributes:
            name, field = attribute.name.decode(), schema.ATTRIBUTE_FIELDS[attribute.kind]
            value = _value(getattr(attribute, field))
            if field == "block":
                node.blocks.append(self.graph(value))
            elif field.startswith("variable"):  # an attribute that is computed
                node.inputs[name] = value if isinstance(value, list) else [value]
            else:
                node.attributes[name] = value
        return node


def _by_column(columns: list[tuple[int, list[str]]]) -> list[str]:
    return [name for _, (name,) in sorted(columns)]


def decode(data: bytes) -> Model:
    program = schema.parse("Program", data)
    graph = _Reader(program).graph(0)
    feeds = [(n.attributes["col"], n.outputs["Out"]) for n in graph.nodes if n.type == "feed"]
    fetches = [(n.attributes["col"], n.inputs["X"]) for n in graph.nodes if n.type == "fetch"]
    graph.nodes = [node for node in graph.nodes if node.type not in ("feed", "fetch")]
    weights = {
        variable.name.decode(): _declared(variable.type)
        for block in program.blocks
        for variable in block.variables
        if variable.persistable and variable.type.kind == schema.TENSOR
    }
    graph.variables = weights | graph.variables
    is_fluid = program.version.number < _PADDLE_2 and not program.HasField("operator_versions")
    return Model(graph, _by_column(feeds), _by_column(fetches), sorted(weights), True, is_fluid)
