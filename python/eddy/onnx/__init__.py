"""ONNX, both ways. The `onnx` package is imported only when it is needed.

| Module | Job |
|---|---|
| reading | A model's file and its external data |
| model | A model's inputs and outputs, as a Program |
| graphs | Scopes, nodes and functions |
| operators/ | Each operator, composed from the NumPy spelling; its values, and their folding |
| writing/ | A Program as a model |
"""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Mapping
from typing import Any

from eddy.api.program import Program, exporters


def _require_onnx() -> None:
    if importlib.util.find_spec("onnx") is None:
        raise ImportError("this needs the onnx package: pip install 'eddy-jit[onnx]'")


def from_onnx(
    path_or_model: Any, constants: Mapping[str, Any] | None = None, *, engine: str | None = None
) -> Program:
    """Import an ONNX model, given as a path, as bytes or as a ModelProto.

    The program takes the graph's inputs in order, less those that `constants` pins by name, and
    returns a tuple of its outputs.
    """
    _require_onnx()
    from eddy.onnx.model import import_model

    return import_model(path_or_model, constants or {}, engine)


def _export(program: Program, path: str | os.PathLike[str]) -> None:
    _require_onnx()
    from eddy.onnx.writing.model import write_model

    write_model(program, path)


exporters["onnx"] = _export
