"""Names for variables and layers.

Some layers had other names in earlier releases. Those are counted too, since checkpoints hold them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

_PARAMETER = re.compile(
    r".*?\.[wb]_\d+"
)  # starts the names of its copies and its optimizer's state


class Generator:
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.counts: Counter[str] = Counter()
        self.former_counts: Counter[str] = Counter()
        self.former_names: dict[str, str] = {}

    def __call__(self, key: str, former_key: str | None = None) -> str:
        name, former = (
            self._next(self.counts, key),
            self._next(self.former_counts, former_key or key),
        )
        if former != name:
            self.former_names[name] = former
        return name

    def _next(self, counts: Counter[str], key: str) -> str:
        counts[key] += 1
        return f"{self.prefix}{key}_{counts[key] - 1}"


_generator = Generator()


def generate(key: str) -> str:
    return _generator(key)


def generate_renamed(key: str, former_key: str) -> str:
    return _generator(key, former_key)


def former(name: str) -> str:
    return _generator.former_names.get(name, name)


def with_present_names(state: Mapping[str, Any], parameters: Iterable[Any]) -> dict[str, Any]:
    """Rename a state's keys if it has more of the parameters' former names than of their own."""

    def owner(key: str) -> str:
        found = _PARAMETER.match(key)
        return found[0] if found else key

    present = {vars(p).get("former_name", owner(p.name)): owner(p.name) for p in parameters}
    stored = set(map(owner, state))
    if len(stored.intersection(present)) <= len(stored.intersection(present.values())):
        return dict(state)
    others = {key: value for key, value in state.items() if owner(key) not in present}
    return others | {
        present[owner(key)] + key.removeprefix(owner(key)): value
        for key, value in state.items()
        if key not in others
    }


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
