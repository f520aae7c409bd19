"""Paddle's own answers at its edges, and what is refused because eddy cannot give them."""

import copy
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import eddy
from eddy import paddle
from eddy.paddle import fluid, nn, static
from eddy.paddle._base import modes

paddle.install()
sys.path.insert(0, str(Path(__file__).parent / "peer"))
import edge_cases

CASES = [
    pytest.param(path.stem, *case, id=f"{path.stem} {at}")
    for path in sorted(edge_cases.FOLDER.glob("*.txt"))
    for at, case in enumerate(edge_cases.cases_in(path))
]


@pytest.fixture(autouse=True)
def fresh_mode(monkeypatch):
    monkeypatch.setattr(modes, "_chosen", None)
    monkeypatch.setenv("EDDY_ENGINE", "vm")


@pytest.mark.parametrize(("kind", "source", "expected"), CASES)
def test_the_answer_is_paddles(kind, source, expected):
    with warnings.catch_warnings(action="ignore"):
        found = edge_cases.answer(kind, source)
    assert edge_cases.agree(found, expected), f"{source}gives {found}, not {expected}"


def leaf(*values):
    return paddle.to_tensor(values, stop_gradient=False)


def stores_into_contiguous(x):
    y = x * 1
    y.T.contiguous()[0] = 9.0
    y.contiguous()[1] = 7.0
    return y


def reshapes_in_place(x):
    y = x * 1
    row = y[0]
    row.unsqueeze_(0)
    row[0, 0] = 9.0
    return y


def stores_into_diagonal(x):
    y = x * 1
    y.diagonal()[0] = 9.0
    return y


@pytest.mark.parametrize(
    "function", [stores_into_contiguous, reshapes_in_place, stores_into_diagonal]
)
def test_to_static_shares_memory_as_eager_code_does(function):
    x = paddle.arange(4.0).reshape([2, 2])
    assert paddle.jit.to_static(function)(x).tolist() == function(x).tolist()


def test_a_shape_mixes_with_tuples_within_to_static():
    def compared(x):
        s = x.shape
        return s == (2, 3), (2, 3) != s, s[1:] == (3,), s + (1,) == (2, 3, 1), list(s) == (2, 3)

    compiled = paddle.jit.to_static(compared)
    for x in (paddle.ones([2, 3]), paddle.ones([4, 5])):
        assert tuple(map(bool, compiled(x))) == compared(x)


def test_a_shape_from_outside_enters_to_static():
    held = paddle.ones([2, 3]).shape

    @paddle.jit.to_static
    def reshaped(x, shape):
        return x.reshape([*shape, 1]), x.reshape(held), len(held)

    for shape in ([3, 2], [6, 1]):
        a, b, rank = reshaped(paddle.ones([6]), paddle.ones(shape).shape)
        assert (a.shape, b.shape, rank) == ([*shape, 1], [2, 3], 2)


def test_to_static_follows_the_members_and_settings_of_layers():
    model = nn.Sequential(("body", nn.Identity()), ("head", nn.Tanh()))
    compiled, x = paddle.jit.to_static(lambda x: model(x)), paddle.to_tensor([-2.0, 2])
    for change in (
        lambda: None,
        lambda: setattr(model, "head", nn.LeakyReLU(0.5)),
        lambda: setattr(model.head, "_negative_slope", 0.25),
        lambda: setattr(model, "tail", nn.Sigmoid()),
        lambda: delattr(model, "head"),
    ):
        change()
        np.testing.assert_allclose(compiled(x), model(x), rtol=1e-6)


def test_a_container_takes_part_in_to_static():
    class Model(nn.Sequential):
        def forward(self, x, at):
            self.calls += 1
            self.eval()
            return self[at](x) + self[:1][0](x) + self.last(nn.Sequential(nn.ELU())(x))

    model = Model(nn.ReLU(), ("last", nn.Tanh()))
    model.calls, x = 0, paddle.to_tensor([-2.0])
    compiled = paddle.jit.to_static(model.forward)
    for at in (0, 1):
        np.testing.assert_allclose(compiled(x, at), model(x, at), rtol=1e-6)
    assert (model.calls, model.training, len(model)) == (4, False, 2)


def test_a_recurrent_stack_is_zero_at_padding_in_every_mode():
    layer, x = nn.GRU(1, 2, direction="bidirect"), paddle.ones([2, 3, 1])
    lengths = paddle.to_tensor([1, 3])
    expected = layer(x, sequence_length=lengths)[0]
    assert not expected[0, 1:].any()
    compiled = paddle.jit.to_static(lambda x, n: layer(x, sequence_length=n)[0])
    np.testing.assert_allclose(compiled(x, lengths), expected, atol=1e-6)
    with static.program_guard(main := static.Program(), static.Program()):
        found = layer(static.data("x", [2, 3, 1]), None, static.data("n", [2], "int64"))[0]
    fetched = static.Executor().run(main, {"x": x, "n": lengths}, [found])[0]
    np.testing.assert_allclose(fetched, expected, atol=1e-6)


