"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import functools
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eddy.errors import TranslationError
from eddy.numpy.arguments import (
    available,
    axes_of,
    axis_of,
    count_of,
    deliver,
    dtype_of,
    is_single,
    methods,
    one_or_many,
    output,
    require,
    require_cast,
    result_type,
    same_size,
    static_int,
)
from eddy.numpy.convert import array_of, at_least, conjugated, unwrapped
from eddy.numpy.joining import stack
from eddy.numpy.reductions import reduced
from eddy.numpy.shapes import (
    broadcast_size,
    broadcast_to,
    diagonal_view,
    expanded,
    flat,
    moved,
    permuted,
    picked,
    reshaped,
    resized,
)
from eddy.numpy.ufuncs import written
from eddy.staging import Array, Staged, as_dtype, branch, emit, implements, new_view, python, refuse


def _require_aligned(a: Any, a_axis: int, b: Any, b_axis: int) -> None:
    if (fits := same_size(a, a_axis, b, b_axis)) is not True:
        sizes = a.size_of(a_axis), b.size_of(b_axis)
        require(fits, ValueError, "shapes are not aligned: the sizes {} and {} differ", *sizes)


def _from_zero(terms: Any) -> Any:
    """NumPy adds these to zeros, so none is a negative zero."""
    return terms + 0 if terms.dtype.kind in "fc" else terms


def _in_dtype(arrays: Sequence[Any], dtype: Any, casting: str) -> list[Any]:
    arrays = list(map(array_of, arrays))
    common = dtype_of(dtype, result_type(*arrays))
    for x in arrays:
        require_cast(x.dtype, common, casting)
    return [as_dtype(x, common) for x in arrays]


@implements(np.matmul, np.linalg.matmul)
def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    operands = array_of(x1), array_of(x2)
    if dtype is not None:  # for NumPy's own error, if the operands cannot be cast
        given = (*(x.dtype for x in operands), None)
        python(np.matmul.resolve_dtypes, given, signature=(None, None, dtype_of(dtype)))
    result = emit("matmul", *_in_dtype(operands, dtype, "same_kind"))
    if out is not None:  # the stack is broadcast into it, but not the matrices
        require(output(out).ndim >= result.ndim, ValueError, "`out` has too few axes")
        for back in range(1, 1 + sum(x.ndim > 1 for x in operands)):
            _require_aligned(result, result.ndim - back, out, out.ndim - back)
    return written(result, out)


def _unless_single(
    a: Array, b: Array, rank: int, summed: Callable[[], Staged], is_scalar: bool = False
) -> Staged:
    """NumPy's dot only multiplies two single elements, which keeps a negative zero.

    The branch goes once the arguments' sizes are bound. For other sizes it would prevent fusion.
    """
    sizes = (*a.shape, *b.shape)
    if result_type(a, b).char not in "fd" or any(
        size != 1 if type(size) is int else size.ref.sources() is None for size in sizes
    ):
        return summed()

    def multiplied() -> Staged:
        product = flat(a)[0] * flat(b)[0]
        return product if is_scalar else emit("full", product, *[1] * rank)

    return branch((count_of(a) == 1) & (count_of(b) == 1), multiplied, summed)


