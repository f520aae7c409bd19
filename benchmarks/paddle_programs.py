"""Five programs with control flow, for whatever `paddle` is. Each has a function of its inputs."""

import numpy as np
import paddle
import paddle.nn.functional as F


def conjugate_gradient(a, b):
    x, residual, direction = paddle.zeros_like(b), b.clone(), b.clone()
    size = paddle.dot(b, b)
    while size > 1e-18:
        image = paddle.mv(a, direction)
        step = size / paddle.dot(direction, image)
        x = x + step * direction
        residual = residual - step * image
        next_size = paddle.dot(residual, residual)
        direction = residual + next_size / size * direction
        size = next_size
    return x


def _poisson_system(random):
    a = 2.01 * np.eye(96) - np.eye(96, k=1) - np.eye(96, k=-1)
    return a, random.normal(size=96)


def greedy_decoder(words, recurrent, output, h):
    """An Elman network feeds on its own words until it says word 0, or has said 200."""
    word, count = paddle.full([], 1, "int64"), paddle.zeros([], "int64")
    score = paddle.zeros([], "float64")
    while paddle.logical_and(word != 0, count < 200):
        h = paddle.tanh(paddle.gather(words, word) + paddle.mv(recurrent, h))
        logits = F.log_softmax(paddle.mv(output, h))
        word = paddle.argmax(logits)
        score = score + paddle.max(logits)
        count = count + 1
    return score / count.astype("float64")


def _network(random):
    output = random.normal(size=(100, 32))
    output[0] = 0
    return random.normal(size=(100, 32)), random.normal(size=(32, 32)) / 8, output, np.zeros(32)


def viterbi(transitions, emissions):
    best = emissions[0]
    for t in range(1, paddle.shape(emissions)[0]):
        best = paddle.max(best.unsqueeze(1) + transitions, axis=0) + emissions[t]
    return best


def _chain(random):
    return random.normal(size=(24, 24)), random.normal(size=(400, 24))


def _pendulum(y):
    return paddle.stack([y[1], -paddle.sin(y[0]) - 0.1 * y[1]])


def adaptive_steps(y):
    """Heun's method, whose step size follows the gap to Euler's."""
    t, h = paddle.zeros([], "float64"), paddle.full([], 0.01, "float64")
    while t < 10:
        first = _pendulum(y)
        second = _pendulum(y + h * first)
        error = paddle.max(paddle.abs(second - first)) * h / 2
        if error < 1e-3:
            y = y + h * (first + second) / 2
            t = t + h
            h = h * 1.1
        else:
            h = h / 2
    return y


def sinkhorn(kernel, rows, columns):
    u, v = paddle.ones_like(rows), paddle.ones_like(columns)
    gap = paddle.ones([], "float64")
    while gap > 1e-9:
        u = rows / paddle.mv(kernel, v)
        v = columns / paddle.matmul(u, kernel)
        gap = paddle.sum(paddle.abs(u * paddle.mv(kernel, v) - rows))
    return u.unsqueeze(1) * kernel * v


def _transport(random):
    a, b = random.uniform(size=(2, 64))
    return np.exp(-((a[:, None] - b) ** 2) / 0.005), np.full(64, 1 / 64), np.full(64, 1 / 64)


PROGRAMS = {
    conjugate_gradient: _poisson_system,
    greedy_decoder: _network,
    viterbi: _chain,
    adaptive_steps: lambda random: (np.array([3.0, 0.0]),),
    sinkhorn: _transport,
}
