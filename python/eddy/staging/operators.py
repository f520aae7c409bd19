"""Python's operators and subscripts on anything that staged code holds."""

from __future__ import annotations

import abc
import dataclasses
import enum
import functools
import operator
import typing
from types import MethodType, NoneType
from typing import Any

import numpy as np

from eddy.staging import lists, objects
from eddy.staging.arithmetic import COMPARISONS
from eddy.staging.attributes import get_attribute, special_method
from eddy.staging.calls import call, is_foreign
from eddy.staging.control import bound, constant, each, matches, negate, truth
from eddy.staging.iteration import Generator, Range, Walk, extend, fixed_length
from eddy.staging.patterns import is_mutable, is_plain_instance, take_apart
from eddy.staging.stage import UNBOUND, Location, class_member, current, python, refuse
from eddy.staging.standins import (
    BOOL,
    DICTS,
    Array,
    Choice,
    Composite,
    List,
    Number,
    Scalar,
    StandIn,
    Tensor,
    as_number,
    class_of,
    emit,
    is_static,
    leaves,
    type_of,
)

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
_INERT_BASES = (object, abc.ABC, typing.Generic)
_PLAIN = (str, bytes, int, float, complex, range, frozenset, set, np.generic, np.dtype, type)


def _sequences() -> Any:
    from eddy.staging.builtins import sequences

    return sequences


def _is_list(value: Any) -> bool:
    return isinstance(value, List) or type(value) is list


def _is_sequence(value: Any) -> bool:
    return _is_list(value) or isinstance(value, tuple)


def _is_numpy(value: Any) -> bool:
    return isinstance(value, (Array, Scalar, np.generic))


def _name(value: Any) -> str:
    return class_of(value).__name__


def _try_method(holder: Any, name: str, *args: Any) -> Any:
    """Call a special method of a stand-in or of the user's class; NotImplemented without one."""
    if isinstance(holder, StandIn):
        found = class_member(type(holder), name)
        is_own = found is not class_member(StandIn, name)
        return found(holder, *args) if is_own else NotImplemented
    method = special_method(holder, name)
    return NotImplemented if method is None else call(method, *args)


def binary(name: str, a: Any, b: Any, *, in_place: bool = False) -> Any:
    """Stage an operator, by the name of its special method: `add`, `lt`."""
    if isinstance(a, Choice):
        return each(a, lambda one: binary(name, one, b, in_place=in_place))
    if isinstance(b, Choice):
        return each(b, lambda one: binary(name, a, one, in_place=in_place))
    attempts = [(a, f"__{name}__", b), (b, f"__{_REFLECTED.get(name, 'r' + name)}__", a)]
    if in_place and _is_list(a) and name == "add":
        extend(a, b)
        return a
    if type(a) is not type(b) and isinstance(b, type(a)) and is_plain_instance(b):
        attempts.reverse()
    repeats = name == "mul" and any(map(_is_sequence, (a, b))) and Array not in (type(a), type(b))
    for holder, method, other in [(a, f"__i{name}__", b)] * in_place + attempts:
        if repeats and isinstance(holder, Tensor):
            continue
        if (result := _try_method(holder, method, other)) is not NotImplemented:
            return result
    return _builtin_binary(name, a, b, in_place)


