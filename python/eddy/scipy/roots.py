"""SciPy's bracketing root finders, which it has in C: bisection, Ridders' method and Brent's."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize

from eddy.staging import Staged, implements, translated

_LEAST_RTOL = 4 * sys.float_info.epsilon
_CONVERGED, _NOT_CONVERGED = 0, -2  # as RootResults takes them

# A method gets the function, two points with their values, the tolerances and the most steps. It
# gives the root, the steps and the calls that it took, and whether it has converged.
Method = Callable[..., tuple[Any, Any, Any, Any]]


@translated
def _is_negative(value: Staged) -> Staged:
    return math.copysign(1.0, value) < 0


@translated
def _bisect(f: Staged, ends: Staged, xtol: Staged, rtol: Staged, most: Staged) -> Staged:
    (low, at_low), (high, _) = ends
    width = high - low
    for step in range(1, most + 1):
        width *= 0.5
        middle = low + width
        value = f(middle)
        if _is_negative(value) == _is_negative(at_low):
            low = middle
        if value == 0 or abs(width) < xtol + rtol * abs(middle):
            return middle, step, step, True
    return low, most, most, False


@translated
def _ridder(f: Staged, ends: Staged, xtol: Staged, rtol: Staged, most: Staged) -> Staged:
    (a, fa), (b, fb) = ends
    root, tolerance = np.float64(0), xtol + rtol * min(abs(a), abs(b))
    for step in range(1, most + 1):
        half = 0.5 * (b - a)
        middle = a + half
        at_middle = f(middle)
        shift = (1.0 if fb - fa > 0 else -1.0) * at_middle * half
        shift /= np.sqrt(at_middle * at_middle - fa * fb)
        reach = min(abs(half) - 0.5 * tolerance, abs(shift))
        root = middle - (1.0 if shift > 0 else -1.0) * reach
        at_root = f(root)
        if _is_negative(at_root) != _is_negative(at_middle):
            a, fa, b, fb = root, at_root, middle, at_middle
        elif _is_negative(at_root) != _is_negative(fa):
            b, fb = root, at_root
        else:
            a, fa = root, at_root
        tolerance = xtol + rtol * root  # with its sign, as SciPy has it
        if at_root == 0 or abs(b - a) < tolerance:
            return root, step, 2 * step, True
    return root, most, 2 * most, False


@translated
def _inverse_quadratic(values: Staged, slopes: Staged) -> Staged:
    (last, best, across), (to_last, to_across) = values, slopes
    return -best * (across * to_across - last * to_last) / (to_across * to_last * (across - last))


@translated
def _hyperbolic(values: Staged, slopes: Staged) -> Staged:
    (last, best, across), (to_last, to_across) = values, slopes
    return -best * (across - last) / (across * to_last - last * to_across)


def _brent(extrapolate: Callable[..., Staged]) -> Method:
    @translated
    def solve(f: Staged, ends: Staged, xtol: Staged, rtol: Staged, most: Staged) -> Staged:
        """The root lies between the best point and the one across from it."""
        (last, at_last), (best, at_best) = ends
        across = at_across = stride = earlier = np.float64(0)
        for step in range(1, most + 1):
            if at_last != 0 and at_best != 0 and _is_negative(at_last) != _is_negative(at_best):
                across, at_across = last, at_last
                earlier = stride = best - last
            if abs(at_across) < abs(at_best):
                last, best, across = best, across, best
                at_last, at_best, at_across = at_best, at_across, at_best
            slack, half = (xtol + rtol * abs(best)) / 2, (across - best) / 2
            if at_best == 0 or abs(half) < slack:
                return best, step, step - 1, True
            proposal = np.float64(np.inf)
            if abs(earlier) > slack and abs(at_best) < abs(at_last):
                if last == across:
                    proposal = -at_best * (best - last) / (at_best - at_last)
                else:
                    slopes = (
                        (at_last - at_best) / (last - best),
                        (at_across - at_best) / (across - best),
                    )
                    proposal = extrapolate((at_last, at_best, at_across), slopes)
            if 2 * abs(proposal) < min(abs(earlier), 3 * abs(half) - slack):
                earlier, stride = stride, proposal
            else:
                earlier = stride = half
            last, at_last = best, at_best
            best += stride if abs(stride) > slack else slack if half > 0 else -slack
            at_best = f(best)
        return best, most, most, False

    return solve


def _register(name: str, method: Method) -> None:
    @implements(getattr(optimize, name), takes_choices=True)
    @translated
    def find_root(
        f: Staged,
        a: Staged,
        b: Staged,
        args: Staged = (),
        xtol: Staged = 2e-12,
        rtol: Staged = _LEAST_RTOL,
        maxiter: Staged = 100,
        full_output: Staged = False,
        disp: Staged = True,
    ) -> Staged:
        others, most = args if isinstance(args, tuple) else (args,), operator.index(maxiter)
        if xtol <= 0 or rtol < _LEAST_RTOL or most < 0:
            raise ValueError("xtol, rtol or maxiter is too small")

        def value_at(x: Staged) -> Staged:
            value = f(float(x), *others)
            if np.isnan(value):
                raise ValueError("The function value is NaN; solver cannot continue.")
            return np.float64(float(value))  # which divides as C does

        a, b = np.float64(float(a)), np.float64(float(b))
        fa, fb = value_at(a), value_at(b)
        if fa == 0 or fb == 0:
            root, steps, calls, has_converged = a if fa == 0 else b, 0, 0, True
        elif _is_negative(fa) == _is_negative(fb):
            raise ValueError("f(a) and f(b) must have different signs")
        else:
            ends = (a, fa), (b, fb)
            root, steps, calls, has_converged = method(
                value_at, ends, float(xtol), float(rtol), most
            )
        if disp and not has_converged:
            raise RuntimeError(f"Failed to converge after {steps} iterations.")
        if not full_output:
            return float(root)
        flag = _CONVERGED if has_converged else _NOT_CONVERGED
        return float(root), optimize.RootResults(float(root), steps, calls + 2, flag, name)


_register("bisect", _bisect)
_register("ridder", _ridder)
_register("brentq", _brent(_inverse_quadratic))
_register("brenth", _brent(_hyperbolic))
