"""Turns Silero VAD's ONNX model into a C program that prints where a WAV file has speech.

python examples/silero/build.py silero_vad.onnx build/silero
build/silero/segments build/silero/vad.weights talk.wav
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import eddy

FLAGS = "-O2 -march=native -fopenmp-simd -fno-math-errno -fno-trapping-math"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path, help="silero_vad.onnx, from the silero-vad wheel")
    parser.add_argument("folder", type=Path, help="where the C files and the program go")
    options = parser.parse_args()
    folder, saved = options.folder, options.folder / "vad.eddy"

    program = eddy.from_onnx(options.model, constants={"sr": 16000})
    folder.mkdir(parents=True, exist_ok=True)
    program.save(saved)
    command = shutil.which("eddy", path=sysconfig.get_path("scripts")) or "eddy"
    shapes = ["--shape", "input=1,576", "--shape", "state=2,1,128"]
    subprocess.run([command, "build", saved, "-o", folder, *shapes], check=True)

    shutil.copy(Path(__file__).with_name("segments.c"), folder)
    sources = sorted(path.name for path in folder.glob("*.c"))
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run(
        [*compiler, *FLAGS.split(), *sources, "-lm", "-o", "segments"], check=True, cwd=folder
    )


if __name__ == "__main__":
    main()
