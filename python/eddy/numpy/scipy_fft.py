"""scipy.fft and scipy.fftpack. Cosine and sine transforms are FFTs of twice the length.

`overwrite_x` permits a change to the operand, and demands none. eddy's own threads stand in for
`workers`.
"""

from __future__ import annotations

import importlib
import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.numpy import fourier
from eddy.numpy.arguments import (
    axis_of,
    either,
    flag,
    least,
    one_or_many,
    require,
    static_int,
)
from eddy.numpy.convert import array_of, conjugated, copied, floats_of
from eddy.numpy.creation import iota, zeros
from eddy.numpy.fourier import Kind, divisions_of, size_along, transform, usual_length
from eddy.numpy.joining import concat
from eddy.numpy.shapes import moved, reshaped, resized
from eddy.staging import (
    FLOAT,
    as_dtype,
    as_index,
    emit,
    implements,
    translated,
    when_imported,
)

Steps = list[tuple[Any, int]]  # each length with its axis
Transform = Callable[[Any, Steps, Any], Any]  # of an array, with a norm


def _operand(a: Any, workers: Any = None) -> Any:
    if workers is not None:
        fits = (as_index(workers) != 0) & (as_index(workers) >= -(os.cpu_count() or 1))
        require(fits, ValueError, "workers value out of range")
    x = floats_of(a)
    return as_dtype(x, np.dtype(np.float32)) if x.dtype == np.float16 else x


def _one_step(x: Any, n: Any, axis: Any, kind: Kind = Kind.FORWARD) -> Steps:
    usual = usual_length(x, axis, kind)
    n = usual if n is None else as_index(n)
    require(n >= 1, ValueError, "invalid number of data points ({}) specified", n)
    return [(n, axis_of(axis, x.ndim))]


def _steps(x: Any, s: Any, axes: Any, kind: Kind = Kind.FORWARD) -> Steps:
    given = None if s is None else one_or_many(s)
    if axes is None:
        axes = range(-(x.ndim if given is None else len(given)), 0)
    axes = [static_int(axis, "an axis") for axis in one_or_many(axes)]
    are_within = all(-x.ndim <= axis < x.ndim for axis in axes)
    require(are_within, ValueError, "axes exceeds dimensionality of input")
    require(len({axis % x.ndim for axis in axes}) == len(axes), ValueError, "axes must be unique")
    require(axes or kind < Kind.FROM_REAL, ValueError, "at least 1 axis must be transformed")
    sizes = [size_along(x, axis) for axis in axes]
    if given is not None and axes:
        require(len(given) == len(axes), ValueError, "axes and shape must be of the same length")
        sizes = [
            either(n == -1, size, n) for n, size in zip(map(as_index, given), sizes, strict=True)
        ]
    elif axes:
        sizes[-1] = usual_length(x, axes[-1], kind)
    return [_one_step(x, n, axis)[0] for n, axis in zip(sizes, axes, strict=True)]


def _fourier(kind: Kind, is_inverse: bool) -> Transform:
    """The Hermitian transforms are the real ones the other way round, and so conjugated."""

    def run(x: Any, steps: Steps, norm: Any) -> Any:
        divisions, others = divisions_of(norm, is_inverse), Kind(kind & 1)
        is_hermitian = is_inverse != bool(kind & 1)
        if kind == Kind.FROM_REAL:
            require(x.dtype.kind != "c", TypeError, "x must be a real sequence")
            x, steps = transform(x, *steps[-1], kind, divisions), steps[:-1]
        elif is_hermitian:
            x = conjugated(x)
        for index, step in enumerate(steps):
            is_last = kind == Kind.TO_REAL and index == len(steps) - 1
            x = transform(x, *step, kind if is_last else others, divisions)
        return conjugated(x) if is_hermitian else x

    return run


def _fourier_functions(name: str, kind: Kind, is_inverse: bool) -> dict[str, Any]:
    run = _fourier(kind, is_inverse)

    def one(
        x: Any,
        n: Any = None,
        axis: Any = -1,
        norm: Any = None,
        overwrite_x: Any = False,
        workers: Any = None,
    ) -> Any:
        x = _operand(x, workers)
        return run(x, _one_step(x, n, axis, kind), norm)

    def over(usual_axes: Any) -> Callable[..., Any]:
        def many(
            x: Any,
            s: Any = None,
            axes: Any = usual_axes,
            norm: Any = None,
            overwrite_x: Any = False,
            workers: Any = None,
        ) -> Any:
            array = _operand(x, workers)
            steps = _steps(array, s, axes, kind)
            return run(array, steps, norm) if steps else array_of(x)

        return many

    return {name: one, f"{name}2": over((-2, -1)), f"{name}n": over(None)}


# ---- Cosine and sine transforms, of float64 along the last axis ----


