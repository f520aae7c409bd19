"""A bootstrap particle filter for stochastic volatility, which resamples only when it must."""

import numpy as np

import eddy

PERSISTENCE, NOISE = 0.95, 0.3


def simulate(steps, rng):
    """Return the hidden log variances, and returns of which a tenth are missing."""
    hidden = np.zeros(steps)
    for t in range(1, steps):
        hidden[t] = PERSISTENCE * hidden[t - 1] + NOISE * rng.normal()
    returns = np.exp(hidden / 2) * rng.normal(size=steps)
    returns[rng.random(steps) < 0.1] = np.nan
    return hidden, returns


def particle_filter(returns, count, rng):
    """Return the filtered means, the log likelihood, and the times of resampling."""
    particles, weights = rng.normal(0, NOISE, count), np.full(count, 1 / count)
    means, resampled, log_likelihood = [], [], 0.0
    for t, observed in enumerate(returns):
        particles = PERSISTENCE * particles + rng.normal(0, NOISE, count)
        if not np.isnan(observed):
            variance = np.exp(particles)
            weights *= np.exp(-0.5 * observed**2 / variance) / np.sqrt(2 * np.pi * variance)
            log_likelihood += np.log(weights.sum())
            weights /= weights.sum()
        means.append(weights @ particles)
        if 1 / (weights @ weights) < count / 2:
            particles = rng.choice(particles, count, p=weights)
            weights[:] = 1 / count
            resampled.append(t)
    return np.array(means), log_likelihood, resampled


def main():
    hidden, returns = simulate(1000, np.random.default_rng(0))
    run = eddy.jit(particle_filter)
    means, log_likelihood, resampled = run(returns, 200, np.random.default_rng(1))
    plain, _, _ = particle_filter(returns, 200, np.random.default_rng(1))
    print(f"log likelihood {log_likelihood:.1f}, resampled {len(resampled)} times")
    print(f"correlation with the hidden state {np.corrcoef(means, hidden)[0, 1]:.2f}")
    print(f"the same means as plain Python: {np.allclose(means, plain)}")


if __name__ == "__main__":
    main()
