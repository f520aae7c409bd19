"""What is older than a call: changes to it are seen, and stores to it are kept."""

import collections
import copy
import ctypes
import dataclasses
import fractions
import functools
import sys
import threading
import types
import warnings

import numpy as np
import pytest

import eddy
from compare import assert_same
from programs import observed, outcome, same_for

X = np.array([1.0, -2.0, 3.0])
SCALE = 2.0
TABLE = np.arange(3.0)
OPTIONS = {"gain": 1.0, "mode": "add"}
CALLS = 0


def jit(function):
    return eddy.jit(function, engine="vm")


def follows(function, *changes):
    """After each change, the compiled function gives what the plain one does."""
    compiled = jit(function)
    for change in (lambda: None, *changes):
        change()
        assert_same(observed(compiled, (X,)), observed(function, (X,)))
    return compiled


@pytest.fixture
def rebind(monkeypatch):
    def changer(name, value, holder=sys.modules[__name__]):
        return lambda: monkeypatch.setattr(holder, name, value, raising=False)

    return changer


def helper(x):
    return x * SCALE


def test_globals(rebind):
    values = (3.0, 4.0, 2, np.float32(1.5), X, None, -0.0, 0.0)
    follows(lambda x: 1 / helper(x), *(rebind("SCALE", value) for value in values))


def test_a_number_that_keeps_changing_becomes_an_input(rebind):
    compiled = follows(helper, *(rebind("SCALE", float(k)) for k in range(20)))
    assert compiled.compilations == 2


def test_functions_and_builtins_that_are_replaced(rebind):
    def with_default(x, k=1):
        return x + k

    follows(
        lambda x: abs(helper(x)),
        rebind("helper", with_default),
        rebind("__defaults__", (5,), with_default),
        rebind("__code__", (lambda x, k: x - k).__code__, with_default),
        rebind("helper", np.tanh),
        rebind("abs", np.negative),
    )


def test_captured_arrays_and_dicts(rebind):
    rebind("TABLE", TABLE.copy())()
    rebind("OPTIONS", dict(OPTIONS))()

    def run(x):
        gain = OPTIONS["gain"] * OPTIONS.get("boost", 1)
        return x + TABLE[0] * gain if OPTIONS["mode"] == "add" else x * len(TABLE)

    follows(
        run,
        lambda: TABLE.fill(7),
        lambda: OPTIONS.update(gain=3.0),
        lambda: OPTIONS.update(boost=2),
        lambda: OPTIONS.update(mode="scale"),
        rebind("TABLE", np.ones((5, 2), np.int32)),
        OPTIONS.clear,
    )


def test_cells_lists_and_sets():
    shift, weights, allowed, layers = 1, [1.0, 2.0], {1, 2}, [np.eye(3)]

    def run(x):
        for layer in layers:
            x = layer @ x
        return x * sum(weights) + shift + (3 in allowed)

    def move():
        nonlocal shift
        shift += 0.5

    follows(
        run,
        move,
        move,
        lambda: weights.append(4.0),
        lambda: weights.__setitem__(0, 9),
        weights.clear,
        lambda: allowed.add(3),
        lambda: layers.append(2 * np.eye(3)),
        lambda: layers[0].fill(1),
        layers.pop,
    )


def test_attributes_and_classes(rebind):
    class Base:
        bias = 1.0

        def apply(self, x):
            return x * self.inner.gain + self.bias

    class Model(Base):
        pass

    model = Model()
    model.inner = types.SimpleNamespace(gain=2.0)
    follows(
        lambda x: model.apply(x),
        rebind("gain", 3.0, model.inner),
        rebind("bias", 5.0, Base),
        rebind("bias", 6.0, Model),
        rebind("bias", 7.0, model),
        rebind("inner", types.SimpleNamespace(gain=X), model),
        rebind("apply", lambda self, x: -x, Model),
        rebind("apply", np.exp, model),
    )


def test_modules_and_partials(rebind):
    settings = types.ModuleType("settings")
    settings.rate, weights = 0.5, X.copy()
    scaled = functools.partial(np.multiply, weights)
    follows(
        lambda x: scaled(x) * settings.rate, rebind("rate", 2, settings), lambda: weights.fill(0)
    )


