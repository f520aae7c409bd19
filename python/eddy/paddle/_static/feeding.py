"""A program's inputs, readers that yield samples, and the feeder that makes a feed of a batch."""

from __future__ import annotations

import itertools
import operator
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from eddy.paddle._base import dtypes
from eddy.paddle._base.lod import LoDTensor
from eddy.paddle._base.tensors import NDArray
from eddy.paddle._program.program import Variable, default_main_program
from eddy.paddle._static.executor import as_program

Reader = Callable[[], Iterable[Any]]


def data(name: str, shape: Any, dtype: Any = None, lod_level: int = 0) -> Variable:
    if not isinstance(name, str) or not isinstance(shape, (list, tuple)):
        raise TypeError("data takes a name that is a str, and a shape that is a list or a tuple")
    sizes = [-1 if size is None or size < 0 else int(size) for size in shape]
    made = default_main_program().global_block().declare(dtypes.to_numpy(dtype), sizes, name)
    made.lod_level = operator.index(lod_level or 0)
    made.is_data = made.checks_feed = made.stop_gradient = True
    return made


def in_batches(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    remaining = (item for item in items)
    while some := list(itertools.islice(remaining, size)):
        if len(some) == size or not drop_last:
            yield some


def batch(reader: Reader, batch_size: int, drop_last: bool = False) -> Reader:
    if batch_size < 1:
        raise ValueError(f"batch_size must be positive, not {batch_size}")

    return lambda: in_batches(reader(), batch_size, drop_last)


def shuffle(reader: Reader, buf_size: int) -> Reader:
    def shuffled() -> Iterator[Any]:
        for some in batch(reader, buf_size)():
            random.shuffle(some)
            yield from some

    return shuffled


def firstn(reader: Reader, n: int) -> Reader:
    return lambda: itertools.islice(reader(), n)


def create_lod_tensor(data: Any, recursive_seq_lens: Any, place: Any = None) -> LoDTensor:
    """`data` is the rows, or a list of sequences, whose items then get a last axis of size 1."""
    if isinstance(data, list):
        if [list(map(len, data))] != list(map(list, recursive_seq_lens)):
            raise AssertionError("the sequences do not have the lengths that are given")
        data = np.array([item for sequence in data for item in sequence])[..., None]
    elif not isinstance(data, (np.ndarray, LoDTensor)):
        raise TypeError(f"data is an ndarray, a LoDTensor or a list, not {type(data).__name__}")
    made = LoDTensor(np.array(data))
    made.set_recursive_sequence_lengths(recursive_seq_lens)
    if not made.has_valid_recursive_sequence_lengths():
        raise AssertionError(f"the lengths do not add up to the rows of the shape {made.shape()}")
    return made


def create_random_int_lodtensor(
    recursive_seq_lens: Any, base_shape: list[int], place: Any, low: int, high: int
) -> LoDTensor:
    rows = np.random.randint(low, high + 1, [sum(recursive_seq_lens[-1]), *base_shape], np.int64)
    return create_lod_tensor(rows, recursive_seq_lens)


class DataFeeder:
    def __init__(self, feed_list: Iterable[Any], place: Any = None, program: Any = None) -> None:
        block = as_program(program).global_block()
        self.variables = [block.var(each) if isinstance(each, str) else each for each in feed_list]
        if not all(isinstance(each, Variable) for each in self.variables):
            raise TypeError("feed_list must hold Variables or names")

    def feed(self, iterable: Iterable[Any]) -> dict[str, LoDTensor | NDArray]:
        samples, fed = list(iterable), {}
        if any(len(sample) != len(self.variables) for sample in samples):
            raise ValueError(f"each sample must have {len(self.variables)} fields")
        for index, variable in enumerate(self.variables):
            items, lengths = [sample[index] for sample in samples], []
            for _ in range(variable.lod_level):
                lengths.append(list(map(len, items)))
                items = [part for item in items for part in item]
            column = np.array(items, variable.element_type)
            fits = column.ndim == variable.ndim and variable.sizes.count(-1) > 1
            rows = column if fits else column.reshape(-1, *variable.sizes[1:])
            fed[variable.name] = create_lod_tensor(rows, lengths) if lengths else rows
        return fed
