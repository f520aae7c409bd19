"""Every method of every univariate distribution, inside and outside its support."""

import warnings

import numpy as np
import pytest
from scipy import stats

import eddy
from eddy.scipy.families import CONTINUOUS, DISCRETE
from slopes import assert_gradient, gradient_of

EDGES = [np.nan, np.inf, -np.inf, -1.0, 0.0, 1.0]
POINTS = np.array([*EDGES, -800, -30, -0.3, 1e-4, 0.25, 0.5, 0.9, 2, 2.5, 3, 7, 40, 600])


def methods(name):
    densities = ("pmf", "logpmf") if name in DISCRETE else ("pdf", "logpdf", "ppf", "isf")
    return [getattr(getattr(stats, name), m) for m in (*densities, "cdf", "sf", "logcdf", "logsf")]


@pytest.mark.parametrize("name", CONTINUOUS | DISCRETE)
def test_values(name):
    shapes = [[np.nan, -1, 0, 0.3, 1, 2, 7, 45.5]] * getattr(stats, name).numargs
    placing = [[0, -1, np.nan]] if name in DISCRETE else [[0, -1, np.nan], [1, 2, 0, -1]]
    given = tuple(np.meshgrid(POINTS, *shapes, *placing, sparse=True))
    functions = methods(name)
    got = eddy.jit(lambda given: [f(*given) for f in functions], engine="vm")(given)
    for function, ours in zip(functions, got, strict=True):
        with warnings.catch_warnings(action="ignore"):
            expected = function(*given)
        may_cancel = function.__name__.startswith(("log", "ppf", "isf"))
        wrong = ~np.isclose(ours, expected, 1e-10, 1e-13 if may_cancel else 1e-300, True)
        cases = np.stack([*np.broadcast_arrays(*given), ours, expected], -1)[wrong]
        assert not wrong.any(), f"{name}.{function.__name__}: {wrong.sum()} {cases[:3].tolist()}"


@pytest.mark.parametrize("name", CONTINUOUS | DISCRETE)
def test_gradients(name):
    functions, count = methods(name), getattr(stats, name).numargs

    def loss(x, shapes, loc, scale):
        if name in DISCRETE:
            given = (6, shapes[0]) if name == "binom" else (shapes[1] + 2, shapes[0])[-count:]
            return sum([f(int(name != "bernoulli"), *given) for f in functions])
        total, given = 0.0, [shapes[i] + 1 for i in range(count)]
        for f in functions:
            at = x + 1 if name == "pareto" and f not in functions[2:4] else x
            total += np.sin(f(at, *given, loc, scale)).sum()
        return total

    given, positions = [np.array([0.2, 0.5, 0.85]), np.array([0.6, 0.9]), -0.1, 1.1], (0, 1, 2, 3)
    assert assert_gradient(gradient_of(loss, positions, "vm"), loss, given, positions)


def test_a_bad_parameter_has_no_slope():
    assert np.isnan(eddy.jit(eddy.grad(lambda s: stats.norm.pdf(1.0, 0, s)), engine="vm")(-1.0))


def test_frozen_distributions_from_outside():
    def density(d, x):
        return d.logpdf(x)

    compiled, x = eddy.jit(density, engine="vm"), np.array([0.25, 0.75])
    for d in (
        *(stats.norm(1, 2.0), stats.norm(2, 3.0), stats.t(3, scale=x), stats.dirichlet([1, 2])),
        *(stats.multivariate_normal(x, [[2, 1], [1, 3]]), stats.multivariate_normal(1, 2)),
    ):
        np.testing.assert_allclose(compiled(d, x), density(d, x), strict=True)
    made = eddy.jit(lambda a: stats.gamma(a, scale=2), engine="vm")(3.0)
    assert made.mean() == 6
