"""Paddle's spelling leaves NumPy's alone, and a function is not known by its name."""

import subprocess
import sys

import numpy as np

import eddy
from eddy import paddle

BEFORE_AND_AFTER = """
import importlib, pkgutil, sys
import numpy as np
import eddy.nn

for layer in pkgutil.iter_modules(eddy.nn.__path__, "eddy.nn."):  # which ONNX shares
    importlib.import_module(layer.name)

def tables():
    found = {}
    for name, module in list(sys.modules.items()):
        if name.startswith("eddy.") and not name.startswith("eddy.paddle"):
            for key, value in vars(module).items():
                found[name, key] = id(value)
                if isinstance(value, dict | type) and not key.startswith("__"):
                    parts = value if isinstance(value, dict) else vars(value)
                    found.update(((name, key, at), id(part)) for at, part in parts.items())
    return found

before = tables()
assert ("eddy.staging.model.calls", "_implementations", np.sum) in before
import eddy.paddle
eddy.paddle.install()
after = tables()
for key in before.keys() | after.keys():
    if before.get(key) != after.get(key):
        print(key)
"""


def test_importing_paddle_adds_nothing_to_eddy_but_adapters_for_its_own_classes():
    changes = subprocess.check_output([sys.executable, "-c", BEFORE_AND_AFTER], text=True)
    assert sorted(changes.splitlines()) == [
        str(("eddy.base.adapters", "_adapters", name))
        for name in ("fluid", "paddle", "paddle.Size")
    ]


def test_a_function_with_the_name_of_a_library_function_is_its_own():
    def relu(x):
        return x - 1

    def add(a, b):
        return a * b

    assert paddle.jit.to_static(lambda x: relu(x))(paddle.zeros([1])).tolist() == [-1]
    assert eddy.jit(lambda x: add(x, x))(np.full(1, 3.0)).tolist() == [9]
