"""Stages loops by fixed-point iteration, until the patterns of what a body carries settle."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eddy._core import Builder, Value
from eddy.errors import TranslationError
from eddy.staging.core.control import (
    DEAD,
    branch,
    check_keys,
    matches,
    pin,
    relabel,
    staging_errors,
    truth,
)
from eddy.staging.core.joins import Join, pattern_outside
from eddy.staging.core.patterns import (
    Fixed,
    OneOf,
    Pattern,
    PyTree,
    Slot,
    alternatives_of,
    general,
    placeholders,
    types_of,
)
from eddy.staging.core.refusals import is_hopeless, note_callers
from eddy.staging.core.stage import (
    CONTROL_FILES,
    UNBOUND,
    Frame,
    Location,
    Marker,
    NeedsConstant,
    Restart,
    Unreachable,
    current,
    refuse,
)
from eddy.staging.core.standins import MOST_INT, NUMBER_TYPES, Number, as_tensor
from eddy.staging.core.types import Body, Condition, Integer, Signal, Site, Staged

CONTROL_FILES.add(sys._getframe().f_code.co_filename)

BREAK, CONTINUE = Marker("BREAK"), Marker("CONTINUE")
MOST_UNROLLED = 1024
_MOST_UNROLLED_IN_ALL = 4096
_LIMIT = f"eddy unrolls at most {MOST_UNROLLED} trips of a loop, and {_MOST_UNROLLED_IN_ALL} in all"
MOST_PASSES = 40
_FEW_RANKS = 3

Test = Callable[[Integer], Staged]  # given the number of trips done: whether to make another
Carried = dict[Location, Pattern]
Evidence = tuple[int, list[Pattern | None]]  # the trace of a body, and what it left in its stores
Settled = tuple[list[tuple[int, Pattern]], Evidence]  # with the patterns carried, by store


@dataclass(eq=False)
class Candidate:
    """A loop that could be unrolled if that turns out to be the only way."""

    site: Site
    count: Integer | None  # None for a while loop
    starts: Condition

    def unroll(self, reason: TranslationError) -> None:
        """Start again with the loop unrolled; return if it cannot be."""
        if is_hopeless(reason):
            return
        if isinstance(self.count, Number):
            if isinstance(reason, NeedsConstant):
                pin(self.count)
        elif self.starts is True and (self.count or 0) <= MOST_UNROLLED:
            memory = current().memory
            if memory.unrolled.setdefault(self.site, reason) is reason:
                memory.lists.clear()
                raise Restart


def _past_limit(reason: TranslationError) -> TranslationError:
    """Add to a refusal that unrolling might have mended it, but for the number of trips."""
    if not isinstance(reason, NeedsConstant) or _LIMIT in reason.message:
        return reason
    return NeedsConstant(
        f"{reason.message} ({_LIMIT})", reason.filename, reason.lineno, reason.chain
    )


def loop(
    body: Body,
    *,
    count: Integer | None = None,
    condition: Test | None = None,
    stores: Sequence[Location] = (),
    unroll: bool = False,
    tell_break: bool = False,
) -> Signal:
    """Stage at most `count` trips, while `condition` holds. Return how the loop ended.

    That is None, a Return, BREAK if `tell_break`, or a choice of these. `stores` are locations that
    the body is expected to change; others are found out.
    """
    stage = current()
    site = stage.site()
    test = condition or (lambda _: True)
    if (unroll or site in stage.memory.unrolled) and not isinstance(count, Number):
        ending = _unrolled(body, count, test, None if unroll else stage.memory.unrolled[site])
    else:
        starts = truth(test(0))
        if starts is False or (type(count) is int and count <= 0):
            return None
        candidate = Candidate(site, count, starts)
        try:
            ending = _Loop(candidate, body, condition, stores, tell_break).stage()
        except TranslationError as error:
            note_callers(error)
            candidate.unroll(error)
            if type(count) is int and count > MOST_UNROLLED:
                raise _past_limit(error).with_traceback(error.__traceback__) from None
            raise
    return ending if tell_break else relabel(ending, lambda end: None if end is BREAK else end)


def _goes_on(signal: Signal) -> bool:
    return signal is None or signal is CONTINUE


def _unrolled(body: Body, count: int | None, test: Test, why: TranslationError | None) -> Signal:
    """Trips follow one another, each under the condition that none before it has left."""
    exhausted = Marker("EXHAUSTED")
    ending: Staged = None
    trip = 0

    def run_trip() -> Signal:
        signal = branch(test(trip), lambda: body(trip), lambda: exhausted)
        return relabel(signal, lambda each: None if _goes_on(each) else each)

    def has_left() -> Signal:
        return relabel(ending, lambda each: DEAD if each is None else each)

    while count is None or trip < count:
        going = matches(ending, lambda each: each is None)
        if going is False:
            break
        if why and count is None and going is not True:
            raise why
        current().forced_trips += why is not None
        if why and (trip > MOST_UNROLLED or current().forced_trips > _MOST_UNROLLED_IN_ALL):
            raise _past_limit(why)
        ending = branch(going, run_trip, has_left)
        trip += 1
    return relabel(ending, lambda each: None if each is exhausted else each)


class _Pass(NamedTuple):
    frame: Frame
    join: Join
    firsts: list[Value]
    going: Condition
    ending: Staged
    is_endless: bool
    found: Carried  # what the trip leaves, where that differs from before the loop


class _Loop:
    def __init__(
        self,
        candidate: Candidate,
        body: Body,
        condition: Test | None,
        stores: Sequence[Location],
        tell_break: bool,
    ) -> None:
        self.candidate, self.body, self.condition = candidate, body, condition
        self.stores = [location for location in stores if location.get() is not UNBOUND]
        self.all_stores = stores
        self.may_be_endless = candidate.count is None and candidate.starts is True
        self.tell_break = tell_break or self.may_be_endless

    def stage(self) -> Signal:
        stage = current()
        superseded = set(stage.frames[-1].superseded)
        entry = tuple(self._entry_pattern(location) for location in self.all_stores)
        key = self.candidate.site, entry

        # Nested loops would cost 2^depth passes, so try what this one settled on last time. Wider
        # types can look settled too; so the body must also do the same as it did then.
        if key in stage.memory.loops:
            guess, evidence = stage.memory.loops[key]
            carried = {self.all_stores[index]: pattern for index, pattern in guess}
            done = self._run_pass(carried)
            if done.found.keys() <= carried.keys() and self._evidence(done) == evidence:
                return self._finish(carried, done)

        widest = {location: self._entry_pattern(location) for location in self.stores}
        # Most numbers that a loop stores to do change, so expecting that saves a pass.
        carried = {location: general(pattern) for location, pattern in widest.items()}
        expected = {at for at, pattern in carried.items() if pattern != widest[at]}
        first_recovery = len(stage.recoveries)
        for _ in range(MOST_PASSES):
            stage.frames[-1].superseded = set(superseded)
            done = self._run_pass(carried)
            for location, pattern in done.found.items():
                known = widest[location] if location in widest else self._entry_pattern(location)
                if location in expected and isinstance(pattern, OneOf) and pattern.promoted:
                    # It may be the constant that met another type, and that is worth knowing.
                    others = (each for each in pattern.alternatives if each != carried[location])
                    pattern = OneOf(tuple(others))
                widest[location] = done.join.join(known, pattern)
            expected = set()
            if any(map(_has_many_ranks, widest.values())):
                _give_up_recoveries(stage.recoveries[first_recovery:])
            if all(carried.get(at) in (each, general(each)) for at, each in widest.items()):
                break
            carried = dict(widest)
        else:
            refuse("the types in this loop never settle", "keep them the same on every trip")
        if all(at in self.all_stores and is_portable(each) for at, each in carried.items()):
            guess = [(self.all_stores.index(at), pattern) for at, pattern in carried.items()]
            stage.memory.loops[key] = guess, self._evidence(done)
        return self._finish(carried, done)

    @staticmethod
    def _entry_pattern(location: Location) -> Pattern:
        check_keys([location])
        return pattern_outside(location.get())

    def _evidence(self, done: _Pass) -> Evidence:
        return done.frame.trace, [done.found.get(location) for location in self.all_stores]

    def _run_pass(self, carried: Carried) -> _Pass:
        stage, join = current(), Join()
        firsts = [ref for at, each in carried.items() for ref in join.flatten(each, at.get())]
        frame = stage.new_frame(self.candidate)
        trip = Number(stage.builder.argument(frame.block, NUMBER_TYPES[int]))
        with stage.inside(frame):
            for location, pattern in carried.items():
                arguments = [stage.builder.argument(frame.block, t) for t in types_of(pattern)]
                stage.store(location, join.rebuild(pattern, iter(arguments)))
            stage.save(is_known=True)
            outcome = staging_errors(lambda: self._trip(trip))
            if outcome is DEAD:
                return _Pass(frame, join, firsts, False, DEAD, False, {})
            changed = [
                at for at, old in frame.before.items() if at in carried or at.get() is not old
            ]
            check_keys(changed)
            found = {location: join.describe(location.get()) for location in changed}
        going, ending, is_endless = outcome
        return _Pass(frame, join, firsts, going, ending, is_endless, found)

    def _trip(self, trip: Number) -> tuple[Condition, Signal, bool]:
        signal = self.body(trip)
        going = matches(signal, _goes_on)
        is_endless = self.may_be_endless

        def test_again() -> Condition:
            nonlocal is_endless
            assert self.condition is not None
            holds = truth(self.condition(trip + 1))
            is_endless &= holds is True
            return holds

        if self.condition is not None:
            going = branch(going, test_again, lambda: False)
        silent = (None, CONTINUE) if self.tell_break else (None, CONTINUE, BREAK)
        ending = relabel(signal, lambda end: None if any(end is s for s in silent) else end)
        return going, ending, is_endless

    def _finish(self, carried: Carried, done: _Pass) -> Signal:
        stage, join, frame = current(), done.join, done.frame
        # The body never reads the ending, so that can be added without another pass.
        ending: Pattern = join.describe(None)
        with stage.inside(frame):
            nexts = [as_tensor(done.going).ref]
            for location, pattern in carried.items():
                dead = done.ending is DEAD
                nexts += placeholders(pattern) if dead else join.flatten(pattern, location.get())
            if done.ending is not DEAD:
                ending = join.join(ending, join.describe(done.ending))
                nexts += join.flatten(ending, done.ending)
            stage.builder.yields(frame.block, nexts)
        for type in types_of(ending):
            stage.builder.argument(frame.block, type)
        count = MOST_INT if self.candidate.count is None else self.candidate.count
        start = [as_tensor(count).ref, as_tensor(self.candidate.starts).ref]
        operands = [*start, *done.firsts, *join.flatten(ending, None)]
        results = iter(stage.build(Builder.loop, operands, frame.block))
        stage.absorb(frame)
        for location, pattern in carried.items():
            stage.store(location, join.rebuild(pattern, results))
        stage.save(is_known=True)
        ended = join.rebuild(ending, results)
        join.link_copies()
        if done.is_endless:
            ended = relabel(ended, lambda end: DEAD if end is None else end)
        if ended is DEAD:
            raise Unreachable
        return ended


def _has_many_ranks(pattern: Pattern) -> bool:
    slots = (each for each in alternatives_of(pattern) if isinstance(each, Slot))
    return len({slot.type.rank for slot in slots}) > _FEW_RANKS


def _give_up_recoveries(sites: Sequence[Site]) -> None:
    """A handler that hardly ever runs may add an axis on each trip, at a great cost in code."""
    memory = current().memory
    if sites and memory.defers_refusals:
        memory.cold.update(sites)
        memory.loops.clear()
        raise Restart


def is_portable(pattern: Pattern) -> bool:
    """Tell whether a pattern names no object that belongs to one pass."""
    match pattern:
        case Fixed(value=value):
            return value is None or isinstance(value, (Marker, str, int, float, complex))
        case PyTree(parts=parts) | OneOf(alternatives=parts):
            return all(map(is_portable, parts))
    return isinstance(pattern, Slot)
