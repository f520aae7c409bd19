"""Stages a function for one kind of arguments, and runs it with its guards and write-back."""

from __future__ import annotations

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eddy import _core
from eddy.base import locks, progress
from eddy.base.reports import attached_results
from eddy.errors import Raised, TranslationError
from eddy.staging.callbacks import Callback
from eddy.staging.core.control import DEAD, staging_errors
from eddy.staging.core.exceptions import deferring
from eddy.staging.core.frozen import require_unseen
from eddy.staging.core.joins import Join
from eddy.staging.core.patterns import ListOf, Pattern
from eddy.staging.core.pytrees import is_mutable, put_together, take_apart
from eddy.staging.core.refusals import give_up, inline_functions
from eddy.staging.core.stage import UNBOUND, Location, Memory, Restart, Stage, refuse
from eddy.staging.core.standins import Choice, List
from eddy.staging.core.types import Path, Real, Staged
from eddy.staging.core.views import refuse_equal_views
from eddy.staging.decoding import decode
from eddy.staging.hosting import Host, Loans
from eddy.staging.model.calls import call
from eddy.staging.model.memos import Miss
from eddy.staging.outer import guards, results
from eddy.staging.outer.bulk import Objects
from eddy.staging.outer.capture import Capture
from eddy.staging.outer.commit_log import ADDED, ITSELF, WHOLE, Latest, LogEntry
from eddy.staging.outer.guards import Read, Step
from eddy.staging.outer.merging import merge
from eddy.staging.outer.results import RESULT, Template
from eddy.staging.outer.schemas import Encoding
from eddy.staging.replay import Replayer, replaying

MOST_ATTEMPTS = 1000
_COST_OF_ATTEMPT = 2500  # in operations: the Python that is staged without adding any
_FRAMES_FOR_STAGING = 8000
_STORES_ARE_LOST = (
    "This Program leaves attributes, dict entries and lists of fixed length as they were before the"
    " call that raised. A function under eddy.jit keeps the stores that it has made."
)
_lock = locks.Lock()  # the recursion limit is shared by all threads


Execute = Callable[..., Sequence[Real]]
Again = Callable[[Sequence[Real]], Real]


class Write(NamedTuple):
    """After a run, what a step read is replaced, or if `in_place` is given new contents."""

    step: int  # -1 for the state of a Program, which updates that itself
    in_place: bool
    template: Template


