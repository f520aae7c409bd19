"""Stages run-time branches: both arms are staged, and what they store and give is joined."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterator, Sequence
from types import TracebackType

from eddy._core import Builder, Value
from eddy.base.reports import PACKAGE
from eddy.errors import TranslationError
from eddy.staging.core import objects, refusals
from eddy.staging.core.joins import Join
from eddy.staging.core.patterns import NOTHING, Pattern, placeholders
from eddy.staging.core.pytrees import put_together, take_apart
from eddy.staging.core.stage import (
    CONTROL_FILES,
    UNBOUND,
    Frame,
    Location,
    NeedsConstant,
    Stage,
    Unreachable,
    current,
    is_users,
    python,
    refuse,
)
from eddy.staging.core.standins import (
    BOOL,
    Array,
    Choice,
    Composite,
    Number,
    StandIn,
    Tensor,
    as_number,
    check,
    emit,
    is_number,
    leaves,
    operate,
    type_of,
)
from eddy.staging.core.types import Condition, Staged, Thunk
from eddy.staging.core.upcalls import upcalls

CONTROL_FILES.add(sys._getframe().f_code.co_filename)

DEAD = object()  # what a block gives if it always raises
_RAISES_ON_PURPOSE = (python.__code__, Stage.build.__code__)


def constant(value: Staged, purpose: str = "this") -> Staged:
    """Return the plain value of a scalar, pinning the arguments that decide it if need be."""
    if not isinstance(value, StandIn):
        return value
    if isinstance(value, Tensor) and not isinstance(value, Array):
        if (known := value.ref.constant) is not None:
            return value.python_type(known)
        pin(value)
    if isinstance(value, Composite) and value.python_type in (str, range):
        key, parts = value.parts()
        return value.concrete(key, [constant(part, purpose) for part in parts])
    refuse(
        f"{purpose} needs a constant, but its value depends on run-time data",
        "make it a constant, or an argument of its own",
        NeedsConstant,
    )


def pin(value: Tensor, *, only_flags: bool = False) -> None:
    """Start again with the inputs that decide a scalar as constants; return if that cannot help."""
    stage = current()
    sources = value.ref.sources() or ()
    if not only_flags or all(source.type.dtype == BOOL for source in sources):
        stage.capture.pin(sources)


def truth(value: Staged) -> Condition:
    """Return bool(value): a bool, or a Number."""
    if isinstance(value, Choice):
        return _truth_of_choice(value)
    if isinstance(value, Number) and value.dtype == BOOL:
        return value
    if isinstance(value, Array) and value.ndim:
        for size in value.shape:
            check(
                size == 1,
                ValueError,
                "The truth value of an array that does not have one element is ambiguous."
                " Use a.any() or a.all()",
            )
        value = emit("reshape", value, attrs=(0,))
    if isinstance(value, Tensor):
        return as_number(value, BOOL)
    if type(value) is bool:
        return value
    return upcalls.object_truth(value)


def _truth_of_choice(choice: Choice) -> Condition:
    if choice.promoted is not None and choice.is_number():
        types = map(type_of, choice.possible().values())
        if all(type and type.dtype == choice.promoted.dtype for type in types):
            return truth(choice.promoted)
    holds: Condition = each(choice, truth)
    return holds


def negate(value: Staged) -> Condition:
    holds = truth(value)
    if isinstance(holds, bool):
        return not holds
    return Number(operate("equal", holds, False).ref, (holds.implies[1], holds.implies[0]))


def matches(value: Staged, predicate: Callable[[Staged], bool]) -> Condition:
    """Return whether a value, which may be a choice, passes a test that needs no run time."""
    if not isinstance(value, Choice):
        return predicate(value)
    possible = value.possible()
    passing = frozenset(tag for tag in possible if predicate(possible[tag]))
    return _has_tag(value, passing, frozenset(possible) - passing)


def _has_tag(choice: Choice, passing: frozenset[int], failing: frozenset[int]) -> Condition:
    if not passing or not failing:
        return bool(passing)
    if len(failing) < len(passing):
        return negate(_has_tag(choice, failing, passing))
    holds, *others = (operate("equal", choice.tag, tag) for tag in sorted(passing))
    for other in others:
        holds = operate("bitwise_or", holds, other)
    return Number(holds.ref, ({choice.tag.ref: passing}, {choice.tag.ref: failing}))


def relabel(value: Staged, change: Callable[[Staged], Staged]) -> Staged:
    """Map each alternative without staging anything. One that maps to DEAD is left out."""
    if not isinstance(value, Choice):
        return change(value)
    changed = {tag: change(each) for tag, each in value.possible().items()}
    left = {tag: each for tag, each in changed.items() if each is not DEAD}
    if len(set(map(id, left.values()))) > 1:
        keeps_numbers = all(
            one is value.alternatives[tag] for tag, one in left.items() if is_number(one)
        )
        return Choice(value.tag, left, promoted=value.promoted if keeps_numbers else None)
    return next(iter(left.values()), DEAD)


def bound(value: Staged, error: type[Exception], message: str) -> Staged:
    """Return a value that may be UNBOUND, raising where it is."""
    present = matches(value, lambda each: each is not UNBOUND)
    if present is False:
        raise error(message)
    if present is True:
        return value
    check(present, error, message.replace("{", "{{").replace("}", "}}"))
    return relabel(value, lambda each: DEAD if each is UNBOUND else each)


def each(value: Staged, function: Callable[[Staged], Staged]) -> Staged:
    """Apply a function to a value, or to whichever alternative of a choice holds at run time.

    A bool that results tells later branches which alternatives are left.
    """
    if not isinstance(value, Choice):
        return function(value)
    outcomes: dict[int, Staged] = {}

    def apply(tag: int, one: Staged) -> Staged:
        outcomes[tag] = function(one)
        return outcomes[tag]

    result = _dispatch(value, list(value.possible().items()), apply)
    if not (isinstance(result, Number) and result.dtype == BOOL) or len(outcomes) < 2:
        return result
    may_hold, may_fail = (
        {value.tag.ref: frozenset(tag for tag in outcomes if outcomes[tag] is not excluded)}
        for excluded in (False, True)
    )
    return Number(result.ref, (may_hold, may_fail))


def _dispatch(
    choice: Choice, left: list[tuple[int, Staged]], function: Callable[[int, Staged], Staged]
) -> Staged:
    if not left:
        raise Unreachable
    (tag, value), *others = left
    return branch(
        _has_tag(choice, frozenset([tag]), frozenset(tag for tag, _ in others)),
        lambda: function(tag, value),
        lambda: _dispatch(choice, others, function),
    )


def distribute(function: Callable[..., Staged], *arguments: Staged) -> Staged:
    """Call a function so that it meets no choice, also within tuples, lists, dicts and slices."""
    choice = next((leaf for leaf in leaves(arguments) if isinstance(leaf, Choice)), None)
    if choice is None:
        return function(*arguments)
    return each(choice, lambda one: distribute(function, *substitute(arguments, choice, one)))


def substitute(pytree: Staged, old: StandIn, new: Staged) -> Staged:
    if pytree is old:
        return new
    if not any(leaf is old for leaf in leaves(pytree)):
        return pytree
    keys, parts = take_apart(pytree)
    return put_together(type(pytree), keys, [substitute(part, old, new) for part in parts])


def staging_errors(function: Thunk) -> Staged:
    """Call a function. If it raises, stage that for the current block instead, and return DEAD."""
    try:
        result = function()
        current().save()
        return result
    except Unreachable:
        check(False, SystemError, "this point cannot be reached")
    except TranslationError:
        raise
    except Exception as error:  # noqa: BLE001
        upcalls.raise_at_run_time(error, line_of(error))
    return DEAD


def line_of(error: Exception) -> tuple[str, int]:
    """Return where the user's code has raised an exception; refuse if Python would not have."""
    where, last = current().user_line(), error.__traceback__
    assert last is not None
    for last in _entries(error.__traceback__):
        if is_users(last.tb_frame):
            where = last.tb_frame.f_code.co_filename, last.tb_lineno
    code = last.tb_frame.f_code
    on_purpose = code in _RAISES_ON_PURPOSE or dis.opname[code.co_code[last.tb_lasti]] in (
        "RAISE_VARARGS",
        "RERAISE",
    )
    if isinstance(error, RecursionError):
        raise TranslationError("calls are nested too deeply; write a loop instead", *where)
    if code.co_filename.startswith(PACKAGE) and not on_purpose:
        # Python would not have raised this, so the program must not.
        cause = f"eddy cannot compile this line ({type(error).__name__}: {error})"
        raise TranslationError(f"{cause}; write it with simpler operations", *where) from error
    return where


