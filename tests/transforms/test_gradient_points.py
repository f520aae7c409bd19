"""First and second derivatives at zeros, ones, ties, knots and identity matrices.

Special cases hide at such points, and random ones never meet them. Every ufunc, every function of
`math` and every expression of the NumPy tables is tried, so a new function is covered by its row.
Wherever differences show it to be smooth, a derivative must be right. It may instead be NaN or
refused, except for the ufuncs and the everyday expressions of numpy_tables/slopes.txt. Forward
mode over the reverse may always be NaN there.
"""

import ast
import contextlib
import copy
import math
import re
import warnings

import numpy as np
import pytest
from scipy import linalg, special

import eddy
from eddy.numpy.ufuncs import _computations
from numpy_table import arguments, function_of, lines
from slopes import along, directions, float_positions, two_derivatives

# These have no slope in an order, no curvature in a shape parameter, or none at a pole's zero.
HAVE_GAPS = r"(gamma|beta)inc|(b|ch|f|g|p|st)dtr|beta|binom|poch|[ijky][nv]e?$|expn|eval_"
POINTS = {
    "zeros": np.zeros,
    "ones": np.ones,
    "ties": lambda shape: np.resize([1.5, 0.5, 1.5, 0.0, 0.5], shape),
    "knots": lambda shape: np.resize([-1.0, 0.0, 1.0, 2.0, 3.0, -2.0, 5.0], shape),
    "identity": lambda shape: (
        np.eye(*shape[-2:]) + np.zeros(shape) if shape[1:] else np.ones(shape)
    ),
}


def points(given, positions):
    """Yield the arguments with all floats at a special point, and then with one at a time."""
    for name, make in POINTS.items():
        for chosen in dict.fromkeys([positions, *((i,) for i in positions)]):
            point = list(given)
            for i in chosen:
                value = make(np.shape(given[i]))
                point[i] = value if isinstance(given[i], np.ndarray) else type(given[i])(value)
            yield f"{name} for the arguments {chosen}", point


def loss_of(result):
    """One float to which each float of a result matters differently."""
    if isinstance(result, (tuple, list)):
        return sum([loss_of(part) / (i + 1) for i, part in enumerate(result)], np.float64(0))
    flat = np.ravel(result)
    if flat.dtype != np.float64:
        return np.float64(0)
    weights = np.cos(np.arange(flat.size) + 1.0)
    return np.sum(weights * flat + flat * flat / 8) + flat.size  # so a change of size is a jump


def differences(loss, point, positions, seed=1):
    """Return the two derivatives in a random plane, or None if NumPy's function has none."""
    plane = [directions(point, positions, each) for each in (seed, seed + 1)]
    with warnings.catch_warnings(), contextlib.suppress(Exception):
        warnings.simplefilter("ignore")
        return two_derivatives(loss, point, positions, *plane)
    return None


def check(line, is_open):
    """Return at how many points the line could be compared."""
    function, parameters = function_of(line, special=special, linalg=linalg, math=math)
    given = [arguments("float64")[name] for name in parameters]
    positions = float_positions(given)
    first, second = (tuple(directions(given, positions, seed)) for seed in (1, 2))

    def loss(*point):
        return loss_of(function(*point))

    def slope(*point):
        return along(eddy.grad(loss, positions)(*point), first)

    def bend(*point):
        return along(eddy.grad(slope, positions)(*point), second)

    def forward_slope(*point):
        return eddy.jvp(loss, point, first, argnums=positions)[1]

    def forward_bend(*point):
        return eddy.jvp(slope, point, second, argnums=positions)[1]

    cases = [(*case, differences(loss, case[1], positions)) for case in points(given, positions)]
    cases = [case for case in cases if case[2]]
    if not any(any(expected) for _, _, expected in cases):
        return 0
    for order, derivative in [(0, slope), (1, bend), (0, forward_slope), (1, forward_bend)]:
        is_open |= derivative is forward_bend
        compiled = eddy.jit(derivative, engine="vm")
        for name, point, expected in cases:
            try:
                got = compiled(*copy.deepcopy(point))
            except eddy.TranslationError:
                got = np.nan
            if (is_open and np.isnan(got)) or got == pytest.approx(expected[order], 1e-4, 1e-4):
                continue
            # One plane may miss a kink by chance.
            is_smooth = all(differences(loss, point, positions, seed) for seed in range(3, 30, 2))
            assert not is_smooth, f"the {derivative.__name__} of {line} at {name} is {got}"
    return len(cases)


