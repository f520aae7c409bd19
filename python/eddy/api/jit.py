"""`eddy.jit`: a function that stages itself for each kind of arguments, and runs the result."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import time
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from types import FunctionType, MethodType
from typing import Any, overload

from eddy import _core
from eddy.api import inspection, signatures, verify
from eddy.api.fallback import Fallback, giving
from eddy.api.program import Program, bind, package
from eddy.base import locks
from eddy.base.reloading import Reloadable, follow_autoreload
from eddy.base.reports import users_level
from eddy.errors import TranslationError
from eddy.frontend import source, translate
from eddy.frontend.travel import sources_of
from eddy.staging.core.refusals import for_the_user
from eddy.staging.core.stage import UNBOUND, Memory, current, is_staging
from eddy.staging.driver import Request, StagedFunction, definition_of, stage_function
from eddy.staging.model.calls import call
from eddy.staging.model.packages import is_library
from eddy.staging.outer import guards
from eddy.staging.outer.guards import Expect
from eddy.staging.outer.schemas import Encoder

MOST_KEPT = 64  # staged functions, for one Python function
_STAGINGS_BEFORE_WARNING = 8
_MOST_RACES = 8

Match = tuple[StagedFunction, _core.Executable, list[Any]]  # with the values of the guards' steps
shared_caches: list[Callable[[], None]] = []  # each clears code that outlives its function
_instances: weakref.WeakSet[Jitted] = weakref.WeakSet()


class RecompileWarning(UserWarning):
    """A function keeps compiling again."""


class BoundJitted(_core.Method):
    """A compiled method of one object."""

    __slots__ = ("__weakref__",)
    __func__: Jitted

    def staged_call(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__func__.staged_call(current().capture.constant(self.__self__), *args, **kwargs)

    def program(self, /, *args: Any, **kwargs: Any) -> Program:
        """Return the program, with a copy of the object as its own state."""
        jitted = self.__func__
        method = MethodType(jitted.function, self.__self__)
        return Jitted(method, jitted.static, jitted.engine).program(*args, **kwargs)

    def explain(self, /, *args: Any, **kwargs: Any) -> inspection.Explanation:
        return self.__func__.explain(self.__self__, *args, **kwargs)

    def profile(self, /, *args: Any, **kwargs: Any) -> inspection.Profile:
        return self.__func__.profile(self.__self__, *args, **kwargs)

    @property
    def __signature__(self) -> inspect.Signature:
        return signatures.signature_of(MethodType(self.__func__.function, self.__self__))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__func__, name)

    def __reduce__(self) -> Any:
        return BoundJitted, (self.__func__, self.__self__)


class Jitted(_core.Dispatcher, Reloadable):
    """A compiled function. Its base class makes the calls that need no Python."""

    method_class = BoundJitted
    follows_errstate = True  # false for a spelling whose arithmetic is not NumPy's
    has_host = True  # false for one that runs its programs in other ways too
    patience: float | None = None  # the seconds that one staging may take

    def __init__(
        self,
        function: Any,
        static: Iterable[str] = (),
        engine: str | None = None,
        fallback: bool = False,
    ):
        if not callable(function):
            raise TypeError(f"eddy.jit takes a function, not a {type(function).__name__}")
        if engine not in (None, "vm", "native"):
            raise ValueError(f"the engine is 'vm' or 'native', not {engine!r}")
        functools.update_wrapper(self, function, updated=())
        self.function, self.engine = function, engine
        self.static = frozenset([static] if isinstance(static, str) else static)
        self._variants: list[tuple[StagedFunction, _core.Executable]] = []
        self._varying: set[Hashable] = set()  # outer numbers and containers that have changed
        self._stagings = 0
        self._lock = locks.Lock()
        self.is_strict = fallback  # no refusal waits for the run
        self._fallback = (
            Fallback(self, functools.partial(_Inner, engine=engine)) if fallback else None
        )
        self.returns_thunks = bool(fallback)
        self._read_signature()
        _instances.add(self)
        follow_autoreload()
        if unknown := self.static - signatures.names_of(function):
            raise ValueError(f"static names {min(unknown)!r}, which is no parameter")
        for each in signatures.layers_of(function):
            if isinstance(each, FunctionType) and not is_library(each):
                source.take(each)

    def reload(self, function: Any, successor: Jitted) -> None:
        static = successor.static & signatures.names_of(function)
        options = static, successor.engine, bool(successor._fallback)
        vars(self).clear()
        Jitted.__init__(self, function, *options)
        forget_all()  # others have inlined the old function

    def _read_signature(self) -> None:
        self._signature_holds = signatures.guards_of(self.function)
        self.signature = signatures.signature_of(self.function)
        self._variants = []
        parameters = self.signature.parameters.values()
        self._has_routes = not any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters)
        self._has_routes &= not self._fallback and not verify.is_wanted()
        self.set_routes(())
        if self._has_routes:
            self.accept(
                tuple(None if p.kind == p.POSITIONAL_ONLY else p.name for p in parameters),
                tuple(UNBOUND if p.default is p.empty else p.default for p in parameters),
                sum(p.kind != p.KEYWORD_ONLY for p in parameters),
                self._signature_holds,
            )

    def _bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Sequence[Any]:
        if not isinstance(self._signature_holds.match(()), list):
            with self._lock.current:
                kept, names = self._variants, list(self.signature.parameters)
                self._read_signature()
                self._keep(kept if names == list(self.signature.parameters) else [])
        return bind(self.signature, args, kwargs)

    def _keep(self, kept: list[tuple[StagedFunction, _core.Executable]]) -> None:
        self._variants = kept
        if self._has_routes:
            self.set_routes([each.route(program, self._call) for each, program in kept])

    def call_slowly(self, /, *args: Any, **kwargs: Any) -> Any:
        arguments = self._bind(args, kwargs)
        if is_staging() and not self.look_up(arguments):
            result = self.staged_call(*args, **kwargs)
            return giving(result) if self.returns_thunks else result
        if verify.is_reference.get() and verify.has_reference(self.function):
            plain = functools.partial(self.function, *args, **kwargs)
            return plain if self.returns_thunks else plain()
        try:
            found = None if self._fallback else self._find(arguments)
        except TranslationError as error:
            raise without_frames(error) from None
        if verify.is_wanted() and self._can_verify(arguments):
            result = self._verified(arguments, args, kwargs)
            return giving(result) if self.returns_thunks else result
        if self._fallback:
            return self._fallback.call(arguments, args, kwargs)
        assert found
        staged, executable, values = found
        return staged.run(executable, values, self._call)

    def _can_verify(self, arguments: Sequence[Any]) -> bool:
        if is_staging() or not verify.has_reference(self.function):
            return False
        return not (self._fallback and isinstance(self._fallback.tries.find(arguments), Exception))

    def _verified(self, arguments: Sequence[Any], args: Any, kwargs: dict[str, Any]) -> Any:
        def compiled() -> Any:
            if self._fallback:
                return self._fallback.call(arguments, args, kwargs)()
            return self._call(arguments)

        find = functools.partial(self._find, arguments)
        plain = functools.partial(self.function, *args, **kwargs)
        return verify.checked(self.function, find, plain, compiled)

    def _call(self, arguments: Sequence[Any]) -> Any:
        staged, executable, values = self._find(arguments)
        return staged.run(executable, values, self._call)

    def _find(self, arguments: Sequence[Any]) -> Match:
        return self.look_up(arguments) or self.compile(arguments)

    def look_up(self, arguments: Sequence[Any]) -> Match | None:
        for staged, executable in self._variants:
            if isinstance(values := staged.match(arguments), list):
                return staged, executable, values
        return None

    def forget(self) -> None:
        """Drop all that has been compiled."""
        with self._lock.current:
            self._keep([])
            self._stagings = 0
            if self._fallback:
                self._fallback.forget()

    def compile(self, arguments: Sequence[Any]) -> Match:
        """Another thread may change what the function reads, even while that is compiled."""
        with self._lock.current:
            cause = ""
            for _ in range(_MOST_RACES):
                for staged, executable in reversed(self._variants):
                    failed = staged.match(arguments)
                    if isinstance(failed, list):
                        return staged, executable, failed
                    cause = guards.describe(staged.steps, failed, list(self.signature.parameters))
                    self._learn_from(staged, arguments)
                staged, executable = self._stage_anew(arguments, cause)
                if isinstance(values := staged.match(arguments), list):
                    return staged, executable, values
        raise TranslationError(
            f"`{cause}` changes whenever the function is compiled; pass in a copy of its value",
            *definition_of(self.function),
        )

    def _stage_anew(
        self, arguments: Sequence[Any], cause: str
    ) -> tuple[StagedFunction, _core.Executable]:
        self._stagings += 1
        if self._stagings == _STAGINGS_BEFORE_WARNING + 1 and not isinstance(self, _Inner):
            name = getattr(self, "__qualname__", "a function")
            message = f"{name} keeps compiling again, because `{cause}` keeps changing"
            warnings.warn(message, RecompileWarning, stacklevel=users_level())
        staged = stage_function(self._request(arguments), self._new_memory())
        executable = _core.Executable(staged.module, self.engine, staged.exceptions)
        self._keep([(staged, executable), *self._variants[: MOST_KEPT - 1]])
        return staged, executable

    def _new_memory(self) -> Memory:
        raises = guards.raises_on_float_errors() if self.follows_errstate else None
        return Memory(
            self._varying,
            has_commit_log=True,
            defers_refusals=not self.is_strict,
            has_host=self.has_host,
            deadline=self.patience and time.thread_time() + self.patience,
            keeps_types=isinstance(self, _Inner),
            errstate_raises=raises,
        )

    def _learn_from(self, staged: StagedFunction, arguments: Sequence[Any]) -> None:
        """A number or a list's length that has changed once is an input from now on."""
        steps = list(staged.steps)
        while isinstance(failed := guards.compiled(steps).match(arguments), int):
            step = steps[failed]
            is_static = step.read == guards.Read.ARGUMENT and step.expect == Expect.EQUAL
            if step.expect in (Expect.EQUAL, Expect.LENGTH) and not is_static:
                self._varying.add(staged.paths[failed])
            if isinstance(step.key, Encoder):
                self._varying.add(staged.paths[step.parent])
            if step.expect != Expect.EQUAL:
                return
            steps[failed] = step._replace(expect=Expect.ANYTHING)

    def _request(self, arguments: Sequence[Any]) -> Request:
        return Request(self.function, self.signature, arguments, self.static)

    def staged_call(self, /, *args: Any, **kwargs: Any) -> Any:
        return call(current().capture.constant(self.function), *args, **kwargs)

    @property
    def compilations(self) -> int:
        """How often the function has been compiled so far, for any kinds and sizes."""
        return sum(max(1, executable.compilations) for _, executable in self._variants)

    @property
    def peak_bytes(self) -> int:
        """The most memory that the arrays of a latest call took, arguments aside."""
        return max((executable.peak_bytes for _, executable in self._variants), default=0)

    @property
    def code(self) -> str:
        """The rewritten source."""
        function = getattr(self.function, "__func__", self.function)
        while not isinstance(function, FunctionType):
            inner = getattr(function, "__wrapped__", None) or getattr(function, "func", None)
            function = inner or type(function).__call__
            if not hasattr(function, "__code__") and inner is None:
                raise TranslationError(f"{self.function!r} has no source")
        try:
            return translate.rewritten_source(function)
        except translate.NoSource as error:
            code = function.__code__
            raise TranslationError(str(error), code.co_filename, code.co_firstlineno) from None

    def program(self, /, *args: Any, **kwargs: Any) -> Program:
        """Return the program for such arguments, which it neither runs nor changes."""
        try:
            return package(self._request(self._bind(args, kwargs)), self.engine)
        except TranslationError as error:
            raise without_frames(error) from None

    def explain(self, /, *args: Any, **kwargs: Any) -> inspection.Explanation:
        """Tell by source line every refusal, or else what the compiler does. Nothing is run."""
        request = self._request(self._bind(args, kwargs))
        return inspection.explain(request, self._new_memory, self.engine)

    def profile(self, /, *args: Any, **kwargs: Any) -> inspection.Profile:
        """Make one call, and tell its time by source line."""
        try:
            staged, _, values = self._find(self._bind(args, kwargs))
        except TranslationError as error:
            raise without_frames(error) from None
        return inspection.profile(self.function, staged, values, self.engine)

    def __reduce__(self) -> Any:
        found: Any = sys.modules.get(getattr(self, "__module__", ""))
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        if found is self and self.__module__ != "__main__":
            return self.__qualname__
        if found is self and "cloudpickle" not in sys.modules:
            return self.__qualname__
        sources = sources_of(self.function)
        return _unpickled, (self.function, self.static, self.engine, sources, bool(self._fallback))


