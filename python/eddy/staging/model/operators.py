"""Python's operators on anything that staged code holds."""

from __future__ import annotations

import dataclasses
import enum
import functools
import operator
from collections.abc import Sequence
from types import FunctionType, NoneType, WrapperDescriptorType

import numpy as np

from eddy.staging.core import lists, objects, promotion
from eddy.staging.core.control import (
    DEAD,
    branch,
    constant,
    each,
    is_integer,
    matches,
    negate,
    refuse_unless,
    relabel,
    truth,
)
from eddy.staging.core.iteration import extend, fixed_length
from eddy.staging.core.proxies import Derived, Namespace, bare, contents_of, storage_of
from eddy.staging.core.pytrees import is_mutable, is_plain_instance, take_apart
from eddy.staging.core.stage import class_member, current, python, refuse
from eddy.staging.core.standins import (
    BOOL,
    DICTS,
    Array,
    Choice,
    Composite,
    List,
    Number,
    Opaque,
    StandIn,
    Tensor,
    as_number,
    class_of,
    emit,
    is_static,
    type_of,
)
from eddy.staging.core.types import Condition, Staged, Thunk
from eddy.staging.core.upcalls import upcalls
from eddy.staging.core.views import is_same_array
from eddy.staging.model.arithmetic import COMPARISONS
from eddy.staging.model.attributes import get_attribute, special_method
from eddy.staging.model.calls import call
from eddy.staging.model.flags import is_bitwise, operate_on_flags
from eddy.staging.model.interop import is_users_object, numpy_operator
from eddy.staging.model.packages import is_foreign
from eddy.staging.model.protocols import (
    class_name,
    defines,
    is_list,
    is_numpy,
    is_sequence,
    refuse_foreign,
    try_method,
    with_plain_indices,
)

_REFLECTED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_KNOWN = (
    bool,
    int,
    float,
    complex,
    str,
    bytes,
    list,
    tuple,
    dict,
    set,
    frozenset,
    range,
    slice,
    NoneType,
)
_OF_COMPLEX = ("add", "sub", "mul", "truediv", "pow", "eq", "ne")
_SETS = (set, frozenset)
_SET_METHODS = {
    "or": "union",
    "and": "intersection",
    "sub": "difference",
    "xor": "symmetric_difference",
    **dict.fromkeys(["le", "lt"], "issubset"),
    **dict.fromkeys(["ge", "gt"], "issuperset"),
}


def binary(name: str, a: Staged, b: Staged, *, in_place: bool = False) -> Staged:
    """Stage an operator, by the name of its special method: `add`, `lt`."""
    if isinstance(a, Choice):
        return each(a, lambda one: binary(name, one, b, in_place=in_place))
    if isinstance(b, Choice):
        return each(b, lambda one: binary(name, a, one, in_place=in_place))
    is_subclass = isinstance(a, float) and type_of(a) is None
    if is_subclass and class_of(b) is np.float64 and not special_method(a, f"__{name}__"):
        b = call(float, b)  # which it is to float's own operators
    elif class_of(a) is complex and class_of(b) is np.float64 and name in _OF_COMPLEX:
        b = call(float, b)
    reflection = f"__{_REFLECTED.get(name, 'r' + name)}__"
    forward = functools.partial(_attempt, name, a, f"__{name}__", b)
    reflected = functools.partial(_attempt, name, b, reflection, a)
    if isinstance(b, StandIn):
        attempts = [forward, reflected]
    elif _reflects_first(name, reflection, a, b):
        attempts = [reflected, forward]
    elif _needs_no_reflection(name, a, b):
        attempts = [forward]
    else:
        attempts = [forward, reflected]
    if in_place:
        attempts.insert(0, functools.partial(_attempt, name, a, f"__i{name}__", b))
    return _first_implemented([*attempts, lambda: _builtin_binary(name, a, b, in_place)])


def _first_implemented(attempts: Sequence[Thunk]) -> Staged:
    first, *rest = attempts
    result = first()
    return branch(
        bool(rest) and matches(result, lambda one: one is NotImplemented),
        lambda: _first_implemented(rest),
        lambda: relabel(result, lambda one: DEAD if rest and one is NotImplemented else one),
    )


