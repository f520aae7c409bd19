"""Functions of matrices, and the matrices that scipy.linalg builds."""

from __future__ import annotations

import math

import numpy as np
from scipy import linalg

from eddy.numpy.arguments import count_of, require, result_type
from eddy.numpy.convert import array_of, at_least, conjugated, floats_of
from eddy.numpy.creation import eye, iota, zeros, zeros_like
from eddy.numpy.joining import concat
from eddy.numpy.linalg import solve
from eddy.numpy.linalg import squares as numpy_squares
from eddy.numpy.reductions import amax, holds_everywhere, reduced
from eddy.numpy.shapes import broadcast_shapes, expanded
from eddy.scipy.matrices import (
    SINGLE,
    diagonal_mask,
    real_array,
    side,
    single,
    triangle,
)
from eddy.staging import (
    FLOAT,
    INT,
    Staged,
    Variable,
    as_dtype,
    as_number,
    emit,
    implements,
    loop,
    refuse_unless,
    translated,
)

_DEGREE = 13
_PADE = [math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)]
_REACH = 4.25  # of the approximant, at full precision


def _halvings(a: Staged) -> Staged:
    """The norms of powers are far below the powers of the norm where a matrix is lopsided."""
    sizes = abs(emit("stop_gradient", a))
    norm = amax(reduced("add", sizes, (a.ndim - 2,)), -1, keepdims=True, initial=1)[..., None]
    sizes = sizes / norm
    sums, roots = expanded(reduced("add", sizes, (a.ndim - 2,)), a.ndim - 2), []
    for power in range(2, 7):
        sums = sums @ sizes
        roots.append(amax(sums, -1, keepdims=True, initial=0) ** (1 / power))
    count = emit("ceil", emit("log2", emit("maximum", roots[2], roots[4]) * norm / _REACH))
    return emit("select", count > 0, count, 0)


def _approximant(a: Staged) -> Staged:
    square = a @ a
    powers = [eye(side(a)), square, square @ square]
    powers.append(powers[2] @ square)

    def in_squares(weights: list[float]) -> Staged:
        low = sum(w * power for w, power in zip(weights, powers, strict=False))
        return low + powers[3] @ sum(w * p for w, p in zip(weights[4:], powers[1:], strict=True))

    even, odd = in_squares(_PADE[::2]), a @ in_squares(_PADE[1::2])
    return solve(even - odd, even + odd)


@implements(linalg.expm)
def expm(A: Staged) -> Staged:
    """Scaling and squaring of a Pade approximant."""
    given = floats_of(A)
    if given.ndim < 2:
        require(count_of(given) == 1, np.linalg.LinAlgError, "expected a matrix")
        return emit("exp", as_dtype(at_least(given, 2), result_type(given, FLOAT)))
    given = numpy_squares(given)
    a, both = as_dtype(given, result_type(given, FLOAT)), (given.ndim - 2, given.ndim - 1)
    refuse_unless(
        holds_everywhere(emit("isfinite", a)), "this matrix is not finite", "test it first"
    )
    sides = (reduced("multiply", triangle(a, lower) == a, both) for lower in (True, False))
    is_known = expanded(emit("bitwise_or", *map(array_of, sides)), *both) & diagonal_mask(a)

    def mended(x: Staged, left: Staged) -> Staged:
        """Squaring would multiply the error of a diagonal that is known: that of a triangle."""
        held = emit("stop_gradient", x)
        exact = emit("stop_gradient", emit("exp", a * emit("exp2", -left)))
        return emit("select", is_known, exact + emit("select", emit("isfinite", x), x - held, 0), x)

    halvings = _halvings(a)
    result = Variable(mended(_approximant(a * emit("exp2", -halvings)), halvings))

    def square(trip: Staged) -> None:
        x = result.value
        result.set(emit("select", trip < halvings, mended(x @ x, halvings - trip - 1), x))

    loop(square, count=as_number(amax(halvings, initial=0), INT))
    return as_dtype(result.value, result_type(given, SINGLE))


@translated
def _iterated_root(a: Staged) -> Staged:
    """Denman and Beavers' iteration, scaled by determinants until it is close. It takes two more
    steps than the value needs, so that two derivatives have settled too."""
    root, inverse, close = a.copy(), np.eye(len(a)), 0
    for _ in range(60):
        (sign, size), (other_sign, other_size) = np.linalg.slogdet(root), np.linalg.slogdet(inverse)
        if close == 3 or not (sign > 0 and other_sign > 0):
            break
        scale = np.exp(-(size + other_size) / (2 * max(len(a), 1)))
        before = root
        root, inverse = (
            (scale * root + np.linalg.inv(inverse) / scale) / 2,
            (scale * inverse + np.linalg.inv(root) / scale) / 2,
        )
        close += int(np.linalg.norm(root - before) <= 1e-7 * np.linalg.norm(root))
    is_root = np.linalg.norm(root @ root - a) <= 1e-12 * np.linalg.norm(a)
    return root, close == 3 and bool(is_root)


@implements(linalg.sqrtm)
def sqrtm(A: Staged) -> Staged:
    a = single(numpy_squares(floats_of(real_array(A))))
    root, is_root = _iterated_root(as_dtype(a, FLOAT))
    cause = "this matrix is nearly singular, or its square root is complex"
    refuse_unless(is_root, cause, "use eigh if it is symmetric")
    return as_dtype(root, a.dtype)


def _offsets(rows: Staged, columns: Staged) -> Staged:
    return expanded(iota(rows), 1) - iota(columns)


@implements(linalg.toeplitz)
def toeplitz(c: Staged, r: Staged = None) -> Staged:
    c = single(at_least(array_of(c), 1), 1)
    r = conjugated(c) if r is None else single(at_least(array_of(r), 1), 1)
    return concat(0, c, r[:0:-1])[_offsets(side(c), side(r))]


@implements(linalg.circulant)
def circulant(c: Staged) -> Staged:
    c = at_least(array_of(c), 1)
    return c[..., _offsets(side(c), side(c))]


@implements(linalg.hankel)
def hankel(c: Staged, r: Staged = None) -> Staged:
    c = single(array_of(c), 1)
    r = zeros_like(c) if r is None else single(array_of(r), 1)
    return concat(0, c, r[1:])[expanded(iota(side(c)), 1) + iota(side(r))]


@implements(linalg.companion)
def companion(a: Staged) -> Staged:
    a = single(at_least(array_of(a), 1), 1)
    require(side(a) >= 2, ValueError, "The length of `a` along the last axis must be at least 2.")
    require(a[0] != 0, ValueError, "The first coefficient of `a` must not be zero.")
    top = -a[1:] / (1.0 * a[0])
    return concat(0, expanded(top, 0), eye(side(top) - 1, side(top), dtype=top.dtype))


@implements(linalg.block_diag)
def block_diag(*arrs: Staged) -> Staged:
    blocks = [at_least(array_of(block), 2) for block in arrs or ([],)]
    stack = broadcast_shapes(*(block.shape[:-2] for block in blocks))
    sizes = (sum(block.shape[axis] for block in blocks) for axis in (-2, -1))
    whole, top, left = zeros((*stack, *sizes), result_type(*blocks)), 0, 0
    for block in blocks:
        bottom, right = top + block.shape[-2], left + block.shape[-1]
        whole[..., top:bottom, left:right] = block
        top, left = bottom, right
    return whole
