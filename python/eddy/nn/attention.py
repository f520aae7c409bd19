"""Scaled dot-product attention, on arrays with the axes (..., head, position, width)."""

from __future__ import annotations

import math
from collections.abc import Callable

import eddy.numpy as enp
from eddy.numpy.creation import iota
from eddy.numpy.shapes import expanded
from eddy.scipy.exponentials import softmax
from eddy.staging import BOOL, Staged, as_dtype, emit


def attend(
    queries: Staged,
    keys: Staged,
    values: Staged,
    mask: Staged = None,
    scale: Staged = None,
    is_causal: bool = False,
    drop: Callable[[Staged], Staged] | None = None,
) -> tuple[Staged, Staged]:
    """Return the output and the weights. A mask of bools says what may be seen, and any other is
    added to the scores. `drop` applies dropout to the weights."""
    scale = queries.size_of(queries.ndim - 1) ** -0.5 if scale is None else scale
    scores = emit("matmul", queries * scale, enp.matrix_transpose(keys))
    if mask is not None and mask.dtype == BOOL:
        scores = emit("select", mask, scores, -math.inf)
    elif mask is not None:
        scores = scores + as_dtype(mask, scores.dtype)
    if is_causal:
        rows, columns = map(iota, scores.shape[-2:])
        scores = emit("select", columns <= expanded(rows, 1), scores, -math.inf)
    weights = softmax(scores, -1)
    weights = weights if drop is None else drop(weights)
    return emit("matmul", weights, values), weights
