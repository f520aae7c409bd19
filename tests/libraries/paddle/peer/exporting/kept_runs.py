"""Compares a program with the runs that Paddle has kept beside its files."""

import numpy as np


def runs_in(folder):
    """Return the inputs and the outputs of each run."""
    with np.load(folder / "runs.npz") as kept:

        def listed(start):
            count = sum(name.startswith(start) for name in kept)
            return [kept[f"{start}{at}"] for at in range(count)]

        return [(listed(f"in_{run}_"), listed(f"out_{run}_")) for run in range(2)]


def assert_same(found, expected):
    found = [np.asarray(each) for each in found]
    assert [(each.dtype, each.shape) for each in found] == [(e.dtype, e.shape) for e in expected]
    for at, (a, b) in enumerate(zip(found, expected, strict=True)):
        if b.dtype.kind == "f":
            scale = np.abs(b[np.isfinite(b)]).max(initial=0)
            np.testing.assert_allclose(a, b, rtol=2e-4, atol=2e-5 * scale, err_msg=f"output {at}")
        else:
            np.testing.assert_array_equal(a, b, err_msg=f"output {at}")


def assert_runs(program, folder):
    for inputs, outputs in runs_in(folder):
        assert_same(program(*inputs), outputs)
