"""Recurrent cells, on the sums that their gates get, and the loop that runs one along a sequence.
Libraries differ in how they order and name the gates, so each splits its own sums."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from eddy.nn.activations import sigmoid, tanh
from eddy.numpy.shapes import expanded
from eddy.staging import Staged, Variable, emit, loop

Activation = Callable[[Staged], Staged]
State = tuple[Staged, ...]  # the output first


def lstm(
    enter: Staged,
    forget: Staged,
    candidate: Staged,
    leave: Staged,
    c: Staged,
    *,
    gate: Activation = sigmoid,
    propose: Activation = tanh,
    squash: Activation = tanh,
    peepholes: Sequence[Staged] | None = None,
    clip: Activation = lambda c: c,
) -> State:
    """Return the output and the new cell. Without `forget`, it forgets as much as enters.
    The peepholes are those of `enter`, `forget` and `leave`."""

    def opened(number: int, total: Staged, seen: Staged) -> Staged:
        return gate(total if peepholes is None else total + peepholes[number] * seen)

    enters = opened(0, enter, c)
    c = (1 - enters if forget is None else opened(1, forget, c)) * c + enters * propose(candidate)
    c = clip(c)
    return opened(2, leave, c) * squash(c), c


def gru(
    reset: Staged,
    keep: Staged,
    candidate: Callable[[Staged], Staged],
    h: Staged,
    *,
    gate: Activation = sigmoid,
    propose: Activation = tanh,
) -> Staged:
    """`candidate` gives its sum for a reset gate, which may act before or after the product."""
    kept = gate(keep)
    return (1 - kept) * propose(candidate(gate(reset))) + kept * h


def run_sequence(
    advance: Callable[..., State],
    inputs: Staged,
    first: State,
    history: Staged = None,
    lengths: Staged = None,
    *,
    is_backward: bool = False,
) -> State:
    """Call `advance(inputs[time], *state)` for each time, and return the last state. Each output is
    stored in `history[time]`. Past its length, a sample keeps its state and puts out zeros."""
    steps, state = inputs.size_of(0), Variable(first)

    def trip(count: Staged) -> None:
        time = steps - 1 - count if is_backward else count
        after = advance(inputs[time], *state.value)
        shown = after[0]
        if lengths is not None:
            going = expanded(time < lengths, 1)
            after = tuple(map(functools.partial(emit, "select", going), after, state.value))
            shown = emit("select", going, shown, 0)
        if history is not None:
            history[time] = shown
        state.set(after)

    if isinstance(steps, int) and steps == 1:
        trip(0)
    else:
        loop(trip, count=steps)
    return tuple(state.value)
