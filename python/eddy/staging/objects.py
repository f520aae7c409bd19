"""The identity of lists, dicts and instances.

Where paths that hold different new objects join, a copy takes their place, and they are
*superseded*. That is exact unless one of them is still in use under another name and either it or
the copy changes. A list then becomes a run-time list, which has identity; anything else is refused.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn

from eddy.staging.stage import Record, Restart, Site, current, refuse
from eddy.staging.standins import ListType


def needs_run_time_lists(sites: Iterable[Site], *list_types: ListType) -> NoReturn:
    """Start again, with lists of one type at all these sites."""
    from eddy.staging.patterns import NOTHING, unify

    lists = current().memory.lists
    found = list(list_types)
    for site in sites:
        if site is None:
            refuse("eddy cannot tell where this list was made", "copy it with list() first")
        found.append(lists.setdefault(site, ListType(NOTHING)))
    for other in found[1:]:
        unify(found[0], other)
    raise Restart


def is_superseded(record: Record) -> bool:
    return any(id(record) in frame.superseded for frame in current().frames)


def _check(record: Record) -> None:
    if not (record.still_in_use and record.copy_changed):
        return
    if type(record.held) is list:
        needs_run_time_lists([record.site])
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


def touch(held: Any) -> None:
    """Note that the staged code looks into an object."""
    record = current().records.get(id(held))
    if record and is_superseded(record):
        record.still_in_use = True
        _check(record)


def will_change(held: Any) -> None:
    """Note that the staged code is about to change an object."""
    stage = current()
    touch(held)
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
    return record is not None and bool(record.copied_from)
