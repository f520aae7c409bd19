"""Elementwise functions that are not ufuncs, and comparisons of whole arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.numpy.arguments import (
    count_of,
    flag,
    is_single,
    is_weak,
    methods,
    output,
    rank_of,
    require,
    require_array,
    require_cast,
    require_loop,
    result_type,
    same_shape,
)
from eddy.numpy.convert import array, array_of, copied, floats_of, operand_of, strong, unwrapped
from eddy.numpy.creation import zeros_like
from eddy.numpy.indexing import nonzero
from eddy.numpy.reductions import all_of, any_of
from eddy.numpy.ufuncs import written
from eddy.staging import (
    BOOL,
    FLOAT,
    List,
    Marker,
    Number,
    as_dtype,
    as_index,
    as_number,
    branch,
    call,
    class_of,
    emit,
    implements,
    is_complex,
    is_wide,
    lists,
    python,
    spread,
    translated,
)

_ABSENT = Marker("ABSENT")


def _fresh(x: Any) -> Any:
    """Return what a ufunc that changes nothing would."""
    return copied(x) if x.ndim else unwrapped(x)


@implements(np.where)
def where(condition: Any, x: Any = _ABSENT, y: Any = _ABSENT, /) -> Any:
    if x is _ABSENT:
        return nonzero(condition)
    require(y is not _ABSENT, ValueError, "either both or neither of x and y should be given")
    x, y = operand_of(x), operand_of(y)
    return array_of(emit("select", operand_of(condition), _fitted(x, y), _fitted(y, x)))


@functools.cache
def _where_wraps() -> bool:
    """Before NumPy 2.5, np.where wraps a Python int that does not fit. Later ones raise."""
    try:
        np.where(True, np.int8(0), 128)
    except OverflowError:
        return False
    return True


def _fitted(value: Any, other: Any) -> Any:
    if not is_weak(value) or (dtype := result_type(value, other)).kind not in "iu":
        return value
    if not _where_wraps():
        return python(dtype.type, value) if is_wide(value) else as_dtype(value, dtype)
    return value - 2**64 if is_wide(value) and 0 < value < 2**64 else value


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    conditions, choices = (list(map(operand_of, spread(s))) for s in (condlist, choicelist))
    require(len(conditions) == len(choices) > 0, ValueError, "select needs a choice for each case")
    dtype = result_type(*choices, operand_of(default))
    result = as_dtype(operand_of(default), dtype)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        require(result_type(condition) == BOOL, TypeError, "condlist must hold boolean arrays")
        result = emit("select", condition, as_dtype(choice, dtype), result)
    return array_of(result)


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Any:
    x, pieces = array_of(x), spread(funclist, "the pieces of np.piecewise")
    given = spread(condlist) if array_of(condlist).ndim > x.ndim else [condlist]
    masks = [array_of(condition, BOOL) for condition in given]
    if len(pieces) == len(masks) + 1:
        masks.append(~any_of(masks, 0))
    require(len(pieces) == len(masks), ValueError, "piecewise needs a function for each condition")
    result = zeros_like(x)

    def fill(mask: Any, function: Any) -> None:
        result[mask] = call(function, x[mask], *args, **kwargs)

    for mask, piece in zip(masks, pieces, strict=True):
        if callable(piece):
            branch(any_of(mask), functools.partial(fill, mask, piece), lambda: None)
        else:
            result[mask] = piece
    return result


@implements(*methods("clip"))
def _clip_method(a: Any, /, min: Any = None, max: Any = None, out: Any = None) -> Any:
    x = strong(a)
    bounds = {op: operand_of(b) for op, b in (("maximum", min), ("minimum", max)) if b is not None}
    if not bounds:
        require_loop(np.positive, x.dtype)
    dtype = result_type(x, *bounds.values())
    result = as_dtype(x, dtype) if bounds else _fresh(x)
    # Between two scalars, NumPy keeps the sign of a zero that equals one.
    keeps_sign = len(bounds) == 2 and not any(map(rank_of, bounds.values()))
    for op, bound in bounds.items():
        if dtype.kind in "iu" and isinstance(bound, (int, Number)):  # it may lie outside the dtype
            limits = np.iinfo(dtype)
            limit = limits.min if op == "maximum" else limits.max
            if isinstance(bound, int):
                bound = limit if (bound < limit if op == "maximum" else bound > limit) else bound
            elif abs(limit) < 2**62:
                bound = as_number(emit(op, bound, limit), np.dtype(np.int64))
        result = emit(op, bound, result) if keeps_sign else emit(op, result, bound)
    return written(result, out)


@implements(np.clip, folds=True)
def clip(
    a: Any,
    a_min: Any = _ABSENT,
    a_max: Any = _ABSENT,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    if a_min is _ABSENT and a_max is _ABSENT:
        return _clip_method(a, min, max, out)
    require(a_min is not _ABSENT and a_max is not _ABSENT, TypeError, "clip needs both bounds")
    require(min is None and max is None, ValueError, "the bounds of clip are given twice")
    return _clip_method(a, a_min, a_max, out)


@implements(np.round, np.around, *methods("round"), folds=True)
def around(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    x, decimals = unwrapped(strong(a)), as_index(decimals)

    if is_complex(x):
        parts = (around(emit(part, x), decimals) for part in ("real", "imag"))
        return written(emit("complex", *parts), out)
    if out is not None:
        require(count_of(output(out)) == count_of(array_of(x)), ValueError, "invalid output shape")

    def scaled(x: Any, there: str, back: str, digits: Any) -> Any:
        scale = emit("power", 10.0, digits)
        x = emit("rint", written(emit(there, x, as_dtype(scale, x.dtype)), out))
        return written(emit(back, x, as_dtype(scale, x.dtype)), out)

    def coarse() -> Any:
        result = scaled(
            x if x.dtype.kind == "f" else as_dtype(x, FLOAT), "divide", "multiply", -decimals
        )
        return as_dtype(result, x.dtype) if out is None else out

    def fine() -> Any:
        if x.dtype.kind in "iu":
            return written(_fresh(x), out)
        if x.dtype == BOOL or (isinstance(decimals, int) and not decimals):
            return written(emit("rint", x), out)
        return scaled(x, "multiply", "divide", decimals)

    return branch(decimals < 0, coarse, fine)


@implements(np.fix, folds=True)
def fix(x: Any, out: Any = None) -> Any:
    return written(emit("trunc", operand_of(x)), out)


def _is_exactly(x: Any, infinity: float) -> Any:
    require(not is_complex(x), TypeError, "the sign of a complex infinity would be ambiguous")
    return emit("equal", x, infinity)


@implements(np.isposinf, folds=True)
def isposinf(x: Any, out: Any = None) -> Any:
    return written(_is_exactly(operand_of(x), np.inf), out)


@implements(np.isneginf, folds=True)
def isneginf(x: Any, out: Any = None) -> Any:
    return written(_is_exactly(operand_of(x), -np.inf), out)


@implements(np.nan_to_num, folds=True)
def nan_to_num(
    x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    x = result = array(x, copy=False if copy is not None and not flag(copy) else None)
    if is_complex(x):
        parts = [nan_to_num(emit(part, x), copy, nan, posinf, neginf) for part in ("real", "imag")]
        return emit("complex", *parts) if flag(copy) else unwrapped(x)
    if x.dtype.kind != "f":
        return _fresh(x) if flag(copy) else unwrapped(x)
    limits = np.finfo(x.dtype)
    for test, value in (
        (emit("isnan", x), nan),
        (x == np.inf, limits.max if posinf is None else posinf),
        (x == -np.inf, limits.min if neginf is None else neginf),
    ):
        result = emit("select", test, as_dtype(operand_of(value), x.dtype), result)
    return result if flag(copy) else unwrapped(written(result, x))


@implements(np.sinc, folds=True)
def sinc(x: Any) -> Any:
    angle = floats_of(x) * np.pi
    # Near 0 the slope of the quotient is lost to cancellation, and that of the series is not.
    is_small = abs(angle) < 0.1
    square, large = emit("select", is_small, angle, 0) ** 2, emit("select", is_small, 1, angle)
    series = 1 - square / 6 * (1 - square / 20 * (1 - square / 42 * (1 - square / 72)))
    return emit("select", is_small, series, emit("sin", large) / large)


@implements(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    require_array(dst)
    src = operand_of(src)
    require_cast(result_type(src, dst) if is_weak(src) else src.dtype, dst.dtype, casting)
    src = as_dtype(src, dst.dtype)
    if where is True:
        emit("store", dst, src)
    else:
        written(src, dst, where)


@implements(np.isclose, folds=True)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    x, y = operand_of(a), operand_of(b)
    y = as_dtype(y, result_type(x, y, 1.0) if is_weak(y) else result_type(y, 1.0))
    bound = operand_of(atol) + operand_of(rtol) * emit("absolute", y)
    close = (emit("absolute", x - y) <= bound) & emit("isfinite", y) | (y == x)
    if equal_nan is False:
        return close
    return close | (emit("isnan", x) & emit("isnan", y) & as_dtype(equal_nan, BOOL))


@implements(np.allclose, folds=True)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    return as_number(all_of(isclose(a, b, rtol, atol, equal_nan)), BOOL)


def _is_ragged(value: Any) -> Any:
    if class_of(value) not in (list, tuple):
        return False
    if isinstance(value, List) and (found := lists.element_type(value)) and not found.rank:
        return False
    if isinstance(value, (list, tuple)) and all(map(is_single, value)):
        return False
    return _has_unlike_items(value)


@translated
def _has_unlike_items(items: Any) -> Any:
    for item in items:
        if _is_ragged(item) or np.shape(item) != np.shape(items[0]):
            return True
    return False


def _unless_ragged(compare: Callable[[Any, Any], Any], a1: Any, a2: Any) -> Any:
    """NumPy finds what it cannot convert unequal to anything."""
    is_ragged = branch(_is_ragged(a1), lambda: True, lambda: _is_ragged(a2))
    return branch(is_ragged, lambda: False, lambda: compare(array_of(a1), array_of(a2)))


@implements(np.array_equal, folds=True)
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> Any:
    return _unless_ragged(lambda a, b: _are_equal(a, b, equal_nan), a1, a2)


def _are_equal(a: Any, b: Any, equal_nan: Any) -> Any:
    def compare() -> Any:
        equal = a == b
        if flag(equal_nan):
            equal = equal | (emit("isnan", a) & emit("isnan", b))
        return as_number(all_of(equal), BOOL)

    return branch(same_shape(a, b), compare, lambda: False)


@implements(np.array_equiv, folds=True)
def array_equiv(a1: Any, a2: Any) -> Any:
    return _unless_ragged(_are_equivalent, a1, a2)


def _are_equivalent(a: Any, b: Any) -> Any:
    fits: Any = True
    for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False):
        fits = fits & ((m == n) | (m == 1) | (n == 1))
    return branch(fits, lambda: as_number(all_of(a == b), BOOL), lambda: False)
