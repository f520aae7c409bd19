"""Gradients through recursion, and along the path that exceptions take."""

import contextlib
import math

import numpy as np
import pytest

import eddy
from compare import assert_same
from slopes import assert_gradient, float_positions, gradient_of

X = np.array([0.3, -1.2, 0.7, 2.1, 1.4, -0.4, 0.9])


def product(x, low, high):
    if high - low == 1:
        return np.sin(x[low])
    middle = (low + high) // 2
    return product(x, low, middle) * product(x, middle, high) + x[middle]


def tree_of_scalars(x):
    return product(x, 0, len(x))


def halves(x):
    if len(x) == 1:
        return x[0] ** 2
    return np.tanh(halves(x[::2] * 1.1)) + halves(x[1::2]) * x.sum()


def quadrature(k):
    def f(t):
        return math.exp(-k * t * t)

    def refine(a, b, fa, fb, tolerance):
        m = (a + b) / 2
        fm = f(m)
        if abs(fa + fb - 2 * fm) * (b - a) < tolerance:
            return (b - a) / 6 * (fa + 4 * fm + fb)
        return refine(a, m, fa, fm, tolerance / 2) + refine(m, b, fm, fb, tolerance / 2)

    return refine(0.0, 3.0, f(0.0), f(3.0), 1e-3)


def quicksort(x, low, high):
    if low < high:
        place = low
        for i in range(low, high):
            if x[i] < x[high]:
                x[i], x[place] = x[place], x[i]
                place += 1
        x[place], x[high] = x[high], x[place]
        quicksort(x, low, place - 1)
        quicksort(x, place + 1, high)


def sorts_in_place(x):
    y = x * x
    quicksort(y, 0, len(y) - 1)
    return y @ np.arange(len(y))


def damp(view):
    if len(view) > 1:
        view[1:] *= view[0]
        damp(view[1:])
        view[0] += view[-1]


def stores_through_views(x):
    y = x / 2
    damp(y)
    return (y * y).sum()


def branches(x, depth):
    total = x.sum()
    for k in range(depth):
        if total > 5:
            break
        total = total + np.cos(branches(x * 0.5 + total / 9, k))
    return total


def calls_in_a_loop(x, depth):
    return branches(x, depth)


def up(x, n):
    return x if n <= 0 else down(np.sin(x) + 1, n - 1) * up(x, n - 3)


def down(x, n):
    return x if n <= 0 else up(x * x / 2, n - 1) + down(x / 2, n - 2)


def gather(x, i, items):
    if i < len(x):
        items.append(x[i] * x[: i + 1])
        gather(x, i + 1, items)


def fills_a_list(x):
    items = []
    gather(x, 0, items)
    return sum((item * item).sum() for item in items)


def with_nonlocal(x):
    total = x[0]

    def visit(node):
        nonlocal total
        if node < len(x):
            visit(2 * node + 1)
            total = np.tanh(total) * x[node] + 1
            visit(2 * node + 2)

    visit(0)
    return total


