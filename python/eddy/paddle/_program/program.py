"""Programs, their blocks and their variables. Within a program, a variable is known by its name."""

from __future__ import annotations

import copy
import dataclasses
import enum
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from eddy.paddle._base import modes, seeds, unique_name
from eddy.paddle._base.compiling import Where
from eddy.paddle._base.errors import Partial, lacking
from eddy.paddle._base.kernels import Call
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.sizes import Size
from eddy.paddle._base.tensors import BaseTensor, Parameter, Tensor
from eddy.staging import is_users

if TYPE_CHECKING:
    from eddy.paddle._program.replay import Replay

GENERATOR = "@GENERATOR@"


def users_line() -> Where:
    frame: Any = sys._getframe(1)
    while frame.f_back and not is_users(frame):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def grad_var_name(var_name: str) -> str:
    return f"{var_name}@GRAD"


class Variable(BaseTensor):
    """A cell of a program. Its dtype and sizes are those of what was last recorded into it."""

    mode = Mode.RECORD
    is_array = False
    is_data = False
    checks_feed = False
    is_parameter = False
    need_clip = True
    regularizer: Any = None
    is_rank_table = False
    lod_level = 0  # what recording expects; the LoD that a run gives it decides
    tensor: Tensor | None = None  # holds its value between runs, in place of the scope
    # The variables that are the same tensor as this one, each while its bool variable is true.
    aliases: tuple[tuple[Variable, Callable[[], Variable]], ...] = ()
    left_out_because: str | None = None  # why code outside its block cannot see it

    def __init__(
        self, block: Block, name: str, dtype: np.dtype[Any], sizes: Sequence[int] | None
    ) -> None:
        self.block, self.name, self.where = block, name, users_line()
        self.declared_type, self.declared_sizes = dtype, None if sizes is None else tuple(sizes)
        self.persistable = self.stop_gradient = False
        self.optimize_attr = {"learning_rate": 1.0}

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self.block.program.changed()

    def __deepcopy__(self, memo: dict[int, Any]) -> Variable:
        if self.is_parameter and id(self.block) not in memo:  # one name would be one parameter
            raise NotImplementedError(lacking("deep copies of a static program's parameters"))
        made = memo[id(self)] = object.__new__(type(self))
        vars(made).update(copy.deepcopy(vars(self), memo))
        return made

    @property
    def element_type(self) -> np.dtype[Any]:
        return self.declared_type

    @property
    def sizes(self) -> tuple[int, ...]:
        return (-1,) if self.declared_sizes is None else self.declared_sizes

    @property
    def shape(self) -> Size:
        return Size(self.sizes)

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self.stop_gradient = not value

    @property
    def grad_name(self) -> str:
        return grad_var_name(self.name)

    def _has_no_value(self, *_: Any) -> NoReturn:
        raise TypeError(
            f"{self.name} has no value until an Executor runs its program; fetch it, or branch"
            " with cond() and loop with while_loop()"
        )

    __bool__ = __int__ = __float__ = __index__ = __array__ = numpy = item = _has_no_value

    def __iter__(self) -> Iterator[Any]:
        if self.is_array or not self.sizes or self.sizes[0] < 0:
            self._has_no_value()
        return (self[index] for index in range(self.sizes[0]))  # type: ignore[index]

    def __repr__(self) -> str:
        kind = "param" if self.is_parameter else "persist var" if self.persistable else "var"
        held = f"{self.element_type}{list(self.sizes)}"
        return f"{kind} {self.name}: {f'array of {held}' if self.is_array else held}"


class Role(enum.Enum):
    FORWARD = enum.auto()
    TRAINING = enum.auto()  # gradients, updates and rate schedules, which a test clone leaves out


