"""Lists, tuples and dicts within one another. A dict's items go in the order of its keys."""

from collections.abc import Callable, Iterator
from typing import Any


def is_sequence(nest: Any) -> bool:
    return isinstance(nest, (list, tuple, dict))


def flatten(nest: Any) -> list[Any]:
    if not is_sequence(nest):
        return [nest]
    parts = [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else nest
    return [leaf for part in parts for leaf in flatten(part)]


def _filled(nest: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(nest, dict):
        parts = {key: _filled(nest[key], leaves) for key in sorted(nest)}
        return {key: parts[key] for key in nest}
    if not is_sequence(nest):
        return next(leaves)
    items = [_filled(part, leaves) for part in nest]
    return type(nest)(*items) if hasattr(nest, "_fields") else type(nest)(items)


def pack_sequence_as(structure: Any, flat_sequence: Any) -> Any:
    if len(flatten(structure)) != len(flat_sequence):
        raise ValueError("the structure and the sequence have different numbers of items")
    return _filled(structure, iter(flat_sequence))


def nest_alike(a: Any, b: Any) -> bool:
    """Lists and tuples count as the same."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(nest_alike(a[key], b[key]) for key in a)
    if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
        return len(a) == len(b) and all(map(nest_alike, a, b))
    return not is_sequence(a) and not is_sequence(b)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    if not nest_alike(nest1, nest2):
        raise ValueError("the two structures are not nested alike")


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    for other in structure[1:]:
        assert_same_structure(structure[0], other)
    return _filled(structure[0], map(func, *map(flatten, structure)))


def as_list(value: Any) -> list[Any]:
    """Take one thing, a sequence of them, or None."""
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple, set)) else [value]
