"""Has the real Paddle save models, and keeps beside each what Paddle computes from the files.

    python from_paddle.py FOLDER NAME_OR_GROUP...

Paddle 3 writes PIR, and Paddle 2 the legacy format. A model that Paddle itself cannot save or
run gets a file `failure`. So does one that ends the process, which can then be started again.
"""

import copy
import functools
import shutil
import sys
import warnings
from pathlib import Path

sys.path.insert(1, str(Path(__file__).parent.parent))

import call_stacks
import numpy as np
import operations
import paddle
import paddle.nn.functional as F
from flows import FLOWS
from graphs import GRAPHS
from networks import EXPRESSIONS, NETWORKS, VISION
from paddle.static import InputSpec

SHAPES = {"x": [3, 4], "v": [4], "p": [2, 4, 5, 6]}


def sample(shape, dtype, run):
    generator = np.random.default_rng([run, *(size or 0 for size in shape)])
    sizes = [size or (2 + run if at == 0 else 6 - run + at) for at, size in enumerate(shape)]
    if dtype == "int64":
        return generator.integers(0, 7, sizes)
    return generator.normal(size=sizes).astype(dtype)


def keep(prefix, runs):
    """Each run is a list of inputs and one of outputs."""
    kept = {
        f"{role}_{run}_{at}": np.array(each)
        for run, both in enumerate(runs)
        for role, values in zip(("in", "out"), both)
        for at, each in enumerate(values)
    }
    np.savez(prefix.with_name("runs.npz"), **kept)


def keep_runs(prefix, feeds):
    paddle.enable_static()
    executor = paddle.static.Executor()
    with paddle.static.scope_guard(paddle.static.Scope()):
        program, names, fetches = paddle.static.load_inference_model(str(prefix), executor)
        feeds = [{name: feed[name] for name in names} for feed in feeds]
        keep(prefix, [(feed.values(), executor.run(program, feed, fetches)) for feed in feeds])


def save_layer(make, specs, prefix):
    layer = make()
    for name, tensor in layer.state_dict().items():  # biases and statistics start too plain
        if tensor.ndim == 1 and name != "total":
            tensor.set_value(tensor + paddle.rand(tensor.shape) * 0.3)
    layer.eval()
    described = [InputSpec(list(s), dtype, f"input_{at}") for at, (s, dtype) in enumerate(specs)]
    eager, runs = copy.deepcopy(layer), []
    paddle.jit.save(paddle.jit.to_static(layer, described, full_graph=True), str(prefix))
    for run in range(2):
        inputs = [sample(*spec, run) for spec in specs]
        runs.append((inputs, paddle.utils.flatten(eager(*map(paddle.to_tensor, inputs)))))
    keep(prefix, runs)


def save_function(function, prefix):
    specs = [InputSpec(SHAPES[name], "float32", name) for name in "xv"]
    paddle.jit.save(paddle.jit.to_static(function, specs, full_graph=True), str(prefix))
    keep_runs(prefix, [{n: sample(SHAPES[n], "float32", run) for n in "xv"} for run in range(2)])


def save_graph(build, names, prefix):
    paddle.enable_static()
    main, startup, executor = (
        paddle.static.Program(),
        paddle.static.Program(),
        paddle.static.Executor(),
    )
    with paddle.static.program_guard(main, startup):
        inputs = [paddle.static.data(name, SHAPES[name]) for name in names]
        results = [each.clone() for each in paddle.utils.flatten(build(*inputs))]
        results.append(sum(each.max() for each in inputs))  # Paddle saves no unused input
        executor.run(startup)
        paddle.static.save_inference_model(str(prefix), inputs, results, executor, program=main)
    keep_runs(prefix, [{n: sample(SHAPES[n], "float32", run) for n in names} for run in range(2)])


def evaluated(expression, x, v, p):
    n, k = (paddle.to_tensor(np.array(each)) for each in ([3, 1, 0], [2, 0]))
    names = {"paddle": paddle, "F": F, "setitem": paddle.static.setitem}
    return eval(expression, names | {"x": x, "v": v, "p": p, "n": n, "k": k})


def save_states(prefix):
    """What paddle.save makes of a layer, its optimizer, and other things."""
    layer = paddle.nn.Sequential(paddle.nn.Linear(2, 3), paddle.nn.BatchNorm1D(3))
    rate = paddle.optimizer.lr.StepDecay(0.1, 1, 0.5)
    optimizer = paddle.optimizer.Adam(rate, parameters=layer.parameters())
    x = paddle.to_tensor(sample([4, 2], "float32", 0))
    for step in range(3):
        if step == 2:
            paddle.save(layer.state_dict(), f"{prefix}.pdparams")
            paddle.save(optimizer.state_dict(), f"{prefix}.pdopt")
        (layer(x) ** 3).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
    paddle.save(
        {"epoch": 3, "best": np.float32(0.5), "parts": [x, np.arange(3)]}, f"{prefix}.mixed", 2
    )
    paddle.save(x, f"{prefix}.pdtensor", use_binary_format=True)
    np.savez(prefix.with_name("after.npz"), x=x.numpy(), weight=layer[0].weight.numpy())


def savers():
    yield "states", "states", save_states
    for name, (make, specs) in NETWORKS.items():
        if name == "counter" and paddle.__version__ < "3":  # its file does not update the buffer
            continue
        yield "networks", name, functools.partial(save_layer, make, specs)
    for name, (size, settings) in VISION.items():
        make = functools.partial(getattr(paddle.vision.models, name), **settings)
        specs = [([None, 1 if name == "LeNet" else 3, size, size], "float32")]
        yield "vision", name, functools.partial(save_layer, make, specs)
    for name, function in FLOWS.items():
        yield "flows", f"flow_{name}", functools.partial(save_function, function)
    for name, build in GRAPHS.items():
        yield "graphs", f"graph_{name}", functools.partial(save_graph, build, "xv")
    for at, line in enumerate(operations.EXPRESSIONS + EXPRESSIONS):
        if "pos_weight" in line and paddle.__version__ < "3":  # its kernel had another formula
            continue
        build = functools.partial(evaluated, line)
        yield "operations", f"line_{at}", functools.partial(save_graph, build, "xvp")


def main(folder, *chosen):
    for group, name, save in savers():
        place = Path(folder, name)
        if (group in chosen or name in chosen) and not place.exists():
            place.mkdir(parents=True)
            (place / "failure").write_text("the process ended")
            paddle.disable_static()
            paddle.seed(1)
            try:
                with paddle.utils.unique_name.guard():
                    save(place / "model")
            except Exception as error:  # noqa: BLE001
                shutil.rmtree(place)
                place.mkdir()
                (place / "failure").write_text(f"{type(error).__name__}: {error}")
            else:
                (place / "failure").unlink()
                (place / "model.pdiparams.info").unlink(missing_ok=True)
                if (place / "model.pdmodel").exists():
                    call_stacks.remove(place / "model.pdmodel", paddle.base.proto.framework_pb2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
