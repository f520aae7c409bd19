"""Builds programs with `eddy build` and a C compiler."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import eddy
from command import EDDY, output

MOST_BYTES = 300_000
STRICT = ("-Wall", "-Wextra", "-Werror")


def build(program, folder, *options):
    """`program` is a Program or the path of one."""
    if isinstance(program, eddy.Program):
        program.save(path := folder.with_suffix(".eddy"))
        program = path
    output(EDDY, "build", program, "-o", folder, *options)
    return folder


@functools.cache
def _objects():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder), {}


def objects_of(folder, compiler=("cc", "-O0")):
    """Compile each file, but for those of the runtime that were compiled before."""
    store, known = _objects()
    for source in sorted(folder.glob("*.c")):
        key = compiler, *(path.read_text() for path in sorted(folder.glob(f"{source.stem}.[ch]")))
        if key not in known:
            target = store / f"{len(known)}.o"
            output(*compiler, *STRICT, "-c", source.name, "-o", target, cwd=folder)
            known[key] = target
        yield known[key]


def binary(program, folder, *options, compiler=("cc", "-O0"), libraries=()):
    build(program, folder, "--name", "p", "--main", *options)
    output(*compiler, *objects_of(folder, compiler), *libraries, "-lm", "-o", folder / "p")
    return folder / "p"
