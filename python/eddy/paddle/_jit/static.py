"""to_static: eddy.jit on Paddle tensors, with the run on the tape."""

from __future__ import annotations

import ast
import copy
import functools
import inspect
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from eddy._core import Executable
from eddy.api.fallback import kind_of, warn_of
from eddy.api.jit import Jitted, Match, forget_all, without_frames
from eddy.api.program import bind
from eddy.base import adapters
from eddy.base.reloading import Reloadable, follow_autoreload
from eddy.errors import TranslationError
from eddy.paddle._base import dtypes, modes, tape
from eddy.paddle._base.elements import Element
from eddy.paddle._base.errors import Dygraph2StaticException, Partial
from eddy.paddle._base.flags import FlagChange, flag_changes, set_flags
from eddy.paddle._base.kernels import TrainingCalls, training_calls
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.runnables import Runnable
from eddy.paddle._base.seeds import GLOBAL_STATE
from eddy.paddle._base.sizes import Size, staged_size
from eddy.paddle._base.tensors import (
    Staged,
    StagedLeaf,
    Tensor,
    is_number,
    made_tensors,
)
from eddy.paddle._jit.programs import (
    Calls,
    ConcreteProgram,
    ProgramCache,
    calls_of,
    described,
    kind_of_call,
    note_call,
    recorded,
    variables_in,
)
from eddy.paddle._jit.specs import InputSpec, conformed, fits
from eddy.paddle._nn.layer import Layer
from eddy.paddle._nn.parameters import recorded_parameters
from eddy.paddle._ops.creation import to_tensor
from eddy.paddle._program.program import Program, Variable, default_main_program
from eddy.paddle._static.control import switch_case
from eddy.paddle._static.modules import record_module
from eddy.staging import (
    Array,
    Choice,
    Expect,
    Memory,
    Number,
    Read,
    Request,
    Scalar,
    StagedFunction,
    calls,
    current,
    each,
    is_staging,
    leaves,
    pin,
    put_together,
    refuse,
    results,
    stage_function,
    take_apart,
)

_is_enabled = True


def is_enabled() -> bool:
    return _is_enabled


def enable_to_static(enable_to_static_bool: bool) -> None:
    global _is_enabled
    if not isinstance(enable_to_static_bool, bool):
        raise TypeError("enable_to_static takes a bool")
    _is_enabled = enable_to_static_bool


def _sample_of(variable: Any) -> tuple[Any, str]:
    """A Variable enters staging as an array without elements of its own, and its known sizes."""
    sizes = [abs(size) for size in variable.sizes]
    return np.broadcast_to(np.zeros((), variable.element_type), sizes), repr(variable.sizes)


def _staged_variable(sample: Any) -> Any:
    return conformed(Staged(sample[0]), InputSpec(ast.literal_eval(sample[1]), sample[0].dtype))


adapters.register(
    adapters.Adapter("paddle", lambda v: isinstance(v, Tensor), lambda v: v.array, Staged)
)
adapters.register(
    adapters.Adapter("fluid", lambda v: isinstance(v, Variable), _sample_of, _staged_variable)
)
adapters.register(
    adapters.Adapter("paddle.Size", lambda v: isinstance(v, Size), tuple, staged_size)
)


def mapped(function: Callable[[Any], Any], pytree: Any) -> Any:
    """Map the leaves of a pytree. A container in which nothing changes stays itself."""
    if not isinstance(pytree, tuple) and type(pytree) not in (list, dict):
        return function(pytree)
    keys, parts = take_apart(pytree)
    changed = [mapped(function, part) for part in parts]
    is_same = all(a is b for a, b in zip(parts, changed, strict=True))
    return pytree if is_same else put_together(type(pytree), keys, changed)


def _check_alike(choice: Choice) -> None:
    options = choice.possible().values()
    counts = {len(one) if isinstance(one, tuple) else 1 for one in options}
    has_text = any(isinstance(one, str) for one in options)
    if len(counts) > 1 or (has_text and any(isinstance(one, Staged) for one in options)):
        pin(choice.tag)  # no tensor may have a say
        where = "{}:{}".format(*current().definition)
        if len(counts) > 1:
            message = "Your if/else have different number of return value."
            raise Dygraph2StaticException(f"{where}: {message} Return as many on every path.")
        raise Dygraph2StaticException(f"{where}: one path returns a string, and another a tensor.")


