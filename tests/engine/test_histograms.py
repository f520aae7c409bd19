"""Equal bins are found by arithmetic, which has to agree with NumPy's on and beside every edge."""

import numpy as np
import pytest

import eddy


def histograms(x, bins, low, high, weights):
    bounded = np.histogram(x, bins, (low, high), weights=weights)
    return *bounded, *np.histogram(x[np.isfinite(x)], bins)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("engine", ["vm", "native"])
def test_the_same_bits_as_numpy(dtype, engine):
    compiled, rng = eddy.jit(histograms, engine=engine), np.random.default_rng(0)
    for bins, low, high in [(1000, 0.1, 0.7), (7, -1e30, 3e-5), (1, 2.0, 3.0), (40000, 1.0, 1.01)]:
        edges = np.linspace(low, high, bins + 1, dtype=dtype)
        beside = [np.nextafter(edges, dtype(side)) for side in (-np.inf, np.inf)]
        others = [rng.uniform(low, high, 70000), [np.nan, np.inf, -np.inf]]
        x = np.concatenate([edges, *beside, *others], dtype=dtype)
        arguments = x, bins, low, high, rng.normal(size=x.size).astype(dtype)
        for got, expected in zip(compiled(*arguments), histograms(*arguments), strict=True):
            np.testing.assert_array_equal(got, expected, strict=True)
