"""The special functions and their slopes against SciPy, on grids that reach every method."""

import warnings

import numpy as np
import pytest
from scipy import special

import eddy
from eddy.numpy import is_supported

SIZES = [1e-9, 1e-3, 0.03, 0.2, 0.5, 0.7, 0.99, 1, 1.3, 2, 3, 5.5, 9.9, 12.25, 27, 41, 100, 170.3]
FINITE = np.array([0, *SIZES, *np.negative(SIZES)])
WHOLE_RANGE = np.array([*FINITE, -0.0, np.nan, np.inf, -np.inf, 1e-300, 1e-30, 700, -700, 2345.5])
LARGE = np.array([1e5, 1.002e5, 3e6, 3.001e6, 1e11, 1e200])
POSITIVE = np.array([1e-9, 0.01, 0.3, 0.5, 0.9, 1, 2, 7.5, 12, 150, 1e4])
SHARES = np.array([np.nan, -1, 0, 1e-30, 1e-9, 0.01, 0.3, 0.5, 0.9, 0.9999, 1, 2])
ORDERS = np.array([-3.0, 0, 1, 2, 10, 25])
# Elsewhere SciPy's own results have few digits, or are NaN for a limit.
GRIDS = {
    **dict.fromkeys(["gammainc", "gammaincc"], [np.append(WHOLE_RANGE, LARGE)] * 2),
    **dict.fromkeys(["gammaincinv", "gammainccinv", "chdtri"], (POSITIVE, SHARES)),
    **dict.fromkeys(["betainc", "betaincc"], (WHOLE_RANGE[::2], WHOLE_RANGE[1::3], SHARES)),
    **dict.fromkeys(["betaincinv", "betainccinv"], (POSITIVE[1:], POSITIVE[1:], SHARES[4:])),
    **dict.fromkeys(["jv", "yv", "yn", "kn", "expn"], (ORDERS, FINITE)),
    **dict.fromkeys(
        ["iv", "ive", "kv", "kve"], (FINITE[abs(FINITE) < 50], FINITE[abs(FINITE) != 1e-9])
    ),
    **dict.fromkeys(["beta", "betaln", "poch", "binom"], (FINITE[3:17], FINITE[21:33])),
    "stdtr": (np.append(POSITIVE, [0, np.inf]), WHOLE_RANGE[abs(WHOLE_RANGE) != 1e-9]),
    "stdtrit": (np.append(POSITIVE[2:], [0, np.inf]), SHARES),
}
UFUNCS = {
    each.__name__: each
    for each in vars(special).values()
    if isinstance(each, np.ufunc) and is_supported(each) and not each.__name__.startswith("eval")
}


def on_grid(ufunc, axes):
    given = tuple(np.meshgrid(*axes))
    with warnings.catch_warnings(action="ignore"):
        return given, eddy.jit(lambda given: ufunc(*given), engine="vm")(given), ufunc(*given)


@pytest.mark.parametrize("name", UFUNCS)
def test_values(name):
    ufunc = UFUNCS[name]
    usual = [WHOLE_RANGE] if ufunc.nin == 1 else [FINITE[:: ufunc.nin - 1]] * ufunc.nin
    given, got, expected = on_grid(ufunc, GRIDS.get(name, usual))
    wrong = ~np.isclose(got, expected, 1e-10, 1e-15 if "ln" in name else 1e-300, True)
    assert not wrong.any(), np.stack([*given, got, expected], -1)[wrong][:4].tolist()


@pytest.mark.parametrize("name", sorted(UFUNCS.keys() - {"gammasgn"}))
def test_slopes(name):
    """In each argument but an order or a count, against differences of SciPy's values."""
    ufunc = UFUNCS[name]
    counts = {"bdtr": [2, 7], "bdtrc": [2, 7]}.get(name, [])
    if name in ("jv", "yv", "yn", "kn", "expn", "iv", "ive", "kv", "kve", "pdtr", "pdtrc"):
        counts = [2]
    free = ufunc.nin - len(counts)
    axes = [[0.04, 0.75, 2, 3.4, 30.3]] * (free - 1) + [[-1.4, 0.011, 0.3, 0.9, 2.6, 29.9]]
    given = [grid.ravel() for grid in np.meshgrid(*axes)]
    total = eddy.grad(lambda *given: ufunc(*counts, *given).sum(), tuple(range(free)))
    for i, got in enumerate(eddy.jit(total, engine="vm")(*given)):
        step = 1e-6 * given[i]
        ends = [ufunc(*counts, *given[:i], given[i] + d, *given[i + 1 :]) for d in (step, -step)]
        with np.errstate(invalid="ignore"):
            expected, noise = (ends[0] - ends[1]) / (2 * step), abs(1e-13 * ends[0] / step)
        known = np.isfinite(expected) & (ends[0] != 0)
        assert known.any()
        assert (abs(got - expected) <= 1e-6 * abs(expected) + noise)[known].all()
