"""A kernel is a function of NumPy stand-ins. A Call binds its constants, and stages it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from eddy.paddle._base import dtypes, modes
from eddy.paddle._base.lod import data_of, on_data
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.runnables import Runnable
from eddy.paddle._base.tensors import as_array
from eddy.staging import Array, Choice, calls, emit, refuse, type_of

HOLE = ("hole",)  # an operand's place in the template of an argument


class _NumPy:
    """NumPy's functions, as staged code calls them."""

    def __init__(self, module: Any) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._module, name)
        return _NumPy(found) if inspect.ismodule(found) else functools.partial(calls.call, found)


xp = _NumPy(np)


@dataclass(eq=False)
class Operator:
    name: str
    kernel: Callable[..., Any]
    is_view: bool = False  # its results may share the memory of its first operand
    needs_sizes: bool = False
    variants: dict[Any, tuple[Runnable, type | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.signature = inspect.signature(self.kernel)
        self.kinds = {name: each.annotation for name, each in self.signature.parameters.items()}
        parameters = self.signature.parameters.values()
        self.positional = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]


class Call(NamedTuple):
    """A call without its operands. It is hashable."""

    operator: Operator
    arguments: tuple[tuple[str, Any], ...]  # names and templates
    default_float: np.dtype[Any]

    def filled(self, operands: Iterable[Any]) -> dict[str, Any]:
        """Return the arguments by name."""
        holes = iter(operands)
        return {name: _fill(template, holes) for name, template in self.arguments}

    def stage(self, operands: Sequence[Any]) -> tuple[list[Any], type | None]:
        """Return the results, and the class of the sequence that they came in, if any."""
        with modes.using(Mode.KERNEL), dtypes.default_set_to(self.default_float):
            found = self.operator.kernel(**self.filled(operands))
        if isinstance(found, Choice) and _differ(found):
            refuse(
                f"the tensors given to {self.operator.name} may differ in dtype or rank",
                "keep each list's tensors alike",
            )
        packing = type(found) if isinstance(found, (list, tuple)) else None
        results = [on_data(as_array, each) for each in (found if packing else [found])]
        return (results if self.operator.is_view else apart_from(operands, results)), packing

    def with_argument(self, name: str, value: Any) -> Call:
        changed = [(n, (type(value), value) if n == name else old) for n, old in self.arguments]
        return self._replace(arguments=tuple(changed))

    def show(self, operands: Sequence[str]) -> str:
        shown = (f"{name}={value!r}" for name, value in self.filled(map(_Shown, operands)).items())
        return f"{self.operator.name}({', '.join(shown)})"


def _differ(choice: Choice) -> bool:
    """A tensor that may or may not have a LoD is still of one type."""
    return len({type_of(data_of(each)) for each in choice.possible().values()}) > 1


def apart_from(operands: Sequence[Any], results: Sequence[Any]) -> list[Any]:
    """Return the results, with a copy in place of each that is one of the operands."""
    given = {each.ref for each in map(data_of, operands) if isinstance(each, Array)}
    return [on_data(lambda x: emit("copy", x) if x.ref in given else x, each) for each in results]


@dataclass
class TrainingCalls:
    """Watches a function that is staged for a static program, whose test clone needs it anew."""

    are_for_test: bool
    are_present: bool = False

    def noted(self, call: Call) -> Call:
        for_test = call.with_argument("training", False)
        self.are_present |= for_test != call
        return for_test if self.are_for_test else call


training_calls: ContextVar[TrainingCalls] = ContextVar("training_calls")


class _Shown(str):
    def __repr__(self) -> str:
        return str(self)


def _fill(template: Any, holes: Iterator[Any]) -> Any:
    if template is HOLE:
        return next(holes)
    cls, held = template[:2]
    if cls is list or cls is tuple:
        return cls([_fill(part, holes) for part in held])
    return slice(*(_fill(part, holes) for part in held)) if cls is slice else held
