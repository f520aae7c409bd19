"""Static programs that train: gradients, optimizers, learning rates and saved models."""

import math

import numpy as np
import pytest
from eddy.paddle.fluid import layers
from eddy.paddle.fluid.backward import append_backward

import eddy
from eddy import paddle
from eddy.paddle import fluid
from test_static import count, floats, number, run

pytestmark = pytest.mark.usefixtures("fresh_programs")


def variable(name, shape=(1,)):
    made = fluid.data(name, shape)
    made.stop_gradient = False
    return made


def weight(value, name):
    return layers.create_parameter(
        [1], "float32", name, None, False, fluid.initializer.Constant(value)
    )


def test_a_loops_gradient_is_that_of_the_unrolled_loop():
    i, x = variable("i"), variable("x")
    layers.while_loop(lambda i, x: i < 11, lambda i, x: [i + 1, i * i], [i, x])
    append_backward(layers.mean(x))
    assert run(x, i.grad_name, x.grad_name, i=floats(1), x=floats(1)) == [[100], [20], [0]]


def test_results_of_constants_get_gradients_and_untaken_branches_zeros():
    i = fluid.data("i", [1])
    a, b = i * 2, i * 3
    append_backward(layers.cond(i < 5, lambda: a * a, lambda: b))
    assert not fluid.default_main_program().global_block().has_var(i.grad_name)
    assert run(a.grad_name, b.grad_name, i=floats(1)) == [[4], [0]]
    assert run(a.grad_name, b.grad_name, i=floats(9)) == [[0], [1]]


def test_gradients_through_arrays_in_nested_loops():
    x = variable("x")
    array, at = layers.array_write(x, count(0)), count(0)

    def inner(j):
        layers.array_write(layers.array_read(array, at) * x, layers.increment(at), array)
        return j + 1

    def outer(i):
        layers.while_loop(lambda j: j < 2, inner, [count(0)])
        return i + 1

    layers.while_loop(lambda i: i < 2, outer, [count(0)])
    append_backward(layers.array_read(array, at))
    assert run(x.grad_name, x=floats(2)) == [[5 * 2**4]]


def test_what_stops_a_gradient():
    a, b, c, _unused = (weight(2, name) for name in "abcd")
    stopped, named = a * 3, a * 5
    stopped.stop_gradient = True
    pairs = append_backward(a * b + c + stopped + named, no_grad_set={"c", named})
    assert [(p.name, g.name) for p, g in pairs] == [("a", "a@GRAD"), ("b", "b@GRAD")]
    assert run("a@GRAD") == [[2]]
    assert [p.name for p, _ in append_backward(a * b, ["b"])] == ["b"]
    for wrong in ({"loss": 1}, {"loss": a, "parameter_list": a}, {"loss": a, "no_grad_set": [1]}):
        with pytest.raises(TypeError):
            append_backward(**wrong)


def test_a_gradient_of_a_gradient():
    x = variable("x")
    (slope,) = fluid.gradients(x * x * x, x)
    assert run(slope, *fluid.gradients(slope, x), x=floats(2)) == [[12], [12]]


def test_minimize_inside_a_branch():
    step, w = fluid.data("step", [1], "int32"), weight(1, "w")
    hidden = w * w

    def trainer(optimizer, scale):
        def train():
            loss = layers.mean(hidden * scale + w)
            optimizer.minimize(loss)
            return loss

        return train

    sgd = fluid.optimizer.SGDOptimizer
    layers.switch_case(step, [trainer(sgd(0.125), 1), trainer(sgd(number(0.5)), 2), lambda: w])
    executor = fluid.Executor()
    executor.run(fluid.default_startup_program())
    found = [executor.run(feed={"step": [at]}, fetch_list=w)[0][0] for at in (0, 2, 1)]
    assert found == [0.625, 0.625, 0.625 - 0.5 * (4 * 0.625 + 1)]


def test_minimize_inside_a_branch_of_a_loss_from_outside():
    trains, w = fluid.data("trains", [1], "bool"), weight(3, "w")
    loss = layers.mean(w * w)
    layers.cond(trains, lambda: fluid.optimizer.SGD(0.25).minimize(loss) and None)
    assert run(w, trains=[False]) == [[3]] and run(w, trains=[True]) == [[1.5]]


def test_minimize_inside_a_loop_and_without_parameters():
    w = weight(1, "w")

    def step(i):
        fluid.optimizer.SGD(0.25).minimize(w * w)
        return i + 1

    layers.while_loop(lambda i: i < 3, step, [count(0)])
    layers.cond(w > 0, lambda: fluid.optimizer.Adam().minimize(layers.mean(number(1))) and None)
    assert run(w) == [[0.125]]


@pytest.mark.parametrize("name", ["SGD", "Momentum", "Adam", "Adagrad"])
def test_static_updates_equal_eager_ones(name):
    make, w = getattr(fluid.optimizer, name), weight(2, "w")
    make(0.1, regularization=fluid.regularizer.L2Decay(0.1)).minimize(w * w * w)
    eager = paddle.create_parameter([1], "float32", None, paddle.nn.initializer.Constant(2))
    optimizer = make(0.1, parameter_list=[eager], weight_decay=0.1)
    executor = fluid.Executor()
    executor.run(fluid.default_startup_program())
    for _ in range(3):
        (eager * eager * eager).backward()
        optimizer.step(), optimizer.clear_grad()
        np.testing.assert_allclose(executor.run(fetch_list=[w])[0], eager, rtol=1e-6)
    assert eager != 2