def expressions(line):
    """Split a line of a table, so that a kink in one result does not hide the others."""
    code, mark, remarks = line.partition("  # ")
    *statements, last = code.split("; ")
    result = ast.parse(last, mode="eval").body
    parts = result.elts if isinstance(result, ast.Tuple) else [result]
    return ["; ".join([*statements, ast.unparse(part)]) + mark + remarks for part in parts]


@pytest.mark.parametrize("line", lines("slopes"))
def test_composition(line):
    """A comment may say `open`: then a derivative may be NaN or refused."""
    for expression in expressions(line):
        assert check(expression, "open" in line.partition("  # ")[2].split()), expression


@pytest.mark.parametrize("module", [np, special], ids=["numpy", "scipy"])
def test_every_ufunc(module):
    eddy.jit(lambda x: special.expit(x), engine="vm")(0.0)  # registers those of SciPy
    prefix, compared = "np" if module is np else "special", 0
    for ufunc in _computations:
        if getattr(module, ufunc.__name__, None) is ufunc:
            operands = ", ".join(["v", "w", "h / 2"][: ufunc.nin])
            is_open = module is special and bool(re.match(HAVE_GAPS, ufunc.__name__))
            compared += check(f"{prefix}.{ufunc.__name__}({operands})", is_open)
    assert compared


def test_every_function_of_math():
    names = [name for name in dir(math) if name[0] != "_" and callable(getattr(math, name))]
    calls = [f"math.{name}({given})" for name in names for given in ("h", "h, s", "[h, s]")]
    assert sum(check(call, is_open="ulp" in call) for call in calls)


@pytest.mark.parametrize(
    "table",
    ["creation", "indexing", "shapes", "ufuncs", "reductions", "sorting", "linalg", "scipy"],
)
def test_every_expression_of_a_table(table):
    found = [each for line in lines(table) for each in expressions(line)]
    # Of equal elements an intersection keeps the first, which its neighbourhood may not.
    assert sum(check(each, True) for each in found if "intersect1d" not in each)


def slope_of(line, *point):
    function, _ = function_of(f"np.sum({line})")
    return eddy.grad(eddy.jit(function, engine="vm"))(*point)


@pytest.mark.parametrize(
    "line",
    [
        "np.cos(np.sqrt(v))",
        "np.cos(v**0.5 * np.arange(1, 3)[:, None])",
        "np.cos(np.sqrt(v[:1]).sum()) + v[1]",
        "np.cbrt(v) ** 3",
        "np.cbrt(v**3)",
        "np.cbrt(2 * v * v * v)",
        "np.sqrt(v) * np.sqrt(v)",
        "(2 * np.sqrt(v).astype(np.float32)) ** 2",
        "np.cos(2 * np.arccos(1 - v))",
        "np.exp(x := np.sqrt(v)) - x",
        "np.copysign(np.log1p(abs(v)), v)",
    ],
)
def test_a_slope_that_is_a_limit_is_not_taken_for_zero(line):
    at_zero, elsewhere = slope_of(line, np.array([0.0, 0.5]))
    assert np.isnan(at_zero)
    assert np.isfinite(elsewhere)


@pytest.mark.parametrize(
    ("line", "slope"),
    [
        ("np.sign(v) * np.log1p(3 * abs(v))", 3),
        ("np.maximum(abs(v) - 0.1, 0) * np.sign(v)", 0),
        ("np.sqrt(v) ** 2", 1),
        ("v * np.sqrt(v)", 0),
        ("np.where(v > 0, np.cos(np.sqrt(v)), 0)", 0),
        ("np.cos(np.where(v > 0, np.sqrt(v), 0))", 0),
        ("np.cos(np.sqrt(v) * np.array([0, 1]))", 0),
        ("np.cos(np.sqrt(v)) * np.array([0, 1])", 0),
        ("np.cos(np.sqrt(v))[1]", 0),
        ("np.cos(np.sqrt(v * v))", 0),
        ("np.cos(np.sqrt(np.maximum(v, 0)))", 0),
        ("np.cos(np.sqrt(np.clip(v, 0, None)))", 0),
        ("np.cos(np.sqrt(np.clip(v, 0, 9)))", 0),
        ("np.cos(np.linalg.norm(v[:, None, None] - v[:, None], axis=-1))", 2 * np.sin(0.5)),
    ],
)
def test_a_zero_that_is_selected_stays_zero(line, slope):
    assert slope_of(line, np.array([0.0, 0.5]))[0] == pytest.approx(slope)
