"""Runs the eddy command, and the programs that it builds."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

SAVED = Path(__file__).parent / "saved"
EDDY = shutil.which("eddy", path=sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
ON_VM = {"EDDY_ENGINE": "vm"}


def attempt(*words, env=ON_VM, **options):
    return subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        env=os.environ | env,
        check=False,
        **options,
    )


def output(*words, **options):
    done = attempt(*words, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def complaint(*words, code=1, **options):
    done = attempt(*words, **options)
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    return done.stderr


def read_results(folder):
    paths = sorted(folder.glob("[0-9]*"), key=lambda path: int(path.stem))
    return [read_results(path) if path.is_dir() else np.load(path) for path in paths]


def call(words, arguments, **options):
    """The results of a command that takes the arguments of `eddy run`."""
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, f"{i}.npy") for i in range(len(arguments))]
        for path, argument in zip(paths, arguments, strict=True):
            np.save(path, argument)
        output(*words, *paths, "--out", Path(name, "out"), **options)
        return read_results(Path(name, "out"))


def assert_results(found, wanted, tolerance=1e-9):
    """A list of scalars may have become a vector."""
    if isinstance(found, list | tuple):
        assert len(found) == len(wanted)
        for one, other in zip(found, wanted, strict=True):
            assert_results(one, other, tolerance)
        return
    found, wanted = np.asarray(found), np.asarray(wanted)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    if wanted.dtype.kind in "fc":
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(found, wanted)
