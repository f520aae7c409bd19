"""`op` turns a kernel, a function of NumPy stand-ins, into a Paddle call that works in every mode.

A kernel's annotations say how it takes each argument. One with none of those below is a
constant, for which the kernel is staged anew.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eddy.paddle._base import dtypes, modes, tape
from eddy.paddle._base.compiling import NeedsSizes, array_parameter, number_parameter, staged
from eddy.paddle._base.kernels import HOLE, Call, Operator, training_calls
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.runnables import Runnable
from eddy.paddle._base.tensors import BaseTensor, Staged, Tensor, element, is_number
from eddy.paddle._program.recording import record_call, record_writes
from eddy.staging import (
    Array,
    List,
    ListType,
    PyTree,
    StandIn,
    control,
    current,
    emit,
    lists,
    refuse,
    spread,
    standins,
)

Input = Any  # a tensor, or None if that is the default
Inputs = Any  # a list of tensors or a tensor array; the kernel gets a list or a List
Operand = Any  # tensors and numbers, perhaps nested; an eager call passes the numbers at run time
Shape = Any  # as Operand, but an eager call stages anew for other numbers
WithLoD = Any  # as Input, but in a static program the kernel gets a Ragged if there is a LoD
AllWithLoD = Any  # the same for Inputs

_NUMBERS = {"b": standins.BOOL, "f": standins.FLOAT}
_ALIASES = {"dim": "axis", "input": "x", "other": "y", "keepdims": "keepdim"}
_MOST_VARIANTS = 512


def _template(value: Any, kind: str, lifts_numbers: bool, operands: list[Any]) -> Any:
    """Move the operands out of an argument."""
    if isinstance(value, (BaseTensor, np.ndarray, StandIn)):
        if kind not in ("Input", "Inputs", "Operand", "Shape", "WithLoD", "AllWithLoD"):
            return _template(_constant(value), kind, False, operands)
        operands.append(value)
        return HOLE
    if isinstance(value, np.generic):
        value = value.item()
    cls: Any = type(value)
    if cls is int or cls is float:
        if lifts_numbers and kind == "Operand":
            operands.append(value)
            return HOLE
        return cls, value, repr(value)  # 0.0 and -0.0 stay apart
    if cls is slice:
        value = value.start, value.stop, value.step
    elif isinstance(value, (list, tuple, range)):
        cls = tuple if isinstance(value, tuple) else list
    else:
        return cls, value
    return cls, tuple([_template(part, kind, lifts_numbers, operands) for part in value])


def _constant(value: Any) -> Any:
    if isinstance(value, (Tensor, np.ndarray)):
        return value.tolist()
    if isinstance(value, List):
        return spread(value, "this argument")
    if isinstance(value, StandIn):
        return control.constant(element(value.array) if isinstance(value, Staged) else value)
    raise TypeError("this argument must be a constant, not a Variable")


def _bind(operator: Operator, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    names, positional = operator.kinds, operator.positional
    given = dict(zip(positional, args, strict=False))
    if len(args) == len(positional) + 1 and isinstance(args[-1], (str, type(None))):
        args = args[:-1]  # it is the name
    kwargs = {
        key if key in names else _ALIASES.get(key, key): value
        for key, value in kwargs.items()
        if key != "name"
    }
    if len(args) > len(positional) or any(key in given or key not in names for key in kwargs):
        try:
            operator.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{operator.name}(): {error}; see docs/paddle.md") from None
    return given | kwargs


def _checked(operator: Operator, name: str, value: Any) -> Any:
    kind = operator.kinds[name]
    if kind in ("Input", "WithLoD") and not isinstance(value, (BaseTensor, np.ndarray, Array)):
        if modes.mode_of() is Mode.STAGE and standins.type_of(value):
            return Staged(value)
        if value is not None or operator.signature.parameters[name].default is not None:
            raise TypeError(f"{operator.name}: `{name}` must be a tensor, not {_described(value)}")
    if kind in ("Inputs", "AllWithLoD") and not isinstance(value, (list, tuple, BaseTensor, List)):
        raise TypeError(f"{operator.name}: `{name}` must hold tensors, not {_described(value)}")
    return value


def _described(value: Any) -> str:
    return str(getattr(value, "python_type", type(value)).__name__)


def apply(operator: Operator, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    given = {n: _checked(operator, n, v) for n, v in _bind(operator, args, kwargs).items()}
    mode = modes.mode_of(standins.leaves(given))
    lifts, kinds = mode is Mode.EAGER and not operator.needs_sizes, operator.kinds
    operands: list[Any] = []
    arguments = tuple([(n, _template(v, kinds[n], lifts, operands)) for n, v in given.items()])
    call = Call(operator, arguments, dtypes.default_float())
    if mode is Mode.EAGER:
        try:
            results, packing = _run(call, operands)
        except NeedsSizes:
            operator.needs_sizes = True
            return apply(operator, args, kwargs)
    elif mode is Mode.STAGE:
        results, packing = _stage(call, operands)
        if packing is list:  # the user may change it
            return lists.new_list(results)
    else:
        results, packing = record_call(call, operands)
    return packing(results) if packing else results[0]


def _run(call: Call, operands: list[Any]) -> tuple[list[Any], type | None]:
    operator = call.operator
    types: list[Any] = []
    for index, operand in enumerate(operands):
        if isinstance(operand, np.ndarray):
            operand = operands[index] = Tensor.holding(
                np.array(operand, dtypes.to_numpy(operand.dtype))
            )
        if isinstance(operand, Tensor):
            array = operand.array
            types.append((array.dtype, array.shape if operator.needs_sizes else (-1,) * array.ndim))
        else:
            types.append(type(operand))
    key = call, tuple(types)
    if key not in operator.variants:
        if len(operator.variants) >= _MOST_VARIANTS:
            operator.variants.clear()
        operator.variants[key] = staged(lambda: _compile(call, types), (operator.name, 1))
    runnable, packing = operator.variants[key]
    results = tape.run(runnable, operands)
    if operator.is_view and modes.in_dygraph_guard.get():  # Fluid has no views
        for result in results:
            result.array = result.array.copy()
    elif operator.is_view:
        for result in results:
            result.readers = operands[0].readers
            result.is_view = np.may_share_memory(result.array, operands[0].array)
    return results, packing


def _compile(call: Call, types: list[Any]) -> tuple[Runnable, type | None]:
    inputs = [array_parameter(*t) if type(t) is tuple else number_parameter(t) for t in types]
    results, packing = call.stage(inputs)
    return Runnable(current().builder.finish([each.ref for each in results]), "vm"), packing


def unwrapped(value: Any) -> Any:
    """Return an operand within to_static as a kernel takes it."""
    if isinstance(value, Staged):
        return value.array
    if isinstance(value, np.ndarray):
        return standins.literal_array(value)
    if isinstance(value, standins.Scalar):
        return standins.as_number(value, _NUMBERS.get(value.dtype.kind, standins.INT))
    if isinstance(value, List):
        item = value.list_type.find().item
        if isinstance(item, PyTree) and issubclass(item.cls, Staged):
            return List(ListType(item.parts[0]), value.columns)
    if isinstance(value, BaseTensor):
        refuse(
            "a tensor from outside reaches this call by a way that eddy does not follow",
            "pass it as an argument, or keep it in a Layer",
        )
    return value


def _stage(call: Call, operands: list[Any]) -> tuple[list[Any], type | None]:
    if (seen := training_calls.get(None)) is not None:
        call = seen.noted(call)
    results, packing = call.stage([unwrapped(each) for each in operands])
    if not modes.tracks_gradients.get():
        results = [emit("stop_gradient", each) for each in results]
    return [Staged(each) for each in results], packing


def op(kernel: Callable[..., Any], name: str | None = None, *, is_view: bool = False) -> Any:
    operator = Operator(name or kernel.__name__.lstrip("_"), kernel, is_view)

    @functools.wraps(kernel)
    def call(*args: Any, **kwargs: Any) -> Any:
        if modes.in_kernel():
            return kernel(*args, **kwargs)
        out, result = kwargs.pop("out", None), apply(operator, args, kwargs)
        return result if out is None else overwrite(out, result)

    call.__name__ = call.__qualname__ = operator.name
    return call


def view(kernel: Callable[..., Any]) -> Any:
    return op(kernel, is_view=True)


def overwrite(target: Any, value: Any, *, is_view: bool = False) -> Any:
    """Give a tensor the value of another, so that all who hold it see that. Return it.

    If the value is a view of the target, the target keeps its memory in the new shape.
    """
    if isinstance(target, Tensor) and isinstance(value, Tensor):
        tape.overwrite(target, value, is_view)
    elif isinstance(target, Staged):
        _overwrite_staged(target, value, is_view)
    elif isinstance(target, BaseTensor):
        record_writes([target], [value])
    elif modes.mode_of() is Mode.STAGE and is_number(target):
        refuse("a Python number cannot be changed in place", "make it a tensor first")
    else:
        raise TypeError(f"only a tensor can be overwritten, not {_described(target)}")
    return target


def _overwrite_staged(target: Staged, value: Staged, is_view: bool) -> None:
    sizes = zip(target.sizes, value.sizes, strict=False)
    if target.array.type != value.array.type or any(a != b and min(a, b) >= 0 for a, b in sizes):
        if current().capture.origin(target) is not None:
            refuse("a tensor from outside gets another shape or dtype", "return the new tensor")
        target.rebind(value.array if is_view else emit("copy", value.array))
        return
    for old, new in zip(target.array.shape, value.array.shape, strict=True):
        message = "within to_static, an overwritten tensor keeps its sizes, but {} becomes {}"
        standins.check(old == new, ValueError, message, old, new)
    emit("store", target.array, value.array)
