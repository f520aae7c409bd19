"""A seeded sample of random programs. tests/random_programs has the command for long runs."""

import ast

import pytest

from random_programs import generate, judge, load, shrink
from random_programs.judge import compare, outcome


@pytest.mark.parametrize(
    "engine, seeds, smooth",
    [("vm", range(80), False), ("vm", range(10), True), ("native", range(100, 106), False)],
)
def test_programs_agree_with_python(engine, seeds, smooth):
    verdicts = {seed: judge(generate(seed, smooth), engine) for seed in seeds}
    assert {seed: v for seed, v in verdicts.items() if v.kind in ("wrong", "refused")} == {}


def run(source):
    names = load(source)
    arguments = next(names["arguments"]())
    return outcome(names["f"], arguments)


@pytest.mark.parametrize(
    "ours", ["x[:2] + 0", "x + 1", "(x + 0).astype('f4')", "x", "x[9]", "x.fill(0) or x + 1"]
)
def test_differences_are_seen(ours):
    source = "import numpy as np\ndef arguments(): yield np.ones(3),\ndef f(x): return dict(v={})"
    assert compare(run(source.format("x + 0")), run(source.format(ours)), 0)


def test_shrinking_keeps_only_the_cause():
    small = shrink(generate(1), lambda source: "len(x)" in source)
    function = ast.parse(small).body[2]
    assert [ast.unparse(statement) for statement in function.body] == ["n = len(x)"]