def _builtin_binary(name: str, a: Any, b: Any, in_place: bool) -> Any:
    if name == "mul" and (_is_sequence(a) or _is_sequence(b)):
        if in_place and _is_list(a):
            _sequences().repeat_in_place(a, b)
            return a
        return _sequences().repeat(*((a, b) if _is_sequence(a) else (b, a)))
    if any(map(_is_numpy, (a, b))) and any(map(_is_sequence, (a, b))):
        return binary(name, *(call(np.asarray, x) if _is_sequence(x) else x for x in (a, b)))
    if _is_sequence(a) and _is_sequence(b) and _is_list(a) == _is_list(b):
        if name == "add":
            return _sequences().concatenate(a, b)
        if name in COMPARISONS:
            return _sequences().compare(name, a, b)
    if _name(a) in _SETS and _name(b) in _SETS and name in _SET_METHODS:
        return _of_sets(name, a, b, in_place and _name(a) == "set")
    if name in ("eq", "ne"):
        return _equal(a, b) if name == "eq" else negate(binary("eq", a, b))
    if _name(a) == _name(b) == "dict" and name == "or":
        merged = a if in_place else call(dict, a)
        call(dict.update, merged, b)
        return merged
    if name == "mod" and isinstance(a, str):
        from eddy.staging.builtins.strings import percent_format

        return percent_format(a, fixed_length(b))
    if name in COMPARISONS and _generates(a, b, "order"):
        return binary(name, _compared_fields(a), _compared_fields(b))
    _refuse_foreign(a, b)
    if is_static((a, b)) and not any(map(is_plain_instance, (a, b))):
        result = python(getattr(operator, f"__{'i' * in_place}{name}__"), a, b)
        return current().record(result, current().site()).held if type(result) is set else result
    if name == "mul" and {_name(a), _name(b)} == {"str", "int"}:
        return binary(name, constant(a, "repeating text"), constant(b, "repeating text"))
    if not all(map(_has_only_known_operators, (a, b))):
        refuse(f"eddy cannot compile {name} of {_name(a)} and {_name(b)}", "use numbers or lists")
    if _name(a) == _name(b) == "str" or (name == "mod" and _name(a) == "str"):
        refuse("eddy cannot do this with text that holds run-time values", "use an f-string")
    raise TypeError(f"unsupported operand types for {name}: '{_name(a)}' and '{_name(b)}'")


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


def _refuse_foreign(*values: Any) -> None:
    """A library's own operators would read its objects behind the back of the guards."""
    for value in values:
        bases = type(value).__mro__ if is_plain_instance(value) else ()
        if any(is_foreign(cls) and cls not in _INERT_BASES for cls in bases):
            refuse(f"eddy cannot compute with a {_name(value)}", "use numbers or arrays")


def _generates(a: Any, b: Any, option: str) -> bool:
    """Tell whether two objects are of one dataclass that has an option."""
    options = getattr(type(a), "__dataclass_params__", None)
    return type(a) is type(b) and getattr(options, option, False)


def _compared_fields(holder: Any) -> tuple[Any, ...]:
    return tuple(get_attribute(holder, f.name) for f in dataclasses.fields(holder) if f.compare)


def _equal(a: Any, b: Any) -> Any:
    if _generates(a, b, "eq"):
        return binary("eq", _compared_fields(a), _compared_fields(b))
    _refuse_foreign(*(value for value in (a, b) if a is not None and b is not None))
    if type(a) in DICTS and type(b) in DICTS:
        objects.touch(a)
        objects.touch(b)
        order = set if dict in (type(a), type(b)) else list
        return order(a) == order(b) and binary("eq", tuple(a.values()), tuple(b[key] for key in a))
    if any(is_plain_instance(value) and not isinstance(value, StandIn) for value in (a, b)):
        return is_same(a, b)
    if is_static((a, b)):
        return python(operator.eq, a, b)
    if _name(a) == _name(b) or not all(map(_has_only_known_operators, (a, b))):
        refuse(f"eddy cannot compare these {_name(a)} values at run time", "compare numbers")
    return False


def unary(name: str, value: Any) -> Any:
    if isinstance(value, Choice):
        return each(value, lambda one: unary(name, one))
    if (result := _try_method(value, f"__{name}__")) is not NotImplemented:
        return result
    _refuse_foreign(value)
    if isinstance(value, StandIn):
        raise TypeError(f"bad operand type for {name}: '{_name(value)}'")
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
        return a.ref == b.ref or (a.type == b.type and as_number(emit("same", a, b), BOOL))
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


