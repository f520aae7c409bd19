"""State that passes between frames: of recursions with handlers, of generators, and in errors."""

import contextlib
import functools

import numpy as np
import pytest

import eddy
from compare import Cases, peak_bytes, same_as_python

X = np.array([3.0, -1.0, 0.0, 2.0, 7.0])
CASES = Cases()
on = CASES.on


class Bad(Exception):
    pass


@on(X)
def a_generator_catches_its_own_error(x):
    def g():
        for i in range(8):
            try:
                yield x[i]
            except IndexError:
                return

    return sum(g())


@on(3, 8)
def a_memo_is_filled_in_a_handler(n):
    memo = {0: 0, 1: 1}

    def fib(k):
        try:
            return memo[k]
        except KeyError:
            memo[k] = r = fib(k - 1) + fib(k - 2)
            return r

    return fib(n)


@on(3, 60)
def a_local_function_is_cached(n):
    @functools.cache
    def fib(k):
        return k if k < 2 else fib(k - 1) + fib(k - 2)

    return fib(n)


@on(3, 8)
def a_counter_survives_a_failed_call(n):
    calls = 0

    def go(k):
        nonlocal calls
        calls += 1
        if k <= 0:
            raise Bad(k)
        try:
            go(k - 1)
        except Bad:
            calls += 100
            if k < 3:
                raise

    try:
        go(n)
    except Bad:
        pass
    return calls


@on(3, 8)
def a_depth_is_counted_down_in_finally(n):
    depth = most = 0

    def go(k):
        nonlocal depth, most
        depth += 1
        most = max(most, depth)
        try:
            if k > 0:
                go(k - 1)
            return 10 // (k - 5)
        finally:
            depth -= 1

    try:
        go(n)
    except ZeroDivisionError:
        pass
    return depth, most


class Solver:
    def __init__(self):
        self.nodes, self.best = 0, 0.0

    def search(self, x, i, total):
        self.nodes += 1
        if total > 11:
            raise Bad(total)
        if i == len(x):
            self.best = max(self.best, total)
            return
        try:
            self.search(x, i + 1, total + float(x[i]))
        except Bad:
            self.nodes += 1000
        self.search(x, i + 1, total)


@on(X, X[:2])
def a_method_backtracks(x):
    s = Solver()
    s.search(x, 0, 0.0)
    return s.nodes, s.best


@on((Solver(), X))
def a_method_of_an_argument_backtracks(s, x):
    s.search(x, 0, 0.0)


def walk(n):
    if n > 0:
        yield from walk(n - 1)
        yield n
        yield from walk(n - 1)


@on(0, 3)
def a_generator_calls_itself(n):
    return list(walk(n))


class Node:
    def __init__(self, v, l=None, r=None):
        self.v, self.l, self.r = v, l, r


def total(t):
    return 0.0 if t is None else t.v + total(t.l) + total(t.r)


def predict(t, x):
    return t.v if t.l is None else predict(t.l if x < t.v else t.r, x)


def tree(d, v=0.0):
    return Node(v) if d == 0 else Node(v, tree(d - 1, v - 2.0**d), tree(d - 1, v + 2.0**d))


TREE = tree(6)


@on(1.0)
def a_tree_of_objects_is_summed(s):
    return total(TREE) * s


@on(1.0, -5.0)
def data_walks_down_a_tree_of_objects(s):
    return predict(TREE, s)


def reads_the_context(i):
    try:
        try:
            X[i]
        except IndexError:
            raise Bad(1)
    except Bad as b:
        return isinstance(b.__context__, IndexError)


@on(1, 9)
def a_changed_error_is_raised_again(i):
    try:
        try:
            X[i]
        except IndexError as e:
            e.extra = i
            raise
    except IndexError as e:
        return e.extra


@on(1, -1)
def an_error_shares_a_dict_with_a_variable(i):
    d = None
    try:
        d = {"a": 1}
        if i < 0:
            raise Bad(d)
    except Bad as e:
        e.args[0]["a"] = 2
    return d


def solutions(n, cols):
    if len(cols) == n:
        yield list(cols)
        return
    for c in range(n):
        if all(c != d and abs(c - d) != len(cols) - r for r, d in enumerate(cols)):
            cols.append(c)
            yield from solutions(n, cols)
            cols.pop()


@on(4, 6)
def a_generator_backtracks(n):
    count = 0
    for s in solutions(n, []):
        count += 1
        if count == 3:
            return s
    return [count]


