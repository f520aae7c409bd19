"""Stages iteration: an iterable becomes a Walk, which gives its items by position."""

from __future__ import annotations

import enum
import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from types import GeneratorType

from eddy.errors import TranslationError
from eddy.staging.core import lists, objects
from eddy.staging.core.control import branch, constant, each, is_integer, matches, relabel, select
from eddy.staging.core.loops import BREAK, CONTINUE, loop
from eddy.staging.core.proxies import Derived
from eddy.staging.core.stage import Location, current, python, refuse
from eddy.staging.core.standins import (
    DICT_VIEWS,
    INT,
    Array,
    Choice,
    Composite,
    List,
    Number,
    StandIn,
    Tensor,
    as_number,
    by_own_method,
    check,
    class_of,
    emit,
    is_static,
)
from eddy.staging.core.types import Body, Condition, EitherList, Integer, Keys, Real, Signal, Staged
from eddy.staging.core.upcalls import upcalls
from eddy.staging.core.views import new_view

_SHORT_COMPREHENSION = 8
_STATIC_ITERABLES = (tuple, str, bytes, dict, set, frozenset)
_ORDERED: tuple[type, ...] = (
    OrderedDict,
    *(type(getattr(OrderedDict(), view)()) for view in ("keys", "values", "items")),
)
_NOTICE_CHANGES = (dict, defaultdict, Counter, deque, *_ORDERED, *DICT_VIEWS)


class Producer(enum.Enum):
    """What is making an item, which decides what becomes of a StopIteration raised meanwhile."""

    NONE = enum.auto()  # it is an exception like any other
    GENERATOR = enum.auto()  # it becomes a RuntimeError
    ITERATOR = enum.auto()  # map and its kin take it for their end


_producer = ContextVar("producer", default=Producer.NONE)


def _within(producer: Producer, function: Callable[[Staged], Staged], argument: Staged) -> Staged:
    token = _producer.set(producer)
    try:
        return function(argument)
    except StopIteration as error:
        vars(error).setdefault("producer", producer)
        raise
    finally:
        _producer.reset(token)


def current_producer() -> Producer:
    return _producer.get()


def as_it_escapes(error: BaseException, to: Producer = Producer.NONE) -> BaseException:
    """Return what code within a producer sees, for an exception that has just been raised."""
    producer = vars(error).get("producer", _producer.get())
    if not isinstance(error, StopIteration) or producer in (Producer.NONE, to):
        return error
    if producer is Producer.GENERATOR:
        return RuntimeError("generator raised StopIteration")
    return TranslationError("a StopIteration would end an iterator early; give next() a default")


@dataclass(eq=False)
class Walk(StandIn):
    """There are `count` items, if that is not None, or fewer if `has(position)` fails first."""

    at: Callable[[Integer], Staged]
    count: Integer | None = None
    has: Callable[[Integer], Condition] | None = None
    unrolls: bool = False  # `at` takes only constants
    runs_code: bool = False  # `at` may have effects, so it matters which items are asked for
    is_used: bool = False
    taken: Integer = 0  # by next()
    has_ended: Condition = False  # next() found nothing, which stands even if the list grows
    python_type = type(iter(()))

    def reaches(self, position: Integer) -> Condition:
        """Tell whether there is an item at a position, given those before it."""
        within = self.count is None or position < self.count
        has = self._has_unless_ended()
        return within if has is None or within is False else within & has(position)

    def _has_unless_ended(self) -> Callable[[Integer], Condition] | None:
        has, has_ended = self.has, self.has_ended
        if has is None or has_ended is False:
            return has
        return lambda position: branch(has_ended, lambda: False, lambda: has(position))

    def mapped(
        self, function: Callable[[Staged], Staged], by: Producer = Producer.GENERATOR
    ) -> Walk:
        def at(position: Integer) -> Staged:
            return _within(by, function, self.at(position))

        return Walk(at, self.count, self.has, self.unrolls, True)

    def unused(self) -> Walk:
        """Return a new Walk over the items that next() has not taken."""
        skipped, has = self.taken, self._has_unless_ended()
        if type(skipped) is int and not skipped:
            return Walk(self.at, self.count, has, self.unrolls, self.runs_code)
        return Walk(
            lambda position: self.at(position + skipped),
            None if self.count is None else self.count - skipped,
            has and (lambda position: has(position + skipped)),
            self.unrolls and type(skipped) is int,
            self.runs_code,
        )


