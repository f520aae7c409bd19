"""Linear search, with equality as containers and as dicts have it."""

from __future__ import annotations

import cmath
from collections.abc import Callable

import numpy as np

from eddy.staging.core.control import branch, each, refuse_unless, truth
from eddy.staging.core.iteration import for_each
from eddy.staging.core.patterns import Return
from eddy.staging.core.standins import (
    Array,
    Scalar,
    StandIn,
    as_number,
    class_of,
    python_dtype,
    type_of,
)
from eddy.staging.core.types import Condition, Staged, Thunk
from eddy.staging.model.operators import apply, is_same


def same_item(a: Staged, b: Staged) -> Condition:
    """Compare as containers do, for which an object equals itself."""
    if a is b:
        return True
    if isinstance(a, Array) and isinstance(b, Array):
        return branch(is_same(a, b), lambda: True, lambda: truth(apply("eq", a, b)))
    if _may_be_nan(a) and _may_be_nan(b) and class_of(a) is class_of(b):
        cause = "a NaN is compared with one that may be the same object, and so equal"
        refuse_unless(truth(a == a) | truth(b == b), cause, "use math.isnan")  # noqa: PLR0124
    return truth(apply("eq", a, b))


def same_key(a: Staged, b: Staged) -> Condition:
    """Compare as dicts and sets do: np.float32(0.1) == 0.1, but they hash by their exact values."""
    return same_item(_exact(a), _exact(b))


def _exact(key: Staged) -> Staged:
    if isinstance(key, tuple):
        return tuple(map(_exact, key))
    if isinstance(key, Scalar) and key.dtype != np.uint64:
        return as_number(key, python_dtype(key.dtype))
    return key.item() if isinstance(key, np.generic) else key


def _may_be_nan(value: Staged) -> bool:
    type = type_of(value)
    if type is None or type.dtype.kind not in "fc" or isinstance(value, Array):
        return False
    return isinstance(value, StandIn) or cmath.isnan(value)


def search(
    iterable: Staged,
    test: Callable[[Staged], Staged],
    found: Callable[[Staged], Staged],
    otherwise: Thunk,
) -> Staged:
    """Return found(item) for the first item that passes the test, or else otherwise()."""

    def look(item: Staged) -> Staged:
        return branch(test(item), lambda: Return(found(item)), lambda: None)

    ending = for_each(iterable, look, unroll_short=True)
    return each(ending, lambda end: otherwise() if end is None else end.value)


def fails(error: type[Exception], *message: Staged) -> Thunk:
    def fail() -> Staged:
        raise error(*message)

    return fail
