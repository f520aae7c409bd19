"""A file is replaced whole or not at all, and special targets behave as they do for `open`."""

import os
import resource
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import eddy
from eddy import _core


@contextmanager
def room_for(size):
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # an import would leave a cut .pyc file
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def scaling(weights):
    return eddy.jit(lambda x: x * weights, engine="vm").program(weights.copy())


@pytest.mark.parametrize("method", ["save", "to_onnx"])
def test_failed_write_leaves_the_earlier_file(method, tmp_path):
    pytest.importorskip("onnx")
    program = scaling(np.arange(10_000.0))
    (tmp_path / "m").write_bytes(b"earlier")
    with pytest.raises(OSError, match="cannot write"), room_for(5000):
        getattr(program, method)(tmp_path / "m")
    assert contents(tmp_path) == {"m": b"earlier"}


def test_external_data_is_replaced_with_its_model(tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    monkeypatch.setattr("eddy.onnx.writing.model._MOST_BYTES", 0)
    path, weights = tmp_path / "m.onnx", np.arange(1000.0)
    scaling(-weights).to_onnx(path)
    scaling(weights).to_onnx(path)
    earlier = contents(tmp_path)
    assert earlier["m.onnx.data"] == weights.tobytes()
    with pytest.raises(OSError, match="cannot write"), room_for(5000):
        scaling(weights + 1).to_onnx(path)
    assert contents(tmp_path) == earlier
    assert np.array_equal(eddy.from_onnx(path, engine="vm")(weights)[0], weights**2)


def test_no_file_is_replaced_unless_all_can_be(tmp_path):
    (tmp_path / "a").write_bytes(b"earlier")
    with pytest.raises(FileNotFoundError, match="missing"):
        _core.write_files({tmp_path / "a": b"new", tmp_path / "missing" / "b": b"new"})
    assert contents(tmp_path) == {"a": b"earlier"}


def test_links_are_followed_and_permissions_kept(tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to("target")
    _core.write_files({link: b"first"})
    target.chmod(0o640)
    _core.write_files({link: b"second"})
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"second", 0o640)


def test_pipe_is_written_to():
    reader, writer = os.pipe()
    _core.write_files({f"/dev/fd/{writer}": b"through"})
    os.close(writer)
    with open(reader, "rb") as file:
        assert file.read() == b"through"


def test_redirected_output_stays_the_file_that_was_opened(tmp_path):
    code = "from eddy import _core; _core.write_files({'/dev/stdout': b'shown'})"
    with open(tmp_path / "out", "w+b") as out:
        subprocess.run([sys.executable, "-c", code], stdout=out, check=True)
        assert out.read() == b"shown"


def test_a_failed_save_raises_the_subclass_that_fits(tmp_path):
    (tmp_path / "file").touch()
    for path, cls in [
        (tmp_path / "missing" / "p.eddy", FileNotFoundError),
        (tmp_path / "file" / "p.eddy", NotADirectoryError),
        (tmp_path, IsADirectoryError),
    ]:
        with pytest.raises(cls, match="cannot write"):
            scaling(np.ones(2)).save(path)
