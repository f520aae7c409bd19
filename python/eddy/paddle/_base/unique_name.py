"""Names for variables and layers."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Generator:
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.counts: Counter[str] = Counter()

    def __call__(self, key: str) -> str:
        self.counts[key] += 1
        return f"{self.prefix}{key}_{self.counts[key] - 1}"


_generator = Generator()


def generate(key: str) -> str:
    return _generator(key)


def switch(new_generator: Any = None) -> Generator:
    """Start counting again, or go back to a generator that this returned."""
    global _generator
    before = _generator
    is_generator = isinstance(new_generator, Generator)
    _generator = new_generator if is_generator else Generator(new_generator or "")
    return before


@contextmanager
def guard(new_generator: Any = None) -> Iterator[None]:
    before = switch(new_generator)
    try:
        yield
    finally:
        switch(before)
