"""The walk over functional IR; loops, switches and lists."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import helper

from eddy import _core
from eddy.api.jit import jit
from eddy.errors import TranslationError
from eddy.onnx.writing.definitions import DEFINITIONS
from eddy.onnx.writing.graph import RULES, Graph, Inexpressible, Site, Term, writes
from eddy.staging import BOOL, INT

Block = tuple[Any, ...]
Terms = dict[int, Term]  # by IR value


def write_block(graph: Graph, block: Block, arguments: Sequence[Term], outer: Terms) -> list[Term]:
    parameters, nodes, yields = block
    terms = outer | {id: term for (id, _), term in zip(parameters, arguments, strict=True)}
    for op, operands, results, attrs, text, blocks, filename, line in nodes:
        inputs = [terms[id] for id, _ in operands]
        try:
            if blocks:
                outputs = _write_control(graph, op, inputs, blocks, terms)
            else:
                type = (results or operands)[0][1]
                outputs = write_op(graph, op, Site(attrs, text, type.dtype, type.rank), inputs)
        except Inexpressible as error:
            raise TranslationError(str(error), filename, line) from None
        defined = [*operands[: len(outputs) - len(results)], *results]
        terms.update((id, term) for (id, _), term in zip(defined, outputs, strict=True))
    return [terms[id] for id, _ in yields]


def _write_control(
    graph: Graph, op: str, inputs: list[Term], blocks: Sequence[Block], terms: Terms
) -> Sequence[Term]:
    if op == "switch":
        arms = (functools.partial(write_block, block=b, arguments=(), outer=terms) for b in blocks)
        return graph.branch(inputs[0], *arms)

    def body(inner: Graph, trip: Term, carried: Sequence[Term]) -> list[Term]:
        return write_block(inner, blocks[0], [trip, *carried], terms)

    return graph.loop(inputs[0], inputs[1], inputs[2:], body)


def write_op(graph: Graph, op: str, site: Site, inputs: Sequence[Term]) -> Sequence[Term]:
    """A rule that gives None leaves its op to a definition."""
    op = op.removeprefix("libm_")
    outputs = RULES[op](graph, site, *inputs) if op in RULES else None
    if outputs is None:
        if op not in DEFINITIONS:
            raise Inexpressible(f"ONNX has no {op} of {inputs[0].dtype}; use other operations")
        return write_function(graph, DEFINITIONS[op], inputs, site.attrs)
    return [outputs] if isinstance(outputs, Term) else outputs


def write_function(
    graph: Graph, function: Callable[..., Any], inputs: Sequence[Term], constants: Any = ()
) -> list[Term]:
    types = tuple((term.dtype, term.rank) for term in inputs)
    try:
        return write_block(graph, _staged(function, types, constants), inputs, {})
    except TranslationError as error:
        raise Inexpressible(error.message) from error


@functools.lru_cache(256)
def _staged(function: Callable[..., Any], types: Any, constants: Any) -> Block:
    samples = tuple(np.zeros((1,) * rank, dtype)[()] for dtype, rank in types)

    def run(*arguments: Any) -> Any:
        return function(*arguments, *constants)

    module: _core.Module = jit(run, engine="vm").program(*samples).module
    return module.functionalized().walk()


def _changed(graph: Graph, op: str, sequence: Term, *others: Term) -> Term:
    result = graph.like(sequence)
    graph.add(op, [sequence, *others], [result])
    return result


@writes("list_new")
def _new(graph: Graph, site: Site) -> Term:
    made = graph.term(site.dtype, site.rank, is_sequence=True)
    graph.add("SequenceEmpty", [], [made], dtype=helper.np_dtype_to_tensor_dtype(site.dtype))
    return made


@writes("list_length")
def _length(graph: Graph, _: Site, items: Term) -> Term:
    return graph.op("SequenceLength", items, dtype=INT, rank=0)


@writes("list_get")
def _get(graph: Graph, _: Site, items: Term, index: Term) -> Term:
    return graph.op("SequenceAt", items, index)


@writes("list_append")
def _append(graph: Graph, _: Site, items: Term, item: Term) -> Term:
    return _changed(graph, "SequenceInsert", items, item)


def _clamped(graph: Graph, site: Site, items: Term, index: Term) -> Term:
    length = _length(graph, site, items)
    return write_function(graph, DEFINITIONS["clamped"], [index, length])[0]


@writes("list_insert")
def _insert(graph: Graph, site: Site, items: Term, index: Term, item: Term) -> Term:
    return _changed(graph, "SequenceInsert", items, item, _clamped(graph, site, items, index))


@writes("list_set")
def _set(graph: Graph, site: Site, items: Term, index: Term, item: Term) -> Term:
    place = _clamped(graph, site, items, index)
    without = _changed(graph, "SequenceErase", items, place)
    return _changed(graph, "SequenceInsert", without, item, place)


@writes("list_pop")
def _pop(graph: Graph, site: Site, items: Term, index: Term) -> Sequence[Term]:
    return _changed(graph, "SequenceErase", items, index), _get(graph, site, items, index)


@writes("list_extend")
def _extend(graph: Graph, site: Site, items: Term, x: Term) -> Sequence[Term]:
    flat, always = graph.op("Reshape", x, [-1], rank=1), graph.constant(True, BOOL)

    def body(inner: Graph, trip: Term, carried: Sequence[Term]) -> list[Term]:
        return [always, _append(inner, site, carried[0], inner.op("Gather", flat, trip, rank=0))]

    return graph.loop(graph.size(flat, 0), always, [items], body)


@writes("list_join")
def _join(graph: Graph, site: Site, items: Term) -> Term:
    axis, stacks = site.attrs
    return graph.op("ConcatFromSequence", items, rank=site.rank, axis=axis, new_axis=stacks)


@writes("list_copy")
def _as_vector(graph: Graph, site: Site, items: Term) -> Sequence[Term]:
    return graph.branch(
        graph.cast(_length(graph, site, items), BOOL),
        lambda inner: [_join(inner, site._replace(attrs=(0, 1)), items)],
        lambda inner: [inner.constant([], site.dtype)],
    )


@writes("list_drain")
def _drain(graph: Graph, site: Site, items: Term) -> Sequence[Term]:
    return _new(graph, site._replace(rank=0)), *_as_vector(graph, site, items)
