"""A chained hash table on run-time lists. Entries stay in the order of their insertion.

A removed entry leaves a gap, but never at either end. Links hold an entry's position plus an
offset, so the front can grow and shrink without changing them.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable
from typing import NamedTuple

from eddy.staging.builtins.common import compute
from eddy.staging.core import lists
from eddy.staging.core.control import branch, each, refuse_unless
from eddy.staging.core.iteration import Variable, fixed_length, for_each, is_run_time_tuple
from eddy.staging.core.stage import NeedsConstant, current, refuse
from eddy.staging.core.standins import (
    FLOAT,
    NUMBER_TYPES,
    List,
    StandIn,
    as_number,
    as_tensor,
    by_own_method,
    class_of,
    emit,
    type_of,
)
from eddy.staging.core.types import Condition, Integer, Site, Staged
from eddy.staging.model.calls import translated
from eddy.staging.model.protocols import hashed
from eddy.staging.model.subscripts import dict_key

_NONE, _DELETED = -1, -2  # links
_GOLDEN = -0x61C8864680B583EB  # 2^64 over the golden ratio, which spreads regular keys
# Tallies. The cursor is the entry that a loop reached last, and the rank its place among the live.
# The last is 1 for a set that Python too would have filled one item at a time; see set_order.py.
_GAPS, _OFFSET, _CHANGES, _CURSOR, _RANK, _ONE_BY_ONE = range(6)


class Entries(NamedTuple):
    keys: Staged
    values: Staged
    links: Staged  # for each entry, the next in its bucket
    buckets: Staged  # the first entry of each; their number is a power of two
    hashes: Staged
    tallies: Staged


def new_entries(site: Site) -> Entries:
    firsts = ((), (), (), (_NONE,), (), (0, 1 << 62, 0, 0, 0, 0))
    return Entries._make(
        lists.new_run_time_list(items, (site, name))
        for name, items in zip(Entries._fields, firsts, strict=True)
    )


def _is_cheap_to_fix(key: Staged) -> bool:
    """A constant length is not worth the guesses about other lists, or unrolling a while loop."""
    if not (is_run_time_tuple(key) and isinstance(key.items, List)):
        return True
    stage, loops = current(), key.items.list_type.find().loops
    is_costly = stage.is_outdated or any(stage.memory.guessed.values())
    return not is_costly and all(loop.count is not None for loop in loops)


def _hash(key: Staged, is_stored: bool) -> Staged:
    """Numbers hash by their exact values. Other keys are few, and share a bucket."""
    if _is_cheap_to_fix(key):
        with contextlib.suppress(NeedsConstant):  # a tuple of constant length is faster
            key = hashed(fixed_length(key))
    if isinstance(key, tuple) or is_run_time_tuple(key):
        mixed = Variable(0)

        def mix(part: Staged) -> None:
            code = each(part, lambda one: _hash(one, is_stored))
            mixed.set(compute("add", compute("multiply", mixed.value, _GOLDEN), code))

        for_each(key, mix)
        return mixed.value
    if issubclass(class_of(key), int):
        key = by_own_method(key, "__index__") if isinstance(key, StandIn) else int(dict_key(key))
    elif isinstance(key, float):
        key = float(dict_key(key))
    type = type_of(key)
    if type is None or type.rank:
        if isinstance(key, StandIn) and issubclass(class_of(key), Hashable):
            refuse(f"eddy cannot use this {class_of(key).__name__} as a key", "use numbers")
        dict_key(key)
        return 0
    if type.dtype.kind == "c":
        re, im = (_hash(emit(part, key), is_stored) for part in ("real", "imag"))
        return compute("add", re, compute("multiply", im, _GOLDEN))
    if type.dtype.kind != "f":
        return _truncated(key)
    if is_stored:
        refuse_unless(emit("equal", key, key), "a key is NaN, which only equals itself", "skip it")
    return _hash_float(as_number(key, FLOAT))


def _truncated(number: Staged) -> Staged:
    return emit("cast", as_tensor(number), type=NUMBER_TYPES[int])


def _hash_float(x: Staged) -> Staged:
    def of_integer() -> Staged:
        return _truncated(x - (x >= 2.0**63) * 2.0**64)  # as a uint64 wraps

    def of_digits() -> Staged:
        exponent = compute("logb", x)
        digits = _truncated(compute("ldexp", x, 52 - exponent))
        return compute("add", digits, compute("multiply", _truncated(exponent), _GOLDEN))

    is_integer = (compute("floor", x) == x) & (x >= -(2.0**63)) & (x < 2.0**64)
    return branch(is_integer, of_integer, of_digits)


def _code(key: Staged, is_stored: bool = False) -> Staged:
    return each(key, lambda one: _hash(one, is_stored))


def _bucket(buckets: Staged, code: Integer) -> Staged:
    """The high bits choose an offset for the low ones, so that nearby integers never collide."""
    mask = compute("subtract", lists.length(buckets), 1)
    high = compute("bitwise_and", code, compute("invert", mask))
    folded = compute("bitwise_xor", high, compute("right_shift", high, 32))
    spread = compute("right_shift", compute("multiply", folded, _GOLDEN), 32)
    return compute("bitwise_and", compute("add", code, spread), mask)


def _follow(link: Integer, offset: Integer) -> Staged:
    """Return a link's position, which cannot overflow."""
    return compute("subtract", link, offset)


