"""Which arrays are one object, which share memory, and which are copies."""

import itertools

import numpy as np
import pytest

import eddy
from compare import same_as_python
from programs import same_for, same_on_both_engines

VECTORS = [(np.array([1.5, -2.0, 0.0, 4.0]),), (np.array([3.0]),), (np.zeros(0),)]
MATRIX = np.arange(9.0).reshape(3, 3)


@same_for(*VECTORS)
def test_scalars_are_not_views(x):
    held = [v for v in x]
    total = x.sum()
    before = total
    x *= 2
    total += 1
    return held, before, total


@same_for(*VECTORS)
def test_identity_of_arrays(x):
    y = x if len(x) > 1 else x.copy()
    return y is x, np.asarray(x) is x, x + 0 is x


@same_for(*VECTORS)
def test_a_view_is_a_new_object(x):
    view, m = x[:], np.ones((2, 2))
    others = view, x[...], x[0:], x.T, x.view(), x.ravel(), x.reshape(-1), x[:]
    return [(other is x, view is other) for other in others], m[0] is m[0], m.T.T is m


@same_for(*VECTORS, may_refuse=True)
def test_a_view_that_a_branch_chose(x):
    y = x[:] if len(x) > 1 else x
    return y is x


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


@same_on_both_engines((MATRIX.T,), (MATRIX,))
def test_reshape_copies_a_result_in_fortran_order(z):
    m = z - z[0]
    m.reshape(-1)[1] = 50
    return m


@same_on_both_engines(*[(MATRIX, i, k) for i in range(3) for k in range(3)])
def test_overlapping_vectors_are_stored_in_numpys_order(m, i, k):
    m[:, k] = m[i]
    m[i] = m[:, k - 1]
    m[::-1, i] = m[k, ::-1]
    flat = m.reshape(-1)
    flat[k::2][:4] = flat[i : i + 4]
    flat[i : i + 4] = flat[k::2][:4]


def store_at(x, i):
    try:
        x[i] = 1
    except IndexError:
        return "index"
    except ValueError:
        return "flag"
    return "stored"


def test_a_store_tests_the_flag_before_the_index():
    def in_a_broadcast(x, i):
        return store_at(np.broadcast_to(x, (2, 3))[0], i)

    for function in (store_at, in_a_broadcast):
        compiled = eddy.jit(function, engine="vm")
        for writeable, i in itertools.product((True, False), (0, 7, np.array([7]))):
            x = np.zeros(3)
            x.flags.writeable = writeable
            assert compiled(x, i) == function(x, i)


def windows(x):
    return np.lib.stride_tricks.as_strided(x, (len(x) - 1, 2), x.strides * 2)


def test_a_strided_view_leaves_as_writeable_as_its_base():
    compiled, x = eddy.jit(windows, engine="vm"), np.zeros(3)
    compiled(x)[0, 1] += 1
    assert x.tolist() == [0, 1, 0]
    assert not compiled(np.broadcast_to(x, 3)).flags.writeable
    with pytest.raises(eddy.TranslationError, match="may repeat its elements"):
        compiled.program(x)(x)
    for function in (
        lambda x: windows(x).flags.writeable,
        lambda x: windows(x) if x[1] else np.zeros((1, 1)),
    ):
        with pytest.raises(eddy.TranslationError, match="may repeat its elements"):
            eddy.jit(function, engine="vm")(x)


def test_dot_of_single_elements_keeps_a_negative_zero():
    def products(a, b):
        return np.dot(a, b), np.dot(a[0], b), np.inner(a[None], b), np.tensordot(a, b, 1), a @ b

    compiled = eddy.jit(products, engine="vm")
    for size in (1, 2):
        a, b = np.full(size, -0.0), np.ones(size)
        for found, expected in zip(compiled(a, b), products(a, b), strict=True):
            assert type(found) is type(expected)
            assert np.array_equal(np.signbit(found), np.signbit(expected))
