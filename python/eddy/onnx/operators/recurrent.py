"""RNN, GRU and LSTM. The inputs of all steps are multiplied at once, before the loop."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import eddy.numpy as enp
from eddy.numpy.arguments import require
from eddy.numpy.shapes import expanded, reshaped
from eddy.onnx.operators import elementwise
from eddy.onnx.operators.folding import prepared
from eddy.onnx.operators.table import OPERATORS, Array, Value, one_of, operator
from eddy.staging import Variable, emit, loop

Activation = Callable[[Any], Any]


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
    clipped: Activation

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
                lambda z: z if clip is None else elementwise.clip(z, -clip, clip),
            )
        )
        zeros = enp.zeros((batch, size), x.dtype)
        state = Variable(tuple(zeros if first is None else first[index] for first in firsts))

        def trip(count: Any) -> None:
            time = steps - 1 - count if backward[index] else count
            after = shown = advance(inputs[time], *state.value)
            if lengths is not None:
                going = expanded(time < lengths, 1)
                after = tuple(map(functools.partial(emit, "select", going), after, state.value))
                shown = (emit("select", going, after[0], 0),)
            if outputs[0]:
                history[time, index] = shown[0]
            state.set(after)

        if isinstance(steps, int) and steps == 1:
            trip(0)
        else:
            loop(trip, count=steps)
        if lengths is None:
            return tuple(state.value)
        return tuple(emit("select", expanded(lengths > 0, 1), last, 0) for last in state.value)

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
        matrix, (f,) = cell.recurrence(0, 1), cell.activations
        return lambda z, h: (f(cell.clipped(z + emit("matmul", h, matrix) + cell.bias)),)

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
        gating, proposing, (f, g) = cell.recurrence(0, 2), cell.recurrence(2, 3), cell.activations
        bias = cell.gates(cell.bias)

        def advance(inputs: Any, h: Any) -> tuple[Any, ...]:
            given, fed_back = cell.gates(inputs), cell.gates(emit("matmul", h, gating))
            update, reset = (f(cell.clipped(given(i) + fed_back(i) + bias(i))) for i in range(2))
            if linear_before_reset:
                memory = reset * (emit("matmul", h, proposing) + bias(2))
            else:
                memory = emit("matmul", reset * h, proposing) + bias(2)
            return ((1 - update) * g(cell.clipped(given(2) + memory)) + update * h,)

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
        matrix, (f, g, squash) = cell.recurrence(0, 4), cell.activations

        def advance(inputs: Any, h: Any, c: Any) -> tuple[Any, ...]:
            sums = cell.gates(inputs + emit("matmul", h, matrix) + cell.bias)

            def gate(number: int, seen: Any) -> Any:
                if peepholes is None:
                    return f(cell.clipped(sums(number)))
                peephole = cell.gates(peepholes[cell.direction])(number)
                return f(cell.clipped(sums(number) + peephole * seen))

            enters = gate(0, c)
            c = (1 - enters if input_forget else gate(2, c)) * c + enters * g(cell.clipped(sums(3)))
            return gate(1, c) * squash(c), c

        return advance

    inputs, defaults = (x, weights, recurrence, biases, lengths), ["Sigmoid", "Tanh", "Tanh"]
    return _layer(step, defaults, *inputs, [first, first_cell], outputs=outputs, **options)
