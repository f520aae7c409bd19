"""Loops whose trips run on threads and in vector lanes give what they give in order."""

import math
import subprocess
import sys

import numpy as np
import pytest

import eddy
from compare import same_as_python
from random_programs import trips

N = 3000
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("engine, seeds", [("vm", range(100)), ("native", range(100, 104))])
def test_random_loops(engine, seeds, tmp_path, monkeypatch):
    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    for seed in seeds:
        trips.check(seed, engine, tmp_path)


def settle(x, out):
    for i in range(len(x)):
        y, steps = x[i], 0
        out[i] += 1
        while y > 1.001 or steps < 8:
            y, steps = math.sqrt(y + 0.001), steps + 1
        out[i] += y * steps


def test_the_first_error_and_the_stores_before_it():
    x = RNG.uniform(1, 9, N)
    late, both = x.copy(), x.copy()
    late[2500] = both[2500] = both[1001] = -5
    same_as_python(settle, *((each, np.ones(N)) for each in (x, late, both)), engine="native")


def test_a_trip_that_never_ends_comes_after_one_that_fails():
    x = RNG.uniform(1, 9, N)
    x[700], x[701], x[2000] = -5, np.inf, np.inf
    same_as_python(settle, (x, np.ones(N)), engine="native")


def test_arguments_that_overlap():
    ours, theirs = np.linspace(1, 9, N + 1), np.linspace(1, 9, N + 1)
    eddy.jit(settle, engine="native")(ours[:-1], ours[1:])
    settle(theirs[:-1], theirs[1:])
    np.testing.assert_array_equal(ours, theirs)


def depth_of(n):
    return 0 if n <= 1 else 1 + depth_of(n // 2)


def with_all_sorts(m, weights):
    rows, total, count = np.empty_like(m), 0.0, 0
    for i in range(len(m)):
        order = np.sort(m[i])
        kept = [value for value in order if value > weights[i % len(weights)]]
        try:
            rows[i] = order / kept[30]
        except IndexError:
            rows[i] = 0
        total += float(order[0])
        count += len(kept) + depth_of(i)
    return rows, total, count


def test_temporaries_lists_calls_handlers_and_totals():
    m = RNG.random((N // 4, 64))
    compiled = same_as_python(with_all_sorts, (m, RNG.random(7)), engine="native")
    assert len({compiled(m, np.ones(7) / 2)[1] for _ in range(5)}) == 1


def test_a_total_past_64_bits_is_not_wrapped():
    def large(x):
        total = 0
        for i in range(len(x)):
            for _ in range(100):
                total += int(x[i])
        return total

    compiled = eddy.jit(large, engine="native")
    assert compiled(np.full(N, 2**40)) == 100 * N * 2**40
    with pytest.raises(OverflowError):
        compiled(np.full(N, 2**45))


def test_ctrl_c_ends_every_thread(tmp_path):
    (script := tmp_path / "endless.py").write_text(
        "import signal, numpy as np, eddy\n"
        "from test_independent_trips import settle\n"
        "compiled = eddy.jit(settle, engine='native')\n"
        f"compiled(np.ones({N}), np.ones({N}))\n"
        "signal.signal(signal.SIGALRM, signal.default_int_handler)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.05)\n"
        f"compiled(np.full({N}, np.inf), np.ones({N}))\n"
    )
    path = f"import sys, runpy; sys.path[:] = {sys.path}; runpy.run_path({str(script)!r})"
    done = subprocess.run(
        [sys.executable, "-c", path], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.stderr.splitlines()[-1] == "KeyboardInterrupt"


EXTREMES = {
    "max": lambda best, x: max(best, x),
    "min": lambda best, x: min(best, x),
    "last of equals": lambda best, x: x if best <= x else best,  # noqa: FURB136
    "maximum": lambda best, x: np.maximum(best, x + 0),
    "term first": lambda best, x: max(x, best),
}


@pytest.mark.parametrize("name", EXTREMES)
def test_an_extreme_keeps_pythons_nan_and_zero(name, monkeypatch, capfd):
    def extreme(x):
        best = x[0]
        for i in range(1, len(x)):
            best = step(best, x[i])
        return best

    monkeypatch.setenv("EDDY_EAGER_LOOPS", "1")
    monkeypatch.setenv("EDDY_DEBUG", "optimized")
    step, rng = EXTREMES[name], np.random.default_rng(0)
    compiled = eddy.jit(extreme, engine="vm" if name in ("min", "term first") else "native")
    for x in rng.choice([0.0, -0.0, 0.0, -0.0, -np.inf, np.nan], (200, 9)):
        assert repr(compiled(x)) == repr(extreme(x)), x
    assert ("function" in capfd.readouterr().err) == (name != "term first")