def _turns(positions: Any, count: Any) -> Any:
    """Return exp(-pi i positions / count)."""
    angles = positions * (-math.pi / count)
    return emit("complex", emit("cos", angles), emit("sin", angles))


def _cosine(x: Any, type: int, divisions: int, orthogonalize: bool) -> Any:
    last = x.ndim - 1
    n = x.size_of(last)
    k = iota(n)
    is_end = (k == 0) | ((k == n - 1) & (type == 1))
    weights = emit("select", is_end, math.sqrt(2), 1.0) if orthogonalize else 1.0
    if type == 1:
        require(n > 1, RuntimeError, "a cosine transform of type 1 needs two points")
        return transform(x * weights, 2 * n - 2, last, Kind.TO_REAL, divisions)[..., :n] / weights
    if type == 3:
        x = x * weights * _turns(-k, 2 * n)
        return transform(x, 2 * n, last, Kind.TO_REAL, divisions)[..., :n]
    if type == 2:
        terms = transform(x, 2 * n, last, Kind.FROM_REAL, divisions)[..., :n]
        return 2 * emit("real", terms * _turns(k, 2 * n)) / weights
    terms = transform(x * _turns(k, 2 * n), 2 * n, last, Kind.FORWARD, divisions)[..., :n]
    return 2 * emit("real", terms * _turns(2 * k + 1, 4 * n))


def _sine(x: Any, type: int, divisions: int, orthogonalize: bool) -> Any:
    last = x.ndim - 1
    n = x.size_of(last)
    if type == 1:
        x = concat(last, zeros(resized(x, last, 1)), x)
        return (
            -2 * emit("imag", transform(x, 2 * n + 2, last, Kind.FROM_REAL, divisions))[..., 1:-1]
        )
    signs = 1 - 2 * (iota(n) & 1)
    if type == 2:
        return _cosine(x * signs, type, divisions, orthogonalize)[..., ::-1]
    return _cosine(x[..., ::-1], type, divisions, orthogonalize) * signs


def _fitted(x: Any, n: Any) -> Any:
    """Cut the last axis to a length, or pad it with zeros."""
    last = x.ndim - 1
    return concat(last, x[..., :n], zeros(resized(x, last, n - least(n, x.size_of(last))), x.dtype))


def _trigonometric(wave: Callable[..., Any], is_inverse: bool) -> Callable[..., Any]:
    def run(x: Any, type: Any, steps: Steps, norm: Any, orthogonalize: Any = None) -> Any:
        if x.dtype.kind == "c":  # SciPy drops `orthogonalize` here
            parts = (run(emit(part, x), type, steps, norm) for part in ("real", "imag"))
            return emit("complex", *parts)
        type, divisions = (
            static_int(type, "the type of a transform"),
            divisions_of(norm, is_inverse),
        )
        require(1 <= type <= 4, ValueError, "invalid type of transform")
        type = {2: 3, 3: 2}.get(type, type) if is_inverse else type
        orthogonalize = divisions == 1 if orthogonalize is None else flag(orthogonalize)
        result, last = as_dtype(x, FLOAT), x.ndim - 1
        for n, axis in steps:
            lines = _fitted(moved(result, axis, last), n)
            result = moved(wave(lines, type, divisions, orthogonalize), last, axis)
        return copied(result, "C", x.dtype)

    return run


def _trigonometric_functions(name: str, run: Callable[..., Any]) -> dict[str, Any]:
    def one(
        x: Any,
        type: Any = 2,
        n: Any = None,
        axis: Any = -1,
        norm: Any = None,
        overwrite_x: Any = False,
        workers: Any = None,
        orthogonalize: Any = None,
    ) -> Any:
        x = _operand(x, workers)
        return run(x, type, _one_step(x, n, axis), norm, orthogonalize)

    def many(
        x: Any,
        type: Any = 2,
        s: Any = None,
        axes: Any = None,
        norm: Any = None,
        overwrite_x: Any = False,
        workers: Any = None,
        orthogonalize: Any = None,
    ) -> Any:
        array = _operand(x, workers)
        steps = _steps(array, s, axes)
        return run(array, type, steps, norm, orthogonalize) if steps else array_of(x)

    return {name: one, f"{name}n": many}


_FUNCTIONS = {
    **_fourier_functions("fft", Kind.FORWARD, False),
    **_fourier_functions("ifft", Kind.BACKWARD, True),
    **_fourier_functions("rfft", Kind.FROM_REAL, False),
    **_fourier_functions("irfft", Kind.TO_REAL, True),
    **_fourier_functions("hfft", Kind.TO_REAL, False),
    **_fourier_functions("ihfft", Kind.FROM_REAL, True),
    **_trigonometric_functions("dct", _trigonometric(_cosine, False)),
    **_trigonometric_functions("idct", _trigonometric(_cosine, True)),
    **_trigonometric_functions("dst", _trigonometric(_sine, False)),
    **_trigonometric_functions("idst", _trigonometric(_sine, True)),
}


