"""Fluid's own conventions: one-element results, eager decays and dygraph layers."""

import ast
import pickle

import numpy as np
import pytest
from eddy.paddle.fluid import dygraph, layers
from eddy.paddle.jit import dy2static, to_static

from eddy import TranslationError, paddle
from eddy.paddle import fluid

pytestmark = pytest.mark.usefixtures("fresh_programs")


@pytest.fixture
def eager():
    with dygraph.guard():
        yield


def floats(*values):
    return np.array(values, "float32")


def run(*fetches, **feed):
    return fluid.Executor().run(feed=feed, fetch_list=fetches)


def centred_if_large(x):
    middle = paddle.mean(x)
    return x - middle[0] if middle.numpy()[0] > 2 else x


@pytest.mark.parametrize("function", [centred_if_large, to_static(centred_if_large)])
def test_a_0d_tensor_has_an_item_0_under_fluids_rules_alone(function):
    with dygraph.guard():
        assert function(paddle.to_tensor([2.0, 4.0])).tolist() == [-1, 1]
        assert function(paddle.to_tensor([0.0, 2.0])).tolist() == [0, 2]
        assert paddle.ones([2]).sum().numpy().shape == ()
    with pytest.raises(IndexError):
        function(paddle.to_tensor([2.0, 4.0]))


def test_a_fetched_loss_is_a_number_and_has_an_item_0():
    x = fluid.data("x", [2])
    old, new = run(layers.mean(x), paddle.mean(x), x=floats(1, 2))
    assert (old.shape, new.shape) == ((1,), ())
    assert old[0] == new[0] == float(old) == float((0 + old + old) / 2) == 1.5
    assert f"{old:.2f} {old!r}" == "1.50 array([1.5], dtype=float32)"
    assert type(pickle.loads(pickle.dumps(old))) is np.ndarray


def test_a_number_feeds_one_element_and_one_device_runs_it():
    doubled = paddle.sum(fluid.data("x", [1]) * 2)
    executor = fluid.ParallelExecutor(use_cuda=False)
    assert executor.run([doubled.name], {"x": 4})[0].tolist() == [8]


DECAYS = [
    ("exponential_decay", "ExponentialDecay", (1.0, 2, 0.5, True)),
    ("natural_exp_decay", "NaturalExpDecay", (1.0, 2, 0.5)),
    ("inverse_time_decay", "InverseTimeDecay", (1.0, 2, 0.5)),
    ("polynomial_decay", "PolynomialDecay", (1.0, 3, 0.1, 2.0, True)),
    ("piecewise_decay", "PiecewiseDecay", ([1, 3], [1.0, 0.5, 0.25])),
    ("cosine_decay", "CosineDecay", (1.0, 2, 4)),
    ("noam_decay", "NoamDecay", (16, 3)),
]


@pytest.mark.parametrize(("function", "cls", "arguments"), DECAYS)
def test_an_eager_decay_gives_the_static_rates(function, cls, arguments):
    rate = getattr(layers, function)(*arguments)
    fluid.Executor().run(fluid.default_startup_program())
    expected = [run(rate)[0].tolist() for _ in range(6)]
    with dygraph.guard():
        for decay in getattr(layers, function)(*arguments), getattr(dygraph, cls)(*arguments):
            assert [decay().tolist() for _ in range(6)] == expected


def test_an_update_takes_one_rate_and_a_checkpoint_resumes_it(eager, tmp_path):
    weights = [paddle.create_parameter([1], is_bias=True) for _ in range(2)]

    def optimizer():
        later = dygraph.PiecewiseDecay([4], [10.0, 100.0], 2)
        return fluid.optimizer.SGD(layers.linear_lr_warmup(later, 2, 0.0, 2.0), weights)

    first, second = optimizer(), optimizer()
    (weights[0] + weights[1]).backward()
    for _ in range(2):
        first.step()
    assert [weight.item() for weight in weights] == [-11, -11]
    dygraph.save_dygraph(first.state_dict(), tmp_path / "last")
    second.set_dict(dygraph.load_dygraph(tmp_path / "last")[1])
    assert second.current_step_lr() == second.current_step_lr() == 100


def test_decays_by_epoch_and_by_loss(eager):
    steps, plateau = (
        dygraph.MultiStepDecay(1, [1, 3], 0.5),
        dygraph.ReduceLROnPlateau(1, "min", 0.5, 1),
    )
    rates = []
    for loss in (3, 2, 2, 2, 1):
        rates.append((steps().item(), plateau().item()))
        steps.epoch()
        plateau.step(paddle.to_tensor([loss]))
    assert rates == [(1, 1), (0.5, 1), (0.5, 1), (0.25, 1), (0.25, 0.5)]


class Thinned(fluid.Layer):
    def forward(self, x):
        return layers.dropout(x, 0.5)


@pytest.mark.parametrize("wrap", [lambda layer: layer, to_static])
def test_dropout_follows_eval(eager, wrap, tmp_path):
    net, x = wrap(Thinned()), paddle.ones([64])
    assert set(net(x).tolist()) == {0, 1}
    assert set(net.eval()(x).tolist()) == {0.5}
    paddle.jit.save(net.train(), tmp_path / "net", [x])
    assert set(paddle.jit.load(tmp_path / "net")(x).tolist()) == {0.5}
    assert set(net(x).tolist()) == {0, 1}