RATES = {
    "exponential_decay": ((0.9, 3, 0.5), lambda t: 0.9 * 0.5 ** (t / 3)),
    "natural_exp_decay": ((0.9, 3, 0.5, True), lambda t: 0.9 * math.exp(-0.5 * (t // 3))),
    "inverse_time_decay": ((0.9, 3, 0.5), lambda t: 0.9 / (1 + 0.5 * t / 3)),
    "polynomial_decay": ((0.9, 4, 0.1, 2), lambda t: 0.8 * (1 - min(t / 4, 1)) ** 2 + 0.1),
    "polynomial_decay cycling": (
        (0.9, 4, 0.1, 1, True),
        lambda t: 0.8 * (1 - t / 4 / max(1, math.ceil(t / 4))) + 0.1,
    ),
    "piecewise_decay": (([3, 6], [1, 0.5, 0.1]), lambda t: 1 if t < 3 else 0.5 if t < 6 else 0.1),
    "cosine_decay": ((0.9, 2, 7), lambda t: 0.45 * (1 + math.cos(math.pi * (t // 2) / 7))),
    "noam_decay": ((4, 3), lambda t: 0.5 * min((t + 1) ** -0.5, (t + 1) * 3**-1.5)),
    "linear_lr_warmup": ((0.9, 4, 0.1, 0.5), lambda t: 0.1 + 0.1 * t if t < 4 else 0.9),
}


@pytest.mark.parametrize("name", RATES)
def test_learning_rates(name):
    arguments, expected = RATES[name]
    rate, executor = getattr(layers, name.split()[0])(*arguments), fluid.Executor()
    warmed = layers.linear_lr_warmup(rate, 1, 0, 0)
    executor.run(fluid.default_startup_program())
    for t in range(10):
        found, same = executor.run(fetch_list=[rate, warmed])
        assert (found.dtype, found.shape) == (np.float32, (1,))
        assert abs(float(found[0]) - expected(t)) < 5e-8 and (t == 0 or same == found)


def test_a_counter_advances_at_the_start_of_a_run():
    first = layers.autoincreased_step_counter("steps", begin=5)
    assert run(first, layers.autoincreased_step_counter("steps")) == [[5], [5]]
    with pytest.raises(ValueError, match="one more value"):
        layers.piecewise_decay([1], [1.0])


def test_a_test_clone_neither_trains_nor_drops():
    x = fluid.data("x", [-1, 2])
    out = layers.dropout(layers.batch_norm(x, epsilon=0), 0.25)
    fluid.optimizer.SGD(layers.exponential_decay(0.1, 1, 0.5)).minimize(layers.mean(out))
    clone, executor = fluid.default_main_program().clone(for_test=True), fluid.Executor()
    executor.run(fluid.default_startup_program())
    for _ in range(2):
        assert executor.run(clone, {"x": floats([4, 8])}, [out])[0].tolist() == [[3, 6]]
    assert np.array(fluid.global_scope().find_var("@LR_DECAY_COUNTER@").get_tensor()) == [-1]
    assert 0 in executor.run(feed={"x": floats([1, 2], [3, 5]).repeat(50, 0)}, fetch_list=[out])[0]


def test_random_seed_repeats_the_first_values():
    layers.fc(fluid.data("x", [-1, 3]), 2, param_attr="w")
    fluid.default_startup_program().random_seed = 3
    first, second = (
        fluid.Executor().run(fluid.default_startup_program(), fetch_list="w") for _ in "ab"
    )
    assert np.array_equal(first, second) and len(np.unique(first)) == 6


def test_saved_models_and_persistables(tmp_path):
    x, label = fluid.data("x", [-1, 2]), fluid.data("label", [-1, 1])
    out = layers.fc(x, 1, param_attr="w")
    (out,) = layers.while_loop(lambda y: layers.reduce_sum(y) < 9, lambda y: y * y + 2, [out])
    loss = layers.mean(layers.square_error_cost(out, label))
    (expected,) = run(out, x=floats([1, 2]), label=floats([0]))
    executor = fluid.Executor()
    fluid.io.save_inference_model(tmp_path, ["x"], [out], executor)
    fluid.io.save_persistables(executor, tmp_path)
    with pytest.raises(ValueError, match="also need label"):
        fluid.io.save_inference_model(tmp_path, ["x"], [loss], executor)
    assert eddy.load(tmp_path / "model.eddy")(floats([1, 2]))[0].tolist() == expected
    with fluid.scope_guard(fluid.Scope()):
        program, names, targets = fluid.io.load_inference_model(tmp_path, executor)
        assert executor.run(program, {names[0]: floats([1, 2])}, targets)[0].tolist() == expected
        fluid.io.load_persistables(executor, tmp_path)
        feed = {"x": floats([1, 2]), "label": floats([0])}
        assert executor.run(feed=feed, fetch_list=out)[0].tolist() == expected


def test_readers_and_the_feeder():
    samples = paddle.reader.shuffle(lambda: (([n, n], n) for n in range(5)), 3)
    feeder = fluid.DataFeeder([layers.data("x", [2]), layers.data("y", [1], dtype="int64")])
    feeds = [feeder.feed(batch) for batch in paddle.batch(samples, 2)()]
    assert [feed["y"].shape for feed in feeds] == [(2, 1), (2, 1), (1, 1)]
    assert sorted(np.concatenate([feed["x"][:, 0] for feed in feeds])) == [0, 1, 2, 3, 4]
    assert feeds[0]["x"].dtype == np.float32
