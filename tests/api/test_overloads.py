"""eddy.overload: another function is compiled in place of one."""

import decimal
import math
import zlib

import numpy as np
import pytest

import eddy
from eddy.staging.model import calls


@pytest.fixture(autouse=True)
def no_overloads_after(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")
    yield
    calls.overloads.clear()


class Scale:
    def apply(self, x):
        return x

    @classmethod
    def unit(cls):
        return 1


def scaler(k):
    return lambda x: k * x


def test_each_kind_of_callable():
    number, triple = decimal.Decimal(4), scaler(3)
    eddy.overload(zlib.adler32)(lambda x, start=0: x + start)
    eddy.overload(np.sin)(lambda x: x + 10)
    eddy.overload(Scale.apply)(lambda self, x: x + 100)
    eddy.overload(Scale.unit)(lambda: 1000)
    eddy.overload(np.ndarray.tobytes)(lambda x: x.size)
    eddy.overload(decimal.Decimal.adjusted)(lambda self: 7)
    eddy.overload(triple)(lambda x: -x)

    @eddy.jit
    def f(x, a, g):
        return [
            zlib.adler32(x, start=1),
            *map(np.sin, [x]),
            Scale().apply(x),
            Scale.unit(),
            a.tobytes(),
            number.adjusted(),
            g(x),
        ]

    assert f(1, np.ones(5), scaler(2)) == [2, 11, 101, 1000, 5, 7, 2]
    assert f(1, np.ones(5), triple)[-1] == -1
    assert f(1, np.ones(5), scaler(3))[-1] == 3
    assert Scale().apply(1) == 1


def test_a_later_overload_replaces_what_is_compiled():
    f = eddy.jit(lambda x: math.cos(x))
    slope = eddy.grad(lambda x: math.cos(x))
    assert (f(0.0), slope(0.0)) == (1, 0)

    @eddy.overload(math.cos)
    def shifted(x):
        return math.cos(x) + x + 1

    assert (f(0.0), slope(0.0), shifted(0.0)) == (2, 1, 2)


def test_only_callables():
    with pytest.raises(TypeError, match="takes a function"):
        eddy.overload("sin")
    with pytest.raises(TypeError, match="is a function"):
        eddy.overload(np.sin)(3)
