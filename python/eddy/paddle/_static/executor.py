"""Running programs, and the scopes that keep their persistable variables."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from eddy import _core
from eddy.paddle._base import dtypes, lod, seeds
from eddy.paddle._base.compiling import NeedsSizes, staged
from eddy.paddle._base.elements import lenient
from eddy.paddle._base.errors import EnforceNotMet, Partial, unsupported
from eddy.paddle._base.lod import LoDTensor
from eddy.paddle._base.places import CPUPlace
from eddy.paddle._base.pytrees import as_list, flatten
from eddy.paddle._base.tensors import NDArray, Tensor
from eddy.paddle._program.program import GENERATOR, Program, Variable, default_main_program
from eddy.paddle._program.replay import Replay, StagedArray
from eddy.staging import DEAD, UNBOUND, Join, current, each, relabel, results, staging_errors

# Of each input: its name, dtype and sizes, and the levels of its LoD.
Signature = tuple[tuple[str, np.dtype[Any], tuple[int, ...], int], ...]


class Scope(Partial):
    def __init__(self, parent: Scope | None = None) -> None:
        self._parent = parent
        self._held: dict[str, LoDTensor] = {}

    def var(self, name: str) -> LoDTensor:
        return self._held.setdefault(name, LoDTensor())

    def find_var(self, name: str) -> LoDTensor | None:
        return self._held.get(name) or (self._parent.find_var(name) if self._parent else None)

    def new_scope(self) -> Scope:
        return Scope(self)


_scopes = [Scope()]


def global_scope() -> Scope:
    return _scopes[-1]


@contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    _scopes.append(scope)
    try:
        yield
    finally:
        _scopes.pop()


def _fetch_var(name: str, scope: Scope | None = None, return_numpy: bool = True) -> Any:
    held = (scope or global_scope()).find_var(name)
    if held is None:
        raise ValueError(f"the scope has no {name!r}; only persistables outlive a run")
    return np.array(held) if return_numpy else held


class CompiledProgram(Partial):
    """Every program is compiled, so this only holds one."""

    def __init__(self, program_or_graph: Program, build_strategy: Any = None) -> None:
        self.program = program_or_graph

    def with_data_parallel(
        self, loss_name: str | None = None, **strategies: Any
    ) -> CompiledProgram:
        unsupported("with_data_parallel", places=len(as_list(strategies.get("places"))) > 1)
        return self


def as_program(program: Any) -> Program:
    program = program.program if isinstance(program, CompiledProgram) else program
    if program is not None and not isinstance(program, Program):
        raise TypeError(f"expected a Program, not {type(program).__name__}")
    return program or default_main_program()


def held_value(variable: Variable, scope: Scope) -> NDArray | None:
    """Return what a persistable variable has between runs."""
    if variable.tensor is not None:
        return variable.tensor.array
    held = scope.find_var(variable.name)
    return None if held is None else held.array


def hold_value(variable: Variable, scope: Scope, value: NDArray | LoDTensor) -> None:
    if variable.tensor is not None:
        variable.tensor.set_value(value)
        return
    held = scope.find_var(variable.name) or scope.var(variable.name)
    value = value if isinstance(value, LoDTensor) else LoDTensor(value)
    held.array, held.offsets = value.array, value.offsets


def generator_of(program: Program) -> Tensor:
    """A seeded program has its own stream. One without data, such as a startup, starts it anew."""
    seed = program.random_seed
    if not seed:
        return seeds.GLOBAL_STATE
    has_data = any(variable.is_data for variable in program.global_block().vars.values())
    if program.own_generator is None or program.own_generator[0] != seed or not has_data:
        program.own_generator = seed, Tensor.holding(seeds.seeded_state(seed))
    return program.own_generator[1]


def _fed(variable: Variable, value: Any) -> NDArray:
    has_dtype = isinstance(value, (np.ndarray, np.generic, Tensor, LoDTensor))
    array = np.asarray(value, None if has_dtype else variable.element_type)
    if not has_dtype and not array.ndim and variable.sizes == (1,):
        array = array.reshape(1)
    if variable.checks_feed and not _fits(variable, array):
        raise ValueError(
            f"{variable.name} takes the shape {variable.shape}, but is fed {list(array.shape)}"
        )
    if variable.checks_feed and array.dtype != variable.element_type:
        raise ValueError(f"{variable.name} takes {variable.element_type}, but is fed {array.dtype}")
    dtypes.to_numpy(array.dtype)
    return array


def _fits(variable: Variable, array: NDArray) -> bool:
    sizes = variable.sizes
    return len(sizes) == array.ndim and all(
        size in (-1, given) for size, given in zip(sizes, array.shape, strict=True)
    )


def fetch_names(program: Program, fetch_list: Any) -> tuple[str, ...]:
    names = []
    for item in flatten(as_list(fetch_list)):
        if not isinstance(item, (Variable, str)):
            raise TypeError(f"fetch_list takes Variables or names, not {type(item).__name__}")
        names.append(item if isinstance(item, str) else item.name)
        if not program.global_block().has_var(names[-1]):
            raise ValueError(f"{names[-1]!r} is no variable of this program's outermost block")
    return tuple(names)


def fetched(replay: Replay, name: str) -> Any:
    return each(replay.read(name), lambda one: one.whole() if isinstance(one, StagedArray) else one)


class _Plan(NamedTuple):
    """What a program's runs have in common, until it changes."""

    persistables: list[Variable]
    written: list[Variable]
    engine: str | None


