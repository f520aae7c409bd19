"""A Program that raises keeps the stores that it has made, as Python does."""

import copy
import pickle

import numpy as np
import pytest

import eddy
from compare import assert_same

X = np.array([1.0, 2.0, -3.0, 4.0])


class Negative(Exception):
    pass


class Meter:
    def __init__(self):
        self.calls, self.total, self.recent = 0, 0.0, np.zeros(2)

    def add(self, x, n):
        self.calls += 1
        for i in range(n):
            if x[i] < 0:
                raise Negative(i)
            self.total += float(x[i])
            self.recent = self.recent[::-1] + x[i]
        return self.calls, self.total, self.recent


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (Negative, IndexError) as error:
        assert not vars(error)
        return type(error), error.args if isinstance(error, Negative) else ()


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_its_own_state(engine):
    plain, program = Meter(), eddy.jit(Meter().add, engine=engine).program(X, 1)
    for arguments in (X, 2), (X, 4), (X[:1], 3), (X, 1):
        assert_same(outcome(program, *arguments), outcome(plain.add, *arguments))


def count(counts, x, i):
    counts["tried"] += 1
    counts["sum"] += float(x[i])
    counts["done"] += 1


def test_its_arguments():
    first = {"tried": 0, "sum": 0.0, "done": 0}
    program = pickle.loads(pickle.dumps(eddy.jit(count).program(first, X, 0)))
    ours, theirs = copy.copy(first), copy.copy(first)
    for i in (1, 9, 2):
        assert outcome(program, ours, X, i) == outcome(count, theirs, X, i)
        assert_same(ours, theirs)


def test_state_of_another_type_midway_is_noted():
    def swap(state, x, i):
        state["best"] = None
        state["best"] = x + x[i]

    class Holder:
        def __init__(self):
            self.state = {"best": X.copy()}

        def step(self, x, i):
            before = self.state["best"]
            swap(self.state, x, i)
            return before

    with pytest.raises(IndexError) as raised:
        eddy.jit(Holder().step).program(X, 0)(X, 9)
    assert "as they were" in raised.value.__notes__[0]
