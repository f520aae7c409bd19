"""The local variables that the blocks of one translated statement store to."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import CellType

from eddy.staging.core.stage import UNREAD, Location, current
from eddy.staging.core.types import Staged

Block = Callable[..., Staged]


class Variables:
    """Those in `drop` are of no later use. After a failure, only those in `watch` are."""

    def __init__(
        self,
        blocks: Sequence[Staged],
        keep: Sequence[str],
        drop: Sequence[str] = (),
        watch: Sequence[str] = (),
    ) -> None:
        cells: dict[str, CellType] = {}
        for block in filter(None, blocks):
            cells.update(zip(block.__code__.co_freevars, block.__closure__ or (), strict=True))
        self.stage = current()
        self.kept = [Location(self.stage.record(cells[name]).held) for name in keep]
        self.dropped = [Location(self.stage.record(cells[name]).held) for name in drop]
        self.unwatched = {Location(cells[name]) for name in (*keep, *drop) if name not in watch}

    def run(self, block: Block | None, *args: Staged) -> Staged:
        """Run a block, whose stores are Python's own and so have to be journalled beforehand."""
        for location in (*self.kept, *self.dropped):
            self.stage.journal(location)
        signal = block(*args) if block else None
        self.forget()
        return signal

    def forget(self) -> None:
        for location in self.dropped:
            self.stage.store(location, UNREAD)

    def staged(self, block: Block | None) -> Block:
        return functools.partial(self.run, block)
