"""A random-walk sampler for the weights of a logistic regression."""

import numpy as np


def run(features, labels, steps, rng):
    w = np.zeros(features.shape[1])
    level = -np.inf
    chain = np.empty((steps, len(w)))
    for step in range(steps):
        proposal = w + 0.1 * rng.standard_normal(len(w))
        margins = labels * (features @ proposal)
        new_level = -np.log1p(np.exp(-margins)).sum() - 0.5 * (proposal @ proposal)
        if np.log(rng.random()) < new_level - level:
            w, level = proposal, new_level
        chain[step] = w
    return chain


def inputs(rng):
    features = rng.normal(size=(200, 5))
    labels = np.sign(features @ rng.normal(size=5) + rng.normal(size=200))
    return features, labels, 2_000, rng
