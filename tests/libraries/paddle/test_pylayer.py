"""A PyLayer's own gradient is used in every mode. edges/scripts.txt has Paddle's eager answers."""

import math

import pytest
from eddy.paddle.autograd import PyLayer

import eddy
from eddy import paddle
from eddy.paddle import static

pytestmark = pytest.mark.usefixtures("fresh_programs")


class Clipped(PyLayer):
    @staticmethod
    def forward(ctx, x, limit, y):
        ctx.save_for_backward(x, y)
        ctx.limit = limit
        return x * y, x.argmax()

    @staticmethod
    def backward(ctx, gradient, _):
        x, y = ctx.saved_tensor()
        if gradient.sum() > 0:
            return (gradient * y).clip(-ctx.limit, ctx.limit), None
        return gradient, gradient * x


class Reversed(PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


class Listed(PyLayer):
    @staticmethod
    def forward(ctx, pair):
        ctx.mark_not_inplace(pair[0])
        fixed = pair[1] * 5
        ctx.mark_non_differentiable(fixed)
        return pair[0], pair[1].round(), fixed

    @staticmethod
    def backward(ctx, a, b, c):
        return [a * 2 + c, b * 3]


def looping(x, y):
    while x.sum() < 20:
        x = Clipped.apply(x, 1.5, y=y)[0]
    return x


def in_place(x, y):
    z = x * y
    return Reversed.apply(z) + 2 * z


def listed(x, y):
    return sum(Listed.apply([x, y])) + x


def outcome(function):
    inputs = [paddle.to_tensor(each, stop_gradient=False) for each in ([1.0, 2.0], [2.0, 3.0])]
    found = function(*inputs)
    found.sum().backward()
    return [found.tolist(), *([0, 0] if x.grad is None else x.grad.tolist() for x in inputs)]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (looping, [[4, 18], [1.5, 1.5], [0, 0]]),
        (in_place, [[6, 18], [-6, -9], [-3, -6]]),
        (listed, [[14, 22], [3, 3], [3, 3]]),
    ],
)
def test_the_rule_holds_eagerly_and_compiled(function, expected):
    assert outcome(function) == expected
    assert outcome(paddle.jit.to_static(function, full_graph=True)) == expected


def test_the_rule_holds_in_a_static_program():
    with static.program_guard(main := static.Program()):
        x = static.data("x", [2])
        x.stop_gradient = False
        (gradient,) = static.gradients(Clipped.apply(x, 1.5, x * 1)[0].sum(), [x])
    feed = {"x": paddle.to_tensor([1.0, 2.0]).numpy()}
    assert static.Executor().run(main, feed, [gradient])[0].tolist() == [1, 1.5]


def test_a_saved_tensor_must_not_change():
    x, y = paddle.to_tensor([1.0], stop_gradient=False), paddle.ones([1])
    found = Clipped.apply(x, 1.0, y)[0]
    y.add_(y)
    with pytest.raises(RuntimeError, match="changed in place"):
        found.backward()


def test_a_leaf_is_not_returned_as_it_is():
    x = paddle.to_tensor([1.0], stop_gradient=False)
    with pytest.raises(ValueError, match="mark_not_inplace"):
        Reversed.apply(x)
    with pytest.raises(eddy.TranslationError, match="mark_not_inplace"):
        paddle.jit.to_static(lambda x: Reversed.apply(x), full_graph=True)(x)


def test_a_saved_function_keeps_the_rule(tmp_path):
    paddle.jit.save(in_place, tmp_path / "f", [static.InputSpec([2])] * 2)
    assert outcome(paddle.jit.load(tmp_path / "f")) == outcome(in_place)


class Loud(PyLayer):
    @staticmethod
    def forward(ctx, x):
        print("forward")
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        print("backward")
        return gradient


def test_each_method_prints_once(capsys):
    outcome(paddle.jit.to_static(lambda x, y: Loud.apply(x) * y, full_graph=True))
    assert capsys.readouterr().out.split() == ["forward", "backward"]


class Exp(PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(y := x.exp())
        return y

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.saved_tensor()[0]


def test_a_second_derivative_passes_through_a_saved_result():
    x = paddle.to_tensor([0.0], stop_gradient=False)
    (slope,) = paddle.grad(Exp.apply(x * 2), x, create_graph=True)
    assert paddle.grad(slope, x)[0].item() == 4


class Square(PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, gradient):
        if gradient.sum() < 0:
            raise Negative("the gradient is negative")
        return gradient * 6 * ctx.saved_tensor()[0]


class Negative(Exception):
    pass


@pytest.mark.parametrize(("layer", "expected"), [(Square, [0, 24]), (Exp, [2, math.nan])])
def test_a_compiled_second_derivative_is_right_or_nan(layer, expected):
    x = paddle.to_tensor([0.0], stop_gradient=False)
    found = paddle.jit.to_static(lambda x: layer.apply(x * 2), full_graph=True)(x)
    (slope,) = paddle.grad(found, x, create_graph=True)
    found = [slope.item(), paddle.grad(slope, x)[0].item()]
    assert found == pytest.approx(expected, nan_ok=True)


def test_a_compiled_backward_raises_its_own_exception():
    compiled = paddle.jit.to_static(lambda x: -Square.apply(x), full_graph=True)
    with pytest.raises(Negative, match="is negative"):
        compiled(paddle.to_tensor([1.0], stop_gradient=False)).backward()
