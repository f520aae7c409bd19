"""complex64, complex128 and float16: special values, memory, gradients and files."""

import itertools

import numpy as np
import pytest

import eddy
from compare import assert_same, same_as_python

PARTS = (0.0, -0.0, 1e-20, 0.5, -1.0, 1.0, 2.0, -3.0, 88.9, np.inf, -np.inf, np.nan)
POINTS = np.array([complex(*parts) for parts in itertools.product(PARTS, repeat=2)])
UFUNCS = sorted({u for u in vars(np).values() if isinstance(u, np.ufunc)}, key=str)
Z = np.array([[1 + 2j, -3 + 0.5j, 0.25 - 1j], [2 - 1j, 0.5j, -1 - 1j]])
EVERY_HALF = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def with_loop(code):
    return [
        u for u in UFUNCS if not u.signature and any(t.startswith(code * u.nin) for t in u.types)
    ]


def assert_parts_agree(got, expected, is_finite):
    """Zeros have NumPy's signs, at least for finite operands: C leaves some others open."""
    assert got.dtype == expected.dtype
    if got.dtype == bool:
        np.testing.assert_array_equal(got, expected)
        return
    parts = np.stack([expected.real, expected.imag])
    scale = np.where(np.isfinite(parts), abs(parts), 0).max(0).astype(float)
    for ours, part in zip((got.real, got.imag), parts, strict=True):
        np.testing.assert_array_equal(np.isnan(ours), np.isnan(part))
        limits, is_special = np.finfo(part.dtype), np.isinf(part) | (part == 0) & (ours == 0)
        is_near = abs(ours - part) <= 600 * limits.eps * scale + limits.tiny
        assert (is_near | np.isnan(part) | (abs(ours) == abs(part)) & is_special).all()
        signed = is_special & (is_finite | np.isinf(part) & ~np.isnan(parts).any(0))
        np.testing.assert_array_equal(np.signbit(ours[signed]), np.signbit(part[signed]))


@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
@pytest.mark.parametrize("ufunc", with_loop("D"), ids=lambda u: u.__name__)
def test_special_values(ufunc, dtype):
    operands = [POINTS.astype(dtype)]
    if ufunc.nin == 2:
        operands = [x.ravel() for x in np.meshgrid(operands[0], operands[0])]
    with np.errstate(all="ignore"):
        got = eddy.jit(lambda *given: ufunc(*given), engine="vm")(*operands)
        assert_parts_agree(got, ufunc(*operands), np.isfinite(operands).all(0))


