"""choice, permutation and shuffle, of Generator and RandomState."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.random import Generator

from eddy.numpy.arguments import (
    axis_of,
    count_of,
    either,
    flag,
    is_single,
    most,
    product,
    require,
    shape_of,
    static_int,
)
from eddy.numpy.convert import array_of
from eddy.numpy.creation import full, iota, zeros
from eddy.numpy.distributions import require_all, up_to
from eddy.numpy.generator import Distribution, draws, is_legacy
from eddy.numpy.indexing import taken
from eddy.numpy.reductions import count_nonzero, cumsum, total
from eddy.numpy.selecting import take
from eddy.numpy.shapes import reshaped
from eddy.numpy.sorting import searchsorted, sort, unique
from eddy.numpy.states import WORD
from eddy.staging import (
    FLOAT,
    INT,
    Array,
    StandIn,
    Variable,
    as_dtype,
    as_index,
    as_number,
    branch,
    call,
    class_of,
    emit,
    get_item,
    implements,
    is_integer,
    loop,
    refuse,
)

_ARRAY_PROTOCOLS = ("__getitem__", "__array__", "__array_interface__", "__array_struct__")


def _swap_down(count: Any, swaps: Any, partner: Any, get: Any, put: Any) -> None:
    """Fisher and Yates's shuffle, of the last `swaps` of `count` places."""

    def swap(trip: Any) -> None:
        place = count - 1 - trip
        other = partner(place)
        own, others = get(place), get(other)
        put(place, others)
        put(other, own)

    loop(swap, count=swaps)


def _interval(rng: Any) -> Any:
    return lambda most: draws(rng, Distribution.INTERVAL, None, INT, as_dtype(most, WORD))


def _mix(vector: Any, swaps: Any, partner: Any) -> Any:
    _swap_down(vector.size_of(0), swaps, partner, vector.__getitem__, vector.__setitem__)
    return vector


@implements(Generator.shuffle)
def shuffle(rng: Any, /, x: Any, axis: Any = 0) -> None:
    if issubclass(class_of(x), Sequence):
        require(static_int(axis, "an axis") == 0, NotImplementedError, "a list has only axis 0")
        count = call(len, x)
        get, put = (functools.partial(call, op, x) for op in (operator.getitem, operator.setitem))
        _swap_down(count, count - 1, _interval(rng), get, put)
        return
    if not isinstance(x, Array) and hasattr(class_of(x), "__len__"):
        refuse(f"eddy cannot shuffle a {class_of(x).__name__}", "use an array or a list")
    require(isinstance(x, Array) and x.ndim, TypeError, "shuffle needs an array or a list")
    axis = axis_of(axis, x.ndim)
    size = x.size_of(axis)
    if x.ndim == 1:
        _mix(x, size - 1, _interval(rng))
    else:
        order = _mix(iota(size), either(count_of(x) > 0, size - 1, 0), _interval(rng))
        emit("store", x, taken(x, axis, order))


@implements(Generator.permutation)
def permutation(rng: Any, /, x: Any, axis: Any = 0) -> Any:
    if is_integer(x) and not isinstance(x, Array):
        count = as_index(x)
        return _mix(iota(count), count - 1, _interval(rng))
    x = array_of(x)
    axis = axis_of(axis, x.ndim)
    return taken(x, axis, permutation(rng, x.size_of(axis)))


def _weighted(rng: Any, weights: Any, size: Any) -> Any:
    totals = cumsum(weights)
    return searchsorted(totals / totals[-1], draws(rng, Distribution.UNIFORM, size), "right")


def _weighted_distinct(rng: Any, weights: Any, count: Any) -> Any:
    require(count_nonzero(weights) >= count, ValueError, "Fewer non-zero entries in p than size")
    weights, found, done = emit("copy", weights), zeros(count, INT), Variable(0)

    def draw_more(_: Any) -> None:
        new = _weighted(rng, weights, count - done.value)
        new = new[sort(unique(new, return_index=True)[1])]
        weights[new] = 0.0
        found[done.value : done.value + new.size_of(0)] = new
        done.set(done.value + new.size_of(0))

    loop(draw_more, condition=lambda _: done.value < count)
    return found


