"""The SciPy spelling against the installed SciPy. The cases are in numpy_tables/."""

import pytest

import eddy
from numpy_table import arguments, check, function_of, lines, scipy_modules
from slopes import assert_gradient, gradient_of

TABLES = ("scipy_linalg", "scipy_special", "scipy_distance", "scipy_stats")


@pytest.mark.parametrize("line", [line for table in TABLES for line in lines(table)])
def test_line(line):
    check(line, **scipy_modules())


def test_natively():
    line = (
        "linalg.lu_solve(linalg.lu_factor(spd), m), linalg.solve_banded((1, 1), m, r),"
        " special.betainc(h, n, abs(v) / 9), special.betainc(h, n, h), special.kv(h, abs(v)),"
        " distance.pdist(m)"
    )
    check(line, "native", ["float64"], **scipy_modules())


@pytest.mark.parametrize(
    "line",
    [
        "linalg.lu_factor(q)[0] + linalg.lu_solve(linalg.lu_factor(spd), q, 1) + linalg.det(q)",
        "linalg.lu_factor(m)[0] + linalg.lu(m.T, True)[0].T",
        "linalg.solve_banded((1, 1), m, r) + linalg.solveh_banded(m[:2] + [[0], [40]], r)",
        "linalg.expm(q) + linalg.expm(np.triu(q)) + linalg.sqrtm(spd)",
        "linalg.eigvalsh(q, spd) + linalg.norm(r) + linalg.lapack.dpotrf(spd)[0]",
        "linalg.blas.dgemv(h, m, linalg.blas.daxpy(r, r * r, a=s))",
        "linalg.solve_discrete_are(q / 3, m, np.eye(3), np.eye(4)) + abs(linalg.expm(1j * q))",
        "linalg.solve_continuous_are(q, m, np.eye(3), np.eye(4))",
        "distance.cdist(m, m) + distance.squareform(distance.pdist(m, 'cosine'))",
        "stats.multivariate_normal.logpdf(m.T, m[:, 0], spd)",
        "stats.dirichlet.logpdf(special.softmax(r / 3), np.exp(r / 3))",
        "stats.multinomial.logpmf([[1, 0, 2, 1]], 4, special.softmax(r / 3))",
    ],
)
def test_gradient(line):
    function, names = function_of(f"np.sum(np.sin({line}))", **scipy_modules())
    given, positions = [arguments("float64")[name] for name in names], tuple(range(len(names)))
    assert assert_gradient(gradient_of(function, positions, "vm"), function, given, positions)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("linalg.qr(m, pivoting=True)", "`pivoting`"),
        ("linalg.sqrtm(-spd)", "square root is complex"),
        ("linalg.lu_solve(linalg.lu_factor(q * 0), m)", "singular"),
        ("linalg.blas.ddot(v, r)", "do not fit"),
        ("special.jv(h, v)", "integer orders"),
        ("special.eval_legendre(h, v)", "no integer"),
        ("distance.pdist(m, 'yule')", "`metric`"),
        ("stats.poisson.ppf(h, n)", "quantiles of discrete"),
        ("stats.multivariate_normal.pdf(r, r, np.ones((4, 4)), True)", "singular"),
    ],
)
def test_refusal(line, cause):
    function, names = function_of(line, **scipy_modules())
    with pytest.raises(eddy.TranslationError, match=cause) as refusal:
        eddy.jit(function, engine="vm")(*(arguments("float64")[name] for name in names))
    assert refusal.value.lineno == 2
