"""One attempt at staging a function: the builder, the open blocks, and the journal of stores."""

from __future__ import annotations

import contextvars
import functools
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CellType, CodeType, FrameType, GetSetDescriptorType, MemberDescriptorType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from eddy import _core
from eddy.base.lines import LineTables
from eddy.base.reports import PACKAGE
from eddy.errors import Raised, TranslationError
from eddy.staging.core.outside import Outside
from eddy.staging.core.types import Condition, Integer, Path, Real, Site, Staged

if TYPE_CHECKING:
    from eddy.staging.core.cells import Cell, Watch
    from eddy.staging.core.exceptions import Failure, Scope, Thrown
    from eddy.staging.core.functions import Function
    from eddy.staging.core.loops import Candidate, Settled
    from eddy.staging.core.standins import Array, ListType


# Files whose frames differ from one attempt to the next, and so are no part of a site.
CONTROL_FILES: set[str] = set()

T = TypeVar("T")


class Marker:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


UNBOUND = Marker("UNBOUND")  # what a name, an attribute or a key holds while it does not exist
UNREAD = Marker("UNREAD")  # what a variable holds if nothing will read it: it joins with anything


class Restart(BaseException):
    """The memory has learnt something that changes what is already staged."""


class Unreachable(BaseException):
    """Every path to here has raised."""


class MixedState(NamedTuple):
    """A number in a Program's state that is of one type at some calls, and Python's at others."""

    promoted: _core.Type
    constant: bool | int | float | None  # Python's; None if that is any of the promoted dtype


@dataclass
class Memory:
    """What earlier attempts at one function have learnt."""

    inputs: set[Path] = field(default_factory=set)  # outer numbers that keep changing
    has_commit_log: bool = False  # stores to outer objects are to survive an exception
    defers_refusals: bool = False  # see refusals.py
    hopeless: set[tuple[str | None, int | None]] = field(default_factory=set)  # likewise
    has_host: bool = False  # the program may make callbacks
    deadline: float | None = None  # by time.thread_time
    keeps_types: bool = False  # no result is promoted
    states: dict[Hashable, MixedState] = field(default_factory=dict)
    pins: set[Path] = field(default_factory=set)  # inputs that Python needs as constants
    lists: dict[Site, ListType] = field(default_factory=dict)  # lists that exist at run time
    spent: int = 0  # operations, in the attempts that have ended
    cold: set[Site] = field(default_factory=set)  # handlers that are refused if a run needs them
    guessed: dict[Site, bool] = field(default_factory=dict)  # lists, and whether that has held
    tables: set[Site] = field(default_factory=set)  # dicts and sets with run-time keys
    mirrors: dict[Hashable, Staged] = field(default_factory=dict)  # of outer lists and dicts
    boxed: set[type] = field(default_factory=set)  # see objects.py
    numbered: set[type] = field(default_factory=set)  # likewise
    encoders: dict[Path, Any] = field(default_factory=dict)  # of containers; see outer/bulk.py
    data_sites: set[Site] = field(default_factory=set)  # those whose like are needed as data
    optional: set[Path] = field(default_factory=set)  # those that could do without
    mirrored: set[Path] = field(default_factory=set)  # those that have to
    logged: set[Path] = field(default_factory=set)  # those that change, or let objects out
    # The guards call these again. They are kept so that their steps recur.
    cached_calls: dict[Hashable, Callable[[], Real]] = field(default_factory=dict)
    classes: dict[Hashable, type] = field(default_factory=dict)  # made once, not at each call
    errstate_raises: bool | None = None  # None if the function's arithmetic is not NumPy's
    read_lists: set[Path] = field(default_factory=set)  # outer ones that are no mere logs
    passed: dict[Path, bool] = field(default_factory=dict)  # whether only callbacks use a container
    blurred: set[_core.Type] = field(default_factory=set)  # see views.py
    frozen: list[_core.Type] = field(default_factory=list)  # see frozen.py
    tests_flags: bool = False  # a store may go to an input that is read-only
    strided: set[np.dtype[Any]] = field(default_factory=set)  # see views.py
    lost_text: ManyForms | None = None  # once set, such text is refused only if it is read
    tuples_grow: bool = False  # so that + in a loop gives tuples of run-time length
    unrolled: dict[Site, TranslationError] = field(default_factory=dict)  # loops and code, and why
    defers_failure: bool = False  # so that the stores before it are among the results
    settles_state: bool = False  # and is refused while its state has another type
    guarded: set[Site] = field(default_factory=set)  # tries that may catch at run time
    called: set[CodeType] = field(default_factory=set)  # recursive, so functions of the IR
    endless: set[CodeType] = field(default_factory=set)  # those that cannot be unrolled
    shared: dict[CodeType, bool] = field(default_factory=dict)  # large, and called from many sites
    loops: dict[Hashable, Settled] = field(default_factory=dict)  # how each loop last settled


