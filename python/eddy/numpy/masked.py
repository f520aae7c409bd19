"""Masked arrays that have no mask, which code makes of its input in case that has one."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from eddy.numpy.arguments import is_single
from eddy.numpy.convert import array_of, at_least
from eddy.numpy.subclasses import Instance, Proxy, unsupported
from eddy.staging import (
    Array,
    Composite,
    Keys,
    Real,
    Staged,
    call,
    current,
    get_attribute,
    implements,
    new_view,
    refuse,
)


class Unmasked(Proxy, Composite):
    """A masked array without a mask. It can do only what masks nothing."""

    python_type = np.ma.MaskedArray

    def __init__(self, contents: Array) -> None:
        self.contents, current().has_array_proxies = contents, True

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return None, (self.contents,)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return np.ma.MaskedArray(parts[0])

    def staged_copy(self, part: Staged) -> Staged:
        return Unmasked(call(np.copy, self.contents))

    def wrapped(self, result: Staged) -> Staged:
        return Unmasked(result) if isinstance(result, Array) else result

    def keeps_class(self, function: Staged) -> bool:
        return function in (np.dot, np.transpose, np.ndarray.__getitem__, np.ndarray.dot)

    @property
    def data(self) -> Staged:
        return new_view(self.contents, self.contents)

    @property
    def shape(self) -> Staged:
        return self.contents.shape

    @property
    def dtype(self) -> Staged:
        return self.contents.dtype

    @property
    def T(self) -> Staged:
        return Unmasked(get_attribute(self.contents, "T"))

    mask = property(lambda _: np.ma.nomask)

    def __len__(self) -> Staged:
        return call(len, self.contents)

    def __getitem__(self, key: Staged) -> Staged:
        return self.through_numpy(np.ndarray.__getitem__, (self, key), {})

    def __eq__(self, other: object) -> Staged:
        unsupported("a comparison", self.python_type)

    __ne__ = __eq__


def _arithmetic(name: str, ufunc: np.ufunc) -> None:
    def apply(a: Staged, b: Staged) -> Staged:
        if isinstance(a, Instance) or isinstance(b, Instance):
            unsupported(f"{name} with another subclass", Unmasked.python_type)
        result = call(ufunc, array_of(a), array_of(b))  # so Python's numbers are not weak
        return result if is_single(result) else Unmasked(result)

    setattr(Unmasked, f"__{name}__", apply)
    setattr(Unmasked, f"__r{name}__", lambda self, other: apply(other, self))
    setattr(Unmasked, f"__i{name}__", lambda self, _: unsupported(f"i{name}", self.python_type))


for _name, _ufunc in (("add", np.add), ("sub", np.subtract), ("mul", np.multiply)):
    _arithmetic(_name, _ufunc)


def _data_of(a: Staged) -> Array:
    if isinstance(a, Instance):
        unsupported("a masked array", a.cls)
    data: Array = array_of(a)
    return data


@implements(np.ma.array, np.ma.MaskedArray)
def masked_array(data: Staged, *, mask: Staged = np.ma.nomask) -> Staged:
    if mask is not np.ma.nomask:
        refuse("eddy has no masks", "keep the mask in an array of its own, and use np.where")
    return Unmasked(_data_of(data))


implements(np.ma.asarray)(lambda a: Unmasked(call(np.asarray, _data_of(a), order="C")))
implements(np.ma.atleast_1d)(lambda a, /: Unmasked(at_least(_data_of(a), 1)))
implements(np.ma.atleast_2d)(lambda a, /: Unmasked(at_least(_data_of(a), 2)))
