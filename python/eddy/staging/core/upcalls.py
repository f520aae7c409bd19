"""Dependency inversion: all that a lower layer of staging asks of a higher one.

Python's data model is recursive. A branch takes the truth of an object, whose __bool__ is a call
that may branch. `eddy.staging` connects these when it is imported.
"""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Protocol

from eddy.staging.core.types import Args, Condition, Kwargs, Staged

if TYPE_CHECKING:
    from eddy.staging.core.standins import ListType


class Sequences(Protocol):
    """The operators of lists and tuples."""

    def concatenate(self, a: Staged, b: Staged) -> Staged: ...
    def repeat(self, items: Staged, times: Staged) -> Staged: ...
    def repeat_in_place(self, target: Staged, times: Staged) -> Staged: ...
    def compare(self, op: str, a: Staged, b: Staged) -> Staged: ...
    def contains(self, container: Staged, item: Staged) -> Staged: ...
    def range_item(self, items: Staged, key: Staged, /) -> Staged: ...
    def get_slice(self, items: Staged, cut: slice) -> Staged: ...
    def set_slice(self, target: Staged, cut: slice, value: Staged) -> None: ...
    def del_slice(self, target: Staged, cut: slice) -> None: ...


class _Upcalls:
    # Of joins, whose patterns hold lists whose items are joined.
    unify: Callable[[ListType, ListType], None]
    # Of frozen.py, which stages loops.
    require_apart: Callable[..., None]
    # Of the data model.
    object_truth: Callable[[Staged], Condition]
    object_iterable: Callable[[Staged], Staged]
    object_index: Callable[[Staged], Staged]
    call_object: Callable[[Staged, Args, Kwargs], Staged]
    reported_error: Callable[[type[BaseException], Staged, bool], Staged]
    raise_at_run_time: Callable[[BaseException, tuple[str, int]], None]
    # Of the built-in types.
    sequences: Sequences
    percent_format: Callable[[str, Staged], Staged]
    # What translated code calls.
    runtime: ModuleType


upcalls = _Upcalls()
