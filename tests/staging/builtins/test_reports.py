"""Warnings and logs happen at run time, as in plain Python."""

import logging
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

import eddy

log = logging.getLogger("eddy_tests.reports")
adapter = logging.LoggerAdapter(log, {"trip": -1})


@pytest.fixture(autouse=True)
def on_the_vm(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "vm")


class Slow(UserWarning):
    pass


class Counted(Warning):
    def __str__(self):
        return "counted"


def outcome(function, calls, action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter(action)
        for args in calls:
            try:
                function(*args)
            except Warning as error:
                caught.append(warnings.WarningMessage(error, Warning, "raised", 0))
    return [(w.category, type(w.message), str(w.message), w.filename, w.lineno) for w in caught]


def warns_as_python(function, *calls, engine=None):
    compiled = eddy.jit(function, engine=engine)
    assert outcome(compiled, calls, "always")  # translating empties Python's registries
    for action in ("always", "default", "module", "error", "ignore"):
        assert outcome(compiled, calls, action) == outcome(function, calls, action), action


def helper(x, level):
    if x > 1:
        warnings.warn(f"{x:.1f} is large", Slow, stacklevel=level)


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_warnings(engine):
    def f(x):
        for value in x:
            helper(value, 1)
            if value > 2:
                helper(value, 2)
                helper(value, 3)
                warnings.warn(DeprecationWarning(f"old {value}"), stacklevel=2)
                warnings.warn(Counted(1, 2), stacklevel=1)
        warnings.warn("done", stacklevel=1)

    warns_as_python(f, (np.array([0.0, 2.0, 2.0, 3.0]),), (np.zeros(1),), engine=engine)


def test_catch_warnings():
    def f(x):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Slow)
            helper(x, 1)
            if x > 2:
                warnings.filterwarnings("always", message="3.0")
            with warnings.catch_warnings(action="default", category=Counted):
                for _ in range(3):
                    warnings.warn(Counted(), stacklevel=1)
                    helper(x, 1)
            if x > 4:
                warnings.simplefilter("error")
            helper(x, 1)
        with warnings.catch_warnings(record=True):
            helper(x, 1)
        helper(x, 2)

    before = list(warnings.filters)
    for x in (2.0, 3.0, 5.0):
        warns_as_python(f, (x,))
    assert warnings.filters == before


def test_a_filter_outside_a_block_lasts():
    def f(x):
        helper(x, 1)
        warnings.simplefilter("ignore", Slow)
        helper(x + 1, 1)

    warns_as_python(f, (2.0,), (3.0,))


def test_bad_arguments():
    with pytest.raises(TypeError, match="Warning subclass"):
        eddy.jit(lambda: warnings.warn("a", int, stacklevel=1))()

    def records():
        with warnings.catch_warnings(record=True) as caught:
            return len(caught)

    with pytest.raises(eddy.TranslationError, match="record"):
        eddy.jit(records)()


def note(x):
    log.warning("from %s", x, stacklevel=2)


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_logging(engine, caplog):
    def f(x):
        own = logging.getLogger("eddy_tests").getChild("reports")
        for i in range(len(x)):
            log.debug("step %d of %s: %.2f", i, "x", x[i])
            own.info(f"100% of {x[i]:.1f}", extra={"trip": i})
            if log.isEnabledFor(logging.DEBUG):
                x[i] += 1
        note((x[0], 1))
        adapter.warning("first is %s", x[0])
        log.log(35, "%(a)s", {"a": x.sum()})
        logging.error("all of %s", x)  # noqa: LOG015
        return x.tolist(), log.getEffectiveLevel()

    def records(function):
        caplog.clear()
        result = function(np.arange(2.0))
        return result, [
            (r.name, r.levelno, r.getMessage(), r.pathname, r.lineno, r.funcName)
            + (getattr(r, "trip", None), r.args if r.levelno == logging.DEBUG else None)
            for r in caplog.records
        ]

    compiled = eddy.jit(f, engine=engine)
    for level in (logging.DEBUG, logging.WARNING, logging.INFO)[: 3 if engine == "vm" else 1]:
        with caplog.at_level(level, log.name):
            assert records(compiled) == records(f)


def test_reports_under_a_gradient():
    def loss(x):
        helper(x, 1)
        return x * x

    with pytest.warns(Slow, match="3.0 is large") as caught:
        assert eddy.grad(loss)(3.0) == 6
    assert len(caught) == 1


def test_a_saved_program_writes_to_standard_error(tmp_path, capsys):
    def f(x):
        helper(x, 1)
        log.error("x is %.2f", x)
        log.debug("hidden")
        return x

    program = eddy.jit(f).program(1.0)
    with pytest.warns(Slow):
        program(2.0)
    program.save(tmp_path / "f.eddy")
    program.to_onnx(tmp_path / "f.onnx")
    capsys.readouterr()
    eddy.load(tmp_path / "f.eddy")(2.0)
    name = Path(__file__).name
    expected = [
        f"{name}:{helper.__code__.co_firstlineno + 2}: Slow: 2.0 is large",
        f"{name}:{f.__code__.co_firstlineno + 2}: ERROR: x is 2.00",
    ]
    done = subprocess.run(
        ["eddy", "run", "f.eddy", "2.0"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    for written in (capsys.readouterr().err, done.stderr):
        assert [line.rpartition("/")[2] for line in written.splitlines()] == expected


def test_a_logged_exception(caplog):
    def f(x, i):
        try:
            if i < 0:
                raise LookupError(f"{i} is negative")
            return x[i]
        except LookupError:
            log.exception("no item %d", i)
        try:
            eddy.callback(int, "a")
        except ValueError as error:
            log.warning(f"at {i}", exc_info=error)

    def records(function):
        caplog.clear()
        function(np.ones(1), -1)
        return [(r.getMessage(), r.exc_info[0], str(r.exc_info[1])) for r in caplog.records]

    assert records(eddy.jit(f)) == records(f)


def test_a_warning_that_is_an_error_can_be_caught():
    def f(x):
        try:
            helper(x, 1)
        except Slow:
            return 1
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                helper(x, 1)
            except UserWarning as warning:
                return str(warning)
        return 0

    compiled = eddy.jit(f)
    for action in ("error", "ignore"):
        with warnings.catch_warnings(action=action):
            assert [compiled(0.0), compiled(2.0)] == [f(0.0), f(2.0)]


def test_within_a_recursion():
    def depth(n, level):
        if n < 1:
            warnings.warn("bottom", stacklevel=level)
            return 0
        return 1 + depth(n - 1, level)

    def quiet(n):
        with warnings.catch_warnings(action="ignore"):
            return quiet(n - 1) if n else 0

    warns_as_python(lambda n: depth(n, 1), (9,), (0,))
    with pytest.raises(eddy.TranslationError, match="stacklevel=1"):
        eddy.jit(lambda n: depth(n, 2))(9)
    with pytest.raises(eddy.TranslationError, match="within catch_warnings"):
        eddy.jit(quiet)(9)
