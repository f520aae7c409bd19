"""Stages the basic operations of lists.

A list stays a Python list while its length is the same on every path. Once that fails, staging
starts again with a run-time List at the place that made it. All here take either kind.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NoReturn

from eddy import _core
from eddy._core import Value
from eddy.errors import TranslationError
from eddy.staging.core import objects
from eddy.staging.core.control import branch, is_integer
from eddy.staging.core.joins import Join
from eddy.staging.core.loops import is_portable, loop
from eddy.staging.core.patterns import NOTHING, ListOf, OneOf, Pattern, PyTree, Slot, placeholders
from eddy.staging.core.pytrees import put_together
from eddy.staging.core.refusals import keeps_restarting
from eddy.staging.core.stage import Location, NeedsConstant, Restart, current, python, refuse
from eddy.staging.core.standins import (
    Composite,
    List,
    ListType,
    Number,
    Scalar,
    StandIn,
    as_tensor,
    by_own_method,
    check,
    emit,
    emit_values,
    is_static,
    type_of,
)
from eddy.staging.core.types import EitherList, Integer, Keys, Path, Real, Site, Staged

_CHEAP_ATTEMPT = 1000  # operations
_MOST_PARTS = 500  # of an item, whose pattern can double at each restart


class Promoted(Restart):
    """A Python list is a run-time list from the next attempt on."""

    def __init__(self, target: list[Staged]) -> None:
        self.target = target


def new_list(items: Iterable[Staged] = (), site: Site = None) -> Staged:
    """Return a new list of either kind."""
    stage = current()
    if site is None:
        _guess_from_siblings(site := stage.site())
    if site in stage.memory.lists:
        return run_time_list(stage.memory.lists[site], items)
    made = list(items)
    stage.record(made, site)
    return made


def _guess_from_siblings(site: Site) -> None:
    """A helper makes its lists at each of its call sites, and each would cost a restart.

    So once one is a run-time list of one type at all sites so far, it is guessed to be at the next.
    """
    stage = current()
    memory, earlier = stage.memory, stage.siblings.setdefault(stage.site(is_local=True), {})
    is_enough = len(earlier) > (stage.operations < _CHEAP_ATTEMPT)
    if site not in memory.lists and memory.guessed.get(site, True) and is_enough:
        types = {memory.lists[at].find().item if at in memory.lists else None for at in earlier}
        if len(types) == 1 and (item := types.pop()) is not None and is_portable(item):
            memory.lists[site], memory.guessed[site] = ListType(item), True
    earlier[site] = None


def new_pytree(cls: type, keys: Keys, parts: Sequence[Staged], path: tuple[int, ...]) -> Staged:
    """Return a new tuple, list, dict or instance. `path` tells apart those made at one site."""
    if cls is list:
        return new_list(parts, (current().site(), path))
    made = put_together(cls, keys, parts)
    if not isinstance(made, tuple):
        current().record(made)
    return made


def run_time_list(list_type: ListType, items: Iterable[Staged] = ()) -> List:
    items = list(items)
    _make_room_for(list_type.find(), items)
    made = List(list_type, placeholders(ListOf(list_type)))
    for item in items:
        append(made, item)
    return made


def new_run_time_list(items: Iterable[Staged] = (), site: Site = None) -> List:
    """Return a new List, for a caller that knows that it needs one."""
    stage = current()
    site, label = site or stage.site(), site[1] if type(site) is tuple else None
    if keeps_restarting():
        earlier = stage.siblings.setdefault((stage.site(is_local=True), label), {})
        known = (stage.memory.lists[at].find().item for at in earlier if at in stage.memory.lists)
        if site not in stage.memory.lists and is_portable(item := next(known, NOTHING)):
            stage.memory.lists[site] = ListType(item)
        earlier[site] = None
    return run_time_list(_type_at(site), items)


def is_table(site: Site) -> bool:
    """Tell whether a new dict or set has run-time keys. It may be guessed from its siblings."""
    stage = current()
    if keeps_restarting():
        earlier = stage.siblings.setdefault(stage.site(is_local=True), {})
        if earlier and earlier.keys() <= stage.memory.tables:
            stage.memory.tables.add(site)
        earlier[site] = None
    return site in stage.memory.tables


class Box(Composite):
    """An attribute that all copies of its instance share: a run-time list of one item."""

    def __init__(self, items: List) -> None:
        self.items = items

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return None, (self.items,)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Box:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return parts[0][0]


class Log(List):
    """An outer list that is only appended to, whatever it holds. Any other use starts again."""

    def __init__(self, added: List, path: Path) -> None:
        self.added, self.path = added, path

    def _is_read(self) -> NoReturn:
        current().memory.read_lists.add(self.path)
        raise Restart

    columns = list_type = property(_is_read)


def new_box(site: Site, item: Staged) -> Box:
    return Box(new_run_time_list([item], site))


def item_type(items: List) -> _core.Type | None:
    """Return the type of the items if they are all one kind of tensor, in `items.columns[0]`."""
    item = items.list_type.find().item
    return item.type if isinstance(item, Slot) else None


def element_type(items: List) -> _core.Type | None:
    """As item_type, for a use that takes a Python number and NumPy's of its dtype alike."""
    item = items.list_type.find().item
    if isinstance(item, OneOf) and all(map(item.is_covered, item.alternatives)):
        return item.promoted
    return item_type(items)


