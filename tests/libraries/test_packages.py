"""The Python of other packages is compiled as the user's is: SciPy's, NumPy's and Python's own."""

import colorsys
import itertools
import statistics
import sys
import types

import numpy as np
import pytest

import eddy
from compare import same_as_python
from eddy.staging.model import inlining

optimize, integrate, solvers = (
    pytest.importorskip(f"scipy.{name}") for name in ("optimize", "integrate", "sparse.linalg")
)
RNG = np.random.default_rng(0)


def bowl(x):
    return np.sum((x - 1.0) ** 2 * np.arange(1, len(x) + 1)) + 0.1 * np.sum(x**4)


def lotka(t, y):
    return np.array([1.5 * y[0] - y[0] * y[1], y[0] * y[1] - 3 * y[1]])


def cubic(x, c):
    return x**3 - c


def agrees(function, *calls):
    return same_as_python(function, *calls, engine="vm", promoted=True)


def test_nelder_mead():
    calls = [(RNG.normal(size=size),) for size in (2, 3)]
    agrees(lambda x: optimize.minimize(bowl, x, method="Nelder-Mead"), *calls)


def test_conjugate_gradients():
    a = RNG.normal(size=(5, 5))
    agrees(solvers.cg, (a @ a.T + 5 * np.eye(5), RNG.normal(size=5)))


def test_solve_ivp():
    calls = [(np.array([1.0, 2.0]),), (np.array([np.nan, 2.0]),)]
    agrees(lambda y: integrate.solve_ivp(lotka, (0.0, 2.0), y, t_eval=np.linspace(0, 2, 5)), *calls)


def test_scalar_solvers():
    agrees(lambda c: optimize.newton(cubic, 1.0, args=(c,)), (2.0,), (5.0,))
    agrees(lambda c: optimize.fminbound(lambda x: (x - c) ** 2, -3, 3), (0.5,))


def test_numpy_and_the_standard_library_where_eddy_has_no_spelling():
    def mixed(x):
        return np.asarray_chkfinite(x), np.nan_to_num(x), colorsys.rgb_to_hsv(*x[:3].tolist())

    agrees(mixed, (RNG.random(4),), (np.array([1.0, np.inf, 0.0]),))


def test_a_refusal_within_the_standard_library_names_the_call():
    with pytest.raises(eddy.TranslationError, match="statistics.mean") as caught:
        eddy.jit(lambda x: statistics.mean(x.tolist()))(np.ones(3))
    assert caught.value.filename == __file__


@pytest.fixture
def numba(monkeypatch):
    """As much of Numba as eddy looks at, since the real one is no dependency of the tests."""
    module = types.ModuleType("numba")
    members = {"__module__": "numba.core.registry", "__call__": lambda self, *a: self.py_func(*a)}
    dispatcher = type("CPUDispatcher", (), members)

    def njit(function):
        made = dispatcher()
        made.py_func = function
        return made

    module.njit = njit
    module.prange = type("prange", (), {"__module__": "numba", "__new__": lambda _, *a: range(*a)})
    monkeypatch.setitem(sys.modules, "numba", module)
    return module


def overloaded_elsewhere(x):
    """Numba would compile something else for this."""


def test_numba_functions(numba):
    @numba.njit
    def total(x):
        s = 0.0
        for i in numba.prange(len(x)):
            s += x[i]
        return s

    agrees(lambda x: total(x) + 1, (np.arange(4.0),))
    uses_stub = numba.njit(lambda x: overloaded_elsewhere(x))
    with pytest.raises(eddy.TranslationError, match="no Python of its own"):
        eddy.jit(lambda x: uses_stub(x))(1)


def test_options_for_other_kinds_of_arrays():
    agrees(lambda x: (np.asarray(x, device="cpu"), np.array(x, subok=True)), (np.ones(2),))


def test_polynomial_classes():
    def evaluate(c, x):
        return np.poly1d(c)(x), np.polynomial.Polynomial(c).deriv()(x)

    agrees(evaluate, (RNG.random(4), RNG.random(3)))


