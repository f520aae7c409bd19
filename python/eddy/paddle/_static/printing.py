"""Print and Assert."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import numpy as np

from eddy.errors import TranslationError
from eddy.paddle._base import modes, tape
from eddy.paddle._base.errors import EnforceNotMet
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import data_of, lod_of
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.tensors import BaseTensor, Tensor, element
from eddy.paddle._ops.dispatch import Input, WithLoD, op
from eddy.paddle._ops.elementwise import UNARY, clone
from eddy.paddle._program.program import default_main_program
from eddy.paddle._program.recording import state
from eddy.paddle._static.backward import UNPRINTED_GRADIENT
from eddy.paddle._static.control import cond as branch_on
from eddy.staging import BOOL, INT, as_dtype, branch, check, current, emit, loop, select

_C_NAMES = {
    "float32": "float",
    "float64": "double",
    "int32": "int",
    "int64": "long",
    "bool": "bool",
}


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


@dataclasses.dataclass(frozen=True)
class _Format:
    name: str | None
    message: str | None = None
    summarize: int = 20
    first_n: int = -1
    has_type: bool = True
    has_shape: bool = True
    has_layout: bool = True
    has_lod: bool = True

    def heading(self, x: Any) -> list[str]:
        """Return the texts before and after the levels of the LoD."""
        lines = [
            (self.name, f"Variable: {_literal(self.name or '')}"),
            (self.message, f"  - message: {_literal(self.message or '')}"),
            (self.has_lod, "  - lod: {{\0}}"),
            (True, "  - place: CPUPlace"),
            (self.has_shape, f"  - shape: [{', '.join(['{}'] * x.ndim)}]"),
            (self.has_layout, "  - layout: NCHW"),
            (self.has_type, f"  - dtype: {_C_NAMES[x.dtype.name]}"),
            (True, "  - data: ["),
        ]
        return "\n".join(line for is_shown, line in lines if is_shown).rsplit("\0", self.has_lod)


def _print_items(vector: Any, count: Any, separator: str) -> None:
    def show(at: Any) -> None:
        branch(at > 0, lambda: emit("print", text=separator), lambda: None)
        emit("print", vector[at], text="{:g}" if vector.dtype.kind == "f" else "{}")

    loop(show, count=count)


@op
def _print(tensor: WithLoD, count: Input = None, *, format: _Format) -> Any:
    x = data_of(tensor)

    def show() -> None:
        flat = xp.reshape(as_dtype(x, INT) if x.dtype == BOOL else x, -1)
        *before_lod, rest = format.heading(x)
        for text in before_lod:
            emit("print", text=text)
            for offsets in lod_of(tensor):
                emit("print", text="{{")
                _print_items(offsets, offsets.size_of(0), ", ")
                emit("print", text="}}")
        is_cut = (format.summarize >= 0) & (flat.size_of(0) > format.summarize)
        emit("print", *(x.shape if format.has_shape else ()), text=rest)
        _print_items(flat, select(is_cut, format.summarize, flat.size_of(0)), " ")
        emit("print", text="]\n")

    if count is None:
        show()
    else:
        branch(element(count) < format.first_n, show, lambda: None)
        count += 1
    return ()


def _check_printable(value: Any) -> None:
    if not isinstance(value, BaseTensor) or value.element_type.name not in _C_NAMES:
        raise TypeError(f"only tensors of {', '.join(_C_NAMES)} can be printed")


def _name_of(tensor: Any) -> str:
    return "tensor" if tensor.mode is Mode.STAGE else str(tensor.name)


def _counter(format: _Format, mode: Mode) -> Any:
    return state(Tensor.holding(np.zeros((), INT)), mode) if format.first_n > 0 else None


def _without_backward(x: Any) -> Any:
    """Return x, such that backward() through it is refused."""
    if not tape.is_taping.get():
        return x
    tripwire = tape.Tripwire.holding(np.zeros((), x.element_type))
    tripwire.error = TranslationError(UNPRINTED_GRADIENT, *current().user_line())
    return x - state(tripwire, Mode.STAGE)


def Print(
    input: Any,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Any:
    _check_printable(input)
    phase, mode = print_phase.lower(), modes.mode_of([input])
    if phase not in ("forward", "backward", "both"):
        raise ValueError(f"print_phase is 'forward', 'backward' or 'both', not {print_phase!r}")
    flags = print_tensor_type, print_tensor_shape, print_tensor_layout, print_tensor_lod
    name = _name_of(input) if print_tensor_name else None
    format = _Format(name, message, summarize, first_n, *flags)
    if phase != "backward":
        _print(input, _counter(format, mode), format=format)
    if phase == "forward" or input.element_type.kind != "f":
        return input
    if mode is Mode.STAGE:
        return _without_backward(input)
    result = clone(input)
    format = dataclasses.replace(format, name=name and f"{name}@GRAD")
    show = functools.partial(_print, count=_counter(format, mode), format=format)
    if mode is Mode.RECORD:
        operations = default_main_program().open_block.ops
        operations[-1] = dataclasses.replace(operations[-1], printed_gradient=show)
    elif tape.needs_gradient(result):
        tape.register_hook(result, lambda gradient: show(gradient) or None)
    return result


@op
def _fail() -> Any:
    current().exceptions["EnforceNotMet"] = EnforceNotMet
    check(False, EnforceNotMet, "the condition of Assert is false")
    return ()


def Assert(cond: Any, data: Any = None, summarize: int = 20, name: str | None = None) -> None:
    if not isinstance(cond, BaseTensor) or cond.element_type != BOOL:
        raise TypeError("the condition of Assert must be a bool Variable")
    if not isinstance(data, (list, tuple, type(None))) or not isinstance(summarize, int):
        raise TypeError("Assert takes a list of tensors as data, and an int as summarize")
    for tensor in as_list(data):
        _check_printable(tensor)

    def fail() -> None:
        for tensor in as_list(data):
            _print(tensor, format=_Format(_name_of(tensor), summarize=summarize))
        if modes.mode_of([cond]) is Mode.EAGER:
            raise EnforceNotMet("the condition of Assert is false")
        _fail()

    branch_on(UNARY["logical_not"](_only(cond)), fail)


@op
def _only(cond: Input) -> Any:
    size = xp.size(cond)
    current().exceptions["EnforceNotMet"] = EnforceNotMet
    check(size == 1, EnforceNotMet, "the condition of Assert has {} elements, not one", size)
    return xp.all(cond)


@op
def print_line(text: str) -> Any:
    emit("print", text=f"{_literal(str(text))}\n")
    return ()
