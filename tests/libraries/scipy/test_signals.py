"""Rank filters, peaks, second-order sections, splines and Lambert's W, against SciPy's own."""

import numpy as np
import pytest

import eddy
from compare import same_as_python

interpolate, ndimage, signal, special = (
    pytest.importorskip(f"scipy.{name}") for name in ("interpolate", "ndimage", "signal", "special")
)
RNG = np.random.default_rng(0)


def agrees(function, *calls):
    return same_as_python(function, *calls, engine="vm")


def refused(function, *arguments):
    with pytest.raises(eddy.TranslationError):
        eddy.jit(function, engine="vm")(*arguments)


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
def test_filters_of_windows(mode):
    def filters(x, size, origin):
        options = {"mode": mode, "cval": 2.0, "origin": origin}
        return (
            ndimage.minimum_filter1d(x, size, 0, **options),
            ndimage.maximum_filter1d(x.astype(int), size, **options),
            ndimage.uniform_filter1d(x, size, **options),
            ndimage.median_filter(x[0], size, **options),
            ndimage.median_filter(x, (3, size), **options),
            ndimage.rank_filter(x, -2, footprint=np.tri(size), **options),
        )

    x = 5 * RNG.normal(size=(6, 7))
    agrees(filters, (x, 3, 0), (x, 4, 1), (x, 5, -1), (x, 2, 0), (x, 3, 2))


def test_filters_that_scipy_builds_on_those():
    def filters(x):
        smooth = ndimage.uniform_filter(x, 3)
        return smooth, ndimage.grey_opening(x, (2, 3)), signal.medfilt(x[0], 3)

    agrees(filters, (RNG.normal(size=(5, 6)),))
    for function in (ndimage.uniform_filter1d, ndimage.median_filter):
        refused(lambda x, f=function: f(x, 3), np.array([1.0, np.nan, 2.0]))


def test_second_order_sections():
    sos, x = signal.butter(4, 0.2, output="sos"), RNG.normal(size=(30, 2))
    calls = [(sos, x, RNG.normal(size=(2, 2, 2))), (2 * sos, x, np.ones((2, 2, 2))), (sos, x, x)]
    agrees(lambda s, x, zi: (signal.sosfilt(s, x.T), signal.sosfilt(s, x, 0, zi)), *calls)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"height": (None, 2.0), "plateau_size": (2, 3), "prominence": 1},
        {"threshold": (0.0, 1.5), "height": np.linspace(-3, 0, 80)},
        {"prominence": (0.5, None), "width": 1.5, "wlen": 12.5, "rel_height": 0.8},
        {"width": (None, None), "rel_height": 1.0},
    ],
)
def test_peaks(options):
    x = RNG.normal(size=80)
    holes = np.where(RNG.random(80) < 0.1, np.nan, x)
    calls = [(x,), (np.round(x),), (holes,), (np.zeros(80),), (x[:0],)]
    agrees(lambda x: signal.find_peaks(x, **options), *calls)


def test_distant_peaks():
    calls = [(RNG.normal(size=60), distance) for distance in (1.0, 2.5, 7.0, 100.0, 0.5)]
    agrees(lambda x, distance: signal.find_peaks(x, distance=distance), *calls)


def test_piecewise_polynomials():
    knots, values = np.sort(RNG.random(6)), RNG.normal(size=(2, 6))
    spline = interpolate.CubicSpline(knots, values, axis=1)
    points = np.array([[-0.2, 0.4, np.nan], [knots[0], knots[2], knots[-1]]])

    def evaluate(x, nu):
        return spline(x, nu), spline(x[0, 1]), spline(x, nu, False), spline(x, nu, "periodic")

    agrees(evaluate, *[(points, nu) for nu in (0, 1, 3, 4, -1)])
    agrees(lambda x, y: interpolate.CubicSpline(x, y)(0.5), (knots, values[0]))
    bernstein = interpolate.BPoly([[1.0], [2.0]], [0.0, 1.0])
    refused(lambda x: bernstein(x), knots)


def test_lambert_w():
    negative = -np.r_[np.geomspace(1e-200, 0.2, 30), np.linspace(0.2, 0.3678, 30)]
    z = np.r_[negative, 0, np.linspace(0.1, 5, 30), np.geomspace(1e-30, 1e300, 50)]
    agrees(lambda z: special.lambertw(z), (z,), (2.0,), (3,), (np.float32([0.5]),))
    agrees(lambda z: special.lambertw(z, -1), (negative,))
    w = special.lambertw(2.0).real
    assert eddy.grad(lambda z: special.lambertw(z).real)(2.0) == pytest.approx(w / (2 + 2 * w))
    for outside in (-1.0, np.inf, np.nan):
        refused(lambda z: special.lambertw(z), outside)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolutions(mode):
    def convolutions(x, kernel):
        return (
            signal.convolve2d(x, kernel, mode, fillvalue=2.0),
            signal.convolve2d(x, kernel, mode, "wrap"),
            signal.correlate2d(x, kernel, mode, "symm"),
            signal.correlate(x, kernel, mode, "direct"),
            signal.convolve(x, kernel, mode, "direct"),
        )

    x = RNG.normal(size=(4, 5))
    agrees(
        convolutions, *[(x, RNG.normal(size=shape)) for shape in ((3, 3), (2, 4), (5, 8), (6, 1))]
    )
    if mode == "same":
        agrees(lambda x: signal.correlate(x, x[:2], mode), (x,))


def test_filtering_both_ways():
    x, (b, a) = RNG.normal(size=40), signal.butter(3, 0.2)
    agrees(lambda b, a, x: signal.filtfilt(b, a, x), (b, a, x), (b, 2 * a[:2] + 1, x))
    agrees(lambda sos, x: signal.sosfiltfilt(sos, x), (signal.butter(3, 0.2, output="sos"), x))
    agrees(lambda b: signal.lfilter_zi(b, 2.0), (b,), (b.astype(np.float32),))
