"""append_backward and gradients. They record one operation, which calls eddy's transform."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from eddy._core import Builder, Value
from eddy.errors import TranslationError
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.lod import data_of, on_data
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._ops.creation import ones_like
from eddy.paddle._program.program import (
    Block,
    Operation,
    Program,
    Variable,
    program_guard,
    users_line,
)
from eddy.paddle._program.recording import record, visible
from eddy.paddle._program.replay import Level, Replay, mark
from eddy.staging import (
    UNBOUND,
    Array,
    Choice,
    List,
    as_dtype,
    current,
    emit,
    refuse,
    relabel,
    wrap,
)

UNPRINTED_GRADIENT = (
    "Print cannot show a gradient within to_static, a branch or a loop; give it"
    " print_phase='forward'"
)


def _floats(value: Any) -> list[Value]:
    """Return the IR values in what a variable holds that can have a gradient."""
    if isinstance(value, Choice):
        return [ref for one in value.alternatives.values() for ref in _floats(one)]
    if isinstance(value, tuple):
        return [ref for part in value for ref in _floats(part)]
    value = data_of(value)
    if not isinstance(value, (Array, List)):
        return []
    refs = value.columns if isinstance(value, List) else [value.ref]
    return [ref for ref in refs if ref.type.dtype.kind == "f"]


def _pull_back(
    level: Level, inputs: Iterable[Value], seeds: dict[Value, Value]
) -> dict[Value, Value]:
    """Return the gradients of values, given the cotangents of those that a level has computed."""
    distinct = list(dict.fromkeys(inputs))
    if not distinct:
        return {}
    if any(output.type.depth for output in seeds):
        cause = "a gradient taken within a branch goes back through a tensor array from outside it"
        refuse(cause, "read the array before the branch")
    span = level.start, level.end or mark()
    found = current().build(Builder.gradients, *span, distinct, list(seeds), list(seeds.values()))
    return dict(zip(distinct, found, strict=True))


def _stage_gradients(
    sources: Sequence[str], count: int, replay: Replay, operation: Operation
) -> None:
    """The inputs are `count` targets, then perhaps their cotangents. Output i is for source i.

    From within a branch, the gradient goes back through each block around it in turn. It ends at
    the start of a loop's trip.
    """
    values = list(map(replay.rows, operation.inputs))
    seeds: dict[Value, Value] = {}
    for index, target in enumerate(values[:count]):
        for ref in _floats(target):
            seed = as_dtype(values[count + index] if values[count:] else 1, ref.type.dtype)
            seeds[ref] = emit("add", seed, seeds[ref]).ref if ref in seeds else seed.ref
    pairs = zip(sources, operation.outputs, strict=True)
    wanted = {source: output for source, output in pairs if output in replay.needed}
    for level in reversed(replay.levels):
        own = {name: level.firsts.get(name, UNBOUND) for name in wanted if name in level.block.vars}
        if level.is_loop:
            own = {name: level.entry.get(name, UNBOUND) for name in wanted} | own
        outputs = {wanted.pop(name): value for name, value in own.items()}
        outer = _floats(tuple(level.entry.values())) if wanted else []
        found = _pull_back(level, [*_floats(tuple(outputs.values())), *outer], seeds)
        for output, value in outputs.items():
            replay.write(output, relabel(value, functools.partial(_gradient_of, found)))
        seeds = {ref: found[ref] for ref in outer}


def _gradient_of(found: dict[Value, Value], value: Any) -> Any:
    return on_data(lambda x: wrap(found[x.ref]), value) if _floats(value) else UNBOUND


def _influences(targets: Sequence[Variable], block: Block, blocked: set[str]) -> set[str]:
    """Return the variables from which a gradient may reach the targets' values."""
    program = block.program
    variables = {variable.name: variable for variable in program.list_vars()}
    writers: dict[str, list[Operation]] = {}
    for operation in (op for each in program.blocks for op in each.ops if not op.blocks):
        for name in operation.outputs:
            writers.setdefault(name, []).append(operation)
    found, pending = set(), [target.name for target in targets]
    while pending:
        variable = variables.get(pending.pop())
        if variable is None or variable.name in found:
            continue
        if variable.element_type.kind != "f" and not variable.is_array:
            continue
        found.add(variable.name)
        for operation in writers.get(variable.name, []):
            # stop_gradient holds for a variable's first value, and not for what overwrites that.
            is_stopped = variable.stop_gradient or variable.name in blocked
            if not variable.is_parameter and (operation.has_effect or not is_stopped):
                pending += operation.inputs
    return found


