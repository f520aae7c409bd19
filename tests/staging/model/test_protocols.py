"""Python's data model, where the user's classes meet values that are known only at run time."""

import collections
import collections.abc
import enum
import itertools
import math
import numbers
import operator
import re
import typing

import numpy as np
import pytest

import eddy
from programs import outcome, reloaded, same_for

X = np.array([100, 1], np.int8)


def is_same_or_refused(function, *arguments):
    """Compare exactly, types included. Return whether the call compiled."""
    try:
        got = outcome(eddy.jit(function, engine="vm"), *arguments)
    except eddy.TranslationError as error:
        assert error.filename == __file__
        return False
    want = outcome(function, *arguments)
    if isinstance(want, type) and issubclass(want, TypeError):
        assert isinstance(got, type) and issubclass(got, TypeError), arguments
    else:
        assert (type(got), repr(got)) == (type(want), repr(want)), arguments
    return True


class Answers:
    """Each operator tells that it was asked, and whether it got one of Python's own numbers."""

    __hash__ = object.__hash__

    def __radd__(self, other):
        return "radd", type(other) in (int, float)

    def __rmul__(self, other):
        return "rmul", type(other) in (int, float)

    def __rdivmod__(self, other):
        return "rdivmod"

    def __gt__(self, other):
        return True

    def __eq__(self, other):
        return True


class OptsOut(Answers):
    __array_ufunc__ = None


class Outranks(Answers):
    __array_priority__ = 10


class Overrides(Answers):
    def __array_ufunc__(self, ufunc, method, *inputs, **named):
        return ufunc.__name__, inputs[0] is self, len(named)


class Converts(Answers):
    def __array__(self, dtype=None, copy=None):
        return np.array([3, 4], np.int8)


class Metres(float, Answers):
    __radd__, __gt__ = Answers.__radd__, Answers.__gt__


class Count(int):
    __radd__, __gt__ = Answers.__radd__, Answers.__gt__


class Point(typing.NamedTuple):
    x: int
    y: int
    __mul__ = __rmul__ = Answers.__rmul__


class Level(enum.IntEnum):
    LOW = 100


class Mode(enum.IntFlag):
    READ = 1
    WRITE = 4


class Colour(enum.Enum):
    RED = 1


OPERATORS = [operator.add, operator.iadd, operator.mul, operator.lt, operator.ne, divmod]
NUMBERS = [X, np.int8(100), np.float64(1.5), 3, 1.5, True]
FOLLOWED = [OptsOut(), Overrides(), Converts(), Metres(2), Count(100), Level.LOW]


@pytest.mark.parametrize(
    "other", [*FOLLOWED, Outranks(), Answers(), Point(1, 2), Colour.RED], ids=type
)
def test_operators_ask_in_pythons_order(other):
    for apply, number in itertools.product(OPERATORS, NUMBERS):

        def forward(x, apply=apply):
            return apply(x.copy() if isinstance(x, np.ndarray) else x, other)

        def reflected(x, apply=apply):
            return apply(other, x)

        compiled = [is_same_or_refused(run, number) for run in (forward, reflected)]
        assert all(compiled) or not any(other is one for one in FOLLOWED)


@pytest.mark.parametrize("apply", [operator.iadd, operator.imul, operator.add, operator.mul])
def test_sequences_meet_numbers(apply):
    for other in (X, np.int8(2), np.array(2), 2, 1.5, OptsOut()):
        assert is_same_or_refused(lambda x: apply([1.0, 2.0], x), other)
        assert is_same_or_refused(lambda x: apply((1, 2), x), other)
    assert is_same_or_refused(lambda n: "-" * n, np.int64(3))


class Base:
    def __init__(self, value=0):
        self.value = value

    def __sub__(self, other):
        return 1 if self.value >= 0 else NotImplemented

    def __rsub__(self, other):
        return 2

    def __lt__(self, other):
        return 3

    def __gt__(self, other):
        return 4


class Inherits(Base):
    pass


class Redefines(Base):
    def __rsub__(self, other):
        return 5


@same_for((1,), (-1,))
def test_subclasses_come_first_where_python_says(n):
    return Base(n) - Inherits(), Base(n) - Redefines(), Base() < Inherits(), Base() < Base()


@same_for((1,), (-1,))
def test_one_class_is_not_asked_twice(n):
    return Base(n) - Base()


