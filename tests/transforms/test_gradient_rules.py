"""Each gradient rule against finite differences, for the first and the second derivative."""

import inspect
import math

import numpy as np
import pytest
from scipy import linalg, special

import eddy
from eddy.staging.core.standins import emit
from eddy.staging.model.calls import implements
from slopes import (
    assert_gradient,
    assert_modes_agree,
    assert_natively,
    assert_second_derivative,
    float_positions,
    gradient_of,
    in_batches,
)

rng = np.random.default_rng(4)


def draw(*shape):
    return rng.uniform(0.2, 0.9, shape)


def weighted(result):
    """One float to which each element matters differently."""
    flat = np.ravel(result)
    return np.sum(flat * flat * np.cos(np.arange(flat.size) + 1.0) + flat)


def scaled(a, b):
    return a * b


implements(scaled)(lambda a, b: emit("scale", a, b))


def stored_at(combine, a, indices, values):
    a = a * 1
    combine.at(a, indices, values)
    return a


def assigned(a, index, values):
    a = a * 1
    a[index] = values
    return a


def added(a, index, values):
    a = a * 1
    a[index] += values
    a[index] -= values * values
    return a


def softmax(a, axis):
    terms = np.exp(a - a.max(axis, keepdims=True))
    return terms / terms.sum(axis, keepdims=True)


def logsumexp(a, shifted_along, summed_along):
    top = a.max(shifted_along)
    return top + np.log(np.exp(a - np.expand_dims(top, shifted_along)).sum(summed_along))


def eigh(a):
    values, vectors = np.linalg.eigh(a)
    return (vectors * np.exp(values)[..., None, :]) @ np.swapaxes(vectors, -1, -2)


def qr(a, mode):
    q, r = np.linalg.qr(a, mode)
    return weighted(q[..., : min(a.shape[-2:])] ** 2) + weighted(r * r)


def projector(columns):
    return columns @ columns.mT


def svd(a, full):
    u, s, vh = np.linalg.svd(a, full)
    return (
        weighted(u[..., : s.shape[-1]] ** 2)
        + weighted(s)
        + weighted(vh[..., : s.shape[-1], :] ** 2)
    )


UNARY = [
    "negative",
    "absolute",
    "sign",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "sqrt",
    "cbrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "arcsin",
    "arccos",
    "arctan",
    "sinh",
    "cosh",
    "tanh",
    "arcsinh",
    "arctanh",
]
BINARY = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "floor_divide",
    "remainder",
    "fmod",
    "power",
    "maximum",
    "minimum",
    "fmax",
    "fmin",
    "arctan2",
    "hypot",
    "copysign",
    "nextafter",
    "logaddexp",
]
VECTOR, MATRIX, CUBE = draw(5), draw(3, 4), draw(2, 3, 4)
SQUARE, STACK = draw(3, 3) + 2 * np.eye(3), draw(2, 3, 3) + 2 * np.eye(3)
SINGULAR = np.array([[1.0, 2, 3], [2, 4, 6], [1, 0, 1]])
REPEATED = np.array([2, 0, 2, -1, 0])

