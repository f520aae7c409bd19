"""A legacy model records the Python stack of each operator, with the paths of its machine."""

from pathlib import Path


def remove(path, messages):
    program = messages.ProgramDesc.FromString(Path(path).read_bytes())
    for operator in (each for block in program.blocks for each in block.ops):
        for attribute in operator.attrs:
            if attribute.name == "op_callstack":
                del attribute.strings[:]
    Path(path).write_bytes(program.SerializeToString())
