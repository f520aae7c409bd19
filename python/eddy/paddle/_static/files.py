"""Saving and loading static programs and their persistable variables."""

from __future__ import annotations

import copy
import functools
import itertools
import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eddy import _core
from eddy._core import ARRAY, Type
from eddy.paddle._base import lod, unique_name
from eddy.paddle._base.compiling import NeedsSizes, staged
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.storage import load, save
from eddy.paddle._base.tensors import NDArray, Parameter, Tensor, with_sizes
from eddy.paddle._formats import models, records
from eddy.paddle._formats.graphs import Declared
from eddy.paddle._lod.sequences import put_together, taken_apart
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
from eddy.paddle._static.executor import fetched as fetch
from eddy.paddle._static.feeding import data
from eddy.paddle._static.modules import record_module
from eddy.staging import (
    DEAD,
    INT,
    Array,
    Choice,
    List,
    current,
    each,
    emit,
    escaped,
    lists,
    matches,
    refuse_unless,
    relabel,
    type_of,
)

MODEL = "model.eddy"
# A last capture, if any fetch has a LoD: how many vectors of offsets follow each among the results.
_RESULT_LEVELS = "@RESULT_LEVELS@"
_PERSISTABLES, _OLD_PERSISTABLES = "persistables.pdparams", "persistables.npz"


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


def _renamed(variables: Sequence[Variable], values: Mapping[str, Any]) -> dict[str, Any]:
    parameters = (each for each in variables if each.is_parameter)
    owners = (each if each.tensor is None else each.tensor for each in parameters)
    return unique_name.with_present_names(values, owners)


def _restore(variables: Sequence[Variable], values: Mapping[str, Any], source: object) -> None:
    values = _renamed(variables, values)
    for variable in variables:
        if variable.name not in values or variable.shape != values[variable.name].shape:
            raise ValueError(f"{source} holds no {variable.name} of shape {variable.shape}")
    for variable in variables:
        hold_value(variable, global_scope(), values[variable.name].astype(variable.element_type))


def _load_variables(variables: Sequence[Variable], dirname: Any, filename: str | None) -> None:
    """eddy writes a dict. Fluid writes records: all in one file, or each in one of its name."""
    usual = (Path(dirname, name) for name in (_PERSISTABLES, _OLD_PERSISTABLES))
    path = Path(dirname, filename) if filename else next(filter(Path.exists, usual), Path(dirname))
    if path.is_dir() or records.is_file_of_records(path):
        declared = {each.name: Declared(each.element_type.name, each.sizes) for each in variables}
        _restore(variables, models.read_weights(path, declared), dirname)
    else:
        _restore(variables, load(path, return_numpy=True), dirname)


def load_persistables(
    executor: Any, dirname: Any, main_program: Any = None, filename: str | None = None
) -> None:
    _load_variables(_persistables(main_program), dirname, filename)


def load_params(
    executor: Any, dirname: Any, main_program: Any = None, filename: str | None = None
) -> None:
    _load_variables(as_program(main_program).all_parameters(), dirname, filename)


def save_program(program: Any, model_path: Any) -> None:
    """What the optimizer keeps goes into a file of its own."""
    for suffix, is_parameter in ((".pdparams", True), (".pdopt", False)):
        chosen = [each for each in _persistables(program) if each.is_parameter == is_parameter]
        save({each.name: _needed_value(each) for each in chosen}, f"{model_path}{suffix}")


def load_program(program: Any, model_path: Any, executor: Any = None, var_list: Any = None) -> None:
    if os.path.isdir(model_path) and not os.path.exists(f"{model_path}.pdparams"):
        return _load_variables(list(var_list or _persistables(program)), model_path, None)
    return _restore(_persistables(program), load_program_state(model_path), model_path)


def load_program_state(model_path: Any) -> dict[str, NDArray]:
    parameters, others = load_dygraph(model_path)
    return (others or {}) | (parameters or {})


def set_program_state(program: Any, state_dict: Mapping[str, Any]) -> None:
    """A variable that the state lacks keeps its value."""
    state_dict = _renamed(_persistables(program), state_dict)
    chosen = [each for each in _persistables(program) if each.name in state_dict]
    if unused := state_dict.keys() - {each.name for each in chosen}:
        warnings.warn(f"the program has no {', '.join(sorted(unused))}", stacklevel=2)
    _restore(chosen, {name: np.asarray(value) for name, value in state_dict.items()}, "the state")


def save_dygraph(state_dict: dict[str, Any], model_path: Any) -> None:
    is_layers = any(isinstance(value, Parameter) for value in state_dict.values())
    save(state_dict, f"{model_path}.{'pdparams' if is_layers else 'pdopt'}")


def load_dygraph(model_path: Any, keep_name_table: bool = False) -> tuple[Any, ...]:
    """Return the states of a layer and of an optimizer; None for one that was not saved."""
    stem = os.fspath(model_path).removesuffix(".pdparams").removesuffix(".pdopt")
    paths = Path(f"{stem}.pdparams"), Path(f"{stem}.pdopt")
    if not any(path.exists() for path in paths):
        raise ValueError(f"there is neither {paths[0]} nor {paths[1]}")
    options = {"return_numpy": True, "keep_name_table": keep_name_table}
    return tuple(load(path, **options) if path.exists() else None for path in paths)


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