@dataclass
class StagedFunction:
    module: _core.Module
    steps: Sequence[Step]
    inputs: Sequence[int]  # the step of each parameter that is not captured
    distinct: Sequence[int]  # steps whose objects must all differ
    result: Template
    writes: Sequence[Write]
    exceptions: dict[str, Raised] = field(default_factory=dict)
    paths: Sequence[Path] = ()
    commit_log: Latest | None = None
    objects: Sequence[Objects] = ()
    compared: Sequence[tuple[Sequence[int], str, int]] = ()  # inputs that a line's `is` may meet
    blind: Collection[int] = ()  # steps that are written, but whose old contents play no part
    callbacks: Sequence[Callback] = ()
    names: Sequence[str] = ()  # of the parameters, for the errors of callbacks

    @functools.cached_property
    def guards(self) -> _core.Guards:
        return guards.compiled(self.steps, self.distinct)

    @functools.cached_property
    def written(self) -> Sequence[bool]:
        return self.module.written

    @functools.cached_property
    def _has_misses(self) -> bool:
        return any(isinstance(raised, Miss) for raised in self.exceptions.values())

    @functools.cached_property
    def _needs_host(self) -> bool:
        return bool(self.callbacks) or self._has_misses

    @functools.cached_property
    def _lent(self) -> list[tuple[int, Step]]:
        return [pair for pair in enumerate(self.steps) if _is_lent(pair[1])]

    @functools.cached_property
    def _logs(self) -> list[LogEntry]:
        return (
            [entry for entry in self.commit_log.entries if entry.target.key is ADDED]
            if self.commit_log
            else []
        )

    @functools.cached_property
    def _updated(self) -> list[tuple[int, Hashable]]:
        """The step of each object that a run reads and then changes, and the name within it."""
        found: list[tuple[int, Hashable]] = [(step.parent, None) for _, step in self._lent]
        found += {(self.steps[each.step].parent, None) for each in self.objects if each.may_change}
        for step, in_place, _ in self.writes:
            if step >= 0 and step not in self.blind:
                read, parent, key, _, _ = self.steps[step]
                is_of_class = read == Read.ENTRY and self.steps[parent].key == "__dict__"
                holder = self.steps[parent].parent if is_of_class else parent
                if read != Read.UNWRAP:  # what an adapter lends is new at each call
                    found.append((step, None) if in_place else (holder, key))
        return found

    @functools.cached_property
    def _items(self) -> dict[int, list[int]]:
        """The steps that read the items of each container."""
        found: dict[int, list[int]] = {}
        for index, step in enumerate(self.steps):
            if step.read == Read.ITEM:
                found.setdefault(step.parent, []).append(index)
        return found

    def match(self, arguments: Sequence[Real]) -> list[Real] | int:
        """Return the values of the steps, or the first step that is not as expected."""
        return self.guards.match(arguments)

    def route(self, executable: _core.Executable, again: Again) -> _core.Route:
        """Return `match` and `run` for a dispatcher, which needs no `run` for plain results."""
        returns = None
        if not (self.writes or self._lent or self.commit_log or self.compared or self._needs_host):
            match self.result:
                case ("result",):
                    returns = "one"
                case ("constant", None):
                    returns = "nothing"
                case ("nest", cls, _, parts) if cls is tuple and all(p == RESULT for p in parts):
                    returns = "tuple"
        run = functools.partial(self.run, again=again)
        return _core.Route(self.guards, executable, self.inputs, returns, run)

    def run(self, execute: Execute, values: list[Real], again: Again | None = None) -> Real:
        """`again` starts the call afresh from its arguments, if `values` may be out of date."""
        if again and self._has_misses:
            return replaying(
                lambda: self._run_claiming(execute, values, again),
                lambda: again(self._arguments(values)),
            )
        return self._run_claiming(execute, values, again)

    def _arguments(self, values: list[Real]) -> list[Real]:
        return [values[at] for at, step in enumerate(self.steps) if step.read == Read.ARGUMENT]

    def _run_claiming(self, execute: Execute, values: list[Real], again: Again | None) -> Real:
        if not self._updated:
            return self._run_lending(execute, values)
        keys = [(id(values[step]), name) for step, name in self._updated]
        claimed, is_stale = locks.claims.acquire(keys)
        try:
            if is_stale and again:
                return again(self._arguments(values))
            return self._run_lending(execute, values)
        finally:
            locks.claims.release(claimed)

    def loans(self, values: list[Real]) -> Loans:
        return Loans(lambda: [s.key.lend(values[s.parent], values[at]) for at, s in self._lent])

    def _run_lending(self, execute: Execute, values: list[Real]) -> Real:
        if not (self._lent or self._needs_host):
            return self._run(execute, values)
        with self.loans(values) as loans:
            if self._needs_host:
                host = Replayer if self._has_misses else Host
                execute = host(self, values, loans).hosting(execute)
            return self._run(execute, values)

    def _run(self, execute: Execute, values: list[Real]) -> Real:
        for steps, filename, line in self.compared:
            refuse_equal_views(map(values.__getitem__, steps), filename, line)
        builder = results.Builder(values)
        try:
            flat = iter(execute(*map(values.__getitem__, self.inputs)))
        except BaseException as error:
            self.merge_objects(builder)
            if given := attached_results(error):
                self._take_results(builder, iter(given))
            elif self.writes and not self.commit_log:
                error.add_note(_STORES_ARE_LOST)
            for entry in self.commit_log(values) if self.commit_log else ():  # the stores before it
                self.deliver(entry, builder)
            raise
        else:
            self.merge_objects(builder)
            result = self._take_results(builder, flat)
            for entry in self._logs:
                self.deliver(entry, builder)
            return result
        finally:
            if self.commit_log:
                self.commit_log.order_keys(values)

    def _take_results(self, builder: results.Builder, flat: Iterator[Real]) -> Real:
        result = builder.build(self.result, flat)
        for write in self.writes:
            build = builder.build_anew if write.in_place else builder.build
            new = build(write.template, flat)
            if write.step >= 0:
                self._write(write, new, builder.values)
        return result

    def merge_objects(self, builder: results.Builder) -> None:
        """Match the objects of containers that entered as data with the run's, and update them."""
        changed = []
        for step, number, entry, may_change in self.objects:
            encoding, template = builder.values[step], entry.template[1]
            rows = zip(*(builder.values[at][0] for at in entry.columns), strict=True)
            held = encoding[Encoding.OBJECTS][number], encoding[Encoding.SNAPSHOTS][number]
            for row, original, before in zip(rows, *held, strict=False):  # a run may end early
                builder.adopt(template, row[0], original)
                if may_change and results.has_identity(template):
                    changed.append((template, row, original, before))
        for template, row, original, before in changed:
            merge(original, before, builder.build_anew(template, iter(row)))

    def deliver(self, entry: LogEntry, builder: results.Builder) -> None:
        (step, key), values = entry.target, builder.values
        new = builder.build(entry.template, (values[at][0] for at in entry.columns))
        if key is ADDED:
            values[step].extend(new)
        elif key is WHOLE or key is ITSELF:
            self._write(Write(step, key is WHOLE, entry.template), new, values)
        else:
            values[step][key] = new

    def put_back(self, step: int, values: list[Real]) -> None:
        """Give an attribute, a global or a cell the value that it had before the run."""
        self._write(Write(step, False, RESULT), values[step], values)

    def _write(self, write: Write, new: Real, values: list[Real]) -> None:
        read, parent, key, _, _ = self.steps[write.step]
        holder = values[write.step if write.in_place else parent]
        if write.in_place:
            items = self._items.get(write.step, ())
            if type(holder) is not list:
                merge(holder, [(self.steps[at].key, values[at]) for at in items], new)
            elif new is not holder:  # a list that was an input has been merged already
                merge(holder, [values[at] for at in items], new)
        elif read == Read.ATTRIBUTE or type(holder) is dict:
            Location(holder, key, is_item=read == Read.ENTRY).set(new)
        elif new is not UNBOUND:  # the namespace of a class
            setattr(values[self.steps[parent].parent], key, new)
        elif key in holder:
            delattr(values[self.steps[parent].parent], key)


