"""SciPy's solve_ivp within its Nelder-Mead, as in examples/scipy_fit.py."""

from compare import same_as_python
from paths import ROOT
from programs import import_file


def test_the_fit_is_scipys():
    example = import_file(ROOT / "examples/scipy_fit.py")
    same_as_python(example.fit, example.problem(), engine="vm")
