"""Raises FloatingPointError within np.errstate, by IEEE 754's rules for when each flag is set.

A new NaN is `invalid`. A new infinity is `divide` at a pole, and `over` anywhere else. That tells
for an operator. A function that may do more is run only while its results stay finite.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from eddy.staging.core.control import each, refuse_unless
from eddy.staging.core.stage import current, refuse
from eddy.staging.core.standins import FLOAT, Array, Tensor, check, emit, type_of
from eddy.staging.core.types import Args, Staged, Thunk
from eddy.staging.core.upcalls import upcalls

_WAY_OUT = "test the result with np.isfinite"
_NEVER_FAIL = frozenset(
    [
        *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "absolute"),
        *("negative", "invert", "bitwise_and", "bitwise_or", "bitwise_xor", "isfinite", "isnan"),
        *("isinf", "all", "any", "empty", "zeros", "ones", "shape", "size", "ndim", "dtype", "T"),
        *("flatten", "ravel", "reshape", "copy", "__getitem__", "errstate"),
    ]
)
_POLES = {"divide": 1, "power": 0, "log": 0}  # the operand at whose zero each has one
_ELEMENTWISE = frozenset(["add", "subtract", "multiply", "square", "sqrt", "exp", *_POLES])
_FAIL_VISIBLY = frozenset(["array", "asarray", "dot", "matmul", "sum", "prod"])


@contextmanager
def raising(kinds: frozenset[str]) -> Iterator[None]:
    stage = current()
    before, stage.float_errors = stage.float_errors, kinds
    try:  # for what is computed from constants
        with np.errstate(all="ignore", **dict.fromkeys(kinds, "raise")):  # type: ignore[arg-type]
            yield
    finally:
        stage.float_errors = before


def checked(name: str, operands: Args, compute: Thunk) -> Staged:
    """Stage NumPy's function of this name where some floating-point errors raise."""
    kinds = current().float_errors
    with raising(frozenset()):
        result = compute()
        stores_doubles = name == "__setitem__" and operands[0].dtype == FLOAT
        if name not in _NEVER_FAIL and not stores_doubles:
            each(result, lambda one: _check(name, operands, one, kinds))
    return result


def _check(name: str, operands: Args, result: Staged, kinds: frozenset[str]) -> None:
    found = type_of(result)
    is_known = name in _ELEMENTWISE and all(map(type_of, operands))
    is_new = not any(result is operand for operand in operands if isinstance(operand, Array))
    if (
        found is None
        or found.dtype.kind != "f"
        or not (is_known and is_new or name in _FAIL_VISIBLY)
    ):
        refuse(f"eddy does not detect the floating-point errors of this {name}", _WAY_OUT)
    if not is_known:
        cause = f"{name} gives what is not finite, which may be a floating-point error"
        refuse_unless(~_anywhere(~emit("isfinite", result)), cause, _WAY_OUT)
        return

    varying = [x for x in operands if isinstance(x, Tensor) or not np.isfinite(x)]
    if "invalid" in kinds:
        is_nan = emit("isnan", result)
        for operand in varying:
            is_nan = emit("greater", is_nan, emit("isnan", operand))
        _raise_if(is_nan, f"invalid value encountered in {name}")
    poles = {"divide", "over"} & kinds if name in _POLES else {"over"} & kinds
    if not poles:
        return
    grew = emit("isinf", result)
    for operand in varying:
        grew = emit("bitwise_and", grew, emit("isfinite", operand))
    if name in _POLES and len(poles) == 1:
        test = "equal" if "divide" in poles else "not_equal"
        grew = emit("bitwise_and", grew, emit(test, operands[_POLES[name]], 0))
    _raise_if(grew, f"overflow or division by zero encountered in {name}")


def _raise_if(mask: Staged, message: str) -> None:
    check(emit("equal", _anywhere(mask), False), FloatingPointError, message)


def _anywhere(mask: Staged) -> Staged:
    return upcalls.runtime.call(np.any, mask) if isinstance(mask, Array) else mask
