"""The two real branches of Lambert's W, by Halley's method on w - z exp(-w)."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from eddy.numpy.arguments import option
from eddy.numpy.convert import operand_of
from eddy.numpy.reductions import holds_everywhere
from eddy.scipy.special import dtype_given, exp, isfinite, log, log1p, where
from eddy.staging import FLOAT, Staged, as_dtype, emit, implements, refuse_unless

_STEPS = 4  # each triples the digits


@implements(special.lambertw)
def lambertw(z: Staged, k: Staged = 0) -> Staged:
    z, is_lower = operand_of(z), option("k", k, 0, -1) == -1
    dtype, z = dtype_given(special.lambertw, z), as_dtype(z, FLOAT)
    known = emit("stop_gradient", z)
    gap = 2 * (math.e * known + 1)
    root = emit("sqrt", gap) * (-1 if is_lower else 1)
    size = log(abs(known))
    far = size - log(abs(size))
    start = far if is_lower else where(known < 3, 0.8 * log1p(known), far)
    w = where(known < -0.25, -1 + root - root * root / 3, start)
    for _ in range(_STEPS):
        miss = w - z * exp(-w)
        w = w - miss / (w + 1 - (w + 2) * miss / (2 * w + 2))
    is_real = (gap > 1e-9) & isfinite(w) & (known < (0 if is_lower else np.inf))
    cause = "eddy has lambertw only where it is real and finite, and clear of its branch point"
    refuse_unless(holds_everywhere(is_real), cause, "compute it outside")
    return as_dtype(w, dtype)
