"""Loops along the last axis run a few rows at a time, but only where the rows are independent."""

import numpy as np
import pytest

import eddy
from compare import same_as_python


def recurrence(x, y):
    for j in range(2, x.shape[-1]):
        y[..., j] = x[..., j] + 0.5 * y[..., j - 1] - y[..., j - 2]


def carried(x, y):
    state, weight, table = x[..., 0] * 2, 1.0, np.arange(x.shape[-1]) + 0.5
    for j in range(x.shape[-1]):
        state = weight * state + x[..., j] * table[j] + x[:1, ..., j]
        weight /= 2
        y[..., j] = state


def two_targets(x, y):
    first = y[..., 0]
    for j in range(x.shape[-1] - 1, -1, -1):
        x[..., j] *= first
        first += 1
        y[..., j] -= x[..., j]


def reads_the_row_above(x, y):
    below, above = y[1:], y[:-1]
    for j in range(1, x.shape[-1]):
        above[..., j] = below[..., j - 1] + 1


def reads_one_row(x, y):
    for j in range(1, x.shape[-1]):
        y[..., j] = y[-1:, ..., j - 1] + x[..., j]


def reads_a_diagonal(x, y):
    for j in range(1, min(x.shape[0], x.shape[-1])):
        y[..., j] = x[..., j] + y[j, ..., j - 1]


def carries_a_view(x, y):
    last = y[::-1, ..., 0]
    for j in range(1, x.shape[-1]):
        y[..., j] = last + x[..., j]
        last = y[::-1, ..., j]


def gives_its_state(x, y):
    state = y[..., 0] + 1
    for j in range(x.shape[-1]):
        state = state * x[..., j] + np.exp(state / 99)
    return state


def runs_off_the_end(x, y):
    for j in range(x.shape[-1]):
        y[..., j] = x[..., j + 1]


TILED = [recurrence, carried, two_targets]
LEFT = [reads_the_row_above, reads_one_row, reads_a_diagonal, carries_a_view, gives_its_state]


def arrays(*shape):
    return tuple(each.copy() for each in np.random.default_rng(0).uniform(size=(2, *shape)))


@pytest.mark.parametrize("shape", [(7, 7), (6, 3, 5)])
@pytest.mark.parametrize("function", [*TILED, *LEFT, runs_off_the_end])
def test_as_python(function, shape, monkeypatch, capfd):
    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    monkeypatch.setenv("EDDY_DEBUG", "tile")
    same_as_python(function, arrays(*shape), engine="vm")
    assert ("# tile" in capfd.readouterr().err) == (function in TILED)


@pytest.mark.parametrize(("function", "shape"), [(carried, (521, 9)), (two_targets, (40, 17, 9))])
def test_natively(function, shape, monkeypatch, capfd):
    monkeypatch.setenv("EDDY_DEBUG", "tile")
    same_as_python(function, arrays(*shape), engine="native")
    assert "# tile" in capfd.readouterr().err


def test_one_array_as_both_arguments(monkeypatch):
    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    got, expected = arrays(8, 6)[0], arrays(8, 6)[0]
    eddy.jit(two_targets, engine="vm")(got[1:], got[:-1])
    two_targets(expected[1:], expected[:-1])
    np.testing.assert_array_equal(got, expected)


def test_the_stores_before_a_read_only_target_are_whole(monkeypatch):
    def stores(x, y):
        for j in range(x.shape[1]):
            x[:, j] = 7
            y[:, j] = 8

    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    x, y = np.zeros((6, 4)), np.zeros((6, 4))
    y.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        eddy.jit(stores, engine="vm")(x, y)
    assert x.tolist() == [[7, 0, 0, 0]] * 6