@dataclass(eq=False)
class Generator(StandIn):
    """`run(emit)` calls `emit` with each item, and stops once that returns true."""

    run: Callable[[Callable[[Staged], Staged]], Staged]
    is_used: bool = False
    walk: Callable[[], Walk] | None = None  # if its items can also be reached by position
    producer: Producer | None = None  # a comprehension is part of the code around it
    function: Staged = None  # the translated body, if it is that of a generator function
    throws_in: bool = False  # what its consumer raises is raised at the `yield`
    python_type = GeneratorType


class Range(Composite):
    python_type = range

    def __init__(self, start: Integer, stop: Integer, step: Integer) -> None:
        self.start, self.stop, self.step = start, stop, step

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return None, (self.start, self.stop, self.step)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Range:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> range:
        return range(*parts)


def as_index(value: Staged) -> Integer:
    """Stage operator.index."""
    value = by_own_method(value, "__index__")
    if not is_integer(value):
        given = NotImplemented if isinstance(value, Tensor) else upcalls.object_index(value)
        if given is not NotImplemented:
            return each(given, _given_index)
        name = class_of(value).__name__
        raise TypeError(f"'{name}' object cannot be interpreted as an integer")
    return as_number(value, INT) if isinstance(value, Tensor) else operator.index(value)


def _given_index(value: Staged) -> Integer:
    if not issubclass(class_of(value), int):
        raise TypeError(f"__index__ returned non-int (type {class_of(value).__name__})")
    return as_index(value)


def make_range(*bounds: Staged) -> range | Range:
    bounds = tuple(map(as_index, bounds))
    if is_static(bounds) or not 1 <= len(bounds) <= 3:
        return python(range, *bounds)
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    check(step != 0, ValueError, "range() arg 3 must not be zero")
    return Range(start, stop, step)


def _wrapping(op: str, a: Integer, b: Integer) -> Number:
    """Compute with ints that are known not to overflow."""
    return as_number(emit(op, a, b), INT)


