"""The programs in corpus/ behave as in Python, or are refused at a line that they mark.

To save time only half of them run natively, unless EDDY_ENGINE is `native`.
"""

import functools
import os

import numpy as np
import pytest

import eddy
from compare import assert_same
from paths import TESTS
from programs import agrees, import_file, marked_lines, reloaded

CASES = [
    pytest.param(function, argument_tuples, id=f"{path.stem}.{function.__name__}")
    for path in sorted((TESTS / "corpus").glob("*.py"))
    for function, argument_tuples in import_file(path).CASES
]
NATIVE_CASES = CASES if os.environ.get("EDDY_ENGINE") == "native" else CASES[::2]
PROMOTED = {"untouched_accumulator_stays_python_int"}


def assert_allowed(got, expected, where, is_single, promoted):
    """As assert_same, with the differences that rounding and empty lists may make."""
    if isinstance(expected, (tuple, list, dict)) and type(got) is type(expected):
        assert len(got) == len(expected), where
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_allowed(got[key], expected[key], f"{where}[{key!r}]", is_single, promoted)
    elif isinstance(expected, np.ndarray) and (expected.shape, expected.dtype) == ((0,), float):
        assert got.size == 0, where
    elif is_single and np.asarray(expected).dtype == float:  # computed from float32
        assert (type(got), np.result_type(got)) == (type(expected), float), where
        assert_same(np.float32(got), np.float32(expected), where)
    else:
        assert_same(got, expected, where, promoted)


def holds_float32(value):
    if isinstance(value, (tuple, list, dict)):
        return any(map(holds_float32, value.values() if isinstance(value, dict) else value))
    return getattr(value, "dtype", None) == np.float32


def check(compile_it, function, argument_tuples):
    is_single, promoted = holds_float32(argument_tuples), function.__name__ in PROMOTED
    compare = functools.partial(assert_allowed, is_single=is_single, promoted=promoted)
    try:
        agrees(compile_it(), function, argument_tuples, compare)
    except eddy.TranslationError as error:
        if error.lineno not in marked_lines(function):
            raise


@pytest.mark.parametrize(("function", "argument_tuples"), CASES)
def test_on_the_vm(function, argument_tuples):
    check(lambda: eddy.jit(function, engine="vm"), function, argument_tuples)


@pytest.mark.parametrize(("function", "argument_tuples"), NATIVE_CASES)
def test_natively(function, argument_tuples):
    check(lambda: eddy.jit(function, engine="native"), function, argument_tuples)


@pytest.mark.parametrize(("function", "argument_tuples"), CASES)
def test_saved_from_the_first_call_alone(function, argument_tuples):
    check(lambda: reloaded(function, argument_tuples[0], "vm"), function, argument_tuples)
