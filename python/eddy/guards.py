"""What a staged function read from outside, as steps that each call repeats and checks.

A step reads one value from that of an earlier step, and expects something of it. Some of the values
are the program's inputs; the others only have to be as they were.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from eddy import _core
from eddy._core import Type
from eddy.source import fingerprint
from eddy.staging.patterns import identity
from eddy.staging.stage import UNBOUND, stored_attribute
from eddy.staging.standins import DTYPES, type_of


class Read(enum.IntEnum):
    ARGUMENT = 0  # of position `key`
    CONSTANT = 1  # `key` itself
    ENTRY = 2  # parent.get(key, UNBOUND)
    ITEM = 3  # parent[key]
    ATTRIBUTE = 4  # what the parent itself stores under `key`, or UNBOUND
    UNWRAP = 5  # by the adapter `key`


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


class Step(NamedTuple):
    read: Read
    parent: int
    key: Any
    expect: Expect
    expected: Any


ARRAY_CLASSES = (np.ndarray, np.memmap)


def input_type(value: Any) -> Type | None:
    """Return the IR type that a real value has as an input, if it can be one."""
    if type(value) in ARRAY_CLASSES:
        dtype = np.dtype(value.dtype.newbyteorder("=").str) if value.dtype.kind in "biuf" else None
        fits = dtype is not None and dtype in DTYPES and value.ndim <= _core.MAX_RANK
        return Type(_core.ARRAY, dtype, value.ndim, 0) if fits else None  # type: ignore[arg-type]
    if type(value) is int and not -(2**63) <= value < 2**63:
        return None
    return type_of(value)


def _is_equal(value: Any, expected: Any) -> bool:
    if type(expected) is set:
        return type(value) is set and list(value) == list(expected)
    return type(value) is type(expected) and identity(value) == identity(expected)


def _has_keys(value: Any, keys: tuple[Any, ...]) -> bool:
    return type(value) is dict and tuple(value) == keys


def _has_code(value: Any, expected: tuple[Any, Any]) -> bool:
    code, namespace = expected
    return type(value) is FunctionType and value.__code__ is code and value.__globals__ is namespace


_READERS: dict[Read, Callable[[Any, Any], Any]] = {
    Read.ENTRY: lambda parent, key: parent.get(key, UNBOUND),
    Read.ITEM: lambda parent, key: parent[key],
    Read.ATTRIBUTE: stored_attribute,
    Read.UNWRAP: lambda parent, adapter: adapter.unwrap(parent),
}
_TESTS: dict[Expect, Callable[[Any, Any], bool]] = {
    Expect.ANYTHING: lambda value, _: True,
    Expect.IS: lambda value, expected: value is expected,
    Expect.EQUAL: _is_equal,
    Expect.TYPE: lambda value, cls: type(value) is cls,
    Expect.LENGTH: lambda value, pair: type(value) is pair[0] and len(value) == pair[1],
    Expect.KEYS: _has_keys,
    Expect.CODE: _has_code,
    Expect.SOURCE: lambda value, text: type(value) is FunctionType and fingerprint(value) == text,
    Expect.INPUT: lambda value, type: input_type(value) == type,
    Expect.SHAPED: lambda value, pair: input_type(value) == pair[0] and value.shape == pair[1],
    Expect.LIST: lambda value, item: (
        type(value) is list and all(input_type(each) == item for each in value)
    ),
}


def take_step(read: Read, parent: int, key: Any, arguments: Any, values: Sequence[Any]) -> Any:
    if read == Read.ARGUMENT:
        return arguments[key]
    return key if read == Read.CONSTANT else _READERS[read](values[parent], key)


def follow(steps: Sequence[Step], arguments: Sequence[Any]) -> list[Any]:
    """Return the value of each step, up to the first that is not as expected."""
    values: list[Any] = []
    for read, parent, key, expect, expected in steps:
        value = take_step(read, parent, key, arguments, values)
        holds = (
            value is values[expected] if expect == Expect.SAME else _TESTS[expect](value, expected)
        )
        if not holds:
            break
        values.append(value)
    return values


def describe(steps: Sequence[Step], index: int, names: Sequence[str]) -> str:
    """Name the value of a step as the user would. `names` are those of the arguments."""
    read, parent, key, _, _ = steps[index]
    if read == Read.ARGUMENT:
        return names[key]
    if read == Read.CONSTANT:
        return ""
    holder = describe(steps, parent, names)
    if read == Read.UNWRAP or key == "cell_contents":
        return holder
    if steps[parent].key == "__closure__":
        function = steps[steps[parent].parent]
        if function.expect == Expect.CODE:
            return str(function.expected[0].co_freevars[key])
    if read == Read.ITEM or (read == Read.ENTRY and holder):
        return f"{holder}[{key!r}]"
    return f"{holder}.{key}" if holder else str(key)
