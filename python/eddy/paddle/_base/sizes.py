"""paddle.Size, the list that a tensor's shape is."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from eddy.paddle._base.modes import in_dygraph_guard
from eddy.staging import current, lists


class Size(list[int]):
    """It mixes with tuples too, as a shape was one in Fluid's static programs."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (list, tuple)) and tuple(self) == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Size(found) if isinstance(index, slice) else found

    def __add__(self, other: Iterable[Any]) -> Size:  # type: ignore[override]
        return Size([*self, *other]) if isinstance(other, (list, tuple)) else NotImplemented

    def __radd__(self, other: Iterable[Any]) -> Size:
        return Size([*other, *self]) if isinstance(other, (list, tuple)) else NotImplemented

    def numel(self) -> int:
        return math.prod(self)


def staged_size(sizes: Iterable[Any]) -> Any:
    """Return what stands for a Size within to_static."""
    made = lists.new_list(sizes)
    if not in_dygraph_guard.get():  # Fluid's is a plain list
        current().record(made).takes_tuples = True
    return made
