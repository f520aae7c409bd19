"""Pytrees: lists, tuples and dicts within one another. A dict goes in the order of its keys.

The parameters of what paddle.utils exports keep Paddle's word for a pytree, "nest".
"""

from collections.abc import Callable, Iterator
from typing import Any

from eddy.paddle._base.modes import call
from eddy.staging import is_staging, lists


def is_sequence(nest: Any) -> bool:
    return isinstance(nest, (list, tuple, dict))


def flatten(nest: Any) -> list[Any]:
    if not is_sequence(nest):
        return [nest]
    parts = [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else nest
    return [leaf for part in parts for leaf in flatten(part)]


def _filled(pytree: Any, leaves: Iterator[Any], path: tuple[int, ...] = ()) -> Any:
    """Within to_static, staging has to know that the lists and dicts are new."""
    if not is_sequence(pytree):
        return next(leaves)
    keys = sorted(pytree) if isinstance(pytree, dict) else range(len(pytree))
    parts = {key: _filled(pytree[key], leaves, (*path, at)) for at, key in enumerate(keys)}
    if isinstance(pytree, dict):
        made = {key: parts[key] for key in pytree}
        return (
            lists.new_pytree(dict, tuple(made), list(made.values()), path) if is_staging() else made
        )
    items = list(parts.values())
    if type(pytree) is list and is_staging():
        return lists.new_pytree(list, None, items, path)
    return type(pytree)(*items) if hasattr(pytree, "_fields") else type(pytree)(items)


def pack_sequence_as(structure: Any, flat_sequence: Any) -> Any:
    if len(flatten(structure)) != len(flat_sequence):
        raise ValueError("the structure and the sequence have different numbers of items")
    return _filled(structure, iter(flat_sequence))


def same_structure(a: Any, b: Any) -> bool:
    """Lists and tuples count as the same."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_structure(a[key], b[key]) for key in a)
    if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
        return len(a) == len(b) and all(map(same_structure, a, b))
    return not is_sequence(a) and not is_sequence(b)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    if not same_structure(nest1, nest2):
        raise ValueError("the two structures are not nested alike")


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    for other in structure[1:]:
        assert_same_structure(structure[0], other)
    rows = zip(*map(flatten, structure), strict=True)
    return _filled(structure[0], (call(func, *row) for row in rows))


def as_list(value: Any) -> list[Any]:
    """Take one thing, a sequence of them, or None."""
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple, set)) else [value]