def _make_room_for(list_type: ListType, items: Sequence[Staged]) -> None:
    if _widen(list_type, items):
        raise Restart


def _widen(list_type: ListType, items: Sequence[Staged]) -> bool:
    """Return whether that has outdated what is staged."""
    objects.share_list_types(items)
    join, before = Join(Join.ITEMS), list_type.item
    for item in items:
        list_type.item = join.join(list_type.item, join.describe(item))
    if list_type.item != before and _size(list_type.item) > _MOST_PARTS:
        list_type.item = before
        cause = "the items of a list or dict hold its earlier items, ever more deeply"
        refuse(cause, "keep those apart, and refer to them by index")
    return list_type.item != before and list_type in current().laid_out


def _size(pattern: Pattern) -> int:
    parts = pattern.parts if isinstance(pattern, PyTree) else getattr(pattern, "alternatives", ())
    # Only nesting counts, since a record may be wide.
    return 1 + sum(_size(part) for part in parts if isinstance(part, (PyTree, OneOf)))


def make_room(*pairs: tuple[List, Staged]) -> None:
    """Prepare several lists for an item each, with at most one restart for all."""
    if sum(_widen(target.list_type.find(), [item]) for target, item in pairs):
        raise Restart


def _flatten(target: List, item: Staged) -> list[Value]:
    list_type = target.list_type.find()
    _make_room_for(list_type, [item])
    _note_change(target)
    return Join(Join.ITEMS).flatten(list_type.item, item) or [as_tensor(False).ref]


def _rebuild(source: List, op: str, index: Integer) -> Staged:
    item = source.list_type.find().item
    source.list_type.find().is_read = True
    if item == NOTHING:
        raise IndexError("the list is empty")
    refs = [emit_values(op, column, index)[0] for column in source.columns]
    return Join(Join.ITEMS).rebuild(item, iter(refs))


def _note_decider(target: List, scalar: Staged) -> None:
    ref = scalar.ref if isinstance(scalar, (Number, Scalar)) else scalar
    if isinstance(ref, Value):
        target.list_type.find().deciders |= current().capture.paths_of(ref.sources())


def _note_change(target: List) -> None:
    stage, list_type = current(), target.list_type.find()
    for frame in stage.frames:
        _note_decider(target, frame.loop.count if frame.loop else frame.condition)
    list_type.loops += [f.loop for f in stage.frames if f.loop and f.loop not in list_type.loops]
    if list_type.origins:
        stage.capture.note_list_change(list_type)


def resize(target: list[Staged], method: Callable[..., Staged], *arguments: Staged) -> Staged:
    """Call a method that changes the length of a Python list."""
    stage = current()
    if not stage.is_local(target):
        _promote(target)
    objects.will_change(target)
    result = python(method, target, *arguments)
    stage.capture.note_change(target)
    return result


def _promote(target: list[Staged], *added: Staged) -> NoReturn:
    """Start again with a run-time list. Learning its type now saves starting a second time."""
    stage = current()
    site = stage.record(target).site
    if site is not None:
        _make_room_for(_type_at(site), [*target, *added])
        raise Promoted(target)
    objects.needs_run_time_lists([site])


def filled(made: Staged, fill: Callable[[Staged], object]) -> Staged:
    """Return a new list, which nothing else holds, once `fill` has given it its items."""
    try:
        fill(made)
    except Promoted as promoted:
        if promoted.target is not made:
            raise
        current().is_outdated = True  # this attempt can go on, and learn of the later lists too
        return new_list(site=current().record(made).site)
    return made


def _type_at(site: Site) -> ListType:
    return current().memory.lists.setdefault(site, ListType(NOTHING)).find()


def new_list_like(source: Staged) -> Staged:
    """Return a new, empty list that is about to get items of another iterable."""
    if not isinstance(source, List):
        return new_list()
    list_type, item = _type_at(current().site()), source.list_type.find().item
    widened = Join(Join.ITEMS).join(list_type.item, item)
    if list_type not in current().laid_out:
        list_type.item = widened
    made = run_time_list(list_type)
    note_copy(made, source)
    return made


def new_item(of: List) -> Staged:
    """Return an empty list for a list of lists. Having their type at once saves two restarts."""
    item = of.list_type.find().item
    return run_time_list(item.list_type) if isinstance(item, ListOf) else new_list()


def _checked_index(index: Staged) -> Staged:
    index = by_own_method(index, "__index__")
    if not is_integer(index):
        raise TypeError("list indices must be integers or slices")
    return index


