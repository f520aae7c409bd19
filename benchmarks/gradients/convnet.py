"""Two convolutions by sliding windows, with ReLU and max pooling, on 64 images of 28 by 28."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def conv(x, kernel):
    windows = sliding_window_view(x, kernel.shape[:2], axis=(1, 2))
    return np.tensordot(windows, kernel, axes=([4, 5, 3], [0, 1, 2]))


def pool(x):
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2, c).max(axis=(2, 4))


def run(w, images, labels):
    first, second, dense = np.split(w, [200, 3400])
    x = pool(np.maximum(conv(images, first.reshape(5, 5, 1, 8)), 0))
    x = pool(np.maximum(conv(x, second.reshape(5, 5, 8, 16)), 0))
    return x.reshape(len(x), -1) @ dense.reshape(256, 10)


def loss(w, images, labels):
    z = run(w, images, labels)
    z = z - z.max(axis=1, keepdims=True)
    return np.mean(
        np.log(np.exp(z).sum(axis=1)) - z[np.arange(len(z)), np.asarray(labels, np.int64)]
    )


def inputs(rng):
    w = (0.1 * rng.normal(size=5960)).astype(np.float32)
    return w, rng.normal(size=(64, 28, 28, 1)).astype(np.float32), rng.integers(10, size=64)
