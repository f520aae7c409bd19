"""The table of operators, which serves PIR and the legacy format.

An operator is a function of stand-ins. Its positional parameters are PIR's inputs, and the others
its attributes. A legacy node is matched by name: `starts` is the slot StartsTensor,
StartsTensorList or Starts, or else the attribute `starts`. An annotation says how an argument is
passed. An operator may also ask for `is_legacy` and `is_fluid`, for the `declared` types of its
outputs, and for the generator's `state`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from eddy.paddle._base import dtypes
from eddy.paddle._base.lod import data_of, lod_of
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.tensors import as_array
from eddy.paddle._formats import schema
from eddy.paddle._formats.graphs import Node, Slots
from eddy.paddle._operators import known
from eddy.paddle._program.passing import passed, without_lod
from eddy.paddle._program.replay import StagedArray
from eddy.staging import Array, Function, Staged, constant, type_of

Tensor: TypeAlias = Staged  # an Array, perhaps 0-d
Tensors: TypeAlias = Staged  # a list of them, or the items of a tensor array
Held: TypeAlias = Staged  # an Array or a tensor array
WithLoD: TypeAlias = Staged  # as Held, or a Ragged. The operator then gives its results their LoD
AllWithLoD: TypeAlias = Staged  # as Tensors, likewise
Number: TypeAlias = Staged  # a Python number, or a stand-in for one
Numbers: TypeAlias = Staged  # a list of those
Constant: TypeAlias = Staged  # a Python number
Constants: TypeAlias = Staged  # a list of those
Dtype: TypeAlias = Staged  # NumPy's, or None

# Attributes that say where and how fast an operator runs, or that only training reads.
_HINTS = frozenset(
    "op_role op_role_var op_namescope op_callstack op_device struct_name name place place_type"  # noqa: SIM905
    " force_cpu persistable stop_gradient is_test use_cudnn use_mkldnn use_onednn use_addto"
    " mkldnn_data_type onednn_data_type workspace_size_MB exhaustive_search origin_id"
    " Scale_in Scale_in_eltwise Scale_out Scale_weights Scale_x Scale_y scale_x scale_y scale_out"
    " with_quant_attr out_threshold support_int8 is_sparse sparse trainer_id infer_flags inplace"
    " fuse_brelu_threshold x_data_format y_data_format data_format"
    " @ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@".split()
)


class Unsupported(Exception):
    """A node has an input or a setting that eddy lacks."""


class Read(NamedTuple):
    """An argument that variables hold."""

    names: list[str]


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Staged]
    parameters: Mapping[str, inspect.Parameter]
    gives: list[str]  # the legacy slots of its results
    aliases: Mapping[str, str]  # other names of parameters; `>` marks a slot of the outputs
    ignores: list[str]  # inputs and attributes that do not change the results
    only: Mapping[str, Staged]  # attributes that must have this value
    like: str  # the operation whose rule passes a LoD on
    takes_unset: bool  # a variable without a value is passed as None

    def bind(self, node: Node) -> dict[str, Staged]:
        """Return a Read or a constant for each parameter that the node has a value for."""
        slots = {slot: names for slot, names in node.inputs.items() if names}
        attributes, found = dict(node.attributes), dict[str, Staged]()
        for position, (name, parameter) in enumerate(self.parameters.items()):
            names = [*self.aliases.get(name, "").split(), name]
            given = [node.outputs.get(each[1:]) for each in names if each[0] == ">"]
            if parameter.kind is not parameter.KEYWORD_ONLY:
                given.append(slots.pop(position, None))
            given += _take(slots, [n + end for n in names for end in ("Tensor", "TensorList", "")])
            for value in [*map(Read, filter(None, given)), *_take(attributes, names)]:
                found.setdefault(name, value)
        lacking = [f"the input {slot}" for slot in slots if slot not in self.ignores]
        for name, value in attributes.items():
            # What Paddle adds to an operator is off unless it is asked for.
            is_idle = not value or name in _HINTS or name in self.ignores
            if value != self.only[name] if name in self.only else not is_idle:
                lacking.append(f"{name}={value!r}")
        if lacking:
            raise Unsupported(" and ".join(lacking))
        return found

    def results(self, node: Node) -> Slots:
        """Return the outputs in the order of the results."""
        if all(isinstance(slot, int) for slot in node.outputs):
            return node.outputs
        return {slot: node.outputs.get(slot, []) for slot in self.gives}

    def call(self, settings: Mapping[str, Staged], read: Mapping[str, list[Staged]]) -> Staged:
        """Return a list of values for each output."""
        forms = {name: each.annotation for name, each in self.parameters.items()}
        arguments = {name: _from_setting(value, forms[name]) for name, value in settings.items()}
        arguments |= {name: _from_values(values, forms[name]) for name, values in read.items()}
        found = self.function(**arguments)
        first = next((read[name][0] for name in read if forms[name] in _WITH_ROWS), None)
        passes = lod_of(first) and not {"WithLoD", "AllWithLoD"}.intersection(forms.values())

        def finished(value: Staged) -> Staged:
            value = as_array(value) if type_of(value) else value
            return passed(self.like, arguments, first, value) if passes else value

        outputs = found if type(found) is tuple else (found,)
        return [[*map(finished, each if type(each) is list else [each])] for each in outputs]


_WITH_ROWS = ("Tensor", "Tensors", "Held")


def _take(table: dict[Staged, Staged], names: list[str]) -> list[Staged]:
    """Remove and return what has these names, whatever its case and underscores."""

    def plain(name: str) -> str:
        return name.lower().replace("_", "")

    keys = {plain(key): key for key in table if isinstance(key, str)}
    return [table.pop(keys[name]) for name in dict.fromkeys(map(plain, names)) if name in keys]


def _from_setting(value: Staged, form: str) -> Staged:
    if form == "Dtype":
        name = value if isinstance(value, str) else schema.DTYPES[value] if value >= 0 else ""
        return None if name.lower()[:9] in ("", "undefined") else dtypes.to_numpy(name)
    return as_list(value) if form in ("Numbers", "Constants") else value


def _from_values(values: list[Staged], form: str) -> Staged:
    if form in ("Tensors", "AllWithLoD"):
        items = values[0].whole() if isinstance(values[0], StagedArray) else values
        return without_lod(items) if form == "Tensors" else items
    if form == "WithLoD":
        return values[0]
    values = list(map(data_of, values))
    if form != "Held" and not all(isinstance(value, Array) for value in values):
        raise TypeError("a tensor is needed, but a tensor array is given")
    if form in ("Numbers", "Constants"):
        found = known.numbers(values[0]) if len(values) == 1 else list(map(known.number, values))
        return found if form == "Numbers" else [constant(each, "a setting") for each in found]
    (value,) = values
    if form in ("Tensor", "Held"):
        return value
    return known.number(value) if form == "Number" else constant(known.number(value), "a setting")


PIR: dict[str, Operator] = {}
LEGACY: dict[str, Operator] = {}


def operator(
    pir: str,
    legacy: str | None = None,
    /,
    *,
    gives: str = "Out",
    ignores: str = "",
    only: Mapping[str, Staged] | None = None,
    like: str = "",
    takes_unset: bool = False,
    **aliases: str,
) -> Callable[[Function], Function]:
    """Register a function under PIR's names, and under the legacy ones if those differ."""

    def register(function: Function) -> Function:
        parameters, rule = inspect.signature(function).parameters, like or pir.partition(" ")[0]
        settings = gives.split(), aliases, ignores.split(), only or {}, rule, takes_unset
        made = Operator(function, parameters, *settings)
        PIR.update(dict.fromkeys(pir.split(), made))
        LEGACY.update(dict.fromkeys((pir if legacy is None else legacy).split(), made))
        return function

    return register
