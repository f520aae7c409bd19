"""The objects that build arrays from subscripts: r_, c_, mgrid, ogrid and s_."""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.numpy.arguments import result_type
from eddy.numpy.convert import operand_of
from eddy.numpy.creation import arange, linspace, meshgrid
from eddy.numpy.joining import concatenate, stack
from eddy.numpy.shapes import atleast_1d, expanded
from eddy.staging import as_dtype, call, fixed_length, implements, is_complex, refuse


def _range_of(bounds: slice) -> Any:
    start = 0 if bounds.start is None else bounds.start
    if is_complex(bounds.step):
        return linspace(start, bounds.stop, call(int, abs(bounds.step)))
    return arange(start, bounds.stop, bounds.step)


@implements(type(np.r_).__getitem__)
def _concatenated(builder: Any, key: Any, /) -> Any:
    key = fixed_length(key)
    entries = key if isinstance(key, tuple) else (key,)
    if any(isinstance(entry, str) for entry in entries):
        refuse("eddy does not support text in np.r_ and np.c_", "use np.concatenate")
    parts = [_range_of(each) if isinstance(each, slice) else operand_of(each) for each in entries]
    parts = [atleast_1d(as_dtype(part, result_type(*parts))) for part in parts]
    if builder is np.r_:
        return concatenate(parts)
    return concatenate([part if part.ndim > 1 else expanded(part, 1) for part in parts], -1)


@implements(type(np.mgrid).__getitem__)
def _grid(builder: Any, key: Any, /) -> Any:
    if isinstance(key, slice):
        return _range_of(key)
    ranges = list(map(_range_of, fixed_length(key)))
    ranges = [as_dtype(each, result_type(*ranges)) for each in ranges]
    grids = meshgrid(*ranges, sparse=builder is np.ogrid, indexing="ij")
    return grids if builder is np.ogrid else stack(grids)


@implements(type(np.s_).__getitem__)
def _index_expression(builder: Any, key: Any, /) -> Any:
    return key if builder is np.s_ or isinstance(fixed_length(key), tuple) else (key,)
