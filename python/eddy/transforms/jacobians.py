"""Forward mode, and Jacobians by columns or by rows."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from eddy._core import Builder, Value
from eddy.api.jit import Jitted
from eddy.staging.core import lists
from eddy.staging.core.control import branch
from eddy.staging.core.stage import current, is_staging, refuse
from eddy.staging.core.standins import (
    Array,
    Choice,
    Composite,
    List,
    Tensor,
    as_dtype,
    as_tensor,
    emit,
    operate,
    wrap,
)
from eddy.staging.core.types import Args, Integer, Staged
from eddy.transforms import nests
from eddy.transforms.batching import stacked_trips
from eddy.transforms.compiled import compiled, taking, transformed
from eddy.transforms.nests import Leaf
from eddy.transforms.recording import Argnums, Recording, frozen_argnums, positions_of, with_aux

Blocks = list[list[Tensor]]  # by output, then by input


def _recording(args: Args, argnums: Argnums, name: str) -> Recording:
    recording = Recording(args, positions_of(argnums, len(args)), name)
    for value, where in recording.inputs:
        if isinstance(value, List):
            lists.needs_static(value, f"a derivative with respect to {where}")
    return recording


# ---- One direction ----


def _seeds(model: Tensor, given: Leaf) -> list[Value]:
    """Return a tangent as C takes it: in its value's type, and by parts if that is complex."""
    tangent = nests.fitted(model, given)
    if model.dtype.kind == "c" and isinstance(model, Array):
        return [emit("as_parts", nests.as_type(tangent, model.type)).ref]
    pairs = zip(nests.real_parts(tangent), nests.real_parts(model), strict=True)
    return [nests.as_type(part, like.type).ref for part, like in pairs]


def _float_refs(value: Staged) -> list[Value]:
    if not isinstance(value, List):
        return nests.refs_of(nests.real_parts(value)) if nests.is_float(value) else []
    if any(column.type.dtype.kind == "c" for column in value.columns):
        refuse("a result of jvp is a run-time list of complex values", "stack it")
    return [column for column in value.columns if column.type.dtype.kind == "f"]


def _tangent_like(value: Staged, found: Iterator[Value]) -> Staged:
    if not nests.is_float(value):
        return None
    if not isinstance(value, List):
        return nests.from_parts(as_tensor(value), map(wrap, found))
    columns = [
        next(found) if column.type.dtype.kind == "f" else current().build(Builder.stopped, column)
        for column in value.columns
    ]
    return List(value.list_type, columns)


@taking(inspect.signature(lambda primals, tangents: None))
def _jvp(
    function: Staged, argnums: Argnums | None, has_aux: bool, /, primals: Staged, tangents: Staged
) -> tuple[Staged, ...]:
    for given in (primals, tangents):
        if isinstance(given, List):
            lists.needs_static(given, "jvp")
    recording = _recording(
        tuple(primals), range(len(primals)) if argnums is None else argnums, "primals"
    )
    models = recording.nested(leaf.value for leaf in recording.inputs)
    seeds = [ref for pair in nests.paired(models, tangents, "tangents") for ref in _seeds(*pair)]
    result, *aux = with_aux(recording.call(function, {}), has_aux)
    leaves, skeleton = nests.flatten(result, "result", nests.is_composite)
    values = [
        nests.as_one_value(leaf, "jvp")
        if isinstance(leaf.value, (Choice, Composite))
        else leaf.value
        for leaf in leaves
    ]
    outputs = [ref for value in values for ref in _float_refs(value)]
    recording.finish()
    found = iter(recording.tangents(outputs, seeds))
    return result, nests.unflatten(skeleton, (_tangent_like(v, found) for v in values)), *aux


def jvp(
    function: Callable[..., Any],
    primals: Sequence[Any],
    tangents: Sequence[Any],
    has_aux: bool = False,
    *,
    argnums: Argnums | None = None,
) -> tuple[Any, ...]:
    """Call a function, and return (result, its tangent), or with `has_aux` those and `other`.

    `primals` are the arguments. `tangents` has a nest of the same shapes for each of them, or for
    each that `argnums` names.
    """
    if not all(isinstance(given, (tuple, list, List)) for given in (primals, tangents)):
        raise TypeError(
            "jvp takes the primals and the tangents as tuples, as in jvp(f, (x,), (v,))"
        )
    options = None if argnums is None else frozen_argnums(argnums), bool(has_aux)
    if is_staging():
        return _jvp(function, *options, primals, tangents)
    return compiled(_jvp, function, *options)(tuple(primals), tuple(tangents))