def test_groupby():
    def runs(x):
        return [(key, sum(group)) for key, group in itertools.groupby(x)]

    agrees(runs, (np.array([1, 1, 2, 1, 3, 3]),), (np.zeros(0, int),))

    def changing(x):
        for _ in itertools.groupby(x):
            x[-1] = 0

    with pytest.raises(eddy.TranslationError, match="changes while it is read"):
        eddy.jit(changing, engine="vm")(np.array([1, 2, 2]))


def test_strides_serve_only_as_strided():
    as_strided = np.lib.stride_tricks.as_strided
    for use in (
        lambda x: x.strides,
        lambda x: x.strides[0] == 8,
        lambda x: x.strides[0] + x,
        lambda x: np.array(x.strides),
        lambda x: as_strided(x, (3, 3), x.strides * 2),
        lambda x: as_strided(x, (2, 2), x.strides * 2).fill(0),
    ):
        with pytest.raises(eddy.TranslationError):
            eddy.jit(use, engine="vm")(np.ones(4))


@np.errstate(divide="raise", over="ignore")
def quotient(a, b):
    return a / b


def test_errstate_that_raises():
    def attempt(a, b):
        with np.errstate(over="raise", invalid="raise"):
            try:
                return np.sqrt(a * b), quotient(a, b), float(a) * 1e308
            except FloatingPointError:
                return None

    values = np.array([0.0, 4.0, -1.0, 1e300, np.inf, np.nan])
    agrees(attempt, *itertools.product(values, values))
    agrees(quotient, (values, values + 2), (values, values + 1))


def test_a_handler_that_would_add_an_axis_on_each_trip_is_refused_when_it_runs():
    def settle(x, y, trips):
        for _ in range(trips):
            try:
                x = x + y
            except ValueError:
                x = np.array([x])
        return x

    compiled = agrees(settle, (np.ones(2), np.ones(2), 3))
    with pytest.raises(eddy.TranslationError, match="could grow"):
        compiled(np.ones(2), np.ones(3), 3)


def test_a_package_may_read_a_clock_that_it_does_not_use(tmp_path):
    (path := tmp_path / "site-packages" / "timed.py").parent.mkdir()
    path.write_text(
        "import time\n"
        "def double(x, verbose):\n"
        "    start = time.time()\n"
        "    took = time.time() - start\n"
        "    return 2 * x + took if verbose else 2 * x\n"
    )
    exec(compile(path.read_text(), str(path), "exec"), timed := {})  # noqa: S102
    compiled = agrees(timed["double"], (1.0, False))
    with pytest.raises(eddy.TranslationError, match="time.time"):
        compiled(1.0, True)


def test_the_work_on_a_package_is_bounded(monkeypatch):
    monkeypatch.setattr(inlining, "_MOST_FOR_PACKAGES", 50)
    with pytest.raises(eddy.TranslationError, match="takes too long"):
        eddy.jit(lambda x: optimize.fmin(bowl, x), engine="vm")(np.ones(2))


def test_a_list_that_is_wrongly_guessed_to_grow():
    def sizes(count):
        return [2 for _ in range(count)]

    def shapes(n):
        return len(sizes(n)), len(sizes(n + 1)), np.zeros(tuple(sizes(2))), sizes(1)

    agrees(shapes, (0,), (3,))


def test_kernel_density():
    kde = pytest.importorskip("scipy.stats").gaussian_kde
    data, points = RNG.normal(size=(2, 20)), RNG.normal(size=(2, 5))
    agrees(lambda x, p: kde(x)(p), (data[0], points[0]))
    fitted = kde(data, weights=RNG.random(20))
    calls = [(points,), (points[:, 0],), (points.T,)]
    agrees(lambda p: (fitted.pdf(p), fitted.logpdf(p)), *calls)


def test_welch():
    signal = pytest.importorskip("scipy.signal")
    agrees(lambda x: signal.welch(x, nperseg=16), (RNG.normal(size=50),))
