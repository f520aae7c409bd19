"""Gradients of the corpus and of random programs, against finite differences."""

import copy
from pathlib import Path

import numpy as np
import pytest

import eddy
from programs import import_file, marked_lines, outcome
from random_programs import generate
from random_programs.gradients import judge_gradient
from slopes import (
    assert_gradient,
    assert_natively,
    directions,
    float_positions,
    gradient_of,
    in_batches,
    moved,
)


def summed(value):
    """One float that depends on all the floats in a result."""
    total = 0.0
    if isinstance(value, dict):
        return summed(tuple(value.values()))
    if isinstance(value, (tuple, list)):
        for part in value:
            total = total * 0.9 + summed(part)
    elif isinstance(value, (float, np.float64)):
        total = np.sin(value)
    elif isinstance(value, np.ndarray) and value.dtype == np.float64:
        total = np.sum(np.sin(value.ravel() + np.arange(value.size)))
    return total


def corpus_cases():
    for path in sorted(Path(__file__).with_name("corpus").glob("*.py")):
        for function, argument_tuples in import_file(path).CASES:
            first = argument_tuples[0]
            is_coarse = any(getattr(value, "dtype", None) == np.float32 for value in first)
            if float_positions(first) and not is_coarse and not marked_lines(function):
                yield pytest.param(function, argument_tuples, id=f"{path.stem}.{function.__name__}")


CASES = list(corpus_cases())


def smooth_calls(function, argument_tuples):
    """Return a function's loss, and the arguments for which it does not raise."""

    def loss(*arguments):
        return summed(function(*arguments))

    positions = float_positions(argument_tuples[0])
    # The corpus likes round numbers, at which branches tie. Upwards, or a tolerance turns negative.
    calls = (
        moved(given, positions, map(np.abs, directions(given, positions, 5)), 1e-3)
        for given in argument_tuples
        if float_positions(given) == positions
    )
    return loss, [c for c in calls if not isinstance(outcome(loss, *copy.deepcopy(c)), type)]


@pytest.mark.parametrize(("function", "argument_tuples"), CASES)
def test_corpus(function, argument_tuples):
    loss, calls = smooth_calls(function, argument_tuples)
    positions = float_positions(argument_tuples[0])
    gradient = gradient_of(loss, positions, "vm")
    for arguments in calls:
        assert_gradient(gradient, loss, arguments, positions)


@pytest.mark.parametrize("cases", in_batches(CASES), ids=lambda cases: cases[0].id)
def test_corpus_natively(cases):
    found = (smooth_calls(*case.values) for case in cases)
    assert_natively([(loss, calls[0]) for loss, calls in found if calls])


@pytest.mark.parametrize("name", ["lstm", "ode", "sinkhorn"])
def test_workloads(name):
    workload = import_file(Path(__file__).parents[1] / "benchmarks" / "workloads" / f"{name}.py")
    arguments = workload.inputs(np.random.default_rng(0))
    got = eddy.jit(eddy.grad(workload.loss), engine="native")(*arguments)
    assert got.dtype == arguments[0].dtype
    first, *rest = (a.astype(float) if isinstance(a, np.ndarray) else a for a in arguments)
    slope = np.linalg.norm(got)
    ahead, behind = (workload.loss(first + step * got / slope, *rest) for step in (1e-6, -1e-6))
    assert (ahead - behind) / 2e-6 == pytest.approx(slope, rel=1e-2)


@pytest.mark.parametrize("seed", range(9))
def test_random_programs(seed):
    verdict = judge_gradient(generate(seed, smooth=True), "vm")
    assert verdict.kind != "wrong", verdict.detail


def run_example(name):
    return import_file(Path(__file__).parents[1] / "examples" / f"{name}.py").main()


def test_the_ode_example_finds_the_rates():
    rates, error = run_example("fit_ode")
    assert error < 0.0005
    np.testing.assert_allclose(rates, [1.5, 1, 3, 1], rtol=0.03)


def test_the_recurrent_network_learns():
    error, accuracy = run_example("train_rnn")
    assert error < 0.005
    assert accuracy > 0.95
