"""Subscripts and `in`, on anything that staged code holds."""

from __future__ import annotations

import functools
import operator
from collections import deque
from types import MethodType

import numpy as np

from eddy.staging.core import lists, objects, promotion
from eddy.staging.core.control import bound, branch, constant, each, matches, refuse_unless, truth
from eddy.staging.core.iteration import Range, fixed_length, is_run_time_tuple
from eddy.staging.core.proxies import bare
from eddy.staging.core.stage import UNBOUND, Location, current, python, refuse
from eddy.staging.core.standins import (
    DICTS,
    Array,
    Choice,
    List,
    Number,
    Opaque,
    Scalar,
    class_of,
    is_static,
    leaves,
)
from eddy.staging.core.types import Condition, Staged
from eddy.staging.core.upcalls import upcalls
from eddy.staging.model.attributes import get_attribute, special_method
from eddy.staging.model.calls import call
from eddy.staging.model.operators import binary
from eddy.staging.model.packages import is_foreign
from eddy.staging.model.protocols import (
    PLAIN,
    class_name,
    hashed,
    is_list,
    is_numpy,
    is_sequence,
    try_method,
    with_plain_indices,
)
from eddy.staging.model.searching import fails, same_key, search

_INDEXED = (list, tuple, str, bytes, range, deque)


def contains(container: Staged, item: Staged) -> Staged:
    if isinstance(container, Choice):
        return each(container, lambda one: contains(one, item))
    if (result := try_method(container, "__contains__", item)) is not NotImplemented:
        return truth(result)
    if isinstance(container, Array):
        return truth(call(np.any, binary("eq", container, item)))
    if isinstance(item, Choice):
        return each(item, lambda one: contains(container, one))
    if isinstance(container, (str, bytes)):
        return python(operator.contains, container, constant(item, "searching text"))
    if isinstance(container, (dict, set, frozenset)) and is_static(hashed(item)):
        objects.touch(container, by_key=True)
        if isinstance(container, dict):
            return matches(container.get(dict_key(item), UNBOUND), lambda one: one is not UNBOUND)
        return python(operator.contains, container, dict_key(item))
    current().capture.needs_data(container)
    return upcalls.sequences.contains(bare(container), item)


def _is_run_time_key(key: Staged) -> bool:
    return any(
        isinstance(leaf, (Number, Scalar, Choice)) or is_run_time_tuple(leaf)
        for leaf in leaves(hashed(key))
    )


def dict_key(key: Staged) -> Staged:
    """Return a key of a dict or a member of a set, which has to be a constant."""
    if isinstance(key := fixed_length(key), tuple):
        return tuple.__new__(type(key), map(dict_key, key))
    if isinstance(key, (Array, List)):
        raise TypeError(f"unhashable type: '{class_name(key)}'")
    if special_method(key, "__hash__"):
        refuse("a key has a __hash__ of its own", "use a string, a number or a tuple")
    python(hash, key := constant(key, "a key"))
    current().capture.require_same(key)
    return key


def _look_up(table: dict[Staged, Staged], key: Staged) -> Staged:
    current().capture.needs_data(table)
    objects.share_list_types(table.values())
    is_key = functools.partial(same_key, key)
    return search(tuple(table), is_key, table.__getitem__, fails(KeyError, key))


def _as_array_index(key: Staged) -> Staged:
    is_other = isinstance(key, Opaque) or special_method(key, "__array__") is not None
    return call(np.asarray, key) if is_other else key


def _as_subscript(holder: Staged, key: Staged) -> Staged:
    if is_numpy(holder):
        key = tuple(map(_as_array_index, key)) if type(key) is tuple else _as_array_index(key)
    takes_indices = is_numpy(holder) or issubclass(class_of(holder), _INDEXED)
    return with_plain_indices(promotion.as_numpys(key)) if takes_indices else key