def _is_lent(step: Step) -> bool:
    return step.read == Read.UNWRAP and getattr(step.key, "lend", None) is not None


class Request(NamedTuple):
    """What to stage: one argument for each parameter of the signature."""

    function: Real
    signature: inspect.Signature
    arguments: Sequence[Real]
    static: Collection[str]


@contextmanager
def room_for_staging() -> Iterator[None]:
    with _lock.current, np.errstate(all="ignore"):
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _FRAMES_FOR_STAGING)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def stage_function(
    request: Request,
    memory: Memory,
    finish: Callable[[Stage, StagedFunction], StagedFunction] = lambda _, staged: staged,
) -> StagedFunction:
    """Stage until nothing more is learnt. `finish` runs in the last attempt, and may restart."""
    with room_for_staging(), progress.staging(request.function, lambda: stage.operations):
        for _ in range(MOST_ATTEMPTS):
            stage = Stage(memory)
            try:
                with stage.active():
                    staged = _attempt(stage, request)
                    if stage.is_outdated:
                        continue
                    staged = finish(stage, staged)
            except Restart:
                continue
            except TranslationError as error:
                if stage.is_outdated or inline_functions(error, memory):
                    continue
                if memory.optional:
                    _mirror_optional(memory)
                elif not (memory.defers_refusals and give_up(error, memory)):
                    raise
                continue
            finally:
                memory.spent += stage.operations + _COST_OF_ATTEMPT
            for message, (filename, line) in stage.warnings.items():
                warnings.warn_explicit(message, UserWarning, filename, line)
            return staged
    raise TranslationError(
        "the types of this function's lists never settle; keep the items of each list alike",
        *stage.definition,
    )


def _mirror_optional(memory: Memory) -> None:
    """What was refused of a container's items as run-time data may work with constants."""
    memory.mirrored |= memory.optional
    for path in memory.optional:
        del memory.encoders[path]
    memory.optional.clear()
    memory.lists.clear()
    memory.unrolled.clear()


