"""What a function under to_static does to Paddle's own objects: on every call, or a refusal."""

import copy

import pytest
from eddy.paddle.jit import to_static
from eddy.paddle.static import InputSpec

import eddy
from eddy import paddle
from eddy.paddle import nn

pytestmark = pytest.mark.usefixtures("fresh_programs")


def test_each_call_seeds():
    @to_static
    def draw():
        paddle.seed(3)
        return paddle.rand([2])

    assert draw().tolist() == draw().tolist() == draw.dygraph_function().tolist()


def test_rates_are_read_anew():
    schedule, optimizer = paddle.optimizer.lr.StepDecay(1, 1, 0.5), paddle.optimizer.SGD(8.0, [])

    @to_static
    def scaled(x):
        return x * schedule() + optimizer.get_lr()

    assert scaled(paddle.ones([])).item() == 9
    schedule.step()
    optimizer.set_lr(4.0)
    assert scaled(paddle.ones([])).item() == 4.5


def test_set_value():
    total = paddle.zeros([1])

    @to_static
    def add(x):
        total.set_value(total + x)

    for _ in range(2):
        add(paddle.to_tensor([2.0], stop_gradient=False))
    assert total.tolist() == [4] and total.stop_gradient


def test_stop_gradient_of_an_argument():
    @to_static
    def product(x, y):
        x.stop_gradient = y.stop_gradient = True
        frozen = x * y
        x.stop_gradient = False
        return x * frozen

    for _ in range(2):
        x, y = paddle.to_tensor(2.0), paddle.to_tensor(3.0, stop_gradient=False)
        product(x, y).backward()
        assert (x.grad.item(), x.stop_gradient, y.stop_gradient) == (6, False, True)


def test_data_cannot_decide_the_stop_gradient_of_an_argument():
    @to_static(full_graph=True)
    def freeze_if_positive(x):
        if x > 0:
            x.stop_gradient = True
        return x * 2

    assert freeze_if_positive(paddle.to_tensor(1.0)).item() == 2
    with pytest.raises(eddy.TranslationError, match="x.stop_gradient = True"):
        freeze_if_positive(paddle.to_tensor(1.0, stop_gradient=False))


@pytest.mark.parametrize(
    "change",
    [
        lambda net, optimizer, schedule: schedule.step(),
        lambda net, optimizer, schedule: optimizer.set_lr(1.0),
        lambda net, optimizer, schedule: net.clear_gradients(),
        lambda net, optimizer, schedule: net.append(nn.ReLU()),
        lambda net, optimizer, schedule: net.register_buffer("seen", paddle.ones([1])),
        lambda net, optimizer, schedule: setattr(net, "late", nn.Linear(1, 1)),
        lambda net, optimizer, schedule: net[0].weight.grad,
        lambda net, optimizer, schedule: paddle.load("weights"),
        lambda net, optimizer, schedule: paddle.set_default_dtype("float64"),
        lambda net, optimizer, schedule: paddle.is_grad_enabled(),
        lambda net, optimizer, schedule: paddle.set_grad_enabled(False) and None,
    ],
)
def test_what_would_happen_only_once_is_refused(change):
    net = nn.Sequential(nn.Linear(1, 1))
    objects = net, paddle.optimizer.SGD(0.1, net.parameters()), paddle.optimizer.lr.StepDecay(1, 1)
    with pytest.raises(eddy.TranslationError, match="to_static") as caught:
        to_static(change, full_graph=True)(*objects)
    assert caught.value.filename == __file__


def test_a_deep_copy_runs_on_its_own_parameters():
    net, x = to_static(nn.Linear(1, 1)), paddle.zeros([1])
    net(x)
    twin = copy.deepcopy(net)
    twin.bias.set_value([5.0])
    assert (net(x).item(), twin(x).item()) == (0, 5)


def test_inputs_are_named_after_parameters():
    def total(x, pair, table):
        return x + pair[0] + pair[1] + table["x"]

    spec = InputSpec([None])
    function = to_static(total, [spec, [spec, InputSpec([1], name="own")], {"x": spec}])
    assert [each.name for each in function.inputs] == ["x", "pair_0", "own", "x_"]
    assert len(function.outputs) == 1
    with pytest.raises(ValueError, match="more items"):
        to_static(total, [spec] * 4)


def test_an_inference_model_loads_as_a_layer(tmp_path):
    x = paddle.static.data("x", [None])
    paddle.static.save_inference_model(tmp_path / "twice", [x], [x * 2], paddle.static.Executor())
    assert paddle.jit.load(tmp_path / "twice")(paddle.ones([2])).tolist() == [2, 2]


def test_a_saved_layer_keeps_its_own_hooks(tmp_path):
    net, x = nn.ReLU(), paddle.to_tensor([-1.0, 3.0])
    net.register_forward_pre_hook(lambda layer, inputs: inputs[0] + 2)
    net.register_forward_post_hook(lambda layer, inputs, output: output * 10)
    paddle.jit.save(net, tmp_path / "net", [x])
    assert paddle.jit.load(tmp_path / "net")(x).tolist() == net(x).tolist() == [10, 50]
    with pytest.raises(ValueError, match="there is no"):
        paddle.jit.load(tmp_path / "other")


def test_rollback():
    net = to_static(nn.ReLU())
    assert net.forward.rollback() == net.forward == nn.ReLU.forward.__get__(net)


class PartlyTrained(nn.Layer):
    def __init__(self):
        super().__init__()
        one = nn.initializer.Constant(1.0)
        self.free, self.frozen, self.detached = (
            self.create_parameter([1], default_initializer=one) for _ in range(3)
        )
        self.frozen.stop_gradient = True
        self.register_buffer("factor", paddle.ones([1]))
        self.parts = nn.Sequential(("last", nn.ReLU()))

    def forward(self, x):
        return self.parts.last(x * self.free * self.frozen * self.factor * self.detached.detach())


def test_training_leaves_alone_what_has_no_gradient(tmp_path):
    x = paddle.ones([1])
    paddle.jit.save(PartlyTrained(), tmp_path / "net", [x])
    for net in PartlyTrained(), to_static(PartlyTrained()), paddle.jit.load(tmp_path / "net"):
        net(x).backward()
        paddle.optimizer.SGD(0.25, net.parameters(), weight_decay=1.0).step()
        assert net(x).item() == 0.5
