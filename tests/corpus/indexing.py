"""Basic, integer-array and mask indexing with run-time bounds, as reads and as stores."""

import numpy as np


def slice_with_run_time_bounds_and_step(x, start, stop, step):
    window = x[start:stop:step]
    if window.size == 0:
        return window, 0
    return window - window[0], len(window)


def negative_zero_bound_selects_differently(x, k):
    tail, body = x[-k:], x[:-k]
    if len(tail) > len(body):
        return tail * 2, body
    return tail, body * 2


def windows_clamped_at_the_edges(x, half_width):
    out = np.zeros_like(x)
    for i in range(len(x)):
        window = x[max(i - half_width, 0) : i + half_width + 1]
        out[i] = window.mean()
    return out


def strided_stores_sieve(n):
    is_prime = np.ones(n + 1, dtype=bool)
    is_prime[:2] = False
    p = 2
    while p * p <= n:
        if is_prime[p]:
            is_prime[p * p :: p] = False
        p += 1
    return np.flatnonzero(is_prime)


def tiles_with_ragged_edges(image, tile):
    out = np.zeros_like(image)
    for top in range(0, image.shape[0], tile):
        for left in range(0, image.shape[1], tile):
            out[top : top + tile, left : left + tile] = image[
                top : top + tile, left : left + tile
            ].max()
    return out[::-1, -1::-2]


def none_and_ellipsis(batch, channel):
    if channel < batch.shape[-1]:
        plane = batch[..., channel]
    else:
        plane = batch[:, :, -1] * 0.5
    gaps = plane[:, :, None] - plane[:, None, :]
    return gaps[None, ..., 0], (batch * plane[..., np.newaxis])[-1, ...]


def integer_array_reads_follow_pointers(parent, payload):
    hops = 0
    while (parent[parent] != parent).any():
        parent = parent[parent]
        hops += 1
    return payload[parent], payload[parent - len(parent), -1], hops


def integer_array_stores_one_hot(labels, n_classes, smoothing):
    targets = np.zeros((len(labels), n_classes), dtype=np.float32)
    targets[np.arange(len(labels)), labels] = 1.0
    if smoothing > 0:
        targets[np.arange(len(labels)), labels] -= smoothing
        targets[:, [0, -1]] += smoothing / 2
    return targets


def mask_reads_sigma_clipping(x, n_sigma):
    rounds = 0
    while len(x) > 2:
        outlier = np.abs(x - x.mean()) > n_sigma * x.std()
        if not outlier.any():
            break
        x = x[~outlier]
        rounds += 1
    return x, rounds


def mask_stores_on_active_elements(x, limit):
    x = x.copy()
    halvings = np.zeros(x.shape, dtype=np.int32)
    active = x > limit
    while active.any():
        x[active] = x[active] / 2
        halvings[active] += 1
        active[active] = x[active] > limit
    x[x < 0] = 0
    return x, halvings


def row_and_column_masks(table):
    rows = ~np.isnan(table).any(axis=1)
    clean = table[rows]
    if len(clean) == 0:
        return clean, table[:, :0]
    columns = clean.max(axis=0) > clean.min(axis=0)
    return clean[:, columns], table[np.ix_(~rows, columns)]


def mixed_advanced_indexing(cube, rows, cols):
    separated = cube[rows, :, cols]
    adjacent = cube[:, rows, cols]
    outer = cube[rows[:, None], 1:, cols[None, :]]
    with_scalar = cube[0, :, cols]
    if separated.sum() > adjacent.sum():
        cube[rows, :, cols] = -separated
    return separated, adjacent, outer, with_scalar


def repeated_indices_buffered_and_unbuffered(index, weights, size):
    buffered = np.zeros(size)
    unbuffered = np.zeros(size)
    buffered[index] += 1.0
    np.add.at(unbuffered, index, 1.0)
    if (buffered != unbuffered).any():
        np.add.at(unbuffered, index, weights)
    else:
        buffered[index] += weights
    return buffered, unbuffered


def nonzero_and_where_bounding_box(mask, image):
    rows, cols = np.nonzero(mask)
    if rows.size == 0:
        return image[:0, :0], np.argwhere(mask), np.where(mask.ravel())[0]
    crop = np.where(mask, image, 0)[rows.min() : rows.max() + 1, cols.min() : cols.max() + 1]
    return crop, np.argwhere(mask), np.where(mask.ravel())[0]


def take_and_put_along_axis(scores, k):
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    top = np.take_along_axis(scores, order, axis=1)
    sparse = np.zeros_like(scores)
    if k < scores.shape[1]:
        np.put_along_axis(sparse, order, top, axis=1)
    else:
        sparse[...] = scores
    return order, top, sparse


def stores_broadcast_and_cast(counts, row, values):
    if row < counts.shape[0]:
        counts[row] = values
        counts[row, -1] = -2.9
    else:
        counts[:, ::2] = values[:1]
    counts[[0, -1]] = counts[[-1, 0]]
    return counts.sum(axis=0)


NO_INTS = np.array([], dtype=np.int64)

