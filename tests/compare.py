"""Holds a compiled function to the promise: the same result as plain Python."""

import copy
import dataclasses

import numpy as np
import pytest

import eddy


def assert_same(got, expected, where="the result"):
    """Values, shapes and dtypes. A Python number may have been promoted where paths join."""
    if isinstance(expected, (np.ndarray, np.generic, bool, int, float)):
        if isinstance(expected, np.ndarray):
            assert isinstance(got, np.ndarray), f"{where} is {got!r}, not an array"
        if isinstance(expected, (np.ndarray, np.generic)):
            assert isinstance(got, np.ndarray) == isinstance(expected, np.ndarray), where
            assert np.result_type(got).name == expected.dtype.name, f"the dtype of {where}"
        assert np.shape(got) == np.shape(expected), f"the shape of {where}"
        dtype = np.result_type(expected)
        if dtype.kind == "f":
            tolerance = 1e-4 if dtype.itemsize == 4 else 1e-9
            np.testing.assert_allclose(got, expected, tolerance, tolerance / 10, err_msg=where)
        else:
            np.testing.assert_array_equal(got, expected, err_msg=where)
        return
    assert type(got) is type(expected), f"{where} is {got!r}, not {expected!r}"
    if isinstance(expected, (tuple, list)):
        assert len(got) == len(expected), f"the length of {where}"
        for index, pair in enumerate(zip(got, expected, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(expected, dict):
        assert list(got) == list(expected), f"the keys of {where}"
        for key in expected:
            assert_same(got[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, np.random.Generator):
        assert got.bit_generator.state == expected.bit_generator.state, where
    elif dataclasses.is_dataclass(expected) and not hasattr(expected, "__dict__"):
        assert_same(dataclasses.asdict(got), dataclasses.asdict(expected), where)
    elif hasattr(expected, "__dict__") and got is not expected:
        assert_same(vars(got), vars(expected), where)
    else:
        assert got == expected, where


def same_as_python(function, *argument_tuples, engine=None):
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
            assert_same(compiled(*staged), expected)
        assert_same(staged, plain, "the arguments")
    return compiled
