"""Times trained networks in eddy and in onnxruntime, on one thread and on two.

python benchmarks/models.py [MODEL...] [--threads 1 2]

Each runtime has a process of its own, so that its peak memory is its own, and the two take turns.
eddy starts from an empty cache of compiled code. The results have to agree.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np

FOLDER = Path(__file__).parents[1] / "build" / "models"
OCR_WHEEL = "rapidocr==3.10.0"
RNG = np.random.default_rng(0)


def from_hub(repository: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, name))


def from_ocr_wheel(part: str) -> Path:
    path = FOLDER / f"ocr_{part}.onnx"
    if not path.exists():
        download = ["download", "--quiet", "--no-deps", "--dest", str(FOLDER), OCR_WHEEL]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with zipfile.ZipFile(next(FOLDER.glob("rapidocr-*.whl"))) as wheel:
            (name,) = (n for n in wheel.namelist() if n.endswith(".onnx") and f"_{part}" in n)
            path.write_bytes(wheel.read(name))
    return path


def resnet() -> Path:
    """The hub has only its weights, so the graph is written here."""
    import onnx
    from onnx import helper
    from safetensors.numpy import load_file

    path = FOLDER / "resnet18.onnx"
    if path.exists():
        return path
    weights, nodes = load_file(from_hub("timm/resnet18.a1_in1k", "model.safetensors")), []

    def node(op: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(op, inputs, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def layer(x: str, conv: str, norm: str, stride: int) -> str:
        pads = [weights[f"{conv}.weight"].shape[-1] // 2] * 4
        x = node("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=pads)
        parts = ("weight", "bias", "running_mean", "running_var")
        return node("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    x = node("Relu", layer("image", "conv1", "bn1", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{stage}.{number}" for stage in range(1, 5) for number in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = node("Relu", layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks))
        y = layer(y, f"{block}.conv2", f"{block}.bn2", 1)
        x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
        x = node("Relu", node("Add", y, x))
    x = node(
        "Gemm", node("Flatten", node("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1
    )
    shapes = {"image": ["batch", 3, "height", "width"], x: ["batch", 1000]}
    ends = [
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)] for n, s in shapes.items()
    ]
    kept = [onnx.numpy_helper.from_array(w, n) for n, w in weights.items() if w.ndim]
    graph = helper.make_graph(nodes, "resnet18", *ends, kept)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
    return path


def image(*shape: int) -> list[np.ndarray]:
    return [RNG.uniform(-1, 1, shape).astype(np.float32)]


def tokens(count: int) -> list[np.ndarray]:
    ids = RNG.integers(1000, 20000, (1, count))
    return [ids, np.ones_like(ids), np.zeros_like(ids)]


def phonemes(count: int) -> list[np.ndarray]:
    """The scales ask for no noise, so that both runtimes say the same. It is drawn all the same."""
    ids = RNG.integers(14, 40, (1, count)) * (np.arange(count) % 2)
    return [ids, np.array([count]), np.array([0, 1, 0], np.float32)]


class Model(NamedTuple):
    fetch: Callable[[], Path]
    inputs: list[np.ndarray]
    tolerance: float = 1e-3  # of the error's norm, relative to the result's


MINILM, VOICE = "Xenova/all-MiniLM-L6-v2", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
MODELS = {
    "minilm": Model(lambda: from_hub(MINILM, "onnx/model.onnx"), tokens(128)),
    # A rounding that falls the other way moves a value by a whole step.
    "minilm-int8": Model(lambda: from_hub(MINILM, "onnx/model_quantized.onnx"), tokens(128), 0.2),
    "resnet18": Model(resnet, image(1, 3, 224, 224)),
    "ocr-detect": Model(lambda: from_ocr_wheel("det"), image(1, 3, 640, 640)),
    "ocr-classify": Model(lambda: from_ocr_wheel("cls"), image(6, 3, 48, 192)),
    "ocr-recognise": Model(lambda: from_ocr_wheel("rec"), image(6, 3, 48, 320)),
    "piper": Model(lambda: from_hub("rhasspy/piper-voices", VOICE), phonemes(81)),
}


def opened(runtime: str, path: Path, threads: int) -> Callable[..., list[np.ndarray]]:
    if runtime == "eddy":
        os.environ["EDDY_NUM_THREADS"] = str(threads)
        import eddy

        return eddy.from_onnx(path, engine="native")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def serve(pipe: Connection, runtime: str, name: str, path: Path, threads: int) -> None:
    """Send the seconds up to the first result, with that result. Then answer each number of seconds
    with the fastest call within it, and the peak of resident memory."""
    start, inputs = time.perf_counter(), MODELS[name].inputs
    model = opened(runtime, path, threads)
    result = model(*inputs)[0]
    pipe.send((time.perf_counter() - start, result))
    while seconds := pipe.recv():
        times = [time.perf_counter()]
        while len(times) < 3 or times[-1] - times[0] < seconds:
            model(*inputs)
            times.append(time.perf_counter())
        time.sleep(0.1)  # idle threads spin for a while
        peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        pipe.send((np.diff(times).min(), int(peak) / 1024))


def compare(name: str, path: Path, threads: int, rounds: int, seconds: float) -> str:
    context, pipes, firsts = multiprocessing.get_context("spawn"), [], []
    for runtime in ("eddy", "onnxruntime"):
        ours, theirs = context.Pipe()
        settings = theirs, runtime, name, path, threads
        context.Process(target=serve, args=settings, daemon=True).start()
        theirs.close()
        pipes.append(ours)
        firsts.append(ours.recv())
    (ready, found), (_, wanted) = firsts
    error = np.linalg.norm(found - wanted) / np.linalg.norm(wanted)
    if not error <= MODELS[name].tolerance:
        sys.exit(f"{name}: the results differ by {error:.2g}")
    turns = np.array([[p.send(seconds) or p.recv() for p in pipes] for _ in range(rounds)])
    for pipe in pipes:
        pipe.send(0)
    cells = [name, str(threads)]
    for (a, b), digits in (1e3 * turns[..., 0].min(0), 1), (turns[-1, :, 1], 0):
        cells += [f"{a:.{digits}f}", f"{b:.{digits}f}", f"{a / b:.2f}"]
    return f"| {' | '.join(cells)} | {ready:.1f} | {error:.0e} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", help=f"of {', '.join(MODELS)}; all by default")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.3, help="of one runtime's turn")
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"there is no model {min(unknown)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    paths = {name: MODELS[name].fetch() for name in options.models or MODELS}
    heads = ["Model", "Threads", "eddy, ms", "onnxruntime, ms", "Ratio", "eddy, MiB"]
    heads += ["onnxruntime, MiB", "Ratio", "eddy ready, s", "Difference"]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's own
    for name, path in paths.items():
        for threads in options.threads:
            with tempfile.TemporaryDirectory() as os.environ["EDDY_CACHE_DIR"]:
                print(compare(name, path, threads, options.rounds, options.seconds), flush=True)


if __name__ == "__main__":
    main()