def _walk_range(bounds: range | Range) -> Walk:
    start, stop, step = bounds.start, bounds.stop, bounds.step
    is_unit = type(step) is int and step == 1
    from_zero = type(start) is int and start == 0

    def at(position: Integer) -> Staged:
        if is_static((position, start, step)):
            return start + position * step
        offset = position if is_unit else _wrapping("multiply", position, step)
        return offset if from_zero else _wrapping("add", start, offset)

    if isinstance(bounds, range):
        return Walk(at, python(len, bounds))
    span = stop if from_zero else stop - start
    return Walk(at, _wrapping("maximum", span if is_unit else -(-span // step), 0))


def use_once(iterator: Walk | Generator) -> None:
    stage = current()
    record = stage.record(iterator)
    if iterator.is_used or any(f.loop and f.serial > record.serial for f in stage.frames):
        refuse("an iterator may be used a second time", "make it a list first")
    iterator.is_used = True


def iterator(made: Staged) -> Staged:
    """Register a Walk or Generator that the user's code gets to hold, and so can use only once."""
    current().record(made)
    return made


def row(array: Array, position: Integer) -> Staged:
    picked = emit("pick", array, position, attrs=(0,))
    return new_view(picked, array) if picked.ndim else emit("item", picked)


def resolved(iterable: Staged) -> Staged:
    """Return what an object's own __iter__ gives, and any other iterable as it is."""
    known = (StandIn, range, *_STATIC_ITERABLES, *DICT_VIEWS)
    while isinstance(iterable, Derived) or not isinstance(iterable, known):
        if type(iterable) is list:
            break
        iterable = upcalls.object_iterable(iterable)
    return iterable


def walk(iterable: Staged) -> Walk:
    """Return a Walk over anything iterable that is no choice."""
    iterable = resolved(iterable)
    if isinstance(iterable, Walk):
        use_once(iterable)
        return iterable.unused()
    if isinstance(iterable, Generator):
        if iterable.walk is None:
            refuse("this generator would have to take turns with another", "make it a list first")
        use_once(iterable)
        return iterable.walk()
    if isinstance(iterable, (range, Range)):
        return _walk_range(iterable)
    if isinstance(iterable, Array) and iterable.ndim:
        return Walk(lambda position: row(iterable, position), iterable.size_of(0))
    if isinstance(iterable, List) or type(iterable) is list:
        return Walk(
            lambda position: lists.get(iterable, position),
            has=lambda position: position < lists.length(iterable),
            unrolls=not isinstance(iterable, List),
        )
    if isinstance(iterable, _STATIC_ITERABLES + DICT_VIEWS):
        return _walk_static(iterable)
    if isinstance(iterable, StandIn) and hasattr(iterable, "walk"):
        found: Walk = iterable.walk()
        return found
    return walk(upcalls.object_iterable(iterable))


def begun(iterable: Staged) -> Staged:
    """Stage iter() for a container whose iterator notices changes; leave all else as it is."""
    notices = type(iterable) is set or (
        not isinstance(iterable, Choice) and class_of(iterable) in _NOTICE_CHANGES
    )
    return iterator(walk(iterable)) if notices else iterable


def _walk_static(iterable: Staged) -> Walk:
    objects.touch(iterable)
    if isinstance(iterable, (tuple, str, bytes, frozenset)):
        items = tuple(iterable)
        return Walk(lambda position: lists.get(items, position), len(items), unrolls=True)
    keyed = iterable.mapping if isinstance(iterable, DICT_VIEWS) else iterable
    keys = tuple(keyed)

    def has(position: Integer) -> Condition:
        within = position < len(keys)
        if within is False and isinstance(iterable, _ORDERED):  # which does not look at its end
            return False
        if len(keyed) != len(keys):
            raise RuntimeError(f"{type(iterable).__name__} changed size during iteration")
        refuse_changed_keys(all(map(operator.is_, keyed, keys)))
        return within

    # A view shows what is stored during the loop, so each item is looked up when its turn comes.
    return Walk(lambda position: lists.get(tuple(iterable), position), has=has, unrolls=True)


def refuse_changed_keys(are_same: Condition) -> None:
    cause = "keys are replaced during a loop over them, where Python's result is an accident"
    check(are_same, TranslationError, f"{cause}; loop over a list of them")


def zipped(walks: Sequence[Walk]) -> Walk:
    """Return a Walk over tuples, as long as the shortest."""
    unrolls = any(one.unrolls for one in walks)
    count: Integer | None = None if walks else 0
    tests = [one.has for one in walks if one.has]
    for one in walks:
        if unrolls and isinstance(one.count, StandIn):
            tests.append(one.count.__gt__)
        elif one.count is not None:
            count = one.count if count is None else select(one.count < count, one.count, count)

    def has(position: Integer) -> Condition:
        holds: Condition = True
        for test in tests:
            holds = holds & (passes := test(position))
            if passes is False:
                return False
        return holds

    def at(position: Integer) -> Staged:
        return tuple(one.at(position) for one in walks)

    return Walk(at, count, has if tests else None, unrolls, any(one.runs_code for one in walks))


def for_each(
    iterable: Staged,
    body: Body,
    stores: Sequence[Location] = (),
    *,
    tell_break: bool = False,
    unroll_short: bool = False,
) -> Signal:
    """Stage `for item in iterable: body(item)`. The body and the result are as for loops.loop."""
    iterable = resolved(iterable)
    if isinstance(iterable, Choice):
        return each(iterable, lambda one: for_each(one, body, stores, tell_break=tell_break))
    if isinstance(iterable, Generator):
        return drive(iterable, body, tell_break)
    items = walk(iterable)
    is_short = unroll_short and type(items.count) is int and items.count <= _SHORT_COMPREHENSION
    return loop(
        lambda position: body(items.at(position)),
        count=items.count,
        condition=items.has,
        stores=stores,
        unroll=items.unrolls or is_short,
        tell_break=tell_break,
    )


class Variable:
    """A value that library code changes within staged branches and loops."""

    def __init__(self, value: Staged) -> None:
        self.value = value
        current().record(self)

    def set(self, value: Staged) -> None:
        current().store(Location(self, "value"), value)


def drive(generator: Generator, body: Body, tell_break: bool) -> Signal:
    use_once(generator)
    ending = Variable(None)

    def consume(item: Staged) -> Condition:
        signal = relabel(body(item), lambda end: None if end is CONTINUE else end)
        ending.set(relabel(signal, lambda end: None if end is BREAK and not tell_break else end))
        return matches(signal, lambda end: end is not None)

    outer = _producer.get()
    _within(generator.producer or outer, generator.run, lambda item: _within(outer, consume, item))
    return ending.value


def extend(target: EitherList, iterable: Staged) -> None:
    if iterable is target or isinstance(iterable, List):  # it may be the target
        count = lists.length(iterable)
        lists.note_copy(target, iterable)
        iterable = Walk(lambda at, items=iterable: lists.get(items, at), count)  # type: ignore[misc]
        iterable.unrolls = type(count) is int
        iterator(iterable)
    for_each(iterable, lambda item: lists.append(target, item), unroll_short=True)


def list_of(iterable: Staged, *others: Staged) -> Staged:
    def fill(made: EitherList) -> None:
        for items in (iterable, *others):
            extend(made, items)

    return lists.filled(lists.new_list_like(iterable), fill)


def comprehension(items: Staged) -> Staged:
    """Note that a Generator stands for a list, set or dict comprehension."""
    if isinstance(items, Generator):
        items.producer = None
    return items


def is_run_time_tuple(value: Staged) -> bool:
    return isinstance(value, Composite) and value.python_type is tuple


def fixed_length(value: Staged) -> Staged:
    """Return any value as it is, but a tuple as one of Python's."""
    return spread(value, "this use of a tuple") if is_run_time_tuple(value) else value


def spread(iterable: Staged, purpose: str = "unpacking with *") -> tuple[Staged, ...]:
    """Return the items of an iterable whose length is a constant, or can be made one."""
    iterable = resolved(iterable)
    if isinstance(iterable, (tuple, range)):
        return tuple(iterable)
    if isinstance(iterable, Choice):
        iterable = each(iterable, lambda one: spread(one, purpose))
        return spread(constant(iterable, purpose))
    if isinstance(iterable, Generator):
        iterable = list_of(iterable)
    if is_run_time_tuple(iterable):
        iterable = iterable.items
    if isinstance(iterable, List):
        lists.needs_static(iterable, purpose)
    items = walk(iterable)
    count = constant(items.count, purpose)
    found: list[Staged] = []
    while count is None or len(found) < count:
        if items.has and not constant(items.has(len(found)), purpose):
            break
        found.append(items.at(len(found)))
    return tuple(found)


def unpack(iterable: Staged, count: int, star: int | None = None) -> Staged:
    """Return `count` values, of which the one at `star` is a list of the rest."""
    iterable = resolved(iterable)
    if isinstance(iterable, Choice):
        return each(iterable, lambda one: unpack(one, count, star))
    if isinstance(iterable, Generator):
        iterable = list_of(iterable)
    items = walk(iterable)
    if items.has and not (isinstance(iterable, List) or type(iterable) is list):
        items = walk(iterable := list_of(iterator(items)))
    total = lists.length(iterable) if items.count is None else items.count
    least = count if star is None else count - 1
    _require(total >= least, f"not enough values to unpack (expected {least})")
    if star is None:
        _require(total <= count, f"too many values to unpack (expected {count})")
        return tuple(map(items.at, range(count)))
    rest = Walk(lambda at: items.at(at + star), total - least, unrolls=items.unrolls)
    after = (items.at(total - count + index) for index in range(star + 1, count))
    return (*map(items.at, range(star)), list_of(iterator(rest)), *after)


def _require(holds: Condition, message: str) -> None:
    if holds is False:
        raise ValueError(message)
    check(holds, ValueError, message)
