"""Eager runs, and the tape behind backward()."""

from __future__ import annotations

import heapq
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from eddy._core import Builder
from eddy.errors import TranslationError
from eddy.paddle._base import modes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.runnables import Runnable
from eddy.paddle._base.tensors import Staged, Tensor
from eddy.staging import as_dtype, current, emit, is_staging, lists, refuse, wrap

is_taping = ContextVar("is_taping", default=False)  # what is being staged will run on the tape
_serials = itertools.count()
_UNUSED = "an input has no part in the outputs; allow_unused=True gives None for it"
_STORE_INTO_VIEW = (
    "a gradient cannot pass through a store into a view; store into the tensor itself, as in"
    " x[i, j] = v, or clone() the view"
)


class Tripwire(Tensor):
    """A zero that a compiled function mixes into a value, so that no gradient may pass there."""

    error: TranslationError


class Edge:
    """One value of a tensor, as the tape knows it: a result of a node, or a leaf."""

    __slots__ = ("hooks", "node", "path", "receiver")

    def __init__(self, node: Node | None, path: tuple[int, ...] = ()) -> None:
        self.node, self.path = node, path  # the result, then the position within each list
        self.receiver: weakref.ref[Tensor] | None = None  # whose `grad` it adds to
        self.hooks: dict[object, Callable[[Tensor], Tensor | None]] = {}


class Node:
    __slots__ = ("__weakref__", "edges", "lists", "runnable", "saved", "serial", "tripwires")

    def __init__(self, runnable: Runnable, saved: list[Any], edges: dict[int, Edge]) -> None:
        self.runnable, self.saved, self.edges = runnable, saved, edges
        self.serial = next(_serials)
        self.lists: dict[int, list[Any]] = {}  # the results that are lists
        self.tripwires: dict[int, Tripwire] = {}

    def pull_back(self, known: dict[tuple[int, ...], Any]) -> Sequence[Any]:
        """Return a cotangent for each edge, given those of some results, by their paths."""
        operands = list(self.saved)
        for index in self.runnable.written:
            operands[index] = operands[index].copy()
        for index, edge in self.edges.items():
            operands[index] = Tensor.holding(operands[index], stop_gradient=False)
            operands[index].edge = edge
        seeds = {
            at: _list_cotangent(self.lists[at], (at,), known) if at in self.lists else known[at,]
            for at in dict.fromkeys(path[0] for path in known)
        }
        for at, tripwire in self.tripwires.items():
            if not self.runnable.active((at,)).isdisjoint(seeds):
                raise tripwire.error
        reverse = self.runnable.reverse(tuple(self.edges), tuple(seeds))
        return run(reverse, [*operands, *seeds.values()])


class CustomNode(Node):
    """A step whose reverse is a Python function. It reads some tensors, which must not change, and
    may give None for a cotangent.
    """

    __slots__ = ("reads",)

    def __init__(self, reverse: Callable[..., Any], edges: dict[int, Edge], reads: list[Any]):
        self.reads = [id(each.array) for each in reads]
        self.saved = [*(each.array for each in reads), reverse]
        self.edges, self.serial = edges, next(_serials)
        _note_reader(self, reads)

    def pull_back(self, known: dict[tuple[int, ...], Any]) -> Sequence[Any]:
        *arrays, reverse = self.saved
        if list(map(id, arrays)) != self.reads:  # will_change has put a copy there
            raise RuntimeError("a tensor that was saved for backward has been changed in place")
        found = reverse({at: cotangent for (at,), cotangent in known.items()})
        return [found[at] for at in self.edges]


def edge_of(tensor: Tensor) -> Edge:
    if tensor.edge is None:
        tensor.edge = Edge(None)
        tensor.edge.receiver = weakref.ref(tensor)
    return tensor.edge


def needs_gradient(value: Any) -> bool:
    return isinstance(value, Tensor) and not value.stop_gradient and value.array.dtype.kind == "f"


