"""Generator functions push their items: the consumer is staged within each `yield`."""

from __future__ import annotations

from types import FunctionType

from eddy._core import MAX_NESTING
from eddy.staging.core.control import branch, each, matches
from eddy.staging.core.exceptions import Clause, Failure, attempt
from eddy.staging.core.iteration import Generator, Variable, for_each, use_once
from eddy.staging.core.loops import BREAK
from eddy.staging.core.stage import Runaway, current, refuse
from eddy.staging.core.standins import StandIn, class_of
from eddy.staging.core.types import Condition, Staged
from eddy.staging.handlers import convert_raise
from eddy.staging.model.inlining import call_translated
from eddy.staging.variables import Block

_ROOM = 64  # of blocks, for one level of a recursion


class Consumer(StandIn):
    """What a `yield` calls. The generator's handlers must not take the consumer's exceptions."""

    python_type = FunctionType

    def __init__(self, emit: Block) -> None:
        self.emit, self.outside = emit, len(current().scopes)
        self.has_stopped, self.error = Variable(False), Variable(None)

    def handled(self) -> tuple[type[BaseException], ...]:
        """Return the classes from which the generator would recover at this point."""
        scopes = [scope for scope in current().scopes[self.outside :] if scope.recovers]
        classes = (cls for scope in scopes for clause in scope.clauses for cls in clause.classes)
        return tuple(Exception if cls is BaseException else cls for cls in classes)

    def __call__(self, item: Staged) -> Condition:
        if classes := self.handled():
            stops = attempt(lambda: self.emit(item), [Clause(classes, self._put_off)])
        else:
            stops = self.emit(item)
        self.has_stopped.set(stops)
        return stops

    def _put_off(self, failure: Failure) -> bool:
        """The generator ends as after a `break`, and the exception is raised then."""
        each(failure.error, class_of)  # refuses one that could not be made again
        self.error.set(failure.error)
        return True


def run_generator(generate: Block, emit: Block) -> None:
    if len(current().frames) > MAX_NESTING - _ROOM:
        refuse(
            "a generator calls itself, to a depth that data decides",
            "pass its items on with `yield from`, outside any `try`, or return a list",
            Runaway,
        )
    consumer = Consumer(emit)
    generate(consumer)
    each(consumer.error.value, lambda error: error is None or convert_raise(error))


def yield_from(iterable: Staged, emit: Block) -> Condition:
    """Return whether to stop. A generator that is handed the consumer itself can be recursive."""
    is_function = isinstance(iterable, Generator) and iterable.function
    if is_function and isinstance(emit, Consumer) and not emit.handled():
        use_once(iterable)
        call_translated(iterable.function, (emit,), {})
        return emit.has_stopped.value
    ending = for_each(
        iterable, lambda item: branch(emit(item), lambda: BREAK, lambda: None), tell_break=True
    )
    return matches(ending, lambda end: end is BREAK)
