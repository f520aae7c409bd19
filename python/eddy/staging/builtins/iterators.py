"""Iterators, built in and from itertools. They are lazy, as Python's are.

One whose items can be reached by position is a Walk, and any other a Generator.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, ItemsView, Sequence

from eddy.staging.builtins.common import ABSENT, greatest, least, on_each, require
from eddy.staging.builtins.sequences import length
from eddy.staging.core import lists
from eddy.staging.core.control import (
    branch,
    constant,
    distribute,
    each,
    matches,
    negate,
    refuse_unless,
    select,
    truth,
)
from eddy.staging.core.iteration import (
    Generator,
    Producer,
    Variable,
    Walk,
    as_index,
    for_each,
    iterator,
    list_of,
    make_range,
    resolved,
    spread,
    walk,
    zipped,
)
from eddy.staging.core.loops import BREAK, loop
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.stage import Location, current, refuse
from eddy.staging.core.standins import DICT_VIEWS, Choice, List, StandIn, class_of
from eddy.staging.core.types import Condition, Integer, Staged, Thunk
from eddy.staging.model import operations
from eddy.staging.model.attributes import special_method
from eddy.staging.model.calls import call, implements, translated
from eddy.staging.model.protocols import own_method
from eddy.staging.model.searching import fails, same_item, search

Emit = Callable[[Staged], Staged]  # takes an item, and tells whether to stop


def _source(iterable: Staged) -> Staged:
    """Stage iter(), for an iterator that only the caller will hold."""
    iterable = resolved(iterable)
    if isinstance(iterable, Choice):
        return _generator(lambda emit: _feed(iterable, emit))
    return iterable if isinstance(iterable, Generator) else iterator(walk(iterable))


def _generator(run: Callable[[Emit], Staged]) -> Staged:
    return iterator(Generator(run, producer=Producer.ITERATOR))


def _feed(iterable: Staged, emit: Emit) -> Staged:
    """Hand over each item until told to stop; return whether that happened."""
    ending = for_each(
        iterable, lambda item: select(emit(item), BREAK, None), tell_break=True, unroll_short=True
    )
    return matches(ending, lambda end: end is BREAK)


def _mapped(source: Staged, function: Callable[[Staged], Staged]) -> Staged:
    if isinstance(source, Generator):
        return _generator(lambda emit: _feed(source, lambda item: emit(function(item))))
    return iterator(walk(source).mapped(function, Producer.ITERATOR))


@implements(iter, takes_choices=True)
def _iter(iterable: Staged, /) -> Staged:
    if special_method(iterable, "__next__") and (own := special_method(iterable, "__iter__")):
        return call(own)
    return iterable if isinstance(iterable, Walk) else _source(iterable)


def take_next(items: Walk, found: Callable[[Staged], Staged], otherwise: Thunk) -> Staged:
    """Advance an iterator: return found(item), or otherwise() if it has none left."""
    if items.is_used:
        refuse("an iterator may be used a second time", "make it a list first")
    position = items.taken

    def advance() -> Staged:
        current().store(Location(items, "taken"), position + 1)
        return found(items.at(position))

    def end() -> Staged:
        if items.has:
            current().store(Location(items, "has_ended"), True)
        return otherwise()

    return branch(items.reaches(position), advance, end)


@translated
def _next_or(advance: Staged, default: Staged) -> Staged:
    try:
        return advance()
    except StopIteration:
        return default


@on_each(next)
def _next(items: Staged, default: Staged = ABSENT, /) -> Staged:
    otherwise = fails(StopIteration) if default is ABSENT else lambda: default
    if isinstance(items, Walk):
        return take_next(items, lambda item: item, otherwise)
    if isinstance(items, Generator):
        return search(items, lambda _: True, lambda item: item, otherwise)
    if (own := special_method(items, "__next__")) is not None:
        return call(own) if default is ABSENT else _next_or(own, default)
    if hasattr(class_of(items), "__next__"):
        refuse(f"eddy cannot advance a {class_of(items).__name__}", "pass in its items instead")
    raise TypeError(f"'{class_of(items).__name__}' object is not an iterator")


@implements(itertools.count)
def _count(start: Staged = 0, step: Staged = 1) -> Staged:
    if issubclass(class_of(start), int) and class_of(step) is int:
        return iterator(Walk(lambda at: start + at * step))

    def run(emit: Emit) -> None:  # floats add up their rounding errors
        value = Variable(start)

        def trip(_: Staged) -> Staged:
            item = value.value
            value.set(operations.add(item, step))
            return select(emit(item), BREAK, None)

        loop(trip)

    return _generator(run)


@implements(enumerate, takes_choices=True)
def _enumerate(iterable: Staged, start: Staged = 0) -> Staged:
    start = each(start, as_index)
    is_zero = type(start) is int and start == 0
    return _zip(iterator(Walk(lambda at: at if is_zero else start + at)), iterable)


@implements(zip, takes_choices=True)
def _zip(*iterables: Staged, strict: Staged = False) -> Staged:
    sources = list(map(_source, iterables))
    driving = [at for at, source in enumerate(sources) if isinstance(source, Generator)]
    driving.sort(key=lambda at: sources[at].walk is not None)
    if constant(truth(strict), "zip's strict") and sources:
        return _zip_strictly(sources, driving[0] if driving else 0)
    # Python takes an item from each source before the one that has ended, which effects can show.
    driving = driving or [at for at, source in enumerate(sources[:-1]) if source.runs_code]
    if not driving:
        return iterator(zipped(list(map(walk, sources))))
    return _generator(lambda emit: _zip_in_turns(sources, driving[0], emit))


def _take_from_each(
    walks: Sequence[Walk],
    at: Integer,
    found: Callable[[tuple[Staged, ...]], Staged],
    taken: Staged = (),
) -> Staged:
    """Return found(an item of each); or True, for a stop, at the first that has none."""
    if not walks:
        return found(taken)

    def go_on() -> Staged:
        return _take_from_each(walks[1:], at, found, (*taken, walks[0].at(at)))

    return branch(walks[0].reaches(at), go_on, lambda: True)


def _zip_in_turns(sources: Sequence[Staged], driving: int, emit: Emit) -> None:
    """One source drives the loop, so those before it are asked a trip ahead."""
    before, after = (list(map(walk, some)) for some in (sources[:driving], sources[driving + 1 :]))
    # An item that takes no code to make can wait, and so need not be carried to the next trip.
    asked = [one if one.runs_code else Walk(lambda _: None, one.count, one.has) for one in before]

    def start(firsts: tuple[Staged, ...]) -> Staged:
        position, ahead = Variable(0), Variable(firsts)

        def keep(items: tuple[Staged, ...]) -> bool:
            ahead.set(items)
            return False

        def combine(item: Staged) -> Staged:
            at = position.value
            position.set(at + 1)

            def hand_over(rest: tuple[Staged, ...]) -> Staged:
                pairs = zip(before, ahead.value, strict=True)
                items = [taken if one.runs_code else one.at(at) for one, taken in pairs]
                stops = emit((*items, item, *rest))
                return branch(stops, lambda: True, lambda: _take_from_each(asked, at + 1, keep))

            return _take_from_each(after, at, hand_over)

        return _feed(sources[driving], combine)

    _take_from_each(asked, 0, start)


def _zip_strictly(sources: Sequence[Staged], driving: int) -> Staged:
    def run(emit: Emit) -> None:
        others = [walk(source) for at, source in enumerate(sources) if at != driving]
        position = Variable(0)

        def require_more(expected: bool) -> None:
            for one in others:
                agrees = one.reaches(position.value) == expected
                require(agrees, ValueError, "zip() has arguments of different lengths")

        def combine(item: Staged) -> Staged:
            require_more(True)
            items = [one.at(position.value) for one in others]
            position.set(position.value + 1)
            return emit((*items[:driving], item, *items[driving:]))

        branch(_feed(sources[driving], combine), lambda: None, lambda: require_more(False))

    return _generator(run)


@on_each(reversed)
def _reversed(items: Staged, /) -> Staged:
    if isinstance(items, (Walk, Generator, set, frozenset)):
        raise TypeError(f"'{class_of(items).__name__}' object is not reversible")
    if (own := own_method(items, "__reversed__")) is not None:
        return call(own)
    if is_plain_instance(items) and not isinstance(items, StandIn):
        forwards = Walk(lambda at: operations.getitem(items, at))
    else:
        forwards = walk(items)
    count = length(items)

    def still_there(at: Integer) -> Staged:
        return count - at <= length(items)

    backwards = Walk(lambda at: forwards.at(count - 1 - at), count, unrolls=forwards.unrolls)
    if isinstance(items, (list, List)):
        backwards.has = still_there
    elif forwards.has:  # it looks for changes, also after the last item
        backwards.count, backwards.has = None, forwards.has
    return iterator(backwards)


@implements(map, takes_choices=True)
def _map(function: Staged, iterable: Staged, /, *others: Staged) -> Staged:
    return _mapped(_zip(iterable, *others), lambda items: call(function, *items))


@implements(itertools.starmap, takes_choices=True)
def _starmap(function: Staged, iterable: Staged, /) -> Staged:
    return _mapped(_source(iterable), lambda items: call(function, *spread(items)))


def _where(iterable: Staged, test: Callable[[Staged], Staged], stops: bool = False) -> Staged:
    source = _source(iterable)

    def run(emit: Emit) -> None:
        _feed(source, lambda item: branch(test(item), lambda: emit(item), lambda: stops))

    return _generator(run)


@implements(filter, takes_choices=True)
def _filter(test: Staged, iterable: Staged, /) -> Staged:
    return _where(iterable, lambda item: item if test is None else call(test, item))


@implements(itertools.filterfalse, takes_choices=True)
def _filter_false(test: Staged, iterable: Staged, /) -> Staged:
    return _where(iterable, lambda item: negate(item if test is None else call(test, item)))


@implements(itertools.takewhile, takes_choices=True)
def _take_while(test: Staged, iterable: Staged, /) -> Staged:
    return _where(iterable, lambda item: call(test, item), stops=True)


@implements(itertools.dropwhile, takes_choices=True)
def _drop_while(test: Staged, iterable: Staged, /) -> Staged:
    dropping = Variable(True)

    def is_kept(item: Staged) -> Staged:
        dropping.set(branch(dropping.value, lambda: truth(call(test, item)), lambda: False))
        return negate(dropping.value)

    return _where(iterable, is_kept)


@implements(itertools.compress, takes_choices=True)
def _compress(data: Staged, selectors: Staged) -> Staged:
    return _mapped(_where(_zip(data, selectors), lambda pair: pair[1]), lambda pair: pair[0])


@implements(itertools.chain.from_iterable, takes_choices=True)
def _flatten(iterables: Staged, /) -> Staged:
    outer = _source(iterables)
    return _generator(lambda emit: _feed(outer, lambda inner: _feed(inner, emit)))


@implements(itertools.chain, takes_choices=True)
def _chain(*iterables: Staged) -> Staged:
    return _generator(lambda emit: _feed(iterables, lambda one: _feed(one, emit)))


@implements(itertools.repeat, takes_choices=True)
def _repeat(object: Staged, times: Staged = ABSENT) -> Staged:
    count = None if times is ABSENT else greatest(each(times, as_index), 0)
    return iterator(Walk(lambda _: object, count))


@implements(itertools.cycle, takes_choices=True)
def _cycle(iterable: Staged, /) -> Staged:
    iterable = resolved(iterable)
    if isinstance(iterable, (tuple, str, bytes, range, list, dict, set, frozenset, *DICT_VIEWS)):
        return _cycle_of_known(iterable)
    source, pool = _source(iterable), lists.new_list()
    if isinstance(source, Generator) and source.walk:
        source = iterator(walk(source))
    if isinstance(source, Walk) and not source.unrolls:
        items = iterator(walk(source))

        def has(at: Integer) -> Condition:
            return branch(at > 0, lambda: True, lambda: items.reaches(0))

        def item(at: Integer) -> Staged:
            is_new = branch(at == length(pool), lambda: items.reaches(at), lambda: False)
            branch(is_new, lambda: lists.append(pool, items.at(at)), lambda: None)
            return lists.get(pool, at % length(pool))

        return iterator(Walk(item, has=has, runs_code=True))

    def run(emit: Emit) -> None:
        def saved(item: Staged) -> Staged:
            lists.append(pool, item)
            return emit(item)

        branch(_feed(source, saved), lambda: True, lambda: _feed(_round_and_round(pool), emit))

    return _generator(run)


def _round_and_round(pool: Staged, check: Callable[[], None] = lambda: None) -> Staged:
    count = length(pool)

    def has(_: Staged) -> Condition:
        check()
        return count > 0

    return iterator(Walk(lambda at: lists.get(pool, at % count), has=has))


def _cycle_of_known(items: Staged) -> Staged:
    """Staging holds these items, and so sees whether they stay what they are now."""
    pool = list_of(items)
    if isinstance(items, (tuple, str, bytes, range, frozenset)):
        return _round_and_round(pool)

    def contents() -> list[Staged]:
        is_pairs = isinstance(items, ItemsView)
        return [part for item in items for part in item] if is_pairs else list(items)

    before = contents()

    def check() -> None:
        now = contents()
        if len(now) != len(before) or not all(map(operator.is_, now, before)):
            refuse("the source of itertools.cycle changes while it is read", "cycle over a copy")

    return _round_and_round(pool, check)


@implements(itertools.islice, takes_choices=True)
def _slice(iterable: Staged, bound: Staged, /, *bounds: Staged) -> Staged:
    source = _source(iterable)

    def cut(start: Staged, stop: Staged, step: Staged) -> Staged:
        start = 0 if start is None else as_index(start)
        step = 1 if step is None else as_index(step)
        valid = (start >= 0) & (step > 0) & (stop is None or as_index(stop) >= 0)
        require(valid, ValueError, "the indices for islice() must not be negative")
        numbers = _count() if stop is None else make_range(greatest(as_index(stop), start))
        pairs = _zip(numbers, source)
        if type(start) is not int or type(step) is not int or (start, step) != (0, 1):
            pairs = _where(pairs, lambda pair: (pair[0] >= start) & ((pair[0] - start) % step == 0))
        return _mapped(pairs, lambda pair: pair[1])

    given = slice(bound, *bounds)
    return distribute(cut, given.start, given.stop, given.step)


def _with_previous(
    iterable: Staged, step: Callable[[Staged, Staged, Emit], Staged], first: Staged
) -> Staged:
    """`step(state, item, emit)` gives the next state, and whether to stop."""
    source = _source(iterable)

    def run(emit: Emit) -> None:
        state = Variable(first)

        def advance(item: Staged) -> Staged:
            following, stops = each(state.value, lambda one: step(one, item, emit))
            state.set(following)
            return stops

        stops = False if first is ABSENT else emit(first)
        branch(stops, lambda: True, lambda: _feed(source, advance))

    return _generator(run)


@implements(itertools.accumulate, takes_choices=True)
def _accumulate(iterable: Staged, func: Staged = None, *, initial: Staged = None) -> Staged:
    def step(total: Staged, item: Staged, emit: Emit) -> Staged:
        if total is not ABSENT:
            item = operations.add(total, item) if func is None else call(func, total, item)
        return item, emit(item)

    return _with_previous(iterable, step, ABSENT if initial is None else initial)


@implements(itertools.pairwise, takes_choices=True)
def _pairwise(iterable: Staged, /) -> Staged:
    def step(previous: Staged, item: Staged, emit: Emit) -> Staged:
        return item, False if previous is ABSENT else emit((previous, item))

    return _with_previous(iterable, step, ABSENT)


@implements(itertools.groupby, takes_choices=True)
def _group_by(iterable: Staged, key: Staged = None) -> Staged:
    """The items are grouped at once, so no code of the user's may run to make them."""
    source = _source(iterable)
    if key is not None or isinstance(source, Generator) or source.runs_code:
        refuse("eddy groups only the items of a container, by themselves", "write the loop")
    live, items = walk(source), lists.new_run_time_list()
    for_each(iterator(live.unused()), lambda item: lists.append(items, item))

    def require_unchanged(positions: Staged) -> None:
        def differs(at: Staged) -> Staged:
            return branch(
                live.reaches(at),
                lambda: negate(same_item(live.at(at), lists.get(items, at))),
                lambda: True,
            )

        changed = search(positions, differs, lambda _: True, lambda: live.reaches(length(items)))
        cause = "the source of itertools.groupby changes while it is read"
        refuse_unless(negate(changed), cause, "group a copy")

    def run(emit: Emit) -> None:
        start, count = Variable(0), length(items)

        def trip(_: Staged) -> Staged:
            first = start.value
            head = lists.get(items, first)
            end = search(
                make_range(first + 1, count),
                lambda at: negate(same_item(head, lists.get(items, at))),
                lambda at: at,
                lambda: count,
            )
            start.set(end)
            group = iterator(Walk(lambda at: lists.get(items, first + at), end - first))
            stops = emit((head, group))
            require_unchanged(make_range(first, least(end + 1, count)))
            return select(stops, BREAK, None)

        loop(trip, condition=lambda _: start.value < count)

    return _generator(run)


