"""The kernels against NumPy, at sizes on both sides of their blocks and in every layout."""

import itertools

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


def error_of(found, exact):
    """The largest relative error, in float32's unit."""
    return np.max(np.abs(found / exact - 1)) / np.finfo(np.float32).eps


def every_sum(x):
    axes = [c for n in range(x.ndim) for c in itertools.combinations(range(x.ndim), n + 1)]
    return [x.sum(axis) for axis in axes]


@pytest.mark.parametrize("shape", [(200_000, 3), (600, 700), (70, 80, 90), (300, 2, 31, 20)])
def test_float32_sums_are_accurate_along_any_axes_of_any_layout(shape):
    compiled, x = eddy.jit(every_sum, engine="vm"), np.full(shape, 0.1, np.float32)
    views = [x, x.T, np.moveaxis(x, 0, -1), x[..., 1:], x[::-1, ::2], np.broadcast_to(x[0], shape)]
    for view in views:
        for found, exact in zip(compiled(view), every_sum(view.astype(float)), strict=True):
            assert error_of(found, exact) < 6


def test_spread_of_long_columns_is_accurate():
    def spread(x):
        return x.mean(0), x.std(0), np.linalg.norm(x, axis=0)

    x = (np.random.default_rng(0).random((300_000, 9)) + 1000).astype(np.float32)
    for view in (x, np.asfortranarray(x), x[:, 0]):
        found = eddy.jit(spread, engine="vm")(view)
        for a, b in zip(found, spread(view.astype(float)), strict=True):
            assert error_of(a, b) < 8


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_products_with_a_long_inner_axis_are_accurate(engine):
    def products(a, b):
        return a @ b, a[0] @ b, a @ b[:, 0], a[:2] @ b[:, :3], a[:1, ::2] @ b[::2, :1]

    generator = np.random.default_rng(0)
    a = generator.random((9, 50_000), np.float32) + 1
    b = generator.random((50_000, 9), np.float32) + 1
    for pair in [(a, b), (np.asfortranarray(a), np.asfortranarray(b))]:
        exact = products(*(x.astype(float) for x in pair))
        for found, wanted in zip(eddy.jit(products, engine=engine)(*pair), exact, strict=True):
            assert error_of(found, wanted) < 8


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((500, 400), (400, 450)),
        ((3, 40, 9000), (9000, 33)),
        ((70, 100, 110), (70, 110, 120)),
        ((2, 1, 3, 5000), (4, 5000, 1)),
        ((6000, 1), (1, 6001)),
    ],
)
def test_products_that_are_done_in_panels(left, right):
    generator = np.random.default_rng(0)
    a, b = generator.integers(-3, 4, left, np.int8), generator.integers(-3, 4, right, np.int8)
    found = eddy.jit(lambda a, b: a @ b, engine="vm")(a, b)
    assert np.array_equal(found, (a.astype("f4") @ b.astype("f4")).astype("i2").astype("i1"))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sum(),
        lambda x: (x.sum(0), x.sum(1), x.T[::-2].sum()),
        lambda x: (x.mean(), x.mean(0), x.mean(1, keepdims=True)),
        lambda x: (x.any(0), x.all()),
        lambda x: (np.count_nonzero(x), np.count_nonzero(x, axis=0)),
        lambda x: (x.prod(1), x.sum(dtype=np.float32), x.astype(np.int8).sum(0)),
    ],
)
def test_reductions_widen_without_a_copy(function):
    x = np.random.default_rng(0).integers(0, 4, (2000, 1001), np.uint8)
    compiled = eddy.jit(function, engine="vm")
    for view in (x, x[1:, 1:], x[2:, ::-1]):
        assert_same(compiled(view), function(view))
        assert compiled.peak_bytes < x.nbytes / 10


@pytest.mark.parametrize(
    "function",
    [
        lambda x, mask: (x.sum(where=mask), x.mean(0, where=mask), x.prod(1, where=mask[0])),
        lambda x, mask: np.where(mask, x, 7).sum(1, dtype=np.uint8),
    ],
)
def test_reductions_under_a_mask_make_no_copy(function):
    generator = np.random.default_rng(0)
    x, mask = generator.integers(0, 4, (2000, 1001), np.uint8), generator.random((2000, 1001)) > 0.5
    for pair in [(x, mask), (x[1:, 1:], mask[1:, 1:]), (x[2:, ::-1], np.asfortranarray(mask[2:]))]:
        compiled = eddy.jit(function, engine="vm")
        assert_same(compiled(*pair), function(*pair))
        assert compiled.peak_bytes < x.nbytes / 10


def test_cast_keeps_the_values_from_before_a_store():
    def sums(x, n):
        wide = x.astype(np.int64)
        x[0] += 1
        before, early, total = wide.sum(), x.astype(np.int32), 0
        for i in range(n):
            total += early.sum()
            x[i] = 9
        return before, total

    found = eddy.jit(sums, engine="vm")(np.arange(5, dtype="u1"), 3)
    assert_same(found, sums(np.arange(5, dtype="u1"), 3))


def long_rows(x, order):
    y, z = np.stack([x, -x]), x.copy()
    y[order[:2] % 2] += y[::-1]
    np.add.at(z, order, x)
    z[1:] = z[:-1]
    z[:-2] = z[2:]
    z[2::2] = z[:-2:2]
    ordered = np.sort(x)
    found = np.nonzero(x > 0), np.searchsorted(ordered, x), y.argmax(1), y.T.argmin(0)
    return y, z, x[order], y.T[order, 1], y.cumsum(1), y.T.cumsum(0), y.max(0), ordered, found


def test_rows_longer_than_the_span_between_polls():
    generator = np.random.default_rng(0)
    x, order = generator.integers(-9999, 9999, 140_001), generator.integers(140_001, size=140_001)
    assert_same(eddy.jit(long_rows, engine="vm")(x, order), long_rows(x, order))


def test_copies_too_large_to_be_made_at_once():
    def copies(x):
        y = x.T.copy()
        y[::2] = x[:, 0]
        return y

    x = np.random.default_rng(0).integers(0, 256, (4201, 4099), np.uint8)
    assert np.array_equal(eddy.jit(copies, engine="vm")(x), copies(x))


def special_results(x):
    sums = [(x.sum(axis), x.prod(axis), x.cumsum(axis), x.mean(axis)) for axis in (None, 0, 1)]
    products = x @ x.T, x.T @ x, x @ x[0], x[:, 0] @ x, x[0] @ x[-1], x @ np.ones_like(x.T)
    return sums, products, x[:0].sum(0), x[:, :0] @ x.T[:0], x.max(0), x.min(1), x.max()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(2, 3), (5, 37), (70, 9)])
def test_signed_zeros_infinities_and_nan(shape, dtype):
    def texts(results):
        if isinstance(results, list | tuple):
            return [texts(result) for result in results]
        return str(results.tolist())

    compiled = eddy.jit(special_results, engine="vm")
    for special, place in itertools.product([-0.0, np.inf, -np.inf, np.nan], [0, 0.5, 1]):
        x = np.full(shape, -0.0, dtype)
        x.flat[int(place * (x.size - 1))] = special
        for layout in LAYOUTS[:3]:
            with np.errstate(all="ignore"):
                assert texts(compiled(layout(x))) == texts(special_results(layout(x)))
