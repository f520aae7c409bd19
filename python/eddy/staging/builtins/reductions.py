"""Stages the reductions: functions that make one value of an iterable."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from eddy.staging.builtins.common import ABSENT, fold, greatest, least
from eddy.staging.builtins.iterators import take_next
from eddy.staging.builtins.tables import in_any_order
from eddy.staging.core.control import branch, each, negate, select, truth
from eddy.staging.core.iteration import Generator, iterator, resolved, walk
from eddy.staging.core.standins import Array, Choice, Number, as_number, class_of, emit, type_of
from eddy.staging.core.types import Staged, Thunk
from eddy.staging.model import operations
from eddy.staging.model.calls import call, implements
from eddy.staging.model.searching import fails, search


def _fold_from_first(
    iterable: Staged,
    begin: Callable[[Staged], Staged],
    step: Callable[[Staged, Staged], Staged],
    finish: Callable[[Staged], Staged],
    if_empty: Thunk,
) -> Staged:
    """As fold, from begin(first item)."""
    iterable = resolved(iterable)
    if isinstance(iterable, Choice):
        return each(iterable, lambda one: _fold_from_first(one, begin, step, finish, if_empty))
    if isinstance(iterable, Generator):

        def advance(so_far: Staged, item: Staged) -> Staged:
            return each(so_far, lambda one: begin(item) if one is ABSENT else step(one, item))

        last = fold(iterable, advance, ABSENT)
        return each(last, lambda one: if_empty() if one is ABSENT else finish(one))
    items = iterator(walk(iterable))
    return take_next(items, lambda first: finish(fold(items, step, begin(first))), if_empty)


@implements(sum, takes_choices=True)
def _sum(iterable: Staged, /, start: Staged = 0) -> Staged:
    if isinstance(start, str):
        raise TypeError("sum() can't sum strings [use ''.join(seq) instead]")
    return fold(in_any_order(iterable), operations.add, start)


@implements(math.prod, takes_choices=True)
def _product(iterable: Staged, /, *, start: Staged = 1) -> Staged:
    return fold(iterable, operations.mul, start)


@implements(functools.reduce, takes_choices=True)
def _reduce(function: Staged, iterable: Staged, initial: Staged = ABSENT, /) -> Staged:
    step = functools.partial(call, function)
    if initial is not ABSENT:
        return fold(iterable, step, initial)
    empty = fails(TypeError, "reduce() of empty iterable with no initial value")
    return _fold_from_first(iterable, _itself, step, _itself, empty)


@implements(any, takes_choices=True)
def _any(iterable: Staged, /) -> Staged:
    return search(in_any_order(iterable), truth, lambda _: True, lambda: False)


@implements(all, takes_choices=True)
def _all(iterable: Staged, /) -> Staged:
    return search(in_any_order(iterable), negate, lambda _: False, lambda: True)


def _itself(value: Staged) -> Staged:
    return value


def _better(op: str, best: Staged, item: Staged) -> Staged:
    """Return the item if it beats the best so far. Scalars of one type need no branch."""
    type = type_of(best)
    is_plain = type is not None and type == type_of(item) and not isinstance(best, Array)
    if is_plain and class_of(best) is int:
        return (least if op == "lt" else greatest)(best, item)
    wins = truth(getattr(operations, op)(item, best))
    if not is_plain or not isinstance(wins, Number):
        return select(wins, item, best)
    chosen = emit("select", wins, item, best)
    return as_number(chosen, chosen.dtype) if class_of(best) in (bool, float, complex) else chosen


def _extreme(name: str, op: str) -> Callable[..., Staged]:
    def find(
        first: Staged, /, *others: Staged, key: Staged = None, default: Staged = ABSENT
    ) -> Staged:
        if others and default is not ABSENT:
            raise TypeError(f"{name}() takes a default only with a single iterable")
        iterable = (first, *others) if others else first
        empty = fails(ValueError, f"{name}() arg is an empty sequence")
        if_empty = empty if default is ABSENT else lambda: default
        if key is None:
            step = functools.partial(_better, op)
            return _fold_from_first(in_any_order(iterable), _itself, step, _itself, if_empty)

        def keyed(item: Staged) -> Staged:
            return call(key, item), item

        def step_by_key(best: Staged, item: Staged) -> Staged:
            rival = keyed(item)
            return branch(getattr(operations, op)(rival[0], best[0]), lambda: rival, lambda: best)

        return _fold_from_first(iterable, keyed, step_by_key, lambda best: best[1], if_empty)

    return find


implements(min, takes_choices=True)(_extreme("min", "lt"))
implements(max, takes_choices=True)(_extreme("max", "gt"))