def _entries(traceback: TracebackType | None) -> Iterator[TracebackType]:
    while traceback is not None:
        yield traceback
        traceback = traceback.tb_next


def staged_arm(function: Thunk, condition: Number | None = None) -> Staged:
    """As staging_errors, for a block that may never run."""
    try:
        return staging_errors(function)
    except TranslationError as error:
        if condition is not None:  # no harm is done in a branch that an argument switches off
            pin(condition, only_flags=True)
        if not refusals.defer(error):
            raise
    return DEAD


def branch(test: Staged, if_true: Thunk, if_false: Thunk) -> Staged:
    """Stage `if_true() if test else if_false()`."""
    condition = truth(test)
    if isinstance(condition, bool):
        return if_true() if condition else if_false()
    stage = current()
    arms: dict[Frame, Staged] = {}
    for function, possible in zip((if_true, if_false), condition.implies, strict=True):
        frame = stage.new_frame()
        if any(result is DEAD for result in arms.values()):
            # Only the second arm goes on, so it needs no block and no join.
            stage.build(Builder.switch, condition.ref, next(iter(arms)).block, frame.block)
            known = stage.frames[-1].possible
            known.update({tag: tags & known.get(tag, tags) for tag, tags in possible.items()})
            return function()
        frame.possible, frame.condition = dict(possible), condition.ref
        with stage.inside(frame):
            arms[frame] = staged_arm(function, condition)
    return join_arms(arms, Builder.switch, condition.ref)


