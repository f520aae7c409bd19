"""Full-waveform inversion: 200 leapfrog steps of a wave on 128 by 128, against recorded traces."""

import numpy as np


def run(speed, source, observed):
    c2 = (0.25 * speed[1:-1, 1:-1]) ** 2
    old, u = np.zeros_like(speed), np.zeros_like(speed)
    traces = []
    for pulse in source:
        lap = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
        new = np.zeros_like(u)
        new[1:-1, 1:-1] = 2 * u[1:-1, 1:-1] - old[1:-1, 1:-1] + c2 * lap
        new[32, 64] += pulse
        old, u = u, new
        traces.append(u[4, ::4])
    return np.array(traces) - observed


def loss(speed, source, observed):
    return 0.5 * np.sum(run(speed, source, observed) ** 2)


def inputs(rng):
    t = (np.arange(200) - 30) / 8
    return (
        rng.uniform(1.8, 2.2, (128, 128)),
        (1 - 2 * t**2) * np.exp(-(t**2)),
        0.01 * rng.normal(size=(200, 32)),
    )
