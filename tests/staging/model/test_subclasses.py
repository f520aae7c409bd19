"""Subclasses of the containers, __new__, __dict__, and what else library code asks of objects."""

import collections
import collections.abc
import copy
import functools
import inspect
import operator
import sys
import types

import numpy as np
import pytest

import eddy
from compare import assert_same, same_as_python
from programs import same_for

COUNTS = [(0,), (1,), (4,)]


class Result(dict):
    __setattr__ = dict.__setitem__

    def __getattr__(self, name):
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Doubling(dict):
    def __init__(self, scale, **items):
        super().__init__(**items)
        self.scale = scale

    def __setitem__(self, key, value):
        super().__setitem__(key, value * self.scale)

    def __missing__(self, key):
        return -1


class Stack(list):
    label = "stack"

    def top(self):
        return self[-1] if self else None

    def append(self, item):
        list.append(self, item + 1)


class Pair(tuple):
    def __new__(cls, a, b, note=0):
        made = super().__new__(cls, (a, b))
        made.note = note
        return made


class Point(collections.namedtuple("Point", "x y")):
    __slots__ = ()

    def __new__(cls, x):
        return super().__new__(cls, x, 2 * x)


@same_for(*COUNTS)
def test_a_dict_with_attributes(n):
    found = Result(count=n, x=np.arange(n))
    for i in range(n):
        found.count += i
        passing = Result(i=i)
        found["x"] = found.x + passing.i
    if n > 2:
        found = Result(count=-n, x=found.x)
    return found, hasattr(found, "y"), len(found), dict(found), {**found}, isinstance(found, dict)


@same_for(*COUNTS)
def test_the_methods_of_dict_pass_over_those_of_a_subclass(n):
    table = Doubling(2, a=n)
    table["b"] = n
    table.update(c=n)
    same = table == {"a": n, "b": 2 * n, "c": n}
    return table, table.scale, table["z"], table.get("z"), list(table), table.copy(), same


@same_for(*COUNTS)
def test_a_subclass_of_list(n):
    stack = other = Stack([5])
    for i in range(n):
        stack.append(i)
    stack += [7]
    stack.label = n
    parts = stack[1:], [0] + stack, stack + [0], stack * 2, list(reversed(stack))
    return stack, stack.top(), Stack().top(), other is stack, other.label, np.array(stack), parts


@same_for(*COUNTS)
def test_subclasses_of_tuple(n):
    a, b = pair = Pair(n, 0.5, note=n + 1)
    return pair, pair.note, a + b, pair[0], pair == (n, 0.5), Point(n), Point(n).y


@same_for(*COUNTS)
def test_a_copy_of_a_subclass_is_its_own(n):
    first = Result(x=n)
    second = copy.copy(first)
    second.x += 1
    return first, second, first is second, type(first) is first.__class__ is Result


def test_one_object_leaves_as_one():
    a, b = eddy.jit(lambda n: [Result(n=n)] * 2, engine="vm")(1)
    assert a is b and type(a) is Result


def test_an_older_subclass_is_guarded_and_updated():
    def update(table, stack, n):
        table["b"] = table["a"] + n
        table.scale += 1
        stack.append(n)
        return table

    compiled = eddy.jit(update, engine="vm")
    ours, theirs = ((Doubling(2, a=1), Stack()) for _ in range(2))
    for n in range(4):
        assert compiled(*ours, n) is ours[0]
        update(*theirs, n)
        assert_same((ours, ours[0].scale), (theirs, theirs[0].scale))
        ours[0]["a"] = theirs[0]["a"] = n


def test_a_saved_program_gives_the_subclass(tmp_path):
    eddy.jit(lambda n: Result(n=n + 1)).program(1).save(tmp_path / "f.eddy")
    assert_same(eddy.load(tmp_path / "f.eddy", engine="vm")(2), Result(n=3))


class Shape:
    def __new__(cls, *sides):
        return super().__new__(Square if cls is Shape and len(sides) == 1 else cls)

    def __init__(self, *sides):
        self.sides = sides


class Square(Shape):
    pass


class Counting(type):
    def __call__(cls, *args):
        made = super().__call__(*args)
        made.count = len(args)
        return made


class Counted(Shape, metaclass=Counting):
    pass


@same_for(*COUNTS)
def test_new_and_the_call_of_a_metaclass(n):
    return Shape(n), Shape(n, 2), Counted(n, n, n), [c.__name__ for c in Shape.__subclasses__()]


@same_for(*COUNTS)
def test_the_dict_of_an_instance(n):
    shape = Shape(n, 1)
    shape.__dict__.update(area=n * n)
    vars(shape)["name"] = "box"
    twin = copy.copy(shape)
    del twin.__dict__["name"]
    found = "name" in shape.__dict__, "name" in vars(twin), shape.__dict__.get("volume", 0)
    return shape, twin, dict(vars(shape)), found, object.__getattribute__(shape, "area")


@same_for(*COUNTS)
def test_locals(n):
    double = 2 * n
    if n > 1:
        large = True
    return locals()["n"], locals()["double"] + double, locals().get("large")


def test_modules_and_read_only_dicts_are_guarded(monkeypatch):
    settings = {"gain": 2}
    view = types.MappingProxyType(settings)

    def scale(x):
        return x * view["gain"], "a_module_of_the_tests" in sys.modules.keys()  # noqa: SIM118

    compiled = same_as_python(scale, (1,), engine="vm")
    settings["gain"] = 3
    monkeypatch.setitem(sys.modules, "a_module_of_the_tests", types)
    assert compiled(1) == (3, True)