@implements(itertools.zip_longest, takes_choices=True)
def _zip_longest(*iterables: Staged, fillvalue: Staged = None) -> Staged:
    walks = [walk(_source(iterable)) for iterable in iterables]

    def has(at: Integer) -> Condition:
        return search(tuple(walks), lambda one: one.reaches(at), lambda _: True, lambda: False)

    def item(one: Walk, at: Integer) -> Staged:
        return branch(one.reaches(at), lambda: one.at(at), lambda: fillvalue)

    return iterator(Walk(lambda at: tuple(item(one, at) for one in walks), has=has))


def _pool(iterable: Staged) -> Staged:
    """Return the items in a form that can be read many times."""
    is_fixed = not isinstance(iterable, Choice) and class_of(iterable) in (range, tuple)
    return iterable if is_fixed else list_of(iterable)


def _nested(depth: int, choices: Callable[[tuple[Staged, ...]], Staged]) -> Staged:
    """Return a Generator of tuples, whose next part runs over choices(the parts so far)."""

    def descend(parts: tuple[Staged, ...], emit: Emit) -> Staged:
        if len(parts) == depth:
            return emit(parts)
        return _feed(choices(parts), lambda part: descend((*parts, part), emit))

    return _generator(lambda emit: descend((), emit))


def _tuple_size(size: Staged) -> int:
    known: int = constant(as_index(size), "the size of a tuple")
    if known < 0:
        raise ValueError("the size of the tuples must not be negative")
    return known


