"""Makes a static Program of a decoded model. Each node becomes an operation that stages it."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eddy.errors import FormatError, TranslationError
from eddy.paddle._base import dtypes, modes
from eddy.paddle._base.compiling import Where
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import data_of, on_data
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import NDArray, integer, with_sizes
from eddy.paddle._formats import models
from eddy.paddle._formats.graphs import MOVE, Declared, Graph, Model, Node, names_in
from eddy.paddle._operators import LEGACY, PIR, known
from eddy.paddle._operators.table import Operator, Read, Unsupported
from eddy.paddle._program.program import Block, Operation, Program, Variable, program_guard
from eddy.paddle._program.recording import Action, record
from eddy.paddle._program.replay import Replay, new_array, stage_branch, stage_loop
from eddy.paddle._static.arrays import ArrayVariable
from eddy.staging import (
    UNBOUND,
    Array,
    NeedsConstant,
    Staged,
    Unreachable,
    branch,
    check,
    current,
    distribute,
    each,
    emit,
    refuse,
    relabel,
)

# What an operator raises for a node that makes no sense.
_FAILURES = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    NotImplementedError,
    Unreachable,
)
_STORABLE = {each.value for each in dtypes.DataType}


class Imported(NamedTuple):
    program: Program
    inputs: list[str]
    outputs: list[str]
    weights: dict[str, NDArray]
    train_changes: list[str]  # the types of node that a loaded layer's train() switches in Paddle


@dataclass(frozen=True)
class _Call:
    """A node that an operator of the table stages."""

    operator: Operator
    settings: dict[str, Staged]
    reads: dict[str, list[str]]
    results: list[list[str]]
    unmade: list[str]  # outputs that only training needs
    is_legacy: bool

    def __call__(self, replay: Replay, operation: Operation) -> None:
        try:
            found = distribute(functools.partial(self._compute, replay), self._read(replay))
        except TranslationError as error:
            raise type(error)(f"{operation.type}: {error.message}", *operation.where) from error
        except _FAILURES as error:
            may_not_run = len(current().frames) > 1
            if may_not_run and isinstance(error, (ValueError, IndexError, Unreachable)):
                raise
            cause = str(error) or "it fails on every path"
            raise TranslationError(f"{operation.type}: {cause}", *operation.where) from error
        names = [name for some in self.results for name in some]
        if replay.needed.intersection([*names[len(found) :], *self.unmade]):
            refuse(f"{operation.type}: eddy does not compute one of its outputs", "drop its use")
        for name, value in zip(names, found, strict=False):
            replay.write(name, value)

    def _read(self, replay: Replay) -> dict[str, list[Staged]]:
        def read(name: str) -> Staged:
            if not self.operator.takes_unset:
                return replay.read(name)
            return relabel(replay.location(name).get(), lambda v: None if v is UNBOUND else v)

        return {key: list(map(read, names)) for key, names in self.reads.items()}

    def _compute(self, replay: Replay, read: dict[str, list[Staged]]) -> tuple[Staged, ...]:
        with modes.using(Mode.KERNEL), dtypes.default_set_to("float32"):
            try:
                found = self.operator.call(self.settings, read)
            except NeedsConstant:  # within a loop, staging knows fewer sizes than the file does
                for key, names in self.reads.items():
                    variables = map(replay.variable, names)
                    read = read | {key: list(map(_with_declared_sizes, read[key], variables))}
                found = self.operator.call(self.settings, read)
        return tuple(
            each(value, functools.partial(self._as_held, replay.variable(name)))
            for names, values in zip(self.results, found, strict=False)
            for name, value in (zip(names, values, strict=True) if names else ())
        )

    def _as_held(self, variable: Variable, value: Staged) -> Staged:
        is_scalar = isinstance(value, Array) and not value.ndim
        if is_scalar and self.is_legacy and variable.declared_sizes == (1,):
            value = known.note(xp.reshape(value, 1), known.noted(value))  # as before Paddle 2.5
        if variable.persistable and isinstance(data_of(value), Array):  # it outlives what was fed
            return on_data(lambda data: emit("copy", data), value)
        return value


def _with_declared_sizes(value: Staged, variable: Variable) -> Staged:
    fits = isinstance(value, Array) and value.ndim == variable.ndim and known.noted(value) is None
    return with_sizes(value, variable.sizes, "the model") if fits else value


def _stage_move(replay: Replay, operation: Operation) -> None:
    replay.give(operation, replay.take(operation))


def _stage_new_array(replay: Replay, operation: Operation) -> None:
    replay.give(operation, [new_array((operation.where, operation.outputs))])


def _stage_selection(replay: Replay, operation: Operation) -> None:
    """The first input says which of the others to take. Those that it passes over may be unset."""
    mask, *names = operation.inputs
    index = each(replay.read(mask), lambda one: integer(data_of(one)))
    check((index >= 0) & (index < len(names)), IndexError, "there is no branch {}", index)

    def choose(at: int) -> Staged:
        if at == len(names) - 1:
            return replay.read(names[at])
        return branch(index == at, lambda: replay.read(names[at]), lambda: choose(at + 1))

    replay.give(operation, [choose(0)])


def _stage_unless_empty(count: int, replay: Replay, operation: Operation) -> None:
    holds: Staged = True
    for name in operation.inputs[:count]:
        holds = holds & each(replay.read(name), lambda one: xp.size(data_of(one)) > 0)
    branch(holds, lambda: replay.run(operation), lambda: None)


class _Importer:
    def __init__(self, model: Model, name: str) -> None:
        self.model, self.name, self.program = model, name, Program()
        self.table = LEGACY if model.is_legacy else PIR
        self.lacking: dict[str, None] = {}
        self.declared: dict[Variable, Declared] = {}

    def block(self, graph: Graph, block: Block, place: str) -> Block:
        used = {*self.model.inputs, *self.model.outputs, *_names_used(graph)}
        with self.program.inside(block):
            for name, declared in graph.variables.items():
                if name in used and not (block.parent and name in self.model.weights):
                    self.declare(block, name, declared, (f"<{place}>", 0))
            for node in graph.nodes:
                label = f"{place}, {node.type} {node.number}"
                blocks = [
                    self.block(each, Block(self.program, block), label + " else" * at)
                    for at, each in enumerate(node.blocks)
                ]
                self.node(node, blocks, (f"<{place}>", node.number))
        return block

    def declare(self, block: Block, name: str, declared: Declared, where: Where) -> None:
        if declared.dtype not in _STORABLE:
            self.lacking[f"{declared.dtype} tensors"] = None
        dtype = np.dtype(declared.dtype if declared.dtype in _STORABLE else "float32")
        cls = ArrayVariable if declared.is_array else Variable
        made = block.declare(dtype, declared.sizes, name, cls)
        made.lod_level, self.declared[made] = declared.lod_level, declared
        if declared.is_array and self.model.is_legacy:
            record("create_array", _stage_new_array, [], [made], where=where)

    def variables(self, names: Iterable[str]) -> list[Variable]:
        found = {name: self.program.open_block.find(name) for name in names}
        if missing := [name for name, variable in found.items() if variable is None]:
            raise FormatError(f"{self.name} uses {missing[0]!r}, but does not declare it")
        return [found[name] for name in names]  # type: ignore[misc]

    def node(self, node: Node, blocks: Sequence[Block], where: Where) -> None:
        try:
            action, reads, writes = self.control(node) if blocks else self.plain(node)
        except Unsupported as error:
            self.lacking[f"{node.type} with {error}" if error.args else node.type] = None
            return
        inputs, outputs = self.variables(reads), self.variables(writes)
        has_effect = not outputs or node.type in ("print", MOVE) or bool(set(reads) & set(writes))
        record(node.type, action, inputs, outputs, blocks, where=where, has_effect=has_effect)

    def control(self, node: Node) -> tuple[Action, list[str], list[str]]:
        """make_operation finds out what the blocks read and write."""
        slots = node.inputs
        if node.type in ("conditional_block", "conditional_block_infer"):
            if not node.attributes.get("is_scalar_condition"):
                names = slots.get("Input") or slots.get("X", [])
                return functools.partial(_stage_unless_empty, len(names)), names, []
        elif node.type not in ("if", "while"):
            raise Unsupported
        conditions = [slots[key] for key in (0, "Condition", "Cond", "X") if key in slots]
        if not conditions or len(conditions[0]) != 1:
            raise FormatError(f"{self.name} has a {node.type} without a condition")
        return stage_loop if node.type == "while" else stage_branch, conditions[0], []

    def plain(self, node: Node) -> tuple[Action, list[str], list[str]]:
        reads, writes = names_in(node.inputs), names_in(node.outputs)
        if node.type == MOVE:
            if len(reads) != len(writes):
                raise FormatError(f"{self.name} yields {len(reads)} values for {len(writes)}")
            return _stage_move, reads, writes
        if node.type == "select_input":
            return (
                _stage_selection,
                [*node.inputs.get("Mask", []), *node.inputs.get("X", [])],
                writes,
            )
        if (operator := self.table.get(node.type)) is None:
            raise Unsupported
        bound, results = operator.bind(node), operator.results(node)
        if "state" in operator.parameters:
            bound["state"] = Read([self.program.generator().name])
        outputs = names_in(results)
        asked = {
            "is_legacy": self.model.is_legacy,
            "is_fluid": self.model.is_fluid,
            "declared": [self.declared[each] for each in self.variables(outputs)],
        }
        settings = {key: value for key, value in bound.items() if not isinstance(value, Read)}
        settings |= {key: value for key, value in asked.items() if key in operator.parameters}
        for key, parameter in operator.parameters.items():
            if parameter.default is parameter.empty and key not in bound | settings:
                raise FormatError(f"{self.name} has a {node.type} without its `{key}`")
        held = {key: value.names for key, value in bound.items() if isinstance(value, Read)}
        unmade = [name for name in writes if name not in (*outputs, *reads, *self.model.weights)]
        call = _Call(operator, settings, held, [*results.values()], unmade, self.model.is_legacy)
        return call, [name for names in held.values() for name in names], outputs


def _names_used(graph: Graph) -> set[str]:
    found = set[str]()
    for node in graph.nodes:
        found.update(names_in(node.inputs), names_in(node.outputs), *map(_names_used, node.blocks))
    return found


def _switched_by_train(graph: Graph) -> set[str]:
    found = set[str]()
    for node in graph.nodes:
        settings = node.attributes
        drops = settings.get("dropout_prob") and settings.get("num_layers") != 1
        if settings.get("is_test") and (drops or node.type.endswith("batch_norm")):
            found.add(node.type)
        found.update(*map(_switched_by_train, node.blocks))
    return found


def imported(files: models.Files) -> Imported:
    model, name = models.read_model(files.model), files.model.name
    importer = _Importer(model, name)
    program = importer.program
    with program_guard(program):
        block = importer.block(model.graph, program.global_block(), name)
        inputs, _ = importer.variables(model.inputs), importer.variables(model.outputs)
    if importer.lacking:
        lacking = ", ".join(sorted(importer.lacking))
        raise TranslationError(
            f"{files.model} needs what eddy lacks: {lacking}; docs/paddle-files.md lists the"
            " operators that it has"
        )
    weights = models.read_weights(files.weights, model.declared_weights())
    weights = {name: value for name, value in weights.items() if block.has_var(name)}
    for variable in inputs:
        variable.is_data = variable.stop_gradient = True
    for name, value in weights.items():
        variable = block.var(name)
        variable.persistable, variable.is_parameter = True, value.dtype.kind == "f"
        variable.declared_sizes = value.shape
    program.is_fluid = model.is_fluid
    switched = _switched_by_train(model.graph) if model.is_legacy else ()  # PIR stays as saved
    return Imported(program, model.inputs, model.outputs, weights, sorted(switched))
