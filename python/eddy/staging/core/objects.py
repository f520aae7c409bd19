"""Alias tracking keeps the identity of lists, dicts and instances across joins.

Where paths that hold different new objects join, a copy takes their place, and they are
*superseded*. That is exact unless one of them is still in use under another name and either it or
the copy changes. Staging then starts again with something that has an identity at run time: a
run-time list, a table for a dict, or for an instance a *box* round each of its attributes.

Copies that never change can still leave the function twice. The objects of such a class are then
*numbered*, and the copies of one number become one object again.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Hashable, Iterable
from types import MappingProxyType
from typing import Any, NoReturn

from eddy.errors import TranslationError
from eddy.staging.core.patterns import NOTHING, holds_objects
from eddy.staging.core.pytrees import take_apart
from eddy.staging.core.stage import UNBOUND, NeedsConstant, Record, Restart, current, refuse
from eddy.staging.core.standins import (
    DICT_VIEWS,
    DICTS,
    NUMBER_TYPES,
    Choice,
    Composite,
    List,
    ListType,
    as_tensor,
    emit,
    emit_values,
    wrap,
)
from eddy.staging.core.types import Integer, Site, Staged
from eddy.staging.core.upcalls import upcalls

_MAPPINGS = (*DICTS, MappingProxyType)
_FEW_TRIPS = 32
_MOST_DEPTH = 8
_ORDINALS = 1 << 20

# For each class that staged code has made, what makes another like it.
class_makers = weakref.WeakKeyDictionary[type, Callable[[], type]]()


def needs_run_time_lists(sites: Iterable[Site], *list_types: ListType) -> NoReturn:
    """Start again, with lists of one type at all these sites."""
    _give_one_type(sites, *list_types)
    raise Restart


def _give_one_type(sites: Iterable[Site], *list_types: ListType) -> None:
    lists = current().memory.lists
    found = list(list_types)
    for site in sites:
        if site is None:
            refuse("eddy cannot tell where this list was made", "copy it with list() first")
        found.append(lists.setdefault(site, ListType(NOTHING)))
    for other in found[1:]:
        upcalls.unify(found[0], other)


def share_list_types(values: Iterable[Staged]) -> None:
    """Start again if values that are to share a pattern hold Python lists: once, not for each."""
    stage, places = current(), dict[tuple[Hashable, ...], list[Staged]]()

    def visit(value: Staged, place: tuple[Hashable, ...]) -> None:
        if isinstance(value, List) or type(value) is list:
            places.setdefault(place, []).append(value)
        has_parts = type(value) in (list, tuple, dict) or isinstance(value, Composite)
        if has_parts and len(place) < _MOST_DEPTH:
            keys, parts = take_apart(value)
            for key, part in zip(
                keys if type(value) is dict else range(len(parts)), parts, strict=True
            ):
                visit(part, (*place, type(value) is list or (key,)))

    for value in values:
        visit(value, ())
    learns = False
    for found in places.values():
        sites = [stage.record(each).site for each in found if type(each) is list]
        list_types = {each.list_type.find(): 0 for each in found if isinstance(each, List)}
        if None not in sites and (sites or len(list_types) > 1):
            _give_one_type(sites, *list_types)
            learns = True
    if learns:
        raise Restart


def needs_table(held: Staged, cause: str) -> NoReturn:
    """Start again, with run-time keys for a dict or set; or with constant ones, if that is easy."""
    stage = current()
    record = stage.record(held)
    unroll_short_loop(held)
    stage.capture.needs_data(held, always=True)
    if record.is_outer or record.site is None:
        way_out = "give it all its keys beforehand, or work on a copy made in the function"
        refuse(cause, way_out, NeedsConstant)
    _start_afresh(stage.memory.tables, record.site)


def _start_afresh(learnt: set[Any], fact: object) -> NoReturn:
    """Lists forget the types of their items wherever those may be of the old kind."""
    learnt.add(fact)
    for list_type in current().memory.lists.values():
        if holds_objects(list_type.item):
            list_type.item = NOTHING
    raise Restart


def unroll_short_loop(held: Staged) -> None:
    """Start again if unrolling a few trips may let a container be filled with constants."""
    stage = current()
    if isinstance(held, List):
        loops = held.list_type.find().loops
    else:
        since = stage.record(held).serial
        loops = [frame.loop for frame in stage.frames if frame.loop and frame.serial > since]
    counts = [loop.count if type(loop.count) is int else math.inf for loop in loops]
    if loops and math.prod(counts) <= _FEW_TRIPS:
        loops[-1].unroll(TranslationError("a key needs a constant", *stage.user_line()))


def is_superseded(record: Record) -> bool:
    return any(id(record) in frame.superseded for frame in current().frames)


def give_identity(record: Record) -> None:
    """Start again so that an object has an identity at run time; return if it cannot have one."""
    cls, memory = type(record.held), current().memory
    if cls is list:
        needs_run_time_lists([record.site])
    if cls is dict and record.site and not record.is_outer and record.site not in memory.tables:
        _start_afresh(memory.tables, record.site)
    if not issubclass(cls, dict) and cls not in memory.boxed:
        _start_afresh(memory.boxed, cls)


def _check(record: Record) -> None:
    if not (record.still_in_use and record.copy_changed):
        return
    give_identity(record)
    refuse(
        f"a {type(record.held).__name__} changes while it may or may not be shared, depending on"
        " run-time control flow",
        "build a new one instead of changing it, or change one that is made before the branch",
    )


def supersede(held: Staged, *, for_good: bool) -> Record:
    """Note that a copy replaces an object. `for_good` is false if the object stays in use."""
    stage = current()
    record = stage.record(held)
    # A later trip of a loop, or a deeper call, runs code that is staged already and might use it.
    outlives_trip = any(f.candidate and f.serial > record.serial for f in stage.frames)
    record.still_in_use |= not for_good or record.is_outer or outlives_trip or is_superseded(record)
    is_from_list = any(each.still_in_use for each in record.copied_from)
    if is_superseded(record) or is_from_list or (not for_good and outlives_trip):
        stage.repeated.add(type(held))
    stage.frames[-1].superseded.add(id(record))
    _check(record)
    return record


def number_of(held: Staged) -> Staged:
    """Return an object's number, which is drawn in the block that made the object."""
    stage = current()
    record, block = stage.record(held), stage.builder.block
    if record.number is None:
        if stage.counter is None:
            stage.builder.block = stage.builder.body
            (stage.counter,) = emit_values("list_new", type=NUMBER_TYPES[int]._replace(depth=1))
            emit("list_append", stage.counter, as_tensor(0))
        stage.builder.block = [f for f in stage.frames if f.serial <= record.serial][-1].block
        record.number = wrap(emit_values("list_get", stage.counter, 0)[0])
        emit("list_set", stage.counter, 0, record.number + 1)
        stage.builder.block = block
    return record.number


