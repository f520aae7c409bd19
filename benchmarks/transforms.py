"""Time vmap, Jacobians and a Hessian beside JAX.

    python transforms.py [names]

Each side gets the best of its forms, and JAX the better of two settings. Each engine has a process
of its own, the results must agree, and a time is the least of repeated calls.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

from compare import FUSE_LOOPS
from workloads import ode

END, TOLERANCE = 10.0, 1e-5


def solve_in_jax(p, y):
    import jax
    import jax.numpy as jnp

    def rates(y):
        return jnp.array([y[0] * (p[0] - p[1] * y[1]), y[1] * (p[3] * y[0] - p[2])])

    def step(state):
        t, h, y, k1 = state
        h = jnp.minimum(h, END - t)
        k2 = rates(y + 0.5 * h * k1)
        k3 = rates(y + 0.75 * h * k2)
        y_next = y + h * (2 * k1 + 3 * k2 + 4 * k3) / 9
        k4 = rates(y_next)
        error = jnp.sqrt(jnp.sum((h * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * k4) / 72) ** 2)) / TOLERANCE
        t, y, k1 = (jnp.where(error <= 1, *pair) for pair in ((t + h, t), (y_next, y), (k4, k1)))
        return t, h * jnp.clip(0.9 * (error + 1e-12) ** (-1 / 3), 0.2, 4.0), y, k1

    return jax.lax.while_loop(lambda state: state[0] < END, step, (0.0, 0.01, y, rates(y)))[2]


def cases(library, xp, solve):
    """Return the forms of each case, and its arguments."""
    rng = np.random.default_rng(0)
    vmap, grad, jacfwd, jacrev = library.vmap, library.grad, library.jacfwd, library.jacrev

    def energy(p, y):
        return xp.sum(solve(p, y) ** 2)

    def network_loss(layers, x, target):
        for weights, bias in layers[:-1]:
            x = xp.tanh(weights @ x + bias)
        return xp.sum((layers[-1][0] @ x + layers[-1][1] - target) ** 2)

    def logistic_loss(w, x, y):
        return xp.mean(xp.logaddexp(0, -y * (x @ w)))

    def residuals(p, t, y):
        return p[0] * xp.exp(-p[1] * t) * xp.cos(p[2] * t + p[3]) + p[4] - y

    systems = [1.5, 1, 3, 1] * rng.uniform(0.5, 1.5, (10_000, 4)), rng.uniform(1, 2, (10_000, 2))
    layers = [
        (rng.normal(size=(m, n)) / n**0.5, rng.normal(size=m))
        for n, m in [(32, 64), (64, 64), (64, 10)]
    ]
    examples = rng.normal(size=(256, 32)), rng.normal(size=(256, 10))
    points = rng.normal(size=(2000, 100)), rng.choice([-1.0, 1.0], 2000)
    samples = np.linspace(0, 5, 5000), rng.normal(size=5000)
    # JAX cannot reverse a while loop.
    slopes = [jacfwd(energy)] + ([grad(energy)] if xp is np else [])
    return {
        "solves": ([vmap(solve)], systems),
        "slopes": (list(map(vmap, slopes)), systems),
        "per_example": ([vmap(grad(network_loss), (None, 0, 0))], (layers, *examples)),
        "hessian": (
            [library.hessian(logistic_loss), jacrev(grad(logistic_loss))],
            (rng.normal(size=100) / 10, *points),
        ),
        "jacobian": ([jacfwd(residuals)], (rng.uniform(0.5, 1.5, 5), *samples)),
    }


def total_of(result):
    if isinstance(result, (tuple, list)):
        return sum(map(total_of, result))
    return float(np.abs(result).sum())


def least_time(call):
    times = []
    while len(times) < 4 or sum(times[1:]) < 0.5:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), total_of(result)


def measure(engine, names):
    if engine == "eddy":
        import eddy

        found = cases(eddy, np, lambda p, y: ode.run(p, y, END, TOLERANCE)[0])
        ready, place, wait = (lambda same: same,) * 3
    else:
        import jax

        jax.config.update("jax_enable_x64", True)
        found = cases(jax, jax.numpy, solve_in_jax)
        ready, place, wait = jax.jit, jax.device_put, jax.block_until_ready

    def best(forms, args):
        return min(least_time(lambda f=f: wait(f(*args))) for f in map(ready, forms))

    return {name: best(found[name][0], place(found[name][1])) for name in names or found}


def measure_apart(engine, names, **settings):
    command = [sys.executable, __file__, "--one", engine, *names]
    return json.loads(subprocess.check_output(command, env={**os.environ, **settings}))


def main(*names):
    ours = measure_apart("eddy", names)
    theirs = [measure_apart("jax", names, XLA_FLAGS=flags) for flags in ("", FUSE_LOOPS)]
    print(f"{'ms':12}{'JAX':>10}{'eddy':>10}{'speed':>8}")
    for name, (own, total) in ours.items():
        other, expected = min(each[name] for each in theirs)
        np.testing.assert_allclose(total, expected, rtol=1e-6, err_msg=name)
        print(f"{name:12}{other * 1e3:10.3f}{own * 1e3:10.3f}{other / own:8.2f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(measure(sys.argv[2], sys.argv[3:])))
    else:
        main(*sys.argv[1:])