def test_special_values_natively():
    def every(z):
        return np.exp(z), np.sqrt(z), np.log(z), np.arccosh(z), np.tan(z), z / z[::-1], z**3, z**-1

    with np.errstate(all="ignore"):
        for pair in zip(eddy.jit(every, engine="native")(POINTS), every(POINTS), strict=True):
            assert_parts_agree(*pair, np.isfinite(POINTS) & np.isfinite(POINTS[::-1]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_modulus_neither_overflows_nor_underflows(dtype):
    limits = np.finfo(dtype)
    sizes = np.ldexp(dtype(0.7), np.arange(limits.minexp - limits.nmant, limits.maxexp))
    z = sizes + 1j * (sizes * np.array([[0], [1e-9], [0.3], [1]], dtype))
    got = eddy.jit(lambda z: abs(z), engine="vm")(z)
    np.testing.assert_array_max_ulp(got, np.hypot(z.real, z.imag), 2)


def test_order_among_special_values():
    def ordered(z):
        found = z.argmax(0), z.argmin(1), z.max(0), z.min(), np.nanmax(z, 1), np.unique(z).size
        return np.argsort(z, kind="stable"), np.searchsorted(np.sort(z, None), z, "right"), found

    shuffled = np.random.default_rng(0).permutation(POINTS)
    numbers = shuffled[~np.isnan(shuffled)]
    same_as_python(ordered, (shuffled.reshape(9, -1),), (numbers.reshape(11, -1),), engine="vm")


def test_promotion():
    dtypes = list(map(np.dtype, "?bBhHiIlLefdFD"))
    for a, b in itertools.product(dtypes[-5:], dtypes):
        arguments = np.ones(1, a), np.ones(1, b)
        same_as_python(lambda x, y: (x + y, y * 1j, x * 2.5), arguments, engine="vm")


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_memory_is_shared(engine):
    def change(z, imag):
        made = z * 2
        part = made.real
        part[0] = 7
        made.imag += imag
        z.imag[1] = made[0].real
        z.real = imag
        z[:, ::-1] *= z
        return z.real, z.T[1:].imag, made, part, made.view(float).view(complex)

    plain, given = Z.copy(), Z.copy()
    got = eddy.jit(change, engine=engine)(given, given.imag)
    assert_same(got, change(plain, plain.imag))
    assert_same(given, plain)
    assert [np.shares_memory(x, given) for x in got] == [True, True, False, False, False]
    assert [np.shares_memory(x, got[2]) for x in got[3:]] == [True, True]


def test_a_new_value_does_not_follow_its_parts():
    def make(x):
        z, w = x.astype(complex), np.conj(x + 1j)
        x += 1
        return z * 2, w * 2

    same_as_python(make, (np.arange(3.0),), (np.ones((2, 2)),), engine="vm")


def test_swapped_and_unaligned_arguments():
    def change(z):
        z[0] *= 1j
        return z.imag

    records = np.zeros(3, [("pad", "f8"), ("z", complex)])
    records["z"] = Z[0]
    for given in (Z[0].astype(">c16"), records["z"]):
        part = eddy.jit(change, engine="vm")(given)
        np.testing.assert_array_equal(given, Z[0] * [1j, 1, 1])
        np.testing.assert_array_equal(part, given.imag)
        assert np.shares_memory(part, given)


def test_dropping_the_imaginary_part_warns_or_is_refused():
    def store(z):
        x = np.zeros(3)
        x[:] = z[0]
        return x, z.astype(np.float32), np.array(z, int)

    with pytest.warns(np.exceptions.ComplexWarning):
        got = eddy.jit(store, engine="vm")(Z)
    assert_same(got, store(Z.real))
    with pytest.raises(eddy.TranslationError, match="imaginary part"):
        eddy.jit(lambda z: z.sum(dtype=float), engine="vm")(Z)


def test_the_parts_need_an_axis():
    with pytest.raises(eddy.TranslationError, match="at most 15 axes"):
        eddy.jit(lambda z: z.reshape((1,) * 15 + (6,)) * 2, engine="vm")(Z)


# ---- float16 ----


def assert_same_bits(got, expected):
    assert got.dtype == expected.dtype
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(*(np.signbit(x[expected == 0]) for x in (got, expected)))


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_every_half_rounds_as_in_numpy(engine):
    def compute(x, y, wide):
        arithmetic = x + y, x * y - x, x / y, np.sqrt(x), np.nextafter(x, y), np.spacing(x)
        narrowed = wide.astype(np.float16), wide.astype(np.float32).astype(np.float16)
        return *arithmetic, *narrowed, x.astype(float), np.cumsum(abs(x[::7])), x // y, x % y

    with np.errstate(all="ignore"):
        ties = (EVERY_HALF[:-1].astype(float) + EVERY_HALF[1:]) / 2
        wide = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [65520]])
        arguments = EVERY_HALF, np.random.default_rng(0).permutation(EVERY_HALF), wide
        got = eddy.jit(compute, engine=engine)(*arguments)
        for pair in zip(got, compute(*arguments), strict=True):
            assert_same_bits(*pair)


def test_long_totals_of_halves():
    def totals(x):
        running, counts = np.float16(0), np.zeros(1, np.float16)
        for each in x:
            running += each
        np.add.at(counts, np.zeros(len(x), int), x)
        return running, counts, x.sum(), x @ x, np.tile(x, 30).mean()

    same_as_python(totals, (np.ones(3000, np.float16),), engine="vm")


# ---- Gradients ----


def slopes(function, x, step=1e-6):
    def along(direction):
        return (function(x + step * direction) - function(x - step * direction)) / (2 * step)

    units = np.eye(x.size).reshape(-1, *x.shape)
    found = [along(u) + 1j * along(1j * u) if x.dtype.kind == "c" else along(u) for u in units]
    return np.reshape(found, (*x.shape, *np.shape(found[0])))


def assert_slopes(loss, x):
    """To the second order. That of a complex argument is the slope of each part."""
    gradient = eddy.grad(eddy.jit(loss, engine="vm"))
    np.testing.assert_allclose(gradient(x), slopes(loss, x), 1e-6, 1e-7)

    def first(x):
        return np.sum(abs(eddy.grad(loss)(x) + 1) ** 2)

    second = eddy.grad(eddy.jit(first, engine="vm"))(x)
    expected = slopes(lambda x: np.sum(abs(gradient(x) + 1) ** 2), x)
    np.testing.assert_allclose(second, expected, 1e-5, 1e-6)


SMOOTH = "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh sign reciprocal angle"
INVERSES = "arcsin arccos arctan arcsinh arccosh arctanh"


@pytest.mark.parametrize("name", f"{SMOOTH} {INVERSES}".split())
def test_gradients_of_functions(name):
    function = getattr(np, name)
    assert_slopes(lambda z: np.sum((function(z) * (2 - 1j)).real), np.append(Z[0] / 2, 0.3 + 1e-3j))


def stored(z):
    w = np.zeros((2, 3), complex)
    w[0] = z[1] * z[0]
    w.imag[1] = z[0].real ** 2
    w[[1, 1], [0, 2]] += z[0, 0]
    z *= w
    return abs(z).sum()


def iterated(z):
    w, items, rows = 0.2 + 0.5j, [], []
    while len(items) < 4:
        w = w * z[0, len(items) % 3] / 2 + 0.1 if w.real < 0 else w - z[1, 1]
        items.append(w)
        rows.append(z[1] * w)
    return abs(sum(items) * np.array(items).prod()) + np.stack(rows).var()


