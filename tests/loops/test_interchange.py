"""A loop over the columns of a matrix runs along its rows, where the trips are independent."""

import numpy as np
import pytest

import eddy
from compare import same_as_python


def triangular(a, b, y):
    for i in range(len(b)):
        for j in range(b.shape[1]):
            b[i, j] += np.dot(a[i + 1 :, i], b[i + 1 :, j])


def projects(a, b, y):
    for k in range(b.shape[1]):
        for j in range(k + 1, b.shape[1]):
            y[j] = b[:, j] @ a[:, 0] / 64
            b[:, j] -= a[:, 0] * (y[j] > 0.1)


def summarises(a, b, y):
    for j in range(2, b.shape[1]):
        centred = b[:, j] - b[:, j - 1].mean()
        y[j - 2] = centred @ b[:, j] + np.abs(centred).max() * j + len(centred)


def shifts_each_column(a, b, y):
    for j in range(b.shape[1]):
        b[1:, j] = b[:-1, j]
        b[:1, j] = y[j]


def eliminates(a, b, y):
    for i in range(len(b)):
        for j in range(i, b.shape[1]):
            b[i, j] -= b[i, :i] @ b[:i, j] / 8


def runs_off_the_end(a, b, y):
    for j in range(b.shape[1]):
        y[j] = b[:, j + 1].sum()


def wraps_round(a, b, y):
    for j in range(-3, 6):
        b[:, j] += y[j]


def does_not_fit(a, b, y):
    for j in range(b.shape[1]):
        y[j] = 1
        b[:, j] += a[1:, 0]


def reads_a_column_that_it_stores(a, b, y):
    for j in range(b.shape[1]):
        b[:, j] += b[:, 3]


def needs_the_column_before(a, b, y):
    for j in range(1, b.shape[1]):
        b[:, j] += b[:, j - 1]


def needs_its_row(a, b, y):
    for j in range(b.shape[1]):
        b[0, j] = b[0, : len(b)] @ b[:, j] / 16


def spreads_a_column(a, b, y):
    for j in range(b.shape[1]):
        b[::2, j] = b[: (len(b) + 1) // 2, j]


CHANGED = [triangular, projects, summarises, shifts_each_column, eliminates]
TESTED = [needs_its_row, runs_off_the_end, wraps_round, does_not_fit, reads_a_column_that_it_stores]
LEFT = [needs_the_column_before, spreads_a_column]


def arrays(rows, columns):
    rng = np.random.default_rng(0)
    return rng.random((rows, rows)), rng.random((rows, columns)), rng.random(columns)


@pytest.mark.parametrize("function", CHANGED + TESTED + LEFT)
def test_as_python(function, monkeypatch, capfd):
    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    monkeypatch.setenv("EDDY_DEBUG", "interchange")
    same_as_python(function, arrays(5, 7), arrays(6, 9), arrays(1, 4), arrays(3, 0), engine="vm")
    if function not in TESTED:
        assert ("# interchange" in capfd.readouterr().err) == (function in CHANGED)


def test_natively():
    same_as_python(projects, arrays(20, 30), engine="native")


def test_arguments_that_overlap(monkeypatch):
    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    got, expected = arrays(6, 6)[1], arrays(6, 6)[1]
    eddy.jit(summarises, engine="vm")(got, got, got[2, ::-1])
    summarises(expected, expected, expected[2, ::-1])
    np.testing.assert_allclose(got, expected)


def test_the_stores_before_a_read_only_target(monkeypatch):
    def stores(b, y):
        for j in range(b.shape[1]):
            b[:, j] = 7
            y[j] = 8

    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    b, y = np.zeros((2, 4)), np.zeros(4)
    y.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        eddy.jit(stores, engine="vm")(b, y)
    assert b.tolist() == [[7, 0, 0, 0]] * 2