def _results(variable: Variable, value: Any) -> list[Any]:
    """Return a fetch as a module gives it: an array of its own, and then its offsets."""
    if isinstance(value, List) and lists.item_type(value):
        return list(value.columns)
    if isinstance(value, Choice):  # C needs one type, which is the declared one
        levels = max(len(lod.lod_of(one)) for one in value.possible().values())
        wanted = Type(ARRAY, variable.element_type, variable.ndim, 0), levels

        def fits(one: Any) -> bool:
            return (type_of(lod.data_of(one)), len(lod.lod_of(one))) == wanted

        cause = f"{variable.name} lacks its declared rank and dtype{' or its LoD' * bool(levels)}"
        refuse_unless(matches(value, fits), cause, "use an Executor")
        value = relabel(value, lambda one: one if fits(one) else DEAD)
    if not isinstance(lod.data_of(value), Array):
        raise ValueError("each target of a saved model must be a tensor of one rank and dtype")  # noqa: TRY004
    return [emit("copy", part).ref for part in (lod.data_of(value), *lod.lod_of(value))]


def module_of(
    program: Program,
    fed: Sequence[str],
    fetched: Sequence[str],
    held: Mapping[str, NDArray],
    updated: Collection[str] = (),
) -> _core.Module:
    """Return a module that has captured `held`, and keeps what its runs write to `updated`."""
    block, held = program.global_block(), dict(held)
    if any(GENERATOR in operation.inputs for operation in block.ops):
        held[GENERATOR] = generator_of(program).array

    def build() -> tuple[_core.Module, list[int]]:
        types = [
            (n, block.var(n).element_type, block.var(n).sizes, block.var(n).lod_level) for n in fed
        ]
        types += [(name, value.dtype, value.shape, 0) for name, value in held.items()]
        given, sized = {}, {}
        for name, dtype, sizes, levels in types:
            given[name] = lod.parameter(dtype, [-1] * len(sizes), levels, name)
            checked = functools.partial(
                with_sizes, sizes=sizes, source=escaped(f"the shape of {name}")
            )
            sized[name] = lod.on_data(checked, given[name])
        replay = Replay(block, sized, fetched)
        results = [_results(block.var(name), fetch(replay, name)) for name in fetched]
        depths = [len(parts) - 1 for parts in results]
        if any(depths):
            lod.parameter(INT, [len(depths)], 0, _RESULT_LEVELS)
        for name in sorted(updated):
            each(replay.rows(name), functools.partial(emit, "store", given[name]))
        return current().builder.finish([ref for parts in results for ref in parts]), depths

    try:
        module, depths = staged(build, ("<program>", 1))
    except NeedsSizes:
        raise ValueError("this program needs the sizes of its data; give them in data()") from None
    if any(depths):
        held[_RESULT_LEVELS] = np.array(depths, INT)
    captures = [(value, -1) for value in held.values()]
    return module.packaged("", range(len(module.parameters)), captures)


def _write_model(program: Any, fed: Sequence[str], targets: Any, path: Path) -> list[str]:
    names = fetch_names(as_program(program), targets)
    program, needed = _pruned(as_program(program), fed, names)
    block = program.global_block()
    used = [each for each in block.vars.values() if each.name in needed and each.name not in fed]
    if missing := [each.name for each in used if each.is_data]:
        raise ValueError(f"the targets also need {', '.join(missing)} to be fed")
    held = {each.name: _needed_value(each) for each in used if each.persistable}
    module = module_of(program, fed, names, held)
    path.parent.mkdir(parents=True, exist_ok=True)
    module.save(os.fspath(path))
    return list(names)


def read_model(path: Path) -> list[Any]:
    module, program = _core.from_bytes(path.read_bytes()), Program()
    given = module.parameters[: len(module.parameters) - len(module.captures)]
    with program_guard(program):
        inputs: list[Variable] = []
        for at, (name, type) in enumerate(given):
            if inputs and name == lod.offsets_name(inputs[-1].name, inputs[-1].lod_level):
                inputs[-1].lod_level += 1
            else:
                inputs.append(data(name or f"input_{at}", [-1] * type.rank, type.dtype))
        operands = [part for each in inputs for part in taken_apart(each, each.lod_level)]
        held = [program.adopt(Tensor.holding(copy.copy(value))) for value, _ in module.captures]
        results = record_module(module, [*operands, *held])
        if held and module.parameters[-1][0] == _RESULT_LEVELS:
            parts, depths = iter(results), module.captures[-1][0]
            groups = [list(itertools.islice(parts, 1 + depth)) for depth in depths]
            results = [put_together(x, levels) if levels else x for x, *levels in groups]
        return [program, [each.name for each in inputs], results]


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
    path = Path(dirname, model_filename or MODEL)
    return _write_model(main_program, as_list(feeded_var_names), target_vars, path)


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
