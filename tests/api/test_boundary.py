"""A saved function, as the eddy command and other callers without Python get it."""

import numpy as np
import pytest

import eddy
from command import EDDY, assert_results, call, complaint, output
from paths import ROOT


@pytest.fixture
def save(tmp_path):
    def save(function, *arguments, **options):
        eddy.jit(function, engine="vm", **options).program(*arguments).save(tmp_path / "f.eddy")
        return [EDDY, "run", tmp_path / "f.eddy"]

    return save


def test_parameters_have_names_in_order(save):
    class Layer:
        def __init__(self):
            self.w = np.ones(2, np.float32)

    def f(layer, pair, options):
        return pair[0] * pair[1] + options["by"] + layer.w

    run = save(f, Layer(), (np.ones(2), 1), {"by": 0.5})
    wanted = """("layer.w": float32[?], "pair[0]": float64[?], "pair[1]": int, "options['by']": """
    assert wanted in complaint(*run)


@pytest.mark.parametrize("static", [(), ("axis", "fill")])
def test_pinned_number_is_passed_and_checked(save, tmp_path, static):
    def f(axis, x, fill):
        return x.sum(axis), fill

    x = np.arange(6.0).reshape(2, 3)
    run = save(f, 1, x, np.nan, static=static)
    assert_results(call(run, [1, x, np.nan]), f(1, x, np.nan))
    assert_results(eddy.load(run[-1], engine="vm")(1, x, np.nan), f(1, x, np.nan))
    np.save(tmp_path / "x.npy", x)
    assert "needs `axis` to be 1, which is pinned" in complaint(*run, 0, tmp_path / "x.npy", "nan")


def test_pinned_shape_is_checked(save, tmp_path):
    def f(x):
        return np.ones((1, 2, 3)).sum(len(x))

    run = save(f, np.ones(2))
    assert_results(call(run, [np.zeros(2)]), [np.full((1, 2), 3.0)])
    np.save(tmp_path / "x.npy", np.zeros(1))
    assert "needs `x` to be of shape (2,)" in complaint(*run, tmp_path / "x.npy")


def test_state_is_not_among_the_results(save):
    class Counter:
        def __init__(self):
            self.count, self.last = 0, 0.0

        def step(self, seen):
            self.count += 1
            self.last = seen[0]
            seen.append(self.count * 0.5)
            return self.count

    run = save(Counter().step, [1.0])
    assert_results(call(run, [np.array([4.0])]), [1, np.array([4.0, 0.5])])
    program, seen = eddy.load(run[-1], engine="vm"), [4.0]
    assert (program(seen), program(seen), seen) == (1, 2, [4.0, 0.5, 1.0])


def test_pictures_show_source_lines(save, monkeypatch):
    monkeypatch.chdir(ROOT)

    def f(x):
        while x.sum() < 10:
            x = x * 2
        return x

    path = save(f, np.ones(2))[-1]
    program = eddy.load(path)
    assert "while x.sum() &#60; 10:" in program._repr_svg_()
    assert program._repr_svg_() == output(EDDY, "show", path, "--svg")
    assert program.module.dot() == output(EDDY, "show", path, "--dot")


@pytest.mark.parametrize(
    ("here", "name"), [(ROOT, "tests/api/test_boundary.py"), ("/", "test_boundary.py")]
)
def test_a_saved_file_holds_no_absolute_path(save, monkeypatch, here, name):
    monkeypatch.chdir(here)
    path = save(lambda x, y: x[5] if x is y else y, np.ones(2), np.ones(2))[-1]
    assert str(ROOT).encode() not in path.read_bytes()
    assert f"@ {name}:" in eddy.load(path).module.text()