def transform(z):
    n = len(z)
    if n == 1:
        return z
    even, odd = transform(z[::2]), transform(z[1::2])
    turned = np.exp(-2j * np.pi * np.arange(n // 2) / n) * odd
    return np.concatenate([even + turned, even - turned])


def complex_recursion(x):
    return (np.abs(transform(x[:4] + 0.5j)) ** 3).sum()


def fallback(x, i):
    y = x[0] * x[1]
    try:
        y = y * x[2]
        y = y * x[i]
        y = y * x[3]
    except IndexError:
        y = np.sin(y)
    return y


def stores_before_the_failure(x, n):
    y = x.copy()
    try:
        for i in range(n):
            y[i] = y[i] * y[i - 1]
    except IndexError:
        y[0] *= y[1]
    return (y * y).sum()


def jitter(x):
    a, added = np.outer(x[:3], x[:3]) - np.eye(3) * x[4], 0.53 * x[2]
    while True:
        try:
            return np.log(np.diag(np.linalg.cholesky(a))).sum()
        except np.linalg.LinAlgError:
            a = a + added * np.eye(3)


def retry(a):
    try:
        return np.linalg.cholesky(a).sum()
    except np.linalg.LinAlgError:
        return retry(a + np.eye(2) * a[0, 1] ** 2)


def recursion_in_a_handler(x):
    return retry(np.outer(x[:2], x[:2]) - np.eye(2) * x[0])


class TooLarge(Exception):
    pass


def bounded(value):
    if value > 1:
        raise TooLarge(value * value)
    return np.exp(value)


def values_in_exceptions(x):
    total = 0.0
    for value in x:
        try:
            try:
                total = total + bounded(value) * math.sqrt(value)
            except ValueError:
                total = total * value
                continue
            finally:
                total = total * 0.9
        except TooLarge as error:
            total = total + np.sin(error.args[0])
    return total


def descend(x, y, i):
    y[i] = y[i - 1] * x[i]
    descend(x, y, i + 1)


def a_failure_ends_a_recursion(x):
    y = np.ones(len(x))
    with contextlib.suppress(IndexError):
        descend(x, y, 0)
    return y.sum()


def pops_until_empty(x):
    stack, total = [value * value for value in x if value > 0], x[0]
    try:
        while True:
            total = np.sin(total) * stack.pop()
    except IndexError:
        return total


@contextlib.contextmanager
def scaled(y, by):
    y *= by
    try:
        yield
    finally:
        y /= by


def within_a_manager(x, i):
    y = x + 1
    with scaled(y, x[0]):
        inside = y[i] ** 2
    return inside * y.sum()


CALLS = {
    tree_of_scalars: [(X,)],
    halves: [(X,)],
    quadrature: [(0.8,)],
    sorts_in_place: [(X,)],
    stores_through_views: [(X,)],
    calls_in_a_loop: [(X / 4, 4)],
    up: [(0.4, 6)],
    fills_a_list: [(X,)],
    with_nonlocal: [(X,)],
    complex_recursion: [(X,)],
    fallback: [(X, 4), (X, 40)],
    stores_before_the_failure: [(X, 5), (X, 50)],
    jitter: [(X,)],
    recursion_in_a_handler: [(X,)],
    values_in_exceptions: [(X,)],
    a_failure_ends_a_recursion: [(X,)],
    pops_until_empty: [(X,)],
    within_a_manager: [(X, 2)],
}
NATIVELY = [halves, stores_through_views, values_in_exceptions, a_failure_ends_a_recursion]


@pytest.mark.parametrize(
    "function, engine",
    [*((f, "vm") for f in CALLS), *((f, "native") for f in NATIVELY)],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_against_differences(function, engine):
    positions = float_positions(CALLS[function][0])
    gradient = gradient_of(function, positions, engine)
    for arguments in CALLS[function]:
        assert assert_gradient(gradient, function, arguments, positions)


@pytest.mark.parametrize("function", [halves, sorts_in_place, values_in_exceptions, jitter])
def test_second_derivatives(function):
    def slope(x):
        return eddy.grad(function)(x) @ np.cos(np.arange(len(x)))

    compiled = eddy.jit(slope, engine="vm")
    assert assert_gradient(gradient_of(slope, (0,), "vm"), compiled, (X,), (0,))


def test_the_value_comes_with_the_gradient():
    for function in (values_in_exceptions, with_nonlocal):
        assert_same(eddy.value_and_grad(function)(X)[0], function(X))


def test_an_exception_that_no_clause_takes_leaves_the_gradient():
    with pytest.raises(IndexError):
        eddy.grad(within_a_manager)(X, 70)


def test_endless_recursion_is_an_error():
    with pytest.raises(RecursionError):
        eddy.jit(eddy.grad(product), engine="vm")(X, 3, 3)


def test_recursion_within_its_own_try_is_refused():
    def nested(x, i):
        try:
            return x[i] * nested(x, i + 1)
        except IndexError:
            return x[0]

    with pytest.raises(eddy.TranslationError, match="calls itself within a `try`"):
        eddy.grad(nested)(X, 0)


def test_a_gradient_through_recursion():
    def power(z, n):
        return z * power(z, n - 1) if n else 1 + 0j

    def both(z, n):
        return power(z, n), eddy.grad(lambda z: power(z, n).real)(z), power(z, n + 1)

    assert eddy.jit(both, engine="vm")(1 + 1j, 3) == (-2 + 2j, -6j, -4)
