"""`eddy.from_paddle`. The Paddle spelling is large, so it is imported only when this is called."""

from __future__ import annotations

import os

from eddy.api.program import Program


def from_paddle(path: str | os.PathLike[str], *, engine: str | None = None) -> Program:
    """Import an inference model of Paddle's, given the common prefix of its files, or their folder.

    The program takes the model's inputs in order, and returns a tuple of its outputs.
    """
    from eddy.paddle._files.loading import load_program

    return load_program(path, engine)
