"""A function that functools has cached is called when Python would call it, and not before."""

import functools

import numpy as np
import pytest

import eddy
from compare import assert_same


class Model:
    def __init__(self):
        self.loads, self.history, self.steps, self.rate = [], [], 0, 1.0
        self.rng = np.random.default_rng(0)

        @functools.lru_cache(maxsize=8)
        def weights(n, *, scale=1.0):
            print("loading", n)
            self.loads.append(n)
            return np.arange(n) * scale * self.rate + self.steps

        self.weights = weights

    def in_a_branch(self, x):
        return x + self.weights(2, scale=2.0) if x[0] > 0 else x

    def after_a_raise(self, x):
        if x[0] < 0:
            raise ValueError("negative")
        return x + self.weights(2)

    def after_a_store(self, x):
        self.steps += 1
        return x + self.weights(2)

    def among_effects(self, x):
        print("start")
        for i in range(len(x)):
            self.history.append(float(x[i]))
            self.steps += 1
            x[i] += 0.1 * self.rng.random()
            print("trip", i)
            if x[i] > 1.5:
                x[i] = self.weights(2)[1] + self.weights(3)[2]
        return x


def observed(model, function, capsys):
    seen = []
    for sign in (-1, -1, 1, 1, -1, 1):
        x = sign * np.array([1.0, 2.0])
        try:
            result = function(x)
        except ValueError as error:
            result = str(error)
        state = list(model.loads), list(model.history), model.steps, model.rng.random()
        seen.append((result, x, state, model.weights.cache_info().misses, capsys.readouterr().out))
        model.rate += 1
        if len(seen) == 4:
            model.weights.cache_clear()
    return seen


@pytest.mark.parametrize("name", ["in_a_branch", "after_a_raise", "after_a_store", "among_effects"])
def test_calls_and_effects_are_pythons(name, capsys):
    plain, model = Model(), Model()
    expected = observed(plain, getattr(plain, name), capsys)
    assert_same(observed(model, eddy.jit(getattr(model, name), engine="vm"), capsys), expected)


def test_its_exception_comes_after_the_stores():
    inverse = functools.cache(lambda n: 1 // n)

    def function(x):
        x[0] += 1
        return inverse(0) if x[0] > 1 else 0

    compiled, x = eddy.jit(function, engine="vm"), np.zeros(1)
    assert compiled(x) == 0
    with pytest.raises(ZeroDivisionError):
        compiled(x)
    assert x[0] == 2


def test_what_cannot_be_replayed_is_refused():
    rng = np.random.default_rng(0)
    offset = functools.cache(lambda: rng.random())

    def shares_a_generator(x):
        return rng.random() + (offset() if x > 0 else 0.0)

    def calls_back(x):
        eddy.callback(int, x)
        return offset() if x > 0 else 0.0

    for function in (shares_a_generator, calls_back):
        offset.cache_clear()
        compiled = eddy.jit(function, engine="vm")
        with pytest.raises(eddy.TranslationError, match="call it once beforehand"):
            compiled(1.0)
        assert offset() <= compiled(1.0)


@pytest.mark.filterwarnings("error")
def test_a_first_call_is_no_cause_to_fall_back():
    rate = functools.cache(lambda: 3.0)
    compiled = eddy.jit(lambda x: x * rate() if x > 0 else x, engine="vm", fallback=True)
    assert (compiled(-1.0), rate.cache_info().misses, compiled(1.0)) == (-1.0, 0, 3.0)
