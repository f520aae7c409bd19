"""Members of an enum.IntFlag whose bits are known only at run time."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Sequence

from eddy.errors import TranslationError
from eddy.staging.core.control import truth
from eddy.staging.core.stage import class_member
from eddy.staging.core.standins import (
    INT,
    Composite,
    Number,
    StandIn,
    as_dtype,
    check,
    class_of,
    type_of,
)
from eddy.staging.core.types import Keys, Real, Staged
from eddy.staging.model.arithmetic import ARITHMETIC, COMPARISONS

_BOTH_WAYS = (*ARITHMETIC, "divmod")
_BITWISE = (enum.Flag.__and__, enum.Flag.__or__, enum.Flag.__xor__)


class Flags(Composite):
    def __init__(self, cls: type, value: Staged) -> None:
        self.cls, self.value = cls, value

    @property
    def python_type(self) -> type:
        return self.cls

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return self.cls, (self.value,)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Flags:
        return cls(key, *parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return key(*parts)

    def __index__(self) -> Staged:
        return self.value

    __int__ = __index__

    def __bool__(self) -> Staged:
        return truth(self.value)


def is_bitwise(cls: type, method: str) -> bool:
    """Tell whether an operator is IntFlag's own, in a class that keeps bits without a name."""
    is_flag = issubclass(cls, enum.IntFlag) and getattr(cls, "_boundary_", None) is enum.KEEP
    return is_flag and class_member(cls, method) in _BITWISE


def operate_on_flags(own: Staged, method: str, other: Staged) -> Staged:
    """Stage an operator of a member or of Flags, with a number or an array."""
    cls, bits = class_of(own), own.value
    if isinstance(other, (Flags, int)):
        other = other.value if isinstance(other, Flags) else int(other)
    if type_of(other) is None:
        return NotImplemented
    if not isinstance(other, (Number, int, float)):
        return getattr(as_dtype(bits, INT), method)(other)
    if isinstance(bits, StandIn):
        result = getattr(bits, method)(other)
    else:  # only the bitwise operators come here, and they commute
        result = getattr(other, method)(bits)
    if not is_bitwise(cls, method):
        return result
    check(result >= 0, TranslationError, "flags are combined with a negative number; mask it first")
    return Flags(cls, result)


def _operator(method: str) -> Callable[[Flags, Staged], Staged]:
    return lambda self, other: operate_on_flags(self, method, other)


for _name in (*_BOTH_WAYS, *(f"r{name}" for name in _BOTH_WAYS), *COMPARISONS):
    setattr(Flags, f"__{_name}__", _operator(f"__{_name}__"))
