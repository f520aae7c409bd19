"""A refusal names the user's line, the cause and a way out, and none of eddy's frames."""

import os
import random
import subprocess
import sys
import time
import traceback
import zlib

import numpy as np
import pytest

import eddy
from compare import assert_same
from programs import import_file, marked_lines

X = np.array([1.0, -2.0, 3.0])
REFUSED = []


def refused(cause):
    def add(function):
        REFUSED.append(pytest.param(function, cause, id=function.__name__))
        return function

    return add


@refused("unpacking with")
def recursion_too_deep_to_unroll(x, depth=()):
    deeper = (*depth, None)  # refused here
    return x if len(depth) == 300 else recursion_too_deep_to_unroll(x + 1, deeper)


@refused("unrolls at most 1024")
def too_many_trips_to_unroll(x):
    for trip in range(2000):
        x = x + x.sum(axis=trip % 2 - 1)[None].sum(axis=trip % 2)  # refused here
    return x


@refused("SystemRandom")
def the_systems_random(x):
    return x * random.SystemRandom().random()  # refused here


@refused("without a seed")
def unseeded_random(x):
    return x + np.random.RandomState().normal(size=3)  # refused here


@refused("time.perf_counter")
def clock(x):
    return x + time.perf_counter()  # refused here


@refused("zlib.crc32")
def unknown_c_function(x):
    return zlib.crc32(x)  # refused here


@refused("open")
def files(x):
    with open(os.devnull) as file:  # refused here
        return file.read()


@refused("environ")
def environment(x):
    return x * ("HOME" in os.environ)  # refused here


WITHOUT_SOURCE = eval("lambda x: x")


@refused("source")
def no_source(x):
    return WITHOUT_SOURCE(x)  # refused here


@refused("constant")
def axis_from_data(x):
    return x.sum(axis=int(x[0]) - 1)  # refused here


@refused("complex")
def complex_numbers(x):
    return np.histogram(x * 1j)  # refused here


@refused("second time")
def iterator_used_twice(x):
    doubled = (2 * v for v in x)
    return sum(doubled), sum(doubled)  # refused here


@refused("outlives")
def returned_closure(x):  # refused here
    return lambda: x


@refused("text")
def text_that_grows(x):
    shown = ""
    for value in x:  # refused here
        shown += f"{value} "
    return shown


@refused("standard output")
def printing_elsewhere(x):
    print(x, file=sys.stderr)  # refused here


@refused("keyword argument 'colour'")
def unknown_argument(x):
    return sorted(x, colour=1)  # refused here


@pytest.mark.parametrize(("function", "cause"), REFUSED)
def test_refusal(function, cause):
    with pytest.raises(eddy.TranslationError, match=cause) as caught:
        eddy.jit(function, engine="vm")(X)
    error = caught.value
    assert error.filename == __file__
    assert error.lineno in marked_lines(function)
    assert "; " in error.message
    frames = traceback.extract_tb(error.__traceback__)
    assert len([frame for frame in frames if frame.filename != __file__]) <= 1
    assert error.__cause__ is None
    assert error.__context__ is None or error.__suppress_context__


@pytest.mark.parametrize(
    ("argument", "name"),
    [
        (X.astype(np.clongdouble), "complex"),
        (X.astype("U1"), "U1"),
        (X.astype(object), "object"),
        (np.ma.masked_less(X, 0), "masked"),
    ],
)
def test_arguments_are_refused_by_name(argument, name):
    with pytest.raises(eddy.TranslationError, match=name):
        eddy.jit(lambda x: x + 1, engine="vm")(argument)


def test_a_flag_switches_off_what_cannot_be_compiled():
    @eddy.jit(engine="vm")
    def run(x, verbose):
        if verbose:
            print(time.time())
        return x + 1

    assert_same(run(X, False), X + 1)
    with pytest.raises(eddy.TranslationError):
        run(X, True)


def now():
    return time.time()  # refused here


def rarely_reads_the_clock(x, log):
    for trip in range(3):
        log[trip] = x.sum()
        if log[trip] > 10:
            x = x + now()
        x = x * 2
    return x


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_a_line_is_refused_when_a_run_reaches_it(engine):
    compiled, log = eddy.jit(rarely_reads_the_clock, engine=engine), np.zeros(3)
    assert_same(compiled(X, log), X * 8)
    with pytest.raises(eddy.TranslationError, match=r"time\.time") as caught:
        compiled(X * 4, log)
    assert caught.value.lineno in marked_lines(now)
    assert "x = x + now()" in str(caught.value)
    assert log.tolist() == [8, 16, 8]


