"""Small programs keep their optimisations, as their final loop IR shows.

Each test asserts its property, and then compares the whole IR with its file in golden/.
`pytest tests/loops/test_golden.py --update-golden` rewrites the files where the property holds.
The IR is that of `eddy build`, whose target is the same on every machine.
"""

import re
from pathlib import Path

import numpy as np
import pytest

import eddy
from command import EDDY, attempt

GOLDEN = Path(__file__).with_name("golden")
VECTOR, MATRIX = np.ones(8), np.ones((8, 8))


@pytest.fixture
def loop_ir(tmp_path):
    """Keywords fix the shapes of arguments."""

    def dump(function, *arguments, stage="loops", **shapes):
        path = tmp_path / "program.eddy"
        eddy.jit(function, engine="vm").program(*arguments).save(path)
        options = [word for item in shapes.items() for word in ("--shape", "{}={}".format(*item))]
        done = attempt(
            EDDY, "build", path, "-o", tmp_path / "c", *options, env={"EDDY_DEBUG": stage}
        )
        assert done.returncode == 0, done.stderr
        return done.stderr.removeprefix(f"# {stage}\n")

    return dump


@pytest.fixture
def assert_golden(request):
    path = GOLDEN / f"{request.node.name.removeprefix('test_')}.txt"

    def compare(ir):
        if request.config.getoption("update_golden"):
            path.write_text(ir)
        assert ir == path.read_text(), "if the change is meant, run again with --update-golden"

    return compare


def bodies(ir, head):
    """The lines under each statement that starts with this pattern."""
    pattern = rf"^(?P<indent> *)(?:{head}).*:\n(?P<body>(?:(?P=indent) .*\n)+)"
    return [match["body"] for match in re.finditer(pattern, ir, re.MULTILINE)]


def versions(ir):
    """The guards of the one versioned block, the copy that they allow, and the general copy."""
    arm = r"((?:\1 .*\n)+)"
    [(_, *found)] = re.findall(rf"^( *)if (.*):\n{arm}\1else:\n{arm}", ir, re.MULTILINE)
    return found


def test_fusion(loop_ir, assert_golden):
    def distance(x, y):
        return np.abs(x * y + 1).sum()

    ir = loop_ir(distance, VECTOR, VECTOR, x=256, y=256)
    [nest] = [body for body in bodies(ir, "for") if "multiply" in body]
    assert "absolute" in nest
    assert len(bodies(ir, "for")) == 1
    assert "new_buffer" not in ir and "stack 256" not in ir and "kernel" not in ir
    assert_golden(ir)


def axpy(x, y):
    return 2 * x + y


def test_vector_loop(loop_ir, assert_golden):
    ir = loop_ir(axpy, VECTOR, VECTOR, x=256, y=256)
    [body] = bodies(ir, "vector for")
    assert "multiply" in body and "add" in body and "check" not in body
    assert "call" not in ir  # too little work for a function, let alone for threads
    assert_golden(ir)


def test_threads(loop_ir, assert_golden):
    ir = loop_ir(axpy, VECTOR, VECTOR, x=10**6, y=10**6)
    [name] = re.findall(r"parallel call (task_\d+)", ir)
    [task] = bodies(ir, name)
    assert "begin()" in task and "end()" in task and "vector for" in task
    assert_golden(ir)


def test_versioning_on_strides(loop_ir, assert_golden):
    def double(x, y):
        return 2 * x, x is y  # arguments that may be one array keep the caller's strides

    ir = loop_ir(double, VECTOR, VECTOR.copy(), x=256)
    [stride] = re.findall(r"let (n\d+): i64 = stride\(array_at\(argument\(0\)\), 0\)", ir)
    guards, dense, general = versions(ir)
    assert guards == f"{stride} == 1"
    assert "vector for" in dense and not re.search(rf"\b{stride}\b", dense)
    assert re.search(rf"\b{stride}\b", general)
    assert_golden(ir)


def assert_checks_are_hoisted(ir):
    guards, unchecked, checked = versions(ir)
    assert "within" in guards
    [body] = bodies(unchecked, "for")
    assert "add" in body and not re.search("check|wrapped|overflows|fuel", body)
    assert "OUT_OF_BOUNDS" in checked


