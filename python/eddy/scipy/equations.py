"""Matrix equations: the linear ones by Kronecker products, and Riccati's by doubling."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from eddy.numpy.arguments import count_of, option, require, result_type, same_shape, same_size
from eddy.numpy.convert import array_of, at_least
from eddy.numpy.creation import eye
from eddy.numpy.linalg import inv, norm, slogdet, solve
from eddy.numpy.products import kron
from eddy.numpy.shapes import flat, matrix_transpose, reshaped
from eddy.scipy.matrices import matrices, real_array, side, single, squares
from eddy.staging import FLOAT, Staged, as_dtype, emit, implements, refuse_unless, translated

_MOST_UNKNOWNS = 64 * 64


def _solved_for_elements(system: Staged, q: Staged, *operands: Staged) -> Staged:
    """A matrix equation as one linear system, given as a function that builds it."""
    cause = f"eddy solves matrix equations of up to {_MOST_UNKNOWNS} unknowns"
    refuse_unless(count_of(q) <= _MOST_UNKNOWNS, cause, "solve it outside")
    x = solve(system(*(real_array(each, FLOAT) for each in operands)), flat(real_array(q)))
    return as_dtype(reshaped(x, *q.shape), result_type(q, *operands))


def _sylvester(a: Staged, b: Staged) -> Staged:
    system = kron(a, eye(side(b))) + kron(eye(side(a)), matrix_transpose(b))
    is_regular = slogdet(emit("stop_gradient", system))[0] != 0
    refuse_unless(is_regular, "this equation has no single solution", "solve it outside")
    return system


@implements(linalg.solve_sylvester)
def solve_sylvester(a: Staged, b: Staged, q: Staged) -> Staged:
    a, b, q = single(squares(a, True)), single(squares(b, True)), single(matrices(q, False))
    fits = same_size(a, 0, q, 0) & same_size(b, 0, q, 1)
    require(fits, ValueError, "the shapes of a, b and q are not aligned")
    return _solved_for_elements(_sylvester, q, a, b)


def _two_squares(a: Staged, q: Staged) -> tuple[Staged, Staged]:
    a, q = (single(squares(at_least(array_of(x), 2), True)) for x in (a, q))
    require(same_shape(a, q), ValueError, "Matrix a and q should have the same shape.")
    return a, q


@implements(linalg.solve_continuous_lyapunov)
def solve_continuous_lyapunov(a: Staged, q: Staged) -> Staged:
    a, q = _two_squares(a, q)
    return _solved_for_elements(_sylvester, q, a, matrix_transpose(a))


@implements(linalg.solve_discrete_lyapunov)
def solve_discrete_lyapunov(a: Staged, q: Staged, method: Staged = None) -> Staged:
    option("method", method, None, "direct", "bilinear")
    a, q = _two_squares(a, q)
    return _solved_for_elements(lambda x: eye(count_of(x)) - kron(x, x), real_array(q, FLOAT), a)


@translated
def _doubled(a: Staged, g: Staged, h: Staged) -> Staged:
    """Solve x = h + a' x (1 + g x)^-1 a. Each trip doubles the horizon, and squares what is left of
    `a`, which vanishes only if the solution stabilises."""
    for _ in range(60):
        system = np.eye(len(a)) + g @ h
        if not 1e-30 < np.abs(a).sum() < 1e100 or np.linalg.slogdet(system)[0] == 0:
            break
        moved = np.linalg.solve(system, a)
        a, g, h = a @ moved, g + a @ np.linalg.solve(system, g) @ a.T, h + a.T @ h @ moved
    return (h + h.T) / 2, bool(np.abs(a).sum() <= 1e-30)


def _riccati(a: Staged, b: Staged, q: Staged, r: Staged) -> tuple[Staged, Staged, Staged]:
    """Return a, b r^-1 b' and q."""
    a, b, q, r = (single(matrices(at_least(real_array(x), 2), True)) for x in (a, b, q, r))
    fits = same_size(a, 0, a, 1) & same_size(a, 0, b, 0) & same_shape(a, q)
    fits = fits & same_size(b, 1, r, 0) & same_size(b, 1, r, 1)
    require(fits, ValueError, "the shapes of a, b, q and r do not fit together")
    for x in (q, r):
        is_symmetric = norm(x - matrix_transpose(x), 1) <= 100 * np.finfo(x.dtype).eps * norm(x, 1)
        require(is_symmetric, ValueError, "q and r should be symmetric")
    a, b, q, r = (as_dtype(x, FLOAT) for x in (a, b, q, r))
    refuse_unless(slogdet(emit("stop_gradient", r))[0] != 0, "r is singular", "solve it outside")
    return a, b @ solve(r, matrix_transpose(b)), q


def _confirmed(x: Staged, has_settled: Staged, *terms: Staged) -> Staged:
    """The terms of the equation have to cancel."""
    is_solved = norm(sum(terms)) <= 1e-11 * sum(map(norm, terms))
    cause = "doubling finds no stabilising solution of this Riccati equation"
    refuse_unless(is_solved & has_settled, cause, "solve it outside")
    return x


@implements(linalg.solve_discrete_are)
def solve_discrete_are(a: Staged, b: Staged, q: Staged, r: Staged) -> Staged:
    a, g, q = _riccati(a, b, q, r)
    x, has_settled = _doubled(a, g, q)
    return _confirmed(
        x, has_settled, -x, q, matrix_transpose(a) @ x @ solve(eye(side(a)) + g @ x, a)
    )


@implements(linalg.solve_continuous_are)
def solve_continuous_are(a: Staged, b: Staged, q: Staged, r: Staged) -> Staged:
    """A Cayley transform makes it discrete. The shift lies past every eigenvalue of `a`."""
    (a, g, q), turned = _riccati(a, b, q, r), matrix_transpose
    shift = emit("stop_gradient", 1.5 * norm(a) + emit("sqrt", norm(g) * norm(q)) + 1e-100)
    shifted = a - shift * eye(side(a))
    inverse = inv(shifted)
    step = 2 * shift * inv(shifted + g @ turned(inverse) @ q)
    x, has_settled = _doubled(
        eye(side(a)) + step, step @ g @ turned(inverse), turned(step) @ q @ inverse
    )
    return _confirmed(x, has_settled, turned(a) @ x, x @ a, -x @ g @ x, q)
