"""to_static, its converters and its files. test_programs.py has the control flow itself."""

import ast
import inspect
import pickle
import textwrap

import numpy as np
import pytest
from eddy.paddle.jit import dy2static, to_static
from eddy.paddle.static import InputSpec

import eddy
from eddy import paddle
from eddy.paddle import fluid, nn

pytestmark = pytest.mark.usefixtures("fresh_programs")


def tensor(*values):
    return paddle.to_tensor(values, "float32")


def rows(count):
    return np.arange(2.0 * count, dtype="float32").reshape(count, 2)


def one_copy_a_row(x):
    x = fluid.dygraph.to_variable(x)
    count = paddle.shape(x)[0]
    copies = []
    for _ in range(count):
        x = x * 2
        copies.append(x)
    return paddle.concat(copies)[-1]


def test_a_subscript_of_a_tensor_makes_a_tensor_loop():
    function = to_static(one_copy_a_row)
    for word in ("create_array", "array_write", "for_loop_condition_0", "for_loop_body_0"):
        assert word in function.code
    assert "convert_while_loop" in function.code
    for count in (1, 3):
        assert function(rows(count)).tolist() == one_copy_a_row(rows(count)).tolist()


def test_a_python_bound_leaves_the_list_alone():
    @to_static
    def repeat(x):
        count = [2, 3][0]
        copies = []
        for _ in range(count):
            copies.append(x)
        return paddle.stack(copies)

    assert "copies = []" in repeat.code and repeat(tensor(1)).tolist() == [[1], [1]]


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_one_saved_program_serves_any_number_of_rows(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", engine)
    paddle.jit.save(one_copy_a_row, tmp_path / "f", [InputSpec([None, 2])])
    layer, program = paddle.jit.load(tmp_path / "f"), eddy.load(tmp_path / "f.eddy")
    for count in (1, 4):
        expected = one_copy_a_row(rows(count)).tolist()
        assert layer(paddle.to_tensor(rows(count))).tolist() == expected
        assert program(rows(count)).tolist() == expected
    with pytest.raises(ValueError, match="InputSpec says 2"):
        layer(paddle.ones([1, 3]))


def converted_with_a_list(x):
    x, copies = paddle.assign(x), []

    def body(i, count, x):
        dy2static.convert_call(copies.append)(x * 2)
        return i + 1, count, x * 2

    start = [0, paddle.shape(x)[0], x]
    [_, _, x] = dy2static.convert_while_loop(lambda i, count, x: i < count, body, start)
    return paddle.concat(copies)[-1]


def converted_with_an_array(x):
    x, copies = paddle.assign(x), paddle.tensor.create_array(dtype="float32")

    def body(i, copies, x):
        paddle.tensor.array_write(x=x * 2, i=paddle.tensor.array_length(copies), array=copies)
        return i + 1, copies, x * 2

    count = paddle.shape(x)[0]
    [_, copies, x] = dy2static.convert_while_loop(lambda i, *_: i < count, body, [0, copies, x])
    return paddle.concat(copies)[-1]


def in_a_program(function, value):
    with fluid.program_guard(fluid.Program(), fluid.Program()):
        result = function(fluid.data("x", [-1, *value.shape[1:]]))
        fluid.Executor().run(fluid.default_startup_program())
        return fluid.Executor().run(feed={"x": value}, fetch_list=result)[0]


@pytest.mark.parametrize("function", [converted_with_a_list, converted_with_an_array])
def test_code_that_paddle_has_converted_runs_in_every_mode(function):
    for found in (function(rows(3)), to_static(function)(rows(3)), in_a_program(function, rows(3))):
        assert found.tolist() == [32, 40]


def converters(x):
    is_long = dy2static.convert_shape_compare(0, "<", dy2static.convert_len(x), "<=", 9)
    first = dy2static.convert_logical_or(lambda: False, lambda: x[0, 1] > 0)
    holds = dy2static.convert_logical_and(lambda: is_long, lambda: first)
    dy2static.convert_assert(dy2static.convert_logical_not(x.sum() < 0))
    x = dy2static.convert_ifelse(holds, lambda x: x + 1, lambda: x, (x,), (), (x,))
    return dy2static.convert_var_dtype(x, "int") * dy2static.convert_var_shape(x, 1)


def test_converters():
    x = paddle.to_tensor(rows(1))
    for found in (converters(x), to_static(converters)(x), in_a_program(converters, rows(1))):
        assert found.tolist() == [[2, 4]]
    assert dy2static.convert_logical_and(lambda: 0, lambda: 1 / 0) == 0
    assert dy2static.convert_shape_compare(1, "in", [1], "is not", None) is True
    assert dy2static.convert_pop({"a": 1}, "b", 2) == 2
    assert dy2static.convert_var_dtype("3", "int") == 3


def test_it_is_inlined_while_recording():
    def scaled(x):
        hidden = fluid.layers.fc(x, 1, param_attr=fluid.initializer.Constant(1.0))
        while hidden.sum() < 100:
            hidden = hidden * 2
        return hidden if x[0, 1] > 0 else hidden.sum()

    assert in_a_program(fluid.dygraph.jit.dygraph_to_static_graph(scaled), rows(2)).tolist() == [
        [32],
        [160],
    ]
    assert in_a_program(to_static(scaled), rows(2) * 2 - 2).ndim == 0
    assert in_a_program(to_static(one_copy_a_row), rows(3)).tolist() == [32, 40]


def test_a_recorded_function_gives_arrays_and_known_sizes():
    @to_static
    def split(x):
        return [row * 2 for row in x]

    def network(x):
        array = split(x)
        assert array.shape == [2] and nn.GRU(2, 3)(x[None])[0].shape == [1, -1, 3]
        return array[-1]

    assert in_a_program(network, rows(3)).tolist() == [8, 10]


def test_programs_of_a_function():
    function = to_static(one_copy_a_row, [InputSpec([None, 2], name="x")])
    made = function.concrete_program
    assert made.inputs[0].shape == [-1, 2] and "to_static" in str(function.main_program)
    found = fluid.Executor().run(made.main_program, {"x": rows(3)}, [made.outputs])
    assert found[0].tolist() == [32, 40]


def test_it_can_be_switched_off():
    function = to_static(lambda x: x)
    paddle.jit.ProgramTranslator().enable(False)
    try:
        assert isinstance(function(rows(1)), np.ndarray)
    finally:
        paddle.jit.enable_to_static(True)
    assert isinstance(function(rows(1)), paddle.Tensor)


def test_numbers_that_tensors_decide_become_tensors():
    @to_static
    def function(x, n):
        sign = 1 if x.numpy()[0] > 0 else -1
        return sign, n + 1, x.shape[0], "text", None, np.sum(x.numpy())

    sign, *plain, total = function(tensor(-2, 5), 2)
    assert (sign.dtype, sign.item(), plain, total.item()) == (
        paddle.int64,
        -1,
        [3, 2, "text", None],
        3,
    )


def test_results_that_cannot_be_one_kind():
    def counts(x, wanted):
        return (x, x) if wanted else x

    assert len(to_static(counts)(tensor(1), True)) == 2
    with pytest.raises(dy2static.utils.Dygraph2StaticException, match="different number of return"):
        to_static(counts)(tensor(1), tensor(1))
    with pytest.raises(dy2static.utils.Dygraph2StaticException):
        to_static(lambda x: x if x > 0 else "none")(tensor(1))


def test_changes_in_place_reach_every_holder():
    def change(x, i):
        kept = paddle.tensor.array_write(i, paddle.zeros([1], "int64"))
        while i < 2:
            x[i] = 7
            paddle.increment(i)
        x[0].add_(tensor(1)[0])
        return kept[0]

    for function in (change, to_static(change)):
        x, i = tensor(1, 2, 3), paddle.zeros([1], "int64")
        assert function(x, i).tolist() == i.tolist() == [2] and x.tolist() == [8, 7, 3]


def test_gradients_follow_what_depends_on_what():
    @to_static
    def function(x, out):
        out[1] = x[0] * 3
        return x * 2, x.detach(), paddle.ones_like(x)

    x, out = paddle.to_tensor([1.0], stop_gradient=False), tensor(0, 0)
    assert [each.stop_gradient for each in function(x, out)] == [False, True, True]
    out.sum().backward()
    assert x.grad.tolist() == [3]


def test_a_tensor_indexes_a_list_and_prints_once(capsys):
    @to_static
    def function(x):
        print(f"{x.sum():.1f}", x.max())
        return [x, x * 2][x.argmax()] * float(x[0])

    x = tensor(3, 4)
    x.stop_gradient = False
    function(x).sum().backward()
    assert x.grad.tolist() == [6, 6] and capsys.readouterr().out.count("7.0 Tensor(shape=[]") == 1


def test_each_call_draws_anew_and_its_gradient_agrees():
    function, x = to_static(lambda x: nn.functional.dropout(x, 0.5)), paddle.ones([64])
    x.stop_gradient = False
    paddle.seed(1)
    first, second = function(x), function(x)
    first.sum().backward()
    assert x.grad.tolist() == first.tolist() != second.tolist()
    paddle.seed(1)
    assert nn.functional.dropout(x, 0.5).tolist() == first.tolist()


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Dropout(0.01), nn.Linear(4, 1))
        self.register_buffer("calls", paddle.zeros([]))

    @to_static(input_spec=[InputSpec([None, 2])])
    def forward(self, x):
        if self.training:
            self.calls = self.calls + 1
        out = self.body(x).squeeze(-1)
        return out if out.mean() < 100 else out * 0