@translated
def _least_product(start: int, target: int, primes: tuple[int, ...]) -> int:
    """Return the least multiple of `start` by these primes that reaches the target."""
    if not primes:
        while start < target:
            start *= 2
        return start
    best = _least_product(start, target, primes[1:])
    while start < target:
        start *= primes[0]
        best = min(best, _least_product(start, target, primes[1:]))
    return best


def next_fast_len(target: Any, real: Any = False) -> Any:
    target, primes = as_index(target), (5, 3) if flag(real) else (11, 7, 5, 3)
    require(target >= 0, ValueError, "Target length must be positive")
    return _least_product(least(target, 1), target, primes)


def _load_fft() -> None:
    module = importlib.import_module("scipy.fft")
    helpers = (fourier.fftfreq, fourier.rfftfreq, fourier.fftshift, fourier.ifftshift)
    for name, function in (_FUNCTIONS | {each.__name__: each for each in helpers}).items():
        implements(getattr(module, name))(function)
    implements(module.next_fast_len, folds=True)(next_fast_len)


# ---- scipy.fftpack: fewer arguments, inverse cosine and sine transforms that are not scaled, and
# real transforms whose terms are packed as y[0], Re y[1], Im y[1] and so on ----


def _packed_rfft(x: Any, n: Any = None, axis: Any = -1, overwrite_x: Any = False) -> Any:
    x = _operand(x)
    [(n, axis)], last = _one_step(x, n, axis), x.ndim - 1
    terms = emit("as_parts", _FUNCTIONS["rfft"](moved(x, axis, last), n))
    parts = reshaped(terms, *terms.shape[:last], 2 * terms.size_of(last))
    return moved(concat(last, parts[..., :1], parts[..., 2 : n + 1]), last, axis)


def _packed_irfft(x: Any, n: Any = None, axis: Any = -1, overwrite_x: Any = False) -> Any:
    x = _operand(x)
    require(x.dtype.kind != "c", TypeError, "x must be a real sequence")
    [(n, axis)], last = _one_step(x, n, axis), x.ndim - 1
    x = moved(x, axis, last)[..., :n]
    parts = _fitted(concat(last, x[..., :1], x), n // 2 * 2 + 2)
    terms = emit("complex", parts[..., ::2], parts[..., 1::2])
    return moved(transform(terms, n, last, Kind.TO_REAL, 2), last, axis)


def _require_whole_shape(x: Any, shape: Any, axes: Any) -> None:
    fits = shape is None or axes is not None or len(one_or_many(shape)) == array_of(x).ndim
    require(fits, ValueError, "axes and shape must be of the same length")


def _older_fourier(name: str) -> dict[str, Any]:
    def one(x: Any, n: Any = None, axis: Any = -1, overwrite_x: Any = False) -> Any:
        return _FUNCTIONS[name](x, n, axis)

    def over(usual_axes: Any) -> Callable[..., Any]:
        def many(
            x: Any, shape: Any = None, axes: Any = usual_axes, overwrite_x: Any = False
        ) -> Any:
            _require_whole_shape(x, shape, axes)
            return _FUNCTIONS[f"{name}n"](x, shape, axes)

        return many

    return {name: one, f"{name}2": over((-2, -1)), f"{name}n": over(None)}


def _older_trigonometric(name: str) -> dict[str, Any]:
    def forward_type(type: Any) -> int:
        type = static_int(type, "the type of a transform")
        return {1: 1, 2: 3, 3: 2, 4: 4}[type] if name.startswith("i") else type

    def one(
        x: Any,
        type: Any = 2,
        n: Any = None,
        axis: Any = -1,
        norm: Any = None,
        overwrite_x: Any = False,
    ) -> Any:
        return _FUNCTIONS[name.lstrip("i")](x, forward_type(type), n, axis, norm)

    def many(
        x: Any,
        type: Any = 2,
        shape: Any = None,
        axes: Any = None,
        norm: Any = None,
        overwrite_x: Any = False,
    ) -> Any:
        _require_whole_shape(x, shape, axes)
        return _FUNCTIONS[f"{name.lstrip('i')}n"](x, forward_type(type), shape, axes, norm)

    return {name: one, f"{name}n": many}


def _load_fftpack() -> None:
    module = importlib.import_module("scipy.fftpack")
    functions = {"rfft": _packed_rfft, "irfft": _packed_irfft}
    for name in ("fft", "ifft"):
        functions |= _older_fourier(name)
    for name in ("dct", "idct", "dst", "idst"):
        functions |= _older_trigonometric(name)
    for name, function in functions.items():
        implements(getattr(module, name))(function)
    implements(module.next_fast_len, folds=True)(lambda target: next_fast_len(target, True))


when_imported("scipy.fft", _load_fft)
when_imported("scipy.fftpack", _load_fftpack)
