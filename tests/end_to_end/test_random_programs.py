"""A seeded sample of random programs. `make test-random` has the long runs."""

import ast
import functools
import itertools

import numpy as np
import pytest

from random_programs import generate, judge, load, shrink
from random_programs.expressions import DTYPES
from random_programs.judge import sharing
from random_programs.modules import theme_of
from random_programs.themes import THEMES

SEEDS = [*range(500), 631]  # the last is the first to take a large dict

FEATURES = {
    *(np.dtype(getattr(np, name.removeprefix("np."))).name for name in DTYPES),
    *("empty", "rank 0", "rank 4", "strided", "Fortran", "huge"),
    *(f"compilation {count}" for count in range(3, 7)),
    *(f"changed {name}" for name in ("count", "cell", "model", "history", "config", "weights")),
    *(f"{size} {cls} argument" for size in ("small", "large") for cls in ("list", "tuple", "dict")),
    *("nested argument", "set result", "deque result", "dict result"),
    *("float16", "complex64", "complex128"),
    *("Generator", "unlike numbers", "saved"),
}


def first_seeds(theme, count):
    return [seed for seed in SEEDS if theme_of(seed) == theme][:count]


def assert_none_wrong(verdicts):
    assert {seed: v.detail for seed, v in verdicts.items() if v.kind == "wrong"} == {}


def test_programs_agree_with_python_and_reach_every_feature():
    verdicts = {seed: judge(generate(seed), "vm") for seed in SEEDS}
    assert FEATURES - set().union(*(verdict.features for verdict in verdicts.values())) == set()
    assert_none_wrong(verdicts)
    assert sum(verdict.kind == "refused" for verdict in verdicts.values()) <= len(SEEDS) // 50


def test_smooth_programs_agree_with_python():
    verdicts = {seed: judge(generate(seed, smooth=True), "vm") for seed in range(10)}
    assert {verdict.kind for verdict in verdicts.values()} <= {"same", "promoted", "rounding"}


@pytest.mark.parametrize("theme", [theme for theme in THEMES if theme != "huge"])
def test_generated_code_agrees_with_python(theme):
    assert_none_wrong({seed: judge(generate(seed), "native") for seed in first_seeds(theme, 1)})


def test_huge_programs_reach_threads_and_stencils(monkeypatch, capfd):
    monkeypatch.setenv("EDDY_DEBUG", "c")
    huge = (seed for seed in itertools.count() if theme_of(seed) == "huge")
    seeds = itertools.islice((seed for seed in huge if "m0[1:-1, 1:-1] =" in generate(seed)), 3)
    assert_none_wrong({seed: judge(generate(seed), "native") for seed in seeds})
    code = capfd.readouterr().err
    assert "EDDY_SHARE(" in code
    assert "eddy_ring_row(" in code


def test_programs_reach_handlers_and_functions(monkeypatch, capfd):
    monkeypatch.setenv("EDDY_DEBUG", "optimized")
    with sharing():
        assert_none_wrong({s: judge(generate(s), "vm") for s in first_seeds("recursion", 8)})
    code = capfd.readouterr().err
    assert "} handler {" in code
    assert '= function "descend"' in code


# ---- The judge ----

MODULE = """import numpy as np
calls = [0]
def f(x): return {}
def arguments(): yield np.array([0.1, 0.7, 0.0, 1 / 3]),
def state(): return calls
"""


def verdict_on(theirs, ours):
    """Judge a compiler that turns one expression into another."""

    def miscompile(function, engine):
        other = load(MODULE.format(ours))["f"]
        compiled = functools.partial(type(other)(other.__code__, function.__globals__))
        compiled.compilations = 1
        return compiled

    return judge(MODULE.format(theirs), "vm", miscompile).kind


@pytest.mark.parametrize(
    "theirs, ours",
    [
        ("x + 0", "x[:2] + 0"),
        ("x + 0", "(x + 0).astype('f4')"),
        ("x + 0", "x"),
        ("x + 0", "x[9]"),
        ("x[2] * x", "x.fill(0) or x + 0"),
        ("x * 3", "np.nextafter(x * 3, 9)"),
        ("x[2]", "-x[2]"),
        ("x[0]", "float(x[0])"),
        ("x[0]", "x[0, ...].copy()"),
        ("1.0", "1"),
        ("1e-60", "np.float32(0)"),
        ("2**53 + 1", "2.0**53"),
        ("[1]", "(1,)"),
        ("{1: 0, 2: 0}", "{2: 0, 1: 0}"),
        ("[[1]] * 2", "[[1], [1]]"),
        ("print(1)", "print(1.0)"),
        ("None", "calls.append(1)"),
        ("x.sum()", "x.sum() + 1e-12"),
        ("x.sum(), x[0] * 3", "x.sum(), np.nextafter(x[0] * 3, 9)"),
        ("np.ones(3).sum()", "np.nextafter(3.0, 9)"),
        ("2**62", "np.int8(999)"),
    ],
)
def test_differences_are_seen(theirs, ours):
    assert verdict_on(theirs, ours) == "wrong"


@pytest.mark.parametrize(
    "theirs, ours, kind",
    [
        ("x / x", "-(-x / x)", "same"),
        ("0", "0.0", "promoted"),
        ("x.sum() * 2", "np.nextafter(x.sum(), 9) * 2", "rounding"),
        ("np.tanh(x[:2])", "np.nextafter(np.tanh(x[:2]), 9)", "rounding"),
        ("x @ x > x[::-1] @ x[::-1]", "~(x @ x > x[::-1] @ x[::-1])", "rounding"),
        ("np.append(x, -0.0).min()", "-np.append(x, -0.0).min()", "rounding"),
        ("(x / x).astype('u4')", "np.ones(4, 'u4')", "open"),
        ("2**62 * 2", "np.int8(999)", "overflow"),
    ],
)
def test_the_promise_allows(theirs, ours, kind):
    assert verdict_on(theirs, ours) == kind


def test_shrinking_keeps_only_the_cause():
    source = next(text for text in map(generate, SEEDS) if "enclosing" in text and "len(x)" in text)
    (enclosing,) = ast.parse(shrink(source, lambda text: "len(x)" in text)).body
    assert [ast.unparse(line) for line in enclosing.body[0].body] == ["n = len(x)"]
    assert len(enclosing.body) == 1
