"""Ways of writing that packages use, each of which once stopped staging or made it endless."""

import collections
import functools
import sys
import types

import numpy as np
import pytest

import eddy
from compare import same_as_python
from eddy.staging import driver

X = np.array([1.0, -2.0, 4.0])


def agrees(function, *calls):
    return same_as_python(function, *calls, engine="vm", promoted=True)


def refused(function, *arguments, match):
    with pytest.raises(eddy.TranslationError, match=match):
        eddy.jit(function, engine="vm")(*arguments)


def row_means(x):
    is_vector = x.ndim == 1
    if is_vector:
        x = x[None, :]
    complete = ~np.isnan(x).any(axis=1)
    if not complete.all():
        result = np.full(len(x), np.nan)
        result[complete] = row_means(x[complete])
    else:
        result = x.mean(axis=1)
    return float(result[0]) if is_vector else result


def test_a_test_of_the_rank_narrows_a_choice():
    agrees(row_means, (X,), (np.array([1.0, np.nan]),), (np.array([[1.0, 2.0], [np.nan, 1.0]]),))


class Pool:
    def __init__(self, inner):
        self.inner = self.apply = inner

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


def with_pool(x, i, **given):
    options = given.copy()
    with Pool(options.get("pool")) as pool:
        first = x[i]
        options["pool"] = pool
        return first + x[2 * i] * len(options)


def keys_in_a_handler(x, i, j):
    found = {}
    try:
        x[i]
        found["a"] = 1.0
        x[j]
        found["b"] = 2.0
        x[i + j]
    except IndexError:
        found["b"] = 3.0
        found["a"] = 4.0
    return found


def keys_in_a_finally(x, i, log):
    found = {"a": 1.0}
    try:
        found["b"] = x[i]
        found["c"] = x[2 * i]
    finally:
        log[:] = len(found), sum(found.values()), "c" in found
    return found


def test_a_dict_gains_a_key_within_a_try():
    agrees(lambda x, i: with_pool(x, i), (X, 1), (X, 2), (X, 3))
    agrees(keys_in_a_handler, (X, 0, 0), (X, 5, 0), (X, 0, 5), (X, 2, 2))
    agrees(keys_in_a_finally, *[(X, i, np.zeros(3)) for i in (1, 2, 3)])


def test_items_that_nest_for_ever_are_refused():
    def nest(n):
        items = [(1.0, 2.0)]
        for _ in range(n):
            items.append((items[-1], items[-1]))
        return len(items)

    refused(nest, 3, match="ever more deeply|more than 16")


def test_comprehensions_share_a_restart(monkeypatch):
    def differences(x):
        steps = [x[i] + 1 for i in range(len(x))]
        values = [v * v for v in x]
        flags = [v > 0 for v in x]
        return [a / b for a, b, c in zip(values, steps, flags) if c]

    attempts, attempt = [], driver._attempt
    monkeypatch.setattr(driver, "_attempt", lambda *a: (attempts.append(1), attempt(*a))[1])
    agrees(differences, (X,))
    assert len(attempts) <= 3


def test_a_size_equals_itself():
    def padded(x, y):
        part = x[1:] if x[0] > 0 else x[:1]  # a view passes a join
        if len(x) < len(y):
            x = np.concatenate([x, y])
        n = len(x)
        return y is x, part, n == len(x), n != len(x), n <= len(x), n > len(x)

    agrees(lambda x: padded(x, x), (X,), (-X,))
    agrees(padded, (X[:2], X))


def test_a_namedtuple_class_made_in_the_function():
    def summary(x):
        result = collections.namedtuple("Summary", ["low", "high", "tag"], defaults=["x"])
        pair = collections.namedtuple("Pair", "a b")(x[0], x[1])
        found = result(x.min(), high=x.max()) if pair.a > 0 else result(0.0, pair.b, "y")
        return tuple(found), found._asdict(), type(pair).__name__, type(pair).__module__

    def labels(x):
        pair = collections.namedtuple("Pair", "a b")
        pair.unit = "m"
        return x

    agrees(summary, (X,), (-X,))
    agrees(lambda x: collections.namedtuple("Pair", "a a"), (X,))
    refused(labels, X, match="a class that is made here")


