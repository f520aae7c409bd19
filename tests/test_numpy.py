"""The NumPy spelling against the installed NumPy. The cases are in numpy_tables/."""

import numpy as np
import pytest
from numpy_table import check, lines

TABLES = ("creation", "indexing", "shapes", "ufuncs", "reductions", "sorting", "linalg", "random")
LINES = [line for name in TABLES for line in lines(name)]
UFUNCS = sorted(
    {u.__name__ for u in vars(np).values() if isinstance(u, np.ufunc) and not u.signature}
    - {"isnat"}
)


@pytest.mark.parametrize("line", LINES)
def test_line(line):
    check(line)


@pytest.mark.parametrize("name", UFUNCS)
def test_every_real_ufunc(name):
    operands = "m, r" if getattr(np, name).nin == 2 else "m"
    # An integer's reciprocal of 0 is whatever the processor makes of infinity.
    check(f"np.{name}({'m + (m == 0)' if name == 'reciprocal' else operands})")


@pytest.mark.parametrize("line", lines("scipy"))
def test_scipy(line):
    special, linalg = map(pytest.importorskip, ("scipy.special", "scipy.linalg"))
    check(line, special=special, linalg=linalg)
