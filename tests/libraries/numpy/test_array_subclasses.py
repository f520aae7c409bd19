"""Subclasses of np.ndarray that a function makes, and masked arrays without a mask."""

import copy

import numpy as np
import pytest

import eddy
from compare import same_as_python

X = np.array([3.0, -4.0, 12.0])


class Tagged(np.ndarray):
    def __new__(cls, values, tag=1):
        made = np.asarray(values).view(cls)
        made.tag = tag
        return made

    def __array_finalize__(self, origin):
        self.tag = getattr(origin, "tag", 0) + 10


class Unit(np.ndarray):
    def __new__(cls, values):
        values = np.array(values, dtype=float)
        values /= np.linalg.norm(values)
        made = super().__new__(cls, values.shape, float, values)
        made.plain = values
        return made

    def __add__(self, other):
        return Unit(np.asarray(self) + other)

    def __rmul__(self, other):
        return "reflected"


class Eager(np.ndarray):
    __array_priority__ = 5.0


def shown(value):
    return type(value).__name__, np.array(value), getattr(value, "tag", None)


def stores(x):
    tagged, plain = Tagged(x), x + 1
    alias = plain
    plain += tagged
    tagged *= 2
    tagged[0] = 7
    plain[1:] = tagged[1:]
    return shown(alias), shown(tagged)


def turns(x):
    unit = x
    for value in x:
        unit = Unit(unit) + value
        unit[0] = 1.0
    return shown(unit), isinstance(unit, np.ndarray)


def filters(x):
    rows, state = np.ma.atleast_2d(x).T, np.zeros(2)
    for at in range(rows.shape[0]):
        if not np.any(np.ma.getmask(rows[at])):
            step = np.dot(np.ones((2, 1)), rows[at] - state[:1])
            state[:] = state + step
    return state, shown(step), len(rows), rows.ndim, rows[0, 0]


CALLS = [
    stores,
    turns,
    filters,
    lambda x: [shown(y) for t in [Tagged(x)] for y in (t, t * 2, 1 - t, x @ t[:, None], -t, t > 0)],
    lambda x: [shown(y) for t in [Tagged(x)] for y in (t[0], t[1:], t[x > 0], t.T, t.copy())],
    lambda x: [shown(y) for t in [Tagged(x)] for y in (np.exp(t), np.add(x, t), t + Tagged(x, 5))],
    lambda x: [shown(y) for t in [Tagged(x)] for y in (np.asarray(t), np.asanyarray(t), x[t > 0])],
    lambda x: [shown(row) for row in Tagged(np.outer(x, x))],
    lambda x: (
        Tagged(x).shape,
        len(Tagged(x)),
        Tagged(x).tolist(),
        shown(Tagged(x).view(np.ndarray)),
    ),
    lambda x: (x * Unit(x), 2 * Unit(x), shown(x[0] * Unit(x)), Unit(x).plain),
    lambda x: shown(np.ma.asarray(x.astype(np.float32)) * 2.0),
]


@pytest.mark.parametrize("function", CALLS)
def test_same_as_python(function):
    same_as_python(function, (X,), (X[:2],), engine="vm")


def test_instances_leave_the_function():
    tagged, masked = eddy.jit(lambda x: (Tagged(x, 3)[1:], np.ma.array(x) + 1), engine="vm")(X)
    assert (type(tagged), tagged.tag, tagged.tolist()) == (Tagged, 13, [-4.0, 12.0])
    assert (type(masked), masked.mask, masked.tolist()) == (np.ma.MaskedArray, False, [4, -3, 13])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: Tagged(x).sum(),
        lambda x: np.sort(Tagged(x) if x[0] > 0 else x),
        lambda x: np.add.accumulate(Tagged(x)),
        lambda x: np.array(Tagged(x), subok=True),
        lambda x: Tagged(x) @ x,
        lambda x: Tagged(x) + Unit(x),
        lambda x: copy.copy(Tagged(x)),
        lambda x: x.view(Eager),
        lambda x: x.view(np.matrix),
        lambda x: np.ma.array(x, mask=x > 0),
        lambda x: np.ma.array(x) / x,
        lambda x: x / np.ma.array(x),
        lambda x: np.log(np.ma.array(x)),
        lambda x: np.ma.array(x).mean(),
        lambda x: np.ma.array(x).__setitem__(0, np.ma.masked),
    ],
)
def test_all_else_is_refused(function):
    with pytest.raises(eddy.TranslationError):
        eddy.jit(function, engine="vm")(X)
