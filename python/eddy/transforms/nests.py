"""Flattens the pytrees that transforms take and give, naming each leaf for the errors."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eddy._core import ARRAY, NUMBER, Type, Value
from eddy.staging.builtins.deques import Deque
from eddy.staging.builtins.tables import Dict, Set
from eddy.staging.core import lists, objects
from eddy.staging.core.control import each
from eddy.staging.core.loops import loop
from eddy.staging.core.pytrees import is_plain_instance, put_together, take_apart
from eddy.staging.core.stage import current, is_staging, refuse
from eddy.staging.core.standins import (
    DICTS,
    Array,
    Choice,
    Composite,
    List,
    StandIn,
    Tensor,
    as_dtype,
    as_number,
    as_tensor,
    check,
    class_of,
    emit,
    type_of,
)
from eddy.staging.core.types import Integer, Keys, Staged
from eddy.staging.model.attributes import get_attribute
from eddy.staging.model.calls import call, translated
from eddy.staging.model.text import escaped


class Leaf(NamedTuple):
    value: Staged
    name: str


class Skeleton(NamedTuple):
    """A container without its leaves, which stand as None among the parts."""

    cls: type
    keys: Keys
    parts: tuple[Skeleton | None, ...]


Opened = tuple[Keys, Sequence[Staged]]


def opened(pytree: Staged) -> Opened | None:
    """Return the keys and parts of a pytree, or None for a leaf. A deque's key is its maxlen."""
    cls = type(pytree)
    if cls is deque:
        return pytree.maxlen, list(pytree)
    is_instance = is_plain_instance(pytree) and not (
        isinstance(pytree, StandIn) or hasattr(cls, "staged_call")
    )
    if not (is_instance or isinstance(pytree, (tuple, Composite)) or cls in (list, *DICTS)):
        return None
    keys, parts = take_apart(pytree)
    if is_staging():
        objects.touch(pytree)
        if is_instance:
            parts = [get_attribute(pytree, name) for name in keys]
    return keys, parts


def labelled(pytree: Staged, contents: Opened) -> dict[Staged, Staged]:
    """Return the parts by their keys, or else by their positions."""
    keys, parts = contents
    has_keys = keys is not None and not isinstance(pytree, (Composite, deque))
    return dict(zip(keys if has_keys else range(len(parts)), parts, strict=True))


def name_of(pytree: Staged, name: str, label: Staged) -> str:
    if isinstance(pytree, Composite):
        return name
    if isinstance(pytree, tuple) and hasattr(pytree, "_fields"):
        return f"{name}.{pytree._fields[label]}"
    is_instance = not isinstance(pytree, (tuple, list, dict, deque))
    return f"{name}.{label}" if is_instance else f"{name}[{label!r}]"


def flatten(
    pytree: Staged, name: str, is_leaf: Callable[[Staged], bool] = lambda _: False
) -> tuple[list[Leaf], Skeleton | None]:
    """An object that is reached from within itself counts as a leaf there."""
    leaves: list[Leaf] = []

    def visit(value: Staged, name: str, holders: tuple[int, ...]) -> Skeleton | None:
        if id(value) in holders or is_leaf(value) or (contents := opened(value)) is None:
            leaves.append(Leaf(value, name))
            return None
        parts = labelled(value, contents).items()
        inner = (visit(part, name_of(value, name, at), (*holders, id(value))) for at, part in parts)
        return Skeleton(type(value), contents[0], tuple(inner))

    return leaves, visit(pytree, name, ())


def unflatten(
    skeleton: Skeleton | None, leaves: Iterator[Staged], path: tuple[int, ...] = ()
) -> Staged:
    """Return a new pytree. `path` tells apart those that one line makes."""
    if skeleton is None:
        return next(leaves)
    cls, keys, inner = skeleton
    parts = [unflatten(part, leaves, (*path, i)) for i, part in enumerate(inner)]
    if issubclass(cls, Composite):
        return cls.from_parts(keys, parts)
    if cls is deque:
        return deque(parts, keys)
    if is_staging():
        return lists.new_pytree(cls, keys, parts, path)
    return put_together(cls, keys, parts)


