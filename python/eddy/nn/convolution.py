"""Convolution, by the IR's own operations. A pass fuses the bias and what follows into those."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eddy.nn.windows import Axis, with_sizes
from eddy.numpy.arguments import product, require, result_type
from eddy.numpy.shapes import along
from eddy.staging import FLOAT, Staged, as_dtype, emit

FLOAT32 = np.dtype(np.float32)
_MOST_BYTE_TERMS = 2**24 // 255**2  # of a sum of products of bytes that float32 holds exactly


def _convolved(
    op: str,
    operands: tuple[Staged, Staged],
    bias: Staged,
    axes: Sequence[Axis],
    groups: int,
    sizes: Sequence[Staged],
) -> Staged:
    dtype = result_type(*operands)
    require(dtype.kind == "f", TypeError, f"a convolution takes floats, not {dtype}")
    require(groups > 0, ValueError, "the number of groups must be positive")
    arrays = (as_dtype(each, np.promote_types(dtype, FLOAT32)) for each in operands)
    attrs = groups, *(axis.stride for axis in axes), *(axis.dilation for axis in axes)
    result = as_dtype(
        emit(op, *arrays, *(axis.before for axis in axes), *sizes, attrs=attrs), dtype
    )
    if bias is None:
        return result
    require(bias.ndim == 1, ValueError, "the bias must be a vector")
    fits = bias.size_of(0) == result.size_of(1)
    require(fits, ValueError, "the bias has {} elements, not one a channel", bias.size_of(0))
    return result + along(bias, 1, result.ndim)


def convolve(
    x: Staged, filters: Staged, bias: Staged, axes: Sequence[Axis], groups: int = 1
) -> Staged:
    """The filters have the axes (map, channel of its group, taps...). The bias may be None."""
    sizes = [axis.windows_in(size) for axis, size in with_sizes(axes, x)]
    return _convolved("convolution", (x, filters), bias, axes, groups, sizes)


def convolve_transposed(
    x: Staged, filters: Staged, bias: Staged, axes: Sequence[Axis], groups: int = 1
) -> Staged:
    """The filters have the axes (channel, map of its group, taps...). Padding crops the result."""
    sizes = [axis.reach_of(size) - axis.before - axis.after for axis, size in with_sizes(axes, x)]
    return _convolved("convolution_transposed", (filters, x), bias, axes, groups, sizes)


def convolve_bytes(x: Staged, filters: Staged, axes: Sequence[Axis], groups: int = 1) -> Staged:
    """Convolve integers from -255 to 255 exactly, in the narrowest float that holds their sums."""
    terms = product(filters.shape[1:])
    dtype = FLOAT32 if isinstance(terms, int) and terms <= _MOST_BYTE_TERMS else FLOAT
    sums = convolve(as_dtype(x, dtype), as_dtype(filters, dtype), None, axes, groups)
    return as_dtype(sums if dtype == FLOAT32 else as_dtype(sums, np.dtype(np.int64)), x.dtype)
