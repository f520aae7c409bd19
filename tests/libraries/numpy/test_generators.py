"""How an np.random.Generator gets into and out of a program. numpy_tables/ has the draws."""

import runpy

import numpy as np
import pytest
from numpy.random import default_rng

import eddy
from compare import assert_same, same_as_python
from paths import ROOT

EXAMPLES = ROOT / "examples"


def walk(rng, limit):
    total, steps = 0.0, 0
    while abs(total) < limit:
        total += rng.normal() * rng.integers(3)
        steps += 1
    return total, steps


def test_plain_and_compiled_code_share_a_stream():
    compiled, shared, plain = eddy.jit(walk), default_rng(0), default_rng(0)
    for _ in range(3):
        assert_same(compiled(shared, 5.0), walk(plain, 5.0))
        assert shared.random(dtype=np.float32) == plain.random(dtype=np.float32)


def test_a_captured_generator_advances_and_can_be_replaced():
    rng = default_rng(1)
    draw = eddy.jit(lambda: rng.random(2), engine="vm")
    assert_same(np.concatenate([draw(), draw()]), default_rng(1).random(4))
    rng = default_rng(2)
    assert_same(draw(), default_rng(2).random(2))


def test_a_captured_bound_method():
    normal = default_rng(1).normal
    draw = eddy.jit(lambda: normal(), engine="vm")
    assert_same(np.array([draw(), draw()]), default_rng(1).normal(size=2))


class Chain:
    def __init__(self):
        self.rng, self.x = default_rng(3), 0.0

    def step(self):
        self.x += self.rng.normal()
        if self.x > 0.5:
            self.rng = default_rng(int(self.x * 1000))
        return self.x


def test_an_attribute():
    step, compiled, plain = eddy.jit(Chain.step, engine="vm"), Chain(), Chain()
    for _ in range(6):
        assert_same(step(compiled), plain.step())
        assert_same(compiled, plain)


def test_one_generator_under_two_names():
    def draw(a, b):
        return a.random(), b.random()

    rng = default_rng(4)
    same_as_python(draw, (rng, default_rng(5)), (rng, rng), engine="vm")


def test_two_generators_on_one_bit_generator():
    def draw(a, b):
        return a.random(), b.random()

    bits = np.random.PCG64(4)
    pair = np.random.Generator(bits), np.random.Generator(bits)
    same_as_python(draw, (default_rng(1), default_rng(2)), pair, engine="vm")


def test_a_returned_generator_is_the_one_that_was_given():
    def pick(a, b, first):
        chosen = a if first else b
        return chosen.random(), chosen

    a, b, compiled = default_rng(6), default_rng(7), eddy.jit(pick, engine="vm")
    assert compiled(a, b, True)[1] is a
    assert compiled(a, b, False)[1] is b


def test_draws_before_an_error_count():
    def fail(rng):
        if rng.random() < 2:
            raise ValueError("always")

    compiled, plain = default_rng(8), default_rng(8)
    with pytest.raises(ValueError, match="always"):
        eddy.jit(fail, engine="vm")(compiled)
    plain.random()
    assert_same(compiled, plain)


def test_a_saved_program_takes_the_state(tmp_path):
    rng, plain = default_rng(9), default_rng(9)
    eddy.jit(walk).program(rng, 1.0).save(tmp_path / "walk.eddy")
    assert_same(rng, plain)
    assert_same(eddy.load(tmp_path / "walk.eddy")(rng, 4.0), walk(plain, 4.0))
    assert_same(rng, plain)


def test_spawned_seeds():
    first, second = np.random.SeedSequence(10).spawn(2)
    compiled = eddy.jit(lambda seed: default_rng(seed).random(), engine="vm")
    assert [compiled(first), compiled(second)] == [default_rng(s).random() for s in (first, second)]


def test_other_bit_generators_are_refused():
    compiled = eddy.jit(walk, engine="vm")
    compiled(default_rng(0), 1.0)
    with pytest.raises(eddy.TranslationError, match="PCG64"):
        compiled(np.random.Generator(np.random.Philox(0)), 1.0)


def test_the_metropolis_example():
    example = runpy.run_path(str(EXAMPLES / "metropolis.py"))
    densities = example["banana"], example["half_plane"], lambda x: -np.abs(x).sum()
    cases = [(density, np.ones(2), 300, 0.9, default_rng(0)) for density in densities]
    same_as_python(example["metropolis"], *cases)


def test_the_particle_filter_example():
    example = runpy.run_path(str(EXAMPLES / "particle_filter.py"))
    _, returns = example["simulate"](100, default_rng(0))
    same_as_python(example["particle_filter"], (returns, 50, default_rng(1)))
