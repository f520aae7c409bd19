"""SciPy's LinAlgWarning, from condition numbers in the 1-norm.

Those need an inverse. So a solver takes one more right-hand side, which bounds the inverse's norm
from below, and inverts only a matrix for which that bound is large.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np
from scipy.linalg import LinAlgWarning

from eddy.numpy.arguments import count_of
from eddy.numpy.convert import copied
from eddy.numpy.creation import eye, iota
from eddy.numpy.joining import concatenate
from eddy.numpy.reductions import holds_everywhere
from eddy.numpy.shapes import broadcast_to, expanded
from eddy.scipy.matrices import side
from eddy.staging import Array, Staged, as_dtype, branch, call, emit


def _unless(holds: Staged, stage: Callable[[], Staged]) -> None:
    branch(holds, lambda: None, stage)


def _warn(message: str) -> None:
    call(warnings.warn, message, LinAlgWarning)


def _norm(x: Array) -> Staged:
    return call(np.max, call(np.sum, abs(emit("stop_gradient", x)), -2), -1, initial=0)


def warn_if_ill_conditioned(a: Array, inverse: Array) -> None:
    is_fine = _norm(a) * _norm(inverse) * np.finfo(a.dtype).eps <= 1
    _unless(holds_everywhere(is_fine), lambda: _warn("An ill-conditioned matrix detected"))


def warn_if_singular(factors: Array) -> None:
    is_regular = holds_everywhere(emit("diagonal", factors) != 0)
    _unless(is_regular, lambda: _warn("A diagonal element is exactly zero. Singular matrix."))


def solved_with_warning(solver: Callable[[Array, Array], Staged], a: Array, b: Array) -> Staged:
    columns = b if b.ndim > 1 else expanded(b, 1)
    rows = iota(columns.size_of(columns.ndim - 2))
    probe = expanded(as_dtype(emit("sin", rows * rows + 1.0), a.dtype), 1)  # which has no pattern
    both = solver(a, concatenate((columns, broadcast_to(probe, (*columns.shape[:-1], 1))), -1))
    is_small = _norm(a) * _norm(both[..., -1:]) * np.finfo(a.dtype).eps ** 0.5 <= 1
    held = emit("stop_gradient", a)
    _unless(
        holds_everywhere(is_small) | (count_of(b) == 0),
        lambda: warn_if_ill_conditioned(held, solver(held, eye(side(a), dtype=a.dtype))),
    )
    return copied(both[..., :-1] if b.ndim > 1 else both[..., 0], "C")
