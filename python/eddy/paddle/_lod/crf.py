"""Linear-chain conditional random fields: the forward algorithm, and Viterbi decoding.

The first row of a transition matrix scores each tag as the first, and the second as the last. The
others score the step from the row's tag to the column's.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import Ragged, data_of
from eddy.paddle._lod.offsets import checked_lod, combined, integers, located, require_count, scan
from eddy.paddle._lod.sequences import padded, unpadded
from eddy.paddle._ops.dispatch import Input, WithLoD, op
from eddy.paddle._ops.reductions import logsumexp
from eddy.paddle._ops.slopes import stopped
from eddy.staging import INT, Staged, as_dtype, check


class _Chains:
    """The sequences of a call, which come with a LoD, or padded and with their lengths."""

    def __init__(
        self, emission: Any, transition: Staged, label: Staged, length: Staged, user: str
    ) -> None:
        if data_of(emission).ndim != (2 if length is None else 3):
            raise ValueError(f"{user} takes a matrix with a LoD, or three axes and `length`")
        if length is not None:
            if label is not None:
                label = unpadded(xp.reshape(label, data_of(emission).shape[:2]), length, user).data
            emission = unpadded(data_of(emission), length, user)
        (self.offsets,) = checked_lod(emission, user, 1, 1)
        self.emission, tags = emission.data, transition.size_of(1)
        require_count(self.emission.size_of(1), tags, f"{user} has {{}} scores for {{}} tags")
        require_count(
            transition.size_of(0), tags + 2, f"{user}: the transition has {{}} rows, not {{}}"
        )
        self.starts, self.ends, self.steps = transition[0], transition[1], transition[2:]
        self.owners, positions = located(self.offsets)
        self.is_first = positions == 0
        self.is_last = xp.arange(positions.size_of(0)) + 1 == self.offsets[self.owners + 1]
        self.blank = xp.zeros((self.offsets.size_of(0) - 1, tags), self.emission.dtype)
        if label is not None:
            self.labels = integers(label, "label")
            message = f"{user} has {{}} labels for {{}} rows"
            require_count(self.labels.size_of(0), positions.size_of(0), message)


@op
def linear_chain_crf(
    emission: WithLoD, transition: Input, label: Input, length: Input = None
) -> Any:
    """Return the negative log-likelihood of each sequence's labels."""
    chains = _Chains(emission, transition, label, length, "linear_chain_crf")
    x, tags = chains.emission, chains.labels
    check(xp.all((tags >= 0) & (tags < x.size_of(1))), ValueError, "a label is not a tag")

    def step(rows: Staged, is_first: Staged, before: Staged) -> tuple[Staged, ...]:
        arriving = logsumexp(before[:, :, None] + chains.steps, 1)
        return (xp.where(is_first[:, None], chains.starts, arriving) + rows,)

    (totals,) = scan(step, chains.offsets, [x, chains.is_first], [chains.blank])
    scores = x[xp.arange(x.size_of(0)), tags] + xp.where(
        chains.is_first, chains.starts[tags], chains.steps[xp.roll(tags, 1), tags]
    )
    closing = xp.where(chains.is_last, logsumexp(totals + chains.ends, 1) - chains.ends[tags], 0)
    return combined(np.add, 0, closing - scores, chains.owners, chains.blank.size_of(0))[:, None]


@op
def crf_decoding(
    emission: WithLoD, transition: Input, label: Input = None, length: Input = None
) -> Any:
    """Return the likeliest tags, or with labels whether each is the likeliest."""
    chains = _Chains(emission, stopped(transition), label, length, "crf_decoding")

    def forth(rows: Staged, is_first: Staged, before: Staged, _: Staged) -> tuple[Staged, ...]:
        arriving = before[:, :, None] + chains.steps
        best = xp.where(is_first[:, None], chains.starts, xp.max(arriving, axis=1))
        return best + rows, xp.argmax(arriving, axis=1)

    def back(is_last: Staged, final: Staged, sources: Staged, after: Staged) -> tuple[Staged, ...]:
        return (xp.where(is_last, final, sources[xp.arange(after.size_of(0)), after]),)

    inputs, zeros = [stopped(chains.emission), chains.is_first], as_dtype(chains.blank, INT)
    scores, sources = scan(forth, chains.offsets, inputs, [chains.blank, zeros])
    inputs = [chains.is_last, xp.argmax(scores + chains.ends, axis=1), xp.roll(sources, -1, 0)]
    (tags,) = scan(back, chains.offsets, inputs, [zeros[:, 0]], is_reverse=True)
    found = tags if label is None else as_dtype(tags == chains.labels, INT)
    if length is None:
        return Ragged(found[:, None], [chains.offsets])
    return padded(found, chains.offsets, data_of(emission).size_of(1), 0)
