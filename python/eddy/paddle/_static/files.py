"""Saving and loading static programs and their persistable variables."""

from __future__ import annotations

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eddy import _core
from eddy.paddle._base.compiling import NeedsSizes, array_parameter, staged
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.storage import load, save
from eddy.paddle._base.tensors import Parameter, Tensor
from eddy.paddle._program.program import GENERATOR, Program, Variable, program_guard
from eddy.paddle._program.replay import Replay
from eddy.paddle._static.executor import (
    as_program,
    fetch_names,
    generator_of,
    global_scope,
    held_value,
    hold_value,
)
from eddy.paddle._static.feeding import data
from eddy.paddle._static.modules import record_module
from eddy.staging import Array, current

_MODEL, _PERSISTABLES = "model.eddy", "persistables.npz"


def _needed_value(variable: Variable) -> Any:
    if (value := held_value(variable, global_scope())) is None:
        raise ValueError(f"{variable.name} has no value; run the startup program first")
    return value


def _persistables(program: Any) -> list[Variable]:
    variables = as_program(program).global_block().vars.values()
    return [
        each for each in variables if each.persistable and each.tensor is None or each.is_parameter
    ]


def save_persistables(
    executor: Any, dirname: Any, main_program: Any = None, filename: str | None = None
) -> None:
    values = {each.name: _needed_value(each) for each in _persistables(main_program)}
    save(values, Path(dirname, filename or _PERSISTABLES))


def load_persistables(
    executor: Any, dirname: Any, main_program: Any = None, filename: str | None = None
) -> None:
    values, variables = (
        load(Path(dirname, filename or _PERSISTABLES), True),
        _persistables(main_program),
    )
    for variable in variables:
        if variable.name not in values or variable.shape != values[variable.name].shape:
            raise ValueError(f"{dirname} holds no {variable.name} of shape {variable.shape}")
    for variable in variables:
        hold_value(variable, global_scope(), values[variable.name].astype(variable.element_type))


def save_program(program: Any, model_path: Any) -> None:
    """One file holds the parameters and what the optimizer keeps."""
    save_persistables(None, "", program, f"{model_path}.pdparams")


def load_program(program: Any, model_path: Any, executor: Any = None) -> None:
    load_persistables(
        None, "", program, f"{os.fspath(model_path).removesuffix('.pdparams')}.pdparams"
    )


def save_dygraph(state_dict: dict[str, Any], model_path: Any) -> None:
    is_layers = any(isinstance(value, Parameter) for value in state_dict.values())
    save(state_dict, f"{model_path}.{'pdparams' if is_layers else 'pdopt'}")


def load_dygraph(model_path: Any) -> tuple[Any, ...]:
    """Return the states of a layer and of an optimizer; None for one that was not saved."""
    stem = os.fspath(model_path).removesuffix(".pdparams").removesuffix(".pdopt")
    paths = Path(f"{stem}.pdparams"), Path(f"{stem}.pdopt")
    if not any(path.exists() for path in paths):
        raise ValueError(f"there is neither {paths[0]} nor {paths[1]}")
    return tuple(load(path, return_numpy=True) if path.exists() else None for path in paths)


def _pruned(
    program: Program, fed: Sequence[str], fetched: Sequence[str]
) -> tuple[Program, set[str]]:
    """Return a test clone with only what the fetches need, and the variables that it reads."""
    program = program.clone(for_test=True)
    block, needed, kept = program.global_block(), set(fetched), []
    for operation in reversed(block.ops):
        if needed.intersection(operation.outputs).difference(() if operation.has_effect else fed):
            kept.append(operation)
            needed.update(operation.inputs)
    block.ops = kept[::-1]
    return program, needed


def _write_model(program: Any, fed: Sequence[str], targets: Any, path: Path) -> list[str]:
    names = fetch_names(as_program(program), targets)
    program, needed = _pruned(as_program(program), fed, names)
    block = program.global_block()
    used = [each for each in block.vars.values() if each.name in needed and each.name not in fed]
    if missing := [each.name for each in used if each.is_data]:
        raise ValueError(f"the targets also need {', '.join(missing)} to be fed")
    held = {each.name: _needed_value(each) for each in used if each.persistable}
    if GENERATOR in needed:
        held[GENERATOR] = generator_of(program).array

    def build() -> _core.Module:
        inputs = [(name, block.var(name).element_type, block.var(name).sizes) for name in fed]
        inputs += [(name, value.dtype, value.shape) for name, value in held.items()]
        given = {name: array_parameter(dtype, sizes, name) for name, dtype, sizes in inputs}
        replay = Replay(block, given, names)
        values = [replay.read(name) for name in names]
        if not all(isinstance(value, Array) for value in values):
            raise ValueError("each target of a saved model must be a tensor of one rank and dtype")
        return current().builder.finish([value.ref for value in values])

    try:
        module = staged(build, ("<program>", 1))
    except NeedsSizes:
        raise ValueError("this program needs the sizes of its data; give them in data()") from None
    captures = [(value, -1) for value in held.values()]
    path.parent.mkdir(parents=True, exist_ok=True)
    module.packaged("", range(len(module.parameters)), captures).save(os.fspath(path))
    return list(names)


def _read_model(path: Path) -> list[Any]:
    module, program = _core.from_bytes(path.read_bytes()), Program()
    given = module.parameters[: len(module.parameters) - len(module.captures)]
    with program_guard(program):
        inputs = [
            data(name or f"input_{at}", [-1] * type.rank, type.dtype)
            for at, (name, type) in enumerate(given)
        ]
        held = [program.adopt(Tensor.holding(copy.copy(value))) for value, _ in module.captures]
        return [program, [each.name for each in inputs], record_module(module, [*inputs, *held])]


def save_fluid_model(
    dirname: Any,
    feeded_var_names: Any,
    target_vars: Any,
    executor: Any,
    main_program: Any = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
) -> list[str]:
    """The parameters go into the model's file."""
    path = Path(dirname, model_filename or _MODEL)
    return _write_model(main_program, as_list(feeded_var_names), target_vars, path)


def load_fluid_model(
    dirname: Any, executor: Any, model_filename: str | None = None, params_filename: Any = None
) -> list[Any]:
    return _read_model(Path(dirname, model_filename or _MODEL))


def save_inference_model(
    path_prefix: Any,
    feed_vars: Any,
    fetch_vars: Any,
    executor: Any,
    *,
    program: Any = None,
    clip_extra: bool = True,
) -> None:
    """The file never has attributes that only training needs, whatever `clip_extra` says."""
    fed = [each.name for each in as_list(feed_vars)]
    _write_model(program, fed, fetch_vars, Path(f"{path_prefix}.eddy"))


def load_inference_model(path_prefix: Any, executor: Any) -> list[Any]:
    return _read_model(Path(f"{path_prefix}.eddy"))
