"""`explain` and `profile` tell what the compiler did, and progress shows while it works."""

import io
import linecache
import os
import pickle
import re
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pytest

import eddy
import processes
from eddy.base import progress

X = np.linspace(1, 2, 3000)


def source_of(filename, lineno):
    return linecache.getline(filename, lineno).strip()


def remarks_on(explanation, start):
    return [
        f"{', '.join(each.kinds)}: {each.text}"
        for each in explanation.remarks
        if source_of(each.filename, each.lineno).startswith(start)
    ]


def refused_lines(function, *arguments):
    found = eddy.jit(function, engine="vm").explain(*arguments).refusals
    return [source_of(error.filename, error.lineno) for error in found]


# ---- Refusals ----


def stamped(x, y):
    size = os.path.getsize(y)
    return x + size


def troubled(x):
    start = time.time()
    y, z = np.split(x * start, 2)
    for item in y:
        if item > z.sum():
            x = x + os.getpid()
    with open(start) as file:
        x = stamped(x, file.name)
        y = [np.fromfile(name) for name in file]
    while x.sum() > 1:
        x = x / eval("2")
    return x, time.perf_counter() - start


def test_all_refusals_come_at_once():
    assert refused_lines(troubled, X) == [
        "size = os.path.getsize(y)",
        "start = time.time()",
        "x = x + os.getpid()",
        "with open(start) as file:",
        "y = [np.fromfile(name) for name in file]",
        'x = x / eval("2")',
        "return x, time.perf_counter() - start",
    ]
    assert "troubled() cannot be compiled: 7 refusals" in eddy.jit(troubled).explain(X)
    with pytest.raises(eddy.TranslationError, match="time.time"):
        eddy.jit(troubled)(X)


def test_what_follows_from_a_refusal_is_none():
    class Holder:
        pass

    def f(x):
        holder, items = Holder(), []
        holder.now = now = time.time()
        items.append(now)
        table = {"now": now, **vars(holder)}
        best = max(*items, holder.now) if now > 0 and x[0] else [each for each in now]
        return np.stack(items) @ best, f"{table['now']:.2f}", np.zeros(int(now))

    assert refused_lines(f, X) == ["holder.now = now = time.time()"]


def test_what_unrolling_mends_is_no_refusal():
    def f(x):
        x = x + os.getpid()
        for axis in range(2):
            x = x + np.ones((2, 2)).sum(axis=axis)
        return x * time.time()

    assert refused_lines(f, X) == ["x = x + os.getpid()", "return x * time.time()"]


def test_refusals_that_wait_for_the_run():
    def f(x):
        if x[0] < 0:
            x = x + os.getpid()
            x = x + time.time()
        return x

    assert refused_lines(f, X) == ["x = x + os.getpid()", "x = x + time.time()"]
    assert "^ refused if reached: " in eddy.jit(f, engine="vm").explain(X)


def test_a_refused_argument():
    assert "cannot be compiled: 1 refusal" in eddy.jit(stamped).explain(np.ma.ones(2), 1)


# ---- Remarks ----


def relax(x, out, weights):
    while x.max() > 1:
        half = x / 2
        x = np.sort(half + np.exp(weights))
    for i in range(1, len(out)):
        out[i] = out[i - 1] * 0.5
    return x


def test_remarks_on_native_code():
    out = np.ones(100)
    found = eddy.jit(relax, engine="native").explain(X, out, -X)
    assert out.min() == 1  # nothing has run
    assert found.startswith("relax() runs as native code.")
    assert remarks_on(found, "half =") == [
        f"fused: into the loop of line {relax.__code__.co_firstlineno + 3}"
    ]
    assert {
        "fused, vectorised: divide, add in one loop over 3000 elements",
        "allocated: float64[3000], 24 kB, on each trip",
        "kernel: sort",
    } <= set(remarks_on(found, "x = np.sort"))
    assert remarks_on(found, "x = np.sort")[0].startswith("hoisted: exp is done before the loop")
    assert "in order: each trip decides whether there is another" in remarks_on(found, "while")
    (why,) = remarks_on(found, "for i")
    assert why.endswith("stores to elements that another trip may use")


def test_remarks_on_threads_and_lanes(tmp_path):
    script = """
        @eddy.jit
        def escape(c, out):
            for i in range(len(c)):
                z, n = 0.0, 0
                while n < 100 and z * z < 4:
                    z, n = z * z + c[i], n + 1
                out[i] = n

        c, out = np.linspace(-2, 1, 100000), np.zeros(100000, int)
        print(*(kind for each in escape.explain(c, out).remarks for kind in each.kinds))
        """
    assert processes.run(tmp_path, script, EDDY_NUM_THREADS=2) == ["threaded", "vectorised"]


def test_methods_and_html():
    class Model:
        @eddy.jit(engine="vm")
        def step(self, x):
            return np.sort(x) if len("</td><script>&") else x

    for found in (Model().step.explain(X), Model().step.profile(X)):
        assert repr(found) == str(found) == pickle.loads(pickle.dumps(found))
        page = ElementTree.fromstring(found._repr_html_().replace("<br>", ""))
        assert 'len("</td><script>&")' in "".join(page.itertext())


# ---- Profiles ----


def heavy(x):
    return np.sort(x * 3 % 1)


def mostly_sorts(x, trips, calls):
    calls[0] += 1
    total = 0.0
    for _ in range(trips):
        x = heavy(x)
        total += x[0]
    return total


@pytest.mark.parametrize(("engine", "trips"), [("vm", 50), ("vm", 2000), ("native", 2000)])
def test_time_goes_to_the_lines_of_called_functions(engine, trips):
    calls, x = np.zeros(1), np.random.default_rng(0).random(1000)
    found = eddy.jit(mostly_sorts, engine=engine).profile(x, trips, calls)
    assert calls[0] == 1
    assert found.result == pytest.approx(mostly_sorts(x, trips, calls))
    assert sum(found.lines.values()) == pytest.approx(found.seconds)
    assert ("samples" in found) == (trips > 1000)
    assert source_of(*next(iter(found.lines))) == "return np.sort(x * 3 % 1)"


def test_code_has_no_marks_unless_it_is_profiled(monkeypatch, capfd):
    monkeypatch.setenv("EDDY_DEBUG", "bytecode")
    compiled = eddy.jit(heavy, engine="vm")
    compiled.profile(X)
    assert "MARK" in capfd.readouterr().err
    compiled(X)
    dump = capfd.readouterr().err
    assert "sort" in dump and "MARK" not in dump


def test_a_profile_raises_as_a_call_does():
    with pytest.raises(IndexError):
        eddy.jit(lambda x, i: x[i], engine="vm").profile(X, 5000)
    with pytest.raises(eddy.TranslationError):
        eddy.jit(troubled).profile(X)


# ---- Progress ----


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "patience"), [(Terminal, 0), (Terminal, 60), (io.StringIO, 0)])
def test_progress_is_for_long_waits_on_a_terminal(monkeypatch, stream, patience):
    monkeypatch.setattr(sys, "stderr", out := stream())
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setenv("TERM", "xterm")
    shows = stream is Terminal and not patience
    with progress.staging(heavy, lambda: 1234):
        for _ in range(1000 if shows else 10):
            time.sleep(0 if out.getvalue() else 0.01)
    eddy.jit(heavy, engine="vm")(X)
    if shows:
        assert re.search(r"compiling heavy, \d+ s: staging, 1,234 operations", out.getvalue())
        assert out.getvalue().endswith("\r\x1b[K")
    else:
        assert not out.getvalue()
