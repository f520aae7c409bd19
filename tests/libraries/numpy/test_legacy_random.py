"""How RandomState and Python's Random enter and leave a program. numpy_tables/ has the draws."""

import collections
import copy
import pickle
import random
import threading

import numpy as np
import pytest
from numpy.random import MT19937, Generator, RandomState

import eddy
import eddy.numpy
from compare import assert_same, same_as_python


def states():
    return np.random.get_state(), random.getstate()


def seed(value):
    np.random.seed(value)
    random.seed(value)


def walk(limit):
    total, steps = 0.0, 0
    while abs(total) < limit:
        total += np.random.randn() * np.random.randint(3) + random.gauss() * random.randint(0, 2)
        total += np.random.rand() - random.random() + np.random.exponential() - 1
        steps += 1
    if limit == 7:
        raise ValueError(total)
    return total, steps


def outcome(function, limit):
    try:
        return function(limit), np.random.randn(), random.gauss()
    except ValueError:
        return None


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_the_global_streams_are_shared_with_plain_code(engine):
    results = []
    for function in (eddy.jit(walk, engine=engine), walk):
        seed(1)
        results.append(([outcome(function, limit) for limit in (3, 7, 50, 7, 2)], states()))
    np.testing.assert_equal(*results)


def draw_from(rs, py):
    return rs.randn(), py.gauss(), rs.randint(9), py.random()


def test_an_argument_may_be_the_global_instance():
    def draw(rs, py):
        return draw_from(rs, py), draw_from(np.random, random)

    own, results = (np.random.rand.__self__, random.random.__self__), []
    for function in (eddy.jit(draw, engine="vm"), draw):
        seed(2)
        others = RandomState(3), random.Random(3)
        results.append([function(*given) for given in (others, own, others, (np.random, random))])
    assert_same(*results)


def test_each_holder_of_a_bit_generator_has_its_own_left_over_draw():
    def draw(a, b, c):
        return a.randn(), b.randn(), c.normal(), a.randn(), b.randn(), b.randn()

    results = []
    for function in (eddy.jit(draw, engine="vm"), draw):
        bits = MT19937(4)
        given = RandomState(bits), RandomState(bits), Generator(bits)
        results.append((function(*given), given))
    assert_same(*results)


class Model:
    def __init__(self):
        self.rs, self.py = RandomState(5), random.Random(5)

    def step(self, fresh):
        if fresh:
            self.rs, self.py = RandomState(fresh), random.Random(fresh)
        return draw_from(self.rs, self.py), self.rs, self.py


def test_attributes_keep_their_identity():
    step, compiled, plain = eddy.jit(Model.step, engine="vm"), Model(), Model()
    for fresh in (0, 9, 0):
        before = compiled.rs, compiled.py
        assert_same(got := step(compiled, fresh), plain.step(fresh))
        assert got[1] is compiled.rs
        assert got[2] is compiled.py
        assert (before == got[1:]) != bool(fresh)


@pytest.mark.parametrize("make", [RandomState, random.Random, np.random.default_rng])
def test_copies_and_identity(make):
    def draw(a, b, first):
        chosen = (a if first else b) or None
        shallow, deep = copy.copy(a), copy.deepcopy(a)
        if isinstance(a, Generator):
            is_first = chosen.bit_generator is a.bit_generator
        else:
            is_first = chosen is a
        return shallow.random(), deep.random(), a.random(), is_first, deep is a, shallow is a

    same_as_python(draw, (make(1), make(2), True), (make(1), make(2), False), engine="vm")


def test_a_state_from_outside():
    def draw(rs, py, numpys, pythons):
        rs.set_state(numpys)
        py.setstate(pythons)
        return draw_from(rs, py)

    rs, py = RandomState(6), random.Random(6)
    first = rs.get_state(), py.getstate()
    draw_from(rs, py)
    cases = [(rs, py, *given) for given in (first, (rs.get_state(), py.getstate()))]
    same_as_python(draw, *cases, engine="vm")


