"""paddle.save and paddle.load. A file is a .npz with a JSON outline: reading runs no code."""

from __future__ import annotations

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from eddy import _core
from eddy.errors import FormatError
from eddy.paddle._base.modes import outside_to_static
from eddy.paddle._base.tensors import Tensor


def _outline(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, (Tensor, np.ndarray)):
        arrays.append(np.asarray(value))
        return ["tensor", len(arrays) - 1]
    if isinstance(value, dict):
        return ["dict", *(_outline(pair, arrays) for pair in value.items())]
    if isinstance(value, (list, tuple)):
        return [
            "list" if isinstance(value, list) else "tuple",
            *(_outline(v, arrays) for v in value),
        ]
    if value is None or isinstance(value, (bool, int, float, str, np.generic)):
        return value.item() if isinstance(value, np.generic) else value
    raise TypeError(
        f"a {type(value).__name__} cannot be saved; save tensors, numbers and strings,"
        " or lists, tuples and dicts of them"
    )


@outside_to_static
def save(obj: Any, path: Any, protocol: int = 4) -> None:
    arrays: list[Any] = []
    outline = json.dumps(_outline(obj, arrays))
    contents = io.BytesIO()
    np.savez(contents, *arrays, outline=outline, allow_pickle=False)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    _core.write_files({path: contents.getvalue()})


@outside_to_static
def load(path: Any, return_numpy: bool = False) -> Any:
    def rebuilt(outline: Any) -> Any:
        match outline:
            case ["tensor", index]:
                return (
                    stored[f"arr_{index}"]
                    if return_numpy
                    else Tensor.holding(stored[f"arr_{index}"])
                )
            case [kind, *parts]:
                return {"dict": dict, "list": list, "tuple": tuple}[kind](map(rebuilt, parts))
        return outline

    with open(path, "rb") as file:
        try:
            stored = np.load(file)
            return rebuilt(json.loads(stored["outline"].item()))
        except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile):
            raise FormatError(f"{path} is damaged, or was not written by eddy.paddle") from None
