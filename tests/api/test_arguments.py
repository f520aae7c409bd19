"""A compiled function takes the same arguments as its original, of any kind."""

import collections
import dataclasses
import functools
import pickle

import numpy as np
import pytest

import eddy
from compare import assert_same
from programs import agrees, reloaded, same_for

X = np.array([1.0, -2.0, 3.0])
Pair = collections.namedtuple("Pair", "a b")


@dataclasses.dataclass
class Settings:
    gain: float
    offset: object = None


def jit(function, **options):
    return eddy.jit(function, engine="vm", **options)


def every_kind(a, /, b=2, *rest, c, d=X, **more):
    return a + b + sum(rest) + c + d * len(more), more


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        ((1,), {"c": 3}),
        ((1, 2.5, 3, X), {"c": 0, "d": 1}),
        ((X,), {"c": 1, "b": 0, "a": "more", "self": None}),
    ],
)
def test_keywords_and_defaults(args, kwargs):
    compiled, expected = jit(every_kind), every_kind(*args, **kwargs)
    assert_same(compiled(*args, **kwargs), expected)
    assert_same(compiled.program(*args, **kwargs)(*args, **kwargs), expected)


def test_a_call_that_does_not_fit():
    with pytest.raises(TypeError, match="'c'"):
        jit(every_kind)(1)


def test_every_value_goes_through_unchanged():
    values = [None, "text", b"bytes", True, 3, 2**70, -0.0, ..., slice(1, None), range(3), len]
    values += [np.float32(1.5), np.uint64(2**63), np.True_, np.dtype("f4"), np.float32, X, X[0]]
    values += [(), [], {}, {1}, Pair(X, [1, "a"]), {"k": (X, {2: None})}, Settings(1.0, X)]
    compiled = jit(lambda value: value)
    with pytest.warns(eddy.RecompileWarning):
        results = list(map(compiled, values))
    assert list(map(type, results)) == list(map(type, values))
    assert repr(results) == repr(values)


@same_for(
    (Settings(2.0), Pair(X, 1), "mean", np.tanh),
    (Settings(np.float32(3), X), Pair(X, 2), "max", lambda v: v * 2),
    (Settings(1, 0.5), Pair(X[:1], 0), "sum", functools.partial(np.clip, a_min=0, a_max=1)),
)
def test_records_text_and_functions(settings, pair, how, function):
    x = pair.a * settings.gain
    for _ in range(pair.b):
        x = function(x) if settings.offset is None else x + settings.offset
    settings.gain = getattr(x, how)()
    return pair._replace(a=x)


def test_numbers_in_nests_do_not_compile_again():
    compiled = jit(lambda s, p, d: s.gain * p.a + d["k"][0])
    for k in range(5):
        assert compiled(Settings(k), Pair(2.0, k), {"k": [k] * (k + 1)}) == 3 * k
    assert compiled.compilations == 1


class Scaler:
    def __init__(self, gain):
        self.gain = gain

    @eddy.jit(engine="vm")
    def __call__(self, x):
        return x * self.gain

    @classmethod
    @eddy.jit(engine="vm")
    def twice(cls, x):
        return cls(2)(x)

    @staticmethod
    @eddy.jit(engine="vm")
    def negated(x):
        return -x

    @property
    @eddy.jit(engine="vm")
    def square(self):
        return self.gain**2


def test_methods_of_every_kind():
    for gain in (2.0, 3.0, X):
        scaler = Scaler(gain)
        assert_same(scaler(X), X * gain)
        assert_same(scaler.square, gain**2)
        assert_same(
            jit(lambda s: s(s.twice(s.negated(X))) + s.square)(scaler), gain * (gain - 2 * X)
        )
    assert_same(Scaler.twice(X), 2 * X)


def test_static_arguments_are_pinned():
    compiled = jit(lambda x, n: x * n, static="n")
    assert [compiled(1, n) for n in (2, 3, 2)] == [2, 3, 2]
    assert compiled.compilations == 2
    with pytest.raises(ValueError, match="pinned"):
        compiled.program(1, 2)(1, 3)


def test_a_view_of_an_argument_is_still_one():
    x = np.arange(6.0).reshape(2, 3)
    views = jit(lambda nest, at: [row[at:] for row in nest["x"]])({"x": x}, 1)
    views[1][0] = -1
    assert x[1, 1] == -1


def test_a_memory_map(tmp_path):
    mapped = np.memmap(tmp_path / "data", np.float32, "w+", shape=(3,))

    def fill(x):
        x += 2

    jit(fill)(mapped)
    mapped.flush()
    assert np.fromfile(tmp_path / "data", np.float32).tolist() == [2, 2, 2]


def test_a_tensor_through_dlpack():
    class Foreign:
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    assert_same(jit(lambda x: x[x > 0].sum())(Foreign()), np.float64(4))


class Diverged(ArithmeticError):
    pass


def test_a_saved_program_raises_the_users_class_and_builds_any_result():
    def run(x, n):
        if n < 0:
            raise Diverged(f"n is {n}")
        path, shared = (), {"n": n}
        for i in range(n):
            path += (i,)
        counts = collections.Counter(path)
        return path, counts, set(path), collections.deque(x, 2), [shared, shared], f"{n}!"

    program = pickle.loads(pickle.dumps(reloaded(run, (X, 2), "vm")))
    agrees(program, run, [(X, 0), (X[:1], 5), (X, -1)])
    with pytest.raises(Diverged, match=r"^n is -3$"):
        program(X, -3)


COUNTS = [(0,), (1,), (2,), (5,)]


@same_for(*COUNTS)
def test_arguments_are_pinned_for_lengths(n):
    digits = [int(digit) for digit in str(n + 100)]
    return "-".join(str(i) for i in range(n)), np.zeros(tuple(range(1, n + 1))).shape, digits


@same_for(([1, 2.5, True], 1), ([], 0), ([[1, 2], [3]], 1), ([np.ones(2), None], 0))
def test_lists_as_arguments(items, at):
    items.append(items[at])
    items.reverse()
    return items[at], items[1:]


@same_for(("abc", 1), ("", 0), ("hello", -9))
def test_text_arguments(word, at):
    vowels = sum(letter in "aeiou" for letter in word)
    return vowels, "ell" in word, word[at], [ord(letter) + at for letter in word], word * at
