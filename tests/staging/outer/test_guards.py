"""Whatever staging reads from outside is checked at each call, or the function is refused."""

import abc
import builtins
import collections
import dataclasses
import enum
import functools
import importlib
import inspect
import math
import sys
import types

import numpy as np
import pandas as pd
import pytest

import eddy
from compare import assert_same

X = np.array([1.0, 2.0])


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, text):
        (tmp_path / f"{name}.py").write_text(text)
        monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return write


def sees(function, *changes):
    compiled = eddy.jit(function, engine="vm")
    for change in changes:
        before = compiled(X)
        assert_same(before, function(X))
        change()
        assert not np.array_equal(function(X), before)
    assert_same(compiled(X), function(X))


def test_import_within_the_function(write_module):
    settings = write_module("settings", "SPEED = 1.0")

    def scaled(x):
        from settings import SPEED

        return x * SPEED

    sees(
        scaled,
        lambda: setattr(settings, "SPEED", 3.0),
        lambda: write_module("settings", "SPEED = 9"),
    )


def test_users_module_with_the_name_of_a_standard_one(write_module):
    wave = write_module("wave", "SPEED = 1.0\nclass Tide:\n    height = 2.0")
    changes = lambda: setattr(wave, "SPEED", 3.0), lambda: setattr(wave.Tide, "height", 5.0)
    sees(lambda x: x * wave.SPEED + wave.Tide.height, *changes)


def test_getattr_of_a_module(write_module):
    text = "RATES = {'scale': 10.0}\ndef __getattr__(name):\n    if name in RATES:\n"
    lazy = write_module("lazy", text + "        return RATES[name]\n    raise AttributeError(name)")
    sees(
        lambda x: x * getattr(lazy, "scale", 1.0),
        lambda: lazy.RATES.update(scale=2.0),
        lazy.RATES.clear,
    )


def test_property_of_a_module():
    class Settings(types.ModuleType):
        @property
        def twice(self):
            return 2 * self.once

    settings = Settings("settings")
    settings.once = 1.0
    sees(lambda x: x * settings.twice, lambda: setattr(settings, "once", 4.0))


def test_patched_libraries_and_builtins(monkeypatch):
    sees(lambda x: np.sinh(x), lambda: monkeypatch.setattr(np, "sinh", np.cosh))
    sees(lambda x: x * math.tau, lambda: monkeypatch.setattr(math, "tau", 6.0))
    monkeypatch.setattr(builtins, "GAIN", 1.0, raising=False)
    sees(lambda x: x * GAIN, lambda: monkeypatch.setattr(builtins, "GAIN", 2.0))  # noqa: F821


def test_cleared_cache():
    rates = [2.0]
    rate = functools.cache(lambda: rates[0])
    sees(lambda x: x * rate(), lambda: (rates.insert(0, 5.0), rate.cache_clear()))


def test_object_that_is_a_key_by_its_identity():
    class Unit:
        pass

    metre, foot = Unit(), Unit()
    factors = {metre: 1.0, foot: 0.25}
    cached = functools.cache(factors.get)
    for function in (lambda unit: X * factors[unit], lambda unit: X * cached(unit)):
        compiled = eddy.jit(function, engine="vm")
        assert [compiled(unit)[0] for unit in (metre, foot)] == [1.0, 0.25]


def test_keys_that_are_equal_but_of_other_types():
    compiled = eddy.jit(lambda table, members: (list(table), sorted(members)), engine="vm")
    for key in (1, 1.0, True, (1, 2), (1.0, 2)):
        assert_same(compiled({key: 0}, frozenset([key])), ([key], [key]))


def test_defaults():
    def scaled(x, k=2.0, *, shift=1.0):
        return x * k + shift

    changes = [lambda k=k: setattr(scaled, "__defaults__", (k,)) for k in (5.0, 6.0, X)]
    sees(scaled, *changes, lambda: scaled.__kwdefaults__.update(shift=3.0))
    bound = functools.partial(scaled, shift=0.0)
    sees(bound, lambda: bound.keywords.update(shift=7.0))


def test_code_that_is_replaced():
    def function(x):
        return x

    sees(function, lambda: setattr(function, "__code__", (lambda y: 2 * y).__code__))


def test_classes():
    class Meta(type):
        unit = 1.0

        @property
        def double(cls):
            return 2 * cls.unit

    class Slow:
        rate = 1.0

    class Fast:
        rate = 9.0

    class Model(Slow, metaclass=Meta):
        def __class_getitem__(cls, k):
            return cls.rate + k

    class Mode(enum.Enum):
        ON = 1

    Mode.gain = 1.0
    sees(
        lambda x: x * Model.double + Model[1] + Mode.gain,
        lambda: setattr(Meta, "unit", 3.0),
        lambda: setattr(Model, "__bases__", (Fast,)),
        lambda: setattr(Mode, "gain", 2.0),
    )


