"""Variables that start as None, a scalar or an empty array and become something else."""

import numpy as np


def best_scalar_starts_as_none(x, limit):
    best = None
    for value in x:
        if value < limit and (best is None or value > best):
            best = value
    if best is None:
        return np.float64(limit), False
    return best, True


def best_row_starts_as_none(candidates, target):
    best = best_cost = None
    for row in candidates:
        cost = ((row - target) ** 2).sum()
        if best_cost is None or cost < best_cost:
            best, best_cost = row, cost
    return best, best_cost


def best_pair_starts_as_none(x):
    best = None
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            gap = abs(int(x[i] - x[j]))
            if best is None or gap < best[0]:
                best = (gap, i, j)
    if best is not None:
        gap, i, j = best
        return np.array([gap, i, j])
    return np.full(3, -1)


def previous_frame_starts_as_none(frames, threshold):
    previous = None
    cuts = []
    for t, frame in enumerate(frames):
        if previous is not None and np.abs(frame - previous).mean() > threshold:
            cuts.append(t)
        previous = frame
    return cuts


def sentinel_is_reset_to_none(active):
    start = None
    spans = []
    for i, on in enumerate(active):
        if on and start is None:
            start = i
        elif not on and start is not None:
            spans.append((start, i))
            start = None
    return spans, start


def none_and_zero_are_both_falsy(x, target):
    found = None
    for i in range(len(x)):
        if x[i] == target:
            found = i
            break
    return found or -1, found is None, not found


def returns_none_or_array(x, minimum):
    kept = x[x > minimum]
    if kept.size == 0:
        return None
    return kept / kept.sum()


def falls_off_the_end(rows, limit):
    for row in rows:
        if row.sum() > limit:
            return row * 2


def caller_tests_optional_result(batches, minimum):
    peaks = []
    misses = 0
    for batch in batches:
        shares = returns_none_or_array(batch, minimum)
        if shares is None:
            misses += 1
            continue
        peaks.append(shares.max())
    return np.array(peaks), misses


def state_is_initialised_on_first_use(grads, beta):
    state = {"velocity": None, "steps": 0}
    for g in grads:
        if state["velocity"] is None:
            state["velocity"] = g.copy()
        else:
            state["velocity"] *= beta
            state["velocity"] += g
        state["steps"] += 1
    return state


def scalar_zero_becomes_vector(rows, weights):
    total = 0
    for row, weight in zip(rows, weights):
        total = total + weight * row
    return total / weights.sum()


def scalar_zero_becomes_matrix_in_place(samples):
    scatter = 0.0
    n = 0
    while n < len(samples):
        scatter += np.outer(samples[n], samples[n])
        n += 1
    return scatter / n, scatter.shape


def grows_by_concatenate_from_empty(counts):
    out = np.zeros(0, dtype=np.int64)
    for count in counts:
        if count > 0:
            out = np.concatenate([out, np.arange(count) + len(out)])
    return out


def grows_by_append_from_untyped_empty(x, gap):
    kept = np.array([])
    for value in x:
        if kept.size == 0 or value - kept[-1] >= gap:
            kept = np.append(kept, value)
    return kept


def grows_by_vstack_from_empty(points, radius):
    centers = np.empty((0, points.shape[1]), dtype=points.dtype)
    for point in points:
        if len(centers) == 0 or np.linalg.norm(centers - point, axis=1).min() > radius:
            centers = np.vstack([centers, point])
    return centers


def none_then_grows_by_hstack(x, degree):
    features = None
    for power in range(1, degree + 1):
        column = x[:, None] ** power
        features = column if features is None else np.hstack([features, column])
    return features


NO_INTS = np.array([], dtype=np.int64)

