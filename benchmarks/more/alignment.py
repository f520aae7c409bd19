"""Two dynamic programs: edit distance by single cells, and a knapsack by shifted rows."""

import numpy as np


def run(a, b, weights, values, capacity):
    table = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    table[:, 0] = np.arange(len(a) + 1)
    table[0, :] = np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            change = 0 if a[i - 1] == b[j - 1] else 1
            table[i, j] = min(
                table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + change
            )
    best = np.zeros(capacity + 1)
    for k in range(len(weights)):
        weight = weights[k]
        best[weight:] = np.maximum(best[weight:], best[:-weight] + values[k])
    return table[-1, -1], best[-1]


def inputs(rng):
    a, b = rng.integers(4, size=(2, 400))
    return a, b, rng.integers(1, 100, 200), rng.uniform(size=200), 2_000
