"""Fits a predator and prey model to noisy counts, through an ODE solver with an adaptive step.

The whole fit is one program: the solver, its gradient, Adam, the learning rate and the early stop.
It reaches a mean squared error below 0.0005, the level of the noise.
"""

import numpy as np

import eddy

TRUE_RATES = np.array([1.5, 1.0, 3.0, 1.0])
START = np.array([1.0, 1.0])
NOISE = 0.02


def slopes(y, rates):
    prey, predators = y
    return np.array(
        [prey * (rates[0] - rates[1] * predators), predators * (rates[3] * prey - rates[2])]
    )


def solve(rates, times, tolerance=1e-3):
    """Heun's method, whose distance from Euler's sets the step. Return the state at each time."""
    y, t, h, states = START, 0.0, 0.01, []
    for end in times:
        while t < end:
            step = min(h, end - t)
            first = slopes(y, rates)
            second = slopes(y + step * first, rates)
            error = np.abs(step * (second - first) / 2).max()
            if error <= tolerance:
                y, t = y + step * (first + second) / 2, t + step
            # The choice of step is no part of the model.
            h = eddy.stop_gradient(step * min(10.0, 0.9 * np.sqrt(tolerance / (error + 1e-30))))
        states.append(y)
    return np.stack(states)


def loss(rates, times, counts):
    return np.mean((solve(rates, times) - counts) ** 2)


@eddy.jit
def fit(rates, times, counts):
    mean, square = np.zeros_like(rates), np.zeros_like(rates)
    for step in range(1, 3001):
        error, gradient = eddy.value_and_grad(loss)(rates, times, counts)
        if error < 1.2 * NOISE**2:
            break
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.99 * square + 0.01 * gradient**2
        rate = 0.05 if error > 0.01 else 0.01
        rates = rates - rate * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step) + 1e-12)
    return rates, error, step


def main():
    times = np.linspace(0.2, 4, 20)
    counts = solve(TRUE_RATES, times) + np.random.default_rng(0).normal(0, NOISE, (20, 2))
    rates, error, steps = fit(np.array([1.2, 0.8, 2.5, 0.8]), times, counts)
    print(f"rates {rates.round(2)} (true: {TRUE_RATES}), loss {error:.5f} after {steps} steps")
    return rates, error


if __name__ == "__main__":
    main()
