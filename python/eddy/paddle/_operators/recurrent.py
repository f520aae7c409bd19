"""The `rnn` operator: a stack of LSTM, GRU or plain cells, in one direction or both."""

from __future__ import annotations

from eddy.nn import cells
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._operators.table import Tensor, Tensors, operator
from eddy.paddle._ops import activations
from eddy.staging import Staged


def _step(mode: str, new: Staged, old: Staged, states: Staged) -> tuple[Staged, ...]:
    """`new` and `old` are what the input and the last state add to the gates."""
    size = states[0].shape[-1]

    def gates(total: Staged, count: int) -> list[Staged]:
        return [total[:, at * size : (at + 1) * size] for at in range(count)]

    if mode == "LSTM":
        enter, forget, candidate, leave = gates(new + old, 4)
        return tuple(cells.lstm(enter, forget, candidate, leave, states[1]))
    if mode == "GRU":
        a, b = gates(new, 3), gates(old, 3)
        return (cells.gru(a[0] + b[0], a[1] + b[1], lambda r: a[2] + r * b[2], states[0]),)
    return (activations.activated(new + old, mode.removeprefix("RNN_").lower()),)


def _one_way(
    mode: str, x: Tensor, firsts: Staged, weights: Staged, lengths: Tensor, back: bool
) -> Staged:
    w_x, w_h, b_x, b_h = weights
    inputs, w_h = x @ xp.transpose(w_x) + b_x, xp.ascontiguousarray(xp.transpose(w_h))
    outputs = xp.zeros((x.shape[0], *firsts[0].shape), x.dtype)

    def advance(row: Staged, *states: Staged) -> tuple[Staged, ...]:
        return _step(mode, row, states[0] @ w_h + b_h, states)

    return outputs, cells.run_sequence(advance, inputs, firsts, outputs, lengths, is_backward=back)


@operator(
    "rnn",
    gives="Out DropoutState State",
    ignores="input_size hidden_size seed",
    x="Input",
)
def rnn(
    x: Tensor,
    pre_state: Tensors,
    weight_list: Tensors,
    sequence_length: Tensor = None,
    dropout_state: Tensor = None,
    *,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    num_layers: int = 1,
    mode: str,
    is_test: bool = False,
) -> Staged:
    """The list has each cell's two matrices, and after all those each cell's two biases."""
    unsupported("rnn", dropout_prob=dropout_prob > 0 and num_layers > 1 and not is_test)
    ways, lasts = 1 + is_bidirec, []
    matrices, biases = weight_list[: 2 * ways * num_layers], weight_list[2 * ways * num_layers :]
    for depth in range(num_layers):
        outputs = []
        for at in range(depth * ways, (depth + 1) * ways):
            weights = *matrices[2 * at : 2 * at + 2], *(biases[2 * at : 2 * at + 2] or (0, 0))
            firsts = tuple(each[at] for each in pre_state)
            output, last = _one_way(mode, x, firsts, weights, sequence_length, at % ways == 1)
            outputs.append(output)
            lasts.append(last)
        x = xp.concatenate(outputs, axis=-1) if is_bidirec else outputs[0]
    return x, xp.zeros(0, "uint8"), [xp.stack(each) for each in zip(*lasts, strict=True)]
