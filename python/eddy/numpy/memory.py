"""What a program can ask about an array's memory: its flags, and whether it is shared."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from eddy.numpy.arguments import dtype_of, methods, require
from eddy.numpy.convert import array, array_of, copied, reversed_axes
from eddy.numpy.creation import zeros
from eddy.numpy.shapes import OVERLAP, is_contiguous
from eddy.staging import (
    BOOL,
    Array,
    Composite,
    Staged,
    as_number,
    branch,
    constant,
    emit,
    frozen,
    implements,
    is_writeable,
    refuse,
    refuse_unless,
    spread,
)

_FLAGS = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}
_SPELLINGS = {
    **{name.upper(): letter for letter, name in _FLAGS.items()},
    "CONTIGUOUS": "C",
    "FORTRAN": "F",
    "ALIGNED": "A",
    "OWNDATA": "O",
    "ENSUREARRAY": "E",
}


class Flags(Composite):
    python_type = type(np.empty(0).flags)
    attributes = ("writeable",)

    def __init__(self, array: Array) -> None:
        self.array = array

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        return None, (self.array,)

    @classmethod
    def from_parts(cls, key: Any, parts: Sequence[Any]) -> Any:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> Any:
        refuse("the flags of an array outlive the call", "keep the one that is needed")

    @property
    def c_contiguous(self) -> Any:
        return is_contiguous(self.array)

    @property
    def f_contiguous(self) -> Any:
        return Flags(reversed_axes(self.array)).c_contiguous

    @property
    def forc(self) -> Any:
        return self.c_contiguous | self.f_contiguous

    @property
    def writeable(self) -> Any:
        frozen.require_apart(self.array.ref, "is asked for its flags")
        return is_writeable(self.array.ref)

    @writeable.setter
    def writeable(self, value: Staged) -> None:
        def thaw() -> None:
            refuse_unless(self.writeable, "eddy cannot make an array writeable", "copy it")

        branch(value, thaw, lambda: frozen.freeze(self.array))

    contiguous, fortran = c_contiguous, f_contiguous

    def __getitem__(self, key: Any) -> Any:
        key = constant(key, "the name of a flag")
        if (name := _FLAGS.get(_SPELLINGS.get(key, key))) is None:
            refuse(f"eddy does not keep the flag {key!r}", "test the order, or WRITEABLE")
        return getattr(self, name)


implements(vars(np.ndarray)["flags"])(Flags)


@implements(np.ndarray.setflags)
def setflags(a: Array, /, write: Staged = None) -> None:
    if write is not None:
        Flags(a).writeable = write


@implements(np.isfortran)
def isfortran(a: Any) -> Any:
    require(isinstance(a, Array), AttributeError, "this needs an array")
    return Flags(a).f_contiguous > Flags(a).c_contiguous


@implements(np.may_share_memory)
def may_share_memory(a: Any, b: Any, /) -> Any:
    if not (isinstance(a, Array) and isinstance(b, Array)):
        array_of(a), array_of(b)  # each is converted to a new array
        return False
    return as_number(emit("same", a, b, attrs=(OVERLAP,)), BOOL)


@implements(np.require)
def _require(a: Any, dtype: Any = None, requirements: Any = None) -> Any:
    given = [constant(each, "a requirement").upper() for each in spread(requirements or ())]
    wanted = {_SPELLINGS.get(each, each) for each in given}
    require(wanted <= set("CFAWOE"), KeyError, "this requirement is unknown")
    require(not wanted >= set("CF"), ValueError, 'Cannot specify both "C" and "F" order')
    if "O" in wanted:
        refuse("eddy does not know whether an array owns its memory", "copy it")
    order = next(iter(wanted & set("CF")), "K")
    x = array(a, dtype, copy=None)
    if order != "K":
        x = branch(Flags(x)[order], lambda: x, lambda: copied(x, order))
    if "W" not in wanted or not isinstance(a, Array):
        return x
    # A copy is in F order only if the array is in no other.
    return branch(
        Flags(x).writeable,
        lambda: x,
        lambda: branch(
            isfortran(x), lambda: copied(x, "F"), lambda: copied(x, order.replace("K", "C"))
        ),
    )


@implements(np.ndarray)
def ndarray(shape: Any, dtype: Any = None, *, order: Any = None) -> Any:
    return zeros(shape, dtype_of(dtype), order)


implements(*methods("device"))(lambda _: "cpu")
implements(*methods("__array_namespace__"))(lambda _, /: np)


@implements(np.from_dlpack, views=True)
def from_dlpack(x: Any, /) -> Any:
    require(isinstance(x, Array), AttributeError, "this object has no __dlpack__")
    return x