def _plan(program: Program) -> _Plan:
    block = program.global_block()
    persistables = [each for each in block.vars.values() if each.persistable]
    outputs = {name for operation in block.ops for name in operation.outputs}
    # A straight program without data, such as a startup, ends sooner than a compiler would.
    is_brief = program.num_blocks == 1 and not any(each.is_data for each in block.vars.values())
    written = [each for each in persistables if each.name in outputs]
    return _Plan(persistables, written, "vm" if is_brief else None)


class _Compiled(NamedTuple):
    executable: _core.Executable
    template: results.Template  # of the fetches, then of the persistables that were written


def _compile(program: Program, plan: _Plan, inputs: Signature, names: Sequence[str]) -> _Compiled:
    def run() -> tuple[Any, ...]:
        given = {each[0]: lod.parameter(*each[1:], each[0]) for each in inputs}
        replay = Replay(program.global_block(), given, names)
        kept = (replay.location(variable.name).get() for variable in plan.written)
        return (
            *(fetched(replay, name) for name in names),
            *(relabel(value, lambda one: None if one is UNBOUND else one) for value in kept),
        )

    def build() -> _Compiled:
        stage, join = current(), Join(Join.RESULT)
        found = staging_errors(run)
        pattern = join.describe(None if found is DEAD else found)
        template, refs = results.lay_out(pattern, join.flatten(pattern, found), promotes=True)
        module = stage.builder.finish(refs)
        exceptions = {**stage.exceptions, "EnforceNotMet": EnforceNotMet}
        executable = _core.Executable(module, plan.engine, exceptions)
        return _Compiled(executable, template)

    return staged(build, ("<program>", 1))


class Executor(Partial):
    def __init__(self, place: Any = None) -> None:
        self.place = place or CPUPlace()

    def close(self) -> None:
        """There is nothing to release."""

    def run(
        self,
        program: Any = None,
        feed: dict[str, Any] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
    ) -> list[Any]:
        program, scope = as_program(program), scope or global_scope()
        names = fetch_names(program, fetch_list)
        if "plan" not in program.compiled:
            program.compiled["plan"] = _plan(program)
        plan = program.compiled["plan"]
        inputs = _inputs(program, plan, {} if feed is None else feed, scope)
        compiled = _compiled_for(program, plan, inputs, names)
        flat = compiled.executable(*(array for arrays in inputs.values() for array in arrays))
        values = results.build(compiled.template, iter(flat), [])
        for variable, value in zip(plan.written, values[len(names) :], strict=True):
            if value is not None:
                hold_value(variable, scope, value)
        return [_handed_out(value, return_numpy, program) for value in values[: len(names)]]


