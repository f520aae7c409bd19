"""A random-walk Metropolis sampler that takes its log density as an argument."""

import numpy as np

import eddy


def metropolis(log_density, start, count, step, rng):
    """Return `count` states of the chain, and the share of proposals that it accepted."""
    x, log_p = start, log_density(start)
    chain, accepted = np.empty((count, len(start))), 0
    for t in range(count):
        proposal = x + step * rng.standard_normal(len(x))
        log_q = log_density(proposal)
        if np.log(rng.random()) < log_q - log_p:
            x, log_p = proposal, log_q
            accepted += 1
        chain[t] = x
    return chain, accepted / count


def banana(x):
    return -0.5 * x[0] ** 2 - 2 * (x[1] - x[0] ** 2) ** 2


def half_plane(x):
    """A standard normal, cut off where the coordinates sum to less than 0."""
    if x.sum() < 0:
        return -np.inf
    return -0.5 * (x @ x)


def main():
    sample = eddy.jit(metropolis)
    for density in (banana, half_plane):
        chain, rate = sample(density, np.ones(2), 20_000, 0.9, np.random.default_rng(0))
        plain, _ = metropolis(density, np.ones(2), 20_000, 0.9, np.random.default_rng(0))
        print(f"{density.__name__}: mean {chain.mean(axis=0).round(3)}, {rate:.0%} accepted")
        print(f"  the same chain as plain Python: {np.allclose(chain, plain)}")


if __name__ == "__main__":
    main()
