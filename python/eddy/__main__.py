"""`python -m eddy` is the eddy command, for an environment whose scripts are not on the PATH."""

import contextlib
import os
import shutil
import sys
from importlib import metadata


def _command() -> str | None:
    with contextlib.suppress(metadata.PackageNotFoundError):
        for path in metadata.files("eddy-jit") or ():
            if path.name == "eddy" and os.access(installed := str(path.locate()), os.X_OK):
                return installed
    return shutil.which("eddy")


if __name__ == "__main__":
    if (command := _command()) is None:
        sys.exit("eddy: the command was not installed with this package; install eddy-jit again")
    os.execv(command, ["eddy", *sys.argv[1:]])
