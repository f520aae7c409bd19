"""The real routines of scipy.linalg.blas, which write into an operand wherever Fortran would."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType

import numpy as np
from scipy.linalg import blas, lapack

from eddy.numpy.arguments import DType, flag, most, option, same_shape, same_size
from eddy.numpy.convert import copied
from eddy.numpy.creation import zeros
from eddy.numpy.products import outer
from eddy.numpy.reductions import total
from eddy.numpy.shapes import expanded, flat, matrix_transpose
from eddy.scipy.decompositions import length
from eddy.scipy.matrices import (
    SINGLE,
    mirrored,
    placed,
    real_array,
    substituted,
    triangle_mask,
    with_unit_diagonal,
    writable,
)
from eddy.staging import (
    FLOAT,
    Function,
    Staged,
    Tensor,
    as_dtype,
    as_index,
    as_number,
    emit,
    implements,
    lists,
    python,
    refuse,
    refuse_unless,
    spread,
)


def routine(module: ModuleType, name: str) -> Callable[[Function], Function]:
    """Register the single and the double routine of a name. The function takes the dtype first."""

    def register(function: Function) -> Function:
        for prefix, dtype in (("s", SINGLE), ("d", FLOAT)):
            implements(getattr(module, prefix + name))(functools.partial(function, dtype))
        return function

    return register


def _finder(find: Callable[..., Staged]) -> Callable[..., Staged]:
    def found(
        names: Staged, arrays: Staged = (), dtype: Staged = None, ilp64: Staged = False
    ) -> Staged:
        names = names if isinstance(names, str) else spread(names, "the names of routines")
        samples = [
            np.zeros(1, x.dtype) if isinstance(x, Tensor) else x
            for x in spread(arrays, "the arrays that choose a routine")
        ]
        chosen = python(find, names, samples, dtype, ilp64)
        return lists.new_list(chosen) if isinstance(chosen, list) else chosen

    return found


for _find in (blas.get_blas_funcs, lapack.get_lapack_funcs):
    implements(_find)(_finder(_find))


def fitting(holds: Staged) -> None:
    """The wrappers raise an exception of a private class."""
    refuse_unless(holds, "the sizes of these operands do not fit the routine", "test them first")


def _of_rank(rank: int, x: Staged, dtype: DType) -> Staged:
    x = real_array(x, dtype)
    if x.ndim == 1 and rank == 2:
        return expanded(x, 1)
    if x.ndim != rank:
        refuse(f"eddy takes an operand of {rank} axes here", "reshape it first")
    return x


vector, matrix = functools.partial(_of_rank, 1), functools.partial(_of_rank, 2)


def square(a: Staged, dtype: DType) -> Staged:
    a = matrix(a, dtype)
    fitting(same_size(a, 0, a, 1))
    return a


def _strided(x: Staged, dtype: DType, count: Staged, offset: Staged, step: Staged) -> Staged:
    """Return a view of `count` elements; without one, of as many whole steps as there are."""
    x, offset, step = vector(x, dtype), as_index(offset), as_index(step)
    size = x.size_of(0)
    fitting((step > 0) & (offset >= 0) & (offset < size))
    if count is None and type(offset) is type(step) is int and (offset, step) == (0, 1):
        return x
    count = (size - offset) // step if count is None else most(as_index(count), 0)
    fitting(offset + (count - 1) * step < size)
    return x[offset : offset + count * step : step]


def _scalar(value: Staged, dtype: DType) -> Staged:
    return as_dtype(as_number(value, FLOAT), dtype)


def _whole(x: Staged, dtype: DType, n: Staged, offx: Staged, incx: Staged) -> Staged:
    """A matrix is read by columns."""
    x = real_array(x, dtype)
    return _strided(flat(matrix_transpose(x)) if x.ndim == 2 else x, dtype, n, offx, incx)


@routine(blas, "nrm2")
def nrm2(dtype: DType, x: Staged, n: Staged = None, offx: Staged = 0, incx: Staged = 1) -> Staged:
    return length(_whole(x, dtype, n, offx, incx))


@routine(blas, "asum")
def asum(dtype: DType, x: Staged, n: Staged = None, offx: Staged = 0, incx: Staged = 1) -> Staged:
    return as_number(total(abs(_whole(x, dtype, n, offx, incx))), FLOAT)


def _pair(
    dtype: DType,
    x: Staged,
    y: Staged,
    n: Staged = None,
    offx: Staged = 0,
    incx: Staged = 1,
    offy: Staged = 0,
    incy: Staged = 1,
) -> tuple[Staged, Staged]:
    x = _strided(x, dtype, n, offx, incx)
    return x, _strided(y, dtype, x.size_of(0), offy, incy)


@routine(blas, "dot")
def dot(dtype: DType, x: Staged, y: Staged, *steps: Staged, **named: Staged) -> Staged:
    x, y = _pair(dtype, x, y, *steps, **named)
    return as_number(x @ y, FLOAT)


@routine(blas, "axpy")
def axpy(
    dtype: DType,
    x: Staged,
    y: Staged,
    n: Staged = None,
    a: Staged = 1.0,
    *steps: Staged,
    **named: Staged,
) -> Staged:
    y, a = writable(y, dtype, True), _scalar(a, dtype)
    source, target = _pair(dtype, x, y, n, *steps, **named)
    emit("store", target, target + _times(a, source))
    return y


@routine(blas, "scal")
def scal(
    dtype: DType, a: Staged, x: Staged, n: Staged = None, offx: Staged = 0, incx: Staged = 1
) -> Staged:
    x = writable(x, dtype, True)
    target = _strided(x, dtype, n, offx, incx)
    emit("store", target, target * _scalar(a, dtype))
    return x


@routine(blas, "copy")
def copy(dtype: DType, x: Staged, y: Staged, *steps: Staged, **named: Staged) -> Staged:
    y = writable(y, dtype, True)
    source, target = _pair(dtype, x, y, *steps, **named)
    emit("store", target, source)
    return y


@routine(blas, "swap")
def swap(dtype: DType, x: Staged, y: Staged, *steps: Staged, **named: Staged) -> Staged:
    x, y = writable(x, dtype, True), writable(y, dtype, True)
    first, second = _pair(dtype, x, y, *steps, **named)
    held = copied(first)
    emit("store", first, second)
    emit("store", second, held)
    return x, y


@routine(blas, "rot")
def rot(
    dtype: DType,
    x: Staged,
    y: Staged,
    c: Staged,
    s: Staged,
    n: Staged = None,
    offx: Staged = 0,
    incx: Staged = 1,
    offy: Staged = 0,
    incy: Staged = 1,
    overwrite_x: Staged = 0,
    overwrite_y: Staged = 0,
) -> Staged:
    x, y = writable(x, dtype, overwrite_x), writable(y, dtype, overwrite_y)
    if n is None:  # unlike the others, it counts a last step that is not whole
        n = (vector(x, dtype).size_of(0) - 1 - offx) // incx + 1
    first, second = _pair(dtype, x, y, n, offx, incx, offy, incy)
    c, s = _scalar(c, dtype), _scalar(s, dtype)
    turned = c * first + s * second, c * second - s * first
    emit("store", first, turned[0])
    emit("store", second, turned[1])
    return x, y


def rotation(dtype: DType, a: Staged, b: Staged, *, follows_larger: bool) -> tuple[Staged, ...]:
    """Return the cosine, the sine and the length, which has the sign of a, or of the larger."""
    a, b = _scalar(a, dtype), _scalar(b, dtype)
    leader = emit("select", abs(a) > abs(b) if follows_larger else a != 0, a, b)
    is_negative = leader < 0 if follows_larger else a < 0
    radius = emit("hypot", a, b) * emit("select", is_negative, dtype.type(-1), 1)
    is_idle = radius == 0
    parts = emit("select", is_idle, 1, a / radius), emit("select", is_idle, 0, b / radius), radius
    return tuple(as_number(part, FLOAT) for part in parts)


@routine(blas, "rotg")
def rotg(dtype: DType, a: Staged, b: Staged) -> Staged:
    return rotation(dtype, a, b, follows_larger=True)[:2]


def _times(factor: Staged, x: Staged) -> Staged:
    """BLAS does not read what it would multiply by zero."""
    return emit("select", factor == 0, emit("scale", x, factor), factor * x)


def _combined(alpha: Staged, product: Staged, beta: Staged, old: Staged) -> Staged:
    new = _times(_scalar(alpha, product.dtype), product)
    return new if old is None else new + _times(_scalar(beta, product.dtype), old)


def _turned(a: Staged, trans: Staged) -> Staged:
    return matrix_transpose(a) if option("trans", trans, 0, 1, 2) else a


def _times_vector(
    alpha: Staged, a: Staged, x: Staged, beta: Staged, y: Staged, overwrite: Staged, *steps: Staged
) -> Staged:
    (offx, incx, offy, incy), dtype, (rows, columns) = steps, a.dtype, a.shape
    if y is None:
        y = zeros(most(offy + (rows - 1) * incy + 1, 0), dtype)
    else:
        y = writable(y, dtype, overwrite)
    source, target = _strided(x, dtype, columns, offx, incx), _strided(y, dtype, rows, offy, incy)
    emit("store", target, _combined(alpha, a @ source, beta, target))
    return y


@routine(blas, "gemv")
def gemv(
    dtype: DType,
    alpha: Staged,
    a: Staged,
    x: Staged,
    beta: Staged = 0.0,
    y: Staged = None,
    offx: Staged = 0,
    incx: Staged = 1,
    offy: Staged = 0,
    incy: Staged = 1,
    trans: Staged = 0,
    overwrite_y: Staged = 0,
) -> Staged:
    a = _turned(matrix(a, dtype), trans)
    return _times_vector(alpha, a, x, beta, y, overwrite_y, offx, incx, offy, incy)


@routine(blas, "symv")
def symv(
    dtype: DType,
    alpha: Staged,
    a: Staged,
    x: Staged,
    beta: Staged = 0.0,
    y: Staged = None,
    *,
    lower: Staged = 0,
    overwrite_y: Staged = 0,
) -> Staged:
    a = mirrored(square(a, dtype), flag(lower))
    return _times_vector(alpha, a, x, beta, y, overwrite_y, 0, 1, 0, 1)


def _updated(alpha: Staged, product: Staged, beta: Staged, old: Staged) -> Staged:
    if old is not None:
        old = matrix(old, product.dtype)
        fitting(same_shape(old, product))
    return _combined(alpha, product, beta, old)


@routine(blas, "ger")
def ger(
    dtype: DType,
    alpha: Staged,
    x: Staged,
    y: Staged,
    incx: Staged = 1,
    incy: Staged = 1,
    a: Staged = None,
    overwrite_x: Staged = 1,
    overwrite_y: Staged = 1,
    overwrite_a: Staged = 0,
) -> Staged:
    x, y = (
        vector(x, dtype)[:: option("incx", incx, 1)],
        vector(y, dtype)[:: option("incy", incy, 1)],
    )
    return placed(_updated(alpha, outer(x, y), 1.0, a), a, a is not None and overwrite_a)


@routine(blas, "gemm")
def gemm(
    dtype: DType,
    alpha: Staged,
    a: Staged,
    b: Staged,
    beta: Staged = 0.0,
    c: Staged = None,
    trans_a: Staged = 0,
    trans_b: Staged = 0,
    overwrite_c: Staged = 0,
) -> Staged:
    a, b = _turned(matrix(a, dtype), trans_a), _turned(matrix(b, dtype), trans_b)
    fitting(same_size(a, 1, b, 0))
    return placed(_updated(alpha, a @ b, beta, c), c, c is not None and overwrite_c)


@routine(blas, "syrk")
def syrk(
    dtype: DType,
    alpha: Staged,
    a: Staged,
    beta: Staged = 0.0,
    c: Staged = None,
    trans: Staged = 0,
    lower: Staged = 0,
    overwrite_c: Staged = 0,
) -> Staged:
    a = _turned(matrix(a, dtype), trans)
    new = _updated(alpha, a @ matrix_transpose(a), beta, c)
    new = emit("select", triangle_mask(new, flag(lower)), new, 0 if c is None else matrix(c, dtype))
    return placed(new, c, c is not None and overwrite_c)


@routine(blas, "trsm")
def trsm(
    dtype: DType,
    alpha: Staged,
    a: Staged,
    b: Staged,
    side: Staged = 0,
    lower: Staged = 0,
    trans_a: Staged = 0,
    diag: Staged = 0,
    overwrite_b: Staged = 0,
) -> Staged:
    a, x = square(a, dtype), _turned(_times(_scalar(alpha, dtype), matrix(b, dtype)), flag(side))
    fitting(same_size(a, 0, x, 0))
    transposed = bool(option("trans_a", trans_a, 0, 1, 2)) != flag(side)
    x = substituted(
        with_unit_diagonal(a) if flag(diag) else a, x, flag(lower), transposed=transposed
    )
    x = _turned(x, flag(side))
    return placed(x[:, 0] if real_array(b).ndim == 1 else x, b, overwrite_b)
