"""Making tensors, and writing to them."""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.paddle._base import dtypes, modes, tape
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.pytrees import flatten
from eddy.paddle._base.tensors import (
    BaseTensor,
    Staged,
    Tensor,
    as_array,
    dtype_of,
    element,
    integer,
    is_number,
)
from eddy.paddle._ops.dispatch import Input, Operand, Shape, op, overwrite
from eddy.paddle._ops.elementwise import cast, clone, converted
from eddy.paddle._ops.slopes import stopped
from eddy.staging import (
    FLOAT,
    Array,
    List,
    StandIn,
    as_dtype,
    check,
    constant,
    emit,
    is_static,
    spread,
)


def sizes_of(shape: Any) -> list[Any]:
    """Within a kernel, take a shape given as a list of ints and tensors, or as one tensor."""
    if isinstance(shape, Array) and shape.ndim == 1:
        rank = constant(shape.size_of(0), "the rank")
        shape = [emit("pick", shape, axis, attrs=(0,)) for axis in range(rank)]
    elif isinstance(shape, List):
        shape = spread(shape, "a shape")
    sizes = shape if isinstance(shape, (list, tuple)) else [shape]
    if any(dtype_of(size).kind not in "iu" for size in sizes):
        raise TypeError("a shape is made of integers")
    return [integer(size) for size in sizes]


def _as_constant(tensor: Any) -> Any:
    """Data and constants start with stop_gradient set, as eager tensors do by themselves."""
    if tensor.mode is Mode.RECORD:
        tensor.stop_gradient = True
    return tensor


def _written(target: Any, value: Any) -> Any:
    """As overwrite, but a leaf that needs a gradient takes the value and stays a leaf."""
    if not (tape.needs_gradient(target) and target.is_leaf):
        return overwrite(target, value)
    with modes.setting(modes.tracks_gradients, False):
        return overwrite(target, value)


@op
def filled(shape: Shape, value: Operand, dtype: Any) -> Any:
    value = emit("stop_gradient", value) if isinstance(value, Array) else value
    return emit("full", converted(element(value), dtypes.to_numpy(dtype)), *sizes_of(shape))


def full(shape: Any, fill_value: Any, dtype: Any = None, name: str | None = None) -> Any:
    if isinstance(fill_value, str):
        fill_value = float(fill_value)
    if dtype is None and isinstance(fill_value, bool):
        dtype = bool
    return _as_constant(filled(shape, fill_value, dtypes.to_numpy(dtype)))


def fill_constant(
    shape: Any,
    dtype: Any,
    value: Any,
    force_cpu: bool = False,
    out: Any = None,
    name: str | None = None,
) -> Any:
    made = full(shape, value, dtypes.to_numpy(dtype))
    return made if out is None else _written(out, made)


