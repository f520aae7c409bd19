"""custom_vjp: the rule replaces the derivative of the path, wherever the call stands."""

import functools

import numpy as np
import pytest

import eddy

POINTS = np.array([1.0, 4, 9])


@pytest.fixture(autouse=True)
def on_the_vm(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")


def by_bisection(a):
    low, high = 0.0, 10.0
    while high - low > 1e-13:
        middle = (low + high) / 2
        low, high = (middle, high) if middle * middle < a else (low, middle)
    return low


def by_callback(a):
    return eddy.callback(np.sqrt, a, result=np.float64(0))


def with_rule(function):
    root = eddy.custom_vjp(function)
    root.defvjp(lambda a: (found := root(a), found), lambda found, g: (g / (2 * found),))
    return root


@pytest.mark.parametrize("function", [by_bisection, by_callback])
def test_each_transform_follows_the_rule(function):
    root = with_rule(function)

    def in_a_loop(a):
        while a > 1.5:
            a = root(a)
        return a

    assert root(4.0) == eddy.jit(root)(4.0) == pytest.approx(2)
    assert eddy.grad(in_a_loop)(16.0) == pytest.approx(16 ** (-7 / 8) / 8)
    assert eddy.grad(eddy.checkpoint(root))(4.0) == eddy.jacfwd(root)(4.0) == pytest.approx(1 / 4)
    for found in (eddy.vmap(eddy.grad(root)), eddy.grad(lambda a: eddy.vmap(root)(a).sum())):
        np.testing.assert_allclose(found(POINTS), 0.5 / np.sqrt(POINTS))
    for second in (eddy.grad(eddy.grad(root)), eddy.hessian(root), eddy.grad(eddy.jacfwd(root))):
        assert second(4.0) == pytest.approx(-1 / 32)


def test_natively():
    gradient = eddy.jit(eddy.vmap(eddy.grad(with_rule(by_bisection))), engine="native")
    np.testing.assert_allclose(gradient(POINTS), 0.5 / np.sqrt(POINTS))


@functools.partial(eddy.custom_vjp, nondiff_argnums=(0,))
def fixed_point(step, a, x, tolerance=1e-13):
    while np.abs((following := step(a, x)) - x).max() > tolerance:
        x = following
    return x


def fixed_point_fwd(step, a, x, tolerance):
    x = fixed_point(step, a, x, tolerance)
    return x, (a, x)


def fixed_point_bwd(step, residuals, g):
    _, pullback = eddy.vjp(step, *residuals)
    u = g
    while np.abs((following := g + pullback(u)[1]) - u).max() > 1e-13:
        u = following
    return pullback(u)[0], None, None


fixed_point.defvjp(fixed_point_fwd, fixed_point_bwd)


@pytest.mark.parametrize("kind", [eddy.jacrev, eddy.jacfwd])
def test_a_fixed_point_that_starts_at_its_answer(kind):
    def root(a):
        return fixed_point(lambda a, x: x + 0.1 * (a["a"] - x * x), a, x=np.sqrt(POINTS))

    np.testing.assert_allclose(kind(root)({"a": POINTS})["a"], np.diag(0.5 / np.sqrt(POINTS)))


def test_a_rule_that_is_made_in_compiled_code():
    def loss(x, limit):
        clipped = eddy.custom_vjp(lambda x: x)
        clipped.defvjp(lambda x: (x, None), lambda _, g: (np.clip(g, -limit, limit),))
        return (clipped(x) ** 2).sum()

    np.testing.assert_array_equal(eddy.grad(loss)(POINTS, 5.0), [2, 5, 5])


def reads_a_closure(a):
    return fixed_point(lambda _, x: (x + a / x) / 2, 0.0, POINTS).sum()


def stores_to_its_argument(a):
    def doubled(x):
        x *= 2
        return x

    own = eddy.custom_vjp(doubled)
    own.defvjp(lambda x: (doubled(x), None), lambda _, g: (g,))
    return own(a * POINTS).sum()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (reads_a_closure, "no argument of the rule"),
        (stores_to_its_argument, "is stored to"),
        (eddy.custom_vjp(np.sin), "no rule yet"),
        (by_callback, "custom_vjp"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(eddy.TranslationError, match=message):
        eddy.grad(function)(4.0)


def test_a_program_does_not_lose_its_rule_in_silence(tmp_path):
    root = with_rule(by_bisection)
    for function, value in [(eddy.jit(root), 2), (eddy.grad(root), 1 / 4)]:
        function.program(4.0).save(tmp_path / "root.eddy")
        loaded = eddy.load(tmp_path / "root.eddy")
        assert loaded(4.0) == pytest.approx(value)
        with pytest.raises(eddy.TranslationError, match="without its custom rule"):
            eddy.grad(loaded)(4.0)


@pytest.mark.parametrize(
    ("bwd", "error", "message"),
    [
        (lambda _, g: g, TypeError, "a tuple of 1 cotangents"),
        (lambda _, g: (g[:2],), ValueError, "shape of its argument"),
    ],
)
def test_a_rule_must_fit(bwd, error, message):
    own = eddy.custom_vjp(np.sin)
    own.defvjp(lambda x: (np.sin(x), None), bwd)
    with pytest.raises(error, match=message):
        eddy.grad(lambda x: own(x).sum())(POINTS)


def test_a_function_that_returns_its_argument():
    clipped = eddy.custom_vjp(lambda x: x)
    clipped.defvjp(lambda x: (clipped(x), None), lambda _, g: (np.clip(g, -5, 5),))
    np.testing.assert_array_equal(eddy.grad(lambda x: (clipped(x) ** 2).sum())(POINTS), [2, 5, 5])


def test_a_rule_may_change_its_residuals_and_nothing_older():
    def uses_up(found, g):
        found *= g
        return (found,)

    own, generator = eddy.custom_vjp(np.exp), np.random.default_rng(0)
    own.defvjp(lambda x: (np.exp(x), np.exp(x)), uses_up)
    np.testing.assert_allclose(eddy.jacrev(own)(POINTS), np.diag(np.exp(POINTS)))
    own.defvjp(lambda x: (np.exp(x), None), lambda _, g: (g * generator.normal(),))
    with pytest.raises(eddy.TranslationError, match="older than the call"):
        eddy.jacrev(own)(POINTS)


def test_a_pullback_repeats_only_a_callback_that_has_a_rule():
    assert eddy.vjp(with_rule(by_callback), 4.0)[1](1.0) == (1 / 4,)
    with pytest.raises(eddy.TranslationError, match="make this callback again"):
        eddy.vjp(lambda w: w * float(by_callback(4.0)), 1.0)
