"""Closures, bound methods, decorators and the ways to call them, under run-time control flow."""

# ruff: noqa: B023, PLC3002

import functools
import types

import numpy as np

import eddy
from programs import same_for

COUNTS = [(0,), (1,), (2,), (5,)]
RNG = np.random.default_rng(1)
SAMPLES = [(RNG.normal(size=size),) for size in (7, 1, 0)]


@same_for(*COUNTS)
def test_closures_bind_late(n):
    steps = [lambda v: v + k for k in (1, 2)] + [lambda v, k=k: v * k for k in (3, 4)]
    for step in steps:
        n = step(n)
    return n


@same_for(*COUNTS)
def test_closure_made_in_a_loop(n):
    total = 0
    for i in range(n):

        def add(k):
            nonlocal total
            total += i * k

        add(2)
        if i % 2:
            add(i)
    return total


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@doubled
def triangle(n, *, start=0):
    return sum(range(start, n))


@same_for(*COUNTS)
def test_decorators_and_starred_calls(n):
    @doubled
    def inner(a, b, *rest, **named):
        return a - b + len(rest) + named.get("c", 0)

    pair, options = (n, 1), {"c": n}
    return triangle(n, start=1), inner(*pair, *pair, **options)


def power(x, n):
    return 1 if n == 0 else x * power(x, n - 1)


def flatten(nest):
    return [leaf for part in nest for leaf in flatten(part)] if isinstance(nest, list) else [nest]


@same_for(*COUNTS)
def test_recursion_that_constants_end(n):
    return power(n, 4), flatten([n, [n + 1, [n + 2]], []])


def remember(value, seen=[]):  # noqa: B006
    seen.append(value)
    return seen.pop()


@same_for(*COUNTS, may_refuse=True)
def test_mutable_default(n):
    return remember(n) + remember(1)


@same_for((0,), (1,), (7,))
def test_functions_in_tables(n):
    table = {"double": lambda v: 2 * v, "square": lambda v: v * v}
    steps = (abs, table["double"], lambda v: v - 3)
    for i in range(n):
        n = steps[i % 3](n)
    return table["double" if n % 2 else "square"](n)


def with_options(n, **options):
    options["extra"] = options.pop("scale", 1) * n
    return sum(options.values())


@same_for(*COUNTS)
def test_keyword_dicts_in_a_loop(n):
    return [with_options(i, scale=2, shift=n) + (lambda **k: len(k))(a=i) for i in range(n)]


@same_for(*COUNTS)
def test_bound_methods_as_values(n):
    items, table = [], {"k": 0}
    push, get = items.append, table.get
    for i in range(n):
        push(get("k"))
        table["k"] += i
    return items


@same_for(*COUNTS)
def test_method_bound_before_its_object_is_rebound(n):
    items = first = [0]
    push = items.append
    for i in range(n):
        items = [i]
        push(i)
    return first, items


@same_for(*COUNTS, may_refuse=True)
def test_closure_over_an_object_that_a_branch_replaces(n):
    box = types.SimpleNamespace(k=0)
    if n > 1:
        box = types.SimpleNamespace(k=1)
        read = functools.partial(getattr, box, "k")
    else:
        read = functools.partial(getattr, box, "k")
    box.k += 5
    return read()


@same_for(*COUNTS)
def test_counters_in_closures(n):
    def counter():
        count = [0]

        def bump(by=1):
            count[0] += by
            return count[0]

        return bump

    a, b = counter(), counter()
    for i in range(n):
        (a if i % 3 else b)(i)
    return a(0), b(0)


@same_for(*COUNTS, may_refuse=True)
def test_closures_collected_in_a_loop(n):
    steps = []
    for i in range(n):
        steps.append(lambda: i)
    return [step() for step in steps]


@functools.cache
def window(size):
    return np.hanning(size)


@eddy.jit
def normalised(x):
    return x / np.abs(x).sum() if x.any() else x


@same_for(*SAMPLES)
def test_cached_and_compiled_helpers(x):
    return normalised(x * window(len(x)))