CASES = {
    "unary": (lambda a: np.stack([f(a) for f in [getattr(np, n) for n in UNARY]]), VECTOR),
    "binary": (
        lambda a, b: np.stack([f(a, b) for f in [getattr(np, n) for n in BINARY]]),
        draw(3, 1),
        draw(4),
    ),
    "special": (
        lambda a: np.stack([special.erf(a), special.erfc(a), special.gamma(a), special.gammaln(a)]),
        VECTOR,
    ),
    "others": (lambda a, b: np.arccosh(a + 1) * np.ldexp(a, 3) * scaled(a, b), VECTOR, draw(5)),
    "negative": (lambda a, b: abs(-a) * np.copysign(-a, -b) + (-a) ** 3 + a % -b, VECTOR, draw(5)),
    "numbers": (lambda a, b: a**b * math.sin(a) / b - max(a, b), 0.7, 1.3),
    "0-d": (lambda a, b: np.exp(a) * b + np.copy(a), np.array(0.3), VECTOR),
    "stretched": (lambda a, b: a * b + b / a, draw(3, 1, 1), draw(1, 4, 1)),
    "select": (lambda a, b: np.where(a > 0.5, a * b, b), MATRIX, draw(4)),
    "full": (lambda a: np.full((2, 3), a) + np.full_like(MATRIX, a).sum(), 0.4),
    "views": (lambda a: a[1, ::-2, None].T * a[..., 1:3][0, 1] + a[1, 2, 3], CUBE),
    "transpose": (lambda a: a.transpose(1, 2, 0)[1:] + a[:1].sum(), CUBE),
    "diagonal": (lambda a: np.diagonal(a, 1, 1, 2) * np.trace(a[0]), CUBE),
    "broadcast": (lambda a: np.broadcast_to(a, (2, 3, 4))[1:] * CUBE, draw(3, 1)),
    "window": (lambda a: np.lib.stride_tricks.sliding_window_view(a, 2, axis=1), CUBE),
    "reshape": (lambda a: a.reshape(4, -1)[1] * a.T.reshape(4, 6)[2] + a.ravel()[5], CUBE),
    "concat": (lambda a, b: np.concatenate([a, b, MATRIX, a], axis=1), MATRIX, draw(3, 2)),
    "store": (lambda a, b: assigned(a, (slice(1, None), 2), b), CUBE, draw(1)),
    "store in place": (lambda a, b: added(a, slice(1, None), b), MATRIX, draw(4)),
    "gather": (lambda a: a[REPEATED] * a[REPEATED[:, None], [0, 3, 3, 1]], MATRIX),
    "scatter": (lambda a, b: assigned(a, REPEATED, b), MATRIX, draw(5, 4)),
    "scatter a row": (lambda a, b: assigned(a, REPEATED, b), MATRIX, draw(4)),
    "scatter a number": (lambda a, b: assigned(a, (REPEATED[:, None], REPEATED), b), MATRIX, 0.5),
    "scatter by mask": (lambda a: assigned(a, a > 0.5, a[a > 0.5] ** 2), MATRIX),
    "add.at": (lambda a, b: stored_at(np.add, a, REPEATED, b), MATRIX, draw(5, 1)),
    "subtract.at": (lambda a, b: stored_at(np.subtract, a, REPEATED, b), VECTOR, draw(5)),
    "multiply.at": (lambda a, b: stored_at(np.multiply, a, REPEATED, b), MATRIX, draw(5, 4)),
    "maximum.at": (lambda a, b: stored_at(np.maximum, a, REPEATED, b), VECTOR, draw(5)),
    "sum": (lambda a: a.sum(axis=(0, 2)) * a.sum() + a.mean(axis=1).sum(), CUBE),
    "extremes": (lambda a: a.max(axis=(0, 2)) * a.min() + a.max(axis=1).sum(), CUBE),
    "softmax": (lambda a: softmax(a, 1) * softmax(a, None) + logsumexp(a, 0, 0), CUBE),
    "a shift that stays": (lambda a: logsumexp(a, 0, 1) + np.exp(a - a.max()).sum(), SQUARE),
    "product": (lambda a: a.prod(axis=(0, 2)) + a[0].prod() + a[:, :0].prod(), CUBE),
    "product with zeros": (lambda a: a.prod(axis=1), np.array([[0, 2, 3.0], [0, 0, 4]])),
    "logaddexp.reduce": (lambda a: np.logaddexp.reduce(a, axis=1), CUBE),
    "scans": (lambda a: a.cumsum(1) * a.cumprod(2) + np.maximum.accumulate(a, 0), CUBE),
    "sort": (lambda a: np.sort(a, axis=1) * np.sort(a[0, 0]), CUBE),
    "matmul": (lambda a, b: a @ b, CUBE, draw(4, 2)),
    "matmul of stacks": (lambda a, b: a @ b, draw(1, 3, 4), draw(2, 4, 2)),
    "matmul of vectors": (lambda a, b, c: (a @ b) * (c @ a @ b) + b @ b, MATRIX, draw(4), draw(3)),
    "solve": (np.linalg.solve, STACK, draw(3, 2)),
    "solve for a vector": (np.linalg.solve, SQUARE, draw(3)),
    "inv": (np.linalg.inv, STACK),
    "solve_triangular": (
        lambda a, b: linalg.solve_triangular(a, linalg.solve_triangular(a, b, lower=True)),
        SQUARE,
        draw(3, 2),
    ),
    "cholesky": (np.linalg.cholesky, STACK),
    "det": (lambda a: np.linalg.det(a) / np.linalg.det(a[0]) ** 0.5, STACK),
    "slogdet": (lambda a: np.linalg.slogdet(-a)[0] * np.linalg.slogdet(a)[1], STACK),
    "pinv": (lambda a: np.linalg.pinv(a) + np.linalg.pinv(a.mT, 0.3).mT, CUBE),
    "lstsq": (lambda a, b: np.linalg.lstsq(a, b)[0], MATRIX.T, VECTOR[:4]),
    "eigh": (eigh, STACK),
    "eigvalsh": (np.linalg.eigvalsh, SQUARE),
    "qr, tall": (lambda a: qr(a, "reduced") + qr(a, "complete"), draw(2, 4, 3)),
    "qr, wide": (lambda a: qr(a, "reduced"), MATRIX),
    "svd, tall": (lambda a: svd(a, False) + svd(a, True), draw(2, 4, 3)),
    "svd, wide": (lambda a: svd(a, True), MATRIX),
    "null vector": (lambda a: np.linalg.svd(a)[2][-1] ** 2, MATRIX),
    "null space": (lambda a: projector(np.linalg.svd(a)[0][..., 2:]), draw(2, 5, 2)),
    "qr, completed": (lambda a: projector(np.linalg.qr(a, "complete")[0][:, 2:]), draw(5, 2)),
    "singular values": (lambda a: np.linalg.svd(a, compute_uv=False), SQUARE),
}


