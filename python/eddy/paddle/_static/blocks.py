"""Fluid's control flow, whose blocks are the bodies of `with` statements."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from eddy.paddle._base.compiling import Where
from eddy.paddle._ops.dispatch import Inputs, op
from eddy.paddle._program.program import (
    Block,
    Operation,
    Variable,
    default_main_program,
    users_line,
)
from eddy.paddle._program.recording import make_operation, new_block, record, visible
from eddy.paddle._program.replay import stage_branch, stage_loop
from eddy.staging import BOOL


def check_name(name: Any) -> None:
    if not isinstance(name, (str, type(None))):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")


def checked_condition(condition: Any, user: str, is_single: bool = True) -> Variable:
    if not isinstance(condition, Variable) or condition.element_type != BOOL or condition.is_array:
        shown = condition if isinstance(condition, Variable) else type(condition).__name__
        raise TypeError(f"the condition of {user} must be a bool Variable, not {shown}")
    if is_single and abs(math.prod(condition.sizes)) != 1:
        raise TypeError(f"the condition of {user} must have one element, not {condition.shape}")
    return condition


class While:
    def __init__(self, cond: Any, is_test: bool = False, name: str | None = None) -> None:
        self.cond = checked_condition(cond, "While")

    @contextmanager
    def block(self) -> Iterator[None]:
        condition, where = visible(self.cond), users_line()
        with new_block() as body:
            yield
        record("while", stage_loop, [condition], blocks=[body], where=where)


@op
def _none_is_empty(tensors: Inputs) -> Any:
    holds: Any = True
    for tensor in tensors:
        holds = holds & (math.prod(tensor.shape) > 0)
    return holds


class ConditionalBlock:
    def __init__(
        self, inputs: Sequence[Any], is_scalar_condition: bool = False, name: str | None = None
    ) -> None:
        if not all(isinstance(each, Variable) for each in inputs):
            raise TypeError("the inputs of a ConditionalBlock must be Variables")
        if is_scalar_condition and len(inputs) != 1:
            raise ValueError("a scalar condition is exactly one input")
        if is_scalar_condition:
            checked_condition(inputs[0], "ConditionalBlock")
        self.inputs, self.is_scalar_condition = list(inputs), is_scalar_condition

    @contextmanager
    def block(self) -> Iterator[None]:
        inputs, where = [visible(each) for each in self.inputs], users_line()
        with new_block() as body:
            yield
        if not self.is_scalar_condition:
            outer = default_main_program().open_block
            found = make_operation("", stage_branch, inputs, blocks=[body])
            read = [outer.find(name) for name in found.inputs if name not in found.outputs]
            inputs = [
                _none_is_empty([each for each in read if each is not None and not each.is_array])
            ]
        record("conditional_block", stage_branch, inputs, blocks=[body], where=where)


def _misplaced(operation: Operation, reason: str) -> ValueError:
    return ValueError("{}:{}: {} {}".format(*operation.where, operation.type, reason))


class Switch:
    """Each further case is recorded within the block that runs if the one before does not."""

    def __init__(self, name: str | None = None) -> None:
        self._is_open = self._had_scope = self._has_default = False
        self._cases: list[tuple[Block, Variable, Block, Where]] = []  # home, condition, body
        self._operation: Operation | None = None  # what the cases so far have come to

    def __enter__(self) -> Self:
        if self._had_scope or self._cases:
            raise ValueError("a switch has only one scope")
        self._is_open = self._had_scope = True
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._is_open = False
        if error is None and self._cases and (late := self._recorded_since()):
            raise _misplaced(late[0], "follows the last case; move it out of the switch")

    def scope(self) -> Switch:
        if self._had_scope:
            raise ValueError("a switch has only one scope")
        return self

    def __call__(self) -> None:
        """The cases are in the program already."""

    def _check_turn(self) -> None:
        if not self._is_open:
            raise ValueError("a case must be inside the `with` of its Switch")
        if self._has_default:
            raise ValueError("a switch has at most one default, which comes last")
        if self._cases and default_main_program().open_block is not self._cases[0][0]:
            raise ValueError("the cases of a switch must follow one another in one block")

    def _recorded_since(self) -> list[Operation]:
        operations = self._cases[0][0].ops
        assert self._operation is not None
        return operations[operations.index(self._operation) + 1 :]

    def _open_rest(self) -> tuple[Block, list[Operation]]:
        """Make the block for when no case so far holds, and move into it what came between."""
        outer, between = self._cases[0][0], self._recorded_since()
        for operation in between:
            if operation.has_effect:
                raise _misplaced(operation, "between cases changes something; put it in a case")
        rest = Block(outer.program, self._cases[-1][0])
        rest.ops, outer.ops = between, outer.ops[: len(outer.ops) - len(between)]
        for operation in between:
            for name in operation.outputs:
                variable = rest.vars[name] = outer.vars.pop(name)
                variable.block = rest
                variable.left_out_because = "is made between cases, so it ends with the switch"
            for block in operation.blocks:
                block.parent = rest
        return rest, list(between)

    @contextmanager
    def case(self, condition: Any) -> Iterator[None]:
        self._check_turn()
        program, where = default_main_program(), users_line()
        checked_condition(condition, "a case")
        home, between = self._open_rest() if self._cases else (program.open_block, [])
        with program.inside(home):
            condition = visible(condition)
            with new_block() as body:
                yield
        _check_used(between, make_operation("", stage_branch, [condition], blocks=[body]))
        self._cases.append((home, condition, body, where))
        self._assemble(None)

    @contextmanager
    def default(self) -> Iterator[None]:
        self._check_turn()
        if not self._cases:
            raise ValueError("a default must follow a case")
        rest, between = self._open_rest()
        with default_main_program().inside(rest):
            yield
        _check_used(between, *rest.ops[len(between) :])
        self._has_default = True
        self._assemble(rest)

    default_case = default

    def _assemble(self, default: Block | None) -> None:
        """Put each case's operation, with what it now reads and writes, at the end of its home."""
        rest = default
        for home, condition, body, where in reversed(self._cases):
            if home.ops and home.ops[-1].blocks[:1] == (body,):
                home.ops.pop()
            blocks = [body, rest] if rest else [body]
            with home.program.inside(home):
                self._operation = record(
                    "switch", stage_branch, [condition], (), blocks, where=where
                )
            rest = home


def _check_used(between: list[Operation], *users: Operation) -> None:
    used = {name for user in users for name in user.inputs}
    for operation in reversed(between):
        if used.isdisjoint(operation.outputs):
            reason = "stands between cases, but the next case does not use it; move it out"
            raise _misplaced(operation, reason)
        used.update(operation.inputs)


class switch(Switch):
    """A Switch that needs no `with`."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self._is_open = True
