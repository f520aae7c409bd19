"""A function staged for one kind of arguments: its guards, its module, and how it ends."""

from __future__ import annotations

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from eddy import _core, guards, results
from eddy.errors import Raised, TranslationError
from eddy.guards import Read, Step
from eddy.results import RESULT, Template
from eddy.staging.calls import call
from eddy.staging.capture import Capture
from eddy.staging.control import DEAD, staging_errors
from eddy.staging.joins import Join
from eddy.staging.nests import is_mutable, put_together, take_apart
from eddy.staging.outbox import ADDED, ITSELF, WHOLE, Latest, Post
from eddy.staging.patterns import ListOf, Pattern
from eddy.staging.stage import UNBOUND, Location, Memory, Restart, Stage, refuse
from eddy.staging.standins import List

MOST_ATTEMPTS = 1000
_FRAMES_FOR_STAGING = 8000
_lock = threading.RLock()  # the recursion limit is shared by all threads


class Write(NamedTuple):
    """After a run, what a step read is replaced, or if `in_place` is given new contents."""

    step: int  # -1 for the state of a Program, which updates that itself
    in_place: bool
    template: Template


@dataclass
class Variant:
    module: _core.Module
    steps: Sequence[Step]
    inputs: Sequence[int]  # the step of each parameter that is not captured
    distinct: Sequence[int]  # steps whose objects must all differ
    result: Template
    writes: Sequence[Write]
    exceptions: dict[str, Raised] = field(default_factory=dict)
    paths: Sequence[Hashable] = ()
    outbox: Latest | None = None

    @functools.cached_property
    def guards(self) -> _core.Guards:
        return guards.compiled(self.steps, self.distinct)

    @functools.cached_property
    def _restored(self) -> list[tuple[int, Step]]:
        unwrapped = (pair for pair in enumerate(self.steps) if pair[1].read == Read.UNWRAP)
        return [(index, step) for index, step in unwrapped if step.key.restore]

    @functools.cached_property
    def _logs(self) -> list[Post]:
        return (
            [post for post in self.outbox.posts if post.place.key is ADDED] if self.outbox else []
        )

    def match(self, arguments: Sequence[Any]) -> list[Any] | int:
        """Return the values of the steps, or the first step that is not as expected."""
        return self.guards.match(arguments)

    def route(self, executable: _core.Executable) -> _core.Route:
        """Return `match` and `run` for a dispatcher, which needs no `run` for plain results."""
        returns = None
        if not (self.writes or self._restored or self.outbox):
            match self.result:
                case ("result",):
                    returns = "one"
                case ("constant", None):
                    returns = "nothing"
                case ("nest", cls, _, parts) if cls is tuple and all(p == RESULT for p in parts):
                    returns = "tuple"
        return _core.Route(self.guards, executable, self.inputs, returns, self.run)

    def run(self, execute: Callable[..., Sequence[Any]], values: list[Any]) -> Any:
        try:
            flat = iter(execute(*map(values.__getitem__, self.inputs)))
        except BaseException:
            self.recover(values)
            raise
        else:
            result = results.build(self.result, flat, values)
            for write in self.writes:
                new = results.build(write.template, flat, values)
                if write.step >= 0:
                    self._write(write, new, values)
            for post in self._logs:
                self._deliver(post, values)
            return result
        finally:
            if self.outbox:
                self.outbox.order_keys(values)
            for index, step in self._restored:
                step.key.restore(values[step.parent], values[index])

    def recover(self, values: list[Any]) -> None:
        """Write back what a run had stored when it raised."""
        for post in self.outbox(values) if self.outbox else ():
            self._deliver(post, values)

    def _deliver(self, post: Post, values: list[Any]) -> None:
        step, key = post.place
        new = results.build(post.template, (values[at][0] for at in post.columns), values)
        if key is ADDED:
            values[step].extend(new)
        elif key is WHOLE or key is ITSELF:
            self._write(Write(step, key is WHOLE, post.template), new, values)
        else:
            values[step][key] = new

    def _write(self, write: Write, new: Any, values: list[Any]) -> None:
        read, parent, key, _, _ = self.steps[write.step]
        holder = values[write.step if write.in_place else parent]
        if write.in_place:
            new = new.copy()  # a list that was an input comes back as itself
            holder.clear()
            if type(holder) is list:
                holder.extend(new)
            else:
                holder.update(pair for pair in new.items() if pair[1] is not UNBOUND)
        elif read == Read.ATTRIBUTE or type(holder) is dict:
            Location(holder, key, is_item=read == Read.ENTRY).set(new)
        elif new is not UNBOUND:  # the namespace of a class
            setattr(values[self.steps[parent].parent], key, new)
        elif key in holder:
            delattr(values[self.steps[parent].parent], key)