# ---- Jacobians ----


class _Side:
    """The inputs or the outputs, with their elements numbered one after another."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self.tensors = tensors
        self.shapes = list(map(nests.shape_of, tensors))
        self.starts: list[Integer] = [0, *itertools.accumulate(map(math.prod, self.shapes))]
        self.count = self.starts[-1]

    def lanes(self) -> Integer:
        """Without elements there is one lane all the same, which gives the other side's shapes."""
        return max(self.count, 1) if type(self.count) is int else emit("maximum", self.count, 1)

    def units(self, numbers: Staged) -> Iterator[Tensor]:
        """Yield each tensor's part of a unit vector; or of several, for a column of numbers."""
        lanes = nests.shape_of(numbers)[:1]
        for tensor, shape, start in zip(self.tensors, self.shapes, self.starts, strict=False):
            is_one = emit("iota", math.prod(shape)) + start == numbers
            yield nests.reshaped(as_dtype(is_one, tensor.dtype), (*lanes, *shape))

    def parts(self, batch: Array) -> Iterator[Array]:
        for start, stop in itertools.pairwise(self.starts):
            yield emit("slice", batch, start, stop, 1, attrs=(0,))


class _Jacobian:
    """A recorded call. Its directions, if forward mode is to use them, come before it."""

    def __init__(self, args: Args, argnums: Argnums) -> None:
        self.recording, self.argnums = _recording(args, argnums, "args"), argnums
        for value, name in self.recording.inputs:
            if value.dtype.kind == "c":
                raise TypeError(
                    f"a Jacobian is taken with respect to reals, but {name} is complex;"
                    " pass its parts, or use jvp or vjp"
                )
        self.inputs = _Side([leaf.value for leaf in self.recording.inputs])

    def call(self, function: Staged, kwargs: dict[str, Staged], has_aux: bool) -> None:
        result, *self.aux = with_aux(self.recording.call(function, kwargs), has_aux)
        self.leaves, self.skeleton = nests.flatten(result, "result", nests.is_composite)
        self.values = [nests.as_one_value(leaf, "a Jacobian") for leaf in self.leaves]
        floats = filter(nests.is_float, self.values)
        self.outputs = _Side(
            [as_tensor(part) for value in floats for part in nests.real_parts(value)]
        )
        self.recording.finish()

    def directions(self) -> tuple[list[Value], list[Value], Value]:
        lanes = as_tensor(self.inputs.lanes())
        units = self.inputs.units(emit("expand", emit("iota", lanes), attrs=(1,)))
        seeds = [current().build(Builder.independent, each.ref) for each in self.inputs.tensors]
        return seeds, nests.refs_of(list(units)), lanes.ref

    def columns(self, directions: tuple[list[Value], list[Value], Value]) -> Blocks:
        batches = self.recording.tangents(nests.refs_of(self.outputs.tensors), *directions)
        return self._blocks(
            [nests.moved(part, 0, part.ndim - 1) for part in self.inputs.parts(wrap(batch))]
            for batch in batches
        )

    def rows(self) -> Blocks:
        def row(number: Tensor) -> list[Leaf]:
            found = self.recording.gradients(self.outputs.tensors, list(self.outputs.units(number)))
            return [Leaf(gradient, "a gradient") for gradient in found]

        lanes = self.outputs.lanes()
        if type(lanes) is int and lanes == 1:
            batches = [emit("expand", leaf.value, attrs=(0,)) for leaf in row(as_tensor(0))]
        else:
            batches = stacked_trips(row, lanes, batches=True)
        by_input = [list(self.outputs.parts(batch)) for batch in batches]
        return self._blocks(
            [parts[k] for parts in by_input] for k in range(len(self.outputs.tensors))
        )

    def _blocks(self, parts: Iterator[list[Array]]) -> Blocks:
        def block(part: Array, output: Tensor, input: Tensor) -> Tensor:
            own = as_dtype(emit("copy", part), np.result_type(output.dtype, input.dtype))
            return nests.reshaped(own, (*nests.shape_of(output), *nests.shape_of(input)))

        return [
            [
                block(part, output, input)
                for part, input in zip(row, self.inputs.tensors, strict=True)
            ]
            for row, output in zip(parts, self.outputs.tensors, strict=True)
        ]

    def nested(self, blocks: Sequence[Sequence[Tensor]]) -> Staged:
        """The result's nest is outside, and each of its floats has the arguments' nest within."""
        left = iter(blocks)

        def of_arguments(row: Sequence[Staged], number: int) -> Staged:
            made = self.recording.nested(iter(row), (-1, number))
            return made[0] if isinstance(self.argnums, int) else made

        def of_output(number: int, leaf: Leaf, value: Staged) -> Staged:
            if not nests.is_float(value):
                return None
            parts = [next(left) for _ in range(1 + (as_tensor(value).dtype.kind == "c"))]
            row = [
                nests.from_parts(as_tensor(value), iter(pair)) for pair in zip(*parts, strict=True)
            ]
            if not isinstance(leaf.value, List):
                return of_arguments(row, number)
            return nests.listed(
                value.size_of(0),
                lambda at: of_arguments([nests.item_of(block, 0, at) for block in row], number),
                leaf.name,
            )

        made = map(of_output, itertools.count(), self.leaves, self.values)
        jacobian = nests.unflatten(self.skeleton, made)
        return (jacobian, *self.aux) if self.aux else jacobian


