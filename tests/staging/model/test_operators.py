"""Arithmetic and comparisons on numbers and containers follow Python."""

# ruff: noqa: PLR0124

import collections
import math

import numpy as np

from programs import same_for

VECTORS = [(np.array([1.5, -2.0, 0.0, 4.0]),), (np.array([3.0]),), (np.zeros(0),)]
COUNTS = [(0,), (1,), (2,), (5,)]


@same_for((1, 2.5), (True, 0), (2**53 + 1, 2.0**53), (2**63 - 1, 2.0**63), (-7, 2))
def test_python_numbers_mix(a, b):
    return a == b, a > b, b <= a, a + b, a // 2, -a, a * True, a / 3, a and b


@same_for(*VECTORS)
def test_numpy_bools_are_not_pythons(x):
    flag = (x > 0).any()
    return flag is True, bool(flag) is True, flag + flag, ~flag, ~bool(flag), isinstance(flag, bool)


@same_for((math.nan,), (1.0,), may_refuse=True)
def test_nan_in_containers(a):
    items = [a]
    for _ in range(int(a == a) + 1):
        items.append(0.0)
    return a in items, a in (a,), [a] == [a], items.count(a)


@same_for((7, 2), (-7, 2), (7, -2), (7.5, -2.0), (0, 0), (0.0, 0.0), (True, True), (-8.0, 3))
def test_division_and_powers(a, b):
    return a**b, -(a**b), divmod(a, b), a / b, a % b, round(a / b)


@same_for(*COUNTS)
def test_constants_wider_than_the_run_time(n):
    return (2**64 - 1) % 1000 + n, float(10**30) * n, n < 2**70, n == 10**20, n * 1.0 < 10**20


@same_for(*COUNTS)
def test_comparing_unlike_things(n):
    maybe = None if n < 2 else n
    return maybe == None, maybe != 2, n == "n", (n,) == [n], n in (None, "a", 5), maybe < 3


@same_for(*COUNTS)
def test_merging_and_comparing_run_time_containers(n):
    queue = collections.deque(range(n))
    queue += [1]
    return {0: -1, **{i: i for i in range(1, n)}}, queue == collections.deque([0, 1]), n.real
