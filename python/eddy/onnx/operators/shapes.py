"""Constants, shapes, and operators that rearrange a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

import eddy.numpy as enp
from eddy.nn.windows import padded
from eddy.numpy.arguments import axes_of, axis_of, count_of, either, most, require
from eddy.numpy.convert import array_of
from eddy.numpy.shapes import expanded, permuted, picked, reshaped, sliced
from eddy.onnx.operators import values
from eddy.onnx.operators.table import (
    MOVES,
    OPAQUE,
    Array,
    Constants,
    Scalar,
    Scalars,
    Value,
    one_of,
    operator,
)
from eddy.staging import FLOAT, INT, Tensor, as_dtype, branch, each, emit


@operator("Constant", kind=OPAQUE)
def constant(
    *,
    value: Any = None,
    sparse_value: Any = None,
    value_float: Any = None,
    value_floats: Any = None,
    value_int: Any = None,
    value_ints: Any = None,
) -> Any:
    forms: list[Any] = [(value, None), (sparse_value, None), (value_int, INT), (value_ints, INT)]
    forms += [(value_float, np.dtype(np.float32)), (value_floats, np.dtype(np.float32))]
    given = [np.asarray(held, dtype) for held, dtype in forms if held is not None]
    require(len(given) == 1, ValueError, "it needs exactly one value")
    return given[0]


@operator("Identity", kind=OPAQUE)
def identity(x: Value) -> Any:
    return x


def _shape_of(x: Any) -> tuple[Any, ...]:
    return tuple(array_of(x).shape if isinstance(x, Tensor) else x.shape)


def _sizes(found: Any, shape: tuple[int, ...]) -> Any:
    return values.arranged(
        INT, shape, [as_dtype(n, INT) if isinstance(n, Tensor) else np.int64(n) for n in found]
    )


@operator("Shape")
def shape(x: Value, *, start: int = 0, end: int | None = None) -> Any:
    sizes = _shape_of(x)[start:end]
    return _sizes(sizes, (len(sizes),))


@operator("Size")
def size(x: Value) -> Any:
    count = count_of(array_of(x)) if isinstance(x, Tensor) else np.prod(x.shape, dtype=INT)
    return _sizes([count], ())


@operator("ConstantOfShape")
def constant_of_shape(sizes: Scalars, *, value: Any = None) -> Any:
    return emit("full", np.float32(0) if value is None else value.flat[0], *sizes)


@operator("EyeLike")
def eye_like(x: Array, *, dtype: int | None = None, k: int = 0) -> Any:
    require(x.ndim == 2, ValueError, "it needs a matrix")
    return enp.eye(*x.shape, k, values.dtype_of(dtype) if dtype else x.dtype)


# `stash_type` concerns only 16-bit floats.
@operator("Range")
def arange(start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Any:
    is_known = isinstance(start, np.ndarray) and isinstance(delta, np.ndarray)
    counts_up = is_known and start.dtype == INT and (start.item(), delta.item()) == (0, 1)
    start, limit, delta = (
        values.tensor(reshaped(x)) if x.ndim else x
        for x in map(values.tensor, (start, limit, delta))
    )
    if counts_up:  # as many as a size, mostly, and then the result has that very size
        return emit("iota", limit)
    if start.dtype.kind != "f":
        return as_dtype(enp.arange(start, limit, delta), start.dtype)
    count = emit("ceil", as_dtype(limit - start, FLOAT) / delta)
    steps = emit("iota", as_dtype(emit("maximum", count, 0), INT))
    return start + as_dtype(steps, start.dtype) * delta


@operator("Reshape", kind=MOVES)
def reshape(x: Array, sizes: Scalars, *, allowzero: int = 0) -> Any:
    for axis, size in enumerate([] if allowzero else sizes[: x.ndim]):
        sizes[axis] = either(size == 0, x.size_of(axis), size)
    return reshaped(x, *sizes)


@operator("Flatten", kind=MOVES)
def flatten(x: Array, *, axis: int = 1) -> Any:
    cut = axis if axis == x.ndim else axis_of(axis, x.ndim)
    return reshaped(x, count_of(x, range(cut)), count_of(x, range(cut, x.ndim)))


@operator("Squeeze", kind=MOVES)
def squeeze(x: Array, axes: Constants = None) -> Any:
    if axes:
        return enp.squeeze(x, tuple(axes))

    def drop(x: Any, axis: int) -> Any:
        return branch(x.size_of(axis) == 1, lambda: picked(x, axis, 0), lambda: x)

    for axis in reversed(range(x.ndim)):  # the sizes decide the rank
        x = each(x, lambda one, axis=axis: drop(one, axis))  # type: ignore[misc]
    return values.staged(x)


@operator("Unsqueeze", kind=MOVES)
def unsqueeze(x: Array, axes: Constants) -> Any:
    return expanded(x, *axes_of(axes, x.ndim + len(axes)))


@operator("Transpose", kind=MOVES)
def transpose(x: Array, *, perm: Any = None) -> Any:
    return enp.transpose(x, perm)


@operator("Expand", kind=MOVES)
def expand(x: Array, sizes: Scalars) -> Any:
    return enp.broadcast_to(x, enp.broadcast_shapes(x.shape, sizes))


@operator("Tile", kind=MOVES)
def tile(x: Array, repeats: Scalars) -> Any:
    require(len(repeats) == x.ndim, ValueError, "it needs a count for each axis")
    return enp.tile(x, repeats)


@operator("Concat", kind=MOVES)
def concat(*parts: Array, axis: int) -> Any:
    return enp.concatenate(parts, axis)


@operator("Split", kind=MOVES)
def split(
    x: Array, split: Scalars = None, *, axis: int = 0, num_outputs: int = 0, outputs: list[str]
) -> Any:
    axis, count = axis_of(axis, x.ndim), len(outputs)
    size = x.size_of(axis)
    require(
        (len(split or ()) or num_outputs) in (0, count), ValueError, "each part needs an output"
    )
    if split:
        require(sum(split) == size, ValueError, "the parts do not add up to the size {}", size)
    elif not num_outputs:
        require(size % count == 0, ValueError, "a size of {} does not split evenly", size)
    parts, start = [], 0
    for length in split or [(size + count - 1) // count] * count:
        parts.append(sliced(x, axis, start, start + length))
        start = start + length
    return tuple(parts)


@operator("Slice", kind=MOVES)
def slice_of(
    x: Array, starts: Scalars, ends: Scalars, axes: Constants = None, steps: Scalars = None
) -> Any:
    axes = axes_of(list(range(len(starts))) if axes is None else axes, x.ndim)
    steps = steps or [1] * len(axes)
    require(len(starts) == len(ends) == len(axes) == len(steps), ValueError, "the lengths differ")
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if (step < 0) is not False:  # unlike Python's, a start before the first is the first
            start = most(start, -x.size_of(axis))
        x = sliced(x, axis, start, end, step)
    return x


@operator("Pad")
def pad(
    x: Array,
    pads: Scalars,
    value: Scalar = 0,
    axes: Constants = None,
    *,
    mode: str = "constant",
) -> Any:
    axes = axes_of(axes, x.ndim)
    require(len(pads) == 2 * len(axes), ValueError, "it needs two widths for each axis")
    widths = dict(zip(axes, zip(pads, pads[len(axes) :], strict=False), strict=True))
    if one_of("mode", mode, "constant", "edge", "reflect", "wrap") == "constant":
        return padded(x, widths, constant_values=value)
    return padded(x, widths, mode=mode)


@operator("Trilu")
def triangle(x: Array, k: Scalar = 0, *, upper: int = 1) -> Any:
    return (enp.triu if upper else enp.tril)(x, k)


@operator("DepthToSpace")
def depth_to_space(x: Array, *, blocksize: int, mode: str = "DCR") -> Any:
    require(x.ndim == 4, ValueError, "it needs four axes")
    (n, c, h, w), b = x.shape, blocksize
    if one_of("mode", mode, "DCR", "CRD") == "DCR":
        x = permuted(reshaped(x, n, b, b, c // b**2, h, w), (0, 3, 4, 1, 5, 2))
    else:
        x = permuted(reshaped(x, n, c // b**2, b, b, h, w), (0, 1, 4, 2, 5, 3))
    return reshaped(x, n, c // b**2, h * b, w * b)


@operator("SpaceToDepth")
def space_to_depth(x: Array, *, blocksize: int, mode: str = "DCR") -> Any:
    require(x.ndim == 4, ValueError, "it needs four axes")
    (n, c, h, w), b = x.shape, blocksize
    order = (
        (0, 3, 5, 1, 2, 4) if one_of("mode", mode, "DCR", "CRD") == "DCR" else (0, 1, 3, 5, 2, 4)
    )
    x = permuted(reshaped(x, n, c, h // b, b, w // b, b), order)
    return reshaped(x, n, c * b**2, h // b, w // b)