def _jacfwd(
    function: Staged, argnums: Argnums, has_aux: bool, /, *args: Staged, **kwargs: Staged
) -> Staged:
    jacobian = _Jacobian(args, argnums)
    directions = jacobian.directions()
    jacobian.call(function, kwargs, has_aux)
    return jacobian.nested(jacobian.columns(directions))


def _jacrev(
    function: Staged, argnums: Argnums, has_aux: bool, /, *args: Staged, **kwargs: Staged
) -> Staged:
    jacobian = _Jacobian(args, argnums)
    jacobian.call(function, kwargs, has_aux)
    return jacobian.nested(jacobian.rows())


def _jacobian(
    function: Staged, argnums: Argnums, has_aux: bool, /, *args: Staged, **kwargs: Staged
) -> Staged:
    """The sizes are known only later, so both ways are staged. The columns run a silent copy."""
    jacobian = _Jacobian(args, argnums)
    jacobian.call(function, kwargs, has_aux)
    outputs = jacobian.outputs.count
    if jacobian.recording.makes_callbacks or (type(outputs) is int and outputs <= 1):
        return jacobian.nested(jacobian.rows())
    blocks = branch(
        operate("less", as_tensor(outputs), jacobian.inputs.count),
        lambda: tuple(map(tuple, jacobian.rows())),
        lambda: tuple(map(tuple, jacobian.columns(jacobian.directions()))),
    )
    return jacobian.nested(blocks)


def jacfwd(function: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Jitted:
    """Return a compiled function that gives the Jacobian, by one forward pass for all its columns.

    Each float of the result becomes a nest like the argument at `argnums`, whose arrays have the
    result's axes and then the argument's. With `has_aux`, as for `grad`.
    """
    return transformed(_jacfwd, function, frozen_argnums(argnums), bool(has_aux))


def jacrev(function: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Jitted:
    """As `jacfwd`, by reverse mode. It costs less where there are more inputs than outputs."""
    return transformed(_jacrev, function, frozen_argnums(argnums), bool(has_aux))


def jacobian(function: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Jitted:
    """`jacrev` if there are more inputs than outputs, and else `jacfwd`."""
    return transformed(_jacobian, function, frozen_argnums(argnums), bool(has_aux))


def hessian(function: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Jitted:
    """Return a compiled function that gives the second derivatives: `jacfwd` of `jacrev`."""
    return jacfwd(jacrev(function, argnums, has_aux), argnums, has_aux)
