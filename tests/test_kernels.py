"""The kernels against NumPy, at sizes on both sides of their blocks and in every layout."""

import numpy as np
import pytest

import eddy
from compare import assert_same

DTYPES = ["?", "i1", "u2", "i4", "i8", "u8", "f4", "f8"]
SHAPES = [(1, 1), (3, 17), (2, 257), (300, 5), (33, 129), (2, 5000)]
LAYOUTS = [
    lambda x: x,
    np.asfortranarray,
    lambda x: np.repeat(x, 2, 1)[::-1, ::-2],
    lambda x: np.broadcast_to(x[:1], x.shape),
]


def maps(x):
    return x + x[0], x[:, :1] * x, np.where(x > 0, x, x[::-1]), x.astype(np.float32), x == x.T[0, 0]


def extremes(x):
    return [(x.max(axis), x.min(axis), x.argmax(axis), x.argmin(axis)) for axis in (None, 0, 1)]


def sums(x):
    return [(x.sum(axis), x.cumsum(axis), x.any(axis), x.all(axis)) for axis in (None, 0, 1)]


def sorts(x):
    order = np.argsort(x, kind="stable")
    few, many = np.argsort(x[0], kind="stable")[:5], np.argsort(x[0], kind="stable")[:100]
    places = [np.searchsorted(np.sort(x[0]), x, side) for side in ("left", "right")]
    return np.sort(x, axis=0), order, few, many, places


def indexing(x):
    rows, columns = np.nonzero(x > 0)
    y = np.zeros_like(x)
    y[rows, columns] = x[x > 0]
    np.add.at(y, rows[:9], x[0])
    return y, x[:, columns[:9]], np.concatenate([x, y], axis=1), x.T.reshape(-1)


def samples(dtype, shape):
    """Sums of these are exact, whatever their order."""
    generator = np.random.default_rng(0)
    yield generator.integers(-3, 4, shape).astype(dtype)
    x = generator.integers(-30000, 30000, shape).astype(dtype)
    if x.dtype.kind == "f":
        x /= 64 if dtype == "f8" else 1
        for special in (np.nan, np.inf, -np.inf):
            x.flat[generator.integers(x.size, size=2)] = special
    yield x


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("function", [maps, extremes, sums, sorts, indexing])
def test_kernels(function, dtype):
    compiled = eddy.jit(function, engine="vm")
    for shape in SHAPES:
        for x in samples(dtype, shape):
            for layout in LAYOUTS:
                with np.errstate(all="ignore"):
                    assert_same(compiled(layout(x)), function(layout(x)))


def test_sorting_floats_of_every_magnitude():
    generator = np.random.default_rng(1)
    x = generator.standard_normal(50000) * 10.0 ** generator.integers(-300, 300, 50000)
    x[::7], x[::11], x[::13] = 0.0, -0.0, 1 + generator.random(len(x[::13])) * 1e-13
    order = eddy.jit(lambda x: np.argsort(x), engine="vm")(x)
    np.testing.assert_array_equal(order, np.argsort(x, kind="stable"))


def test_long_float32_sums_stay_accurate():
    total = eddy.jit(lambda x: x.sum(), engine="vm")
    x = np.full((2000, 2002), 0.1, np.float32)
    for view in (x, x.T, x[:, 2:], x[:, ::2]):
        assert total(view) == pytest.approx(view.size * 0.1, rel=1e-5)
