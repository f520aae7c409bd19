"""The identity of lists, dicts and instances.

Where paths that hold different new objects join, a copy takes their place, and they are
*superseded*. That is exact unless one of them is still in use under another name and either it or
the copy changes. Staging then starts again with something that has an identity at run time: a
run-time list, a table for a dict, or for an instance a *box* round each of its attributes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from types import MappingProxyType
from typing import Any, NoReturn

from eddy.errors import TranslationError
from eddy.staging.stage import UNBOUND, NeedsConstant, Record, Restart, Site, current, refuse
from eddy.staging.standins import DICT_VIEWS, DICTS, Choice, List, ListType

_MAPPINGS = (*DICTS, MappingProxyType)
_FEW_TRIPS = 32


def needs_run_time_lists(sites: Iterable[Site], *list_types: ListType) -> NoReturn:
    """Start again, with lists of one type at all these sites."""
    from eddy.staging.joins import unify
    from eddy.staging.patterns import NOTHING

    lists = current().memory.lists
    found = list(list_types)
    for site in sites:
        if site is None:
            refuse("eddy cannot tell where this list was made", "copy it with list() first")
        found.append(lists.setdefault(site, ListType(NOTHING)))
    for other in found[1:]:
        unify(found[0], other)
    raise Restart


def needs_table(held: Any, cause: str) -> NoReturn:
    """Start again, with run-time keys for a dict or set; or with constant ones, if that is easy."""
    stage = current()
    record = stage.record(held)
    unroll_short_loop(held)
    if record.is_outer or record.site is None:
        way_out = "give it all its keys beforehand, or work on a copy made in the function"
        refuse(cause, way_out, NeedsConstant)
    _start_afresh(stage.memory.tables, record.site)


def _start_afresh(learnt: set[Any], fact: Any) -> NoReturn:
    """Lists forget the types of their items wherever those may be of the old kind."""
    from eddy.staging.patterns import NOTHING, holds_objects

    learnt.add(fact)
    for list_type in current().memory.lists.values():
        if holds_objects(list_type.item):
            list_type.item = NOTHING
    raise Restart


def unroll_short_loop(held: Any) -> None:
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


def supersede(held: Any, *, for_good: bool) -> Record:
    """Note that a copy replaces an object. `for_good` is false if the object stays in use."""
    stage = current()
    record = stage.record(held)
    # A later trip of an enclosing loop runs code that is staged already, and might use it.
    outlives_trip = any(frame.loop and frame.serial > record.serial for frame in stage.frames)
    record.still_in_use |= not for_good or record.is_outer or outlives_trip or is_superseded(record)
    stage.frames[-1].superseded.add(id(record))
    _check(record)
    return record


def _may_be_absent(value: Any) -> bool:
    """Tell whether an outer dict has an entry on some paths only."""
    return isinstance(value, Choice) and any(one is UNBOUND for one in value.possible().values())


def touch(held: Any, *, by_key: bool = False) -> None:
    """Note that the staged code looks into an object: at one key of it, or at any."""
    entries = held.mapping if isinstance(held, DICT_VIEWS) else held
    record = current().records.get(id(held))
    lacks_keys = (
        not by_key and type(entries) in _MAPPINGS and any(map(_may_be_absent, entries.values()))
    )
    if lacks_keys or (not by_key and record and record.has_unsure_order):
        refuse(
            "a dict that is older than the call has a key on some paths only",
            "give it all its keys beforehand",
            NeedsConstant,
        )
    if record and is_superseded(record):
        record.still_in_use = True
        _check(record)


def will_change(held: Any) -> None:
    """Note that the staged code is about to change an object."""
    stage = current()
    touch(held, by_key=True)
    if record := stage.records.get(id(held)):
        record.changed_at = record.changed_at or stage.user_line()
        spread_change(record.copied_from + [record] * is_superseded(record))


def spread_change(originals: list[Record]) -> None:
    pending = list(originals)
    while pending:
        record = pending.pop()
        if not record.copy_changed:
            record.copy_changed = True
            pending += record.copied_from
        _check(record)


def is_shared_copy(held: Any) -> bool:
    """Tell whether `is` could give another answer for this object than Python would."""
    record = current().records.get(id(held))
    return record is not None and record.is_copy
