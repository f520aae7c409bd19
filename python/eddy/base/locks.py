"""Locks that a fork renews, and claims on the user's objects.

A call reads outer objects before it runs and writes them after, so two calls at once could lose
each other's updates, as in `self.count += 1`. Such a call *claims* what it updates.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Hashable, Sequence


class Lock:
    """Use `with lock.current`. The child of a fork gets a new one, since its holder is gone."""

    def __init__(self) -> None:
        self.current = threading.RLock()
        _locks.add(self)


class _Claims:
    def __init__(self) -> None:
        self.mutex = threading.Lock()
        self.released = threading.Condition(self.mutex)
        self.owners: dict[Hashable, int] = {}
        self.last = threading.get_ident()  # the thread that took or released some last
        self.waiting = 0

    def acquire(self, keys: Sequence[Hashable]) -> tuple[list[Hashable], bool]:
        """Take all at once. Return those that are new, and whether they may just have changed."""
        me = threading.get_ident()
        with self.mutex:
            new = [key for key in keys if self.owners.get(key) != me]
            if any(key in self.owners for key in new):
                self._wait(new, me)
            self.owners.update(dict.fromkeys(new, me))
            is_stale, self.last = bool(new) and self.last != me, me
            return new, is_stale

    def _wait(self, keys: list[Hashable], me: int) -> None:
        # A thread that waits holds nothing, so there is no deadlock.
        held = [key for key, owner in self.owners.items() if owner == me]
        self._drop(held, me)
        self.waiting += 1
        try:
            self.released.wait_for(lambda: self.owners.keys().isdisjoint([*keys, *held]))
        finally:
            self.waiting -= 1
        self.owners.update(dict.fromkeys(held, me))

    def _drop(self, keys: Sequence[Hashable], me: int) -> None:
        for key in keys:
            if self.owners.get(key) == me:
                del self.owners[key]
        self.last = me
        if self.waiting:
            self.released.notify_all()

    def release(self, keys: Sequence[Hashable]) -> None:
        with self.mutex:
            self._drop(keys, threading.get_ident())


_locks: weakref.WeakSet[Lock] = weakref.WeakSet()
claims = _Claims()


def _renew() -> None:
    for lock in _locks:
        lock.current = threading.RLock()
    vars(claims).update(vars(_Claims()))


os.register_at_fork(after_in_child=_renew)