def join_arms(
    arms: dict[Frame, Staged], build: Callable[..., Sequence[Value]], *operands: Value
) -> Staged:
    """Build a switch or a try from staged frames, and merge what they give and have stored."""
    stage, join = current(), Join()
    live = [frame for frame, result in arms.items() if result is not DEAD]
    if not live:
        stage.build(build, *operands, *(frame.block for frame in arms))
        raise Unreachable
    # Outside a frame, its journal holds what it stored.
    stores = (pair for frame in live for pair in frame.before.items())
    changed = list(dict.fromkeys(where for where, value in stores if value is not where.get()))

    def outcome(frame: Frame) -> list[Staged]:
        return [arms[frame], *(location.get() for location in changed)]

    patterns: list[Pattern] = [NOTHING] * (len(changed) + 1)
    orders: dict[int, list[Staged]] = {}
    # The first arm again, since the second may have opened an object that the first has changed.
    for frame in (*live, live[0]):
        with stage.inside(frame):
            patterns = join.join_each(patterns, list(map(join.describe, outcome(frame))))
            check_keys(changed)
            for table in (at.holder for at in changed if isinstance(at.holder, dict)):
                other = orders.setdefault(id(table), list(table))
                if [key for key in other if key in table] != [key for key in table if key in other]:
                    objects.needs_table(table, "the order of a dict's keys depends on the path")
    for frame in arms:
        with stage.inside(frame):
            if frame in live:
                refs = map(join.flatten, patterns, outcome(frame))
            else:
                refs = map(placeholders, patterns)
            stage.builder.yields(frame.block, [ref for some in refs for ref in some])
    results = iter(stage.build(build, *operands, *(frame.block for frame in arms)))
    for frame in live:
        stage.absorb(frame)
    result, *values = (join.rebuild(pattern, results) for pattern in patterns)
    join.link_copies()
    for location, value in zip(changed, values, strict=True):
        stage.store(location, value)
    stage.save(is_known=True)
    return result


def check_keys(changed: list[Location]) -> None:
    for location in changed:
        is_absent = location.is_item and objects.may_be_absent(location.get())
        if is_absent and not current().record(location.holder).is_outer:
            cause = f"a dict has the key {location.key!r} on some paths only"
            objects.needs_table(location.holder, cause)


def select(test: Staged, if_true: Staged, if_false: Staged) -> Staged:
    """Choose between two values that are computed already."""
    return branch(test, lambda: if_true, lambda: if_false)


def is_integer(value: Staged) -> bool:
    """Tell whether operator.index takes the value."""
    type = type_of(value)
    if type is None:
        return isinstance(value, int)
    is_bool = isinstance(value, (bool, Number)) and type.dtype == BOOL
    return type.rank == 0 and (type.dtype.kind in "iu" or is_bool)


def refuse_unless(holds: Condition, cause: str, way_out: str) -> None:
    """Refuse at run time the values for which eddy cannot give Python's result."""
    check(holds, TranslationError, f"{cause}; {way_out}")