def _static_index(target: list[Staged], index: Staged) -> int:
    """Return an index that is a constant; for any other, the list has to exist at run time."""
    if isinstance(_checked_index(index), StandIn):
        _promote(target)
    return operator.index(index)


def length(items: Staged) -> Integer:
    if isinstance(items, List):
        return emit("list_length", items.columns[0])
    objects.touch(items)
    return len(items)


def get(items: Staged, index: Staged) -> Staged:
    """Return an item of a List, a list or a tuple."""
    index = _checked_index(index)
    if isinstance(items, List):
        _note_decider(items, index)
        return _rebuild(items, "list_get", index)
    objects.touch(items)
    if is_static(index):
        return python(type(items).__getitem__, items, index)
    types = set(map(type_of, items))
    record = current().records.get(id(items))
    is_uniform = len(types) == 1 and None not in types
    if record and record.site and (is_uniform or all(type(item) is list for item in items)):
        objects.needs_run_time_lists([record.site])
    if is_uniform and len(items) > 4:
        current().capture.needs_data(items)
        return get(new_run_time_list(items), index)
    if None in types:
        _prefer_constant(index)
    current().capture.needs_data(items)
    objects.share_list_types(items)
    count = len(items)
    check((index >= -count) & (index < count), IndexError, "index {} is out of range", index)
    if not items:
        raise IndexError("index out of range")
    return _choose(items, index % count, 0, count)


def _prefer_constant(index: Integer) -> None:
    """Different objects are best reached by unrolling the loop that counts through them."""
    loops = [frame.loop for frame in current().frames if frame.loop]
    if loops and type(loops[-1].count) is int:
        loops[-1].unroll(TranslationError("an index into Python objects"))


def _choose(items: Sequence[Staged], index: Integer, low: int, high: int) -> Staged:
    if high - low == 1:
        return items[low]
    middle = (low + high) // 2
    return branch(
        index < middle,
        lambda: _choose(items, index, low, middle),
        lambda: _choose(items, index, middle, high),
    )


def put(target: EitherList, index: Staged, item: Staged) -> None:
    if isinstance(target, List):
        _note_decider(target, index)
        for column, ref in zip(target.columns, _flatten(target, item), strict=True):
            emit("list_set", column, _checked_index(index), ref)
        return
    index = _static_index(target, index)
    if not -len(target) <= index < len(target):
        raise IndexError("list assignment index out of range")
    objects.will_change(target)
    current().store(Location(target, index % len(target), is_item=True), item)
    current().capture.note_change(target, index % len(target))


def append(target: EitherList, item: Staged) -> None:
    if isinstance(target, Log):
        target = target.added
    if isinstance(target, List):
        for column, ref in zip(target.columns, _flatten(target, item), strict=True):
            emit("list_append", column, ref)
    elif current().is_local(target):
        resize(target, list.append, item)
    else:
        _promote(target, item)


def insert(target: EitherList, index: Staged, item: Staged) -> None:
    if isinstance(target, List):
        _note_decider(target, index)
        for column, ref in zip(target.columns, _flatten(target, item), strict=True):
            emit("list_insert", column, _checked_index(index), ref)
    else:
        resize(target, list.insert, _static_index(target, index), item)


def pop(target: EitherList, index: Staged = -1) -> Staged:
    if isinstance(target, List):
        _note_change(target)
        _note_decider(target, index)
        return _rebuild(target, "list_pop", _checked_index(index))
    return resize(target, list.pop, _static_index(target, index))


def clear(target: EitherList) -> None:
    if isinstance(target, List):
        loop(lambda _: (pop(target), None)[1], count=length(target))
    else:
        resize(target, list.clear)


def note_copy(made: Staged, source: Staged) -> None:
    """What would give one list a constant length may do so for one that is made from it."""
    if isinstance(made, List) and isinstance(source, List):
        own, other = made.list_type.find(), source.list_type.find()
        own.deciders |= other.deciders | other.origins
        own.loops += [loop for loop in other.loops if loop not in own.loops]


def needs_static(items: List, purpose: str) -> None:
    """Start again so that a List may be a Python list; refuse if nothing can make it one."""
    stage, list_type = current(), items.list_type.find()
    if stage.is_outdated:  # so its filling may have been skipped
        raise Restart
    if any(stage.memory.guessed.values()):
        stage.memory.guessed = dict.fromkeys(stage.memory.guessed, False)
        stage.memory.lists.clear()
        raise Restart
    try:
        refuse(
            f"{purpose} needs a list whose length is a constant, but it depends on run-time data",
            "pass the list itself, or loop over it",
            NeedsConstant,
        )
    except NeedsConstant as reason:
        if inputs := (list_type.origins | list_type.deciders) - stage.memory.pins:
            stage.memory.pins |= inputs
            stage.memory.lists.clear()
            raise Restart from None
        for candidate in reversed(list_type.loops):
            candidate.unroll(reason)
        raise