def _as_result(value: Any) -> Any:
    """What depends on the elements of tensors comes back as a tensor."""
    if isinstance(value, Choice):
        _check_alike(value)
        has_tensor = any(isinstance(one, Staged) for one in value.possible().values())
        return each(
            value, lambda v: Staged(v) if has_tensor and is_number(v) else mapped(_as_result, v)
        )
    if isinstance(value, Staged) and value.leaf is not None and value.leaf[0] is value.array:
        return StagedLeaf(*value.leaf) if tape.is_taping.get() else value
    is_run_time = isinstance(value, Number) and value.ref.sources() is None
    return Staged(value) if is_run_time or isinstance(value, (Array, Scalar)) else value


class Body:
    """What is staged: the function, between Paddle's conversions of its arguments and results."""

    def __init__(self, function: Any, specs: Any) -> None:
        self.__wrapped__ = function
        parameters = inspect.signature(function).parameters
        names = list(parameters)
        self._specs = [*[None] * (names[:1] == ["self"]), *(specs or ())]
        takes_any = any(each.kind is each.VAR_POSITIONAL for each in parameters.values())
        if len(self._specs) > len(names) and not takes_any:
            raise ValueError(f"input_spec has more items than the parameters {names}")
        self._by_name = dict(zip(names, self._specs, strict=False))

    def fits(self, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
        return fits(args, self._specs) and fits(kwargs, self._by_name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def staged_call(self, *args: Any, **kwargs: Any) -> Any:
        args = (*map(conformed, args, self._specs), *args[len(self._specs) :])
        kwargs = conformed(kwargs, self._by_name)
        flag_changes.get([]).clear()  # of an earlier attempt
        with modes.setting(modes.tracks_gradients, True):
            found = calls.call(current().capture.constant(self.__wrapped__), *args, **kwargs)
            if not modes.tracks_gradients.get():
                refuse("set_grad_enabled outlasts a function under to_static", "use it in a `with`")
            return mapped(_as_result, found)


def _owner(variant: StagedFunction, step: int) -> int | None:
    """Return the step that read the tensor whose array a step read."""
    if variant.steps[step].read == Read.ITEM:
        step = variant.steps[step].parent
    found = variant.steps[step]
    return found.parent if found.read == Read.UNWRAP else None


class _Compiled(Jitted):
    follows_errstate = False
    has_host = False

    def __init__(self, body: Body, full_graph: bool) -> None:
        super().__init__(body)
        self.is_strict = not full_graph
        self._refused: dict[Hashable, TranslationError] = {}  # by the kinds of the arguments
        self._taped: dict[int, tuple[StagedFunction, Runnable, list[int | None]]] = {}
        self._flags: dict[int, list[FlagChange]] = {}

    def forget(self) -> None:
        super().forget()
        self._refused.clear()

    def prepare(self, arguments: Sequence[Any]) -> Match:
        """Find or compile the program, which has no effects yet."""
        if found := self.look_up(arguments):
            return found
        kinds = kind_of(tuple(arguments))
        if self.is_strict and kinds in self._refused:
            raise self._refused[kinds].with_traceback(None)
        with modes.setting(flag_changes, []), modes.setting(tape.is_taping, True):
            try:
                found = self.compile(arguments)
            except TranslationError as error:
                self._refused[kinds] = error
                raise
            self._flags.setdefault(id(found[0]), flag_changes.get())
        return found

    def run(self, variant: StagedFunction, executable: Executable, values: list[Any]) -> Any:
        if id(variant) not in self._taped:
            owners = [_owner(variant, step) for step in variant.inputs]
            self._taped[id(variant)] = (
                variant,
                Runnable(variant.module, None, executable, variant.exceptions),
                owners,
            )
        _, runnable, owners = self._taped[id(variant)]
        run = tape.Run(runnable, [None if step is None else values[step] for step in owners])
        made: list[Tensor] = []
        flags = self._flags.get(id(variant), [])
        set_flags([change for change in flags if not (change.value and change.is_certain)], values)
        with modes.setting(made_tensors, made):
            found = variant.run(run, values)
        run.attach(made)
        set_flags([change for change in flags if change.is_certain], values)
        return found


def _inline(request: Request) -> Any:
    """Stage a function, and record the outcome as one operation of the current program."""
    memory, for_test = Memory(), None
    with modes.setting(recorded_parameters, {}):
        with modes.setting(training_calls, seen := TrainingCalls(False)):
            variant = stage_function(request, memory)
        if seen.are_present:
            with modes.setting(training_calls, TrainingCalls(True)):
                for_test = stage_function(request, memory).module
            assert for_test.parameters == variant.module.parameters
    values = variant.match(request.arguments)
    assert isinstance(values, list)
    operands = []
    for step in variant.inputs:
        owner = _owner(variant, step)
        source = values[step if owner is None else owner]
        if variant.steps[step].expect == Expect.SHAPED and -1 in getattr(source, "sizes", ()):
            raise ValueError(f"{request.function.__wrapped__} needs the sizes of {source!r}")
        operands.append(default_main_program().generator() if source is GLOBAL_STATE else source)
    if variant.writes or variant.commit_log:
        raise ValueError("within a static program, to_static cannot change Python's objects")
    outputs = iter(record_module(variant.module, operands, "to_static", for_test))
    return _rebuilt(variant.result, outputs, values)


def _rebuilt(template: results.Template, outputs: Iterator[Any], values: list[Any]) -> Any:
    """As results.build, but of Variables."""
    match template:
        case ("nest", cls, keys, parts):
            built = [_rebuilt(part, outputs, values) for part in parts]
            return built[0] if cls is Staged else put_together(cls, keys, built)
        case ("shared", parts, rest):
            values += [None] * len(parts)
            for at, part in enumerate(parts):
                values[-1 - at] = _rebuilt(part, outputs, values)
            return _rebuilt(rest, outputs, values)
        case ("list", item, count):
            if count != 1 or item[0] == "choice":
                raise TypeError("a tensor array holds only tensors, of one dtype and rank")
            return next(outputs)
        case ("choice", alternatives, _):
            tag, options = next(outputs), [_rebuilt(one, outputs, values) for one in alternatives]
            return switch_case(tag, [functools.partial(lambda v: v, one) for one in options])
    return results.build(template, outputs, values)


class StaticFunction(Partial, Reloadable):
    def __init__(self, function: Any, input_spec: Any = None, full_graph: bool = False) -> None:
        if input_spec is not None and not isinstance(input_spec, (list, tuple)):
            raise TypeError(f"input_spec must be a list, not {type(input_spec).__name__}")
        functools.update_wrapper(self, function, updated=())
        self.function, self.input_spec, self._full_graph = function, input_spec, full_graph
        self._warned: list[TranslationError] = []  # which its bound methods share
        self._body, self._body_without_specs = Body(function, input_spec), Body(function, None)
        self._signature = inspect.signature(self._body)
        self._compiled: dict[Any, _Compiled] = {}  # by what changes the meaning of its operations
        self._latest: list[Any] = []  # the last call, with an InputSpec for each tensor
        self._bound: tuple[Any, ...] = ()
        follow_autoreload()

    def reload(self, function: Any, successor: StaticFunction) -> None:
        StaticFunction.__init__(self, function, successor.input_spec, successor._full_graph)
        forget_all()  # others have inlined the old function

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        method = object.__new__(type(self))
        vars(method).update(vars(self), _bound=(instance,))
        return method

    def __deepcopy__(self, memo: dict[int, Any]) -> StaticFunction:
        return StaticFunction(
            copy.deepcopy(self.dygraph_function, memo), self.input_spec, self._full_graph
        )

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not _is_enabled:
            return self.function(*self._bound, *args, **kwargs)
        if is_staging():
            return self.staged_call(*args, **kwargs)
        with modes.using(modes.mode_of(leaves((args, kwargs)))):
            args, kwargs = mapped(_from_ndarray, (args, kwargs))
        self._latest[:] = given, named = mapped(described, (args, kwargs))
        specs = self.input_spec or ()
        self._note_call((*specs[: len(given)], *given[len(specs) :]), named)
        found = self._run(*args, **kwargs)
        for at, result in enumerate(leaves(found)):
            if isinstance(result, Tensor):
                result.result_of = self.label, at
        return found

    def _run(self, /, *args: Any, **kwargs: Any) -> Any:
        mode = modes.mode_of(leaves((args, kwargs)))
        args, body = (*self._bound, *args), self._body
        if self.input_spec and not body.fits(args, kwargs):
            warnings.warn(f"the arguments do not fit {self.input_spec}", stacklevel=2)
            body = self._body_without_specs
        try:
            if mode is Mode.RECORD:
                arguments = bind(self._signature, args, kwargs)
                return _inline(
                    Request(body, self._signature, arguments, self._signature.parameters)
                )
            key = body, dtypes.default_float(), modes.in_dygraph_guard.get()
            if key not in self._compiled:
                self._compiled[key] = _Compiled(body, self._full_graph)
            found = self._prepare(self._compiled[key], bind(self._signature, args, kwargs))
            if found:
                return self._compiled[key].run(*found)
        except TranslationError as error:
            raise without_frames(error) from None
        return self.function(*args, **kwargs)

    def _prepare(self, compiled: _Compiled, arguments: Sequence[Any]) -> Match | None:
        """Return None if the function is to run eagerly."""
        try:
            return compiled.prepare(arguments)
        except TranslationError as error:
            if self._full_graph:
                raise
            if not self._warned:
                warn_of(error, self.function)
                self._warned.append(error)
        return None

    def staged_call(self, /, *args: Any, **kwargs: Any) -> Any:
        function, *bound = (current().capture.constant(v) for v in (self.function, *self._bound))
        return calls.call(function, *bound, *args, **kwargs)

    @property
    def label(self) -> str:
        return getattr(self.function, "__qualname__", type(self.function).__name__)

    @property
    def dygraph_function(self) -> Any:
        return self.function.__get__(*self._bound) if self._bound else self.function

    def _layer(self) -> Layer | None:
        owner = self._bound[0] if self._bound else getattr(self.function, "__self__", None)
        return owner if isinstance(owner, Layer) and isinstance(owner, Hashable) else None

    def _require_mode(self, training: bool) -> None:
        """As in Paddle, only a layer's own mode changes what its function computes."""
        layer, name = self._layer(), "train" if training else "eval"
        if layer is not None and layer.training != training:
            raise RuntimeError(f"this function is a method of a layer; call the layer's {name}()")

    def train(self) -> None:
        self._require_mode(True)

    def eval(self) -> None:
        self._require_mode(False)

    def rollback(self) -> Any:
        """Return the eager function. A method's object gets it back too."""
        function = self.dygraph_function
        if inspect.ismethod(function):
            setattr(function.__self__, function.__name__, function)
        return function

    @property
    def code(self) -> str:
        return Jitted(self.function).code

    def example(self, input_spec: Any = None) -> tuple[Any, Any]:
        """Return the arguments that programs are made for, with an InputSpec for each tensor."""
        specs = self.input_spec if input_spec is None else input_spec
        if specs is not None:
            return mapped(described, tuple(specs)), {}
        if not self._latest:
            raise ValueError(f"{self.function.__name__} needs an input_spec, or to be called first")
        return self._latest[0], self._latest[1]

    def get_concrete_program(self, *args: Any, **kwargs: Any) -> tuple[ConcreteProgram, None]:
        signature = inspect.signature(self.dygraph_function)
        signature.bind_partial(*args, **kwargs)
        try:
            call = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ValueError(f"{self.function.__name__}: {error}") from None
        kind = self._note_call(*mapped(described, (args, kwargs)))
        return recorded(self._run, self.dygraph_function, kind, call), None

    def _calls(self) -> Calls:
        return calls_of(self._body, self._layer())

    def _note_call(self, args: Any, kwargs: Any) -> Hashable:
        kind = kind_of_call(bind(self._signature, (*self._bound, *args), kwargs))
        note_call(self._calls(), kind, args, kwargs)
        return kind

    @property
    def program_cache(self) -> ProgramCache:
        return ProgramCache(self, self._calls())

    @property
    def concrete_program(self) -> ConcreteProgram:
        args, kwargs = self.example()
        return self.get_concrete_program(*args, **kwargs)[0]

    @property
    def main_program(self) -> Program:
        return self.concrete_program.main_program

    @property
    def inputs(self) -> list[Any]:
        return self.concrete_program.inputs

    @property
    def outputs(self) -> list[Any]:
        return variables_in(self.concrete_program.outputs)


def _from_ndarray(value: Any) -> Any:
    return to_tensor(value) if type(value) in (np.ndarray, Element) else value


def to_static(
    function: Any = None,
    input_spec: Any = None,
    build_strategy: Any = None,
    backend: Any = None,
    full_graph: bool | None = None,
) -> Any:
    """A function that is refused runs eagerly, with a warning, unless `full_graph` is true."""
    if function is None:
        return functools.partial(to_static, input_spec=input_spec, full_graph=full_graph)
    if isinstance(function, Layer):
        function.forward = to_static(function.forward, input_spec, full_graph=full_graph)  # type: ignore[method-assign]
        return function
    if isinstance(function, StaticFunction):
        full_graph = function._full_graph if full_graph is None else full_graph
        function, input_spec = function.dygraph_function, input_spec or function.input_spec
    if not callable(function):
        raise TypeError(f"to_static takes a function or a Layer, not {type(function).__name__}")
    return StaticFunction(function, input_spec, bool(full_graph))


def not_to_static(func: Any = None) -> Any:
    """eddy translates every function that it reaches, which changes no result."""
    return not_to_static if func is None else func
