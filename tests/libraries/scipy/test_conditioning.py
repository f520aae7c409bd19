"""LinAlgWarning is given where SciPy gives it."""

import warnings

import numpy as np
import pytest
from scipy import linalg

import eddy

MATRICES = [
    *map(linalg.hilbert, (4, 10, 13)),
    np.diag([1, 1e-17]),
    np.eye(60) - np.triu(np.ones((60, 60)), 1),  # no pivot is small
    1e-30 * np.eye(2),
]


def categories(function, a):
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        function(a)
    return [each.category for each in given]


@pytest.mark.parametrize(
    "function",
    [
        lambda a: linalg.solve(a, a.sum(1)),
        lambda a: linalg.solve(a, a, assume_a="upper triangular"),
        lambda a: linalg.inv(a),
        lambda a: linalg.lu_factor(a * (a > 1e-20)),
    ],
)
def test_warnings_are_scipys(function):
    compiled = eddy.jit(function, engine="vm")
    expected = [categories(function, a) for a in MATRICES]
    assert [categories(compiled, a) for a in MATRICES] == expected
    assert [linalg.LinAlgWarning] in expected
