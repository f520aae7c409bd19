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
