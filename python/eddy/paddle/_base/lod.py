"""LoD tensors: the rows of many sequences in one array, and offsets that say where each starts.

A LoD ("level of detail") is a vector of offsets for each level of nesting. The last level counts
rows, and each other level counts the sequences of the next.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from eddy.paddle._base import dtypes
from eddy.paddle._base.compiling import array_parameter
from eddy.paddle._base.errors import EnforceNotMet, Partial
from eddy.paddle._base.tensors import NDArray
from eddy.staging import INT, Composite, Staged, each


def _checked(lod: Iterable[Iterable[int]]) -> tuple[NDArray, ...]:
    levels = [list(map(operator.index, level)) for level in lod]
    for level, finer in itertools.zip_longest(levels, levels[1:]):
        if len(level) < 2 or level[0] or level != sorted(level):
            raise EnforceNotMet(f"a level of a LoD has offsets that rise from 0, unlike {level}")
        if finer is not None and level[-1] != len(finer) - 1:
            raise EnforceNotMet(
                f"a level of the LoD holds {level[-1]} sequences, but the next has {len(finer) - 1}"
            )
    return tuple(np.array(level, INT) for level in levels)


class LoDTensor(Partial):
    """A value that is fed, fetched or kept in a scope, where it also serves as its variable."""

    def __init__(self, array: NDArray | None = None, offsets: Sequence[NDArray] = ()) -> None:
        self.array, self.offsets = array, tuple(offsets)

    def get_tensor(self) -> LoDTensor:
        return self

    def set(self, array: Any, place: Any = None) -> None:
        self.array = np.array(array)

    def shape(self) -> list[int]:
        return [0] if self.array is None else list(self.array.shape)

    def lod(self) -> list[list[int]]:
        return [level.tolist() for level in self.offsets]

    def set_lod(self, lod: Iterable[Iterable[int]]) -> None:
        offsets, rows = _checked(lod), sum(self.shape()[:1])
        if offsets and rows and offsets[-1][-1] != rows:
            raise EnforceNotMet(f"the LoD has {offsets[-1][-1]} rows, but the tensor has {rows}")
        self.offsets = offsets

    def recursive_sequence_lengths(self) -> list[list[int]]:
        return [np.diff(level).tolist() for level in self.offsets]

    def set_recursive_sequence_lengths(
        self, recursive_sequence_lengths: Iterable[Iterable[int]]
    ) -> None:
        self.set_lod([0, *itertools.accumulate(level)] for level in recursive_sequence_lengths)

    def has_valid_recursive_sequence_lengths(self) -> bool:
        return not self.offsets or self.shape()[:1] == [self.offsets[-1][-1]]

    def _dtype(self) -> dtypes.DataType:
        return dtypes.from_numpy(np.asarray(self).dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.array(() if self.array is None else self.array, dtype)

    def __repr__(self) -> str:
        return f"LoDTensor(lod={self.lod()},\n{np.asarray(self)})"


class Ragged(Composite):
    """A staged tensor that has a LoD. One without is a bare Array."""

    python_type = LoDTensor

    def __init__(self, data: Staged, lod: Sequence[Staged]) -> None:
        self.data, self.lod = data, tuple(lod)

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        key = self.data.dtype.name, self.data.ndim, len(self.lod)  # other types stay apart
        return key, (self.data, *self.lod)

    @classmethod
    def from_parts(cls, key: Hashable, parts: Sequence[Any]) -> Ragged:
        return cls(parts[0], parts[1:])

    @classmethod
    def concrete(cls, key: Hashable, parts: Sequence[NDArray]) -> LoDTensor:
        return LoDTensor(parts[0], parts[1:])


def data_of(value: Any) -> Any:
    return value.data if isinstance(value, Ragged) else value


def lod_of(value: Any) -> tuple[Staged, ...]:
    return value.lod if isinstance(value, Ragged) else ()


def with_lod(data: Staged, lod: Sequence[Staged]) -> Staged:
    return Ragged(data, lod) if lod else data


def on_data(change: Callable[[Any], Any], value: Any) -> Any:
    """Change a value that may have a LoD, or each alternative of a choice, and keep the LoD."""
    return each(value, lambda one: with_lod(change(data_of(one)), lod_of(one)))


def offsets_name(name: str, level: int) -> str:
    return f"{name}@LOD{level}"


def parameter(
    dtype: np.dtype[Any], sizes: Sequence[int], levels: int, name: str | None = None
) -> Staged:
    """Add a parameter to the module, and after it one for each level of its LoD."""
    data = array_parameter(dtype, sizes, name)
    names = (name and offsets_name(name, level) for level in range(levels))
    return with_lod(data, [array_parameter(INT, [-1], one) for one in names])


class WrongLevels(ValueError):
    """An operation needs `levels` levels in the LoD of the operand whose rows are `data`."""

    data: Staged
    levels: int


def require_levels(x: Staged, user: str, least: int, most: int | None = None) -> None:
    found = len(lod_of(x))
    wanted = max(found, least) if most is None else min(max(found, least), most)
    if found != wanted:
        bound = "" if least == most else "at least " if found < wanted else "at most "
        error = WrongLevels(
            f"{user} takes a tensor with {bound}{wanted} LoD level{'s' * (wanted != 1)}, but this"
            f" has {found}; feed a LoDTensor of that depth, or use lod_reset"
        )
        error.data, error.levels = data_of(x), wanted
        raise error
