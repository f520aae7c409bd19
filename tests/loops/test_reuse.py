"""Memory that is reused, copies that are left out and tapes that go: what is saved, and what they
must not change."""

import numpy as np
import pytest

import eddy
from compare import assert_same, same_as_python


def carried_array_is_also_held(a):
    x, seen = a + 1, []
    first = x
    for i in range(6):
        x = x * 0.5 + i
        if i % 2:
            seen.append(x)
    return first, x, seen


def carried_view_has_an_offset(a):
    x = a * 2
    for _ in range(3):
        x = (x + 1)[1:]
    return x * 3


def dying_array_is_read_out_of_step(a):
    x = np.cumsum(a)
    y = x + x[::-1]
    z = np.cumsum(y)
    return z - z[:1]


def dying_array_is_searched_and_added_up(a):
    x = np.cumsum(np.round(a * 9))
    top, total, negated = x.argmax(), x.sum(), -x
    y = np.cumsum(negated)
    return top, total, y.max(), np.abs(y) - 1


def copies_that_show(a):
    x, y = a + 1, a + 2
    view, held = x[::2], [y]
    copied, other = x.copy(), y.copy()
    copied += 1
    other += 1
    z = a + 3
    for _ in range(3):
        again = z.copy()
        again += 1
    return view, held, copied, other, again


def stores_that_show(a):
    x, y, total = a + 1, a + 2, 0.0
    view = x[1:]
    x[1] = 7
    for i in range(3):
        total += y[0]
        y[0] = i
    return view[0], total


@pytest.mark.parametrize(
    "function",
    [
        carried_array_is_also_held,
        carried_view_has_an_offset,
        dying_array_is_read_out_of_step,
        dying_array_is_searched_and_added_up,
        copies_that_show,
        stores_that_show,
    ],
)
def test_nobody_can_tell(function):
    compiled = eddy.jit(function, engine="native")
    for size in (3000, 2001):
        a = np.round(np.random.default_rng(size).normal(size=size) * 64) / 64
        assert_same(compiled(a), function(a))


def test_a_store_that_nothing_reads_still_fails():
    def misfit(a, b):
        x = a + 1
        x[1:] = b
        return 0

    same_as_python(misfit, (np.ones(5), np.ones(4)), (np.ones(5), np.ones(3)))


def peak_over_argument(function, x):
    compiled = eddy.jit(function, engine="native")
    compiled(x)
    return compiled.peak_bytes / x.nbytes


def test_a_gradient_is_computed_where_the_exponentials_lay():
    assert peak_over_argument(eddy.grad(lambda x: np.log(np.exp(x).sum())), np.ones(8192)) == 1


def test_an_array_that_each_trip_makes_needs_no_shadow_on_the_tape():
    def leapfrog(c):
        old, u = c * 0, c * 1
        for _ in range(50):
            new = np.zeros_like(u)
            new[1:-1] = c[1:-1] * (u[2:] + u[:-2]) - old[1:-1]
            old, u = u, new
        return u[::4].sum()

    assert peak_over_argument(eddy.grad(leapfrog), np.full(2048, 0.5)) < 60


def test_values_under_a_branch_need_no_list():
    def f(x):
        total = x.sum()
        if total > 0:
            x = np.cumsum(x) * np.sin(total)
            if x[0] > 0:
                x = x * (x @ x)
        return (x * x).sum()

    gradient = eddy.jit(eddy.grad(f), engine="native")
    steps = 1e-6 * np.eye(3)
    for x in np.array([[0.3, 0.2, 0.4], [-0.3, 0.5, 0.4], [-1.0, 0.2, 0.4]]):
        slopes = [(f(x + step) - f(x - step)) / 2e-6 for step in steps]
        np.testing.assert_allclose(gradient(x), slopes, rtol=1e-6)
    assert gradient.peak_bytes <= 128  # the result, and no lists


def test_what_only_a_rare_branch_needs_is_taped_only_there():
    def f(x):
        weight, total = 1.0, 0.0
        for i in range(100_000):
            if i % 25_000 == 0:
                total += weight * x[0]
            weight += 1
        return total

    gradient = eddy.jit(eddy.grad(f), engine="native")
    assert_same(gradient(np.ones(1)), np.array([150_004.0]))
    assert gradient.peak_bytes < 200_000  # a byte for each trip's condition


def test_a_zero_factor_stays_zero_in_scalar_code():
    gradient = eddy.grad(lambda x, y, z: x * y * z)
    native, vm = (eddy.jit(gradient, engine=engine) for engine in ("native", "vm"))
    values = np.array([0.0, -0.0, 3.0, -1e-200, 1e-200, np.inf, np.nan])
    for y in values:
        for z in values:
            got, want = native(values[2], y, z), vm(values[2], y, z)
            assert str(got) == str(want)
            assert got == 0 or (y != 0 and z != 0)
