"""Three-way merges of what a run has made of a container into the caller's own.

Only what the run changed is stored, so what other threads stored meanwhile stays.
"""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from typing import Any

from eddy import _core
from eddy.staging.core.stage import UNBOUND
from eddy.staging.core.types import Real


def merge(target: Any, before: list[Real], after: Real) -> None:
    """`before` are the items as the run got them: pairs, for a dict or an instance."""
    if isinstance(target, list):
        _core.merge_list(target, before, after)
    elif isinstance(target, set):
        old = {member: member for member in before}
        new = {m for m in after if m not in old or not _core.is_same_value(old[m], m)}
        target.difference_update(old.keys() - (after - new))  # 3.0 may have replaced 3
        target.update(new)
    elif isinstance(target, dict):
        _merge_entries(target, dict(before), after)
    else:
        _merge_entries(vars(target), dict(before), vars(after))


def _merge_entries(
    target: MutableMapping[Real, Real], before: Mapping[Real, Real], after: Mapping[Real, Real]
) -> None:
    # Keys from the first that is out of its old order have been taken out and put in again.
    in_order = iter(before)
    after = {key: value for key, value in after.items() if value is not UNBOUND}
    for key in before.keys() - after.keys():
        target.pop(key, None)
    for key, value in after.items():
        if not any(_core.is_same_value(key, old) for old in in_order):
            target.pop(key, None)
            target[key] = value
        elif not _core.is_same_value(before[key], value):
            target[key] = value