def _names(items: Any, role: str) -> list[str]:
    if items is not None and not isinstance(items, (list, tuple, set)):
        raise TypeError(f"{role} must be a list, a tuple or a set, not {type(items).__name__}")
    if not all(isinstance(item, str) or hasattr(item, "mode") for item in items or ()):
        raise TypeError(f"{role} must hold Variables or names")
    return [item if isinstance(item, str) else visible(item).name for item in items or ()]


def _note_blocked(program: Program, reached: set[str], blocked: set[str]) -> None:
    """A run cuts a computed variable off for all of its gradients, so they have to agree."""
    variables = [v for v in program.list_vars() if v.name in reached]
    outputs = {name for block in program.blocks for op in block.ops for name in op.outputs}
    computed = {v.name for v in variables if not (v.is_parameter or v.is_data)} & outputs
    stopped = blocked | {v.name for v in variables if v.stop_gradient}
    program.blocked |= computed & stopped
    program.crossed |= computed - stopped
    if both := program.blocked & program.crossed:
        message = f"{min(both)} stops one gradient, and another passes through it"
        raise TranslationError(f"{message}; use detach() for the first", *users_line())


def _check_prints(block: Block, reached: set[str]) -> None:
    around = list(block.chain())
    for closed in (each for each in block.program.blocks if each not in around):
        for operation in closed.ops:
            if operation.printed_gradient and operation.outputs[0] in reached:
                raise TranslationError(UNPRINTED_GRADIENT, *operation.where)


def _record_gradients(
    targets: Sequence[Variable], cotangents: Sequence[Variable], no_grad_set: Any
) -> dict[str, Variable]:
    block = targets[0].block.program.open_block
    blocked = set(_names(no_grad_set, "no_grad_set"))
    reached = _influences(targets, block, blocked)
    _note_blocked(block.program, reached, blocked)
    _check_prints(block, reached)
    gradients = {}
    for variable in [each for outer in block.chain() for each in outer.vars.values()]:
        is_stopped = variable.stop_gradient or variable.name in blocked
        if variable.name in reached and not is_stopped and not variable.is_array:
            name = variable.grad_name
            while block.find(name) is not None:
                name += "_0"
            gradients[variable.name] = block.declare(
                variable.element_type, variable.declared_sizes, name
            )
            gradients[variable.name].lod_level = variable.lod_level
    printing = [op for outer in block.chain() for op in reversed(outer.ops) if op.printed_gradient]
    action = functools.partial(_stage_gradients, list(gradients), len(targets))
    record("backward", action, [*targets, *cotangents], list(gradients.values()))
    for operation in printing:
        if operation.printed_gradient and operation.outputs[0] in gradients:
            operation.printed_gradient(gradients[operation.outputs[0]])
    return gradients


def _checked(variables: Any, role: str) -> list[Variable]:
    if not as_list(variables) or not all(isinstance(each, Variable) for each in as_list(variables)):
        raise TypeError(f"{role} must be a Variable, not {type(variables).__name__}")
    return as_list(variables)


def append_backward(
    loss: Any,
    parameter_list: Any = None,
    no_grad_set: Any = None,
    callbacks: Any = None,
) -> list[tuple[Variable, Variable]]:
    program = _checked([loss], "the loss")[0].block.program
    if callbacks is not None and not isinstance(callbacks, (list, tuple)):
        raise TypeError(f"callbacks must be a list, not {type(callbacks).__name__}")
    unsupported("append_backward", callbacks=callbacks)
    with program_guard(program), program.for_training():
        names = _names(parameter_list, "parameter_list")
        found = _record_gradients([visible(loss)], [], no_grad_set)
    block = program.global_block()
    parameters = [block.var(name) for name in names] or program.all_parameters()
    return [(each, found[each.name]) for each in parameters if each.name in found]


def gradients(
    targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None
) -> list[Variable | None]:
    targets, inputs = _checked(targets, "a target"), _checked(inputs, "an input")
    with program_guard(targets[0].block.program):
        pairs = zip(targets, as_list(target_gradients) or [None] * len(targets), strict=True)
        cotangents = [
            ones_like(target) if given is None else visible(given) for target, given in pairs
        ]
        found = _record_gradients([visible(each) for each in targets], cotangents, no_grad_set)
    return [found.get(each.name) for each in inputs]
