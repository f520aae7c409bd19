"""scipy.fft. Cosine and sine transforms are FFTs of twice the length.

`overwrite_x` permits a change to the operand, and demands none. eddy's own threads stand in for
`workers`.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable

import numpy as np
import scipy.fft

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
from eddy.numpy.shapes import moved, resized
from eddy.staging import (
    FLOAT,
    Staged,
    as_dtype,
    as_index,
    emit,
    implements,
    translated,
)

Steps = list[tuple[Staged, int]]  # each length with its axis
Transform = Callable[[Staged, Steps, Staged], Staged]  # of an array, with a norm


def floats_for(a: Staged, workers: Staged = None) -> Staged:
    if workers is not None:
        fits = (as_index(workers) != 0) & (as_index(workers) >= -(os.cpu_count() or 1))
        require(fits, ValueError, "workers value out of range")
    x = floats_of(a)
    return as_dtype(x, np.dtype(np.float32)) if x.dtype == np.float16 else x


def one_step(x: Staged, n: Staged, axis: Staged, kind: Kind = Kind.FORWARD) -> Steps:
    usual = usual_length(x, axis, kind)
    n = usual if n is None else as_index(n)
    require(n >= 1, ValueError, "invalid number of data points ({}) specified", n)
    return [(n, axis_of(axis, x.ndim))]


def _steps(x: Staged, s: Staged, axes: Staged, kind: Kind = Kind.FORWARD) -> Steps:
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
    return [one_step(x, n, axis)[0] for n, axis in zip(sizes, axes, strict=True)]


def _fourier(kind: Kind, is_inverse: bool) -> Transform:
    """The Hermitian transforms are the real ones the other way round, and so conjugated."""

    def run(x: Staged, steps: Steps, norm: Staged) -> Staged:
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


def _fourier_functions(name: str, kind: Kind, is_inverse: bool) -> dict[str, Staged]:
    run = _fourier(kind, is_inverse)

    def one(
        x: Staged,
        n: Staged = None,
        axis: Staged = -1,
        norm: Staged = None,
        overwrite_x: Staged = False,
        workers: Staged = None,
    ) -> Staged:
        x = floats_for(x, workers)
        return run(x, one_step(x, n, axis, kind), norm)

    def over(usual_axes: Staged) -> Callable[..., Staged]:
        def many(
            x: Staged,
            s: Staged = None,
            axes: Staged = usual_axes,
            norm: Staged = None,
            overwrite_x: Staged = False,
            workers: Staged = None,
        ) -> Staged:
            array = floats_for(x, workers)
            steps = _steps(array, s, axes, kind)
            return run(array, steps, norm) if steps else array_of(x)

        return many

    return {name: one, f"{name}2": over((-2, -1)), f"{name}n": over(None)}


# ---- Cosine and sine transforms, of float64 along the last axis ----


def _turns(positions: Staged, count: Staged) -> Staged:
    """Return exp(-pi i positions / count)."""
    angles = positions * (-math.pi / count)
    return emit("complex", emit("cos", angles), emit("sin", angles))


def _cosine(x: Staged, type: int, divisions: int, orthogonalize: bool) -> Staged:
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


def _sine(x: Staged, type: int, divisions: int, orthogonalize: bool) -> Staged:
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


def fitted(x: Staged, n: Staged) -> Staged:
    """Cut the last axis to a length, or pad it with zeros."""
    last = x.ndim - 1
    return concat(last, x[..., :n], zeros(resized(x, last, n - least(n, x.size_of(last))), x.dtype))


def _trigonometric(wave: Callable[..., Staged], is_inverse: bool) -> Callable[..., Staged]:
    def run(
        x: Staged, type: Staged, steps: Steps, norm: Staged, orthogonalize: Staged = None
    ) -> Staged:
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
            lines = fitted(moved(result, axis, last), n)
            result = moved(wave(lines, type, divisions, orthogonalize), last, axis)
        return copied(result, "C", x.dtype)

    return run


def _trigonometric_functions(name: str, run: Callable[..., Staged]) -> dict[str, Staged]:
    def one(
        x: Staged,
        type: Staged = 2,
        n: Staged = None,
        axis: Staged = -1,
        norm: Staged = None,
        overwrite_x: Staged = False,
        workers: Staged = None,
        orthogonalize: Staged = None,
    ) -> Staged:
        x = floats_for(x, workers)
        return run(x, type, one_step(x, n, axis), norm, orthogonalize)

    def many(
        x: Staged,
        type: Staged = 2,
        s: Staged = None,
        axes: Staged = None,
        norm: Staged = None,
        overwrite_x: Staged = False,
        workers: Staged = None,
        orthogonalize: Staged = None,
    ) -> Staged:
        array = floats_for(x, workers)
        steps = _steps(array, s, axes)
        return run(array, type, steps, norm, orthogonalize) if steps else array_of(x)

    return {name: one, f"{name}n": many}


FUNCTIONS = {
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


def next_fast_len(target: Staged, real: Staged = False) -> Staged:
    target, primes = as_index(target), (5, 3) if flag(real) else (11, 7, 5, 3)
    require(target >= 0, ValueError, "Target length must be positive")
    return _least_product(least(target, 1), target, primes)


for _helper in (fourier.fftfreq, fourier.rfftfreq, fourier.fftshift, fourier.ifftshift):
    implements(getattr(scipy.fft, _helper.__name__))(_helper)
for _name, _function in FUNCTIONS.items():
    implements(getattr(scipy.fft, _name))(_function)
implements(scipy.fft.next_fast_len, folds=True)(next_fast_len)
