"""A program's results as outputs. Each has one type, so a choice leaves in the promoted type."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eddy import _core
from eddy.onnx.writing.blocks import write_op
from eddy.onnx.writing.graph import DType, Graph, Inexpressible, Site, Term
from eddy.staging import BOOL, INT, Template, count_of

Result = tuple[Term, _core.Type]
_SEVERAL_TYPES = "has outputs of one type each; return the same types on every path"


def write_outputs(graph: Graph, template: Template, results: Iterator[Result]) -> list[Term]:
    """Take what a template needs from `results`."""
    match template:
        case ("nest", _, _, parts):
            return [term for part in parts for term in write_outputs(graph, part, results)]
        case ("numbered", inner):
            return [next(results)[0], *write_outputs(graph, inner, results)]
        case ("shared", parts, rest):
            return [term for part in (*parts, rest) for term in write_outputs(graph, part, results)]
        case ("list", item, count) if "choice" in kinds_in(item):
            return _write_items(graph, item, list(itertools.islice(results, count)))
        case ("choice", (), _):  # what no path gives
            return []
        case ("choice", alternatives, _):
            tag, _ = next(results)
            return [_write_choice(graph, tag, [_option(graph, a, results) for a in alternatives])]
    return [term for term, _ in itertools.islice(results, count_of(template))]


def kinds_in(template: Any) -> Iterator[Any]:
    if isinstance(template, tuple) and template:
        if isinstance(template[0], str):
            yield template[0]
        for part in template if template[0] != "constant" else ():
            yield from kinds_in(part)


def _write_items(graph: Graph, item: Template, columns: list[Result]) -> list[Term]:
    def apply(into: Graph, op: str, model: Term, *inputs: Term) -> Term:
        return write_op(into, op, Site((), b"", model.dtype, model.rank), inputs)[0]

    def row(inner: Graph, at: Term) -> list[Term]:
        cells = ((apply(inner, "list_get", c, c, at), type) for c, type in columns)
        return write_outputs(inner, item, cells)

    def body(inner: Graph, trip: Term, carried: Sequence[Term]) -> list[Term]:
        pairs = zip(carried, row(inner, trip), strict=True)
        return [always, *(apply(inner, "list_append", items, items, new) for items, new in pairs)]

    always, (first, _) = graph.constant(True, BOOL), columns[0]
    count = apply(graph, "list_length", first, first)
    empty = [apply(graph, "list_new", model) for model in row(graph.child(), count)]
    return list(graph.loop(count, always, empty, body)) if empty else [first]


def _option(graph: Graph, alternative: Template, results: Iterator[Result]) -> tuple[Term, bool]:
    """Return an alternative's value, and whether it is a Python number."""
    match alternative:
        case ("result" | "number" as kind,):
            term, type = next(results)
            return term, kind == "number" or type.kind == _core.NUMBER
        case ("constant", int() | float() | np.generic() as value):
            if np.asarray(value).dtype.kind in "biuf":
                return graph.constant(value), not isinstance(value, np.generic)
    raise Inexpressible(_SEVERAL_TYPES)


def _promoted(options: list[tuple[Term, bool]]) -> DType:
    """As NumPy promotes, except that a Python int which may not fit counts as an int64."""
    dtype = np.result_type(*(t.dtype.type(0).item() if weak else t.dtype for t, weak in options))
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        for term, is_weak in options:
            fits = term.known is not None and limits.min <= term.known <= limits.max
            if is_weak and term.dtype != BOOL and not fits:
                return dtype if dtype.itemsize == INT.itemsize else INT
    return dtype


def _write_choice(graph: Graph, tag: Term, options: list[tuple[Term, bool]]) -> Term:
    if len({term.rank for term, _ in options}) > 1:
        raise Inexpressible(_SEVERAL_TYPES)
    dtype = _promoted(options)

    def from_on(inner: Graph, at: int) -> Sequence[Term]:
        def chosen(arm: Graph) -> list[Term]:
            return [arm.cast(options[at][0], dtype)]

        if at == len(options) - 1:
            return chosen(inner)
        is_chosen = inner.op("Equal", tag, at, dtype=BOOL)
        return inner.branch(is_chosen, chosen, lambda arm: from_on(arm, at + 1))

    return from_on(graph, 0)[0]