def _begin(runnable: Runnable, sources: Sequence[Any], arguments: Sequence[Any]) -> Node | None:
    """Prepare a run on `arguments`. `sources` has the tensor that each belongs to, if any."""
    node = None
    if modes.tracks_gradients.get():
        # What no result depends on gets no gradient, not zeros, so that optimizers leave it alone.
        edges = {
            at: edge_of(source)
            for at, source in enumerate(sources)
            if needs_gradient(source) and at in runnable.differentiable
        }
        if edges:
            node = Node(runnable, list(arguments), edges)
            _note_reader(node, sources)
    for index in runnable.written:
        if isinstance(sources[index], Tensor):
            sources[index].will_change()
        elif node is not None:
            node.saved[index] = node.saved[index].copy()
    return node


def _note_reader(node: Node, sources: Sequence[Any]) -> None:
    reader = weakref.ref(node)
    for index, source in enumerate(sources):
        if isinstance(source, Tensor):
            readers = source.readers
            readers.append((reader, index))
            if len(readers) >= 64 and len(readers).bit_count() == 1:
                readers[:] = [pair for pair in readers if pair[0]() is not None]
        elif isinstance(node.saved[index], np.ndarray):  # nothing tells when it changes
            node.saved[index] = node.saved[index].copy()


def _attach(tensor: Tensor, node: Node | None, path: tuple[int, ...]) -> Tensor:
    """Mark a tensor as a result of a run, if a gradient can pass through it."""
    if node is not None and path[0] in node.runnable.active(tuple(node.edges)):
        mark_result(tensor, node, path)
    return tensor


def mark_result(tensor: Tensor, node: Node, path: tuple[int, ...]) -> None:
    tensor.stop_gradient, tensor.edge = False, Edge(node, path)
    if modes.in_dygraph_guard.get():
        retain_grads(tensor)


def run(runnable: Runnable, operands: Sequence[Any]) -> list[Tensor]:
    """Run on tensors and numbers, for results that are arrays."""
    arguments = [each.array if isinstance(each, Tensor) else each for each in operands]
    node = _begin(runnable, operands, arguments)
    return [
        _attach(Tensor.holding(each), node, (at,))
        for at, each in enumerate(runnable.run(*arguments))
    ]


class Run:
    """One run of a program whose results someone else makes into tensors."""

    def __init__(self, runnable: Runnable, sources: Sequence[Any]) -> None:
        self.runnable, self.sources = runnable, sources
        self.node: Node | None = None
        self.results: Sequence[Any] = ()

    def __call__(self, *arguments: Any) -> Sequence[Any]:
        self.node = _begin(self.runnable, self.sources, arguments)
        self.results = self.runnable.run(*arguments)
        return self.results

    def attach(self, tensors: Sequence[Tensor]) -> None:
        if self.node is None:
            return
        self.node.tripwires = {at: s for at, s in enumerate(self.sources) if type(s) is Tripwire}
        self.node.lists = {at: each for at, each in enumerate(self.results) if type(each) is list}
        paths = dict(_paths(self.results, ()))
        for tensor in tensors:
            if id(tensor.array) in paths:
                _attach(tensor, self.node, paths[id(tensor.array)])
        for at, index in enumerate(self.runnable.written, len(self.results)):
            stored = self.sources[index]
            if isinstance(stored, Tensor) and not (needs_gradient(stored) and stored.is_leaf):
                if stored.is_view and at in self.runnable.active(tuple(self.node.edges)):
                    raise RuntimeError(_STORE_INTO_VIEW)
                _attach(stored, self.node, (at,))


def _paths(values: Sequence[Any], path: tuple[int, ...]) -> Iterator[tuple[int, tuple[int, ...]]]:
    for at, value in enumerate(values):
        yield from _paths(value, (*path, at)) if type(value) is list else [(id(value), (*path, at))]


