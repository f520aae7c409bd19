"""CSR and CSC matrices, as a stand-in for their three arrays and their shape."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import NoReturn

import numpy as np
from scipy import sparse

from eddy.numpy.arguments import (
    DType,
    axis_of,
    dtype_of,
    flag,
    is_single,
    least,
    most,
    option,
    require,
    result_type,
    same_size,
)
from eddy.numpy.convert import array_of, conjugated, copied, operand_of
from eddy.numpy.creation import accumulated, iota, ones, zeros
from eddy.numpy.indexing import nonzero
from eddy.numpy.reductions import holds_everywhere, total, working_dtype
from eddy.numpy.shapes import expanded, matrix_transpose
from eddy.numpy.ufuncs import at
from eddy.scipy.sealed import Sealed
from eddy.staging import (
    FLOAT,
    INT,
    Keys,
    Real,
    Staged,
    as_dtype,
    as_index,
    as_number,
    call,
    emit,
    implements,
    refuse,
    refuse_unless,
    unpack,
)

_TRANSPOSES = {sparse.csr_array: sparse.csc_array, sparse.csr_matrix: sparse.csc_matrix}
_BY_COLUMNS = tuple(_TRANSPOSES.values())
_TRANSPOSES |= {by_columns: by_rows for by_rows, by_columns in _TRANSPOSES.items()}
_NARROW = np.dtype(np.int32)


def accepts(value: Real) -> bool:
    return type(value) in _TRANSPOSES and value.ndim == 2


def unwrap(value: Real) -> tuple[Real, ...]:
    return type(value), value.data, value.indices, value.indptr, value.shape


class Compressed(Sealed, sample=sparse.csr_array((1, 1))):
    """A line is a row of a CSR matrix, or a column of a CSC matrix."""

    attributes = ("data", "indices", "indptr")
    ndim = 2

    def __init__(
        self, cls: type, data: Staged, indices: Staged, indptr: Staged, shape: Staged
    ) -> None:
        self.cls, self.shape = cls, tuple(shape)
        self.data, self.indices, self.indptr = data, indices, indptr
        self.by_columns, self.is_matrix = cls in _BY_COLUMNS, issubclass(cls, sparse.spmatrix)

    @property
    def python_type(self) -> type:
        return self.cls

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        key = self.by_columns, self.is_matrix
        return key, (self.data, self.indices, self.indptr, *self.shape)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(_class_for(*key), parts[0], parts[1], parts[2], parts[3:])

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        made = _class_for(*key)(tuple(parts[3:]), dtype=parts[0].dtype)
        made.data, made.indices, made.indptr = parts[:3]
        return made

    def as_array(self) -> NoReturn:
        refuse("NumPy takes a sparse matrix for an object", "use `@`, or its toarray()")

    @property
    def dtype(self) -> DType:
        return self.data.dtype

    @property
    def format(self) -> str:
        return "csc" if self.by_columns else "csr"

    @property
    def nnz(self) -> Staged:
        return as_number(self.indptr[-1], INT)

    size = nnz

    def transpose(self, axes: Staged = None, copy: Staged = False) -> Compressed:
        option("axes", axes, None)
        turned = _TRANSPOSES[self.cls], self.data, self.indices, self.indptr, self.shape[::-1]
        return Compressed(*turned).copy() if flag(copy) else Compressed(*turned)

    T = property(transpose)

    def _with(self, data: Staged) -> Compressed:
        return Compressed(self.cls, data, copied(self.indices), copied(self.indptr), self.shape)

    def copy(self) -> Compressed:
        return self._with(copied(self.data))

    def conjugate(self, copy: Staged = True) -> Compressed:
        option("copy", copy, True)
        return self._with(copied(conjugated(self.data)))

    conj = conjugate

    def _entries(self) -> tuple[Staged, Staged, Staged]:
        """Return the values, with the row and the column of each."""
        count = self.nnz
        ends = zeros(count + 1, INT)
        at(np.add, ends, self.indptr[1:], 1)
        lines = accumulated("add", ends[:count], 0)
        others = self.indices[:count]
        return self.data[:count], *((others, lines) if self.by_columns else (lines, others))

    def _in_format(self, by_columns: bool, copy: Staged) -> Compressed:
        if by_columns == self.by_columns:
            return self.copy() if flag(copy) else self
        data, rows, columns = self._entries()
        order = emit("argsort", self.indices[: self.nnz], self.nnz)
        entries = data[order], rows[order], columns[order]
        return _compressed(_TRANSPOSES[self.cls], *entries, self.shape, self.indices.dtype)

    def tocsr(self, copy: Staged = False) -> Compressed:
        return self._in_format(False, copy)

    def tocsc(self, copy: Staged = False) -> Compressed:
        return self._in_format(True, copy)

    def toarray(self) -> Staged:
        dense = zeros(self.shape, self.dtype, "F" if self.by_columns else "C")
        data, rows, columns = self._entries()
        at(np.add, dense, (rows, columns), data)
        return dense

    def todense(self) -> Staged:
        self._refuse_matrix("todense")
        return self.toarray()

    def _refuse_matrix(self, name: str) -> None:
        if self.is_matrix:
            refuse(f"{name} gives an np.matrix here", "use csr_array or csc_array")

    def diagonal(self, k: Staged = 0) -> Staged:
        k, (height, width), (data, rows, columns) = as_index(k), self.shape, self._entries()
        found = zeros(most(least(height + least(k, 0), width - most(k, 0)), 0), self.dtype)
        (places,) = nonzero(columns - rows == k)
        at(np.add, found, emit("minimum", rows[places], columns[places]), data[places])
        return found

    def trace(self, offset: Staged = 0) -> Staged:
        return total(self.diagonal(offset))

    def sum(self, axis: Staged = None) -> Staged:
        if axis is None:
            return total(self.data[: self.nnz])
        self._refuse_matrix("a sum along an axis")
        own = self if axis_of(axis, 2) else self.transpose()
        return own @ ones(own.shape[1], working_dtype("add", self.data, None, None))

    def _times(self, x: Staged) -> Staged:
        """Integers of any width wrap as int64 does, and a sum of bools is true unless it is 0."""
        dtype = result_type(self.data, x)
        if dtype.kind == "c":
            return self._complex_times(as_dtype(x, dtype))
        working = dtype if dtype.kind == "f" else INT
        narrow = self.indices.dtype == self.indptr.dtype == _NARROW
        places = (as_dtype(a, _NARROW if narrow else INT) for a in (self.indices, self.indptr))
        operands = as_dtype(self.data, working), *places, as_dtype(x, working), self.shape[0]
        return as_dtype(emit("sparse_matmul", *operands, attrs=(self.by_columns,)), dtype)

    def _complex_times(self, x: Staged) -> Staged:
        def part(of_data: Staged, of_x: Staged) -> Staged:
            own = Compressed(
                self.cls, call(of_data, self.data), self.indices, self.indptr, self.shape
            )
            return own._times(call(of_x, x))

        if self.dtype.kind != "c":
            return part(np.real, np.real) + 1j * part(np.real, np.imag)
        real = part(np.real, np.real) - part(np.imag, np.imag)
        return real + 1j * (part(np.real, np.imag) + part(np.imag, np.real))

    def __matmul__(self, other: Staged) -> Staged:
        x = _dense(other)
        fits = x.ndim in (1, 2) and x.size_of(0) == self.shape[1]
        require(fits, ValueError, "matmul: dimension mismatch with a sparse matrix")
        return self._times(x) if x.ndim == 2 else self._times(expanded(x, 1))[:, 0]

    def __rmatmul__(self, other: Staged) -> Staged:
        x = _dense(other)
        if x.ndim == 2:
            return matrix_transpose(self.transpose() @ matrix_transpose(x))
        return self.transpose() @ x

    def dot(self, other: Staged) -> Staged:
        return self * other if is_single(other) else self @ other

    def multiply(self, other: Staged) -> Compressed:
        return self._with(self.data * _factor(other))

    def __mul__(self, other: Staged) -> Staged:
        return self @ other if self.is_matrix and not is_single(other) else self.multiply(other)

    def __rmul__(self, other: Staged) -> Staged:
        is_product = self.is_matrix and not is_single(other)
        return self.__rmatmul__(other) if is_product else self.multiply(other)

    def __truediv__(self, other: Staged) -> Compressed:
        return self._with(as_dtype(self.data, result_type(self.data, FLOAT)) * (1 / _factor(other)))

    def __neg__(self) -> Compressed:
        return self._with(-self.data)

    def __imul__(self, other: Staged) -> Staged:
        if not is_single(other):
            return NotImplemented
        call(np.multiply, self.data, other, out=self.data)
        return self

    def __itruediv__(self, other: Staged) -> Staged:
        return self.__imul__(1.0 / _factor(other))


wrap = Compressed


def _class_for(by_columns: bool, is_matrix: bool) -> type:
    by_rows = sparse.csr_matrix if is_matrix else sparse.csr_array
    return _TRANSPOSES[by_rows] if by_columns else by_rows


def _dense(other: Staged) -> Staged:
    if isinstance(other, Compressed):
        refuse("eddy has no product of two sparse matrices", "apply them to a vector in turn")
    return array_of(other)


def _factor(other: Staged) -> Staged:
    if not is_single(other):
        refuse("eddy scales a sparse matrix only by a number", "change its `data` in place")
    return operand_of(other)


def _compressed(
    cls: type, data: Staged, rows: Staged, columns: Staged, shape: Staged, index: DType
) -> Compressed:
    """From entries that are in the order of their lines."""
    by_columns = cls in _BY_COLUMNS
    lines, others = (columns, rows) if by_columns else (rows, columns)
    indptr = emit("searchsorted", lines, iota(shape[by_columns] + 1), attrs=(0,))
    return Compressed(cls, data, copied(others, "C", index), as_dtype(indptr, index), shape)


def _index_dtype(cls: type, sizes: Sequence[Staged], *given: Staged) -> DType:
    """The array classes keep wide indices, and the matrix classes narrow them."""
    if not issubclass(cls, sparse.spmatrix) and result_type(_NARROW, *given) != _NARROW:
        return INT
    is_small = functools.reduce(most, sizes) < 2**31
    refuse_unless(is_small, "this sparse matrix needs wide indices", "build it outside")
    return _NARROW


def _vectors(*given: Staged) -> list[Staged]:
    found = list(map(array_of, given))
    require({x.ndim for x in found} == {1}, ValueError, "data and indices should be 1-D")
    return found


def _from_arrays(cls: type, shape: Staged, *given: Staged) -> Compressed:
    data, indices, indptr = _vectors(*given)
    fits = same_size(data, 0, indices, 0) & (indptr.size_of(0) == shape[cls in _BY_COLUMNS] + 1)
    require(fits, ValueError, "the sizes of data, indices and indptr do not fit the shape")
    count = as_number(indptr[-1], INT)
    require((indptr[0] == 0) & (count <= data.size_of(0)), ValueError, "indptr is not valid")
    index = _index_dtype(cls, (*shape, count), indices, indptr)
    indices, indptr = as_dtype(indices[:count], index), as_dtype(indptr, index)
    return Compressed(cls, data[:count], indices, indptr, shape)


def _from_coordinates(cls: type, shape: Staged, data: Staged, places: Staged) -> Compressed:
    """Entries in one place are added up."""
    data, rows, columns = _vectors(data, *unpack(places, 2))
    fits = same_size(data, 0, rows, 0) & same_size(data, 0, columns, 0)
    require(fits, ValueError, "all index and data arrays must have the same length")
    index = _index_dtype(cls, (*shape, data.size_of(0)), rows, columns)
    rows, columns = as_dtype(rows, INT), as_dtype(columns, INT)
    inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    require(holds_everywhere(inside), ValueError, "an index exceeds the matrix's dimensions")
    keys = columns * shape[0] + rows if cls in _BY_COLUMNS else rows * shape[1] + columns
    _, first, inverse = call(np.unique, keys, return_index=True, return_inverse=True)
    sums = zeros(first.size_of(0), data.dtype)
    at(np.add, sums, inverse, data)
    return _compressed(cls, sums, rows[first], columns[first], shape, index)


def _from_dense(cls: type, given: Staged) -> Compressed:
    x = array_of(given)
    if x.ndim != 2:
        refuse("eddy's sparse matrices have two axes", "reshape the array first")
    rows, columns = nonzero(matrix_transpose(x))[::-1] if cls in _BY_COLUMNS else nonzero(x)
    index = _index_dtype(cls, (*x.shape, rows.size_of(0)))
    return _compressed(cls, x[rows, columns], rows, columns, x.shape, index)


def _construct(
    cls: type, arg1: Staged, shape: Staged = None, dtype: Staged = None, copy: Staged = False
) -> Compressed:
    if isinstance(arg1, tuple):
        if shape is None or is_single(arg1[0]):
            refuse("eddy builds a sparse matrix from its entries and its `shape`", "pass both")
        shape = tuple(map(as_index, unpack(shape, 2)))
        require((shape[0] >= 0) & (shape[1] >= 0), ValueError, "'shape' cannot be negative")
        data = array_of(arg1[0], None if dtype is None else dtype_of(dtype))
        made = (_from_arrays if len(arg1) == 3 else _from_coordinates)(cls, shape, data, *arg1[1:])
        return made.copy() if flag(copy) else made
    option("shape", shape, None)
    if isinstance(arg1, Compressed):
        made = arg1._in_format(cls in _BY_COLUMNS, copy)
    else:
        made = _from_dense(cls, arg1)
    data = as_dtype(made.data, dtype_of(dtype, made.dtype))
    return Compressed(cls, data, made.indices, made.indptr, made.shape)


for _class in _TRANSPOSES:
    implements(_class)(functools.partial(_construct, _class))