def loss_of(name):
    function, *arguments = CASES[name]
    return (lambda *given: weighted(function(*given))), arguments, float_positions(arguments)


@pytest.mark.parametrize("name", CASES)
def test_first_derivative(name):
    loss, arguments, positions = loss_of(name)
    assert assert_gradient(gradient_of(loss, positions, "vm"), loss, arguments, positions)


@pytest.mark.parametrize("names", in_batches(CASES), ids=lambda names: names[0])
def test_first_derivative_natively(names):
    assert_natively([loss_of(name)[:2] for name in names])


@pytest.mark.parametrize("name", CASES)
def test_second_derivative(name):
    assert assert_second_derivative(*loss_of(name), "vm")


@pytest.mark.parametrize("name", CASES)
def test_forward_mode(name):
    """Several vectors that complete a basis have tangents of NaN."""
    assert_modes_agree(*loss_of(name), "vm", is_open=name in ("null space", "qr, completed"))


def test_the_determinant_of_a_singular_matrix_has_its_cofactors_for_a_gradient():
    cofactors = [[4, 4, -4], [-2, -2, 2], [0, 0, 0]]
    np.testing.assert_allclose(eddy.grad(np.linalg.det)(SINGULAR), cofactors, atol=1e-12)


def test_so_has_that_of_a_matrix_that_is_singular_but_for_rounding():
    gradient = eddy.jit(eddy.grad(np.linalg.det), engine="vm")
    for left, right in np.random.default_rng(0).normal(size=(30, 2, 3, 2)):
        rows = left @ right.T
        cofactors = np.cross(np.roll(rows, -1, 0), np.roll(rows, -2, 0))
        np.testing.assert_allclose(gradient(rows), cofactors, atol=1e-9)


@pytest.mark.parametrize("name", ["inv", "cholesky", "eigh", "svd, wide", "null vector"])
def test_a_second_derivative_where_the_residual_is_zero(name):
    function, a = CASES[name]

    def loss(a):
        result = function(a)
        return np.sum((result - eddy.stop_gradient(result)) ** 2)

    towards = np.cos(np.arange(a.size)).reshape(a.shape)
    (curvature,) = gradient_of(lambda a: np.sum(eddy.grad(loss)(a) * towards), (0,), "vm")(a)
    slopes = (function(a + 1e-6 * towards) - function(a - 1e-6 * towards)) / 2e-6
    assert np.sum(curvature * towards) == pytest.approx(2 * np.sum(slopes**2), rel=1e-4)


def test_a_cast_gives_a_gradient_of_the_first_dtype():
    gradient = eddy.grad(lambda a: (a.astype(np.float64) * VECTOR + a.astype(int)).sum())
    got = gradient(np.ones(5, np.float32))
    assert got.dtype == np.float32
    np.testing.assert_array_equal(got, VECTOR.astype(np.float32))