def test_a_program_has_no_holes():
    with pytest.raises(eddy.TranslationError, match=r"time\.time"):
        eddy.jit(rarely_reads_the_clock).program(X, np.zeros(3))


def test_unrolling_is_tried_before_a_refusal_waits():
    def run(x):
        total = 0.0
        for axis in range(2):
            if x[0, 0] > 0:
                total += x.sum(axis=axis)[0]
            if x[0, 0] > 5:
                total += now()
        return total

    x = np.arange(1.0, 7).reshape(2, 3)
    assert eddy.jit(run, engine="vm")(x) == run(x)


def test_a_refusal_in_a_package_names_the_users_line(tmp_path):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    (folder / "timing.py").write_text("import time\ndef stamp(x):\n    return x + time.time()\n")
    timing = import_file(folder / "timing.py")

    def run(x):
        return timing.stamp(x)  # refused here

    with pytest.raises(eddy.TranslationError, match=r"eddy\.overload") as caught:
        eddy.jit(run)(X)
    assert caught.value.filename == __file__
    assert caught.value.lineno in marked_lines(run)
    assert str(caught.value).endswith("timing.py:3\n      return x + time.time()")


def test_an_error_at_run_time_points_at_its_line():
    def run(x, at):
        y = x + 1
        return y[at]

    with pytest.raises(IndexError) as caught:
        eddy.jit(run, engine="vm")(X, 3)
    last = traceback.extract_tb(caught.value.__traceback__)[-1]
    assert (last.filename, last.line) == (__file__, "return y[at]")


def generated(tmp_path, lines):
    path = tmp_path / "generated.py"
    path.write_text("\n".join(["def run(n):", *(f" {line}" for line in lines)]))
    return import_file(path).run


def chain_of_elifs(count):
    return ["if n < 0: n = 0", *(f"elif n == {k}: n = {-k}" for k in range(count)), "return n"]


def chain_of_returns(count):
    return [*(f"if n == {k}: return {-k}" for k in range(count)), "return n"]


def nested_loops(depth):
    heads = [f"{' ' * k}for i{k} in range(1 + (n == {k})):" for k in range(depth)]
    return ["total = 0", *heads, f"{' ' * depth}total += 0.5", "return total"]


def many_statements(count):
    return ["m = 0", *(f"if n > {k}: m += 1" for k in range(count)), "return m"]


@pytest.mark.parametrize(
    "lines", [chain_of_elifs(40), chain_of_returns(40), nested_loops(15), many_statements(500)]
)
def test_large_functions_compile(tmp_path, lines):
    run = generated(tmp_path, lines)
    compiled = eddy.jit(run, engine="vm")
    assert [compiled(n) for n in (3, 39, 1000)] == [run(n) for n in (3, 39, 1000)]


@pytest.mark.parametrize("lines", [chain_of_elifs(600), chain_of_returns(600)])
def test_too_deep_a_function_is_refused(tmp_path, lines):
    with pytest.raises(eddy.TranslationError, match="nest"):
        eddy.jit(generated(tmp_path, lines), engine="vm")(3)


def test_long_loops_stay_loops():
    def run(x):
        for i in range(10**5):
            x = x + sum(k for k in range(20)) * i
        return x

    assert len(str(eddy.jit(run).program(X)).splitlines()) < 100


def test_functions_from_ipython(tmp_path):
    pytest.importorskip("IPython")
    cells = [
        "import numpy as np, eddy\nscale = 2\ndef step(x):\n    return x * scale",
        (
            "@eddy.jit\ndef run(x):\n    while x.max() < 9:\n        x = step(x)\n    assert x[0]\n"
            "    return x\nprint(run(np.ones(1)))"
        ),
        "scale = 3\nprint(run(np.ones(1)))",
        "def step(x):\n    return x + 10\nprint(run(np.ones(1)), eddy.jit(lambda a: -a)(1))",
    ]
    script = (
        "from IPython.core.interactiveshell import InteractiveShell\n"
        f"for cell in {cells!r}: InteractiveShell.instance().run_cell(cell, store_history=True)"
    )
    environment = {**os.environ, "IPYTHONDIR": str(tmp_path), "EDDY_ENGINE": "vm"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.splitlines() == ["[16.]", "[9.]", "[11.] -1"]


def test_a_program_with_state_is_not_differentiated():
    seen = np.zeros_like(X)
    program = eddy.jit(lambda x: np.add(seen, x, out=seen).sum(), engine="vm").program(X)
    with pytest.raises(eddy.TranslationError, match="call the function that it was made from"):
        eddy.grad(program)(X)
