"""A hash table on run-time lists. Entries stay in the order of their insertion."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable
from typing import Any, NamedTuple

from eddy.staging import lists
from eddy.staging.builtins.common import compute, refuse_unless
from eddy.staging.calls import translated
from eddy.staging.control import each
from eddy.staging.iteration import Variable, fixed_length, for_each, is_run_time_tuple
from eddy.staging.joins import Join
from eddy.staging.stage import NeedsConstant, Site, refuse
from eddy.staging.standins import (
    INT,
    NUMBER_TYPES,
    StandIn,
    as_tensor,
    class_of,
    emit,
    type_of,
)
from eddy.staging.subscripts import dict_key

_NONE, _DELETED = -1, -2  # links
_GOLDEN = -0x61C8864680B583EB  # 2^64 over the golden ratio, which spreads regular keys


class Entries(NamedTuple):
    keys: Any
    values: Any
    links: Any  # for each entry, the next in its bucket
    buckets: Any  # the first entry of each; their number is a power of two
    deleted: Any  # one item: how many entries are


def new_entries(site: Site) -> Entries:
    firsts = ((), (), (), (_NONE,), (0,))
    return Entries._make(
        lists.new_run_time_list(items, (site, name))
        for name, items in zip(Entries._fields, firsts, strict=True)
    )


def _hash(key: Any) -> Any:
    """Equal keys hash alike. Those that are no numbers are few, and share a bucket."""
    with contextlib.suppress(NeedsConstant):  # a tuple of constant length is faster
        key = fixed_length(key)
    if isinstance(key, tuple) or is_run_time_tuple(key):
        mixed = Variable(0)

        def mix(part: Any) -> None:
            mixed.set(compute("add", compute("multiply", mixed.value, _GOLDEN), each(part, _hash)))

        for_each(key, mix)
        return mixed.value
    type = type_of(int(key) if isinstance(key, int) else key)
    if type is None or type.rank:
        if isinstance(key, StandIn) and issubclass(class_of(key), Hashable):
            refuse(f"eddy cannot use this {class_of(key).__name__} as a key", "use numbers")
        dict_key(key)
        return 0
    whole = emit("cast", as_tensor(key), type=NUMBER_TYPES[int])
    if type.dtype.kind != "f":
        return whole
    refuse_unless(emit("equal", key, key), "a key is NaN, which only equals itself", "skip it")
    fraction = emit("multiply", emit("fmod", key, 1.0), 2.0**40)
    return compute("add", whole, emit("cast", fraction, type=NUMBER_TYPES[int]))


def _bucket(buckets: Any, key: Any) -> Any:
    spread = compute("multiply", each(key, _hash, Join.PATHS), _GOLDEN)
    assert spread.dtype == INT
    return compute("right_shift", spread, 32) & (lists.length(buckets) - 1)


@translated
def count(entries: Entries) -> Any:
    return len(entries.keys) - entries.deleted[0]


@translated
def find(entries: Entries, key: Any) -> Any:
    """Return the position of a key's entry, or a negative number."""
    at = entries.buckets[_bucket(entries.buckets, key)]
    while at >= 0 and not entries.keys[at] == key:  # noqa: SIM201
        at = entries.links[at]
    return at


# So that a key reaches them as it is.
_bucket.takes_choices = find.takes_choices = True  # type: ignore[attr-defined]


@translated
def put(entries: Entries, key: Any, value: Any) -> None:
    at = find(entries, key)
    if at >= 0:
        entries.values[at] = value
        return
    if len(entries.keys) == len(entries.buckets):
        _rebuild(entries, grows=2 * count(entries) > len(entries.buckets))
    bucket = _bucket(entries.buckets, key)
    entries.links.append(entries.buckets[bucket])
    entries.buckets[bucket] = len(entries.keys)
    entries.keys.append(key)
    entries.values.append(value)


@translated
def remove(entries: Entries, at: Any) -> None:
    bucket = _bucket(entries.buckets, entries.keys[at])
    before = entries.buckets[bucket]
    if before == at:
        entries.buckets[bucket] = entries.links[at]
    else:
        while entries.links[before] != at:
            before = entries.links[before]
        entries.links[before] = entries.links[at]
    entries.links[at] = _DELETED
    entries.deleted[0] += 1
    while entries.links and entries.links[-1] == _DELETED:  # so that the last entry is alive
        _drop_last(entries)


@translated
def _drop_last(entries: Entries) -> None:
    entries.keys.pop()
    entries.values.pop()
    entries.links.pop()
    entries.deleted[0] -= 1


@translated
def close_gaps(entries: Entries) -> None:
    if entries.deleted[0]:
        _rebuild(entries, grows=False)


@translated
def _rebuild(entries: Entries, grows: Any) -> None:
    keys, values, links, buckets, deleted = entries
    for _ in range(len(buckets) * grows):
        buckets.append(_NONE)
    for bucket in range(len(buckets)):
        buckets[bucket] = _NONE
    kept = 0
    for at in range(len(keys)):
        if links[at] != _DELETED:
            keys[kept], values[kept] = keys[at], values[at]
            bucket = _bucket(buckets, keys[kept])
            links[kept], buckets[bucket] = buckets[bucket], kept
            kept += 1
    while deleted[0]:
        _drop_last(entries)


def alive(entries: Entries) -> list[tuple[Any, Any]]:
    """Return the pairs of a table that a run has given back."""
    rows = zip(entries.keys, entries.values, entries.links, strict=True)
    return [(key, value) for key, value, link in rows if link != _DELETED]
