"""Compares eddy with the real Paddle, which PADDLE_PYTHON runs. `make test-paddle` sets that up.
FLUID_PYTHON, if it is set, has Fluid 1.8.5.

Paddle's eager run is the reference. Its static forms count where they agree with that: in 3.3.1
many loops fail to convert, or give gradients of zero.
"""

import os
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest

import eddy.paddle

eddy.paddle.install()
import edge_cases
from outcomes import RUNS, assert_same


@pytest.fixture(scope="module")
def paddles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paddle")
    command = [os.environ["PADDLE_PYTHON"], Path(__file__).with_name("outcomes.py"), "outcomes"]
    environment = {**os.environ, "PYTHONPATH": "", "HOME": str(folder)}  # it caches under HOME
    for _ in range(10):  # Paddle sometimes ends in a segmentation fault
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, check=False
        )
        if done.returncode >= 0:
            break
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return pickle.loads((folder / "outcomes").read_bytes())


def agrees(found, expected):
    try:
        assert not isinstance(found, str)
        assert_same(found, expected)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("key", RUNS, ids=" ".join)
def test_eddy_equals_paddle(key, paddles):
    expected = paddles.get((*key[:2], "eager"), paddles[key])
    assert not isinstance(expected, str), expected
    assert_same(RUNS[key](), expected)


def test_enough_programs_are_compared_with_paddles_static_forms(paddles):
    agreeing = [
        key
        for key, found in paddles.items()
        if key[2] != "eager" and agrees(found, paddles.get((*key[:2], "eager"), found))
    ]
    programs = [key for key in agreeing if key[0] != "ops"]
    print(f"\nPaddle's static forms agree on {len(programs)} programs and on", end=" ")
    print(f"{len(agreeing) - len(programs)} lines of operations")
    assert len(programs) >= 60


@pytest.mark.parametrize("path", sorted(edge_cases.FOLDER.glob("*.txt")), ids=lambda p: p.stem)
def test_the_kept_answers_are_paddles(path, tmp_path):
    python = "FLUID_PYTHON" if path.stem.startswith("fluid") else "PADDLE_PYTHON"
    if python not in os.environ:
        pytest.skip(f"{python} is not set")
    fresh = Path(shutil.copy(path, tmp_path))
    environment = {**os.environ, "PYTHONPATH": "", "HOME": str(tmp_path)}
    subprocess.run([os.environ[python], edge_cases.__file__, fresh], env=environment, check=True)
    for (source, kept), (_, found) in zip(*map(edge_cases.cases_in, (path, fresh)), strict=True):
        assert edge_cases.agree(found, kept), source
