"""Arithmetic on offsets, the row pointers of a compressed sparse row matrix. All within kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import Ragged, data_of, lod_of, require_levels, with_lod
from eddy.staging import (
    INT,
    List,
    ListType,
    Slot,
    Staged,
    Variable,
    as_dtype,
    call,
    check,
    each,
    emit,
    iteration,
    lists,
    loop,
)


def lengths_of(offsets: Staged) -> Staged:
    return xp.subtract(offsets[1:], offsets[:-1])


def offsets_of(lengths: Staged) -> Staged:
    return xp.concatenate((xp.zeros(1, INT), xp.cumsum(lengths)))


def count_of(x: Staged) -> Any:
    """Return the number of outermost sequences, or without a LoD that of the rows."""
    return x.lod[0].size_of(0) - 1 if isinstance(x, Ragged) else x.size_of(0)


def integers(x: Staged, role: str) -> Staged:
    """Return a tensor of integers as an int64 vector."""
    if x.dtype.kind not in "iu":
        raise TypeError(f"{role} must hold integers, not {x.dtype}")
    return xp.ravel(as_dtype(x, INT))


def located(offsets: Staged) -> tuple[Staged, Staged]:
    """Return the sequence of each row, and its position in that."""
    rows = xp.arange(offsets[-1])
    owners = xp.searchsorted(offsets[1:], rows, side="right")
    return owners, rows - offsets[owners]


def ranges(starts: Staged, lengths: Staged) -> tuple[Staged, Staged]:
    """Return ranges of numbers one after another, and the offset of each."""
    offsets = offsets_of(lengths)
    owners, positions = located(offsets)
    return starts[owners] + positions, offsets


def by_rows(vector: Staged, like: Staged) -> Staged:
    """Return a number for each row, so that it broadcasts over the row."""
    return vector[(slice(None), *[None] * (like.ndim - 1))]


def checked_lod(
    x: Staged, user: str, least: int = 1, most: int | None = None
) -> tuple[Staged, ...]:
    """Ordinary operations pass a LoD on unread, so it may no longer fit the rows."""
    require_levels(x, user, least, most)
    if isinstance(x, Ragged):
        end, rows = x.lod[-1][-1], x.data.size_of(0)
        check(end == rows, ValueError, f"{user}: the LoD has {{}} rows, the tensor {{}}", end, rows)
    return lod_of(x)


def require_count(found: Any, wanted: Any, message: str) -> None:
    check(found == wanted, ValueError, message, found, wanted)


def selected(x: Staged, chosen: Staged, level: int = 0) -> Staged:
    """Return some sequences of one level, or rows if that is past the last, with all they hold."""
    lod = []
    for offsets in lod_of(x)[level:]:
        chosen, kept = ranges(offsets[chosen], offsets[chosen + 1] - offsets[chosen])
        lod.append(kept)
    return with_lod(xp.take(data_of(x), chosen, axis=0), lod)


def concatenated(parts: Sequence[Staged] | List, first: Staged, user: str) -> Staged:
    """Return the sequences of all parts in turn. They need as many levels as the first part."""
    depth = len(lod_of(first))

    def columns_of(part: Staged) -> tuple[Staged, ...]:
        if data_of(part).type != data_of(first).type:
            raise ValueError(f"{user} takes tensors of one dtype and rank")
        return data_of(part), *map(lengths_of, checked_lod(part, user, depth, depth))

    def add(part: Staged) -> None:
        for column, item in zip(columns, columns_of(part), strict=True):
            lists.append(column, item)

    columns: Sequence[Staged]
    if isinstance(parts, List):
        columns = [lists.run_time_list(ListType(Slot(one.type))) for one in columns_of(first)]
        iteration.for_each(parts, lambda part: each(part, add))
    else:
        columns = list(zip(*map(columns_of, parts), strict=True))
    data, *lengths = map(xp.concatenate, columns)
    return with_lod(data, list(map(offsets_of, lengths)))


def combined(ufunc: np.ufunc, start: Any, x: Staged, owners: Staged, count: Any) -> Staged:
    """Reduce the rows of each of `count` sequences."""
    totals = xp.full((count, *x.shape[1:]), start, x.dtype)
    call(np.ufunc.at, ufunc, totals, owners, x)
    return totals


def inverse(permutation: Staged) -> Staged:
    made = xp.zeros_like(permutation)
    made[permutation] = xp.arange(permutation.size_of(0))
    return made


def longest_first(lengths: Staged) -> Staged:
    return xp.argsort(-lengths, kind="stable")


def scan(
    step: Callable[..., tuple[Staged, ...]],
    offsets: Staged,
    inputs: Sequence[Staged],
    firsts: Sequence[Staged],
    is_reverse: bool = False,
) -> list[Staged]:
    """Run `states = step(*rows, *states)` along all sequences. Return the states after each row.

    The sequences are sorted by length and packed by time, so each step is one call on a slice,
    with no padding. `firsts` have a row for each sequence.
    """
    lengths = lengths_of(offsets)
    owners, times = located(offsets)
    times = lengths[owners] - 1 - times if is_reverse else times
    order, starts = longest_first(lengths), offsets_of(xp.bincount(times))
    places = starts[times] + inverse(order)[owners]
    sources = inverse(places)
    packed = [xp.take(x, sources, axis=0) for x in inputs]
    outputs = [xp.zeros((times.size_of(0), *x.shape[1:]), x.dtype) for x in firsts]
    states = Variable(tuple(xp.take(x, order, axis=0) for x in firsts))

    def trip(time: Any) -> None:
        start, stop = starts[time], starts[time + 1]
        rows = (x[start:stop] for x in packed)
        states.set(tuple(step(*rows, *(x[: stop - start] for x in states.value))))
        for output, state in zip(outputs, states.value, strict=True):
            emit("store", output[start:stop], state)

    loop(trip, count=starts.size_of(0) - 1)
    return [xp.take(output, places, axis=0) for output in outputs]
