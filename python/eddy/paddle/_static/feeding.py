"""A program's inputs, readers that yield samples, and the feeder that makes a feed of a batch."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from eddy.paddle._base import dtypes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._program.program import Variable, default_main_program
from eddy.paddle._static.executor import as_program

Reader = Callable[[], Iterable[Any]]


def data(name: str, shape: Any, dtype: Any = None, lod_level: int = 0) -> Variable:
    unsupported("data", lod_level=lod_level)
    if not isinstance(name, str) or not isinstance(shape, (list, tuple)):
        raise TypeError("data takes a name that is a str, and a shape that is a list or a tuple")
    sizes = [-1 if size is None or size < 0 else int(size) for size in shape]
    made = default_main_program().global_block().declare(dtypes.to_numpy(dtype), sizes, name)
    made.is_data = made.checks_feed = made.stop_gradient = True
    return made


def batch(reader: Reader, batch_size: int, drop_last: bool = False) -> Reader:
    if batch_size < 1:
        raise ValueError(f"batch_size must be positive, not {batch_size}")

    def batches() -> Iterator[list[Any]]:
        samples = iter(reader())
        while some := list(itertools.islice(samples, batch_size)):
            if len(some) == batch_size or not drop_last:
                yield some

    return batches


def shuffle(reader: Reader, buf_size: int) -> Reader:
    def shuffled() -> Iterator[Any]:
        for some in batch(reader, buf_size)():
            random.shuffle(some)
            yield from some

    return shuffled


def firstn(reader: Reader, n: int) -> Reader:
    return lambda: itertools.islice(reader(), n)


class DataFeeder:
    def __init__(self, feed_list: Iterable[Any], place: Any = None, program: Any = None) -> None:
        block = as_program(program).global_block()
        self.variables = [block.var(each) if isinstance(each, str) else each for each in feed_list]
        if not all(isinstance(each, Variable) for each in self.variables):
            raise TypeError("feed_list must hold Variables or names")

    def feed(self, iterable: Iterable[Any]) -> dict[str, Any]:
        samples, fed = list(iterable), {}
        if any(len(sample) != len(self.variables) for sample in samples):
            raise ValueError(f"each sample must have {len(self.variables)} fields")
        for index, variable in enumerate(self.variables):
            column = np.array([sample[index] for sample in samples], variable.element_type)
            fits = column.ndim == variable.ndim and variable.sizes.count(-1) > 1
            fed[variable.name] = column if fits else column.reshape(-1, *variable.sizes[1:])
        return fed