CASES = [
    (
        best_scalar_starts_as_none,
        [
            (np.array([1.0, 7.0, 3.0, 2.0]), 5.0),
            (np.array([8.0, 9.0]), 2.0),
            (np.zeros(0), 1.0),
            (np.array([-4.0]), 0.0),
        ],
    ),
    (
        best_row_starts_as_none,
        [
            (np.array([[5.0, 5.0], [1.0, 2.0], [9.0, 0.0]]), np.array([1.0, 1.0])),
            (np.zeros((0, 3)), np.ones(3)),
            (np.array([[2.0]]), np.array([7.0])),
        ],
    ),
    (
        best_pair_starts_as_none,
        [(np.array([10, 3, 25, 4]),), (np.array([5]),), (np.array([2, 9]),)],
    ),
    (
        previous_frame_starts_as_none,
        [
            (np.array([0.0, 0.1, 5.0, 5.1, 0.0]).reshape(5, 1, 1) * np.ones((2, 2)), 1.0),
            (np.ones((1, 3, 2)), 0.5),
            (np.zeros((0, 2, 2)), 0.1),
        ],
    ),
    (
        sentinel_is_reset_to_none,
        [
            (np.array([0, 1, 1, 0, 1, 0], dtype=bool),),
            (np.array([1, 0, 1, 1], dtype=bool),),
            (np.array([0, 0], dtype=bool),),
            (np.array([1], dtype=bool),),
        ],
    ),
    (
        none_and_zero_are_both_falsy,
        [
            (np.array([4, 5, 6]), 6),
            (np.array([4, 5]), 4),
            (np.array([1, 2, 3, 4]), 9),
        ],
    ),
    (
        returns_none_or_array,
        [
            (np.array([0.1, 0.2]), 1.0),
            (np.array([1.0, 3.0, 0.2, 4.0]), 0.5),
            (np.array([9.0, 0.0, 1.0]), 2.0),
        ],
    ),
    (
        falls_off_the_end,
        [
            (np.arange(6).reshape(3, 2), 4),
            (np.arange(6).reshape(2, 3), 50),
            (np.zeros((0, 4), dtype=np.int64), 0),
        ],
    ),
    (
        caller_tests_optional_result,
        [
            (np.array([[1.0, 3.0], [0.1, 0.2], [0.0, 2.0]]), 0.5),
            (np.array([[1.0, 2.0, 3.0]]), 9.0),
            (np.zeros((0, 2)), 1.0),
        ],
    ),
    (
        state_is_initialised_on_first_use,
        [
            (np.arange(6, dtype=np.float32).reshape(3, 2), 0.9),
            (np.zeros((0, 2), dtype=np.float32), 0.5),
            (np.ones((1, 4), dtype=np.float32), 0.1),
        ],
    ),
    (
        scalar_zero_becomes_vector,
        [
            (np.arange(6, dtype=np.float32).reshape(3, 2), np.array([1, 2, 5], dtype=np.float32)),
            (np.array([[1, 2, 3, 4]], dtype=np.float32), np.array([0.5], dtype=np.float32)),
            (np.arange(5, dtype=np.float32).reshape(5, 1), np.ones(5, dtype=np.float32)),
        ],
    ),
    (
        scalar_zero_becomes_matrix_in_place,
        [
            (np.arange(8.0).reshape(4, 2),),
            (np.array([[1.0, -2.0, 3.0]]),),
        ],
    ),
    (
        grows_by_concatenate_from_empty,
        [
            (np.array([2, 0, 3, 1]),),
            (np.array([0, -1]),),
            (NO_INTS,),
            (np.array([40]),),
        ],
    ),
    (
        grows_by_append_from_untyped_empty,
        [
            (np.array([1, 2, 5, 6, 12]), 3),
            (NO_INTS, 1),
            (np.array([7, 7, 7]), 2),
        ],
    ),
    (
        grows_by_vstack_from_empty,
        [
            (np.array([[0, 0], [0.1, 0.1], [3, 3], [3, 3.2], [-4, 0]], dtype=np.float32), 1.0),
            (np.zeros((0, 3), dtype=np.float32), 0.5),
            (np.array([[1, 2, 3, 4]], dtype=np.float32), 2.0),
        ],
    ),
    (
        none_then_grows_by_hstack,
        [
            (np.array([1.0, 2.0, 3.0]), 3),
            (np.array([0.5, -1.5]), 1),
            (np.array([4.0]), 0),
        ],
    ),
]
