"""fallback=True: plain Python for what is refused, and compiled code for what that calls."""

import os
import pickle
import sys
import warnings

import numpy as np
import pytest

import eddy
from compare import assert_same
from eddy import paddle


@pytest.fixture(autouse=True)
def on_the_vm(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")


def warned(function, *args):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = function(*args)
    return result, [str(one.message) for one in caught if one.category is eddy.FallbackWarning]


def trips_in_python(function, *args):
    """Return how often plain Python has run each function's lines."""
    counts = {}

    def trace(frame, event, _):
        if frame.f_code.co_filename != __file__ or "_e" in frame.f_code.co_freevars:
            return None
        counts[frame.f_code.co_name] = counts.get(frame.f_code.co_name, 0) + (event == "line")
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*args)
    finally:
        sys.settrace(before)
    return counts


def hot(x, n):
    for _ in range(n):
        x = np.cos(x)
    return x


class Base:
    def step(self, x):
        return hot(x, 20)


class Solver(Base):
    __scale = 2

    def step(self, x):
        os.getpid()
        return super().step(x) * self.__scale


def driver(x, log):
    def inner(y):
        return hot(y, 5) + x

    log.append(os.getpid())
    return [Solver().step(inner(x)) for _ in range(2)], inner.__qualname__, sorted(locals())


def test_callees_are_compiled_in_turn():
    f, log = eddy.jit(driver, fallback=True), []
    result, messages = warned(f, np.ones(2), log)
    assert_same(result, driver(np.ones(2), []))
    assert len(messages) == 1
    assert f"{__file__}:{driver.__code__.co_firstlineno + 4}: " in messages[0]
    assert warned(f, np.ones(3, np.float32), log)[1] == []
    assert log == [os.getpid()] * 2
    counts = trips_in_python(f, np.ones(2), log)
    assert {"driver", "step"} <= counts.keys()
    assert not {"hot", "inner"} & counts.keys()
    assert warned(pickle.loads(pickle.dumps(f)), np.ones(2), log)[1]
    with pytest.raises(eddy.TranslationError):
        f.program(np.ones(2), [])


def test_what_compiles_gives_no_warning():
    f = eddy.jit(fallback=True)(hot)
    assert warned(f, 1.0, 3)[1] == []
    assert f.compilations == 1


def test_a_refusal_in_a_branch_does_not_wait(capsys):
    @eddy.jit(fallback=True)
    def f(x):
        print("once")
        x += 1
        return os.getpid() if x[0] > 0 else 0

    x = np.zeros(1)
    assert warned(f, x)[0] == os.getpid()
    assert (capsys.readouterr().out, x[0]) == ("once\n", 1)


def test_a_refused_value_undoes_the_run():
    def f(x, state, rng):
        x += rng.random()
        state["calls"] += 1
        state["seen"].append(1.0)
        return sorted([x[0], x[1], 0.0])

    def run(function):
        given = np.array([np.nan, 1.0]), {"calls": 0, "seen": [0.0]}, np.random.default_rng(1)
        return warned(function, *given)[0], given

    assert_same(run(eddy.jit(f, fallback=True)), run(f))


def test_what_prints_cannot_be_undone(capsys):
    @eddy.jit(fallback=True)
    def f(x):
        print("once")
        return sorted([x[0], x[1]])

    _, (message,) = warned(f, np.array([np.nan, 1.0]))
    assert f":{f.function.__code__.co_firstlineno + 3}: " in message
    assert capsys.readouterr().out == "once\n"


def test_wide_integers_and_unlike_numbers():
    def power(n):
        result = 1
        for _ in range(n):
            result *= 10
        return result

    def total(x):
        result = 0
        for value in x:
            result += value
        return result

    @eddy.jit(fallback=True)
    def f():
        os.getpid()
        return power(3), power(30), total(np.ones(0))

    assert_same(warned(f)[0], (1000, 10**30, 0))


def test_compiling_ends(monkeypatch):
    monkeypatch.setattr("eddy.api.fallback._GRACE", -1e9)
    stagings = []
    stage = sys.modules["eddy.api.jit"].stage_function
    monkeypatch.setattr(
        "eddy.api.jit.stage_function", lambda *args: stagings.append(1) or stage(*args)
    )

    def size(name):
        return len(name)

    @eddy.jit(fallback=True)
    def f(n):
        os.getpid()
        return sum(size(str(i)) for i in range(n))

    assert warned(f, 1000)[0] == 2890
    assert len(stagings) < 8


def test_staging_gives_up(monkeypatch):
    monkeypatch.setattr("eddy.api.fallback._PATIENCE", 1e-9)
    result, (message,) = warned(eddy.jit(hot, fallback=True), 0.0, 1)
    assert result == 1
    assert "takes too long" in message


def test_no_frame_of_eddys_is_in_between():
    def callers():
        return [sys._getframe(1).f_code.co_name, sys._getframe(2).f_code.co_name]

    @eddy.jit(fallback=True)
    def f():
        return callers()

    assert warned(f)[0] == ["f", "warned"]


def test_a_generator_function():
    def count(n):
        yield from range(n)

    assert list(warned(eddy.jit(count, fallback=True), 3)[0]) == [0, 1, 2]
    with pytest.raises(eddy.TranslationError, match="iterator that is made here"):
        eddy.jit(count)(3)


def test_as_an_error():
    f = eddy.jit(lambda: os.getpid(), fallback=True)
    for _ in range(2):
        with warnings.catch_warnings(action="error"), pytest.raises(eddy.FallbackWarning):
            f()


def test_to_static():
    def f(x):
        os.getpid()
        return (x * x).sum()

    x, static = paddle.to_tensor([1.0, 2.0], stop_gradient=False), paddle.jit.to_static(f)
    loss, messages = warned(static, x)
    loss.backward()
    assert x.grad.tolist() == [2, 4]
    assert len(messages) == 1
    assert warned(static, x)[1] == []
    with pytest.raises(eddy.TranslationError, match="getpid"):
        paddle.jit.to_static(full_graph=True)(f)(x)
