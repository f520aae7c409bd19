"""Type promotion stages once the uses of a choice that cannot tell its numbers apart.

`total = 0` and `total += x[i]` give a choice between an int and a float64. Staging each use once
for each alternative is always right, but it would put a branch around array code and keep the tag
alive in hot loops. Where NumPy converts every alternative to one dtype, the use is staged once, on
the choice's `promoted` value.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eddy import _core
from eddy._core import Type
from eddy.staging.core.control import branch, each, matches, substitute
from eddy.staging.core.stage import current
from eddy.staging.core.standins import (
    BOOL,
    FLOAT,
    INT,
    NUMBER_TYPES,
    Choice,
    List,
    Number,
    StandIn,
    as_dtype,
    as_number,
    leaves,
    type_of,
)
from eddy.staging.core.types import Condition, Staged

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
# By dtype, the operators on whose value Python and NumPy agree, and whether Python checks them.
_AGREED = {
    BOOL: dict.fromkeys(("and", "or", "xor", *_COMPARISONS), False),
    INT: dict.fromkeys(("and", "or", "xor", *_COMPARISONS), False)
    | dict.fromkeys(("add", "sub", "mul", "floordiv", "mod"), True),
    FLOAT: dict.fromkeys(("add", "sub", "mul", *_COMPARISONS), False)
    | dict.fromkeys(("truediv", "floordiv", "mod", "pow"), True),
}
_EXACT_IN_FLOAT = 2**53


def _alternatives(value: Staged) -> list[Staged]:
    return list(value.possible().values()) if isinstance(value, Choice) else [value]


def _types(value: Staged) -> list[Type]:
    """Return the types of a tensor, a number or a choice of numbers; else none."""
    if isinstance(value, Choice) and not value.is_number():
        return []
    return [found for one in _alternatives(value) if (found := type_of(one))]


def _is_weak(type: Type) -> bool:
    return type.kind == _core.NUMBER


def _is_python(value: Staged) -> Condition:
    return matches(value, lambda one: _is_weak(_types(one)[0]))


def _common_dtype(operands: Sequence[Staged]) -> np.dtype[Any] | None:
    """Return the dtype in which the operands meet, if no alternative makes a difference to it."""
    dtypes = set(map(_core.promote, itertools.product(*map(_types, operands))))
    return dtypes.pop() if len(dtypes) == 1 else None


def converted(value: Staged, dtype: np.dtype[Any]) -> Staged:
    """Return a choice of numbers as one scalar, for a use that makes it this dtype anyway."""
    if not isinstance(value, Choice) or not value.is_number():
        return value
    if value.promoted is not None and value.promoted.dtype == dtype:
        return as_dtype(value.promoted, dtype)
    return each(value, lambda one: as_dtype(one, dtype)) if dtype.kind in "fc" else value


def for_ufunc(operands: Sequence[Staged]) -> Sequence[Staged]:
    """Return operands that give a ufunc the same result, with fewer choices if that can be."""
    types = [type for value in operands for type in _types(value)]
    if (dtype := _common_dtype(operands)) is None or any(t.dtype == BOOL != dtype for t in types):
        return operands
    return [converted(value, dtype) for value in operands]


def binary(operate: Callable[[Staged, Staged], Staged], name: str, a: Staged, b: Staged) -> Staged:
    """Stage `operate(a, b)`, the operator with this name."""
    if not (isinstance(a, Choice) or isinstance(b, Choice)) or not (_types(a) and _types(b)):
        return operate(a, b)
    if NUMBER_TYPES[complex] in _types(a) and type_of(np.float64()) in _types(b):
        return operate(a, b)  # to Python's complex, that is a float
    if not (any(map(_is_weak, _types(a))) and any(map(_is_weak, _types(b)))):
        return operate(*for_ufunc((a, b)))
    dtype = _common_dtype((a, b))
    if dtype is None or not all(_stands_for(value, name, dtype) for value in (a, b)):
        return operate(a, b)
    x, y = (value.promoted if isinstance(value, Choice) else value for value in (a, b))

    def as_python() -> Staged:
        return operate(as_number(x, dtype), as_number(y, dtype))

    if (are_python := _is_python(a) & _is_python(b)) is True:
        return as_python()
    if _AGREED[dtype][name]:
        branch(are_python, lambda: (as_python(), None)[1], lambda: None)

    def as_numpy() -> Staged:
        return operate(as_dtype(x, dtype), as_dtype(y, dtype))

    stage = current()
    if (raised := stage.float_errors) and name not in _COMPARISONS:  # only by NumPy's numbers
        branch(are_python, lambda: None, lambda: (as_numpy(), None)[1])
    stage.float_errors = frozenset()
    try:
        result = as_numpy()
    finally:
        stage.float_errors = raised
    tag: Number = as_number(are_python, INT)
    return Choice(tag, {1: as_number(result, result.dtype), 0: result}, promoted=result)


def _stands_for(value: Staged, name: str, dtype: np.dtype[Any]) -> bool:
    """Tell whether an operator may get a number in this dtype, be it Python's or NumPy's."""
    if name not in _AGREED.get(dtype, ()):
        return False
    if isinstance(value, Choice) and (value.promoted is None or value.promoted.dtype != dtype):
        return False
    # Python compares an int with a float exactly.
    return name not in _COMPARISONS or all(
        _types(one)[0].dtype == dtype or (isinstance(one, int) and abs(one) <= _EXACT_IN_FLOAT)
        for one in _alternatives(value)
    )


def _differs_in_kind_only(value: Staged) -> bool:
    """Tell whether this is a choice between a Python number and NumPy's of the same dtype."""
    return isinstance(value, Choice) and len({type.dtype for type in _types(value)}) == 1


def as_numpys(pytree: Staged) -> Staged:
    """Replace such choices within tuples and slices, for a use that only reads their values."""
    for leaf in list(leaves(pytree)):
        # `promoted` also covers the alternatives that a test has ruled out here.
        promoted = leaf.promoted if _differs_in_kind_only(leaf) else None
        if promoted is not None and promoted.dtype == _types(leaf)[0].dtype:
            pytree = substitute(pytree, leaf, promoted)
    return pytree


def for_numpy(arguments: Staged) -> Staged:
    """As as_numpys, unless a dtype among the arguments is one that a Python number would adopt."""
    found = list(leaves(arguments))
    choices = [leaf for leaf in found if _differs_in_kind_only(leaf)]
    others = [one for leaf in found for one in _alternatives(leaf)]
    if not choices or any(isinstance(one, (str, type, np.dtype)) for one in others):
        return arguments
    types = [type for one in others for type in _types(one)]
    for one in others:
        if isinstance(one, List):
            types += [column.type._replace(depth=0) for column in one.columns]
        elif isinstance(one, StandIn) and not _types(one):
            return arguments
    strong = {type for type in types if not _is_weak(type)}
    if any(
        len({_core.promote([own, other]) for own in _types(choice)}) > 1
        for choice in choices
        for other in strong
    ):
        return arguments
    return as_numpys(arguments)
