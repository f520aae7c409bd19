"""The ufuncs and their methods. Most are scalar ops of the same name; the rest are composed."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from eddy._core import SCALAR_OPS
from eddy.numpy import reductions
from eddy.numpy.arguments import (
    axes_of,
    count_of,
    deliver,
    dtype_of,
    either,
    is_nested,
    is_weak,
    most,
    option,
    output,
    rank_of,
    require,
    require_array,
    require_cast,
    require_loop,
    require_ufunc_cast,
    result_type,
    sole_axis,
)
from eddy.numpy.convert import (
    array_of,
    collect,
    conjugated,
    copied,
    mask_of,
    operand_of,
    stacked,
    strong,
    unwrapped,
)
from eddy.numpy.creation import iota
from eddy.numpy.indexing import getitem, scatter, selection_of, setitem, unravelled
from eddy.numpy.reductions import NO_VALUE
from eddy.numpy.shapes import broadcast_to, expanded, flat, moved, reshaped, sliced
from eddy.staging import (
    BOOL,
    FLOAT,
    INT,
    Array,
    as_dtype,
    class_of,
    emit,
    implements,
    is_complex,
    loop,
    python,
    refuse,
)

Compute = Callable[..., Any]
_computations: dict[np.ufunc, Compute] = {}
# The op table calls each of these what NumPy does. Another library's ufunc may have the same name.
_OPS = {each: op for op in SCALAR_OPS if isinstance(each := getattr(np, op, None), np.ufunc)}
_LOGICAL = {np.logical_and: "multiply", np.logical_or: "add", np.logical_xor: "bitwise_xor"}
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


def computes(*ufuncs: np.ufunc) -> Callable[[Compute], Compute]:
    """Register ufuncs, given what they compute from tensors and numbers."""

    def register(compute: Compute) -> Compute:
        for ufunc in ufuncs:
            _computations[ufunc] = compute
            implements(ufunc, folds=True)(_callable(ufunc))
        return compute

    return register


def _callable(ufunc: np.ufunc) -> Compute:
    def call(
        *args: Any,
        out: Any = None,
        where: Any = True,
        dtype: Any = None,
        casting: Any = "same_kind",
    ) -> Any:
        if not ufunc.nin <= len(args) <= ufunc.nargs or (len(args) > ufunc.nin and out is not None):
            raise TypeError(f"{ufunc.__name__}() takes {ufunc.nin} inputs and {ufunc.nout} outputs")
        outs = args[ufunc.nin :] or (out if isinstance(out, tuple) else (out,))
        outs += (None,) * (ufunc.nout - len(outs))
        require(len(outs) == ufunc.nout, ValueError, "`out` needs an entry for each output")
        for each in outs:
            if each is not None and each is not Ellipsis:
                require_array(each)
        casting = option("casting", casting, "same_kind", "safe", "unsafe")
        inputs = [operand_of(value) for value in args[: ufunc.nin]]
        if dtype is not None or casting == "safe":
            inputs = _cast_inputs(ufunc, inputs, dtype, casting)
        if ufunc is np.power and where is not True and (common := result_type(*inputs)).kind == "i":
            # A negative exponent is an error only where the mask holds.
            inputs[1] = emit("select", mask_of(where), as_dtype(inputs[1], common), 0)
        results = _computations[ufunc](*inputs)
        if ufunc.nout > 1:
            return tuple(written(r, o, where, casting) for r, o in zip(results, outs, strict=True))
        return written(results, outs[0], where, casting)

    call.__name__ = ufunc.__name__
    return call


def _cast_inputs(ufunc: np.ufunc, inputs: list[Any], dtype: Any, casting: str) -> list[Any]:
    """Convert to the dtypes of the loop that NumPy would choose."""
    given = [
        class_of(x) if is_weak(x) and result_type(x) != BOOL else result_type(x) for x in inputs
    ]
    wanted = (*[None] * ufunc.nin, *[None if dtype is None else dtype_of(dtype)] * ufunc.nout)
    loop = python(
        ufunc.resolve_dtypes, (*given, *[None] * ufunc.nout), signature=wanted, casting=casting
    )
    if ufunc in _COMPARISONS:  # they are exact for a Python int of any size
        return inputs
    return [as_dtype(x, dtype_of(each)) for x, each in zip(inputs, loop, strict=False)]


def written(result: Any, out: Any, where: Any = True, casting: str = "same_kind") -> Any:
    """Return an elementwise result, or `out` with the result broadcast into it."""
    if where is not True:
        where = mask_of(where)
    if out is None:
        return result if where is True else emit("select", where, result, False)
    require_ufunc_cast(result.dtype, output(out).dtype, casting)
    require(max(result.ndim, rank_of(where)) <= out.ndim, ValueError, "`out` has too few axes")
    result = as_dtype(result, out.dtype)
    emit("store", out, result if where is True else emit("select", where, result, out))
    return out


def _as_floats(*values: Any) -> list[Any]:
    """Cast to the dtype of a ufunc that has only float loops."""
    dtype = result_type(result_type(*values), np.dtype(np.float16))
    require(dtype.kind != "c", TypeError, "this ufunc is not supported for complex numbers")
    return [as_dtype(value, dtype) for value in values]


def _rounded_once(compute: Compute) -> Compute:
    """NumPy computes a function of float16 in float32."""

    def function(*values: Any) -> Any:
        floats = _as_floats(*values)
        working = result_type(*floats, np.dtype(np.float32))
        return as_dtype(compute(*(as_dtype(x, working) for x in floats)), floats[0].dtype)

    return function


def _as_numeric(x: Any) -> Any:
    return as_dtype(x, np.dtype(np.int8)) if result_type(x) == BOOL else strong(x)


def _scalar_op(ufunc: np.ufunc, *inputs: Any) -> Any:
    # For these the builder would refuse, or raise a base class of NumPy's error.
    if ufunc in (np.gcd, np.lcm, np.sign) or any(map(is_complex, inputs)):
        require_loop(ufunc, result_type(*inputs))
    return emit(_OPS[ufunc], *inputs)


for _ufunc in _OPS:
    computes(_ufunc)(functools.partial(_scalar_op, _ufunc))


def _connective(op: str) -> Compute:
    return lambda a, b: emit(op, as_dtype(a, BOOL), as_dtype(b, BOOL))


computes(np.logical_and)(_connective("bitwise_and"))
computes(np.logical_or)(_connective("bitwise_or"))
computes(np.logical_xor)(_connective("bitwise_xor"))
computes(np.logical_not)(lambda x: emit("invert", as_dtype(x, BOOL)))
computes(np.fabs)(lambda x: emit("absolute", *_as_floats(x)))
computes(np.deg2rad, np.radians)(_rounded_once(lambda x: x * (math.pi / 180)))
computes(np.rad2deg, np.degrees)(_rounded_once(lambda x: x * (180 / math.pi)))
computes(np.float_power)(lambda a, b: emit("power", as_dtype(a, result_type(a, b, FLOAT)), b))
computes(np.divmod)(lambda a, b: (emit("floor_divide", a, b), emit("remainder", a, b)))


@computes(np.conjugate)
def _conjugate(x: Any) -> Any:
    x = _as_numeric(x)
    return conjugated(x) if is_complex(x) else _positive(x)


@computes(np.positive)
def _positive(x: Any) -> Any:
    require_loop(np.positive, result_type(x))
    x = strong(x)
    return copied(x) if x.ndim else unwrapped(x)


@computes(np.square)
def _square(x: Any) -> Any:
    x = _as_numeric(x)
    return emit("multiply", x, x)


@computes(np.reciprocal)
def _reciprocal(x: Any) -> Any:
    x = _as_numeric(x)
    if not is_complex(x):
        return as_dtype(emit("divide", 1, x), x.dtype)
    re, im = emit("real", x), emit("imag", x)
    is_wide = abs(im) <= abs(re)
    large, small = emit("select", is_wide, re, im), emit("select", is_wide, im, re)
    ratio = small / large
    divisor = large + small * ratio
    re, im = emit("select", is_wide, 1, ratio), emit("select", is_wide, -ratio, -1)
    return emit("complex", re / divisor, im / divisor)


@computes(np.bitwise_count)
def _bitwise_count(x: Any) -> Any:
    return as_dtype(emit("popcount", emit("absolute", x)), np.dtype(np.uint8))


@computes(np.heaviside)
def _heaviside(x: Any, at_zero: Any) -> Any:
    x, at_zero = _as_floats(x, at_zero)
    return emit("select", x == 0, at_zero, emit("maximum", emit("sign", x), 0))


@computes(np.logaddexp2)
@_rounded_once
def _logaddexp2(a: Any, b: Any) -> Any:
    high, low = emit("select", a > b, a, b), emit("select", a > b, b, a)
    gap = emit("select", (a == b) & emit("isinf", a), 0, low - high)
    return high + emit("log1p", emit("exp2", gap)) / math.log(2)


@computes(np.ldexp)
def _ldexp(x: Any, exponent: Any) -> Any:
    require(result_type(exponent).kind in "biu", TypeError, "the exponent must be an integer")
    (x,) = _as_floats(x)
    return emit("ldexp", x, as_dtype(exponent, x.dtype))


@computes(np.frexp)
def _frexp(x: Any) -> Any:
    (x,) = _as_floats(x)
    exponent = emit("select", emit("isfinite", x) & (x != 0), emit("logb", x) + 1, 0)
    return emit("ldexp", x, -exponent), as_dtype(exponent, np.dtype(np.int32))


@computes(np.modf)
def _modf(x: Any) -> Any:
    (x,) = _as_floats(x)
    whole = emit("trunc", x)
    # Unlike copysign, a negation on each side keeps the slope where the fraction is zero.
    fraction = emit("select", emit("signbit", x), -(whole - x), x - whole)
    return emit("select", emit("isinf", x), emit("sign", x) * 0, fraction), whole


@computes(np.spacing)
def _spacing(x: Any) -> Any:
    (x,) = _as_floats(x)
    if x.dtype == np.float16:  # NumPy's always looks upwards
        return emit("select", emit("isinf", x), np.nan, emit("nextafter", x, np.inf) - x)
    return emit("nextafter", x, as_dtype(emit("select", x < 0, -np.inf, np.inf), x.dtype)) - x


def _computation(ufunc: np.ufunc) -> Compute:
    if ufunc not in _computations:
        refuse(f"eddy has no methods of {ufunc.__name__}", "call it in a loop")
    return _computations[ufunc]


def _combining(ufunc: np.ufunc, x: Any, dtype: Any) -> tuple[str, Any]:
    """Return the scalar op that reduces as a ufunc does, and the dtype that it needs, if any."""
    _computation(ufunc)
    require(ufunc.nin == 2 and ufunc.nout == 1, ValueError, "this needs a binary function")
    if ufunc in _LOGICAL:
        return _LOGICAL[ufunc], BOOL
    if ufunc not in _OPS:
        refuse(f"eddy cannot reduce with {ufunc.__name__}", "call it in a loop")
    op = _OPS[ufunc]
    if dtype is None and op not in ("add", "multiply"):
        dtype = _scalar_op(ufunc, x.dtype.type(1), x.dtype.type(1)).dtype
        require(ufunc not in _COMPARISONS or x.dtype == BOOL, TypeError, f"{op} reduces only bools")
    return op, dtype


@implements(np.ufunc.reduce)
def reduce(
    ufunc: np.ufunc,
    /,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = NO_VALUE,
    where: Any = True,
) -> Any:
    x = array_of(array)
    op, dtype = _combining(ufunc, x, dtype)
    if x.ndim and len(axes_of(axis, x.ndim)) > 1 and ufunc.identity is None:
        reorders = op in ("maximum", "minimum", "fmax", "fmin")
        require(reorders, ValueError, f"'{op}' is not reorderable, so it takes at most one axis")
    return reductions.reduce(op, x, axis, dtype, out, keepdims, initial, where, ufunc.identity)


@implements(np.ufunc.accumulate)
def accumulate(
    ufunc: np.ufunc, /, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    x = array_of(array)
    require(x.ndim, TypeError, "cannot accumulate on a scalar")
    op, dtype = _combining(ufunc, x, dtype)
    return reductions.running(op)(x, sole_axis(axis, x.ndim), dtype, out)


@implements(np.ufunc.reduceat)
def reduceat(
    ufunc: np.ufunc, /, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    x, starts = array_of(array), array_of(indices, INT if is_nested(indices) else None)
    require(x.ndim, TypeError, "cannot reduceat on a scalar")
    require_cast(starts.dtype, INT, "safe")
    along, (op, dtype) = sole_axis(axis, x.ndim), _combining(ufunc, x, dtype)
    x, starts = as_dtype(x, reductions.working_dtype(op, x, dtype, out)), as_dtype(starts, INT)
    size, count = x.size_of(along), starts.size_of(0)
    inside = reductions.holds_everywhere((starts >= 0) & (starts < size))
    require(inside, IndexError, "an index of reduceat is out of bounds")

    def segment(at: Any) -> Any:
        stop = either(at + 1 < count, starts[(at + 1) % most(count, 1)], size)
        terms = sliced(x, along, starts[at], most(stop, starts[at] + 1))
        return reductions.reduced_from_first(op, terms, [along])

    return deliver(moved(stacked(collect(count, segment)), 0, along), out)


@implements(np.ufunc.outer)
def outer(ufunc: np.ufunc, a: Any, b: Any, /, **options: Any) -> Any:
    _computation(ufunc)
    require(ufunc.nin == 2, ValueError, "outer product only supported for binary functions")
    a, b = array_of(a), array_of(b)
    return _callable(ufunc)(expanded(a, *range(a.ndim, a.ndim + b.ndim)), b, **options)


@implements(np.ufunc.at)
def at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None, /) -> None:
    compute = _computation(ufunc)
    require(isinstance(a, Array), TypeError, "first operand must be array")
    require((b is None) == (ufunc.nin == 1), ValueError, "wrong number of operands for ufunc.at")
    others = [] if b is None else [strong(b)]
    selection = selection_of(a, indices)
    if not selection.indices:
        result = compute(selection.view, *others)
        written(result, selection.view, casting="unsafe")
    elif others and _combines_in_place(ufunc, a.dtype, others[0].dtype):
        scatter(selection, as_dtype(others[0], a.dtype), SCALAR_OPS[_OPS[ufunc]])
    else:
        positions = getitem(reshaped(iota(count_of(a)), *a.shape), indices)
        others = [flat(copied(broadcast_to(other, positions.shape))) for other in others]
        positions = flat(positions)

        def update(trip: Any) -> None:
            key = unravelled(positions[trip], a.shape)
            setitem(a, key, as_dtype(compute(a[key], *(other[trip] for other in others)), a.dtype))

        loop(update, count=positions.size_of(0))


def _combines_in_place(ufunc: np.ufunc, target: Any, value: Any) -> bool:
    """Tell whether casting the values first changes nothing."""
    if ufunc not in _OPS or ufunc is np.ldexp or ufunc in _COMPARISONS:
        return False
    op = _OPS[ufunc]
    if target == np.float16 or "c" in (target.kind, value.kind):
        return bool(
            target.kind == "c"
            and op in ("add", "subtract")
            and result_type(target, value) == target
        )
    if target.kind == "f" and op in ("maximum", "minimum"):
        return True
    wraps_alike = op in ("add", "subtract", "multiply") and target != BOOL and value.kind != "f"
    dtype = emit(op, target.type(1), value.type(1)).dtype
    return bool(dtype == target) or (wraps_alike and dtype.kind != "f")
