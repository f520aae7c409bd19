"""Scaled dot-product attention, and the steps of a beam search."""

from __future__ import annotations

from typing import Any

from eddy.nn.attention import attend
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._ops.activations import softmax
from eddy.paddle._ops.dispatch import Input, Operand, op
from eddy.paddle._ops.elementwise import cast
from eddy.paddle._ops.random import dropped, generator
from eddy.paddle._ops.reductions import topk
from eddy.paddle._ops.shapes import squeeze, swapaxes
from eddy.staging import as_dtype, check, constant, emit, loop

RULED_OUT = -1e9  # Paddle's score for a masked key or an impossible token


@op
def _attend(
    queries: Input,
    keys: Input,
    values: Input,
    mask: Input = None,
    state: Input = None,
    *,
    rate: float,
    training: bool,
    scale: Any,
    is_causal: bool,
) -> Any:
    def drop(weights: Any) -> Any:
        return dropped(state, weights, rate, None, training, True)

    return attend(queries, keys, values, mask, scale, is_causal, drop if rate else None)


def attention(
    tensors: tuple[Any, ...],
    rate: float,
    training: bool,
    scale: Any = None,
    is_causal: bool = False,
) -> Any:
    """Take queries, keys, values and a mask, by heads. Return the output and the weights."""
    rate = constant(rate, "a dropout rate")
    if not 0 <= rate <= 1:
        raise ValueError(f"a dropout rate lies between 0 and 1, unlike {rate}")
    rate = rate if rate and constant(training, "`training`") else 0
    state = generator(tensors) if rate else None
    return _attend(*tensors, state, rate=rate, training=rate > 0, scale=scale, is_causal=is_causal)


@op
def as_bias(mask: Input, dtype: Any) -> Any:
    """A Transformer's mask of bools or integers is 0 where it hides. One of floats is added."""
    bias = cast(mask, dtype)
    return bias if mask.dtype.kind == "f" else (1 - bias) * RULED_OUT


@op
def _heads_first(x: Input, queries: Input, may_share: bool) -> Any:
    """Neighbouring heads of the queries may share one of the keys or values."""
    own, wanted = x.shape[-2], queries.shape[-2]
    fits = wanted % own == 0 if may_share else wanted == own
    check(fits, ValueError, "{} heads of queries do not go with {} of keys", wanted, own)
    return xp.repeat(xp.swapaxes(x, -2, -3), wanted // own, axis=-3)


def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: Any = None,
    scale: Any = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Any:
    """The axes are the batch, which may be left out, then positions, heads and features."""
    unsupported("attention", backend=backend, attn_mask=attn_mask is not None and is_causal)
    by_heads = (_heads_first(each, query, enable_gqa) for each in (query, key, value))
    output, _ = attention((*by_heads, attn_mask), dropout_p, training, scale, is_causal)
    return swapaxes(squeeze(output, 0) if output.ndim > query.ndim else output, -2, -3)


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
