"""eddy.callback: plain Python within a running program."""

import collections
import functools
import gc
import pickle
import subprocess
import types
from typing import NamedTuple

import numpy as np
import pytest

import eddy
from compare import assert_same, same_as_python
from eddy import _core

engines = pytest.mark.parametrize("engine", ["vm", "native"])


@pytest.fixture(autouse=True)
def on_the_vm(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")


def line_of(function, offset):
    return getattr(function, "function", function).__code__.co_firstlineno + offset


def test_outside_it_only_calls():
    assert eddy.callback(divmod, 7, 2) == (3, 1)


class Pair(NamedTuple):
    low: float
    rest: np.ndarray


def split(options, x):
    return {"pair": Pair(x.min(), x[x > options["above"]]), "name": None, "n": [len(x)]}


@engines
def test_nests_in_order_with_prints(engine, capsys):
    def f(x):
        example = {"pair": Pair(0.0, x), "name": None, "n": [0]}
        total = 0.0
        while x.size > 1:
            print("before", x.size)
            eddy.callback(print, "within", (x.size, [x[0]]))
            found = eddy.callback(split, {"above": x.min(), "why": "text"}, x, result=example)
            x, total = found["pair"].rest, total + found["pair"].low * found["n"][0]
        return x, total

    same_as_python(f, (np.array([3.0, 1.0, 2.0, 5.0]),), engine=engine)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 12
    assert lines[:6] == lines[6:]


@pytest.mark.parametrize("value", [1.5, np.float64(1.5), np.array(1.5)])
def test_a_number_keeps_its_class(value):
    held = [value]

    def f():
        return eddy.callback(lambda: held[0], result=np.zeros(()))

    same_as_python(f)


def double(a):
    a *= 2
    return a


@engines
def test_arrays_are_shared(engine):
    kept = []

    def keep(*arrays):
        kept.extend(arrays)

    def spoil():
        kept[-1][0] += 100

    def f(x, n):
        small, total = np.arange(3.0), 0.0
        for i in range(n):
            lazy, fresh = x + small[:1], x * i
            same = eddy.callback(double, small, result=small)
            eddy.callback(double, x[1:])
            eddy.callback(keep, lazy, fresh)
            same[0] += 1
            fresh += 1
            before = fresh[0]
            eddy.callback(spoil)
            total += lazy.sum() + small.sum() + fresh[0] - before + x.sum()
        return total, small, x

    same_as_python(f, (np.arange(4.0), 20), engine=engine)
    gc.collect()
    assert_same(kept[40:], kept[:40])


@engines
def test_captured_arrays_and_generators(engine):
    def run(compile):
        table, rng = np.zeros(3), np.random.default_rng(0)

        def step():
            table[0] += table[1] + rng.random()
            return table[::2]

        def f(n):
            total = 0.0
            for _ in range(n):
                table[1] = rng.random()
                view = eddy.callback(step, result=table)
                view[1] += table[0]
                total += table[2] + eddy.callback(draw, rng, result=0.0)
            return total, view

        total, view = compile(f)(3)
        assert np.shares_memory(view, table)
        return total, view, table, rng

    assert_same(run(functools.partial(eddy.jit, engine=engine)), run(lambda f: f))


def draw(rng):
    return rng.normal()


@engines
def test_a_long_loop_holds_no_more_memory(engine):
    @eddy.jit(engine=engine)
    def f(x):
        for _ in range(200):
            x = eddy.callback(double, eddy.callback(np.transpose, x + 1, result=x), result=x)
            x = eddy.callback(np.tanh, x, result=x)
        return x

    x = np.ones((30, 40))
    assert_same(f(x), f.function(x))
    assert f.peak_bytes < 8 * x.nbytes


class Model:
    def __init__(self):
        self.count, self.losses, self.best, self.seen = 0, [], {"loss": 9.0}, []

    def look(self, i):
        self.seen.append((i, self.count, list(self.losses), dict(self.best), hasattr(self, "last")))

    def fit(self, x):
        for i in range(len(x)):
            eddy.callback(self.look, i)
            self.count += 1
            self.losses.append(x[i])
            self.last = x[i]
            self.best["loss"] = min(self.best["loss"], x[i])
        return len(self.losses)


def test_it_sees_the_stores_before_it():
    ours, theirs, fit = Model(), Model(), eddy.jit(Model.fit)
    for size in (3, 2, 4):
        x = np.cos(np.arange(size) + size)
        assert fit(ours, x) == theirs.fit(x)
        assert_same(ours, theirs)


def test_both_sides_append_to_a_list():
    def f(history, x):
        for i in range(len(x)):
            history.append(x[i])
            eddy.callback(history.append, {"at": i})
            eddy.callback(lambda v, k=2: history.append(v * k + i), x[i])  # noqa: B023
            eddy.callback(functools.partial(list.append, history), f"step {i}")

    same_as_python(f, ([], np.arange(3.0)), ([1, "a"], np.arange(2.0)))


class Options(dict):
    pass


def test_containers_that_only_callbacks_get():
    def f(table, members, queue, read, options):
        for i in range(3):
            eddy.callback(table.update, {"last": i})
            eddy.callback(members.add, i + len(read) + read.get("a"))
            options["trip"] = i
            eddy.callback(lambda: queue.append((len(read), options["trip"])))
        return table

    same_as_python(f, ({}, set(), collections.deque(), {"a": 1}, Options(trip=-1)))


def test_large_containers_are_published():
    def f(rows, seen):
        for i in range(3):
            rows[i].append(float(i))
            eddy.callback(lambda: seen.append(sum(map(len, rows))))

    same_as_python(f, ([[1.0] for _ in range(300)], []))


def test_lambdas_of_one_line():
    def f(x):
        a, b = (lambda v: v + x), (lambda v: v * x)
        return eddy.callback(a, 3.0, result=x), eddy.callback(b, 3.0, result=x)

    same_as_python(f, (2.0,))


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda state: setattr(state, "rate", 0.5), "state.rate"),
        (lambda state: state.sizes.append(1), "state.sizes"),
        (lambda state: state.options.update(a=2), "state.options"),
        (lambda state: setattr(state, "weights", np.ones(2)), "state.weights"),
    ],
)
def test_a_change_that_the_run_cannot_see_raises(change, name):
    @eddy.jit
    def f(state):
        eddy.callback(change, state)
        return state.rate * len(state.sizes) * state.options["a"] * state.weights

    state = types.SimpleNamespace(rate=1.0, sizes=[1], options={"a": 1}, weights=np.zeros(2))
    with pytest.raises(eddy.TranslationError, match=f"changes `{name}`") as caught:
        f(state)
    assert caught.value.lineno == line_of(f, 2)


