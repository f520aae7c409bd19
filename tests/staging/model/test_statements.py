"""Assignments, deletions, errors and output take effect in the order that Python gives them."""

import gc
import math

import numpy as np
import pytest

import eddy
from programs import same_for

COUNTS = [(0,), (1,), (2,), (5,)]
INTS = [(np.array([3, -1, 4, 1, -5, 9, 2, 6]),), (np.array([7]),), (np.zeros(0, int),)]
VECTORS = [(np.array([1.5, -2.0, 0.0, 4.0]),), (np.array([3.0]),), (np.zeros(0),)]


@same_for(*COUNTS)
def test_order_of_stores(n):
    items, i = [0, 1, 2, 3, 4, 5, 6], n
    i, items[i] = i + 1, -1
    items[i], i = -2, 0
    items[items[0]] = items[0] = 3
    return items, i


@same_for(*COUNTS)
def test_del_and_chained_assignment(n):
    a = b = [n]
    a += [1]
    c = b[0] = n + 5
    del a
    if n > 1:
        del c
    return b, c


@same_for(*COUNTS)
def test_deleting_items(n):
    items, table = list(range(n)), {"a": 1, "b": 2}
    if n > 1:
        del items[1], table["a"]
    return items, table


class Diverged(ArithmeticError):
    pass


def checked(value):
    if value > 8:
        raise Diverged(f"reached {value}")
    return value


@same_for(*INTS)
def test_raising_comes_after_earlier_effects(x):
    for i in range(len(x)):
        print("step", i)
        x[i] = checked(x[i]) + 1
    return x


@same_for(*COUNTS)
def test_errors_only_where_taken(n):
    if n == 1:
        return {}["missing"]
    if n == 2:
        return None + 1
    if n == 5:
        return undefined_name  # noqa: F821
    return n


@same_for((3, 1), (3, 0), (-1, 1))
def test_unused_errors_still_happen(n, d):
    n // d
    math.sqrt(n)
    [0][n - 3]


class Stalled(RuntimeError):
    def __init__(self, step):
        super().__init__(f"stalled at {step}")
        self.step = step


@same_for(*COUNTS)
def test_exception_with_its_own_constructor(n):
    for step in range(n):
        if step == 3:
            raise Stalled(step)
    assert n != 1, ("one", n)
    return n


@same_for(*COUNTS)
def test_errstate_is_known(n):
    with np.errstate(divide="ignore", invalid="ignore"):
        if n == 2:
            return np.ones(2)
        y = np.ones(2) / n
    return y


@same_for(*COUNTS)
def test_printing_keeps_its_order_and_count(n):
    def noisy(k):
        print("noisy", k, "{braces}", "100%")
        return k

    for i in range(n):
        if noisy(i) > 1 and noisy(-i) or noisy(0.5):
            print(f"{i:{'>'}{3}} {i / 3=:.2f} {i > 2} {None if i else 'x'!r}", end="; ")
    assert noisy(n) != 2, noisy("failed")
    print()


@same_for(*VECTORS)
def test_text_shows_values_as_they_were(x):
    items = [len(x)]
    text = f"{x} {items} {x.shape} {x.dtype} {len(x) > 1!s:>6}|"
    x += 1
    items.append(0)
    print(text, x, {"k": x[:1]}, sep="\n")


def test_a_collection_of_garbage_does_nothing():
    def f(x):
        gc.collect()
        return x + 1

    assert eddy.jit(f, engine="vm")(1) == 2
    with pytest.raises(eddy.TranslationError, match="gc.collect"):
        eddy.jit(lambda: gc.collect() + 1)()
