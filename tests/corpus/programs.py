"""Complete small algorithms that combine loops, branches, lists and in-place updates."""

import numpy as np


def binary_search(values, target):
    low, high = 0, len(values) - 1
    while low <= high:
        middle = (low + high) // 2
        if values[middle] == target:
            return middle
        if values[middle] < target:
            low = middle + 1
        else:
            high = middle - 1
    return -low - 1


def newton_for_kepler_equation(mean_anomaly, eccentricity, max_iterations):
    anomaly = mean_anomaly.copy()
    for iteration in range(max_iterations):
        residual = anomaly - eccentricity * np.sin(anomaly) - mean_anomaly
        if np.abs(residual).max() < 1e-8:
            return anomaly, iteration, True
        anomaly -= residual / (1.0 - eccentricity * np.cos(anomaly))
    return anomaly, max_iterations, False


def bisection(c, low, high, tolerance):
    f = lambda x: x**3 - x - c
    if f(low) * f(high) > 0:
        return float("nan"), 0
    steps = 0
    while high - low > tolerance:
        middle = 0.5 * (low + high)
        if f(low) * f(middle) <= 0:
            high = middle
        else:
            low = middle
        steps += 1
    return 0.5 * (low + high), steps


def find_root(parent, node):
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


def union_find_components(n, edges):
    parent, size = np.arange(n), np.ones(n, dtype=np.int64)
    for u, v in edges:
        a, b = find_root(parent, u), find_root(parent, v)
        if a == b:
            continue
        if size[a] < size[b]:
            a, b = b, a
        parent[b] = a
        size[a] += size[b]
    roots = np.array([find_root(parent, i) for i in range(n)])
    return roots, len(np.unique(roots))


def breadth_first_search_on_grid(walls, start):
    distance = np.full(walls.shape, -1, dtype=np.int32)
    distance[start] = 0
    queue = [start]
    while queue:
        r, c = queue.pop(0)
        for dr, dc in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            nr, nc = r + dr, c + dc
            if (
                0 <= nr < walls.shape[0]
                and 0 <= nc < walls.shape[1]
                and not walls[nr, nc]
                and distance[nr, nc] < 0
            ):
                distance[nr, nc] = distance[r, c] + 1
                queue.append((nr, nc))
    return distance


def dijkstra_with_path(weights, source, goal):
    n = len(weights)
    distance, previous, done = np.full(n, np.inf), np.full(n, -1), np.zeros(n, dtype=bool)
    distance[source] = 0.0
    while not done[goal]:
        u = np.argmin(np.where(done, np.inf, distance))
        if done[u] or np.isinf(distance[u]):
            return distance[goal], []
        done[u] = True
        better = (weights[u] > 0) & (distance[u] + weights[u] < distance)
        distance[better], previous[better] = distance[u] + weights[u, better], u
    path = [goal]
    while path[-1] != source:
        path.append(int(previous[path[-1]]))
    return distance[goal], path[::-1]


def quicksort_with_explicit_stack(x):
    stack = [(0, len(x) - 1)]
    while stack:
        low, high = stack.pop()
        if low >= high:
            continue
        pivot, i = x[high], low
        for j in range(low, high):
            if x[j] < pivot:
                x[i], x[j] = x[j], x[i]
                i += 1
        x[i], x[high] = x[high], x[i]
        stack += [(low, i - 1), (i + 1, high)]


def run_length_encoding(symbols):
    values, lengths = [], []
    for symbol in symbols:
        if values and values[-1] == symbol:
            lengths[-1] += 1
        else:
            values.append(symbol)
            lengths.append(1)
    return np.array(values, dtype=symbols.dtype), np.array(lengths, dtype=np.int64)


def peak_finding_with_minimum_distance(signal, height, distance):
    peaks = []
    for i in range(1, len(signal) - 1):
        if signal[i] < height or not signal[i - 1] < signal[i] > signal[i + 1]:
            continue
        if not peaks or i - peaks[-1] >= distance:
            peaks.append(i)
        elif signal[i] > signal[peaks[-1]]:
            peaks[-1] = i
    return peaks, signal[peaks]


def greedy_decoding_with_growing_cache(model, prompt, end_token, max_new):
    tokens = [int(t) for t in prompt]
    cache = model["embed"][prompt[:-1]] @ model["key"]
    for _ in range(max_new):
        hidden = model["embed"][tokens[-1]]
        cache = np.concatenate([cache, (hidden @ model["key"])[None]])
        scores = cache @ hidden
        attention = np.exp(scores - scores.max())
        logits = (hidden + attention @ cache / attention.sum()) @ model["out"]
        tokens.append(int(np.argmax(logits)))
        if tokens[-1] == end_token:
            break
    return np.array(tokens), cache