def _reflects_first(name: str, reflection: str, a: Staged, b: Staged) -> bool:
    left, right = class_of(a), type(b)
    if isinstance(a, Number) and left not in (float, complex) and isinstance(b, float):
        return True  # an int's own operators take no floats
    if left is right or left not in right.__mro__:
        return False
    member = current().capture.member
    return name in COMPARISONS or member(right, reflection) is not member(left, reflection)


def _needs_no_reflection(name: str, a: Staged, b: Staged) -> bool:
    """Tell whether Python stops at the left operand: a built-in operator takes the right one."""
    if type(a) is type(b) and name not in COMPARISONS:
        return True
    if not isinstance(class_member(class_of(a), f"__{name}__"), WrapperDescriptorType):
        return False
    if isinstance(a, (np.generic, float)):
        return isinstance(b, (int, float))
    if isinstance(a, int):
        return isinstance(b, int)
    if name in COMPARISONS:
        return any(isinstance(a, cls) and isinstance(b, cls) for cls in (str, tuple))
    return name == "mod" and isinstance(a, str)


def _attempt(name: str, holder: Staged, method: str, other: Staged) -> Staged:
    """Stage one special method of an operator, which may give NotImplemented."""
    if is_numpy(holder):
        if name == "mul" and not isinstance(holder, Array) and _only_repeats(other):
            return NotImplemented
        if is_users_object(other):
            return numpy_operator(name, holder, method, other, binary)
    inherited = class_member(type(holder), method)
    if method == "__ne__" and inherited in (object.__ne__, StandIn.__ne__):
        equal = try_method(holder, "__eq__", other)
        return each(equal, lambda one: one if one is NotImplemented else negate(one))
    result = try_method(holder, method, other)
    if result is NotImplemented and isinstance(other, Number) and is_bitwise(type(holder), method):
        return operate_on_flags(holder, method, other) if other.dtype.kind in "bi" else result
    if isinstance(holder, (int, float)) and isinstance(other, Number) and _is_hidden(inherited):
        return python(inherited, holder, constant(other, f"{class_name(holder)}.{method}"))
    return result


def _is_hidden(member: Staged) -> bool:
    return isinstance(member, FunctionType) and is_foreign(member)


def _only_repeats(value: Staged) -> bool:
    is_repeatable = issubclass(class_of(value), (list, tuple, str))
    return is_repeatable and not any(special_method(value, m) for m in ("__mul__", "__rmul__"))


