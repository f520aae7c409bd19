"""Reads the files that the real wheels write, and has Paddle read eddy's. `make test-paddle` sets
PADDLE_PYTHON and PADDLE2_PYTHON. FLUID_PYTHON, if it is set, has Fluid 1.8.5, and LAC_SOURCE is the
unpacked sdist of lac 2.1.2.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import eddy
from eddy import paddle
from ship.shipping import binary

SCRIPTS = Path(__file__).with_name("exporting")
sys.path.insert(0, str(SCRIPTS))
from kept_runs import assert_runs, assert_same, runs_in

# How many of each group Paddle itself can save and run.
COUNTS = {
    "PADDLE_PYTHON": {"networks": 8, "vision": 13, "flows": 42, "graphs": 32, "operations": 99},
    "PADDLE2_PYTHON": {"networks": 8, "vision": 13, "flows": 41, "graphs": 32, "operations": 90},
}


def run(python, folder, *arguments):
    if python not in os.environ:
        pytest.skip(f"{python} is not set")
    environment = {**os.environ, "PYTHONPATH": "", "HOME": str(folder)}  # it caches under HOME
    for _ in range(10):  # Paddle sometimes ends in a segmentation fault
        done = subprocess.run(
            [os.environ[python], *arguments],
            cwd=folder,
            env=environment,
            capture_output=True,
            check=False,
        )
        if done.returncode >= 0:
            break
    assert done.returncode == 0, done.stderr.decode()[-2000:]


def executed(model):
    executor = paddle.static.Executor()
    program, names, targets = paddle.static.load_inference_model(model, executor)
    return lambda *inputs: executor.run(program, dict(zip(names, inputs, strict=True)), targets)


def assert_all_run(folder, least, engines):
    saved, wrong = sorted(each.parent for each in folder.glob("*/runs.npz")), []
    for model in saved:
        if model.name == "flow_takes_a_gradient":
            with pytest.raises(eddy.TranslationError, match="sum_grad, tanh_grad"):
                eddy.from_paddle(model)
            continue
        if model.name == "flow_branches_of_two_ranks":
            assert_runs(executed(model), model)
            continue
        try:
            for engine in engines:
                assert_runs(eddy.from_paddle(model, engine=engine), model)
        except (AssertionError, ValueError, eddy.TranslationError) as error:
            wrong.append(f"{model.name}: {error}")
    assert not wrong, "\n".join(wrong)
    assert len(saved) >= least


@pytest.mark.parametrize("group", COUNTS["PADDLE_PYTHON"])
@pytest.mark.parametrize("python", COUNTS)
def test_models_give_paddles_results(python, group, tmp_path):
    run(python, tmp_path, SCRIPTS / "from_paddle.py", "models", group)
    engines = ["vm", "native"] if group == "networks" else ["vm"]
    assert_all_run(tmp_path / "models", COUNTS[python][group], engines)


def test_a_decoder_ships_as_c(tmp_path):
    folder = SCRIPTS.parents[1] / "saved" / "paddle3" / "decoder"
    program, ((x,), expected) = binary(eddy.from_paddle(folder), tmp_path / "c"), runs_in(folder)[0]
    np.save(tmp_path / "x.npy", x)
    lines = subprocess.check_output([program, tmp_path / "x.npy"], text=True).splitlines()
    assert_same(
        [np.array(json.loads(line), e.dtype) for line, e in zip(lines, expected, strict=True)],
        expected,
    )


def test_models_give_fluids_results(tmp_path):
    run("FLUID_PYTHON", tmp_path, SCRIPTS / "from_fluid.py", "models")
    assert_all_run(tmp_path / "models", 9, ["vm", "native"])


def test_the_trained_models_of_lac_give_fluids_tags(tmp_path):
    if "LAC_SOURCE" not in os.environ:
        pytest.skip("LAC_SOURCE is not set")
    models = sorted(Path(os.environ["LAC_SOURCE"]).resolve().glob("LAC/*_model/model"))
    assert len(models) == 3
    run("FLUID_PYTHON", tmp_path, SCRIPTS / "from_fluid.py", "tags", "--tags", *models)
    for at, model in enumerate(models):
        program = eddy.from_paddle(model)
        for inputs, outputs in runs_in(tmp_path / "tags" / str(at)):
            assert_same(program(*inputs), outputs)


RESUMES = """
import numpy as np, paddle
layer = paddle.nn.Sequential(paddle.nn.Linear(2, 3), paddle.nn.BatchNorm1D(3))
rate = paddle.optimizer.lr.StepDecay(0.1, 1, 0.5)
optimizer = paddle.optimizer.Adam(rate, parameters=layer.parameters())
assert layer.set_state_dict(paddle.load("eddy.pdparams")) == ([], [])
optimizer.set_state_dict(paddle.load("eddy.pdopt"))
(layer(paddle.load("eddy.mixed")["x"]) ** 3).sum().backward()
optimizer.step()
np.save("weight.npy", layer[0].weight.numpy())
"""


@pytest.mark.parametrize("python", COUNTS)
def test_paddle_goes_on_with_the_training_that_eddy_has_saved(python, tmp_path):
    with paddle.utils.unique_name.guard():
        layer = paddle.nn.Sequential(paddle.nn.Linear(2, 3), paddle.nn.BatchNorm1D(3))
    rate = paddle.optimizer.lr.StepDecay(0.1, 1, 0.5)
    optimizer = paddle.optimizer.Adam(rate, parameters=layer.parameters())
    paddle.seed(1)
    x = paddle.randn([4, 2])
    for _ in range(3):
        paddle.save(layer.state_dict(), tmp_path / "eddy.pdparams")
        paddle.save(optimizer.state_dict(), tmp_path / "eddy.pdopt")
        (layer(x) ** 3).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
    paddle.save({"x": x, "epoch": 2}, tmp_path / "eddy.mixed")
    run(python, tmp_path, "-c", RESUMES)
    np.testing.assert_allclose(np.load(tmp_path / "weight.npy"), layer[0].weight.numpy(), atol=1e-4)


def test_fluid_reads_the_weights_that_eddy_has_saved(tmp_path):
    layer = paddle.nn.Linear(2, 3)
    paddle.save(layer.state_dict(), tmp_path / "eddy.pdparams")
    source = (
        "import numpy as np; from paddle import fluid; fluid.enable_dygraph();"
        "np.save('weight.npy', fluid.load_dygraph('eddy')[0]['weight'])"
    )
    run("FLUID_PYTHON", tmp_path, "-c", source)
    np.testing.assert_array_equal(np.load(tmp_path / "weight.npy"), layer.weight.numpy())
