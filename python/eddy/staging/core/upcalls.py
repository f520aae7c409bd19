"""Dependency inversion: all that a lower layer of staging asks of a higher one.

Python's data model is recursive. A branch takes the truth of an object, whose __bool__ is a call
that may branch. `eddy.staging` connects these when it is imported.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, Protocol


class Sequences(Protocol):
    """The operators of lists and tuples."""

    def concatenate(self, a: Any, b: Any) -> Any: ...
    def repeat(self, items: Any, times: Any) -> Any: ...
    def repeat_in_place(self, target: Any, times: Any) -> Any: ...
    def compare(self, op: str, a: Any, b: Any) -> Any: ...
    def contains(self, container: Any, item: Any) -> Any: ...
    def range_item(self, items: Any, key: Any, /) -> Any: ...
    def get_slice(self, items: Any, cut: slice) -> Any: ...
    def set_slice(self, target: Any, cut: slice, value: Any) -> None: ...
    def del_slice(self, target: Any, cut: slice) -> None: ...


class _Upcalls:
    # Of joins, whose patterns hold lists whose items are joined.
    unify: Callable[[Any, Any], None]
    # Of the data model.
    object_truth: Callable[[Any], Any]
    object_iterable: Callable[[Any], Any]
    object_index: Callable[[Any], Any]
    call_object: Callable[[Any, Sequence[Any], Mapping[str, Any]], Any]
    raise_at_run_time: Callable[[BaseException, tuple[str, int]], None]
    # Of the built-in types.
    sequences: Sequences
    percent_format: Callable[[str, Any], Any]
    # What translated code calls.
    runtime: ModuleType


upcalls = _Upcalls()
