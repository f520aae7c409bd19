"""Writes src/runtime/ziggurat_tables.h from the numbers in the installed NumPy.

The layers of a ziggurat follow from its density, but their last bits depend on how they were
once rounded, and those bits reach every draw. Needs binutils, on Linux.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

ARCHIVE = Path(np.__file__).parent / "random/lib/libnpyrandom.a"
OUTPUT = Path(__file__).parents[1] / "src/runtime/ziggurat_tables.h"
LAYERS = 256
HEAD = """\
/* The layers of the ziggurats that NumPy draws from. Written by tools/ziggurat_tables.py.

   A random integer times its layer's `width` is a candidate. It is accepted at once if the integer
   is below `inner`; `height` is the density at the layer's edge. */
#ifndef EDDY_RUNTIME_ZIGGURAT_TABLES_H
#define EDDY_RUNTIME_ZIGGURAT_TABLES_H

#include <stdint.h>

typedef struct {
  uint64_t inner;
  double width, height;
} eddy_layer_f64;

typedef struct {
  uint32_t inner;
  float width, height;
} eddy_layer_f32;

// clang-format off
"""


def run(folder: str, *command: str) -> str:
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def read_constants() -> dict[str, bytes]:
    """The read-only data of NumPy's distributions, from each symbol on."""
    with tempfile.TemporaryDirectory() as folder:
        run(folder, "ar", "x", str(ARCHIVE))
        member = next(Path(folder).glob("*_distributions.c.o")).name
        run(folder, "objcopy", "-O", "binary", "--only-section=.rodata", member, "data")
        data = Path(folder, "data").read_bytes()
        symbols = [line.split() for line in run(folder, "nm", member).splitlines()]
    return {fields[2]: data[int(fields[0], 16) :] for fields in symbols if fields[1] == "r"}


def table(constants: dict[str, bytes], name: str, letter: str, c_type: str) -> str:
    size, ending = (8, "") if c_type == "double" else (4, "F")
    inner, width, height = (
        np.frombuffer(constants[f"{column}{letter}_{c_type}"], f"{kind}{size}", LAYERS)
        for column, kind in ("ku", "wf", "ff")
    )
    rows = [
        f"{{{k}, {w!s}{ending}, {f!s}{ending}}},"
        for k, w, f in zip(inner, width, height, strict=True)
    ]
    across = 1 if size == 8 else 2
    lines = "".join(f"  {' '.join(rows[i : i + across])}\n" for i in range(0, LAYERS, across))
    suffix = f"f{8 * size}"
    return f"static const eddy_layer_{suffix} eddy_{name}_{suffix}[{LAYERS}] = {{\n{lines}}};\n"


def main() -> None:
    constants = read_constants()
    tables = [
        table(constants, name, letter, c_type)
        for name, letter in (("normal_layers", "i"), ("exponential_layers", "e"))
        for c_type in ("double", "float")
    ]
    OUTPUT.write_text(HEAD + "\n".join(tables) + "// clang-format on\n\n#endif\n")


if __name__ == "__main__":
    main()
