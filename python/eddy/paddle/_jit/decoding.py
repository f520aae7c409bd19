"""dynamic_decode, which steps a decoder until its sequences end, and beam search as a decoder."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from eddy.paddle._base import dtypes, modes
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.modes import Mode, stageable
from eddy.paddle._base.pytrees import flatten, map_structure, pack_sequence_as
from eddy.paddle._jit.recurrent import by_rows
from eddy.paddle._jit.static import to_static
from eddy.paddle._ops import creation, shapes
from eddy.paddle._ops.attention import RULED_OUT, extend_beams, gather_tree, of_beams
from eddy.paddle._ops.dispatch import Input, Operand, Shape, op
from eddy.staging import INT, as_dtype, check, emit


class Decoder:
    tracks_own_finished = False  # its steps reorder the sequences, and so say which have ended

    def initialize(self, inits: Any) -> Any:
        """Return the first inputs, the first states, and which sequences have ended."""
        raise NotImplementedError(f"{type(self).__name__} has no initialize method")

    def step(self, time: Any, inputs: Any, states: Any, **kwargs: Any) -> Any:
        """Return the outputs, the next states, the next inputs, and which sequences have ended."""
        raise NotImplementedError(f"{type(self).__name__} has no step method")

    @stageable
    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> Any:
        return outputs, final_states


class OutputWrapper(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


class StateWrapper(NamedTuple):
    cell_states: Any
    log_probs: Any
    finished: Any
    lengths: Any


@op
def _for_each_beam(x: Input, width: int) -> Any:
    return xp.repeat(x[:, None], width, axis=1)


@op
def _in_beams(x: Input, width: int) -> Any:
    return emit("copy", xp.reshape(x, (x.shape[0] // width, width, *x.shape[1:])))


def _in_rows(x: Any) -> Any:
    return shapes.flatten(x, 0, 1)


@op
def _first_beams(state: Input, width: Shape, start_token: Operand) -> Any:
    """All beams are the same at first, so only one of them counts."""
    check(width > 0, ValueError, "beam_size must be positive, not {}", width)
    shape = state.shape[0], width
    totals = emit("select", xp.zeros(shape, dtype=INT) == xp.arange(width), 0.0, RULED_OUT)
    tokens = creation.filled(shape, start_token, INT)
    finished, lengths = xp.zeros(shape, dtype=bool), xp.zeros(shape, dtype=INT)
    return tokens, as_dtype(totals, dtypes.default_float()), finished, lengths


class BeamSearchDecoder(Decoder):
    """Its tensors start with the batch and the beams, which the cell sees as one axis."""

    OutputWrapper, StateWrapper = OutputWrapper, StateWrapper
    tracks_own_finished = True

    @stageable
    def __init__(
        self,
        cell: Any,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Any = None,
        output_fn: Any = None,
    ) -> None:
        self.cell, self.embedding_fn, self.output_fn = cell, embedding_fn, output_fn
        self.start_token, self.end_token, self.beam_size = start_token, end_token, beam_size

    @staticmethod
    def tile_beam_merge_with_batch(x: Any, beam_size: int) -> Any:
        return _in_rows(_for_each_beam(x, beam_size))

    @stageable
    def _embedded(self, tokens: Any) -> Any:
        return tokens if self.embedding_fn is None else self.embedding_fn(tokens)

    @stageable
    def initialize(self, initial_cell_states: Any) -> Any:
        width = self.beam_size
        tokens, *beams = _first_beams(flatten(initial_cell_states)[0], width, self.start_token)
        cell_states = map_structure(lambda x: _for_each_beam(x, width), initial_cell_states)
        states = StateWrapper(cell_states, *beams)
        return self._embedded(tokens), states, states.finished

    @stageable
    def step(self, time: Any, inputs: Any, states: Any, **kwargs: Any) -> Any:
        width = self.beam_size
        rows = map_structure(_in_rows, inputs), map_structure(_in_rows, states.cell_states)
        logits, cell_states = map_structure(
            lambda x: _in_beams(x, width), tuple(self.cell(*rows, **kwargs))
        )
        logits = logits if self.output_fn is None else self.output_fn(logits)
        best = extend_beams(logits, states.log_probs, states.finished, self.end_token)
        totals, tokens, parents = best
        cell_states, had_ended, lengths = map_structure(
            lambda x: of_beams(x, parents), (cell_states, states.finished, states.lengths)
        )
        finished = had_ended | (tokens == self.end_token)
        lengths = lengths + (~had_ended).astype("int64")
        states = StateWrapper(cell_states, totals, finished, lengths)
        return OutputWrapper(*best), states, self._embedded(tokens), finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> Any:
        return gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states


@stageable
def _stacked_fields(outputs: list[Any], count: int) -> tuple[Any, ...]:
    """It recurses, because all the lists that a loop makes in one place would have one type."""
    if not count:
        return ()
    last = shapes.stack([flatten(each)[count - 1] for each in outputs])
    return *_stacked_fields(outputs, count - 1), last


@stageable
def _steps(
    decoder: Any, inits: Any, last_step: Any, holds_ended: bool, kwargs: dict[str, Any]
) -> tuple[Any, Any, Any]:
    """Return the outputs of all steps, stacked, then the last states and the lengths."""
    inputs, states, finished = decoder.initialize(inits)
    if finished.all():
        raise ValueError("dynamic_decode: every sequence has ended before the first step")
    lengths, time, outputs = creation.zeros_like(finished, "int64"), 0, []
    while True:
        now = creation.full([1], time, "int64")
        output, new, inputs, ended = decoder.step(now, inputs, states, **kwargs)
        outputs.append(output)
        if decoder.tracks_own_finished:
            finished, lengths = ended, getattr(new, "lengths", lengths)
        else:
            finished = finished | ended
            lengths = lengths + (~finished).astype("int64")
            if holds_ended:
                new = map_structure(functools.partial(by_rows, finished), states, new)
        states, time = new, time + 1
        if finished.all() or (last_step is not None and time > last_step):
            break
    stacked = pack_sequence_as(output, _stacked_fields(outputs, len(flatten(output))))
    return *decoder.finalize(stacked, states, lengths), lengths


def dynamic_decode(
    decoder: Any,
    inits: Any = None,
    max_step_num: Any = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> Any:
    """`is_test` lets Paddle keep less for a gradient. eddy keeps nothing unless one is taken."""
    is_recorded = modes.mode_of(flatten([inits, kwargs])) is Mode.RECORD
    steps = to_static(_steps) if is_recorded else _steps
    outputs, states, lengths = steps(decoder, inits, max_step_num, impute_finished, kwargs)
    if not output_time_major:
        outputs = map_structure(lambda x: shapes.swapaxes(x, 0, 1), outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
