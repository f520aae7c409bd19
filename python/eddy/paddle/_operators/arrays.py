"""Operators on tensor arrays, and those that only pass a value on."""

from __future__ import annotations

from eddy.paddle._base.errors import EnforceNotMet
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import Ragged, data_of
from eddy.paddle._base.tensors import as_array
from eddy.paddle._operators import known
from eddy.paddle._operators.table import Held, Number, Numbers, Tensor, Tensors, WithLoD, operator
from eddy.paddle._ops import creation, shapes
from eddy.paddle._program.replay import StagedArray, new_array
from eddy.paddle._static import arrays, printing
from eddy.staging import INT, Staged, as_dtype, check, current, each, emit, lists, loop


def _new(purpose: str = "") -> StagedArray:
    """Return an array that belongs to the current node."""
    return new_array((current().definition, purpose))


def _length(array: StagedArray) -> Staged:
    return lists.length(array.items)


def _from_end(array: StagedArray, index: Number) -> Staged:
    return emit("select", index < 0, index + _length(array), index)


def read_item(array: StagedArray, index: Number) -> Staged:
    return arrays.read_item(array, _from_end(array, index))


def some_items(array: StagedArray, start: Number, end: Number) -> StagedArray:
    made, length = _new(), _length(array)
    first, last = (xp.clip(_from_end(array, each), 0, length) for each in (start, end))

    def take(at: Staged) -> None:
        for target, source in zip(made, array, strict=True):
            lists.append(target, lists.get(source, first + at))

    loop(take, count=known.number(as_array(last - first)))
    return made


@operator(
    "assign assign_out share_data memcpy memcpy_d2h memcpy_h2d",
    "assign share_data memcpy rnn_memory_helper",
    ignores="dst_place_type dtype",
)
def assign(x: WithLoD, output: WithLoD = None) -> Staged:
    """A tensor never changes, but an array does."""
    return some_items(x, 0, _length(x)) if isinstance(x, StagedArray) else x


@operator("create_array", ignores="dtype")
def create_array() -> Staged:
    return _new()


@operator("create_array_like", "")
def create_array_like(input: Held, *, val: float = 0.0) -> Staged:
    made = _new()

    def fill(at: Staged) -> None:
        item = each(
            arrays.read_item(input, at), lambda x: creation._full_like(data_of(x), val, None)
        )
        arrays.write_item(made, at, item)

    loop(fill, count=_length(input))
    return made


@operator("array_write", "write_to_array", array=">Out")
def array_write(array: Held, x: WithLoD, i: Number) -> Staged:
    arrays.write_item(array, i, x)
    return array


@operator("array_read", "read_from_array", array="X")
def array_read(array: Held, i: Number) -> Staged:
    return arrays.read_item(array, i)


@operator("array_length", "lod_array_length")
def array_length(x: Held) -> Staged:
    return xp.reshape(as_array(as_dtype(_length(x), INT)), 1)


@operator("array_pop", "")
def array_pop(input: Held, *, index: int = -1) -> Staged:
    check(lists.pop(input.written, index), IndexError, "that slot has not been written")
    return input, lists.pop(input.items, index)


@operator("slice_array", "")
def slice_array(input: Held, starts: Numbers, ends: Numbers) -> Staged:
    return some_items(input, starts[0], ends[0])


@operator("slice_array_dense", "")
def slice_array_dense(input: Held, starts: Numbers) -> Staged:
    return read_item(input, starts[0])


@operator("array_to_tensor", "tensor_array_to_tensor", gives="Out OutIndex")
def array_to_tensor(x: Tensors, *, axis: int = 0, use_stack: bool = False) -> Staged:
    joined = (shapes.stack if use_stack else shapes.concat)(x, axis)
    if not use_stack:
        return joined, arrays._sizes_along(x, axis)
    return joined, xp.ones(lists.length(x), "int32")


@operator("print", ignores="print_phase is_forward print_tensor_name", x="In")
def print_(
    x: WithLoD,
    *,
    message: str = "",
    summarize: int = 20,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    first_n: int = -1,
) -> Staged:
    if first_n > 0 or isinstance(x, Ragged):
        raise NotImplementedError("eddy does not import a print of a LoD, or with first_n")
    flags = print_tensor_type, print_tensor_shape, print_tensor_layout, print_tensor_lod
    printing._print(x, format=printing._Format(None, message, summarize, -1, *flags))
    return x


@operator("assert", gives="", ignores="summarize")
def assert_(cond: Tensor, data: Tensors = ()) -> Staged:
    current().exceptions["EnforceNotMet"] = EnforceNotMet
    check(xp.all(cond), EnforceNotMet, "the condition of Assert is false")
    return ()
