"""paddle.save and paddle.load, on files of the real wheels and of eddy's earlier releases."""

import collections
import io
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import eddy
from eddy import paddle
from eddy.paddle import fluid, nn
from eddy.paddle._base import modes

SAVED = Path(__file__).parent / "saved"
STATES = SAVED / "paddle3" / "states"

pytestmark = pytest.mark.usefixtures("fresh_programs")


@pytest.fixture(autouse=True)
def fresh_mode(monkeypatch):
    monkeypatch.setattr(modes, "_chosen", None)


def loaded(data, **settings):
    return paddle.load(io.BytesIO(data), **settings)


def test_training_goes_on_from_paddles_files():
    with paddle.utils.unique_name.guard():
        layer = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3))
    rate = paddle.optimizer.lr.StepDecay(0.1, 1, 0.5)
    optimizer = paddle.optimizer.Adam(rate, parameters=layer.parameters())
    state, after = paddle.load(STATES / "model.pdparams"), np.load(STATES / "after.npz")
    assert layer.set_state_dict(state) == ([], [])
    assert state["0.weight"].name == "linear_0.w_0"
    optimizer.set_state_dict(paddle.load(STATES / "model.pdopt"))
    (layer(paddle.to_tensor(after["x"])) ** 3).sum().backward()
    optimizer.step()
    np.testing.assert_allclose(layer[0].weight.numpy(), after["weight"], atol=1e-5)


def test_other_things_that_paddle_saves():
    found, x = paddle.load(STATES / "model.mixed"), np.load(STATES / "after.npz")["x"]
    assert (found["epoch"], repr(found["best"])) == (3, "np.float32(0.5)")
    assert [type(each) for each in found["parts"]] == [paddle.Tensor, np.ndarray]
    for tensor in (found["parts"][0], paddle.load(STATES / "model.pdtensor")):
        assert tensor.tolist() == x.tolist()


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_a_state_is_saved_as_paddle_saves_it(protocol):
    layer, file = nn.Linear(2, 3), io.BytesIO()
    paddle.save(layer.state_dict(), file, protocol)
    plain = pickle.loads(file.getvalue())
    names = plain.pop("StructuredToParameterName@@")
    assert names == {"weight": layer.weight.name, "bias": layer.bias.name}
    for found in (plain, loaded(file.getvalue(), return_numpy=True)):
        assert {key: each.tolist() for key, each in found.items()} == {
            key: each.tolist() for key, each in layer.state_dict().items()
        }
    assert b"_core" not in file.getvalue()  # which NumPy 1 lacks


@pytest.mark.parametrize("protocol", range(6))
def test_arrays_of_every_layout_and_protocol(protocol):
    x = np.arange(6.0).reshape(2, 3)
    arrays = [x, x.T, x.astype(">i4"), x > 2, x[:0], np.array(1.5), np.array(["a", "bc"])]
    data = pickle.dumps(collections.OrderedDict(arrays=arrays, others={1, 2j}), protocol)
    found = loaded(data, return_numpy=True)
    assert found["others"] == {1, 2j}
    for a, b in zip(found["arrays"], arrays, strict=True):
        assert (a.tolist(), a.shape, a.dtype) == (b.tolist(), b.shape, b.dtype.newbyteorder("="))
        assert a.flags.writeable


def test_tied_weights_load_as_tensors_of_their_own():
    weight, file = paddle.ones([2]), io.BytesIO()
    paddle.save({"a": weight, np.int64(1): weight}, file)
    found = loaded(file.getvalue())
    found["a"].zero_()
    assert found[1].tolist() == [1, 1]


class Reduced:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


def test_a_static_tensor_and_a_tensor_in_slices():
    static = Reduced(eval, ("data", {"data": np.arange(2)}))
    slices = {"w": {"OriginShape": (2, 2), "slices": ["w@@.0", "w@@.1"]}}
    parts = {"w@@.0": np.arange(3), "w@@.1": np.array([3]), "UnpackBigParamInfor@@": slices}
    found = loaded(pickle.dumps({"static": static, **parts}, 2))
    assert {key: each.tolist() for key, each in found.items()} == {
        "static": [0, 1],
        "w": [[0, 1], [2, 3]],
    }


def test_a_pickle_runs_no_code(tmp_path):
    made = str(tmp_path / "made")
    for value, cause in [
        (Reduced(os.mkdir, (made,)), "posix.mkdir"),
        (Reduced(eval, (f"open({made!r}, 'w')", {})), "evaluate code"),
        (np.array([None]), "neither numbers nor text"),
        (Reduced(np.ndarray, ((1,), "O", bytes(8))), "damaged"),
        (nn.ReLU(), "eddy runs no code"),
    ]:
        with pytest.raises(eddy.FormatError, match=cause):
            loaded(pickle.dumps(value))
    assert not os.listdir(tmp_path)