def test_hoisted_checks_in_a_for(loop_ir, assert_golden):
    def total(x, n):
        result = 0.0
        for i in range(n):
            result = result / 2 + x[i + 1]
        return result

    ir = loop_ir(total, VECTOR, 3)
    assert_checks_are_hoisted(ir)
    assert_golden(ir)


def test_hoisted_checks_in_a_counted_while(loop_ir, assert_golden):
    def total(x, n):
        result, i = 0.0, 0
        while i < n:
            result = result / 2 + x[i]
            i += 1
        return result

    ir = loop_ir(total, VECTOR, 3)
    assert_checks_are_hoisted(ir)
    assert_golden(ir)


def test_invariant_motion(loop_ir, assert_golden):
    def scale_rows(m, v):
        return m * v[:, None]

    def loads_in_the_inner_loop(ir):
        return len(re.findall(r"= p\d+\[", bodies(ir, "vector for")[0]))

    shapes = {"m": "16,32", "v": 16}
    before = loop_ir(scale_rows, MATRIX, VECTOR, stage="loops.polls", **shapes)
    ir = loop_ir(scale_rows, MATRIX, VECTOR, **shapes)
    assert (loads_in_the_inner_loop(before), loads_in_the_inner_loop(ir)) == (2, 1)
    assert_golden(ir)


def test_equal_functions_are_merged(loop_ir, assert_golden):
    def two_layers(x):
        y = np.sort(x * x + 1)
        return y * y + 1

    ir = loop_ir(two_layers, VECTOR, x=4096)
    assert len(bodies(ir, "task_")) == 1
    assert ir.count("call task_0") == 2
    assert_golden(ir)


def test_ring_buffer(loop_ir, assert_golden):
    def smooth(u):
        u[1:-1] = u[:-2] + u[2:]

    ir = loop_ir(smooth, MATRIX, u="256,256")
    [rows] = [body for body in bodies(ir, "for") if "add(" in body]
    computed, drained = re.findall(r"let (n\d+): i64 = ring_row", rows)
    [ring] = re.findall(rf"(p\d+)\[\({computed} \* 256\).*\] = ", rows)
    assert f"= {ring}[({drained} * 256)" in rows  # copied back within the same sweep
    assert_golden(ir)


def test_independent_trips_run_on_threads_and_in_lanes(loop_ir):
    def nearest(x, y):
        out = np.empty(len(x))
        for i in range(len(x)):
            best = np.inf
            for j in range(len(y)):
                best = min(best, abs(x[i] - y[j]))
            out[i] = best
        return out

    ir = loop_ir(nearest, VECTOR, VECTOR, x=4096, y=4096)
    assert "share(" in ir
    assert any("absolute" in body for body in bodies(ir, "vector for"))


def test_dependent_trips_stay_in_order(loop_ir):
    def smooth(x, y):
        for i in range(1, len(x)):
            for j in range(len(y)):
                x[i] += x[i - 1] * y[j]

    ir = loop_ir(smooth, VECTOR, VECTOR, x=4096, y=4096)
    assert "share(" not in ir
    assert not bodies(ir, "vector for")


def test_a_result_that_only_its_nest_reads_is_not_stored(loop_ir):
    def spread(x):
        y = np.exp(x)
        return y.sum(), y.max()

    ir = loop_ir(spread, VECTOR, x=4096)
    [nest] = [body for body in bodies(ir, "vector for") if "exp(" in body]
    assert not re.search(r"p\d+\[.*\] = ", nest)


def test_a_reversed_vector_is_not_taken_for_one_element(loop_ir):
    guards, _, _ = versions(loop_ir(lambda x, y: x[::-1] + y, VECTOR, VECTOR))
    assert "== 1" not in guards


def test_an_update_under_a_mask_of_two_axes_selects(loop_ir):
    def inverses(x):
        gaps = x.T - x
        gaps[gaps > 0] = 1 / gaps[gaps > 0]
        return gaps

    ir = loop_ir(inverses, MATRIX, stage="optimized", x="8,8")
    assert "nonzero" not in ir
    assert "order_like" not in ir
