"""Fluid's sequence operations. Each computes indices from offsets, and gathers or scatters rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import Ragged, data_of, lod_of, require_levels, with_lod
from eddy.paddle._lod.offsets import (
    by_rows,
    checked_lod,
    combined,
    concatenated,
    count_of,
    integers,
    lengths_of,
    located,
    offsets_of,
    ranges,
    require_count,
    selected,
)
from eddy.paddle._ops.dispatch import AllWithLoD, Input, Inputs, WithLoD, op
from eddy.paddle._ops.elementwise import converted
from eddy.paddle._ops.slopes import stopped
from eddy.staging import Array, Staged, as_dtype, check, literal_array

_POOLS = ("sum", "average", "sqrt", "max", "first", "last")


def _floats(x: Staged, user: str) -> Staged:
    if x.dtype.kind != "f":
        raise TypeError(f"{user} takes floats, not {x.dtype}")
    return x


def _given_level(x: Staged, offsets: Any, user: str) -> Staged:
    if not isinstance(offsets, Array):
        offsets = literal_array(np.array(offsets))
    offsets, rows = integers(offsets, f"the offsets of {user}"), x.size_of(0)
    check(offsets.size_of(0) > 1, ValueError, f"{user} needs at least two offsets")
    rises = (offsets[0] == 0) & (offsets[-1] == rows) & xp.all(lengths_of(offsets) >= 0)
    check(rises, ValueError, f"{user} takes offsets that rise from 0 to {{}}, not lengths", rows)
    return offsets


@op
def lod_reset(x: Input, y: WithLoD = None, target_lod: Any = None) -> Any:
    if y is None and target_lod is None:
        raise ValueError("lod_reset needs y or target_lod")
    if isinstance(y, Ragged):
        return Ragged(x, checked_lod(Ragged(x, y.lod), "lod_reset"))
    return Ragged(x, [_given_level(x, target_lod if y is None else y, "lod_reset")])


@op
def lod_append(x: WithLoD, y: WithLoD = None, target_lod: Any = None) -> Any:
    if isinstance(y, Ragged):  # as in Fluid, its LoD takes the place of all levels
        return lod_reset(data_of(x), y)
    level = _given_level(data_of(x), target_lod if y is None else y, "lod_append")
    for coarser in lod_of(x)[-1:]:
        message = "lod_append: the new level has {} sequences, but the one before holds {}"
        require_count(level.size_of(0) - 1, coarser[-1], message)
    return Ragged(data_of(x), [*lod_of(x), level])


@op
def taken_apart(x: WithLoD, levels: int) -> Any:
    """Return the rows and then the offsets, as a saved model takes them."""
    require_levels(x, "the saved model", levels, levels)
    return [data_of(x), *lod_of(x)]


@op
def put_together(x: Input, lod: Inputs) -> Any:
    return Ragged(x, lod)


def _rows_of_maxima(x: Staged, offsets: Staged) -> Staged:
    """The first of equal elements wins, and a NaN only if it starts its sequence, as in Fluid."""
    owners, positions = located(offsets)
    count, rows = offsets.size_of(0) - 1, x.size_of(0)
    for_nan = as_dtype(xp.where(by_rows(positions, x) == 0, math.inf, -math.inf), x.dtype)
    keys = xp.where(xp.isnan(x), for_nan, stopped(x))
    is_top = keys == combined(np.maximum, -math.inf, keys, owners, count)[owners]
    numbers = xp.where(is_top, by_rows(xp.arange(rows), x), rows)
    return combined(np.minimum, rows, numbers, owners, count)


@op
def sequence_pool(
    input: WithLoD, pool_type: str, is_test: bool = False, pad_value: float = 0.0
) -> Any:
    """`is_test` only saves Fluid the record that its gradient needs."""
    if (kind := pool_type.lower()) not in _POOLS:
        raise ValueError(f"pool_type is one of {', '.join(_POOLS)}, not {pool_type!r}")
    *outer, offsets = checked_lod(input, "sequence_pool")
    x, lengths = _floats(input.data, "sequence_pool"), lengths_of(offsets)
    if kind in ("sum", "average", "sqrt"):
        found = combined(np.add, 0, x, located(offsets)[0], lengths.size_of(0))
        sizes = by_rows(as_dtype(xp.maximum(lengths, 1), x.dtype), x)
        found = found if kind == "sum" else found / (xp.sqrt(sizes) if kind == "sqrt" else sizes)
    else:  # with one more row, an empty sequence has one to take
        padded = xp.concatenate((x, xp.zeros((1, *x.shape[1:]), x.dtype)))
        if kind == "max":
            found = xp.take_along_axis(padded, _rows_of_maxima(x, offsets), 0)
        else:
            found = padded[offsets[:-1] if kind == "first" else offsets[1:] - 1]
    found = xp.where(by_rows(lengths > 0, x), found, converted(pad_value, x.dtype))
    return with_lod(xp.reshape(found, (lengths.size_of(0), *x.shape[1:])), outer)


def sequence_first_step(input: Any) -> Any:
    return sequence_pool(input, "first")


def sequence_last_step(input: Any) -> Any:
    return sequence_pool(input, "last")


@op
def sequence_softmax(input: WithLoD, use_cudnn: bool = False) -> Any:
    offsets = checked_lod(input, "sequence_softmax")[-1]
    x = xp.ravel(_floats(input.data, "sequence_softmax"))
    require_count(x.size_of(0), offsets[-1], "sequence_softmax has {} numbers for {} rows")
    owners, count = located(offsets)[0], offsets.size_of(0) - 1
    powers = xp.exp(x - combined(np.maximum, -math.inf, stopped(x), owners, count)[owners])
    shares = powers / combined(np.add, 0, powers, owners, count)[owners]
    return Ragged(xp.reshape(shares, input.data.shape), input.lod)


@op
def sequence_concat(input: AllWithLoD) -> Any:
    if not isinstance(input, (list, tuple)) or not input:
        raise TypeError("sequence_concat takes a list of tensors")
    count = count_of(input[0])
    for part in input:
        checked_lod(part, "sequence_concat", 1, 1)
        require_count(count_of(part), count, "sequence_concat of {} and {} sequences")
    order = xp.ravel(xp.arange(count)[:, None] + xp.arange(len(input)) * count)
    joined = selected(concatenated(input, input[0], "sequence_concat"), order)
    return Ragged(data_of(joined), [lod_of(joined)[0][:: len(input)]])


@op
def sequence_slice(input: WithLoD, offset: Input, length: Input) -> Any:
    (offsets,) = checked_lod(input, "sequence_slice", 1, 1)
    skipped, lengths = integers(offset, "offset"), integers(length, "length")
    for given in (skipped, lengths):
        message = "sequence_slice has {} offsets or lengths for {} sequences"
        require_count(given.size_of(0), count_of(input), message)
    fits = (skipped >= 0) & (lengths >= 0) & (lengths <= lengths_of(offsets) - skipped)
    check(xp.all(fits), ValueError, "sequence_slice: a slice lies outside its sequence")
    rows, kept = ranges(offsets[:-1] + skipped, lengths)
    return Ragged(xp.take(input.data, rows, axis=0), [kept])


def _repeated(x: Any, offsets: Staged, user: str) -> Any:
    message = f"{user}: x has {{}} sequences or rows, but y has {{}} sequences"
    require_count(count_of(x), offsets.size_of(0) - 1, message)
    return selected(x, located(offsets)[0])


@op
def sequence_expand(x: WithLoD, y: WithLoD, ref_level: int = -1) -> Any:
    if ref_level < -1:
        raise ValueError(f"ref_level is a level or -1, not {ref_level}")
    checked_lod(x, "sequence_expand", 0, 1)
    require_levels(y, "sequence_expand", max(ref_level + 1, 1))
    return _repeated(x, y.lod[ref_level], "sequence_expand")


@op
def sequence_expand_as(x: Input, y: WithLoD) -> Any:
    require_levels(y, "sequence_expand_as", 1, 1)
    return Ragged(_repeated(x, y.lod[0], "sequence_expand_as"), y.lod)


def padded(x: Staged, offsets: Staged, steps: Any, filler: Any) -> Staged:
    """Return an array with an axis for the sequences, and one for their steps."""
    made = xp.zeros((offsets.size_of(0) - 1, steps, *x.shape[1:]), x.dtype)
    made[...] = filler
    made[located(offsets)] = x
    return made


@op
def sequence_pad(x: WithLoD, pad_value: Input, maxlen: int | None = None) -> Any:
    (offsets,) = checked_lod(x, "sequence_pad", 1, 1)
    lengths = lengths_of(offsets)
    steps = longest = xp.max(lengths, initial=0)
    if maxlen not in (None, -1):
        steps, message = maxlen, f"sequence_pad: maxlen is {maxlen}, but a sequence has {{}} rows"
        check(longest <= maxlen, ValueError, message, longest)
    return padded(x.data, offsets, steps, as_dtype(stopped(pad_value), x.data.dtype)), lengths


def unpadded(x: Staged, length: Staged, user: str) -> Ragged:
    lengths, steps = integers(length, "length"), x.size_of(1)
    require_count(lengths.size_of(0), x.size_of(0), f"{user} has {{}} lengths for {{}} sequences")
    fits = xp.all((lengths >= 0) & (lengths <= steps))
    check(fits, ValueError, f"{user}: a length is not within 0 and {{}}", steps)
    offsets = offsets_of(lengths)
    return Ragged(x[located(offsets)], [offsets])


@op
def sequence_unpad(x: Input, length: Input) -> Any:
    if x.ndim < 2:
        raise ValueError("sequence_unpad takes an axis for the sequences, and one for their steps")
    return unpadded(x[..., None] if x.ndim == 2 else x, length, "sequence_unpad")


@op
def sequence_reshape(input: WithLoD, new_dim: int) -> Any:
    (offsets,) = checked_lod(input, "sequence_reshape", 1, 1)
    if input.data.ndim != 2 or new_dim < 1:
        raise ValueError("sequence_reshape takes a matrix, and a positive new_dim")
    elements = offsets * input.data.size_of(1)
    message = f"sequence_reshape: a sequence does not fill rows of {new_dim}"
    check(xp.all(elements % new_dim == 0), ValueError, message)
    return Ragged(xp.reshape(input.data, (-1, new_dim)), [elements // new_dim])


@op
def sequence_scatter(input: Input, index: WithLoD, updates: Input) -> Any:
    (offsets,) = checked_lod(index, "sequence_scatter", 1, 1)
    columns, width = integers(index.data, "index"), math.prod(input.shape[1:])
    require_count(xp.size(updates), offsets[-1], "sequence_scatter has {} updates for {} indices")
    fits = xp.all((columns >= 0) & (columns < width)) & (count_of(index) <= input.size_of(0))
    check(fits, ValueError, "sequence_scatter: an index lies outside the input")
    places, added = located(offsets)[0] * width + columns, as_dtype(xp.ravel(updates), input.dtype)
    return input + xp.reshape(combined(np.add, 0, added, places, xp.size(input)), input.shape)


@op
def sequence_reverse(x: WithLoD) -> Any:
    (offsets,) = checked_lod(x, "sequence_reverse", 1, 1)
    owners, positions = located(offsets)
    return Ragged(xp.take(x.data, offsets[owners + 1] - 1 - positions, axis=0), x.lod)


def _windows(x: Staged, offsets: Staged, start: int, size: Any, filler: Any) -> Staged:
    """Give each row the `size` rows from `start` after it on, with filler outside its sequence."""
    owners = located(offsets)[0][:, None]
    rows = xp.arange(x.size_of(0))[:, None] + (xp.arange(size) + start)
    inside = (rows >= offsets[owners]) & (rows < offsets[owners + 1])
    found = xp.take(x, xp.where(inside, rows, 0), axis=0)
    return xp.where(inside[(..., *[None] * (x.ndim - 1))], found, converted(filler, x.dtype))


@op
def sequence_enumerate(input: WithLoD, win_size: int, pad_value: int = 0) -> Any:
    (offsets,) = checked_lod(input, "sequence_enumerate", 1, 1)
    ids = as_dtype(integers(input.data, "the input of sequence_enumerate"), input.data.dtype)
    require_count(ids.size_of(0), offsets[-1], "sequence_enumerate has {} ids for {} rows")
    found = _windows(ids, offsets, 0, win_size, pad_value)
    return Ragged(xp.reshape(found, (ids.size_of(0), win_size)), input.lod)


@op
def sequence_conv(x: WithLoD, filter: Input, start: int, size: int, stride: int = 1) -> Any:
    unsupported("sequence_conv", filter_stride=stride != 1)
    (offsets,) = checked_lod(x, "sequence_conv", 1, 1)
    windows = _windows(x.data, offsets, start, size, 0)
    return Ragged(xp.reshape(windows, (x.data.size_of(0), filter.size_of(0))) @ filter, x.lod)


@op
def row_conv(x: WithLoD, filter: Input) -> Any:
    """Three axes are sequences of one length."""
    data = data_of(x)
    if data.ndim == 3:
        offsets = xp.arange(data.size_of(0) + 1) * data.size_of(1)
    else:
        (offsets,) = checked_lod(x, "row_conv", 1, 1)
    windows = _windows(xp.reshape(data, (-1, data.shape[-1])), offsets, 0, filter.size_of(0), 0)
    return with_lod(xp.reshape(xp.sum(windows * filter, axis=1), data.shape), lod_of(x))
