"""Eager tensors, the choice of mode, and how `paddle` is imported."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest

import eddy
from eddy import paddle
from eddy.paddle import fluid, nn
from eddy.paddle._base import modes
from paths import ROOT

pytestmark = pytest.mark.usefixtures("fresh_programs")


def leaf(*values):
    return paddle.to_tensor(values, "float32", stop_gradient=False)


def is_recorded(value):
    return isinstance(value, fluid.Variable)


def test_each_call_picks_its_mode(monkeypatch):
    monkeypatch.setattr(modes, "_chosen", None)
    eager, recorded = paddle.ones([1]), fluid.layers.ones([1], "float32")
    assert not is_recorded(eager) and is_recorded(recorded)
    assert not is_recorded(fluid.layers.mean(eager)) and is_recorded(paddle.add(eager, recorded))
    with fluid.program_guard(fluid.default_main_program()):
        assert is_recorded(eager + 1)
        with fluid.dygraph.guard():
            assert not is_recorded(fluid.layers.ones([1], "float32")) and is_recorded(recorded + 1)
    paddle.enable_static()
    assert is_recorded(paddle.ones([1])) and is_recorded(eager + 1)
    paddle.disable_static()
    assert not is_recorded(fluid.layers.ones([1], "float32"))


def test_an_eager_layer_trains_in_a_static_program():
    layer = nn.Linear(1, 1, nn.initializer.Constant(1.0), False)
    paddle.optimizer.SGD(0.5).minimize(layer(fluid.data("x", [1, 1])))
    fluid.Executor().run(feed={"x": [[4]]})
    assert layer.weight.tolist() == [[-1]]


def test_views_share_memory_and_other_results_do_not():
    x = paddle.zeros([2, 2])
    x[0][1] = 1
    x.reshape([4])[2:] = paddle.to_tensor([2.0, 3.0])
    for other in (
        x + 0,
        x.clone(),
        x.expand([2, 2]),
        x.split(1)[0],
        x.numpy(),
        paddle.to_tensor(x),
    ):
        other[0] = 9
    alias = x
    x += 1
    assert alias.tolist() == [[0, 1], [2, 3]]


def test_a_store_does_not_spoil_an_earlier_gradient():
    x, scale = leaf(1, 2), paddle.to_tensor([3.0, 4.0])
    y = x * scale
    scale[:1][0] = 100
    y[1] = x[0] * x[0]
    y.sum().backward()
    assert x.grad.tolist() == [5, 0]
    with pytest.raises(ValueError, match="leaf"):
        x[0] = 1
    with pytest.raises(RuntimeError, match="store into a view"):
        paddle.zeros([2, 2])[0][0] = x[0]


def test_gradients_add_up_until_cleared():
    x = leaf(2)
    y = x * x
    y.backward(retain_graph=True), y.backward(paddle.to_tensor([0.5]))
    assert x.grad.tolist() == [6] and y.grad is None
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    x.clear_grad()
    x.register_hook(lambda gradient: gradient * 10)
    (x + x.detach()).backward()
    assert x.gradient() == [10]


def test_assign_and_increment_keep_a_leaf():
    x = leaf(1)
    paddle.increment(paddle.assign(np.float32([4]), x))
    (x * x).backward()
    assert x.is_leaf and x.grad.tolist() == [10]


def test_no_grad():
    x = leaf(1)
    with paddle.no_grad():
        assert (x * 2).stop_gradient
        with paddle.enable_grad():
            assert not (x * 2).stop_gradient
    assert paddle.no_grad()(lambda: x * 2)().stop_gradient and not (x * 2).stop_gradient


def test_a_gradient_of_a_gradient():
    x, unused = leaf(2), leaf(0)
    (slope,) = paddle.grad(x**3, x, create_graph=True)
    curvature, nothing = paddle.grad(slope, [x, unused], allow_unused=True)
    assert (slope.item(), curvature.item(), nothing, x.grad) == (12, 12, None, None)


def test_a_long_tape():
    x = y = leaf(0)
    for _ in range(3000):
        y = y + 1
    y.backward()
    assert (y.item(), x.grad.item()) == (3000, 1)


def test_fluids_eager_mode():
    with fluid.dygraph.guard():
        x = fluid.dygraph.to_variable(np.ones(2, "float32"))
        x.stop_gradient = False
        y = x * paddle.to_tensor([2.0], "float64")
        loss = fluid.layers.reduce_sum(y * y)
        loss.backward()
        assert (y.dtype, loss.shape, y.gradient().tolist()) == (paddle.float32, [1], [4, 4])
        i = fluid.layers.fill_constant([1], "int64", 0)
        array = fluid.layers.array_write(i, i)
        assert array[0] is i and fluid.layers.array_length(array) == 1
        with pytest.raises(AssertionError):
            fluid.layers.array_write(i, i + 2, array)
        assert fluid.layers.while_loop(lambda i: i < 3, lambda i: i + 1, [i]) == [3]


def test_bad_arguments():
    x = paddle.ones([2, 3])
    for error, wrong in (
        (TypeError, lambda: paddle.add(x, x.astype("int64"))),
        (TypeError, lambda: paddle.mean([1.0])),
        (TypeError, lambda: paddle.sum(x, initial=1)),
        (TypeError, lambda: x.astype("float16")),
        (ValueError, lambda: x @ x),
        (ValueError, lambda: x.reshape([4, -1])),
        (ValueError, lambda: bool(x)),
        (ValueError, lambda: x.astype("int32") // 0),
        (IndexError, lambda: x[2]),
        (NotImplementedError, lambda: nn.functional.pad(x, [-1, 1])),
    ):
        with pytest.raises(error):
            wrong()


def test_random_tensors():
    paddle.seed(4)
    normal, order = paddle.randn([4000]), paddle.randperm(5)
    assert abs(float(normal.mean())) < 0.1 and abs(float(normal.std()) - 1) < 0.1
    assert order.sort().tolist() == [0, 1, 2, 3, 4]
    assert paddle.randint(2, 5, [100]).unique().tolist() == [2, 3, 4]
    draws = paddle.multinomial(paddle.to_tensor([0.0, 1.0, 3.0]), 2000, True)
    assert draws.min() == 1 and abs(float(draws.astype("float32").mean()) - 1.75) < 0.05
    paddle.seed(4)
    assert paddle.equal_all(paddle.randn([4000]), normal)


def test_the_default_dtype():
    paddle.set_default_dtype("float64")
    try:
        made = paddle.ones([1]), paddle.arange(2) / 2, nn.Linear(1, 1).weight, paddle.to_tensor(1.5)
    finally:
        paddle.set_default_dtype("float32")
    assert {each.dtype for each in made} == {paddle.float64}
    assert (paddle.arange(2) / 2).dtype == paddle.float32


def test_state_is_saved_and_loaded(tmp_path):
    def step(layer, optimizer):
        layer(paddle.ones([2, 2])).square().sum().backward()
        optimizer.step(), optimizer.clear_grad()

    layer = nn.Sequential(("dense", nn.Linear(2, 2)), ("norm", nn.LayerNorm(2)))
    twin = copy.deepcopy(layer)
    first, second = (paddle.optimizer.Adam(parameters=each.parameters()) for each in (layer, twin))
    step(layer, first)
    assert list(layer.state_dict()) == ["dense.weight", "dense.bias", "norm.weight", "norm.bias"]
    paddle.save([layer.state_dict(), first.state_dict()], tmp_path / "state")
    for target, state in zip((twin, second), paddle.load(tmp_path / "state"), strict=True):
        target.set_state_dict(state)
    step(layer, first), step(twin, second)
    assert all(map(paddle.equal_all, layer.parameters(), twin.parameters()))
    (tmp_path / "state").write_bytes(b"something else")
    with pytest.raises(eddy.FormatError):
        paddle.load(tmp_path / "state")


def test_a_missing_name_points_to_the_docs():
    for missing in (lambda: paddle.fft, lambda: fluid.layers.yolo_box, lambda: leaf(1).cuda):
        with pytest.raises(AttributeError, match=r"eddy does not have .*docs/paddle\.md"):
            missing()
    with pytest.raises(ImportError, match=r"paddle\.fluid\.layers\.yolo_box; docs/paddle\.md"):
        from eddy.paddle.fluid.layers import yolo_box  # noqa: F401


def python(*arguments, folder):
    path = os.pathsep.join([str(folder / "site"), *map(os.path.abspath, sys.path)])
    environment = {**os.environ, "PYTHONPATH": path, "EDDY_ENGINE": "vm"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )


def test_an_installed_paddle_is_shadowed_only_on_request(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/paddle.py").write_text("real = True")
    (tmp_path / "script.py").write_text(
        "import sys, paddle.fluid.layers as layers\n"
        "print(layers.__name__, sys.argv[1:], __name__)\n"
        "import paddle.dataset\n"
    )
    done = python("-m", "eddy.paddle", "script.py", "-x", folder=tmp_path)
    assert done.stdout == "eddy.paddle.fluid.layers ['-x'] __main__\n"
    assert "eddy does not have paddle.dataset" in done.stderr
    source = "import eddy.paddle, paddle; print(paddle.real); eddy.paddle.install()"
    done = python("-c", source, folder=tmp_path)
    assert done.stdout == "True\n" and "the real paddle is imported already" in done.stderr


def test_the_training_example(tmp_path):
    done = python(
        "-m", "eddy.paddle", ROOT / "examples/fluid_training.py", tmp_path, folder=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) > 0.9


def test_the_docs_list_what_is_there(tmp_path):
    done = python(ROOT / "tools/paddle_list.py", "--check", folder=tmp_path)
    assert done.returncode == 0, done.stderr
