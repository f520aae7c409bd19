"""Decodes the JSON of Paddle's new IR, PIR, and takes it out of SSA form.

Each value becomes a variable, and each yield a move. The result of an in-place operator is the
variable that it changes. Lists of values exist only here.
"""

from __future__ import annotations

import itertools
import json
from typing import Any

from eddy.errors import FormatError
from eddy.paddle._formats.graphs import MOVE, Declared, Graph, Model, Node, Slots

Json = dict[str, Any]

_NEWEST = 4
_UNSAVED = "__non_persistable"  # ends the name of a parameter that has no record
_DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "i8": "int8",
    "ui8": "uint8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "c64": "complex64",
    "c128": "complex128",
}
# Of an in-place operator, the input that the first result overwrites, if that is not the first.
_OVERWRITES = {"assign_out_": 1, "batch_norm_": None, "sync_batch_norm_": None, "rnn_": None}


def _kind(described: Json) -> str:
    """Return a name without the number of its dialect."""
    return str(described["#"]).split(".", 1)[-1]


def _declared(type: Json) -> Declared:
    kind = _kind(type)
    if kind not in ("t_dtensor", "t_dtensor_array"):
        return Declared()
    element, sizes = _kind(type["D"][0]).removeprefix("t_"), type["D"][1]
    known = tuple(max(int(size), -1) for size in sizes)
    return Declared(_DTYPES.get(element, element), known, is_array=kind != "t_dtensor")


def _attribute(value: Json) -> Any:
    if "VD" in value:  # JSON has no such numbers
        return float(value["VD"])
    match _kind(value):
        case "a_array":
            return [_attribute(each) for each in value["D"]]
        case "a_scalar":
            return value["D"][1]
    return value.get("D")


class _Reader:
    def __init__(self) -> None:
        self.top, self.loops = Graph(), itertools.count()
        self.model = Model(self.top, [], [], [], is_legacy=False)
        self.names: dict[int, list[str]] = {0: []}  # by value; 0 is an omitted input

    def define(self, graph: Graph, result: Json, key: str = "%", name: str = "") -> list[str]:
        name, type = name or f"%{int(result[key])}", result["TT"]
        if _kind(type) == "t_vec":
            made = {f"{name}.{at}": _declared(each) for at, each in enumerate(type["D"])}
        else:
            made = {name: _declared(type)}
        graph.variables.update(made)
        self.names[result[key]] = list(made)
        return list(made)

    def operands(self, op: Json) -> Slots:
        return {at: self.names[each["%"]] for at, each in enumerate(op["I"])}

    def flat_operands(self, op: Json) -> list[str]:
        return [name for each in op["I"] for name in self.names[each["%"]]]

    def block(self, region: Json, graph: Graph, targets: list[str]) -> Graph:
        """What the block yields is moved to the targets."""
        for number, op in enumerate(region["blocks"][0]["ops"], 1):
            first = len(graph.nodes)
            if _kind(op) == "yield":
                graph.nodes.append(Node(MOVE, {0: self.flat_operands(op)}, {0: targets}))
            else:
                self.op(op, graph)
            for node in graph.nodes[first:]:
                node.number = number
        return graph

    def op(self, op: Json, graph: Graph) -> None:
        if op["#"] == "p":
            (name,) = self.define(self.top, op["O"], name=str(op["A"][3]))
            if name.endswith(_UNSAVED):
                self.names[op["O"]["%"]] = []
            elif name not in self.model.weights:
                self.model.weights.append(name)
            return
        attributes = {each["N"]: _attribute(each["AT"]) for each in op["A"] if "AT" in each}
        results = [each["%"] for each in op["O"]]
        match op["#"]:
            case "0.combine":
                self.names[results[0]] = self.flat_operands(op)
            case "0.split":
                parts = zip(results, self.flat_operands(op), strict=True)
                self.names.update((result, [name]) for result, name in parts)
            case "0.slice":
                self.names[results[0]] = [self.flat_operands(op)[attributes["index"]]]
            case "0.shadow_output":
                pass  # it only keeps a value alive
            case "1.data" | "1.feed":
                self.model.inputs += self.define(self.top, op["O"][0], name=str(attributes["name"]))
            case "1.fetch":
                self.fetch(op, graph, str(attributes["name"]))
            case "1.if":
                targets = [name for each in op["O"] for name in self.define(graph, each)]
                arms = [self.block(r, Graph(), targets) for r in op["regions"] if r["blocks"]]
                graph.nodes.append(Node("if", self.operands(op), {}, blocks=arms))
            case "1.while":
                self.loop(op, graph)
            case _:
                graph.nodes.append(self.node(op, graph, attributes))

    def fetch(self, op: Json, graph: Graph, name: str) -> None:
        (source,) = self.flat_operands(op)
        if source != name:
            while name in self.top.variables:
                name += "_"
            self.top.variables[name] = self.top.variables[source]
            graph.nodes.append(Node(MOVE, {0: [source]}, {0: [name]}))
        self.model.outputs.append(name)

    def loop(self, op: Json, graph: Graph) -> None:
        """One variable is a carried value's argument within the loop, and its result after it."""
        (region,), firsts = op["regions"], self.flat_operands(op)
        carried = [f"%while.{next(self.loops)}"]
        graph.variables[carried[0]] = Declared("bool")
        for result, argument in zip(op["O"], region["blocks"][0]["args"], strict=True):
            self.names[argument["#"]] = self.define(graph, result)
            carried = carried + self.names[argument["#"]]
        for first, name in zip(firsts, carried, strict=True):
            graph.nodes.append(Node("assign", {0: [first]}, {0: [name]}))
        body = self.block(region, Graph(), carried)
        graph.nodes.append(Node("while", {0: carried[:1]}, {}, blocks=[body]))

    def node(self, op: Json, graph: Graph, attributes: dict[str, Any]) -> Node:
        type, inputs = _kind(op), self.operands(op)
        outputs: Slots = {at: self.define(graph, each) for at, each in enumerate(op["O"])}
        changed = _OVERWRITES.get(type, 0) if type.endswith("_") or type == "array_pop" else None
        if changed is not None:
            outputs[0] = self.names[op["O"][0]["%"]] = inputs[changed]
        if not op["#"].startswith("1."):
            type = op["#"]
        return Node(type.removesuffix("_"), inputs, outputs, attributes)


def decode(data: bytes) -> Model:
    whole = json.loads(data)
    if whole["base_code"]["magic"] != "pir":
        raise ValueError("its magic is not 'pir'")
    if (version := whole["base_code"]["version"]) > _NEWEST:
        raise FormatError(f"it has version {version} of PIR, and eddy reads up to {_NEWEST}")
    reader = _Reader()
    reader.block(whole["program"]["regions"][0], reader.top, [])
    reader.model.weights.sort()
    return reader.model