class Request(NamedTuple):
    """What to stage: one argument for each parameter of the signature."""

    function: Any
    signature: inspect.Signature
    arguments: Sequence[Any]
    static: Collection[str]


@contextmanager
def room_for_staging() -> Iterator[None]:
    with _lock, np.errstate(all="ignore"):
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _FRAMES_FOR_STAGING)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def stage_variant(
    request: Request,
    memory: Memory,
    finish: Callable[[Stage, Variant], Variant] = lambda _, variant: variant,
) -> Variant:
    """Stage until nothing more is learnt. `finish` runs in the last attempt, and may restart."""
    with room_for_staging():
        for _ in range(MOST_ATTEMPTS):
            stage = Stage(memory)
            try:
                with stage.active():
                    return finish(stage, _attempt(stage, request))
            except Restart:
                continue
    raise TranslationError(
        "the types of this function's lists never settle; keep the items of each list alike",
        *stage.definition,
    )


def _definition(function: Any) -> tuple[str, int]:
    for name in ("__func__", "func", "__wrapped__"):
        if not hasattr(function, "__code__") and hasattr(function, name):
            return _definition(getattr(function, name))
    code = getattr(function, "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else ("<unknown>", 0)


def _held_twice(capture: Capture, roots: Sequence[Any]) -> list[Any]:
    """Return new lists, dicts and instances that are reached twice or more, inner ones first."""
    visits: dict[int, int] = {}
    found = []

    def visit(value: Any) -> None:
        is_new = is_mutable(value) and capture.origin(value) is None
        if is_new:
            visits[id(value)] = visits.get(id(value), 0) + 1
        if isinstance(value, tuple) or (is_new and visits[id(value)] == 1):
            for part in take_apart(value)[1]:
                visit(part)
            found.append(value)

    visit(tuple(roots))
    return [value for value in found if visits.get(id(value), 0) > 1]


def _attempt(stage: Stage, request: Request) -> Variant:
    stage.root, stage.definition = sys._getframe(), _definition(request.function)
    capture = stage.capture = Capture(stage, request.arguments)
    staged = {
        name: capture.argument(position, is_static=name in request.static)
        for position, name in enumerate(request.signature.parameters)
    }
    bound = inspect.BoundArguments(request.signature, staged)
    function = capture.constant(request.function)
    returned = staging_errors(lambda: call(function, *bound.args, **bound.kwargs))

    join, flat = Join(Join.RESULT), []

    def lay_out(value: Any, pattern: Pattern | None = None, promotes: bool = False) -> Template:
        if pattern is None and isinstance(value, List) and capture.origin(value) is not None:
            return "step", capture.origin(value)
        pattern = pattern or join.describe(value)
        refs = join.flatten(pattern, value)
        template, refs = results.lay_out(pattern, refs, promotes=promotes or not capture.outbox)
        flat.extend(refs)
        return template

    roots = [returned, *(slot.cell.cell_contents for slot in capture.changed_slots())]
    for mirror in capture.changed_mirrors():
        roots += take_apart(mirror.staged)[1] if isinstance(mirror.staged, (list, dict)) else ()
    shared = []
    for held in _held_twice(capture, roots):
        shared.append(lay_out(held))
        capture.adopt(held, -len(shared))
    result, writes = lay_out(None if returned is DEAD else returned, promotes=True), []
    if shared:
        result = "shared", tuple(shared), result
    for slot in capture.changed_slots():
        writes.append(Write(slot.step, False, lay_out(slot.cell.cell_contents)))
    for mirror in capture.changed_mirrors():
        if isinstance(mirror.staged, List):
            template = lay_out(mirror.staged, ListOf(mirror.staged.list_type.find()))
        elif type(mirror.staged) is set:
            refuse("a set that is older than the call changes", "use a list, or return a new set")
        else:
            template = lay_out(put_together(type(mirror.staged), *take_apart(mirror.staged)))
        writes.append(Write(mirror.step, True, template))
    posts = capture.outbox.latest() if capture.outbox and capture.outbox.posts else None
    restores = any(step.read == Read.UNWRAP and step.key.restore for step in capture.steps)
    return Variant(
        stage.builder.finish(flat),
        capture.steps,
        list(capture.inputs.values()),
        capture.objects() if writes or restores or posts or capture.compares_identity else (),
        result,
        writes,
        stage.exceptions,
        capture.paths,
        posts,
    )
