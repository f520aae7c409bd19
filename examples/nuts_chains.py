"""Runs several chains of the No-U-Turn sampler under `eddy.vmap`, and plots the posterior.

    python examples/nuts_chains.py [posterior.png]

The sampler is the recursive one of Hoffman and Gelman (2014), with multinomial weights. Each chain
has its own generator and step size, and grows its own trees. The model is the non-centred one of
eight schools; the data are from Rubin (1981), "Estimation in parallel randomized experiments".
"""

import sys
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import eddy

# What coaching added to test scores at each school, and the standard errors.
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def parameters(x):
    """The mean effect, the deviation between schools, and the effect at each."""
    mu, tau = 5 * x[0], 5 * np.exp(x[1])
    return mu, tau, mu + tau * x[2:]


def log_posterior(x):
    """The priors are mu ~ normal(0, 5), tau ~ half-Cauchy(5) and theta ~ normal(mu, tau)."""
    _, _, theta = parameters(x)
    prior = -(x[0] ** 2 + x[2:] @ x[2:]) / 2 - np.logaddexp(x[1], -x[1])
    return prior - np.sum(((EFFECTS - theta) / ERRORS) ** 2) / 2


class Point(NamedTuple):
    position: np.ndarray
    momentum: np.ndarray
    gradient: np.ndarray


class Tree(NamedTuple):
    """A stretch of a trajectory. It grows at its `last` end."""

    first: Point
    last: Point
    chosen: np.ndarray
    log_weight: float
    acceptance: float  # summed over the steps
    steps: int
    goes_on: bool


def leapfrog(point, step, energy):
    momentum = point.momentum + step / 2 * point.gradient
    position = point.position + step * momentum
    log_p, gradient = eddy.value_and_grad(log_posterior)(position)
    momentum = momentum + step / 2 * gradient
    log_weight = energy + log_p - momentum @ momentum / 2
    if np.isnan(log_weight):
        log_weight = -np.inf
    end = Point(position, momentum, gradient)
    return Tree(end, end, position, log_weight, np.exp(min(log_weight, 0.0)), 1, log_weight > -1000)


def doubled(tree, depth, step, energy, rng):
    """Extend a tree by another of 2**depth steps."""
    more = leapfrog(tree.last, step, energy)
    for level in range(depth):
        if more.goes_on:
            more = doubled(more, level, step, energy, rng)
    log_weight = np.logaddexp(tree.log_weight, more.log_weight)
    moves = more.goes_on and rng.random() < np.exp(more.log_weight - log_weight)
    span = step * (more.last.position - tree.first.position)
    return Tree(
        tree.first,
        more.last,
        more.chosen if moves else tree.chosen,
        log_weight,
        tree.acceptance + more.acceptance,
        tree.steps + more.steps,
        more.goes_on and span @ tree.first.momentum > 0 and span @ more.last.momentum > 0,
    )


def transition(x, step, rng):
    """Double a trajectory, forward or backward in time, until it turns back on itself."""
    log_p, gradient = eddy.value_and_grad(log_posterior)(x)
    start = Point(x, rng.standard_normal(len(x)), gradient)
    energy = start.momentum @ start.momentum / 2 - log_p
    tree = Tree(start, start, x, 0.0, 0.0, 0, True)
    for depth in range(10):
        if rng.random() < 0.5:
            tree, step = tree._replace(first=tree.last, last=tree.first), -step
        tree = doubled(tree, depth, step, energy, rng)
        if not tree.goes_on:
            break
    return tree


def chain(seed, warmup, draws):
    """Return the draws of each parameter, and the number of leapfrog steps."""
    rng = np.random.default_rng(seed)
    x, step, steps = rng.uniform(-2, 2, 2 + len(EFFECTS)), 0.5, 0
    kept = np.empty((draws, len(x)))
    for t in range(warmup + draws):
        tree = transition(x, step, rng)
        x, steps = tree.chosen, steps + tree.steps
        if t < warmup:  # Robbins-Monro, toward an acceptance of 0.9
            step *= np.exp((tree.acceptance / tree.steps - 0.9) / np.sqrt(t + 1))
        else:
            kept[t - warmup] = x
    mu, tau, theta = eddy.vmap(parameters)(kept)
    return {"mu": mu, "tau": tau, "theta": theta}, steps


chains = eddy.vmap(chain, in_axes=(0, None, None))


def r_hat(draws):
    """Split R-hat, of draws whose first axes are chain and time. It is near 1 once chains agree."""
    n = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :n], draws[:, -n:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return np.sqrt((n - 1) / n + halves.mean(axis=1).var(axis=0, ddof=1) / within)


def plot(posterior):
    figure = Figure(figsize=(11, 3.5), layout="constrained")
    *histograms, schools = figure.subplots(1, 3)
    for axes, name in zip(histograms, ("mu", "tau"), strict=True):
        edges = np.histogram_bin_edges(posterior[name], 40)
        for number, draws in enumerate(posterior[name]):
            axes.hist(draws, edges, density=True, histtype="step", label=f"chain {number}")
        axes.set(xlabel=name, ylabel="density", title=f"R-hat {r_hat(posterior[name]):.3f}")
    histograms[1].legend()
    names = list("ABCDEFGH")
    low, median, high = np.quantile(posterior["theta"], [0.05, 0.5, 0.95], axis=(0, 1))
    schools.errorbar(names, median, (median - low, high - median), fmt="o", label="posterior")
    schools.plot(names, EFFECTS, "x", label="measured")
    schools.set(xlabel="school", ylabel="theta", title="Medians and 90% intervals")
    schools.legend()
    return figure


def main(picture="posterior.png"):
    posterior, steps = chains(np.arange(4), 500, 2000)
    print("leapfrog steps of each chain:", steps)
    for name, draws in posterior.items():
        print(f"{name:5} mean {draws.mean(axis=(0, 1)).round(1)}, R-hat {r_hat(draws).max():.3f}")
    plot(posterior).savefig(picture)
    print("wrote", picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
