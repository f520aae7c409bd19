"""The functions that load an inference model, whether eddy or Paddle has written it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from eddy import _core
from eddy.api.program import Program
from eddy.paddle._files.importing import imported
from eddy.paddle._formats import models
from eddy.paddle._formats.models import Files, PathLike
from eddy.paddle._jit.files import TranslatedLayer
from eddy.paddle._static import files as own
from eddy.paddle._static.executor import Scope, global_scope

_OWN_START = b"\x89EDDY"


def _is_own(path: Path) -> bool:
    with open(path, "rb") as file:
        return path.suffix == ".eddy" or file.read(len(_OWN_START)) == _OWN_START


def _paddles(path: PathLike) -> Files:
    if (found := models.find(path)) is None:
        raise FileNotFoundError(
            f"there is no model at {path}; give the common prefix of a .json or .pdmodel file and"
            " its .pdiparams, or their folder"
        )
    return found


def by_prefix(prefix: PathLike) -> Files:
    """eddy's own file comes first."""
    for path in (Path(f"{os.fspath(prefix)}.eddy"), Path(prefix, own.MODEL)):
        if path.is_file():
            return Files(path, path)
    if (saved := sorted(Path(prefix).glob("*.eddy"))) and models.find(prefix) is None:
        model = models.only_one(prefix, saved)
        return Files(model, model)
    return _paddles(prefix)


def by_names(model: Path, weights: Path | None) -> Files:
    """eddy saves PREFIX.eddy where Paddle would save PREFIX.json or PREFIX.pdmodel."""
    if not model.is_file() and model.suffix in models.SUFFIXES:
        others = (model.with_suffix(suffix) for suffix in (".eddy", *models.SUFFIXES))
        model = next(filter(Path.is_file, others), model)
    return models.beside(model) if weights is None else Files(model, weights)


def _in_folder(folder: PathLike, model: str | None, weights: str | None) -> Files:
    path = by_prefix(folder).model if model is None else Path(folder, model)
    return by_names(path, None if weights is None else Path(folder, weights))


def static_model(files: Files, scope: Scope) -> list[Any]:
    """Return the program, the names to feed and the variables to fetch."""
    if _is_own(files.model):
        return own.read_model(files.model)
    program, inputs, outputs, weights, _ = imported(files)
    for name, value in weights.items():
        scope.var(name).array = value
    return [program, inputs, [program.global_block().var(name) for name in outputs]]


def load_fluid_model(
    dirname: Any, executor: Any, model_filename: str | None = None, params_filename: Any = None
) -> list[Any]:
    return static_model(_in_folder(dirname, model_filename, params_filename), global_scope())


def _chosen(path: PathLike, model_filename: str | None, params_filename: str | None) -> Files:
    if model_filename is None and params_filename is None:
        return by_prefix(path)
    folder = path if os.path.isdir(path) else Path(path).parent
    return _in_folder(folder, model_filename, params_filename)


def load_inference_model(
    path_prefix: Any,
    executor: Any,
    *,
    model_filename: str | None = None,
    params_filename: str | None = None,
) -> list[Any]:
    return static_model(_chosen(path_prefix, model_filename, params_filename), global_scope())


def _module(files: Files) -> tuple[_core.Module, list[str]]:
    """Also return the operators that train() would have to switch."""
    if _is_own(files.model):
        return _core.load(os.fspath(files.model)), []
    program, inputs, outputs, weights, train_changes = imported(files)
    written = {name for operation in program.global_block().ops for name in operation.outputs}
    return own.module_of(program, inputs, outputs, weights, written & weights.keys()), train_changes


def load_layer(
    path: Any, *, model_filename: str | None = None, params_filename: str | None = None
) -> TranslatedLayer:
    try:
        files = _chosen(path, model_filename, params_filename)
    except FileNotFoundError:
        message = f"there is no model at {path}; jit.load takes the path that jit.save was given"
        raise ValueError(message) from None
    module, train_changes = _module(files)
    layer = TranslatedLayer(module, tuple if _is_own(files.model) else list)
    layer.training, layer._train_changes = False, tuple(train_changes)
    return layer


def load_program(path: PathLike, engine: str | None) -> Program:
    return Program(_module(_paddles(path))[0], engine)
