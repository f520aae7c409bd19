"""Shapes, and the views that change them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eddy.numpy.arguments import (
    axes_of,
    axis_of,
    count_of,
    either,
    flag,
    is_exactly,
    methods,
    most,
    one_or_many,
    option,
    order_of,
    rank_of,
    reduced_axes,
    require,
    require_array,
    require_rank,
    same_shape,
    shape_of,
    static_int,
)
from eddy.numpy.convert import array_of, at_least, copied, operand_of, reversed_axes, unwrapped
from eddy.staging import (
    BOOL,
    MOST_INT,
    Array,
    Broadcast,
    Scalar,
    Tensor,
    as_index,
    as_number,
    branch,
    constant,
    current,
    emit,
    frozen,
    implements,
    pin,
    refuse_unless,
)

OVERLAP = frozen.OVERLAP  # the attribute of `same`
LEAST_INT = -MOST_INT - 1


def permuted(x: Any, sources: Sequence[int]) -> Any:
    return x if list(sources) == list(range(x.ndim)) else emit("transpose", x, attrs=sources)


def moved(x: Any, source: int, destination: int) -> Any:
    sources = list(range(x.ndim))
    sources.insert(destination % x.ndim, sources.pop(source))
    return permuted(x, sources)


def expanded(x: Any, *axes: int) -> Any:
    """Add axes of size 1 at these places of the result."""
    require_rank(rank_of(x) + len(axes))
    for axis in sorted(axes):
        x = emit("expand", x, attrs=(axis,))
    return x


def along(vector: Any, axis: int, rank: int) -> Any:
    """Lay a vector along one of `rank` axes."""
    return expanded(vector, *(other for other in range(rank) if other != axis))


def picked(x: Any, axis: int, index: Any) -> Any:
    return emit("pick", x, index, attrs=(axis,))


def sliced(x: Any, axis: int, start: Any = None, stop: Any = None, step: Any = None) -> Any:
    if start is None and stop is None and step is None:
        return x
    step = 1 if step is None else _bound(step)
    start = either(step < 0, MOST_INT, 0) if start is None else _bound(start)
    stop = either(step < 0, LEAST_INT, MOST_INT) if stop is None else _bound(stop)
    return emit("slice", x, start, stop, step, attrs=(axis,))


def _bound(value: Any) -> Any:
    index = as_index(value)
    return max(-MOST_INT, min(index, MOST_INT)) if isinstance(index, int) else index


def reshaped(x: Any, *sizes: Any) -> Any:
    require_rank(len(sizes))
    return emit("reshape", x, *sizes, attrs=(0,))


def flat(value: Any) -> Any:
    """Return the elements as a vector, for reading: it may or may not be a view."""
    x = array_of(value)
    return x if x.ndim == 1 else reshaped(x, -1)


def with_axis(value: Any, axis: Any) -> tuple[Any, int]:
    """Return an array and one of its axes. None stands for that of the flattened array."""
    x = at_least(array_of(value), 1)
    return (flat(x), 0) if axis is None else (x, axis_of(axis, x.ndim))


def resized(x: Any, axis: int, size: Any) -> tuple[Any, ...]:
    """Return an array's shape with one size replaced."""
    return tuple(size if each == axis else x.size_of(each) for each in range(x.ndim))


def _like(given: Any, result: Any) -> Any:
    """The methods of a NumPy scalar give a scalar where they can."""
    return unwrapped(result) if isinstance(given, (Scalar, np.generic)) else result


@implements(np.shape, *methods("shape"), folds=True)
def shape(a: Any) -> Any:
    a = operand_of(a)
    return a.shape if isinstance(a, Array) else ()


@implements(np.ndim, *methods("ndim"), folds=True)
def ndim(a: Any) -> int:
    return rank_of(operand_of(a))


@implements(np.size, *methods("size"), folds=True)
def size(a: Any, axis: Any = None) -> Any:
    x = array_of(a)
    return count_of(x, axes_of(axis, x.ndim))


def is_contiguous(x: Any) -> Any:
    """Tell whether an Array is in C order. Only such a one is viewed by ravel, and not copied."""
    is_viewed = emit("same", x, emit("reshape", x, *x.shape, attrs=(1,)), attrs=(OVERLAP,))
    for size in x.shape:
        is_viewed = is_viewed | (size == 0)
    return as_number(is_viewed, BOOL)


def _in_reading_order(order: Any, x: Any) -> Any:
    """Return a view whose C order is the order asked for."""
    order = order_of(order, "C", "C", "F", "A", "K")
    if order in "CF" or x.ndim < 2:
        return reversed_axes(x) if order == "F" else x
    is_c, is_f = is_contiguous(x), is_contiguous(reversed_axes(x))
    if order == "K":
        refuse_unless(is_c | is_f, 'the order "K" meets an array with gaps', 'use "C" or "F"')
    return branch(is_f > is_c, lambda: reversed_axes(x), lambda: x)


