"""Sparse matrices as arguments, globals and attributes, against SciPy."""

import copy
import types

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg

import eddy
from compare import assert_same
from numpy_table import defined
from slopes import assert_gradient, assert_modes_agree, assert_second_derivative, gradient_of

CLASSES = (sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.csc_matrix)
RNG = np.random.default_rng(0)
DENSE = RNG.integers(-9, 9, (5, 4)) * (RNG.random((5, 4)) < 0.6) * [[1], [1], [0], [1], [1]]


def plain(value):
    if isinstance(value, (tuple, list)):
        return [plain(each) for each in value]
    if sparse.issparse(value):
        return [type(value), value.shape, value.data, value.indices, value.indptr]
    return value


def compare(function, *given, engine="vm"):
    ours, theirs = copy.deepcopy(given), copy.deepcopy(given)
    assert_same(plain(eddy.jit(function, engine=engine)(*ours)), plain(function(*theirs)))
    assert_same(plain(ours), plain(theirs), "the arguments")


def everything(a, x, y):
    products = a @ x, a @ x[:, 0], y @ a, y[0] @ a, a.T @ y.T, a.dot(x[:, :1]), a @ [1, 2, 3, 4]
    facts = a.shape, a.nnz, a.dtype, a.format, a.ndim, sparse.issparse(a), a.sum(), a.indptr[1:]
    diagonals = a.diagonal(), a.diagonal(1), a.diagonal(k=-2), a.diagonal(9)
    return products, facts, diagonals, a.toarray(), a.T, a.tocsr(), a.tocsc(), a * 2.5, 3 * a, a / 4


@pytest.mark.parametrize("cls", CLASSES)
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, bool])
def test_operations(cls, dtype):
    x, y = (RNG.normal(0, 30, shape).astype(dtype) for shape in ((4, 3), (2, 5)))
    compare(everything, cls(DENSE.astype(dtype)), x, y)


def test_complex_products():
    x = RNG.normal(size=4) * (1 + 2j)
    compare(
        lambda a, x: (a @ x, (a * (1 - 3j)) @ x, (a * 1j).conj().T @ (a @ x)),
        sparse.csr_array(DENSE),
        x,
    )


def test_what_the_two_kinds_of_class_do_differently():
    x = RNG.normal(size=4)
    compare(lambda a, x: (a * x, x * a.T, -a), sparse.csr_matrix(DENSE), x)
    compare(lambda a: (a.sum(0), a.sum(axis=-1), a.todense()), sparse.csc_array(DENSE))


def test_repeated_unsorted_and_spare_entries_with_wide_indices():
    a = sparse.csr_array((np.arange(1.0, 6), np.array([2, 0, 2, 1, 1]), [0, 3, 5]), shape=(2, 3))
    a.indptr[-1] = 4
    compare(lambda a, x: (a @ x, x[:2] @ a, a.toarray(), a.diagonal(2), a.nnz), a, np.arange(3.0))


@pytest.mark.parametrize("cls", CLASSES)
def test_construction(cls):
    def build(dense, data, rows, columns):
        a = cls(dense)
        again = cls((a.data, a.indices, a.indptr), shape=a.shape, dtype=float)
        return a, again, cls((data, (rows, columns)), shape=(3, 4)), cls(a.T)

    compare(build, DENSE, np.arange(4.0), np.array([2, 0, 2, 1]), np.array([1, 3, 1, 0]))


def test_changes_in_place_reach_the_caller():
    def change(a):
        other = a
        a *= 2.0
        a.data += 1
        a.T.data[0] = 7
        return other @ np.ones(4)

    compare(change, sparse.csr_array(DENSE * 1.0))


def test_a_matrix_from_outside_stays_itself():
    def choose(a, b, n):
        for _ in range(n):
            a, b = b, a
        return a, b @ np.ones(4), a is b

    given = sparse.csr_array(DENSE), sparse.csr_array(DENSE * 2)
    compare(choose, *given, 3)
    assert eddy.jit(choose, engine="vm")(*given, 3)[0] is given[1]


def test_changed_contents_are_seen():
    holder, x = types.SimpleNamespace(a=sparse.csr_array(DENSE * 1.0)), np.arange(4.0)
    product = eddy.jit(lambda x: holder.a @ x, engine="vm")
    np.testing.assert_array_equal(product(x), holder.a @ x)
    holder.a.data *= 2
    np.testing.assert_array_equal(product(x), holder.a @ x)
    holder.a.data = holder.a.data + 1
    holder.a.resize(3, 4)
    np.testing.assert_array_equal(product(x), holder.a @ x)
    holder.a = sparse.csc_matrix(DENSE[::-1])
    np.testing.assert_array_equal(product(x), holder.a @ x)


@pytest.mark.parametrize("cls", CLASSES[:2])
@pytest.mark.parametrize(("name", "value"), [("indices", 9), ("indices", -1), ("indptr", 99)])
def test_a_broken_matrix_is_an_error(cls, name, value):
    a = cls(DENSE * 1.0)
    getattr(a, name)[1] = value
    with pytest.raises(ValueError, match="do not fit"):
        eddy.jit(lambda a, x: a @ x, engine="vm")(a, np.ones(4))


@pytest.mark.parametrize(
    "line",
    [
        "a @ a.T",
        "a + a",
        "a[0]",
        "np.dot(a, x)",
        "a * x",
        "a == a",
        "a.maxprint",
        "a.T is a.T",
        "setattr(a, 'data', a.data * 2)",
    ],
)
def test_refusal(line):
    function = eddy.jit(defined("ax", f"    return {line}\n"), engine="vm")
    with pytest.raises(eddy.TranslationError):
        function(sparse.csr_array(DENSE), np.ones(4))


def laplacian(size):
    return sparse.diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(size, size)).tocsr()


def jacobi(a, b):
    x, diagonal = np.zeros_like(b), a.diagonal()
    while np.linalg.norm(rest := b - a @ x) > 1e-6:
        x += rest / diagonal
    return x


def test_solvers():
    compare(jacobi, laplacian(50_000), RNG.normal(size=50_000), engine="native")  # on threads
    compare(lambda a, b: linalg.cg(a, b, rtol=1e-9), laplacian(30), RNG.normal(size=30))


def test_a_saved_program_takes_another_matrix(tmp_path):
    eddy.jit(jacobi, engine="vm").program(laplacian(4), np.ones(4)).save(tmp_path / "jacobi.eddy")
    given = laplacian(9), np.arange(9.0)
    assert_same(eddy.load(tmp_path / "jacobi.eddy", engine="vm")(*given), jacobi(*given))


@pytest.mark.parametrize("cls", CLASSES[:2])
def test_gradients(cls):
    pattern = cls(DENSE)

    def loss(data, x, y):
        a = cls((data, pattern.indices, pattern.indptr), shape=pattern.shape)
        return np.sin(a @ x).sum() + np.cos(y @ a).sum() + a.diagonal() @ a.toarray()[1]

    given, positions = [RNG.normal(size=n) for n in (pattern.nnz, (4, 2), 5)], (0, 1, 2)
    assert assert_gradient(gradient_of(loss, positions, "vm"), loss, given, positions)
    assert assert_second_derivative(loss, given, positions, "vm")
    assert_modes_agree(loss, given, positions, "vm")
