"""A function, its rewritten source and its IR; then a few workloads timed beside NumPy."""

import importlib
import inspect
import sys
import timeit
from pathlib import Path

import numpy as np

import eddy

WORKLOADS = Path(__file__).parents[1] / "benchmarks" / "workloads"


@eddy.jit
def halve_until_small(x, tol):
    trail = []
    while np.abs(x).max() > tol:
        x = x / 2
        trail.append(x.sum())
    return np.array(trail)


def section(title, text):
    print(f"\n---- {title} ----\n\n{text}".rstrip())


def race(name):
    workload = importlib.import_module(name)
    arguments = workload.inputs(np.random.default_rng(0))
    plain, compiled = (
        min(timeit.repeat(lambda run=run: run(*arguments), number=1, repeat=5))
        for run in (workload.run, eddy.jit(workload.run))
    )
    print(f"{name:10}{plain * 1e3:9.2f} ms{compiled * 1e3:9.2f} ms{plain / compiled:8.0f}x")


def main():
    x = np.array([8.0, -3.0, 1.0])
    section("The function", inspect.getsource(halve_until_small.__wrapped__))
    section("Rewritten", halve_until_small.code)
    section("Its program", halve_until_small.program(x, 1.0))
    section("Called on [8, -3, 1]", halve_until_small(x, 1.0))
    section("The same source under NumPy and eddy", f"{'NumPy':>22}{'eddy':>12}")
    sys.path.insert(0, str(WORKLOADS))
    for name in ("kalman", "lstm", "nms", "ode", "viterbi"):
        race(name)


if __name__ == "__main__":
    main()