@implements(np.reshape, views=True)
def reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: Any = None) -> Any:
    x, sizes = array_of(a), shape_of(shape)
    if order_of(order, "C", "C", "F") == "F":
        return reversed_axes(reshape(reversed_axes(x), sizes[::-1], copy=copy))
    return _like(a, reshaped(copied(x, "C") if option("copy", copy, None, True) else x, *sizes))


@implements(*methods("reshape"), views=True)
def _reshape_method(a: Any, /, *shape: Any, order: Any = "C", copy: Any = None) -> Any:
    if not shape:
        raise TypeError("reshape() takes exactly 1 argument (0 given)")
    return reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@implements(np.ravel, *methods("ravel"), views=True)
def ravel(a: Any, order: Any = "C") -> Any:
    return emit("reshape", _in_reading_order(order, array_of(a)), -1, attrs=(1,))


@implements(*methods("flatten"))
def flatten(a: Any, /, order: Any = "C") -> Any:
    return flat(emit("copy", _in_reading_order(order, array_of(a))))


@implements(np.transpose, np.permute_dims, *methods("T"), views=True)
def transpose(a: Any, axes: Any = None) -> Any:
    x = array_of(a)
    if axes is None:
        return _like(a, reversed_axes(x))
    if len(one_or_many(axes)) != x.ndim:
        raise ValueError("axes don't match array")
    return _like(a, permuted(x, axes_of(axes, x.ndim)))


@implements(*methods("transpose"), views=True)
def _transpose_method(a: Any, /, *axes: Any) -> Any:
    return transpose(a, axes[0] if len(axes) == 1 else axes or None)


@implements(np.swapaxes, *methods("swapaxes"), views=True)
def swapaxes(a: Any, axis1: Any, axis2: Any) -> Any:
    x = array_of(a)
    first, second, sources = axis_of(axis1, x.ndim), axis_of(axis2, x.ndim), list(range(x.ndim))
    sources[first], sources[second] = second, first
    return permuted(x, sources)


@implements(np.matrix_transpose, np.linalg.matrix_transpose, *methods("mT"), views=True)
def matrix_transpose(x: Any, /) -> Any:
    x = array_of(x)
    require(x.ndim >= 2, ValueError, "matrix transpose with ndim < 2 is undefined")
    return swapaxes(x, -1, -2)


@implements(np.moveaxis, views=True)
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    x = array_of(a)
    source, destination = axes_of(source, x.ndim), axes_of(destination, x.ndim)
    require(len(source) == len(destination), ValueError, "source and destination differ in length")
    sources = [axis for axis in range(x.ndim) if axis not in source]
    for to, axis in sorted(zip(destination, source, strict=True)):
        sources.insert(to, axis)
    return permuted(x, sources)


@implements(np.rollaxis, views=True)
def rollaxis(a: Any, axis: Any, start: Any = 0) -> Any:
    require_array(a, AttributeError)
    x = array_of(a)
    axis, start = axis_of(axis, x.ndim), static_int(start, "an axis")
    start = x.ndim if start == x.ndim else axis_of(start, x.ndim)
    return moved(x, axis, start - (axis < start))


@implements(np.expand_dims, views=True)
def expand_dims(a: Any, axis: Any) -> Any:
    x, axes = array_of(a), one_or_many(axis)
    return expanded(x, *axes_of(axes, x.ndim + len(axes)))


def squeeze(a: Any, axis: Any = None) -> Any:
    x = array_of(a)
    if axis is None:
        purpose = "squeeze() without an axis"
        axes = tuple(i for i, size in enumerate(x.shape) if constant(size == 1, purpose))
    else:
        axes = reduced_axes(axis, x.ndim)
    for dropped in sorted(axes, reverse=True):
        require(
            x.size_of(dropped) == 1, ValueError, "cannot squeeze out an axis whose size is not 1"
        )
        x = picked(x, dropped, 0)
    return _like(a, x)


@implements(np.squeeze, *methods("squeeze"))
def _squeeze_any(a: Any, axis: Any = None) -> Any:
    """Where data decides the sizes, the result is a choice between ranks."""
    x = array_of(a)
    for size in x.shape if axis is None else ():
        if isinstance(size, Tensor):
            pin(size)
    if axis is not None or not isinstance(a, Array) or x.ndim > 2:
        return squeeze(a, axis)

    def without(x: Any, at: int) -> Any:
        if at < 0:
            return x
        return branch(
            x.size_of(at) == 1,
            lambda: without(picked(x, at, 0), at - 1),
            lambda: without(x, at - 1),
        )

    return without(x, x.ndim - 1)


def _one_or_all(results: Any) -> Any:
    results = tuple(results)
    return results[0] if len(results) == 1 else results


@implements(np.atleast_1d)
def atleast_1d(*arys: Any) -> Any:
    return _one_or_all(at_least(array_of(a), 1) for a in arys)


@implements(np.atleast_2d)
def atleast_2d(*arys: Any) -> Any:
    return _one_or_all(at_least(array_of(a), 2) for a in arys)