def mapped(change: Callable[[Staged], Staged], pytree: Staged) -> Staged:
    leaves, skeleton = flatten(pytree, "")
    return unflatten(skeleton, (change(leaf.value) for leaf in leaves))


# ---- Leaves ----


def is_composite(value: Staged) -> bool:
    return isinstance(value, Composite)


def is_float(leaf: Staged) -> bool:
    """Tell whether it is real or complex; for a run-time list, whether any part of it is."""
    if isinstance(leaf, List):
        return any(column.type.dtype.kind in "fc" for column in leaf.columns)
    found = leaf if isinstance(leaf, np.ndarray) else type_of(leaf)
    return found is not None and found.dtype.kind in "fc"


def describe(value: Staged) -> str:
    if isinstance(value, (Array, np.ndarray)):
        return f"an array of {value.dtype} with {value.ndim} axes"
    return f"of type {class_of(value).__name__}"


def shape_of(value: Tensor) -> tuple[Integer, ...]:
    return value.shape if isinstance(value, Array) else ()


def reshaped(array: Staged, shape: Sequence[Integer]) -> Tensor:
    """Without axes, the result is a scalar."""
    made: Tensor = emit("reshape", array, *shape, attrs=(0,))
    return made if shape else emit("item", made)


def item_of(array: Array, axis: int, index: Integer) -> Staged:
    view = emit("pick", array, index, attrs=(axis,))
    return view if view.ndim else emit("item", view)


def as_type(value: Staged, wanted: Type) -> Tensor:
    """Convert a value that has the wanted rank."""
    made: Tensor = as_dtype(value, wanted.dtype)
    if wanted.rank or made.type == wanted:
        return made
    if wanted.kind == NUMBER:
        return as_number(made, wanted.dtype)
    return emit("full" if wanted.kind == ARRAY else "item", made)


def moved(array: Array, source: int, target: int) -> Array:
    order = [axis for axis in range(array.ndim) if axis != source]
    order.insert(target, source)
    made: Array = emit("transpose", array, attrs=order) if source != target else array
    return made


def real_parts(value: Staged) -> list[Staged]:
    """Return a float itself, or the two parts of a complex value."""
    if (type_of(value) or value).dtype.kind != "c":
        return [value]
    return [call(part, value) if is_staging() else part(value) for part in (np.real, np.imag)]


def from_parts(model: Tensor, parts: Iterator[Staged]) -> Staged:
    """The reverse of real_parts, for a value with the model's dtype."""
    return emit("complex", next(parts), next(parts)) if model.dtype.kind == "c" else next(parts)


def refs_of(values: Sequence[Staged]) -> list[Value]:
    return [as_tensor(value).ref for value in values]


def _promoted(choice: Choice) -> Staged:
    """A Python number takes the dtype of the others only if that keeps its value."""
    alternatives = choice.possible().values()
    dtype = np.result_type(*(as_tensor(one).dtype for one in alternatives))
    narrow = choice.promoted
    if narrow is not None and all(
        one.dtype == narrow.dtype
        if isinstance(one, Tensor)
        else narrow.dtype.type(one).item() == one
        for one in alternatives
    ):
        dtype = narrow.dtype
    if narrow is not None and narrow.dtype == dtype:
        return narrow
    return each(choice, lambda one: as_dtype(one, dtype))


def as_one_value(leaf: Leaf, purpose: str) -> Staged:
    """Return a result with one type: numbers are promoted, and a run-time list is stacked."""
    value = leaf.value
    if isinstance(value, Choice) and value.is_number():
        return _promoted(value)
    if isinstance(value, (Choice, Composite)):
        refuse(
            f"{purpose} cannot take {leaf.name}, whose type or contents depend on the path taken",
            "return arrays and numbers of one type, in tuples or dicts with constant keys",
        )
    if not isinstance(value, List):
        return value
    item = lists.element_type(value)
    if item is None or item.depth:
        lists.needs_static(value, purpose)
    return call(np.array, value)


