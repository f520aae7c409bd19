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


class Best:
    def __init__(self):
        self.calls, self.state = 0, {"best": X.copy()}

    def step(self, x, i, j):
        self.calls += 1
        before, first = self.state["best"], x[i]
        self.state["best"] = None
        self.state["best"] = before + first + x[j]
        return self.calls, before


def test_state_of_another_type_midway_is_refused_only_there():
    plain, program = Best(), eddy.jit(Best().step, engine="vm").program(X, 0, 0)
    for indices in (0, 1), (9, 1), (1, 1):
        assert_same(outcome(program, X, *indices), outcome(plain.step, X, *indices))
    with pytest.raises(eddy.TranslationError, match="state has a type that it cannot keep"):
        program(X, 0, 9)