class Location:
    """Somewhere that Python stores a value: a cell, an attribute, or an item of a list or dict."""

    __slots__ = ("holder", "is_item", "key")

    def __init__(
        self, holder: Staged, key: Staged = "cell_contents", is_item: bool = False
    ) -> None:
        self.holder, self.key, self.is_item = holder, key, is_item

    def __hash__(self) -> int:
        return hash((id(self.holder), self.key))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and self.holder is other.holder and self.key == other.key

    def get(self) -> Staged:
        if self.is_item:
            holder = self.holder
            return holder[self.key] if type(holder) is list else holder.get(self.key, UNBOUND)
        return stored_attribute(self.holder, self.key)

    def set(self, value: Staged) -> None:
        if self.is_item and value is UNBOUND:
            self.holder.pop(self.key, None)
        elif self.is_item:
            self.holder[self.key] = value
        elif value is not UNBOUND or type(self.holder) is CellType:
            store_past_descriptors(self.holder, self.key, value)
        elif self.get() is UNBOUND:
            pass
        elif _is_hidden(self.holder, self.key):
            del self.holder.__dict__[self.key]
        else:
            object.__delattr__(self.holder, self.key)


def _is_hidden(holder: Staged, name: str) -> bool:
    """Tell whether a property, or its like, stands before an entry of an object's __dict__."""
    if type(holder) is CellType:
        return False
    member = type(class_member(type(holder), name))
    return hasattr(member, "__set__") and member not in (MemberDescriptorType, GetSetDescriptorType)


def store_past_descriptors(holder: Staged, name: str, value: Staged) -> None:
    if _is_hidden(holder, name):
        holder.__dict__[name] = value
    else:
        object.__setattr__(holder, name, value)


_core.set_unbound(UNBOUND)
stored_attribute = _core.stored_attribute


def class_member(cls: type, name: str) -> Staged:
    for base in cls.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return UNBOUND


@dataclass(eq=False)
class Frame:
    """A block being staged."""

    block: _core.Block
    serial: int  # larger than that of every frame around it
    loop: Candidate | None = None  # if this is a loop's body
    condition: _core.Value | None = None  # if this is an arm of a branch
    function: Function | None = None  # if this is a function's body
    before: dict[Location, Staged] = field(default_factory=dict)  # the journal
    possible: dict[_core.Value, frozenset[int]] = field(default_factory=dict)  # by a choice's tag
    superseded: set[int] = field(default_factory=set)  # see objects.py
    saved: dict[Cell, list[Staged]] = field(default_factory=dict)  # see cells.py
    is_reached: bool = False  # by the call that is being compiled; see model/memos.py
    trace: int = 0  # a hash of the operations and their types

    @property
    def candidate(self) -> Candidate | Function | None:
        """What repeats the block, and might be unrolled."""
        return self.loop or self.function

    def swap_stores(self) -> None:
        """Undo the frame's stores; or, the next time, make them again."""
        for location, value in self.before.items():
            self.before[location] = location.get()
            location.set(value)


class Broadcast(NamedTuple):
    """A view that may repeat its elements, and that NumPy leaves writeable all the same."""

    can_store: Condition
    base: _core.Value


class Call(NamedTuple):
    """A call of the user's code that is in progress."""

    callee: tuple[Hashable, ...]  # its code and its closure
    depth: int  # the number of open frames when it began
    line: tuple[str, int]  # that made it
    operations: int  # staged before it


@dataclass(eq=False)
class Record:
    """What is known of a mutable Python object that the staged code holds."""

    held: Staged  # keeps its id from being reused
    serial: int  # of the frame it was made in
    site: Site = None
    is_outer: bool = False  # it mirrors an object older than the call
    changed_at: tuple[str, int] | None = None
    changes: list[int] = field(default_factory=list)  # the serial of the frame of each
    copied_from: list[Record] = field(default_factory=list)  # see objects.py
    is_copy: bool = False
    still_in_use: bool = False
    copy_changed: bool = False
    number: Integer | None = None  # see objects.py
    has_unsure_order: bool = False  # an outer dict, whose keys may come in another order
    takes_tuples: bool = False  # a list that equals tuples and adds them, as Paddle's shapes do