def contains(container: Any, item: Any) -> Any:
    if isinstance(container, Choice):
        return each(container, lambda one: contains(one, item))
    if (result := _try_method(container, "__contains__", item)) is not NotImplemented:
        return truth(result)
    if isinstance(container, Array):
        return truth(call(np.any, binary("eq", container, item)))
    if isinstance(item, Choice):
        return each(item, lambda one: contains(container, one))
    if isinstance(container, (str, bytes)):
        return python(operator.contains, container, constant(item, "searching text"))
    if isinstance(container, (dict, set, frozenset)) and is_static(item):
        objects.touch(container, by_key=True)
        if isinstance(container, dict):
            return matches(container.get(dict_key(item), UNBOUND), lambda one: one is not UNBOUND)
        return python(operator.contains, container, dict_key(item))
    return _sequences().contains(container, item)


def _is_run_time_key(key: Any) -> bool:
    return any(isinstance(leaf, (Number, Scalar, Choice)) for leaf in leaves(key))


def dict_key(key: Any) -> Any:
    """Return a key of a dict or a member of a set, which has to be a constant."""
    if isinstance(key := fixed_length(key), tuple):
        return tuple.__new__(type(key), map(dict_key, key))
    if isinstance(key, (Array, List)):
        raise TypeError(f"unhashable type: '{_name(key)}'")
    if special_method(key, "__hash__"):
        refuse("a key has a __hash__ of its own", "use a string, a number or a tuple")
    python(hash, key := constant(key, "a key"))
    return key


def _look_up(table: dict[Any, Any], key: Any) -> Any:
    from eddy.staging.builtins.common import fails, same_item, search

    is_key = functools.partial(same_item, key)
    return search(tuple(table), is_key, table.__getitem__, fails(KeyError, key))


def get_item(holder: Any, key: Any) -> Any:
    if isinstance(holder, Choice):
        return each(holder, lambda one: get_item(one, key))
    if isinstance(key, Choice):
        return each(key, lambda one: get_item(holder, one))
    if _is_numpy(holder):
        return call(np.ndarray.__getitem__, call(np.asarray, holder), key)
    if (result := _try_method(holder, "__getitem__", key)) is not NotImplemented:
        return result
    if _is_sequence(holder):
        is_slice = isinstance(key, slice)
        return _sequences().get_slice(holder, key) if is_slice else lists.get(holder, key)
    if isinstance(holder, (range, Range)):
        return _sequences().range_item(holder, key)
    if type(holder) in DICTS:
        objects.touch(holder, by_key=not _is_run_time_key(key))
        if _is_run_time_key(key):
            return _look_up(holder, key)
        return bound(python(operator.getitem, holder, key := dict_key(key)), KeyError, repr(key))
    if isinstance(holder, _PLAIN):
        bounds = (key.start, key.stop, key.step) if isinstance(key, slice) else None
        key = slice(*map(constant, bounds)) if bounds else constant(key, "an index into text")
        return python(operator.getitem, holder, key)
    return call(_subscript_method(holder, "__getitem__"), key)


def _subscript_method(holder: Any, name: str) -> Any:
    cls = class_of(holder)
    if not hasattr(cls, name):
        raise TypeError(f"'{cls.__name__}' object does not support this use of a subscript")
    return MethodType(getattr(cls, name), holder)


def set_item(holder: Any, key: Any, value: Any) -> None:
    if isinstance(holder, Choice):
        each(holder, lambda one: set_item(one, key, value))
    elif isinstance(key, Choice):
        each(key, lambda one: set_item(holder, one, value))
    elif _is_list(holder):
        (_sequences().set_slice if isinstance(key, slice) else lists.put)(holder, key, value)
    elif type(holder) in DICTS:
        if _is_run_time_key(key):
            _store_under_run_time_key(holder, key, value)
            return
        objects.will_change(holder)
        _keep_order(holder, dict_key(key))
        current().store(Location(holder, key := dict_key(key), is_item=True), value)
        current().capture.note_change(holder, *[key] * (value is not UNBOUND))
    elif isinstance(holder, Array):
        call(np.ndarray.__setitem__, holder, key, value)
    elif _try_method(holder, "__setitem__", key, value) is NotImplemented:
        call(_subscript_method(holder, "__setitem__"), key, value)


