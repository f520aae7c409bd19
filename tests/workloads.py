"""The benchmarks' programs, their inputs, and the results that NumPy gives."""

import functools

import numpy as np

from paths import ROOT
from programs import import_file

BENCHMARKS = ROOT / "benchmarks"
PATHS = {
    path.stem: path for name in ("workloads", "more") for path in BENCHMARKS.glob(f"{name}/*.py")
}
NAMES = sorted(name for name, path in PATHS.items() if path.parent.name == "workloads")


@functools.cache
def workload(name):
    return import_file(PATHS[name])


def inputs(name, seed):
    return workload(name).inputs(np.random.default_rng(seed))


@functools.cache
def expected(name, seed):
    return workload(name).run(*inputs(name, seed))


def assert_close(got, want):
    """Rounding grows over thousands of trips, so floats are judged against the largest."""
    if isinstance(want, tuple):
        for pair in zip(got, want, strict=True):
            assert_close(*pair)
        return
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    tolerance = {"float32": 1e-3, "float64": 1e-6}.get(want.dtype.name, 0)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max())
