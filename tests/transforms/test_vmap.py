"""vmap against a Python loop, on the path that batches and on the one that loops."""

import dataclasses
import inspect
import re

import numpy as np
import pytest

import eddy

rng = np.random.default_rng(0)
W, X = rng.normal(size=(4, 3)), rng.normal(size=(6, 3))
LABELS = rng.integers(4, size=6)


@pytest.fixture(autouse=True)
def on_the_vm(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")


def by_loop(function, *batches):
    return np.array([function(*item) for item in zip(*batches, strict=True)])


def halvings(x):
    trail = []
    while abs(x).max() > 0.01:
        x = x / 2
        trail.append(x.sum())
    return len(trail) + sum(trail)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def recovers(x):
    try:
        return W[int(x[0] * 6)].sum() * x[1]
    except IndexError:
        return x[2]


def stores(x):
    y = W @ x
    y[1:] += y[:-1]
    y[y.argmax()] *= 2
    return np.sort(y).cumsum()


def diverges(x):
    y = np.tanh(W @ x)
    return y * halvings(y) if y[0] > 0 else -y


def collects(x):
    items = [(W @ x)[i] * i for i in range(len(W))]
    return np.array(items) + np.linalg.solve(W @ W.T + np.eye(4), W @ x)


FUNCTIONS = [halvings, recovers, stores, diverges, collects, lambda x: np.fft.fft(W @ x).imag]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_it_is_the_loop(function):
    np.testing.assert_allclose(eddy.vmap(function)(X), by_loop(function, X), atol=1e-12)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_it_composes_with_derivatives_in_either_order(function):
    def loss(x):
        return np.sum(np.sin(function(x)))

    expected = by_loop(eddy.grad(loss), X)
    for found in (
        eddy.vmap(eddy.grad(loss))(X),
        eddy.vmap(eddy.jacfwd(loss))(X),
        eddy.grad(lambda xs: eddy.vmap(loss)(xs).sum())(X),
        eddy.jacfwd(lambda xs: eddy.vmap(loss)(xs).sum())(X),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-10)


def test_natively_with_enough_items_for_threads():
    def all_three(xs):
        return eddy.vmap(halvings)(xs), eddy.vmap(eddy.grad(halvings))(xs), eddy.vmap(stores)(xs)

    xs = rng.normal(size=(5000, 3))
    found = eddy.jit(all_three, engine="native")(xs)
    for got, function in zip(found, (halvings, eddy.grad(halvings), stores), strict=True):
        np.testing.assert_allclose(got[::97], by_loop(function, xs[::97]), atol=1e-12)


def test_recursion():
    np.testing.assert_array_equal(eddy.vmap(fibonacci)(np.arange(8)), [0, 1, 1, 2, 3, 5, 8, 13])


def test_a_batch_of_products_is_one_product():
    text = str(eddy.vmap(lambda w, x: np.tanh(w @ x), (None, 0)).program(W, X))
    assert (text.count("matmul"), text.count("while")) == (1, 0)


def test_gradients_for_each_example_with_labels():
    def loss(w, x, label):
        scores = w @ np.tanh(w.T @ (w @ x))
        return np.log(np.exp(scores).sum()) - scores[label]

    found = eddy.vmap(eddy.grad(loss), (None, 0, 0))(W, X, LABELS)
    expected = [eddy.grad(loss)(W, x, label) for x, label in zip(X, LABELS, strict=True)]
    np.testing.assert_allclose(found, expected, atol=1e-12)


@dataclasses.dataclass
class Pair:
    left: object
    right: object


def test_axes_over_nests():
    def function(pair, table, *, scale):
        return {
            "sum": pair.left + pair.right,
            "both": (table["a"] * scale, None),
            "same": table["b"],
        }

    axes = (Pair(-1, None), {"b": None, "a": 0}), {"sum": 1, "both": 0, "same": None}
    found = eddy.vmap(function, *axes)(Pair(X.T, X[0]), {"a": X, "b": W}, scale=LABELS)
    np.testing.assert_array_equal(found["sum"], (X + X[0]).T)
    np.testing.assert_array_equal(found["both"][0], X * LABELS[:, None])
    np.testing.assert_array_equal(found["same"], W)
    assert found["both"][1] is None


def test_it_nests():
    pairwise = eddy.vmap(eddy.vmap(lambda a, b: halvings(a - b), (None, 0)), (0, None))
    np.testing.assert_allclose(pairwise(X, W), [[halvings(a - b) for b in W] for a in X])


def test_items_store_and_draw_in_order():
    def function(row, generator):
        row += generator.normal()
        return (W @ row)[0]

    own, other = X.copy(), X.copy()
    generator = np.random.default_rng(1)
    expected = [function(row, generator) for row in other]
    np.testing.assert_allclose(
        eddy.vmap(function, (0, None))(own, np.random.default_rng(1)), expected
    )
    np.testing.assert_array_equal(own, other)


def test_the_first_item_that_fails_raises():
    def function(x):
        y = W @ x
        if x[0] == X[4, 0]:
            raise KeyError("later")
        if x[0] == X[2, 0]:
            raise ValueError("earlier")
        return y

    with pytest.raises(ValueError, match="earlier"):
        eddy.vmap(function)(X)


def test_no_items():
    first, second = eddy.vmap(lambda x: (W @ x, halvings(x)))(X[:0])
    assert (first.shape, second.shape) == ((0, 4), (0,))


def test_a_list_whose_length_the_run_decides():
    def powers(x, count):
        return [x**k for k in range(count)]

    found = eddy.vmap(powers, (0, None))(X, 3)
    np.testing.assert_allclose(found, powers(X, 3))


@pytest.mark.parametrize(
    ("function", "axes", "args", "message"),
    [
        (
            lambda n: {"r": np.ones(n)},
            (),
            (LABELS[:0:-1] + np.arange(5) * 4,),
            "result['r'] has size",
        ),
        (np.add, (), (X, W), "6 items of args[0], but 4 of args[1]"),
        (np.add, (), (X, 2.0), "args[1] is of type float"),
        (np.add, ((0,),), (X, X), "in_axes has the parts [0] for args"),
        (np.sin, (2,), (X,), "axis 2 for args[0]"),
        (np.sin, (None,), (X,), "needs an argument to map"),
        (np.sin, (0, None), (X,), "differs between items"),
    ],
)
def test_misuse(function, axes, args, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        eddy.vmap(function, *axes)(*args)


def test_a_result_whose_rank_depends_on_the_path_is_refused():
    def function(x):
        return x if x[0] > 0 else x[0]

    with pytest.raises(eddy.TranslationError, match="depend on the path") as refusal:
        eddy.vmap(function)(X)
    assert refusal.value.lineno == inspect.getsourcelines(function)[1]


def test_the_first_item_raises_though_another_would_on_an_earlier_trip():
    def function(x, limit):
        for trip in range(9):
            x = W.T @ (W @ x)
            if trip == limit:
                raise ValueError(f"at trip {trip}")
        return x

    with pytest.raises(ValueError, match="at trip 5"):
        eddy.vmap(function)(X[:2], np.array([5, 0]))


def test_numbers_of_unlike_types_keep_their_values():
    x = np.float32([1, -1])
    assert eddy.vmap(lambda x: x if x > 0 else 0.1)(x).tolist() == [1, 0.1]
    assert eddy.vmap(lambda x: max(x, 0))(x).dtype == np.float32


def spins(state, turns):
    rotation = np.array([[0.6, -0.8], [0.8, 0.6]])
    for _ in range(turns):
        state = np.concatenate([rotation @ state[1:], state[:1] + state.max() / 4])
        if state.sum() > 1:
            state = state / np.sqrt(np.sum(state**2))
    return state


def orbits(state, turns):
    while turns > 0:
        step = np.zeros(3)
        step[1:] = state[:2] - state[1:]
        state = np.concatenate([np.sin(state[1:]), state[:1]]) + step.max() * step / 8
        turns -= 1 + (np.outer(state, state).T.sum(0)[1] > 0)
    return state


@pytest.mark.parametrize("function", [spins, orbits])
def test_small_arrays_in_lanes(function):
    states, turns = rng.normal(size=(70, 3)), rng.integers(9, size=70)
    batched = eddy.jit(eddy.vmap(function), engine="native")
    np.testing.assert_allclose(batched(states, turns), by_loop(function, states, turns))
    assert "in lanes" in str(batched.explain(states, turns))
