"""RNN, GRU and LSTM. The inputs of all steps are multiplied at once, before the loop."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import eddy.numpy as enp
from eddy.nn import cells
from eddy.nn.cells import Activation
from eddy.numpy.arguments import require
from eddy.numpy.shapes import expanded, reshaped
from eddy.onnx.operators import elementwise
from eddy.onnx.operators.folding import prepared
from eddy.onnx.operators.table import OPERATORS, Array, Value, one_of, operator
from eddy.staging import emit


def _affine(x: Any, *, alpha: float = 1.0, beta: float = 0.0) -> Any:
    return alpha * x + beta


def _scaled_tanh(x: Any, *, alpha: float = 1.0, beta: float = 1.0) -> Any:
    return alpha * emit("tanh", beta * x)


_STANDARD = [
    "Relu",
    "Tanh",
    "Sigmoid",
    "LeakyRelu",
    "ThresholdedRelu",
    "HardSigmoid",
    "Elu",
    "Softsign",
    "Softplus",
]
_ACTIVATIONS: dict[str, Callable[..., Any]] = {"affine": _affine, "scaledtanh": _scaled_tanh}
_ACTIVATIONS |= {name.lower(): OPERATORS[name].function for name in _STANDARD}


def _activation(name: str, given: dict[str, Iterator[float]]) -> Activation:
    """The lists of parameters hold values only for the functions that take them."""
    function = _ACTIVATIONS[one_of("an activation", name.lower(), *_ACTIVATIONS)]
    taken = {
        key: next(given[key], None)
        for key in given
        if key in inspect.signature(function).parameters
    }
    return functools.partial(function, **{k: v for k, v in taken.items() if v is not None})


class Cell(NamedTuple):
    """One direction of a layer."""

    direction: int
    size: Any
    recurrence: Callable[[int, int], Any]  # the matrix of the gates from one up to another
    bias: Any  # of the recurrence
    activations: list[Activation]
    clip: float | None

    def clipping(self, number: int) -> Activation:
        function, clip = self.activations[number], self.clip
        return function if clip is None else lambda z: function(elementwise.clip(z, -clip, clip))

    def gates(self, x: Any) -> Callable[[int], Any]:
        return lambda gate: x[..., gate * self.size : (gate + 1) * self.size]


Step = Callable[[Cell], Callable[..., tuple[Any, ...]]]


def _layer(
    step: Step,
    defaults: list[str],
    x: Any,
    weights: Any,
    recurrence: Any,
    biases: Any,
    lengths: Any,
    firsts: list[Any],
    *,
    outputs: list[str],
    activations: list[str] | None = None,
    activation_alpha: Any = (),
    activation_beta: Any = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
) -> tuple[Any, ...]:
    ranks = {len(each.shape) for each in (x, weights, recurrence, *firsts) if each is not None}
    require(ranks == {3}, ValueError, "the input, the weights and the states need three axes")
    backwards = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
    backward = backwards[one_of("direction", direction, *backwards)]
    given = {"alpha": iter(activation_alpha), "beta": iter(activation_beta)}
    functions = [_activation(name, given) for name in activations or defaults * len(backward)]
    require(len(functions) >= len(defaults) * len(backward), ValueError, "too few activations")
    if layout:
        x, *firsts = (None if each is None else enp.swapaxes(each, 0, 1) for each in (x, *firsts))
    (steps, batch, features), (_, width, size) = x.shape, recurrence.shape
    require(not hidden_size or size == hidden_size, ValueError, "the weights have {} units", size)
    history = enp.zeros((steps, len(backward), batch, size), x.dtype)

    def run(index: int) -> tuple[Any, ...]:
        inputs = reshaped(x, steps * batch, features)
        inputs = emit("matmul", inputs, prepared(lambda w: enp.transpose(w[index]), weights))
        inputs = inputs if biases is None else inputs + biases[index, :width]
        inputs = reshaped(inputs, steps, batch, width)
        advance = step(
            Cell(
                index,
                size,
                lambda a, b: prepared(
                    lambda r: enp.transpose(r[index, a * size : b * size]), recurrence
                ),
                enp.zeros(width, x.dtype) if biases is None else biases[index, width:],
                functions[index * len(defaults) :][: len(defaults)],
                clip,
            )
        )
        zeros = enp.zeros((batch, size), x.dtype)
        state = tuple(zeros if first is None else first[index] for first in firsts)
        shown = history[:, index] if outputs[0] else None
        state = cells.run_sequence(
            advance, inputs, state, shown, lengths, is_backward=backward[index]
        )
        if lengths is None:
            return state
        return tuple(emit("select", expanded(lengths > 0, 1), last, 0) for last in state)

    lasts = zip(*map(run, range(len(backward))), strict=True)
    states = [enp.stack(last, layout) for last in lasts]
    return enp.moveaxis(history, 2, 0) if layout else history, *states


@operator("RNN", folds=False)
def rnn(
    x: Array,
    weights: Value,
    recurrence: Value,
    biases: Array = None,
    lengths: Array = None,
    first: Array = None,
    *,
    outputs: list[str],
    **options: Any,
) -> Any:
    def step(cell: Cell) -> Any:
        matrix, f = cell.recurrence(0, 1), cell.clipping(0)
        return lambda z, h: (f(z + emit("matmul", h, matrix) + cell.bias),)

    inputs = x, weights, recurrence, biases, lengths
    return _layer(step, ["Tanh"], *inputs, [first], outputs=outputs, **options)


@operator("GRU", folds=False)
def gru(
    x: Array,
    weights: Value,
    recurrence: Value,
    biases: Array = None,
    lengths: Array = None,
    first: Array = None,
    *,
    linear_before_reset: int = 0,
    outputs: list[str],
    **options: Any,
) -> Any:
    def step(cell: Cell) -> Any:
        gating, proposing = cell.recurrence(0, 2), cell.recurrence(2, 3)
        f, g = map(cell.clipping, range(2))
        bias = cell.gates(cell.bias)

        def advance(inputs: Any, h: Any) -> tuple[Any, ...]:
            given, fed_back = cell.gates(inputs), cell.gates(emit("matmul", h, gating))
            keep, reset = (given(i) + fed_back(i) + bias(i) for i in range(2))

            def candidate(gate: Any) -> Any:
                if linear_before_reset:
                    return given(2) + gate * (emit("matmul", h, proposing) + bias(2))
                return given(2) + (emit("matmul", gate * h, proposing) + bias(2))

            return (cells.gru(reset, keep, candidate, h, gate=f, propose=g),)

        return advance

    inputs = x, weights, recurrence, biases, lengths
    return _layer(step, ["Sigmoid", "Tanh"], *inputs, [first], outputs=outputs, **options)


@operator("LSTM", folds=False)
def lstm(
    x: Array,
    weights: Value,
    recurrence: Value,
    biases: Array = None,
    lengths: Array = None,
    first: Array = None,
    first_cell: Array = None,
    peepholes: Array = None,
    *,
    input_forget: int = 0,
    outputs: list[str],
    **options: Any,
) -> Any:
    def step(cell: Cell) -> Any:
        matrix, seen = cell.recurrence(0, 4), None
        if peepholes is not None:
            seen = list(map(cell.gates(peepholes[cell.direction]), (0, 2, 1)))

        def advance(inputs: Any, h: Any, c: Any) -> tuple[Any, ...]:
            sums = cell.gates(inputs + emit("matmul", h, matrix) + cell.bias)
            return cells.lstm(
                sums(0),
                None if input_forget else sums(2),
                sums(3),
                sums(1),
                c,
                gate=cell.clipping(0),
                propose=cell.clipping(1),
                squash=cell.activations[2],
                peepholes=seen,
            )

        return advance

    inputs, defaults = (x, weights, recurrence, biases, lengths), ["Sigmoid", "Tanh", "Tanh"]
    return _layer(step, defaults, *inputs, [first, first_cell], outputs=outputs, **options)
