"""scipy.signal's peaks: a scan for flat or pointed maxima, and walks downhill from each."""

from __future__ import annotations

import math

import numpy as np
from scipy import signal

from eddy.staging import Staged, implements, refuse_unless, translated


@translated
def _maxima(x: Staged) -> Staged:
    """Return the first and the last sample of each run that is higher than both its neighbours."""
    ends = np.flatnonzero(x[:-1] != x[1:])
    first, last = ends[:-1] + 1, ends[1:]
    is_peak = (x[first - 1] < x[first]) & (x[last + 1] < x[last])
    return first[is_peak], last[is_peak]


@translated
def _within(values: Staged, bounds: Staged, x: Staged, peaks: Staged) -> Staged:
    """`values` has what the lower bound applies to, and what the upper does."""
    is_pair = isinstance(bounds, (tuple, list)) or (np.ndim(bounds) and len(bounds) == 2)
    low, high = bounds if is_pair else (bounds, None)
    keep = np.ones(len(peaks), bool)
    for is_upper, bound in ((False, low), (True, high)):
        if isinstance(bound, np.ndarray):
            if bound.size != x.size:
                raise ValueError("array size of an interval's border must match x")
            bound = bound[peaks]
        if bound is not None:
            keep &= values[1] <= bound if is_upper else values[0] >= bound
    return keep


@translated
def _far_apart(heights: Staged, peaks: Staged, distance: Staged) -> Staged:
    keep, reach = np.ones(len(peaks), bool), math.ceil(distance)
    for at in np.argsort(heights)[::-1]:
        if keep[at]:
            start = np.searchsorted(peaks, peaks[at] - reach + 1)
            end = np.searchsorted(peaks, peaks[at] + reach)
            keep[start:end] = False
            keep[at] = True
    return keep


@translated
def _base(x: Staged, peak: Staged, step: int, reach: Staged) -> Staged:
    """Return the nearest lowest sample on one side, before the signal rises above the peak."""
    lowest = at = int(peak)
    while 0 <= at < len(x) and abs(at - peak) <= reach and x[at] <= x[peak]:
        if x[at] < x[lowest]:
            lowest = at
        at += step
    return lowest


@translated
def _crossing(x: Staged, peak: Staged, base: Staged, step: int, height: Staged) -> Staged:
    at = int(peak)
    while at != base and height < x[at]:
        at += step
    return at - step * (height - x[at]) / (x[at - step] - x[at]) if x[at] < height else float(at)


@translated
def _kept(found: Staged, keep: Staged) -> Staged:
    return {name: values[keep] for name, values in found.items()}


@implements(signal.find_peaks)
@translated
def find_peaks(
    x: Staged,
    height: Staged = None,
    threshold: Staged = None,
    distance: Staged = None,
    prominence: Staged = None,
    width: Staged = None,
    wlen: Staged = None,
    rel_height: Staged = 0.5,
    plateau_size: Staged = None,
) -> Staged:
    x = np.asarray(x, float)
    if x.ndim != 1 or (distance is not None and distance < 1):
        raise ValueError("`x` must be a vector, and `distance` at least 1")
    first, last = _maxima(x)
    found = {"": (first + last) // 2}  # the peaks are filtered along with their properties
    if plateau_size is not None:
        sizes = last - first + 1
        found.update(plateau_sizes=sizes, left_edges=first, right_edges=last)
        found = _kept(found, _within((sizes, sizes), plateau_size, x, found[""]))
    if height is not None:
        heights = found["peak_heights"] = x[found[""]]
        found = _kept(found, _within((heights, heights), height, x, found[""]))
    if threshold is not None:
        peaks = found[""]
        left, right = x[peaks] - x[peaks - 1], x[peaks] - x[peaks + 1]
        found.update(left_thresholds=left, right_thresholds=right)
        drops = np.minimum(left, right), np.maximum(left, right)
        found = _kept(found, _within(drops, threshold, x, peaks))
    if distance is not None:
        found = _kept(found, _far_apart(x[found[""]], found[""], distance))
    if prominence is not None or width is not None:
        if wlen is not None and wlen <= 1:
            raise ValueError("`wlen` must be larger than 1")
        peaks, reach = found[""], len(x) if wlen is None else math.ceil(wlen) // 2
        left, right = np.zeros_like(peaks), np.zeros_like(peaks)
        for at, peak in enumerate(peaks):
            left[at], right[at] = _base(x, peak, -1, reach), _base(x, peak, 1, reach)
        rises = x[peaks] - np.maximum(x[left], x[right])
        refuse_unless(rises.all(), "SciPy warns of a prominence of 0", "widen `wlen`")
        found.update(prominences=rises, left_bases=left, right_bases=right)
        if prominence is not None:
            found = _kept(found, _within((rises, rises), prominence, x, peaks))
    if width is not None:
        if rel_height < 0:
            raise ValueError("`rel_height` must be greater or equal to 0.0")
        peaks = found[""]
        levels, (left, right) = (
            x[peaks] - found["prominences"] * rel_height,
            np.zeros((2, len(peaks))),
        )
        for at, peak in enumerate(peaks):
            left[at] = _crossing(x, peak, found["left_bases"][at], -1, levels[at])
            right[at] = _crossing(x, peak, found["right_bases"][at], 1, levels[at])
        widths = right - left
        refuse_unless(bool(widths.all()), "SciPy warns of a width of 0", "raise `rel_height`")
        found.update(widths=widths, width_heights=levels, left_ips=left, right_ips=right)
        found = _kept(found, _within((widths, widths), width, x, peaks))
    return found[""], {name: values for name, values in found.items() if name}
