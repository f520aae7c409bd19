"""Arguments that many of NumPy's functions share: dtypes, axes, shapes and options."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from eddy import _core
from eddy.staging import (
    DTYPES,
    INT,
    Array,
    Number,
    StandIn,
    Tensor,
    as_dtype,
    as_index,
    as_number,
    check,
    class_of,
    constant,
    emit,
    is_complex,
    python,
    refuse,
    refuse_unless,
    spread,
    type_of,
)

DType = np.dtype[Any]


def methods(*names: str) -> list[Any]:
    """Return the methods or descriptors of these names, of arrays and of NumPy's scalars."""
    owners = (np.ndarray, np.generic)
    return [vars(cls)[name] for cls in owners for name in names if name in vars(cls)]


def available(module: Any, *names: str) -> list[Any]:
    """Return those of the functions that the installed version has."""
    return [getattr(module, name) for name in names if hasattr(module, name)]


def require(condition: Any, error: type[Exception], message: str, *shown: Any) -> None:
    """As `check`, but staging does not go on past a condition that is known to fail."""
    if isinstance(condition, Tensor):
        check(condition, error, message, *shown)
    elif not condition:
        raise error(message.format(*("?" if isinstance(s, StandIn) else s for s in shown)))


def option(name: str, value: Any, *supported: Any) -> Any:
    """Return an argument that has one of the supported values; refuse any other."""
    if supported != (None,):
        value = constant(value, name)
    if isinstance(value, (StandIn, tuple, list)) or value not in supported:
        shown = "this" if isinstance(value, (StandIn, tuple, list)) else repr(value)
        way_out = f"use {'one of ' * (len(supported) > 1)}{', '.join(map(repr, supported))}"
        refuse(f"eddy does not support {shown} as the argument `{name}`", way_out)
    return value


def order_of(order: Any, default: str, *supported: str) -> str:
    """Return a memory order in capitals."""
    order = default if order is None else constant(order, "order")
    require(isinstance(order, (str, bytes)), TypeError, "order must be a string")
    order = (order.decode() if isinstance(order, bytes) else order).upper()
    require(order in ("C", "F", "A", "K"), ValueError, "order must be one of 'C', 'F', 'A', or 'K'")
    return str(option("order", order, *supported))


def flag(value: Any) -> bool:
    """Return an option that decides the type of a result."""
    return bool(constant(value, "an option that decides the result's type"))


def dtype_of(spelling: Any, default: Any = np.float64) -> DType:
    if isinstance(spelling, StandIn):
        raise TypeError("Cannot interpret a value as a data type")
    dtype: DType = python(np.dtype, default if spelling is None else spelling)
    if dtype not in DTYPES:
        refuse(f"eddy has no {dtype} arrays", "use bools, integers, floats or complex numbers")
    return dtype


def result_type(*values: Any) -> DType:
    """Promote tensors, numbers and dtypes."""
    types = [
        _core.Type(_core.SCALAR, value, 0, 0) if isinstance(value, np.dtype) else type_of(value)
        for value in values
    ]
    return _core.promote([type for type in types if type])


def inexact(dtype: DType) -> DType:
    """Return the dtype of a mean."""
    return _core.accumulator_dtype("divide", dtype)


def part_dtype(dtype: DType) -> DType:
    """Return the dtype of `.real`."""
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def refuse_complex(name: str, *values: Any) -> None:
    if any(map(is_complex, values)):
        refuse(f"eddy has no {name} of complex numbers", "work on .real and .imag, or on abs()")


def require_cast(source: DType, target: DType, casting: str = "same_kind") -> None:
    if not python(np.can_cast, source, target, casting):
        raise TypeError(
            f"Cannot cast from {source!r} to {target!r} according to the rule '{casting}'"
        )


def require_ufunc_cast(source: DType, target: DType, casting: str = "same_kind") -> None:
    """As require_cast, but with the subclass of TypeError that a ufunc raises for its output."""
    empty = np.empty(0, source)
    python(np.maximum, empty, empty, out=np.empty(0, target), casting=casting)


def require_loop(ufunc: np.ufunc, dtype: DType) -> None:
    """Raise NumPy's own error if a ufunc does not take operands of a dtype."""
    python(ufunc.resolve_dtypes, (dtype,) * ufunc.nin + (None,) * ufunc.nout)


def rank_of(value: Any) -> int:
    """Of a tensor or a number."""
    return value.ndim if isinstance(value, Tensor) else 0


def is_single(value: Any) -> bool:
    """Tell one number from a sequence of them."""
    return isinstance(value, (int, float, complex, np.generic)) or (
        isinstance(value, Tensor) and not value.ndim
    )


def is_weak(value: Any) -> bool:
    """Tell Python's numbers from NumPy's."""
    return isinstance(value, Number) or type(value) in (bool, int, float, complex)


def is_nested(value: Any) -> bool:
    """Tell Python's sequences from arrays and numbers."""
    return issubclass(class_of(value), (list, tuple, range))


def require_array(value: Any, error: type[Exception] = TypeError) -> None:
    """For an argument that NumPy does not convert."""
    is_other = (
        is_nested(value) or is_weak(value) or (error is TypeError and not isinstance(value, Array))
    )
    require(not is_other, error, f"this needs an array, not a '{class_of(value).__name__}'")


