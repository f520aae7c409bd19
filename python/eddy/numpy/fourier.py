"""numpy.fft, as calls of the op `fft` along one axis at a time."""

from __future__ import annotations

import enum
from collections.abc import Callable

import numpy as np

from eddy.numpy.arguments import (
    axis_of,
    either,
    one_or_many,
    output,
    require,
    require_rank,
    require_ufunc_cast,
    result_type,
    same_size,
    static_int,
)
from eddy.numpy.convert import array_of, conjugated, floats_of, operand_of
from eddy.numpy.creation import iota
from eddy.numpy.editing import roll
from eddy.staging import (
    Staged,
    as_dtype,
    as_index,
    class_of,
    constant,
    emit,
    implements,
    refuse,
    spread,
)


class Kind(enum.IntEnum):
    """As the op's attribute."""

    FORWARD = 0
    BACKWARD = 1
    FROM_REAL = 2
    TO_REAL = 3


def transform(x: Staged, n: Staged, axis: int, kind: Kind, divisions: int = 0) -> Staged:
    """Transform floats or complex numbers, and divide by the root of `n` so many times."""
    require_rank(x.ndim + 1)
    if kind != Kind.FROM_REAL:
        x = emit("as_parts", as_dtype(x, result_type(x, np.dtype(np.complex64))))
    result = emit("fft", x, n, attrs=(axis, int(kind), divisions))
    return result if kind == Kind.TO_REAL else emit("as_complex", result)


def divisions_of(norm: Staged, is_inverse: bool) -> int:
    norm, names = constant(norm, "norm"), ("backward", "ortho", "forward")
    message = 'Invalid norm value; should be "backward", "ortho" or "forward".'
    require(norm is None or norm in names, ValueError, message)
    forwards = names.index(norm or "backward")
    return 2 - forwards if is_inverse else forwards


def size_along(x: Staged, axis: Staged) -> Staged:
    axis = static_int(axis, "an axis")
    require(-x.ndim <= axis < x.ndim, IndexError, "there is no axis {}", axis)
    return x.shape[axis]


def usual_length(x: Staged, axis: Staged, kind: Kind) -> Staged:
    return 2 * (size_along(x, axis) - 1) if kind == Kind.TO_REAL else size_along(x, axis)


def _along(
    a: Staged, n: Staged, axis: Staged, kind: Kind, divisions: int, out: Staged = None
) -> Staged:
    x = floats_of(a)
    if x.dtype == np.float16:
        refuse("NumPy scales a transform of float16 in float16", "use astype(np.float32) first")
    require(class_of(n) is not bool or kind == Kind.FROM_REAL, TypeError, "an integer is required")
    n = usual_length(x, axis, kind) if n is None else as_index(n)
    require(n >= 1, ValueError, "Invalid number of FFT data points ({}) specified.", n)
    axis = axis_of(axis, x.ndim)
    require(kind != Kind.FROM_REAL or x.dtype.kind != "c", TypeError, "rfft takes real numbers")
    result = transform(x, n, axis, kind, divisions)
    if out is None:
        return result
    fits = output(out).ndim == x.ndim and same_size(out, axis, result, axis)
    require(fits, ValueError, "output array has wrong shape.")
    require_ufunc_cast(result.dtype, out.dtype)
    emit("store", out, as_dtype(result, out.dtype))
    return out


def _one_axis(kind: Kind) -> Callable[..., Staged]:
    def function(
        a: Staged, n: Staged = None, axis: Staged = -1, norm: Staged = None, out: Staged = None
    ) -> Staged:
        return _along(a, n, axis, kind, divisions_of(norm, bool(kind & 1)), out)

    return function


fft = implements(np.fft.fft)(_one_axis(Kind.FORWARD))
ifft = implements(np.fft.ifft)(_one_axis(Kind.BACKWARD))
rfft = implements(np.fft.rfft)(_one_axis(Kind.FROM_REAL))
irfft = implements(np.fft.irfft)(_one_axis(Kind.TO_REAL))


# Some versions of NumPy ignore `out` in hfft, ifft2 and irfft2, so those refuse it.
@implements(np.fft.hfft)
def hfft(a: Staged, n: Staged = None, axis: Staged = -1, norm: Staged = None) -> Staged:
    return _along(conjugated(array_of(a)), n, axis, Kind.TO_REAL, divisions_of(norm, False))


