"""The first call of long programs with an empty cache, and the calls after it.

python first_call.py [lines training uniform chain bfgs]

It uses only released names, so PYTHONPATH can point it at another version of eddy.
"""

import itertools
import os
import random
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import eddy
from compare import load

# Matrices are m, n and p, vectors u and v, and s is a number. Each line keeps its result modest.
LINES = (
    "{m} = np.tanh({n} * {c} + {p})",
    "{m} = np.where({n} > {c}, {p}, {n} * {c}) - 0.1 * {m}",
    "{m} = ({n} - {n}.mean(axis=0)) / ({n}.std(axis=0) + {c})",
    "{m} = np.exp({n} - {n}.max(axis=1, keepdims=True)) - {c} * {p}",
    "{m} = {n} / (np.sqrt(({n} * {n}).sum(axis=1, keepdims=True)) + {c})",
    "{m} = np.clip({n} @ w * {c} + {u}, -2.0, 2.0)",
    "{m} = np.sin({n} + {u}) * np.cos({p} * {c})",
    "{m} = np.maximum({n}, {c} * {p}) - np.log1p(np.abs({m})) * {c}",
    "{m} = np.concatenate([{n}[{k}:], {p}[:{k}] * {c}])",
    "{m} = {n} * {c} + np.outer({p}[:, {k}], {u}) / (1 + s * s)",
    "{m} = np.cumsum({n}, axis=1) / 48 + {c} * {p}",
    "{m}[1:-1] = {c} * ({n}[2:] + {n}[:-2]) / 2",
    "{m}[:, {k}] = {n}.min(axis=1) * {c}",
    "{u} = np.tanh({m}.sum(axis=0) * {c} + {v})",
    "{u} = ({m} * {n}).mean(axis=0) + {c} * {v}",
    "{u} = np.tanh(w @ {v} + {c})",
    "{u} = {v} / (np.linalg.norm({v}) + {c}) + {m}[{k}]",
    "{u} = np.sort({v}) * {c} + {m}[{n}[:, {k}].argmax()]",
    "s = np.abs({m} - {n}).max() * {c} + np.tanh(s)",
    "s = ({m} > {c}).mean() + np.tanh({u} @ {v})",
    "{m} = {n} * {c} if s > {c} else {n} - {p}",
)


def function_of(body, folder):
    path = Path(folder) / f"program_{len(os.listdir(folder))}.py"
    path.write_text("import numpy as np\ndef run(a, b, w):\n" + "".join(f"    {x}\n" for x in body))
    return load(path).run


def lines(rng, folder):
    """300 lines of array code, drawn from LINES."""
    draw, body = (
        random.Random(0),
        ["a, b, c, d, x, y, z, s = +a, +b, a - b, a * b, *a[:3], a[0, 0]"],
    )
    n, v = "a", "x"  # the latest results, which the next line reads, so that none is dead
    for _ in range(300):
        line = draw.choice(LINES)
        m, p = draw.sample([name for name in "abcd" if name != n], 2)
        u = draw.choice([name for name in "xyz" if name != v])
        c, k = round(draw.uniform(0.1, 0.9), 3), draw.randint(1, 9)
        body.append(line.format(m=m, n=n, p=p, u=u, v=v, c=c, k=k))
        n, v = m if line.startswith("{m} =") else n, u if line.startswith("{u}") else v
    run = function_of([*body, "return a, b, c, d, x, y, z, s"], folder)
    return run, (*rng.normal(size=(2, 96, 48)), rng.normal(size=(48, 48)) / 7)


def chain(rng, folder):
    """10,000 operations on short vectors, no two steps alike."""
    body = []
    for i in range(1000):
        c = 1 / (i + 2)
        body += [f"s = (a * {c}).sum()", f"a = np.where(a > s, a - {c}, abs(a + b) / (s * s + 1))"]
    return function_of([*body, "return a"], folder), np.ones((3, 100))


def loss(layers, x, y):
    for weight, bias, gain in layers:
        x = x @ weight + bias
        x = x - x.mean(axis=1, keepdims=True)
        x = np.tanh(gain * x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-5))
    return ((x - y) ** 2).mean()


def train(layers, x, y, steps):
    """Adam, in place."""
    means = [[np.zeros_like(each) for each in layer] for layer in layers]
    squares = [[np.zeros_like(each) for each in layer] for layer in layers]
    error = 0.0
    for step in range(1, steps + 1):
        error, gradients = eddy.value_and_grad(loss)(layers, x, y)
        for each in zip(layers, gradients, means, squares, strict=True):
            for value, gradient, mean, square in zip(*each, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                spread = np.sqrt(square / (1 - 0.99**step)) + 1e-8
                value -= 1e-3 * mean / (1 - 0.9**step) / spread
    return error


def network(rng, widths):
    layers = tuple(
        (rng.normal(size=(m, n)) / m**0.5, np.zeros(n), np.ones(n))
        for m, n in itertools.pairwise(widths)
    )
    return train, (layers, rng.normal(size=(32, widths[0])), rng.normal(size=(32, widths[-1])), 5)


def training(rng, folder):
    """A training loop of 25 layers, whose widths differ."""
    return network(rng, 8 * rng.integers(3, 9, 26))


def uniform(rng, folder):
    """The same with one width."""
    return network(rng, [32] * 26)


def bowl(x):
    return ((x - 1) ** 2).sum() + (x[0] * x[1] - 2) ** 2


def bowl_gradient(x):
    return 2 * (x - 1) + 2 * (x[0] * x[1] - 2) * np.array([x[1], x[0], 0.0])


def bfgs(rng, folder):
    """SciPy's own Python, which is mostly branches and handlers."""
    from scipy.optimize import minimize

    return lambda x: minimize(bowl, x, jac=bowl_gradient, method="BFGS").x, [rng.normal(size=3)]


def clocks():
    own, own_system, children, children_system, _ = os.times()
    return np.array([time.perf_counter(), own + own_system, children + children_system])


def measure(program):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EDDY_CACHE_DIR"] = folder
        function, arguments = program(np.random.default_rng(0), folder)
        compiled, start = eddy.jit(function), clocks()
        compiled(*arguments)
        first = clocks() - start
        later = min(timeit.repeat(lambda: compiled(*arguments), number=1, repeat=50))
    print(
        f"{program.__name__:10}", *(f"{each:12.2f}" for each in (*first, later * 1e3)), flush=True
    )


PROGRAMS = {each.__name__: each for each in (lines, training, uniform, chain, bfgs)}

if __name__ == "__main__":
    print(" " * 10, *(f"{x:>12}" for x in ("first, s", "eddy's CPU", "cc's CPU", "later, ms")))
    for name in sys.argv[1:] or PROGRAMS:
        measure(PROGRAMS[name])
