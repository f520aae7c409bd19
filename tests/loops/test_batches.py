"""Products of one matrix join across trips, and a matrix that is swept by columns is copied so."""

import numpy as np
import pytest

import eddy
from compare import same_as_python


def recurrent(x, w, out):
    h = np.zeros(len(w))
    for t in range(len(x)):
        driven = w @ x[t]
        driven += x[t] @ w
        out[t] = h = np.tanh(driven + w @ h)
    return h


def upper(x, w, out):
    x -= 0.5
    for i in range(x.shape[1]):
        out[0, i + 1 :] += x[:, i] @ x[:, i + 1 :]


def lower(x, w, out):
    for i in range(1, len(x)):
        out[:i, 0] += x[:i] @ x[i]


def runs_off_the_end(x, w, out):
    for t in range(len(x)):
        out[t] = w @ x[t + 2]


def changes_its_matrix(x, w, out):
    for t in range(len(x)):
        w[0] = w @ x[t] / len(w)


def changes_its_vectors(x, w, out):
    for t in range(len(x) - 1):
        x[t + 1] = w @ x[t] / len(w)


def wraps_round(x, w, out):
    for t in range(len(x)):
        out[t] = w @ x[t - 1]


def rank_updates(x, w, out):
    for i in range(len(x)):
        for k in range(x.shape[1]):
            out[: i + 1, 0] += x[: i + 1, k] * x[i, k] + x[:, k].max()


def changes_its_columns(x, w, out):
    for i in range(len(x)):
        for k in range(x.shape[1]):
            x[i, 0] += x[:, k].mean() / 64


PASSES = {
    "batch": [recurrent, upper, lower, runs_off_the_end],
    "columns": [rank_updates],
    None: [changes_its_matrix, changes_its_vectors, wraps_round, changes_its_columns],
}


def arrays(rows, columns):
    rng = np.random.default_rng(0)
    return rng.random((rows, columns)), rng.random((columns, columns)), np.ones((rows, columns))


@pytest.mark.parametrize("name, function", [(k, f) for k, each in PASSES.items() for f in each])
def test_as_python(name, function, monkeypatch, capfd):
    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    monkeypatch.setenv("EDDY_DEBUG", "batch,columns")
    same_as_python(function, arrays(8, 7), arrays(6, 4), arrays(1, 1), engine="vm")
    dumps = capfd.readouterr().err
    assert [each for each in ("batch", "columns") if f"# {each}" in dumps] == [name] * bool(name)


def test_natively(monkeypatch, capfd):
    monkeypatch.setenv("EDDY_DEBUG", "batch")
    same_as_python(upper, arrays(70, 150), engine="native")
    assert "# batch" in capfd.readouterr().err


def test_a_result_that_is_also_the_matrix(monkeypatch):
    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    (x, got, _), expected = arrays(6, 6), arrays(6, 6)[1]
    eddy.jit(recurrent, engine="vm")(x, got, got)
    recurrent(x, expected, expected)
    np.testing.assert_allclose(got, expected)