def test_the_programs_own_containers_are_copies():
    kept = []

    def changes_list(x):
        items = [x]
        eddy.callback(list.append, items, x)
        return items

    def changes_variable(x):
        def bump():
            nonlocal x
            x += 1

        eddy.callback(bump)
        return x

    def keeps(x):
        items = [x]
        eddy.callback(kept.append, items)
        items.append(x)

    def draws(x):
        return eddy.callback(draw, np.random.default_rng(0), result=x)

    for function, cause in [
        (changes_list, "changes a list"),
        (changes_variable, "changes a variable"),
        (keeps, "keeps a list"),
        (draws, "Generator that is made in"),
    ]:
        with pytest.raises(eddy.TranslationError, match=cause):
            eddy.jit(function)(1.0)


@pytest.mark.parametrize(
    ("returned", "example", "message"),
    [
        (np.ones(2, np.float32), np.ones(1), "1-d array of float32, but .* 1-d array of float64"),
        (np.ones((2, 2)), np.ones(1), "2-d array"),
        (np.ones(2, ">f8"), np.ones(1), ">f8"),
        (1, 0.0, "a number of int64"),
        (2**70, 0, "of type int"),
        ((1.0, "a"), (0.0, 0.0), "item 1 of the result .* of type str"),
        ((1.0,), (0.0, 0.0), "a tuple of 1 items"),
        (1.0, None, "give one as `result`"),
    ],
)
def test_results_are_checked(returned, example, message):
    def give():
        return returned

    @eddy.jit
    def f():
        eddy.callback(give)
        return eddy.callback(give, result=example)

    with pytest.raises(TypeError, match=f"py:{line_of(f, 3)}: .*{message}"):
        f()


@engines
def test_exceptions_and_nested_programs(engine):
    error, inner = KeyError("mine"), eddy.jit(lambda x: x + 1, engine="vm")

    def step(x):
        if x[0] > 2:
            raise error
        return inner(x)

    @eddy.jit(engine=engine)
    def f(x):
        while True:
            x[:] = eddy.callback(step, x, result=x)

    x = np.zeros(2)
    with pytest.raises(KeyError) as caught:
        f(x)
    assert caught.value is error
    assert x.tolist() == [3, 3]


@engines
def test_within_a_try_and_a_recursion(engine):
    def inverse(a):
        a[1] += 1
        return 1 / int(a[0])

    def descend(n, tally):
        if n < -3:
            return 0.0
        own = np.array([n, 0])
        before = own + tally
        try:
            part = eddy.callback(inverse, own, result=0.0)
        except ArithmeticError:
            part = 100.0
        eddy.callback(double, tally)
        return descend(n - 1, tally) + part + own[1] + before.sum() + tally[0]

    same_as_python(lambda n: descend(n, np.ones(2)), (4,), engine=engine)


def test_gradients():
    seen = []

    def loss(x, scale):
        eddy.callback(seen.append, eddy.stop_gradient(x.sum()))
        return (x * x * eddy.callback(np.exp, scale, result=scale)).sum()

    def through(x):
        return eddy.callback(np.sum, x, result=0.0)

    def spoils(x, scale):
        y = x * scale
        eddy.callback(double, scale)
        return y.sum()

    x = np.arange(3.0)
    assert_same(eddy.grad(loss)(x, x), 2 * x * np.exp(x))
    assert seen == [3.0]
    with pytest.raises(eddy.TranslationError, match="through a callback") as caught:
        eddy.grad(through)(x)
    assert caught.value.lineno == line_of(through, 1)
    with pytest.raises(ValueError, match="read-only"):
        eddy.grad(spoils)(x + 1, x)
    assert x.flags.writeable


def test_a_program_runs_but_does_not_travel(tmp_path):
    seen = []

    @eddy.jit
    def f(x):
        eddy.callback(seen.append, x.size)
        return x

    program = f.program(np.ones(2))
    program(np.ones(3))
    assert seen == [3]
    for way in (program.save, program.to_onnx, lambda _: pickle.dumps(program)):
        with pytest.raises(eddy.TranslationError, match="callback") as caught:
            way(tmp_path / "f")
        assert caught.value.lineno == line_of(f, 2)
    assert not list(tmp_path.iterdir())

    text = eddy.jit(lambda: eddy.callback(int, result=0)).program().module.text()
    with pytest.raises(eddy.TranslationError, match="has a callback"):
        _core.Executable(_core.parse(text), "vm", {})()
    (tmp_path / "f.ir").write_text(text)
    for command in (["run", "f.ir"], ["build", "f.ir", "-o", "out"]):
        done = subprocess.run(
            ["eddy", *command], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.returncode == 1
        assert "callback" in done.stderr
