"""as_strided with multiples of an array's own strides, as windows and slices of it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NoReturn

import numpy as np

from eddy.numpy.arguments import flag, is_exactly, require, shape_of
from eddy.numpy.shapes import expanded, picked, sliced
from eddy.staging import (
    Array,
    Broadcast,
    Composite,
    Integer,
    Keys,
    Real,
    Staged,
    as_index,
    current,
    emit,
    implements,
    is_integer,
    refuse,
    refuse_unless,
    spread,
)


def _refuse_strides() -> NoReturn:
    refuse(
        "eddy knows strides only as multiples of an array's own, for as_strided on that array",
        "use np.lib.stride_tricks.sliding_window_view",
    )


class Stride(Composite):
    """A multiple of the stride of one axis. Its bytes are unknown, since eddy picks the layout."""

    python_type = int

    def __init__(self, array: Array, axis: int, times: Integer = 1) -> None:
        self.array, self.axis, self.times = array, axis, times

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        _refuse_strides()

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        _refuse_strides()

    def __mul__(self, times: Staged) -> Stride:
        if not is_integer(times):
            _refuse_strides()
        return Stride(self.array, self.axis, self.times * as_index(times))

    __rmul__ = __mul__

    def _is_used(self, *_: Staged) -> NoReturn:
        _refuse_strides()


for _name in ("add", "sub", "floordiv", "truediv", "mod", "pow", "and", "or", "xor"):
    for _side in ("", "r"):
        setattr(Stride, f"__{_side}{_name}__", Stride._is_used)
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "index", "int", "float", "bool"):
    setattr(Stride, f"__{_name}__", Stride._is_used)

implements(vars(np.ndarray)["strides"])(lambda a: tuple(Stride(a, at) for at in range(a.ndim)))


@implements(np.lib.stride_tricks.as_strided, views=True)
def as_strided(x: Staged, shape: Staged, strides: Staged, *, writeable: Staged = True) -> Staged:
    sizes, steps = shape_of(shape), spread(strides, "the strides")
    require(len(sizes) == len(steps), ValueError, "mismatch in length of strides and shape")
    is_own = [isinstance(step, Stride) and step.array is x for step in steps]
    if not all(
        own or (type(step) is int and not step) for own, step in zip(is_own, steps, strict=True)
    ):
        _refuse_strides()
    view = x
    for at, (size, step) in enumerate(zip(sizes, steps, strict=True)):
        refuse_unless(size > 0, "as_strided gives an empty array", "test the size first")
        if is_own[at]:
            span = (size - 1) * step.times + 1
            fits = (step.times > 0) & (span <= view.size_of(step.axis))
            refuse_unless(fits, "as_strided leaves an axis of its array", "use smaller windows")
            view = emit("window", view, span, attrs=(step.axis,))
            view = sliced(
                view, view.ndim - 1, step=None if is_exactly(step.times, 1) else step.times
            )
    for _ in range(x.ndim):
        view = picked(view, 0, 0)
    view = expanded(view, *(at for at in range(len(sizes)) if not is_own[at]))
    view = emit("broadcast", view, *sizes)
    if flag(writeable):
        current().broadcasts[view.ref] = Broadcast(False, x.ref)
    return view
