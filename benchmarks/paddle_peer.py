"""Times paddle_programs.py under Paddle, eagerly and converted, and under eddy's to_static.

PADDLE_PYTHON names a Python that has the real paddlepaddle; `make bench-paddle` sets one up.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time

import numpy as np


def best_time(call, seconds):
    """Return the result, and the least time of the calls after the first two."""
    result, best = (call(), call())[1], math.inf
    end = time.perf_counter() + seconds
    while best == math.inf or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
    return result.tolist(), best


def measure(modes, seconds):
    import paddle
    from paddle_programs import PROGRAMS

    found = {}
    for function, make_inputs in PROGRAMS.items():
        inputs = [paddle.to_tensor(each) for each in make_inputs(np.random.default_rng(0))]
        forms = {"eager": function, "static": paddle.jit.to_static(function, full_graph=True)}
        found[function.__name__] = {
            mode: best_time(lambda f=forms[mode], given=inputs: f(*given).numpy(), seconds)
            for mode in modes
        }
    return found


def measure_paddle(seconds):
    with tempfile.TemporaryDirectory() as folder:
        report = os.path.join(folder, "times.json")
        command = [
            os.environ["PADDLE_PYTHON"],
            __file__,
            f"--seconds={seconds}",
            "--report",
            report,
        ]
        environment = {**os.environ, "PYTHONPATH": "", "HOME": folder}  # it caches under HOME
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        with open(report) as file:
            return json.load(file)


def compare(seconds):
    import eddy.paddle

    eddy.paddle.install()
    paddles, ratios = measure_paddle(seconds), []
    print(f"{'ms':20}{'Paddle eager':>14}{'Paddle static':>15}{'eddy':>10}{'ratio':>8}")
    for name, found in measure(["static"], seconds).items():
        result, own = found["static"]
        (expected, eager), (_, static) = paddles[name]["eager"], paddles[name]["static"]
        np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-8, err_msg=name)
        ratios.append(min(eager, static) / own)
        print(f"{name:20}{eager * 1e3:14.2f}{static * 1e3:15.2f}{own * 1e3:10.3f}{ratios[-1]:8.1f}")
    print(f"geometric mean of the ratios: {math.prod(ratios) ** (1 / len(ratios)):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each program and mode")
    parser.add_argument("--report", help="measure the installed paddle alone, into this JSON file")
    options = parser.parse_args()
    if options.report:
        with open(options.report, "w") as output:
            json.dump(measure(["eager", "static"], options.seconds), output)
    elif "PADDLE_PYTHON" not in os.environ:
        sys.exit("set PADDLE_PYTHON to a Python that has paddlepaddle, or run `make bench-paddle`")
    else:
        compare(options.seconds)
