"""Generated code with threads, under ThreadSanitizer. `make test-races` runs this."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import eddy
from command import assert_results, attempt, read_results
from programs import import_file
from shipping import binary
from workloads import BENCHMARKS

COMPILER = ("gcc", "-O1", "-g1", "-fopenmp", "-fsanitize=thread")
RNG = np.random.default_rng(0)


def nests(a):
    b = np.exp(a) * 2 + a[::-1]
    b[b > 4] = 0
    return b.sum(), b.max(axis=0), b.argmin(axis=1), np.concatenate([a, b]).sum(axis=0)


def stencil(a):
    u = a.copy()
    for _ in range(3):
        inner = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        change = np.abs(inner - u[1:-1, 1:-1]).max()
        u[1:-1, 1:-1] = inner
    return u, change


def kernels(a):
    return a[:150] @ a.T, (a @ a[0]) @ a, np.fft.rfft(a).real


def lanes_and_totals(a):
    out, total, most = np.ones(a.shape), 0.0, 0
    for i in range(len(a)):
        for j in range(a.shape[1]):
            y, steps = a[i, j] + 1, 0
            while y > 1.1:
                y, steps = math.sqrt(y), steps + 1
            out[i, j] += y
            total += y
            most = max(most, steps)
    return out, total, most


def depth_of(n):
    return 0 if n <= 1 else 1 + depth_of(n // 2)


def temporaries_lists_and_calls(a):
    rows, count = np.empty_like(a), 0
    limits = [float(value) for value in a[0]]
    for i in range(len(a)):
        row = a[i] if i % 2 else np.sort(a[i])
        for _ in range(i % 3):
            row = row[::-1]
        kept = [row[j : j + 2] for j in range(len(row)) if row[j] > limits[i % len(limits)]]
        try:
            rows[i] = row / kept[300][0]
        except IndexError:
            rows[i] = 0
        count += len(kept) + depth_of(i)
    return rows, count


def a_trip_that_fails(a):
    out = np.zeros(len(a))
    try:
        for i in range(len(a)):
            out[i] += np.exp(a[i]).sum() + math.sqrt(400 - i)
    except ValueError:
        out[0] = -1
    return (out,)


WITHOUT_TRIPS = [nests, stencil, kernels]


def check(function, arguments, folder):
    if not shutil.which(COMPILER[0]):
        pytest.skip(f"needs {COMPILER[0]}")
    shapes = [f"--shape={i}={','.join(map(str, each.shape))}" for i, each in enumerate(arguments)]
    program = eddy.jit(function).program(*arguments)
    team = [Path(__file__).with_name("team.c")]
    path = binary(program, folder / "c", *shapes, compiler=COMPILER, libraries=team)
    files = [folder / f"{i}.npy" for i in range(len(arguments))]
    for file, argument in zip(files, arguments, strict=True):
        np.save(file, argument)
    done = attempt(path, *files, "--out", folder / "out", env={"EDDY_NUM_THREADS": "3"})
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    assert "team" in done.stdout
    assert "EDDY_SHARE_CALL" in (folder / "c/p_code.c").read_text() or function in WITHOUT_TRIPS
    return read_results(folder / "out")


@pytest.mark.parametrize(
    "function",
    [*WITHOUT_TRIPS, lanes_and_totals, temporaries_lists_and_calls, a_trip_that_fails],
)
def test_no_race(function, tmp_path):
    a = RNG.random((500, 400))
    assert_results(check(function, [a], tmp_path), function(a))


def test_no_race_in_masked_lanes(tmp_path):
    anomaly = import_file(BENCHMARKS / "loops/programs.py").anomaly
    given = [RNG.random(5000) * 3, RNG.random(5000) * 0.7]
    assert_results(check(anomaly, given, tmp_path), [anomaly(*given)])
