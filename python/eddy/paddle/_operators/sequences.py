"""Fluid's operators on LoD tensors, which only the legacy format has."""

from __future__ import annotations

from collections.abc import Callable

from eddy.paddle._base.lod import data_of
from eddy.paddle._base.tensors import as_array, integer
from eddy.paddle._lod import beams, crf, ranks, recurrent, sequences
from eddy.paddle._operators.arrays import create_array
from eddy.paddle._operators.table import (
    AllWithLoD,
    Constants,
    Tensor,
    Tensors,
    WithLoD,
    operator,
)
from eddy.paddle._ops.elementwise import UNARY
from eddy.paddle._static.arrays import write_item
from eddy.staging import Staged, loop

_ACTIVATIONS = ("identity", "sigmoid", "tanh", "relu")  # as gru_unit numbers them


def _of_one(function: Callable[[Staged], Staged]) -> Callable[..., Staged]:
    def compute(x: WithLoD) -> Staged:
        return function(x)

    return compute


operator("", "sequence_softmax")(_of_one(sequences.sequence_softmax))
operator("", "sequence_reverse", gives="Y")(_of_one(sequences.sequence_reverse))
operator("", "max_sequence_len", x="RankTable")(_of_one(ranks.max_sequence_len))


@operator("", "lod_reset")
def lod_reset(
    x: WithLoD, y: WithLoD = None, *, target_lod: Constants = (), append: bool = False
) -> Staged:
    if append:
        return sequences.lod_append(x, y, target_lod or None)
    return sequences.lod_reset(data_of(x), y, target_lod or None)


@operator("", "sequence_pool")
def sequence_pool(x: WithLoD, *, pooltype: str = "AVERAGE", pad_value: float = 0.0) -> Staged:
    return sequences.sequence_pool(x, pooltype, pad_value=pad_value)


@operator("", "sequence_concat")
def sequence_concat(x: AllWithLoD) -> Staged:
    return sequences.sequence_concat(x)


@operator("", "sequence_slice")
def sequence_slice(x: WithLoD, offset: Tensor, length: Tensor) -> Staged:
    return sequences.sequence_slice(x, offset, length)


@operator("", "sequence_expand")
def sequence_expand(x: WithLoD, y: WithLoD, *, ref_level: int = -1) -> Staged:
    return sequences.sequence_expand(x, y, ref_level)


@operator("", "sequence_expand_as")
def sequence_expand_as(x: Tensor, y: WithLoD) -> Staged:
    return sequences.sequence_expand_as(x, y)


@operator("", "sequence_pad", gives="Out Length")
def sequence_pad(x: WithLoD, pad_value: Tensor, *, padded_length: int = -1) -> Staged:
    return sequences.sequence_pad(x, pad_value, padded_length)


@operator("", "sequence_unpad")
def sequence_unpad(x: WithLoD, length: Tensor) -> Staged:
    return sequences.sequence_unpad(data_of(x), length)


@operator("", "sequence_reshape")
def sequence_reshape(x: WithLoD, *, new_dim: int) -> Staged:
    return sequences.sequence_reshape(x, new_dim)


@operator("", "sequence_scatter")
def sequence_scatter(x: Tensor, ids: WithLoD, updates: Tensor) -> Staged:
    return sequences.sequence_scatter(x, ids, updates)


@operator("", "sequence_enumerate")
def sequence_enumerate(x: WithLoD, *, win_size: int, pad_value: int = 0) -> Staged:
    return sequences.sequence_enumerate(x, win_size, pad_value)


@operator("", "sequence_conv")
def sequence_conv(
    x: WithLoD,
    filter: Tensor,
    *,
    context_length: int,
    context_start: int = 0,
    context_stride: int = 1,
) -> Staged:
    return sequences.sequence_conv(x, filter, context_start, context_length, context_stride)


@operator("", "row_conv")
def row_conv(x: WithLoD, filter: Tensor) -> Staged:
    return sequences.row_conv(x, filter)


@operator("", "gru", gives="Hidden")
def gru(
    input: WithLoD,
    weight: Tensor,
    bias: Tensor = None,
    h0: Tensor = None,
    *,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    activation: str = "tanh",
    origin_mode: bool = False,
) -> Staged:
    settings = is_reverse, gate_activation, activation, origin_mode
    return recurrent.gru(input, weight, bias, h0, *settings)


