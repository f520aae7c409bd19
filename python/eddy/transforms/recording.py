"""One staged call of a function, which C then differentiates in either mode."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from eddy._core import Builder, Value
from eddy.staging.core.control import each
from eddy.staging.core.stage import current, refuse
from eddy.staging.core.standins import Choice, Composite, List, as_tensor, emit, wrap
from eddy.staging.core.types import Args, Kwargs, Staged
from eddy.staging.model.calls import call
from eddy.transforms import nests
from eddy.transforms.nests import Leaf

Argnums = int | Sequence[int]

# How many derivatives will be taken of the code that is being staged.
order: ContextVar[int] = ContextVar("order", default=0)


@contextmanager
def order_changed_by(change: int) -> Iterator[None]:
    token = order.set(order.get() + change)
    try:
        yield
    finally:
        order.reset(token)


def frozen_argnums(argnums: Argnums) -> Argnums:
    if isinstance(argnums, (tuple, list, range)):
        return tuple(map(operator.index, argnums))
    return operator.index(argnums)  # type: ignore[arg-type]


def positions_of(argnums: Argnums, count: int) -> list[int]:
    wanted = [argnums] if isinstance(argnums, int) else argnums
    if any(not -count <= position < count for position in wanted):
        raise TypeError(f"argnums is {argnums}, but there are {count} positional arguments")
    positions = [position % count for position in wanted]
    if len(set(positions)) < len(positions):
        raise ValueError(f"argnums names an argument twice: {argnums}")
    return positions


def _split_aux(returned: Staged) -> Staged:
    if not isinstance(returned, (tuple, list)) or len(returned) != 2:
        raise TypeError("with has_aux, the function must return a pair")
    return tuple(returned)


def with_aux(returned: Staged, has_aux: bool) -> tuple[Staged, ...]:
    """Return the result, and then the other value if there is one."""
    parts: tuple[Staged, ...] = each(returned, _split_aux) if has_aux else (returned,)
    return parts


def _has_no_floats(value: Staged) -> bool:
    return not any(nests.is_float(leaf.value) for leaf in nests.flatten(value, "")[0])


def _is_whole(value: Staged) -> bool:
    return isinstance(value, Composite) and _has_no_floats(value)


def _check_argument(argument: Staged, name: str) -> None:
    """Its other leaves get no derivative, but one with nothing else is surely a mistake."""
    leaves = [
        leaf for leaf in nests.flatten(argument, name, _is_whole)[0] if leaf.value is not None
    ]
    for value, where in leaves:
        if isinstance(value, Choice):
            refuse(
                f"the type of {where}, which is differentiated, depends on the path", "give it one"
            )
    odd = [leaf for leaf in leaves if not nests.is_float(leaf.value)]
    odd = odd if len(odd) == len(leaves) else []
    # What exists at run time has no place for a None.
    for value, where in nests.flatten(argument, name, nests.is_composite)[0]:
        if isinstance(value, (List, Composite)) and not _has_no_floats(value):
            odd += (Leaf(part, where) for part in _columns(value) if not nests.is_float(part))
    if odd and current().memory.optional:
        refuse("a differentiated container has entered as data", "pass an array")
    if odd:
        raise TypeError(
            "a derivative is taken with respect to floats, but an argument is"
            f" {nests.describe(odd[0].value)}: {odd[0].name};"
            " convert it, or leave it out of argnums"
        )


def _columns(container: Staged) -> Iterator[Staged]:
    for value, _ in nests.flatten(container, "")[0]:
        if isinstance(value, List):
            yield from (List(value.list_type, [column]) for column in value.columns)
        elif value is not None:
            yield value


class Recording:
    """`inputs` are copies of the floats in the chosen arguments. The call is given those."""

    def __init__(self, args: Args, positions: Sequence[int], name: str = "args") -> None:
        self.args, self.positions = args, positions
        self.originals: dict[Value, Value] = {}  # by the input that stands for each
        self.leaves: list[Leaf] = []
        skeletons = []
        if name == "primals":  # all are chosen, so only some need have floats
            _check_argument({at: args[at] for at in positions}, name)
        for position in positions:
            if name != "primals":
                _check_argument(args[position], f"{name}[{position}]")
            leaves, skeleton = nests.flatten(args[position], f"{name}[{position}]", _is_whole)
            self.leaves += (Leaf(self._independent(value), where) for value, where in leaves)
            skeletons.append(skeleton)
        self.skeleton = nests.Skeleton(tuple, None, tuple(skeletons))
        self.inputs = [leaf for leaf in self.leaves if nests.is_float(leaf.value)]

    def _independent(self, leaf: Staged) -> Staged:
        if not nests.is_float(leaf):
            return leaf
        refs = leaf.columns if isinstance(leaf, List) else [as_tensor(leaf).ref]
        inputs = [current().build(Builder.independent, ref) for ref in refs]
        self.originals.update(zip(inputs, refs, strict=True))
        current().passed.update(inputs)
        return List(leaf.list_type, inputs) if isinstance(leaf, List) else wrap(inputs[0])

    def call(self, function: Staged, kwargs: Kwargs) -> Staged:
        self.start = self.end = as_tensor(0).ref
        self.first_callback = len(current().callbacks)
        # The function may change these, or need them as run-time lists, which the span must fill.
        chosen = nests.unflatten(self.skeleton, (leaf.value for leaf in self.leaves))
        replaced = dict(zip(self.positions, chosen, strict=True))
        with order_changed_by(1):
            return call(
                function, *(replaced.get(i, arg) for i, arg in enumerate(self.args)), **kwargs
            )

    def finish(self) -> None:
        """End the call, and pass on what it stored into its arguments."""
        self.end = as_tensor(0).ref
        current().passed.update(current().holders)  # a pullback keeps the shapes of now
        arrays = [ref for ref in self.originals if not ref.type.depth]
        for ref in current().build(Builder.stored_to, self.start, arrays):
            emit("store", self.originals[ref], ref)

    @property
    def makes_callbacks(self) -> bool:
        return len(current().callbacks) > self.first_callback

    def nested(self, values: Iterator[Staged], path: tuple[int, ...] = ()) -> Staged:
        """Return the chosen arguments with a value for each input, and None for all else."""
        leaves = (next(values) if nests.is_float(leaf.value) else None for leaf in self.leaves)
        return nests.unflatten(self.skeleton, leaves, path)

    def _seal(self) -> None:
        for callback in current().callbacks[self.first_callback :]:
            callback.is_sealed = True

    def gradients(self, outputs: Sequence[Staged], cotangents: Sequence[Staged]) -> list[Staged]:
        """Return one for each input."""
        self._seal()
        refs = list(self.originals), nests.refs_of(outputs), nests.refs_of(cotangents)
        found = iter(current().build(Builder.gradients, self.start, self.end, *refs))
        return [
            List(value.list_type, [next(found) for _ in value.columns])
            if isinstance(value, List)
            else wrap(next(found))
            for value, _ in self.inputs
        ]

    def tangents(
        self,
        outputs: Sequence[Value],
        seeds: Sequence[Value],
        batches: Sequence[Value] = (),
        lanes: Value | None = None,
    ) -> Sequence[Value]:
        """Return one for each output. See Builder.tangents."""
        self._seal()
        span = self.start, self.end, list(self.originals)
        return current().build(Builder.tangents, *span, outputs, seeds, batches, lanes)
