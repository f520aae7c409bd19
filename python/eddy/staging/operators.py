"""Python's operators on anything that staged code holds."""

from __future__ import annotations

import dataclasses
import enum
import operator
from types import NoneType
from typing import Any

import numpy as np

from eddy.staging import lists, objects
from eddy.staging.arithmetic import COMPARISONS
from eddy.staging.attributes import get_attribute
from eddy.staging.calls import call
from eddy.staging.control import constant, each, matches, negate, truth
from eddy.staging.iteration import extend, fixed_length
from eddy.staging.nests import is_mutable, is_plain_instance, take_apart
from eddy.staging.protocols import (
    class_name,
    is_list,
    is_numpy,
    is_sequence,
    refuse_foreign,
    sequences,
    try_method,
)
from eddy.staging.stage import current, python, refuse
from eddy.staging.standins import (
    BOOL,
    DICTS,
    Array,
    Choice,
    Composite,
    List,
    StandIn,
    Tensor,
    as_number,
    class_of,
    emit,
    is_static,
    type_of,
)
from eddy.staging.views import is_same_array

_REFLECTED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_KNOWN = (bool, int, float, str, bytes, list, tuple, dict, set, frozenset, range, slice, NoneType)
_SETS = ("set", "frozenset")
_SET_METHODS = {
    "or": "union",
    "and": "intersection",
    "sub": "difference",
    "xor": "symmetric_difference",
    **dict.fromkeys(["le", "lt"], "issubset"),
    **dict.fromkeys(["ge", "gt"], "issuperset"),
}


def binary(name: str, a: Any, b: Any, *, in_place: bool = False) -> Any:
    """Stage an operator, by the name of its special method: `add`, `lt`."""
    if isinstance(a, Choice):
        return each(a, lambda one: binary(name, one, b, in_place=in_place))
    if isinstance(b, Choice):
        return each(b, lambda one: binary(name, a, one, in_place=in_place))
    attempts = [(a, f"__{name}__", b), (b, f"__{_REFLECTED.get(name, 'r' + name)}__", a)]
    if in_place and is_list(a) and name == "add":
        extend(a, b)
        return a
    if type(a) is not type(b) and isinstance(b, type(a)) and is_plain_instance(b):
        attempts.reverse()
    repeats = name == "mul" and any(map(is_sequence, (a, b))) and Array not in (type(a), type(b))
    for holder, method, other in [(a, f"__i{name}__", b)] * in_place + attempts:
        if repeats and isinstance(holder, Tensor):
            continue
        if (result := try_method(holder, method, other)) is not NotImplemented:
            return result
    return _builtin_binary(name, a, b, in_place)


def _builtin_binary(name: str, a: Any, b: Any, in_place: bool) -> Any:
    if name == "mul" and (is_sequence(a) or is_sequence(b)):
        if in_place and is_list(a):
            sequences().repeat_in_place(a, b)
            return a
        return sequences().repeat(*((a, b) if is_sequence(a) else (b, a)))
    if any(map(is_numpy, (a, b))) and any(map(is_sequence, (a, b))):
        return binary(name, *(call(np.asarray, x) if is_sequence(x) else x for x in (a, b)))
    if is_sequence(a) and is_sequence(b) and is_list(a) == is_list(b):
        if name == "add":
            return sequences().concatenate(a, b)
        if name in COMPARISONS:
            return sequences().compare(name, a, b)
    if class_name(a) in _SETS and class_name(b) in _SETS and name in _SET_METHODS:
        return _of_sets(name, a, b, in_place and class_name(a) == "set")
    if name in ("eq", "ne"):
        return _equal(a, b) if name == "eq" else negate(binary("eq", a, b))
    if class_name(a) == class_name(b) == "dict" and name == "or":
        merged = a if in_place else call(dict, a)
        call(dict.update, merged, b)
        return merged
    if name == "mod" and isinstance(a, str):
        from eddy.staging.builtins.strings import percent_format

        return percent_format(a, fixed_length(b))
    if name in COMPARISONS and _generates(a, b, "order"):
        return binary(name, _compared_fields(a), _compared_fields(b))
    refuse_foreign(a, b)
    if is_static((a, b)) and not any(map(is_plain_instance, (a, b))):
        result = python(getattr(operator, f"__{'i' * in_place}{name}__"), a, b)
        return current().record(result, current().site()).held if type(result) is set else result
    if name == "mul" and {class_name(a), class_name(b)} == {"str", "int"}:
        return binary(name, constant(a, "repeating text"), constant(b, "repeating text"))
    if not all(map(_has_only_known_operators, (a, b))):
        refuse(
            f"eddy cannot compile {name} of {class_name(a)} and {class_name(b)}",
            "use numbers or lists",
        )
    if class_name(a) == class_name(b) == "str" or (name == "mod" and class_name(a) == "str"):
        refuse("eddy cannot do this with text that holds run-time values", "use an f-string")
    raise TypeError(
        f"unsupported operand types for {name}: '{class_name(a)}' and '{class_name(b)}'"
    )


