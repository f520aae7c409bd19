"""Control flow whose blocks are functions: cond, case, switch_case and while_loop."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np

from eddy.paddle._base import modes
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.pytrees import flatten, map_structure, pack_sequence_as, same_structure
from eddy.paddle._base.tensors import BaseTensor, is_number
from eddy.paddle._ops.creation import assign, full, to_tensor
from eddy.paddle._ops.elementwise import equal
from eddy.paddle._program.program import Variable, default_main_program, users_line
from eddy.paddle._program.recording import (
    common_sizes,
    declare,
    new_block,
    record,
    record_writes,
    visible,
)
from eddy.paddle._program.replay import stage_branch
from eddy.paddle._static.blocks import While, check_name, checked_condition
from eddy.staging import (
    List,
    Location,
    branch,
    each,
    is_staging,
    iteration,
    leaves,
    lists,
    loop,
    room_for_staging,
)

_MISMATCH = "Incompatible return values of true_fn and false_fn in cond"


def _check_callable(function: Any, role: str) -> None:
    if not callable(function):
        raise TypeError(f"{role} must be callable, not {type(function).__name__}")


def _items(value: Any) -> Any:
    return iteration.spread(value, "this list") if isinstance(value, List) else value


def _as_tensor(value: Any) -> Any:
    if is_number(value) and default_main_program().is_fluid:
        return to_tensor([value])
    return value if isinstance(value, BaseTensor) else to_tensor(value)


def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    name: str | None = None,
    return_names: Any = None,
) -> Any:
    check_name(name)
    for function, role in ((true_fn, "true_fn"), (false_fn, "false_fn")):
        if function is not None:
            _check_callable(function, f"the {role} of cond")
    if_true, if_false = (
        functools.partial(modes.call, function or (lambda: None))
        for function in (true_fn, false_fn)
    )
    mode = modes.mode_of([pred])
    if mode is Mode.STAGE:
        return branch(pred, if_true, if_false)
    if mode is Mode.EAGER:
        return if_true() if pred else if_false()
    return _record_cond(visible(checked_condition(pred, "cond")), if_true, if_false)


def _record_cond(pred: Variable, *functions: Callable[[], Any]) -> Any:
    where, blocks, returned = users_line(), [], []
    for function in functions:
        with new_block() as block:
            returned.append(function())
        blocks.append(block)
    if not same_structure(*returned):
        raise ValueError(f"{_MISMATCH}: they are not nested alike")
    results, outputs, sides = [], [], []
    for a, b in zip(*map(flatten, returned), strict=True):
        if not isinstance(a, (BaseTensor, np.ndarray)) and type(a) is type(b) and a == b:
            results.append(a)
            continue
        if not all(isinstance(v, (BaseTensor, np.ndarray)) or is_number(v) for v in (a, b)):
            raise ValueError(f"{_MISMATCH}: {type(a).__name__} and {type(b).__name__}")
        pair = []
        for block, value in zip(blocks, (a, b), strict=True):
            with block.program.inside(block):
                pair.append(visible(_as_tensor(value)))
        sizes = common_sizes(*(side.declared_sizes for side in pair))
        outputs.append(declare(pair[0].element_type, sizes, cls=type(pair[0])))
        results.append(outputs[-1])
        sides.append(pair)
    for block, values in zip(blocks, zip(*sides, strict=True), strict=False):
        with block.program.inside(block):
            record_writes(outputs, values, has_effect=False)
    record("cond", stage_branch, [pred], outputs, blocks, where=where)
    return pack_sequence_as(returned[0], results)


def _first_true(pairs: Sequence[tuple[Callable[[], Any], Any]], default: Any) -> Any:
    def from_case(at: int) -> Any:
        if at == len(pairs):
            return modes.call(default)
        test, function = pairs[at]
        return cond(test(), function, lambda: from_case(at + 1))

    with room_for_staging() if len(pairs) > 16 else nullcontext():  # each further case nests
        return from_case(0)


def case(pred_fn_pairs: Any, default: Any = None, name: str | None = None) -> Any:
    pairs = _items(pred_fn_pairs)
    if not isinstance(pairs, (list, tuple)) or not pairs:
        raise TypeError("pred_fn_pairs must be a list or tuple of pairs")
    for pair in pairs:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError("each item of pred_fn_pairs must be a tuple (pred, fn)")
        if not isinstance(pair[0], BaseTensor) and not is_staging():
            raise TypeError(f"the pred of a case must be a Variable, not {type(pair[0]).__name__}")
        _check_callable(pair[1], "the fn of a case")
    if default is None:
        *pairs, (_, default) = pairs
    _check_callable(default, "the default of case")
    return _first_true([(functools.partial(lambda p: p, pred), fn) for pred, fn in pairs], default)


def switch_case(
    branch_index: Any, branch_fns: Any, default: Any = None, name: str | None = None
) -> Any:
    is_index = isinstance(branch_index, BaseTensor) and branch_index.element_type.kind in "iu"
    if not is_index and not (is_staging() and is_number(branch_index)):
        raise TypeError("branch_index must be a Variable of uint8, int32 or int64")
    given = _items(branch_fns)
    if not isinstance(given, (list, tuple, dict)) or not given:
        raise TypeError("branch_fns must be a dict, a list or a tuple, and not empty")
    pairs = list(given.items() if isinstance(given, dict) else given)
    functions: dict[int, Any] = {}
    for pair in enumerate(pairs) if all(map(callable, pairs)) else pairs:
        if not isinstance(pair, tuple) or len(pair) != 2 or not isinstance(pair[0], int):
            raise TypeError("each item of branch_fns must be a function, or a tuple (int, fn)")
        if pair[0] in functions:
            raise ValueError(f"branch_fns has the key {pair[0]} twice")
        _check_callable(pair[1], f"the fn of key {pair[0]}")
        functions[pair[0]] = pair[1]
    if default is None:
        default = functions.pop(max(functions))
    _check_callable(default, "the default of switch_case")
    index = branch_index.astype("int64") if is_index else branch_index
    tests = [(functools.partial(equal, index, key), fn) for key, fn in functions.items()]
    return _first_true(tests, default)


def _next_values(returned: Any, loop_vars: Sequence[Any]) -> list[Any]:
    returned = _items(returned)
    values = list(returned) if isinstance(returned, (list, tuple)) else [returned]
    if len(values) != len(loop_vars):
        raise ValueError(
            "the body of while_loop must return the same structure as loop_vars, but gives"
            f" {len(values)} values for {len(loop_vars)}"
        )
    return values


def while_loop(
    cond: Any, body: Any, loop_vars: Any, is_test: bool = False, name: str | None = None
) -> Any:
    _check_callable(cond, "the cond of while_loop")
    _check_callable(body, "the body of while_loop")
    loop_vars = _items(loop_vars)
    if not isinstance(loop_vars, (list, tuple)):
        raise TypeError(f"loop_vars must be a list or a tuple, not {type(loop_vars).__name__}")
    if not loop_vars:
        raise ValueError("loop_vars is empty")
    mode = modes.mode_of(leaves(loop_vars))
    if mode is Mode.STAGE:
        return _stage_loop(cond, body, loop_vars)
    if mode is Mode.RECORD:
        with modes.using(mode):
            return record_loop(cond, body, loop_vars, default_main_program().is_fluid)
    values = list(loop_vars)
    while cond(*values):
        values = _next_values(body(*values), values)
    return values


def _stage_loop(cond: Any, body: Any, loop_vars: Sequence[Any]) -> Any:
    carried = iteration.Variable(tuple(loop_vars))

    def trip(_: Any) -> None:
        returned = modes.call(body, *carried.value)
        carried.set(each(returned, lambda one: tuple(_next_values(one, loop_vars))))

    stores = [Location(carried, "value")]
    loop(trip, condition=lambda _: modes.call(cond, *carried.value), stores=stores)
    return lists.new_list(carried.value)


class _Alias:
    """A loop variable is the tensor that it started as, until a trip returns another for it."""

    def __init__(self, given: Variable, cell: Variable) -> None:
        self.given, self.cell = visible(given), cell
        self.flag: Variable | None = None  # only a change in place needs one

    def _holds(self) -> Variable:
        if self.flag is None:
            with self.cell.block.program.inside(self.cell.block):
                self.flag = full([], True)
        return self.flag

    @contextmanager
    def linked(self) -> Iterator[None]:
        before = self.given.aliases
        self.given.aliases += ((self.cell, self._holds),)
        self.cell.aliases = ((self.given, self._holds),)
        try:
            yield
        finally:
            self.given.aliases, self.cell.aliases = before, ()


def record_loop(cond: Any, body: Any, loop_vars: Any, overwrites: bool) -> Any:
    """In Fluid the given variables are the loop's own. Today only changes in place reach them."""
    given = flatten(loop_vars)
    cells: list[Any] = []
    aliases = {}
    for at, value in enumerate(given):
        is_own = isinstance(value, Variable) and (overwrites or value.is_array)
        is_own = is_own and not any(value is other for other in cells)
        cells.append(value if is_own else assign(_as_tensor(value)))
        if isinstance(value, Variable) and not overwrites and not value.is_array:
            aliases[at] = _Alias(value, cells[at])
    is_same = overwrites and all(a is b for a, b in zip(given, cells, strict=True))
    carried = loop_vars if is_same else pack_sequence_as(list(loop_vars), cells)

    def arguments() -> Any:  # the functions may change the lists and dicts that they are given
        return map_structure(lambda same: same, carried)

    going = assign(checked_condition(cond(*arguments()), "while_loop"))
    results = list(cells)
    with While(going).block():
        with ExitStack() as links:
            for alias in aliases.values():
                links.enter_context(alias.linked())
            values = _next_values(body(*arguments()), carried)
        if not same_structure(values, carried):
            raise ValueError("the body of while_loop must return the same structure as loop_vars")
        values = flatten(values)
        changed = [(a, b) for a, b in zip(cells, values, strict=True) if a is not b]
        for at, alias in aliases.items():
            if alias.flag is None:
                continue
            if values[at] is alias.cell or values[at] is given[at]:
                results[at] = given[at]
            else:
                changed.append((alias.flag, False))
        if changed:
            record_writes([a for a, _ in changed], [_as_tensor(b) for _, b in changed])
        record_writes([going], [checked_condition(cond(*arguments()), "while_loop")])
    return carried if is_same else pack_sequence_as(list(loop_vars), results)