def whole(value: Any) -> Any:
    """As as_index, for a count that NumPy also takes as a float."""
    if is_single(value) and result_type(value).kind == "f":
        refuse_unless(emit("floor", value) == value, "this count is a fraction", "round it first")
        return as_number(value, INT) if isinstance(value, Tensor) else int(value)
    return as_index(value)


def _is_only_an_index(value: Any) -> bool:
    return hasattr(class_of(value), "__index__") and not hasattr(class_of(value), "__len__")


def one_or_many(value: Any, purpose: str = "a shape or a list of axes") -> tuple[Any, ...]:
    is_one = value is None or is_single(value) or _is_only_an_index(value)
    return (value,) if is_one else spread(value, purpose)


def static_int(value: Any, purpose: str) -> int:
    return int(constant(as_index(value), purpose))


def axis_of(axis: Any, rank: int) -> int:
    return int(python(normalize_axis_index, static_int(axis, "an axis"), rank))


def sole_axis(axis: Any, rank: int) -> int:
    """As axis_of, for the functions that also take a tuple of one axis."""
    axes = axes_of(axis, rank)
    require(len(axes) == 1, ValueError, "this takes exactly one axis")
    return axes[0]


def axes_of(axes: Any, rank: int) -> tuple[int, ...]:
    """None stands for all."""
    if axes is None:
        return tuple(range(rank))
    given = [static_int(axis, "an axis") for axis in one_or_many(axes)]
    for axis in given:
        axis_of(axis, rank)
    if len({axis % rank for axis in given}) < len(given):
        raise ValueError("repeated axis")
    return tuple(normalize_axis_tuple(given, rank))


def reduced_axes(axis: Any, rank: int) -> tuple[int, ...]:
    """As NumPy's reductions take them: in a tuple only, and 0 or -1 even of a scalar."""
    is_other = rank_of(axis) or class_of(axis) in (list, range, bool)
    require(not is_other, TypeError, "`axis` must be None, an integer or a tuple of integers")
    if not rank and is_single(axis) and static_int(axis, "an axis") in (0, -1):
        return ()
    return axes_of(axis, rank)


def shape_of(shape: Any) -> tuple[Any, ...]:
    sizes = tuple(map(as_index, one_or_many(shape)))
    require_rank(len(sizes))
    return sizes


def require_rank(rank: int) -> None:
    if rank > _core.MAX_RANK:
        refuse(f"eddy's arrays have at most {_core.MAX_RANK} axes", "merge some with reshape")


def _on_ints(op: str, a: Any, b: Any) -> Any:
    if isinstance(a, Tensor) or isinstance(b, Tensor):
        return as_number(emit(op, a, b), INT)
    return int(getattr(np, op)(a, b))


def least(a: Any, b: Any) -> Any:
    return _on_ints("minimum", a, b)


def most(a: Any, b: Any) -> Any:
    return _on_ints("maximum", a, b)


def either(condition: Any, a: Any, b: Any) -> Any:
    """Choose between two ints without a branch."""
    if isinstance(condition, Tensor):
        return as_number(emit("select", condition, a, b), INT)
    return a if condition else b


def is_exactly(value: Any, known: int) -> bool:
    return isinstance(value, (int, np.integer)) and bool(value == known)


def product(sizes: Iterable[Any]) -> Any:
    """Of the sizes of an array, so it cannot overflow."""
    factors = [size for size in sizes if not is_exactly(size, 1)] or [1]
    return functools.reduce(lambda a, b: _on_ints("multiply", a, b), factors)


def count_of(x: Array, axes: Iterable[int] | None = None) -> Any:
    return product(map(x.size_of, range(x.ndim) if axes is None else axes))


def same_size(a: Array, a_axis: int, b: Array, b_axis: int) -> Any:
    if a.ref.sizes[a_axis] == b.ref.sizes[b_axis]:
        return True
    return a.size_of(a_axis) == b.size_of(b_axis)


def same_shape(a: Array, b: Array) -> Any:
    holds: Any = a.ndim == b.ndim
    for axis in range(a.ndim if holds else 0):
        agrees = same_size(a, axis, b, axis)
        holds = agrees if holds is True else holds & agrees
    return holds


def output(out: Any) -> Any:
    """Return an `out` argument that is not None."""
    if isinstance(out, tuple) or out is Ellipsis:
        refuse("eddy takes only an array as `out` here", "pass the array itself")
    require_array(out)
    return out


def deliver(result: Any, out: Any, casting: str = "unsafe") -> Any:
    """Return a result, or `out` with the result in it. Their shapes must be equal."""
    if out is None:
        return result
    require_cast(result.dtype, output(out).dtype, casting)
    require(same_shape(result, out), ValueError, "the output array has the wrong shape")
    emit("store", out, as_dtype(result, out.dtype))
    return out


def deliver_through(result: Any, out: Any) -> Any:
    """As deliver, where NumPy works on a copy of `out`, which therefore has to cast safely."""
    if out is not None:
        require_cast(output(out).dtype, result.dtype, "safe")
    return deliver(result, out)