def with_defaults(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        signature = inspect.signature(function)
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        described = [(p.name, p.kind == p.KEYWORD_ONLY) for p in signature.parameters.values()]
        return dict(bound.arguments), described, signature.parameters["a"].annotation

    return wrapper


@with_defaults
def described(a: int, b=2, *rest, c=3, **others):
    pass


def test_signatures_follow_changed_defaults(monkeypatch):
    def describe(n):
        names = [
            list(inspect.signature(f).parameters) for f in (described, Stack().append, Doubling)
        ]
        return described(n), described(n, 1, 5, d=n), names

    compiled = same_as_python(describe, (1,), engine="vm")
    monkeypatch.setattr(described.__wrapped__, "__defaults__", (7,))
    assert_same(compiled(1), describe(1))


def test_arrays_of_none_are_passed_along():
    def reset(state, x):
        state.last = np.array([[None] * 2]).T if x > 0 else np.full(1, x)
        return state.first

    state = types.SimpleNamespace(first=np.array([None]), last=np.array([None]))
    compiled = eddy.jit(reset, engine="vm")
    assert compiled(state, 1) is state.first and state.last.tolist() == [[None], [None]]
    assert compiled(state, 0) is state.first and state.last.tolist() == [0]
    for use in (lambda s: s.first + 1, lambda s: np.array([None]).fill(1), lambda s: s.first.sum()):
        with pytest.raises(eddy.TranslationError, match="no object arrays"):
            eddy.jit(use, engine="vm")(state)


RECORD = """
def __new__(cls, a, b, **more):
    return new(cls, (a, b))

def __init__(self, a, b, **more):
    for key, value in more.items():
        if key not in self.extra:
            raise TypeError(key)
        self.__dict__[key] = value

def either(self, value):
    self.__dict__["kept"] = "none" if value is None else value
"""
exec(RECORD, GENERATED := {"new": tuple.__new__})  # noqa: S102
Record = type(
    "Record", (tuple,), {"extra": ["c"], **{n: GENERATED[n] for n in list(GENERATED)[2:]}}
)


@same_for(*COUNTS)
def test_a_record_class_without_source(n):
    made = Record(n, np.arange(n), c=n / 2)
    return made, made.c


def test_a_method_without_source_that_looks_at_its_arguments_is_refused():
    with pytest.raises(eddy.TranslationError, match="source"):
        eddy.jit(lambda n: Record(n, n).either(None))(1)


class Hidden:
    @property
    def value(self):
        return self.__dict__["value"] + 1

    @value.setter
    def value(self, given):
        self.__dict__["value"] = 2 * given


class Squares(collections.abc.Mapping):
    def __init__(self, count):
        self.count = count

    def __getitem__(self, key):
        return key * key

    def __iter__(self):
        yield from range(self.count)

    def __len__(self):
        return self.count


@same_for(*COUNTS)
def test_properties_over_the_dict_and_abstract_bases(n):
    hidden = Hidden()
    for i in range(n + 1):
        hidden.value = i
    return hidden, hidden.value, list(Squares(n).items())


@same_for(*COUNTS)
def test_instances_with_other_attributes_join(n):
    kept = Stack()
    for i in range(n):
        made = Stack([i])
        made.trip = i
        kept = made if i % 2 else kept
    return kept, getattr(kept, "trip", None), np.arange(9).reshape(3, 3)[Pair(1, 2)]


class Countdown:
    def __init__(self, start):
        self.left = start

    def __iter__(self):
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left


class Window:
    def __init__(self, x):
        self.x = x

    def __getitem__(self, at):
        return self.x[at] + self.x[at + 1]


@same_for(*COUNTS)
def test_iterators_and_sequences_of_the_users(n):
    counting = Countdown(n)
    first = next(iter(counting), None)
    return first, list(counting), next(counting, -1), [2 * item for item in Window(np.arange(n))]


@functools.singledispatch
def kind(value):
    return 0


kind.register(int, lambda value: value)


def test_singledispatch_follows_registrations():
    compiled = same_as_python(lambda n: kind(n if n else 0.5), (0,), (2,), engine="vm")
    kind.register(float, lambda _: 7)
    assert compiled(0) == 7


class Seven(int):
    def __int__(self):
        return 7


class Nine(float):
    def __float__(self):
        return 9.0


class Reversed(list):
    def __iter__(self):
        return reversed(self)


class Unwalked(tuple):
    def __iter__(self):
        return iter(())


class Fours(dict):
    def __getitem__(self, key):
        return 4


@pytest.mark.parametrize(
    ("function", "held"),
    [
        (lambda x, k: (x[k], [5, 6][k], np.zeros(k), list(range(k)), len(x) + k), Seven(1)),
        (lambda x, k: (x * k, x[1] * k, np.add(x, k)), Seven(1)),
        (lambda x, f: (x + f, x[0] + f, np.add(x, f), float(x[0]) + f), Nine(1)),
        (lambda x, f: complex(f, len(x)), Nine(1)),
        (lambda x, pair: (pair.index(len(x)), len(x) in pair), Unwalked((1, 2))),
        (lambda x, items: operator.iadd([len(x)], items), Reversed([1, 2])),
        (lambda x, items: (x + items, x * items), Reversed([1, 2])),
        (lambda x, pair: (pair + (len(x),), "%d%d" % pair, pair < (1, len(x))), Unwalked((1, 0))),  # noqa: UP031
        (lambda x, table: "%(a)s" % table, Fours(a=1)),  # noqa: UP031
    ],
)
def test_conversions_of_a_subclass_apply_where_pythons_do(function, held):
    x = np.arange(2.0)
    assert_same(eddy.jit(function, engine="vm")(x, held), function(x, held))
