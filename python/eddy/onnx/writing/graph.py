"""An ONNX graph being built, and the table of how each op is written into one."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from eddy.staging import INT, Function

DType = np.dtype[Any]


class Term(NamedTuple):
    """A value of the graph. For a sequence, the dtype and the rank are those of its items."""

    name: str
    dtype: DType
    rank: int
    is_sequence: bool = False
    known: Any = None  # the value of a scalar constant
    is_distinct: bool = False  # as indices, no two of its elements name one place

    def described(self, sizes: Sequence[int | None] | None = None) -> onnx.ValueInfoProto:
        code = helper.np_dtype_to_tensor_dtype(self.dtype)
        type = helper.make_tensor_type_proto(code, sizes or [None] * self.rank)
        return helper.make_value_info(
            self.name, helper.make_sequence_type_proto(type) if self.is_sequence else type
        )


class Inexpressible(Exception):
    """The walk adds the line."""


class Graph:
    def __init__(self, names: Iterator[str] | None = None) -> None:
        self._names = names or (f"%{number}" for number in itertools.count())
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[Hashable, Term] = {}

    def child(self) -> Graph:
        return Graph(self._names)

    def term(self, dtype: DType, rank: int, is_sequence: bool = False) -> Term:
        return Term(next(self._names), dtype, rank, is_sequence)

    def like(self, model: Term) -> Term:
        return self.term(model.dtype, model.rank, model.is_sequence)

    def add(self, op: str, inputs: Sequence[Term], outputs: Sequence[Term], **attrs: Any) -> None:
        names = [term.name for term in inputs], [term.name for term in outputs]
        self._nodes.append(helper.make_node(op, *names, **attrs))

    def op(
        self,
        op: str,
        *inputs: Any,
        dtype: DType | None = None,
        rank: int | None = None,
        **attrs: Any,
    ) -> Term:
        """Add a node with one output: by default, of the first input's dtype and the largest rank.
        An input may be a Python number, which takes the first's dtype, or a list of int64."""
        first = inputs[0]
        terms = [self._operand(each, first) for each in inputs]
        rank = max(term.rank for term in terms) if rank is None else rank
        output = self.term(first.dtype if dtype is None else dtype, rank)
        self.add(op, terms, [output], **attrs)
        return output

    def _operand(self, given: Any, first: Term) -> Term:
        if isinstance(given, list):
            return self.vector(given)
        return given if isinstance(given, Term) else self.constant(given, first.dtype)

    def constant(self, value: Any, dtype: DType | None = None) -> Term:
        array = np.asarray(value, dtype)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            term = self.term(array.dtype, array.ndim)._replace(
                known=None if array.ndim else array.item()
            )
            self.add("Constant", [], [term], value=onnx.numpy_helper.from_array(array))
            self._constants[key] = term
        return self._constants[key]

    def vector(self, items: Sequence[int | Term]) -> Term:
        plain = [item.known if isinstance(item, Term) else item for item in items]
        if None not in plain:
            return self.constant(plain, INT)
        if len(items) == 1:
            return self.op("Unsqueeze", items[0], [0], rank=1)
        return self.op("Concat", *(self.vector([item]) for item in items), axis=0)

    def cast(self, x: Term, dtype: DType) -> Term:
        if x.dtype == dtype:
            return x
        return self.op("Cast", x, dtype=dtype, to=helper.np_dtype_to_tensor_dtype(dtype))

    def shape(self, x: Term, start: int = 0, end: int | None = None) -> Term:
        return self.op(
            "Shape", x, dtype=INT, rank=1, start=start, end=x.rank if end is None else end
        )

    def size(self, x: Term, axis: int) -> Term:
        return self.op("Gather", self.shape(x), axis, rank=0)

    def iota(self, count: Term) -> Term:
        return self.op("Range", self.constant(0, INT), count, 1, rank=1)._replace(is_distinct=True)

    def reshape(self, x: Term, shape: Any, rank: int) -> Term:
        return self.op("Reshape", x, shape, rank=rank, allowzero=1)

    def expand(self, x: Term, shape: Any, rank: int) -> Term:
        return self.op("Expand", x, shape, rank=rank)

    def unsqueeze(self, x: Term, axis: int) -> Term:
        return self.op("Unsqueeze", x, [axis], rank=x.rank + 1)

    def branch(self, condition: Term, *arms: Callable[[Graph], Sequence[Term]]) -> Sequence[Term]:
        graphs = [self.child() for _ in arms]
        yields = [arm(graph) for arm, graph in zip(arms, graphs, strict=True)]
        results = [self.like(term) for term in yields[0]]
        first, second = (g.finish([], terms) for g, terms in zip(graphs, yields, strict=True))
        self.add("If", [condition], results, then_branch=first, else_branch=second)
        return results

    def loop(
        self,
        count: Term,
        starts: Term,
        firsts: Sequence[Term],
        body: Callable[[Graph, Term, Sequence[Term]], Sequence[Term]],
    ) -> Sequence[Term]:
        """`body` takes the trip and what is carried, and gives (whether to go on, the next)."""
        graph = self.child()
        trip, going, *carried = map(self.like, (count, starts, *firsts))
        proto = graph.finish([trip, going, *carried], body(graph, trip, carried))
        results = [self.like(term) for term in firsts]
        self.add("Loop", [count, starts, *firsts], results, body=proto)
        return results

    def finish(
        self, inputs: Sequence[Term], results: Sequence[Term], names: Sequence[str] = ()
    ) -> onnx.GraphProto:
        """Return the nodes that the results need. A graph's outputs must be its own, each once."""
        outputs = [self.like(term) for term in results]
        outputs[: len(names)] = (t._replace(name=n) for t, n in zip(outputs, names, strict=False))
        for result, output in zip(results, outputs, strict=True):
            self.add("Identity", [result], [output])
        needed, kept = {term.name for term in outputs}, []
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                needed.update(names_read(node))
                kept.append(node)
        taken, given = ([term.described() for term in terms] for terms in (inputs, outputs))
        return helper.make_graph(kept[::-1], next(self._names), taken, given)


def names_read(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from names_read(inner)


class Site(NamedTuple):
    """What a rule needs to know of an IR node, besides its operands."""

    attrs: tuple[int, ...]
    text: bytes
    dtype: DType  # of the first result, or else of the first operand
    rank: int


# A rule takes the graph, the site and the operands. It gives the results, and in front of them the
# new value of the first operand if the op writes to that.
RULES: dict[str, Callable[..., Any]] = {}


def writes(*ops: str) -> Callable[[Function], Function]:
    def register(rule: Function) -> Function:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register
