"""Expectation maximisation for a mixture of round Gaussians, until the likelihood settles."""

import numpy as np


def run(points, means, tol):
    count, dims = points.shape
    weights = np.full(len(means), 1 / len(means))
    variances = np.ones(len(means))
    before = -np.inf
    for _ in range(100):
        squares = ((points[:, None, :] - means[None, :, :]) ** 2).sum(axis=2)
        joint = weights * np.exp(-0.5 * squares / variances) / variances ** (dims / 2)
        totals = joint.sum(axis=1)
        shares = joint / totals[:, None]
        sizes = shares.sum(axis=0)
        means = (shares.T @ points) / sizes[:, None]
        variances = (shares * squares).sum(axis=0) / (dims * sizes)
        weights = sizes / count
        likelihood = np.log(totals).mean()
        if likelihood - before < tol:
            break
        before = likelihood
    return means, variances


def inputs(rng):
    points = rng.normal(size=(2_000, 3)) + 2 * rng.normal(size=(5, 3))[rng.integers(5, size=2_000)]
    return points, points[:5].copy(), 1e-5