def test_attributes_of_functions_and_of_numbers():
    class Length(float):
        pass

    def helper():
        pass

    length = Length(2.0)
    length.unit = 1.0
    changes = lambda: setattr(helper, "gain", 3.0), lambda: setattr(length, "unit", 5.0)
    sees(lambda x: x * getattr(helper, "gain", 1.0) + length.unit, *changes)


def test_source_is_taken_when_a_function_is_decorated(write_module, tmp_path):
    text = (
        "import eddy\ndef two():\n    return 2\n@eddy.jit\ndef double(x):\n    return x * two()\n"
    )
    module = write_module("edited", text)
    (tmp_path / "edited.py").write_text("# a note\n" + text.replace("2", "3"))
    assert module.double(2) == 4


def test_wrapper_gets_keywords_whatever_its_signature_claims():
    def wrapper(*args, **kwargs):
        return args[0] * (2 if "tol" in kwargs else 3)

    wrapper.__signature__ = inspect.signature(lambda x, tol=0.5: None)
    compiled = eddy.jit(wrapper, static="tol", engine="vm")
    assert_same((compiled(X, tol=1.0), compiled(X)), (X * 2, X * 3))


def test_errstate_that_raises_is_refused_unless_it_plays_no_part():
    def quiet(x):
        with np.errstate(all="ignore"):
            return 1 / x

    compiled = eddy.jit(lambda x: 1 / x, engine="vm")
    compiled(X)
    with np.errstate(divide="raise"):
        with pytest.raises(eddy.TranslationError, match="set to raise"):
            compiled(X)
        assert compiled(4) == 0.25
        assert eddy.jit(quiet, engine="vm")(np.zeros(1)) == np.inf
    with np.errstate(all="ignore"):
        assert_same(compiled(X), 1 / X)


def test_method_of_another_librarys_tensor_gives_a_warning():
    class Tensor:
        def __dlpack__(self, **options):
            return X.__dlpack__(**options)

        def __dlpack_device__(self):
            return X.__dlpack_device__()

    with pytest.warns(UserWarning, match=r"\.var\(\) is NumPy's") as caught:
        assert eddy.jit(lambda t: t.var(), engine="vm")(Tensor()) == X.var()
    assert [each.filename for each in caught] == [__file__]


def test_pandas_objects_are_passed_along_but_never_read():
    frame = pd.DataFrame({"a": X})
    assert eddy.jit(lambda options: options["frame"], engine="vm")({"frame": frame}) is frame
    uses = [
        lambda table: getattr(table, "values", 0),
        lambda table: table["a"],
        lambda table: X + table,
        lambda table: table == 1,
        lambda table: np.sum(table),
        lambda table: len(table),
        lambda table: list(table),
        lambda table: 0 in table,
        lambda table: X[table],
        lambda table: f"{table}",
    ]
    for use in uses:
        for value in (frame, frame.a, frame.index):
            with pytest.raises(eddy.TranslationError):
                eddy.jit(use, engine="vm")(value)


def test_object_with_a_finalizer_is_refused():
    class Handle:
        def __del__(self):
            pass

    with pytest.raises(eddy.TranslationError, match="__del__"):
        eddy.jit(lambda: Handle(), engine="vm")()


def test_is_on_equal_views_among_the_arguments_is_refused():
    compiled = eddy.jit(lambda a, b: a is b, engine="vm")
    for each in (compiled, compiled.program(X, X)):
        assert (each(X, X), each(X, X.copy())) == (True, False)
        with pytest.raises(eddy.TranslationError, match="two views"):
            each(X, X[:])


class Item:
    def __init__(self, weight):
        self.weight = weight


@pytest.mark.parametrize("holder", [dict.fromkeys, set, frozenset])
def test_instances_that_are_keys(holder):
    key = Item(1.0)
    keys = holder([key])
    sees(lambda x: x * sum(each.weight for each in keys), lambda: setattr(key, "weight", 5.0))


def test_defaults_of_generated_constructors():
    @dataclasses.dataclass
    class Record:
        a: float = 1.0

    named = collections.namedtuple("Named", "a", defaults=[1.0])
    sees(
        lambda x: x * Record().a + named().a,
        lambda: setattr(Record.__init__, "__defaults__", (4.0,)),
        lambda: setattr(named.__new__, "__defaults__", (8.0,)),
    )


def test_class_hierarchies():
    first, second = type("First", (), {}), type("Second", (), {})
    derived, abstract = type("Derived", (first,), {}), abc.ABCMeta("Abstract", (), {})
    instance = derived()
    sees(
        lambda x: x * issubclass(derived, second) + 2 * isinstance(instance, abstract),
        lambda: setattr(derived, "__bases__", (second,)),
        lambda: abstract.register(derived),
    )


def test_attributes_of_an_outer_exception():
    error = ValueError()
    error.code = 1
    sees(lambda x: x * error.code, lambda: setattr(error, "code", 2))


def test_identity_of_outer_tuples():
    table = tuple(range(3))
    compiled = eddy.jit(lambda given: given is table, engine="vm")
    assert [compiled(each) for each in (table, (0, 1, 2), table)] == [True, False, True]