CASES = [
    (
        slice_with_run_time_bounds_and_step,
        [
            (np.arange(10) ** 2, 1, 8, 3),
            (np.arange(6) * 3, 50, -50, -2),
            (np.arange(4), 3, 1, 1),
            (np.arange(7) + 5, -3, 99, 1),
        ],
    ),
    (
        negative_zero_bound_selects_differently,
        [
            (np.arange(6), 2),
            (np.arange(4), 0),
            (np.arange(3), 9),
            (np.arange(5), -4),
        ],
    ),
    (
        windows_clamped_at_the_edges,
        [
            (np.arange(7.0) ** 2, 1),
            (np.array([1.0, 5.0]), 10),
            (np.zeros(0), 2),
            (np.array([3.0, 1.0, 2.0]), 0),
        ],
    ),
    (strided_stores_sieve, [(30,), (0,), (4,), (120,)]),
    (
        tiles_with_ragged_edges,
        [
            (np.arange(35, dtype=np.uint8).reshape(5, 7), 3),
            (np.array([[9, 200], [4, 1]], dtype=np.uint8), 8),
            (np.zeros((0, 3), dtype=np.uint8), 2),
        ],
    ),
    (
        none_and_ellipsis,
        [
            (np.arange(24.0).reshape(2, 3, 4), 1),
            (np.arange(6.0).reshape(3, 1, 2), 5),
            (np.arange(6.0).reshape(1, 2, 3) ** 2, -3),
        ],
    ),
    (
        integer_array_reads_follow_pointers,
        [
            (np.array([0, 0, 1, 2, 3, 5], dtype=np.int32), np.arange(12.0).reshape(6, 2)),
            (np.array([0, 1], dtype=np.int32), np.arange(6.0).reshape(2, 3)),
            (np.array([1, 2, 2], dtype=np.int32), np.array([[5.0], [6.0], [7.0]])),
        ],
    ),
    (
        integer_array_stores_one_hot,
        [
            (np.array([2, 0, 1, 2]), 3, 0.25),
            (np.array([-1, 3]), 5, 0.0),
            (NO_INTS, 2, 0.1),
        ],
    ),
    (
        mask_reads_sigma_clipping,
        [
            (np.array([1.0, 1.2, 0.9, 1.1, 0.8, 1.0, 9.0, 100.0]), 2.0),
            (np.array([1.0, 2.0, 3.0]), 3.0),
            (np.array([5.0]), 1.0),
            (np.array([-1.0, 1.0, -1.0, 1.0]), 0.5),
        ],
    ),
    (
        mask_stores_on_active_elements,
        [
            (np.array([[9.0, 0.5], [-3.0, 70.0]]), 1.0),
            (np.array([[0.1, 0.2, 0.3]]), 2.0),
            (np.array([[5.0], [4.0], [-1.0]]), 3.0),
        ],
    ),
    (
        row_and_column_masks,
        [
            (np.array([[1.0, 2.0, 3.0], [np.nan, 0.0, 1.0], [4.0, 2.0, 5.0]]),),
            (np.array([[np.nan, 1.0]]),),
            (np.ones((2, 4)),),
        ],
    ),
    (
        mixed_advanced_indexing,
        [
            (np.arange(36).reshape(3, 3, 4), np.array([2, 1]), np.array([0, 3])),
            (np.arange(16).reshape(4, 2, 2), np.array([0, 1, 0]), np.array([1, -1, 0])),
            (np.arange(8).reshape(2, 2, 2), NO_INTS, NO_INTS),
        ],
    ),
    (
        repeated_indices_buffered_and_unbuffered,
        [
            (np.array([0, 2, 2, 2, 1]), np.array([0.5, 1.0, 2.0, 4.0, 8.0]), 4),
            (np.array([1, 0]), np.array([3.0, 5.0]), 2),
            (NO_INTS, np.zeros(0), 3),
            (np.array([4, -1, 0]), np.array([0.25, 0.5, 1.5]), 5),
        ],
    ),
    (
        nonzero_and_where_bounding_box,
        [
            (
                np.array([[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]], dtype=bool),
                np.arange(12, dtype=np.uint8).reshape(3, 4),
            ),
            (np.zeros((2, 2), dtype=bool), np.ones((2, 2), dtype=np.uint8)),
            (np.ones((1, 3), dtype=bool), np.array([[7, 8, 9]], dtype=np.uint8)),
        ],
    ),
    (
        take_and_put_along_axis,
        [
            (np.array([[0.1, 0.7, 0.2, 0.7], [0.9, 0.0, 0.5, 0.3]], dtype=np.float32), 2),
            (np.array([[3.0, 1.0], [2.0, 5.0], [0.0, 4.0]], dtype=np.float32), 6),
            (np.array([[1.0, 2.0, 3.0]], dtype=np.float32), 0),
        ],
    ),
    (
        stores_broadcast_and_cast,
        [
            (np.arange(9, dtype=np.int32).reshape(3, 3), 1, np.array([1.9, -1.9, 0.5])),
            (np.arange(10, dtype=np.int32).reshape(2, 5), 4, np.array([7.7, 0.0])),
            (np.zeros((1, 4), dtype=np.int32), -1, np.array([3.5])),
        ],
    ),
]