def train(layer, steps):
    optimizer, x = (
        paddle.optimizer.Adam(0.05, parameters=layer.parameters()),
        paddle.to_tensor(rows(4)) / 8,
    )
    for _ in range(steps):
        loss = nn.functional.mse_loss(layer(x), x.sum(1))
        loss.backward(), optimizer.step(), optimizer.clear_grad()
    return float(loss)


def test_a_layer_trains_is_saved_and_trains_on(tmp_path):
    paddle.seed(0)
    net = Net()
    first, later = train(net, 1), train(net, 30)
    assert later < first / 5 and net.state_dict()["calls"] == 31
    paddle.jit.save(net, tmp_path / "net")
    loaded, x = paddle.jit.load(tmp_path / "net"), paddle.to_tensor(rows(7))
    assert net.training
    np.testing.assert_allclose(loaded(x), net.eval()(x), rtol=1e-6)
    assert len(loaded.parameters()) == 4 and train(loaded, 100) < later
    with pytest.warns(UserWarning, match="do not fit"):
        np.testing.assert_allclose(net(x[1]), net(x)[1], rtol=1e-5)


def test_a_gap_is_refused_at_its_line():
    def function(x):
        return x * np.random.default_rng().random()

    with pytest.raises(eddy.TranslationError) as caught:
        to_static(function, full_graph=True)(tensor(1))
    assert caught.value.lineno == function.__code__.co_firstlineno + 1