def test_a_saved_program_takes_a_state_or_keeps_its_own():
    given, plain = [(RandomState(7), random.Random(7)) for _ in range(2)]
    program = pickle.loads(pickle.dumps(eddy.jit(draw_from, engine="vm").program(*given)))
    assert_same(
        [program(*given), program(*given), given], [draw_from(*plain), draw_from(*plain), plain]
    )

    seed(8)
    program, before = eddy.jit(walk, engine="vm").program(1.0), states()
    got = [program(3.0), program(3.0), pickle.loads(pickle.dumps(program))(3.0)]
    np.testing.assert_equal(states(), before)
    assert got == [walk(3.0), walk(3.0), walk(3.0)]


@pytest.mark.parametrize("module", [np.random, random])
def test_threads_repeat_and_lose_no_draw(module):
    def many(count):
        return [module.random() for _ in range(count)]

    compiled, drawn, done = eddy.jit(many, engine="vm"), [], threading.Event()

    def plainly():
        while not done.wait(1e-4):
            drawn.extend(many(10))

    compiled(1)
    module.seed(9)
    thread = threading.Thread(target=plainly)
    thread.start()
    for _ in range(3):
        drawn.extend(compiled(100_000))
    done.set()
    thread.join()
    following = module.random()
    module.seed(9)
    assert sorted(drawn) == sorted(many(len(drawn)))
    assert following == module.random()


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_a_callback_draws_from_the_same_streams(engine):
    inner = eddy.jit(draw_from, engine="vm")

    def outside(compiled):
        return sum((inner if compiled else draw_from)(np.random, random)) + rng.random()

    def draw(count):
        return [
            (
                draw_from(np.random, random),
                rng.random(),
                eddy.callback(outside, trip % 2, result=0.0),
            )
            for trip in range(count)
        ]

    results = []
    for function in (eddy.jit(draw, engine=engine), draw):
        seed(11)
        rng = np.random.default_rng(11)
        results.append((function(5), states(), rng.random()))
    np.testing.assert_equal(*results)


def test_any_mutable_sequence_is_shuffled():
    def mix(rs, py, count):
        items = collections.deque(range(count))
        rs.shuffle(items)
        py.shuffle(items)
        return items

    same_as_python(mix, (RandomState(0), random.Random(0), 9), engine="vm")


@pytest.mark.parametrize("make", [RandomState, np.random.default_rng])
def test_a_bad_covariance_gives_numpys_warning(make):
    draw = eddy.jit(lambda rng, cov: rng.multivariate_normal([0, 0], cov), engine="vm")
    with pytest.warns(RuntimeWarning, match="positive-semidefinite") as given:
        draw(make(0), np.diag([1.0, -2.0]))
    assert given[0].filename == __file__


def test_a_gradient_draws_once():
    def loss(x):
        return np.sum(np.random.lognormal(x, 0.5)) * random.gauss(x[0], 1.0)

    x = np.array([0.1, 0.2, 0.3])
    seed(10)
    got, after = eddy.grad(eddy.jit(loss, engine="vm"))(x), states()
    seed(10)
    terms, factor = np.random.lognormal(x, 0.5), random.gauss(x[0], 1.0)
    assert_same(got, terms * factor + [terms.sum(), 0, 0])
    np.testing.assert_equal(after, states())


class Own(random.Random):
    pass


class Numpys(RandomState):
    pass


def test_other_states_are_refused_at_the_users_line():
    def draw(rng):
        return rng.uniform(0, 1)

    marked = random.Random(0)
    marked.random = lambda: 0.5
    for rng in (Own(0), Numpys(0), marked, random.SystemRandom(), RandomState(np.random.SFC64(0))):
        with pytest.raises(eddy.TranslationError) as refusal:
            eddy.jit(draw, engine="vm")(rng)
        assert refusal.value.filename == __file__


def test_a_key_of_zeros_cannot_hang_a_run():
    (rs := RandomState(0)).set_state(("MT19937", np.zeros(624, np.uint32), 624))
    with pytest.raises(ValueError, match="all zeros"):
        eddy.jit(lambda rs: rs.randn(), engine="vm")(rs)
