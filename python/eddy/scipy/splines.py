"""Evaluates scipy.interpolate.PPoly, and so of CubicSpline and its kin, by Horner's rule."""

from __future__ import annotations

import numpy as np
from scipy import interpolate

from eddy.staging import Staged, implements, refuse_unless, translated


@implements(interpolate.PPoly.__call__)
@translated
def evaluate(self: Staged, x: Staged, nu: Staged = 0, extrapolate: Staged = None) -> Staged:
    is_in_powers = isinstance(self, interpolate.PPoly)  # BPoly shares this method
    refuse_unless(is_in_powers, "eddy evaluates only a PPoly", "use PPoly.from_bernstein_basis")
    breaks, weights, points = self.x, self.c, np.asarray(x).astype(float)
    if extrapolate is None:
        extrapolate = self.extrapolate
    if nu < 0:
        raise ValueError("Order of derivative cannot be negative")
    refuse_unless(breaks[-1] >= breaks[0], "these breakpoints descend", "reverse them")
    at = points.ravel()
    if extrapolate == "periodic":
        at, extrapolate = breaks[0] + (at - breaks[0]) % (breaks[-1] - breaks[0]), False
    refuse_unless(not np.isinf(at).any(), "a spline is evaluated at infinity", "clip the points")
    piece = np.clip(np.searchsorted(breaks, at, "right") - 1, 0, len(breaks) - 2)
    offset = (at - breaks[piece]).reshape(len(at), *[1] * (weights.ndim - 2))
    total = np.zeros((len(at), *weights.shape[2:]), weights.dtype)
    for power in range(len(weights) - 1, nu - 1, -1):
        factor = 1.0
        for step in range(nu):
            factor *= power - step
        total = total * offset + factor * weights[-1 - power][piece]
    total[np.isnan(at) if extrapolate else ~((at >= breaks[0]) & (at <= breaks[-1]))] = np.nan
    own = tuple(range(points.ndim))
    total = total.reshape(points.shape + weights.shape[2:])
    return np.moveaxis(total, own, [self.axis + axis for axis in own])
