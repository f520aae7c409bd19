"""Arithmetic has NumPy's bits, and sums its accuracy, on both engines and in every layout."""

import math

import numpy as np
import pytest

import eddy
from compare import same_as_python

pytestmark = pytest.mark.parametrize("engine", ["vm", "native"])


def test_no_product_is_fused_with_an_addition(engine):
    def residues(x, scale):
        z = x * scale
        return np.sqrt(z - z.min()), x * x - x**2, x[0] * x[1] - x[1] * x[0], z * x + 0.1

    x = np.linspace(3, 9, 300)
    for got, expected in zip(
        eddy.jit(residues, engine=engine)(x, 0.1), residues(x, 0.1), strict=True
    ):
        assert got.tobytes() == expected.tobytes()


LAYOUTS = {
    "vector": (lambda x: x, None),
    "column": (lambda x: x.reshape(-1, 2)[:, 0], None),
    "columns": (lambda x: x.reshape(-1, 2), 0),
    "Fortran": (lambda x: x.reshape(2, -1).T, 0),
    "short rows": (lambda x: x.reshape(-1, 20)[:, :10], None),
    "outer and inner": (lambda x: x.reshape(-1, 2, 5), (0, 2)),
    "two outer": (lambda x: x.reshape(1000, -1, 2), (0, 1)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_long_sums_are_accurate(layout, dtype, engine):
    arrange, axis = LAYOUTS[layout]
    compiled = eddy.jit(lambda x: x.sum(axis=axis), engine=engine)
    for size in (1_000_000, 2_000_000):  # constant sizes, and then symbolic ones
        x = arrange(np.full(size, 0.1, dtype))
        got = compiled(x)
        exact = float(dtype(0.1)) * (x.size // got.size)
        np.testing.assert_allclose(got, exact, rtol=32 * np.finfo(dtype).eps)


def test_long_sums_keep_infinities(engine):
    compiled, x = eddy.jit(lambda x: (x.sum(), x.sum(0)), engine=engine), np.ones((5000, 2))
    x[7, 0] = math.inf
    total, columns = compiled(x)
    assert (total, *columns) == (math.inf, math.inf, 5000)


def test_product_with_one_term_has_no_negative_zero(engine):
    compiled = eddy.jit(lambda a, b: a @ b, engine=engine)
    for inner in (1, 2):
        assert not np.signbit(compiled(np.zeros((2, inner)), -np.ones((inner, 2)))).any()


def test_any_byte_is_a_true_bool(engine):
    mask = np.array([0, 255, 2, 1], np.uint8).view(bool)
    same_as_python(lambda m: (m.sum(), ~m, m[::2] * 1.5), (mask,), engine=engine)
    same_as_python(lambda m, i: (m[i] + 1, ~m[i]), (mask, 1), engine=engine)


def test_loop_without_trips_does_none_of_its_work(engine):
    def trace(points, trips):
        total = np.float64(0)
        for i in range(trips):
            total += (points @ points.T)[i, i]
        return total

    same_as_python(trace, (np.ones((300_000, 8)), 0), (np.ones((5, 8)), 3), engine=engine)


def test_negative_power_of_no_integers(engine):
    arguments = (np.array([], int), -1), (np.array([2]), -1)
    same_as_python(lambda x, k: x**k, *arguments, engine=engine)