def listed(count: Integer, item: Callable[[Integer], Staged], name: str) -> Staged:
    made = lists.new_run_time_list(site=(current().site(), name))
    loop(lambda index: lists.append(made, item(index)), count=count)
    return made


# ---- Tangents and cotangents ----


@translated
def _values_by_key(table: Staged, keys: Staged, message: str) -> Staged:
    if not isinstance(table, dict) or len(table) != len(keys):
        raise TypeError(message)
    return [table[key] for key in keys]


def _counterpart(name: str) -> str:
    return "argument" if name.startswith(("tangents", "bwd")) else "result"


def wrong_nesting(name: str) -> str:
    return f"{name} must be nested as the function's {_counterpart(name)} is"


def paired(
    model: Staged, given: Staged, name: str, *, none_is_zero: bool = False
) -> Iterator[tuple[Staged, Leaf]]:
    """Yield each float and each run-time list of a pytree, with that part of another."""
    if isinstance(model, Choice):
        refuse(
            "the type of a result of vjp depends on the path taken, or on its place in a container",
            "give it one type, or return a tuple or a plain dict with constant keys",
        )
    if isinstance(model, Set):
        refuse("a result of vjp is a set", "return a sorted list")
    model, given = (one.items if isinstance(one, Deque) else one for one in (model, given))
    message = wrong_nesting(name)
    if isinstance(model, Dict):
        model, given = _values_by_key(model, model, message), _values_by_key(given, model, message)
    elif isinstance(given, Dict) and isinstance(model, dict):
        check(given.__len__() == len(model), TypeError, escaped(message))
        given = {key: given[key] for key in model}
    if isinstance(model, List):
        if is_float(model):
            yield model, Leaf(given, name)
        return
    if not any(_may_be_float(leaf.value) for leaf in flatten(model, name)[0]):
        return
    if isinstance(given, List):
        lists.needs_static(given, name)
    own, other = opened(model), opened(given)
    if own is None and other is None and (none_is_zero or given is not None):
        yield model, Leaf(given, name)
        return
    if own is None or not (other or (none_is_zero and given is None)):
        raise TypeError(message)
    parts = labelled(model, own)
    others = labelled(given, other) if other else dict.fromkeys(parts)
    if parts.keys() != others.keys():
        odd = next(at for at in (*parts, *others) if (at in parts) != (at in others))
        state = "missing" if odd in parts else "too much"
        raise TypeError(
            f"{message}, but {name_of(model if odd in parts else given, name, odd)} is {state}"
        )
    for label, part in parts.items():
        inner = name_of(model, name, label)
        yield from paired(part, others[label], inner, none_is_zero=none_is_zero)


def _may_be_float(leaf: Staged) -> bool:
    return isinstance(leaf, Choice) or is_float(leaf)


def wrong_shape(name: str) -> str:
    return f"{name} does not have the shape of its {_counterpart(name)}"


def wrong_kind(name: str) -> str:
    return f"{name} is complex, but its {_counterpart(name)} is real"


def fitted(model: Staged, given: Leaf) -> Staged:
    """Return a tangent or a cotangent in the dtype of its value, whose shape it must have."""
    model, message = as_tensor(model), wrong_shape(given.name)
    value = as_one_value(given, "a derivative") if isinstance(given.value, Choice) else given.value
    if type_of(value) is None or as_tensor(value).ndim != model.ndim:
        raise ValueError(message)
    if as_tensor(value).dtype.kind == "c" and model.dtype.kind != "c":
        raise TypeError(wrong_kind(given.name))
    for own, other in zip(shape_of(model), shape_of(as_tensor(value)), strict=True):
        check(own == other, ValueError, escaped(message))
    return as_dtype(value, model.dtype)
