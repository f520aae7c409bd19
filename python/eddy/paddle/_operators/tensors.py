"""Operators that make tensors, and that change their shapes."""

from __future__ import annotations

import math

import numpy as np

from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import data_of, lod_of
from eddy.paddle._formats.graphs import Declared
from eddy.paddle._operators import known
from eddy.paddle._operators.table import (
    Constant,
    Constants,
    Dtype,
    Number,
    Numbers,
    Tensor,
    Tensors,
    WithLoD,
    operator,
)
from eddy.paddle._ops import creation, elementwise, random, reductions, shapes
from eddy.staging import INT, List, Staged, is_static, refuse_unless


def _cast(value: Staged, dtype: Dtype) -> Staged:
    with np.errstate(all="ignore"):
        return np.array(value).astype(dtype)


@operator("full", "fill_constant empty")
def full(
    *,
    shape: Numbers = (),
    value: Number = 0,
    str_value: str = "",
    dtype: Dtype,
    is_fluid: bool = False,
) -> Staged:
    if str_value and is_static(value):  # it has more digits; Fluid reads all those of an integer
        value = int(str_value) if is_fluid and str_value.lstrip("-").isdigit() else float(str_value)
    if is_static([shape, value]) and 0 <= math.prod(shape) <= known.MOST_ELEMENTS:
        return known.literal(np.full(shape, _cast(value, dtype)))
    return creation.filled(shape, value, dtype)


@operator("empty", "")
def empty(shape: Numbers, *, dtype: Dtype) -> Staged:
    return full(shape=shape, dtype=dtype)


@operator("full_with_tensor", "")
def full_with_tensor(value: Number, shape: Numbers, *, dtype: Dtype) -> Staged:
    made = full(shape=shape, value=value, dtype=dtype)
    is_size = dtype.kind == "i" and dtype.itemsize >= 4 and hasattr(value, "symbol")
    return known.note(made, [value] if is_size and known.count(made) == 1 else None)


@operator("full_int_array", "")
def full_int_array(*, value: list[int], dtype: Dtype) -> Staged:
    return known.literal(np.array(value, dtype))


@operator("assign_value")
def assign_value(
    output: Tensor = None,
    *,
    shape: list[int],
    dtype: Dtype,
    values: Constants = (),
    fp32_values: Constants = (),
    fp64_values: Constants = (),
    int32_values: Constants = (),
    int64_values: Constants = (),
    bool_values: Constants = (),
) -> Staged:
    given = values or fp32_values or fp64_values or int32_values or int64_values or bool_values
    return known.literal(_cast(given, dtype).reshape(shape))


@operator("full_like empty_like", "fill_any_like fill_zeros_like")
def full_like(x: Tensor, value: Number = 0, *, dtype: Dtype = None) -> Staged:
    return full(shape=x.shape, value=value, dtype=dtype or x.dtype)


@operator("full_batch_size_like", "fill_constant_batch_size_like")
def full_batch_size_like(
    input: WithLoD,
    *,
    shape: list[int],
    dtype: Dtype,
    value: Number = 0,
    str_value: str = "",
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
) -> Staged:
    """The batch of a LoD tensor is its sequences."""
    sizes, lod = list(shape), lod_of(input)
    is_of_sequences = lod and not input_dim_idx
    counts = [lod[-1].size_of(0) - 1] if is_of_sequences else data_of(input).shape
    sizes[output_dim_idx] = counts[input_dim_idx]
    return full(shape=sizes, value=value, str_value=str_value, dtype=dtype)


@operator("arange", "range", ignores="dtype")
def arange(start: Number, end: Number, step: Number, *, declared: list[Declared]) -> Staged:
    return creation.arange(start, end, step, declared[0].dtype)


@operator("linspace", number="Num")
def linspace(start: Number, stop: Number, number: Number, *, dtype: Dtype = None) -> Staged:
    return creation.linspace(start, stop, number, dtype)


@operator("eye")
def eye(num_rows: Number, num_columns: Number = -1, *, dtype: Dtype = None) -> Staged:
    is_square = is_static(num_columns) and num_columns < 0
    return creation.eye(num_rows, None if is_square else num_columns, dtype)