def _list_cotangent(result: Any, path: tuple[int, ...], known: dict[Any, Any]) -> Any:
    if type(result) is list:
        return [_list_cotangent(each, (*path, at), known) for at, each in enumerate(result)]
    return known[path].array if path in known else np.zeros_like(result)


def overwrite(target: Tensor, value: Tensor, is_view: bool) -> None:
    if modes.tracks_gradients.get():
        if needs_gradient(target) and target.is_leaf:
            raise ValueError(
                "a leaf tensor that needs a gradient cannot be changed in place; use no_grad()"
            )
        if target.is_view and not is_view and (needs_gradient(value) or needs_gradient(target)):
            raise RuntimeError(_STORE_INTO_VIEW)
        target.edge, target.stop_gradient = value.edge, value.stop_gradient
    if is_view and value.is_view:
        target.array = value.array
    elif (target.sizes, target.element_type) == (value.sizes, value.element_type):
        target.will_change()
        target.array[...] = value.array
    else:
        target.array, target.readers, target.is_view = value.array.copy(), [], False


def retain_grads(tensor: Tensor) -> None:
    edge_of(tensor).receiver = weakref.ref(tensor)


class Hook:
    def __init__(self, hooks: dict[Any, Any], function: Callable[..., Any]) -> None:
        self._hooks = hooks
        hooks[self] = function

    def remove(self) -> bool:
        return self._hooks.pop(self, None) is not None


def register_hook(tensor: Tensor, hook: Callable[[Tensor], Tensor | None]) -> Hook:
    if tensor.stop_gradient:
        raise RuntimeError("a tensor whose stop_gradient is set cannot have a hook")
    return Hook(edge_of(tensor).hooks, hook)


class _Sweep:
    """Takes cotangents back through the tape, from the latest node to the earliest."""

    def __init__(self, keeps_tape: bool, blocked: Sequence[Edge] = ()) -> None:
        self.keeps_tape, self.blocked = keeps_tape, set(blocked)
        self.totals: dict[Edge, Any] = {}
        self._waiting: dict[int, list[Edge]] = {}
        self._order: list[int] = []

    def add(self, edge: Edge, cotangent: Any) -> None:
        if edge in self.blocked:
            return
        if edge in self.totals:
            self.totals[edge] = self.totals[edge] + cotangent
            return
        self.totals[edge] = cotangent
        turn = 1 if edge.node is None else -edge.node.serial
        if turn not in self._waiting:
            heapq.heappush(self._order, turn)
        self._waiting.setdefault(turn, []).append(edge)

    def start(self, outputs: Any, cotangents: Any) -> None:
        outputs = as_list(outputs)
        for output, given in zip(
            outputs, as_list(cotangents) or [None] * len(outputs), strict=True
        ):
            if given is not None and given.shape != output.shape:
                raise ValueError(f"a gradient of shape {given.shape} for one of {output.shape}")
            if needs_gradient(output):
                ones = Tensor.holding(np.ones_like(output.array))
                self.add(edge_of(output), ones if given is None else given.astype(output.dtype))

    def finish(self, wanted: Callable[[Edge], bool], earliest: int = -1) -> dict[Edge, Any]:
        """Return what reached the wanted edges, before their hooks. It ends at the node with the
        serial `earliest`, if there is one. `totals` keeps what the hooks made of the leaves' sums.
        """
        found: dict[Edge, Any] = {}
        while self._order:
            edges = sorted(self._waiting.pop(heapq.heappop(self._order)), key=lambda e: e.path)
            found |= {edge: self.totals[edge] for edge in edges if wanted(edge)}
            if edges[0].node is not None and edges[0].node.serial <= earliest:
                break
            for edge in edges:
                for hook in list(edge.hooks.values()):
                    if (changed := hook(self.totals[edge])) is not None:
                        self.totals[edge] = changed
            if edges[0].node is not None:
                self._reverse(edges[0].node, edges)
                for edge in edges:
                    del self.totals[edge]
        return found

    def _reverse(self, node: Node, results: list[Edge]) -> None:
        if not node.saved:
            raise RuntimeError(
                "backward has been through this graph already; give it retain_graph=True"
            )
        known: dict[Any, Any] = {}
        for edge in results:
            total = self.totals[edge]
            known[edge.path] = known[edge.path] + total if edge.path in known else total
        for edge, cotangent in zip(node.edges.values(), node.pull_back(known), strict=True):
            if cotangent is not None:
                self.add(edge, cotangent)
        if not self.keeps_tape:
            node.saved, node.edges = [], {}


