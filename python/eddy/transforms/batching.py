"""`vmap`: a counted loop over the items, which C batches or leaves for threads and lanes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from eddy._core import Builder, Value
from eddy.api.jit import Jitted
from eddy.api.signatures import ANY_ARGUMENTS
from eddy.staging.core import lists
from eddy.staging.core.control import branch, constant, is_integer
from eddy.staging.core.loops import loop
from eddy.staging.core.stage import Unreachable, current
from eddy.staging.core.standins import (
    INT,
    Array,
    Composite,
    List,
    Number,
    as_number,
    as_tensor,
    check,
    class_of,
    emit,
    operate,
    type_of,
    wrap,
)
from eddy.staging.core.types import Integer, Staged
from eddy.staging.model.calls import call
from eddy.staging.model.text import escaped
from eddy.staging.outer.capture import capture_of
from eddy.transforms import nests
from eddy.transforms.compiled import taking, transformed
from eddy.transforms.nests import Leaf, Skeleton

# An axis or None for a whole pytree, or else those of its parts by their labels.
Axes = int | None | tuple[tuple[Staged, "Axes"], ...]


def stacked_trips(
    body: Callable[[Number], Sequence[Leaf]], count: Integer, *, batches: bool = False
) -> list[Array]:
    """Stage at least one trip, and stack what each gives. See eddy_collect_trips."""
    done: list[tuple[Number, Sequence[Leaf], list[Value]]] = []

    def trip(index: Staged) -> None:
        done.clear()
        leaves = body(index)
        done.append((index, leaves, nests.refs_of([leaf.value for leaf in leaves])))

    loop(trip, count=as_number(count, INT))
    if not done:
        raise Unreachable
    index, leaves, refs = done[0]
    found = current().build(Builder.collect, index.ref, refs, batches)
    return [
        _stacked(ref, leaf.name, count) if ref.type.depth else wrap(ref)
        for ref, leaf in zip(found, leaves, strict=True)
    ]


def _stacked(items: Value, name: str, count: Integer) -> Staged:
    if not items.type.rank:
        return emit("list_copy", items)
    message = f"vmap needs results of one shape, but {escaped(name)} has size {{}} along axis {{}}"

    def compare(index: Integer) -> None:
        first, item = (emit("list_get", items, at, attrs=(1,)) for at in (0, index))
        for axis, (own, other) in enumerate(zip(item.shape, first.shape, strict=True)):
            shown = own, axis, index, other
            check(own == other, ValueError, message + " for item {}, and {} for item 0", *shown)

    loop(compare, count=count)
    return emit("list_join", items, attrs=(0, 1))


class _Mapped(NamedTuple):
    value: Staged
    name: str
    axis: int | None


def _split(
    pytree: Staged, name: str, axes: Axes, found: list[_Mapped], *, is_result: bool
) -> Skeleton | None:
    """Flatten a pytree, and give each leaf its axis. An argument that has none stays whole."""
    is_whole = (axes is None and not is_result) or isinstance(pytree, Composite)
    if isinstance(pytree, List) and isinstance(axes, tuple):
        lists.needs_static(pytree, "vmap")
    contents = None if is_whole else nests.opened(pytree)
    parts = nests.labelled(pytree, contents) if contents else {}
    inner = dict(axes) if isinstance(axes, tuple) else dict.fromkeys(parts, axes)
    if inner.keys() != parts.keys() or (isinstance(axes, tuple) and contents is None):
        option = "out_axes" if is_result else "in_axes"
        raise ValueError(
            f"{option} has the parts {list(inner)} for {name}, which has {list(parts)}"
        )
    if contents is None:
        assert not isinstance(axes, tuple)
        found.append(_Mapped(pytree, name, axes))
        return None
    skeletons = (
        _split(part, nests.name_of(pytree, name, at), inner[at], found, is_result=is_result)
        for at, part in parts.items()
    )
    return Skeleton(type(pytree), contents[0], tuple(skeletons))


def _in_range(axis: int, rank: int, name: str) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"vmap is given axis {axis} for {name}, whose batch has {rank} axes")
    return axis % rank


def _checked(leaf: _Mapped) -> _Mapped:
    value, name, axis = leaf
    if axis is None or value is None:
        return _Mapped(value, name, None)
    if isinstance(value, List) and ((item := lists.element_type(value)) is None or item.rank):
        lists.needs_static(value, "vmap")
    if not isinstance(value, Array):
        raise ValueError(  # noqa: TRY004 (as for an array without that axis)
            f"vmap maps arrays, but {name} is {nests.describe(value)}; make it one, or give it None"
            " in in_axes"
        )
    return _Mapped(value, name, _in_range(axis, value.ndim, name))


def _count_of(leaves: Sequence[_Mapped]) -> Integer:
    sizes = [(value.size_of(axis), name) for value, name, axis in leaves if axis is not None]
    if not sizes:
        raise ValueError("vmap needs an argument to map, but in_axes leaves none")
    (count, first), *others = sizes
    for size, name in others:
        message = f"vmap got {{}} items of {escaped(first)}, but {{}} of {escaped(name)}"
        check(size == count, ValueError, message, count, size)
    return count


class _Results:
    """The results of the last trip that was staged. Those that are None stay so."""

    def __init__(self, returned: Staged, axes: Axes) -> None:
        self.leaves: list[_Mapped] = []
        self.skeleton = _split(returned, "result", axes, self.leaves, is_result=True)
        self.tensors = [self._tensor(leaf) for leaf in self.leaves if leaf.value is not None]

    @staticmethod
    def _tensor(leaf: _Mapped) -> Leaf:
        value = nests.as_one_value(Leaf(leaf.value, leaf.name), "vmap")
        if type_of(value) is None:
            raise TypeError(
                f"vmap stacks arrays and numbers, but {leaf.name} is {nests.describe(value)}"
            )
        return Leaf(as_tensor(value), leaf.name)

    def nested(self, batches: Sequence[Array]) -> Staged:
        left = iter(batches)
        made = (None if leaf.value is None else _placed(leaf, next(left)) for leaf in self.leaves)
        return nests.unflatten(self.skeleton, made)


def _placed(leaf: _Mapped, batch: Array) -> Staged:
    if isinstance(leaf.value, List):
        whole = leaf._replace(value=None)
        return nests.listed(
            batch.size_of(1),
            lambda at: _placed(whole, emit("pick", batch, at, attrs=(1,))),
            leaf.name,
        )
    if leaf.axis is not None:
        return nests.moved(batch, 0, _in_range(leaf.axis, batch.ndim, leaf.name))
    check(batch.size_of(0) > 0, ValueError, f"vmap got no item to take {escaped(leaf.name)} from")
    first = nests.item_of(batch, 0, 0)
    agree = call(np.all, (batch == first) | ((batch != batch) & (first != first)))  # noqa: PLR0124
    check(
        agree, ValueError, f"out_axes is None for {escaped(leaf.name)}, which differs between items"
    )
    return first


def _no_items(results: _Results, arguments: Sequence[_Mapped]) -> list[Staged]:
    """No item is run, so a size has to be a constant, or one that an argument or an input has."""
    arrays = [leaf.value.ref for leaf in arguments if isinstance(leaf.value, Array)]
    arrays += (ref for ref in capture_of(current()).inputs if ref.type.rank and not ref.type.depth)
    known = {size: (ref, axis) for ref in arrays for axis, size in enumerate(ref.sizes)}
    made = []
    for value, name in results.tensors:
        sizes = value.ref.sizes if value.ndim else ()
        if any(size < 0 and size not in known for size in sizes):
            raise ValueError(f"vmap got no items, and only an item could tell the shape of {name}")
        shape = (
            size if size >= 0 else emit("size", known[size][0], attrs=known[size][1:])
            for size in sizes
        )
        made.append(emit("full", value.dtype.type(0), 0, *shape))
    return made


@taking(ANY_ARGUMENTS)
def _vmap(
    function: Staged, in_axes: Axes, out_axes: Axes, /, *args: Staged, **kwargs: Staged
) -> Staged:
    leaves: list[_Mapped] = []
    by_position = _split(args, "args", in_axes, leaves, is_result=False)
    by_name = _split(kwargs, "kwargs", 0, leaves, is_result=False)
    skeleton = Skeleton(tuple, None, (by_position, by_name))
    leaves = list(map(_checked, leaves))
    count = _count_of(leaves)
    staged: list[_Results] = []

    def one_item(index: Number) -> Sequence[Leaf]:
        items = (
            value if axis is None else nests.item_of(value, axis, index)
            for value, _, axis in leaves
        )
        positional, keywords = nests.unflatten(skeleton, items)
        staged[:] = [_Results(call(function, *positional, **keywords), out_axes)]
        return staged[0].tensors

    def no_items() -> tuple[Staged, ...]:
        if not staged:
            raise ValueError("vmap got no items, and its function never returns")
        return tuple(_no_items(staged[0], leaves))

    has_items = operate("greater", as_tensor(count), 0)
    batches = branch(has_items, lambda: tuple(stacked_trips(one_item, count)), no_items)
    return staged[0].nested(batches)


def _frozen(axes: Staged, option: str) -> Axes:
    if isinstance(axes, List):
        lists.needs_static(axes, option)
    if (contents := nests.opened(axes)) is not None:
        return tuple(
            (at, _frozen(part, option)) for at, part in nests.labelled(axes, contents).items()
        )
    if axes is not None and not (is_integer(axes) and not isinstance(axes, bool)):
        raise TypeError(f"{option} holds integers and None, not a {class_of(axes).__name__}")
    return None if axes is None else operator.index(constant(axes, option))


def vmap(function: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Jitted:
    """Return a compiled function that calls this one for each item, and stacks the results.

    `in_axes` is the axis of the positional arguments along which the items lie, None for what all
    items share, or a nest of these that matches the start of theirs. `out_axes` is the same for the
    result. Keyword arguments are mapped along their first axis.
    """
    return transformed(_vmap, function, _frozen(in_axes, "in_axes"), _frozen(out_axes, "out_axes"))