class Stage:
    capture: Outside

    def __init__(self, memory: Memory | None = None, builder: _core.Builder | None = None) -> None:
        self.memory = memory or Memory()
        self.builder = builder or _core.Builder()
        self.frames = [Frame(self.builder.block, 0)]
        self.records: dict[int, Record] = {}
        self.broadcasts: dict[_core.Value, Broadcast] = {}
        self.read_only: set[_core.Value] = set()  # views that are known to be so
        self.exceptions: dict[str, Raised] = {}  # those that the user's code raises
        self.calls: list[Call] = []
        self.inlined: Counter[Hashable] = Counter()  # calls within the outermost of each callee
        self.sizes: dict[CodeType, dict[Site, int]] = {}  # of the large calls, in operations
        self.operations = 0
        self.functions: dict[Hashable, Function] = {}  # those that further calls can use
        self.scopes: list[Scope] = []  # the tries around the current point
        self.watches: list[Watch] = []  # of those that catch at run time
        self.handling: list[Failure] = []
        self.thrown: dict[str, Thrown] = {}  # by label
        self.raised_by_user: set[int] = set()  # the ids of exceptions
        self.is_outdated = False  # the attempt goes on only to learn more
        self.callbacks: list[Any] = []  # see callbacks.py
        self.overloading: list[object] = []  # the originals whose overloads are being staged
        self.root: FrameType | None = None
        self.definition = ("<unknown>", 0)
        self._lines = LineTables()
        self.recoveries: list[Site] = []  # handlers that go on after a check has failed
        self.siblings: dict[Site, dict[Site, None]] = {}  # where lists are made, by the local site
        self.laid_out: set[ListType] = set()  # which cannot widen without a restart
        self.views: set[_core.Value] = set()  # see views.py
        self.frozen: dict[_core.Type, _core.Value] = {}  # see frozen.py
        self.holders: dict[_core.Value, list[Array]] = {}  # all the stand-ins of each array
        self.passed: set[_core.Value] = set()  # arrays that other values may be as well
        self.has_array_proxies = False
        self.unfinished: list[TranslationError] = []  # refusals that later code may take back
        self.compared: set[_core.Type] = set()  # the arrays that `is` has met
        self.told_apart: dict[_core.Type, tuple[str, int]] = {}  # by the run, with the line
        self.counter: _core.Value | None = None  # see objects.py
        self.repeated: set[type] = set()  # classes of which an object may have been copied twice
        self.remade: set[type] = set()  # classes that Python makes anew in each trip
        self.joined_tuples: dict[int, Staged] = {}  # by id: copies of what the paths held
        self.leaving: dict[type, int] = {}  # how many copies may leave the function
        self.is_quiet = False  # within an errstate that overrides the caller's
        self.needs_quiet = False
        self.float_errors: frozenset[str] = frozenset()  # those that raise; see float_errors.py
        self.warnings: dict[str, tuple[str, int]] = {}  # given once the function is staged
        self.forced_trips = 0  # of loops that had to be unrolled
        self._serial = 0

    @contextmanager
    def active(self) -> Iterator[Stage]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def new_frame(self, loop: Candidate | None = None) -> Frame:
        if len(self.frames) >= _core.MAX_NESTING:
            refuse(f"blocks are nested more than {_core.MAX_NESTING} deep", "flatten them", Runaway)
        self._serial += 1
        self.save()
        return Frame(
            self.builder.new_block(), self._serial, loop, saved=dict(self.frames[-1].saved)
        )

    def save(self, *, is_known: bool = False) -> None:
        """Bring the cells of the tries up to date; or note that they are, if that `is_known`."""
        if not self.watches or self.builder.block != self.frames[-1].block:
            return
        watches, self.watches = self.watches, []
        try:
            for watch in watches:
                watch.save(is_known)
        finally:
            self.watches = watches

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        """Stage into a frame's block. Its stores hold inside, and are undone outside."""
        outer = self.builder.block
        frame.swap_stores()
        self.frames.append(frame)
        self.builder.block = frame.block
        try:
            yield
        finally:
            self.builder.block = outer
            self.frames.pop()
            frame.swap_stores()

    def absorb(self, frame: Frame) -> None:
        """Take over from a frame whose block has become part of the program."""
        self.frames[-1].superseded |= frame.superseded
        self.trace(frame.trace)

    def trace(self, *facts: object) -> None:
        frame = self.frames[-1]
        frame.trace = hash((frame.trace, facts))

    def record(self, held: Staged, site: Site = None) -> Record:
        """Return an object's record. One that has none yet is taken to be new."""
        if id(held) not in self.records:
            self.records[id(held)] = Record(held, self.frames[-1].serial, site)
        return self.records[id(held)]

    def is_local(self, held: object, frame: Frame | None = None) -> bool:
        """Tell whether an object was made within a frame, by default the current one."""
        record = self.records.get(id(held))
        return (record.serial if record else 0) >= (frame or self.frames[-1]).serial

    def journal(self, location: Location) -> None:
        """Note what a location holds, before it may change."""
        before = self.frames[-1].before
        if location not in before and not self.is_local(location.holder):
            before[location] = location.get()
            for watch in self.watches:
                watch.add(location)

    def store(self, location: Location, value: Staged) -> None:
        self.journal(location)
        location.set(value)

    def note_numpy_arithmetic(self) -> None:
        if self.is_quiet or self.memory.errstate_raises is None:
            return
        if self.memory.errstate_raises:
            refuse(
                "NumPy is set to raise on floating-point errors, which eddy does not detect",
                'call the function within `with np.errstate(all="ignore")`',
            )
        self.needs_quiet = True

    def site(self, *, is_local: bool = False) -> Site:
        """Name the current site so that it is recognised in a later attempt.

        A local name leaves out the calls that led to the user's innermost line.
        """
        frame: FrameType | None = sys._getframe(1)
        path = []
        while frame is not None and frame is not self.root:
            if frame.f_code.co_filename not in CONTROL_FILES:
                path.append((id(frame.f_code), frame.f_lasti))
                if is_local and is_users(frame):
                    break
            frame = frame.f_back
        return hash(tuple(path))

    def check_deadline(self) -> None:
        if self.memory.deadline and time.thread_time() > self.memory.deadline:
            refuse("compiling this takes too long", "split the function", Runaway)

    def user_line(self) -> tuple[str, int]:
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame is not self.root:
            if _is_users_file(frame.f_code.co_filename):
                return frame.f_code.co_filename, self._lines.line_of(frame)
            frame = frame.f_back
        return self.definition

    def build(self, method: Callable[..., T], *arguments: object) -> T:
        """Call a method of the builder, for the user's current line."""
        self.check_deadline()
        self.save()
        self.operations += 1
        self.builder.locate(*self.user_line())
        try:
            return method(self.builder, *arguments)
        except ValueError as error:
            if "outside the block" not in str(error):
                raise
        refuse(
            "a value leaves a run-time branch or loop inside an object that eddy cannot follow",
            "keep it in a variable, tuple, list, dict or plain object",
        )


