"""Compiles a transformed function, and lets the next one made from the same code use that.

So `eddy.grad(lambda w: loss(w, x))(w)` in a Python loop is staged once. The guards reach the
function through one object, which is swapped; they check its code and read its closure anew.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Hashable, Sequence

from eddy import _core
from eddy.api import signatures
from eddy.api.jit import BoundJitted, Jitted, Match, shared_caches
from eddy.staging.core.stage import current, is_staging
from eddy.staging.core.types import Real, Staged
from eddy.staging.driver import StagedFunction

Transform = Callable[..., Staged]  # takes the function, the options, and then the arguments

_MOST_FAMILIES, _MOST_SHARED = 32, 8
_NOBODY = object()


class Transformed:
    """What jit stages: transforms, innermost first, of a function that is older than the call."""

    def __init__(self, transform: Transform, function: Real, *options: Hashable) -> None:
        functools.update_wrapper(self, function, updated=())
        self.recipe = transform, function, *options
        while isinstance(function, Jitted):
            function = function.function
        is_nested = isinstance(function, Transformed)
        self.steps: tuple[tuple[Transform, tuple[Hashable, ...]], ...] = (
            *(function.steps if is_nested else ()),
            (transform, options),
        )
        self.function: Real = function.function if is_nested else function
        if (own := getattr(transform, "signature", None)) is not None:
            self.__signature__ = own

    def staged_call(self, /, *args: Staged, **kwargs: Staged) -> Staged:
        function = current().capture.load(self, "function")
        for transform, options in self.steps:
            function = _applied(transform, function, options)
        return function(*args, **kwargs)

    __call__ = staged_call

    def __reduce__(self) -> tuple[Real, ...]:
        return Transformed, self.recipe


def _applied(transform: Transform, function: Staged, options: Sequence[Hashable]) -> Transform:
    def transformed(*args: Staged, **kwargs: Staged) -> Staged:
        return transform(function, *options, *args, **kwargs)

    return transformed


def taking(signature: inspect.Signature) -> Callable[[Transform], Transform]:
    """Mark a transform whose result has other parameters than the function has."""

    def mark(transform: Transform) -> Transform:
        vars(transform)["signature"] = signature
        return transform

    return mark


@dataclasses.dataclass
class _Family:
    """What has been compiled and learnt, with _NOBODY in place of the Transformed."""

    variants: list[tuple[StagedFunction, _core.Executable]]
    varying: set[Hashable]


@functools.lru_cache(_MOST_FAMILIES)
def _family(*_: Hashable) -> _Family:
    return _Family([], set())


shared_caches.append(_family.cache_clear)


def _rerooted(path: Real, old: int, new: int) -> Real:
    parent, key = path
    if type(parent) is tuple:
        return _rerooted(parent, old, new), key
    return parent, new if key == old else key


class _Shared(Jitted):
    function: Transformed

    @functools.cached_property
    def _kin(self) -> _Family:
        layers = signatures.layers_of(self.function.function)
        code: Real = tuple(getattr(layer, "__code__", type(layer)) for layer in layers)
        engine = self.engine or os.environ.get("EDDY_ENGINE")
        return _family(self.function.steps, self.static, engine, code)

    def compile(self, arguments: Sequence[Real]) -> Match:
        with self._lock.current:
            if not self._variants:
                adopted = []
                for shared, executable in self._kin.variants:
                    adopted.append(staged := _with_holder(shared, _NOBODY, self.function))
                    if isinstance(values := staged.match(arguments), list):
                        self._keep([(staged, executable)])
                        return staged, executable, values
                for staged in adopted:
                    self._learn_from(staged, arguments)
        return super().compile(arguments)

    def _stage_anew(
        self, arguments: Sequence[Real], cause: str
    ) -> tuple[StagedFunction, _core.Executable]:
        own, nobody, kin = id(self.function), id(_NOBODY), self._kin
        self._varying |= {_rerooted(path, nobody, own) for path in self._varying | kin.varying}
        staged, executable = super()._stage_anew(arguments, cause)
        kin.varying |= {_rerooted(path, own, nobody) for path in self._varying}
        shared = _with_holder(staged, self.function, _NOBODY)
        shared.paths = [_rerooted(path, own, nobody) for path in staged.paths]
        kin.variants = [(shared, executable), *kin.variants[: _MOST_SHARED - 1]]
        return staged, executable

    def forget(self) -> None:
        super().forget()
        self._kin.variants = []


def _with_holder(staged: StagedFunction, old: object, new: object) -> StagedFunction:
    steps = [
        step._replace(key=new, expected=new if step.expected is old else step.expected)
        if step.key is old
        else step
        for step in staged.steps
    ]
    return dataclasses.replace(staged, steps=steps)


def compiled(transform: Transform, function: Real, *options: Hashable) -> Jitted:
    if not callable(function):
        raise TypeError(f"eddy transforms a function, not a {type(function).__name__}")
    holder = Transformed(transform, function, *options)
    if not isinstance(function, (Jitted, BoundJitted)):
        return _Shared(holder)
    return _Shared(holder, function.static & signatures.names_of(holder), function.engine)


def transformed(transform: Transform, function: Real, *options: Hashable) -> Real:
    """Return a compiled function; or, within one, a function that is staged where it is called."""
    if is_staging():
        return _applied(transform, function, options)
    return compiled(transform, function, *options)
