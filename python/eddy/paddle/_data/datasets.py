"""paddle.io's data sets, and the samplers that choose the order of their items."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from types import GenericAlias
from typing import Any

import numpy as np

from eddy.paddle._base import modes
from eddy.paddle._ops.random import randperm
from eddy.paddle._static.feeding import in_batches


class Dataset:
    __class_getitem__: Any = classmethod(GenericAlias)

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no __getitem__ method")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} has no __len__ method")


class IterableDataset(Dataset):
    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} has no __iter__ method")

    def __getitem__(self, idx: Any) -> Any:
        raise RuntimeError("an IterableDataset cannot be indexed")

    def __len__(self) -> int:
        raise RuntimeError("an IterableDataset has no length")


def _members(datasets: Iterable[Any], *, are_iterable: bool) -> list[Any]:
    members = list(datasets)
    if not members or any(isinstance(each, IterableDataset) != are_iterable for each in members):
        kind = "IterableDatasets" if are_iterable else "data sets that can be indexed"
        raise AssertionError(f"expected one or more {kind}")
    return members


def _check_same_lengths(parts: Iterable[Any]) -> None:
    if len(lengths := sorted({len(each) for each in parts})) > 1:
        raise AssertionError(f"the parts of a data set must be equally long, not {lengths}")


class TensorDataset(Dataset):
    def __init__(self, tensors: Sequence[Any]) -> None:
        _check_same_lengths(tensors)
        self.tensors = tensors

    def __getitem__(self, idx: Any) -> tuple[Any, ...]:
        return tuple(each[idx] for each in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class ComposeDataset(Dataset):
    """An item has the fields of that item of each data set."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = _members(datasets, are_iterable=False)
        _check_same_lengths(self.datasets)

    def __getitem__(self, idx: Any) -> tuple[Any, ...]:
        items = (each[idx] for each in self.datasets)
        fields = (item if isinstance(item, (list, tuple)) else [item] for item in items)
        return tuple(itertools.chain.from_iterable(fields))

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset):
    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = _members(datasets, are_iterable=True)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class ConcatDataset(Dataset):
    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = _members(datasets, are_iterable=False)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: Any) -> Any:
        idx = range(len(self))[idx]
        part = bisect.bisect(self.cumulative_sizes, idx)
        return self.datasets[part][idx - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset):
    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> Any:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def _shuffled(count: int) -> list[int]:
    """By Paddle's generator. The other samplers draw from NumPy's, as Paddle's do."""
    with modes.eagerly():
        return list(randperm(count).tolist())


def random_split(dataset: Any, lengths: Sequence[float], generator: Any = None) -> list[Subset]:
    """Take counts, or fractions that add up to 1. Paddle does not use `generator` either."""
    total, counts = len(dataset), [int(each) for each in lengths]
    if math.isclose(sum(lengths), 1) and min(lengths) >= 0:
        counts = [math.floor(total * each) for each in lengths]
        for at in range(total - sum(counts)):
            counts[at % len(counts)] += 1
    if sum(counts) != total or min(counts) < 0:
        raise ValueError(f"the lengths {list(lengths)} do not make up {total} items")
    order, ends = _shuffled(total), itertools.accumulate(counts, initial=0)
    return [Subset(dataset, order[start:end]) for start, end in itertools.pairwise(ends)]


class Sampler:
    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} has no __iter__ method")


class SequenceSampler(Sampler):
    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


def check_count(name: str, count: Any) -> None:
    if not isinstance(count, (int, np.integer)) or count <= 0:
        raise ValueError(f"{name} must be a positive integer, not {count!r}")


class RandomSampler(Sampler):
    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Any = None,
    ) -> None:
        super().__init__(data_source)
        self.replacement, self._num_samples, self.generator = replacement, num_samples, generator
        check_count("num_samples", self.num_samples)
        if not replacement and self.num_samples > len(data_source):
            raise ValueError(f"{num_samples} of {len(data_source)} items need replacement=True")

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            yield from itertools.islice(self.generator, len(self))
        else:
            yield from np.random.choice(len(self.data_source), len(self), self.replacement).tolist()

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler):
    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        check_count("num_samples", num_samples)
        self.weights, self.num_samples, self.replacement = weights, num_samples, replacement

    def __iter__(self) -> Iterator[int]:
        """Each row of weights gives `num_samples` indices."""
        for row in np.atleast_2d(np.asarray(self.weights, np.float64)):
            chances = row / row.sum()
            yield from np.random.choice(
                len(row), self.num_samples, self.replacement, chances
            ).tolist()

    def __len__(self) -> int:
        return self.num_samples * len(np.atleast_2d(np.asarray(self.weights)))


class SubsetRandomSampler(Sampler):
    def __init__(self, indices: Sequence[int]) -> None:
        check_count("the number of indices", len(indices))
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[at] for at in _shuffled(len(self)))

    def __len__(self) -> int:
        return len(self.indices)


class BatchSampler(Sampler):
    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if (dataset is None) == (sampler is None) or (shuffle and dataset is None):
            raise AssertionError("BatchSampler takes a dataset, which it may shuffle, or a sampler")
        if isinstance(dataset, IterableDataset):
            raise AssertionError("an IterableDataset cannot be sampled")  # noqa: TRY004
        check_count("batch_size", batch_size)
        if sampler is None:
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        return whole + bool(rest and not self.drop_last)


class DistributedBatchSampler(BatchSampler):
    """The batches of one of several processes, which take turns. By default there is one."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        self.nranks, self.local_rank = 1 if num_replicas is None else num_replicas, rank or 0
        if not 0 <= self.local_rank < self.nranks:
            raise AssertionError(f"there is no rank {rank} among {self.nranks} replicas")
        self.dataset, self.shuffle, self.epoch = dataset, shuffle, 0
        self.num_samples = math.ceil(len(dataset) / self.nranks)
        super().__init__(None, range(self.num_samples), False, batch_size, drop_last)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.num_samples * self.nranks)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        for turn in in_batches(order.tolist(), self.batch_size * self.nranks, False):
            own = np.reshape(turn, (self.nranks, -1))[self.local_rank]
            yield from in_batches(own.tolist(), self.batch_size, self.drop_last)
