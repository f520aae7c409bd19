"""paddle.jit.dy2static: what code that Paddle has converted calls. On other things than tensors,
each does what Python does.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from eddy.paddle._base import modes
from eddy.paddle._base.modes import Mode, stageable
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.tensors import BaseTensor
from eddy.paddle._ops import shapes
from eddy.paddle._ops.creation import full_like
from eddy.paddle._ops.elementwise import UNARY
from eddy.paddle._program.program import Block, Variable, default_main_program
from eddy.paddle._static import control
from eddy.paddle._static.arrays import array_length, create_array
from eddy.paddle._static.printing import Assert, Print, print_line
from eddy.staging import Location

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "is": operator.is_,
    "is not": operator.is_not,
}
_CASTS = {"bool": (bool, "bool"), "int": (int, "int32"), "float": (float, "float32")}


def _is_recorded(value: Any) -> bool:
    return isinstance(value, Variable)


def _as_condition(value: Any) -> Any:
    return value.astype("bool")


def _promote_lists(body: Any) -> None:
    """A Python list cannot grow in a recorded loop, so one that the body may append to, and that
    holds tensors alone, is replaced by an array in the function that owns it.
    """
    if "append" in getattr(getattr(body, "__code__", None), "co_names", ()):
        for cell in body.__closure__ or ():
            items = Location(cell).get()
            if type(items) is list and all(isinstance(item, BaseTensor) for item in items):
                cell.cell_contents = create_array("float32", items)


def _tensor_decides(cond: Any, loop_vars: Any) -> bool:
    """Try a condition in a block that is thrown away."""
    if modes.mode_of(loop_vars) is not Mode.RECORD:
        return False
    program = default_main_program()
    with program.inside(Block(program, program.open_block)):
        return _is_recorded(cond(*loop_vars))


@stageable
def convert_while_loop(cond: Any, body: Any, loop_vars: Any) -> Any:
    if _tensor_decides(cond, loop_vars):
        _promote_lists(body)
        with modes.using(Mode.RECORD):
            return control.record_loop(lambda *v: _as_condition(cond(*v)), body, loop_vars, False)
    values = tuple(loop_vars)
    while cond(*values):
        returned = body(*values)
        values = tuple(returned) if isinstance(returned, (tuple, list)) else (returned,)
    return list(values)


@stageable
def convert_ifelse(
    pred: Any, true_fn: Any, false_fn: Any, true_args: Any, false_args: Any, return_vars: Any = None
) -> Any:
    if _is_recorded(pred):
        branches = lambda: true_fn(*true_args), lambda: false_fn(*false_args)
        return control.cond(_as_condition(pred), *branches)
    return true_fn(*true_args) if pred else false_fn(*false_args)


def _recorded_truth(value: Any) -> Any:
    return shapes.reshape(_as_condition(value), [1]) if _is_recorded(value) else bool(value)


def _short_circuit(x: Any, y_func: Callable[[], Any], goes_on_if: bool) -> Any:
    x = _recorded_truth(x)

    def second() -> Any:
        y = _recorded_truth(y_func())
        return y if _is_recorded(y) else full_like(x, y)

    return control.cond(x, second, lambda: x) if goes_on_if else control.cond(x, lambda: x, second)


@stageable
def convert_logical_and(x_func: Any, y_func: Any) -> Any:
    x = x_func()
    return _short_circuit(x, y_func, True) if _is_recorded(x) else x and y_func()


@stageable
def convert_logical_or(x_func: Any, y_func: Any) -> Any:
    x = x_func()
    return _short_circuit(x, y_func, False) if _is_recorded(x) else x or y_func()


@stageable
def convert_logical_not(x: Any) -> Any:
    return UNARY["logical_not"](x) if _is_recorded(x) else not x


def _compared(left: Any, name: str, right: Any) -> Any:
    if name in ("in", "not in"):
        found = modes.call(operator.contains, right, left)
        return found if name == "in" else convert_logical_not(found)
    found = modes.call(_COMPARISONS[name], left, right)
    if isinstance(found, BaseTensor):  # shapes differ if any of their sizes do
        return shapes.reshape(found.any() if name == "!=" else found.all(), [1])
    return found


def convert_shape_compare(left: Any, *args: Any) -> Any:
    if len(args) < 2 or len(args) % 2:
        raise ValueError("convert_shape_compare takes operands with an operator between each two")
    if len(args) == 2:
        return _compared(left, *args)
    first, rest = lambda: _compared(left, *args[:2]), lambda: convert_shape_compare(*args[1:])
    return convert_logical_and(first, rest)


def convert_var_dtype(var: Any, dtype: str) -> Any:
    cls, name = _CASTS[dtype]
    return var.astype(name) if isinstance(var, BaseTensor) else modes.call(cls, var)


@stageable
def convert_pop(target: Any, *args: Any) -> Any:
    return target.pop(*args)


def convert_call(func: Any) -> Any:
    """Calls are translated as they are made."""
    return func


def convert_len(var: Any) -> Any:
    if _is_recorded(var):
        return array_length(var) if var.is_array else convert_var_shape(var, 0)
    return modes.call(len, var)


@stageable
def convert_var_shape(x: Any, idx: Any = None, in_control_flow: bool = False) -> Any:
    shape = x.shape
    if _is_recorded(x) and -1 in (shape if idx is None else as_list(shape[idx])):
        shape = shapes.shape(x)
    return shape if idx is None else shape[idx]


@stageable
def convert_assert(cond: Any, message: Any = "") -> None:
    if _is_recorded(cond):
        Assert(_as_condition(cond))
    elif not cond:
        raise AssertionError(message)


def convert_print(*args: Any) -> None:
    if not any(map(_is_recorded, args)):
        modes.call(print, *args)
        return
    for value in args:
        Print(value, print_phase="forward") if _is_recorded(value) else print_line(str(value))
