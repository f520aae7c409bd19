"""The kernels of eddy.nn against their definitions. Elements are small integers, so every order of
summation is exact."""

import itertools

import numpy as np
import pytest

import eddy
from eddy.nn import activations, convolution
from eddy.nn.windows import window_axes
from eddy.staging import emit, implements
from onnx_running import exported, run
from slopes import assert_gradient

RNG = np.random.default_rng(0)
OPS = "convolution_transposed", "convolution_filters", "convolution"  # by the array that they give


def whole(*shape, dtype=np.float32):
    return RNG.integers(-4, 5, shape).astype(dtype)


def kernel(op, a, b, befores, sizes, attrs):
    """One tap at a time."""
    rank, missing, (groups, *steps) = len(sizes), OPS.index(op), attrs
    leading = [(len(b), a.shape[1] * groups), (b.shape[1], a.shape[1] // groups), (len(a), len(b))]
    arrays = [a, b]
    arrays.insert(missing, np.zeros((*leading[missing], *sizes), a.dtype))
    image, filters, features = arrays
    maps, channels = len(filters) // groups, filters.shape[1]
    for group, tap in itertools.product(range(groups), np.ndindex(filters.shape[2:])):
        places = [
            np.arange(features.shape[2 + i]) * steps[i] + tap[i] * steps[rank + i] - befores[i]
            for i in range(rank)
        ]
        met = [np.flatnonzero((at >= 0) & (at < n)) for at, n in zip(places, image.shape[2:])]
        ms, cs = np.arange(maps) + group * maps, np.arange(channels) + group * channels
        x = np.ix_(range(len(image)), cs, *(at[some] for at, some in zip(places, met)))
        w, y = (ms, slice(None), *tap), np.ix_(range(len(image)), ms, *met)
        if missing == 0:
            image[x] += np.moveaxis(np.tensordot(features[y], filters[w], (1, 0)), -1, 1)
        elif missing == 1:
            others = [0, *range(2, 2 + rank)]
            filters[w] += np.tensordot(features[y], image[x], (others, others))
        else:
            features[y] += np.moveaxis(np.tensordot(image[x], filters[w], (1, 1)), -1, 1)
    return arrays[missing]


@implements(kernel)
def _kernel(op, a, b, befores, sizes, attrs):
    return emit(op, a, b, *befores, *sizes, attrs=attrs)


def drawn_case(rank, most_size, most_channels, dtype):
    def some(low, high):
        return tuple(RNG.integers(low, high + 1, rank).tolist())

    groups, batch = RNG.choice([1, 1, 2, 5]).item(), RNG.integers(1, 3)
    channels, maps = (1 if RNG.random() < 0.2 else RNG.integers(most_channels) for _ in range(2))
    sizes, taps, strides, dilations = some(1, most_size), some(1, 4), some(1, 3), some(1, 3)
    befores, counts = some(-1, 4), some(1, most_size)
    if RNG.random() < 0.5:  # the usual kinds
        taps, strides, dilations = (
            some(1, 1) if RNG.random() < 0.4 else taps,
            some(1, 1),
            some(1, 1),
        )
        befores, counts = tuple(width // 2 for width in taps), sizes
    image = whole(batch, groups * channels, *sizes, dtype=dtype)
    image = np.asfortranarray(image)[::-1] if RNG.random() < 0.2 else image
    filters = whole(groups * maps, channels, *taps, dtype=dtype)
    features = whole(batch, groups * maps, *counts, dtype=dtype)
    return [image, filters, features], befores, (groups, *strides, *dilations)


def each_op(befores, attrs):
    """Return a function of the three arrays that gives each from the other two."""

    def all_three(x, w, y):
        return (
            kernel(OPS[0], w, y, befores, x.shape[2:], attrs),
            kernel(OPS[1], x, y, befores, w.shape[2:], attrs),
            kernel(OPS[2], x, w, befores, y.shape[2:], attrs),
        )

    return all_three


@pytest.mark.parametrize(
    ("rank", "most_size", "most_channels", "count"),
    [
        (1, 8, 40, 12),
        (1, 1500, 15, 6),
        (2, 4, 30, 10),
        (2, 20, 15, 20),
        (2, 100, 8, 4),
        (4, 3, 4, 3),
    ],
)
def test_convolutions(rank, most_size, most_channels, count):
    for number in range(count):
        case = drawn_case(rank, most_size, most_channels, (np.float32, np.float64)[number % 2])
        function = each_op(*case[1:])
        for pair in zip(eddy.jit(function, engine="vm")(*case[0]), function(*case[0]), strict=True):
            np.testing.assert_array_equal(
                *pair, str((*map(np.shape, case[0]), *case[1:])), strict=True
            )


def test_bands_of_many_channels():
    arrays = [whole(1, 300, 9, 70), whole(14, 300, 3, 2), whole(1, 14, 9, 70)]
    function = each_op((1, 1), (1, 1, 1, 1, 1))
    for pair in zip(eddy.jit(function, engine="vm")(*arrays), function(*arrays), strict=True):
        np.testing.assert_array_equal(*pair)


@pytest.mark.parametrize(("rank", "dtype"), [(1, np.float64), (2, np.float32)])
def test_export(rank, dtype):
    arrays = [
        whole(*sizes[: 2 + rank], dtype=dtype)
        for sizes in ((2, 4, 9, 7), (6, 2, 3, 2), (2, 6, 4, 8))
    ]
    function = each_op((1, -1)[:rank], (2, *(2, 1)[:rank], *(1, 2)[:rank]))
    model = exported(eddy.jit(function, engine="vm").program(*arrays))
    for pair in zip(run(model, *arrays), function(*arrays), strict=True):
        np.testing.assert_array_equal(*pair, strict=True)


def test_gradients_of_first_and_second_order():
    arrays = [RNG.normal(size=shape) for shape in ((2, 4, 6, 5), (6, 2, 3, 2), (2, 6, 3, 5))]
    function = each_op((1, 1), (2, 2, 1, 1, 2))

    def loss(x, w, y):
        a, b, c = function(x, w, y)
        return np.sin(a / 4).sum() + np.sin(b / 4).sum() + np.sin(c / 4).sum()

    def steepness(x, w, y):
        a, b, c = eddy.grad(loss, (0, 1, 2))(x, w, y)
        return (a * a).sum() + (b * b).sum() + (c * c).sum()

    for value in loss, eddy.jit(steepness, engine="vm"):
        gradient = eddy.jit(eddy.grad(value, (0, 1, 2)), engine="vm")
        assert assert_gradient(gradient, value, arrays, (0, 1, 2))


def test_operands_that_do_not_fit():
    function = eddy.jit(each_op((0,), (2, 1, 1)), engine="vm")
    for shapes in [(1, 3, 5), (2, 2, 2), (1, 2, 4)], [(1, 4, 5), (3, 2, 2), (1, 3, 4)]:
        with pytest.raises(ValueError, match="convolution: "):
            function(*(whole(*shape) for shape in shapes))


def layer(x, w, bias):
    return kernel(OPS[2], x, w, (1, 1), x.shape[2:], (1,) * 5) + bias[:, None, None]


@implements(layer)
def _layer(x, w, bias):
    return convolution.convolve(x, w, bias, window_axes((3, 3), None, None, [1] * 4))


def hard_swish(x):
    return x * np.clip(x + 3, 0, 6) / 6


implements(hard_swish)(activations.hard_swish)


def block(x, w, bias):
    y = hard_swish(layer(x, w, bias) / 16)
    shared = np.maximum(layer(x, w[::-1], -bias) * bias[:, None, None] - x, 0)
    z = layer(x[:, ::-1], w, bias) + shared
    return y, shared, np.where(z > 0, z, 0)


@pytest.mark.parametrize(("engine", "size"), [("vm", (3, 3)), ("vm", (40, 70)), ("native", (7, 9))])
def test_epilogues_keep_their_bits(engine, size, capfd, monkeypatch):
    x, w, bias = whole(2, 5, *size), whole(5, 5, 3, 3), RNG.normal(size=5).astype(np.float32)
    x[0, 0, 0, 0] = np.nan
    monkeypatch.setenv("EDDY_DEBUG", "optimized")
    for found, wanted in zip(eddy.jit(block, engine=engine)(x, w, bias), block(x, w, bias)):
        np.testing.assert_array_equal(found, wanted, strict=True)
    dump = capfd.readouterr().err
    assert dump.count("fused_convolution") == 3 and "select" not in dump


def test_epilogues_of_any_size():
    """Once sizes are free, an epilogue also meets fewer results than fill a vector."""
    compiled, w, bias = eddy.jit(block, engine="vm"), whole(5, 5, 3, 3), whole(5)
    for size in (9, 9), (5, 261), (1, 1), (2, 3), (1, 7), (70, 1):
        x = whole(2, 5, *size)
        for pair in zip(compiled(x, w, bias), block(x, w, bias), strict=True):
            np.testing.assert_array_equal(*pair, strict=True)


@pytest.mark.parametrize(
    ("left", "right"),
    [((1, 5), (5, 3)), ((2, 50, 37), (37, 150)), ((2, 1, 7, 8), (3, 8, 64)), ((4, 0), (0, 2))],
)
def test_products_of_bytes(left, right, capfd, monkeypatch):
    def product(a, a_zero, b, b_zero):
        return (a.astype(np.int32) - a_zero.astype(np.int32)) @ (b.astype(np.int32) - b_zero)

    monkeypatch.setenv("EDDY_DEBUG", "optimized")
    for first, second, order in (np.uint8, np.int8, "C"), (np.int8, np.uint8, "F"):
        a, b = RNG.integers(0, 256, left).astype(first), RNG.integers(0, 256, right).astype(second)
        zeros = RNG.integers(0, 256, (left[-2], 1)).astype(first), b.sum(-2, second, keepdims=True)
        given = np.asarray(a, order=order), zeros[0], np.asarray(b, order=order), zeros[1]
        np.testing.assert_array_equal(eddy.jit(product, engine="vm")(*given), product(*given))
        assert "byte_matmul" in capfd.readouterr().err
