"""Where paths join, a number keeps its own type wherever a later use could tell."""

import math

import numpy as np
import pytest

import eddy
from compare import assert_same, same_as_python
from programs import same_for

X = np.array([1.0, 2.0])
BYTES = np.array([10, 250], np.uint8)
SINGLE = np.ones(2, np.float32)


@same_for((BYTES,))
def test_overflow_tells(pixels):
    return [int(min(max(v, 20), 200) * 2) for v in pixels]


@same_for((np.array([2, 1, 3]),))
def test_index_tells(x):
    best = math.inf
    for v in x.tolist():
        best = min(best, v)
    return x[best]


@same_for((X, 9.0), (X, 0.0))
def test_division_by_zero_tells(x, bar):
    total, count = 0, 0
    for v in x:
        if v > bar:
            total, count = total + v, count + 1
    return total / count


@same_for((X, 9.0), (X, 0.0))
def test_division_by_zero_tells_pythons_float_from_numpys(x, bar):
    total = 0.0
    for v in x:
        if v > bar:
            total += v - v
    return np.float64(1 / total)


@same_for((X, False), (X, True))
def test_dtype_tells(x, missing):
    out = np.full(2, np.nan if missing else 0)
    out[:] = x * 1.5
    return out, SINGLE * (x[0] if missing else 0.1)


@same_for((SINGLE, False), (SINGLE, True))
def test_value_that_the_other_type_cannot_hold(y, from_data):
    tolerance = y[0] if from_data else 1e-60
    return bool(tolerance > 0), tolerance, y[0] if from_data else 2**24 + 1


@same_for((X, False), (X, True))
def test_text_and_is_tell(x, flag):
    value, truth = (x[0], x[0] > 0) if flag else (1, True)
    return f"{value!r}", truth is True, isinstance(value, int), type(truth) is bool


@same_for((X, 0), (X, 1), (X, 2))
def test_items_of_a_list_keep_their_types(x, i):
    items = [0.5]
    items.extend(x)
    return SINGLE * items[i], np.array(items)


@same_for((X, 0), (X, 2))
def test_array_of_many_such_numbers(x, trips):
    a = b = c = d = e = f = g = h = 0
    for i in range(trips):
        a, b, c, d, e, f, g, h = b + x[i], c, d, e, f, g, h, a
    return np.array([a, b, c, d, e, f, g, h])


def test_uses_that_cannot_tell_leave_no_branch(capfd, monkeypatch):
    def decay(x, steps):
        rate, total = 0.5, 0
        for i in range(steps):
            x = np.maximum(x * (2 * rate), total)
            x[0] = rate
            rate, total = rate * x[1], total + x[i % 2]
        return x, total

    monkeypatch.setenv("EDDY_DEBUG", "optimized")
    assert_same(eddy.jit(decay, engine="vm")(X, 3), decay(X, 3))
    assert "switch" not in capfd.readouterr().err


def test_result_is_promoted_only_to_the_same_value():
    def total(x):
        return sum(v for v in x)

    same_as_python(total, (X,), (X[:0],), engine="vm", promoted=True)
    assert len(eddy.jit(total).program(X).module.results) == 1


class Meter:
    def __init__(self, first):
        self.level, self.first = first, first

    def read(self, x, action):
        seen = SINGLE * self.level, f"{self.level!r}"
        if action == 1:
            self.level = self.level + x[0]
        return seen


@pytest.mark.parametrize("first", [0, 0.1])
@pytest.mark.parametrize("as_program", [False, True])
def test_state_keeps_its_type_between_calls(first, as_program):
    plain, compiled = Meter(first), eddy.jit(Meter(first).read, engine="vm")
    if as_program:
        compiled = compiled.program(X, 0)
    for action in (0, 0, 1, 0, 1, 0):
        assert_same(compiled(X, action), plain.read(X, action))


def test_many_mixed_numbers_in_one_text(capsys):
    def report(x):
        a = b = c = d = e = 0
        for v in x:
            a, b, c, d, e = a + v, b + 2 * v, c + 3 * v, d + 4 * v, e + 5 * v
        print(f"{a} {b} {c!r} {d:.2f} {e:>6}")
        return f"{a} {b} {c} {d} {e}"

    same_as_python(report, (np.ones(2),), (np.ones(0),), engine="vm")
    assert capsys.readouterr().out.count("0 0 0 0.00      0") == 2


def test_many_mixed_numbers_in_one_call():
    def spread(x):
        values = [max(x[0] * k, 0) for k in (1, -2, 3, -4, 5, -6, 7, -8, 9, -10, 11, -12) * 2]
        x[:] = values
        return np.mean(values), np.std(tuple(values))

    same_as_python(spread, (np.ones(24),), engine="vm")


def test_a_list_that_leaves_directly_and_through_a_choice():
    def pair(k):
        first, second = k, [1]
        if k > 0:
            first = second
        return first, second

    first, second = eddy.jit(pair, engine="vm")(1)
    assert first is second


def test_an_array_that_a_list_repeats():
    items = eddy.jit(lambda n: [np.zeros(2)] * n, engine="vm")(3)
    assert items[0] is items[2]


def test_a_number_that_a_test_has_narrowed_keeps_its_dtype():
    def narrowed(x, k, t):
        number = k if k > 0 else t
        if isinstance(number, int):
            return x[number], [4, 5][number], np.full(2, number), np.cumsum([number, 1])
        return None

    same_as_python(narrowed, (np.arange(3.0), 1, 1.5), (np.arange(3.0), 0, 1.5), engine="vm")


def test_a_set_of_constants_that_leaves_twice():
    def twice():
        made = {1}
        return made, [made]

    compiled = eddy.jit(twice, engine="vm")
    first, [second] = compiled()
    assert first is second
    assert first == {1} and first is not compiled()[0]