@pytest.mark.parametrize(
    ("make", "change", "read"),
    [
        (lambda: collections.OrderedDict(a=1), lambda held: held.update(b=2), len),
        (lambda: collections.defaultdict(int, a=1), lambda held: held.update(b=2), len),
        (lambda: collections.deque([1]), lambda held: held.append(2), sum),
        (lambda: bytearray(b"a"), lambda held: held.append(2), len),
        (lambda: {"a": 1}.values(), lambda held: None, sum),
        (lambda: iter([1, 2, 3]), lambda held: None, sum),
        (lambda: [fractions.Fraction(1, 2)], lambda held: held.insert(0, 1 + held[0]), max),
    ],
)
def test_other_containers_are_followed_or_refused(make, change, read):
    held, twin = make(), make()
    compiled = jit(lambda x: x * float(read(held) + 1))
    try:
        for _ in range(2):
            assert_same(compiled(X), X * float(read(twin) + 1))
            change(held), change(twin)
    except eddy.TranslationError as error:
        assert error.filename == __file__


@same_for(*[(collections.deque(items, 3), X, at) for items in ([], [1.0, 2.0]) for at in (0, 9)])
def test_a_deque_as_an_argument(window, x, at):
    for value in x[:2]:
        window.append(float(value))
    return sum(window), x[at]


def test_a_log_that_grows_is_not_compiled_again():
    log, expected = ["start"], ["start"]

    def run(x, at, log):
        log.append((at, {"sum": x.sum()}))
        for value in x[:2]:
            log.append(value)
        return x[at]

    compiled = jit(lambda x, at: run(x, at, log))
    for at in range(6):
        assert_same(outcome(compiled, X, at), outcome(run, X, at, expected))
        assert_same(log, expected)
    assert compiled.compilations == 2


def test_attributes_of_other_objects(rebind):
    local, value = threading.local(), ctypes.c_double(1.0)
    local.gain = helper.gain = 1.0
    follows(
        lambda x: x * helper.gain * value.value,
        rebind("gain", 2, helper),
        rebind("value", 3.0, value),
    )
    scaled, seen = jit(lambda x: x * getattr(local, "gain", 0.0)), []
    for local.gain in (1.0, 2.0, 3.0):
        assert_same(scaled(X), X * local.gain)
    other = threading.Thread(target=lambda: seen.append(scaled(X)))
    other.start()
    other.join()
    assert_same(seen, [X * 0.0])


def test_stores_to_globals_and_cells(rebind):
    rebind("CALLS", 0)()
    total = 0

    @jit
    def run(x):
        global CALLS
        nonlocal total
        CALLS += 1
        for value in x:
            total += value

    for _ in range(3):
        run(X)
    assert (CALLS, total) == (3, 6.0)


@dataclasses.dataclass
class Filter:
    level: object = None
    steps: int = 0
    history: list = dataclasses.field(default_factory=list)
    stats: dict = dataclasses.field(default_factory=lambda: {"peak": 0.0})
    recent: object = None

    def update(self, x, picks):
        self.steps += 1
        self.recent = {"seen": []}
        for at in picks:
            self.stats["last"] = self.steps
            self.level = x * at if self.level is None else 0.5 * (self.level + x)
            self.recent["seen"].append(at)
            self.history.append(float(x[at]))
            self.stats["peak"] = max(self.stats["peak"], float(x[at]))
            if at == 2:
                raise ValueError("two")
        return self.level


PICKS = [np.array(picks, int) for picks in ([], [0, 1], [1, 7, 0], [0], [0, 2, 1], [1, 1])]


@pytest.mark.parametrize("engine", ["vm", "native"])
@pytest.mark.filterwarnings("error")
def test_a_method_updates_self_even_if_it_raises(engine):
    plain, staged = Filter(), Filter()
    compiled, history = eddy.jit(Filter.update, engine=engine), staged.history
    for picks in PICKS:
        assert_same(outcome(compiled, staged, X, picks), outcome(plain.update, X, picks))
        assert_same(staged, plain)
    assert staged.history is history


@same_for(*[([X, "tag"], {"a": 1, "b": 2}, at) for at in (0, 5)])
def test_arguments_keep_changes_made_before_an_error(items, table, at):
    items[1] = "changed"
    items.append([at])
    items[0] = items[0] + 1
    items[2].append(0)
    del table["a"]
    table["c"] = X[at]