@operator("tril", "tril_triu")
def tril(x: Tensor, *, diagonal: int = 0, lower: bool = True) -> Staged:
    return (creation.tril if lower else creation.triu)(x, diagonal)


@operator("triu", "")
def triu(x: Tensor, *, diagonal: int = 0) -> Staged:
    return creation.triu(x, diagonal)


@operator("diag", "diag_v2")
def diag(x: Tensor, *, offset: int = 0) -> Staged:
    return creation.diag(x, offset)


@operator("uniform", "uniform_random", ignores="diag_val")
def uniform(
    shape: Numbers, min: Number = -1.0, max: Number = 1.0, *, dtype: Dtype = None, state: Tensor
) -> Staged:
    return random._uniform(state, shape, dtype, min, max)


@operator("gaussian", "gaussian_random")
def gaussian(
    shape: Numbers, *, mean: float = 0.0, std: float = 1.0, dtype: Dtype = None, state: Tensor
) -> Staged:
    return random._gaussian(state, shape, dtype, mean, std)


@operator("randint")
def randint(shape: Numbers, *, low: int, high: int, dtype: Dtype, state: Tensor) -> Staged:
    return random._randint(state, shape, dtype, low, high)


@operator("multinomial")
def multinomial(
    x: Tensor, num_samples: Constant = 1, *, replacement: bool = False, state: Tensor
) -> Staged:
    return random._multinomial(state, x, num_samples, replacement)


@operator("cast", ignores="in_dtype", dtype="out_dtype")
def cast(x: Tensor, *, dtype: Dtype) -> Staged:
    elements = known.noted(x)
    if elements is not None and is_static(elements):
        return known.literal(
            _cast(np.array(elements, x.dtype), dtype).reshape(x.ref.sizes[: x.ndim])
        )
    are_sizes = all(
        type(e) is int and abs(e) < 2**31 or hasattr(e, "symbol") for e in elements or ()
    )
    holds_sizes = are_sizes and dtype.kind == "i" and dtype.itemsize >= 4
    return known.note(elementwise.cast(x, dtype), elements if holds_sizes else None)


@operator("shape shape64")
def shape(input: Tensor, *, declared: list[Declared]) -> Staged:
    dtype = INT if declared[0].dtype == "int64" else "int32"
    return known.note(shapes.shape(input, dtype=dtype), input.shape)


@operator("numel", "size", x="Input")
def numel(x: Tensor) -> Staged:
    return known.note(reductions.numel(x), [known.count(x)] if known.count(x) >= 0 else None)


@operator("reshape", "reshape reshape2")
def reshape(x: Tensor, shape: Numbers) -> Staged:
    """A size that is x's own becomes 0, which keeps it, so that the passes know the two as one."""
    own = {at: symbol for at, symbol in enumerate(x.ref.sizes[: x.ndim]) if symbol < 0}
    sizes = [0 if getattr(n, "symbol", 0) == own.get(at) else n for at, n in enumerate(shape)]
    return known.note(shapes.reshape(x, sizes), known.noted(x))


@operator("flatten", "flatten_contiguous_range")
def flatten(x: Tensor, *, start_axis: int = 1, stop_axis: int = 1) -> Staged:
    return known.note(shapes.flatten(x, start_axis, stop_axis), known.noted(x))


@operator("", "flatten flatten2")
def as_matrix(x: Tensor, *, axis: int = 1) -> Staged:
    return xp.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("squeeze", "squeeze squeeze2", axis="axes")
def squeeze(x: Tensor, axis: Constants = (), *, declared: list[Declared]) -> Staged:
    """Of a size that only the run knows, the declared rank says what the model expects."""
    asked = {each % max(x.ndim, 1) for each in axis} or set(range(x.ndim))
    sizes, kept = x.shape, []
    certain = sum(type(sizes[at]) is int and sizes[at] == 1 for at in asked if x.ndim)
    expects_more = bool(axis) and len(declared[0].sizes or ()) != x.ndim - certain
    for at, size in enumerate(sizes):
        if at in asked and type(size) is not int:
            cause = f"the rank that squeeze gives depends on the size of axis {at}"
            refuse_unless((size == 1) == expects_more, cause, "reshape instead")
        if at not in asked or (size != 1 if type(size) is int else not expects_more):
            kept.append(size)
    return known.note(xp.reshape(x, tuple(kept)), known.noted(x))