def test_static_analysis():
    def function(x, flag=True):
        x = fluid.dygraph.to_variable(x)
        size, plain = paddle.shape(x)[0], 1 + 2.0
        return size, plain, np.ones(1)

    kinds = dy2static.NodeVarType
    tree = paddle.utils.gast.parse(textwrap.dedent(inspect.getsource(function)))
    visitor = dy2static.StaticAnalysisVisitor(tree)
    environment = visitor.get_var_env()
    (environment.cur_scope,) = environment.cur_scope.sub_scopes
    assert environment.get_scope_var_type() == {
        "x": {kinds.TENSOR},
        "flag": {kinds.BOOLEAN},
        "size": {kinds.TENSOR},
        "plain": {kinds.FLOAT},
    }
    subscript = next(node for node in ast.walk(tree) if isinstance(node, ast.Subscript))
    assert visitor.is_tensor_node(subscript)
    assert visitor.get_node_wrapper_root().children[0].parent.node is tree


class Pair(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 3)

    @paddle.jit.to_static
    def forward(self, x, factor=1):
        y = self.linear(x) * factor
        return y.sum(), y


def test_each_layer_has_a_program_for_each_kind_of_call():
    used, other = Pair(), Pair()
    for rows, more in (1, ()), (1, (1,)), (1, (2,)), (4, ()):
        used(paddle.ones([rows, 2]), *more)
    assert (len(used.forward.program_cache), len(other.forward.program_cache)) == (3, 0)
    programs = used.forward.program_cache.concrete_programs()
    assert [each.inputs[0].shape[0] for each in programs] == [1, 1, 4]
    assert programs[0] != programs[1]
    assert programs[2] == used.forward.concrete_program