def top_p_filtering(logits, p):
    probabilities = np.exp(logits - logits.max())
    probabilities /= probabilities.sum()
    kept, mass = [], 0.0
    for token in np.argsort(-probabilities, kind="stable"):
        kept.append(token)
        mass += probabilities[token]
        if mass >= p:
            break
    filtered = np.zeros_like(probabilities)
    filtered[kept] = probabilities[kept] / mass
    return filtered, len(kept)


def gradient_descent_with_backtracking_line_search(a, b, x, tolerance):
    loss = lambda v: 0.5 * v @ a @ v - b @ v
    steps = []
    while len(steps) < 20:
        gradient = a @ x - b
        if np.linalg.norm(gradient) < tolerance:
            break
        step = 1.0
        while loss(x - step * gradient) > loss(x) - 0.3 * step * (gradient @ gradient):
            step *= 0.5
        x = x - step * gradient
        steps.append(step)
    return x, steps


def non_maximum_suppression(boxes, scores, max_overlap):
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    order = np.argsort(-scores, kind="stable")
    keep = []
    while order.size > 0:
        best, rest = order[0], order[1:]
        keep.append(best)
        sides = np.minimum(boxes[best, 2:], boxes[rest, 2:]) - np.maximum(
            boxes[best, :2], boxes[rest, :2]
        )
        shared = np.maximum(sides, 0).prod(axis=1)
        order = rest[shared / (areas[best] + areas[rest] - shared) <= max_overlap]
    return np.array(keep, dtype=np.int64)


def k_means(points, k):
    centers = points[:k].copy()
    labels = np.full(len(points), -1)
    while True:
        nearest = ((points[:, None] - centers[None]) ** 2).sum(axis=-1).argmin(axis=1)
        if np.array_equal(nearest, labels):
            return centers, labels
        labels = nearest
        for c in range(k):
            if (labels == c).any():
                centers[c] = points[labels == c].mean(axis=0)


def edit_distance(a, b):
    previous = list(range(len(b) + 1))
    for i, left in enumerate(a, 1):
        current = [i]
        for j, right in enumerate(b, 1):
            cost = 0 if left == right else 1
            current.append(min(previous[j] + 1, current[-1] + 1, previous[j - 1] + cost))
        previous = current
    return previous[-1]


def adaptive_step_integration(y, rate, t_end, tolerance):
    t, h, rejected = 0.0, 0.5, 0
    trajectory = [y]
    while t < t_end:
        euler = y - h * rate * y
        heun = y - 0.5 * h * rate * (y + euler)
        error = np.abs(heun - euler).max()
        if error > tolerance:
            h, rejected = h / 2, rejected + 1
            continue
        t, y = t + h, heun
        trajectory.append(y)
        if error < tolerance / 5:
            h *= 2
    return np.stack(trajectory), t, rejected


def small_model(seed, vocabulary, width):
    rng = np.random.default_rng(seed)
    shapes = {"embed": (vocabulary, width), "key": (width, width), "out": (width, vocabulary)}
    return {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}


NO_INTS = np.array([], dtype=np.int64)

