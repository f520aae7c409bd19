"""What the caller can tell with `is`, or with a second name for one object, is as in Python."""

import collections
import types

import numpy as np
import pytest

import eddy
from compare import assert_same

X = np.arange(4.0)
SMALL, LARGE = (1, X), tuple((i, i) for i in range(300))


def jit(function):
    return eddy.jit(function, engine="vm")


@pytest.mark.parametrize("make", [lambda x: x[1:], lambda x: (x + 1).reshape(2, 2).T[0]])
def test_view_that_is_kept_and_returned(make):
    cache = {}

    @jit
    def kept(x, key):
        cache[int(key[0])] = view = make(x)
        return view

    for key in range(2):
        assert kept(X + key, np.array([key])) is cache[key]


@pytest.mark.parametrize("held", [SMALL, LARGE], ids=["small", "large"])
def test_outer_tuple_stays_itself(held):
    box = types.SimpleNamespace()

    @jit
    def passed(given):
        box.kept = given
        return [held], given is held

    (returned,), is_one = passed(held)
    assert returned is held is box.kept
    assert is_one
    assert not passed(tuple(iter(held)))[1]


def test_tuple_that_a_branch_has_chosen():
    chosen = jit(lambda a, b, x: (a if x > 0 else b) is a)
    assert not chosen((1, 2), (1, 3), -1.0)
    with pytest.raises(eddy.TranslationError, match="`is` on equal tuples"):
        chosen((1, 2), (1, 3), 1.0)


class Point:
    def __init__(self, x):
        self.x = x


@pytest.mark.parametrize("count", [2, 300])
def test_dict_that_is_an_objects_dict(count):
    @jit
    def moved(points, fields):
        fields["x"] = 5.0
        return points[1].x

    points = [Point(float(i)) for i in range(count)]
    assert moved(points, {"x": 1.0}) == 1.0
    with pytest.raises(eddy.TranslationError, match="__dict__"):
        moved(points, vars(points[1]))


def test_objects_that_share_a_dict():
    a, b = Point(1.0), Point(1.0)
    b.__dict__ = vars(a)

    def moved():
        a.x = 2.0
        return b.x

    with pytest.raises(eddy.TranslationError, match="__dict__"):
        jit(moved)()


class Fields(dict):
    def __init__(self, **fields):
        super().__init__(fields)
        self.__dict__ = self


def test_dict_that_is_its_own_dict():
    def counted(fields):
        fields.n += 1
        fields["n"] *= 2
        return fields.n, hasattr(fields, "m")

    ours, theirs, compiled = Fields(n=1), Fields(n=1), jit(counted)
    for _ in range(3):
        assert_same((compiled(ours), dict(ours)), (counted(theirs), dict(theirs)))


def pair(x):
    return collections.namedtuple("Pair", "low high")(x.min(), x.max())


def test_local_class_is_new_at_each_call():
    compiled = jit(lambda x: (made := pair(x), made._replace(low=0), type(made)))
    first, second = compiled(X), compiled(X)
    assert type(first[0]) is type(first[1]) is first[2] is not second[2]
    assert first[0]._asdict() == {"low": 0.0, "high": 3.0}
    assert jit(lambda x: sum(pair(x[: i + 1]).high for i in range(len(x))))(X) == 6
    with pytest.raises(eddy.TranslationError, match="makes another class Pair"):
        jit(lambda x: [pair(x[i:]) for i in range(len(x))])(X)


def test_dict_and_its_read_only_view():
    counts = {"n": 1}
    view = types.MappingProxyType(counts)

    @jit
    def counted():
        counts["n"] += 1
        return view["n"]

    assert [counted() for _ in range(3)] == [2, 3, 4]


def test_store_to_a_built_in_objects_field_is_refused():
    def store(cell):
        cell.cell_contents = 2

    with pytest.raises(eddy.TranslationError, match="cannot store to an attribute of a cell"):
        jit(store)(types.CellType(1))
