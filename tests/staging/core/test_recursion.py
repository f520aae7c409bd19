"""Recursion that the data decides, and functions that are compiled once for many sites."""

import collections
import math
import runpy
import sys
import threading

import numpy as np
import pytest

import eddy
from compare import peak_bytes, same_as_python
from eddy.staging import driver

ENGINES = ["vm", "native"]
SHUFFLED = np.random.default_rng(0).permutation(40).astype(float)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def ackermann(m, n):
    if m == 0:
        return n + 1
    if n == 0:
        return ackermann(m - 1, 1)
    return ackermann(m - 1, ackermann(m, n - 1))


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def quicksort(x, low, high):
    if low >= high:
        return
    pivot, place = x[high], low
    for i in range(low, high):
        if x[i] < pivot:
            x[i], x[place] = x[place], x[i]
            place += 1
    x[place], x[high] = x[high], x[place]
    quicksort(x, low, place - 1)
    quicksort(x, place + 1, high)


def sorted_by_masks(x):
    if len(x) <= 1:
        return x
    rest = x[1:]
    return np.concatenate(
        [sorted_by_masks(rest[rest < x[0]]), x[:1], sorted_by_masks(rest[rest >= x[0]])]
    )


def merge_sort(items):
    if len(items) <= 1:
        return items
    left, right = merge_sort(items[: len(items) // 2]), merge_sort(items[len(items) // 2 :])
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]


def sort_a_list(x):
    return merge_sort([float(value) for value in x])


def simpson(f, a, b, tolerance):
    def refine(a, b, fa, fm, fb, whole, tolerance):
        m = (a + b) / 2
        fl, fr = f((a + m) / 2), f((m + b) / 2)
        left, right = (m - a) / 6 * (fa + 4 * fl + fm), (b - m) / 6 * (fm + 4 * fr + fb)
        if abs(left + right - whole) <= 15 * tolerance:
            return left + right + (left + right - whole) / 15
        return refine(a, m, fa, fl, fm, left, tolerance / 2) + refine(
            m, b, fm, fr, fb, right, tolerance / 2
        )

    fa, fm, fb = f(a), f((a + b) / 2), f(b)
    return refine(a, b, fa, fm, fb, (b - a) / 6 * (fa + 4 * fm + fb), tolerance)


def quadrature(k):
    return simpson(lambda t: math.exp(-k * t * t) * math.cos(t), 0.0, 3.0, 1e-9)


def build_tree(theta, r, log_u, direction, depth, step, rng):
    if depth == 0:
        r = r - direction * step / 2 * theta
        theta = theta + direction * step * r
        r = r - direction * step / 2 * theta
        joint = -0.5 * (theta @ theta + r @ r)
        return theta, r, theta, r, theta, int(log_u <= joint), log_u < joint + 1000
    low, r_low, high, r_high, chosen, count, goes_on = build_tree(
        theta, r, log_u, direction, depth - 1, step, rng
    )
    if goes_on:
        if direction < 0:
            low, r_low, _, _, other, more, goes_on = build_tree(
                low, r_low, log_u, direction, depth - 1, step, rng
            )
        else:
            _, _, high, r_high, other, more, goes_on = build_tree(
                high, r_high, log_u, direction, depth - 1, step, rng
            )
        if rng.random() < more / max(count + more, 1):
            chosen = other
        count += more
        goes_on = goes_on and (high - low) @ r_low >= 0 and (high - low) @ r_high >= 0
    return low, r_low, high, r_high, chosen, count, goes_on


def nuts(theta, draws, rng):
    samples = []
    for _ in range(draws):
        r = rng.standard_normal(len(theta))
        log_u = -0.5 * (theta @ theta + r @ r) - rng.exponential()
        low, high, r_low, r_high, count = theta, theta, r, r, 1
        for depth in range(10):
            direction = 1 if rng.random() < 0.5 else -1
            if direction < 0:
                low, r_low, _, _, chosen, more, goes_on = build_tree(
                    low, r_low, log_u, direction, depth, 0.1, rng
                )
            else:
                _, _, high, r_high, chosen, more, goes_on = build_tree(
                    high, r_high, log_u, direction, depth, 0.1, rng
                )
            if goes_on and rng.random() < more / count:
                theta = chosen
            count += more
            if not goes_on or (high - low) @ r_low < 0 or (high - low) @ r_high < 0:
                break
        samples.append(theta)
    return np.array(samples)


def queens(n):
    count, columns = 0, []

    def place(row):
        nonlocal count
        if row == n:
            count += 1
            return
        for column in range(n):
            if all(c != column and abs(c - column) != row - r for r, c in enumerate(columns)):
                columns.append(column)
                place(row + 1)
                columns.pop()

    place(0)
    return count


def flood(grid, i, j):
    if not (0 <= i < grid.shape[0] and 0 <= j < grid.shape[1]) or grid[i, j]:
        return 0
    grid[i, j] = 1
    return 1 + sum(flood(grid, i + di, j + dj) for di, dj in ((0, 1), (1, 0), (0, -1), (-1, 0)))


class Walker:
    def __init__(self):
        self.visits = 0

    def walk(self, children, node):
        self.visits += 1
        depths = [self.walk(children, child) for child in children[node] if child >= 0]
        return 1 + max(depths, default=0)


def tree_depth(children):
    walker = Walker()
    return walker.walk(children, 0), walker.visits


def search(x, low, high, wanted):
    if low >= high:
        return None
    middle = (low + high) // 2
    if x[middle] == wanted:
        return middle
    if x[middle] < wanted:
        return search(x, middle + 1, high, wanted)
    return search(x, low, middle, wanted)


def power(a, n):
    if n == 0:
        return np.eye(len(a))
    half = power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


def transform(z):
    n = len(z)
    if n == 1:
        return z
    even, odd = transform(z[::2]), transform(z[1::2])
    turned = np.exp(-2j * np.pi * np.arange(n // 2) / n) * odd
    return np.concatenate([even + turned, even - turned])


def descend(x, i):
    if x[i] < 0:
        raise ValueError("negative", i)
    return float(x[i]) + descend(x, i + 1)


def fails_deep_down(x):
    try:
        return descend(x, 0)
    except ValueError as error:
        return float(error.args[1])
    except IndexError:
        return -1.0


def retry(a, tries):
    try:
        return np.linalg.cholesky(a), tries
    except np.linalg.LinAlgError:
        return retry(a + np.eye(len(a)), tries + 1)


def catches_its_own(n):
    if n % 5 == 0:
        raise KeyError(n)
    try:
        return catches_its_own(n - 1) + 1
    except KeyError as error:
        return 100 * error.args[0]


def depth_of(n):
    return 0 if n == 0 else depth_of(n - 1) + 1


TREE = np.array([[1, 2], [3, -1], [-1, -1], [4, -1], [-1, -1]])
CALLS = {
    fibonacci: [(0,), (15,)],
    ackermann: [(2, 3), (3, 3)],
    is_even: [(10,), (101,)],
    quicksort: [(SHUFFLED, 0, 39), (SHUFFLED, 5, 9)],
    sorted_by_masks: [(SHUFFLED,), (SHUFFLED[:1],)],
    sort_a_list: [(SHUFFLED,), (SHUFFLED[:0],)],
    quadrature: [(0.5,), (40.0,)],
    nuts: [(np.ones(3), 20, np.random.default_rng(1))],
    queens: [(4,), (6,)],
    flood: [(np.eye(6, dtype=int), 0, 3), (np.eye(6, dtype=int), 2, 2)],
    tree_depth: [(TREE,)],
    search: [(np.arange(30.0), 0, 30, 17.0), (np.arange(30.0), 0, 30, 17.5)],
    power: [(np.array([[1.0, 1.0], [1.0, 0.0]]), n) for n in (0, 21)],
    transform: [(SHUFFLED[:32] + 1j,)],
    fails_deep_down: [(np.array([1.0, 2.0, -1.0]),), (np.ones(3),)],
    retry: [(-3.5 * np.eye(2), 0)],
    catches_its_own: [(13,), (10,)],
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
def test_same_as_python(function, engine):
    same_as_python(function, *CALLS[function], engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_too_deep_is_a_recursion_error(engine):
    compiled = eddy.jit(depth_of, engine=engine)
    assert compiled(500) == 500
    with pytest.raises(RecursionError):
        compiled(-1)
    assert compiled(3) == 3


@pytest.mark.parametrize("engine", ENGINES)
def test_a_small_stack_does_not_overflow(engine):
    compiled, outcomes = eddy.jit(fibonacci, engine=engine), []
    compiled(3)

    def run():
        try:
            outcomes.append(compiled(10**9))
        except RecursionError:
            outcomes.append("too deep")

    limit, size = sys.getrecursionlimit(), threading.stack_size(256 << 10)
    sys.setrecursionlimit(200_000)
    try:
        thread = threading.Thread(target=run)
        thread.start()
        thread.join()
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(size)
    assert outcomes == ["too deep"]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_recursion_error_can_be_caught(engine):
    def guarded(n):
        try:
            return depth_of(n)
        except RecursionError:
            return -1

    same_as_python(guarded, (20,), (-1,), engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_frames_that_a_failure_leaves_hold_nothing(engine):
    def sink(x, n):
        held = x + n
        if n == 0:
            raise ValueError("the bottom")
        return sink(held, n - 1) + held

    def repeat(x, trips):
        for _ in range(trips):
            try:
                x = sink(x, 5)
            except ValueError:
                x = x + 1
        return x

    peaks = [peak_bytes(eddy.jit(repeat), np.ones(500), n, engine=engine) for n in (3, 200)]
    assert peaks[0] == peaks[1]


def large(x, k):
    for weight in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8):
        x = np.tanh(x * weight + k) - np.roll(x, 1) / (2 + np.abs(x).max())
    return x


@pytest.mark.parametrize("engine", ENGINES)
def test_a_large_helper_is_compiled_once(engine, tmp_path):
    calls = "".join(f"    x = large(x, {k / 100})\n" for k in range(100))
    (tmp_path / "many.py").write_text(f"def many(x):\n{calls}    return x\n")
    scope = runpy.run_path(str(tmp_path / "many.py"), {"large": large})
    compiled = same_as_python(scope["many"], (np.linspace(0, 1, 7),), engine=engine)
    assert str(compiled.program(np.zeros(7))).count("tanh") <= 16


@pytest.mark.parametrize("function", [quadrature, retry, fails_deep_down, sort_a_list])
def test_a_program_with_functions_saves(function, tmp_path):
    arguments = CALLS[function][0]
    program = eddy.jit(function).program(*arguments)
    program.save(tmp_path / "saved.eddy")
    for again in (
        eddy.load(tmp_path / "saved.eddy"),
        eddy.Program(eddy._core.parse(program.module.text())),
    ):
        np.testing.assert_equal(again(*arguments), program(*arguments))


def test_a_recursion_that_ends_only_by_raising_is_not_unrolled_far(monkeypatch):
    def descend(depth):
        queue = collections.deque([depth])
        if depth <= 0:
            raise KeyError(queue[0])
        return descend(depth - 1)

    attempts, attempt = [], driver._attempt
    monkeypatch.setattr(driver, "_attempt", lambda *a: (attempts.append(1), attempt(*a))[1])
    with pytest.raises(KeyError, match="0"):
        eddy.jit(descend, engine="vm")(3)
    assert len(attempts) < 40
