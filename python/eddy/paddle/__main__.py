"""Runs a script or a module in which `import paddle` means eddy.paddle."""

import os
import runpy
import sys

from eddy.paddle import install

_USAGE = "usage: python -m eddy.paddle (SCRIPT | -m MODULE) [ARGUMENT ...]"


def main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return
    if arguments in ([], ["-m"]):
        sys.exit(_USAGE)
    install()
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    elif not os.path.exists(arguments[0]):
        sys.exit(f"eddy.paddle: there is no file {arguments[0]}")
    else:
        sys.argv = arguments
        # As `python SCRIPT` does, in place of the working directory that -m has put there.
        sys.path[: 0 if sys.flags.safe_path else 1] = [
            os.path.dirname(os.path.abspath(arguments[0]))
        ]
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    main(sys.argv[1:])