@operator("unsqueeze", "unsqueeze unsqueeze2", axis="axes")
def unsqueeze(x: Tensor, axis: Constants) -> Staged:
    return known.note(shapes.unsqueeze(x, axis), known.noted(x))


@operator("transpose", "transpose transpose2", perm="axis")
def transpose(x: Tensor, *, perm: list[int]) -> Staged:
    return shapes.transpose(x, perm)


def _with_elements(result: Tensor, parts: Tensors) -> Staged:
    if isinstance(parts, List) or result.ndim != 1 or result.dtype.kind != "i":
        return result
    if not 0 <= known.count(result) <= known.MOST_ELEMENTS or not any(map(known.noted, parts)):
        return result
    return known.note(result, [each for part in parts for each in known.numbers(part)])


@operator("concat")
def concat(x: Tensors, axis: Constant = 0) -> Staged:
    if not isinstance(x, List):  # Paddle skips a part of shape [0], whatever the others' rank
        rank = max(part.ndim for part in x)
        x = [part for part in x if part.ndim == rank or known.count(part)]
    return _with_elements(shapes.concat(x, axis), x)


@operator("stack", gives="Y")
def stack(x: Tensors, *, axis: int = 0) -> Staged:
    if not isinstance(x, List) and all(known.count(part) == 1 for part in x):
        least = min(part.ndim for part in x)  # Paddle takes [1] among 0-d parts
        x = [known.note(xp.reshape(part, (1,) * least), known.noted(part)) for part in x]
    return _with_elements(shapes.stack(x, axis), x)


@operator("split")
def split(x: Tensor, sections: Numbers = (), axis: Constant = 0, *, num: int = 0) -> Staged:
    return shapes.split(x, num or sections, axis)


@operator("split_with_num", "")
def split_with_num(x: Tensor, axis: Constant, *, num: int) -> Staged:
    return shapes.split(x, num, axis)


@operator("unstack", gives="Y", ignores="num")
@operator("unbind")
def unstack(x: Tensor, *, axis: int = 0, declared: list[Declared]) -> Staged:
    parts = shapes.split(x, [1] * len(declared), axis)
    return [xp.squeeze(part, axis) for part in parts]


@operator("expand", "expand_v2", shape="expand_shapes")
def expand(x: Tensor, shape: Numbers) -> Staged:
    return shapes.expand(x, shape)


@operator("expand_as", "expand_as_v2", y="target")
def expand_as(x: Tensor, y: Tensor = None, *, target_shape: Numbers = ()) -> Staged:
    return shapes.expand(x, target_shape if y is None else y.shape)


@operator("", "expand_as", y="target")
def tile_as(x: Tensor, y: Tensor) -> Staged:
    return shapes.tile(x, [wanted // size for size, wanted in zip(x.shape, y.shape, strict=True)])


@operator("tile", "tile expand", repeat_times="expand_times")
def tile(x: Tensor, repeat_times: Numbers) -> Staged:
    return shapes.tile(x, repeat_times)


@operator("broadcast_tensors", input="X")
def broadcast_tensors(input: Tensors) -> Staged:
    return shapes.broadcast_tensors(input)


@operator("meshgrid", inputs="X")
def meshgrid(inputs: Tensors) -> Staged:
    return shapes.meshgrid(inputs)


@operator("flip", "flip reverse", axis="dims")
def flip(x: Tensor, *, axis: Constants) -> Staged:
    return shapes.flip(x, axis)


@operator("roll", axis="dims")
def roll(x: Tensor, shifts: Numbers, *, axis: Constants = ()) -> Staged:
    return shapes.roll(x, shifts, axis or None)


@operator("repeat_interleave_with_tensor_index", "", ignores="output_size")
def repeat_each(x: Tensor, repeats: Tensor, *, axis: int) -> Staged:
    return shapes.repeat_interleave(x, repeats, axis)


@operator("repeat_interleave", ignores="output_size", axis="dim", counts="RepeatsTensor")
def repeat(x: Tensor, *, counts: Tensor = None, repeats: int = 0, axis: int) -> Staged:
    return shapes.repeat_interleave(x, repeats if counts is None else counts, axis)
