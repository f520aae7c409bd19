"""scipy.fftpack, as calls of scipy.fft.

Its inverse cosine and sine transforms are not scaled, and its real transforms pack their terms as
y[0], Re y[1], Im y[1] and so on.
"""

from __future__ import annotations

from collections.abc import Callable

import scipy.fftpack

from eddy.numpy.arguments import (
    one_or_many,
    require,
    static_int,
)
from eddy.numpy.convert import array_of
from eddy.numpy.fourier import Kind, transform
from eddy.numpy.joining import concat
from eddy.numpy.shapes import moved, reshaped
from eddy.scipy.fft import FUNCTIONS, fitted, floats_for, next_fast_len, one_step
from eddy.staging import (
    Staged,
    emit,
    implements,
)


def _packed_rfft(
    x: Staged, n: Staged = None, axis: Staged = -1, overwrite_x: Staged = False
) -> Staged:
    x = floats_for(x)
    [(n, axis)], last = one_step(x, n, axis), x.ndim - 1
    terms = emit("as_parts", FUNCTIONS["rfft"](moved(x, axis, last), n))
    parts = reshaped(terms, *terms.shape[:last], 2 * terms.size_of(last))
    return moved(concat(last, parts[..., :1], parts[..., 2 : n + 1]), last, axis)


def _packed_irfft(
    x: Staged, n: Staged = None, axis: Staged = -1, overwrite_x: Staged = False
) -> Staged:
    x = floats_for(x)
    require(x.dtype.kind != "c", TypeError, "x must be a real sequence")
    [(n, axis)], last = one_step(x, n, axis), x.ndim - 1
    x = moved(x, axis, last)[..., :n]
    parts = fitted(concat(last, x[..., :1], x), n // 2 * 2 + 2)
    terms = emit("complex", parts[..., ::2], parts[..., 1::2])
    return moved(transform(terms, n, last, Kind.TO_REAL, 2), last, axis)


def _require_whole_shape(x: Staged, shape: Staged, axes: Staged) -> None:
    fits = shape is None or axes is not None or len(one_or_many(shape)) == array_of(x).ndim
    require(fits, ValueError, "axes and shape must be of the same length")


def _older_fourier(name: str) -> dict[str, Staged]:
    def one(x: Staged, n: Staged = None, axis: Staged = -1, overwrite_x: Staged = False) -> Staged:
        return FUNCTIONS[name](x, n, axis)

    def over(usual_axes: Staged) -> Callable[..., Staged]:
        def many(
            x: Staged, shape: Staged = None, axes: Staged = usual_axes, overwrite_x: Staged = False
        ) -> Staged:
            _require_whole_shape(x, shape, axes)
            return FUNCTIONS[f"{name}n"](x, shape, axes)

        return many

    return {name: one, f"{name}2": over((-2, -1)), f"{name}n": over(None)}


def _older_trigonometric(name: str) -> dict[str, Staged]:
    def forward_type(type: Staged) -> int:
        type = static_int(type, "the type of a transform")
        return {1: 1, 2: 3, 3: 2, 4: 4}[type] if name.startswith("i") else type

    def one(
        x: Staged,
        type: Staged = 2,
        n: Staged = None,
        axis: Staged = -1,
        norm: Staged = None,
        overwrite_x: Staged = False,
    ) -> Staged:
        return FUNCTIONS[name.lstrip("i")](x, forward_type(type), n, axis, norm)

    def many(
        x: Staged,
        type: Staged = 2,
        shape: Staged = None,
        axes: Staged = None,
        norm: Staged = None,
        overwrite_x: Staged = False,
    ) -> Staged:
        _require_whole_shape(x, shape, axes)
        return FUNCTIONS[f"{name.lstrip('i')}n"](x, forward_type(type), shape, axes, norm)

    return {name: one, f"{name}n": many}


_SPELLINGS = {"rfft": _packed_rfft, "irfft": _packed_irfft}
for _name in ("fft", "ifft"):
    _SPELLINGS |= _older_fourier(_name)
for _name in ("dct", "idct", "dst", "idst"):
    _SPELLINGS |= _older_trigonometric(_name)
for _name, _function in _SPELLINGS.items():
    implements(getattr(scipy.fftpack, _name))(_function)
implements(scipy.fftpack.next_fast_len, folds=True)(lambda target: next_fast_len(target, True))
