"""Whether a call runs at once, is recorded into a Program, or is staged."""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from eddy.paddle._base import unique_name
from eddy.staging import Function, calls, current, is_staging, refuse

T = TypeVar("T")


class Mode(enum.Enum):
    EAGER = enum.auto()
    RECORD = enum.auto()
    STAGE = enum.auto()  # within to_static
    KERNEL = enum.auto()  # within an operation, where tensors are bare stand-ins


_context: ContextVar[Mode | None] = ContextVar("mode", default=None)
_chosen: Mode | None = None
tracks_gradients = ContextVar("tracks_gradients", default=True)
in_dygraph_guard = ContextVar("in_dygraph_guard", default=False)


def mode_of(operands: Iterable[Any] = (), spelling: Mode = Mode.EAGER) -> Mode:
    context = _context.get()
    if context is Mode.KERNEL:
        return context
    if is_staging():
        return Mode.STAGE
    for operand in operands:
        own = getattr(type(operand), "mode", None)
        if own is Mode.RECORD:
            return Mode.RECORD
        if own is Mode.EAGER:
            spelling = Mode.EAGER
    return context or _chosen or spelling


def in_kernel() -> bool:
    return _context.get() is Mode.KERNEL


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def using(mode: Mode | None) -> Any:
    return setting(_context, mode)


def enable_static() -> None:
    global _chosen
    _chosen = Mode.RECORD


def disable_static(place: Any = None) -> None:
    global _chosen
    _chosen = Mode.EAGER


def enable_dygraph(place: Any = None) -> None:
    disable_static()
    in_dygraph_guard.set(True)


def disable_dygraph() -> None:
    enable_static()
    in_dygraph_guard.set(False)


def in_dynamic_mode() -> bool:
    return mode_of() is Mode.EAGER


def eagerly(place: Any = None) -> Any:
    return using(Mode.EAGER)


@contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Run eagerly, by Fluid's rules. Names are counted from 0 within."""
    before, _tracer.training = _tracer.training, True
    try:
        with using(Mode.EAGER), setting(in_dygraph_guard, True), unique_name.guard():
            yield
    finally:
        _tracer.training = before


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call the user's function, which within to_static has to be translated first."""
    if is_staging():
        return calls.call(function, *args, **kwargs)
    return function(*args, **kwargs)


def stageable(function: Function) -> Function:
    """Have a library function translated within to_static, so that what it reads is guarded."""
    rewritten = calls.translated(function)

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        return (rewritten if is_staging() else function)(*args, **kwargs)

    return run  # type: ignore[return-value]


def refuse_within_to_static(what: str) -> None:
    if is_staging():
        refuse(f"{what} cannot run within to_static", "call it outside")


def outside_to_static(function: Function) -> Function:
    """Mark a function that works on Python's objects, which would happen only while staging."""

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        refuse_within_to_static(f"{function.__name__}()")
        return function(*args, **kwargs)

    return run  # type: ignore[return-value]


def switch_to_static_graph(func: Function) -> Function:
    return using(Mode.RECORD)(func)


class _Tracer:
    """Fluid keeps the last train() or eval() of any layer, for the dropout that is no layer."""

    def __init__(self) -> None:
        self.training = True


_tracer = _Tracer()


def _followed_tracer() -> Any:
    return current().capture.constant(_tracer) if is_staging() else _tracer


def is_training() -> Any:
    return call(getattr, _followed_tracer(), "training")


def set_training(training: bool) -> None:
    call(setattr, _followed_tracer(), "training", training)


class GradientMode:
    """A context manager, and a decorator."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(tracks_gradients.get())
        tracks_gradients.set(self.enabled)

    def __exit__(self, *_: object) -> None:
        tracks_gradients.set(self._before.pop())

    def staged_with(self, body: Callable[[Any], Any]) -> Any:
        with self:
            return body(None)

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        enabled = self.enabled

        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            with setting(tracks_gradients, enabled):
                known = current().capture.constant(function) if is_staging() else function
                return call(known, *args, **kwargs)

        @functools.wraps(function)
        def generate(*args: Any, **kwargs: Any) -> Any:
            refuse_within_to_static("a generator with a gradient mode of its own")
            items, end = function(*args, **kwargs), object()
            while True:
                with setting(tracks_gradients, enabled):
                    item = next(items, end)
                if item is end:
                    return
                yield item

        return generate if inspect.isgeneratorfunction(function) else run


def no_grad(func: Callable[..., Any] | None = None) -> Any:
    return GradientMode(False)(func) if func else GradientMode(False)


def enable_grad(func: Callable[..., Any] | None = None) -> Any:
    return GradientMode(True)(func) if func else GradientMode(True)


class set_grad_enabled(GradientMode):
    """Takes effect at once, so that it also works without `with`."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        pass


@outside_to_static
def is_grad_enabled() -> bool:
    return tracks_gradients.get()
