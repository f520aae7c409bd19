"""Escape times of the Mandelbrot set, iterating under a mask of the points that are still in."""

import numpy as np


def run(cx, cy, most):
    x, y = np.zeros_like(cx), np.zeros_like(cy)
    times = np.zeros(len(cx), np.int64)
    active = np.ones(len(cx), np.bool_)
    for _ in range(most):
        next_x = x[active] ** 2 - y[active] ** 2 + cx[active]
        y[active] = 2 * x[active] * y[active] + cy[active]
        x[active] = next_x
        times[active] += 1
        active = x * x + y * y <= 4
        if not active.any():
            break
    return times


def inputs(rng):
    return rng.uniform(-2, 1, 10_000), rng.uniform(-1.2, 1.2, 10_000), 40
