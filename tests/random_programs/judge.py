"""Compares a compiled function with plain Python, allowing only the documented differences."""

import ast
import contextlib
import hashlib
import io
import linecache
import warnings
from typing import NamedTuple

import numpy as np

import eddy


class Verdict(NamedTuple):
    kind: str  # same, rounding, refused or wrong
    detail: str = ""


def load(source):
    """Run a module's source so that `inspect` can find it, and give its names."""
    filename = f"<program {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    names = {"__name__": "program"}
    exec(compile(source, filename, "exec"), names)  # noqa: S102
    return names


class Watcher(ast.NodeTransformer):
    """Sees every value that plain Python computes, to tell which differences are allowed."""

    def __init__(self, source, index):
        self.rounded = self.overflowed = False
        names = {"watch": self.watch}
        tree = ast.parse(source)
        self.visit(next(node for node in tree.body if getattr(node, "name", "") == "f"))
        exec(compile(ast.fix_missing_locations(tree), "<watched>", "exec"), names)  # noqa: S102
        outcome(names["f"], list(names["arguments"]())[index])

    def visit(self, node):
        node = self.generic_visit(node)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        if isinstance(node, (ast.BinOp, ast.Call)) or is_read:
            return ast.Call(ast.Name("watch", ast.Load()), [node], [])
        return node

    def watch(self, value):
        if type(value) is int:
            self.overflowed |= not -(2**63) <= value < 2**63
        elif (
            isinstance(value, (float, np.floating, np.ndarray))
            and np.asarray(value).dtype.kind == "f"
        ):
            # Short fixed-point numbers add up exactly, in any order.
            half = np.finfo(np.asarray(value).dtype).nmant // 2
            scaled = np.ldexp(np.asarray(value, np.float64), half - 4)
            self.rounded |= not np.all((scaled == np.rint(scaled)) & (abs(scaled) < 4.0**half))
        return value


class Outcome(NamedTuple):
    result: object  # or the exception
    arguments: tuple
    printed: str


def outcome(function, arguments):
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()) as output:
        warnings.filterwarnings("ignore", ".* encountered in ")
        try:
            result = function(*arguments)
        except Exception as error:  # noqa: BLE001
            result = error
    return Outcome(result, arguments, output.getvalue())


def public_class(value):
    """NumPy raises private subclasses of TypeError."""
    return next(cls for cls in type(value).__mro__ if "._" not in cls.__module__)


def difference(expected, found, tolerance, where):
    """Describe the first difference, if there is one. The cause comes before the colon."""
    if isinstance(expected, Exception) or isinstance(found, Exception):
        same = public_class(expected) is public_class(found)
        names = [
            type(e).__name__ if isinstance(e, Exception) else "a result" for e in (found, expected)
        ]
        return None if same else f"{names[0]} instead of {names[1]}: {found!r}, {expected!r}"
    if where.endswith("['a0']") and type(expected) in (int, float) and np.isscalar(found):
        expected = type(found)(expected)  # it took the promoted type where paths joined
    if type(expected) is not type(found):
        return f"type: {where} is {found!r}, not {expected!r}"
    if isinstance(expected, (dict, list, tuple)):
        keys = list(expected) if isinstance(expected, dict) else range(len(expected))
        if len(expected) != len(found):
            return f"length: {where} is {found!r}, not {expected!r}"
        parts = (difference(expected[k], found[k], tolerance, f"{where}[{k!r}]") for k in keys)
        return next(filter(None, parts), None)
    a, b = np.asarray(expected), np.asarray(found)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return f"dtype or shape: {where} is {found!r}, not {expected!r}"
    if a.dtype.kind == "f":
        same = np.allclose(a, b, tolerance, tolerance, equal_nan=True)
    else:
        same = np.array_equal(a, b)
    return None if same else f"value: {where} is {found!r}, not {expected!r}"


def sharing(outcome):
    """Which of the arrays among the results and the arguments share memory."""
    result, arguments, _ = outcome
    values = [*(result.values() if isinstance(result, dict) else []), *arguments]
    arrays = [value for value in values if isinstance(value, np.ndarray)]
    return [[bool(np.shares_memory(a, b)) for b in arrays[:i]] for i, a in enumerate(arrays)]


def compare(expected, found, tolerance):
    return (
        difference(expected.result, found.result, tolerance, "result")
        or difference(expected.arguments, found.arguments, tolerance, "arguments")
        or difference(expected.printed, found.printed, 0, "output")
        or difference(sharing(expected), sharing(found), 0, "sharing")
    )


def is_sensitive(names, index, expected):
    """Whether a change of the size of float32's rounding in the arguments changes the outcome."""
    for factor in (1 + 2e-7, 1 - 2e-7):
        arguments = list(names["arguments"]())[index]
        for value in arguments:
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                value *= factor
        if compare(expected, outcome(names["f"], arguments), 1e-4):
            return True
    return False


def judge(source, engine):
    """Call one compiled `f` on each tuple of arguments. Exact programs must agree exactly."""
    names = load(source)
    function = eddy.jit(names["f"], engine=engine)
    verdict = Verdict("same")
    for index, (theirs, ours) in enumerate(
        zip(names["arguments"](), names["arguments"](), strict=True)
    ):
        expected, found = outcome(names["f"], theirs), outcome(function, ours)
        if isinstance(found.result, eddy.TranslationError):
            return Verdict("refused" if found.result.lineno else "wrong", str(found.result))
        if not compare(expected, found, 0):
            continue
        seen = Watcher(source, index)
        if seen.overflowed and isinstance(found.result, OverflowError):
            continue
        detail = compare(expected, found, 1e-4 if seen.rounded else 0)
        if detail and not (seen.rounded and is_sensitive(names, index, expected)):
            return Verdict("wrong", f"{detail} (arguments {index})")
        if detail:
            verdict = Verdict("rounding", detail)
    return verdict