def test_fluids_integer_rules_hold_within_to_static():
    with fluid.dygraph.guard():
        compiled = paddle.jit.to_static(lambda n, by: (n / 2, n / by, n % 2, n.numpy()[0][()]))
        found = compiled(paddle.to_tensor([7, -7]), 2.5)
        assert [each.tolist() for each in found] == [[3, -3], [3, -3], [1, -1], 7]
        assert paddle.jit.to_static(lambda n: n.sum().numpy()[0])(found[0][:1]).item() == 3


def test_a_run_does_not_compute_what_only_its_gradient_needs(monkeypatch, capfd):
    x = paddle.ones([3, 5])
    monkeypatch.setenv("EDDY_DEBUG", "optimized")
    paddle.jit.to_static(lambda x: x.max(0))(x)
    assert capfd.readouterr().err.count("reduce") == 1


def test_importing_paddle_changes_none_of_numpys_rules():
    script = (
        "import eddy.numpy; from eddy.staging.model.calls import implementations as rules;"
        " before = dict(rules()); import eddy.paddle;"
        " assert all(rules()[name] is rule for name, rule in before.items())"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_names_are_not_generated_within_to_static():
    with pytest.raises(eddy.TranslationError, match=r"edges.py:\d+: generate\(\) cannot run"):
        paddle.jit.to_static(lambda: paddle.utils.unique_name.generate("a"), full_graph=True)()


def test_a_gradient_through_a_print_that_cannot_show_it_is_refused():
    shown = paddle.jit.to_static(lambda x: (static.Print(x * 2), x * 3))
    x = leaf(1.0)
    shown(x)[1].backward()
    assert x.grad.tolist() == [3]
    with pytest.raises(eddy.TranslationError, match=r"edges.py:\d+: Print cannot show"):
        shown(x)[0].backward()
    with static.program_guard(static.Program(), static.Program()):
        x = static.create_parameter([1], "float32")
        loss = static.nn.cond(x > 0, lambda: static.Print(x * 2), lambda: x)
        with pytest.raises(eddy.TranslationError, match=r"edges.py:\d+: Print cannot show"):
            static.append_backward(loss)


def test_the_gradient_of_a_leaf_made_within_to_static_is_refused():
    @paddle.jit.to_static
    def make():
        made = paddle.to_tensor([1.0], stop_gradient=False)
        return made, made * 2

    made, doubled = make()
    doubled.backward()
    assert not made.stop_gradient
    with pytest.raises(eddy.TranslationError, match=r"edges.py:\d+: the gradient of a leaf"):
        _ = made.grad


def test_a_no_grad_set_holds_for_its_own_gradient_alone():
    with static.program_guard(static.Program(), static.Program()):
        a, b = (static.create_parameter([1], "float32") for _ in range(2))
        hidden = a * b
        assert [p for p, _ in static.append_backward(hidden, no_grad_set={a})] == [b]
        assert static.gradients(hidden * a, [a])[0] is not None
        with pytest.raises(eddy.TranslationError, match="stops one gradient"):
            static.gradients(hidden * a, [a], no_grad_set={hidden})
        with pytest.raises(NotImplementedError, match="deep copies"):
            copy.deepcopy(nn.Linear(1, 1))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: nn.functional.embedding(paddle.to_tensor([0]), x, None, 1.0),
        lambda x: nn.functional.cross_entropy(x, x, ignore_index=0, soft_label=True),
        lambda x: paddle.bitwise_and(x > 0, x > 0, x > 0),
        lambda x: x.median(dim=1),
        lambda x: x.median(1, False, "min"),
    ],
)
def test_an_argument_that_would_be_misread_is_refused(call):
    with pytest.raises((TypeError, NotImplementedError), match="argument|does not have"):
        call(paddle.ones([2, 2]))


def save_model(path):
    with static.program_guard(main := static.Program(), static.Program()):
        x = static.data("x", [1])
        static.save_inference_model(path, [x], [x * 2], None, program=main)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: paddle.save(paddle.ones([3]), path),
        lambda path: fluid.save_dygraph(nn.Linear(1, 1).state_dict(), path),
        lambda path: paddle.jit.save(nn.Linear(1, 1), path, [static.InputSpec([1, 1])]),
        save_model,
    ],
)
def test_a_failed_write_leaves_the_earlier_file_whole(save, tmp_path):
    resource = pytest.importorskip("resource")
    save(tmp_path / "model")
    (file,) = tmp_path.iterdir()
    before, limits = file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save(tmp_path / "model")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == [file.name]
    assert file.read_bytes() == before
