"""Views, indexing, reductions and sorts. Where ONNX leaves NaN open, NumPy's rule is added."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eddy.onnx.writing.blocks import write_function
from eddy.onnx.writing.definitions import DEFINITIONS, OP_NAMES
from eddy.onnx.writing.elementwise import UINT, ordered, where, widened
from eddy.onnx.writing.graph import Graph, Inexpressible, Site, Term, writes
from eddy.staging import BOOL, INT


@writes("const")
def _constant(graph: Graph, site: Site) -> Term:
    return graph.constant(np.array(site.attrs, INT).view(site.dtype)[0])


@writes("data")
def _data(graph: Graph, site: Site) -> Term:
    return graph.constant(np.frombuffer(site.text, site.dtype).reshape(site.attrs))


@writes("copy", "order_like", "item", "stop_gradient")
def _same(graph: Graph, site: Site, x: Term, *_: Term) -> Term:
    return x


@writes("size")
def _size(graph: Graph, site: Site, x: Term) -> Term:
    return graph.size(x, site.attrs[0])


@writes("iota")
def _iota(graph: Graph, _: Site, count: Term) -> Term:
    return graph.iota(count)


@writes("full", "broadcast")
def _broadcast(graph: Graph, site: Site, x: Term, *sizes: Term) -> Term:
    is_single = all(size.known == 1 for size in sizes)
    return graph.expand(x, list(sizes), site.rank)._replace(is_distinct=is_single)


@writes("reshape")
def _reshape(graph: Graph, site: Site, x: Term, *sizes: Term) -> Term:
    return graph.reshape(x, list(sizes), site.rank)


@writes("expand")
def _expand(graph: Graph, site: Site, x: Term) -> Term:
    return graph.unsqueeze(x, site.attrs[0])


@writes("transpose")
def _transpose(graph: Graph, site: Site, x: Term) -> Term:
    return graph.op("Transpose", x, perm=site.attrs) if x.rank > 1 else x


@writes("concat")
def _concat(graph: Graph, site: Site, *parts: Term) -> Term:
    return graph.op("Concat", *parts, axis=site.attrs[0])


@writes("pick")
def _pick(graph: Graph, site: Site, x: Term, index: Term) -> Term:
    return graph.op("Gather", x, index, rank=site.rank, axis=site.attrs[0])


@writes("slice")
def _slice(graph: Graph, site: Site, x: Term, start: Term, stop: Term, step: Term) -> Term:
    (axis,) = site.attrs
    if step.known is None or step.known < 0:
        bounds = [start, stop, step, graph.size(x, axis)]
        start, stop = write_function(graph, DEFINITIONS["slice_bounds"], bounds)
    part = graph.op("Slice", x, [start], [stop], [axis], [step], rank=x.rank)
    return part._replace(is_distinct=x.is_distinct)


@writes("window")
def _window(graph: Graph, site: Site, x: Term, width: Term) -> Term:
    (axis,) = site.attrs
    count = graph.op("Add", graph.op("Sub", graph.size(x, axis), width), 1)
    places = graph.op("Add", graph.unsqueeze(graph.iota(count), 1), graph.iota(width))
    windows = graph.op("Gather", x, places, rank=site.rank, axis=axis)
    return graph.op(
        "Transpose", windows, perm=[*range(axis + 1), *range(axis + 2, site.rank), axis + 1]
    )


@writes("nonzero")
def _nonzero(graph: Graph, _: Site, mask: Term) -> Term:
    found = graph.op("Gather", graph.op("NonZero", mask, dtype=INT, rank=2), 0, rank=1)
    return found._replace(is_distinct=True)


def _tuples(graph: Graph, indices: Sequence[Term]) -> Term:
    """Return the broadcast indices along a new last axis."""
    if len(indices) > 1:
        shape = graph.shape(graph.op("Max", *indices))
        indices = [graph.expand(index, shape, index.rank) for index in indices]
    return graph.op("Concat", *(graph.unsqueeze(i, i.rank) for i in indices), axis=indices[0].rank)


@writes("gather")
def _gather(graph: Graph, site: Site, x: Term, *indices: Term) -> Term:
    rank = indices[0].rank + x.rank - len(indices)
    if len(indices) == 1:
        return graph.op("Gather", x, indices[0], rank=rank)
    return graph.op("GatherND", x, _tuples(graph, indices), rank=rank)


@writes("scatter")
def _scatter(graph: Graph, site: Site, x: Term, value: Term, *indices: Term) -> Term:
    op, rank = OP_NAMES.get(site.attrs[0]), indices[0].rank + x.rank - len(indices)
    if op is None and all(i.is_distinct and i == indices[0] for i in indices):
        shape = graph.op("Concat", graph.shape(indices[0]), graph.shape(x, len(indices)), axis=0)
        updates = graph.expand(value, shape, rank)
        return graph.op("ScatterND", x, _tuples(graph, indices), updates, rank=x.rank)

    def flat(term: Term) -> Term:
        return graph.op("Reshape", term, [-1], rank=1)

    everywhere = graph.iota(graph.op("Size", x, dtype=INT, rank=0))
    places = _gather(graph, site, graph.reshape(everywhere, graph.shape(x), x.rank), *indices)
    updates = flat(graph.expand(value, graph.shape(places), rank))
    result = _scatter_elements(graph, op, flat(x), flat(places), updates)
    return graph.reshape(result, graph.shape(x), x.rank)


def _scatter_elements(graph: Graph, op: str | None, x: Term, places: Term, updates: Term) -> Term:
    if op is None:  # ONNX does not say which of two stores wins, so all store what the last does
        turns = graph.iota(graph.size(places, 0))
        none = graph.expand(graph.constant(0, INT), graph.shape(x), 1)
        lasts = graph.op("ScatterElements", none, places, turns, reduction="max")
        winners = graph.op("Gather", updates, graph.op("Gather", lasts, places))
        return graph.op("ScatterElements", x, places, winners)
    if op in ("add", "subtract", "multiply"):
        updates = widened(graph, updates)
        updates = graph.op("Neg", updates) if op == "subtract" else updates
        reduction = "mul" if op == "multiply" else "add"
        result = graph.op(
            "ScatterElements", widened(graph, x), places, updates, reduction=reduction
        )
        return graph.cast(result, x.dtype)
    return write_function(graph, DEFINITIONS["scatter"], [x, places, updates], (op,))[0]


def _is_nan(graph: Graph, x: Term) -> Term:
    return graph.cast(graph.op("IsNaN", x, dtype=BOOL), np.dtype(np.int32))


def _exact_sum(graph: Graph, x: Term, axes: list[int]) -> Term:
    """onnxruntime's ReduceSum and ReduceProd take integers through float64."""
    for axis in reversed(axes):
        widths = [int(i == axis) for i in range(x.rank)] + [0] * x.rank
        sums = graph.op("CumSum", graph.op("Pad", x, widths), axis)
        x = graph.op("Gather", sums, -1, rank=x.rank - 1, axis=axis)
    return x


