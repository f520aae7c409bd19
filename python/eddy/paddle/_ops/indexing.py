"""Subscripts, gathers and scatters."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from eddy.paddle._base import modes, tape
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.pytrees import flatten
from eddy.paddle._base.tensors import as_array, dtype_of, integer, is_number
from eddy.paddle._ops.creation import sizes_of
from eddy.paddle._ops.dispatch import Input, Operand, Shape, op, overwrite, view
from eddy.paddle._ops.elementwise import converted, select
from eddy.paddle._ops.reductions import nonzero
from eddy.paddle._ops.shapes import unbind
from eddy.staging import Array, call, check, emit


def _numpy_index(index: Any) -> tuple[Any, ...]:
    def convert(part: Any) -> Any:
        if isinstance(part, builtins.slice):
            bounds = (part.start, part.stop, part.step)
            return builtins.slice(*(None if each is None else integer(each) for each in bounds))
        if isinstance(part, Array) and not part.ndim and part.dtype.kind in "iu":
            return integer(part)
        return xp.array(part) if isinstance(part, (list, tuple)) else part

    parts = tuple(map(convert, index if isinstance(index, tuple) else (index,)))
    # With an ellipsis, even one element is a view.
    return parts if any(part is Ellipsis for part in parts) else (*parts, Ellipsis)


def _axes_taken(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    is_mask = not isinstance(part, builtins.slice) and dtype_of(part).kind == "b"
    return getattr(part, "ndim", 0) if is_mask else 1


def _located(x: Any, index: Any) -> tuple[Any, tuple[Any, ...]]:
    """Return a view of x, and an index into it that has NumPy's meaning.

    Paddle applies integers first, so they have no say in where the axes of index arrays go.
    """
    parts = _numpy_index(index)
    free = x.ndim - sum(map(_axes_taken, parts))
    if free < 0 or not any(isinstance(part, Array) and part.ndim for part in parts):
        return x, parts
    rest: list[Any] = []
    axis = 0
    for part in parts:
        if part is Ellipsis:
            rest += [builtins.slice(None)] * free
            axis += free
        elif is_number(part) and _axes_taken(part):
            x = x[(*[builtins.slice(None)] * axis, part, ...)]
        else:
            rest.append(part)
            axis += _axes_taken(part)
    return x, tuple(rest)


def _with_arrays(index: Any) -> Any:
    """A list of numbers is one operand, however long it is."""
    if isinstance(index, tuple):
        return tuple(map(_with_arrays, index))
    if isinstance(index, (list, range)) and all(isinstance(v, int) for v in flatten(list(index))):
        return np.array(index, None if len(index) else np.int64)
    return index


@view
def _getitem(x: Input, index: Operand) -> Any:
    x, parts = _located(x, index)
    return x[parts]


def getitem(x: Any, index: Any) -> Any:
    return _getitem(x, _with_arrays(index))


@op
def _store(x: Input, index: Operand, value: Operand) -> Any:
    value = xp.array(value) if isinstance(value, (list, tuple)) else value
    x, parts = _located(x, index)
    x[parts] = converted(value, x.dtype)
    return ()


@op
def _stored(x: Input, index: Operand, value: Operand) -> Any:
    changed = emit("copy", x)
    _store(changed, index, value)
    return changed


def setitem(x: Any, index: Any, value: Any) -> None:
    index, mode = _with_arrays(index), modes.mode_of([x])
    is_taped = modes.tracks_gradients.get() and any(map(tape.needs_gradient, flatten([x, value])))
    if mode is Mode.RECORD or is_taped:
        overwrite(x, _stored(x, index, value))
    else:
        _store(x, index, value)


@view
def strided_slice(x: Input, axes: Any, starts: Shape, ends: Shape, strides: Shape) -> Any:
    for axis, *bounds in zip(axes, *map(sizes_of, (starts, ends, strides)), strict=True):
        x = emit("slice", x, *bounds, attrs=(normalize_axis_index(axis, x.ndim),))
    return x


def slice(input: Any, axes: Any, starts: Any, ends: Any) -> Any:
    return strided_slice(input, axes, starts, ends, [1] * len(axes))


@op
def gather(x: Input, index: Input, axis: int | None = None) -> Any:
    if index.ndim:
        check(xp.size(index) == index.shape[0], ValueError, "gather takes one column of indices")
    return xp.take(x, xp.reshape(index, -1) if index.ndim else index, axis=axis or 0)


def index_select(x: Any, index: Any, axis: int = 0, name: str | None = None) -> Any:
    return gather(x, index, axis)


def _coordinates(index: Any) -> tuple[Any, ...]:
    return tuple(unbind(index, -1))


@op
def gather_nd(x: Input, index: Input) -> Any:
    return emit("copy", as_array(x[_coordinates(index)]))


@op
def take_along_axis(arr: Input, indices: Input, axis: int) -> Any:
    return xp.take_along_axis(arr, indices, axis)


def index_sample(x: Any, index: Any) -> Any:
    return take_along_axis(x, index, 1)


@op
def put_along_axis(
    arr: Input, indices: Input, values: Operand, axis: int, reduce: str = "assign"
) -> Any:
    unsupported("put_along_axis", reduce=reduce != "assign")
    changed = emit("copy", arr)
    xp.put_along_axis(changed, indices, converted(values, arr.dtype), axis)
    return changed


def _add_at(target: Any, index: Any, updates: Any) -> Any:
    call(np.ufunc.at, np.add, target, index, updates)
    return target


@op
def scatter(x: Input, index: Input, updates: Input, overwrite: bool = True) -> Any:
    changed, rows = emit("copy", x), xp.reshape(index, -1)
    changed[rows] = updates if overwrite else 0
    return changed if overwrite else _add_at(changed, rows, updates)


@op
def scatter_nd_add(x: Input, index: Input, updates: Input) -> Any:
    return _add_at(emit("copy", x), _coordinates(index), updates)


@op
def index_add(x: Input, index: Input, axis: int, value: Input) -> Any:
    before = (builtins.slice(None),) * normalize_axis_index(axis, x.ndim)
    return _add_at(emit("copy", x), (*before, index), value)


@op
def masked_select(x: Input, mask: Input) -> Any:
    x, mask = xp.broadcast_arrays(x, mask)
    return x[mask]


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("where takes both x and y, or neither")
    return nonzero(condition, as_tuple=True) if x is None else select(condition, x, y)
