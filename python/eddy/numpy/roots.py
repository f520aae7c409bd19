"""Between a polynomial's coefficients and its roots, which are the eigenvalues of its companion."""

from __future__ import annotations

import numpy as np

from eddy.numpy import linalg
from eddy.numpy.arguments import require, same_size
from eddy.numpy.convert import array_of, copied, floats_of
from eddy.numpy.creation import eye, iota, zeros
from eddy.numpy.joining import concat
from eddy.numpy.reductions import holds_everywhere
from eddy.numpy.sorting import lexsort
from eddy.staging import FLOAT, Staged, as_dtype, branch, each, emit, implements, loop


@implements(np.roots)
def roots(p: Staged) -> Staged:
    p = floats_of(p)
    require(p.ndim, TypeError, "a number is not iterable")
    require(p.ndim == 1, ValueError, "Input must be a rank-1 array.")
    places = emit("nonzero", p != 0)

    def with_zeros(found: Staged) -> Staged:
        return concat(0, found, zeros(p.size_of(0) - places[-1] - 1, found.dtype))

    def of_companion() -> Staged:
        terms = p[places[0] : places[-1] + 1]
        companion = eye(terms.size_of(0) - 1, k=-1, dtype=p.dtype)
        companion[0] = -terms[1:] / terms[0]
        return each(linalg.eigvals(companion), with_zeros)

    def trivial() -> Staged:
        return branch(places.size_of(0) == 1, lambda: with_zeros(zeros(0)), lambda: zeros(0))

    return branch(places.size_of(0) > 1, of_companion, trivial)


def _are_conjugates(found: Staged) -> Staged:
    real, imag = emit("real", found), emit("imag", found)
    order, mirrored = lexsort((imag, real)), lexsort((-imag, real))
    return holds_everywhere((imag[order] == -imag[mirrored]) & (real[order] == real[mirrored]))


def _expanded(found: Staged) -> Staged:
    count = found.size_of(0)
    terms = as_dtype(iota(count + 1) == 0, found.dtype)

    def multiply(at: Staged) -> None:
        terms[1 : at + 2] = terms[1 : at + 2] - found[at] * terms[: at + 1]

    loop(multiply, count=count)
    if terms.dtype.kind != "c":
        return terms
    return branch(_are_conjugates(found), lambda: copied(emit("real", terms)), lambda: terms)


@implements(np.poly)
def poly(seq_of_zeros: Staged) -> Staged:
    x = array_of(seq_of_zeros)
    require(x.ndim, TypeError, "a number is not iterable")
    if x.ndim == 1:
        x = x if x.dtype.char in "fFD" else as_dtype(x, FLOAT)
        return branch(x.size_of(0) == 0, lambda: 1.0, lambda: _expanded(x))
    is_square = x.ndim == 2 and same_size(x, 0, x, 1) & (x.size_of(0) > 0)
    require(is_square, ValueError, "input must be 1d or non-empty square 2d array.")
    return each(linalg.eigvals(x), _expanded)
