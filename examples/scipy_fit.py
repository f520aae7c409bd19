"""Compiles SciPy's own Nelder-Mead, with SciPy's own solve_ivp inside it, and ships both as C.

    python examples/scipy_fit.py [folder for the C]

Nothing in `fit` knows of eddy. It finds the rates of an epidemic from counts of the infected.
"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
import timeit
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import minimize

import eddy

TRUE_RATES = np.array([0.5, 0.1])
GUESS = np.array([0.8, 0.2])


def slopes(t, y, infection, recovery):
    healthy, infected = y
    return [-infection * healthy * infected, (infection * healthy - recovery) * infected]


def infected(rates, days):
    span = (0.0, days[-1])
    return solve_ivp(slopes, span, [0.99, 0.01], t_eval=days, args=(rates[0], rates[1])).y[1]


def fit(guess, days, counts):
    def misfit(rates):
        return np.sum((infected(rates, days) - counts) ** 2)

    found = minimize(misfit, guess, method="Nelder-Mead")
    return found.x, found.nfev


def run_as_c(program, arguments, folder):
    """Build the program without Python, and return what it prints."""
    program.save(folder / "fit.eddy")
    command = shutil.which("eddy", path=sysconfig.get_path("scripts")) or "eddy"
    subprocess.run([command, "build", "fit.eddy", "-o", "fit", "--main"], cwd=folder, check=True)
    sources = sorted(folder.glob("fit/*.c"))
    subprocess.run(["cc", "-O1", *sources, "-lm", "-o", folder / "fit/fit"], check=True)
    files = [folder / f"{position}.npy" for position in range(len(arguments))]
    for file, argument in zip(files, arguments, strict=True):
        np.save(file, argument)
    return subprocess.check_output([folder / "fit/fit", *files], text=True)


def problem():
    days = np.linspace(2, 60, 30)
    noise = np.random.default_rng(0).normal(0, 0.005, len(days))
    return GUESS, days, infected(TRUE_RATES, days) + noise


def main(folder):
    arguments, compiled = problem(), eddy.jit(fit)
    for name, function in ("SciPy", fit), ("eddy", compiled):
        rates, solves = function(*arguments)
        seconds = min(timeit.repeat(lambda f=function: f(*arguments), number=1, repeat=3))
        print(f"{name:6} {rates} after {solves} solves, in {seconds * 1000:.2f} ms")
    print("C     ", *run_as_c(compiled.program(*arguments), arguments, folder).split())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