@implements(np.dot, *methods("dot"))
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = array_of(a), array_of(b)
    if not a.ndim or not b.ndim:
        result = emit("multiply", a, b)
        if result.ndim in (1, 2):
            result = _unless_single(a, b, result.ndim, functools.partial(_from_zero, result))
    elif max(a.ndim, b.ndim) <= 2:
        rank = a.ndim + b.ndim - 2
        result = _unless_single(a, b, rank, lambda: matmul(a, b), is_scalar=not rank)
    else:
        result = matmul(a, b) if b.ndim <= 2 or a.ndim == 1 else tensordot(a, b, (-1, -2))
    if out is not None:
        require(output(out).dtype == result.dtype, ValueError, "output array is not acceptable")
    return deliver(result, out)


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return matmul(conjugated(flat(a)), flat(b))


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    a, b = array_of(a), array_of(b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim > 1 else dot(a, b)


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return written(expanded(flat(a), 1) * expanded(flat(b), 0), out)


@implements(np.vecdot, np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    a, b = (moved(x, axis_of(axis, x.ndim), -1) for x in map(array_of, (x1, x2)))
    _require_aligned(a, a.ndim - 1, b, b.ndim - 1)
    terms = conjugated(a) * b
    return reduced("add", terms, [terms.ndim - 1])


@implements(*available(np, "matvec"))
def matvec(x1: Any, x2: Any, /) -> Any:
    a, b = array_of(x1), array_of(x2)
    require(a.ndim > 1 and b.ndim, ValueError, "an operand does not have enough dimensions")
    return matmul(a, expanded(b, b.ndim))[..., 0]


@implements(*available(np, "vecmat"))
def vecmat(x1: Any, x2: Any, /) -> Any:
    a, b = array_of(x1), array_of(x2)
    require(a.ndim and b.ndim > 1, ValueError, "an operand does not have enough dimensions")
    return matmul(expanded(conjugated(a), a.ndim - 1), b)[..., 0, :]


def _grouped(x: Any, batch: Sequence[int], rows: Sequence[int], columns: Sequence[int]) -> Any:
    """Return a stack of matrices, each of whose two axes merges some of x's."""
    matrices = permuted(x, [*batch, *rows, *columns])
    if len(rows) == len(columns) == 1:
        return matrices
    return reshaped(matrices, *map(x.size_of, batch), count_of(x, rows), count_of(x, columns))


def _contract(
    a: Any, b: Any, summed: tuple[Sequence[int], Sequence[int]], batch: Any = ((), ())
) -> Any:
    """Return a product whose axes are those of the batch, the rest of a, and the rest of b."""
    for a_axis, b_axis in zip(*summed, strict=True):
        _require_aligned(a, a_axis, b, b_axis)
    rows = [axis for axis in range(a.ndim) if axis not in (*summed[0], *batch[0])]
    columns = [axis for axis in range(b.ndim) if axis not in (*summed[1], *batch[1])]
    result = matmul(
        _grouped(a, batch[0], rows, summed[0]), _grouped(b, batch[1], summed[1], columns)
    )
    if len(rows) == len(columns) == 1:
        return result
    return reshaped(result, *result.shape[:-2], *map(a.size_of, rows), *map(b.size_of, columns))


@implements(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = array_of(a), array_of(b)
    if is_single(axes):
        count = static_int(axes, "a number of axes")
        axes = range(-count, 0), range(count)
    left, right = one_or_many(axes)
    summed = axes_of(left, a.ndim), axes_of(right, b.ndim)
    require(len(summed[0]) == len(summed[1]), ValueError, "shape-mismatch for sum")
    rank = a.ndim + b.ndim - 2 * len(summed[0])
    return _unless_single(a, b, rank, lambda: _contract(a, b, summed))


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = array_of(a), array_of(b)
    if not a.ndim or not b.ndim:
        return a * b
    rank = max(a.ndim, b.ndim)
    a, b = at_least(a, rank), at_least(b, rank)
    blocks = expanded(a, *range(1, 2 * rank, 2)) * expanded(b, *range(0, 2 * rank, 2))
    return reshaped(blocks, *(m * n for m, n in zip(a.shape, b.shape, strict=True)))


@implements(np.cross, np.linalg.cross)
def cross(a: Any, b: Any, *, axis: Any = None) -> Any:
    axis = -1 if axis is None else axis
    a, b = (moved(x, axis_of(axis, x.ndim), -1) for x in map(array_of, (a, b)))
    for x in (a, b):
        size = x.size_of(x.ndim - 1)
        way_out = "the cross product of 2-vectors is deprecated in NumPy; add a third component"
        require(size != 2, TranslationError, way_out)
        require(size == 3, ValueError, "incompatible dimensions for cross product")
    u, v = ([unwrapped(picked(x, x.ndim - 1, i)) for i in range(3)] for x in (a, b))
    return stack([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis)


Labelled = tuple[Any, str]  # an array, and a label for each axis


def _parse(subscripts: str, ranks: list[int]) -> tuple[list[str], str]:
    """Return the labels of the operands and of the result. Digits stand for an ellipsis."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    require(len(terms) == len(ranks), ValueError, "einsum needs subscripts for each operand")
    letters = "".join(term.replace("...", "", 1) for term in (*terms, wanted))
    require(set(letters) <= set(string.ascii_letters), ValueError, "invalid subscript in einsum")
    spans = [rank - len(t) + 3 if "..." in t else 0 for t, rank in zip(terms, ranks, strict=True)]
    dots = string.digits[: max(*spans, 0)]
    terms = [t.replace("...", dots[len(dots) - n :]) for t, n in zip(terms, spans, strict=True)]
    require(list(map(len, terms)) == ranks, ValueError, "einsum needs a subscript for each axis")
    if not arrow:
        return terms, dots + "".join(sorted(c for c in letters if letters.count(c) == 1))
    require("..." in wanted or not dots, ValueError, "the output of einsum needs an ellipsis")
    wanted = wanted.replace("...", dots)
    is_valid = len(set(wanted)) == len(wanted) and set(wanted) <= set("".join(terms))
    require(is_valid, ValueError, "an output subscript of einsum is repeated, or in no input")
    return terms, wanted


def _distinct(x: Any, labels: str) -> Labelled:
    """Take the diagonals that repeated labels ask for."""
    for label in labels:
        if labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            _require_aligned(x, first, x, second)
            x, labels = diagonal_view(x, 0, first, second), labels.replace(label, "", 2) + label
    return x, labels


def _summed(x: Any, labels: str, needed: str) -> Labelled:
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return reduced("add", x, axes) if axes else x, "".join(c for c in labels if c in needed)


def _aligned(x: Any, labels: str, order: str) -> Any:
    if not labels:
        return x
    x = permuted(x, [labels.index(label) for label in order if label in labels])
    return expanded(x, *(axis for axis, label in enumerate(order) if label not in labels))


def _pair(left: Labelled, right: Labelled, needed: str) -> Labelled:
    (a, of_a), (b, of_b) = _summed(*left, needed + right[1]), _summed(*right, needed + left[1])
    batch = "".join(c for c in of_a if c in of_b and c in needed)
    summed = "".join(c for c in of_a if c in of_b and c not in needed)
    rows, columns = (
        "".join(c for c in of_a if c not in of_b),
        "".join(c for c in of_b if c not in of_a),
    )
    if not (summed and rows and columns):  # as a sum of products, which fuses
        order = "".join(dict.fromkeys(of_a + of_b if len(of_a) >= len(of_b) else of_b + of_a))
        terms = _aligned(a, of_a, order) * _aligned(b, of_b, order)
        return _summed(terms if summed else _from_zero(terms), order, needed)

    def axes(labels: str) -> tuple[list[int], list[int]]:
        return list(map(of_a.index, labels)), list(map(of_b.index, labels))

    for i, j in zip(*axes(summed), strict=True):
        if same_size(a, i, b, j) is not True:  # einsum broadcasts these too
            size = broadcast_size(a.size_of(i), b.size_of(j))
            a, b = broadcast_to(a, resized(a, i, size)), broadcast_to(b, resized(b, j, size))
    return _contract(a, b, axes(summed), axes(batch)), batch + rows + columns


@implements(np.einsum)
def einsum(
    subscripts: Any,
    /,
    *operands: Any,
    out: Any = None,
    dtype: Any = None,
    casting: Any = "safe",
    optimize: Any = False,  # the order of the products changes only the rounding
) -> Any:
    if not isinstance(subscripts, str):
        refuse("eddy's einsum takes its subscripts as a string", "write them as 'ij,jk->ik'")
    arrays = list(map(array_of, operands))
    terms, wanted = _parse(subscripts, [x.ndim for x in arrays])
    if dtype is None and out is not None:
        dtype = result_type(*arrays, output(out))
    is_view = len(terms) == 1 and set(terms[0]) == set(wanted) and out is None
    arrays = arrays if is_view else _in_dtype(arrays, dtype, casting)
    done, *waiting = map(_distinct, arrays, terms)
    while waiting:
        shared = [len(set(labels) & set(done[1])) for _, labels in waiting]
        partner = waiting.pop(shared.index(max(shared)))
        done = _pair(done, partner, wanted + "".join(labels for _, labels in waiting))
    result = unwrapped(_aligned(*_summed(*done, wanted), wanted))
    return new_view(result, arrays[0]) if is_view else deliver(result, out, casting)
