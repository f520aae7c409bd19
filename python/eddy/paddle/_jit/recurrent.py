"""Recurrent cells, and the layers that run them along a sequence."""

from __future__ import annotations

from typing import Any

from eddy.nn.cells import gru, lstm
from eddy.paddle._base import modes
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.modes import Mode, stageable
from eddy.paddle._jit.static import to_static
from eddy.paddle._nn.containers import LayerList
from eddy.paddle._nn.initializers import Constant, Uniform
from eddy.paddle._nn.layer import Layer
from eddy.paddle._nn.parameters import ParamAttr
from eddy.paddle._ops import random, shapes
from eddy.paddle._ops.activations import activated
from eddy.paddle._ops.creation import filled
from eddy.paddle._ops.dispatch import Input, op


def _gates(x: Any, weight: Any, bias: Any, count: int) -> list[Any]:
    total = x @ xp.transpose(weight)
    total = total if bias is None else total + bias
    width = weight.shape[0] // count
    return [total[..., at * width : (at + 1) * width] for at in range(count)]


@op
def _simple_step(
    x: Input, h: Input, w_x: Input, w_h: Input, b_x: Input = None, b_h: Input = None, *, act: str
) -> Any:
    return activated(_gates(x, w_x, b_x, 1)[0] + _gates(h, w_h, b_h, 1)[0], act)


@op
def _lstm_step(
    x: Input, h: Input, c: Input, w_x: Input, w_h: Input, b_x: Input = None, b_h: Input = None
) -> Any:
    pairs = zip(_gates(x, w_x, b_x, 4), _gates(h, w_h, b_h, 4), strict=True)
    enter, forget, candidate, leave = (a + b for a, b in pairs)
    return lstm(enter, forget, candidate, leave, c)


@op
def _gru_step(
    x: Input, h: Input, w_x: Input, w_h: Input, b_x: Input = None, b_h: Input = None
) -> Any:
    new, old = _gates(x, w_x, b_x, 3), _gates(h, w_h, b_h, 3)
    return gru(new[0] + old[0], new[1] + old[1], lambda reset: new[2] + reset * old[2], h)


@op
def _blank_state(x: Input, shape: Any, dtype: Any, value: float, batch_axis: int) -> Any:
    sizes = shape[1:] if shape[0] == -1 else shape
    return filled([x.shape[batch_axis], *sizes], value, dtype or x.dtype)


def _blank_states(x: Any, shape: Any, *settings: Any) -> Any:
    if isinstance(shape[0], (list, tuple)):
        return tuple(_blank_states(x, each, *settings) for each in shape)
    return _blank_state(x, shape, *settings)


@op
def _zero_at_padding(outputs: Input, lengths: Input, time_major: bool) -> Any:
    is_running = xp.arange(outputs.shape[0 if time_major else 1])[:, None] < lengths
    return xp.where((is_running if time_major else xp.transpose(is_running))[..., None], outputs, 0)


@op
def by_rows(mask: Input, chosen: Input, other: Input) -> Any:
    return xp.where(mask[(..., *[None] * (chosen.ndim - mask.ndim))], chosen, other)


class RNNCellBase(Layer):
    @stageable
    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        if isinstance(shape, int):  # batch_dim_idx used to have this position
            shape, batch_dim_idx = None, shape
        if shape is None:
            shape = self.state_shape if hasattr(self, "state_shape") else (self.hidden_size,)  # type: ignore[attr-defined]
        return _blank_states(batch_ref, shape, dtype, init_value, batch_dim_idx)


class _Cell(RNNCellBase):
    gate_count = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size = input_size, hidden_size
        rows = self.gate_count * hidden_size
        self.weight_ih = self._part([rows, input_size], weight_ih_attr)
        self.weight_hh = self._part([rows, hidden_size], weight_hh_attr)
        self.bias_ih = self._part([rows], bias_ih_attr)
        self.bias_hh = self._part([rows], bias_hh_attr)

    def _part(self, shape: list[int], attr: Any) -> Any:
        is_bias, bound = len(shape) == 1, self.hidden_size**-0.5
        if attr is False:  # it is there all the same, but does not learn
            attr = ParamAttr(initializer=Constant(0.0 if is_bias else 1.0), trainable=False)
        return self.create_parameter(shape, attr, None, is_bias, Uniform(-bound, bound))

    @stageable
    def _weights(self) -> tuple[Any, ...]:
        return self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh


class SimpleRNNCell(_Cell):
    def __init__(
        self, input_size: int, hidden_size: int, activation: str = "tanh", *args: Any, **kwargs: Any
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"the activation is 'tanh' or 'relu', not {activation!r}")
        super().__init__(input_size, hidden_size, *args, **kwargs)
        self.activation = activation

    def forward(self, inputs: Any, states: Any = None) -> Any:
        h = self.get_initial_states(inputs) if states is None else states
        h = _simple_step(inputs, h, *self._weights(), act=self.activation)
        return h, h


class GRUCell(_Cell):
    gate_count = 3

    def forward(self, inputs: Any, states: Any = None) -> Any:
        h = self.get_initial_states(inputs) if states is None else states
        h = _gru_step(inputs, h, *self._weights())
        return h, h


