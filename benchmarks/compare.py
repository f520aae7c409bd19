"""Time the workloads under each engine, side by side, and check every result against NumPy.

    python compare.py [--engines numpy,eddy,vm,numba,jax,jax-fused,torchscript,c]
                      [--grad] [--more | --folder D] [--json F] [names]

Each engine runs each workload in a process of its own, so that thread pools do not disturb one
another. A time is the least of repeated calls over several rounds, with the engines interleaved.
`first` is the first call, with an empty compile cache; for eddy, `warm` is that of another process
with the same cache. Results are checked on two sets of inputs.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
PEER_FILES = {
    "numba": "with_numba",
    "jax": "with_jax",
    "jax-fused": "with_jax",
    "torchscript": "with_torchscript",
    "c": "by_hand",
}
# Lets XLA compile a whole while loop as one kernel, which by default it does only for tiny ones.
FUSE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def prepare(engine, folder, name, workload, grad):
    """Return the function to time and the conversion of one argument, which is not timed."""
    if engine == "numpy":
        return workload.run, lambda a: a
    if engine in ("eddy", "vm"):
        import eddy

        function = eddy.grad(workload.loss) if grad else workload.run
        return eddy.jit(function, engine="vm" if engine == "vm" else "native"), lambda a: a
    if engine == "numba" and folder.name == "more":  # written so that Numba takes them as they are
        import numba

        return numba.njit(workload.run), lambda a: a
    peers = folder / "peers" if (folder / "peers").is_dir() else HERE / "peers"
    peer = load(peers / f"{PEER_FILES[engine]}.py")
    function = getattr(peer, f"{name}_grad" if grad else name)
    if engine.startswith("jax"):
        import jax

        return lambda *args: jax.block_until_ready(function(*args)), on_arrays(jax.device_put)
    if engine == "torchscript":
        import torch

        return function, on_arrays(torch.from_numpy)
    return function, lambda a: a


def on_arrays(convert):
    return lambda a: convert(a) if isinstance(a, np.ndarray) else a


def matches(got, want):
    if isinstance(want, tuple):
        return len(got) == len(want) and all(map(matches, got, want))
    got, want = np.asarray(got), np.asarray(want)
    if got.shape != want.shape:
        return False
    if want.dtype.kind != "f":
        return bool((got == want).all())
    tolerance = 1e-3 if want.dtype == np.float32 else 1e-6
    return bool(np.abs(got - want).max(initial=0) <= tolerance * np.abs(want).max(initial=0))


def gradient_matches(got, loss, args):
    """Compare the slope along the gradient with a central difference in float64."""
    wide = [a.astype(np.float64) if isinstance(a, np.ndarray) else a for a in args]
    got = np.asarray(got, np.float64)
    slope = np.linalg.norm(got)
    step = 1e-6 * got / slope
    rise = loss(wide[0] + step, *wide[1:]) - loss(wide[0] - step, *wide[1:])
    return bool(abs(rise / 2e-6 - slope) <= 1e-2 * slope)


def measure(engine, folder, name, grad):
    workload = load(folder / f"{name}.py")
    function, convert = prepare(engine, folder, name, workload, grad)

    def call_on(seed):
        return partial(function, *map(convert, workload.inputs(np.random.default_rng(seed))))

    def is_right(seed):
        got, args = call_on(seed)(), workload.inputs(np.random.default_rng(seed))
        if grad:
            return gradient_matches(got, workload.loss, args)
        return matches(got, workload.run(*args))

    call, times = call_on(0), []
    while len(times) < 5 or sum(times[1:]) < 0.3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return {"first": times[0], "best": min(times[1:]), "right": is_right(0) and is_right(1)}


def measure_apart(engine, folder, name, grad):
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    if engine == "jax-fused":
        env["XLA_FLAGS"] = FUSE_LOOPS
    command = [sys.executable, __file__, "--one", engine, "--folder", folder, name]
    results = []
    with tempfile.TemporaryDirectory() as env["EDDY_CACHE_DIR"]:
        for _ in range(2 if engine == "eddy" else 1):
            done = subprocess.run(
                command + ["--grad"] * grad, env=env, capture_output=True, text=True, check=False
            )
            if done.returncode:
                reason = (done.stderr.strip().splitlines() or [f"exit {done.returncode}"])[-1]
                print(f"{engine} {name}: {reason}", file=sys.stderr)
                return None
            results.append(json.loads(done.stdout.splitlines()[-1]))
    return {**results[0], "warm": results[-1]["first"]}


def compare(engines, folder, names, grad, rounds):
    table = {}
    for name in names:
        tries = [{e: measure_apart(e, folder, name, grad) for e in engines} for _ in range(rounds)]
        table[name] = {e: combine([row[e] for row in tries]) for e in engines}
        print(f"{name:12}" + "".join(cell(table[name][e]) for e in engines), flush=True)
    return table


def combine(results):
    if None in results:
        return None
    return {key: min(result[key] for result in results) for key in results[0]}


def cell(result):
    if result is None:
        return f"{'fails':>20}"
    if not result["right"]:
        return f"{'WRONG':>20}"
    return f"{result['best'] * 1e3:12.3f} ({result['first']:5.2f})"


def summarise(table):
    """Print the ratios that the engines which ran allow."""

    def times(engines, key="best"):
        found = [
            [row[e][key] for e in engines if row.get(e) and row[e]["right"]]
            for row in table.values()
        ]
        return np.array([min(each, default=np.nan) for each in found])

    def geometric_mean(ratios):
        return np.exp(np.log(ratios).mean())

    eddy, jax = times(["eddy"]), ["jax", "jax-fused"]
    over_peers = times(["numpy", "numba", "torchscript", *jax]) / eddy
    first_of_jax = np.median(times(["jax"], "first"))
    for label, ratio in {
        "Speed over the best peer, geometric mean": geometric_mean(over_peers),
        "Speed over the best peer, at worst": over_peers.min(),
        "Speed over NumPy, geometric mean": geometric_mean(times(["numpy"]) / eddy),
        "Speed over NumPy, at worst": (times(["numpy"]) / eddy).min(),
        "Speed over Numba, geometric mean": geometric_mean(times(["numba"]) / eddy),
        "Speed over the best JAX, geometric mean": geometric_mean(times(jax) / eddy),
        "Time over hand-written C, geometric mean": geometric_mean(eddy / times(["c"])),
        "First call over JAX's, medians": np.median(times(["eddy"], "first")) / first_of_jax,
        "Warm first call over JAX's, medians": np.median(times(["eddy"], "warm")) / first_of_jax,
        "The VM's speed over NumPy's": geometric_mean(times(["numpy"]) / times(["vm"])),
    }.items():
        if not np.isnan(ratio):
            print(f"{label:44}{ratio:8.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--engines")
    parser.add_argument("--folder", type=Path, default=HERE / "workloads")
    parser.add_argument("--more", dest="folder", action="store_const", const=HERE / "more")
    parser.add_argument("--grad", action="store_true", help="time the gradient of `loss`")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--json", type=Path, help="also write the table here")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(measure(options.one, options.folder, options.names[0], options.grad)))
        return
    files = sorted(options.folder.glob("*.py"))
    names = options.names or [
        path.stem for path in files if not options.grad or hasattr(load(path), "loss")
    ]
    usual = "numpy,eddy,vm,numba" + ",jax,jax-fused,c" * (options.folder.name != "more")
    engines = (options.engines or ("eddy,jax,jax-fused" if options.grad else usual)).split(",")
    print(f"{'':12}" + "".join(f"{engine:>20}" for engine in engines) + "    ms (first call, s)")
    table = compare(engines, options.folder, names, options.grad, options.rounds)
    summarise(table)
    if options.json:
        options.json.write_text(json.dumps(table, indent=1))


if __name__ == "__main__":
    main()
