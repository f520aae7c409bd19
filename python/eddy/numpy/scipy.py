"""Some of SciPy. Nothing is registered until the user's program has imported it."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.numpy import linalg
from eddy.numpy.arguments import (
    axes_of,
    count_of,
    flag,
    is_weak,
    option,
    require,
    result_type,
    same_size,
)
from eddy.numpy.convert import array_of, at_least, floats_of, operand_of, unwrapped
from eddy.numpy.creation import eye, full, tri
from eddy.numpy.reductions import amax, holds_everywhere, total
from eddy.numpy.shapes import broadcast_together, flat, matrix_transpose, squeeze
from eddy.numpy.ufuncs import computes
from eddy.staging import as_dtype, branch, emit, implements, python, unpack, when_imported


def _peak(x: Any, axis: Any) -> Any:
    """Return a shift that keeps exp() from overflowing, and changes no result."""
    peak = emit("stop_gradient", amax(x, axis, keepdims=True, initial=-np.inf))
    return emit("select", emit("isfinite", peak), peak, 0)


def logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: Any = False, return_sign: Any = False
) -> Any:
    x = at_least(floats_of(a), 1)
    if b is None:
        peak = _peak(x, axis)
        # The largest term is 1, and is left out of the sum so that it cannot swamp the others.
        is_peak = as_dtype(x == peak, x.dtype)
        rest = total(emit("exp", x - peak) - is_peak, axis, keepdims=True)
        rest = rest + (total(is_peak, axis, keepdims=True) - 1)
        logs, sums = emit("log1p", rest), rest + 1
    else:
        dtype = result_type(operand_of(a), operand_of(b), 1.0)
        x, b = broadcast_together(as_dtype(x, dtype), as_dtype(operand_of(b), dtype))
        peak = _peak(emit("select", b == 0, -np.inf, x), axis)
        terms = emit("exp", x - peak)
        # A weight of zero hides whatever its term is, and still has a slope.
        terms = emit("select", b == 0, emit("scale", terms, b), terms * b)
        sums = total(terms, axis, keepdims=True)
        logs = emit("log", abs(sums) if flag(return_sign) else sums)
    results = [logs + peak, emit("select", count_of(x) == 0, -1, sums)]  # SciPy's sign of nothing
    if not flag(keepdims):
        results = [unwrapped(squeeze(each, axes_of(axis, x.ndim))) for each in results]
    return (results[0], emit("sign", results[1])) if flag(return_sign) else results[0]


def softmax(x: Any, axis: Any = None) -> Any:
    x = array_of(x)
    terms = emit("exp", x - emit("stop_gradient", amax(x, axis, keepdims=True)))
    return terms / total(terms, axis, keepdims=True)


def log_softmax(x: Any, axis: Any = None) -> Any:
    x = array_of(x)
    shifted = x - (_peak(x, axis) if x.dtype.kind == "f" else amax(x, axis, keepdims=True))
    return shifted - emit("log", total(emit("exp", shifted), axis, keepdims=True))


def expit(x: Any) -> Any:
    return 1 / (1 + emit("exp", -x))


def _logit(x: Any) -> Any:
    """Near a half, the two logarithms would cancel."""
    middle = 2 * emit("arctanh", 2 * x - 1)
    return emit("select", abs(x - 0.5) < 0.25, middle, emit("log", x) - emit("log1p", -x))


def _times_log(op: str) -> Callable[[Any, Any], Any]:
    def compute(x: Any, y: Any) -> Any:
        log = emit(op, y)
        log = emit("select", (x == 0) & ~emit("isfinite", log) & ~emit("isnan", y), 0, log)
        return emit("select", x == 0, x * log + 0.0, x * log)  # a zero x gives a positive zero

    return compute


def _op(name: str) -> Callable[[Any], Any]:
    return lambda x: emit(name, x)


_UFUNCS: dict[str, Callable[..., Any]] = {
    "expit": expit,
    "log_expit": lambda x: -emit("logaddexp", 0, -x),
    "logit": _logit,
    "erf": _op("erf"),
    "erfc": _op("erfc"),
    "ndtr": lambda x: emit("erfc", x * -math.sqrt(0.5)) / 2,
    "gamma": _op("gamma"),
    "gammaln": lambda x: emit("select", x == -np.inf, x, emit("lgamma", x)),
    "digamma": lambda x: emit("polygamma", 0, x),
    "xlogy": _times_log("log"),
    "xlog1py": _times_log("log1p"),
    "expm1": _op("expm1"),
    "log1p": _op("log1p"),
}


def _in_its_dtype(ufunc: np.ufunc, compute: Callable[..., Any]) -> Callable[..., Any]:
    def run(*inputs: Any) -> Any:
        ones = (result_type(x).type(1) for x in inputs)
        samples = [one.item() if is_weak(x) else one for one, x in zip(ones, inputs, strict=True)]
        dtype = python(ufunc, *samples).dtype
        return compute(*(as_dtype(x, dtype) for x in inputs))

    return run


def _load_special() -> None:
    special = importlib.import_module("scipy.special")
    for function in (logsumexp, softmax, log_softmax):
        implements(getattr(special, function.__name__))(function)
    for name, compute in _UFUNCS.items():
        if isinstance(ufunc := getattr(special, name), np.ufunc):
            computes(ufunc)(_in_its_dtype(ufunc, compute))


def _checked(a: Any, check_finite: Any) -> Any:
    x = array_of(a)
    x = as_dtype(x, result_type(x, np.dtype(np.float32)))
    if flag(check_finite):
        is_finite = holds_everywhere(emit("isfinite", x))
        require(is_finite, ValueError, "array must not contain infs or NaNs")
    return x


def _square(a: Any, check_finite: Any) -> Any:
    x = _checked(a, check_finite)
    is_square = x.ndim >= 2 and same_size(x, x.ndim - 2, x, x.ndim - 1)
    require(is_square, ValueError, "expected square matrix")
    return x


# An `overwrite` argument permits a change to an operand, and demands none.
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: Any = False,
    unit_diagonal: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
) -> Any:
    a, lower = _square(a, check_finite), flag(lower)
    if option("trans", trans, 0, 1, 2, "N", "T", "C") not in (0, "N"):
        a, lower = matrix_transpose(a), not lower
    if flag(unit_diagonal):
        a = emit("select", eye(a.size_of(a.ndim - 1), dtype=bool), 1, a)
    return linalg.solved("solve_triangular", a, _checked(b, check_finite), lower)


def cholesky(a: Any, lower: Any = False, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    return linalg.cholesky(_square(at_least(array_of(a), 2), check_finite), upper=not flag(lower))


def cho_factor(
    a: Any, lower: Any = False, overwrite_a: Any = False, check_finite: Any = True
) -> Any:
    x, factor = at_least(array_of(a), 2), cholesky(a, lower, False, check_finite)
    inside = tri(x.size_of(x.ndim - 1), dtype=bool)
    factor = emit("select", inside if flag(lower) else matrix_transpose(inside), factor, x)
    return [factor, full(x.shape[:-2], lower)] if x.ndim > 2 else (factor, lower)


def cho_solve(c_and_lower: Any, b: Any, overwrite_b: Any = False, check_finite: Any = True) -> Any:
    given, lower = unpack(c_and_lower, 2)
    given = _square(given, check_finite)
    is_lower = flat(lower)[0]  # a stack has a flag for each matrix, and SciPy reads the first
    factor = branch(is_lower, lambda: given, lambda: matrix_transpose(given))
    halfway = linalg.solved("solve_triangular", factor, _checked(b, check_finite), True)
    return linalg.solved("solve_triangular", matrix_transpose(factor), halfway, False)


def solve(a: Any, b: Any, *, check_finite: Any = True) -> Any:
    a = _square(at_least(array_of(a), 2), check_finite)
    b = at_least(_checked(b, check_finite), 1)

    def divided() -> Any:
        """One number divides a right-hand side of any length."""
        require(holds_everywhere(a != 0), np.linalg.LinAlgError, "Singular matrix")
        return b / (a if b.ndim > 1 else a[..., 0])

    return branch(count_of(a) == 1, divided, lambda: linalg.solve(a, b))


def inv(a: Any, *, check_finite: Any = True) -> Any:
    return linalg.inv(_square(a, check_finite))


def _load_linalg() -> None:
    module = importlib.import_module("scipy.linalg")
    for function in (solve_triangular, cholesky, cho_factor, cho_solve, solve, inv):
        implements(getattr(module, function.__name__))(function)


when_imported("scipy.special", _load_special)
when_imported("scipy.linalg", _load_linalg)
