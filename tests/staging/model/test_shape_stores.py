"""A store to `.shape` changes the array object itself, under all its names, and no view of it."""

import numpy as np
import pytest

import eddy
from compare import same_as_python

MATRIX = np.arange(6.0).reshape(2, 3)


def under_all_names(x):
    y = x + 1
    held, same, view = [y], np.asarray(y, float), y[::-1]
    y.shape = -1
    y[0] = 9
    return held[0], same, view, y is same


def twice_in_a_loop(x):
    total = 0.0
    for row in x:
        y = np.concatenate([row, row])
        y.shape = 2, -1
        y.shape = (y.size, 1)
        total += y[-1, 0]
    return total


def needs_a_copy(x):
    y = (x + 1).T
    y.shape = y.size
    return y


def needs_a_copy_of_a_result(x):
    y = x.T + 1
    y.shape = y.size
    return y


def of_another_size(x):
    y = x + 1
    y.shape = 5


@pytest.mark.parametrize(
    "function",
    [under_all_names, twice_in_a_loop, needs_a_copy, needs_a_copy_of_a_result, of_another_size],
)
def test_as_python(function):
    same_as_python(function, (MATRIX,), (np.ones((1, 5)),), engine="vm")


def of_an_argument(x):
    x.shape = -1


def in_a_branch(x):
    y = x + 1
    if x[0, 0] > 0:
        y.shape = -1
    return y


def after_a_join(x):
    y = x + 1
    z = y if x[0, 0] > 0 else x
    y.shape = -1
    return z


def after_a_list(x):
    y, items = x + 1, []
    for _ in x:
        items.append(y)
    y.shape = -1
    return items


def after_a_whole_view(x):
    y = x + 1
    z = np.einsum("ij->ij", y)
    y.shape = -1
    return z


def before_a_pullback(x):
    y, pullback = eddy.vjp(lambda z: z * z, x)
    y.shape = -1
    return pullback(x)


@pytest.mark.parametrize(
    "function",
    [
        of_an_argument,
        in_a_branch,
        after_a_join,
        after_a_list,
        after_a_whole_view,
        before_a_pullback,
    ],
)
def test_refused_where_another_value_may_be_the_array(function):
    with pytest.raises(eddy.TranslationError, match="reshape"):
        eddy.jit(function, engine="vm")(MATRIX + 1)
