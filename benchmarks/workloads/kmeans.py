"""Lloyd's algorithm until no point changes cluster."""

import numpy as np


def run(points, centers):
    centers = centers.copy()
    labels = np.full(len(points), -1)
    while True:
        distances = ((points[:, None, :] - centers[None, :, :]) ** 2).sum(axis=2)
        nearest = distances.argmin(axis=1)
        if (nearest == labels).all():
            return centers, labels
        labels = nearest
        for k in range(len(centers)):
            members = points[labels == k]
            if len(members) > 0:
                centers[k] = members.mean(axis=0)


def inputs(rng):
    points = (
        rng.normal(size=(4_000, 16)) + 0.8 * rng.normal(size=(8, 16))[rng.integers(8, size=4_000)]
    )
    return points, points[:8].copy()
