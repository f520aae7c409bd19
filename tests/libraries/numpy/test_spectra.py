"""Fourier transforms, eigenvalues and complex matrices, beyond the rows of the tables."""

import numpy as np
import pytest

import eddy
from compare import assert_same, same_as_python
from slopes import (
    assert_gradient,
    assert_modes_agree,
    assert_natively,
    assert_second_derivative,
    gradient_of,
)

RNG = np.random.default_rng(3)
SQUARES = tuple(RNG.normal(size=(2, 2, 3, 3)))
OBLONGS = tuple(RNG.normal(size=(2, 4, 3)))


@pytest.mark.parametrize("n", [1, 2, 96, 625, 1009, 2 * 131, 4096, 127 * 9])
def test_a_transform_is_as_accurate_as_numpys(n):
    x = RNG.normal(size=(8, n)) + 1j * RNG.normal(size=(8, n))
    exact = np.fft.fft(x.astype(np.clongdouble))
    ours = eddy.jit(lambda x: np.fft.fft(x), engine="vm")(x)
    assert np.linalg.norm(ours - exact) <= 1.3 * np.linalg.norm(np.fft.fft(x) - exact)


def test_whole_numbers_stay_whole():
    got = eddy.jit(lambda x: (np.fft.fft(x), np.fft.rfft(x)), engine="vm")(np.arange(1.0, 5))
    assert got[0].tolist() == [10, -2 + 2j, -2, -2 - 2j]
    assert np.angle(got[1]).tolist() == np.angle(np.fft.rfft(np.arange(1.0, 5))).tolist()


def smooth_until_flat(x, limit):
    trips = 0
    while np.ptp(x) > limit:
        waves = np.fft.rfftfreq(len(x))
        x = np.fft.irfft(np.fft.rfft(x) * np.exp(-40 * waves**2), len(x))[1:]
        trips += 1
    return x, trips


def spectral_radius(a):
    return np.abs(np.linalg.eigvals(a)).max(), np.linalg.eig(a)[0]


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_lengths_and_dtypes_that_the_data_decides(engine, tmp_path):
    x, turn = RNG.normal(size=60), np.array([[0.0, -2], [1, 0]])
    same_as_python(smooth_until_flat, (x, 0.3), engine=engine)
    compiled = same_as_python(spectral_radius, (turn,), (abs(turn),), engine=engine)
    compiled.program(turn).save(tmp_path / "p.eddy")
    loaded = eddy.load(tmp_path / "p.eddy")
    for a in (turn, abs(turn), SQUARES[0][0]):
        assert_same(loaded(a), spectral_radius(a))


def test_vectors_have_numpys_signs_and_phases():
    def vectors(a, b):
        z = a + 1j * b
        return np.linalg.eig(a), np.linalg.eig(z), np.linalg.eigh(z), np.linalg.svd(z)

    same_as_python(vectors, SQUARES, engine="vm")


def hermitian(z):
    return z @ z.conj().mT + np.eye(3)


# Each takes a complex array.
SMOOTH = {
    "fft": (lambda z: np.fft.fft(z, axis=0) + np.fft.ifft(z, norm="ortho"), OBLONGS),
    "padded and cut": (lambda z: np.fft.fft2(z, (7, 2)), OBLONGS),
    "rfft": (lambda z: np.fft.rfft2(z.real, (3, 4)) + np.fft.rfft(z.imag, 5, 0), OBLONGS),
    "irfft": (lambda z: np.fft.irfft(z, 3, 0) @ np.fft.irfft(z, 10).T[:3], OBLONGS),
    "hfft": (lambda z: np.fft.ihfft(np.fft.hfft(z) ** 2), OBLONGS),
    "solve": (lambda z: np.linalg.solve(z, z.mT * 1j) + np.linalg.inv(z), SQUARES),
    "det": (lambda z: np.linalg.det(z) + np.linalg.slogdet(z)[0], SQUARES),
    "cholesky": (lambda z: np.linalg.cholesky(hermitian(z) + 0.1 * z), SQUARES),
    "pinv": (np.linalg.pinv, OBLONGS),
    "lstsq": (lambda z: np.linalg.lstsq(z[:, 1:], z[:, 0])[0], OBLONGS),
    "eigvals": (lambda z: np.linalg.eigvals(z) + np.linalg.eigvals(z.real), SQUARES),
    "eig": (lambda z: np.linalg.eig(z)[1], SQUARES),
    "real eig": (lambda z: np.linalg.eig(z.real)[1] + z.imag, SQUARES),
    "eigh": (lambda z: np.linalg.eigh(z)[1] * np.linalg.eigvalsh(z, "U")[..., None], SQUARES),
    "roots": (lambda z: np.roots(z[0]).sum() * np.poly(z[1].real), OBLONGS),
}


def loss_of(function):
    def loss(a, b):
        z = function(a + 1j * b).ravel()
        return (np.sin(z.real + np.arange(len(z))) + np.cos(z.imag + 1) * z.real).sum()

    return loss


@pytest.mark.parametrize("name", SMOOTH)
def test_two_derivatives(name):
    loss, arguments = loss_of(SMOOTH[name][0]), SMOOTH[name][1]
    assert assert_gradient(gradient_of(loss, (0, 1), "vm"), loss, arguments, (0, 1))
    assert assert_second_derivative(loss, arguments, (0, 1), "vm")
    assert_modes_agree(loss, arguments, (0, 1), "vm")


def test_gradients_natively():
    assert_natively([(loss_of(SMOOTH[name][0]), SMOOTH[name][1]) for name in ("rfft", "det")])


def test_the_gradient_of_singular_values():
    loss = loss_of(lambda z: np.linalg.svd(z)[1] + np.linalg.norm(z.T, "nuc"))
    assert assert_gradient(gradient_of(loss, (0, 1), "vm"), loss, OBLONGS, (0, 1))


@pytest.mark.parametrize("function", [np.linalg.svd, np.linalg.qr])
def test_gradients_that_are_refused(function):
    with pytest.raises(eddy.TranslationError, match=function.__name__):
        gradient_of(loss_of(lambda z: function(z)[0]), (0, 1), "vm")(*OBLONGS)


def test_a_derivative_that_does_not_exist_is_nan():
    jordan, zeros = np.array([[1.0, 1], [0, 1]]), np.zeros((2, 2))
    for function, a in (
        (np.linalg.eigvals, jordan),
        (np.linalg.eigvals, np.eye(4, k=1)),
        (lambda z: np.linalg.eigh(z)[1], np.eye(2)),
        (lambda z: np.linalg.slogdet(z)[1], zeros),
    ):
        assert np.isnan(gradient_of(loss_of(function), (0, 1), "vm")(a, 0 * a)[0]).any()


def test_repeated_eigenvalues_have_a_symmetric_functions_gradient():
    def power_sum(a):
        return (np.linalg.eigvals(a) ** 3).sum().real

    np.testing.assert_allclose(gradient_of(power_sum, 0, "vm")(2 * np.eye(3)), 12 * np.eye(3))