def _has_only_known_operators(value: Any) -> bool:
    if isinstance(value, StandIn):
        cls = value.python_type
        return isinstance(value, Tensor) or cls in _KNOWN or cls.__module__.startswith("eddy.")
    is_known = type(value) in _KNOWN or isinstance(value, (tuple, enum.Enum, np.generic))
    return is_known or is_plain_instance(value) or callable(value)


def _of_sets(name: str, a: Any, b: Any, in_place: bool) -> Any:
    method = _SET_METHODS[name]
    if in_place:
        call(get_attribute(a, "update" if name == "or" else f"{method}_update"), b)
        return a
    result = call(get_attribute(a, method), b)
    return result & (call(len, a) != call(len, b)) if name in ("lt", "gt") else result


def _generates(a: Any, b: Any, option: str) -> bool:
    """Tell whether two objects are of one dataclass that has an option."""
    options = getattr(type(a), "__dataclass_params__", None)
    return type(a) is type(b) and getattr(options, option, False)


def _compared_fields(holder: Any) -> tuple[Any, ...]:
    return tuple(get_attribute(holder, f.name) for f in dataclasses.fields(holder) if f.compare)


def _equal(a: Any, b: Any) -> Any:
    if _generates(a, b, "eq"):
        return binary("eq", _compared_fields(a), _compared_fields(b))
    refuse_foreign(*(value for value in (a, b) if a is not None and b is not None))
    if type(a) in DICTS and type(b) in DICTS:
        objects.touch(a)
        objects.touch(b)
        order = set if dict in (type(a), type(b)) else list
        return order(a) == order(b) and binary("eq", tuple(a.values()), tuple(b[key] for key in a))
    if any(is_plain_instance(value) and not isinstance(value, StandIn) for value in (a, b)):
        return is_same(a, b)
    if is_static((a, b)):
        return python(operator.eq, a, b)
    if class_name(a) == class_name(b) or not all(map(_has_only_known_operators, (a, b))):
        refuse(f"eddy cannot compare these {class_name(a)} values at run time", "compare numbers")
    return False


def unary(name: str, value: Any) -> Any:
    if isinstance(value, Choice):
        return each(value, lambda one: unary(name, one))
    if (result := try_method(value, f"__{name}__")) is not NotImplemented:
        return result
    refuse_foreign(value)
    if isinstance(value, StandIn):
        raise TypeError(f"bad operand type for {name}: '{class_name(value)}'")
    return python(getattr(operator, name), value)


def is_same(a: Any, b: Any) -> Any:
    """Stage `a is b`."""
    if isinstance(b, Choice) and not isinstance(a, Choice):
        a, b = b, a
    if isinstance(a, Choice):
        if b is None:
            return matches(a, lambda one: one is None)
        return each(a, lambda one: is_same(one, b))
    if a is b:
        return True
    if class_of(a) is not class_of(b):
        return False
    if isinstance(a, Array):
        return is_same_array(a, b)
    if isinstance(a, List) and isinstance(b, List):
        if a.list_type.find() is not b.list_type.find():
            return False
        return as_number(emit("same", a.columns[0], b.columns[0]), BOOL)
    if (own := _own_list(a)) is not None and (other := _own_list(b)) is not None:
        return is_same(own, other)
    if (found := type_of(a)) and found.dtype == BOOL:
        return truth(binary("eq", a, b))
    if isinstance(a, Tensor) or isinstance(b, Tensor):
        refuse("`is` on numbers depends on how Python stores them", "use ==")
    for held in (a, b):
        if objects.is_shared_copy(held):
            objects.give_identity(current().record(held))
            refuse("`is` on an object that run-time control flow chose", "compare a number instead")
    current().capture.compares_identity = True
    return False


def _own_list(value: Any) -> List | None:
    """Return the run-time list that gives a table, a deque or a boxed instance its identity."""
    if not (isinstance(value, Composite) or (is_mutable(value) and is_plain_instance(value))):
        return None
    first = next(iter(take_apart(value)[1]), None)
    if isinstance(first, lists.Box):
        return first.items
    return first if isinstance(first, List) and isinstance(value, Composite) else None
