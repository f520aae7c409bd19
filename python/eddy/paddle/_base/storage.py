"""paddle.save and paddle.load, in Paddle's format. Reading runs no code."""

from __future__ import annotations

import collections
import io
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from eddy import _core
from eddy.errors import FormatError
from eddy.paddle._base import dtypes
from eddy.paddle._base.lod import LoDTensor
from eddy.paddle._base.modes import outside_to_static
from eddy.paddle._base.tensors import Tensor
from eddy.paddle._formats import models, pickles, records
from eddy.paddle._formats.damage import decoding

NAMES = "StructuredToParameterName@@"  # in a state: each tensor's own name, by its key
_SLICES = "UnpackBigParamInfor@@"  # the parts of each tensor that protocol 2 or 3 could not hold
_ZIP = b"PK"


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """Change all that dicts, lists and tuples hold. A name with an array counts as one thing."""
    if isinstance(value, dict):
        cls = collections.OrderedDict if isinstance(value, collections.OrderedDict) else dict
        keys = (key.item() if isinstance(key, np.generic) else key for key in value)
        return cls(zip(keys, (_mapped(change, part) for part in value.values()), strict=True))
    if isinstance(value, (list, tuple)) and not _is_named(value):
        return (list if isinstance(value, list) else tuple)(_mapped(change, v) for v in value)
    return change(value)


def _is_named(value: Any) -> bool:
    """Outside a state, Paddle saves a tensor as its name and its array."""
    return isinstance(value, tuple) and list(map(type, value)) == [str, np.ndarray]


def _leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(found.append, value)
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.name, value.array
    if isinstance(value, np.generic):
        return value.item()
    return np.asarray(value) if isinstance(value, (LoDTensor, np.ndarray)) else value


def _is_state(value: Any) -> bool:
    """A state has tensors, and dicts without any, such as that of a schedule."""
    if not isinstance(value, dict):
        return False
    others = [part for part in value.values() if not isinstance(part, Tensor)]
    are_plain = not any(isinstance(leaf, Tensor) for leaf in _leaves(others))
    return are_plain and all(isinstance(part, dict) for part in others)


@outside_to_static
def save(obj: Any, path: Any, protocol: int = 4) -> None:
    if type(protocol) is not int or not 2 <= protocol <= 4:
        raise ValueError(f"the protocol is 2, 3 or 4, not {protocol!r}")
    if _is_state(obj):
        names = {key: value.name for key, value in obj.items() if isinstance(value, Tensor)}
        obj = {key: value.array if key in names else value for key, value in obj.items()}
        obj[NAMES] = names
    data = pickles.written(_mapped(_plain, obj), protocol)
    if isinstance(path, io.BytesIO):
        path.write(data)
    else:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        _core.write_files({path: data})


def _from_npz(file: io.BytesIO) -> Any:
    """eddy's first releases wrote arrays with a JSON outline."""

    def rebuilt(outline: Any) -> Any:
        match outline:
            case ["tensor", index]:
                return stored[f"arr_{index}"]
            case [kind, *parts]:
                return {"dict": dict, "list": list, "tuple": tuple}[kind](map(rebuilt, parts))
        return outline

    stored = np.load(file)
    return rebuilt(json.loads(stored["outline"].item()))


def _from_pickle(file: io.BytesIO, keep_name_table: bool) -> Any:
    found = pickles.read(file)
    if isinstance(found, dict):
        for key, held in found.pop(_SLICES, {}).items():
            parts = [found.pop(part) for part in held["slices"]]
            found[key] = np.concatenate(parts).reshape(held["OriginShape"])
        for key, name in (found.get if keep_name_table else found.pop)(NAMES, {}).items():
            if isinstance(found[key], np.ndarray):
                found[key] = str(name), found[key]
    return found


def _contents(path: Any, keep_name_table: bool) -> Any:
    is_file = isinstance(path, io.BytesIO) or os.path.isfile(path)
    if not is_file and (files := models.find(path)):
        declared = models.read_model(files.model).declared_weights()
        return {pair[0]: pair for pair in models.read_weights(files.weights, declared).items()}
    file = path if isinstance(path, io.BytesIO) else io.BytesIO(Path(path).read_bytes())
    with decoding(path, "a file of paddle.save"):
        start = file.getvalue()[file.tell() : file.tell() + 4]
        if start.startswith(_ZIP):
            return _from_npz(file)
        if start != records.START:
            return _from_pickle(file, keep_name_table)
        tensor, *others = records.decode(file.read())
        if others:
            raise FormatError("it holds tensors without their names; give their model's prefix")
        return tensor


@outside_to_static
def load(path: Any, return_numpy: bool = False, *, keep_name_table: bool = False) -> Any:
    """Also takes the prefix or the folder of an inference model, and gives its weights by name."""
    found = _contents(path, keep_name_table)
    has_names = any(map(_is_named, _leaves(found)))  # then a bare array was saved as one

    held: set[int] = set()  # a pickle stores a tied weight once

    def handed_out(value: Any) -> Any:
        name, array = value if _is_named(value) else (None, value)
        if return_numpy or not isinstance(array, np.ndarray) or (has_names and name is None):
            return array
        dtypes.to_numpy(array.dtype)
        made = Tensor.holding(array.copy() if id(array) in held else array)
        held.add(id(array))
        made.name = name or made.name
        return made

    return _mapped(handed_out, found)
