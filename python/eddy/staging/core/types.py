"""Type aliases for the values that pass through staging."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from eddy.staging.core.patterns import Return
    from eddy.staging.core.stage import Marker
    from eddy.staging.core.standins import Choice, List, Number

# ---- Open sets of values. These tell the reader which world a value is of; mypy cannot. ----

# Whatever staged code may hold: a stand-in, a plain Python object, or a container of either.
Staged: TypeAlias = Any
# An object of the caller's, or one that a run gives. It holds no stand-in.
Real: TypeAlias = Any
# What is static about a pytree: a tuple of keys or names, None, or the literal of a Composite.
Keys: TypeAlias = Any

# ---- Checked types ----

Condition: TypeAlias = "bool | Number"
Integer: TypeAlias = "int | Number"  # a size, a count or a position
EitherList: TypeAlias = "list[Staged] | List"
# How a block ended: None at its end, a marker such as BREAK, a return, or a choice of these.
Signal: TypeAlias = "Marker | Return | Choice | None"

Args: TypeAlias = Sequence[Staged]
Kwargs: TypeAlias = Mapping[str, Staged]
Thunk: TypeAlias = Callable[[], Staged]
Body: TypeAlias = Callable[[Staged], Signal]  # of a loop, given its trip's number or its item

# These name the same thing in every attempt at staging a function.
Site: TypeAlias = Hashable  # a point in the program, with the calls that led there
Path: TypeAlias = Hashable  # a step of the guards, with the steps that led there
