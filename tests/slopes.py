"""Holds gradients to finite differences of the plain Python function."""

import copy

import numpy as np

import eddy

STEP = 1e-6


def is_float64(value):
    return isinstance(value, (float, np.ndarray)) and np.result_type(value) == np.float64


def float_positions(arguments):
    return tuple(i for i, value in enumerate(arguments) if is_float64(value))


def directions(arguments, positions, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.uniform(-1, 1, np.shape(arguments[i])) for i in positions]


def moved(arguments, positions, direction, distance):
    arguments = list(copy.deepcopy(arguments))
    for i, part in zip(positions, direction, strict=True):
        if isinstance(arguments[i], np.ndarray):
            arguments[i] += distance * part
        else:
            arguments[i] = type(arguments[i])(arguments[i] + distance * part)
    return arguments


def slope(function, arguments, positions, direction, step=STEP):
    """Return the central difference, or None at a tie, a jump or a value that is not finite."""
    with np.errstate(all="ignore"):
        behind, here, ahead = (
            function(*moved(arguments, positions, direction, d)) for d in (-step, 0, step)
        )
        central, bend = (ahead - behind) / (2 * step), (ahead - 2 * here + behind) / step
        is_smooth = abs(bend) <= 1e-3 * (1 + abs(central)) and abs(here) < 1e4 * (1 + abs(central))
    return central if is_smooth and np.isfinite(central) else None


def along(gradients, direction):
    total = 0.0
    for i in range(len(direction)):
        total = total + np.sum(gradients[i] * direction[i])
    return total


def assert_gradient(gradient, function, arguments, positions, tries=2):
    """`gradient` gives a tuple for `positions`. Return how many directions could be compared."""
    slopes = []
    for seed in range(tries):
        direction = directions(arguments, positions, seed)
        if (expected := slope(function, arguments, positions, direction)) is not None:
            slopes.append((direction, expected))
    if slopes:
        got = gradient(*copy.deepcopy(arguments))
        assert [np.shape(part) for part in got] == [np.shape(arguments[i]) for i in positions]
        for direction, expected in slopes:
            np.testing.assert_allclose(along(got, direction), expected, rtol=2e-4, atol=1e-5)
    return len(slopes)


def gradient_of(function, positions, engine):
    return eddy.jit(eddy.grad(function, positions), engine=engine)


def assert_second_derivative(function, arguments, positions, engine):
    """The gradient of a directional derivative, against differences of the first gradient."""
    first, direction = eddy.grad(function, positions), tuple(directions(arguments, positions, 9))

    def derivative(*arguments):
        return along(first(*arguments), direction)

    second = gradient_of(derivative, positions, engine)
    return assert_gradient(second, eddy.jit(derivative, engine="vm"), arguments, positions)


def assert_modes_agree(function, arguments, positions, engine, *, is_open=False):
    """Forward mode, in one direction and in all, gives the first two derivatives of the reverse.

    If it `is_open`, it may give NaN instead.
    """
    direction = tuple(directions(arguments, positions, 9))

    def by_reverse(*point):
        return along(eddy.grad(function, positions)(*point), direction)

    def by_forward(*point):
        return eddy.jvp(function, point, direction, argnums=positions)[1]

    def found(derivative):
        return eddy.jit(derivative, engine=engine)(*copy.deepcopy(arguments))

    gradient, bends = (found(eddy.grad(f, positions)) for f in (function, by_reverse))
    for derivative, expected in [
        (by_forward, [along(gradient, direction)]),
        (eddy.jacfwd(function, positions), gradient),
        (eddy.jacfwd(by_reverse, positions), bends),
        (eddy.grad(by_forward, positions), bends),
    ]:
        got = found(derivative)
        got, expected = (
            np.hstack([*map(np.ravel, each)])
            for each in ([got] if derivative is by_forward else got, expected)
        )
        is_known = np.isfinite(expected) & ~(is_open & np.isnan(got))
        error = 1e-8 * np.abs(expected[is_known]).max(initial=1)
        np.testing.assert_allclose(got[is_known], expected[is_known], rtol=1e-6, atol=error)


def in_batches(cases, size=6):
    cases = list(cases)
    return [cases[start : start + size] for start in range(0, len(cases), size)]


def assert_natively(calls):
    """Check some (function, arguments) in one program, to start the C compiler only once."""
    gradients = [eddy.grad(function, float_positions(given)) for function, given in calls]

    def together(given):
        return [gradient(*arguments) for gradient, arguments in zip(gradients, given, strict=True)]

    found = eddy.jit(together, engine="native")([copy.deepcopy(tuple(given)) for _, given in calls])
    compared = 0
    for (function, given), got in zip(calls, found, strict=True):
        compared += assert_gradient(
            lambda *_, got=got: got, function, given, float_positions(given)
        )
    assert compared


# ---- To second order, where differences show the function to be smooth ----

_WIDE_STEP = 2.0**-10
_MIXTURES = np.array([[1, 0], [0, 1], [1, 1], [1, -1], [1, 0.3], [-0.3, 1]])
_STENCILS = np.array([[-1, 9, -45, 0, 45, -9, 1], [2, -27, 270, -490, 270, -27, 2]]) / [[60], [180]]


def _derivatives_along(function, arguments, positions, direction):
    """Return the first two derivatives on a line, or None unless a polynomial fits there."""
    values = np.array(
        [function(*moved(arguments, positions, direction, k * _WIDE_STEP)) for k in range(-3, 4)]
    )
    found = _STENCILS @ values / [_WIDE_STEP, _WIDE_STEP**2]
    fits = abs(np.diff(values, 5)).max() < 1e-5 * _WIDE_STEP**2 * (1 + abs(found[1]))
    return found if fits and abs(values).max() < 1e5 else None


def two_derivatives(function, arguments, positions, first, second):
    """Return the slope along `first` and its own along `second`, or None if they do not exist.

    Being smooth on each line is not enough: the median of equal numbers is. The slopes must also be
    linear in the direction, and the curvatures quadratic.
    """
    lines = []
    for a, b in _MIXTURES:
        direction = [a * u + b * v for u, v in zip(first, second, strict=True)]
        lines.append(_derivatives_along(function, arguments, positions, direction))
        if lines[-1] is None:
            return None
    (a, b), (slopes, bends) = _MIXTURES.T, np.transpose(lines)
    gradient, linear_misfit = np.linalg.lstsq(_MIXTURES, slopes)[:2]
    hessian, square_misfit = np.linalg.lstsq(np.transpose([a * a, 2 * a * b, b * b]), bends)[:2]
    is_smooth = np.sqrt(linear_misfit + square_misfit) < 1e-5 * (1 + np.abs(lines).max())
    return (gradient[0], hessian[1]) if is_smooth else None
