"""The calls of library functions that a line of a table makes, and replays of one call."""

import ast
import contextlib
import copy
import inspect
import linecache
import random
import warnings
from typing import Any, NamedTuple

import numpy as np

import eddy
from eddy.staging.model.calls import implementation
from numpy_table import arguments, compare, defined, function_of

_GENERATORS = np.random.Generator, np.random.RandomState, random.Random


class Call(NamedTuple):
    function: Any  # as registered, so a method's object is the first argument
    args: tuple
    kwargs: dict

    def values(self):
        """The arguments, by position or keyword."""
        return {**dict(enumerate(self.args)), **self.kwargs}

    def replaced(self, key, value):
        if isinstance(key, str):
            return self._replace(kwargs={**self.kwargs, key: value})
        return self._replace(args=(*self.args[:key], value, *self.args[key + 1 :]))

    def parameters_tried(self):
        """The parameters of eddy's spelling that get something other than their default."""
        signature = inspect.signature(implementation(self.function).function)
        given = signature.bind(*self.args, **self.kwargs).arguments
        defaults = {name: each.default for name, each in signature.parameters.items()}
        return {name for name, value in given.items() if not _is(value, defaults[name])}

    def __repr__(self):
        shown = [*map(repr, self.args), *(f"{key}={x!r}" for key, x in self.kwargs.items())]
        return f"{self.function.__name__}({', '.join(shown)})"


def _is(value, default):
    return type(value) is type(default) and value == default


class _Recorded(ast.NodeTransformer):
    def visit_Call(self, node):
        self.generic_visit(node)
        node.func, node.args = ast.Name("record", ast.Load()), [node.func, *node.args]
        return node

    def visit_Lambda(self, node):
        return node


def calls_of(line, flavour, **namespace):
    """Run a line in plain Python, and return those of its calls that eddy spells and that work."""
    calls = []

    def record(function, /, *args, **kwargs):
        call = Call(function, args, kwargs)
        owner = getattr(function, "__self__", None)
        if isinstance(owner, (np.ndarray, np.generic, np.ufunc, *_GENERATORS)):
            call = Call(getattr(type(owner), function.__name__), (owner, *args), kwargs)
        if not implementation(call.function) or any(map(inspect.isgenerator, args)):
            return function(*args, **kwargs)
        call = Call(call.function, *copy.deepcopy((call.args, kwargs)))
        result = function(*args, **kwargs)
        calls.append(call)
        return result

    function, parameters = function_of(line, record=record, **namespace)
    filename = function.__code__.co_filename
    tree = _Recorded().visit(ast.parse("".join(linecache.getlines(filename))))
    exec(compile(ast.fix_missing_locations(tree), filename, "exec"), function.__globals__)  # noqa: S102
    given = copy.deepcopy([arguments(flavour)[name] for name in parameters])
    with warnings.catch_warnings(), contextlib.suppress(Exception):  # test_line compares those
        warnings.simplefilter("ignore")
        function.__globals__["f"](*given)
    return calls


def replay(call, spelled=None):
    """Compare one call. `spelled` maps a position or a keyword to a template for its argument."""
    values, spelled = call.values(), spelled or {}
    passed = [
        f"{key}=" * isinstance(key, str) + spelled.get(key, "{}").format(f"a_{key}")
        for key in values
    ]
    body = f"    return function({', '.join(passed)})\n"
    function = defined([f"a_{key}" for key in values], body, function=call.function)
    return compare(function, eddy.jit(function, engine="vm"), list(values.values()))
