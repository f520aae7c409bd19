"""Trains a small recurrent network to tell whether a string of bits has three ones in a row.

The strings differ in length, and nothing is padded: the loop runs as long as each one does. All of
training is one program. It reaches a cross-entropy below 0.005.
"""

import numpy as np

import eddy

UNITS = 8


def has_three_ones(bits):
    return np.any(bits[:-2] & bits[1:-1] & bits[2:])


def logit(weights, bits):
    state = np.zeros(UNITS)
    for bit in bits:
        state = np.tanh(state @ weights["state"] + weights["bit"][bit])
    return state @ weights["out"]


def loss(weights, bits, lengths):
    total = 0.0
    for row, length in zip(bits, lengths, strict=True):
        sign = 1 if has_three_ones(row[:length]) else -1
        total += np.logaddexp(0, -sign * logit(weights, row[:length]))
    return total / len(bits)


@eddy.jit
def train(weights, bits, lengths):
    """Adam, which changes the weights in place."""
    means = {name: np.zeros_like(value) for name, value in weights.items()}
    squares = {name: np.zeros_like(value) for name, value in weights.items()}
    for step in range(1, 2001):
        error, gradients = eddy.value_and_grad(loss)(weights, bits, lengths)
        if error < 0.005:
            break
        rate = 0.03 if step < 200 else 0.01
        for name, gradient in gradients.items():
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += 0.01 * (gradient**2 - squares[name])
            spread = np.sqrt(squares[name] / (1 - 0.99**step)) + 1e-8
            weights[name] -= rate * means[name] / (1 - 0.9**step) / spread
    return error, step


def main():
    rng = np.random.default_rng(0)
    shapes = {"state": (UNITS, UNITS), "bit": (2, UNITS), "out": (UNITS,)}
    weights = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}
    error, steps = train(weights, rng.integers(2, size=(128, 12)), rng.integers(3, 13, 128))
    unseen = rng.integers(2, size=(200, 12))
    accuracy = np.mean([(logit(weights, bits) > 0) == has_three_ones(bits) for bits in unseen])
    print(f"loss {error:.5f} after {steps} steps; right for {accuracy:.0%} of new strings")
    return error, accuracy


if __name__ == "__main__":
    main()
