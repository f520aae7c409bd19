"""Numbers and lists become arrays, indices and shapes as they do in NumPy."""

import collections
import math

import numpy as np
import pytest

from compare import same_as_python
from programs import same_for, same_on_both_engines

NAN = np.array([np.nan, 300.0, 1.0])
BYTES = np.array([100, 100, -3], np.int8)
MATRIX = np.arange(9.0).reshape(3, 3)
COUNTS = [(0,), (1,), (2,), (5,)]
RNG = np.random.default_rng(1)
SAMPLES = [(RNG.normal(size=size),) for size in (7, 1, 0)]


@same_on_both_engines((NAN,))
def test_scalar_constructors_cast(x):
    return np.int8(x[1]), np.int64(x[0]) * 0


@same_on_both_engines(*[(BYTES, NAN, how) for how in range(7)])
def test_signed_elements_check_numpy_scalars(x, y, how):
    if how == 0:
        x[0] = x[:2].sum()
    elif how == 1:
        x[:] = y[0]
    elif how == 2:
        x.fill(y[1])
    elif how == 3:
        x = np.array([y[1], y[2]], np.int8)
    elif how == 4:
        x = np.array([value for value in y[1:]], np.int8)
    elif how == 5:
        x[[0]] = y[1]
    else:
        x[0] = y[2]
    return x


@same_on_both_engines((MATRIX > 3, 2), (MATRIX > 3, 3))
def test_squares_of_bools_are_bytes(mask, k):
    return mask**2, mask**k


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("value", [np.nan, np.inf, -1, 300, (np.nan, 1), (-1, 300)])
def test_pad_converts_its_values_as_a_store_does(dtype, value):
    same_as_python(lambda x: np.pad(x, 1, constant_values=value), (np.ones(2, dtype),), engine="vm")


@same_for(*COUNTS)
def test_lists_whose_rank_only_the_run_knows(n):
    log = collections.defaultdict(list)
    for i in range(n):
        log["size"].append(i / 2)
        log["point"].append(np.full(2, i))
    return [(np.array(items), np.stack(items)) for items in log.values()]


@same_for(*COUNTS)
def test_a_list_of_unlike_ranks_is_no_array(n):
    return np.array([np.ones(2) if i % 2 else 1.0 for i in range(n)])


@same_for(*COUNTS)
def test_joining_lists_of_mixed_numbers(n):
    return np.concatenate([[(1, 2.5)[i % 2]] * (i + 1) for i in range(n)])


@same_for(*SAMPLES)
def test_lists_as_arguments_to_numpy(x):
    peaks = [i for i in range(1, len(x) - 1) if x[i - 1] < x[i] > x[i + 1]]
    rows = [[v, v * v] for v in x]
    return (
        x[peaks],
        np.sum([0, *peaks]),
        np.array(rows).reshape(-1, 2),
        np.max([0.0, *x]),
        tuple(peaks),
    )


@same_for((np.arange(24.0).reshape(2, 3, 4), 1), (np.arange(6.0).reshape(3, 2), 0))
def test_code_for_any_rank(x, axis):
    index = [slice(None)] * x.ndim
    index[axis] = slice(1, None)
    shape = list(x.shape)
    shape[axis] = -1
    others = tuple(i for i in range(x.ndim) if i != axis)
    order = sorted(range(x.ndim), key=lambda i: i != axis)
    *leading, last = x.shape
    return x[tuple(index)].reshape(shape).sum(others), x.transpose(order), math.prod(leading) + last