def window(n):
    made = np.ones(n)
    made[1:] *= 2
    made.setflags(write=False)
    return made


def test_an_array_that_is_made_read_only():
    def weighted(x, count):
        total = np.zeros(len(x), complex)
        for _ in range(count):
            total[:] += window(len(x)) * x
        total.flags.writeable = True
        return total, total.flags.writeable

    def stores(x):
        window(3)[1:][0] = x[0]

    def stores_first(x):
        made = x * 2
        for _ in range(len(x)):
            made[0] = 1
            made.flags.writeable = False

    agrees(weighted, (X, 2), (X[:2], 0))
    refused(stores, X, match="read-only here is stored to")
    refused(stores_first, X, match="read-only here is stored to")
    refused(lambda x: window(3).flags.writeable, X, match="asked for its flags")
    refused(lambda x: [window(k + 1) for k in range(len(x))], X, match="outlives the call")
    refused(lambda x: x.setflags(write=False), X, match="is an argument")


def test_a_lazy_ufunc_of_numba(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", types.ModuleType("numba"))

    def vectorized(function, loops):
        each = np.vectorize(function)
        members = {"__module__": "numba.np.ufunc", "__call__": lambda _, x: each(x)[()]}
        made = type("DUFunc", (), members)()
        vars(made).update(ufunc=np.sin, nin=1, types=loops, __wrapped__=function, __name__="f")
        return made

    for loops in ([], ["d->d"]):
        half = vectorized(lambda x: x / 2 if x > 0 else x / 4, loops)
        agrees(lambda x, f=half: (f(x), f(np.arange(3)), f(x[0]), f(3)), (X,))
    sign = vectorized(lambda x: x > 0, [])
    refused(lambda x: sign(x), X, match="which dtype")


def report(x):
    message = "done"
    for at in range(len(x)):
        if x[at] < 0:
            message += "; an item is negative"
    return x.sum(), message


def test_text_that_grows_is_refused_only_where_it_is_read():
    def rule(x):
        line = ""
        for _ in range(40):
            line += "-"
        return line

    agrees(lambda x: report(x)[0], (X,))
    agrees(rule, (X,))
    for use in (bool, lambda text: text == "done"):
        refused(lambda x, use=use: use(report(x)[1]), X, match="forms|constant")


def test_a_list_of_many_names():
    names = tuple(f"method {at}" for at in range(24))

    def best(x):
        found = []
        for at, name in enumerate(names):
            if x[0] < at:
                found.append(name)
        return found[0]

    agrees(lambda x: best(x), (X,), (X * 20,), (X * 30,))


@functools.cache
def widened(dtype):
    return np.promote_types(dtype, np.float32)


def test_a_cached_function_of_a_choice():
    def convert(x):
        y = x if x[0] > 0 else x.astype(np.int8)
        return y.astype(widened(y.dtype))

    agrees(convert, (X,), (-X,))


def test_seterr_that_is_undone():
    def quiet(x):
        earlier = np.seterr(invalid="ignore", divide="ignore")
        y = np.log(x)
        np.seterr(**earlier)
        return y

    def sometimes(x):
        earlier = np.seterr(all="ignore")
        if x[0] > 0:
            np.seterr(**earlier)

    agrees(quiet, (X,))
    refused(sometimes, X, match="not undone")
    refused(lambda x: (np.seterr(all="ignore"), x)[1], X, match="not undone")
    refused(lambda x: np.seterr(**np.seterr(all="raise")), X, match="'raise'")


def test_a_generator_without_a_seed_is_refused_where_it_is_used():
    def jitter(x, scale):
        rng = np.random.default_rng(np.random.default_rng())
        return x + rng.normal(0, scale) if scale else x

    agrees(jitter, (X, 0.0))
    refused(jitter, X, 1.0, match="without a seed")
    refused(lambda x: np.random.default_rng(), X, match="without a seed")


def test_a_cache_keyed_by_the_elements_of_an_array():
    def descend(x):
        cache = {}
        while x[0] > 0:
            key = tuple(np.abs(x) // 2)
            if key not in cache:
                cache[key] = x.sum()
            x = x - 0.5
        return len(cache), cache[tuple(np.abs(x + 0.5) // 2)]

    agrees(descend, (X,), (X[:2] * 3,))
