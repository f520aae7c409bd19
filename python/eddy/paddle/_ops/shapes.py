"""Operations on shapes: viewing, joining and splitting."""

from __future__ import annotations

import itertools
import math
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from eddy.errors import TranslationError
from eddy.numpy.shapes import diagonal_view
from eddy.paddle._base import dtypes
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.tensors import Parameter, integer
from eddy.paddle._ops.creation import sizes_of
from eddy.paddle._ops.dispatch import Input, Inputs, Shape, op, view
from eddy.staging import INT, Array, List, as_dtype, check, constant, current, emit


def _is(size: Any, value: int) -> bool:
    return type(size) is int and size == value


@op
def shape(input: Input, *, dtype: Any = INT) -> Any:
    return xp.array(input.shape, dtype=dtypes.to_numpy(dtype))


@op
def rank(input: Input) -> Any:
    return as_dtype(input.ndim, dtypes.to_numpy("int32"))


@view
def reshape(x: Input, shape: Shape) -> Any:
    sizes = sizes_of(shape)
    for axis, size in enumerate(sizes[: x.ndim]):  # 0 keeps a size
        if type(size) is not int:
            sizes[axis] = integer(emit("select", size == 0, x.size_of(axis), size))
        elif size == 0:
            sizes[axis] = x.size_of(axis)
    return emit("reshape", x, *sizes, attrs=(0,))


@view
def flatten(x: Input, start_axis: int = 0, stop_axis: int = -1) -> Any:
    first, last = (normalize_axis_index(a, max(x.ndim, 1)) for a in (start_axis, stop_axis))
    if first > last:
        raise ValueError("flatten: start_axis comes after stop_axis")
    sizes = x.shape
    return xp.reshape(x, (*sizes[:first], math.prod(sizes[first : last + 1]), *sizes[last + 1 :]))


def _pin_parameters(size: Any) -> None:
    """They are pinned before other tensors are, since their shapes never change."""
    if type(size) is not int:
        capture = current().capture
        sources = [each for each in size.ref.sources() or () if each in capture.inputs]
        holders = [capture.values[capture.steps[capture.inputs[each]].parent] for each in sources]
        capture.pin([s for s, h in zip(sources, holders, strict=True) if isinstance(h, Parameter)])


def _known(size: Any, purpose: str) -> Any:
    _pin_parameters(size)
    return constant(size, purpose)


@dataclass
class Squeezes:
    """What became of the axes that a function asked to squeeze, while it was staged for a file."""

    has_pinned: bool = False
    has_kept: bool = False
    are_assumed: bool = False  # to have the size 1, which the run checks


squeezes: ContextVar[Squeezes] = ContextVar("squeezes")


def _is_squeezed(size: Any, is_asked_for: bool) -> bool:
    if not is_asked_for:
        return bool(_known(size, "squeeze") == 1)
    _pin_parameters(size)
    seen = squeezes.get(Squeezes())
    if type(size) is int:
        seen.has_kept |= size != 1
        return size == 1
    if size.ref.sources() is not None and not seen.are_assumed:
        seen.has_pinned = True
        return bool(constant(size, "squeeze") == 1)
    message = "squeeze of an axis whose size, {}, depends on run-time data; leave the call out"
    check(size == 1, TranslationError, message, size)
    return True


@view
def squeeze(x: Input, axis: Any = None) -> Any:
    asked = [normalize_axis_index(each, max(x.ndim, 1)) for each in as_list(axis)]
    for each in reversed(range(x.ndim)):
        if (not asked or each in asked) and _is_squeezed(x.size_of(each), bool(asked)):
            x = emit("pick", x, 0, attrs=(each,))
    return x


@view
def unsqueeze(x: Input, axis: Any) -> Any:
    for each in as_list(axis):
        x = xp.expand_dims(x, each)
    return x


@view
def transpose(x: Input, perm: Any) -> Any:
    return xp.transpose(x, tuple(perm))


@view
def t(input: Input) -> Any:
    return xp.transpose(input)


@view
def moveaxis(x: Input, source: Any, destination: Any) -> Any:
    return xp.moveaxis(x, source, destination)


@view
def swapaxes(x: Input, axis1: int, axis2: int) -> Any:
    return xp.swapaxes(x, axis1, axis2)


@view
def contiguous(x: Input) -> Any:
    return xp.ascontiguousarray(x) if x.ndim else x


