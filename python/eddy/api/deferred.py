"""A call that can be made again later, on copies of all that it would have read now."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds

from eddy.api.jit import Jitted, without_frames
from eddy.errors import TranslationError
from eddy.staging.core.standins import leaves
from eddy.staging.core.types import Real
from eddy.staging.outer.guards import Read


class DeferredCall:
    """Its runs change nothing outside. Each gets a new value for the last argument, an array."""

    def __init__(self, function: Jitted, *arguments: Real) -> None:
        try:
            staged, self._execute, values = function.look_up(arguments) or function.compile(
                arguments
            )
        except TranslationError as error:
            raise without_frames(error) from None
        with staged.loans(values):
            self._values = _with_copies(values, staged.inputs)
        roots = [
            (step.read, step.key) if step.read == Read.ARGUMENT else None for step in staged.steps
        ]
        self._last = roots.index((Read.ARGUMENT, len(arguments) - 1))
        unlent = [
            step._replace(key=None) if step.read == Read.UNWRAP else step for step in staged.steps
        ]
        self._staged = dataclasses.replace(
            staged, steps=unlent, writes=(), commit_log=None, objects=(), compared=()
        )

    def __call__(self, last: Real) -> Real:
        values = _with_copies(self._values, self._staged.inputs)
        values[self._last] = last
        return self._staged.run(self._execute, values)


def _with_copies(values: list[Real], inputs: Sequence[int]) -> list[Real]:
    given = [values[step] for step in inputs]
    arrays = [leaf for leaf in leaves(given) if isinstance(leaf, np.ndarray) and leaf.size]
    copies = dict(zip(inputs, copy.deepcopy(given, _laid_out_alike(arrays)), strict=True))
    return [copies.get(step, value) for step, value in enumerate(values)]


def _laid_out_alike(arrays: Sequence[Real]) -> dict[int, Real]:
    """Return copies, by id, that have the strides of their arrays and overlap as those do."""
    groups: list[list[Real]] = []  # the first and last address, and the arrays between them
    for array in sorted(arrays, key=byte_bounds):
        low, high = byte_bounds(array)
        if not groups or low >= groups[-1][1]:
            groups.append([low, high])
        groups[-1][1] = max(groups[-1][1], high)
        groups[-1].append(array)
    copies = {}
    for low, high, *members in groups:
        memory = np.empty(high - low, np.uint8)
        for array in members:
            made = np.ndarray(
                array.shape, array.dtype, memory, array.ctypes.data - low, array.strides
            )
            made[...] = array
            made.flags.writeable = array.flags.writeable
            copies[id(array)] = made
    return copies