def zeros(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
    return full(shape, 0, dtype)


def ones(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
    return full(shape, 1, dtype)


@op
def _full_like(x: Input, value: Operand, dtype: Any) -> Any:
    return filled(x.shape, value, x.dtype if dtype is None else dtype)


def full_like(x: Any, fill_value: Any, dtype: Any = None, name: str | None = None) -> Any:
    return _as_constant(_full_like(x, fill_value, dtype))


def zeros_like(x: Any, dtype: Any = None, name: str | None = None) -> Any:
    return full_like(x, 0, dtype)


def ones_like(x: Any, dtype: Any = None, name: str | None = None) -> Any:
    return full_like(x, 1, dtype)


@op
def arange(start: Shape = 0, end: Shape = None, step: Shape = 1, dtype: Any = None) -> Any:
    bounds = [element(each) for each in ((0, start, step) if end is None else (start, end, step))]
    kind = "f" if any(dtype_of(each).kind == "f" for each in bounds) else "i"
    dtype = dtypes.to_numpy(dtype or dtypes.of_number(kind))
    start, end, step = (converted(each, dtype) for each in bounds)  # before they are counted
    if dtype.kind != "f":
        return as_dtype(xp.arange(*map(integer, (start, end, step))), dtype)
    check(step != 0, ValueError, "arange: the step is 0")
    counts = xp.arange(integer(emit("ceil", (end - start) / step)))
    return stopped(as_dtype(counts * as_dtype(step, FLOAT) + start, dtype))


@op
def linspace(start: Shape, stop: Shape, num: Shape, dtype: Any = None) -> Any:
    dtype = dtypes.to_numpy(dtype)
    start, stop = (as_dtype(converted(element(each), dtype), FLOAT) for each in (start, stop))
    return stopped(as_dtype(xp.linspace(start, stop, integer(num)), dtype))


@op
def eye(num_rows: Shape, num_columns: Shape = None, dtype: Any = None) -> Any:
    columns = num_rows if num_columns is None else num_columns
    return xp.eye(integer(num_rows), integer(columns), dtype=dtypes.to_numpy(dtype))


@op
def tril(x: Input, diagonal: int = 0) -> Any:
    return xp.tril(x, diagonal)


@op
def triu(x: Input, diagonal: int = 0) -> Any:
    return xp.triu(x, diagonal)


@op
def diag(x: Input, offset: int = 0) -> Any:
    return emit("copy", xp.diag(x, offset))


@op
def _assemble(data: Operand, dtype: Any) -> Any:
    """Make one tensor of nested lists that hold tensors or run-time numbers."""
    made = as_array(data) if is_number(data) else xp.array(data)
    has_numbers_alone = not any(isinstance(leaf, (Array, List)) for leaf in flatten(data))
    if dtype is None and has_numbers_alone:
        dtype = dtypes.of_number(made.dtype.kind)
    if dtype is None:
        return made
    return converted(data if is_number(data) else made, dtypes.to_numpy(dtype))


def _default_for(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtypes.of_number(dtype.kind) if dtype.kind == "f" or dtype == np.int32 else dtype


def _has_own_dtype(data: Any) -> bool:
    """Within a list, even NumPy's numbers and arrays get the default dtypes."""
    is_numpy = isinstance(data, (np.ndarray, np.generic))
    return is_numpy or any(isinstance(leaf, BaseTensor) for leaf in flatten(data))


def _real_array(data: Any, dtype: Any) -> np.ndarray[Any, Any]:
    array = np.array(data)
    if dtype is None:
        dtype = array.dtype if _has_own_dtype(data) else _default_for(array.dtype)
    return array.astype(dtypes.to_numpy(dtype), order="C", copy=False)


def to_tensor(data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True) -> Any:
    leaves = flatten(data)
    mode = modes.mode_of(leaves)
    if mode is Mode.EAGER:
        return Tensor.holding(_real_array(data, dtype), stop_gradient)
    if is_static(data) and not any(isinstance(leaf, BaseTensor) for leaf in leaves):
        made = clone(_real_array(data, dtype))
        if mode is Mode.STAGE and stop_gradient:
            return made
    elif isinstance(data, StandIn) and issubclass(data.python_type, np.generic):
        made = cast(Staged(data), dtype or data.dtype)
    else:
        made = _assemble(data, dtype)
        if dtype is None and isinstance(data, (list, tuple)) and not _has_own_dtype(data):
            made = cast(made, _default_for(made.element_type))
    made.stop_gradient = stop_gradient
    return clone(made) if mode is Mode.STAGE and stop_gradient else made  # a copy can be stored to


def to_variable(
    value: Any, name: str | None = None, zero_copy: Any = None, dtype: Any = None
) -> Any:
    if isinstance(value, BaseTensor):
        return value if dtype is None else cast(value, dtype)
    made = to_tensor(value, dtype)
    if zero_copy and type(made) is Tensor and getattr(value, "dtype", None) == made.array.dtype:
        made.array = np.asarray(value)
    return made


def assign(x: Any, output: Any = None) -> Any:
    if getattr(type(x), "is_array", False):
        return x.assigned_to(output)
    if not isinstance(x, (BaseTensor, np.ndarray, StandIn, list, tuple, bool, int, float)):
        raise TypeError(f"assign takes a tensor, an ndarray or numbers, not {type(x).__name__}")
    if isinstance(x, BaseTensor):
        made = clone(x)
    else:
        is_scalar = is_number(x)
        data = [x] if is_scalar else x
        plain = is_static(data) and not any(isinstance(v, BaseTensor) for v in flatten(data))
        with modes.using(modes.mode_of([output, *flatten(data)])):
            dtype = output.dtype if is_scalar and isinstance(output, BaseTensor) else None
            made = to_tensor(np.array(data) if plain else data, dtype)
    return made if output is None else _written(output, made)


@op
def _increment(x: Input, value: Operand) -> Any:
    return xp.reshape(element(x) + converted(value, x.dtype), (1,) * x.ndim)


def increment(x: Any, value: Any = 1.0, name: str | None = None, *, in_place: bool = True) -> Any:
    if isinstance(x, np.ndarray):
        raise TypeError("increment: `x` must be a tensor, not ndarray")
    result = _increment(x, value)
    return _written(x, result) if in_place else result
