"""DataLoader: it collates samples into batches of tensors, in the calling process."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

import numpy as np

from eddy.paddle._base import modes
from eddy.paddle._base.errors import Partial, unsupported
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import Tensor
from eddy.paddle._data.datasets import BatchSampler, IterableDataset, check_count
from eddy.paddle._ops.creation import to_tensor
from eddy.paddle._ops.shapes import stack
from eddy.paddle._static.feeding import DataFeeder, in_batches


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    dataset: Any


_worker: ContextVar[WorkerInfo | None] = ContextVar("worker", default=None)
_END = object()


def get_worker_info() -> WorkerInfo | None:
    return _worker.get()


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stack each field of the samples."""
    first = batch[0]
    if isinstance(first, Tensor):
        return stack(list(batch))
    if isinstance(first, (np.ndarray, np.generic, numbers.Number)):
        return np.stack(batch)
    if isinstance(first, (str, bytes)):
        return batch
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if not isinstance(first, Sequence):
        raise TypeError(f"a sample cannot hold a {type(first).__name__} without a collate_fn")
    if any(len(sample) != len(first) for sample in batch):
        raise RuntimeError("the samples of a batch have different numbers of fields")
    return [default_collate_fn(fields) for fields in zip(*batch, strict=True)]


def _as_tensors(batch: Any) -> Any:
    if isinstance(batch, (np.ndarray, Tensor)):
        return to_tensor(batch)
    if isinstance(batch, Mapping):
        return {key: _as_tensors(field) for key, field in batch.items()}
    return list(map(_as_tensors, batch)) if isinstance(batch, (list, tuple)) else batch


def _feed_names(feed_list: Any, return_list: bool) -> list[str] | None:
    """Return the names under which a static program gets the fields, if it does."""
    if return_list or (feed_list is None and modes.mode_of() is not Mode.RECORD):
        return None
    if not feed_list:
        raise ValueError("a loader for a static program needs feed_list, or return_list=True")
    return [each.name for each in feed_list]


def _handed_out(batch: Any, names: list[str] | None) -> Any:
    """A feed comes in a list, which has one for each device."""
    with modes.eagerly():
        batch = _as_tensors(batch)
    if names is None:
        return batch
    return [dict(zip(names, batch if isinstance(batch, list) else [batch], strict=True))]


class DataLoader(Partial):
    """The arguments for buffers and processes change only Paddle's speed, so they go unused."""

    def __init__(
        self,
        dataset: Any,
        feed_list: Any = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: int = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        if num_workers < 0:
            raise ValueError(f"num_workers cannot be {num_workers}")
        if batch_sampler is not None and (batch_size != 1 or shuffle or drop_last):
            raise AssertionError(
                "a batch_sampler takes the place of batch_size, shuffle, drop_last"
            )
        if batch_size is not None:
            check_count("batch_size", batch_size)
        if isinstance(dataset, IterableDataset):
            if shuffle or batch_sampler is not None:
                raise ValueError("an IterableDataset cannot be shuffled or sampled")
        elif batch_sampler is None and batch_size is not None:
            batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        self.dataset, self.batch_sampler, self.collate_fn = dataset, batch_sampler, collate_fn
        self.batch_size, self.drop_last = batch_size, drop_last
        self.num_workers, self.worker_init_fn = num_workers, worker_init_fn
        self._names = _feed_names(feed_list, return_list)

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            raise TypeError("a loader of an IterableDataset has no length")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    def _work(self, dataset: Any, indices: Iterator[Any]) -> Iterator[Any]:
        """Yield the batches of one worker. All workers take their indices from one iterator."""
        worker = get_worker_info()
        if self.num_workers and worker is not None and self.worker_init_fn is not None:
            self.worker_init_fn(worker.id)
        if self.batch_size is None:
            is_stream = isinstance(dataset, IterableDataset)
            for sample in dataset if is_stream else (dataset[at] for at in indices):
                yield sample if self.collate_fn is None else self.collate_fn(sample)
            return
        if isinstance(dataset, IterableDataset):
            batches = in_batches(dataset, self.batch_size, self.drop_last)
        else:
            batches = ([dataset[at] for at in some] for some in indices)
        yield from map(self.collate_fn or default_collate_fn, batches)

    def __iter__(self) -> Iterator[Any]:
        """The workers take turns, each with a shallow copy of the data set."""
        indices: Iterator[Any] = iter(())
        if not isinstance(self.dataset, IterableDataset):
            indices = iter(range(len(self)) if self.batch_sampler is None else self.batch_sampler)
        count = self.num_workers
        infos = [WorkerInfo(at, count, copy.copy(self.dataset)) for at in range(count)]
        workers: list[Any] = [(info, self._work(info.dataset, indices)) for info in infos]
        workers = workers or [(None, self._work(self.dataset, indices))]
        while workers:
            info, batches = workers.pop(0)
            with modes.setting(_worker, info), modes.eagerly():
                batch = next(batches, _END)
            if batch is not _END:
                workers.append((info, batches))
                yield _handed_out(batch, self._names)

    __call__ = __iter__

    @staticmethod
    def from_generator(
        feed_list: Any = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
        use_multiprocess: bool = False,
        drop_last: bool = True,
    ) -> GeneratorLoader:
        """`drop_last` is about sharing batches among devices, of which there is one."""
        unsupported("DataLoader.from_generator", iterable=not iterable)
        return GeneratorLoader(feed_list, return_list)


class GeneratorLoader(Partial):
    """Fluid's loader, which is given a reader: a function that returns an iterator."""

    def __init__(self, feed_list: Any, return_list: bool) -> None:
        self._feed_list, self._names = feed_list, _feed_names(feed_list, return_list)
        self._reader: Callable[[], Any] | None = None

    def set_batch_generator(self, reader: Callable[[], Any], places: Any = None) -> Self:
        self._reader = reader
        return self

    def _collated(self, samples: Sequence[Any]) -> Any:
        if self._feed_list:
            return list(DataFeeder(self._feed_list).feed(samples).values())
        return list(zip(*samples, strict=True))

    def set_sample_list_generator(self, reader: Callable[[], Any], places: Any = None) -> Self:
        return self.set_batch_generator(lambda: map(self._collated, reader()))

    def set_sample_generator(
        self, reader: Callable[[], Any], batch_size: int, drop_last: bool = True, places: Any = None
    ) -> Self:
        check_count("batch_size", batch_size)
        return self.set_sample_list_generator(lambda: in_batches(reader(), batch_size, drop_last))

    def __iter__(self) -> Iterator[Any]:
        if self._reader is None:
            raise AssertionError("this loader has no reader; call one of its set_ methods first")
        for batch in self._reader():
            fields = [np.array(f) if isinstance(f, (list, tuple)) else f for f in batch]
            yield _handed_out(fields, self._names)

    __call__ = __iter__
