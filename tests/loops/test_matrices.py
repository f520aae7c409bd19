"""Products, decompositions and short loops that passes and kernels compute in a cheaper way."""

import numpy as np
import pytest

import eddy
from compare import peak_bytes, same_as_python


def whole_numbers(*shapes, dtype=float):
    """Their sums of products are exact in any order."""
    rng = np.random.default_rng(0)
    return tuple(rng.integers(-2, 3, shape).astype(dtype) for shape in shapes)


def from_both_sides(a, x, y):
    backwards = y[::-1]
    return a @ x, a.T @ backwards


def chained(a, x, y):
    return a.T @ (a @ x), y[0]


def with_stores_between(a, x, y):
    y += a @ x
    x += y @ a  # needs all of the first
    first = x @ a.T
    a[0] = 1
    return first, y @ a


def chained_the_other_way(a, x, y):
    return a @ (y @ a), x[0]


def chained_through_a_store(a, x, y):
    t = a @ x
    t[0] = y[0]
    return t @ a


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(9001, 33), (35, 8203)])
@pytest.mark.parametrize("function", [from_both_sides, chained])
def test_two_products_share_a_pass(function, shape, dtype, monkeypatch, capfd):
    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")  # so the VM does it too
    monkeypatch.setenv("EDDY_DEBUG", "optimized")
    same_as_python(function, whole_numbers(shape, shape[1], shape[0], dtype=dtype), engine="vm")
    assert "matvecs" in capfd.readouterr().err


@pytest.mark.parametrize(
    "function", [chained, with_stores_between, chained_the_other_way, chained_through_a_store]
)
def test_products_keep_their_order(function):
    same_as_python(function, whole_numbers((402, 331), 331, 402), engine="native")


def test_a_matrix_that_only_multiplies_a_vector_has_no_memory():
    def scaled(a, x, y):
        return 2 * a @ x, y @ (a + 1), (a * a).T @ y

    arguments = whole_numbers((402, 331), 331, 402)
    compiled = same_as_python(scaled, arguments, engine="native")
    assert peak_bytes(compiled, *arguments, engine="native") < arguments[0].nbytes / 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_matrix_times_its_transpose(dtype):
    def products(a):
        return a.T @ a, a[:300] @ a[:300].T, a[:, 1:].T @ a[:, :-1], a[:170, :170] @ a[:170, :170]

    shapes = (350, 333), (4200, 171)
    same_as_python(products, *(whole_numbers(shape, dtype=dtype) for shape in shapes), engine="vm")


def test_values_without_vectors(monkeypatch, capfd):
    def spectra(a):
        return np.linalg.eigvalsh(a @ a.mT), np.linalg.svd(a, compute_uv=False)

    monkeypatch.setenv("EDDY_DEBUG", "optimized")
    rng = np.random.default_rng(0)
    same_as_python(spectra, *[(rng.normal(size=shape),) for shape in [(2, 5, 9), (40, 60)]])
    text = capfd.readouterr().err
    assert "= eigvalsh" in text
    assert "= svdvals" in text


def test_horners_rule_takes_one_pass():
    p, x = np.random.default_rng(0).normal(size=(2, 50000))
    x[:3] = np.inf, np.nan, -0.0
    compiled = eddy.jit(lambda p, x: np.polyval(p, x), engine="native")
    for count in (9, 70):
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(compiled(p[:count], x), np.polyval(p[:count], x))
    assert peak_bytes(compiled, p[:9], x, engine="native") < 1.5 * x.nbytes


def indices_that_change(x, index):
    early = x[index + 1]
    index[:] = index[::-1] - 1
    x[index % 4] = 5
    index += x[index].astype(np.int32)
    x[index + 9]  # only checked
    index[:] = 0
    return early * 2


def test_computed_indices_are_checked_and_read_in_time():
    x = np.arange(20.0) % 3
    indices = [np.arange(n, dtype=np.int32) % most for n, most in [(3000, 4), (7, 5), (9, 9)]]
    same_as_python(indices_that_change, *[(x, index) for index in indices], engine="native")


def test_a_stencil_of_a_stencil_has_no_memory():
    def fluxes(a):
        flux = np.where(a[1:] > a[:-1], a[1:] * 2 - a[:-1], a[1:] * a[:-1] - 1) * 3
        return flux[1:] - flux[:-1]

    (a,) = whole_numbers((800, 800))
    compiled = same_as_python(fluxes, (a,), engine="native")
    assert peak_bytes(compiled, a, engine="native") < 1.5 * a.nbytes