def is_users(frame: FrameType) -> bool:
    return _is_users_file(frame.f_code.co_filename)


@functools.cache
def _is_users_file(filename: str) -> bool:
    is_glue = filename.endswith(f"{os.sep}contextlib.py") or filename == random.__file__
    return not filename.startswith(PACKAGE) and not is_glue


_current: contextvars.ContextVar[Stage | None] = contextvars.ContextVar("stage")


def is_staging() -> bool:
    return _current.get(None) is not None


@contextmanager
def not_staging() -> Iterator[None]:
    """Let library code do real work in the middle of staging."""
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Stage:
    stage = _current.get(None)
    if stage is None:
        raise TranslationError("a staged value is used after its function was compiled")
    return stage


class NeedsConstant(TranslationError):
    """A refusal that unrolling a loop may mend."""


class ManyForms(TranslationError):
    """Text is refused, which need not matter if nothing reads it."""


class Runaway(TranslationError):
    """Staging would go on without end, and so it would in each other branch."""

    can_wait = False


def refuse(cause: str, way_out: str, kind: type[TranslationError] = TranslationError) -> NoReturn:
    """Give up on the user's current line."""
    raise kind(f"{cause}; {way_out}", *current().user_line())


def python(function: Callable[..., Staged], /, *args: Staged, **kwargs: Staged) -> Staged:
    """Do what the user's code does, on plain values. What this raises, the program raises."""
    return function(*args, **kwargs)
