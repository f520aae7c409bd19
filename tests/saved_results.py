"""For each file in saved/, its arguments and the results that they must give."""

import numpy as np


def halve():
    return [np.array([8.0, -3.0]), 1.0], [np.array([2.5, 1.25, 0.625])]


def views():
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    total = x[-2, ::-1, None] + x.T
    return [x, -2], [total, np.float32([4, 5, 5, 6, 6, 7]), total[0, 0], True]


def stores():
    arguments = [np.int32([1, 2, 3, 300]), np.array([0, -2, 0])]
    return arguments, [
        np.array([0, 1, 3]),
        np.uint8([1, 2, 255, 44, 1, 1, 1, 1]),
        np.int32([1, 4, 5]),
    ]


def orders():
    x = np.array([[3.0, np.nan, -2.0], [0.25, 0.25, 7.0]])
    bins = np.searchsorted([-1.5, 0.25, np.inf], x, side="right")
    first = np.array([[2, 0], [0, 1]])
    return [x], [np.sort(x), first, x.argmax(0), bins, np.arange(4), np.array([True, True])]


def matrices():
    a = np.array([[2.0, 1.0], [0.5, -3.0], [1.0, 1.0]])
    gram, la = a.T @ a, np.linalg
    solutions = [la.solve(gram, a.T), la.solve(la.cholesky(gram), a.T)]
    return [a], [*solutions, la.det(gram), np.log(la.det(gram)), a, la.eigvalsh(gram), la.svd(a)[1]]


def lists():
    x = np.int16([5, 6, 7, 8])
    return [x], [[[x[:3], x[:1]], [x, x[:2]]], x[3], x[:3], np.int16([5, 6, 7, 5])]


def tracker():
    return [np.array([2.0, 1.0])], [np.array([1.0, -2.0]), 1, 2]


def sampler():
    rng = np.random.default_rng(7)
    return [np.uint64(7), 5], [rng.normal(size=5), rng.integers(1, 7, 5), rng.gamma(2.5, size=5)]


def staged():
    """Saved from the function in test_saved.py."""
    return [np.array([1.0, 3.0]), 2.0, 0], [np.array([1.0, -6.0]), 1, 0, np.array([1])]


def calls():
    return [np.array([1.0, 2.0, 4.0]), 5], [np.float64(207)]


CASES = {
    case.__name__: case
    for case in [halve, views, stores, orders, matrices, lists, tracker, sampler, staged, calls]
}
