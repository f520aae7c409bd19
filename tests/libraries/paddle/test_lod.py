"""LoD tensors where Fluid gives no answer to keep. peer/edges/fluid_lod.txt has those it gives."""

import subprocess
import sys

import numpy as np
import pytest
from eddy.paddle.fluid import layers

import eddy
from eddy import paddle
from eddy.paddle import fluid
from paths import ROOT

pytestmark = pytest.mark.usefixtures("fresh_programs")


def sequences(*lengths, width=1, dtype="float32"):
    rows = np.sin(np.arange(1, sum(lengths[-1]) * width + 1)).astype(dtype)
    return fluid.create_lod_tensor(rows.reshape(-1, width), lengths)


def run(*fetches, program=None, **feed):
    return fluid.Executor().run(program, feed, fetches, return_numpy=False)


def test_the_translation_example(tmp_path):
    command = [sys.executable, "-m", "eddy.paddle", ROOT / "examples/fluid_translation.py", "100"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert float(printed.split()[-1]) > 0.8


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_one_compilation_takes_every_batch(engine, monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", engine)
    x = fluid.data("x", [None, 1], lod_level=1)
    totals = layers.sequence_pool(x, "sum", pad_value=9)
    for lengths in ([2, 1], [0, 0, 0], [1, 0, 4, 2]):
        fed = sequences(lengths)
        parts = np.split(np.array(fed), np.cumsum(lengths)[:-1])
        expected = [[part.sum() if len(part) else 9] for part in parts]
        np.testing.assert_allclose(run(totals, x=fed)[0], expected, rtol=1e-6)
    assert len(fluid.default_main_program().compiled.keys() - {"plan"}) == 1


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: layers.dynamic_lstm(x, 4, dtype="float64")[1],
        lambda x: layers.dynamic_lstmp(x, 4, 1, dtype="float64", cell_clip=0.3, proj_clip=0.1)[0],
        lambda x: layers.sequence_conv(x, 1, 2, padding_start=1),
    ],
)
def test_the_gradient_is_the_derivative_where_fluids_is_not(layer):
    x = fluid.data("x", [None, 4], "float64", lod_level=1)
    loss = layers.reduce_sum(layers.sin(layer(x)))
    parameter, gradient = fluid.append_backward(loss)[0]
    fluid.default_startup_program().random_seed = 1
    run(program=fluid.default_startup_program())
    held, fed = (
        fluid.global_scope().find_var(parameter.name),
        sequences([3, 1], width=4, dtype="f8"),
    )
    start = np.array(held)
    direction = np.cos(np.arange(start.size)).reshape(start.shape)
    slope, ends = np.sum(run(loss, gradient, x=fed)[1] * direction), []
    for step in (1e-6, -1e-6):
        held.set(start + step * direction)
        ends.append(np.array(run(loss, gradient, x=fed)[0]).item())
    assert abs(slope) > 1e-4
    assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-5)


def walks_both(x, y):
    rnn = layers.DynamicRNN()
    with rnn.block():
        rnn.output(rnn.step_input(x) + rnn.step_input(y))
    return rnn()


@pytest.mark.parametrize(
    ("layer", "error", "message"),
    [
        (walks_both, ValueError, "do not have the lengths of the rank table"),
        (lambda x, _: layers.lod_append(x, [0, 1, 3]), ValueError, "the one before holds 3"),
        (lambda x, _: layers.sequence_reverse(x[1:]), ValueError, "1 LoD level, but this has 0"),
        (
            lambda x, _: layers.sequence_reverse(layers.matmul(x, x, transpose_x=True)),
            ValueError,
            "the LoD has 3 rows, the tensor 1",
        ),
        (lambda x, _: paddle.jit.to_static(abs_of)(x), eddy.TranslationError, "LoD cannot pass"),
    ],
)
def test_a_lod_that_does_not_fit_names_the_line(layer, error, message):
    found = layer(*(fluid.data(name, [None, 1], lod_level=1) for name in "xy"))
    with pytest.raises(error, match=rf"test_lod.py:\d+: .*{message}"):
        run(found, x=sequences([2, 1]), y=sequences([1, 2]))


def abs_of(x):
    return abs(x)


def test_arguments_that_fluid_misreads_are_refused():
    x = fluid.data("x", [None, 12], lod_level=1)
    with pytest.raises(NotImplementedError, match="`activation` in gru_unit"):
        layers.gru_unit(x, x[:, :4], 12, activation="relu")
    with pytest.raises(NotImplementedError, match="`proj_activation` in dynamic_lstmp"):
        layers.dynamic_lstmp(x, 12, 2, proj_activation="relu")
    with fluid.dygraph.guard(), pytest.raises(TypeError, match="static program"):
        layers.lod_reset(paddle.ones([2, 1]), target_lod=[0, 2])


def test_a_dynamic_rnn_checks_the_order_of_its_calls():
    x, rnn = fluid.data("x", [None, 1], lod_level=1), layers.DynamicRNN()
    with pytest.raises(ValueError, match=r"within rnn.block\(\)"):
        rnn.step_input(x)
    with rnn.block():
        with pytest.raises(RuntimeError, match=r"step_input\(\) before static_input"):
            rnn.static_input(x)
        row = rnn.step_input(x)
        with pytest.raises(ValueError, match="no memory of this"):
            rnn.update_memory(row, row)
        with pytest.raises(ValueError, match="after its block"):
            rnn()
        rnn.output(row)
    assert (rnn().shape, rnn().lod_level) == ((-1, 1), 1)
    with pytest.raises(TypeError, match="no rank table"):
        layers.reorder_lod_tensor_by_rank(x, x)


def test_print_shows_the_lod(capfd):
    layers.Print(layers.data("x", [1], lod_level=2), print_phase="forward")
    run(x=sequences([2], [1, 2]))
    assert (
        "  - lod: {{0, 2}{0, 1, 3}}\n  - place: CPUPlace\n  - shape: [3, 1]"
        in capfd.readouterr().out
    )


def test_a_saved_model_keeps_its_lods(tmp_path):
    x, factor = fluid.data("x", [None, 1], lod_level=2), fluid.data("factor", [1])
    inner = layers.sequence_pool(x * factor, "sum")
    choice = layers.IfElse(layers.sequence_first_step(inner) > 0)
    for block, change in ((choice.true_block, layers.sequence_reverse), (choice.false_block, abs)):
        with block():
            choice.output(change(choice.input(inner)))
    targets = [x + 1, layers.mean(x), *choice()]
    feed = {"x": sequences([2, 1], [1, 2, 3]), "factor": np.array([2], "float32")}
    expected = run(*targets, **feed)
    fluid.io.save_inference_model(tmp_path, list(feed), targets, None)
    program, names, loaded = fluid.io.load_inference_model(tmp_path, None)
    assert (names, [each.lod_level for each in loaded]) == (list(feed), [2, 0, 1])
    for found, wanted in zip(run(*loaded, program=program, **feed), expected, strict=True):
        assert found.lod() == wanted.lod()
        np.testing.assert_array_equal(np.array(found), np.array(wanted))
    with pytest.raises(ValueError, match="2 LoD levels, but this has 1"):
        run(*loaded, program=program, **feed | {"x": sequences([6])})
    plain = np.array(feed["x"]), *map(np.array, feed["x"].lod()), feed["factor"]
    assert eddy.load(tmp_path / "model.eddy")(*plain)[-1].tolist() == [0, 2, 3]
