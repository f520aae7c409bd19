"""Reductions and running totals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eddy import _core
from eddy._core import SCALAR_OPS
from eddy.numpy.arguments import (
    DType,
    available,
    axes_of,
    count_of,
    deliver,
    deliver_through,
    dtype_of,
    flag,
    inexact,
    is_single,
    methods,
    reduced_axes,
    require,
    require_ufunc_cast,
    result_type,
    sole_axis,
)
from eddy.numpy.convert import array_of, at_least, mask_of, operand_of, squared_size, unwrapped
from eddy.numpy.creation import accumulated, full
from eddy.numpy.joining import concat
from eddy.numpy.shapes import broadcast_to, diagonal_view, kept, resized, with_axis
from eddy.staging import (
    BOOL,
    INT,
    Array,
    Marker,
    as_dtype,
    as_index,
    emit,
    implements,
    is_complex,
    refuse,
)

NO_VALUE = Marker("NO_VALUE")  # unlike None as `initial`, this leaves the identity in use
_DROP_SIGNS = ("gcd", "hypot")  # even when the other operand is the identity
_NEUTRAL = {"add": False, "multiply": True}


def reduced(op: str, x: Any, axes: Sequence[int] | None = None) -> Any:
    """Reduce an Array in its own dtype."""
    axes = range(x.ndim) if axes is None else axes
    if not x.ndim:
        return unwrapped(x)
    return emit("reduce", x, attrs=(SCALAR_OPS[op], sum(1 << axis for axis in axes)))


def reduced_from_first(op: str, x: Any, axes: Sequence[int]) -> Any:
    """As `reduced`, but from the first term and not from the identity, which signs can tell."""
    result = reduced(op, x, axes)
    if op in _DROP_SIGNS:
        return emit("select", count_of(x, axes) == 1, reduced("minimum", x, axes), result)
    if op == "add" and is_complex(x):
        return emit(
            "complex", *(reduced_from_first(op, emit(p, x), axes) for p in ("real", "imag"))
        )
    if op != "add" or x.dtype.kind != "f":
        return result
    return emit("select", reduced("multiply", emit("signbit", x), axes), -(0 - result), result)


def holds_everywhere(condition: Any) -> Any:
    return reduced("multiply", condition) if isinstance(condition, Array) else condition


def _mask_for(x: Any, where: Any) -> Any:
    return broadcast_to(mask_of(where), x.shape)


def working_dtype(op: str, x: Any, dtype: Any, out: Any) -> DType:
    if dtype is None and isinstance(out, Array):
        return result_type(x, out)
    return dtype_of(dtype, _core.accumulator_dtype(op, x.dtype))


def reduce(
    op: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = NO_VALUE,
    where: Any = True,
    identity: Any = None,
) -> Any:
    """As ufunc.reduce, for a scalar op."""
    x = array_of(a)
    axes, dtype = reduced_axes(axis, x.ndim), working_dtype(op, x, dtype, out)
    x, keepdims = as_dtype(x, dtype), as_index(keepdims)
    if initial is NO_VALUE:
        initial = None
    elif initial is None:
        require(where is True, ValueError, f"'{op}' needs `initial` to use a `where` mask")
        require(count_of(x, axes) > 0, ValueError, f"'{op}' of no elements needs `initial`")
        return deliver(kept(reduced_from_first(op, x, axes), axes, keepdims), out)
    else:
        require(is_single(initial), ValueError, "setting an array element with a sequence.")
        initial = as_dtype(unwrapped(initial), dtype)
    if identity is not None:
        identity = np.array(identity).astype(dtype)[()]
    if where is not True:
        absorbs = op in ("maximum", "minimum", "fmax", "fmin")
        filler = initial if absorbs else _NEUTRAL.get(op, identity)
        if filler is None and initial is not None:
            refuse(f"eddy cannot reduce with {op} under a mask", "select the elements first")
        require(filler is not None, ValueError, f"'{op}' needs `initial` to use a `where` mask")
        x = array_of(emit("select", _mask_for(x, where), x, filler))
    first = _NEUTRAL.get(op, identity) if initial is None else initial
    if not axes:
        result = unwrapped(x) if first is None else emit(op, first, x)
    elif initial is None:
        result = reduced(op, x, axes)
    elif op in _NEUTRAL or (identity is not None and op not in _DROP_SIGNS):
        result = emit(op, initial, reduced_from_first(op, x, axes))
    else:
        result = x
        for along in sorted(axes, reverse=True):
            if identity is None or along == min(axes):  # an extremum may meet `initial` twice
                result = concat(along, full(resized(result, along, 1), initial), result)
            result = reduced_from_first(op, result, [along])
    return deliver(kept(result, axes, keepdims), out)


def _arithmetic(op: str) -> Callable[..., Any]:
    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = NO_VALUE,
        where: Any = True,
    ) -> Any:
        return reduce(op, a, axis, dtype, out, keepdims, initial, where)

    return function


def extreme(op: str) -> Callable[..., Any]:
    def function(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = NO_VALUE,
        where: Any = True,
    ) -> Any:
        return reduce(op, a, axis, None, out, keepdims, initial, where)

    return function


def _logical(op: str) -> Callable[..., Any]:
    def function(
        a: Any, axis: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
    ) -> Any:
        return reduce(op, a, axis, BOOL, out, keepdims, where=where)

    return function


def _position(op: str) -> Callable[..., Any]:
    def function(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        given = array_of(a)
        x, along = with_axis(given, axis)
        found = emit("argreduce", x, attrs=(SCALAR_OPS[op], along))
        axes = range(given.ndim) if axis is None or not given.ndim else [along]
        return deliver_through(kept(found, axes, keepdims), out)

    return function


def running(op: str) -> Callable[..., Any]:
    def function(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        x, along = with_axis(a, axis)
        x = as_dtype(x, working_dtype(op, x, dtype, out))
        return deliver(accumulated(op, x, along), out)

    return function


def _cumulative(op: str) -> Callable[..., Any]:
    def function(
        x: Any,
        /,
        *,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        include_initial: Any = False,
    ) -> Any:
        x = array_of(x)
        require(axis is not None or x.ndim < 2, ValueError, "`axis` is required")
        x = at_least(x, 1)
        along = sole_axis(axis, x.ndim)
        totals = running(op)(x, along, working_dtype(op, x, dtype, out))
        if flag(include_initial):
            totals = concat(along, full(resized(x, along, 1), _NEUTRAL[op], totals.dtype), totals)
        return deliver(totals, out)

    return function


total = implements(np.sum, *methods("sum"), folds=True)(_arithmetic("add"))
prod = implements(np.prod, *methods("prod"), folds=True)(_arithmetic("multiply"))
amax = implements(np.max, np.amax, *methods("max"), folds=True)(extreme("maximum"))
amin = implements(np.min, np.amin, *methods("min"), folds=True)(extreme("minimum"))
any_of = implements(np.any, *methods("any"), folds=True)(_logical("add"))
all_of = implements(np.all, *methods("all"), folds=True)(_logical("multiply"))
argmax = implements(np.argmax, *methods("argmax"), folds=True)(_position("maximum"))
argmin = implements(np.argmin, *methods("argmin"), folds=True)(_position("minimum"))
cumsum = implements(np.cumsum, *methods("cumsum"))(running("add"))
cumprod = implements(np.cumprod, *methods("cumprod"))(running("multiply"))
implements(*available(np, "cumulative_sum"))(_cumulative("add"))
implements(*available(np, "cumulative_prod"))(_cumulative("multiply"))


@implements(np.count_nonzero, folds=True)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return total(array_of(a, BOOL), axis, INT, keepdims=keepdims)


@implements(np.ptp, folds=True)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    x = array_of(a)
    result = amax(x, axis, out, keepdims) - amin(x, axis, None, keepdims)
    if out is not None:
        require_ufunc_cast(result.dtype, out.dtype)
    return deliver(result, out)


def counted(x: Any, axis: Any, keepdims: Any, where: Any) -> Any:
    if where is True:
        return as_dtype(count_of(x, axes_of(axis, x.ndim)), INT)
    return count_nonzero(_mask_for(x, where), axis, keepdims=keepdims)


def _per(sums: Any, count: Any) -> Any:
    """Divide, and keep the dtype of the sums."""
    working = result_type(inexact(sums.dtype), np.dtype(np.float32))
    return as_dtype(emit("divide", sums, as_dtype(count, working)), sums.dtype)


@implements(np.mean, *methods("mean"), folds=True)
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    x = array_of(a)
    count = counted(x, axis, keepdims, where)
    if dtype is None and x.dtype == np.float16:
        result = mean(x, axis, np.float32, out, keepdims, where=where)
        return as_dtype(result, x.dtype) if out is None else out
    if dtype is None and x.dtype.kind not in "fc":
        dtype = inexact(x.dtype)
    return deliver(_per(total(x, axis, dtype, out, keepdims, where=where), count), out)


_mean = mean


def _spread(takes_root: bool) -> Callable[..., Any]:
    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        *,
        where: Any = True,
        mean: Any = None,
        correction: Any = None,
    ) -> Any:
        x = array_of(a)
        if correction is not None:
            require(ddof == 0, ValueError, "ddof and correction can't be provided simultaneously.")
            ddof = correction
        if mean is None:
            mean = _mean(x, axis, dtype, keepdims=axis is not None, where=where)
        deviations = x - operand_of(mean)
        freedom = emit("maximum", counted(x, axis, keepdims, where) - ddof, 0)
        if dtype is None and x.dtype.kind not in "fc":
            dtype = inexact(x.dtype)
        sums = total(squared_size(deviations), axis, dtype, out, keepdims, where=where)
        result = _per(sums, freedom)
        if takes_root:
            if isinstance(sums, Array):  # NumPy takes the root in place
                require_ufunc_cast(inexact(sums.dtype), sums.dtype)
            result = as_dtype(emit("sqrt", result), sums.dtype)
        return deliver(result, out)

    return function


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(
        a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **more: Any
    ) -> Any:
        is_known = more.keys() <= {"ddof", "keepdims", "where", "mean"}
        require(is_known, TypeError, "the method got an unexpected keyword argument")
        return function(a, axis, dtype, out, *args, **more)

    return method


var = implements(np.var, folds=True)(_spread(takes_root=False))
std = implements(np.std, folds=True)(_spread(takes_root=True))
implements(*methods("var"), folds=True)(_as_method(var))
implements(*methods("std"), folds=True)(_as_method(std))


@implements(np.trace, *methods("trace"))
def trace(
    a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, out: Any = None
) -> Any:
    return total(diagonal_view(array_of(a), offset, axis1, axis2), -1, dtype, out)