@view
def diagonal(x: Input, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return diagonal_view(x, offset, axis1, axis2)


@op
def broadcast_tensors(input: Inputs) -> Any:
    return [emit("copy", each) for each in xp.broadcast_arrays(*input)]


@view
def detach(x: Input) -> Any:
    return emit("stop_gradient", x)


@op
def expand(x: Input, shape: Shape) -> Any:
    sizes = sizes_of(shape)
    for axis in range(-min(x.ndim, len(sizes)), 0):  # -1 keeps a size
        if type(sizes[axis]) is not int:
            sizes[axis] = integer(emit("select", sizes[axis] == -1, x.shape[axis], sizes[axis]))
        elif sizes[axis] == -1:
            sizes[axis] = x.shape[axis]
    return emit("copy", xp.broadcast_to(x, tuple(sizes)))


@op
def expand_as(x: Input, y: Input) -> Any:
    return expand(x, y.shape)


@op
def tile(x: Input, repeat_times: Shape) -> Any:
    return xp.tile(x, tuple(sizes_of(repeat_times)))


@op
def repeat_interleave(x: Input, repeats: Shape, axis: int | None = None) -> Any:
    return xp.repeat(x, repeats, axis=axis)


@op
def flip(x: Input, axis: Any) -> Any:
    return emit("copy", xp.flip(x, tuple(as_list(axis))))


@op
def roll(x: Input, shifts: Shape, axis: Any = None) -> Any:
    return xp.roll(x, tuple(sizes_of(shifts)), None if axis is None else tuple(as_list(axis)))


def _joined(name: str, parts: Any) -> Any:
    if isinstance(parts, (list, tuple)) and len(parts) == 1 and isinstance(parts[0], List):
        return parts[0]
    if isinstance(parts, List):
        return parts
    parts = [parts] if isinstance(parts, Array) else parts
    if not all(isinstance(part, Array) for part in parts):
        raise TypeError(f"{name} takes a list of tensors")
    if len({part.dtype for part in parts}) > 1:
        raise ValueError(f"{name} takes tensors of one dtype; cast them first")
    return tuple(parts)


@op
def concat(x: Inputs, axis: int = 0) -> Any:
    return xp.concatenate(_joined("concat", x), axis=axis)


@op
def stack(x: Inputs, axis: int = 0) -> Any:
    return xp.stack(_joined("stack", x), axis=axis)


@op
def hstack(x: Inputs) -> Any:
    return xp.hstack(_joined("hstack", x))


@op
def vstack(x: Inputs) -> Any:
    return xp.vstack(_joined("vstack", x))


@op
def split(x: Input, num_or_sections: Shape, axis: int = 0) -> Any:
    axis = normalize_axis_index(axis, x.ndim)
    total = x.size_of(axis)
    if isinstance(num_or_sections, (list, tuple)):
        sizes = sizes_of(num_or_sections)
        rest = total - sum(size for size in sizes if not _is(size, -1))
        sizes = [rest if _is(size, -1) else size for size in sizes]
    else:
        count = constant(num_or_sections, "the number of parts")
        sizes = [total // count] * count
    ends = [0, *itertools.accumulate(sizes)]
    check(ends[-1] == total, ValueError, "split: the parts do not make up a size of {}", total)
    parts = (emit("slice", x, a, b, 1, attrs=(axis,)) for a, b in itertools.pairwise(ends))
    return [emit("copy", part) for part in parts]


def chunk(x: Any, chunks: int, axis: int = 0, name: str | None = None) -> Any:
    return split(x, chunks, axis)


@view
def unbind(input: Input, axis: int = 0) -> Any:
    axis = normalize_axis_index(axis, input.ndim)
    count = _known(input.size_of(axis), "the number of parts")
    return [emit("pick", input, at, attrs=(axis,)) for at in range(count)]


@op
def unstack(x: Input, axis: int = 0, num: int | None = None) -> Any:
    parts = unbind(x, axis)
    if num not in (None, len(parts)):
        raise ValueError(f"unstack: num is {num}, but there are {len(parts)} parts")
    return [emit("copy", part) for part in parts]


@op
def _meshgrid(args: Inputs) -> Any:
    return [emit("copy", each) for each in xp.meshgrid(*args, indexing="ij")]


def meshgrid(*args: Any, name: str | None = None) -> Any:
    return _meshgrid(args[0] if len(args) == 1 and isinstance(args[0], (list, tuple)) else args)
