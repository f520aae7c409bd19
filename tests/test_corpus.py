"""The programs in corpus/ behave as in Python, or are refused at a line that they mark."""

from pathlib import Path

import numpy as np
import pytest

import eddy
from compare import assert_same
from programs import agrees, import_file, marked_lines, reloaded

CASES = [
    pytest.param(function, argument_tuples, id=f"{path.stem}.{function.__name__}")
    for path in sorted(Path(__file__).with_name("corpus").glob("*.py"))
    for function, argument_tuples in import_file(path).CASES
]


def assert_allowed(got, expected, where):
    """As assert_same, with the differences that promotion and empty lists may make."""
    if isinstance(expected, (tuple, list, dict)) and type(got) is type(expected):
        assert len(got) == len(expected), where
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_allowed(got[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, np.ndarray) and (expected.shape, expected.dtype) == ((0,), float):
        assert got.size == 0, where
    else:
        is_promoted = type(expected) is float and isinstance(got, np.float32)
        assert_same(got, np.float32(expected) if is_promoted else expected, where)


def check(compile_it, function, argument_tuples):
    try:
        agrees(compile_it(), function, argument_tuples, assert_allowed)
    except eddy.TranslationError as error:
        if error.lineno not in marked_lines(function):
            raise


@pytest.mark.parametrize("engine", ["vm", "native"])
@pytest.mark.parametrize(("function", "argument_tuples"), CASES)
def test_compiled(function, argument_tuples, engine):
    check(lambda: eddy.jit(function, engine=engine), function, argument_tuples)


@pytest.mark.parametrize(("function", "argument_tuples"), CASES)
def test_saved_from_the_first_call_alone(function, argument_tuples):
    check(lambda: reloaded(function, argument_tuples[0], "vm"), function, argument_tuples)
