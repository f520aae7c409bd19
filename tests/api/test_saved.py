"""The files in saved/ are never made again: every later version must load them as they are."""

import numpy as np
import pytest

import eddy
from command import EDDY, SAVED, assert_results, call
from compare import assert_same
from processes import start
from saved_results import CASES


def test_every_file_has_results():
    assert {path.stem for path in SAVED.glob("*.eddy")} == set(CASES)


@pytest.mark.parametrize("path", sorted(SAVED.iterdir()), ids=lambda path: path.name)
def test_results(path):
    arguments, results = CASES[path.stem]()
    assert_results(call([EDDY, "run", path], arguments), results)


@pytest.mark.parametrize("name", [path.stem for path in sorted(SAVED.glob("*.ir"))])
def test_results_in_python(name):
    arguments, results = CASES[name]()
    assert_results(eddy.load(SAVED / f"{name}.eddy", engine="vm")(*arguments), results)


class Staged:
    """staged.eddy is the program of `step`, which has a Python interface."""

    def __init__(self):
        self.gain, self.calls = np.array([0.5, -1.0]), 0

    def step(self, pair, axis=0):
        x, scale = pair
        self.calls += 1
        large = [i for i in range(len(x)) if x[i] > x.mean(axis)]
        return {"y": x * scale * self.gain, "calls": self.calls, "large": large or None}


def test_python_interface():
    program, plain = eddy.load(SAVED / "staged.eddy", engine="vm"), Staged()
    for x in np.array([1.0, 3.0]), np.ones(2):
        assert_same(program(pair=(x, 2.0)), plain.step(pair=(x, 2.0)), "the result")
    with pytest.raises(ValueError, match="`axis` to be 0"):
        program((x, 2.0), 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:-1] + b"?", "changed or damaged"),
        (lambda data: b"PK" + data, "not an eddy file"),
        (lambda data: data[:8] + b"\x63" + data[9:], "needs a newer eddy"),
    ],
)
def test_bad_file_says_why(tmp_path, change, cause):
    (tmp_path / "bad.eddy").write_bytes(change((SAVED / "halve.eddy").read_bytes()))
    with pytest.raises(eddy.FormatError, match=f"bad.eddy: .*{cause}"):
        eddy.load(tmp_path / "bad.eddy")


class Plain:
    def __init__(self, x):
        self.x = x


class Closing:
    def __del__(self):
        pass


def test_file_cannot_build_an_object_with_a_finalizer(tmp_path):
    module = eddy.jit(lambda x: [Plain(x)]).program(1.0).module
    module.packaged(module.interface.replace("Plain", "Closing"), [0], []).save(tmp_path / "f.eddy")
    with pytest.raises(eddy.FormatError, match="__del__"):
        eddy.load(tmp_path / "f.eddy")


def test_loading_holds_the_weights_once(tmp_path):
    weights = np.ones(1 << 22)
    eddy.jit(lambda i: weights[i], engine="vm").program(0).save(tmp_path / "large.eddy")
    script = f"""
        def peak():
            status = dict(line.split(":") for line in open("/proc/self/status"))
            return 1024 * int(status["VmHWM"].split()[0])

        before = peak()
        assert eddy.load({str(tmp_path / "large.eddy")!r}, engine="vm")(5) == 1
        print(peak() - before)
    """
    grown, errors = start(tmp_path, script).communicate()
    assert not errors and int(grown) < 1.25 * weights.nbytes


def test_loaded_weights_are_as_writeable_as_they_were(tmp_path):
    weights = np.arange(4.0)
    compiled = eddy.jit(lambda i: (weights[i:], weights.flags.writeable), engine="vm")
    compiled.program(0).save(tmp_path / "small.eddy")
    view, is_writeable = eddy.load(tmp_path / "small.eddy", engine="vm")(1)
    assert view.tolist() == [1, 2, 3] and view.flags.writeable and is_writeable


@pytest.mark.parametrize("in_list", [False, True])
def test_reset_undoes_a_store_through_a_returned_view(in_list, tmp_path):
    weights, others = np.arange(4.0), np.ones(4)

    def views(n):
        return [weights[i:] for i in range(n)] if in_list else [weights[n - 1 :] if n else others]

    eddy.jit(views, engine="vm").program(1).save(tmp_path / "small.eddy")
    program = eddy.load(tmp_path / "small.eddy", engine="vm")
    program(1)[0][0] = 9
    assert program(1)[0].tolist() == [9, 1, 2, 3]
    program.reset()
    assert program(1)[0].tolist() == [0, 1, 2, 3]
