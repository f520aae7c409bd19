"""What both of Paddle's model formats decode to: blocks of nodes that overwrite named variables."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

Slots = dict[int | str, list[str]]  # variables, by position in PIR and by name in legacy files


class Declared(NamedTuple):
    """A variable. Within a loop, its sizes may be only those of the first trip."""

    dtype: str = "float32"
    sizes: tuple[int, ...] | None = None
    lod_level: int = 0
    is_array: bool = False


@dataclass
class Node:
    type: str
    inputs: Slots
    outputs: Slots
    attributes: dict[str, Any] = field(default_factory=dict)
    blocks: list[Graph] = field(default_factory=list)
    number: int = 0  # within its block, from 1; it stands where a line's number would


@dataclass
class Graph:
    variables: dict[str, Declared] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)


@dataclass
class Model:
    graph: Graph
    inputs: list[str]
    outputs: list[str]
    weights: list[str]  # in the order of their records
    is_legacy: bool
    is_fluid: bool = False  # it is older than Paddle 2, whose arithmetic differs

    def declared_weights(self) -> dict[str, Declared]:
        return {name: self.graph.variables[name] for name in self.weights}


MOVE = "@move"  # a node that binds its outputs to its inputs, all at once and without a copy


def names_in(slots: Slots) -> list[str]:
    return [name for names in slots.values() for name in names]
