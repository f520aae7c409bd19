"""Ops that ONNX lacks, at least for some dtypes, through those that it has.

Each takes the op's operands, and then its attributes.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from eddy._core import SCALAR_OPS
from eddy.staging import Function, emit, translated

DEFINITIONS: dict[str, Callable[..., Any]] = {}
_MULTIPLY = SCALAR_OPS["multiply"]
OP_NAMES = {number: name for name, number in SCALAR_OPS.items()}


def defines(function: Function) -> Function:
    DEFINITIONS[function.__name__] = translated(function)
    return function


@defines
def clamped(index: Any, length: Any) -> Any:
    return np.clip(np.where(index < 0, index + length, index), 0, length)


@defines
def slice_bounds(start: Any, stop: Any, step: Any, size: Any) -> Any:
    """Backwards from before the first element, Python takes nothing and ONNX takes that one."""
    is_empty = (step < 0) & (start < -size)
    return np.where(is_empty, 0, start), np.where(is_empty, 0, np.minimum(stop, size))


# ---- Arithmetic ----


@defines
def maximum(a: Any, b: Any) -> Any:
    return np.where(a < b, b, a)


@defines
def minimum(a: Any, b: Any) -> Any:
    return np.where(b < a, b, a)


@defines
def fmax(a: Any, b: Any) -> Any:
    return np.where((a < b) | (a != a), b, a)  # noqa: PLR0124


@defines
def fmin(a: Any, b: Any) -> Any:
    return np.where((b < a) | (a != a), b, a)  # noqa: PLR0124


@defines
def absolute(x: Any) -> Any:
    return np.where(x < 0, -x, x) if x.dtype.kind == "i" else x


@defines
def sign(x: Any) -> Any:
    return np.where(np.isnan(x), x, (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype))


@defines
def isnan(x: Any) -> Any:
    return np.zeros(x.shape, bool)


@defines
def isfinite(x: Any) -> Any:
    return ~(np.isnan(x) | np.isinf(x))


@defines
def trunc(x: Any) -> Any:
    return np.copysign(np.floor(abs(x)), x) if x.dtype.kind == "f" else x


# ONNX has these for floats.
DEFINITIONS |= {"isinf": DEFINITIONS["isnan"], "floor": lambda x: x, "ceil": lambda x: x}


@defines
def signbit(x: Any) -> Any:
    return (x < 0) | (1 / x < 0)


@defines
def copysign(x: Any, y: Any) -> Any:
    return abs(x) * (1 - 2 * np.signbit(y).astype(x.dtype))


@defines
def quotient_error(a: Any, b: Any) -> Any:
    """Integers past 2**53 divide as their floats do."""
    return (a - b) * 0


@defines
def scale(a: Any, b: Any) -> Any:
    return np.where((a == 0) | (b == 0), 0, a * b)


@defines
def with_gradient(a: Any, b: Any) -> Any:
    return np.where(np.isnan(b), a, a)  # b takes part in the shape


@defines
def remainder(a: Any, b: Any) -> Any:
    left = np.fmod(a, b)
    left = np.where((left != 0) & ((left < 0) != (b < 0)), left + b, left)
    return np.copysign(left, b) if a.dtype.kind == "f" else left


@defines
def floor_divide(a: Any, b: Any) -> Any:
    left = np.fmod(a, b)
    quotient = (a - left) / b - ((left != 0) & ((left < 0) != (b < 0))).astype(a.dtype)
    return np.where(b == 0, a / b, np.rint(quotient))


@defines
def power(base: Any, exponent: Any) -> Any:
    result = np.ones_like(base + exponent)
    while (exponent > 0).any():
        result = result * np.where(exponent % 2 == 1, base, 1)
        base, exponent = base * base, exponent // 2
    return result


@defines
def gcd(a: Any, b: Any) -> Any:
    a, b = np.broadcast_arrays(a, b)
    while b.any():
        a, b = np.where(b == 0, a, b), np.asarray(np.fmod(a, b))
    return abs(a)


@defines
def lcm(a: Any, b: Any) -> Any:
    return abs(a) // np.gcd(a, b) * abs(b)


@defines
def popcount(x: Any) -> Any:
    """Add neighbouring counts in fields of 2, 4 and 8 bits; a product then adds the 8 bytes."""
    bits = abs(x.astype(np.int64)) if x.dtype.kind == "i" else x.astype(np.int64)
    bits = bits - ((bits >> 1) & 0x5555555555555555)
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333)
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F
    return ((bits * 0x0101010101010101) >> 56).astype(x.dtype)


@defines
def logb(x: Any) -> Any:
    """Search for the exponent by exact scalings, since a logarithm rounds."""
    size, exponent = abs(x.astype(np.float64)), np.zeros(x.shape)
    for step in (512, 512, 256, 128, 64, 32, 16, 8, 4, 2, 1):
        shift = np.where(size >= 2.0**step, step, np.where(size < 2.0 ** (1 - step), -step, 0.0))
        size, exponent = size * 2**-shift, exponent + shift
    return np.where(x == 0, -np.inf, np.where(np.isfinite(x), exponent, size)).astype(x.dtype)


@defines
def ldexp(x: Any, by: Any) -> Any:
    """Scale to [1, 2) first, so that only the last product rounds."""
    is_ordinary = (np.isfinite(x) & (x != 0)) | np.isnan(by)
    scaled, exponent = x.astype(np.float64), emit("logb", x).astype(np.float64)
    for shift in (-exponent, np.clip(exponent + np.trunc(by), -1100, 1100)):
        half = np.floor(shift / 2)  # the whole power of two may not be a float
        scaled = scaled * 2**half * 2 ** (shift - half)
    return np.where(is_ordinary, scaled.astype(x.dtype), x)


# ---- Elementary functions. Dividing by what exp or log made of x cancels their rounding. ----


@defines
def exp2(x: Any) -> Any:
    return 2**x


@defines
def expm1(x: Any) -> Any:
    u = np.exp(x)
    return np.where(u == 1, x, np.where(abs(x) < 1, (u - 1) * (x / np.log(u)), u - 1))


@defines
def log1p(x: Any) -> Any:
    u = 1 + x
    return np.where(u == 1, x, np.where(abs(x) < 1, np.log(u) * (x / (u - 1)), np.log(u)))


def _logarithm(base: int) -> Callable[[Any], Any]:
    @translated
    def logarithm(x: Any) -> Any:
        """Exact at whole powers, where a floor would show any rounding."""
        found = np.log(x) / math.log(base)
        return np.where(base ** np.rint(found) == x, np.rint(found), found)

    return logarithm


DEFINITIONS |= {"log2": _logarithm(2), "log10": _logarithm(10)}


@defines
def logaddexp(a: Any, b: Any) -> Any:
    return np.where(a == b, a + math.log(2), np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))))


@defines
def cbrt(x: Any) -> Any:
    root = np.copysign(abs(x) ** (1 / 3), x)
    return np.where(np.isfinite(x) & (x != 0), root - (root - x / root / root) / 3, x)


@defines
def hypot(a: Any, b: Any) -> Any:
    large, small = np.maximum(abs(a), abs(b)), np.minimum(abs(a), abs(b))
    length = np.where(large == 0, 0, large * np.sqrt(1 + (small / large) ** 2))
    return np.where(np.isinf(a) | np.isinf(b), np.inf, length)


@defines
def tan(x: Any) -> Any:
    return np.sin(x) / np.cos(x)


@defines
def sinh(x: Any) -> Any:
    return np.where(np.isinf(x), x, np.tanh(x) * np.cosh(x))


@defines
def cosh(x: Any) -> Any:
    root = np.exp(abs(x) / 2)  # so that nothing overflows before the result does
    return root * (root / 2) + 0.5 / root / root


@defines
def arctan(x: Any) -> Any:
    """A float32 estimate, and the tangent of its error, which is that error to 21 digits."""
    rough = np.arctan(x.astype(np.float32)).astype(x.dtype)
    x = np.clip(x, -1e300, 1e300)
    return rough + (x * np.cos(rough) - np.sin(rough)) / (np.cos(rough) + x * np.sin(rough))


@defines
def arctan2(y: Any, x: Any) -> Any:
    angle = np.arctan(np.where(abs(y) == abs(x), y != 0, abs(y / x)))
    return np.copysign(np.where(np.signbit(x), math.pi - angle, angle), y)


@defines
def arcsin(x: Any) -> Any:
    return np.arctan2(x, np.sqrt((1 - x) * (1 + x)))


@defines
def arccos(x: Any) -> Any:
    return np.arctan2(np.sqrt((1 - x) * (1 + x)), x)


@defines
def arcsinh(x: Any) -> Any:
    near = np.log1p(abs(x) + x * x / (1 + np.sqrt(1 + x * x)))
    return np.copysign(np.where(abs(x) < 1e9, near, np.log(abs(x)) + math.log(2)), x)


@defines
def arccosh(x: Any) -> Any:
    near = np.log1p(x - 1 + np.sqrt(x - 1) * np.sqrt(x + 1))
    return np.where(x < 1e9, near, np.log(x) + math.log(2))


@defines
def arctanh(x: Any) -> Any:
    return (np.log1p(x) - np.log1p(-x)) / 2


@defines
def erf(x: Any) -> Any:
    """A series whose terms all have one sign. Beyond 6, the result rounds to 1."""
    near = np.clip(x, -6, 6)
    total = term = near
    for n in range(1, 120):
        term = term * (2 * near * near / (2 * n + 1))
        total = total + term
    return np.where(abs(x) < 6, 2 / math.sqrt(math.pi) * np.exp(-near * near) * total, np.sign(x))


# ---- Along axes ----


def _combining(op: int | str) -> Callable[[Any, Any], Any]:
    return functools.partial(emit, OP_NAMES.get(op, op))  # type: ignore[arg-type]


@defines
def diagonal(x: Any) -> Any:
    places = np.arange(min(x.shape[-2], x.shape[-1]))
    return x[..., places, places]


@defines
def scan(x: Any, op: int, axis: int) -> Any:
    rows, combine = np.moveaxis(x, axis, 0).copy(), _combining(op)
    for i in range(1, len(rows)):
        rows[i] = combine(rows[i - 1], rows[i])
    return np.moveaxis(rows, 0, axis)


@defines
def reduce(x: Any, op: int, axes: int) -> Any:
    combine = _combining(op)
    for axis in tuple(range(x.ndim))[::-1]:
        if axes >> axis & 1:
            rows = np.moveaxis(x, axis, 0)
            has_identity = op == _MULTIPLY
            x = np.ones(rows.shape[1:], x.dtype)[()] if has_identity else rows[0]
            for row in rows if has_identity else rows[1:]:
                x = combine(x, row)
    return x


@defines
def scatter(x: Any, places: Any, updates: Any, op: str) -> Any:
    x, combine = x.copy(), _combining(op)
    for i in range(len(places)):
        x[places[i]] = combine(x[places[i]], updates[i])
    return x


@defines
def searchsorted(ordered: Any, values: Any, right: int) -> Any:
    low, high = np.zeros(values.shape, np.int64), np.full(values.shape, len(ordered))
    while (low < high).any():
        middle = (low + high) // 2
        probe = ordered[np.minimum(middle, len(ordered) - 1)]
        a, b = (values, probe) if right else (probe, values)
        is_before = (a < b) | (np.isnan(b) & ~np.isnan(a))
        goes_up = (~is_before if right else is_before) & (low < high)
        low, high = np.where(goes_up, middle + 1, low), np.where(goes_up, high, middle)
    return low


# ---- Linear algebra, on all the matrices of a stack at once ----


@translated
def _eliminated(matrix: Any) -> Any:
    """Return the matrix with its first columns made upper triangular, and the sign of its swaps."""
    rows = np.arange(matrix.shape[-2])[:, None]
    signs = np.ones(matrix.shape[:-2], matrix.dtype)
    for k in range(len(rows)):
        pivot = k + np.argmax(abs(matrix[..., k:, k : k + 1]), -2, keepdims=True)
        row = np.take_along_axis(matrix, pivot, -2)
        matrix = np.where(rows == pivot, matrix[..., k : k + 1, :], matrix)
        factors = np.where(
            row[..., k : k + 1] == 0, 0, matrix[..., k : k + 1] / row[..., k : k + 1]
        )
        matrix = np.where(rows > k, matrix - factors * row, np.where(rows == k, row, matrix))
        signs = np.where(pivot[..., 0, 0] == k, signs, -signs)
    return matrix, signs


@translated
def _stacked_alike(a: Any, b: Any) -> Any:
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return np.broadcast_to(a, stack + a.shape[-2:]), np.broadcast_to(b, stack + b.shape[-2:])


@defines
def solve_triangular(a: Any, b: Any, lower: int) -> Any:
    a, b = _stacked_alike(a, b)
    size = a.shape[-1]
    rows = np.arange(size)[:, None]
    for step in range(size):
        k = step if lower else size - 1 - step
        found = b[..., k : k + 1, :] / a[..., k : k + 1, k : k + 1]
        is_open = rows > k if lower else rows < k
        b = np.where(is_open, b - a[..., k : k + 1] * found, np.where(rows == k, found, b))
    return b


@defines
def solve(a: Any, b: Any) -> Any:
    size = a.shape[-1]
    both = _eliminated(np.concatenate(_stacked_alike(a, b), -1))[0]
    return emit("solve_triangular", both[..., :size], both[..., size:], attrs=(0,))


@defines
def det(a: Any) -> Any:
    upper, signs = _eliminated(a)
    return signs * np.diagonal(upper, 0, -2, -1).prod(-1)


@defines
def slogdet(a: Any) -> Any:
    upper, signs = _eliminated(a)
    pivots = np.diagonal(upper, 0, -2, -1)
    return signs * np.sign(pivots).prod(-1), np.log(abs(pivots)).sum(-1)


@defines
def cholesky(a: Any) -> Any:
    columns = np.arange(a.shape[-1])
    lower = np.zeros(a.shape, a.dtype)
    for k in range(len(columns)):
        column = a[..., k : k + 1] / np.sqrt(a[..., k : k + 1, k : k + 1])
        column = np.where(columns[:, None] >= k, column, 0)
        lower = np.where(columns == k, column, lower)
        a = a - column * np.swapaxes(column, -1, -2)
    return lower
