"""The examples that hand eddy's derivatives to SciPy, JAX and PyTorch."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest

from paths import ROOT
from programs import import_file


@pytest.fixture(autouse=True)
def on_the_vm(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")


def differences(function, x, step=1e-6):
    columns = [function(x + step * unit) - function(x - step * unit) for unit in np.eye(len(x))]
    return np.stack(columns, axis=-1) / (2 * step)


def test_scipy_finds_the_orbit():
    example = import_file(ROOT / "examples/scipy_derivatives.py")
    data = times, measured = example.observations()
    gauss_newton, newton = example.by_least_squares(data), example.by_newton_cg(data)
    assert gauss_newton.success and newton.success and newton.nhev > 0
    assert np.allclose(gauss_newton.x, example.TRUE_ORBIT, atol=0.02)
    assert np.allclose(newton.x, gauss_newton.x, atol=1e-5)

    # An optimizer can converge on a wrong derivative, so compare those with plain Python.
    def residuals(orbit):
        return example.velocities(orbit, times) - measured

    assert np.allclose(gauss_newton.jac, differences(residuals, gauss_newton.x), atol=1e-5)
    at, direction = example.GUESS, np.array([1, -0.5, 0.02, 0.3, 0.7])
    slopes = [
        differences(residuals, x).T @ residuals(x)
        for x in (at + 1e-4 * direction, at - 1e-4 * direction)
    ]
    product = example.hessian_times(at, direction, *data)
    assert np.allclose(product, (slopes[0] - slopes[1]) / 2e-4, rtol=1e-4)


def step_in_jax():
    import jax

    example = import_file(ROOT / "examples/jax_step.py")
    plain, launch = example.flight.__wrapped__, np.array([15.0, 0.75])
    assert np.allclose(
        jax.jacrev(example.jax_flight)(launch), differences(plain, launch), rtol=1e-4
    )
    targets = np.array([[20.0, 2.0], [25.0, 2.5]])
    launches = np.asarray(jax.vmap(example.aim)(targets))
    assert np.allclose([plain(launch) for launch in launches], targets, rtol=1e-4)


def step_in_torch():
    import torch

    example = import_file(ROOT / "examples/torch_step.py")
    weights, drives = np.split(np.random.default_rng(0).normal(size=(7, 3)), [3])
    tensors = [torch.tensor(array, requires_grad=True) for array in (weights, drives)]
    states = example.Settle.apply(*tensors).detach().numpy()
    assert np.allclose(states, [example.settle(weights, drive) for drive in drives])
    assert torch.autograd.gradcheck(example.Settle.apply, tensors)
    first, *_, last = example.train(100)
    assert last < first / 100


@pytest.mark.parametrize("package", ["jax", "torch"])
def test_a_step_in(package):
    """In a process of its own: these start threads, and other tests fork."""
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"{package} is not installed")
    code = f"from end_to_end import test_derivative_examples as t; t.step_in_{package}()"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "tests", check=True, timeout=300)