def test_repeated_indices_in_float32():
    gradient = eddy.grad(lambda b: assigned(np.zeros(3, np.float32), REPEATED, b).sum())
    np.testing.assert_array_equal(gradient(np.ones(5, np.float32)), [0, 0, 0, 1, 1])


def test_a_maximum_that_cancels_out_is_not_searched_for():
    assert "argreduce" not in str(eddy.grad(loss_of("softmax")[0]).program(CUBE))


def test_ties():
    np.testing.assert_array_equal(eddy.grad(np.max)(np.array([1.0, 3, 3])), [0, 1, 0])
    assert eddy.grad(np.maximum, (0, 1))(2.0, 2.0) == (0.5, 0.5)
    assert eddy.grad(abs)(0.0) == 0


def test_a_zero_cotangent_stays_zero():
    def masked(a, rows):
        elementwise = np.where(a > 0, np.sqrt(a) + np.log(a) / a, 0.0)
        return elementwise.sum() + np.where([True, False], rows @ a, 0.0).sum()

    rows = np.array([[1, 2, 3], [np.nan, np.inf, 0]])
    np.testing.assert_allclose(eddy.grad(masked)(np.array([-1.0, 0, 1]), rows), [1, 2, 4.5])


def test_a_nan_that_reaches_the_result_reaches_the_gradient():
    got = eddy.grad(lambda a, rows: (rows @ a).sum())(np.ones(2), np.array([[1, 2], [np.nan, 1]]))
    np.testing.assert_array_equal(got, [np.nan, 3])


def test_an_operation_without_a_rule_is_refused_at_its_line():
    def sampled(shape, generator):
        return generator.gamma(shape)

    with pytest.raises(eddy.TranslationError, match="no gradient of random") as refusal:
        eddy.grad(sampled)(2.0, np.random.default_rng(0))
    assert refusal.value.lineno == inspect.getsourcelines(sampled)[1] + 1


def flattened_then_cleared(m):
    made = m * 2
    flat = m.ravel(), made.ravel()
    m -= m
    made -= made
    return flat[0].sum() + flat[1].sum()


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_an_argument_keeps_its_memory_order(engine):
    """ravel views an array in C order, and copies any other."""
    both = eddy.jit(eddy.value_and_grad(flattened_then_cleared), engine=engine)
    for order, slope in (("C", 0), ("F", 3)):
        value, gradient = both(np.ones((3, 4), order=order))
        assert value == flattened_then_cleared(np.ones((3, 4), order=order)) == 12 * slope
        assert (gradient == slope).all()
    with pytest.raises(eddy.TranslationError, match="has gaps") as refusal:
        both(np.ones((3, 4))[:, :3])
    assert refusal.value.lineno == inspect.getsourcelines(flattened_then_cleared)[1] + 2


def distances(points):
    gaps = points[:, None] - points
    weighed = np.sqrt(gaps**2 @ points[0] ** 2) + np.sqrt(np.diag(gaps[0] @ gaps[0].T))
    return np.linalg.norm(gaps, axis=-1) + weighed + gaps[0, :1].std()


def root_of_a_spike(v):
    values, vectors = np.linalg.eigh(np.outer(v, v) + np.eye(len(v)))
    return vectors * np.sqrt(values) @ vectors.T


def nearest_rotation(a):
    u, _, vh = np.linalg.svd(a)
    return u @ vh


def keeps_turning(angles):
    rotation = np.eye(3)
    for step in np.cross(angles[:, None, :], np.eye(3)):
        rotation = nearest_rotation(rotation @ np.linalg.solve(np.eye(3) - step, np.eye(3) + step))
    return rotation


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (distances, MATRIX),
        (root_of_a_spike, VECTOR),
        (keeps_turning, MATRIX.T),
        (nearest_rotation, np.eye(3)),
        (nearest_rotation, np.linalg.qr(SQUARE)[0]),
    ],
)
def test_smooth_functions_of_singular_steps(function, argument):
    def loss(a):
        return weighted(function(a))

    assert assert_gradient(gradient_of(loss, (0,), "vm"), loss, (argument,), (0,))


