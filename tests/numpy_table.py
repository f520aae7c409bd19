"""Runs lines of NumPy code plain and compiled, on arguments of several dtypes and sizes.

A line is statements separated by `;`, of which the last gives the result. The names of `arguments`
that it uses are its parameters.
"""

import ast
import copy
import functools
import linecache
import random
import warnings
from pathlib import Path

import numpy as np
import pytest

import eddy
from compare import assert_same

FOLDER = Path(__file__).parent / "numpy_tables"
FLAVOURS = ("float64", "float32", "int32", "uint8", "bool", "nan", "empty")


@functools.cache
def arguments(flavour):
    rng = np.random.default_rng(1)
    rows = 0 if flavour == "empty" else 3
    dtype = np.dtype({"nan": float, "empty": float, "complex-nan": complex}.get(flavour, flavour))

    def values(*shape):
        x = 3 * rng.normal(size=shape)
        if flavour.endswith("nan") and x.size:
            x.flat[1::5] = np.resize([np.nan, np.inf, -0.0, -np.inf], x.flat[1::5].shape)
        if dtype.kind == "c":
            x = x + 2j * rng.normal(size=shape)
            if flavour.endswith("nan"):
                x.imag.flat[3::8] = np.resize([np.inf, 0, np.nan], x.flat[3::8].shape)
        return (x > 0 if dtype.kind == "b" else abs(x) if dtype.kind == "u" else x).astype(dtype)

    square = rng.normal(size=(rows, rows))
    skew = 0.5j * (square - square.T) if dtype.kind == "c" else 0
    spd = square @ square.T + 4 * np.eye(rows) + skew
    return {
        "v": values(2 * rows),
        "w": values(2 * rows),
        "m": values(rows, 4),
        "b": values(4, 2),
        "r": values(4),
        "t": values(2, rows, 4),
        "q": values(rows, rows),
        "spd": spd.astype(np.result_type(dtype, np.float32)),
        "s": values(1)[0],
        "z": values(1).reshape(()),
        "i": np.array([2, 0, -1, 2][: rows + bool(rows)], np.int64),
        "mask": np.array([True, False, True][:rows], bool),
        "n": 2,
        "k": -1,
        "h": 0.75,
        "rng": np.random.default_rng(7),
        "rs": np.random.RandomState(7),
        "py": random.Random(7),
    }


def lines(name):
    text = (FOLDER / f"{name}.txt").read_text()
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def every_line():
    return [line for path in sorted(FOLDER.glob("*.txt")) for line in lines(path.stem)]


def defined(parameters, body, **namespace):
    source = f"def f({', '.join(parameters)}):\n{body}"
    filename = f"<{' '.join(source.split())}>"
    linecache.cache[filename] = len(source), None, source.splitlines(True), filename
    namespace |= {"np": np, "random": random, "__name__": __name__}
    exec(compile(source, filename, "exec"), namespace)  # noqa: S102
    return namespace["f"]


def function_of(line, **namespace):
    *statements, last = line.partition("  # ")[0].split("; ")
    body = "".join(f"    {each}\n" for each in (*statements, f"return {last}"))
    names = {node.id for node in ast.walk(ast.parse(f"def f():\n{body}")) if type(node) is ast.Name}
    parameters = [name for name in arguments("float64") if name in names]
    return defined(parameters, body, **namespace), parameters


def _arrays(value):
    if isinstance(value, (tuple, list)):
        return [x for item in value for x in _arrays(item)]
    return [value] if isinstance(value, (np.ndarray, np.generic)) else []


def _aliasing(result, given):
    return [
        (x.flags.writeable, [np.shares_memory(x, argument) for argument in _arrays(given)])
        for x in _arrays(result)
        if isinstance(x, np.ndarray) and x.size
    ]


def _bits(value):
    if isinstance(value, (tuple, list)):
        return list(map(_bits, value))
    return np.array(value).tobytes() if isinstance(value, (float, np.ndarray)) else None


def compare(function, compiled, given, exact=False):
    plain, staged = copy.deepcopy(given), copy.deepcopy(given)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = function(*plain)
    except Exception as error:  # noqa: BLE001
        with pytest.raises(type(error)):
            compiled(*staged)
        return False
    got = compiled(*staged)
    assert_same(got, expected)
    assert not exact or _bits(got) == _bits(expected), "the last bits"
    assert isinstance(got, np.generic) == isinstance(expected, np.generic), "Python's or NumPy's"
    assert_same(staged, plain, "the arguments")
    assert _aliasing(got, staged) == _aliasing(expected, plain), "views and copies"
    return True


def check(line, engine="vm", flavours=FLAVOURS, **namespace):
    """A comment may say `raises`, or `not` and the flavours for which NumPy promises nothing.

    Draws from `rs` and `py` have to be right to the last bit, unless it says `rounds`.
    """
    function, parameters = function_of(line, **namespace)
    remarks = line.partition("  # ")[2].split()
    if set(parameters) <= {"n", "k", "h", "rng", "rs", "py"}:
        flavours = flavours[:1]
    exact = bool({"rs", "py"} & set(parameters)) and "rounds" not in remarks
    compiled, succeeded = eddy.jit(function, engine=engine), False
    for flavour in flavours:
        if flavour not in remarks:
            try:
                succeeded |= compare(
                    function, compiled, [arguments(flavour)[p] for p in parameters], exact
                )
            except BaseException as error:
                error.add_note(f"with {flavour} arguments")
                raise
    assert succeeded != ("raises" in remarks), "NumPy must raise exactly where the line says so"


def scipy_modules():
    """Return the parts of SciPy under the names that the tables use."""
    names = ("special", "linalg", "stats", "spatial.distance")
    return {name.split(".")[-1]: pytest.importorskip(f"scipy.{name}") for name in names}