def test_what_could_not_be_read_is_not_saved(tmp_path):
    for value in (nn.ReLU(), {"f": len}, np.array([None]), {Path(): 1}):
        with pytest.raises(TypeError, match="cannot be saved"):
            paddle.save(value, tmp_path / "file")
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("file", [STATES / "model.mixed", SAVED / "npz" / "state.pdparams"])
def test_damage_is_a_format_error(file):
    data, generator = file.read_bytes(), np.random.default_rng(0)
    for end in range(0, len(data) - 1, 7):
        with pytest.raises(eddy.FormatError):
            loaded(data[:end])
    refused = 0
    for at, byte in generator.integers(0, [len(data), 256], (300, 2)).tolist():
        try:
            loaded(data[:at] + bytes([byte]) + data[at + 1 :], return_numpy=True)
        except eddy.FormatError:
            refused += 1
    assert refused > 100


def test_a_state_of_an_earlier_release():
    found = paddle.load(SAVED / "npz" / "state.pdparams")
    assert (found["weight"].tolist(), found["more"][0].tolist()) == ([[1, 2]], [0, 1])
    assert found["more"][1] == ("a", None, 1.5)


def test_an_optimizers_state_under_the_names_of_an_earlier_release():
    with paddle.utils.unique_name.guard():
        layers = nn.LayerList([nn.BatchNorm2D(1), nn.GRUCell(1, 1), nn.BatchNorm1D(1)])
    optimizer = paddle.optimizer.Momentum(1.0, 1.0, layers.parameters())
    state = paddle.load(SAVED / "npz" / "state.pdopt")
    assert {"batch_norm_1.w_0_velocity_0", "grucell_0.b_1_velocity_0"} < set(state)
    optimizer.set_state_dict(state)
    trained = [each for each in layers.parameters() if each.trainable]
    for each in trained:
        each.set_value(np.zeros(each.shape)), (each * 0).sum().backward()
    optimizer.step()
    assert [each.min().item() for each in trained] == [-1, -2, -3, -4, -5, -6, -7, -8]


def test_a_former_name_that_another_layer_has_now():
    with paddle.utils.unique_name.guard():
        first, second = nn.BatchNorm2D(1).bias, fluid.dygraph.BatchNorm(1).bias
    assert (first.name, second.name) == ("batch_norm2d_0.b_0", "batch_norm_0.b_0")
    for names in (("batch_norm_0.b_0", "batch_norm_1.b_0"), (first.name, second.name)):
        optimizer = paddle.optimizer.Momentum(1.0, 1.0, [first, second])
        optimizer.set_state_dict({f"{n}_velocity_0": [at] for at, n in enumerate(names, 1)})
        ((first + second) * 0).sum().backward()
        optimizer.step()
    assert (first.item(), second.item()) == (-2, -4)


def test_a_programs_variables_under_the_names_of_an_earlier_release(tmp_path):
    with paddle.utils.unique_name.guard(), fluid.program_guard(main := fluid.Program()):
        y = nn.BatchNorm1D(1)(fluid.data("x", [2, 1]))
        y = paddle.static.nn.batch_norm(nn.GRUCell(1, 1)(y)[0])
        fluid.optimizer.Momentum(0.1, 0.9).minimize(y.sum())
    names = {
        "batch_norm1d_0": "batch_norm_0",
        "batch_norm_0": "batch_norm_1",
        "gru_cell_0": "grucell_0",
    }
    variables = [v for v in main.list_vars() if v.name.partition(".")[0] in names and v.persistable]
    assert len(variables) == 20
    state = {
        names[v.name.partition(".")[0]] + v.name[v.name.index(".") :]: np.full(v.shape, at, "f4")
        for at, v in enumerate(variables)
    }
    paddle.save(state, tmp_path / "old.pdparams")
    for load in (
        lambda: fluid.load(main, tmp_path / "old"),
        lambda: fluid.set_program_state(main, state),
    ):
        with fluid.scope_guard(fluid.Scope()):
            load()
            assert [np.max(each) for each in held(*(v.name for v in variables))] == [*range(20)]


def held(*names):
    return [np.array(fluid.global_scope().find_var(name).get_tensor()).tolist() for name in names]


def test_a_programs_files_of_an_earlier_release_and_of_this_one(tmp_path):
    fluid.layers.create_parameter([2], "float32", "w")
    fluid.layers.create_global_var([1], 0, "float32", True, name="count")
    main = fluid.default_main_program()
    for load in (
        lambda: fluid.io.load_persistables(None, SAVED / "npz"),
        lambda: fluid.load(main, SAVED / "npz" / "program"),
        lambda: fluid.load(main, tmp_path / "program"),
        lambda: fluid.set_program_state(main, fluid.load_program_state(tmp_path / "program")),
    ):
        with fluid.scope_guard(fluid.Scope()):
            load()
            assert held("w", "count") == [[3, 3], [7]]
            fluid.save(main, tmp_path / "program")
    assert list(paddle.load(tmp_path / "program.pdopt")) == ["count"]


def test_persistables_that_fluid_has_saved():
    folder = SAVED / "fluid" / "blocks"
    with fluid.unique_name.guard():
        fluid.layers.fc(fluid.data("x", [1, 4]), 2)
    fluid.io.load_params(None, folder)
    stored = np.frombuffer((folder / "fc_0.b_0").read_bytes()[-8:], "<f4")
    assert held("fc_0.b_0") == [stored.tolist()]