@implements(itertools.product, takes_choices=True)
def _product(*iterables: Staged, repeat: Staged = 1) -> Staged:
    pools = list(map(_pool, iterables)) * _tuple_size(repeat)
    return _nested(len(pools), lambda parts: pools[len(parts)])


def _selections(
    iterable: Staged, size: Staged, positions: Callable[[Staged, Staged], Staged]
) -> Staged:
    pool = _pool(iterable)
    count = length(pool)
    chosen = _nested(_tuple_size(count if size is None else size), lambda at: positions(at, count))
    return _mapped(chosen, lambda places: tuple(operations.getitem(pool, at) for at in places))


@implements(itertools.combinations, takes_choices=True)
def _combinations(iterable: Staged, r: Staged) -> Staged:
    return _selections(iterable, r, lambda at, count: make_range(at[-1] + 1 if at else 0, count))


@implements(itertools.combinations_with_replacement, takes_choices=True)
def _combinations_with_replacement(iterable: Staged, r: Staged) -> Staged:
    return _selections(iterable, r, lambda at, count: make_range(at[-1] if at else 0, count))


@implements(itertools.permutations, takes_choices=True)
def _permutations(iterable: Staged, r: Staged = None) -> Staged:
    def unused(taken: Staged, count: Integer) -> Staged:
        return _where(make_range(count), lambda at: operations.not_in(at, taken))

    return _selections(iterable, r, unused)
