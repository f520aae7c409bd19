"""The first release wrote the files in saved/, with its own results. They are never made again."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

import eddy
from eddy import paddle
from eddy.paddle import nn
from eddy.paddle._base import modes

FOLDER = Path(__file__).parent / "saved"
SAVED = pickle.loads((FOLDER / "objects.pickle").read_bytes())


@pytest.fixture(autouse=True)
def fresh_mode(monkeypatch):
    monkeypatch.setattr(modes, "_chosen", None)
    monkeypatch.setattr(modes._tracer, "training", True)


@pytest.mark.parametrize("name", SAVED["layers"])
def test_a_pickled_layer_gives_what_it_gave(name):
    pickled, x, expected = SAVED["layers"][name]
    layer = pickle.loads(pickled)
    for each in (layer, pickle.loads(pickle.dumps(layer))):
        found = paddle.utils.flatten(each(paddle.to_tensor(x)))[0]
        np.testing.assert_allclose(found.numpy(), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", SAVED["optimizers"])
def test_a_pickled_optimizer_takes_the_next_step(name):
    pickled, expected = SAVED["optimizers"][name]
    layer, optimizer = pickle.loads(pickled)
    (layer(paddle.ones([1, 2])) ** 2).sum().backward()
    optimizer.step()
    np.testing.assert_allclose(layer.weight.numpy(), expected, rtol=1e-5)


def test_pickled_containers_programs_and_functions():
    found = pickle.loads(SAVED["others"])
    assert type(found["list"][0]) is nn.ReLU
    assert type(found["dict"]["a"]) is nn.Tanh
    assert [each.shape for each in found["parameters"]] == [[2, 2], [2]]
    assert found["program"].clone().global_block().var("x").shape == found["shape"] == [-1, 2]
    assert (found["flatten"], found["seed"]) == (paddle.utils.flatten, paddle.seed)


def test_a_saved_program_that_names_a_moved_class():
    program = eddy.load(FOLDER / "names_a_class.eddy")
    assert program(np.ones(2), nn.LSTM).tolist() == [2, 2]


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_layers_that_upgrade_their_pickles_can_be_copied_within_to_static(copied):
    layer = nn.Sequential(nn.LeakyReLU(0.5))

    @paddle.jit.to_static
    def run(x):
        return copied(layer)(x), hasattr(layer[0], "weight")

    y, has_weight = run(-paddle.ones([1]))
    assert (y.tolist(), has_weight) == ([-0.5], False)


def test_arguments_in_the_positions_that_they_had():
    x, layers = paddle.ones([2, 1]), paddle.fluid.layers
    assert not nn.Sequential(nn.Linear(1, 1)).state_dict(False)
    assert paddle.bernoulli(x, "name").tolist() == [[1], [1]]
    assert nn.GRUCell(1, 3).get_initial_states(x, 1).shape == [1, 3]
    assert layers.clip(x, max=0.5).tolist() == [[0.5], [0.5]]
    assert layers.sigmoid_cross_entropy_with_logits(x, x, "name").shape == [2, 1]
    index = paddle.to_tensor([0, 0])
    assert layers.scatter(x, index, x, False).tolist() == [[2], [1]]
    assert layers.scatter(x=x, index=index, updates=x * 3).tolist() == [[3], [1]]
