"""Fluid's layers over sequences that make their own parameters, or check what a kernel cannot."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from eddy.paddle._base import modes, unique_name
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import BaseTensor
from eddy.paddle._fluid.networks import fc, known_size
from eddy.paddle._lod import beams, crf, recurrent, sequences
from eddy.paddle._nn.parameters import part_of
from eddy.paddle._ops.activations import activated
from eddy.paddle._ops.shapes import concat
from eddy.paddle._program.program import default_main_program


def _require_static(x: Any, user: str) -> None:
    if modes.mode_of([x]) is not Mode.RECORD:
        raise TypeError(f"{user} takes a Variable of a static program; only those have a LoD")


def lod_reset(x: Any, y: Any = None, target_lod: Any = None) -> Any:
    _require_static(x, "lod_reset")
    return sequences.lod_reset(x, y, target_lod)


def lod_append(x: Any, level: Any) -> Any:
    if x is None or not isinstance(level, (BaseTensor, Iterable)):
        raise ValueError("lod_append takes a tensor, and a level that is a list or a Variable")
    _require_static(x, "lod_append")
    if isinstance(level, BaseTensor):
        return sequences.lod_append(x, level)
    return sequences.lod_append(x, None, list(level))


def sequence_unpad(x: Any, length: Any, name: str | None = None) -> Any:
    _require_static(x, "sequence_unpad")
    return sequences.sequence_unpad(x, length)


def sequence_conv(
    input: Any,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: Any = None,
    param_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Any:
    """Fluid always pads, whatever `padding` says."""
    name, width = name or unique_name.generate("sequence_conv"), known_size(input, 1)
    filter = part_of(name, [filter_size * width, num_filters], input.dtype, param_attr)
    start = -(filter_size // 2) if padding_start is None else padding_start
    total = sequences.sequence_conv(input, filter, start, filter_size, filter_stride)
    bias = part_of(name, [num_filters], input.dtype, bias_attr, is_bias=True)
    return activated(total if bias is None else total + bias, act)


def sequence_conv_pool(
    input: Any,
    num_filters: int,
    filter_size: int,
    param_attr: Any = None,
    act: str | None = "sigmoid",
    pool_type: str = "max",
    bias_attr: Any = None,
) -> Any:
    settings = {"param_attr": param_attr, "bias_attr": bias_attr, "act": act}
    features = sequence_conv(input, num_filters, filter_size, **settings)
    return sequences.sequence_pool(features, pool_type)


def row_conv(
    input: Any, future_context_size: int, param_attr: Any = None, act: str | None = None
) -> Any:
    shape = [future_context_size + 1, known_size(input, -1)]
    filter = part_of(unique_name.generate("row_conv"), shape, input.dtype, param_attr)
    return activated(sequences.row_conv(input, filter), act)


def _lstm_bias(name: str, size: int, use_peepholes: bool, dtype: Any, attr: Any) -> Any:
    if attr is False:
        raise AssertionError("an LSTM needs its bias, so bias_attr cannot be False")
    return part_of(name, [1, (7 if use_peepholes else 4) * size], dtype, attr, is_bias=True)


def dynamic_lstm(
    input: Any,
    size: int,
    h_0: Any = None,
    c_0: Any = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    dtype: Any = "float32",
    name: str | None = None,
) -> Any:
    name, size = name or unique_name.generate("lstm"), size // 4
    weight = part_of(name, [size, 4 * size], dtype, param_attr)
    bias = _lstm_bias(name, size, use_peepholes, dtype, bias_attr)
    activations = gate_activation, cell_activation, candidate_activation
    return recurrent.lstm(input, weight, bias, h_0, c_0, use_peepholes, is_reverse, *activations)


def dynamic_lstmp(
    input: Any,
    size: int,
    proj_size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    proj_activation: str = "tanh",
    dtype: Any = "float32",
    name: str | None = None,
    h_0: Any = None,
    c_0: Any = None,
    cell_clip: float | None = None,
    proj_clip: float | None = None,
) -> Any:
    if min(cell_clip or 0, proj_clip or 0) < 0:
        raise AssertionError("cell_clip and proj_clip cannot be negative")
    name, size = name or unique_name.generate("lstmp"), size // 4
    weight = part_of(name, [proj_size, 4 * size], dtype, param_attr)
    projection = part_of(name, [size, proj_size], dtype, param_attr)
    bias = _lstm_bias(name, size, use_peepholes, dtype, bias_attr)
    settings = use_peepholes, is_reverse, gate_activation, cell_activation, candidate_activation
    projecting = projection, proj_activation, cell_clip, proj_clip
    return recurrent.lstm(input, weight, bias, h_0, c_0, *settings, *projecting)


def _gru_parameters(layer: str, input: Any, size: int, param_attr: Any, bias_attr: Any) -> Any:
    known_size(input, -1)
    name = unique_name.generate(layer)
    weight = part_of(name, [size, 3 * size], input.dtype, param_attr)
    return weight, part_of(name, [1, 3 * size], input.dtype, bias_attr, is_bias=True)


def dynamic_gru(
    input: Any,
    size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    candidate_activation: str = "tanh",
    h_0: Any = None,
    origin_mode: bool = False,
) -> Any:
    parameters = _gru_parameters("gru", input, size, param_attr, bias_attr)
    settings = is_reverse, gate_activation, candidate_activation, origin_mode
    return recurrent.gru(input, *parameters, h_0, *settings)


def gru_unit(
    input: Any,
    hidden: Any,
    size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    origin_mode: bool = False,
) -> Any:
    """Fluid ignores other activations here, so neither meaning of them would be safe."""
    unsupported(
        "gru_unit", activation=activation != "tanh", gate_activation=gate_activation != "sigmoid"
    )
    parameters = _gru_parameters("gru_unit", input, size // 3, param_attr, bias_attr)
    return recurrent.gru_unit(input, hidden, *parameters, origin_mode=origin_mode)


def lstm_unit(
    x_t: Any,
    hidden_t_prev: Any,
    cell_t_prev: Any,
    forget_bias: float = 0.0,
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Any:
    size = known_size(cell_t_prev, 1)
    if known_size(hidden_t_prev, 1) != size:
        raise ValueError("hidden_t_prev and cell_t_prev must have one shape")
    gates = fc(concat([x_t, hidden_t_prev], 1), 4 * size, 1, param_attr, bias_attr)
    return recurrent.lstm_unit(gates, cell_t_prev, forget_bias)


def linear_chain_crf(input: Any, label: Any, param_attr: Any = None, length: Any = None) -> Any:
    name, tags = unique_name.generate("linear_chain_crf"), known_size(input, -1)
    transition = part_of(name, [tags + 2, tags], input.dtype, param_attr)
    return crf.linear_chain_crf(input, transition, label, length)


def crf_decoding(input: Any, param_attr: Any, label: Any = None, length: Any = None) -> Any:
    _require_static(input, "crf_decoding")
    transition = default_main_program().global_block().var(param_attr.name)
    return crf.crf_decoding(input, transition, label, length)


def beam_search(
    pre_ids: Any,
    pre_scores: Any,
    ids: Any,
    scores: Any,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
    name: str | None = None,
    return_parent_idx: bool = False,
) -> Any:
    settings = beam_size, end_id, level, is_accumulated
    found = beams.beam_search(pre_ids, pre_scores, scores, *settings, ids)
    return found if return_parent_idx else found[:2]