def backward(tensors: Any, grad_tensors: Any = None, retain_graph: bool = False) -> None:
    if is_staging():
        refuse(
            "backward() cannot run within to_static", "call it on the result, or use paddle.grad"
        )
    with modes.using(modes.Mode.EAGER), modes.setting(modes.tracks_gradients, False):
        sweep = _Sweep(retain_graph)
        sweep.start(tensors, grad_tensors)
        for edge, total in sweep.finish(lambda edge: edge.receiver is not None).items():
            if edge.receiver and (tensor := edge.receiver()) is not None:
                _accumulate(tensor, sweep.totals.get(edge, total))


def _accumulate(tensor: Tensor, gradient: Any) -> None:
    """Whoever holds the earlier gradient sees the sum. Fluid starts each backward() afresh."""
    if tensor._grad is None or modes.in_dygraph_guard.get():
        tensor.grad = gradient
    else:
        tensor._grad.set_value((gradient + tensor._grad).array)


def backward_from(tensor: Tensor, grad_tensor: Any = None, retain_graph: bool = False) -> None:
    backward(tensor, grad_tensor, retain_graph)


def _staged_grad(
    outputs: list[Any], inputs: list[Any], given: Any, create_graph: bool, allow_unused: bool
) -> Any:
    stage = current()
    if len(stage.frames) > 1:
        refuse(
            "paddle.grad is called within a tensor's branch or loop, or a PyLayer's backward",
            "call it after that",
        )
    wanted, found = ([each.array.ref for each in some] for some in (inputs, outputs))
    for ref, step in stage.capture.inputs.items():
        holder = stage.capture.values[stage.capture.steps[step].parent]
        if type(holder) is Tripwire and stage.builder.depending_on([ref], found):
            raise holder.error
    seeds = [
        (as_dtype(1, output.element_type) if seed is None else seed.array).ref
        for output, seed in zip(outputs, as_list(given) or [None] * len(outputs), strict=True)
    ]
    are_used = [bool(stage.builder.depending_on([ref], found)) for ref in wanted]
    if not allow_unused and not all(are_used):
        raise ValueError(_UNUSED)
    gradients = stage.build(Builder.gradients, None, None, wanted, found, seeds)
    return lists.new_list(
        Staged(wrap(ref) if create_graph else emit("stop_gradient", ref)) if is_used else None
        for ref, is_used in zip(gradients, are_used, strict=True)
    )


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
) -> list[Tensor | None]:
    unsupported("grad", only_inputs=not only_inputs)
    if is_staging():
        unsupported("grad within to_static", no_grad_vars=no_grad_vars)
        return _staged_grad(
            as_list(outputs), as_list(inputs), grad_outputs, create_graph, allow_unused
        )
    edges = [edge_of(tensor) for tensor in as_list(inputs)]
    with modes.using(modes.Mode.EAGER), modes.setting(modes.tracks_gradients, create_graph):
        blocked = [edge_of(tensor) for tensor in as_list(no_grad_vars)]
        sweep = _Sweep(create_graph if retain_graph is None else retain_graph, blocked)
        sweep.start(outputs, grad_outputs)
        earliest = min((-1 if e.node is None else e.node.serial for e in edges), default=-1)
        totals = sweep.finish(set(edges).__contains__, earliest)
    if not allow_unused and any(edge not in totals for edge in edges):
        raise ValueError(_UNUSED)
    return [totals.get(edge) for edge in edges]
