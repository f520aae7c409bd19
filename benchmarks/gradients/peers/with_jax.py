"""The workloads as a JAX user would write them: NAME, NAME_grad and, where the eval asks for more
than a gradient, NAME_derivative."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import logsumexp, multigammaln

jax.config.update("jax_enable_x64", True)


def _grad(f, **options):
    return jax.jit(jax.grad(f), **options)


@jax.jit
def gmm(theta, x, m, gamma):
    n, d = x.shape
    k = len(theta)
    alpha, mu = theta[:, 0], theta[:, 1 : 1 + d]
    q, l = theta[:, 1 + d : 1 + 2 * d], theta[:, 1 + 2 * d :]
    cols, rows = np.triu_indices(d, 1)
    factors = (
        jnp.zeros((k, d, d))
        .at[:, rows, cols]
        .set(l)
        .at[:, np.arange(d), np.arange(d)]
        .set(jnp.exp(q))
    )
    z = jnp.einsum("kij,nkj->nki", factors, x[:, None, :] - mu)
    beta = alpha + q.sum(axis=1) - 0.5 * (z**2).sum(axis=2)
    likelihood = logsumexp(beta, axis=1).sum() - n * (
        d / 2 * math.log(2 * math.pi) + logsumexp(alpha)
    )
    dof = d + m + 1
    prior = k * (dof * d * jnp.log(gamma / math.sqrt(2)) - multigammaln(dof / 2, d))
    return likelihood + prior - gamma**2 / 2 * (factors**2).sum() + m * q.sum()


gmm_grad = _grad(gmm)


def _residual(cam, x, w, feature):
    rot, x = cam[:3], x - cam[3:6]
    squared = rot @ rot
    angle = jnp.sqrt(jnp.where(squared == 0, 1, squared))
    axis = rot / angle
    c, s = jnp.cos(angle), jnp.sin(angle)
    turned = x * c + jnp.cross(axis, x) * s + axis * (axis @ x) * (1 - c)
    seen = jnp.where(squared == 0, x + jnp.cross(rot, x), turned)
    flat = seen[:2] / seen[2]
    r2 = flat @ flat
    return w * (flat * (1 + cam[9] * r2 + cam[10] * r2**2) * cam[6] + cam[7:9] - feature)


@jax.jit
def ba(cams, points, weights, pairs, features):
    return jax.vmap(_residual)(
        cams[pairs[:, 0]], points[pairs[:, 1]], weights, features
    ), 1 - weights**2


ba_grad = _grad(lambda *args: sum((part**2).sum() for part in ba(*args)))


@jax.jit
def ba_derivative(cams, points, weights, pairs, features):
    block = jax.vmap(jax.jacrev(_residual, (0, 1, 2)))
    a, b, c = block(cams[pairs[:, 0]], points[pairs[:, 1]], weights, features)
    return jnp.concatenate([a, b, c[..., None]], axis=2), jax.grad(lambda w: (1 - w**2).sum())(
        weights
    )


@partial(jax.jit, static_argnums=1)
def llsq(x, n):
    t = jnp.linspace(-1, 1, n)
    return 0.5 * jnp.sum((jnp.sign(t) - jnp.polyval(x[::-1], t)) ** 2)


llsq_grad = _grad(llsq, static_argnums=1)


@jax.jit
def lse(x):
    top = lax.stop_gradient(x.max())
    return top + jnp.log(jnp.exp(x - top).sum())


lse_grad = _grad(lambda x: 1000 * lse(x))


@jax.jit
def det(a):
    """No stack or recursion: all minors of one order as a batch, with the same n! products."""
    minors, weights = a[None], jnp.ones(1)
    for n in range(len(a), 1, -1):
        others = np.array([np.delete(np.arange(n), j) for j in range(n)])
        weights = (weights[:, None] * minors[:, 0] * (-1.0) ** np.arange(n)).ravel()
        minors = minors[:, 1:, others].transpose(0, 2, 1, 3).reshape(-1, n - 1, n - 1)
    return weights @ minors[:, 0, 0]


det_grad = _grad(det)


def _argmin(f, slope, x):
    """while_loop has no reverse mode, so what differentiates through this has to use jacfwd."""

    def body(state):
        x, fx, gx, eta, good, _ = state
        trial = x - eta * gx

        def attempt():
            value = f(trial)
            return lax.cond(
                value < fx,
                lambda: (trial, value, slope(trial), eta, good + 1, False),
                lambda: (x, fx, gx, eta / 2, 0, False),
            )

        stop, double = (
            (lambda: (x, fx, gx, eta, good, True)),
            (lambda: (x, fx, gx, 2 * eta, 0, False)),
        )
        return lax.switch(
            jnp.where(good == 10, 0, jnp.where(jnp.linalg.norm(trial - x) <= 1e-5, 1, 2)),
            [double, stop, attempt],
        )

    return lax.while_loop(
        lambda s: (jnp.linalg.norm(s[2]) > 1e-5) & ~s[5], body, (x, f(x), slope(x), 1e-5, 0, False)
    )[0]


def _miss(w, dt):
    charges = jnp.array([[10, 10 - w[0]], [10, 0]])
    force = jax.grad(lambda x: (1 / jnp.linalg.norm(charges - x, axis=1)).sum())
    x, v = lax.while_loop(
        lambda s: s[0][1] + dt * s[1][1] > 0,
        lambda s: (s[0] + dt * s[1], s[1] - dt * force(s[0])),
        (jnp.array([0.0, 8.0]), jnp.array([0.75, 0.0])),
    )
    return (x[0] - x[1] / v[1] * v[0]) ** 2


particle_grad = jax.jit(jax.jacfwd(_miss))  # One input, and a while_loop: forward mode.


@jax.jit
def particle(w, dt):
    f = partial(_miss, dt=0.1)
    return _argmin(f, jax.jacfwd(f), w)


@jax.jit
def convnet(w, images, labels):
    def layer(x, kernel):
        x = jax.nn.relu(
            lax.conv_general_dilated(
                x, kernel, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
        )
        n, h, w, c = x.shape
        return x.reshape(n, h // 2, 2, w // 2, 2, c).max(axis=(2, 4))

    first, second, dense = jnp.split(w, [200, 3400])
    x = layer(layer(images, first.reshape(5, 5, 1, 8)), second.reshape(5, 5, 8, 16))
    return x.reshape(len(x), -1) @ dense.reshape(256, 10)


convnet_grad = _grad(
    lambda w, x, y: -jax.nn.log_softmax(convnet(w, x, y))[jnp.arange(len(y)), y].mean()
)


@jax.jit
def wave2d(speed, source, observed):
    c2 = (0.25 * speed[1:-1, 1:-1]) ** 2

    def step(state, pulse):
        old, u = state
        lap = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
        new = jnp.pad(2 * u[1:-1, 1:-1] - old[1:-1, 1:-1] + c2 * lap, 1).at[32, 64].add(pulse)
        return (u, new), new[4, ::4]

    return lax.scan(step, (jnp.zeros_like(speed), jnp.zeros_like(speed)), source)[1] - observed


wave2d_grad = _grad(lambda *args: 0.5 * jnp.sum(wave2d(*args) ** 2))
