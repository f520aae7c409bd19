"""jvp and Jacobians: their nests, their memory, their programs, and what is staged only once."""

import dataclasses
import gc
import re

import numpy as np
import pytest

import eddy

rng = np.random.default_rng(0)
W, X = rng.normal(size=(4, 3)), rng.normal(size=3)
KINDS = [eddy.jacfwd, eddy.jacrev, eddy.jacobian]


@pytest.fixture(autouse=True)
def on_the_vm(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")


@pytest.mark.parametrize("kind", KINDS)
def test_the_nest_of_the_result_is_outside(kind):
    def function(pair, count, scale):
        return {"y": pair[0] @ pair[1] * scale, "n": count, "z": scale * 1j}, count + 1

    found, other = kind(function, (0, 2), has_aux=True)((W, X), 3, 2.0)
    (by_matrix, by_vector), by_scale = found["y"]
    np.testing.assert_allclose(by_matrix, np.eye(4)[:, :, None] * X * 2)
    np.testing.assert_allclose(by_vector, W * 2)
    np.testing.assert_allclose(by_scale, W @ X)
    assert (found["n"], found["z"][1], other) == (None, 1j, 4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(5, 2), (2, 5), (0, 2), (2, 0)])
def test_the_function_runs_once(kind, shape, capfd):
    def function(x, generator):
        print("called")
        return generator.normal(size=shape) @ x

    found = kind(function)(np.ones(shape[1]), np.random.default_rng(2))
    np.testing.assert_array_equal(found, np.random.default_rng(2).normal(size=shape), strict=True)
    assert capfd.readouterr().out == "called\n"


def powers(x):
    found = [x]
    while found[-1] > 0.1:
        found.append(found[-1] * x)
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_a_list_whose_length_the_run_decides(kind):
    assert kind(powers)(0.5) == eddy.jvp(powers, (0.5,), (1.0,))[1] == [1, 1, 0.75, 0.5]


def test_complex_tangents():
    z, towards = X + 1j, X[::-1] - 2j
    _, (each, scalar) = eddy.jvp(lambda z, s: (np.exp(z) * s, s * s), (z, 2j), (towards, 1 + 0j))
    np.testing.assert_allclose(each, np.exp(z) * (towards * 2j + 1))
    assert scalar == 4j


def test_a_store_reaches_the_argument_and_not_the_tangent():
    def doubled(x):
        x *= 2
        return x

    x, towards = X.copy(), np.ones(3)
    np.testing.assert_array_equal(eddy.jvp(doubled, (x,), (towards,))[1], [2, 2, 2])
    np.testing.assert_array_equal([x, towards], [X * 2, np.ones(3)])


def settle(x, trips):
    y = np.zeros(2)
    for _ in range(trips):
        y = 0.5 * y + x[:2] * x[2]
    return y


def test_memory_is_flat_over_ten_million_trips():
    jacobian, peaks = eddy.jit(eddy.jacfwd(settle), engine="native"), []
    for trips in (100, 10_000_000):
        found = jacobian(X, trips)
        np.testing.assert_allclose(found, 2 * np.array([[X[2], 0, X[0]], [0, X[2], X[1]]]))
        peaks.append(jacobian.peak_bytes)
    assert peaks[1] <= peaks[0] < 10_000


@pytest.mark.parametrize("kind", [*KINDS, eddy.hessian])
def test_a_program_is_saved_for_any_size(kind, tmp_path):
    function = kind(settle)
    function.program(X, 5).save(tmp_path / "saved.eddy")
    longer = np.arange(5.0)
    np.testing.assert_array_equal(
        eddy.load(tmp_path / "saved.eddy")(longer, 7), function(longer, 7)
    )


@pytest.mark.parametrize("outer", [eddy.jacfwd, eddy.jacrev])
@pytest.mark.parametrize("inner", [eddy.jacfwd, eddy.jacrev])
@pytest.mark.parametrize(
    ("function", "bend"),
    [
        (lambda x: np.sum(np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))), 0.25),
        (lambda x: np.cos(abs(x)).sum(), -1),
        (lambda x: np.cos(np.linalg.norm(x)), -1),
    ],
)
def test_a_curvature_that_is_a_limit_is_not_taken_for_zero(outer, inner, function, bend):
    found = np.diag(outer(inner(function))(np.zeros(2)))
    assert np.isnan(found).all() or np.allclose(found, bend)