@implements(np.atleast_3d)
def atleast_3d(*arys: Any) -> Any:
    return _one_or_all(x if x.ndim > 2 else expanded(x, 2) for x in map(atleast_2d, arys))


@implements(np.broadcast_to, views=True)
def broadcast_to(array: Any, shape: Any) -> Any:
    x, sizes = array_of(array), shape_of(shape)
    require(x.ndim <= len(sizes), ValueError, "the input has more axes than the requested shape")
    return emit("broadcast", at_least(x, len(sizes)), *sizes)


def read_only(x: Any) -> Any:
    return emit("broadcast", x, *x.shape)


def broadcast_size(a: Any, b: Any) -> Any:
    if is_exactly(a, 1) or is_exactly(b, 1):
        return b if is_exactly(a, 1) else a
    fits = (a == b) | (a == 1) | (b == 1)
    require(fits, ValueError, "shape mismatch: sizes {} and {} cannot be broadcast", a, b)
    return a if isinstance(a, int) else b if isinstance(b, int) else either(a == 1, b, a)


@implements(np.broadcast_shapes, folds=True)
def broadcast_shapes(*args: Any) -> tuple[Any, ...]:
    shapes = list(map(shape_of, args))
    sizes = [1] * max(map(len, shapes), default=0)
    for one in shapes:
        for axis in range(-len(one), 0):
            sizes[axis] = broadcast_size(sizes[axis], one[axis])
    return tuple(sizes)


def broadcast_together(*values: Any) -> tuple[Any, ...]:
    """Return arrays of one shape, for reading."""
    arrays = tuple(map(array_of, values))
    if len({x.ref.sizes for x in arrays}) <= 1:
        return arrays
    sizes = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(broadcast_to(x, sizes) for x in arrays)


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: Any) -> tuple[Any, ...]:
    def unless_same(x: Any, wide: Any) -> Any:
        """An array that has the shape stays writable."""
        if x is wide:
            return x
        has_shape = same_shape(x, wide)
        result = branch(has_shape, lambda: x, lambda: wide)
        current().broadcasts[result.ref] = Broadcast(has_shape, x.ref)
        return result

    arrays = tuple(map(array_of, args))
    return tuple(map(unless_same, arrays, broadcast_together(*arrays)))


@implements(np.flip, views=True)
def flip(m: Any, axis: Any = None) -> Any:
    x = array_of(m)
    for each in axes_of(axis, x.ndim):
        x = sliced(x, each, step=-1)
    return unwrapped(x)


@implements(np.flipud, views=True)
def flipud(m: Any) -> Any:
    require(ndim(m) >= 1, ValueError, "Input must be >= 1-d.")
    return flip(m, 0)


@implements(np.fliplr, views=True)
def fliplr(m: Any) -> Any:
    require(ndim(m) >= 2, ValueError, "Input must be >= 2-d.")
    return flip(m, 1)


@implements(np.rot90, views=True)
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1)) -> Any:
    x = array_of(m)
    given = [static_int(axis, "an axis") for axis in one_or_many(axes)]
    fits = len(given) == 2 and all(-x.ndim <= axis < x.ndim for axis in given)
    require(fits, ValueError, "axes must be two axes of the array")
    first, second = axes_of(given, x.ndim)
    turns = as_index(k) % 4
    x = sliced(x, first, step=either(turns >= 2, -1, 1))
    x = sliced(x, second, step=either((turns == 1) | (turns == 2), -1, 1))
    return branch(turns % 2, lambda: swapaxes(x, first, second), lambda: x)


def diagonal_view(x: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    """As np.diagonal, but writable."""
    require(x.ndim >= 2, ValueError, "diag requires an array of at least two dimensions")
    x = moveaxis(x, (axis1, axis2), (-2, -1))
    offset = as_index(offset)
    if not is_exactly(offset, 0):
        x = sliced(sliced(x, x.ndim - 2, most(-offset, 0)), x.ndim - 1, most(offset, 0))
    return emit("diagonal", x)


@implements(np.diagonal, *methods("diagonal"), views=True)
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    return read_only(diagonal_view(array_of(a), offset, axis1, axis2))


@implements(np.lib.stride_tricks.sliding_window_view, views=True)
def sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Any:
    x, widths = array_of(x), shape_of(window_shape)
    axes = range(x.ndim) if axis is None else [axis_of(i, x.ndim) for i in one_or_many(axis)]
    require(len(widths) == len(axes), ValueError, "window_shape needs a size for each axis")
    require_rank(x.ndim + len(axes))
    for each, width in zip(axes, widths, strict=True):
        fits = (width >= 0) & (width <= x.size_of(each))
        require(fits, ValueError, "a window of {} does not fit the array", width)
        x = emit("window", x, width, attrs=(each,))
    return x


def kept(result: Any, axes: Sequence[int], keepdims: Any) -> Any:
    """Put back the axes that a reduction has dropped, if asked to."""
    return expanded(result, *axes) if flag(keepdims) else result