def _keep_order(table: dict[Any, Any], key: Any) -> None:
    """Where a key is absent, a store would put it after those that were added since."""
    if objects.may_be_absent(table.get(key)):
        later = list(table.values())[list(table).index(key) + 1 :]
        if not all(map(objects.may_be_absent, later)):
            objects.touch(table)


def _store_under_run_time_key(table: dict[Any, Any], key: Any, value: Any) -> None:
    """A dict that is older than the call keeps constant keys, so the key has to be one of them."""
    from eddy.staging.builtins.common import refuse_unless, same_item, search

    if not current().record(table).is_outer:
        objects.needs_table(table, "a dict's key depends on run-time data")
    objects.touch(table)
    cause = "a dict that is older than the call gets a new key that depends on run-time data"
    search(
        tuple(table),
        functools.partial(same_item, key),
        lambda known: set_item(table, known, value),
        lambda: refuse_unless(False, cause, "work on a copy made in the function"),
    )


def delete_item(holder: Any, key: Any) -> None:
    if isinstance(holder, Choice):
        each(holder, lambda one: delete_item(one, key))
    elif _is_list(holder):
        (_sequences().del_slice if isinstance(key, slice) else lists.pop)(holder, key)
    elif type(holder) in DICTS:
        if _is_run_time_key(key) or not current().is_local(holder):
            objects.needs_table(holder, "a dict loses a key, depending on run-time data")
        get_item(holder, key)
        set_item(holder, key, UNBOUND)
    elif isinstance(holder, Array):
        raise ValueError("cannot delete array elements")
    elif _try_method(holder, "__delitem__", key) is NotImplemented:
        call(_subscript_method(holder, "__delitem__"), key)


def object_truth(value: Any) -> Any:
    """Stage bool() of what is no tensor and no choice."""
    if _is_list(value):
        return truth(lists.length(value))
    if isinstance(value, (Walk, Generator)):
        return True
    if isinstance(value, Range):
        return truth(call(len, value))
    for name in ("__bool__", "__len__"):
        if (result := _try_method(value, name)) is not NotImplemented:
            return truth(result)
    if isinstance(value, StandIn):
        cls = value.python_type
        return bool(value) if hasattr(cls, "__bool__") or hasattr(cls, "__len__") else True
    if hasattr(type(value), "__len__") and not isinstance(value, (*_PLAIN, tuple, dict)):
        return truth(call(len, value))
    if hasattr(type(value), "__bool__"):
        _refuse_foreign(value)
    objects.touch(value)
    return python(bool, value)


def object_iterable(value: Any) -> Any:
    """Return something that iteration.walk knows, for any other iterable."""
    if (result := _try_method(value, "__iter__")) is not NotImplemented and result is not value:
        return result
    if isinstance(value, StandIn) and class_of(value) is str:
        return constant(value, "a loop over text")
    if isinstance(value, type) and hasattr(type(value), "__iter__"):
        return tuple(value)  # type: ignore[arg-type]
    if isinstance(value, Tensor) or not any(hasattr(value, n) for n in ("__iter__", "__getitem__")):
        raise TypeError(f"'{_name(value)}' object is not iterable")
    refuse(
        f"eddy cannot loop over this {_name(value)}",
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
        refuse(f"eddy cannot show a {_name(value)}", "give its class a __repr__")
    pieces = [f"{type(value).__qualname__}("]
    for field in dataclasses.fields(value):
        if field.repr:
            pieces += [", " * (len(pieces) > 1), f"{field.name}="]
            pieces.append(formatted(get_attribute(value, field.name), "r"))
    return concatenated([*pieces, ")"])
