"""Static forms give the values and gradients of eager runs. `make test-paddle` checks those."""

import sys
from pathlib import Path

import pytest

import eddy.paddle
from eddy.paddle._base import modes

eddy.paddle.install()
sys.path.insert(0, str(Path(__file__).parent / "peer"))
from outcomes import RUNS, assert_same

STATIC = [key for key in RUNS if key[2] != "eager" and (*key[:2], "eager") in RUNS]
ALSO_NATIVE = {"growing_variable", "nested_lists", "cond_in_loop"}


@pytest.mark.parametrize("key", STATIC, ids=" ".join)
def test_static_equals_eager(key, monkeypatch):
    monkeypatch.setattr(modes, "_chosen", None)
    monkeypatch.setenv("EDDY_ENGINE", "native" if key[1] in ALSO_NATIVE else "vm")
    assert_same(RUNS[key](), RUNS[(*key[:2], "eager")]())