def get_item(holder: Staged, key: Staged) -> Staged:
    if isinstance(holder, Choice):
        return each(holder, lambda one: get_item(one, key))
    key = _as_subscript(holder, key)
    if isinstance(key, Choice):
        return each(key, lambda one: get_item(holder, one))
    if type(holder) is Array or (is_numpy(holder) and not isinstance(holder, Array)):
        return call(np.ndarray.__getitem__, call(np.asarray, holder), key)
    if (result := try_method(holder, "__getitem__", key)) is not NotImplemented:
        return result
    if isinstance(holder, type) and not is_foreign(holder):
        member = current().capture.member(holder, "__class_getitem__")
        if isinstance(member, classmethod) and not is_foreign(member.__func__):
            return call(get_attribute(holder, "__class_getitem__"), key)
    if is_sequence(holder):
        is_slice = isinstance(key, slice)
        return upcalls.sequences.get_slice(holder, key) if is_slice else lists.get(holder, key)
    if isinstance(holder, (range, Range)):
        return upcalls.sequences.range_item(holder, key)
    if type(holder) in DICTS:
        objects.touch(holder, by_key=not _is_run_time_key(key))
        if _is_run_time_key(key):
            return _look_up(holder, key)
        return bound(python(operator.getitem, holder, key := dict_key(key)), KeyError, repr(key))
    if isinstance(holder, PLAIN):
        bounds = (key.start, key.stop, key.step) if isinstance(key, slice) else None
        key = slice(*map(constant, bounds)) if bounds else constant(key, "an index into text")
        return python(operator.getitem, holder, key)
    return call(_subscript_method(holder, "__getitem__"), key)


def _subscript_method(holder: Staged, name: str) -> Staged:
    cls = class_of(holder)
    if not hasattr(cls, name):
        raise TypeError(f"'{cls.__name__}' object does not support this use of a subscript")
    return MethodType(getattr(cls, name), holder)


def set_item(holder: Staged, key: Staged, value: Staged) -> None:
    if isinstance(holder, Choice):
        each(holder, lambda one: set_item(one, key, value))
    elif isinstance(key := _as_subscript(holder, key), Choice):
        each(key, lambda one: set_item(holder, one, value))
    elif is_list(holder):
        (upcalls.sequences.set_slice if isinstance(key, slice) else lists.put)(holder, key, value)
    elif type(holder) in DICTS:
        if _is_run_time_key(key):
            _store_under_run_time_key(holder, key, value)
            return
        objects.will_change(holder)
        if isinstance(old := holder.get(dict_key(key)), Choice) and objects.may_be_absent(old):
            objects.require_keys(holder)  # since the key's place in the order would be unknown
        if value is not UNBOUND and current().capture.is_outer(holder):
            _keep_order(holder, dict_key(key))
        current().store(Location(holder, key := dict_key(key), is_item=True), value)
        current().capture.note_change(holder, *[key] * (value is not UNBOUND))
    elif isinstance(holder, Array):
        call(np.ndarray.__setitem__, holder, key, promotion.converted(value, holder.dtype))
    elif try_method(holder, "__setitem__", key, value) is NotImplemented:
        call(_subscript_method(holder, "__setitem__"), key, value)


def _keep_order(table: dict[Staged, Staged], key: Staged) -> None:
    """An outer dict that lacks a key gets it at its end, wherever its mirror has it."""

    def is_absent(value: Staged) -> Condition:
        return matches(value, lambda one: one is UNBOUND)

    if (is_new := is_absent(table.get(key, UNBOUND))) is False:
        return
    stage, capture = current(), current().capture
    later = list(table.values())[list(table).index(key) + 1 :] if key in table else []
    stage.record(table).has_unsure_order |= bool(later)

    def gain() -> None:
        if capture.commit_log:
            capture.commit_log.note_gain(table, key)
            return
        for value in later:
            cause = "a dict that is older than the call gains keys in an order that depends on data"
            refuse_unless(is_absent(value), cause, "give it all its keys beforehand")

    branch(is_new, gain, lambda: None)


def _store_under_run_time_key(table: dict[Staged, Staged], key: Staged, value: Staged) -> None:
    """A dict that is older than the call keeps constant keys, so the key has to be one of them."""
    if not current().record(table).is_outer:
        objects.needs_table(table, "a dict's key depends on run-time data")
    current().capture.needs_data(table, always=True)
    objects.touch(table)
    cause = "a dict that is older than the call gets a new key that depends on run-time data"
    search(
        tuple(table),
        functools.partial(same_key, key),
        lambda known: set_item(table, known, value),
        lambda: refuse_unless(False, cause, "work on a copy made in the function"),
    )


def delete_item(holder: Staged, key: Staged) -> None:
    if isinstance(holder, Choice):
        each(holder, lambda one: delete_item(one, key))
    elif is_list(holder):
        (upcalls.sequences.del_slice if isinstance(key, slice) else lists.pop)(
            holder, _as_subscript(holder, key)
        )
    elif type(holder) in DICTS:
        if _is_run_time_key(key) or not current().is_local(holder):
            objects.needs_table(holder, "a dict loses a key, depending on run-time data")
        get_item(holder, key)
        set_item(holder, key, UNBOUND)
    elif isinstance(holder, Array):
        raise ValueError("cannot delete array elements")
    elif try_method(holder, "__delitem__", key) is NotImplemented:
        call(_subscript_method(holder, "__delitem__"), key)