class _Inner(Jitted):
    """Compiles a function that is called by one that has fallen back."""

    def __init__(self, function: Any, engine: str | None) -> None:
        super().__init__(function, (), engine)
        self.is_strict = True


def forget_all() -> None:
    for clear in shared_caches:
        clear()
    for jitted in list(_instances):
        jitted.forget()


def _unpickled(
    function: Any,
    static: Iterable[str],
    engine: str | None,
    sources: list[tuple[str, str]],
    fallback: bool = False,
) -> Jitted:
    source.received.update(dict.fromkeys(sources))
    return Jitted(function, static, engine, fallback)


def without_frames(error: TranslationError) -> TranslationError:
    """A refusal names the user's line; eddy's own frames would only be in the way."""
    if "staging" in os.environ.get("EDDY_DEBUG", ""):
        raise error
    return for_the_user(error)


@overload
def jit(
    function: Callable[..., Any],
    *,
    static: Iterable[str] = (),
    engine: str | None = None,
    fallback: bool = False,
) -> Jitted: ...
@overload
def jit(
    *, static: Iterable[str] = (), engine: str | None = None, fallback: bool = False
) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(
    function: Any = None,
    *,
    static: Iterable[str] = (),
    engine: str | None = None,
    fallback: bool = False,
) -> Any:
    """Compile a function when it is called.

    `static` names arguments that are compiled in as constants. `engine` is "native" or "vm"; by
    default it is EDDY_ENGINE, or else native wherever there is a C compiler. With `fallback`, a
    function that is refused runs as plain Python, and those that it calls are compiled in turn.
    """
    if function is None:
        return functools.partial(Jitted, static=static, engine=engine, fallback=fallback)
    return Jitted(function, static, engine, fallback)
