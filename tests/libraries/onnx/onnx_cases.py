"""Runs ONNX's own backend node tests. As a script with an optional PATTERN, prints the counts."""

import collections
import functools
import re
import sys
import warnings

import numpy as np
import onnx

import eddy

PASSED, DTYPE, OPERATOR = "passed", "refused for a type", "refused by operator"
RANDOM = "run, but expecting certain random draws"


@functools.cache
def cases():
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return load_model_tests(kind="node")


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value if value is None else np.asarray(value)


def assert_matches(got, expected, rtol=1e-3, atol=1e-6):
    if isinstance(expected, (list, tuple)):
        assert isinstance(got, (list, tuple)) and len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            assert_matches(*pair, rtol, atol)
    elif expected is None:
        assert got is None
    else:
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(got, expected, rtol, atol)
        else:
            np.testing.assert_array_equal(got, expected)


def imported_and_run(model, inputs, engine):
    """Pins only if eddy asks for it: the input that it names, or else the small integer ones."""
    named = dict(zip((each.name for each in model.graph.input), inputs, strict=False))
    pins = {}
    while True:
        try:
            program = eddy.from_onnx(model, pins, engine=engine)
            return program(*(value for name, value in named.items() if name not in pins))
        except eddy.TranslationError as error:
            asked = re.search(r"'(.*)' must be .*`constants`", error.message)
            if not asked:
                raise
            small = [n for n, v in named.items() if np.ndim(v) < 2 and v.dtype.kind == "i"]
            wanted = [asked[1]] if asked[1] in named else small
            if pins.keys() >= set(wanted):
                raise
            pins |= {name: named[name] for name in wanted}


def outcome(case, engine="vm"):
    """Return how a case ends, and the operator if that is why. A wrong result raises."""
    try:
        for inputs, expected in case.data_sets:
            got = imported_and_run(case.model, plain(list(inputs)), engine)
            if case.name.startswith("test_bernoulli"):
                assert_matches([x * 0 for x in got], [x * 0 for x in plain(list(expected))])
                return RANDOM, None
            assert_matches(got, plain(list(expected)), case.rtol, max(case.atol, 1e-6))
    except eddy.TranslationError as error:
        if re.search("eddy has no .* tensors|an input is no tensor", error.message):
            return DTYPE, None
        if refused := re.search(r"does not import the operator (\S+);", error.message):
            return OPERATOR, refused[1]
        raise
    except NotImplementedError as error:
        assert "Dropout in training mode" in str(error)
        return OPERATOR, "Dropout"
    return PASSED, None


if __name__ == "__main__":
    counts, operators = collections.Counter(), collections.Counter()
    for case in cases():
        if re.search(sys.argv[1] if sys.argv[1:] else "", case.name):
            end, operator = outcome(case, None)
            counts[end] += 1
            operators.update([operator] if operator else [])
    print(dict(counts), dict(sorted(operators.items())), sep="\n")
