"""Type joins: the merging of values where paths meet, or go into or out of a run-time list.

`describe` gives a value's pattern and `join` widens one to cover another. `flatten` turns a value
into the IR values of a pattern that covers it, and `rebuild` turns those back.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import FunctionType, MethodType
from typing import NoReturn

from eddy import _core
from eddy._core import Builder, Type, Value
from eddy.errors import TranslationError
from eddy.staging.core import objects
from eddy.staging.core.patterns import (
    NOTHING,
    Fixed,
    ListOf,
    OneOf,
    Pattern,
    PyTree,
    Slot,
    alternatives_of,
    general,
    identity,
    placeholders,
    types_of,
)
from eddy.staging.core.pytrees import is_mutable, put_together, take_apart
from eddy.staging.core.stage import UNREAD, Frame, ManyForms, Record, Restart, current, refuse
from eddy.staging.core.standins import (
    Choice,
    Composite,
    List,
    ListType,
    Number,
    Opaque,
    Tensor,
    as_dtype,
    as_number,
    as_tensor,
    class_of,
    is_number,
    operate,
    type_of,
    wrap,
)
from eddy.staging.core.types import Keys, Staged
from eddy.staging.core.views import note_passing

MOST_ALTERNATIVES = 16
_MOST_LENGTHS = 3
_MOST_NAMES, _FEW = 32, 4
MOST_DEPTH = 32


class _LostText(Opaque):
    """Text of too many forms, such as a message that grows in a loop. It can only grow further."""

    def __init__(self) -> None:
        self.cls = str

    @property
    def refusal(self) -> NoReturn:  # type: ignore[override]
        """Raise at once, so that the line is the one at which the text grows."""
        error = current().memory.lost_text
        assert error
        raise TranslationError(error.message, error.filename, error.lineno, error.chain)

    def __add__(self, other: Staged) -> Staged:
        return self if issubclass(class_of(other), str) else NotImplemented

    __radd__ = __add__
    __eq__ = __ne__ = __hash__ = Opaque._unknown


_LOST_TEXT = _LostText()
_LOST = Fixed(identity(_LOST_TEXT), _LOST_TEXT)


def _is_list(pattern: Pattern) -> bool:
    if isinstance(pattern, Fixed):
        return type(pattern.value) is list
    return isinstance(pattern, ListOf) or (isinstance(pattern, PyTree) and pattern.cls is list)


def _is_text(pattern: Pattern) -> bool:
    if isinstance(pattern, Fixed):
        return isinstance(pattern.value, (str, _LostText))
    return isinstance(pattern, PyTree) and getattr(pattern.cls, "python_type", None) is str


def _are_names(texts: Sequence[Pattern]) -> bool:
    """Tell a modest set of constants from the stages of a text that grows."""
    known = [each.value for each in texts if isinstance(each, Fixed) and each != _LOST]
    *shorter, longest = sorted(known, key=len) or [""]
    return len(known) == len(texts) <= _MOST_NAMES and sum(s in longest for s in shorter) < _FEW


def unify(a: ListType, b: ListType) -> None:
    a, b = a.find(), b.find()
    if a is not b:
        b.merged_into = a
        a.loops += b.loops
        a.origins |= b.origins
        a.deciders |= b.deciders
        a.is_read |= b.is_read
        a.item = Join(Join.ITEMS).join(a.item, b.item)


class Join:
    """One meeting of paths, or one way into or out of a list."""

    PATHS = "paths"
    ITEMS = "items"  # objects are laid out wherever they were made, and constants are slots
    RESULT = "result"  # as PATHS, and objects made at the top are laid out too
    SNAPSHOT = "snapshot"  # as RESULT, of a value that stays in use as it is

    def __init__(self, mode: str = PATHS, within: Frame | None = None) -> None:
        self.mode = mode
        self.within = within  # what was made in this frame is new; by default the current one
        self.originals: list[Record] = []
        self.copies: list[Record] = []

    def describe(self, value: Staged, depth: int = 0, is_alternative: bool = False) -> Pattern:
        if value is UNREAD:
            return NOTHING
        if isinstance(value, Tensor):
            return Slot(value.type)
        if isinstance(value, List):
            return ListOf(value.list_type.find())
        if isinstance(value, Choice):
            pattern: Pattern = NOTHING
            for each in value.possible().values():
                # Whether a result may be promoted depends on the value of a constant.
                stays = self.mode == Join.RESULT and value.promoted is not None and is_number(each)
                pattern = self.join(
                    pattern, (Join() if stays else self).describe(each, depth, True)
                )
            return pattern
        is_leaving = self.mode in (Join.RESULT, Join.SNAPSHOT)
        if is_leaving and not is_alternative and current().capture.tuple_step(value) is not None:
            return Fixed(id(value), value)
        is_value = isinstance(value, Composite) and not value.is_object
        if is_value or isinstance(value, (tuple, slice)) or self._is_new(value):
            return self._open(value, depth)
        joins_sets = type(value) is set and not is_leaving
        if joins_sets and (self.mode == Join.ITEMS or current().is_local(value, self.within)):
            objects.needs_table(value, "a set is made under run-time control flow")
        if isinstance(value, (FunctionType, MethodType)):
            self._check_function(value)
        fixed = Fixed(identity(value), value)
        return general(fixed) if self.mode in (Join.ITEMS, Join.RESULT, Join.SNAPSHOT) else fixed

    def _is_new(self, value: Staged) -> bool:
        if not is_mutable(value):
            return False
        stage = current()
        if self.mode == Join.ITEMS and type(value) is list:
            objects.needs_run_time_lists([stage.record(value).site])
        if id(value) not in stage.records:
            return True
        by_value = self.mode in (Join.ITEMS, Join.SNAPSHOT) or stage.is_local(value, self.within)
        return by_value and not stage.records[id(value)].is_outer

    def _check_function(self, function: FunctionType | MethodType) -> None:
        stage = current()
        if isinstance(function, MethodType):
            held = [function.__self__]
        else:
            held = [*(function.__closure__ or ()), *(function.__defaults__ or ())]
        is_new = id(function) in stage.records and stage.is_local(function, self.within)
        if len(stage.frames) > 1 and any(
            stage.is_local(each, self.within)
            or (is_new and isinstance(each, (Tensor, FunctionType)))
            for each in held
        ):
            refuse(
                "a function that closes over values of a run-time branch or loop outlives it",
                "carry those values instead, and pass them to a function defined outside",
            )

    def _open(self, value: Staged, depth: int = 0) -> PyTree:
        if depth > MOST_DEPTH:
            refuse("a value contains itself, or is nested without bound", "use a flat list")
        objects.require_keys(value)
        keys, parts = take_apart(value)
        sites = [current().record(value).site] if is_mutable(value) else []
        patterns = tuple(self.describe(part, depth + 1) for part in parts)
        return PyTree(type(value), keys, patterns, frozenset(sites))

    def join(self, a: Pattern, b: Pattern) -> Pattern:
        if a == b and not isinstance(a, PyTree):
            return a
        joined = list(alternatives_of(a))
        for each in alternatives_of(b):
            for index, known in enumerate(joined):
                if (merged := self._merge(known, each)) is not None:
                    joined[index] = merged
                    break
            else:
                joined.append(each)
        if _LOST in joined:
            joined = [_LOST if _is_text(each) else each for each in joined]
        joined = list(dict.fromkeys(joined))
        lengths = {
            len(each.parts) for each in joined if isinstance(each, PyTree) and each.cls is tuple
        }
        if len(lengths) > _MOST_LENGTHS and not current().memory.tuples_grow:
            current().memory.tuples_grow = True
            raise Restart
        if len(joined) > MOST_ALTERNATIVES and all(map(_is_text, joined)):
            are_names = _are_names(joined)
            if not (are_names or current().memory.lost_text):
                refuse(
                    f"text takes more than {MOST_ALTERNATIVES} forms, depending on the path taken",
                    "use numbers in place of names, or print each part as it is made",
                    ManyForms,
                )
            return OneOf(tuple(joined)) if are_names else _LOST
        if len(joined) > MOST_ALTERNATIVES and not any(isinstance(e, Slot) for e in joined):
            refuse(
                f"run-time data picks among more than {MOST_ALTERNATIVES} objects that are not"
                " alike, or that hold text or one another",
                "keep the numbers that are needed in an array, or in lists of their own",
            )
        if len(joined) > MOST_ALTERNATIVES:
            refuse(
                f"a value has more than {MOST_ALTERNATIVES} types, depending on the path taken",
                "keep its dtype, rank and nesting the same on every trip",
            )
        return joined[0] if len(joined) == 1 else OneOf(tuple(joined))

    def join_each(self, firsts: Sequence[Pattern], seconds: Sequence[Pattern]) -> list[Pattern]:
        """Join pairs, with one restart for all the lists among them that need it."""
        joined, restarts = [], False
        for a, b in zip(firsts, seconds, strict=True):
            if restarts and not (isinstance(a, ListOf) and isinstance(b, ListOf)):
                continue
            try:
                joined.append(self.join(a, b))
            except Restart:
                restarts = True
        if restarts:
            raise Restart
        return joined

    def _merge(self, a: Pattern, b: Pattern) -> Pattern | None:
        """Return one alternative that covers both without changing a type, if there is one."""
        if a == b and not isinstance(a, PyTree):
            return a
        if _LOST in (a, b) and _is_text(a) and _is_text(b):
            return _LOST
        if isinstance(general(a), Slot):
            return general(a) if general(a) == general(b) else None
        if isinstance(a, PyTree) or isinstance(b, PyTree):
            a, b = (
                self._open(each.value)
                if isinstance(each, Fixed)
                and type(each.value) is cls
                and self._may_copy(each.value)
                else each
                for each, cls in ((a, getattr(b, "cls", None)), (b, getattr(a, "cls", None)))
            )
        if (
            isinstance(a, PyTree)
            and isinstance(b, PyTree)
            and _alike(a, b.cls, b.keys, len(b.parts))
        ):
            parts = tuple(self.join_each(a.parts, b.parts))
            return PyTree(a.cls, a.keys, parts, a.sites | b.sites)
        if not (_is_list(a) and _is_list(b)):
            return None
        list_types = [each.list_type for each in (a, b) if isinstance(each, ListOf)]
        if len(list_types) == 2 and list_types[0].find() is list_types[1].find():
            return ListOf(list_types[0].find())
        if len(list_types) == 2 and list_types[0].find().item == list_types[1].find().item:
            unify(*list_types)  # their columns are alike, so this attempt can go on to learn more
            current().is_outdated = True
            return ListOf(list_types[0].find())
        opened = [self._open(each.value) if isinstance(each, Fixed) else each for each in (a, b)]
        sites = [site for each in opened if isinstance(each, PyTree) for site in each.sites]
        objects.needs_run_time_lists(sites, *list_types)

    def _may_copy(self, value: Staged) -> bool:
        """An outer object in a list stays itself, since the caller may look for it there."""
        is_outer = current().capture.origin(value) is not None
        return is_mutable(value) and not (is_outer and self.mode == Join.ITEMS)

    def flatten(self, pattern: Pattern, value: Staged) -> list[Value]:
        if value is UNREAD:
            return placeholders(pattern)
        if isinstance(value, Choice):
            if value.layout and value.layout[0] == pattern:
                return value.layout[1]
            refs = self._flatten_alternatives(pattern, value.tag, list(value.possible().items()))
            wanted = pattern.promoted if isinstance(pattern, OneOf) else None
            if wanted and value.promoted is not None and value.promoted.dtype == wanted.dtype:
                refs[0] = _converted(value.promoted, wanted).ref  # which needs no tag
            return refs
        match pattern:
            case Slot():
                if self.mode not in (Join.RESULT, Join.SNAPSHOT):
                    note_passing(value)
                if isinstance(value, Tensor):
                    current().passed.add(value.ref)
                return [as_tensor(value).ref]
            case PyTree(parts=parts):
                if is_mutable(value) and self.mode != Join.SNAPSHOT:
                    self.originals.append(self.replace(value))
                pairs = zip(parts, take_apart(value)[1], strict=True)
                number = [objects.number_of(value).ref] if _is_numbered(pattern) else []
                return number + [ref for part, held in pairs for ref in self.flatten(part, held)]
            case ListOf():
                return list(value.columns)
            case OneOf(alternatives):
                chosen = self._choose(alternatives, value)
                refs = [as_tensor(chosen).ref]
                if wanted := pattern.promoted:
                    refs.insert(0, _converted(value if is_number(value) else False, wanted).ref)
                for index, each in enumerate(alternatives):
                    if not pattern.is_covered(each):
                        refs += self.flatten(each, value) if index == chosen else placeholders(each)
                return refs
        return []

    def replace(self, value: Staged) -> Record:
        """Note that a copy will stand for an object."""
        return objects.supersede(value, for_good=self.mode != Join.ITEMS)

    def _choose(self, alternatives: Sequence[Pattern], value: Staged) -> int:
        own = general(Fixed(identity(value), value)) if type_of(value) else None
        own = Slot(value.type) if isinstance(value, Tensor) else own
        for index, each in enumerate(alternatives):
            match each:
                case Fixed(key) if not isinstance(value, Tensor) and identity(value) == key:
                    return index
                case Fixed() if each == _LOST and issubclass(class_of(value), str):
                    return index
                case Slot() if each == own:
                    return index
                case ListOf() if isinstance(value, List):
                    return index
        for index, each in enumerate(alternatives):
            if isinstance(each, PyTree) and type(value) is each.cls:
                keys, parts = take_apart(value)
                if _alike(each, type(value), keys, len(parts)):
                    return index
        raise AssertionError("the pattern covers the value")

    def _flatten_alternatives(
        self, pattern: Pattern, tag: Number, alternatives: list[tuple[int, Staged]]
    ) -> list[Value]:
        if not alternatives:  # the conditions on this path contradict each other
            return placeholders(pattern)
        (first_tag, first), *others = alternatives
        if not others:
            return self.flatten(pattern, first)
        stage = current()
        outer, blocks = stage.builder.block, [stage.builder.new_block() for _ in range(2)]
        try:
            stage.builder.block = blocks[0]
            stage.builder.yields(blocks[0], self.flatten(pattern, first))
            stage.builder.block = blocks[1]
            stage.builder.yields(blocks[1], self._flatten_alternatives(pattern, tag, others))
        finally:
            stage.builder.block = outer
        return list(stage.build(Builder.switch, operate("equal", tag, first_tag).ref, *blocks))

    def rebuild(self, pattern: Pattern, refs: Iterator[Value]) -> Staged:
        match pattern:
            case Fixed(value=value):
                return value
            case Slot():
                return wrap(next(refs))
            case OneOf(()):
                return UNREAD
            case ListOf(list_type):
                return List(list_type, [next(refs) for _ in types_of(pattern)])
            case OneOf():
                return self._rebuild_choice(pattern, [next(refs) for _ in types_of(pattern)])
        number = Number(next(refs)) if _is_numbered(pattern) else None
        parts = [self.rebuild(part, refs) for part in pattern.parts]
        if issubclass(pattern.cls, Composite):
            return pattern.cls.from_parts(pattern.keys, parts)
        made = put_together(pattern.cls, pattern.keys, parts)
        if isinstance(made, tuple):
            current().joined_tuples[id(made)] = made
        elif not isinstance(made, slice):
            record = current().record(made, next(iter(pattern.sites), None))
            record.is_copy, record.number = True, number
            self.copies.append(record)
            if self.mode == Join.ITEMS:  # its original stays in the list
                record.copied_from = [Record(made, 0, record.site, still_in_use=True)]
        return made

    def _rebuild_choice(self, pattern: OneOf, refs: list[Value]) -> Choice:
        slots = iter(refs)
        promoted = wrap(next(slots)) if pattern.promoted else None
        tag = Number(next(slots))
        values = [
            _converted(promoted, types_of(each)[0])
            if pattern.is_covered(each)
            else self.rebuild(each, slots)
            for each in pattern.alternatives
        ]
        layout = None if self.copies else (pattern, refs)
        return Choice(tag, dict(enumerate(values)), layout, promoted)

    def link_copies(self) -> None:
        """Tell the objects that were rebuilt which ones they stand for."""
        for copy in self.copies:
            copy.copied_from += [r for r in self.originals if type(r.held) is type(copy.held)]
            if copy.changed_at or copy.copy_changed:
                objects.spread_change(copy.copied_from)


def pattern_outside(value: Staged) -> Pattern:
    """Describe a value as a new block sees it, for which all that exists already is old."""
    stage = current()
    with stage.inside(stage.new_frame()):
        return Join().describe(value)


def _converted(number: Staged, type: Type) -> Tensor:
    made: Tensor = (as_number if type.kind == _core.NUMBER else as_dtype)(number, type.dtype)
    return made


def _is_numbered(pytree: PyTree) -> bool:
    return pytree.cls in current().memory.numbered


def _alike(pytree: PyTree, cls: type, keys: Keys, count: int) -> bool:
    return pytree.cls is cls and pytree.keys == keys and len(pytree.parts) == count