def outer_number(ordinal: int, position: Integer) -> Integer:
    """Return the number of an object of the caller's, by its schema and its position there."""
    return -1 - ordinal - position * _ORDINALS


def note_leaving(cls: type, *, in_list: bool) -> None:
    """Start again with numbers if two copies that leave the function may be of one object."""
    stage = current()
    stage.leaving[cls] = stage.leaving.get(cls, 0) + 1 + in_list
    if cls in stage.repeated - stage.memory.numbered and stage.leaving[cls] > 1:
        stage.memory.numbered.add(cls)
        raise Restart


def require_one_class(cls: Staged) -> None:
    """Call before a use that could tell the classes of two trips apart."""
    if type(cls) is type and cls in current().remade:
        refuse(f"each trip or call makes another class {cls.__name__}", "make it once, outside")


def may_be_absent(entry: Staged) -> bool:
    """Tell whether a dict lacks an entry on some path, as an outer one or a handler's may."""
    ones = entry.possible().values() if isinstance(entry, Choice) else [entry]
    return any(one is UNBOUND for one in ones)


def _lacks_keys(entries: Staged) -> bool:
    has_choice = Choice in map(type, entries.values())  # which is quick for a large dict
    return has_choice and any(map(may_be_absent, entries.values()))


def require_keys(held: Staged) -> None:
    """Start again with a table if a dict that is made here has a key on some paths only."""
    record = current().records.get(id(held)) if type(held) is dict else None
    if record and not record.is_outer and _lacks_keys(held):
        needs_table(held, "a dict has a key on some paths only")


def touch(held: Staged, *, by_key: bool = False) -> None:
    """Note that the staged code looks into an object: at one key of it, or at any."""
    entries = held.mapping if isinstance(held, DICT_VIEWS) else held
    record = current().records.get(id(held))
    lacks_keys = not by_key and type(entries) in _MAPPINGS and _lacks_keys(entries)
    if lacks_keys:
        require_keys(held)
    if lacks_keys or (not by_key and record and record.has_unsure_order):
        refuse(
            "a dict that is older than the call has a key on some paths only",
            "give it all its keys beforehand",
            NeedsConstant,
        )
    if record and is_superseded(record):
        record.still_in_use = True
        _check(record)


def will_change(held: Staged) -> None:
    """Note that the staged code is about to change an object."""
    stage = current()
    touch(held, by_key=True)
    if record := stage.records.get(id(held)):
        record.changed_at = record.changed_at or stage.user_line()
        record.changes.append(stage.frames[-1].serial)
        spread_change(record.copied_from + [record] * is_superseded(record))


def spread_change(originals: list[Record]) -> None:
    pending = list(originals)
    while pending:
        record = pending.pop()
        if not record.copy_changed:
            record.copy_changed = True
            pending += record.copied_from
        _check(record)


def is_shared_copy(held: Staged) -> bool:
    """Tell whether `is` could give another answer for this object than Python would."""
    record = current().records.get(id(held))
    return record is not None and record.is_copy


def takes_tuples(value: Staged) -> bool:
    record = current().records.get(id(value))
    return record is not None and record.takes_tuples


def like_any(made: Staged, *sources: Staged) -> Staged:
    """Return a new list, which takes tuples if one of its sources does."""
    if any(map(takes_tuples, sources)):
        current().record(made).takes_tuples = True
    return made
