"""The functions that are about complex numbers as such."""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.numpy.arguments import flag, methods, result_type
from eddy.numpy.convert import array_of, conjugated, operand_of, strong, unwrapped
from eddy.numpy.creation import zeros, zeros_like
from eddy.numpy.reductions import all_of
from eddy.numpy.shapes import read_only
from eddy.numpy.sorting import sort
from eddy.staging import (
    BOOL,
    FLOAT,
    Array,
    Number,
    as_dtype,
    branch,
    emit,
    implements,
    is_complex,
    new_view,
)

implements(*methods("conj", "conjugate"))(conjugated)


@implements(np.real, *methods("real"), folds=True)
def real(val: Any) -> Any:
    x = operand_of(val)
    return new_view(emit("real", x), x) if is_complex(x) else x


@implements(np.imag, *methods("imag"), folds=True)
def imag(val: Any) -> Any:
    x = operand_of(val)
    if is_complex(x):
        return new_view(emit("imag", x), x)
    if isinstance(x, Array):
        return read_only(zeros_like(x))
    return (0.0 if x.dtype == FLOAT else 0) if isinstance(x, Number) else x.dtype.type(0)


@implements(np.angle, folds=True)
def angle(z: Any, deg: Any = False) -> Any:
    x = strong(z)
    radians = emit("arctan2", imag(x) if is_complex(x) else 0, real(x))
    return radians * (180 / np.pi) if flag(deg) else radians


@implements(np.iscomplexobj, folds=True)
def iscomplexobj(x: Any) -> bool:
    return is_complex(operand_of(x))


implements(np.isrealobj, folds=True)(lambda x: not iscomplexobj(x))
implements(np.isreal, folds=True)(lambda x: imag(x) == 0)


@implements(np.iscomplex, folds=True)
def iscomplex(x: Any) -> Any:
    x = array_of(x)
    return imag(x) != 0 if is_complex(x) else unwrapped(zeros(x.shape, BOOL))


@implements(np.real_if_close)
def real_if_close(a: Any, tol: Any = 100) -> Any:
    x = array_of(a)
    if not is_complex(x):
        return x
    scaled = emit("multiply", np.finfo(x.dtype).eps, tol)
    bound = emit("select", tol > 1, scaled, tol)
    return branch(all_of(abs(imag(x)) < bound), lambda: real(x), lambda: x)


@implements(np.sort_complex)
def sort_complex(a: Any) -> Any:
    x = sort(a)
    is_short = is_complex(x) or x.dtype.char in "bhBH"
    return as_dtype(x, result_type(x, np.dtype(np.complex64 if is_short else np.complex128)))
