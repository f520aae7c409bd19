"""Scaled dot-product attention, and the steps of a beam search."""

from __future__ import annotations

from typing import Any

from eddy.paddle._base.kernels import xp
from eddy.paddle._ops.activations import softmax
from eddy.paddle._ops.dispatch import Input, Operand, op
from eddy.paddle._ops.linalg import matmul
from eddy.paddle._ops.reductions import topk
from eddy.staging import as_dtype, check, emit, loop

RULED_OUT = -1e9  # Paddle's score for a masked key or an impossible token


@op
def attention_weights(queries: Input, keys: Input, mask: Input = None) -> Any:
    """A mask of floats is added to the scores. One of bools or integers is 0 where it hides."""
    scores = matmul(queries * queries.shape[-1] ** -0.5, keys, transpose_y=True)
    if mask is None:
        return softmax(scores)
    bias = as_dtype(mask, scores.dtype)
    return softmax(scores + (bias if mask.dtype.kind == "f" else (1 - bias) * RULED_OUT))


@op
def of_beams(x: Input, beams: Input) -> Any:
    """Return x[b, beams[b, k]] for each b and k."""
    return x[xp.arange(beams.shape[0])[:, None], beams]


@op
def extend_beams(logits: Input, totals: Input, finished: Input, end_token: Operand) -> Any:
    """Return the totals, the last tokens and the parents of the best extensions of all beams.

    A finished beam goes on only with the end token, which costs it nothing.
    """
    batch, width, words = logits.shape
    check(end_token < words, IndexError, "the end token is not one of {} words", words)
    after_end = as_dtype(emit("select", xp.arange(words) == end_token, 0, RULED_OUT), logits.dtype)
    scores = emit("select", finished[..., None], after_end, emit("log", softmax(logits)))
    best, places = topk(xp.reshape(scores + totals[..., None], (batch, width * words)), width)
    return best, places % words, places // words


@op
def gather_tree(ids: Input, parents: Input) -> Any:
    """Follow each beam back from its last step. The axes are steps, the batch and beams."""
    if ids.ndim != 3 or parents.ndim != 3:
        raise ValueError("gather_tree takes ids and parents with three axes")
    if ids.dtype.kind != "i" or parents.dtype.kind != "i":
        raise TypeError(f"gather_tree takes integers, not {ids.dtype} and {parents.dtype}")
    for a, b in zip(ids.shape, parents.shape, strict=True):
        check(a == b, ValueError, "gather_tree: the ids have a size {}, and the parents {}", a, b)
    steps, batch, width = ids.shape
    paths = emit("copy", ids)
    beams = xp.tile(xp.arange(width), (batch, 1))

    def step_back(count: Any) -> None:
        at = steps - 1 - count
        check(xp.all((beams >= 0) & (beams < width)), ValueError, "a parent is not a beam")
        paths[at] = of_beams(ids[at], beams)
        beams[...] = of_beams(parents[at], beams)

    loop(step_back, count=steps)
    return paths
