"""What random programs once got wrong, made small. Each runs on both engines."""

import numpy as np
import pytest

import eddy
from compare import same_as_python

NAN = np.array([np.nan, 300.0, 1.0])
BYTES = np.array([100, 100, -3], np.int8)
MATRIX = np.arange(9.0).reshape(3, 3)

FINDINGS = []


def finding(*argument_tuples):
    def add(function):
        FINDINGS.append(pytest.param(function, argument_tuples, id=function.__name__))
        return function

    return add


@finding((NAN,))
def scalar_constructors_cast(x):
    return np.int8(x[1]), np.int64(x[0]) * 0


@finding(*[(BYTES, NAN, how) for how in range(7)])
def signed_elements_check_numpy_scalars(x, y, how):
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


@finding((np.zeros(3), 1.0), (np.array([0.0, 1.0, 0.0]), 1.0))
def a_store_before_leaving_does_not_reach_the_next_trip(x, value):
    while True:
        if x[0]:
            x[0] = value
        else:
            if x[1]:
                break
            value = value + 1
            return value


@finding((MATRIX.T,), (MATRIX,))
def reshape_copies_a_result_in_fortran_order(z):
    m = z - z[0]
    m.reshape(-1)[1] = 50
    return m


@finding((MATRIX > 3, 2), (MATRIX > 3, 3))
def squares_of_bools_are_bytes(mask, k):
    return mask**2, mask**k


@finding(*[(MATRIX, i, k) for i in range(3) for k in range(3)])
def overlapping_vectors_are_stored_in_numpys_order(m, i, k):
    m[:, k] = m[i]
    m[i] = m[:, k - 1]
    m[::-1, i] = m[k, ::-1]
    flat = m.reshape(-1)
    flat[k::2][:4] = flat[i : i + 4]
    flat[i : i + 4] = flat[k::2][:4]


@pytest.mark.parametrize("engine", ["vm", "native"])
@pytest.mark.parametrize("function, argument_tuples", FINDINGS)
def test_finding(function, argument_tuples, engine):
    same_as_python(function, *argument_tuples, engine=engine)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("value", [np.nan, np.inf, -1, 300, (np.nan, 1), (-1, 300)])
def test_pad_converts_its_values_as_a_store_does(dtype, value):
    same_as_python(lambda x: np.pad(x, 1, constant_values=value), (np.ones(2, dtype),), engine="vm")


def test_what_numpy_does_by_accident_is_refused():
    count = same_as_python(lambda i: np.bincount(i, i * 0.5), (np.arange(3),), engine="vm")
    with pytest.raises(eddy.TranslationError, match="empty array"):
        count(np.arange(0))
    place = same_as_python(lambda bins: np.digitize(1.5, bins), (np.arange(3.0),), engine="vm")
    with pytest.raises(eddy.TranslationError, match="NaN"):
        place(np.array([1, np.nan, 2]))


def test_two_equal_views_are_never_one_array():
    def carried(m, n):
        first, second = m[0], m[0]
        for _ in range(n):
            first *= second
        return first is second

    def beside_its_base(x, n):
        view, chosen = x[0 : len(x)], x
        for _ in range(n):
            chosen = chosen + 1
        return chosen is view, chosen is x

    with pytest.raises(eddy.TranslationError, match="two views"):
        eddy.jit(carried, engine="vm")(np.ones((2, 2)), 1)
    same_as_python(beside_its_base, (np.ones(3), 0), (np.ones(3), 1), engine="vm")