def _floyd(rng: Any, population: Any, count: Any) -> Any:
    """Floyd's sample, with a hash table of what it holds so far."""
    found, slots = zeros(count, INT), 2 * count + 1
    table = full(slots, -1)

    def slot_of(value: Any) -> Any:
        slot = Variable(value % slots)
        loop(
            lambda _: slot.set((slot.value + 1) % slots),
            condition=lambda _: (table[slot.value] != -1) & (table[slot.value] != value),
        )
        return slot.value

    def add(trip: Any) -> None:
        largest = population - count + trip
        value = up_to(rng, largest)
        value = emit("select", table[slot_of(value)] == value, largest, value)
        table[slot_of(value)] = found[trip] = value

    loop(add, count=count)
    return found


def _distinct(rng: Any, population: Any, count: Any, shuffles: bool) -> Any:
    def partner(place: Any) -> Any:
        return up_to(rng, place)

    def from_tail() -> Any:
        swaps = population - most(population - count, 1)
        return emit("copy", _mix(iota(population), swaps, partner)[population - count :])

    def by_floyd() -> Any:
        found = _floyd(rng, population, count)
        return _mix(found, count - 1, partner) if shuffles else found

    # NumPy's own thresholds, on which the stream depends.
    is_dense = (population > 10000) & (count > population // (50 if shuffles else 20))
    return branch(is_dense, from_tail, by_floyd)


def _probabilities(p: Any, population: Any) -> Any:
    weights = array_of(p, FLOAT)
    require(weights.ndim == 1, ValueError, "p must be 1-dimensional")
    require(weights.size_of(0) == population, ValueError, "a and p must have same size")
    require_all(weights >= 0, "Probabilities contain NaN, or are not non-negative")
    tolerance = (
        np.finfo(p.dtype if isinstance(p, Array) and p.dtype.kind == "f" else FLOAT).eps ** 0.5
    )
    require_all(abs(total(weights) - 1) <= tolerance, "Probabilities do not sum to 1")
    return weights


def _objects(a: Any) -> tuple[Any, ...] | None:
    """Return the items of an array of texts or objects, which can be chosen from but not built."""
    if type(a) not in (list, tuple) or not a:
        return None
    if all(type(item) is str for item in a):
        return tuple(np.array(a))
    is_opaque = not any(
        isinstance(item, (StandIn, Number, np.generic))
        or any(hasattr(item, name) for name in _ARRAY_PROTOCOLS)
        for item in a
    )
    return tuple(a) if is_opaque else None


@implements(Generator.choice)
def choice(
    rng: Any,
    /,
    a: Any,
    size: Any = None,
    replace: Any = True,
    p: Any = None,
    axis: Any = 0,
    shuffle: Any = True,
) -> Any:
    if size is None and (objects := _objects(a)) is not None:
        return get_item(objects, choice(rng, len(objects), None, replace, p, axis, shuffle))
    if is_single(a):
        require(is_integer(a), ValueError, "a must be a sequence or an integer")
        items, population = None, as_index(a)
    else:
        items = array_of(a)
        require(items.ndim == 1 or not is_legacy(rng), ValueError, "a must be 1-dimensional")
        population = items.size_of(axis_of(axis, items.ndim))
    sizes = () if size is None else shape_of(size)
    count = product(sizes)
    require((population > 0) | (count == 0), ValueError, "a cannot be empty, unless size is 0")
    weights = None if p is None else _probabilities(p, population)
    if flag(replace):
        found = up_to(rng, population - 1, size) if p is None else _weighted(rng, weights, size)
    else:
        require(count <= population, ValueError, "Cannot take a larger sample than population")
        if weights is None and is_legacy(rng):
            require(count >= 0, ValueError, "Negative dimensions are not allowed")
            found = permutation(rng, population)[:count]
        elif weights is None:
            found = _distinct(rng, population, count, flag(shuffle))
        else:
            found = _weighted_distinct(rng, weights, count)
        found = reshaped(found, *sizes)
    if items is None:
        return as_number(found, INT) if size is None else array_of(found)
    result = take(items, found, axis)
    return result if size is None else array_of(result)