@same_for((1,))
def test_constants_meet_subclasses(n):
    count, metres = FOLLOWED[4], FOLLOWED[3]
    return 1.5 + count, 1 + count, 1 + metres, np.int8(1) + count, pow(count, n, 7), True + count


def test_flags_keep_their_class():
    def run(bits):
        both = (bits | Mode.READ) & (Mode.WRITE ^ bits)
        found = [1, 2][(bits & Mode.READ) % 2] if Mode.WRITE & bits else int(both)
        return both, found, both == Mode.READ, 1 + both, f"{both}", isinstance(both, Mode)

    for bits in (0, 1, 6, 13):
        assert is_same_or_refused(run, bits)
    assert not is_same_or_refused(run, -3)


class Shaped(type):
    def __instancecheck__(cls, value):
        return isinstance(value, np.ndarray) and len(value) == 2

    def __subclasscheck__(cls, other):
        return other is int

    def __len__(cls):
        return 0

    def __contains__(cls, value):
        return value > 1

    def __getitem__(cls, value):
        return value + 1

    def __iter__(cls):
        yield from (1, 2)


class Pair(metaclass=Shaped):
    pass


@typing.runtime_checkable
class HasShape(typing.Protocol):
    shape: tuple


@same_for((X, 1), (X[:1], 2), (1.5, 2))
def test_metaclass_is_asked(x, n):
    tests = isinstance(x, Pair), isinstance(x, (float, Pair)), issubclass(type(n), Pair)
    return tests, bool(Pair), n in Pair, Pair[n], [n * k for k in Pair], bool(Pair())


CLASSES = (numbers.Real, numbers.Integral, collections.abc.Sized, collections.abc.Hashable)
CLASSES += (typing.SupportsIndex, HasShape, int | list, collections.abc.Sequence)


@same_for(*zip([X, np.float32(1), 1, 1.5, [1, 2]]))
def test_abstract_classes(x):
    names = ("__call__", "__name__", "__len__", "shape")
    return [isinstance(x, cls) for cls in CLASSES], [hasattr(x, name) for name in names]


class Gives:
    def __init__(self, value):
        self.value = value

    def give(self):
        return self.value

    __bool__ = __index__ = __float__ = __str__ = give


class Sized(Base):
    __len__ = Gives.give


@pytest.mark.parametrize("convert", [bool, operator.index, float, str, int])
def test_special_methods_must_give_their_type(convert):
    for value in (2, 1.5, False, "a"):
        if value is not False or convert not in (operator.index, int):  # which is deprecated
            assert is_same_or_refused(lambda v: convert(Gives(v)), value)


@same_for((1,), (0,), (-1,))
def test_truth_by_length(n):
    return bool(Sized(n)), bool(Colour.RED)


class Row:
    def keys(self):
        return [(1, 2), (3, 4)]

    def __getitem__(self, key):
        return key[0]


@same_for((1,))
def test_dict_of_an_object_with_keys(n):
    return dict(Row(), n=n)


@pytest.mark.parametrize("x", [X, X[:0]])
def test_stop_iteration_within_a_generator(x):
    def above(x, v):
        return next(iter([w for w in x if w > v]))

    def raises(x):
        yield 1
        if len(x):
            raise StopIteration  # noqa: PLR1708

    def consumes(x):
        for v in (w for w in x):
            above(x, v)

    assert is_same_or_refused(lambda x: list(above(x, v) for v in x), x)  # noqa: C400
    assert is_same_or_refused(lambda x: [above(x, v) for v in x], x)
    assert is_same_or_refused(lambda x: {v: above(x, v) for v in x}, x)
    assert is_same_or_refused(lambda x: sum(raises(x)), x)
    assert is_same_or_refused(consumes, x)


def test_stop_iteration_within_map_is_refused():
    def run(x):
        return list(map(lambda v: next(iter([w for w in x if w > v])), x))  # noqa: C417

    assert not is_same_or_refused(run, X)


@same_for((123,), (5,))
def test_looking_into_text(n):
    return str(n * 7)[0:2], "86" in str(n * 7), str(n)[-1], str(n) != "5"


@same_for((12, 2.5))
def test_padded_text(n, v):
    return "%5s|%-6r|%.f" % (n, v, v), f"{str(v):>6}"  # noqa: RUF010, UP031


