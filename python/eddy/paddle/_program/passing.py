"""How a LoD passes through an operation that knows nothing of sequences.

As in Fluid, the results take the LoD of the first tensor operand, unless _RULES says otherwise.
Only a kernel's parameters that are annotated WithLoD or AllWithLoD see a LoD themselves.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from eddy.paddle._base.kernels import Call
from eddy.paddle._base.lod import Ragged, data_of
from eddy.paddle._base.pytrees import as_list, flatten
from eddy.staging import Array, List, Slot, branch, each, iteration, lists

# Given the arguments by name, the operand and a result: whether the LoD passes, perhaps staged.
Rule = Callable[[dict[str, Any], Array, Array], Any]
_SEES_LOD = ("WithLoD", "AllWithLoD")


def _if_rows_stay(arguments: dict[str, Any], x: Array, result: Array) -> Any:
    widths = [math.prod(each.shape[1:]) for each in (x, result)]
    if all(type(width) is int for width in widths):
        return widths[0] == widths[1]  # which spares the later operations a branch
    return x.size_of(0) == result.size_of(0)


def _if_as_many_rows(arguments: dict[str, Any], x: Array, result: Array) -> Any:
    return x.size_of(0) == result.size_of(0)


def _unless_along_rows(name: str, default: Any = None) -> Rule:
    def rule(arguments: dict[str, Any], x: Array, result: Array) -> bool:
        axes = as_list(arguments.get(name, default))
        return bool(axes) and all(axis % x.ndim for axis in axes)

    return rule


def _unless_rows_are_indexed(arguments: dict[str, Any], x: Array, result: Array) -> bool:
    index = arguments["index"]
    first, *others = index if isinstance(index, tuple) and index else (index,)
    if first is Ellipsis:
        return sum(part is not None for part in others) < x.ndim
    return isinstance(first, slice) and first.start is first.stop is first.step is None


def _never(arguments: dict[str, Any], x: Array, result: Array) -> bool:
    return False


def _for(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


_RULES = {
    **_for("reshape flatten squeeze unsqueeze", _if_rows_stay),
    **_for("tile expand expand_as", _if_as_many_rows),
    **_for("sum mean prod max min amax amin all any logsumexp", _unless_along_rows("axis")),
    **_for("var std norm median nanmean count_nonzero", _unless_along_rows("axis")),
    **_for("split unbind", _unless_along_rows("axis", 0)),
    **_for("strided_slice", lambda arguments, x, _: any(arguments["axes"][:1])),
    **_for("getitem", _unless_rows_are_indexed),
    **_for("transpose t moveaxis swapaxes unstack gather scatter gru_unit lstm_unit", _never),
    **_for("argmax argmin shape nonzero unique bincount sequence_mask filled sizes_along", _never),
    **_for("gather_tree temporal_shift nearest_at_corners yolo_loss", _never),
}


def without_lod(value: Any) -> Any:
    """Return a tensor's rows, or a list of those of a tensor array's items."""
    if not isinstance(value, List):
        return list(map(data_of, value)) if isinstance(value, list) else data_of(value)
    if isinstance(value.list_type.find().item, Slot):
        return value
    made = lists.new_run_time_list(site=("rows", value.list_type.find()))
    iteration.for_each(value, lambda item: lists.append(made, each(item, data_of)))
    return made


def passed(name: str, arguments: dict[str, Any], first: Any, result: Array) -> Any:
    """Return a result of the operation `name`, with the LoD of its first operand if that passes."""
    if not isinstance(first, Ragged) or not result.ndim:
        return result
    passes = name not in _RULES or _RULES[name](arguments, first.data, result)
    return branch(passes, lambda: Ragged(result, first.lod), lambda: result)


class _Position:
    """Stands for an operand among a call's arguments."""

    def __init__(self, at: int) -> None:
        self.at = at


def stage_with_lod(call: Call, operands: Sequence[Any]) -> tuple[list[Any], type | None]:
    """As Call.stage. A result may be a Ragged, or a choice between that and its rows."""
    if not any(isinstance(value, (Ragged, List, list)) for value in operands):
        return call.stage(operands)
    kinds = call.operator.kinds
    arguments = call.filled([_Position(at) for at in range(len(operands))])
    places = {
        name: [each.at for each in flatten(arguments.get(name)) if isinstance(each, _Position)]
        for name in kinds
    }
    seeing = {at for name, kind in kinds.items() if kind in _SEES_LOD for at in places[name]}
    given = [value if at in seeing else without_lod(value) for at, value in enumerate(operands)]
    results, packing = call.stage(given)
    tensors = (name for name in kinds if kinds[name] != "Shape" and name != "state")
    first = next((operands[at] for name in tensors for at in places[name]), None)
    if any(kind in _SEES_LOD for kind in kinds.values()):
        return results, packing
    return [passed(call.operator.name, arguments, first, each) for each in results], packing
