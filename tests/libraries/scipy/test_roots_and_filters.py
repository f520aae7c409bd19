"""The root finders and filters that SciPy has in C take the same steps when eddy spells them."""

import math

import numpy as np
import pytest

from compare import same_as_python

optimize, ndimage, signal = (
    pytest.importorskip(f"scipy.{name}") for name in ("optimize", "ndimage", "signal")
)
RNG = np.random.default_rng(0)


def wavy(x, c):
    """It has the same bits in eddy, so that the counts of steps can be compared."""
    return x * x * x - c + 1 / (0.3 + x * x) if c < 100 else math.nan


@pytest.mark.parametrize("name", ["bisect", "ridder", "brentq", "brenth"])
def test_root_finders(name):
    def solve(c, most, disp):
        return getattr(optimize, name)(wavy, -1, 4.0, c, maxiter=most, full_output=True, disp=disp)

    calls = [(float(c), 100, True) for c in RNG.uniform(0, 60, 30)]
    calls += [(2.0, 3, False), (2.0, 3, True), (90.0, 100, True), (200.0, 100, True)]
    same_as_python(solve, *calls, engine="vm")


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
def test_correlations(mode):
    def filters(x, w):
        return (
            ndimage.convolve(x, w, mode=mode, cval=2.0, origin=(0, -1)),
            ndimage.correlate(x.astype(np.float32), w, mode=mode),
            ndimage.convolve1d(x, w[0], 0, mode=mode, origin=-1),
        )

    x = RNG.normal(size=(5, 6))
    holes = np.where(x > 1, np.nan, x), np.eye(3)
    calls = [(x, RNG.normal(size=shape)) for shape in ((3, 3), (2, 4), (1, 1), (2, 7))]
    same_as_python(filters, *calls, holes, engine="vm")


def test_a_filter_that_scipy_builds_on_those():
    same_as_python(lambda x: ndimage.gaussian_filter1d(x, 2.0), (RNG.normal(size=7),), engine="vm")


def test_lfilter():
    def filters(b, a, x):
        zi = np.ones((max(len(a), len(b)) - 1, x.shape[1]))
        return signal.lfilter(b, a, x[0]), signal.lfilter(b, a, x, 0, zi)

    x = RNG.normal(size=(6, 5))
    sizes = ((3, 2), (1, 3), (3, 1))
    same_as_python(filters, *((RNG.random(m), 1 + RNG.random(n), x) for m, n in sizes), engine="vm")
