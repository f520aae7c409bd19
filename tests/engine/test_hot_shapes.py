"""Shapes that come after others are compiled again once they are hot, within a cap."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import eddy
import processes
from compare import assert_same


def drift(rows, state, trips):
    for trip in range(trips):
        state = np.minimum(state + rows[trip % len(rows)], 1e4)
    return state


HEAVY = 300_000  # trips, which repay a compilation within a few calls


def warmed(engine="native"):
    """Two compilations, of which the second binds no size."""
    compiled = eddy.jit(drift, engine=engine)
    for length, width in ((20, 2), (21, 3)):
        compiled(np.ones((length, width)), np.ones(width), 1)
    assert compiled.compilations == 2
    return compiled


def call(compiled, length, width, trips, step=1):
    rows, state = np.full((length, step * width), 2.0**-8)[:, ::step], np.arange(float(width))
    assert_same(compiled(rows, state, trips), state + trips * 2.0**-8)
    return compiled.compilations


def test_a_short_axis_is_bound_while_a_long_one_changes():
    compiled = warmed()
    counts = [call(compiled, length, 4, HEAVY) for length in range(30, 70)]
    assert counts == [2, 2] + [3] * 38
    assert call(compiled, 30, 5, 10) == 3
    assert call(compiled, 30, 4, 10, step=2) == 4


def test_a_long_axis_is_bound_once_it_stays():
    compiled = warmed()
    assert [call(compiled, 50, 40, HEAVY // 10) for _ in range(40)] == [2] * 8 + [3] * 32
    assert call(compiled, 51, 40, 10) == 3


def test_light_calls_and_passing_shapes_earn_nothing():
    compiled = warmed()
    assert {call(compiled, 30, 4, 5) for _ in range(200)} == {2}
    assert {call(compiled, 30, 17 + i // 3, HEAVY // 100) for i in range(600)} == {2}


def test_the_vm_keeps_its_variant():
    compiled = warmed("vm")
    assert {call(compiled, 30, 4, HEAVY) for _ in range(4)} == {2}


def test_threads_with_many_hot_shapes_stop_at_the_cap():
    compiled = warmed()

    def work(width):
        for length in range(20, 320):
            call(compiled, length, width, HEAVY // 10)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4, 12)))
    for width in range(4, 12):
        work(width)
    assert compiled.compilations == 2 + 6


def test_a_hot_shape_does_without_a_compiler_that_has_gone(monkeypatch, tmp_path):
    compiled = warmed()
    monkeypatch.setenv("CC", str(tmp_path / "missing"))
    assert {call(compiled, length, 4, HEAVY) for length in range(30, 40)} == {2}


def test_work_on_other_threads_counts(tmp_path):
    script = """
    @eddy.jit
    def settle(x):
        out = np.zeros(len(x))
        for i in range(len(x)):
            for _ in range(3000):
                out[i] = out[i] / 2 + x[i]
        return out

    settle(np.ones(20))
    for _ in range(30):
        assert (settle(np.ones(2000)) == 2).all()
    print(settle.compilations)
    """
    assert processes.run(tmp_path, script, EDDY_NUM_THREADS=2) == ["3"]
