"""GradBench gmm: the log posterior of a Gaussian mixture with a Wishart prior."""

import math

import numpy as np


def logsumexp(v):
    top = v.max(axis=-1, keepdims=True)
    return top[..., 0] + np.log(np.exp(v - top).sum(axis=-1))


def run(theta, x, m, gamma):
    """Each row of theta is one component: alpha, mu, q, l."""
    n, d = x.shape
    k = len(theta)
    alpha, mu = theta[:, 0], theta[:, 1 : 1 + d]
    q, l = theta[:, 1 + d : 1 + 2 * d], theta[:, 1 + 2 * d :]
    factors = np.zeros((k, d, d))
    cols, rows = np.triu_indices(d, 1)
    factors[:, rows, cols] = l
    factors[:, np.arange(d), np.arange(d)] = np.exp(q)
    z = np.einsum("kij,nkj->nki", factors, x[:, None, :] - mu)
    beta = alpha + q.sum(axis=1) - 0.5 * (z**2).sum(axis=2)
    likelihood = logsumexp(beta).sum() - n * (d / 2 * np.log(2 * np.pi) + logsumexp(alpha))
    dof = d + m + 1
    log_gamma = d * (d - 1) / 4 * math.log(math.pi) + sum(
        math.lgamma((dof - j) / 2) for j in range(d)
    )
    prior = k * (dof * d * np.log(gamma / np.sqrt(2)) - log_gamma)
    return likelihood + prior - gamma**2 / 2 * (factors**2).sum() + m * q.sum()


loss = run


def inputs(rng):
    d, k, n = 20, 25, 1000
    return 0.3 * rng.normal(size=(k, 1 + 2 * d + d * (d - 1) // 2)), rng.normal(size=(n, d)), 0, 1.0
