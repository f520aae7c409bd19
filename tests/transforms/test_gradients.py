"""grad, value_and_grad, vjp, stop_gradient and checkpoint as a user meets them."""

import collections
import dataclasses
import inspect
import pickle
from typing import NamedTuple

import numpy as np
import pytest

import eddy
from compare import assert_same, peak_bytes

X = np.array([0.5, -1.0, 2.0])


@pytest.fixture(autouse=True)
def on_the_vm(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")


def cubes(x, factor=1.0):
    return factor * np.sum(x**3)


def doubled_until(x, limit):
    while abs(x) < limit:
        x = x * x
    return x


def test_argnums():
    assert_same(eddy.grad(cubes)(X), 3 * X**2)
    assert_same(eddy.grad(cubes)(X, factor=2.0), 6 * X**2)
    assert eddy.grad(cubes, -1)(X, 2.0) == 7.125
    assert_same(eddy.grad(cubes, (1, 0))(X, 2.0), (7.125, 6 * X**2))
    assert_same(eddy.value_and_grad(cubes)(X), (np.float64(7.125), 3 * X**2))


def test_has_aux():
    def with_more(x):
        return cubes(x), {"count": (x > 0).sum(), "x": x, "name": "cubes"}

    more = {"count": np.int64(2), "x": X, "name": "cubes"}
    assert_same(eddy.grad(with_more, has_aux=True)(X), (3 * X**2, more))
    assert_same(
        eddy.value_and_grad(with_more, has_aux=True)(X), ((np.float64(7.125), more), 3 * X**2)
    )


@pytest.mark.parametrize("x", [1.5, np.float32(1.5), np.float64(1.5), np.array(1.5, np.float32)])
def test_a_gradient_has_the_type_of_its_argument(x):
    got = eddy.grad(doubled_until)(x, 5)
    assert (type(got), np.result_type(got), got) == (type(x), np.result_type(x), 13.5)


def test_gradients_are_new_arrays():
    first, second, unused = eddy.grad(lambda a, b, c: (a + b).sum(), (0, 1, 2))(X, X, X)
    first += 1
    assert_same((first, second, unused), (np.full(3, 2.0), np.ones(3), np.zeros(3)))


class Pair(NamedTuple):
    weights: np.ndarray
    bias: float | None


@dataclasses.dataclass
class Model:
    layers: list
    gains: dict

    def loss(self, x):
        for layer in self.layers:
            x = x * layer.weights + (layer.bias or 0)
        return x.sum() * self.gains["out"]

    @eddy.jit
    def compiled_loss(self, x):
        return self.loss(x)


def test_nests():
    model = Model([Pair(X, 1.0), Pair(2 * X, None)], {"out": 2.0})
    expected = Model([Pair(4 * X * X, 6.0), Pair(2 * (X * X + 1) * 1, None)], {"out": 17.25})
    assert_same(eddy.grad(Model.loss)(model, X), expected)


def test_methods():
    model = Model([Pair(X, 1.0)], {"out": 2.0})
    assert_same(eddy.grad(model.loss)(X), 2 * X)
    gradient = eddy.grad(model.compiled_loss)
    assert_same(gradient(X), 2 * X)
    model.gains["out"] = 3.0
    assert_same(gradient(X), 3 * X)


def test_lists_of_any_length():
    def horner(coefficients, x):
        total = 0.0
        while coefficients:
            total = total * x + coefficients.pop()
        return total

    gradient = eddy.grad(horner)
    assert gradient([1.0, 2.0], 3.0) == [1, 3]
    assert gradient([1.0, 2.0, 5.0], 2.0) == [1, 2, 4]
    assert gradient.compilations == 1


def test_a_list_of_arrays_indexed_at_run_time():
    gradient = eddy.grad(lambda rows, i: cubes(rows[i]))
    assert_same(gradient([X, 2 * X], 1), [np.zeros(3), 12 * X**2])


def test_composition():
    assert eddy.jit(eddy.grad(doubled_until))(1.5, 5) == 13.5
    assert eddy.grad(eddy.jit(doubled_until))(1.5, 5) == 13.5
    assert eddy.grad(eddy.grad(doubled_until))(1.5, 5) == 27
    assert eddy.grad(eddy.grad(eddy.grad(doubled_until)))(1.5, 5) == 36


def test_an_inner_gradient_is_not_confused_with_an_outer_one():
    assert eddy.grad(lambda x: x * eddy.grad(lambda y: x + y)(x))(3.0) == 1
    assert eddy.grad(lambda x: x * eddy.grad(lambda y: x * y)(x))(3.0) == 6


def test_a_training_loop_is_one_program():
    def fit(w, target):
        for step in range(1000):
            loss, gradient = eddy.value_and_grad(lambda v: np.sum((v - target) ** 2))(w)
            if loss < 1e-12:
                break
            w -= (0.4 if step < 3 else 0.1) * gradient
        return step

    compiled, plain = np.zeros(3), np.zeros(3)
    assert eddy.jit(fit)(compiled, X) == 47
    assert fit(plain, X) == 47
    np.testing.assert_allclose(compiled, X, atol=1e-6)


def test_a_gradient_saves_loads_and_pickles(tmp_path):
    gradient = eddy.grad(doubled_until)
    gradient.program(1.5, 2.0).save(tmp_path / "gradient.eddy")
    assert eddy.load(tmp_path / "gradient.eddy")(1.5, 5.0) == 13.5
    assert pickle.loads(pickle.dumps(gradient))(1.5, 5) == 13.5


def test_stores_reach_the_caller():
    def squares_in_place(x):
        x *= x
        return x.sum()

    x = X.copy()
    assert_same((eddy.grad(squares_in_place)(x), x), (2 * X, X * X))


def test_arguments_that_overlap_are_read_before_they_change():
    def spoils(x, data, alias):
        total = (x * data).sum()
        alias[:] = 0
        return total

    data = X.copy()
    assert_same(eddy.grad(spoils)(np.ones(3), data, data[::-1]), X)


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_a_gradient_through_arguments_that_overlap_is_refused(engine):
    def through(x, scratch, other):
        scratch[:] = x
        return other.sum()

    gradient, memory = eddy.jit(eddy.grad(through), engine=engine), np.zeros(6)
    assert_same(gradient(X, memory[:3], memory[3:]), np.zeros(3))
    with pytest.raises(eddy.TranslationError, match="overlaps another"):
        gradient(X, memory[:3], memory[2:5])


def test_stop_gradient():
    def half(x):
        stopped = eddy.stop_gradient({"x": x, "n": 2, "all": [v for v in x if v > 0]})
        stopped["x"][0] = x[0]
        return (x * stopped["x"]).sum() * stopped["n"] + sum(stopped["all"])

    assert_same(eddy.grad(half)(X), 2 * X * [2, 1, 1])
    assert eddy.jit(half)(X) == half(X)


def two_results(x, factor):
    return {"scaled": x * factor, "total": (x * x).sum(), "count": len(x)}


COTANGENT = {"total": 2.0, "scaled": np.array([1.0, 0, 3]), "count": None}
PULLED_BACK = (4 * X + [2, 0, 6], 6.5)


def test_vjp():
    result, pullback = eddy.vjp(two_results, X, 2.0)
    assert_same(result, two_results(X, 2.0))
    for _ in range(2):
        assert_same(pullback(COTANGENT), PULLED_BACK)
    compiled = eddy.jit(lambda x, cotangent: eddy.vjp(two_results, x, 2.0)[1](cotangent))
    assert_same(compiled(X, COTANGENT), PULLED_BACK)
    *_, more = eddy.vjp(lambda x: (x * 2, "more"), X, has_aux=True)
    assert more == "more"


@pytest.mark.parametrize("wrap", [lambda f: f, eddy.jit])
def test_a_pullback_sees_the_values_of_the_call(wrap):
    def pulled_late(x, weights):
        result, pullback = eddy.vjp(lambda v: np.exp(v) * weights * v, x)
        x[:] = weights[:] = result[:] = 0
        return pullback(np.ones(3))[0]

    assert_same(wrap(pulled_late)(X.copy(), X + 3), np.exp(X) * (X + 3) * (X + 1))


def elementwise(x):
    return np.exp(x) * x[0]


def through_a_list(x):
    rows = []
    for value in x:
        rows.append(np.exp(value) * x[0])
    return np.array(rows)


@pytest.mark.parametrize("function", [elementwise, through_a_list])
def test_a_jacobian_row_by_row(function):
    @eddy.jit
    def jacobian(x):
        result, pullback = eddy.vjp(function, x)
        rows = []
        for unit in np.eye(len(x)):
            rows.append(pullback(unit)[0])
            result[:] = x[:] = 0
        return np.stack(rows)

    assert_same(jacobian(X.copy()), np.diag(np.exp(X) * X[0]) + np.outer(np.exp(X), [1, 0, 0]))


@pytest.mark.parametrize("wrap", [lambda f: f, eddy.jit])
def test_a_cotangent_must_fit(wrap):
    pull = wrap(lambda x, cotangent: eddy.vjp(elementwise, x)[1](cotangent))
    for cotangent in (np.ones(1), 1.0):
        with pytest.raises(ValueError, match="shape of its result"):
            pull(X, cotangent)
    with pytest.raises(TypeError, match="nested as"):
        pull(X, (X,))


@pytest.mark.parametrize(
    ("gradient", "argument", "words"),
    [
        (eddy.grad(cubes), 3, "an argument is of type int"),
        (eddy.grad(cubes), np.arange(3), "an array of int64"),
        (eddy.grad(elementwise), X, "returns one float"),
        (eddy.grad(cubes, has_aux=True), X, "must return a pair"),
        (eddy.grad(cubes, 2), X, "argnums is 2"),
    ],
)
def test_misuse(gradient, argument, words):
    with pytest.raises(TypeError, match=words):
        gradient(argument)


def test_a_broadcast_that_outlives_a_store_under_another_name_is_refused():
    def stale(x):
        wide = np.broadcast_to(x, (2, 3))
        chosen = wide if x[0] > 0 else -wide
        x[0] = 1
        return chosen.sum()

    with pytest.raises(eddy.TranslationError, match="take a copy of the view") as refusal:
        eddy.grad(stale)(X.copy())
    assert refusal.value.lineno == inspect.getsourcelines(stale)[1] + 1


def halvings(x):
    rows, steps = [], []
    while x.max() > 0.6:
        x = x / 2
        rows.append([v * v for v in x if v > 0])
        steps.append((len(steps), x[len(steps) :].astype(np.float32)))
    return {"rows": rows, "steps": steps, "last": x}


@pytest.mark.parametrize("wrap", [lambda f: f, eddy.jit])
def test_vjp_of_run_time_lists(wrap):
    def pulled(x):
        result, pullback = eddy.vjp(halvings, x)
        cotangent = halvings(2 * x)
        cotangent["rows"].pop(0)
        cotangent["steps"] = [(None, np.ones(len(part))) for _, part in result["steps"]]
        result["rows"].clear()
        return pullback(cotangent)[0]

    of_rows = (X > 0) * 2 * X**3 * (1 / 4**2 + 1 / 16**2)
    assert_same(wrap(pulled)(X), of_rows + [0.5, 0.75, 0.75] + X / 16)


@pytest.mark.parametrize("wrap", [lambda f: f, eddy.jit])
def test_the_cotangent_of_a_list_has_its_length(wrap):
    pull = wrap(lambda x, given: eddy.vjp(lambda v: [a * a for a in v if a > 0], x)[1](given))
    assert_same(pull(X, [1.0, 2.0]), (np.array([1.0, 0, 8]),))
    for wrong in ([1.0], [1.0, 2.0, 3.0], 1.0):
        with pytest.raises(TypeError, match="nested as"):
            pull(X, wrong)


def test_a_loaded_program_has_a_gradient(tmp_path):
    def model(parameters, limit, axis):
        scaled = parameters["rows"][0] * X
        kept = [v for v in scaled if v > 1]
        return doubled_until(parameters["gain"], limit) * scaled.sum(axis), {"kept": kept}

    parameters = {"rows": [X], "gain": 1.5}
    eddy.jit(model).program(parameters, 5.0, 0).save(tmp_path / "model.eddy")
    loaded = eddy.load(tmp_path / "model.eddy")
    for limit in (2, 5.0):
        expected = eddy.grad(model, has_aux=True)(parameters, limit, 0)
        assert_same(eddy.grad(loaded, has_aux=True)(parameters, limit, 0), expected)
    assert_same(
        eddy.jit(lambda p: loaded(p, np.float32(5), 0))(parameters), model(parameters, 5, 0)
    )
    for given, words in [((parameters, 5.0, -1), "pinned"), (({"rows": [X]}, 5.0, 0), "keys")]:
        with pytest.raises(ValueError, match=words):
            eddy.grad(loaded, has_aux=True)(*given)


# ---- Cost. Memory is counted in place of time: a row's worth for each trip, not an array's ----


def reads_rows(xs):
    total = 0.0
    for i in range(len(xs)):
        total = np.sin(total + (xs[i] ** 2).sum())
    return total


def stores_rows(xs):
    out = np.ones_like(xs)
    for i in range(len(xs)):
        out[i] = np.tanh(out[i - 1] * xs[i])
    return out.sum()


@pytest.mark.parametrize("function", [reads_rows, stores_rows])
def test_memory_is_linear_in_the_rows(function):
    xs = np.ones((1000, 64))
    assert peak_bytes(eddy.grad(function), xs) < 8 * xs.nbytes


def step(x):
    for _ in range(10):
        x = np.tanh(np.sin(x) * np.exp(-x * x) + x / 2)
    return x


def steps(function):
    def run(x):
        for _ in range(20):
            x = function(x)
        return x.sum()

    return run


def test_a_loop_keeps_one_array_for_each_trip_and_a_checkpoint_one_for_each_call():
    x = np.ones(1024)
    assert 200 * x.nbytes < peak_bytes(eddy.grad(steps(step)), x) < 230 * x.nbytes
    assert peak_bytes(eddy.grad(steps(eddy.checkpoint(step))), x) < 60 * x.nbytes
    assert_same(eddy.grad(steps(eddy.checkpoint(step)))(X), eddy.grad(steps(step))(X))


def test_a_linear_loop_keeps_nothing():
    x = np.ones(1024)
    assert peak_bytes(eddy.grad(steps(lambda v: v * 0.5 + 1)), x) < 8 * x.nbytes


def test_an_ordered_dict_is_a_nest():
    def loss(parameters):
        return (parameters["w"] * eddy.stop_gradient(parameters)["w"]).sum()

    gradient = eddy.grad(loss)(collections.OrderedDict(w=np.ones(2)))
    assert type(gradient) is collections.OrderedDict
    np.testing.assert_array_equal(gradient["w"], [1, 1])


def test_stop_gradient_refuses_what_it_cannot_look_into():
    def of_a_view(x):
        return sum(eddy.stop_gradient({"w": x}.values()))

    def of_a_generator(x):
        return sum(eddy.stop_gradient(y for y in [x]))

    for function in (of_a_view, of_a_generator):
        with pytest.raises(eddy.TranslationError, match="make it a list"):
            eddy.grad(function)(1.0)


def test_lstsq_of_nan_raises_as_in_numpy():
    with pytest.raises(np.linalg.LinAlgError):
        eddy.grad(lambda a: np.linalg.lstsq(a, np.ones(2))[0].sum())(np.diag([1, np.inf]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: collections.OrderedDict(a=2 * x, b=3 * x[::-1]),
        lambda x: collections.deque([2 * x, 3 * x[::-1]]),
        lambda x: {i: (2 + i) * x for i in range(len(x))},
    ],
)
def test_vjp_of_a_collection(function):
    def pulled_back(x):
        result, pullback = eddy.vjp(function, x)
        return pullback(result)[0]

    for each in (pulled_back, eddy.jit(pulled_back, engine="vm")):
        np.testing.assert_array_equal(each(np.array([1.0, 2.0])), [13, 26])
