"""Staging of library code, which reads nothing from the user's objects and so needs no guards."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from eddy import _core
from eddy.staging import (
    NUMBER_TYPES,
    Capture,
    Memory,
    Restart,
    Stage,
    current,
    room_for_staging,
    wrap,
)

T = TypeVar("T")
Where = tuple[str, int]


class NeedsSizes(BaseException):
    """Staging needs an input's size, or a number among the inputs, as a constant."""


class _Inputs(Capture):
    def pin(self, sources: Sequence[_core.Value]) -> None:
        if sources:
            raise NeedsSizes


def staged(build: Callable[[], T], where: Where) -> T:
    """Call `build` within a new stage, as often as it takes."""
    memory = Memory()
    while True:
        stage = Stage(memory)
        stage.capture = _Inputs(stage)
        stage.root, stage.definition = sys._getframe(), where
        try:
            with room_for_staging(), stage.active():
                return build()
        except Restart:
            continue


def array_parameter(dtype: np.dtype[Any], sizes: Sequence[int], name: str | None = None) -> Any:
    type = _core.Type(_core.ARRAY, dtype, len(sizes), 0)
    return wrap(current().builder.parameter(type, name, sizes))


def number_parameter(cls: type) -> Any:
    return wrap(current().builder.parameter(NUMBER_TYPES[cls]))