def _builtin_binary(name: str, a: Staged, b: Staged, in_place: bool) -> Staged:
    for value in (a, b):
        if isinstance(value, Opaque):
            refuse(*value.refusal)
    if name == "mod" and isinstance(a, str) and issubclass(class_of(b), dict):
        return upcalls.percent_format(a, b)
    if name == "add" and in_place and is_list(a) and not is_numpy(b):
        extend(a, b)
        return a
    a, b = map(bare, (a, b))
    if isinstance(a, Derived) or isinstance(b, Derived):
        return binary(
            name, contents_of(a), contents_of(b), in_place=in_place and a is contents_of(a)
        )
    if name == "mul" and str in (class_of(a), class_of(b)):
        a, b = with_plain_indices((a, b))
    if name == "mul" and (is_sequence(a) or is_sequence(b)):
        if in_place and is_list(a):
            upcalls.sequences.repeat_in_place(a, b)
            return a
        return upcalls.sequences.repeat(*((a, b) if is_sequence(a) else (b, a)))
    if any(map(is_numpy, (a, b))) and any(map(is_sequence, (a, b))):
        return binary(name, *(call(np.asarray, x) if is_sequence(x) else x for x in (a, b)))
    if name in ("add", "eq", "ne") and any(map(objects.takes_tuples, (a, b))):
        a, b = (lists.new_list(x) if isinstance(x, tuple) else x for x in (a, b))
    if is_sequence(a) and is_sequence(b) and is_list(a) == is_list(b):
        if name == "add":
            return objects.like_any(upcalls.sequences.concatenate(a, b), a, b)
        if name in COMPARISONS:
            return upcalls.sequences.compare(name, a, b)
    if class_of(a) in _SETS and class_of(b) in _SETS and name in _SET_METHODS:
        return _of_sets(name, a, b, in_place and class_of(a) is set)
    if name in ("eq", "ne"):
        return _equal(a, b) if name == "eq" else _opposite(_equal(a, b))
    if class_of(a) is class_of(b) is dict and name == "or":
        merged = a if in_place else call(dict, a)
        call(dict.update, merged, b)
        return merged
    if name == "mod" and isinstance(a, str):
        return upcalls.percent_format(a, fixed_length(b))
    if name in COMPARISONS and _generates(a, b, "order"):
        return binary(name, _compared_fields(a), _compared_fields(b))
    refuse_foreign(a, b)
    if is_static((a, b)) and not any(map(is_plain_instance, (a, b))):
        apply = divmod if name == "divmod" else getattr(operator, f"__{'i' * in_place}{name}__")
        result = python(apply, a, b)
        return current().record(result, current().site()).held if type(result) is set else result
    if name == "mul" and str in (class_of(a), class_of(b)) and any(map(is_integer, (a, b))):
        return binary(name, constant(a, "repeating text"), constant(b, "repeating text"))
    if not all(map(_has_only_known_operators, (a, b))):
        refuse(
            f"eddy cannot compile {name} of {class_name(a)} and {class_name(b)}",
            "use numbers or lists",
        )
    if class_of(a) is class_of(b) is str or (name == "mod" and class_of(a) is str):
        refuse("eddy cannot do this with text that holds run-time values", "use an f-string")
    raise TypeError(
        f"unsupported operand types for {name}: '{class_name(a)}' and '{class_name(b)}'"
    )


def _opposite(equal: Staged) -> Staged:
    return ~equal if isinstance(equal, np.bool_) else negate(equal)


def _has_only_known_operators(value: Staged) -> bool:
    if isinstance(value, StandIn):
        cls = value.python_type
        return isinstance(value, Tensor) or cls in _KNOWN or cls.__module__.startswith("eddy.")
    is_known = type(value) in _KNOWN or isinstance(value, (tuple, enum.Enum, np.generic))
    return is_known or is_plain_instance(value) or callable(value)


def _of_sets(name: str, a: Staged, b: Staged, in_place: bool) -> Staged:
    method = _SET_METHODS[name]
    if in_place:
        call(get_attribute(a, "update" if name == "or" else f"{method}_update"), b)
        return a
    result = call(get_attribute(a, method), b)
    return result & (call(len, a) != call(len, b)) if name in ("lt", "gt") else result


def _generates(a: Staged, b: Staged, option: str) -> bool:
    """Tell whether two objects are of one dataclass that has an option."""
    options = getattr(type(a), "__dataclass_params__", None)
    return type(a) is type(b) and getattr(options, option, False)


def _compared_fields(holder: Staged) -> tuple[Staged, ...]:
    return tuple(get_attribute(holder, f.name) for f in dataclasses.fields(holder) if f.compare)


def _equal(a: Staged, b: Staged) -> Staged:
    if _generates(a, b, "eq"):
        return binary("eq", _compared_fields(a), _compared_fields(b))
    refuse_foreign(*(value for value in (a, b) if a is not None and b is not None))
    if isinstance(a, Array) or isinstance(b, Array):
        other = class_name(b if isinstance(a, Array) else a)
        if class_member(class_of(b if isinstance(a, Array) else a), "__array_ufunc__") is not None:
            refuse(f"an array is compared with a {other}", "test with `is`, or use numbers")
    if type(a) in DICTS and type(b) in DICTS:
        objects.touch(a)
        objects.touch(b)
        order = set if dict in (type(a), type(b)) else list
        return order(a) == order(b) and binary("eq", tuple(a.values()), tuple(b[key] for key in a))
    if any(is_plain_instance(value) and not isinstance(value, StandIn) for value in (a, b)):
        return is_same(a, b)
    if is_static((a, b)):
        return python(operator.eq, a, b)
    if class_of(a) is class_of(b) or not all(map(_has_only_known_operators, (a, b))):
        refuse(f"eddy cannot compare these {class_name(a)} values at run time", "compare numbers")
    return np.False_ if any(map(is_numpy, (a, b))) and str in map(class_of, (a, b)) else False


