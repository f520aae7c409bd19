"""Times each workload as standalone C against the native engine, on one thread."""

import argparse
import ctypes
import functools
import os
import runpy
import shlex
import shutil
import statistics
import subprocess
import sysconfig
import tempfile
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import eddy

FOLDER = Path(__file__).with_name("workloads")
FLAGS = "-O2 -march=native -fopenmp-simd -fno-math-errno -fno-trapping-math"
EDDY = shutil.which("eddy", path=sysconfig.get_path("scripts")) or "eddy"


def shipped(program: eddy.Program, arguments: Sequence[Any], flags: str) -> Callable[[], None]:
    """Return a call of the built program. With every shape bound, it takes bare pointers."""
    shapes = [
        f"--shape={i}={','.join(map(str, argument.shape))}"
        for i, argument in enumerate(arguments)
        if isinstance(argument, np.ndarray)
    ]
    with tempfile.TemporaryDirectory() as folder:
        program.save(Path(folder, "p.eddy"))
        subprocess.run([EDDY, "build", "p.eddy", "-o", ".", *shapes], cwd=folder, check=True)
        Path(folder, "once.c").write_text(_caller(arguments))
        compiler = [*shlex.split(os.environ.get("CC", "cc")), "-shared", "-fPIC", "-o", "p.so"]
        options = ["-fno-semantic-interposition", *shlex.split(flags), "-lm"]
        subprocess.run([*compiler, *Path(folder).glob("*.c"), *options], cwd=folder, check=True)
        library = ctypes.CDLL(str(Path(folder, "p.so")))
    arrays = [np.array(argument, order="C") for argument in arguments]
    pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))

    def call() -> None:
        if library.once(pointers):
            raise RuntimeError(f"the built program failed on {arrays}")

    return call


def _caller(arguments: Sequence[Any]) -> str:
    casts = {int: "*(int64_t *)", float: "*(double *)", np.ndarray: ""}
    passed = "".join(f"{casts[type(each)]}in[{i}], " for i, each in enumerate(arguments))
    return f"""#include "p.h"
int once(void **in) {{
  static p_program *program;
  p_outputs out;
  if (!program && p_program_create(NULL, &program)) return 1;
  if (p_program_run(program, {passed}NULL, &out)) return 1;
  p_results_free(out.memory);
  return 0;
}}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(p.stem for p in FOLDER.glob("*.py")))
    parser.add_argument("--flags", default=FLAGS)
    parser.add_argument("--repeat", type=int, default=20)
    options = parser.parse_args()
    os.environ["EDDY_NUM_THREADS"] = "1"
    ratios = []
    print(f"{'workload':10} {'native ms':>10} {'shipped ms':>10} {'ratio':>6}")
    for name in options.names:
        workload = runpy.run_path(str(FOLDER / f"{name}.py"))
        arguments = workload["inputs"](np.random.default_rng(0))
        compiled = eddy.jit(workload["run"], engine="native")
        calls = [
            functools.partial(compiled, *arguments),
            shipped(compiled.program(*arguments), arguments, options.flags),
        ]
        rounds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(options.repeat)]
        native, built = np.min(rounds, axis=0)
        ratios.append(built / native)
        print(f"{name:10} {native * 1e3:10.3f} {built * 1e3:10.3f} {ratios[-1]:6.2f}", flush=True)
    print(f"{'geometric mean':32} {statistics.geometric_mean(ratios):6.2f}")


if __name__ == "__main__":
    main()