CASES = [
    (
        binary_search,
        [
            (np.arange(0, 60, 3), 51),
            (np.array([1, 4, 9, 16]), 5),
            (NO_INTS, 3),
            (np.array([2, 7, 8]), 7),
        ],
    ),
    (
        newton_for_kepler_equation,
        [
            (np.array([0.5, 1.0, 2.5]), 0.6, 20),
            (np.array([1.0, 2.0]), 0.0, 5),
            (np.linspace(0.2, 3.0, 5), 0.9, 2),
            (np.array([0.7]), 0.3, 0),
        ],
    ),
    (
        bisection,
        [
            (2.0, 1.0, 2.0, 1e-6),
            (2.0, 3.0, 4.0, 1e-3),
            (5.0, 0.0, 3.0, 10.0),
            (-7.0, -4.0, 0.0, 0.3),
        ],
    ),
    (
        union_find_components,
        [
            (8, np.array([[0, 1], [2, 3], [1, 3], [0, 2], [5, 6], [4, 3]])),
            (3, np.zeros((0, 2), dtype=np.int64)),
            (2, np.array([[1, 0]])),
        ],
    ),
    (
        breadth_first_search_on_grid,
        [
            (np.array([[0, 0, 0, 0], [1, 1, 0, 1], [0, 0, 0, 0]], dtype=bool), (0, 0)),
            (np.array([[0, 1], [1, 0]], dtype=bool), (1, 1)),
            (np.zeros((1, 5), dtype=bool), (0, 3)),
        ],
    ),
    (
        dijkstra_with_path,
        [
            (
                np.array(
                    [
                        [0, 7, 2, 0, 0],
                        [0, 0, 0, 1, 0],
                        [0, 3, 0, 8, 0],
                        [0, 0, 0, 0, 4],
                        [0, 0, 0, 0, 0],
                    ],
                    dtype=np.float64,
                ),
                0,
                4,
            ),
            (np.array([[0.0, 1.5, 0.0], [1.5, 0.0, 0.0], [0.0, 0.0, 0.0]]), 0, 2),
            (np.array([[0.0, 2.0], [2.0, 0.0]]), 1, 1),
        ],
    ),
    (
        quicksort_with_explicit_stack,
        [
            (np.array([5, 2, 9, 2, -1, 7, 0], dtype=np.int32),),
            (np.array([], dtype=np.int32),),
            (np.arange(4, dtype=np.int32),),
            (np.random.default_rng(0).permutation(40).astype(np.int32),),
        ],
    ),
    (
        run_length_encoding,
        [
            (np.array([7, 7, 0, 255, 255, 255, 7], dtype=np.uint8),),
            (np.array([], dtype=np.uint8),),
            (np.full(300, 4, dtype=np.uint8),),
        ],
    ),
    (
        peak_finding_with_minimum_distance,
        [
            (np.array([0.0, 2.0, 0.5, 3.0, 0.0, 1.5, 0.2, 0.1, 4.0, 0.0]), 1.0, 3),
            (np.linspace(0.0, 1.0, 5), 0.1, 1),
            (np.array([1.0, 2.0]), 0.0, 2),
            (np.array([0.0, 5.0, 1.0]), 2.0, 4),
        ],
    ),
    (
        greedy_decoding_with_growing_cache,
        [
            (small_model(0, 7, 4), np.array([1, 3, 2]), -1, 6),
            (small_model(3, 9, 3), np.array([4]), 5, 12),
            (small_model(2, 6, 2), np.array([0, 5]), 1, 0),
        ],
    ),
    (
        top_p_filtering,
        [
            (np.array([1.0, 3.0, 0.5, 2.5, -1.0], dtype=np.float32), 0.9),
            (np.array([0.0, 9.0, 1.0], dtype=np.float32), 0.5),
            (np.array([0.3, 0.1, 0.2, 0.0], dtype=np.float32), 1.5),
        ],
    ),
    (
        gradient_descent_with_backtracking_line_search,
        [
            (np.array([[5.0, 1.0], [1.0, 2.0]]), np.array([1.0, -1.0]), np.array([3.0, 2.0]), 1e-2),
            (np.eye(3), np.array([1.0, 2.0, 3.0]), np.array([1.0, 2.0, 3.0]), 1e-6),
            (np.diag([37.0, 0.3, 4.1, 1.3]), np.ones(4), np.zeros(4), 1e-4),
        ],
    ),
    (
        non_maximum_suppression,
        [
            (
                np.array(
                    [[0, 0, 4, 4], [0.5, 0.5, 4, 4], [6, 6, 9, 9], [3, 3, 7, 7]], dtype=np.float32
                ),
                np.array([0.8, 0.9, 0.3, 0.5], dtype=np.float32),
                0.5,
            ),
            (np.zeros((0, 4), dtype=np.float32), np.zeros(0, dtype=np.float32), 0.3),
            (
                np.array([[0, 0, 2, 2], [0, 0, 2, 2.1]], dtype=np.float32),
                np.array([0.6, 0.4], dtype=np.float32),
                0.7,
            ),
        ],
    ),
    (
        k_means,
        [
            (np.array([[0.0, 0.1], [0.4, 0.0], [5.0, 5.2], [5.3, 4.9], [0.1, 0.6], [9.0, 0.3]]), 2),
            (np.array([[1.0], [2.0], [6.0]]), 1),
            (np.random.default_rng(3).normal(size=(20, 3)), 4),
        ],
    ),
    (
        edit_distance,
        [
            (np.array([1, 2, 3, 3, 4, 5]), np.array([6, 2, 3, 3, 2, 5, 7])),
            (NO_INTS, np.array([1, 2])),
            (np.array([3, 1, 2]), NO_INTS),
            (np.array([4]), np.array([4])),
        ],
    ),
    (
        adaptive_step_integration,
        [
            (np.array([1.0, -2.0]), 3.0, 1.9, 0.03),
            (np.array([5.0]), 1.0, -1.0, 0.1),
            (np.array([0.1, 0.2, 0.3]), 0.1, 2.2, 0.05),
        ],
    ),
]