@on(0, 4)
def a_recursive_generator_is_left_early(n):
    t = 0
    for v in walk(n):
        t += v
        if t > 9:
            break
    return t, next(walk(n), -1), max(walk(n + 1))


@on(3, 9)
def a_consumers_error_passes_the_generator(n):
    log = [0]

    def g():
        for i in range(8):
            try:
                yield X[i]
            except IndexError:
                log.append(1)
                yield X[0]
            finally:
                log.append(2)

    try:
        for k, v in enumerate(g()):
            X[k * n // 7]
            if v == 7 and n == 3:
                raise IndexError(k)
    except IndexError:
        log.append(3)
    return log


@on(3, 9)
def a_consumers_error_escapes(n):
    def g():
        with contextlib.suppress(IndexError):
            yield from range(n)
            yield 1

    return sum(X[i] for i in g())


@on(3, 12)
def a_small_cache_forgets(n):
    calls = 0

    @functools.lru_cache(maxsize=2)
    def fib(k):
        nonlocal calls
        calls += 1
        return k if k < 2 else fib(k - 2) + fib(k - 1) + fib(k // 2 - 1)

    return fib(n), calls


@on((np.array([1, 2, 3, 4]), np.array([1, 3, 4, 2, 4])))
def a_cached_edit_distance(a, b):
    @functools.lru_cache(None)
    def d(i, j):
        if i == 0 or j == 0:
            return i + j
        return min(d(i - 1, j) + 1, d(i, j - 1) + 1, d(i - 1, j - 1) + int(a[i - 1] != b[j - 1]))

    return d(len(a), len(b))


@on(1, 9)
def a_note_is_added(i):
    try:
        try:
            X[i]
        except IndexError as e:
            e.add_note("hi")
            raise
    except IndexError as e:
        return len(e.__notes__)


@on(3, 8)
def a_variable_changes_only_before_a_failure(n):
    where = -1

    def go(k):
        nonlocal where
        if k <= 0:
            where = n
            raise Bad
        try:
            go(k - 1)
        except Bad:
            return where

    return go(n) if n > 3 else go(1)


def counted_up(n):
    if n > 0:
        for v in counted_up(n - 1):
            yield v + 1
    yield 0


def loops_over_itself(n):
    return list(counted_up(n))


# Those that lean most on lowering. Compiling all would take half a minute.
NATIVE = [a_counter_survives_a_failed_call, a_generator_backtracks]


@pytest.mark.parametrize(
    ("function", "engine"), [*((f, "vm") for f in CASES), *((f, "native") for f in NATIVE)]
)
def test_same_as_python(function, engine):
    same_as_python(function, *CASES[function], engine=engine)


@pytest.mark.parametrize(
    ("function", "cause"),
    [(reads_the_context, "no __context__"), (loops_over_itself, "yield from")],
)
def test_refusal(function, cause):
    with pytest.raises(eddy.TranslationError, match=cause):
        eddy.jit(function)(9)


def first_or_new(n, items):
    if n > 0:
        first_or_new(n - 1, [1])
        return [2]
    return items


@pytest.mark.parametrize("pick", [first_or_new, lambda n, items: [2] if n else items])
def test_a_list_that_leaves_twice_is_one_object(pick):
    @eddy.jit
    def both(n):
        items = [1]
        return pick(n, items), items

    assert [a is b for a, b in map(both, (0, 9))] == [True, False]


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_cells_of_a_recursion_leak_nothing(engine):
    def retry(x, trips):
        latest = x

        def descend(depth):
            nonlocal latest
            latest = latest * 0.5 + x
            if depth == 0:
                raise Bad(latest + 1)
            try:
                descend(depth - 1)
            finally:
                latest = latest - 1

        for trip in range(trips):
            with contextlib.suppress(Bad):
                descend(trip % 7)
        return latest

    compiled = same_as_python(retry, (np.ones(300), 30), engine="vm")
    peaks = [peak_bytes(compiled, np.ones(300), n, engine=engine) for n in (30, 300)]
    assert peaks[0] == peaks[1]


def test_a_handler_sees_every_variable_of_the_deepest_frame():
    def count(n):
        first = second = 0

        def descend(depth):
            nonlocal first, second
            try:
                first, second = first + 1, second + 10
                if depth > 0:
                    descend(depth - 1)
                assert depth % 2
            except AssertionError:
                first, second = first * 2, second * 2

        descend(n)
        return first, second

    same_as_python(count, (3,), (8,))