def definition_of(function: Real) -> tuple[str, int]:
    for name in ("__func__", "func", "__wrapped__"):
        if not hasattr(function, "__code__") and hasattr(function, name):
            return definition_of(getattr(function, name))
    code = getattr(function, "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else ("<unknown>", 0)


def _held_twice(capture: Capture, roots: Sequence[Staged]) -> list[Staged]:
    """Return new containers and instances that are reached twice or more, inner ones first."""
    visits: dict[int, int] = {}
    found = []

    def visit(value: Staged) -> None:
        for alternative in value.possible().values() if isinstance(value, Choice) else ():
            visit(alternative)
        is_new = (is_mutable(value) or type(value) is set) and capture.origin(value) is None
        if is_new:
            visits[id(value)] = visits.get(id(value), 0) + 1
        if isinstance(value, tuple) or (is_new and visits[id(value)] == 1):
            for part in () if type(value) is set else take_apart(value)[1]:
                visit(part)
            found.append(value)

    visit(tuple(roots))
    return [value for value in found if visits.get(id(value), 0) > 1]


def _attempt(stage: Stage, request: Request) -> StagedFunction:
    stage.root, stage.definition = sys._getframe(), definition_of(request.function)
    capture = stage.capture = Capture(stage, request.arguments, decode)
    staged = {
        name: capture.argument(position, is_static=name in request.static)
        for position, name in enumerate(request.signature.parameters)
    }
    bound = inspect.BoundArguments(request.signature, staged)
    function = capture.constant(request.function)
    body = functools.partial(call, function, *bound.args, **bound.kwargs)
    returned = deferring(body) if stage.memory.defers_failure else staging_errors(body)

    if stage.unfinished:
        raise stage.unfinished[0]

    join, flat = Join(Join.RESULT), []

    def lay_out(value: Staged, pattern: Pattern | None = None, promotes: bool = False) -> Template:
        if pattern is None and isinstance(value, List) and capture.origin(value) is not None:
            return "step", capture.origin(value)
        pattern = pattern or join.describe(value)
        refs = join.flatten(pattern, value)
        template, refs = results.lay_out(pattern, refs, promotes=promotes)
        flat.extend(refs)
        return template

    roots = [returned, *(slot.cell.cell_contents for slot in capture.changed_slots())]
    for mirror in capture.changed_mirrors():
        roots += take_apart(mirror.staged)[1] if isinstance(mirror.staged, (list, dict)) else ()
    shared = []
    for held in _held_twice(capture, roots):
        shared.append(lay_out(held, promotes=not capture.commit_log))
        capture.adopt(held, -len(shared))
    keeps_types = stage.memory.keeps_types or bool(stage.callbacks)
    result, writes = lay_out(None if returned is DEAD else returned, promotes=not keeps_types), []
    if shared:
        result = "shared", tuple(shared), result
    for slot in capture.changed_slots():
        promotes = capture.is_programs_argument(slot.step)
        writes.append(Write(slot.step, False, lay_out(slot.cell.cell_contents, None, promotes)))
    for mirror in capture.changed_mirrors():
        promotes = capture.is_programs_argument(mirror.step)
        if isinstance(mirror.staged, List):
            template = lay_out(mirror.staged, ListOf(mirror.staged.list_type.find()), promotes)
        elif type(mirror.staged) is set:
            refuse("a set that is older than the call changes", "use a list, or return a new set")
        else:
            template = lay_out(
                put_together(type(mirror.staged), *take_apart(mirror.staged)), None, promotes
            )
        writes.append(Write(mirror.step, True, template))
    entries = (
        capture.commit_log.latest() if capture.commit_log and capture.commit_log.entries else None
    )
    objects = capture.bulk.finish()
    require_unseen([*capture.inputs, *flat])
    changes = writes or entries or any(map(_is_lent, capture.steps))
    needs_apart = changes or stage.callbacks or capture.compares_identity
    if stage.needs_quiet:
        capture.require_quiet()
    module = stage.builder.finish(flat)
    if capture.commit_log and stage.memory.has_host:
        capture.require_writeable(module.written)
    return StagedFunction(
        module,
        capture.steps,
        list(capture.inputs.values()),
        capture.bulk.keep_apart(capture.objects()) if needs_apart else (),
        result,
        writes,
        stage.exceptions,
        capture.paths,
        entries,
        objects,
        [(capture.inputs_of(type), *where) for type, where in stage.told_apart.items()],
        capture.blind_steps(),
        stage.callbacks,
        list(request.signature.parameters),
    )
