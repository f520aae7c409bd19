"""Runs a random program, and records all that a caller can see after each call."""

import ast
import collections
import contextlib
import hashlib
import io
import itertools
import linecache
import types
import warnings
from typing import NamedTuple

import numpy as np

from random_programs.recursion import NAMES

MOST_SHARING = 12  # arrays whose memory is compared, each with each


class Outcome(NamedTuple):
    result: object  # or the exception
    arguments: tuple
    state_before: dict
    leaves: dict
    is_open: bool  # a float went to an integer that cannot hold it, which varies within NumPy


def load(source):
    """Run a module's source so that `inspect` can find it, and give its names."""
    filename = f"<program {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    names = {"__name__": "program"}
    exec(compile(source, filename, "exec"), names)  # noqa: S102
    return names


def compiled_functions(node):
    """Yield the definitions of `f`, and of the random functions outside it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef) and child.name in ("f", *NAMES):
            yield child
        else:
            yield from compiled_functions(child)


def public_class(error):
    """NumPy raises private subclasses of TypeError."""
    return next(cls for cls in type(error).__mro__ if "._" not in cls.__module__)


def flatten(nests):
    """Copy each number, text and array to its path. A container leaves its class and length."""
    leaves, seen, arrays = {}, {}, {}

    def visit(path, value):
        if isinstance(value, np.ndarray):
            arrays[path], leaves[path] = value, value.copy()
        elif isinstance(value, (int, float, complex, str, np.generic, types.NoneType)):
            leaves[path] = value
        elif isinstance(value, Exception):
            leaves[path] = public_class(value)
        elif isinstance(value, np.random.Generator):
            leaves[path] = str(value.bit_generator.state)
        elif not isinstance(value, tuple) and seen.setdefault(id(value), path) != path:
            leaves[path] = ("the object", seen[id(value)])
        elif isinstance(value, (set, frozenset)):
            leaves[path] = (type(value).__name__, sorted(map(repr, value)))
        elif isinstance(value, (list, tuple, collections.deque)):
            leaves[path] = (type(value).__name__, len(value))
            for index, item in enumerate(value):
                visit(f"{path}[{index}]", item)
        else:
            items = value if isinstance(value, dict) else vars(value)
            leaves[path] = (type(value).__name__, repr(list(items)))
            for key, item in items.items():
                visit(f"{path}[{key!r}]", item)

    for name, nest in nests.items():
        visit(name, nest)
    for (p, a), (q, b) in itertools.combinations(list(arrays.items())[:MOST_SHARING], 2):
        if np.shares_memory(a, b):
            leaves[f"the sharing of {p} and {q}"] = True
    return leaves


def outcomes(names, function):
    """Call `function` on each tuple that the module's `arguments` yields."""
    state = names.get("state", tuple)
    for arguments in names["arguments"]():
        before = flatten({"state": state()})
        with (
            warnings.catch_warnings(record=True) as casts,
            contextlib.redirect_stdout(io.StringIO()) as output,
        ):
            warnings.simplefilter("ignore")
            warnings.filterwarnings("always", "invalid value encountered in cast")
            try:
                result = function(*arguments)
            except Exception as error:  # noqa: BLE001
                result = error
        seen = {"result": result, "arguments": arguments, "state": state()}
        leaves = flatten(seen | {"output": output.getvalue()})
        yield Outcome(result, arguments, before, leaves, bool(casts))
