"""Regrouping whole sequences: by a mask, and into the time steps of a batch sorted by length.

A rank table is a tensor with a row (index, length) for each sequence of one level, the longest
first. Its own LoD is that of the coarser levels.
"""

from __future__ import annotations

from typing import Any

from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import Ragged, data_of, lod_of, require_levels, with_lod
from eddy.paddle._base.tensors import integer
from eddy.paddle._lod.offsets import (
    checked_lod,
    concatenated,
    count_of,
    inverse,
    lengths_of,
    located,
    longest_first,
    offsets_of,
    require_count,
    selected,
)
from eddy.paddle._ops.creation import filled
from eddy.paddle._ops.dispatch import AllWithLoD, Input, WithLoD, op
from eddy.staging import INT, Staged, branch, check, each, emit, iteration, lists


@op
def lod_rank_table(x: WithLoD, level: int = 0) -> Any:
    if level < 0:
        raise ValueError(f"levels count from 0, unlike {level}")
    lengths = lengths_of(checked_lod(x, "a rank table", level + 1)[level])
    order = longest_first(lengths)
    return with_lod(xp.stack((order, lengths[order]), axis=1), x.lod[:level])


@op
def max_sequence_len(table: WithLoD) -> Any:
    return xp.reshape(xp.max(data_of(table)[:, 1], initial=0), 1)


def _running(table: Staged, time: Staged) -> Any:
    return integer(xp.sum(table[:, 1] > integer(time)))


@op
def time_step(x: WithLoD, time: Input, table: WithLoD) -> Any:
    """Return the part at one time of each sequence that lasts until then."""
    level, ranks = len(lod_of(table)), data_of(table)
    offsets = checked_lod(x, "a step input", level + 1)[level]
    message = "a step input has {} sequences, but the rank table has {}"
    require_count(offsets.size_of(0) - 1, ranks.size_of(0), message)
    message = "the sequences of a step input do not have the lengths of the rank table"
    check(xp.all(lengths_of(offsets)[ranks[:, 0]] == ranks[:, 1]), ValueError, message)
    return selected(x, offsets[ranks[: _running(ranks, time), 0]] + integer(time), level + 1)


@op
def array_to_lod_tensor(x: AllWithLoD, table: WithLoD) -> Any:
    ranks, counts = data_of(table), lists.new_run_time_list()
    iteration.for_each(x, lambda step: lists.append(counts, each(step, count_of)))
    starts, places = offsets_of(xp.array(counts, INT)), inverse(ranks[:, 0])
    offsets = offsets_of(ranks[places, 1])
    owners, times = located(offsets)
    message = "the steps have fewer rows than the sequences of the rank table"
    check(xp.all(times < lists.length(counts)), ValueError, message)
    parts = starts[times] + places[owners]
    check(xp.all(parts < starts[times + 1]), ValueError, message)

    def regrouped(first: Any) -> Ragged:
        found = selected(concatenated(x, first, "array_to_lod_tensor"), parts)
        return Ragged(data_of(found), (*lod_of(table), offsets, *lod_of(found)))

    return each(lists.get(x, 0), regrouped)


@op
def shrink_memory(x: WithLoD, i: Input, table: Input) -> Any:
    count, lod = _running(table, i), []
    message = "a memory has {} rows or sequences, but {} sequences are running"
    check(count_of(x) >= count, ValueError, message, count_of(x), count)
    for offsets in checked_lod(x, "shrink_memory", 0):
        lod.append(offsets[: count + 1])
        count = offsets[count]
    return with_lod(emit("copy", data_of(x)[:count]), lod)


@op
def reorder_lod_tensor_by_rank(x: WithLoD, rank_table: Input) -> Any:
    checked_lod(x, "reorder_lod_tensor_by_rank", 0)
    message = "a tensor has {} rows or sequences, but the rank table has {}"
    require_count(count_of(x), rank_table.size_of(0), message)
    return selected(x, rank_table[:, 0])


@op
def masked(x: WithLoD, mask: Input, level: int = 0) -> Any:
    """Return the sequences of one level, or the rows, where a mask is true."""
    lod = checked_lod(x, "split_lod_tensor", level)[level:]
    message = "a mask has {} elements, for {} rows or sequences"
    require_count(xp.size(mask), count_of(with_lod(data_of(x), lod)), message)
    return selected(x, xp.flatnonzero(mask), level)


@op
def merged(mask: Input, if_true: WithLoD, if_false: WithLoD) -> Any:
    mask = xp.reshape(mask, -1)
    count = xp.sum(mask)
    fits = (count_of(if_true) == count) & (count_of(if_false) == mask.shape[0] - count)
    check(fits, ValueError, "each block of an IfElse must give as many rows as it takes")

    def interleave() -> Any:
        both = concatenated((if_true, if_false), if_true, "merge_lod_tensor")
        return selected(both, inverse(xp.argsort(~mask, kind="stable")))

    def whole_side() -> Any:  # the other block has not run
        return branch(count > 0, lambda: _copy(if_true), lambda: _copy(if_false))

    return branch((count > 0) & (count < mask.shape[0]), interleave, whole_side)


def _copy(x: Any) -> Any:
    return with_lod(emit("copy", data_of(x)), lod_of(x))


@op
def under_levels(x: WithLoD, like: WithLoD, count: int) -> Any:
    """Put the first levels of another's LoD ahead of a tensor's own."""
    require_levels(like, "merge_lod_tensor", count)
    return with_lod(data_of(x), (*lod_of(like)[:count], *lod_of(x)))


@op
def first_memory(table: WithLoD, shape: Any, value: float, dtype: Any) -> Any:
    return filled([data_of(table).size_of(0), *shape], value, dtype)
