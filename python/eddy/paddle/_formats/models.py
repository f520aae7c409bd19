"""Finds the files of an inference model, and reads its graph and weights."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from eddy.errors import FormatError
from eddy.paddle._formats import legacy, pir, records, schema
from eddy.paddle._formats.damage import decoding
from eddy.paddle._formats.graphs import Declared, Model
from eddy.paddle._formats.records import NDArray

PathLike = str | os.PathLike[str]

SUFFIXES = (".json", ".pdmodel")  # of a model, in the order of preference
_FLUID_MODELS = ("__model__", "model")
_FLUID_WEIGHTS = ("__params__", "params", "__variables__")


class Files(NamedTuple):
    model: Path
    weights: Path  # one file, or a folder with a file for each


def beside(model: Path) -> Files:
    """Return a model with the weights that usually go with it."""
    if model.suffix in SUFFIXES:
        return Files(model, model.with_suffix(".pdiparams"))
    combined = (model.with_name(name) for name in _FLUID_WEIGHTS)
    return Files(model, next(filter(Path.is_file, combined), model.parent))


def _is_pir(path: Path) -> bool:
    """A folder may hold settings as JSON too."""
    with open(path, "rb") as file:
        return path.with_suffix(".pdiparams").exists() or b'"base_code"' in file.read(64)


def _models_in(folder: Path) -> list[Path]:
    paths = [*folder.glob("*.pdmodel"), *filter(_is_pir, folder.glob("*.json"))]
    found = {path.stem: path for path in paths}
    shown = [path for stem, path in sorted(found.items()) if not stem.startswith("._")]
    return shown or [folder / name for name in _FLUID_MODELS if (folder / name).is_file()][:1]


def find(path: PathLike) -> Files | None:
    """Take the common prefix of a model's files, one of them, or their folder."""
    prefix = os.fspath(path).removesuffix(".pdiparams")
    for model in (Path(prefix + suffix) for suffix in (*SUFFIXES, "")):
        if model.is_file():
            return beside(model)
    found = _models_in(Path(path)) if Path(path).is_dir() else []
    return beside(only_one(path, found)) if found else None


def only_one(folder: PathLike, found: list[Path]) -> Path:
    if len(found) > 1:
        names = ", ".join(each.name for each in found)
        raise ValueError(f"{folder} holds several models ({names}); name one of them")
    return found[0]


def read_model(path: Path) -> Model:
    data = path.read_bytes()
    with decoding(path, "a model of Paddle's"):
        model = (pir if path.suffix == ".json" or data[:1] == b"{" else legacy).decode(data)
        if not model.outputs:
            raise FormatError("it fetches nothing; save the model for inference, as jit.save does")
    return model


def _read_one(folder: Path, name: str) -> NDArray:
    if Path(name).is_absolute() or ".." in Path(name).parts or "\0" in name:
        raise FormatError(f"{folder}: the weight {name!r} would lie outside this folder")
    return records.read(folder / name, 1)[0]


def read_weights(path: Path, declared: Mapping[str, Declared]) -> dict[str, NDArray]:
    """Read one file with all the weights in order of name, or a folder with a file for each."""
    names = sorted(declared)
    if path.is_dir():
        values = [_read_one(path, name) for name in names]
    else:
        values = records.read(path, len(names)) if names else []
    for name, value in zip(names, values, strict=True):
        dtype, sizes = declared[name][:2]
        fits = not sizes or min(sizes) < 0 or sizes in (value.shape, value.shape or (1,))
        if (
            not fits
            or dtype not in schema.DTYPES.values()
            or schema.storage_of(dtype) != value.dtype
        ):
            raise FormatError(
                f"{path} has {value.dtype}{list(value.shape)} for {name}, but the model needs"
                f" {dtype}{list(sizes or ())}; they do not belong together"
            )
    return dict(zip(names, values, strict=True))
