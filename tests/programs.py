"""Runs whole programs against plain Python: compiled, and again after saving and loading."""

import contextlib
import copy
import functools
import importlib.util
import inspect
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import eddy
from compare import assert_same, same_as_python


def import_file(path):
    name = f"{path.parent.name}_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def outcome(function, *arguments):
    """Return the result, or the class of what is raised. A refusal goes through."""
    try:
        with np.errstate(all="ignore"):
            return function(*arguments)
    except eddy.TranslationError:
        raise
    except Exception as error:  # noqa: BLE001
        return type(error)


def observed(function, arguments):
    arguments = copy.deepcopy(arguments)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        result = outcome(function, *arguments)
    return {"result": result, "arguments": arguments, "output": output.getvalue()}


def agrees(compiled, function, argument_tuples, compare=assert_same):
    """Compare results, exception types, changes to arguments and what is printed."""
    for number, arguments in enumerate(argument_tuples):
        expected = observed(function, arguments)
        compare(observed(compiled, arguments), expected, f"call {number}")


def reloaded(function, arguments, engine):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.eddy")
        eddy.jit(function).program(*copy.deepcopy(arguments)).save(path)
        return eddy.load(path, engine=engine)


def marked_lines(function):
    """Return the lines at or beside those that say `# refused here`."""
    lines, first = inspect.getsourcelines(function)
    marked = [first + offset for offset, line in enumerate(lines) if "# refused here" in line]
    return {number + beside for number in marked for beside in (-1, 0, 1)}


def same_for(*argument_tuples, may_refuse=False, promoted=False):
    """Make a test of a function: on the VM it behaves as in Python, for each of these calls."""
    compare = functools.partial(assert_same, promoted=promoted)

    def make_test(function):
        def test():
            try:
                agrees(eddy.jit(function, engine="vm"), function, argument_tuples, compare)
            except eddy.TranslationError as error:
                if not may_refuse or error.filename != function.__code__.co_filename:
                    raise

        return test

    return make_test


def same_on_both_engines(*argument_tuples):
    """Make a test of a function: each engine behaves as Python does, for each of these calls."""

    def make_test(function):
        @pytest.mark.parametrize("engine", ["vm", "native"])
        def test(engine):
            same_as_python(function, *argument_tuples, engine=engine)

        return test

    return make_test


def stores_overlapping_vectors(m, i, k):
    """NumPy copies no vector first, so these stores may read what they have just written."""
    m = m + m
    m[:, k] = m[i]
    m += m[::-1, ::-1] * 2
    m[::-1, i] = m[k, ::-1]
    m[i] = m[:, k - 1]
    m += m.T * 2
    flat = m.flatten()
    flat[k::2][:6] = flat[i : i + 6]
    flat[1:] += flat[:-1]
    flat[i : i + 6] = flat[k::2][:6]
    flat[::-1] = flat
    flat[1:] = flat[:-1]
    return m + flat.reshape(m.shape)
