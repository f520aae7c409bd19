"""Chains of NUTS under vmap, as in examples/nuts_chains.py, against the exact posterior."""

import numpy as np
import pytest

from paths import ROOT
from programs import import_file


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDDY_ENGINE", "vm")
        yield import_file(ROOT / "examples/nuts_chains.py")


@pytest.fixture(scope="module")
def posterior(example):
    return example.chains(np.arange(4), 200, 1000)[0]


def exact_means(effects, errors):
    """Given tau the model is Gaussian, which leaves one integral."""
    tau = np.arange(0.005, 100, 0.01)
    weights = 1 / (errors**2 + tau[:, None] ** 2)
    precision = weights.sum(axis=1) + 1 / 25
    mu = weights @ effects / precision
    density = np.sqrt(weights.prod(axis=1) / precision) / (25 + tau**2)
    density *= np.exp((precision * mu**2 - weights @ effects**2) / 2)
    theta = weights * (tau[:, None] ** 2 * effects + errors**2 * mu[:, None])
    means = {"mu": mu, "tau": tau, "theta": theta}
    return {name: np.average(mean, axis=0, weights=density) for name, mean in means.items()}


def test_the_chains_agree_with_the_exact_posterior(example, posterior):
    for name, exact in exact_means(example.EFFECTS, example.ERRORS).items():
        draws = posterior[name]
        # Three and a half standard errors or more.
        assert np.all(abs(draws.mean(axis=(0, 1)) - exact) < 0.1 * draws.std(axis=(0, 1))), name
        assert np.all(example.r_hat(draws) < 1.01), name
    assert example.r_hat(posterior["mu"] + [[0], [0], [0], [5]]) > 1.1


def test_each_chain_is_what_plain_python_draws(example):
    seeds = np.array([5, 6, 7, 5])
    posterior, steps = example.chains(seeds, 5, 5)
    assert len(set(steps)) == 3
    for at, seed in enumerate(seeds):
        draws, count = example.chain(seed, 5, 5)
        assert count == steps[at]
        assert all(np.allclose(posterior[name][at], draws[name]) for name in draws)


def test_the_plot_shows_the_posterior(example, posterior, tmp_path):
    figure = example.plot(posterior)
    figure.savefig(tmp_path / "posterior.png")
    mu, tau, schools = figure.axes
    assert len(mu.patches) == len(tau.patches) == 4
    assert np.allclose(schools.lines[0].get_ydata(), np.median(posterior["theta"], axis=(0, 1)))
