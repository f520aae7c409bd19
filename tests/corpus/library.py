"""A broad slice of the NumPy API used inside run-time control flow."""

import numpy as np


def reductions_with_axis_tuples_and_keepdims(batch, per_sample):
    if per_sample:
        mean = batch.mean(axis=(1, 2), keepdims=True)
        variance = batch.var(axis=(1, 2), keepdims=True)
    else:
        mean = batch.mean(axis=(0, -1), keepdims=True)
        variance = batch.std(axis=(0, -1), keepdims=True, ddof=1) ** 2
    y = (batch - mean) / np.sqrt(variance + 1e-5)
    return y, mean, batch.max(axis=(0, 1)), batch.argmin(axis=-1), (batch > 0).all(axis=(1, 2))


def sinkhorn_with_logsumexp(scores, tolerance):
    log_p = scores
    for sweep in range(50):
        peak = log_p.max(axis=1, keepdims=True)
        log_p = log_p - peak - np.log(np.exp(log_p - peak).sum(axis=1, keepdims=True))
        columns = np.exp(log_p).sum(axis=0)
        if np.allclose(columns, 1.0, rtol=0.0, atol=tolerance):
            break
        log_p = log_p - np.log(columns)
    return np.exp(log_p), sweep


def resample_with_cumsum_and_searchsorted(particles, weights, offset):
    weights = weights / weights.sum()
    n = len(weights)
    if 1.0 / np.square(weights).sum() < 0.7 * n:
        chosen = np.searchsorted(np.cumsum(weights), (np.arange(n) + offset) / n, side="right")
        particles = np.take(particles, chosen, axis=0)
        weights = np.full(n, 1.0 / n)
    return particles, weights, np.cumprod(1.0 - weights)


def group_medians_with_unique_and_sort(keys, values):
    labels, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    medians = np.zeros(len(labels))
    spreads = np.zeros(len(labels))
    for g in range(len(labels)):
        members = np.sort(values[inverse == g])
        medians[g] = np.median(members)
        if counts[g] > 1:
            spreads[g] = members[-1] - members[0]
    return labels, medians, spreads, np.argsort(-counts, kind="stable")


def merge_rare_labels_with_bincount(labels, weights, minimum):
    counts = np.bincount(labels, minlength=2)
    while ((counts[1:] > 0) & (counts[1:] < minimum)).any():
        rare = np.flatnonzero((counts > 0) & (counts < minimum))[-1:]
        labels = np.where(np.isin(labels, rare), labels - 1, labels)
        counts = np.bincount(labels, minlength=2)
    return counts, np.bincount(labels, weights=weights)


def advect_with_roll_and_clip(u, velocity, steps):
    shift = 1 if velocity > 0 else -1
    for _ in range(steps):
        u = u - abs(velocity) * (u - np.roll(u, shift, axis=1))
        u = np.clip(u, 0.0, 2.0)
    return u, np.roll(u, steps)