def test_a_choice_among_the_vectors_that_complete_a_basis_is_refused():
    with pytest.raises(eddy.TranslationError, match="complete a basis"):
        eddy.grad(lambda a: np.linalg.svd(a)[2][-1].sum())(MATRIX[:2])


def test_a_draw_has_a_gradient_in_its_location_and_scale():
    gradient = eddy.grad(lambda a, b, generator: generator.normal(a, b), (0, 1))
    standard = np.random.default_rng(0).normal()
    assert gradient(1.0, 2.0, np.random.default_rng(0)) == pytest.approx((1, standard))


def square_root(a):
    values, vectors = np.linalg.eigh(a)
    return (vectors * np.sqrt(values) @ vectors.T)[1, 0]


def root_of_rows(rows):
    return square_root(np.array(rows))


def roots_in_a_loop(a):
    total = 0.0
    for i in range(len(a)):
        total += eddy.checkpoint(square_root)(a + i * np.diag(np.arange(len(a))))
    return total


@pytest.mark.parametrize(
    ("function", "make", "engine"),
    [
        (square_root, np.array, "native"),
        (square_root, np.float32, "vm"),
        (root_of_rows, list, "vm"),
        (roots_in_a_loop, np.array, "vm"),
    ],
)
def test_a_gradient_that_repeated_eigenvalues_leave_open_is_refused(function, make, engine):
    gradient = eddy.jit(eddy.grad(function), engine=engine)
    assert np.asarray(gradient(make(np.diag([1.0, 4]))))[1, 0] > 0.33
    with pytest.raises(eddy.TranslationError, match="repeat or vanish") as refusal:
        gradient(make(np.eye(2)))
    assert refusal.value.lineno == inspect.getsourcelines(square_root)[1] + 1


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (np.linalg.det, np.zeros((3, 3))),
        (np.linalg.det, np.eye(3)),
        (lambda a: np.linalg.pinv(a)[0, 1], np.eye(3)),
        (lambda a: np.linalg.pinv(a, 0.5)[0, 1], np.diag([4.0, 4, 1])),
    ],
)
def test_a_third_derivative_is_right_or_nan(function, argument):
    towards = SQUARE - 2 * np.eye(3)
    second = eddy.jit(eddy.grad(eddy.grad(lambda t: function(argument + t * towards))), engine="vm")
    third = eddy.grad(second)(0.0)
    assert np.isnan(third) or third == pytest.approx((second(1e-5) - second(-1e-5)) / 2e-5, 1e-4)


def test_a_root_that_is_masked_has_a_second_derivative():
    def energy(x):
        return np.where(x > 0, np.cos(np.sqrt(x)) + np.hypot(x, x), 0).sum()

    x = np.array([0.0, -1.0, 1.0])
    (bends,) = gradient_of(lambda x: eddy.grad(energy)(x).sum(), (0,), "vm")(x)
    np.testing.assert_allclose(bends, [0, 0, (np.sin(1) - np.cos(1)) / 4], atol=1e-12)


def test_conventions_hold_within_a_higher_derivative():
    def penalised(x):
        return abs(x).sum() + np.linalg.norm(x) + np.linalg.norm(eddy.grad(lambda x: x @ x)(x))

    np.testing.assert_array_equal(gradient_of(penalised, (0,), "vm")(np.zeros(2)), [[0, 0]])
    assert eddy.grad(eddy.grad(abs))(0.0) == 0


def test_a_square_reads_a_length_as_it_was():
    def squares(x):
        inner, outer = x * 2, abs(x)
        length = abs(inner)
        inner += 1
        outer *= 3
        return (length**2 + outer**2 + inner).sum()

    np.testing.assert_allclose(gradient_of(squares, (0,), "vm")(-VECTOR), [2 - 26 * VECTOR])


def test_a_poorly_conditioned_fit_has_an_accurate_gradient():
    x = np.linspace(0, 1, 30)
    y = np.sin(5 * x) + np.cos(np.arange(30.0) ** 2) / 100

    def by_qr(x):
        q, r = np.linalg.qr(np.vander(x, 14))
        return linalg.solve_triangular(r, q.T @ y)[0]

    (got,), (expected,) = (
        gradient_of(f, (0,), "vm")(x) for f in (lambda x: np.polyfit(x, y, 13)[0], by_qr)
    )
    np.testing.assert_allclose(got, expected, atol=1e-5 * abs(expected).max())
