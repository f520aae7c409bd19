"""EDDY_VERIFY=1 raises where a call differs from plain Python, and changes nothing else."""

import collections
import dataclasses
import random
import time

import numpy as np
import pytest

import eddy

CALLS = 0


@pytest.fixture(autouse=True)
def verifying(monkeypatch):
    monkeypatch.setenv("EDDY_VERIFY", "1")
    monkeypatch.setenv("EDDY_ENGINE", "vm")


@dataclasses.dataclass
class State:
    rng: np.random.Generator
    seen: list
    counts: collections.Counter
    total: float = 0.0
    window: collections.deque = dataclasses.field(default_factory=lambda: collections.deque([], 5))
    instances = 0


def test_effects_happen_once(capsys):
    steps = 0

    def step(state, x, view):
        nonlocal steps
        global CALLS
        steps, CALLS, State.instances = steps + 1, CALLS + 1, State.instances + 1
        x += state.rng.random() + np.random.rand() + random.random()
        state.total += view.sum()
        state.seen.append(state.total)
        state.counts["steps"] += 1
        state.window.append(float(x[0]))
        print("step")
        return x.mean()

    outcomes = []
    for function in (step, eddy.jit(step)):
        np.random.seed(1), random.seed(1)
        state, x, before = (
            State(np.random.default_rng(0), [], collections.Counter()),
            np.zeros(4),
            CALLS,
        )
        results = [function(state, x, x[::2]) for _ in range(3)]
        outcomes.append(
            [*results, *x, *state.seen, *state.window, state.counts["steps"], CALLS - before]
        )
        assert capsys.readouterr().out == "step\n" * 3
    assert outcomes[0] == pytest.approx(outcomes[1])
    assert steps == State.instances == 6


def stores(x):
    x[1] = 5


def stores_nothing(x):
    pass


def fails(x):
    raise ValueError("no")


@pytest.mark.parametrize(
    ("python", "compiled", "message"),
    [
        (lambda x: x * 2, lambda x: x * 2.001, r"result\[0\] is 2.001, but in Python 2.0 \(3 of 3"),
        (lambda x: x * 1, lambda x: x[:2], r"float64 with shape \(2,\), but in Python an array"),
        (lambda x: x * 1, lambda x: x.astype("f4"), "an array of float32"),
        (lambda x: {"n": [1]}, lambda x: {"n": [2]}, r"result\['n'\]\[0\] is 2, but in Python 1"),
        (lambda x: [1], lambda x: [1, 1], "other items"),
        (lambda x: x * np.nan, lambda x: x, "is 1.0, but in Python nan"),
        (lambda x: None, lambda x: "a", "of type str"),
        (stores, stores_nothing, r"x\[1\] is 1.0, but in Python 5.0"),
        (fails, stores_nothing, "it returns, but in Python it raises ValueError"),
        (stores_nothing, lambda x: x[7], "it raises IndexError"),
    ],
)
@pytest.mark.parametrize("fallback", [False, True])
def test_a_difference_raises(monkeypatch, python, compiled, message, fallback):
    monkeypatch.setitem(eddy.staging.model.calls.overloads, python, compiled)
    with pytest.raises(eddy.VerificationError, match=rf"test_verify.py:\d+: .*{message}"):
        eddy.jit(lambda x: python(x), fallback=fallback)(np.ones(3))


def test_every_call_is_checked(monkeypatch):
    def absolute(x):
        return abs(x)

    monkeypatch.setitem(eddy.staging.model.calls.overloads, absolute, lambda x: x)
    compiled = eddy.jit(lambda x: absolute(x))
    assert compiled(1.0) == compiled(2.0) - 1
    with pytest.raises(eddy.VerificationError):
        compiled(-1.0)


def test_what_the_promise_allows_is_no_difference():
    x = np.random.default_rng(0).normal(size=5000).astype(np.float32)
    assert (
        abs(eddy.jit(lambda x: np.exp(x - x.mean()).cumsum()[-1] * 0 + (x - x.mean()).mean())(x))
        < 1
    )
    assert eddy.jit(lambda x: 0 if x[0] < 9 else x[0])(x) == 0
    with pytest.raises(OverflowError):
        eddy.jit(lambda n: n * n)(2**40)
    with pytest.raises(IndexError):
        eddy.jit(lambda x: x[9000])(x)
    with pytest.raises(eddy.TranslationError):
        eddy.jit(lambda x: x * time.time())(x)


def test_gradients_and_inner_functions():
    inner = eddy.jit(lambda x: (x * x).sum())
    assert eddy.grad(inner)(np.ones(2)).tolist() == [2, 2]
    assert eddy.jit(lambda x: eddy.grad(inner)(x) * inner(x))(np.ones(2)).tolist() == [4, 4]


def test_callbacks_are_made_once():
    made = []
    with pytest.warns(RuntimeWarning, match="EDDY_VERIFY skips"):
        eddy.jit(lambda x: eddy.callback(made.append, x))(1.0)
    assert made == [1.0]