def test_dygraph_layers_from_one_program_seed(eager):
    def network():
        fluid.default_startup_program().random_seed = 5
        dropout = dygraph.Dropout(0.5)
        dropout.eval()
        return dygraph.Sequential(
            dygraph.Embedding([7, 4]),
            dygraph.Conv2D(1, 2, 3, padding=1, act="tanh"),
            dygraph.BatchNorm(2, act="relu"),
            dygraph.Pool2D(2, "avg", 2),
            dygraph.LayerNorm([2, 2]),
            dropout,
            dygraph.Linear(2, 3, act="softmax"),
        )

    ids = dygraph.to_variable(np.arange(8).reshape(2, 1, 4) % 7)
    found = to_static(network())(ids).numpy()
    np.testing.assert_allclose(found, network()(ids), rtol=1e-4)
    np.testing.assert_allclose(found.sum(-1), np.ones((2, 2, 2)), rtol=1e-6)


def test_cumsum_runs_along_the_last_axis(eager):
    x = paddle.to_tensor([[1, 2], [3, 4]])
    assert layers.cumsum(x).tolist() == [[1, 3], [3, 7]]
    assert layers.cumsum(x, 0, exclusive=True, reverse=True).tolist() == [[3, 4], [0, 0]]


def test_masks_and_padding_with_channels_last(eager):
    assert layers.sequence_mask(paddle.to_tensor([1, 2])).tolist() == [[1, 0], [1, 1]]
    padded = paddle.nn.functional.pad(paddle.ones([1, 1, 1, 3]), [1, 0, 0, 2], data_format="NHWC")
    assert padded.shape == [1, 3, 2, 3]


@pytest.mark.parametrize("column", [(1, -2, 3), (1, 2), (-1, -2)])
def test_rows_split_and_merged_by_hand(column):
    x = layers.data("x", [1])
    sides = layers.create_tensor("float32"), layers.create_tensor("float32")
    for part, side, factor in zip(layers.split_lod_tensor(x, x > 0), sides, (10, -1), strict=True):
        with layers.ConditionalBlock([part]).block():
            layers.assign(part * factor, side)
    merged = layers.merge_lod_tensor(*sides, x, x > 0)
    found, total = run(merged, layers.reduce_sum([merged]), x=floats(*column)[:, None])
    assert found[:, 0].tolist() == [max(10 * v, -v) for v in column]
    assert total == found.sum()


def test_an_array_becomes_one_tensor():
    array = paddle.tensor.create_array("float32", [layers.ones([1, n], "float32") for n in (1, 3)])
    joined, sizes = run(*paddle.tensor.manipulation.tensor_array_to_tensor(array))
    assert (joined.shape, sizes.tolist(), sizes.dtype) == ((1, 4), [1, 3], np.int32)


def test_a_programs_state_is_saved_and_loaded(tmp_path):
    counter, main = layers.autoincreased_step_counter(), fluid.default_main_program()
    fluid.Executor().run(fluid.default_startup_program())
    run()
    fluid.save(main, tmp_path / "state")
    run()
    paddle.static.load(main, tmp_path / "state")
    assert run(counter) == [2]
    with pytest.raises(AttributeError, match="docs/paddle-names.md"):
        main.global_block().append_op  # noqa: B018


def test_analysis_lists_what_is_assigned_and_wraps_each_node():
    source = "def f(u, v=1.5):\n  def g(v): return v\n  a = g(u) + u\n  b = u\n  u += u + u"
    tree, kinds = paddle.utils.gast.parse(source), dy2static.NodeVarType
    visitor = dy2static.StaticAnalysisVisitor(tree)
    (scope,) = visitor.get_var_env().cur_scope.sub_scopes
    assert scope.variables == {name: {kinds.FLOAT} for name in "vga"} | {"b": {kinds.UNKNOWN}}
    assert len(visitor.get_node_to_wrapper_map()) == len(list(ast.walk(tree)))


def test_a_test_clone_has_no_variable_of_training():
    loss, main = layers.mean(layers.fc(layers.data("x", [2]), 1)), fluid.default_main_program()
    before = set(main.global_block().vars)
    fluid.optimizer.Adam(layers.noam_decay(4, 2)).minimize(loss)
    assert set(main.clone(for_test=True).global_block().vars) == before


def test_each_backward_replaces_the_gradients(eager):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    layers.reduce_sum(x * 2).backward()
    layers.reduce_sum(x * x + x).backward()
    assert x.gradient().tolist() == [3, 5]


def test_eager_results_are_no_views(eager):
    x = dygraph.to_variable(np.ones((2, 2), "float32"))
    made = x[0], x[:1], layers.transpose(x, [1, 0]), x.detach(), x.astype("float32")
    x.set_value(np.zeros((2, 2), "float32"))
    assert all(each.numpy().all() for each in made)


def test_zero_copy_shares_the_array(eager):
    array = floats(1, 2)
    shared, copied = dygraph.to_variable(array, zero_copy=True), dygraph.to_variable(array)
    array[0] = 5
    assert (shared.tolist(), copied.tolist()) == ([5, 2], [1, 2])


def test_eager_layers_ignore_is_test(eager):
    norm, x = dygraph.BatchNorm(1, is_test=True), dygraph.to_variable(floats([1], [3]))
    for layer in (norm, to_static(norm.forward)):
        np.testing.assert_allclose(layer(x), [[-1], [1]], rtol=1e-4)
    assert set(dygraph.Dropout(0.5, is_test=True)(paddle.ones([200])).tolist()) == {0, 1}


def test_grad_through_a_print_is_refused_within_to_static():
    def slope(x):
        return paddle.grad(paddle.static.Print(x * 2).sum(), x)[0]

    with pytest.raises(TranslationError, match="Print cannot show a gradient"):
        to_static(slope, full_graph=True)(paddle.to_tensor([1.0], stop_gradient=False))