@operator("", "gru_unit", gives="Hidden ResetHiddenPrev Gate", like="gru_unit")
def gru_unit(
    input: Tensor,
    hidden_prev: Tensor,
    weight: Tensor,
    bias: Tensor = None,
    *,
    gate_activation: int = 1,
    activation: int = 2,
    origin_mode: bool = False,
) -> Staged:
    names = _ACTIVATIONS[gate_activation], _ACTIVATIONS[activation]
    return recurrent.gru_unit(input, hidden_prev, weight, bias, *names, origin_mode)


@operator("", "lstm", gives="Hidden Cell")
@operator("", "lstmp", gives="Projection Cell")
def lstm(
    input: WithLoD,
    weight: Tensor,
    bias: Tensor,
    h0: Tensor = None,
    c0: Tensor = None,
    proj_weight: Tensor = None,
    *,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    proj_activation: str = "tanh",
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
) -> Staged:
    names = gate_activation, cell_activation, candidate_activation
    projection = proj_weight, proj_activation, cell_clip, proj_clip
    return recurrent.lstm(
        input, weight, bias, h0, c0, use_peepholes, is_reverse, *names, *projection
    )


@operator("", "lstm_unit", gives="H C", like="lstm_unit")
def lstm_unit(x: Tensor, c_prev: Tensor, *, forget_bias: float = 0.0) -> Staged:
    return recurrent.lstm_unit(x, c_prev, forget_bias)


@operator("", "crf_decoding", gives="ViterbiPath")
def crf_decoding(
    emission: WithLoD, transition: Tensor, label: Tensor = None, length: Tensor = None
) -> Staged:
    return crf.crf_decoding(emission, transition, label, length)


@operator("", "beam_search", gives="selected_ids selected_scores parent_idx")
def beam_search(
    pre_ids: Tensor,
    pre_scores: Tensor,
    scores: WithLoD,
    ids: Tensor = None,
    *,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
) -> Staged:
    return beams.beam_search(
        pre_ids, pre_scores, scores, beam_size, end_id, level, is_accumulated, ids
    )


@operator("", "beam_search_decode", gives="SentenceIds SentenceScores")
def beam_search_decode(ids: AllWithLoD, scores: Tensors, *, beam_size: int, end_id: int) -> Staged:
    return beams.beam_search_decode(ids, scores, beam_size, end_id)


# ---- What DynamicRNN and IfElse are made of ----


@operator("", "lod_rank_table")
def lod_rank_table(x: WithLoD, *, level: int = 0) -> Staged:
    return ranks.lod_rank_table(x, level)


@operator("", "lod_tensor_to_array")
def lod_tensor_to_array(x: WithLoD, rank_table: WithLoD) -> Staged:
    made = create_array()

    def add(time: Staged) -> None:
        write_item(made, time, ranks.time_step(x, as_array(time), rank_table))

    loop(add, count=integer(ranks.max_sequence_len(rank_table)))
    return made


@operator("", "array_to_lod_tensor")
def array_to_lod_tensor(x: AllWithLoD, rank_table: WithLoD) -> Staged:
    return ranks.array_to_lod_tensor(x, rank_table)


@operator("", "shrink_rnn_memory")
def shrink_rnn_memory(x: WithLoD, i: Tensor, rank_table: Tensor) -> Staged:
    return ranks.shrink_memory(x, i, rank_table)


@operator("", "reorder_lod_tensor_by_rank")
def reorder_lod_tensor_by_rank(x: WithLoD, rank_table: Tensor) -> Staged:
    return ranks.reorder_lod_tensor_by_rank(x, rank_table)


@operator("", "split_lod_tensor", gives="OutTrue OutFalse")
def split_lod_tensor(x: WithLoD, mask: Tensor, *, level: int = 0) -> Staged:
    return tuple(ranks.masked(x, each, level) for each in (mask, UNARY["logical_not"](mask)))


@operator("", "merge_lod_tensor merge_lod_tensor_infer", takes_unset=True)
def merge_lod_tensor(
    x: WithLoD, mask: Tensor, in_true: WithLoD = None, in_false: WithLoD = None, *, level: int = 0
) -> Staged:
    """The block of a side without rows has not run, so that side has no value."""
    if in_true is None or in_false is None:
        found = in_false if in_true is None else in_true
        if found is None:
            raise ValueError("neither block of an IfElse has run")
    else:
        found = ranks.merged(mask, in_true, in_false)
    return ranks.under_levels(found, x, level)