class ParallelExecutor(Partial):
    """It has one device. The strategies only tune how work is spread."""

    device_count = 1

    def __init__(
        self,
        use_cuda: bool,
        loss_name: str | None = None,
        main_program: Any = None,
        share_vars_from: ParallelExecutor | None = None,
        exec_strategy: Any = None,
        build_strategy: Any = None,
        *,
        scope: Scope | None = None,
    ) -> None:
        unsupported("ParallelExecutor", use_cuda=use_cuda)
        self._program = as_program(main_program)
        self._scope: Scope = share_vars_from._scope if share_vars_from else scope or global_scope()

    def run(self, fetch_list: Any, feed: Any = None, *, return_numpy: bool = True) -> list[Any]:
        """The devices' results are joined along the first axis, so each has one."""
        feed = feed[0] if isinstance(feed, list) and len(feed) == 1 else feed
        found = Executor().run(
            self._program, feed, fetch_list, scope=self._scope, return_numpy=False
        )
        joined = (v if getattr(v, "offsets", ()) else np.atleast_1d(v) for v in found)
        return [_handed_out(value, return_numpy, self._program) for value in joined]


def _handed_out(value: Any, return_numpy: bool, program: Program) -> Any:
    if isinstance(value, list):
        return [_handed_out(item, return_numpy, program) for item in value]
    offsets = value.offsets if isinstance(value, LoDTensor) else ()
    if not return_numpy:
        return LoDTensor(np.array(value), list(map(np.array, offsets)))
    if offsets:
        raise RuntimeError(
            "a fetched tensor has a LoD, which an ndarray lacks; set return_numpy=False"
        )
    return lenient(np.array(value)) if program.is_fluid else np.array(value)


def _inputs(program: Program, plan: _Plan, feed: Any, scope: Scope) -> dict[str, list[NDArray]]:
    """Return the array of each variable that has a value, and then the offsets of its LoD."""
    if isinstance(feed, list) and len(feed) == 1 and isinstance(feed[0], dict):
        feed = feed[0]  # a loader gives one for each device
    if not isinstance(feed, dict):
        raise TypeError(f"feed must be a dict by name, not {type(feed).__name__}")
    variables, inputs = program.global_block().vars, {}
    for variable in plan.persistables:
        if (value := held_value(variable, scope)) is not None:
            held = scope.find_var(variable.name) if variable.tensor is None else None
            inputs[variable.name] = [value, *(held.offsets if held else ())]
    if GENERATOR in variables:
        inputs[GENERATOR] = [generator_of(program).array]
    for name, value in feed.items():
        if not isinstance(name, str):
            raise TypeError(f"feed must be a dict by name, not by {type(name).__name__}")
        if name in variables:
            offsets = value.offsets if isinstance(value, LoDTensor) else ()
            inputs[name] = [_fed(variables[name], value), *offsets]
        else:
            warnings.warn(f"the program has no variable {name!r} to feed", stacklevel=3)
    return inputs


def _compiled_for(
    program: Program, plan: _Plan, inputs: dict[str, list[NDArray]], names: tuple[str, ...]
) -> _Compiled:
    variables, cache = program.global_block().vars, program.compiled

    def sizes(name: str, array: NDArray) -> tuple[int, ...]:
        is_free = variables[name].is_data and "needs sizes" not in cache
        return variables[name].sizes if is_free and _fits(variables[name], array) else array.shape

    types = [(name, x.dtype, sizes(name, x), len(levels)) for name, (x, *levels) in inputs.items()]
    key = tuple(types), names
    if key not in cache:
        try:
            cache[key] = _compile(program, plan, *key)
        except NeedsSizes:
            cache["needs sizes"] = True
            return _compiled_for(program, plan, inputs, names)
    found: _Compiled = cache[key]
    return found
