"""Times Silero VAD in eddy and in onnxruntime: one thread, a chunk per call, the state carried.

python benchmarks/silero.py silero_vad.onnx...
"""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any

os.environ["EDDY_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import onnxruntime

import eddy

RATE = np.array(16000)
CHUNKS = np.random.default_rng(0).normal(0, 0.1, (50, 1, 576)).astype(np.float32)
Model = Callable[..., Any]


def in_onnxruntime(path: str) -> Model:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda chunk, state, sr: session.run(None, {"input": chunk, "state": state, "sr": sr})


def listen(model: Model) -> tuple[float, np.ndarray]:
    """Return the seconds for each chunk, and the last state."""
    state = np.zeros((2, 1, 128), np.float32)
    start = time.perf_counter()
    for chunk in CHUNKS:
        _, state = model(chunk, state, RATE)
    return (time.perf_counter() - start) / len(CHUNKS), state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", help="silero_vad.onnx, from the silero-vad wheel")
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    print("| Model | eddy, µs | onnxruntime, µs | Speed-up |\n|---|---|---|---|")
    for path in options.models:
        models = eddy.from_onnx(path, engine="native"), in_onnxruntime(path)
        np.testing.assert_allclose(*(listen(model)[1] for model in models), 1e-3, 1e-3)
        rounds = [[listen(model)[0] for model in models] for _ in range(options.rounds)]
        ours, theirs = 1e6 * np.min(rounds, axis=0)
        print(f"| {path} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
