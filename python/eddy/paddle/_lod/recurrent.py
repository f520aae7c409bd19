"""Fluid's LSTM and GRU. Their inputs are the gates' sums already, and their layouts are Fluid's."""

from __future__ import annotations

import functools
from typing import Any

from eddy.nn import cells
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import Ragged
from eddy.paddle._lod.offsets import checked_lod, count_of, require_count, scan
from eddy.paddle._ops.activations import activated
from eddy.paddle._ops.dispatch import Input, WithLoD, op
from eddy.staging import Staged

_ACTIVATIONS = ("sigmoid", "tanh", "relu", "identity")


def _activation(name: str) -> cells.Activation:
    if name not in _ACTIVATIONS:
        raise ValueError(f"an activation is one of {', '.join(_ACTIVATIONS)}, not {name!r}")
    return functools.partial(activated, name=None if name == "identity" else name)


def _columns(x: Staged, size: Any, count: int) -> list[Staged]:
    return [x[:, at * size : (at + 1) * size] for at in range(count)]


def _check_width(x: Staged, width: Any, user: str) -> None:
    if x.ndim != 2:
        raise ValueError(f"{user} takes a matrix, not {x.ndim} axes")
    require_count(x.size_of(1), width, f"{user} has an input of {{}} columns, but needs {{}}")


def _first_state(given: Staged, x: Ragged, size: Any, user: str) -> Staged:
    if given is None:
        return xp.zeros((count_of(x), size), x.data.dtype)
    _check_width(given, size, user)
    require_count(given.size_of(0), count_of(x), f"{user} has {{}} first states for {{}} sequences")
    return given


def _gru_weights(weight: Staged) -> tuple[Staged, Staged]:
    """The gates' matrix and the candidate's follow one another in memory, whatever the shape."""
    size, flat = weight.size_of(0), xp.ravel(weight)
    gates, candidate = flat[: 2 * size * size], flat[2 * size * size :]
    return xp.reshape(gates, (size, 2 * size)), xp.reshape(candidate, (size, size))


def _gru_step(
    x: Staged,
    h: Staged,
    weights: tuple[Staged, Staged],
    gate: str,
    activation: str,
    origin_mode: bool,
) -> tuple[Staged, Staged, Staged, Staged]:
    size = weights[1].size_of(0)
    gates = _activation(gate)(x[:, : 2 * size] + h @ weights[0])
    update, reset = _columns(gates, size, 2)
    kept = reset * h
    candidate = _activation(activation)(x[:, 2 * size :] + kept @ weights[1])
    start, end = (candidate, h) if origin_mode else (h, candidate)
    return start + update * (end - start), kept, gates, candidate


@op
def gru_unit(
    x: Input,
    h: Input,
    weight: Input,
    bias: Input = None,
    gate_activation: str = "sigmoid",
    activation: str = "tanh",
    origin_mode: bool = False,
) -> Any:
    """Return the next state, the last one after its reset, and the gates with the candidate."""
    _check_width(x, weight.size_of(1), "gru_unit")
    settings = gate_activation, activation, origin_mode
    h, kept, *gates = _gru_step(x if bias is None else x + bias, h, _gru_weights(weight), *settings)
    return h, kept, xp.concatenate(gates, axis=1)


@op
def gru(
    x: WithLoD,
    weight: Input,
    bias: Input = None,
    h_0: Input = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    activation: str = "tanh",
    origin_mode: bool = False,
) -> Any:
    (offsets,) = checked_lod(x, "dynamic_gru", 1, 1)
    _check_width(x.data, weight.size_of(1), "dynamic_gru")
    weights, first = _gru_weights(weight), _first_state(h_0, x, weight.size_of(0), "dynamic_gru")

    def step(rows: Staged, h: Staged) -> tuple[Staged, ...]:
        return _gru_step(rows, h, weights, gate_activation, activation, origin_mode)[:1]

    inputs = [x.data if bias is None else x.data + bias]
    return Ragged(scan(step, offsets, inputs, [first], is_reverse)[0], x.lod)


@op
def lstm_unit(x: Input, c: Input, forget_bias: float = 0.0) -> Any:
    """Return the next hidden state and cell."""
    _check_width(x, 4 * c.size_of(1), "lstm_unit")
    enter, forget, leave, candidate = _columns(x, c.size_of(1), 4)
    return cells.lstm(enter, forget + forget_bias, candidate, leave, c)


def _clipped(x: Staged, bound: float | None) -> Staged:
    return xp.clip(x, -bound, bound) if bound else x


@op
def lstm(
    x: WithLoD,
    weight: Input,
    bias: Input,
    h_0: Input = None,
    c_0: Input = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    projection: Input = None,
    proj_activation: str = "tanh",
    cell_clip: float | None = None,
    proj_clip: float | None = None,
) -> Any:
    """Return the hidden states, projected if there is a projection, and the cells."""
    (offsets,) = checked_lod(x, "dynamic_lstm", 1, 1)
    # Fluid applies the cell's activation in place of another, so neither meaning would be safe.
    is_other = projection is not None and proj_activation not in ("identity", cell_activation)
    unsupported("dynamic_lstmp", proj_activation=is_other)
    size = weight.size_of(1) // 4
    _check_width(x.data, 4 * size, "dynamic_lstm")
    cell = functools.partial(
        cells.lstm,
        gate=_activation(gate_activation),
        propose=_activation(candidate_activation),
        squash=_activation(cell_activation),
        peepholes=_columns(bias, size, 7)[4:] if use_peepholes else None,
        clip=lambda c: _clipped(c, cell_clip),
    )

    def step(rows: Staged, h: Staged, c: Staged) -> tuple[Staged, ...]:
        candidate, enter, forget, leave = _columns(rows + h @ weight, size, 4)
        h, c = cell(enter, forget, candidate, leave, c)
        if projection is not None:
            h = _clipped(_activation(proj_activation)(h @ projection), proj_clip)
        return h, c

    firsts = [
        _first_state(given, x, width, "dynamic_lstm")
        for given, width in ((h_0, weight.size_of(0)), (c_0, size))
    ]
    states = scan(step, offsets, [x.data + bias[:, : 4 * size]], firsts, is_reverse)
    return tuple(Ragged(each, x.lod) for each in states)