@translated
def count(entries: Entries) -> Staged:
    return len(entries.keys) - entries.tallies[_GAPS]


def changes(entries: Entries) -> Staged:
    """Return a number that grows whenever an entry is removed."""
    return lists.get(entries.tallies, _CHANGES)


def note_filling(entries: Entries, *, one_by_one: bool) -> None:
    lists.put(entries.tallies, _ONE_BY_ONE, int(one_by_one))


def can_be_replayed(entries: Entries) -> Staged:
    return lists.get(entries.tallies, _ONE_BY_ONE) > changes(entries)


def find(entries: Entries, key: Staged) -> Staged:
    """Return the position of a key's entry, or a negative number."""
    return _find(entries, key, _code(key))


def _same_hash(entries: Entries, at: Integer, key: Staged, code: Integer) -> Condition:
    """np.float32(0.1) == 0.1, yet they are two keys. Equal numbers of one type need no test."""
    if (own := type_of(key)) and own == lists.item_type(entries.keys):
        return True
    return lists.get(entries.hashes, at) == code


@translated
def _find(entries: Entries, key: Staged, code: Integer) -> Staged:
    offset = entries.tallies[_OFFSET]
    at = _follow(entries.buckets[_bucket(entries.buckets, code)], offset)
    while at >= 0 and not (_same_hash(entries, at, key, code) and entries.keys[at] == key):
        at = _follow(entries.links[at], offset)
    return at


@translated
def put(entries: Entries, key: Staged, value: Staged) -> None:
    code = _code(key, is_stored=True)
    _make_room(entries, key, value)
    at = _find(entries, key, code)
    if at >= 0:
        entries.values[at] = value
    else:
        _add(entries, key, value, code, last=True)


@translated
def _add(entries: Entries, key: Staged, value: Staged, code: Integer, last: bool) -> None:
    keys, values, links, buckets, hashes, tallies = entries
    if 2 * len(keys) >= len(buckets) or 2 * tallies[_GAPS] > len(keys):
        _rebuild(entries)
    bucket = _bucket(buckets, code)
    if last:
        links.append(buckets[bucket])
        buckets[bucket] = len(keys) + tallies[_OFFSET]
        keys.append(key)
        values.append(value)
        hashes.append(code)
    else:
        tallies[_OFFSET] -= 1
        links.insert(0, buckets[bucket])
        buckets[bucket] = tallies[_OFFSET]
        keys.insert(0, key)
        values.insert(0, value)
        hashes.insert(0, code)


