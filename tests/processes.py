"""Runs a test's script in a new Python process."""

import os
import subprocess
import sys
import textwrap

PRELUDE = """\
import os, sys, warnings
import numpy as np
import eddy

def halve(x, tol):
    while np.abs(x).max() > tol:
        x = x / 2
    return x.sum()

"""


def start(folder, script, python=sys.executable, **environment):
    """A setting of None is taken out of the environment."""
    path = folder / f"script_{len(list(folder.glob('script_*')))}.py"
    path.write_text(PRELUDE + textwrap.dedent(script))
    merged = os.environ | {"EDDY_ENGINE": None} | environment
    return subprocess.Popen(
        [python, path],
        env={name: str(value) for name, value in merged.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """Return what it wrote to stdout and to stderr."""
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return out, err


def run(folder, script, **options):
    """Return the words that the script printed. It must not complain."""
    out, err = finish(start(folder, script, **options))
    assert err == ""
    return out.split()