@dataclass(frozen=True, eq=False)
class Operation:
    """`inputs` and `outputs` include the outer variables that its blocks read and write."""

    type: str
    action: Callable[[Replay, Operation], None]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    where: Where
    role: Role
    blocks: tuple[Block, ...] = ()
    call: Call | None = None
    has_effect: bool = False  # besides defining its outputs
    printed_gradient: Callable[[Any], Any] | None = None
    test_action: Callable[[Replay, Operation], None] | None = None  # if a test clone's differs

    @property
    def input_arg_names(self) -> list[str]:
        return list(self.inputs)

    @property
    def output_arg_names(self) -> list[str]:
        return list(self.outputs)

    def __repr__(self) -> str:
        arguments = ", ".join(dict.fromkeys(self.inputs))
        shown = self.call.show(self.inputs) if self.call else f"{self.type}({arguments})"
        return f"{', '.join(self.outputs)} = {shown}" if self.outputs else shown


class Block(Partial):
    def __init__(self, program: Program, parent: Block | None) -> None:
        self.program, self.parent, self.idx = program, parent, len(program.blocks)
        self.vars: dict[str, Variable] = {}
        self.ops: list[Operation] = []
        program.blocks.append(self)

    @property
    def parent_idx(self) -> int:
        return self.parent.idx if self.parent else -1

    def has_var(self, name: str) -> bool:
        return name in self.vars

    def var(self, name: str) -> Variable:
        if name not in self.vars:
            raise ValueError(f"block {self.idx} has no variable {name!r}")
        return self.vars[name]

    def chain(self) -> Iterator[Block]:
        """Yield this block and all around it."""
        block: Block | None = self
        while block is not None:
            yield block
            block = block.parent

    def find(self, name: str) -> Variable | None:
        return next((block.vars[name] for block in self.chain() if name in block.vars), None)

    def declare(
        self,
        dtype: np.dtype[Any],
        sizes: Sequence[int] | None,
        name: str | None = None,
        cls: type[Variable] = Variable,
    ) -> Variable:
        while name is None:
            name = unique_name.generate("tmp")
            name = None if self.find(name) is not None else name
        self.vars[name] = cls(self, name, dtype, sizes)
        return self.vars[name]

    def take_copy(self, variable: Variable) -> Variable:
        made = self.vars[variable.name] = copy.copy(variable)
        made.block = self
        return made

    def all_parameters(self) -> list[Variable]:
        return [each for each in self.vars.values() if each.is_parameter]

    def walk(self) -> Iterator[Operation]:
        """Yield the operations of this block and of all within it."""
        for operation in self.ops:
            yield operation
            for block in operation.blocks:
                yield from block.walk()

    def lines(self, indent: str) -> Iterator[str]:
        yield f"{indent}block {self.idx} {{"
        yield from (f"{indent}  {variable!r}" for variable in self.vars.values())
        for operation in self.ops:
            yield f"{indent}  {operation!r}"
            for block in operation.blocks:
                yield from block.lines(f"{indent}    ")
        yield f"{indent}}}"


