"""The operators and methods of tensors of every mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.paddle._base import dtypes, modes, tape
from eddy.paddle._base.elements import is_only_position
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.places import CPUPlace, set_device
from eddy.paddle._base.tensors import BaseTensor, Staged, Tensor, dtype_of, is_number
from eddy.paddle._ops import creation, elementwise, indexing, linalg, reductions, shapes
from eddy.paddle._ops.activations import activated_scale
from eddy.paddle._ops.dispatch import overwrite
from eddy.paddle._ops.elementwise import BINARY, LEFT, LENIENT, UNARY
from eddy.paddle._program.program import default_main_program
from eddy.staging import Tensor as StagedValue
from eddy.staging import constant

_OPERANDS = (BaseTensor, bool, int, float, np.ndarray, np.generic, StagedValue)
_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_IN_PLACE = "add subtract multiply divide scale clip exp sqrt tanh floor ceil scatter masked_fill"
_IN_PLACE_VIEWS = "reshape squeeze unsqueeze flatten"
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less_than",
    "le": "less_equal",
    "gt": "greater_than",
    "ge": "greater_equal",
}


def named(module: Any, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


# Those that take a tensor first, and so are methods too.
FUNCTIONS: dict[str, Any] = (
    BINARY
    | UNARY
    | named(elementwise, "cast clip lerp masked_fill isclose allclose equal_all clone")
    | named(elementwise, "nan_to_num isin")
    | named(reductions, "nanmean bincount diff dist")
    | named(shapes, "swapaxes diagonal")
    | named(linalg, "kron tensordot addmm")
    | {"index_add": indexing.index_add, "is_floating_point": lambda x: x.element_type.kind == "f"}
    | named(creation, "tril triu diag increment")
    | named(
        reductions,
        "sum prod mean max min amax amin all any var std median logsumexp count_nonzero norm cumsum"
        " cumprod argmax argmin argsort sort topk nonzero unique numel is_empty",
    )
    | named(
        shapes,
        "rank reshape flatten squeeze unsqueeze transpose t moveaxis expand expand_as tile flip"
        " roll repeat_interleave split chunk unbind unstack",
    )
    | named(
        indexing,
        "slice strided_slice gather gather_nd index_select index_sample take_along_axis"
        " put_along_axis scatter scatter_nd_add masked_select where",
    )
    | named(linalg, "matmul mm bmm mv dot outer trace cholesky")
    | {"scale": activated_scale, "broadcast_to": shapes.expand, "inverse": linalg.inv}
)


def _follows_fluid(*operands: Any) -> bool:
    if modes.mode_of(operands) is Mode.RECORD:
        return default_main_program().is_fluid
    return modes.in_dygraph_guard.get()


def _as_fluid_operand(tensor: Any, other: Any, name: str) -> Any:
    """Fluid gives a Python float the dtype of an integer tensor.

    1.8.5 cannot add, subtract or multiply by a fraction. That gives floats, as in later releases.
    """
    is_float = is_number(other) and dtype_of(other).kind == "f"
    if not is_float or tensor.element_type.kind not in "iu":
        return other
    if name in ("add", "subtract", "multiply") and constant(other, "this factor or term") % 1:
        return other
    return modes.call(int, other)


def _operator(name: str, is_reflected: bool) -> Callable[..., Any]:
    def apply(self: Any, other: Any) -> Any:
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        is_fluid = _follows_fluid(self, other)
        other = _as_fluid_operand(self, other, name) if is_fluid else other
        x, y = (other, self) if is_reflected else (self, other)
        return BINARY[name](x, y, mixed=LEFT if is_fluid else LENIENT)

    return apply


def _getitem(x: Any, index: Any) -> Any:
    is_element = not x.ndim and is_only_position(index) and _follows_fluid(x)
    return indexing.getitem(x, ... if is_element else index)


def _in_place(function: Callable[..., Any], is_view: bool = False) -> Callable[..., Any]:
    def change(self: Any, *args: Any, **kwargs: Any) -> Any:
        return overwrite(self, function(self, *args, **kwargs), is_view=is_view)

    return change


def _astype(x: Any, dtype: Any) -> Any:
    is_same = x.mode is not Mode.RECORD and dtypes.to_numpy(dtype) == x.element_type
    if is_same and modes.in_dygraph_guard.get():  # Fluid copies
        return elementwise.clone(x)
    return x if is_same else elementwise.cast(x, dtype)


def _contiguous(x: Any) -> Any:
    if x.mode is Mode.EAGER:
        return x if x.array.flags.c_contiguous else elementwise.clone(x)
    return shapes.contiguous(x)


def _detach(x: Any) -> Any:
    with modes.setting(modes.tracks_gradients, False):
        made = shapes.detach(x)
    if made.mode is Mode.RECORD:
        made.stop_gradient = True
    elif made.mode is Mode.EAGER:
        made.is_view = False  # no gradient is meant to reach the original
    return made


def _set_staged_value(x: Any, value: Any) -> None:
    new = _detach(creation.to_variable(value, dtype=x.dtype))
    if new.ndim != x.ndim:
        raise ValueError(f"a tensor with {x.ndim} axes is given a value with {new.ndim}")
    overwrite(x, new)


def _reshape(x: Any, *sizes: Any, **more: Any) -> Any:
    return shapes.reshape(x, sizes, **more) if len(sizes) > 1 else shapes.reshape(x, *sizes, **more)


def _to(x: Any, *args: Any, dtype: Any = None, device: Any = None) -> Any:
    for given in args:
        if isinstance(given, CPUPlace) or str(given).startswith(("cpu", "gpu")):
            device = given
        else:
            dtype = given
    set_device(device)
    return x if dtype is None else elementwise.cast(x, dtype)


def _methods() -> dict[str, Any]:
    methods = FUNCTIONS | {
        "astype": _astype,
        "detach": _detach,
        "reshape": _reshape,
        "view": _reshape,
        "to": _to,
        "element_size": lambda x: x.element_type.itemsize,
        "T": property(shapes.t),
        "mT": property(lambda x: shapes.swapaxes(x, -1, -2)),
        "dim": lambda x: x.ndim,
        "ndimension": lambda x: x.ndim,
        "cpu": lambda x: x,
        "contiguous": _contiguous,
        "fill_": _in_place(creation.full_like),
        "zero_": _in_place(creation.zeros_like),
        "__getitem__": _getitem,
        "__setitem__": indexing.setitem,
        "__neg__": UNARY["neg"],
        "__pos__": lambda x: x,
        "__abs__": UNARY["abs"],
        "__invert__": UNARY["bitwise_not"],
        "__matmul__": linalg.matmul,
        "__rmatmul__": lambda y, x: linalg.matmul(x, y),
    }
    for short, name in (_ARITHMETIC | _COMPARISONS).items():
        methods[f"__{short}__"] = _operator(name, False)
    for short, name in _ARITHMETIC.items():
        methods[f"__r{short}__"] = _operator(name, True)
    for name in _IN_PLACE.split():
        methods[f"{name}_"] = _in_place(FUNCTIONS[name])
    for name in _IN_PLACE_VIEWS.split():
        methods[f"{name}_"] = _in_place(FUNCTIONS[name], is_view=True)
    return methods


METHODS = _methods()
for _name, _method in METHODS.items():
    setattr(BaseTensor, _name, _method)
    if _name.startswith("__"):  # StandIn's refusals would come first
        setattr(Staged, _name, _method)
for _name, _method in named(tape, "retain_grads register_hook").items():
    setattr(Tensor, _name, _method)
Tensor.backward = Staged.backward = tape.backward_from  # type: ignore[attr-defined]
Staged.set_value = _set_staged_value  # type: ignore[attr-defined]