def test_a_converted_layer_pickles():
    layer, x = paddle.jit.to_static(nn.Linear(2, 1)), paddle.ones([1, 2])
    assert pickle.loads(pickle.dumps(layer))(x).item() == layer(x).item()


def test_output_spec_chooses_the_saved_results(tmp_path):
    layer, x = Pair(), paddle.ones([1, 2])
    total, y = layer(x)
    paddle.jit.save(layer, tmp_path / "one", output_spec=[y])
    assert paddle.jit.load(tmp_path / "one")(x).tolist() == y.tolist()
    with pytest.raises(ValueError, match="tensors that this function has returned"):
        paddle.jit.save(layer, tmp_path / "other", output_spec=[total + 1])


def test_a_fluid_decay_moves_on_within_to_static():
    decays = [paddle.fluid.dygraph.ExponentialDecay(1.0, 1, 0.5) for _ in range(2)]
    compiled = paddle.jit.to_static(lambda: decays[0]() + decays[0](), full_graph=True)
    for _ in range(3):
        assert compiled().tolist() == (decays[1]() + decays[1]()).tolist()


def test_a_list_of_unlike_tensors_is_not_stacked():
    def mixed(x):
        found = []
        while x.sum() < 4:
            x = x + 1
            found.append(x if x.sum() > 2 else x.astype("int64"))
        return paddle.stack(found)

    with pytest.raises(eddy.TranslationError, match="may differ in dtype or rank"):
        paddle.jit.to_static(mixed, full_graph=True)(paddle.zeros([1]))


def test_a_squeeze_leaves_the_sizes_of_a_saved_function_free(tmp_path):
    def rows(x):
        return x.reshape([0, -1, 2]).squeeze(1)

    paddle.jit.save(to_static(rows), tmp_path / "rows", [InputSpec([None, 2])])
    assert paddle.jit.load(tmp_path / "rows")(paddle.ones([3, 2])).shape == [3, 2]


def test_a_loader_feeds_a_static_program():
    with fluid.program_guard(main := fluid.Program()):
        x = fluid.data("x", [None, 2])
        loader, total = fluid.io.DataLoader.from_generator([x], 4), fluid.layers.reduce_sum(x)
    loader.set_sample_generator(lambda: (([at, 1],) for at in range(5)), 2)
    assert [fluid.Executor().run(main, feed, [total])[0][0] for feed in loader()] == [3, 7]


def test_a_test_clone_reaches_the_layers_within_to_static():
    with fluid.program_guard(main := fluid.Program(), startup := fluid.Program()):
        norm, x = nn.BatchNorm1D(1, epsilon=0.0), fluid.data("x", [None, 1])
        y = to_static(lambda x: nn.functional.dropout(norm(x), 1.0) if x.sum() > 0 else x)(x)
    executor, feed = fluid.Executor(), {"x": np.array([[1], [3]], "float32")}
    executor.run(startup)
    assert executor.run(main.clone(for_test=True), feed, [y])[0].tolist() == [[1], [3]]
    assert executor.run(main.clone(), feed, [y])[0].tolist() == [[0], [0]]
