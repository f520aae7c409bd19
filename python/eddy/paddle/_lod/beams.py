"""Beam search as Fluid has it: a step whose results' LoD is the search tree, and a backtrace.

The first level groups prefixes by source sentence, and the second groups candidates by prefix. A
step's candidates are the prefixes of the next.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import Ragged, require_levels
from eddy.paddle._lod.offsets import (
    combined,
    concatenated,
    count_of,
    integers,
    located,
    offsets_of,
    require_count,
)
from eddy.paddle._ops.dispatch import AllWithLoD, Input, Inputs, WithLoD, op
from eddy.paddle._ops.slopes import stopped
from eddy.staging import INT, List, Staged, as_dtype, check, each, lists, translated


@translated
def _best(scores: Any, has_ended: Any, sources: Any, size: int) -> Any:
    """Return the flat positions of each source's best scores, then -1, by insertion.

    Ties go as in Fluid: the later row comes first, and within a row the later column is kept.
    """
    width, flat = scores.shape[1], scores.ravel()
    kept = np.full((len(sources) - 1, size), -1)
    for source in range(len(sources) - 1):
        beam, count = kept[source], 0
        for row in range(sources[source], sources[source + 1]):
            start = row * width
            for new in range(start, start + (1 if has_ended[row] else width)):
                if count == size and flat[new] < flat[beam[-1]]:
                    continue
                count = min(count + 1, size)
                at = count - 1
                while at > 0:
                    old = beam[at - 1]
                    if not (flat[old] < flat[new] or (flat[old] == flat[new] and old < start)):
                        break
                    beam[at] = old
                    at -= 1
                beam[at] = new
    return kept


@op
def beam_search(
    pre_ids: Input,
    pre_scores: Input,
    scores: WithLoD,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
    ids: Input = None,
) -> Any:
    """Return the chosen ids, their scores, and the prefix of each. Without ids, columns count."""
    if beam_size < 1 or level < 0:
        raise ValueError("beam_search takes a positive beam_size, and a level from 0")
    require_levels(scores, "beam_search", level + 1)
    sources = scores.lod[level]
    for finer in scores.lod[level + 1 :]:
        sources = finer[sources]
    count, width = scores.data.size_of(0), math.prod(scores.data.shape[1:])
    for rows in (sources[-1], xp.size(pre_ids), xp.size(pre_scores)):
        require_count(rows, count, "beam_search has {} prefixes, and scores for {}")
    has_ended, before = integers(pre_ids, "pre_ids") == end_id, xp.reshape(pre_scores, (count, 1))
    totals = xp.reshape(scores.data, (count, width))
    totals = xp.where(
        has_ended[:, None], before, totals if is_accumulated else before + xp.log(totals)
    )
    best = _best(stopped(totals), has_ended, sources, beam_size)
    # A source leaves the search a step after all of its candidates have ended.
    rows = best // width
    goes_on = xp.any((best >= 0) & ~xp.append(has_ended, True)[rows], axis=1, keepdims=True)
    chosen = best[(best >= 0) & goes_on]
    chosen = chosen[xp.argsort(chosen // width, kind="stable")]
    parents = chosen // width
    if ids is not None:
        require_count(xp.size(ids), count * width, "beam_search has {} ids for {} scores")
    words = chosen % width if ids is None else integers(ids, "ids")[chosen]
    lod = sources, offsets_of(xp.bincount(parents, minlength=count))
    found = xp.where(has_ended[parents], end_id, words), xp.ravel(totals)[chosen]
    return *(Ragged(each[:, None], lod) for each in found), as_dtype(parents, np.dtype(np.int32))


@translated
def _paths(finals: Any, parents: Any, is_end: Any) -> Any:
    """Return the candidates that lead to each final one, less repeated ends, and their counts."""
    lengths = np.ones(len(finals), np.int64)
    for path in range(len(finals)):
        at = parents[finals[path]]
        while at >= 0:
            lengths[path] += not is_end[at]
            at = parents[at]
    found = np.zeros(lengths.sum(), np.int64)
    place = len(found)
    for path in range(len(finals) - 1, -1, -1):
        at = finals[path]
        while at >= 0:
            if at == finals[path] or not is_end[at]:
                place -= 1
                found[place] = at
            at = parents[at]
    return found, lengths


def _backtrace(steps: Staged, first: Any, scores: Staged, size: int, end_id: int) -> Any:
    require_levels(first, "beam_search_decode", 2, 2)
    tree, count = concatenated(steps, first, "beam_search_decode"), count_of(first)
    assert isinstance(tree, Ragged)
    message = "beam_search_decode: the steps differ in their numbers of sources"
    check(count_of(tree) == count * lists.length(steps), ValueError, message)
    ids, prefixes = integers(tree.data, "ids"), located(tree.lod[1])[0]
    require_count(scores.size_of(0), ids.size_of(0), "beam_search_decode has {} scores for {} ids")
    groups = located(tree.lod[0])[0][prefixes]
    times, sources = groups // count, groups % count
    first_prefixes = tree.lod[0][::count]  # of each step
    first_candidates = tree.lod[1][first_prefixes]
    parents = xp.where(
        times > 0, prefixes - first_prefixes[times] + first_candidates[times - 1], -1
    )
    message = "beam_search_decode: a step has more prefixes than the one before has candidates"
    check(xp.all(parents < first_candidates[times]), ValueError, message)
    finals = xp.flatnonzero(times == combined(np.maximum, 0, times, sources, count)[sources])
    finals = finals[xp.lexsort((-stopped(scores)[finals], sources[finals]))]
    counts = xp.bincount(sources[finals], minlength=count)
    message = f"beam_search_decode: a source has more than {size} candidates"
    check(xp.all(counts <= size), ValueError, message)
    path, lengths = _paths(finals, parents, ids == end_id)
    lod = offsets_of(counts), offsets_of(lengths)
    return Ragged(as_dtype(ids[path], INT), lod), Ragged(scores[path], lod)


@op
def beam_search_decode(ids: AllWithLoD, scores: Inputs, beam_size: int, end_id: int) -> Any:
    """Return the sentences of each source, the best first, and the score at each word."""
    if not isinstance(ids, (list, List)) or not isinstance(scores, (list, List)):
        raise TypeError("beam_search_decode takes tensor arrays")
    flat = xp.ravel(xp.concatenate(scores))
    return each(lists.get(ids, 0), lambda first: _backtrace(ids, first, flat, beam_size, end_id))
