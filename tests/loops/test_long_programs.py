"""What keeps a long program's compile time down: sections, shared nests and translation units."""

import re
import shutil

import numpy as np
import pytest

import eddy
import processes
from compare import same_as_python
from numpy_table import defined


def generated_code(monkeypatch, capfd, function, *calls):
    monkeypatch.setenv("EDDY_DEBUG", "c")
    same_as_python(function, *calls, engine="native")
    return capfd.readouterr().err


def wander(x, picks):
    def depth(n):
        if n < 1:
            return x[picks[0]]
        return depth(n - 1) * x[n % 3] + x[(n + 1) % 3]

    total, state, seen = 0.0, x[:2].copy(), []
    for i in range(len(picks)):
        try:
            state = state * 0.5 + x[picks[i]]
            for j in range(3):
                total += x[j] * state[j % 2]
            seen.append(depth(i))
        except IndexError:
            total -= 1
            continue
        if total > 40:
            break
    return total, state, seen, x[picks[-1]]


def test_sections_share_variables_and_pass_failures_on(monkeypatch, capfd):
    monkeypatch.setenv("EDDY_EAGER_SECTIONS", "1")
    picks = [0, 7, 1, 2], [2, 2, 2, 2], [9, 1, 0, 1], [1, 0, 2, 5]
    calls = [(np.arange(1.0, 4), np.array(each)) for each in picks]
    code = generated_code(monkeypatch, capfd, wander, *calls)
    assert "EDDY_CELLS" in code.partition("eddy_main")[0]  # the routine's
    assert re.search(r"EDDY_ENTER\(.*\n *EDDY_THROW", code)


def test_a_view_outlives_the_section_of_its_array(monkeypatch, capfd):
    monkeypatch.setenv("EDDY_EAGER_SECTIONS", "1")
    body = "    view = np.concatenate([x, x + 1]).reshape(4, 4)[1:]\n"
    body += "    x = np.sort(np.concatenate([x * 2, x + 3]))[::2] + 1\n" * 6
    function = defined(["x"], body + "    return view + x[:4]")
    generated_code(monkeypatch, capfd, function, (np.arange(8.0),))


def test_nests_of_unlike_sizes_share_code(monkeypatch, capfd):
    rng = np.random.default_rng(0)
    body = "    s = s * 0.5 + 1\n" * 400 + (
        "    return s, [np.sort(x.ravel() * (i + 0.5)) for i, x in enumerate(xs)],"
        " [x @ w[: x.shape[1]] for x in xs], np.sqrt(w + 9)"
    )
    xs = tuple(rng.normal(size=shape) for shape in ((17, 19), (32, 16), (22, 45)))
    arguments = xs, rng.normal(size=(45, 20)), 1.0
    code = generated_code(monkeypatch, capfd, defined(["xs", "w", "s"], body), arguments)
    assert code.count("eddy_small_matmul") == 1
    assert code.count("EDDY_TASK") == 3
    assert re.search(r"eddy_add_f64\(v\d+, 9\.0\)", code)  # a task with one call has its constants


UNITS = """
    def long(x):
        for function in (np.tanh, np.sin, np.exp, np.log1p, np.arctan, np.cos, np.sinh, np.cbrt):
            for axis in (0, 1):
                x = np.sort(function(abs(x) / 2) / (1 + function(abs(x)).sum(axis)), axis)
        return x
    x = np.random.default_rng(0).random((20, 20))
    print(np.allclose(eddy.jit(long)(x), long(x), rtol=1e-9, atol=0))
"""


def run_in_units(folder, command, threads):
    compiler = folder / "cc"
    if not compiler.exists():
        compiler.write_text(f'#!/bin/sh\necho "$*" >>"{folder}/log"\n{command}\n')
        compiler.chmod(0o755)
    settings = {"CC": compiler, "EDDY_CACHE_DIR": folder / "cache", "EDDY_NUM_THREADS": threads}
    out, err = processes.finish(processes.start(folder, UNITS, **settings))
    assert out == "True\n"
    left = [path.suffix for path in (folder / "cache").glob("*/*")]
    return [" -c " in line for line in (folder / "log").read_text().splitlines()], left, err


def test_units_are_compiled_apart_and_cached_as_one(tmp_path):
    for threads in (2, 3):
        outcome = run_in_units(tmp_path, f'exec {shutil.which("cc")} "$@"', threads)
        assert outcome == ([True, True, False], [".so"], "")


def test_a_unit_that_fails_ends_the_others(tmp_path):
    command = f'mkdir "{tmp_path}/first" 2>/dev/null && exec sleep 600; echo out of luck; exit 1'
    runs, left, err = run_in_units(tmp_path, command, 2)
    assert (runs, left) == ([True, True], [])
    assert "out of luck" in err


def test_a_failure_late_in_a_long_function_names_its_line():
    function = defined(["x", "i"], "    x = x + 1\n" * 300 + "    x[i] = 0\n    return x")
    with pytest.raises(IndexError, match=":302"):
        eddy.jit(function, engine="vm")(np.ones(2), 5)