@writes("reduce")
def _reduce(graph: Graph, site: Site, x: Term) -> Term | None:
    op, axes = OP_NAMES[site.attrs[0]], [a for a in range(x.rank) if site.attrs[1] >> a & 1]

    def reduced(name: str, term: Term) -> Term:
        return graph.op(f"Reduce{name}", term, axes, rank=site.rank, keepdims=0)

    if not axes:
        return x
    if x.dtype == BOOL and op in ("add", "maximum", "bitwise_or"):
        return graph.cast(reduced("Sum", widened(graph, x)), BOOL)
    if x.dtype == BOOL and op in ("multiply", "minimum", "bitwise_and"):
        failures = reduced("Sum", widened(graph, graph.op("Not", x)))
        return graph.op("Equal", failures, 0, dtype=BOOL)
    if op in ("add", "multiply") and x.dtype.kind == "f":
        return reduced("Sum" if op == "add" else "Prod", x)
    if op == "add":
        return graph.cast(_exact_sum(graph, widened(graph, x), axes), x.dtype)
    if op not in ("maximum", "minimum") or x.dtype == UINT:
        return None
    found = graph.cast(reduced(op[:3].title(), widened(graph, x)), x.dtype)
    if x.dtype.kind != "f":
        return found
    has_nan = graph.cast(reduced("Max", _is_nan(graph, x)), BOOL)
    return where(graph, has_nan, graph.constant(np.nan, x.dtype), found)


@writes("argreduce")
def _argreduce(graph: Graph, site: Site, x: Term) -> Term:
    op, axis = OP_NAMES[site.attrs[0]], site.attrs[1]

    def position(name: str, term: Term) -> Term:
        return graph.op(f"Arg{name}", term, dtype=INT, rank=site.rank, axis=axis, keepdims=0)

    found = position(op[:3].title(), ordered(graph, x))
    if x.dtype.kind != "f":
        return found
    is_nan = _is_nan(graph, x)
    has_nan = graph.cast(graph.op("ReduceMax", is_nan, [axis], rank=site.rank, keepdims=0), BOOL)
    return where(graph, has_nan, position("Max", is_nan), found)


@writes("scan")
def _scan(graph: Graph, site: Site, x: Term) -> Term | None:
    if OP_NAMES[site.attrs[0]] != "add":
        return None
    return graph.cast(
        graph.op("CumSum", widened(graph, x), graph.constant(site.attrs[1], INT)), x.dtype
    )


@writes("matmul")
def _matmul(graph: Graph, site: Site, a: Term, b: Term) -> Term:
    return graph.cast(graph.op("MatMul", widened(graph, a), widened(graph, b)), site.dtype)


def _order(graph: Graph, x: Term) -> Term:
    def by(keys: Term) -> Term:
        outputs = graph.like(keys), graph.term(INT, x.rank)
        graph.add("TopK", [keys, graph.shape(x, x.rank - 1)], outputs, largest=0)
        return outputs[1]

    if x.dtype.kind != "f":
        return by(ordered(graph, x))
    is_nan = _is_nan(graph, x)
    first = by(where(graph, graph.cast(is_nan, BOOL), graph.constant(0, x.dtype), x))
    second = by(graph.op("GatherElements", is_nan, first, axis=-1))
    return graph.op("GatherElements", first, second, axis=-1)


@writes("sort")
def _sort(graph: Graph, _: Site, x: Term) -> Term:
    return graph.op("GatherElements", x, _order(graph, x), axis=-1)


@writes("argsort")
def _argsort(graph: Graph, _: Site, x: Term, limit: Term) -> Term:
    limit = where(graph, graph.op("Less", limit, 0, dtype=BOOL), graph.constant(0, INT), limit)
    order = graph.op("Slice", _order(graph, x), [0], [limit], [-1], rank=x.rank)
    return order._replace(is_distinct=x.rank == 1)


@writes("fft")
def _fft(graph: Graph, site: Site, *operands: Term) -> Term:
    raise Inexpressible("eddy writes no Fourier transform; compute it outside, and pass it in")


@writes("qr", "eigh", "eigvalsh", "svd", "svdvals", "pinv", "eig")
@writes("complex_qr", "complex_eigh", "complex_svd", "complex_eig", "complex_slogdet")
def _decomposition(graph: Graph, site: Site, *operands: Term) -> Term:
    raise Inexpressible("ONNX has no such decomposition; compute it outside, and pass it in")
