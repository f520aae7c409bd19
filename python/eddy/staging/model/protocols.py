"""Special methods of stand-ins and of the user's classes, and truth, iteration and text by them."""

from __future__ import annotations

import abc
import dataclasses
import typing
from types import FunctionType, MethodDescriptorType, MethodType, WrapperDescriptorType

import numpy as np

from eddy.frontend import source
from eddy.staging.core import lists, objects
from eddy.staging.core.control import constant, each, truth
from eddy.staging.core.iteration import Generator, Range, Walk, as_index, comprehension
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.stage import UNBOUND, class_member, current, python, refuse
from eddy.staging.core.standins import Array, List, Scalar, StandIn, Tensor, class_of
from eddy.staging.core.types import Condition, Staged
from eddy.staging.model.attributes import get_attribute, special_method
from eddy.staging.model.calls import call, translated
from eddy.staging.model.packages import is_foreign

_INERT_BASES = (object, abc.ABC, typing.Generic)
# The special methods of built-in types, of libraries, and those that a dataclass generates.
_FOLLOWED_ELSEWHERE = (WrapperDescriptorType, MethodDescriptorType, FunctionType)
PLAIN = (str, bytes, int, float, complex, range, frozenset, set, np.generic, np.dtype, type)


def is_list(value: Staged) -> bool:
    return isinstance(value, List) or type(value) is list


def is_sequence(value: Staged) -> bool:
    return is_list(value) or isinstance(value, tuple)


def is_numpy(value: Staged) -> bool:
    return isinstance(value, (Array, Scalar, np.generic))


def class_name(value: Staged) -> str:
    return class_of(value).__name__


def try_method(holder: Staged, name: str, *args: Staged) -> Staged:
    """Call a special method of a stand-in or of the user's class; NotImplemented without one."""
    if isinstance(holder, StandIn):
        found = class_member(type(holder), name)
        is_own = found is not class_member(StandIn, name)
        return found(holder, *args) if is_own else NotImplemented
    if (method := special_method(holder, name)) is not None:
        return call(method, *args)
    cls = type(holder)
    member = UNBOUND if is_foreign(cls) else current().capture.member(cls, name)
    if member is None:
        raise TypeError(f"'{cls.__name__}' object has no {name}")
    if member is not UNBOUND and not isinstance(member, _FOLLOWED_ELSEWHERE):
        refuse(f"eddy cannot follow {cls.__name__}.{name}", "define it with `def`")
    return NotImplemented


def defines(value: Staged, name: str) -> bool:
    """Tell whether a value's class has a member. hasattr would find the metaclass's too."""
    return class_member(class_of(value), name) is not UNBOUND


def with_plain_indices(key: Staged) -> Staged:
    """Replace each object of the user's that has an __index__, within a subscript, by that."""
    if type(key) is tuple:
        return tuple(map(with_plain_indices, key))
    if isinstance(key, slice):
        return slice(*map(with_plain_indices, (key.start, key.stop, key.step)))
    return as_index(key) if special_method(key, "__index__") and not isinstance(key, int) else key


def hashed(key: Staged) -> Staged:
    """Replace each dataclass instance in a key by the tuple that its generated __hash__ hashes."""
    if isinstance(key, tuple):
        return tuple(map(hashed, key))
    method = class_member(type(key), "__hash__")
    if not (dataclasses.is_dataclass(key) and source.is_generated(method)):
        return key
    fields = (f for f in dataclasses.fields(key) if (f.compare if f.hash is None else f.hash))
    return tuple(hashed(get_attribute(key, field.name)) for field in fields)


def refuse_foreign(*values: Staged) -> None:
    """A library's own operators would read its objects behind the back of the guards."""
    for value in values:
        bases = type(value).__mro__ if is_plain_instance(value) else ()
        if any(is_foreign(cls) and cls not in _INERT_BASES for cls in bases):
            refuse(f"eddy cannot compute with a {class_name(value)}", "use numbers or arrays")


def object_truth(value: Staged) -> Condition:
    """Stage bool() of what is no tensor and no choice."""
    if is_list(value):
        return truth(lists.length(value))
    if isinstance(value, (Walk, Generator)):
        return True
    if isinstance(value, Range):
        return truth(call(len, value))
    if (result := try_method(value, "__bool__")) is not NotImplemented:
        return truth(result if isinstance(value, StandIn) else each(result, _given_bool))
    if isinstance(value, StandIn):
        if (result := try_method(value, "__len__")) is not NotImplemented:
            return truth(result)
        return bool(value) if defines(value, "__bool__") or defines(value, "__len__") else True
    if defines(value, "__bool__"):
        refuse_foreign(value)
    elif special_method(value, "__len__") or (
        defines(value, "__len__") and not isinstance(value, (*PLAIN, tuple, dict))
    ):
        return truth(call(len, value))
    objects.touch(value)
    return python(bool, value)


def _given_bool(value: Staged) -> Staged:
    if class_of(value) is not bool:
        raise TypeError(f"__bool__ should return bool, returned {class_name(value)}")
    return value


def object_iterable(value: Staged) -> Staged:
    """Return something that iteration.walk knows, for any other iterable."""
    if (result := try_method(value, "__iter__")) is not NotImplemented and result is not value:
        return result
    if result is value and special_method(value, "__next__"):
        return comprehension(_until(StopIteration, lambda _: call(next, value)))
    if not defines(value, "__iter__") and (item := special_method(value, "__getitem__")):
        return comprehension(_until((IndexError, StopIteration), item))
    if isinstance(value, StandIn) and class_of(value) is str:
        return constant(value, "a loop over text")
    if isinstance(value, type) and defines(value, "__iter__"):
        return tuple(value)  # type: ignore[arg-type]
    if isinstance(value, Tensor) or not any(defines(value, n) for n in ("__iter__", "__getitem__")):
        raise TypeError(f"'{class_name(value)}' object is not iterable")
    refuse(
        f"eddy cannot loop over this {class_name(value)}",
        "make it a list outside the function, or give its class an __iter__ that yields",
    )


@translated
def _until(end: Staged, item_at: Staged) -> Staged:
    position = 0
    while True:
        try:
            item = item_at(position)
        except end:
            return
        yield item
        position += 1


def own_method(value: Staged, *names: str) -> Staged:
    """Return the first of these special methods that the user or a spelling has defined, bound."""
    for name in names:
        if not isinstance(value, StandIn):
            found = special_method(value, name)
        elif (member := class_member(type(value), name)) is not class_member(StandIn, name):
            found = MethodType(member, value)
        else:
            found = None
        if found is not None:
            return found
    return None


def object_index(value: Staged) -> Staged:
    """Stage an object's own __index__; NotImplemented if it has none."""
    own = own_method(value, "__index__")
    return NotImplemented if own is None else call(own)