def pad_to_multiple(x, block, mirror):
    missing = -len(x) % block
    if missing and mirror:
        x = np.pad(x, (0, missing), mode="reflect")
    elif missing:
        x = np.pad(x, (missing // 2, missing - missing // 2), constant_values=-1)
    return np.pad(x.reshape(-1, block), ((1, 0), (0, 1)), mode="edge")


def grow_pattern_with_tile_flip_and_repeat(pattern, size):
    while pattern.shape[1] < size:
        pattern = np.concatenate([pattern, np.flip(pattern, axis=1) + 1], axis=1)
    if pattern.shape[0] < size:
        pattern = np.tile(pattern, (size // pattern.shape[0], 1))
    return np.repeat(pattern, 2, axis=0), np.flip(pattern)


def polynomial_degree_by_diff(samples):
    degree = 0
    while len(samples) > 1 and np.count_nonzero(np.diff(samples)):
        samples = np.diff(samples)
        degree += 1
    return degree, samples, np.diff(samples, prepend=0)


def power_iteration_with_outer_deflation(a, n_components):
    values = np.zeros(n_components)
    for k in range(n_components):
        v = np.linspace(1.0, 2.0, len(a))
        for _ in range(25):
            v = np.dot(a, v)
            v /= np.linalg.norm(v)
        values[k] = v @ a @ v
        a = a - values[k] * np.outer(v, v)
    return values, np.trace(a), np.linalg.norm(a, ord=np.inf)


def attention_with_einsum_and_triu(q, k, v, causal):
    scores = np.einsum("hqd,hkd->hqk", q, k) / q.shape[-1] ** 0.5
    if causal:
        future = np.triu(np.ones(scores.shape[1:], dtype=bool), k=1)
        scores = np.where(future, -np.inf, scores)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return np.swapaxes(weights @ v, 0, 1).reshape(q.shape[1], -1)


def add_jitter_then_cholesky_and_solve(cov, y):
    jitter = 0.0
    identity = np.eye(len(cov))
    while np.linalg.det(cov + jitter * identity) < 0.05:
        jitter = max(4.0 * jitter, 0.01)
    lower = np.linalg.cholesky(cov + jitter * identity)
    alpha = np.linalg.solve(lower.T, np.linalg.solve(lower, y))
    return alpha, np.log(np.diag(lower)).sum(), jitter


def matrix_square_root_with_inv(a):
    y, z = a, np.eye(a.shape[0])
    iterations = 0
    while not np.allclose(y @ y, a, rtol=0.0, atol=1e-6):
        y, z = 0.5 * (y + np.linalg.inv(z)), 0.5 * (z + np.linalg.inv(y))
        iterations += 1
    return y, np.tril(z), iterations


def smooth_with_convolve_then_interp(t, signal, roughness, n_out):
    kernel = np.array([0.25, 0.5, 0.25])
    while len(signal) > 4 and np.abs(np.diff(signal, n=2)).max() > roughness:
        signal = np.convolve(signal, kernel, mode="valid")
        t = t[1:-1]
    return np.interp(np.linspace(0.0, 1.0, n_out), t, signal), np.convolve(signal, kernel)


def zoom_search_with_meshgrid(target, n, resolution):
    center, half = np.zeros(2), 4.0
    while half > resolution:
        gx, gy = np.meshgrid(
            center[0] + np.linspace(-half, half, n), center[1] + np.linspace(-half, half, n + 2)
        )
        cost = np.hypot(gx - target[0], gy - target[1])
        i, j = np.unravel_index(np.argmin(cost), cost.shape)
        center, half = np.array([gx[i, j], gy[i, j]]), half / 2
    return center, half


def split_at_gaps_and_into_folds(times, gap, n_folds):
    bursts = np.split(times, np.flatnonzero(np.diff(times) > gap) + 1)
    durations = [burst[-1] - burst[0] for burst in bursts if len(burst) > 1]
    fold_sums = [fold.sum() for fold in np.array_split(times, n_folds)]
    if len(times) % 2 == 0:
        early, late = np.split(times, 2)
        times = late - early
    return np.array(durations), np.array(fold_sums), times


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def normal32(seed, *shape):
    return normal(seed, *shape).astype(np.float32)


CASES = [
    (
        reductions_with_axis_tuples_and_keepdims,
        [
            (normal32(0, 2, 3, 4), True),
            (normal32(1, 3, 2, 5), False),
            (normal32(2, 1, 4, 2) + 5, True),
        ],
    ),
    (
        sinkhorn_with_logsumexp,
        [
            (normal(3, 3, 3), 1e-3),
            (np.zeros((2, 2)), 1e-6),
            (2.0 * normal(4, 5, 5), 1e-2),
        ],
    ),
    (
        resample_with_cumsum_and_searchsorted,
        [
            (np.arange(8.0).reshape(4, 2), np.array([0.05, 0.7, 0.05, 0.2]), 0.4),
            (np.arange(9.0).reshape(3, 3), np.array([1.0, 1.1, 0.9]), 0.5),
            (np.arange(5.0).reshape(5, 1), np.array([9.0, 0.0, 0.0, 1.0, 3.0]), 0.25),
        ],
    ),
    (
        group_medians_with_unique_and_sort,
        [
            (
                np.array([7, 2, 7, -1, 2, 7], dtype=np.int32),
                np.array([3.0, 1.0, 9.0, 4.0, 2.0, 5.0]),
            ),
            (np.array([4], dtype=np.int32), np.array([2.5])),
            (np.array([], dtype=np.int32), np.zeros(0)),
        ],
    ),
    (
        merge_rare_labels_with_bincount,
        [
            (np.array([0, 1, 1, 5, 3, 1, 2]), np.linspace(1.0, 4.0, 7), 3),
            (np.array([0, 0, 2, 2]), np.array([0.5, 1.5, 2.0, 1.0]), 2),
            (np.array([1]), np.array([3.0]), 4),
        ],
    ),
    (
        advect_with_roll_and_clip,
        [
            (np.array([[0.0, 3.0, 1.0, 0.0], [1.0, 0.0, -1.0, 0.5]]), 0.5, 3),
            (np.array([[1.0, 0.0, 0.25]]), -0.25, 7),
            (np.eye(2), 0.1, 0),
        ],
    ),
    (
        pad_to_multiple,
        [
            (np.arange(7, dtype=np.int32), 5, True),
            (np.arange(5, dtype=np.int32), 4, False),
            (np.arange(6, dtype=np.int32), 2, True),
        ],
    ),
    (
        grow_pattern_with_tile_flip_and_repeat,
        [
            (np.array([[1, 2], [3, 4]], dtype=np.uint8), 7),
            (np.arange(9, dtype=np.uint8).reshape(3, 3), 2),
            (np.array([[255], [0], [9]], dtype=np.uint8), 2),
        ],
    ),
    (
        polynomial_degree_by_diff,
        [
            (np.arange(7) ** 3 - 2 * np.arange(7),),
            (np.array([4, 4, 4]),),
            (np.array([1, 9]),),
            (np.array([1, 2, 4, 8, 16]),),
        ],
    ),
    (
        power_iteration_with_outer_deflation,
        [
            (np.array([[6.0, 1.0, 0.0], [1.0, 3.0, 0.5], [0.0, 0.5, 1.0]]), 2),
            (np.array([[2.0, 1.0], [1.0, 4.0]]), 1),
            (np.eye(4), 0),
        ],
    ),
    (
        attention_with_einsum_and_triu,
        [
            (normal32(5, 2, 3, 4), normal32(6, 2, 3, 4), normal32(7, 2, 3, 2), True),
            (normal32(8, 1, 2, 3), normal32(9, 1, 5, 3), normal32(10, 1, 5, 3), False),
            (normal32(11, 3, 1, 2), normal32(12, 3, 1, 2), normal32(13, 3, 1, 1), True),
        ],
    ),
    (
        add_jitter_then_cholesky_and_solve,
        [
            (np.ones((3, 3)), np.array([1.0, 2.0, 3.0])),
            (np.array([[2.0, 0.5], [0.5, 1.0]]), np.array([1.0, -1.0])),
            (np.array([[0.045]]), np.array([2.0])),
        ],
    ),
    (
        matrix_square_root_with_inv,
        [
            (np.array([[4.0, 1.0], [1.0, 3.0]]),),
            (np.eye(3),),
            (np.diag([100.0, 9.0, 0.25, 2.0]) + 0.1,),
        ],
    ),
    (
        smooth_with_convolve_then_interp,
        [
            (np.linspace(0.0, 1.0, 14), normal(14, 14), 0.3, 5),
            (np.linspace(0.0, 1.0, 6), np.arange(6.0), 0.1, 9),
            (np.array([0.2, 0.5, 0.7]), np.array([1.0, -4.0, 2.0]), 0.01, 4),
        ],
    ),
    (
        zoom_search_with_meshgrid,
        [
            (np.array([1.37, -2.21]), 5, 0.1),
            (np.array([0.3, 0.4]), 3, 5.0),
            (np.array([-3.1, 0.9]), 4, 3.0),
        ],
    ),
    (
        split_at_gaps_and_into_folds,
        [
            (np.array([0.0, 0.2, 0.5, 4.0, 9.0, 9.1]), 1.0, 4),
            (np.array([1.0, 1.5, 2.25]), 5.0, 1),
            (np.array([3.0]), 0.5, 3),
        ],
    ),
]
