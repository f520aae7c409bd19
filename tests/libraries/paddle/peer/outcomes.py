"""Runs the programs of this folder with whatever `paddle` is. As a script, it pickles the outcomes.

An outcome is a list of arrays: the results, then the gradients of a weighted sum of them.
"""

import functools
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import paddle
from flows import FLOWS
from graphs import GRAPHS
from models import MODELS
from operations import EXPRESSIONS, function_of


def _inputs():
    generator = np.random.default_rng(5)
    return {"x": generator.normal(size=(3, 4)), "v": generator.normal(size=4)}


def _loss(results):
    floats = [each for each in results if "float" in str(each.dtype)]
    terms = [paddle.sin(each.astype("float32") + at).sum() for at, each in enumerate(floats)]
    return sum(terms, paddle.zeros([]))


def _or_zeros(gradient, model):
    return np.zeros(model.shape, "float32") if gradient is None else np.array(gradient)


def called(function):
    inputs = [paddle.to_tensor(each, "float32", stop_gradient=False) for each in _inputs().values()]
    results = paddle.utils.flatten(function(*inputs))
    _loss(results).backward()
    return [*map(np.array, results), *(_or_zeros(each.grad, each) for each in inputs)]


def converted(function):
    return called(paddle.jit.to_static(function, full_graph=True))


def recorded(build):
    feed = {name: value.astype("float32") for name, value in _inputs().items()}
    main, startup = paddle.static.Program(), paddle.static.Program()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(main, startup):
            inputs = [paddle.static.data(name, list(value.shape)) for name, value in feed.items()]
            for each in inputs:
                each.stop_gradient = False
            results = paddle.utils.flatten(build(*inputs))
            loss = _loss(results) + sum(each.sum() * 0 for each in inputs)
            fetches = [*results, *paddle.static.gradients(loss, inputs)]
        executor = paddle.static.Executor()
        executor.run(startup)
        return executor.run(main, feed=feed, fetch_list=fetches)
    finally:
        paddle.disable_static()


def trained(name, is_static):
    """Return the losses of three steps, and the parameters after them."""
    make_layer, make_optimizer = MODELS[name]
    layer, generator = make_layer(), np.random.default_rng(7)
    for _, parameter in sorted(layer.named_parameters()):
        if not parameter.stop_gradient:
            parameter.set_value(generator.normal(0, 0.5, parameter.shape).astype("float32"))
    forward = paddle.jit.to_static(layer, full_graph=True) if is_static else layer
    optimizer, losses = make_optimizer(layer.parameters()), []
    for step in range(3):
        losses.append(_loss([forward(paddle.to_tensor(_inputs()["x"] - step, "float32"))]) / 10)
        losses[-1].backward()
        optimizer.step()
        optimizer.clear_grad()
        if isinstance(optimizer._learning_rate, paddle.optimizer.lr.LRScheduler):
            optimizer._learning_rate.step()
    return [
        np.array(each) for each in [*losses, *dict(sorted(layer.state_dict().items())).values()]
    ]


def _runs():
    for name, function in FLOWS.items():
        yield ("flow", name, "eager"), functools.partial(called, function)
        yield ("flow", name, "to_static"), functools.partial(converted, function)
    for name, build in GRAPHS.items():
        yield ("graph", name, "static"), functools.partial(recorded, build)
        if name not in ("dense_layers", "cond_of_numbers"):  # which have no eager form
            yield ("graph", name, "eager"), functools.partial(called, build)
    for expression in EXPRESSIONS:
        yield ("ops", expression, "eager"), functools.partial(called, function_of(expression))
        yield ("ops", expression, "static"), functools.partial(recorded, function_of(expression))
    for name in MODELS:
        yield ("model", name, "eager"), functools.partial(trained, name, False)
        yield ("model", name, "to_static"), functools.partial(trained, name, True)


RUNS = dict(_runs())  # by kind, name and mode


def assert_same(found, expected):
    assert [(each.dtype, each.shape) for each in found] == [(e.dtype, e.shape) for e in expected]
    for index, (a, b) in enumerate(zip(found, expected, strict=True)):
        np.testing.assert_allclose(a, b, rtol=2e-4, atol=2e-5, err_msg=f"value {index}")


def keep_outcomes(path):
    """Add to the outcomes in a file. A run that ended an earlier process is not tried again."""
    outcomes = pickle.loads(path.read_bytes()) if path.exists() else {}
    for key in [key for key in RUNS if key not in outcomes]:
        path.write_bytes(pickle.dumps(outcomes | {key: "the process crashed"}))
        try:
            outcomes[key] = RUNS[key]()
        except Exception as error:  # noqa: BLE001
            outcomes[key] = f"{type(error).__name__}: {error}"
    path.write_bytes(pickle.dumps(outcomes))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    keep_outcomes(Path(sys.argv[1]))
