"""The evaluation of scipy.stats.gaussian_kde, as a loop over points in whitened coordinates."""

from __future__ import annotations

import numpy as np
from scipy import linalg, special, stats

from eddy.staging import Staged, implements, refuse, translated


@translated
def _whitened(kde: Staged, points: Staged) -> Staged:
    """Return the whitened data and points as rows, and the log of a kernel's height."""
    points = np.atleast_2d(np.asarray(points))
    if len(points) != kde.d:
        if points.shape != (1, kde.d):
            raise ValueError(f"points have dimension {len(points)}, the data has {kde.d}")
        points = points.T
    factor = kde.cho_cov
    if factor.dtype != np.float64 or points.dtype.kind == "c":
        refuse("eddy evaluates a gaussian_kde only in float64", "convert with astype(float)")
    data, white = (linalg.solve_triangular(factor, x, lower=True).T for x in (kde.dataset, points))
    return data, white, -np.log(np.diag(factor)).sum() - kde.d * np.log(2 * np.pi) / 2


@implements(stats.gaussian_kde.evaluate)
@translated
def evaluate(kde: Staged, points: Staged) -> Staged:
    data, white, height = _whitened(kde, points)
    result = np.empty(len(white))
    for at, point in enumerate(white):
        result[at] = kde.weights @ np.exp(height - ((data - point) ** 2).sum(1) / 2)
    return result


@implements(stats.gaussian_kde.logpdf)
@translated
def logpdf(kde: Staged, x: Staged) -> Staged:
    data, white, height = _whitened(kde, x)
    result, logs = np.empty(len(white)), np.log(kde.weights) + height
    for at, point in enumerate(white):
        result[at] = special.logsumexp(logs - ((data - point) ** 2).sum(1) / 2)
    return result
