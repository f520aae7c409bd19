"""The functions that native code computes in vector lanes, and columns that share a loop."""

import numpy as np
import pytest

import eddy
from compare import same_as_python

UNARY = (np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan, np.sinh, np.cosh, np.arcsinh)
UNARY += (np.arccosh, np.arctanh, np.cbrt, np.exp2, np.log2, np.log10)


def rounded(x, y):
    return [each(x) for each in UNARY] + [np.hypot(x, y), np.arctan2(x, y), np.power(x, y)]


def exact(x, y, n):
    return [np.nextafter(x, y), np.ldexp(x, n), *np.frexp(x)]


def points(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny, 1e-9, 0.3, 0.5, 1, 1.5, np.pi, 27, 89]
    sizes = np.array([*sizes, 1e6, 1e22, limits.max, np.inf, np.nan], dtype)
    values = np.concatenate([sizes, -sizes])
    return [each.flatten()[1:] for each in np.meshgrid(values, values)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_and_extreme_values(dtype):
    x, y = points(dtype)
    n = np.linspace(-2.2, 2.2, len(x)) * np.finfo(dtype).maxexp
    n = n.astype(np.int32)
    close, same = eddy.jit(lambda *given: (rounded(*given[:2]), exact(*given)), engine="native")(
        x, y, n
    )
    with np.errstate(all="ignore"):
        wide = [each.astype(dtype) for each in rounded(x.astype("g"), y.astype("g"))]
        for got, expected in zip(same, exact(x, y, n), strict=True):
            np.testing.assert_array_equal(got, expected, strict=True)
    for got, expected in zip(close, wide, strict=True):
        ordinary = np.isfinite(expected) & (expected != 0)
        np.testing.assert_array_equal(got[~ordinary], expected[~ordinary])
        assert (np.signbit(got) == np.signbit(expected))[~np.isnan(expected)].all()
        np.testing.assert_array_max_ulp(got[ordinary], expected[ordinary], 4)


@pytest.mark.parametrize("dtype, most", [(np.float32, 2**16), (np.float64, 2**30)])
def test_sines_with_and_without_a_huge_angle(dtype, most):
    def waves(x, y):
        doubled = 2 * np.sin(x)
        y[x > 1] = 0
        y += np.cos(y)
        return np.sin(x), np.cos(x), np.sin(doubled * 2.0**40), np.cos(x.reshape(2, -1)).sum(0)

    rng, compiled = np.random.default_rng(0), eddy.jit(waves, engine="native")
    turns = rng.integers(-most // 2, most // 2, 5000) * np.arcsin(np.longdouble(1))
    near = np.concatenate([turns, most * 2 ** rng.uniform(-50, 0, 5000), [0, -0.0]]).astype(dtype)
    for x in near, np.concatenate([[1e30], near[1:]]).astype(dtype):
        y = x[::-1].copy()
        sine, cosine, outer, sums = compiled(x, y)
        for got, function in (sine, np.sin), (cosine, np.cos):
            np.testing.assert_array_max_ulp(got, function(x.astype("g")).astype(dtype), 2)
        assert np.signbit(sine[-2:]).tolist() == [False, True]
        np.testing.assert_allclose(outer, np.sin(sine * 2.0**41), atol=1e-6)
        np.testing.assert_allclose(sums, cosine.reshape(2, -1).sum(0), atol=1e-6)
        kept = np.where(x > 1, 0, x[::-1])
        np.testing.assert_allclose(y, kept + np.cos(kept), rtol=1e-6, atol=1e-6)


def turn(z, w, xy):
    z *= w
    xy[:, 0], xy[:, 1] = xy[:, 0] - xy[:, 1], xy[:, 0] + xy[:, 1]
    xy[:, 0] = xy[:, 1] * 2
    xy[:, 1] = xy[::-1, 0]
    return z * w, np.stack([xy[:, 1], z.real, xy[:, 0] + 1], axis=1)[::-1] * 2


def test_columns_that_are_written_together():
    counts = np.arange(3000.0)
    z, w = counts + 2j, 3 - 1j * counts
    same_as_python(turn, (z, w, np.arange(6000.0).reshape(-1, 2)), engine="native")


def escapes(z, c, rows):
    z = z[:rows].copy()
    for _ in range(3):
        inside = abs(z) < 2
        z[inside] = z[inside] ** 2 + c[:rows][inside]
    parts = z.real * c[:rows].imag
    return z, parts.argmin(axis=1), (parts - 1) * (parts + 1), parts[::-1, 0] @ parts[:, 1]


def test_complex_rows_under_a_mask():
    z, c = np.random.default_rng(0).integers(-4, 5, (2, 40, 8, 2)) / 2 @ [1, 1j]
    same_as_python(escapes, (z, c, 37), (z, c, 1), (z, c, 0), engine="native")


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_only_the_operator_squares_a_complex_array(engine):
    def squares(z):
        return z**2, np.power(z, 2), z**2.0

    z = np.array([complex(-0.0, 0), complex(0, -0.0), 1.5 + 2j] * 3)
    assert str(eddy.jit(squares, engine=engine)(z)) == str(squares(z))
