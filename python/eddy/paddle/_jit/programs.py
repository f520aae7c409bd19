"""The static programs that a function under to_static shows, which are recorded on demand."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from eddy.paddle._base.errors import Partial
from eddy.paddle._base.tensors import BaseTensor
from eddy.paddle._jit.specs import InputSpec
from eddy.paddle._program.program import Program, Variable, program_guard
from eddy.paddle._static.feeding import data
from eddy.staging import leaves, put_together, take_apart

_MOST_CALLS = 64  # a number that changes at each call must not fill the memory
Calls = dict[Hashable, tuple[Any, Any]]  # arguments with an InputSpec for each tensor, by kind
_calls: WeakKeyDictionary[Any, WeakKeyDictionary[Any, Calls]] = WeakKeyDictionary()


def described(value: Any) -> Any:
    is_tensor = isinstance(value, (BaseTensor, np.ndarray))
    return InputSpec(value.shape, value.dtype) if is_tensor else value


def kind_of_call(arguments: Sequence[Any]) -> Hashable:
    """Paddle has a program for each of these."""

    def of_leaf(leaf: Any) -> Hashable:
        if isinstance(leaf, (InputSpec, BaseTensor, np.ndarray)):
            return described(leaf).shape, described(leaf).dtype
        return leaf if type(leaf) in (bool, int, float, str) else id(leaf)

    return tuple(map(of_leaf, leaves(tuple(arguments))))


def calls_of(body: Any, layer: Any) -> Calls:
    """Each layer has its own for a method. They are no part of a function's pickle."""
    if body not in _calls:
        _calls[body] = WeakKeyDictionary()
    return _calls[body].setdefault(body if layer is None else layer, {})


def note_call(calls: Calls, kind: Hashable, args: Any, kwargs: Any) -> None:
    calls.pop(kind, None)
    calls[kind] = args, kwargs
    if len(calls) > _MOST_CALLS:
        calls.pop(next(iter(calls)), None)


@dataclass(unsafe_hash=True)
class ConcreteProgram:
    function: Any
    kind: Hashable
    inputs: list[Any] = field(compare=False)
    outputs: Any = field(compare=False)
    parameters: list[Any] = field(compare=False)
    main_program: Program = field(compare=False)
    startup_program: Program = field(compare=False)


class ProgramCache(Partial):
    def __init__(self, function: Any, calls: Calls) -> None:
        self._function, self._calls = function, calls

    def __len__(self) -> int:
        return len(self._calls)

    def concrete_programs(self) -> list[ConcreteProgram]:
        calls = list(self._calls.values())
        return [self._function.get_concrete_program(*a, **named)[0] for a, named in calls]


def variables_in(pytree: Any) -> list[Any]:
    return [each for each in leaves(pytree) if isinstance(each, Variable)]


def recorded(
    run: Callable[..., Any], function: Any, kind: Hashable, call: inspect.BoundArguments
) -> ConcreteProgram:
    main, startup = Program(), Program()
    inputs: list[Any] = []

    def declared(name: Any, value: Any) -> Any:
        """An input is named by its spec, or else after its parameter, position or key."""
        if isinstance(value, tuple) or type(value) in (list, dict):
            keys, parts = take_apart(value)
            names = value if type(value) is dict else (f"{name}_{i}" for i in range(len(parts)))
            return put_together(type(value), keys, list(map(declared, names, parts)))
        if not isinstance(spec := described(value), InputSpec):
            return value
        name = spec.name or str(name)
        while main.global_block().has_var(name):
            name += "_"
        inputs.append(data(name, spec.shape, spec.dtype))
        return inputs[-1]

    with program_guard(main, startup):
        call.arguments.update({n: declared(n, value) for n, value in call.arguments.items()})
        outputs = run(*call.args, **call.kwargs)
    return ConcreteProgram(function, kind, inputs, outputs, main.all_parameters(), main, startup)
