"""The reductions that pass over NaN."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.numpy import reductions
from eddy.numpy.arguments import deliver, dtype_of, output, require, require_array
from eddy.numpy.convert import array_of, mask_of
from eddy.staging import call_library, emit, implements


def _filled(a: Any, value: float) -> Any:
    x = array_of(a)
    return array_of(emit("select", emit("isnan", x), value, x)) if x.dtype.kind in "fc" else x


def _present(x: Any, where: Any) -> Any:
    if x.dtype.kind not in "fc":
        return where
    return ~emit("isnan", x) if where is True else ~emit("isnan", x) & mask_of(where)


def _require_floats(x: Any, dtype: Any, out: Any) -> None:
    if x.dtype.kind in "fc":
        require_array(out, AttributeError)
        kinds = {dtype_of(dtype).kind, "f" if out is None else output(out).dtype.kind}
        require(
            kinds <= {"f", "c"}, TypeError, "If a is inexact, then dtype and out must be inexact"
        )


def _derived(original: Any, plain: Callable[..., Any], value: float) -> Callable[..., Any]:
    @functools.wraps(plain)
    def function(a: Any, *args: Any, **kwargs: Any) -> Any:
        return call_library(plain, (_filled(a, value), *args), kwargs, False, original)

    return implements(original)(function)


nansum = _derived(np.nansum, reductions.total, 0.0)
nanprod = _derived(np.nanprod, reductions.prod, 1.0)
nancumsum = _derived(np.nancumsum, reductions.cumsum, 0.0)
nancumprod = _derived(np.nancumprod, reductions.cumprod, 1.0)
nanmax = implements(np.nanmax)(reductions.extreme("fmax"))
nanmin = implements(np.nanmin)(reductions.extreme("fmin"))


def _position(plain: Callable[..., Any], worst: float) -> Callable[..., Any]:
    def function(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
        x = array_of(a)
        has_number = reductions.any_of(~emit("isnan", x), axis)
        require(reductions.holds_everywhere(has_number), ValueError, "All-NaN slice encountered")
        return plain(_filled(x, worst), axis, out, keepdims=keepdims)

    return function


nanargmax = implements(np.nanargmax)(_position(reductions.argmax, -np.inf))
nanargmin = implements(np.nanargmin)(_position(reductions.argmin, np.inf))


@implements(np.nanmean)
def nanmean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    x = array_of(a)
    _require_floats(x, dtype, out)
    return reductions.mean(x, axis, dtype, out, keepdims, where=_present(x, where))


def _spread(plain: Callable[..., Any]) -> Callable[..., Any]:
    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        *,
        where: Any = True,
    ) -> Any:
        x = array_of(a)
        _require_floats(x, dtype, out)
        where = _present(x, where)
        result = plain(_filled(x, 0.0), axis, dtype, out, ddof, keepdims, where=where)
        if x.dtype.kind in "fc":
            is_free = reductions.counted(x, axis, keepdims, where) > ddof
            result = emit("select", is_free, result, np.nan)
        return deliver(result, out)

    return function


nanvar = implements(np.nanvar)(_spread(reductions.var))
nanstd = implements(np.nanstd)(_spread(reductions.std))
