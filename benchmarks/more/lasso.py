"""Coordinate descent for the lasso: each trip reads one column of a matrix."""

import numpy as np


def run(x, y, penalty, tol):
    w = np.zeros(x.shape[1])
    residual = y.copy()
    norms = (x * x).sum(axis=0)
    while True:
        largest = 0.0
        for j in range(len(w)):
            pull = x[:, j] @ residual + norms[j] * w[j]
            new = np.sign(pull) * max(abs(pull) - penalty, 0.0) / norms[j]
            if new != w[j]:
                residual -= (new - w[j]) * x[:, j]
                largest = max(largest, abs(new - w[j]))
                w[j] = new
        if largest < tol:
            return w


def inputs(rng):
    x = rng.normal(size=(300, 100)) + 0.3 * rng.normal(size=(300, 1))
    truth = rng.normal(size=100) * (rng.uniform(size=100) < 0.2)
    return x, x @ truth + rng.normal(size=300), 5.0, 1e-8
