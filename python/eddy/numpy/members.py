"""The attributes and methods that no function of NumPy spells, and questions about types."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from eddy.numpy.arguments import (
    count_of,
    dtype_of,
    either,
    is_nested,
    is_single,
    methods,
    part_dtype,
    rank_of,
    require,
)
from eddy.numpy.convert import array_of, at_least, operand_of
from eddy.numpy.creation import iota
from eddy.numpy.indexing import getitem, setitem, stored, unravelled
from eddy.numpy.reductions import any_of
from eddy.numpy.shapes import flat, ravel, reshaped, size
from eddy.staging import (
    BOOL,
    Array,
    Composite,
    Staged,
    StandIn,
    Tensor,
    Walk,
    as_index,
    as_number,
    emit,
    implements,
    is_integer,
    iterator,
    list_of,
    python,
    python_dtype,
    refuse,
    refuse_unless,
    row,
    spread,
    walk,
)

implements(*methods("dtype"))(lambda a: a.dtype)
implements(*methods("itemsize"))(lambda a: a.dtype.itemsize)
implements(*methods("nbytes"))(lambda a: size(a) * a.dtype.itemsize)


@implements(np.ndarray.__len__)
def _length(a: Any) -> Any:
    require(a.ndim, TypeError, "len() of unsized object")
    return a.size_of(0)


@implements(np.ndarray.__contains__)
def _contains(a: Any, value: Any) -> Any:
    return as_number(any_of(a == operand_of(value)), BOOL)


@implements(*methods("item"))
def item(a: Any, /, *args: Any) -> Any:
    if len(args) == 1 and isinstance(args[0], tuple):
        args = spread(args[0])
    if len(args) > 1:
        require(len(args) == a.ndim, ValueError, "incorrect number of indices for array")
        a = getitem(a, tuple(map(as_index, args)))
    elif args:
        a = getitem(flat(a), as_index(args[0]))
    elif a.ndim:
        require(size(a) == 1, ValueError, "can only convert an array of size 1 to a Python scalar")
        a = reshaped(a)
    return as_number(a, python_dtype(a.dtype))


@implements(*methods("tolist"))
def tolist(a: Any, /) -> Any:
    if not a.ndim:
        return item(a)
    return list_of(iterator(Walk(lambda position: tolist(row(a, position)), a.size_of(0))))


@implements(np.ndarray.fill)
def fill(a: Any, /, value: Any) -> None:
    require(is_single(value), ValueError, "setting an array element with a sequence.")
    emit("store", a, value)


def view(a: Any, /, dtype: Any = None) -> Any:
    dtype = dtype_of(dtype, a.dtype)
    if dtype == a.dtype:
        return a
    if part_dtype(dtype) != part_dtype(a.dtype):
        refuse("eddy cannot view memory as another dtype", "convert the values with astype")
    require(a.ndim, ValueError, "the dtype of a 0-d array must keep its size")
    *others, last = a.shape
    is_dense = emit("same", ravel(a), a, attrs=(1,))  # else ravel has copied it
    cause = "eddy views only an array in C order as complex numbers or as their parts"
    refuse_unless(
        is_dense | (count_of(a) == 0), cause, "use np.ascontiguousarray, or .real and .imag"
    )
    if dtype.kind != "c":
        return reshaped(emit("as_parts", a), *others, 2 * last)
    require(last % 2 == 0, ValueError, "the last axis must hold whole complex numbers")
    return emit("as_complex", reshaped(a, *others, last // 2, 2))


@implements(np.float16.is_integer, np.float32.is_integer, np.float64.is_integer)
def _is_integer(a: Any, /) -> Any:
    return as_number(emit("isfinite", a) & (emit("floor", a) == a), BOOL)


class Flat(Composite):
    """`x.flat`. Unlike NumPy's it keeps no position, so it can be walked over only once."""

    python_type = np.flatiter

    def __init__(self, base: Any) -> None:
        self.base = base
        self._items = iterator(Walk(self.__getitem__, count_of(base)))

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        return None, (self.base,)

    @classmethod
    def from_parts(cls, key: Any, parts: Sequence[Any]) -> Any:
        return cls(*parts)

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> Any:
        return parts[0].flat

    def as_array(self) -> Any:
        return ravel(self.base)

    def __eq__(self, other: object) -> Staged:
        return self.as_array() == operand_of(other)

    def __ne__(self, other: object) -> Staged:
        return self.as_array() != operand_of(other)

    def walk(self) -> Walk:
        return walk(self._items)

    def _key(self, key: Any) -> tuple[Any, ...]:
        count = count_of(self.base)
        if is_integer(key):
            key = as_index(key)
            require((key >= -count) & (key < count), IndexError, "index {} is out of bounds", key)
            positions = emit("remainder", key, count)
        else:
            positions = getitem(iota(count), key)
        return unravelled(positions, self.base.shape)

    def __getitem__(self, key: Any) -> Any:
        return getitem(self.base, self._key(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        key, value = self._key(key), stored(value, self.base)
        if rank_of(value) and rank_of(key[0]):  # the values repeat as needed
            key, value = tuple(map(flat, key)), flat(value)
            count = either(value.size_of(0) > 0, key[0].size_of(0), 0)
            key, value = (
                tuple(index[:count] for index in key),
                value[iota(count) % value.size_of(0)],
            )
        setitem(self.base, key, value)


implements(*methods("flat"))(lambda a: Flat(at_least(array_of(a), 1)))
implements(np.flatiter.__getitem__)(Flat.__getitem__)
implements(np.flatiter.__setitem__)(Flat.__setitem__)


def _sample(value: Any) -> Any:
    """Return a real value of the same type, to ask NumPy about."""
    if isinstance(value, Array):
        return np.zeros((1,) * value.ndim, value.dtype)
    if isinstance(value, Tensor):
        return value.python_type(0)
    if is_nested(value) and isinstance(value, StandIn):
        return [0]
    return _sample(array_of(value)) if isinstance(value, StandIn) else value


def _asks_of_types(function: Any) -> Any:
    return lambda *args, **kwargs: python(function, *map(_sample, args), **kwargs)


for _function in (np.result_type, np.can_cast, np.isscalar, np.iterable, np.finfo, np.iinfo):
    implements(_function)(_asks_of_types(_function))


def _limit(name: str) -> Any:
    return lambda limits: getattr(limits, name)


for _name, _member in (*vars(np.iinfo).items(), *vars(np.finfo).items()):
    if isinstance(_member, property):
        implements(_member.fget)(_limit(_name))
