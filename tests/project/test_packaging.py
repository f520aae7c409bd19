"""The package as a user gets it: from a wheel or a git URL, and used outside the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import processes
from paths import ROOT

pytestmark = pytest.mark.packaging

USE = """
    assert eddy.__file__.startswith(sys.prefix)
    a = np.random.default_rng(0).normal(size=(400, 400))
    assert np.allclose(eddy.jit(lambda a: np.linalg.solve(a, a @ a))(a), a)
    eddy.jit(halve).program(np.ones(3), 0.3).save(os.path.join(sys.prefix, "halve.eddy"))
    print(eddy.jit(halve)(np.ones(3), 0.3))
"""


def output(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_installed(requirement, folder):
    prefix = folder / "venv"
    python = prefix / "bin/python"
    output(sys.executable, "-m", "venv", prefix)
    output(python, "-m", "pip", "install", requirement)
    installed = {
        line.split("=")[0].split()[0] for line in output(python, "-m", "pip", "freeze").splitlines()
    }
    assert installed == {"eddy-jit", "numpy"}

    assert processes.run(folder, USE, python=python, PYTHONPATH=None) == ["0.75"]
    assert "while" in output(prefix / "bin/eddy", "show", prefix / "halve.eddy")
    bare = processes.start(
        folder,
        USE,
        python=python,
        PYTHONPATH=None,
        CC=None,
        PATH=folder,
        EDDY_CACHE_DIR=folder / "empty",
    )
    out, err = processes.finish(bare)
    assert out == "0.75\n" and err.count("no C compiler was found") == 1


def test_a_wheel(tmp_path):
    output(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"eddy/py.typed", "eddy/_core.pyi", "eddy/libs/LICENSE.txt"} <= set(names)
    assert {"LICENSE", "NOTICE"} <= {Path(name).name for name in names}
    check_installed(wheel, tmp_path)


def test_a_git_url(tmp_path):
    check_installed(f"git+{ROOT.as_uri()}", tmp_path)