@same_for(({}, 0), ({}, 1), ({}, 3), ({"best": 9}, 3))
def test_a_dict_gains_keys_on_some_paths(info, n):
    for i in range(n):
        info["steps"] = info.get("steps", 0) + 1
        if i > info.get("best", 0):
            info["best"] = i
    return "best" in info, info["steps"]


@same_for(({}, 0), ({}, 1), may_refuse=True)
def test_looking_at_all_keys_of_such_a_dict(info, n):
    if n:
        info["a"] = n
    return len(info), list(info)


def count_signs(info, x):
    for value in x:
        if value > 0:
            info["above"] = info.get("above", 0) + 1
        if value < 0:
            info["below"] = info.get("below", 0) + 1
        assert value != -3


@same_for(({}, X), ({}, -X), ({}, -X[:2]), ({"below": 1}, X))
def test_keys_come_in_the_order_of_the_trips(info, x):
    count_signs(info, x)


def test_a_program_refuses_keys_in_another_order():
    program, info = jit(count_signs).program({}, X), {}
    program(info, X)
    assert list(info.items()) == [("above", 2), ("below", 1)]
    with pytest.raises(eddy.TranslationError, match="order"):
        program({}, -X[:2])


@same_for(({}, 0), ({}, 1))
def test_the_order_of_keys_of_such_a_dict(info, n):
    if n:
        info["a"] = n
    info["b"] = info["a"] = 2


@same_for(([1, 2, 3], 2), ([1], 4))
def test_popping_an_argument_until_it_fails(stack, count):
    return [stack.pop() for _ in range(count)]


def test_one_object_under_two_names():
    def run(a, b):
        a.value += 1
        return b.value

    compiled, one, other = jit(run), *(types.SimpleNamespace(value=k) for k in (0, 10))
    assert [compiled(one, other), compiled(one, one), compiled(other, one)] == [10, 2, 2]


def test_one_list_or_array_under_two_names():
    def run(a, b):
        a[0] += 1
        return b[0], a is b

    compiled = jit(run)
    for make in (list, np.array, lambda items: dict(enumerate(items))):
        one, other = make([0]), make([10])
        got = [compiled(one, other), compiled(one, one), compiled(other, one)]
        assert got == [(10, False), (2, True), (2, False)]


def test_results_keep_their_identity():
    state = types.SimpleNamespace(items=[1.0], array=X.copy())

    @jit
    def run(n):
        fresh, grown = {"k": n}, [0] * n
        state.fresh, state.grown = fresh, grown
        return state, state.items, state.array, fresh, fresh, grown

    results = run(2)
    expected = (state, state.items, state.array, state.fresh, state.fresh, state.grown)
    assert all(got is want for got, want in zip(results, expected, strict=True))


def test_constant_results_are_new_each_time():
    compiled = jit(lambda: ([1], {"a": []}, np.zeros(2), {1}))
    first = compiled()
    expected = copy.deepcopy(first)
    first[0].append(2), first[1]["a"].append(2), first[2].fill(2), first[3].add(2)
    assert_same(compiled(), expected)


def test_recompiling_warns_once_and_names_the_cause():
    config = types.SimpleNamespace(name="")
    compiled = jit(lambda x: x * len(config.name))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for size in range(20):
            config.name = "x" * size
            assert_same(compiled(X), X * size)
    assert [warning.category for warning in caught] == [eddy.RecompileWarning]
    assert "config.name" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_fresh_lambdas_and_partials_do_not_compile_again():
    compiled = jit(lambda f, g, x: g(f(x)))
    for k in range(12):
        result = compiled(lambda v, k=k: v + k, functools.partial(np.multiply, float(k)), X)
        assert_same(result, (X + k) * k)
    assert compiled.compilations <= 2


def test_a_program_keeps_its_own_state():
    counter = types.SimpleNamespace(total=0, calls=0)

    def add(x):
        counter.total += x.sum()
        counter.calls += 1
        return counter.total, counter.calls

    program = jit(add).program(X)
    assert [program(X), program(2 * X)] == [(2, 1), (6, 2)]
    assert (counter.total, counter.calls) == (0, 0)
