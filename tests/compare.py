"""Holds a compiled function to the promise: the same result as plain Python."""

import collections
import copy
import dataclasses
import random

import numpy as np
import pytest

import eddy

NUMBERS = (int, float, complex, np.generic)
TOLERANCES = {2: 4e-3, 4: 1e-4, 8: 1e-9}  # by the size of a float


def type_of(value):
    """np.longlong and np.int64 are two classes for one dtype."""
    return np.dtype(value.dtype.name).type if isinstance(value, np.generic) else type(value)


def is_promoted(got, expected):
    """Whether `got` is a number of another type, and that is what the two promote to."""
    if not (isinstance(got, NUMBERS) and isinstance(expected, NUMBERS)):
        return False
    joined = type(got)(0) * type(expected)(0)
    return type_of(joined) is type_of(got) is not type_of(expected)


def assert_same(got, expected, where="the result", promoted=False):
    """Types, values, shapes and dtypes. With `promoted`, a number may have a promoted type."""
    if not (promoted and is_promoted(got, expected)):
        assert type_of(got) is type_of(expected), f"{where} is {got!r}, not {expected!r}"
    if isinstance(expected, (np.ndarray, *NUMBERS)):
        if isinstance(expected, np.ndarray):
            assert got.dtype.name == expected.dtype.name, f"the dtype of {where}"
            assert got.shape == expected.shape, f"the shape of {where}"
        dtype = np.result_type(expected)
        if dtype.kind == "c" and not np.isfinite(expected).all():
            for part in (np.real, np.imag):
                assert_same(part(np.asarray(got)), part(np.asarray(expected)), where)
        elif dtype.kind in "fc":
            tolerance = TOLERANCES[np.finfo(dtype).dtype.itemsize]
            np.testing.assert_allclose(got, expected, tolerance, tolerance / 10, err_msg=where)
        else:
            np.testing.assert_array_equal(got, expected, err_msg=where)
    elif isinstance(expected, (tuple, list, collections.deque)):
        assert len(got) == len(expected), f"the length of {where}"
        for index, pair in enumerate(zip(got, expected, strict=True)):
            assert_same(*pair, f"{where}[{index}]", promoted)
    elif isinstance(expected, (set, frozenset)):
        assert got == expected, where
        ours = {item: item for item in got}
        for item in expected:
            assert_same(ours[item], item, f"an item of {where}", promoted)
    elif isinstance(expected, dict):
        assert list(got) == list(expected), f"the keys of {where}"
        for ours, key in zip(got, expected, strict=True):
            assert_same(ours, key, f"a key of {where}", promoted)
            assert_same(got[key], expected[key], f"{where}[{key!r}]", promoted)
    elif isinstance(expected, np.random.Generator):
        np.testing.assert_equal(got.bit_generator.state, expected.bit_generator.state, where)
    elif isinstance(expected, np.random.RandomState):
        np.testing.assert_equal(got.get_state(False), expected.get_state(False), where)
    elif isinstance(expected, random.Random):
        assert got.getstate() == expected.getstate(), where
    elif dataclasses.is_dataclass(expected) and not hasattr(expected, "__dict__"):
        assert_same(dataclasses.asdict(got), dataclasses.asdict(expected), where, promoted)
    elif hasattr(expected, "__dict__") and got is not expected:
        assert_same(vars(got), vars(expected), where, promoted)
    else:
        assert got == expected, where


def same_as_python(function, *argument_tuples, engine=None, promoted=False):
    """Compare results, changes to arguments and exception types. Return the compiled function."""
    compiled = eddy.jit(function, engine=engine)
    for arguments in argument_tuples or [()]:
        plain, staged = copy.deepcopy(arguments), copy.deepcopy(arguments)
        try:
            with np.errstate(all="ignore"):
                expected = function(*plain)
        except Exception as error:  # noqa: BLE001
            with pytest.raises(type(error)):
                compiled(*staged)
        else:
            assert_same(compiled(*staged), expected, promoted=promoted)
        assert_same(staged, plain, "the arguments")
    return compiled


class Cases(dict):
    """Functions, each with the arguments to try it on."""

    def on(self, *calls):
        def register(function):
            self[function] = [each if type(each) is tuple else (each,) for each in calls]
            return function

        return register


def peak_bytes(compiled, *arguments, engine="vm"):
    executable = eddy._core.Executable(compiled.program(*arguments).module, engine, {})
    executable(*arguments)
    return executable.peak_bytes