@implements(np.fft.ihfft)
def ihfft(
    a: Staged, n: Staged = None, axis: Staged = -1, norm: Staged = None, out: Staged = None
) -> Staged:
    result = _along(a, n, axis, Kind.FROM_REAL, divisions_of(norm, True), out)
    imaginary = emit("imag", result)
    emit("store", imaginary, -imaginary)
    return result


def _lengths(x: Staged, s: Staged, axes: Staged, kind: Kind) -> list[tuple[Staged, Staged]]:
    """Return each length with its axis."""
    given = None if s is None else spread(s, "the lengths of a transform")
    if axes is None:
        axes = range(-(x.ndim if given is None else len(given)), 0)
    axes = spread(axes, "the axes of a transform")
    if given is None:
        sizes = [size_along(x, axis) for axis in axes]
        if kind == Kind.TO_REAL:
            sizes[-1] = usual_length(x, axes[-1], kind)
        return list(zip(sizes, axes, strict=True))
    require(len(given) == len(axes), ValueError, "Shape and axes have different lengths.")
    return [
        (n if n is None else either(as_index(n) == -1, size_along(x, axis), as_index(n)), axis)
        for n, axis in zip(given, axes, strict=True)
    ]


def _many_axes(kind: Kind, usual_axes: Staged) -> Callable[..., Staged]:
    def function(
        a: Staged,
        s: Staged = None,
        axes: Staged = usual_axes,
        norm: Staged = None,
        out: Staged = None,
    ) -> Staged:
        x = array_of(a)
        steps = _lengths(x, s, axes, kind)
        require(steps or kind < Kind.FROM_REAL, IndexError, "there is no axis to transform")
        if kind == Kind.TO_REAL:
            for n, axis in steps[:-1]:
                x = ifft(x, n, axis, norm)
            return irfft(x, *steps[-1], norm, out)
        if kind == Kind.FROM_REAL:
            x = rfft(x, *steps.pop(), norm, out)
        for n, axis in reversed(steps):
            x = (ifft if kind == Kind.BACKWARD else fft)(x, n, axis, norm, out)
        return x

    return function


fftn = implements(np.fft.fftn)(_many_axes(Kind.FORWARD, None))
ifftn = implements(np.fft.ifftn)(_many_axes(Kind.BACKWARD, None))
rfftn = implements(np.fft.rfftn)(_many_axes(Kind.FROM_REAL, None))
irfftn = implements(np.fft.irfftn)(_many_axes(Kind.TO_REAL, None))
implements(np.fft.fft2)(_many_axes(Kind.FORWARD, (-2, -1)))
implements(np.fft.rfft2)(_many_axes(Kind.FROM_REAL, (-2, -1)))


@implements(np.fft.ifft2)
def ifft2(a: Staged, s: Staged = None, axes: Staged = (-2, -1), norm: Staged = None) -> Staged:
    return ifftn(a, s, axes, norm)


@implements(np.fft.irfft2)
def irfft2(a: Staged, s: Staged = None, axes: Staged = (-2, -1), norm: Staged = None) -> Staged:
    return irfftn(a, s, axes, norm)


def _spacing(n: Staged, d: Staged) -> Staged:
    require(issubclass(class_of(n), (int, np.integer)), ValueError, "n should be an integer")
    return 1.0 / (operand_of(n) * operand_of(d))


@implements(np.fft.fftfreq)
def fftfreq(n: Staged, d: Staged = 1.0) -> Staged:
    spacing, n = _spacing(n, d), as_index(n)
    require(n >= 0, ValueError, "negative dimensions are not allowed")
    return emit("select", 2 * iota(n) < n, iota(n), iota(n) - n) * spacing


@implements(np.fft.rfftfreq)
def rfftfreq(n: Staged, d: Staged = 1.0) -> Staged:
    spacing = _spacing(n, d)
    return iota(as_index(n) // 2 + 1) * spacing


def _shifted(x: Staged, axes: Staged, sign: int) -> Staged:
    x = array_of(x)
    require(x.ndim or axes is not None, ValueError, "a number has no axis to shift")
    axes = tuple(range(x.ndim)) if axes is None else one_or_many(axes)
    return roll(x, [sign * (size_along(x, axis) // 2) for axis in axes], axes)


@implements(np.fft.fftshift)
def fftshift(x: Staged, axes: Staged = None) -> Staged:
    return _shifted(x, axes, 1)


@implements(np.fft.ifftshift)
def ifftshift(x: Staged, axes: Staged = None) -> Staged:
    return _shifted(x, axes, -1)
