"""Dispatches NumPy's operators to objects of other classes (NEP 13, and the older priorities)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from eddy.staging.core.control import constant, each
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.stage import UNBOUND, current, refuse
from eddy.staging.core.standins import Array, StandIn, as_tensor, class_of
from eddy.staging.core.types import Staged
from eddy.staging.model.arithmetic import ARITHMETIC, COMPARISONS
from eddy.staging.model.attributes import find_attribute, special_method
from eddy.staging.model.calls import call
from eddy.staging.model.packages import is_foreign
from eddy.staging.model.protocols import class_name, defines, refuse_foreign, try_method

_UFUNCS = {**ARITHMETIC, **COMPARISONS, "divmod": "divmod"}
_ARRAY_PRIORITY, _SCALAR_PRIORITY = 0.0, -1e6
_UNFOLLOWED = ("__array_wrap__", "__array_interface__", "__array_struct__", "__buffer__")


def is_users_object(value: Staged) -> bool:
    if isinstance(value, StandIn):
        return False
    return is_plain_instance(value) or not is_foreign(type(value))


def numpy_operator(
    name: str, own: Staged, method: str, other: Staged, binary: Callable[..., Staged]
) -> Staged:
    """Stage a special method of an array or a NumPy scalar, for the operator `name`."""
    in_place = method == f"__i{name}__"
    if not defines(own, method):
        return NotImplemented
    refuse_foreign(other)
    if name in COMPARISONS:
        name = method.strip("_")
    is_reflected = method == f"__r{name}__"
    override = current().capture.member(type(other), "__array_ufunc__")
    if override is None and not in_place:
        return NotImplemented
    if override is not UNBOUND:
        operands = (other, own) if is_reflected else (own, other)
        return _by_override(name, other, operands, {"out": (own,)} if in_place else {})
    if not is_reflected and _outranks(other, own):
        return NotImplemented

    def with_converted(left: Staged, right: Staged) -> Staged:
        return binary(name, *((right, left) if is_reflected else (left, right)), in_place=in_place)

    if any(defines(other, hook) for hook in _UNFOLLOWED):
        refuse(f"eddy cannot follow how NumPy converts a {class_name(other)}", "pass its array")
    if (convert := special_method(other, "__array__")) is not None:
        return each(call(convert), lambda array: with_converted(own, _given_array(array)))
    for base, scalar in ((int, np.int64), (float, np.float64)):
        if isinstance(other, base) and special_method(other, f"__{base.__name__}__") is not None:
            return with_converted(own, call(scalar, call(base, other)))
    if isinstance(other, (int, float, str)):
        return try_method(own, method, other)
    if isinstance(other, tuple):
        return with_converted(own, call(np.asarray, tuple(other)))
    if isinstance(own, Array) or defines(other, "__getitem__"):
        refuse(
            f"NumPy would make an array of objects from this {class_name(other)}",
            "give its class `__array_ufunc__ = None`, so that its own operators are used",
        )
    return with_converted(call(find_attribute(as_tensor(own), "item")), other)


def _by_override(
    name: str, holder: Staged, operands: tuple[Staged, Staged], named: dict[str, Staged]
) -> Staged:
    def implemented(result: Staged) -> Staged:
        if result is NotImplemented:
            raise TypeError(f"operand '{class_name(holder)}' does not support ufunc {name}")
        return result

    override = special_method(holder, "__array_ufunc__")
    if override is None:
        return implemented(NotImplemented)
    return each(
        call(override, getattr(np, _UFUNCS[name]), "__call__", *operands, **named), implemented
    )


def _outranks(other: Staged, own: Staged) -> bool:
    if not defines(other, "__array_priority__"):
        return False
    priority = constant(find_attribute(other, "__array_priority__"), "an __array_priority__")
    return bool(priority > (_ARRAY_PRIORITY if isinstance(own, Array) else _SCALAR_PRIORITY))


def _given_array(value: Staged) -> Staged:
    if class_of(value) is not np.ndarray:
        raise ValueError("object __array__ method not producing an array")
    return value
