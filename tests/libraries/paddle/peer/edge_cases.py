"""Small calls at the edges of Paddle's behaviour, and the answers that Paddle gave.

In the files of edges/, a case is statements that end in an expression, and its answer follows
`=>`. As a script, this rewrites the answers in a file with those of whatever `paddle` is. It also
runs on Python 3.7, which Fluid 1.8.5 needs.
"""

import ast
import copy
import math
import pickle
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import paddle

FOLDER = Path(__file__).with_name("edges")
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]\d+)?|inf|nan)")


def cases_in(path):
    """Return the source and the answer of each case."""
    return re.findall(
        r"^((?:.+\n)+?)=> ?(.*)\n", re.sub(r"(?m)^#.*\n", "", path.read_text()), re.MULTILINE
    )


def _shown(value):
    if isinstance(value, dict):
        return _shown(list(value.items()))
    if isinstance(value, (list, tuple)):
        return f"({', '.join(map(_shown, value))})"
    if hasattr(value, "lod"):
        return f"{value.lod() or ''}{_shown(np.array(value))}"
    if hasattr(value, "numpy") or isinstance(value, np.ndarray):
        array = np.array(value.numpy() if hasattr(value, "numpy") else value)
        return f"{array.dtype}{list(array.shape)} {' '.join(map(_shown, array.ravel().tolist()))}"
    return f"{value + 0.0:.5g}" if isinstance(value, (float, np.floating)) else str(value)


def _filled(layer):
    """Give the trained parameters values that differ, whatever their order."""
    for parameter in layer.parameters():
        if not parameter.stop_gradient:
            parameter.set_value(_waves(*parameter.shape) / 2)
    return layer


def _waves(*shape):
    return np.sin(np.arange(1, np.prod(shape) + 1), dtype="float32").reshape(shape)


def _tensor(value, dtype=None):
    array = np.array(value, dtype)
    return array.astype("float32") if dtype is None and array.dtype.kind == "f" else array


def _digest(value):
    if isinstance(value, (list, tuple)):
        return [_digest(each) for each in value]
    return list(value.shape), float(np.sum(value.numpy() * (_waves(*value.shape) + 2)))


def _today():
    def with_gradients(function, *values):
        inputs = [paddle.to_tensor(value, stop_gradient=False) for value in values]
        found = function(*inputs)
        (found * paddle.to_tensor(_waves(*found.shape), found.dtype)).sum().backward()
        return [found, *(each.grad for each in inputs)]

    def stepped(make):
        layer = _filled(paddle.nn.Linear(2, 1))
        optimizer = make(layer.parameters())
        for step in range(3):
            (layer(paddle.to_tensor(_waves(2, 2) + step)) ** 2).sum().backward()
            optimizer.step()
            optimizer.clear_grad()
        return layer.parameters()

    def rates(schedule):
        return [(schedule(), schedule.step())[0] for _ in range(7)]

    def run(*fetches, **feed):
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(paddle.static.default_startup_program())
        feed = {name: _tensor(value) for name, value in feed.items()}
        return [executor.run(feed=feed, fetch_list=list(fetches)) for _ in range(2)]

    def data(name, shape):
        made = paddle.static.data(name, shape)
        made.stop_gradient = False
        return made

    return {
        **{name: getattr(paddle, name) for name in ("nn", "static", "optimizer", "io")},
        "F": paddle.nn.functional,
        "lr": paddle.optimizer.lr,
        "T": paddle.to_tensor,
        "W": lambda *shape: paddle.to_tensor(_waves(*shape)),
        "N": lambda *shape: paddle.arange(math.prod(shape)).reshape(shape),
        "g": with_gradients,
        "digest": _digest,
        "stepped": stepped,
        "rates": rates,
        "run": run,
        "data": data,
    }


def _fluid():
    from paddle import fluid

    def run(*fetches, **feed):
        executor = fluid.Executor(fluid.CPUPlace())
        executor.run(fluid.default_startup_program())
        return executor.run(feed={n: _tensor(v) for n, v in feed.items()}, fetch_list=list(fetches))

    def with_gradients(function, *values):
        feed = {f"x{at}": _tensor(value) for at, value in enumerate(values)}
        inputs = [fluid.data(name, value.shape) for name, value in feed.items()]
        for each in inputs:
            each.stop_gradient = False
        found = function(*inputs)
        loss = fluid.layers.reduce_sum(found * constant(_waves(*found.shape)))
        return run(found, *fluid.gradients(loss, inputs), **feed)

    def constant(value, dtype=None):
        return fluid.layers.assign(_tensor(value, dtype))

    return {
        "fluid": fluid,
        "L": fluid.layers,
        "D": fluid.dygraph,
        "T": constant,
        "V": lambda *given: fluid.dygraph.to_variable(_tensor(*given)),
        "W": lambda *shape: constant(_waves(*shape)),
        "g": with_gradients,
        "run": run,
    }