def test_hessians_at_zero():
    zeros = np.zeros(3)
    np.testing.assert_allclose(
        eddy.hessian(lambda x: np.logaddexp(0, W @ x).sum())(zeros), W.T @ W / 4
    )
    np.testing.assert_allclose(eddy.hessian(lambda x: np.linalg.norm(x) ** 2)(zeros), 2 * np.eye(3))
    masked = eddy.hessian(lambda x: np.where(x > 0, np.sqrt(x), 0).sum())(np.array([0.0, 1]))
    np.testing.assert_array_equal(masked, [[0, 0], [0, -0.25]])


def test_repeated_eigenvalues_are_refused():
    with pytest.raises(eddy.TranslationError, match="repeat or vanish"):
        eddy.jacfwd(lambda a: np.linalg.eigh(a)[1])(np.eye(2))


@dataclasses.dataclass
class Layer:
    weights: np.ndarray
    mask: np.ndarray
    depth: int
    activation: object


def output_of(layers):
    (layer,) = layers
    return (layer.activation(layer.weights) * layer.mask).sum() * layer.depth


@pytest.mark.parametrize("kind", [eddy.grad, *KINDS])
def test_what_is_no_float_gets_none(kind):
    (found,) = kind(output_of)([Layer(X, X > 0, 2, np.sin)])
    np.testing.assert_allclose(found.weights, 2 * np.cos(X) * (X > 0))
    assert (found.mask, found.depth, found.activation) == (None, None, None)


@pytest.mark.parametrize(
    ("tangent", "error", "message"),
    [
        (Layer(W, None, None, None), ValueError, "tangents[0][0].weights does not have the shape"),
        (Layer(None, None, None, None), TypeError, "tangents[0][0].weights must be nested"),
        ({"weights": X}, TypeError, "tangents[0][0].mask is missing"),
    ],
)
def test_an_error_names_the_field(tangent, error, message):
    with pytest.raises(error, match=re.escape(message)):
        eddy.jvp(output_of, ([Layer(X, X > 0, 2, np.sin)],), ([tangent],))


class Scaler:
    def __init__(self, factors):
        self.factors = factors

    def loss(self, x):
        return (x * x * self.factors).sum()


def test_a_loop_in_python_stages_nothing_again(monkeypatch):
    def step(scale, factors):
        def loss(x):
            return (x * x * factors).sum() * scale

        pullback = eddy.vjp(loss, X)[1]
        for found in (
            eddy.grad(loss)(X),
            eddy.grad(Scaler(factors * scale).loss)(X),
            eddy.vmap(eddy.grad(loss))(X[None])[0],
            [eddy.jvp(loss, (X,), (unit,))[1] for unit in np.eye(3)],
        ):
            np.testing.assert_allclose(found, 2 * X * factors * scale)
        return pullback

    pullbacks = [step(float(i), W[i]) for i in range(2)]
    monkeypatch.setattr("eddy.api.jit.stage_function", None)
    pullbacks += [step(float(i), W[i]) for i in range(2, 4)]
    for i, pullback in enumerate(pullbacks):
        np.testing.assert_allclose(pullback(1.0)[0], 2 * X * W[i] * i)


def test_a_pullback_keeps_what_shared_memory():
    buffer = np.arange(3.0)
    view = buffer[1:]

    def function(w, count):
        buffer[1] = 10
        return w * view * count

    assert eddy.vjp(function, 2.0, 1)[1](np.array([1.0, 0])) == (10, None)
    np.testing.assert_allclose(eddy.vjp(np.sin, X)[1](np.ones(3))[0], np.cos(X))


def test_a_later_overload_reaches_shared_code():
    def original(x):
        return x * 2

    def loss(x):
        return original(x)

    assert eddy.grad(loss)(1.0) == 2
    gc.collect()
    eddy.overload(original)(lambda x: x * 3)
    assert eddy.grad(loss)(1.0) == 3
