"""GradBench ba: bundle adjustment, an observation at a time. `derivative` is its Jacobian."""

import numpy as np

import eddy


def rotate(rot, x):
    squared = rot @ rot
    if squared == 0:
        return x + np.cross(rot, x)
    angle = np.sqrt(squared)
    axis = rot / angle
    c, s = np.cos(angle), np.sin(angle)
    return x * c + np.cross(axis, x) * s + axis * (axis @ x) * (1 - c)


def residual(cam, x, w, feature):
    seen = rotate(cam[:3], x - cam[3:6])
    flat = seen[:2] / seen[2]
    r2 = flat @ flat
    return w * (flat * (1 + cam[9] * r2 + cam[10] * r2**2) * cam[6] + cam[7:9] - feature)


def run(cams, points, weights, pairs, features):
    pairs = np.asarray(pairs, np.int64)
    errors = np.empty((len(pairs), 2))
    for i, (c, p) in enumerate(pairs):
        errors[i] = residual(cams[c], points[p], weights[i], features[i])
    return errors, 1 - weights**2


def loss(cams, points, weights, pairs, features):
    errors, penalty = run(cams, points, weights, pairs, features)
    return (errors**2).sum() + (penalty**2).sum()


def derivative(cams, points, weights, pairs, features):
    """The 2 by 15 block of each observation, and the slope of each weight's penalty."""
    blocks = np.empty((len(pairs), 2, 15))
    for i, (c, p) in enumerate(pairs):
        _, pull = eddy.vjp(
            lambda *a, i=i: residual(*a, features[i]), cams[c], points[p], weights[i]
        )
        for row in range(2):
            blocks[i, row, :11], blocks[i, row, 11:14], blocks[i, row, 14] = pull(np.eye(2)[row])
    return blocks, eddy.grad(lambda w: (1 - w**2).sum())(weights)


def inputs(rng):
    n, m, p = 49, 7776, 31843
    cams = 0.2 * rng.normal(size=(n, 11))
    cams[:, 6] += 2
    points = rng.normal(size=(m, 3)) + [0, 0, 10]
    pairs = np.stack([np.arange(p) % n, np.arange(p) % m], axis=1)
    return cams, points, rng.uniform(0.5, 1, p), pairs, rng.normal(size=(p, 2))