def _sequences():
    from paddle import fluid

    feed, inputs = {}, []

    def fed(lengths, rows, dtype=None):
        """`rows` are the values, or a shape as a tuple. With no lengths there is no LoD."""
        rows = _waves(*rows) * (1 + len(feed) / 4) if isinstance(rows, tuple) else rows
        rows, name = _tensor(rows, dtype), f"x{len(feed)}"
        feed[name] = fluid.create_lod_tensor(rows, lengths, fluid.CPUPlace()) if lengths else rows
        made = fluid.data(name, [-1, *rows.shape[1:]], rows.dtype.name, len(lengths))
        if rows.dtype.kind == "f":
            made.stop_gradient = False
            inputs.append(made)
        return made

    def run(*fetches):
        executor = fluid.Executor(fluid.CPUPlace())
        executor.run(fluid.default_startup_program())
        for each in fluid.default_main_program().all_parameters():
            held = fluid.global_scope().find_var(each.name).get_tensor()
            held.set(_waves(*each.shape) / 2, fluid.CPUPlace())
        return executor.run(feed=feed, fetch_list=list(fetches), return_numpy=False)

    def with_gradients(*outputs):
        """Add the gradients of the inputs and the parameters that have one."""
        program, layers = fluid.default_main_program(), fluid.layers
        fluid.backward.append_backward(layers.sums([layers.mean(layers.sin(o)) for o in outputs]))
        sources = [*inputs, *sorted(program.all_parameters(), key=lambda each: each.name)]
        names = [s.name + "@GRAD" for s in sources if program.block(0).has_var(s.name + "@GRAD")]
        found = run(*outputs, *names)
        return [*found[: len(outputs)], *map(np.array, found[len(outputs) :])]

    def lods(*fetches):
        return [each.lod() for each in run(*fetches)]

    return {"S": fed, "run": run, "g": with_gradients, "lods": lods, "feed": feed}


def _evaluated(source, names):
    *statements, last = ast.parse(source).body
    module = ast.Module(body=statements, type_ignores=[])
    exec(compile(module, "<case>", "exec"), names)  # noqa: S102
    return _shown(eval(compile(ast.Expression(last.value), "<case>", "eval"), names))


def answer(kind, source):
    """`kind` is the file's name, which gives the spelling and the mode."""
    names = {"paddle": paddle, "np": np, "copy": copy, "pickle": pickle, "inf": np.inf}
    names.update(nan=np.nan, filled=_filled, waves=_waves)
    try:
        if kind.startswith("fluid"):
            names.update(_fluid())
            names.update(_sequences() if kind == "fluid_lod" else {})
            fluid = names["fluid"]
            programs = fluid.program_guard(fluid.Program(), fluid.Program())
            mode = fluid.dygraph.guard() if kind == "fluid_eager" else programs
            with fluid.unique_name.guard(), fluid.scope_guard(fluid.Scope()), mode:
                return _evaluated(source, names)
        names.update(_today())
        if kind != "static":
            return _evaluated(source, names)
        paddle.enable_static()
        try:
            with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
                return _evaluated(source, names)
        finally:
            paddle.disable_static()
    except Exception as error:  # noqa: BLE001
        return f"raises {type(error).__name__}: {error}"


def agree(found, expected):
    """Any two errors agree, and numbers do to four digits."""
    if expected.startswith("raises"):
        return found.startswith("raises")
    numbers = [[float(each) for each in _NUMBER.findall(text)] for text in (found, expected)]
    is_alike = _NUMBER.sub("", found).rstrip() == _NUMBER.sub("", expected).rstrip()
    is_alike = is_alike and len(numbers[0]) == len(numbers[1])
    return is_alike and np.allclose(*numbers, rtol=3e-4, atol=2e-6, equal_nan=True)


def rewrite_answers(path):
    found = (answer(path.stem, source) for source, _ in cases_in(path))
    answers = ("raises" if each.startswith("raises") else each.rstrip() for each in found)
    path.write_text(re.sub(r"(?m)^=>.*", lambda _: f"=> {next(answers)}", path.read_text()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:]:
        rewrite_answers(Path(name))
