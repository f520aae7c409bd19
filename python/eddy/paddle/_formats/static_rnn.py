"""Rewrites the `recurrent` operator, which a StaticRNN is saved as, to a while loop.

Its block has variables of the same names as the sequences outside, and those hold one step.
"""

from __future__ import annotations

from eddy.paddle._formats.graphs import MOVE, Declared, Graph, Node, Slots

_INT64 = 3


def as_loop(rnn: Node, outside: Graph, label: str) -> list[Node]:
    (body,), sequences, results = rnn.blocks, rnn.inputs["inputs"], rnn.outputs.get("outputs", [])

    def new(role: str, declared: Declared | None = None) -> str:
        outside.variables[name := f"{role}@{label}"] = declared or Declared()
        return name

    def node(type: str, inputs: dict[str, str], out: str, **attributes: object) -> Node:
        slots: Slots = {slot: [name] for slot, name in inputs.items()}
        return Node(type, slots, {"Out": [out]}, attributes, number=rnn.number)

    def move(sources: list[str], targets: list[str]) -> Node:
        return Node(MOVE, {0: sources}, {0: targets}, number=rnn.number)

    time, shape, length = (new(role, Declared("int64")) for role in ("time", "shape", "length"))
    going, step = new("going", Declared("bool")), new("step")
    wholes = [new(f"whole {name}") for name in sequences]
    states = [new(f"state {name}") for name in rnn.attributes.get("ex_states", [])]
    arrays = [new(f"steps {name}", Declared(is_array=True)) for name in results]
    test = node("less_than", {"X": time, "Y": length}, going)
    reads = [move(states, rnn.attributes.get("ex_states", []))]
    for whole, name in zip(wholes, sequences, strict=True):
        reads += [node("gather", {"X": whole, "Index": time}, step), move([step], [name])]
    writes = [
        node("write_to_array", {"X": x, "I": time}, to)
        for x, to in zip(results, arrays, strict=True)
    ]
    ends = [
        move(rnn.attributes.get("states", []), states),
        node("increment", {"X": time}, time),
        test,
    ]
    body.nodes = [*reads, *body.nodes, *writes, *ends]
    return [
        move([*sequences, *rnn.inputs.get("initial_states", [])], [*wholes, *states]),
        node("fill_constant", {}, time, dtype=_INT64),
        node("shape", {"Input": sequences[0]}, shape),
        node("gather", {"X": shape, "Index": time}, length),
        test,
        Node("while", {"Condition": [going]}, {}, blocks=[body], number=rnn.number),
        *(
            node("tensor_array_to_tensor", {"X": x}, to, use_stack=True)
            for x, to in zip(arrays, results, strict=True)
        ),
    ]
