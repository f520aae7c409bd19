"""Compares a compiled function with plain Python, allowing only what the promise allows."""

import os
import re
import tempfile
from typing import NamedTuple
from unittest import mock

import numpy as np

import eddy
from compare import NUMBERS, is_promoted, type_of
from eddy.staging.model import inlining
from random_programs.allowances import is_float, noisy_runs
from random_programs.features import features
from random_programs.outcomes import load, outcomes

NOISY_RUNS = 24
MISSING = ("nothing",)


class Verdict(NamedTuple):
    kind: str  # same, promoted, rounding, overflow, open, refused or wrong
    detail: str = ""
    features: frozenset = frozenset()


def form(leaf):
    """All but the values of the elements."""
    if isinstance(leaf, np.ndarray):
        return leaf.dtype, leaf.shape
    return type_of(leaf) if isinstance(leaf, (*NUMBERS, str)) else (leaf,)


def unequal(a, b):
    """Which elements differ in their bits. All NaNs count as one."""
    if not is_float(a):
        return a != b
    if np.iscomplexobj(a):
        return unequal(np.real(a), np.real(b)) | unequal(np.imag(a), np.imag(b))
    return ((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))


def is_same(a, b):
    if type(a) is type(b) is int:
        return a == b
    return type(form(a)) is type(form(b)) and form(a) == form(b) and not np.any(unequal(a, b))


def is_same_but_promoted(expected, found):
    if not is_promoted(found, expected):
        return False
    a, b = (n.item() if isinstance(n, np.generic) else n for n in (expected, found))
    return (a == b or np.isnan(b)) and not unequal(complex(a), complex(b))


def differing(expected, found):
    paths = expected | found
    return [p for p in paths if not is_same(expected.get(p, MISSING), found.get(p, MISSING))]


def describe(path, expected, found):
    """The cause comes before the colon."""
    a, b = expected.leaves.get(path, MISSING), found.leaves.get(path, MISSING)
    if isinstance(a, type) or isinstance(b, type):
        ours, theirs = (x.__name__ if isinstance(x, type) else "a result" for x in (b, a))
        return f"{ours} instead of {theirs}: {found.result!r:.300}, {expected.result!r:.300}"
    if path.startswith("the sharing") or path == "output":
        cause = "output" if path == "output" else "sharing"
    elif isinstance(a, tuple) or isinstance(b, tuple):
        cause = "container"
    elif str(form(a)) != str(form(b)):
        cause = "dtype or shape" if isinstance(a, np.ndarray) else "type"
    else:
        cause = "sign of zero" if is_float(a) and np.array_equal(a, b, True) else "value"
    with np.printoptions(floatmode="unique", threshold=30):
        return f"{cause}: {path} is {b!r}, not {a!r}"


def beyond_noise(expected, found, paths, runs):
    """The first of the paths with a difference that none of the noisy runs accounts for."""
    left = dict.fromkeys(paths, True)
    for noisy in runs:
        for path in differing(expected, noisy):
            a, b, c = (leaves.get(path, MISSING) for leaves in (expected, found, noisy))
            if str(form(a)) != str(form(c)):
                return None  # a close comparison has flipped, and with it the path taken
            if path in left and str(form(a)) == str(form(b)):
                reached = unequal(a, c)
                if is_float(a):
                    with np.errstate(all="ignore"):
                        reached = reached & ~np.greater(abs(b - a), 4 * abs(c - a))
                left[path] = left[path] & unequal(a, b) & np.logical_not(reached)
                if not np.any(left[path]):
                    del left[path]
        if not left:
            return None
    return next(iter(left))


def beyond_empty_lists(source, index, found, paths):
    """Drop each empty array that Python would give too, if an empty list had items of its dtype."""

    def is_explained(path):
        leaf = found.get(path)
        if not isinstance(leaf, np.ndarray) or leaf.size:
            return False
        typed = next(noisy_runs(source, 1, leaf.dtype))[index][0].leaves
        return is_same(typed.get(path, MISSING), leaf)

    return [path for path in paths if not is_explained(path)]


def sharing():
    """Within this, any function that two sites call is compiled once, as a large one would be."""
    return mock.patch.multiple(inlining, _LARGE=1, _MANY_SITES=2, _TOO_MUCH=1)


def saved_and_loaded(function, arguments, engine):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "f.eddy")
        function.program(*arguments).save(path)
        return eddy.load(path, engine=engine)


def refusal(error):
    return Verdict("refused" if error.lineno else "wrong", str(error))


def is_against_a_pin(result):
    return isinstance(result, ValueError) and re.match("this program needs", str(result))


def judge_call(source, index, expected, found):
    if isinstance(found.result, eddy.TranslationError):
        return refusal(found.result)
    paths = differing(expected.leaves, found.leaves)
    if not paths:
        return Verdict("same")
    paths = [
        p for p in paths if not is_same_but_promoted(expected.leaves.get(p), found.leaves.get(p))
    ]
    if not paths:
        return Verdict("promoted")
    if isinstance(found.result, OverflowError) and next(noisy_runs(source, 1))[index][1]:
        return Verdict("overflow")
    if expected.is_open:
        return Verdict("open")
    if not (paths := beyond_empty_lists(source, index, found.leaves, paths)):
        return Verdict("open")
    runs = (run[index][0].leaves for run in noisy_runs(source, NOISY_RUNS))
    if path := beyond_noise(expected.leaves, found.leaves, paths, runs):
        return Verdict("wrong", f"{describe(path, expected, found)} (call {index})")
    return Verdict("rounding")


def judge(source, engine, jit=eddy.jit):
    """Run the module twice, once with `f` compiled, and compare after each call."""
    plain, names = load(source), load(source)
    function, is_saved = jit(names["f"], engine=engine), names.get("SAVED", False)
    if is_saved:
        try:
            function = saved_and_loaded(function, next(names["arguments"]()), engine)
        except eddy.TranslationError as error:
            return refusal(error)
    kind, agreed = "same", []
    calls = zip(outcomes(plain, plain["f"]), outcomes(names, function), strict=True)
    for index, (expected, found) in enumerate(calls):
        if is_saved and index and is_against_a_pin(found.result):
            break
        verdict = judge_call(source, index, expected, found)
        if verdict.kind in ("refused", "wrong"):
            return verdict
        if verdict.kind != "same":
            kind = verdict.kind
        agreed.append(found)
        if "state" in names and kind != "same":
            break  # the two sides would go on from unlike states
    return Verdict(kind, "", features(agreed, None if is_saved else function.compilations))
