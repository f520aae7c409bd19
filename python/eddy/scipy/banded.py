"""Banded systems, by elimination within the band: plain loops, which are staged like the user's."""

from __future__ import annotations

import numpy as np
from numpy.linalg import LinAlgError
from scipy import linalg

from eddy.numpy.arguments import count_of, flag, require, result_type, same_size
from eddy.numpy.convert import copied
from eddy.numpy.shapes import expanded
from eddy.scipy.matrices import checked, matrices, placed, real_array, single
from eddy.staging import FLOAT, Staged, as_dtype, as_index, branch, implements, translated, unpack


@translated
def _eliminate(below: Staged, above: Staged, ab: Staged, x: Staged) -> None:
    """Element (i, j) is at [middle + i - j, j]. Row swaps widen the upper band by `below`."""
    n, middle = ab.shape[1], below + above
    band = np.zeros((middle + below + 1, n), x.dtype)
    band[below:] = ab
    for j in range(n):
        depth, reach, pivot = min(below, n - 1 - j), min(middle, n - 1 - j), 0
        for i in range(1, depth + 1):
            if abs(band[middle + i, j]) > abs(band[middle + pivot, j]):
                pivot = i
        if band[middle + pivot, j] == 0:
            raise LinAlgError("singular matrix")
        if pivot:
            for k in range(reach + 1):
                high, low = middle - k, middle + pivot - k
                band[high, j + k], band[low, j + k] = band[low, j + k], band[high, j + k]
            for c in range(x.shape[1]):
                x[j, c], x[j + pivot, c] = x[j + pivot, c], x[j, c]
        for i in range(1, depth + 1):
            factor = band[middle + i, j] / band[middle, j]
            for k in range(1, reach + 1):
                band[middle + i - k, j + k] -= factor * band[middle - k, j + k]
            for c in range(x.shape[1]):
                x[j + i, c] -= factor * x[j, c]
    for c in range(x.shape[1]):
        for j in range(n - 1, -1, -1):
            rest = x[j, c]
            for k in range(1, min(middle, n - 1 - j) + 1):
                rest -= band[middle - k, j + k] * x[j + k, c]
            x[j, c] = rest / band[middle, j]


@translated
def _eliminate_definite(ab: Staged, lower: bool, x: Staged) -> None:
    """As L D L', which needs no pivoting. Element (i, j) is at [i - j, j]."""
    width, n = ab.shape
    band = ab.copy()
    if not lower:
        for i in range(min(width, n)):
            band[i, : n - i] = ab[width - 1 - i, i:]
    for j in range(n):
        if band[0, j] <= 0:
            raise LinAlgError("a leading minor is not positive definite")
        for i in range(1, min(width, n - j)):
            factor = band[i, j] / band[0, j]
            for k in range(i, min(width, n - j)):
                band[k - i, j + i] -= factor * band[k, j]
            for c in range(x.shape[1]):
                x[j + i, c] -= factor * x[j, c]
    for c in range(x.shape[1]):
        for j in range(n - 1, -1, -1):
            rest = x[j, c]
            for i in range(1, min(width, n - j)):
                rest -= band[i, j] * x[j + i, c]
            x[j, c] = rest / band[0, j]


def _solved(solve: Staged, ab: Staged, b: Staged, check_finite: Staged) -> Staged:
    ab, b = single(matrices(ab, check_finite)), single(checked(b, check_finite))
    fits = b.ndim and same_size(ab, 1, b, 0)
    require(fits, ValueError, "shapes of ab and b are not compatible.")
    x = copied(b, "C", result_type(ab, b, FLOAT))
    solve(as_dtype(ab, x.dtype), x if x.ndim == 2 else expanded(x, 1))
    return as_dtype(x, result_type(ab, b))


@implements(linalg.solve_banded)
def solve_banded(
    l_and_u: Staged,
    ab: Staged,
    b: Staged,
    overwrite_ab: Staged = False,
    overwrite_b: Staged = False,
    check_finite: Staged = True,
) -> Staged:
    below, above = map(as_index, unpack(l_and_u, 2))

    def solve(band: Staged, x: Staged) -> None:
        fits = (below + above + 1 == band.size_of(0)) & (below >= 0) & (above >= 0)
        require(fits, ValueError, "invalid values for the number of lower and upper diagonals")
        branch(
            (band.size_of(1) == 1) | (count_of(x) == 0),  # then SciPy looks for no zero
            lambda: x.__setitem__(..., x / band[above, :, None]),
            lambda: _eliminate(below, above, band, x),
        )

    return placed(_solved(solve, ab, b, check_finite), b, overwrite_b)


@implements(linalg.solveh_banded)
def solveh_banded(
    ab: Staged,
    b: Staged,
    overwrite_ab: Staged = False,
    overwrite_b: Staged = False,
    lower: Staged = False,
    check_finite: Staged = True,
) -> Staged:
    x = _solved(
        lambda band, x: _eliminate_definite(real_array(band), flag(lower), x), ab, b, check_finite
    )
    return placed(x, b, overwrite_b)