@same_for((2.5,), (X,), (3,))
def test_wrong_format_raises_where_it_is_written(v):
    f"{v:d}"  # noqa: B021


@same_for((10**18,), (6 * 10**17,))
def test_rounding_to_more_digits_than_an_int_has(n):
    return round(n, -19), round(n, -30)


def test_numpys_own_exceptions_have_their_text():
    def halve(x):
        x /= 2

    for function in (halve, lambda x: x.sum(axis=3)):
        with pytest.raises((TypeError, ValueError)) as expected:
            function(X.copy())
        for compiled in (eddy.jit(function, engine="vm"), reloaded(function, (X,), "vm")):
            with pytest.raises(expected.type, match=re.escape(str(expected.value))):
                compiled(X.copy())


class Misleading(float):
    def __float__(self):
        return 4.0


@same_for((1,), (-2,))
def test_numbers_that_convert_themselves(n):
    odd = FLOATS[0]
    return float(odd), math.hypot(odd, n), "ab" * Gives(n), [1, 2, 3].pop(Gives(n)), "%d" % Gives(n)  # noqa: UP031


FLOATS = [Misleading(1)]


def test_constant_rounded_to_run_time_digits_is_a_float():
    assert is_same_or_refused(lambda n: round(2.55, n), 1)


@same_for((X,), (X.astype(np.uint64),), (X[0],))
def test_comparison_with_ints_past_64_bits(x):
    return x < 2**64, x == 2**63, x > -(2**70), x >= 2**63 + 5


@same_for((X,))
def test_aliases_of_typing(x):
    return isinstance(x.tolist(), typing.Sized), isinstance(filter(abs, x), typing.Iterator)


def test_the_class_of_an_iterator_is_refused():
    assert not is_same_or_refused(lambda x: isinstance(zip(x), zip), X)


@same_for((X,), (X[:0],))
def test_iterator_that_has_ended_stays_so(x):
    items = x.tolist()
    rest = iter(items)
    first = next(rest, None)
    items.append(5)
    return first, next(rest, None), list(rest)


class Reason(enum.Enum):
    LARGE = 1


class Diverged(ArithmeticError):
    def __init__(self, step, x):
        super().__init__(step, f"at {step}")
        self.code, self.state = 3, {"x": x * 2, "steps": [step, x[0]]}
        self.reason = Reason.LARGE if step > 1 else None

    def __str__(self):
        return f"{self.code}: {self.state}, {self.reason}"


def raises(x, kind):
    if kind < 3:
        raise Diverged(kind, x)
    if kind == 3:
        raise ValueError("too large", x.sum(), kind)
    if kind == 4:
        raise KeyError(kind)
    if kind == 5:
        raise OSError(2, "missing", "name")
    if kind == 6:
        raise ValueError(Answers)
    return {9: 1}[kind]


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_an_exception_keeps_what_it_holds(engine, tmp_path):
    def caught(function, kind):
        with pytest.raises((ArithmeticError, ValueError, KeyError, OSError)) as found:
            function(X, kind)
        return repr(found.value), str(found.value), repr(vars(found.value))

    compiled = eddy.jit(raises, engine=engine)
    compiled.program(X, 9).save(tmp_path / "raises.eddy")
    for function in (compiled, eddy.load(tmp_path / "raises.eddy", engine="vm")):
        for kind in range(1, 8):
            assert caught(function, kind) == caught(raises, kind)


def test_an_exception_that_holds_an_object_is_refused_when_it_is_raised():
    def holding(n):
        if n:
            raise ValueError("no", [math.sin])
        return n

    compiled = eddy.jit(holding, engine="vm")
    assert compiled(0) == 0
    with pytest.raises(eddy.TranslationError, match="cannot raise a ValueError that holds"):
        compiled(1)


class Doubling:
    def __init__(self, x):
        self.x = x

    def __getattribute__(self, name):
        found = super().__getattribute__(name)
        return 2 * found if name == "x" else found


class Lenient(Doubling):
    def __getattr__(self, name):
        return len(name)


@same_for((1.5,))
def test_getattribute(x):
    strict, lenient = Doubling(x), Lenient(x)
    return strict.x, hasattr(strict, "y"), getattr(strict, "y", 7), lenient.x, lenient.absent
