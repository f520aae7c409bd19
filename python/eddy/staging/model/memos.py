"""Calls of a function that functools has cached outside the compiled code.

Python computes such a result once too, so staging calls the function and the guards ask its cache
again. That would be too early for a line that a run may not reach, or reaches after stores that the
function could see. If the cache lacks the result there, the line is staged as a `Miss`, and
replay.py makes the call once a run gets there.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import zlib
from collections.abc import Hashable
from contextvars import ContextVar

from eddy._core import Builder
from eddy.errors import TranslationError
from eddy.staging.core.control import constant
from eddy.staging.core.patterns import identity
from eddy.staging.core.pytrees import is_mutable
from eddy.staging.core.refusals import is_installed
from eddy.staging.core.stage import UNBOUND, Unreachable, current, python, refuse
from eddy.staging.core.standins import StandIn, leaves
from eddy.staging.core.types import Args, Kwargs, Real, Staged

CACHED = type(functools.cache(id))
# The misses that the call in progress has met.
reached: ContextVar[frozenset[Hashable]] = ContextVar("reached", default=frozenset())


class Miss(TranslationError):
    """Ends a run at a call whose result is in no cache yet. No handler takes it."""

    make_call: functools.partial[Real]
    name: Hashable
    is_in_try: bool

    @property
    def where(self) -> tuple[str, int]:
        return self.filename or "", self.lineno or 0


def _entries(function: Real) -> dict[Hashable, Real]:
    """functools shows a cache's dict only to the garbage collector, after the results in it."""
    dicts = [each for each in gc.get_referents(function) if type(each) is dict]
    return next(each for each in reversed(dicts) if each is not vars(function))


def _key_in(function: Real, args: Args, kwargs: Kwargs) -> Hashable:
    """Have an empty cache of the same kind make the key."""
    empty = functools.lru_cache(None, function.cache_parameters()["typed"])(lambda *_, **__: None)
    python(empty, *args, **kwargs)
    return next(iter(_entries(empty)))


def _can_wait(function: Real) -> bool:
    """A package's caches are its own affair, and a full one may never hold all that a run needs."""
    memory, info = current().memory, function.cache_info()
    code = getattr(function.__wrapped__, "__code__", None)
    is_users = code is not None and not is_installed(code.co_filename)
    return is_users and memory.has_host and memory.has_commit_log and info.currsize != info.maxsize


def call_cached(function: Staged, args: Args, kwargs: Kwargs) -> Staged:
    stage, purpose = current(), f"a call of the cached {function.__name__}"
    args = tuple(constant(argument, purpose) for argument in args)
    kwargs = {name: constant(argument, purpose) for name, argument in kwargs.items()}
    for leaf in leaves((args, kwargs)):
        if isinstance(leaf, StandIn) or (is_mutable(leaf) and not stage.capture.is_outer(leaf)):
            refuse(f"{purpose} gets what is made at run time", "pass it numbers or text")
        stage.capture.require_same(leaf)
    make_call = functools.partial(function, *args, **kwargs)
    called = identity((function, args, tuple(kwargs.items())))
    name = called, stage.user_line()
    frame, has_changed = stage.frames[-1], stage.capture.has_changed()
    frame.is_reached |= name in reached.get()
    may_be_early = len(stage.frames) > 1 or bool(stage.exceptions) or has_changed
    waits = may_be_early and _can_wait(function)
    entries, key = (_entries(function), _key_in(function, args, kwargs)) if waits else ({}, None)

    def ask() -> Staged:
        if not waits or key in entries:
            with contextlib.suppress(Exception):  # staging again will find where that happens
                return make_call()
        return UNBOUND

    asking = stage.memory.cached_calls.setdefault((called, waits), ask)
    if not waits or (frame.is_reached and not has_changed):
        python(make_call)
    if not waits or key in entries:
        return stage.capture.result_of(asking)
    stage.capture.require_result(asking)
    miss = Miss(f"{purpose} is not in its cache yet; call it once beforehand", *stage.user_line())
    miss.make_call, miss.name = make_call, name
    miss.is_in_try = bool(stage.scopes) or any(frame.function for frame in stage.frames)
    label = f"#miss.{zlib.crc32(repr((miss.where, len(stage.exceptions))).encode())}"
    stage.exceptions[label] = miss
    stage.build(Builder.apply, "check", [False], (), f"TranslationError {label}:")
    raise Unreachable
