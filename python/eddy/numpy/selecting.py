"""Functions that read or store by position, and those that make positions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.numpy.arguments import (
    axis_of,
    count_of,
    deliver,
    deliver_through,
    either,
    flag,
    is_single,
    is_weak,
    methods,
    option,
    order_of,
    product,
    require,
    require_array,
    require_cast,
    result_type,
    shape_of,
    static_int,
    whole,
)
from eddy.numpy.convert import (
    array_of,
    at_least,
    collect,
    copied,
    operand_of,
    stacked,
    strong,
    unwrapped,
)
from eddy.numpy.creation import iota, tri, zeros
from eddy.numpy.indexing import flatnonzero, getitem, nonzero, setitem, taken, unravelled
from eddy.numpy.joining import stack
from eddy.numpy.members import Flat
from eddy.numpy.reductions import holds_everywhere
from eddy.numpy.shapes import (
    along,
    diagonal_view,
    flat,
    moveaxis,
    moved,
    reshaped,
    with_axis,
)
from eddy.staging import (
    BOOL,
    INT,
    Array,
    Tensor,
    Walk,
    as_dtype,
    as_number,
    call,
    each,
    emit,
    fixed_length,
    get_attribute,
    implements,
    iterator,
    refuse,
    spread,
)


def _positions(indices: Any, size: Any, mode: Any) -> Any:
    """Return int64 indices, brought within a size if the mode says so."""
    if isinstance(indices, Tensor) and not is_weak(indices):
        require_cast(indices.dtype, INT)
    positions = unwrapped(array_of(indices, INT))
    if option("mode", mode, "raise", "wrap", "clip") == "wrap":
        return positions % size
    return emit("maximum", emit("minimum", positions, size - 1), 0) if mode == "clip" else positions


@implements(np.take, *methods("take"))
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    x, axis = with_axis(a, axis)
    positions = _positions(indices, x.size_of(axis), mode)
    result = taken(x, axis, array_of(positions))
    return deliver_through(emit("copy", result) if axis and result.ndim else result, out)


def _along_axis(x: Any, indices: Any, axis: int) -> tuple[Any, ...]:
    require_array(indices, AttributeError)
    is_integer = isinstance(indices, Array) and indices.dtype.kind in "iu"
    require(is_integer, IndexError, "`indices` must be an integer array")
    require(indices.ndim == x.ndim, ValueError, "`indices` and `arr` must have the same rank")
    return tuple(
        indices if each == axis else along(iota(x.size_of(each)), each, x.ndim)
        for each in range(x.ndim)
    )


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    require_array(arr, AttributeError)
    x, axis = with_axis(arr, axis)
    return getitem(x, _along_axis(x, indices, axis))


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    require_array(arr, AttributeError)
    if axis is None:
        refuse("eddy does not support None as the axis of put_along_axis", "use np.put")
    setitem(arr, _along_axis(arr, indices, axis_of(axis, arr.ndim)), values)


@implements(np.put)
def put(a: Any, ind: Any, v: Any, mode: Any = "raise") -> None:
    require_array(a)
    Flat(at_least(a, 1))[flat(_positions(ind, count_of(a), mode))] = v


@implements(np.ndarray.put)
def _put_method(a: Any, /, indices: Any, values: Any, mode: Any = "raise") -> None:
    put(a, indices, values, mode)


def _marked(a: Any, mask: Any) -> Any:
    mask = array_of(mask)
    require(count_of(mask) == count_of(a), ValueError, "mask and data must be the same size")
    return flatnonzero(mask)


@implements(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    require_array(a)
    if isinstance(values, Array):
        require_cast(values.dtype, a.dtype, "safe")
    positions, values = _marked(a, mask), flat(array_of(values, a.dtype))
    positions = positions[: either(values.size_of(0) > 0, positions.size_of(0), 0)]
    put(a, positions, values[positions % values.size_of(0)])


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    require_array(arr)
    if isinstance(vals, Array):
        require_cast(vals.dtype, arr.dtype, "safe")
    positions, values = _marked(arr, mask), flat(array_of(vals, arr.dtype))
    has_values = (values.size_of(0) > 0) | (positions.size_of(0) == 0)
    require(has_values, ValueError, "Cannot insert from an empty array!")
    put(arr, positions, values)


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: Any = False) -> None:
    require_array(a, AttributeError)
    require(a.ndim >= 2, ValueError, "array must be at least 2-d")
    if flag(wrap) and a.ndim == 2:
        call(
            np.flatiter.__setitem__, get_attribute(a, "flat"), slice(0, None, a.size_of(1) + 1), val
        )
        return
    for size in a.shape[1:] if a.ndim > 2 else ():
        require(size == a.size_of(0), ValueError, "All dimensions of input must be of equal length")
    while a.ndim > 1:
        a = diagonal_view(a)
    if is_single(val):
        emit("store", a, val)
    else:
        Flat(a)[:] = val


@implements(np.choose, np.ndarray.choose)
def choose(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    options = [operand_of(choice) for choice in spread(choices, "the choices of np.choose")]
    which = _positions(a, len(options), mode)
    inside = holds_everywhere((which >= 0) & (which < len(options)))
    require(inside, ValueError, "invalid entry in choice array")
    result = as_dtype(options[0], result_type(*options))
    for number, choice in enumerate(options):
        result = emit("select", which == number, choice, result)
    return deliver(result, out)


@implements(np.compress)
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    require(array_of(condition).ndim == 1, ValueError, "condition must be a 1-d array")
    return take(a, flatnonzero(condition), axis, out)


@implements(np.ndarray.compress)
def _compress_method(a: Any, /, condition: Any, axis: Any = None, out: Any = None) -> Any:
    return compress(condition, a, axis, out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return compress(flat(condition), arr)


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    x = array_of(a, BOOL)
    return stack(nonzero(x), 1) if x.ndim else zeros((as_number(x, INT), 0), INT)


@implements(np.ix_)
def ix_(*args: Any) -> tuple[Any, ...]:
    def open_axis(axis: int) -> Any:
        x = array_of(args[axis])
        require(x.ndim == 1, ValueError, "Cross index must be 1 dimensional")
        x = as_dtype(x, INT) if x.ref.sizes == (0,) and x.dtype.kind == "f" else x
        return along(flatnonzero(x) if x.dtype == BOOL else x, axis, len(args))

    return tuple(map(open_axis, range(len(args))))


@implements(np.unravel_index, folds=True)
def unravel_index(indices: Any, shape: Any, order: Any = "C") -> tuple[Any, ...]:
    sizes, step = shape_of(shape), 1 if order_of(order, "C", "C", "F") == "C" else -1
    positions = _positions(strong(indices), None, "raise")
    inside = holds_everywhere((positions >= 0) & (positions < product(sizes)))
    require(inside, ValueError, "an index is out of bounds for an array of that shape")
    return unravelled(positions + 0, sizes[::step])[::step] if sizes else ()


@implements(np.ravel_multi_index, folds=True)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    multi_index = fixed_length(multi_index)
    sizes, step = shape_of(dims), 1 if order_of(order, "C", "C", "F") == "C" else -1
    is_listed = isinstance(multi_index, (tuple, list))
    indices: Any = spread(multi_index) if is_listed else array_of(multi_index)
    count = len(indices) if is_listed else indices.size_of(0)
    require(count == len(sizes), ValueError, "multi_index needs an entry for each axis")
    position: Any = 0
    for axis in range(len(sizes))[::step]:
        index = _positions(strong(indices[axis]), sizes[axis], mode)
        inside = holds_everywhere((index >= 0) & (index < sizes[axis]))
        require(inside, ValueError, "invalid entry in coordinates array")
        position = position * sizes[axis] + index
    return position


@implements(np.tril_indices)
def tril_indices(n: Any, k: Any = 0, m: Any = None) -> tuple[Any, ...]:
    return nonzero(tri(n, m, k, BOOL))


@implements(np.triu_indices)
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> tuple[Any, ...]:
    return nonzero(~tri(n, m, k - 1, BOOL))


@implements(np.diag_indices)
def diag_indices(n: Any, ndim: Any = 2) -> tuple[Any, ...]:
    return (iota(whole(n)),) * static_int(ndim, "a rank")


def _from_matrix(indices: Callable[..., Any]) -> Callable[..., Any]:
    def function(arr: Any, k: Any = 0) -> Any:
        require_array(arr, AttributeError)
        require(arr.ndim == 2, ValueError, "input array must be 2-d")
        return indices(arr.size_of(0), k, arr.size_of(1))

    return function


implements(np.tril_indices_from)(_from_matrix(tril_indices))
implements(np.triu_indices_from)(_from_matrix(triu_indices))


@implements(np.diag_indices_from)
def diag_indices_from(arr: Any) -> tuple[Any, ...]:
    require_array(arr, AttributeError)
    require(arr.ndim >= 2, ValueError, "input array must be at least 2-d")
    for size in arr.shape[1:]:
        require(size == arr.size_of(0), ValueError, "All dimensions must be of equal length")
    return diag_indices(arr.size_of(0), arr.ndim)


def _index_at(position: Any, sizes: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(as_number(index, INT) for index in unravelled(position, sizes)) if sizes else ()


@implements(np.ndindex)
def ndindex(*shape: Any) -> Any:
    sizes = shape_of(shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape)
    for size in sizes:
        require(size >= 0, ValueError, "negative dimensions are not allowed")
    return iterator(Walk(lambda position: _index_at(position, sizes), product(sizes)))


@implements(np.ndenumerate)
def ndenumerate(arr: Any) -> Any:
    x = array_of(arr)

    def entry(position: Any) -> Any:
        index = _index_at(position, x.shape)
        return index, getitem(x, index)

    return iterator(Walk(entry, count_of(x)))


@implements(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> Any:
    x = array_of(arr)
    axis = axis_of(axis, x.ndim)
    x = moved(x, axis, -1)
    others = x.shape[:-1]
    require(product(others) > 0, ValueError, "Cannot apply_along_axis when an iteration axis is 0")

    def result_at(position: Any) -> Any:
        lane = getitem(x, (*_index_at(position, others), ...))
        result = array_of(each(call(func1d, lane, *args, **kwargs), array_of))
        return copied(result) if result.ndim else unwrapped(result)

    results = stacked(collect(product(others), result_at))
    results, added = reshaped(results, *others, *results.shape[1:]), range(results.ndim - 1)
    return moveaxis(results, [len(others) + i for i in added], [axis + i for i in added])