def _make_room(entries: Entries, key: Staged, value: Staged) -> None:
    keys, values, links, _, hashes, _ = entries
    lists.make_room((keys, key), (values, value), (links, 0), (hashes, 0))


# So that a key reaches them as it is.
for _function in (_code, _same_hash, _find, find, _add, _make_room):
    _function.takes_choices = True  # type: ignore[union-attr]


@translated
def move_to_end(entries: Entries, at: Integer, last: bool) -> None:
    if at != (len(entries.keys) - 1 if last else 0):
        key, value, code = entries.keys[at], entries.values[at], entries.hashes[at]
        remove(entries, at)
        _add(entries, key, value, code, last)


@translated
def remove(entries: Entries, at: Integer) -> None:
    _, _, links, buckets, hashes, tallies = entries
    bucket, offset = _bucket(buckets, hashes[at]), tallies[_OFFSET]
    before = buckets[bucket] - offset
    if before == at:
        buckets[bucket] = links[at]
    else:
        while links[before] - offset != at:
            before = links[before] - offset
        links[before] = links[at]
    links[at] = _DELETED
    tallies[_GAPS] += 1
    tallies[_CHANGES] += 1
    while links and links[-1] == _DELETED:
        _drop_gap(entries, -1)
    while links and links[0] == _DELETED:
        _drop_gap(entries, 0)
        tallies[_OFFSET] += 1


@translated
def _drop_gap(entries: Entries, end: int) -> None:
    entries.keys.pop(end)
    entries.values.pop(end)
    entries.links.pop(end)
    entries.hashes.pop(end)
    entries.tallies[_GAPS] -= 1


@translated
def clear(entries: Entries) -> None:
    keys, values, links, buckets, hashes, tallies = entries
    tallies[_CHANGES] += len(keys)
    tallies[_GAPS] = 0
    for column in (keys, values, links, buckets, hashes):
        column.clear()
    buckets.append(_NONE)


@translated
def _rebuild(entries: Entries) -> None:
    """Close the gaps, with buckets for at least four times the entries that are left."""
    keys, values, links, buckets, hashes, tallies = entries
    buckets.clear()
    for _ in range(4 << max(count(entries) - 1, 0).bit_length()):
        buckets.append(_NONE)
    kept = 0
    for at in range(len(keys)):
        if links[at] != _DELETED:
            keys[kept], values[kept], hashes[kept] = keys[at], values[at], hashes[at]
            bucket = _bucket(buckets, hashes[kept])
            links[kept], buckets[bucket] = buckets[bucket], kept + tallies[_OFFSET]
            kept += 1
    while tallies[_GAPS]:
        _drop_gap(entries, -1)


@translated
def rewind(entries: Entries) -> None:
    """Call before `position_of`, and again once the table has changed."""
    entries.tallies[_CURSOR] = entries.tallies[_RANK] = 0


@translated
def position_of(entries: Entries, rank: Staged) -> Staged:
    """Find a live entry by its rank: from the one found last, or from an end if that is nearer."""
    tallies = entries.tallies
    if not tallies[_GAPS]:
        return rank
    at, reached, last = tallies[_CURSOR], tallies[_RANK], count(entries) - 1
    if 2 * rank < reached:
        at = reached = 0
    elif 2 * rank > reached + last:
        at, reached = len(entries.keys) - 1, last
    step = 1 if rank > reached else -1
    while reached != rank:
        at += step
        if entries.links[at] != _DELETED:
            reached += step
    tallies[_CURSOR], tallies[_RANK] = at, rank
    return at


def alive(
    keys: list[Staged], values: list[Staged], links: list[int]
) -> list[tuple[Staged, Staged]]:
    """Return the pairs of a table that a run has given back."""
    rows = zip(keys, values, links, strict=True)
    return [(key, value) for key, value, link in rows if link != _DELETED]