class Program(Partial):
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.compiled: dict[Any, Any] = {}  # by the Executor
        self._seed = 0
        self.own_generator: tuple[int, Tensor] | None = None
        self.is_fluid = False  # it uses the old spelling, and so gets the old rules
        self.role = Role.FORWARD
        self.blocked: set[str] = set()  # computed variables at which some gradient stops
        self.crossed: set[str] = set()  # and those that some gradient passes through
        self.open_block = Block(self, None)

    @property
    def random_seed(self) -> int:
        return self._seed

    @random_seed.setter
    def random_seed(self, value: int) -> None:
        if not isinstance(value, (int, np.integer)):
            raise ValueError(f"random_seed must be an int, not {value!r}")  # noqa: TRY004
        self._seed = int(value)
        if value and self in _defaults.values() and modes.in_dynamic_mode():
            seeds.seed(self._seed)  # the way in which Fluid's eager code is seeded

    def changed(self) -> None:
        self.compiled.clear()

    def global_block(self) -> Block:
        return self.blocks[0]

    def current_block(self) -> Block:
        return self.open_block

    def block(self, index: int) -> Block:
        return self.blocks[index]

    @property
    def num_blocks(self) -> int:
        return len(self.blocks)

    def list_vars(self) -> list[Variable]:
        return [variable for block in self.blocks for variable in block.vars.values()]

    def all_parameters(self) -> list[Variable]:
        return self.global_block().all_parameters()

    def adopt(self, tensor: Tensor) -> Variable:
        """Return the variable through which runs read and update an eager tensor."""
        block = self.global_block()
        for variable in block.vars.values():
            if variable.tensor is tensor:
                return variable
        name = None if block.has_var(tensor.name) else tensor.name
        made = block.declare(tensor.element_type, tensor.sizes, name)
        made.tensor, made.persistable, made.stop_gradient = tensor, True, tensor.stop_gradient
        if isinstance(tensor, Parameter):
            made.is_parameter, made.optimize_attr = True, tensor.optimize_attr
            made.need_clip, made.regularizer = tensor.need_clip, tensor.regularizer
        return made

    def generator(self) -> Variable:
        block = self.global_block()
        if not block.has_var(GENERATOR):
            block.declare(np.dtype(np.uint64), (6,), GENERATOR)
        return block.var(GENERATOR)

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        """Record into a block."""
        before, self.open_block = self.open_block, block
        try:
            with modes.using(Mode.RECORD):
                yield block
        finally:
            self.open_block = before

    @contextmanager
    def at_start(self) -> Iterator[None]:
        """Record ahead of all that the program has."""
        block = self.global_block()
        later, block.ops = block.ops, []
        try:
            with self.inside(block):
                yield
        finally:
            block.ops += later

    @contextmanager
    def for_training(self) -> Iterator[None]:
        before, self.role = self.role, Role.TRAINING
        try:
            yield
        finally:
            self.role = before

    def clone(self, for_test: bool = False) -> Program:
        made = Program()
        made.random_seed, made.is_fluid = self.random_seed, self.is_fluid
        made.blocked, made.crossed = set(self.blocked), set(self.crossed)
        _copy_block(self.global_block(), made.global_block(), for_test)
        for name in self._names_used() - made._names_used():
            for block in made.blocks:
                if name in block.vars and not (
                    block.vars[name].is_data or block.vars[name].is_parameter
                ):
                    del block.vars[name]
        return made

    def _names_used(self) -> set[str]:
        return {name for op in self.global_block().walk() for name in (*op.inputs, *op.outputs)}

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        return "\n".join(self.global_block().lines(""))

    def __str__(self) -> str:
        return self.to_string()


def _copy_block(source: Block, target: Block, for_test: bool) -> Block:
    for variable in source.vars.values():
        target.take_copy(variable)
    for operation in source.ops:
        if for_test and operation.role is Role.TRAINING:
            continue
        blocks = [_copy_block(b, Block(target.program, target), for_test) for b in operation.blocks]
        call = operation.call
        if for_test and call:
            call = call.with_argument("training", False)
        action = (for_test and operation.test_action) or operation.action
        target.ops.append(
            dataclasses.replace(operation, action=action, blocks=tuple(blocks), call=call)
        )
    return target


_defaults = {"main": Program(), "startup": Program()}


def default_main_program() -> Program:
    return _defaults["main"]


def default_startup_program() -> Program:
    return _defaults["startup"]


def _switch(which: str, program: Program) -> Program:
    if not isinstance(program, Program):
        raise TypeError(f"the {which} program must be a Program, not {type(program).__name__}")
    before, _defaults[which] = _defaults[which], program
    return before


def switch_main_program(program: Program) -> Program:
    return _switch("main", program)


def switch_startup_program(program: Program) -> Program:
    return _switch("startup", program)


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    before = dict(_defaults)
    try:
        switch_main_program(main_program)
        if startup_program is not None:
            switch_startup_program(startup_program)
        with modes.using(Mode.RECORD):
            yield
    finally:
        _defaults.update(before)


@contextmanager
def fluid_program_guard(main_program: Program, startup_program: Any = None) -> Iterator[None]:
    with program_guard(main_program, startup_program):
        main_program.is_fluid = True
        yield


@contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Paddle uses the prefix only to group operations in a drawing."""
    yield
