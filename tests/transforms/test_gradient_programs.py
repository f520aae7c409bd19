"""Gradients of the corpus and of random programs, against finite differences."""

import copy
import itertools
from unittest import mock

import numpy as np
import pytest

import eddy
from paths import ROOT, TESTS
from programs import import_file, marked_lines, outcome
from random_programs import generate
from random_programs.gradients import judge_gradient
from slopes import along, directions, in_batches, moved, slope


def is_float(value):
    if isinstance(value, (np.ndarray, np.generic)):
        return value.dtype.kind == "f"
    return isinstance(value, float)


def summed(value):
    """One float that depends on all the floats in a result."""
    total = np.float64(0)
    if isinstance(value, dict):
        return summed(tuple(value.values()))
    if isinstance(value, (tuple, list)):
        for part in value:
            total = total * 0.9 + summed(part)
    elif isinstance(value, np.ndarray) and is_float(value):
        total = np.sum(np.sin(value.ravel() + np.arange(value.size)))
    elif is_float(value):
        total = np.sin(total + value)
    return total


def floats_in(nest):
    if isinstance(nest, (tuple, dict)):
        parts = nest.values() if isinstance(nest, dict) else nest
        return [leaf for part in parts for leaf in floats_in(part)]
    return [nest] if is_float(nest) else []


def with_floats(nest, floats):
    """The nest, with its floats taken from the front of a list."""
    if isinstance(nest, dict):
        return {key: with_floats(part, floats) for key, part in nest.items()}
    if isinstance(nest, tuple):
        return tuple(with_floats(part, floats) for part in nest)
    return floats.pop(0) if is_float(nest) else nest


def loss_of(function):
    return lambda floats, arguments: summed(function(*with_floats(arguments, list(floats))))


def precise_slope(function, floats, arguments, direction):
    """Differences of float32 would be mostly rounding, so long double stands in for it.

    With float64, a conversion that copies would no longer do so.
    """
    wide = [v.astype(np.longdouble) if np.result_type(v) == np.float32 else v for v in floats]

    def twin(*floats):
        return loss_of(function)(floats, copy.deepcopy(arguments))

    with mock.patch.object(np, "float32", np.longdouble):
        if isinstance(outcome(twin, *copy.deepcopy(wide)), type):
            return None
        return slope(twin, wide, range(len(wide)), direction)


def smooth_calls(function, argument_tuples):
    """Yield (floats, arguments, direction, slope) where the function has a slope."""
    for seed, arguments in itertools.product(range(2), argument_tuples):
        floats = floats_in(arguments)
        everything = range(len(floats))
        # Branches tie at the corpus's round numbers. Upwards, or a tolerance turns negative.
        floats = moved(floats, everything, map(np.abs, directions(floats, everything, 5)), 1e-3)
        direction = directions(floats, everything, seed)
        expected = precise_slope(function, floats, arguments, direction)
        if floats and expected is not None:
            yield tuple(floats), arguments, direction, expected


def assert_slope(gradients, floats, _, direction, expected):
    for got, value in zip(gradients, floats, strict=True):
        assert (np.shape(got), np.result_type(got)) == (np.shape(value), np.result_type(value))
    is_coarse = any(np.result_type(value) == np.float32 for value in floats)
    tolerance = {"rel": 1e-3, "abs": 1e-4} if is_coarse else {"rel": 2e-4, "abs": 1e-5}
    assert along(gradients, direction) == pytest.approx(expected, **tolerance)


def compiles(function, arguments):
    try:
        eddy.jit(function).program(*arguments)
    except eddy.TranslationError:
        return False
    return True


def corpus_cases():
    for path in sorted((TESTS / "corpus").glob("*.py")):
        for function, argument_tuples in import_file(path).CASES:
            if marked_lines(function) and not compiles(function, argument_tuples[0]):
                continue
            if any(map(floats_in, argument_tuples)):
                yield pytest.param(function, argument_tuples, id=f"{path.stem}.{function.__name__}")


CASES = list(corpus_cases())


@pytest.mark.parametrize(("function", "argument_tuples"), CASES)
def test_corpus(function, argument_tuples):
    gradient = eddy.jit(eddy.grad(loss_of(function)), engine="vm")
    calls = list(smooth_calls(function, argument_tuples))
    assert calls
    for call in calls:
        assert_slope(gradient(*copy.deepcopy(call[:2])), *call)


@pytest.mark.parametrize("cases", in_batches(CASES), ids=lambda cases: cases[0].id)
def test_corpus_natively(cases):
    """Each function's steepest call; several in one program, to start the C compiler less often."""
    gradients = [eddy.grad(loss_of(case.values[0])) for case in cases]
    calls = [max(smooth_calls(*case.values), key=lambda call: abs(call[-1])) for case in cases]

    def together(given):
        return [gradient(*pair) for gradient, pair in zip(gradients, given, strict=True)]

    found = eddy.jit(together, engine="native")([copy.deepcopy(call[:2]) for call in calls])
    for got, call in zip(found, calls, strict=True):
        assert_slope(got, *call)


@pytest.mark.parametrize("name", ["lstm", "ode", "sinkhorn"])
def test_workloads(name):
    workload = import_file(ROOT / "benchmarks" / "workloads" / f"{name}.py")
    arguments = workload.inputs(np.random.default_rng(0))
    got = eddy.jit(eddy.grad(workload.loss), engine="native")(*arguments)
    assert got.dtype == arguments[0].dtype
    first, *rest = (a.astype(float) if isinstance(a, np.ndarray) else a for a in arguments)
    length = np.linalg.norm(got)
    ahead, behind = (workload.loss(first + step * got / length, *rest) for step in (1e-6, -1e-6))
    assert (ahead - behind) / 2e-6 == pytest.approx(length, rel=1e-2)


@pytest.mark.parametrize("seed", range(9))
def test_random_programs(seed):
    verdict = judge_gradient(generate(seed, smooth=True), "vm")
    assert verdict.kind != "wrong", verdict.detail


def run_example(name):
    return import_file(ROOT / "examples" / f"{name}.py").main()


def test_the_ode_example_finds_the_rates():
    rates, error = run_example("fit_ode")
    assert error < 0.0005
    np.testing.assert_allclose(rates, [1.5, 1, 3, 1], rtol=0.03)


def test_the_recurrent_network_learns():
    error, accuracy = run_example("train_rnn")
    assert error < 0.005
    assert accuracy > 0.95
