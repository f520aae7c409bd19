"""Every optional argument is tried by a table, and every array argument also as a nest."""

import collections
import functools
import inspect

import numpy as np
import pytest

import eddy
from eddy.staging.model.calls import implementation, implementations, name_of
from numpy_calls import Call, calls_of, replay
from numpy_table import arguments, every_line, lines, scipy_modules

special = pytest.importorskip("scipy.special")
TRANSFORMS = {name: pytest.importorskip(f"scipy.{name}") for name in ("fft", "fftpack")}

# The order of ties, the signs of vectors, iterators, and views that NumPy warns of storing to.
OPEN = {"argpartition", "partition", "eigh", "svd", "qr", "ndenumerate", "broadcast_arrays"}
# These refuse some nest. Any other function has to take all of them.
REFUSE = {"as_strided", "array_split", "squeeze", "trim_zeros"}
# Only the default of these is supported.
UNTRIED = ("factorial(extend)", "qr(pivoting)", "eig(b)", "eig(left)", "eigvals(b)", "(seed)")
TESTED_APART = {
    f"eddy.scipy.{name}"
    for name in ("roots", "filters", "recursive", "peaks", "splines", "lambert")
}
TESTED_APART |= {
    "eddy.numpy.subclasses",
    "eddy.numpy.masked",
    "eddy.numpy.error_modes",
    "eddy.scipy.convolution",
}
# These rows stage whole algorithms, so they are not repeated with nests.
COSTLY = tuple(row for part in ("linalg", "distance", "stats") for row in lines(f"scipy_{part}"))
NESTED = tuple(row for row in every_line() if row not in COSTLY)
UFUNCS = {
    f"{module.__name__}.{each.__name__}": each
    for module in (np, special)
    for each in vars(module).values()
    if isinstance(each, np.ufunc) and not each.signature and implementation(each)
}


def spelling(function):
    found = implementation(function).function
    is_tabled = found.__module__.startswith(("eddy.numpy", "eddy.scipy"))
    return found if is_tabled and found.__module__ not in TESTED_APART else None


def ufunc_calls(ufunc):
    """A call with all the keywords that the ufuncs share."""
    x = abs(arguments("int32")["r"]) + 1
    operands = (x, x[::-1] % 3 + 1, x % 2)[: ufunc.nin]
    outs = tuple(np.full(4, 7, np.float32) for _ in range(ufunc.nout))
    last = {types[-1] for types in ufunc.types}
    dtype = next(code for code in "fhB?id" if code in last)
    # SciPy mistakes a mask with more than one run of True.
    options = {"out": outs, "where": np.array([True, True, True, False]), "casting": "unsafe"}
    return [Call(ufunc, operands, options), Call(ufunc, operands, {"dtype": np.dtype(dtype)})]


@functools.cache
def recorded(rows):
    """The calls that rows of the tables make, by the name of the function."""
    calls = collections.defaultdict(list)
    for line in rows:
        for flavour in ("float64", "uint8"):
            if flavour not in line.partition("  # ")[2].split():
                for call in calls_of(line, flavour, **scipy_modules(), **TRANSFORMS):
                    if spelling(call.function):
                        calls[getattr(call.function, "__name__", "an instance")].append(call)
    return calls


@pytest.mark.parametrize("ufunc", UFUNCS.values(), ids=UFUNCS)
def test_the_keywords_of_a_ufunc(ufunc):
    worked = list(map(replay, ufunc_calls(ufunc)))
    assert worked[0]


def test_every_optional_argument_is_tried():
    tried = collections.defaultdict(set)
    calls = [call for rows in (NESTED, COSTLY) for some in recorded(rows).values() for call in some]
    for call in calls + [call for ufunc in UFUNCS.values() for call in ufunc_calls(ufunc)]:
        tried[spelling(call.function)] |= call.parameters_tried()
    untried = [
        f"{name_of(original)}({name})"
        for original in implementations()
        if (function := spelling(original))
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.default is not parameter.empty and name not in tried[function]
    ]
    untried = [
        each for each in untried if not (each.startswith("scipy") and each.endswith(UNTRIED))
    ]
    assert not untried, "add a row to numpy_tables/keywords.txt"


def kind_of(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    return value if isinstance(value, (str, bool, type)) else type(value)


def with_nests(call):
    """Yield the call with one array as lists of numbers, a tuple of rows, or a run-time list."""
    is_method = hasattr(call.function, "__objclass__")
    for key, value in call.values().items():
        if isinstance(value, np.ndarray) and value.ndim and value.size:
            if not (is_method and key == 0):
                yield call.replaced(key, value.tolist()), None
                yield call.replaced(key, tuple(value)), None
                yield call, {key: "[x for x in {}]"}
        elif (
            type(value) in (list, tuple) and value and all(isinstance(x, np.ndarray) for x in value)
        ):
            yield call.replaced(key, (tuple if type(value) is list else list)(value)), None


def may_change_or_keep(call):
    """An operand that may be overwritten, or a grid that may be a view."""
    tried = call.parameters_tried()
    return any(name.startswith("overwrite") for name in tried) or (
        call.function is np.meshgrid and "copy" in tried
    )


@pytest.mark.parametrize("name", sorted(recorded(NESTED).keys() - OPEN))
def test_nests_as_arguments(name):
    distinct = {
        (call.function, *((key, kind_of(x)) for key, x in call.values().items())): call
        for call in recorded(NESTED)[name]
        if not may_change_or_keep(call) and not call.parameters_tried() & {"out"}
    }
    for call in distinct.values():
        for changed, spelled in with_nests(call):
            try:
                replay(changed, spelled)
            except BaseException as error:
                if name not in REFUSE or not isinstance(error, eddy.TranslationError):
                    error.add_note(f"in {changed}, spelled {spelled}")
                    raise