class LSTMCell(_Cell):
    gate_count = 4

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.state_shape = (self.hidden_size,), (self.hidden_size,)

    def forward(self, inputs: Any, states: Any = None) -> Any:
        h, c = self.get_initial_states(inputs) if states is None else states
        h, c = _lstm_step(inputs, h, c, *self._weights())
        return h, (h, c)


def _held_where_ended(is_running: Any, new: Any, old: Any) -> Any:
    if isinstance(new, (tuple, list)):
        return tuple(_held_where_ended(is_running, *pair) for pair in zip(new, old, strict=True))
    return by_rows(is_running, new, old)


class _Walker(Layer):
    """Runs cells along a sequence, of which the steps are rows if `time_major` is set."""

    time_major: bool

    @stageable
    def _one_way(self, cell: Any, inputs: Any, states: Any, lengths: Any, back: bool) -> Any:
        is_recorded = modes.mode_of([inputs]) is Mode.RECORD
        walk = to_static(self._walk) if is_recorded else self._walk
        return walk(cell, inputs, states, lengths, back)

    @stageable
    def _both_ways(self, cells: Any, inputs: Any, states: Any, lengths: Any) -> Any:
        first, second = (None, None) if states is None else states
        ahead, first = self._one_way(cells.cell_fw, inputs, first, lengths, False)
        back, second = self._one_way(cells.cell_bw, inputs, second, lengths, True)
        return shapes.concat([ahead, back], -1), (first, second)

    @stageable
    def _walk(self, cell: Any, inputs: Any, states: Any, lengths: Any, back: bool) -> Any:
        axis = 0 if self.time_major else 1
        if states is None:
            states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1 - axis)
        states = tuple(states) if isinstance(states, list) else states
        steps, outputs = inputs.shape[axis], []
        for step in range(steps):
            at = steps - 1 - step if back else step
            output, new = cell(inputs[at] if self.time_major else inputs[:, at], states)
            states = new if lengths is None else _held_where_ended(lengths > at, new, states)
            outputs.append(output)
        stacked = shapes.stack(outputs, axis)
        return (shapes.flip(stacked, axis) if back else stacked), states


class RNN(_Walker):
    def __init__(self, cell: Any, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(self, inputs: Any, initial_states: Any = None, sequence_length: Any = None) -> Any:
        return self._one_way(self.cell, inputs, initial_states, sequence_length, self.is_reverse)


class BiRNN(_Walker):
    def __init__(self, cell_fw: Any, cell_bw: Any, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(self, inputs: Any, initial_states: Any = None, sequence_length: Any = None) -> Any:
        return self._both_ways(self, inputs, initial_states, sequence_length)


def _state_at(states: Any, index: int) -> Any:
    if isinstance(states, (tuple, list)):
        return tuple(part[index] for part in states)
    return None if states is None else states[index]


def _stacked(states: tuple[Any, ...]) -> Any:
    if isinstance(states[0], tuple):
        return tuple(shapes.stack(parts) for parts in zip(*states, strict=True))
    return shapes.stack(states)


class _Stack(LayerList, _Walker):
    cell_class: type[_Cell]

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        **cell_arguments: Any,
    ) -> None:
        super().__init__()
        if direction not in ("forward", "bidirect", "bidirectional"):
            raise ValueError(f"the direction is 'forward' or 'bidirectional', not {direction!r}")
        self.num_directions, self.dropout = 1 if direction == "forward" else 2, dropout
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.time_major = time_major
        for depth in range(num_layers):
            size = hidden_size * self.num_directions if depth else input_size
            suffixes = ["", "_reverse"][: self.num_directions]
            cells = [self.cell_class(size, hidden_size, **cell_arguments) for _ in suffixes]
            walk: Any = BiRNN if cells[1:] else RNN
            self.append(walk(*cells, time_major=time_major))
            for cell, suffix in zip(cells, suffixes, strict=True):
                for name, parameter in cell.named_parameters():
                    self.add_parameter(f"{name}_l{depth}{suffix}", parameter)

    def forward(self, inputs: Any, initial_states: Any = None, sequence_length: Any = None) -> Any:
        finals: tuple[Any, ...] = ()
        for depth, layer in enumerate(self._members.values()):
            if depth:
                inputs = random.dropout(inputs, self.dropout, training=self.training)
            first = _state_at(initial_states, depth * self.num_directions)
            if self.num_directions == 2:
                first = first, _state_at(initial_states, 2 * depth + 1)
                inputs, last = self._both_ways(layer, inputs, first, sequence_length)
                finals += last
            else:
                inputs, last = self._one_way(layer.cell, inputs, first, sequence_length, False)
                finals += (last,)
        if sequence_length is not None:
            inputs = _zero_at_padding(inputs, sequence_length, self.time_major)
        return inputs, _stacked(finals)


class SimpleRNN(_Stack):
    cell_class = SimpleRNNCell


class GRU(_Stack):
    cell_class = GRUCell


class LSTM(_Stack):
    cell_class = LSTMCell
