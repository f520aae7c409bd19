"""The constructors and methods of dict and its kin, whether their keys are constants or not."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict

from eddy.staging.builtins import hashing, namespaces
from eddy.staging.builtins.common import ABSENT, on_each, require
from eddy.staging.builtins.tables import Dict, View, empty, new_table
from eddy.staging.core import lists, objects
from eddy.staging.core.control import branch, constant, each, select, truth
from eddy.staging.core.iteration import for_each, unpack
from eddy.staging.core.proxies import Derived, Namespace, contents_of
from eddy.staging.core.stage import UNBOUND, class_member, current, refuse
from eddy.staging.core.standins import class_of
from eddy.staging.core.types import Staged
from eddy.staging.model import operations
from eddy.staging.model.attributes import special_method
from eddy.staging.model.calls import call, implements, translated
from eddy.staging.model.searching import fails


def _methods(name: str) -> list[Staged]:
    return [getattr(dict, name), getattr(OrderedDict, name)]


@implements(dict, dict.copy, takes_choices=True)
def make_dict(source: Staged = (), /, **named: Staged) -> Staged:
    stage = current()
    site = stage.site()
    made = new_table(dict, site) if lists.is_table(site) else stage.record({}, site).held
    _update(made, source, **named)
    return made


@implements(OrderedDict, OrderedDict.copy, takes_choices=True)
def _ordered_dict(source: Staged = (), /, **named: Staged) -> Staged:
    made = new_table(OrderedDict, current().site())
    _update(made, source, **named)
    return made


@implements(defaultdict, takes_choices=True)
def _default_dict(factory: Staged = None, source: Staged = (), /, **named: Staged) -> Staged:
    if factory is not None and not callable(factory):
        raise TypeError("first argument must be callable or None")
    made = new_table(defaultdict, current().site(), factory)
    _update(made, source, **named)
    return made


@on_each(defaultdict.copy)
def _copy_default_dict(mapping: Staged, /) -> Staged:
    return _default_dict(mapping.factory, mapping)


@implements(Counter, Counter.copy, takes_choices=True)
def _counter(source: Staged = None, /, **named: Staged) -> Staged:
    made = new_table(Counter, current().site())
    _count(made, source, named, 1)
    return made


@translated
def _count(counter: Staged, source: Staged, named: Staged, sign: int) -> None:
    for counts in (source, named):
        if isinstance(counts, dict):
            is_copied = sign > 0 and not counter
            for key, count in counts.items():
                if is_copied:
                    counter[key] = count
                else:
                    counter[key] = counter[key] + count if sign > 0 else counter[key] - count
        elif counts is not None:
            for key in counts:
                counter[key] += sign


@on_each(Counter.update)
def _count_more(counter: Staged, source: Staged = None, /, **named: Staged) -> None:
    _count(counter, source, named, 1)


@on_each(Counter.subtract)
def _count_fewer(counter: Staged, source: Staged = None, /, **named: Staged) -> None:
    _count(counter, source, named, -1)


@implements(Counter.most_common, takes_choices=True)
@translated
def _most_common(counter: Staged, n: Staged = None) -> Staged:
    ranked = sorted(counter.items(), key=lambda pair: pair[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


@implements(Counter.total, takes_choices=True)
def _total(counter: Staged) -> Staged:
    return call(sum, View(counter, "values"))


@implements(dict.fromkeys, takes_choices=True)
def _from_keys(keys: Staged, value: Staged = None, /) -> Staged:
    made = make_dict()
    for_each(keys, lambda key: operations.setitem(made, key, value))
    return made


@on_each(*_methods("update"))
def _update(target: Staged, source: Staged = (), /, **named: Staged) -> None:
    def store_all(known: Staged) -> None:
        is_dict = issubclass(class_of(known), dict)
        if not is_dict and class_member(class_of(known), "keys") is not UNBOUND:
            keys = call(operations.getattr(known, "keys"))
            for_each(
                keys, lambda key: operations.setitem(target, key, operations.getitem(known, key))
            )
            return
        pairs = _view(known, "items") if is_dict else known
        for_each(pairs, lambda pair: operations.setitem(target, *unpack(pair, 2)))

    each(source, store_all)
    store_all(named)


def _view(mapping: Staged, kind: str) -> Staged:
    if isinstance(mapping, Derived) and special_method(mapping, "__iter__"):
        refuse(f"eddy cannot copy from this {mapping.cls.__name__}", "pass its .items()")
    if isinstance(mapping, Namespace) and kind == "keys":
        return namespaces.KeysOf(mapping)
    mapping = mapping.snapshot() if isinstance(mapping, Namespace) else contents_of(mapping)
    if isinstance(mapping, Dict):
        return View(mapping, kind)
    objects.touch(mapping)
    return getattr(mapping, kind)()


for _kind in ("keys", "values", "items"):
    on_each(*_methods(_kind))(lambda mapping, /, *, _kind=_kind: _view(mapping, _kind))


@on_each(dict.get)
def _get(mapping: Staged, key: Staged, default: Staged = None, /) -> Staged:
    if isinstance(mapping, Dict):
        return mapping.at_key(
            key, lambda at: lists.get(mapping.entries.values, at), lambda: default
        )
    return branch(
        operations.in_(key, mapping), lambda: operations.getitem(mapping, key), lambda: default
    )


@on_each(*_methods("setdefault"))
def _set_default(mapping: Staged, key: Staged, default: Staged = None, /) -> Staged:
    branch(
        operations.in_(key, mapping),
        lambda: None,
        lambda: operations.setitem(mapping, key, default),
    )
    return operations.getitem(mapping, key)


@on_each(*_methods("pop"))
def _pop(mapping: Staged, key: Staged, default: Staged = ABSENT, /) -> Staged:
    def take() -> Staged:
        value = operations.getitem(mapping, key)
        operations.delitem(mapping, key)
        return value

    otherwise = fails(KeyError, key) if default is ABSENT else lambda: default
    if isinstance(mapping, Dict):
        return mapping.take(key, otherwise)
    return branch(operations.in_(key, mapping), take, otherwise)


def _pop_end(mapping: Staged, last: Staged) -> Staged:
    require(truth(mapping), KeyError, "dictionary is empty")
    if isinstance(mapping, Dict):
        return mapping.take_at(select(last, lists.length(mapping.entries.keys) - 1, 0))
    key = tuple(mapping)[-1 if constant(truth(last), "which end to take") else 0]
    return key, _pop(mapping, key)


on_each(dict.popitem)(lambda mapping, /: _pop_end(mapping, True))
on_each(OrderedDict.popitem)(lambda mapping, /, last=True: _pop_end(mapping, last))


@on_each(OrderedDict.move_to_end)
def _move_to_end(mapping: Staged, /, key: Staged, last: Staged = True) -> None:
    if isinstance(mapping, Dict):
        entries = mapping.entries
        mapping.at_key(key, lambda at: hashing.move_to_end(entries, at, last), fails(KeyError, key))
        return
    operations.setitem(mapping, key, _pop(mapping, key))
    if not constant(truth(last), "which end to move to"):
        for other in list(mapping)[:-1]:
            operations.setitem(mapping, other, _pop(mapping, other))


@on_each(*_methods("clear"))
def _clear(mapping: Staged, /) -> None:
    if isinstance(mapping, Dict):
        empty(mapping)
    else:
        for key in list(mapping.snapshot() if isinstance(mapping, Namespace) else mapping):
            operations.delitem(mapping, key)