LOSSES = [
    lambda z: np.linalg.norm(z @ z.conj().T / (z[0, 0] + 3)),
    lambda z: abs(np.vdot(z, z[::-1]) + z.prod() + z.cumprod(1).sum() + z.max()),
    lambda z: (z**2 + z**-3 + z**1.5 + 2**z + z ** z[::-1]).real.sum() / 50,
    lambda z: np.sort(z.ravel())[1].imag * np.concatenate([z, z * z]).mean().real,
    lambda z: stored(z.copy()),
    iterated,
]


@pytest.mark.parametrize("loss", LOSSES)
def test_gradients_of_programs(loss):
    assert_slopes(loss, Z)


def test_gradients_on_the_real_axis_and_at_whole_exponents():
    assert_slopes(lambda x: np.sum(np.exp(1j * x).imag + (Z[0] ** (x + 0j)).real), np.arange(3.0))
    assert_slopes(lambda x: np.sum(((x + 0j) ** 2 + (x + 0j) ** 1).real), np.arange(3.0))


def test_gradients_of_numbers_and_of_complex_results():
    assert eddy.grad(lambda z: abs(z) ** 2)(3 - 4j) == pytest.approx(6 - 8j)
    result, pullback = eddy.vjp(lambda x: (np.exp(1j * x), x[0] * 2j), np.array([0.0, 1.0]))
    np.testing.assert_allclose(result[0], np.exp([0, 1j]))
    np.testing.assert_allclose(pullback((np.array([1j, 1]), 1j))[0], [3, -np.sin(1)])
    with pytest.raises(TypeError, match="one float"):
        eddy.grad(lambda x: x * 1j)(1.0)


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_descent_in_a_loop_with_values_from_outside(engine):
    def descend(gradient_of):
        def run(z, target, gain):
            target, history = target * gain, [gain]

            def loss(z):
                return (abs(eddy.checkpoint(np.exp)(z * gain) - target) ** 2).sum() + history[
                    0
                ].imag

            for _ in range(3):
                z = z - 0.01 * gradient_of(loss)(z)
                target[0] += history[-1]
                history.append(complex(z[0, 0]))
            return z

        return run

    got = eddy.jit(descend(eddy.grad), engine=engine)(Z / 3, Z, 0.5 + 0.25j)
    expected = descend(lambda loss: lambda z: slopes(loss, z))(Z / 3, Z, 0.5 + 0.25j)
    np.testing.assert_allclose(got, expected, 1e-6)


def test_a_pullback_outlives_stores_and_is_used_twice():
    def twice(z):
        (w, part), pullback = eddy.vjp(lambda z: (z * z, (z * 1j).real), z)
        w[0] = 0
        part += 1
        return w, part, [pullback((w * i, part))[0] for i in range(len(z) + 1)]

    w, part, gradients = eddy.jit(twice, engine="vm")(Z)
    assert_same((w, part), (Z * Z * [[0], [1]], 1 - Z.imag))
    assert_same(gradients, [2 * Z.conj() * w * i - 1j * part for i in range(3)])


def test_gradients_of_lists_and_of_arguments_that_change():
    def loss(z, items, n):
        z[0] *= 1j
        return sum(items[i] * z[0, i] for i in range(n)).real

    given, items = Z.copy(), [1 + 1j, 2j, 3 + 0j]
    of_z, of_items = eddy.grad(eddy.jit(loss, engine="vm"), (0, 1))(given, items, 2)
    assert_same(given, Z * [[1j], [1]])
    assert_same(of_z, np.array([[-1 - 1j, -2, 0], [0, 0, 0]]))
    assert_same(of_items, [-2 - 1j, -0.5 + 3j, 0j])

    def grown(z, n):
        items = [z * i for i in range(n)]
        return eddy.grad(lambda items: abs(sum(e * e for e in items)))(items)

    assert_same(eddy.jit(grown, engine="vm")(1j, 3), [0j, 2j, 4j])


def test_gradients_of_halves():
    def loss(x):
        y = x.copy()
        y[np.array([0, 0])] = x[1:] * 3
        return (np.sin(y) * x[[2, 2, 1]]).sum()

    x = np.array([0.5, 1.25, -2], np.float16)
    got = eddy.grad(eddy.jit(loss, engine="vm"))(x)
    assert got.dtype == np.float16
    np.testing.assert_allclose(got, slopes(loss, x.astype(float)), 5e-3)


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_stores_between_overlapping_complex_vectors(engine):
    def stored(m, i, k):
        turned = m.T * 1j
        turned[-1] = turned[:, i]
        m[:, k] = m[i]
        return turned, m

    compiled, m = eddy.jit(stored, engine=engine), np.arange(25).reshape(5, 5) * (1 + 2j)
    for i, k in (1, 3), (3, 1):
        np.testing.assert_array_equal(compiled(m.copy(), i, k), stored(m.copy(), i, k))
