"""np.vectorize, as a loop over the elements of its broadcast operands."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from eddy.numpy.arguments import DType, dtype_of, is_single, option, product, require
from eddy.numpy.convert import array_of, collect, stacked, unwrapped
from eddy.numpy.members import item
from eddy.numpy.shapes import broadcast_together, flat, reshaped
from eddy.staging import (
    as_dtype,
    call,
    constant,
    each,
    get_attribute,
    implements,
    refuse,
    spread,
)


@implements(np.vectorize)
def vectorize(pyfunc: Any, otypes: Any = None) -> Any:
    return call(functools.partial, _apply, pyfunc, _result_dtype(otypes))


@implements(np.vectorize.__call__)
def _call_older(vectorized: Any, /, *args: Any, **kwargs: Any) -> Any:
    for name, default in (("signature", None), ("cache", False)):
        option(name, get_attribute(vectorized, name), default)
    option("excluded", len(get_attribute(vectorized, "excluded")), 0)
    dtype = _result_dtype(get_attribute(vectorized, "otypes"))
    return _apply(get_attribute(vectorized, "pyfunc"), dtype, *args, **kwargs)


def _result_dtype(otypes: Any) -> DType | None:
    if otypes is None:
        return None
    given = [constant(one, "otypes") for one in spread(otypes)]
    option("number of results", len(given), 1)
    return dtype_of(given[0])


def _apply(function: Any, dtype: DType | None, /, *args: Any, **kwargs: Any) -> Any:
    arrays = broadcast_together(*map(array_of, (*args, *kwargs.values())))
    if not arrays:
        return call(function)
    columns, count = list(map(flat, arrays)), product(arrays[0].shape)

    def result_for(values: list[Any]) -> Any:
        named = dict(zip(kwargs, values[len(args) :], strict=True))
        return each(call(function, *values[: len(args)], **named), _element)

    def filled(dtype: DType) -> Any:
        def element(position: Any) -> Any:
            result = result_for([item(column[position]) for column in columns])
            return each(result, lambda one: as_dtype(one, dtype))

        return reshaped(stacked(collect(count, element)), *arrays[0].shape)

    if dtype is not None:
        return filled(dtype)
    # NumPy calls the function once more, on the first elements as its own scalars, for the dtype.
    require(
        count > 0, ValueError, "cannot call `vectorize` on size 0 inputs unless `otypes` is set"
    )
    first = result_for([column[0] for column in columns])
    return each(first, lambda one: filled(array_of(one).dtype))


def _element(result: Any) -> Any:
    if not is_single(result):
        refuse("a vectorized function gives something other than one number", "write the loop")
    return unwrapped(result)