def unary(name: str, value: Staged) -> Staged:
    if isinstance(value, Choice):
        return each(value, lambda one: unary(name, one))
    if (result := try_method(value, f"__{name}__")) is not NotImplemented:
        return result
    refuse_foreign(value)
    if isinstance(value, StandIn) and defines(value, f"__{name}__"):
        refuse(f"eddy cannot compile {name} of this {class_name(value)}", "use numbers or arrays")
    if isinstance(value, StandIn):
        raise TypeError(f"bad operand type for {name}: '{class_name(value)}'")
    return python(getattr(operator, name), value)


def is_same(a: Staged, b: Staged) -> Condition:
    """Stage `a is b`."""
    if isinstance(b, Choice) and not isinstance(a, Choice):
        a, b = b, a
    if isinstance(a, Choice):
        if b is None:
            return matches(a, lambda one: one is None)
        return each(a, lambda one: is_same(one, b))
    if a is b:
        objects.require_one_class(a)
        return True
    if class_of(a) is not class_of(b):
        return False
    if isinstance(a, Opaque) or isinstance(b, Opaque):
        current().capture.compares_identity = True
        return False
    if isinstance(a, Array) and isinstance(b, Array):
        return is_same_array(a, b)
    current().capture.compares_identity = True
    if isinstance(a, Namespace) and isinstance(b, Namespace):
        return is_same(a.holder, b.holder)
    if any(isinstance(one, Namespace) for one in (a, b)):
        if any(map(current().capture.is_outer, (a, b))):
            refuse("`is` on a __dict__ and a dict from outside", "compare the objects themselves")
        return False
    if issubclass(class_of(a), tuple) and not isinstance(a, Derived):
        return _is_same_tuple(a, b)
    if isinstance(a, Derived) and isinstance(b, Derived) and a.state and b.state:
        return is_same(storage_of(a), storage_of(b))
    if isinstance(a, List) and isinstance(b, List):
        if a.list_type.find() is not b.list_type.find():
            return False
        return as_number(emit("same", a.columns[0], b.columns[0]), BOOL)
    if isinstance(a, Composite) and isinstance(b, Composite):
        first, second = a.identity(), b.identity()
        if first is not None and second is not None:
            return is_same(first, second)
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
    return current().capture.are_one(a, b)


def _is_same_tuple(a: Staged, b: Staged) -> Condition:
    """A join copies a tuple, so only a difference between two can show that they are not one."""
    stage = current()
    if stage.capture.are_one(a, b):
        return True
    is_copy = any(id(one) in stage.joined_tuples for one in (a, b))
    if isinstance(a, Composite) or isinstance(b, Composite):
        is_copy = any(stage.capture.tuple_step(one) is None for one in (a, b))
    elif len(a) != len(b):
        return False
    if is_copy:
        cause = "`is` on equal tuples, of which run-time control flow chose one"
        refuse_unless(negate(binary("eq", a, b)), cause, "use ==, or keep a flag")
    return False


def _own_list(value: Staged) -> List | None:
    """Return the run-time list that gives a table, a deque or a boxed instance its identity."""
    if not (isinstance(value, Composite) or (is_mutable(value) and is_plain_instance(value))):
        return None
    first = next(iter(take_apart(value)[1]), None)
    if isinstance(first, lists.Box):
        return first.items
    return first if isinstance(first, List) and isinstance(value, Composite) else None


def apply(name: str, a: Staged, b: Staged, *, in_place: bool = False) -> Staged:
    """As `binary`, but once for all alternatives of a number where that gives the same."""
    operate = functools.partial(binary, name, in_place=in_place)
    return promotion.binary(operate, name, a, b)
