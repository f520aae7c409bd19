"""Guards record what a staged function read from outside, as steps that each call checks.

A step reads one value from that of an earlier step, and expects something of it. Some of the values
are the program's inputs; the others only have to be as they were.
"""

from __future__ import annotations

import enum
import importlib
import operator
from collections.abc import Callable, Sequence
from contextvars import Context, ContextVar
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from eddy import _core
from eddy.base import adapters
from eddy.frontend.source import fingerprint
from eddy.staging.core.patterns import identity
from eddy.staging.core.types import Real


class Read(enum.IntEnum):
    ARGUMENT = 0  # of position `key`
    CONSTANT = 1  # `key` itself
    ENTRY = 2  # parent.get(key, UNBOUND)
    ITEM = 3  # parent[key]
    ATTRIBUTE = 4  # what the parent itself stores under `key`, or UNBOUND
    UNWRAP = 5  # by the adapter `key`
    ITSELF = 6  # the parent, of which something more is expected


class Expect(enum.IntEnum):
    ANYTHING = 0
    IS = 1
    EQUAL = 2  # a constant of the same type and value
    TYPE = 3
    LENGTH = 4  # (type, length)
    KEYS = 5  # a dict with these keys, in this order
    CODE = 6  # a function with this (code, globals)
    SOURCE = 7  # a function with this fingerprint: what a saved program keeps of CODE
    SAME = 8  # the object that this earlier step read
    INPUT = 9  # of this IR type
    SHAPED = 10  # an input of this (IR type, shape)
    LIST = 11  # an input: a list whose items have this IR type
    QUIET = 12  # NumPy's errstate, in which no floating-point error raises
    WRITEABLE = 13  # an array that is not read-only, or a list without one


class Step(NamedTuple):
    read: Read
    parent: int
    key: Real
    expect: Expect
    expected: Real


ARRAY_CLASSES = (np.ndarray, np.memmap)
input_type = _core.input_type


def _is_equal(value: Real, expected: Real) -> bool:
    if type(expected) is set:
        return type(value) is set and list(value) == list(expected)
    return type(value) is type(expected) and identity(value) == identity(expected)


def raises_on_float_errors() -> bool:
    return not {"raise", "call"}.isdisjoint(np.geterr().values())


# np.geterr is too slow for every call, so the guard looks at the variable behind it.
ERRSTATE: ContextVar[Any] = importlib.import_module("numpy._core.umath")._extobj_contextvar
DEFAULT_ERRSTATE = Context().run(ERRSTATE.get)

# The extension module has the other tests.
_TESTS: dict[Expect, Callable[[Real, Real], bool]] = {
    Expect.EQUAL: _is_equal,
    Expect.SOURCE: lambda value, text: type(value) is FunctionType and fingerprint(value) == text,
    Expect.QUIET: lambda _, __: not raises_on_float_errors(),
}


# Its step calls a function that the parent step has read. Only `unwrap` is used.
CALL = adapters.Adapter("call", callable, operator.call, list)


def is_call(key: Real) -> bool:
    return key is CALL


def take_step(read: Read, parent: int, key: Real, arguments: Real, values: Sequence[Real]) -> Real:
    if read == Read.ARGUMENT:
        return arguments[key]
    return key if read == Read.CONSTANT else _core.take_step(read, values[parent], key)


def compiled(steps: Sequence[Step], distinct: Sequence[int] = ()) -> _core.Guards:
    """`distinct` are steps whose objects must all differ; ~step stands for a list of objects."""
    single = [step for step in distinct if step >= 0]
    return _core.Guards(steps, single, [~step for step in distinct if step < 0], _TESTS)


def describe(steps: Sequence[Step], index: int, names: Sequence[str]) -> str:
    """Name the value of a step as the user would. `names` are those of the arguments."""
    read, parent, key, _, _ = steps[index]
    if read == Read.ARGUMENT:
        return names[key]
    if read == Read.CONSTANT:
        return ""
    holder = describe(steps, parent, names)
    if read in (Read.UNWRAP, Read.ITSELF) or key == "cell_contents":
        return holder
    if steps[parent].key == "__closure__":
        function = steps[steps[parent].parent]
        if function.expect == Expect.CODE:
            return str(function.expected[0].co_freevars[key])
    if read == Read.ITEM or (read == Read.ENTRY and holder):
        return f"{holder}[{key!r}]"
    return f"{holder}.{key}" if holder else str(key)
