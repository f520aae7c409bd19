"""Special methods of stand-ins and of the user's classes, and truth, iteration and text by them."""

from __future__ import annotations

import abc
import dataclasses
import typing
from typing import Any

import numpy as np

from eddy.staging import lists, objects
from eddy.staging.attributes import get_attribute, special_method
from eddy.staging.calls import call, is_foreign
from eddy.staging.control import constant, truth
from eddy.staging.iteration import Generator, Range, Walk
from eddy.staging.nests import is_plain_instance
from eddy.staging.stage import class_member, python, refuse
from eddy.staging.standins import (
    Array,
    List,
    Scalar,
    StandIn,
    Tensor,
    class_of,
)

_INERT_BASES = (object, abc.ABC, typing.Generic)
PLAIN = (str, bytes, int, float, complex, range, frozenset, set, np.generic, np.dtype, type)


def sequences() -> Any:
    """Return that module, which imports this one."""
    from eddy.staging.builtins import sequences as module

    return module


def is_list(value: Any) -> bool:
    return isinstance(value, List) or type(value) is list


def is_sequence(value: Any) -> bool:
    return is_list(value) or isinstance(value, tuple)


def is_numpy(value: Any) -> bool:
    return isinstance(value, (Array, Scalar, np.generic))


def class_name(value: Any) -> str:
    return class_of(value).__name__


def try_method(holder: Any, name: str, *args: Any) -> Any:
    """Call a special method of a stand-in or of the user's class; NotImplemented without one."""
    if isinstance(holder, StandIn):
        found = class_member(type(holder), name)
        is_own = found is not class_member(StandIn, name)
        return found(holder, *args) if is_own else NotImplemented
    method = special_method(holder, name)
    return NotImplemented if method is None else call(method, *args)


def refuse_foreign(*values: Any) -> None:
    """A library's own operators would read its objects behind the back of the guards."""
    for value in values:
        bases = type(value).__mro__ if is_plain_instance(value) else ()
        if any(is_foreign(cls) and cls not in _INERT_BASES for cls in bases):
            refuse(f"eddy cannot compute with a {class_name(value)}", "use numbers or arrays")


def object_truth(value: Any) -> Any:
    """Stage bool() of what is no tensor and no choice."""
    if is_list(value):
        return truth(lists.length(value))
    if isinstance(value, (Walk, Generator)):
        return True
    if isinstance(value, Range):
        return truth(call(len, value))
    for name in ("__bool__", "__len__"):
        if (result := try_method(value, name)) is not NotImplemented:
            return truth(result)
    if isinstance(value, StandIn):
        cls = value.python_type
        return bool(value) if hasattr(cls, "__bool__") or hasattr(cls, "__len__") else True
    if hasattr(type(value), "__len__") and not isinstance(value, (*PLAIN, tuple, dict)):
        return truth(call(len, value))
    if hasattr(type(value), "__bool__"):
        refuse_foreign(value)
    objects.touch(value)
    return python(bool, value)


def object_iterable(value: Any) -> Any:
    """Return something that iteration.walk knows, for any other iterable."""
    if (result := try_method(value, "__iter__")) is not NotImplemented and result is not value:
        return result
    if isinstance(value, StandIn) and class_of(value) is str:
        return constant(value, "a loop over text")
    if isinstance(value, type) and hasattr(type(value), "__iter__"):
        return tuple(value)  # type: ignore[arg-type]
    if isinstance(value, Tensor) or not any(hasattr(value, n) for n in ("__iter__", "__getitem__")):
        raise TypeError(f"'{class_name(value)}' object is not iterable")
    refuse(
        f"eddy cannot loop over this {class_name(value)}",
        "make it a list outside the function, or give its class an __iter__ that yields",
    )


def object_text(value: Any, conversion: str | None, spec: str) -> Any:
    """Stage the formatting of an instance."""
    from eddy.staging.text import concatenated, formatted

    if conversion is None and (method := special_method(value, "__format__")):
        return call(method, spec)
    for name in ("__str__", "__repr__")[conversion in ("r", "a") :]:
        if method := special_method(value, name):
            return formatted(call(method), None, spec)
    if not dataclasses.is_dataclass(value) or spec:
        refuse(f"eddy cannot show a {class_name(value)}", "give its class a __repr__")
    pieces = [f"{type(value).__qualname__}("]
    for field in dataclasses.fields(value):
        if field.repr:
            pieces += [", " * (len(pieces) > 1), f"{field.name}="]
            pieces.append(formatted(get_attribute(value, field.name), "r"))
    return concatenated([*pieces, ")"])
