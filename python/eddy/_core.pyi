"""The extension module. A failure in C becomes the exception that its status names."""

import ast
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

NUMBER: int
SCALAR: int
ARRAY: int
MAX_RANK: int
MAX_NESTING: int
SCALAR_OPS: dict[str, int]  # name: the op's number, for attributes

class Type(NamedTuple):
    """An eddy_type. Any tuple of these four is accepted as one."""

    kind: int
    dtype: np.dtype[Any]
    rank: int
    depth: int

class Value:
    """Keeps its builder alive. Values of the same IR value are equal, and hash alike."""

    @property
    def type(self) -> Type: ...
    @property
    def sizes(self) -> tuple[int, ...]:
        """One for each axis; negative for a symbol."""
    @property
    def constant(self) -> bool | int | float | None:
        """The value of a `const` node, or of a size that is known."""
    @property
    def is_new(self) -> bool:
        """Whether an operation of the block being built has made it, as a new array or a view."""
    def sources(self) -> tuple[Value, ...] | None:
        """The number parameters and the array parameters' shapes that decide a scalar.

        None if elements of arrays, lists or a loop's trips have a say.
        """

class Block: ...

# Python's numbers and NumPy's scalars become constants. An int past 64 bits is an OverflowError,
# except that one which fits uint64 becomes a NumPy scalar.
Operand: TypeAlias = Value | bool | int | float | np.generic

class Builder:
    """An eddy_builder with a new module. A value used outside its block is a ValueError."""

    block: Block  # where nodes go, at the end
    @property
    def body(self) -> Block: ...
    def locate(self, filename: str, line: int) -> None: ...
    def parameter(
        self, type: Type, name: str | None = None, sizes: Sequence[int] | None = None
    ) -> Value:
        """Add one to the body. `sizes` (-1: unknown) are facts for building; they are not saved."""
    def constant(self, value: Operand) -> Value: ...
    def placeholder(self, type: Type) -> Value: ...
    def data(self, array: np.ndarray[Any, Any]) -> Value: ...
    def apply(
        self,
        op: str,
        operands: Sequence[Operand],
        attrs: Sequence[int] = (),
        text: str | None = None,
        type: Type | None = None,
    ) -> tuple[Value, ...]: ...
    def operator(self, op: str, operands: Sequence[Operand]) -> Value: ...
    def as_dtype(self, value: Operand, dtype: np.dtype[Any]) -> Value: ...
    def as_number(self, value: Operand, dtype: np.dtype[Any]) -> Value: ...
    def inline(
        self, module: Module, operands: Sequence[Operand], is_whole: bool = False, /
    ) -> tuple[Value, ...]:
        """Copy a module's body here, with an operand for each parameter; return its results."""
    def infer(self) -> None:
        """Carry known sizes through the loops and lists built so far, all of which are closed."""
    def silence(self) -> None:
        """Remove the prints that the current block has so far."""
    def new_block(self) -> Block:
        """A child of the current block, which stays current."""
    def argument(self, block: Block, type: Type, sizes: Sequence[int] | None = None) -> Value: ...
    def yields(self, block: Block, values: Sequence[Value]) -> None: ...
    def attempt(self, body: Block, handler: Block, /) -> tuple[Value, ...]: ...
    def function(self, body: Block, name: str, /) -> Value: ...
    def call(self, operands: Sequence[Value], results: list[Type], /) -> tuple[Value, ...]: ...
    def failures(self, after: Value | None, /) -> set[str]:
        """Return the classes, by name, of each failure that the current block may give."""

    def switch(self, condition: Value, if_true: Block, if_false: Block) -> tuple[Value, ...]: ...
    def loop(self, operands: Sequence[Value], body: Block) -> tuple[Value, ...]: ...
    def gradients(
        self,
        start: Value | None,
        end: Value | None,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        cotangents: Sequence[Value],
    ) -> tuple[Value, ...]:
        """Add the reverse of what was built between two values (eddy_differentiate).

        Both come from nodes of one block: a new constant serves as a mark. None stands for the
        start or the end of that block, or of the current one.
        """
    def tangents(
        self,
        start: Value,
        end: Value,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        seeds: Sequence[Value],
        batches: Sequence[Value],
        lanes: Value | None,
    ) -> tuple[Value, ...]:
        """Add tangents to what was built between two values (eddy_push_forward).

        With `lanes`, each seed stands for a batch of directions, and so each result is a batch.
        """
    def collect(self, trip: Value, values: Sequence[Value], always: bool) -> tuple[Value, ...]:
        """What values of a loop's body are on all its trips (eddy_collect_trips)."""
    def custom_rule(self, condition: Value, output_count: int, is_staged: bool) -> None:
        """Mark the switch on this condition, in the current block, as a custom rule."""
    def independent(self, value: Value) -> Value:
        """A copy that shares nothing with the value, to differentiate by."""
    def stopped(self, value: Value) -> Value:
        """A copy that no gradient passes through."""
    def stored_to(self, start: Value, inputs: Sequence[Value]) -> tuple[Value, ...]:
        """Those of the inputs that what was built since `start` may store to."""
    def depending_on(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> tuple[Value, ...]:
        """Those of the current block's outputs from which a gradient may reach an input."""
    def checkpoint(self, condition: Value) -> None:
        """Mark the switch on this condition, in the current block, as a checkpoint."""
    def finish(self, results: Sequence[Value]) -> Module:
        """A verified copy of what is built, with these results. The builder can go on."""

def promote(types: Sequence[Type]) -> np.dtype[Any]: ...
def accumulator_dtype(op: str, dtype: np.dtype[Any]) -> np.dtype[Any]: ...
def join_scalars(a: Type, a_int: int | None, b: Type, b_int: int | None) -> Type | None: ...

class Module:
    """Verified IR, which never changes."""

    @property
    def parameters(self) -> tuple[tuple[str | None, Type], ...]: ...
    @property
    def results(self) -> tuple[Type, ...]: ...
    @property
    def returned(self) -> tuple[bool, ...]:
        """For each parameter, whether a result may share its memory."""
    @property
    def written(self) -> tuple[bool, ...]:
        """For each parameter, whether the program may change its elements."""
    @property
    def interface(self) -> str | None: ...
    @property
    def captures(self) -> tuple[tuple[Any, int], ...]:
        """A copy of each captured value, and the result that updates it or -1."""
    def packaged(
        self, interface: str, order: Sequence[int], captures: Sequence[tuple[Any, int]]
    ) -> Module:
        """A copy whose parameters are those of `order`, of which the last are captured."""
    def functionalized(self) -> Module:
        """A copy after eddy_functionalize, whose captures are plain parameters."""
    def walk(self) -> tuple[Any, ...]:
        """The body. A block is (arguments, nodes, yields), a value is (id, type), and a node is
        (op, operands, results, attrs, text, blocks, filename, line)."""
    def inspected(self, is_timed: bool, /) -> Module:
        """A copy that gathers remarks as it is compiled. Its executable runs at most once."""
    def remarks(self) -> tuple[tuple[str | None, int, list[str], str], ...]:
        """Of such a copy: a filename, a line, the kinds and the text."""
    def text(self, brief: bool = False) -> str: ...
    def dot(self) -> str:
        """A graph for Graphviz. As in `svg`, the source lines are those that linecache finds."""
    def svg(self) -> str: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: str) -> None: ...

def parse(text: str) -> Module: ...
def load(path: str) -> Module: ...
def from_bytes(data: bytes) -> Module: ...
def write_files(contents: dict[str, bytes]) -> None:
    """Replace files that belong together, by path. A failure leaves all the earlier ones."""

class Executable:
    """A module with the variants compiled for it so far."""

    def __init__(self, module: Module, engine: str | None, exceptions: dict[str, Any]) -> None:
        """`exceptions` gives the classes that checks name, where they are not built in."""
    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        """Run on one argument for each parameter, captured ones included."""
    def compile(self, *arguments: Any) -> None:
        """Do all that a call would, short of running."""
    def timing(
        self,
    ) -> tuple[tuple[tuple[int, str | None, int, int], ...], tuple[float, ...], int]:
        """For a module that is inspected: a region, a filename, a line and its weight, for each
        line of each region; the seconds of each region; the number of samples."""
    @property
    def compilations(self) -> int: ...
    @property
    def peak_bytes(self) -> int:
        """Of the latest run."""
    @property
    def engine(self) -> str | None:
        """Which engine the latest run was on."""

def set_unbound(marker: object, /) -> None:
    """Give the object that stands for a name without a value."""

def stored_attribute(holder: Any, name: str, /) -> Any:
    """What an object itself holds under a name, without running any of its code."""

def take_step(read: int, parent: Any, key: Any, /) -> Any:
    """What a step of the guards reads from the value of its parent."""

def input_type(value: Any, /) -> Type | None:
    """The IR type that a real value has as an input, if it can be one."""

def encode(root: tuple[Any, ...], schema_count: int, value: Any, /) -> tuple[Any, ...] | None:
    """See eddy.staging.outer.schemas."""

def is_same_value(a: Any, b: Any, /) -> bool:
    """Whether one object can stand for another. It runs none of the user's code."""

def merge_list(target: list[Any], before: list[Any], after: list[Any], /) -> None:
    """Do to a list what made `after` of `before`."""

class UnderGil:
    """A run keeps the GIL if one of these is the base of an array that it is given."""

class Guards:
    def __init__(
        self,
        steps: Sequence[tuple[Any, ...]],
        distinct: Sequence[int],
        lists: Sequence[int],
        tests: dict[Any, Callable[[Any, Any], bool]],
        /,
    ) -> None: ...
    def match(self, arguments: Sequence[Any], /) -> list[Any] | int:
        """The values of the steps, or the first step that is not as expected."""

class Route:
    def __init__(
        self,
        guards: Guards,
        executable: Executable,
        inputs: Sequence[int],
        returns: str | None,
        run: Callable[[Executable, list[Any]], Any],
        /,
    ) -> None:
        """Unless a call `returns` "nothing", "one" result or a "tuple" of all, `run` makes it."""

class Dispatcher:
    """Takes the first route whose guards hold, or else calls the subclass's `call_slowly`."""

    method_class: ClassVar[type[Method]]
    returns_thunks: bool  # what `call_slowly` returns is called in turn, from the caller's frame
    def accept(
        self,
        names: tuple[str | None, ...],
        defaults: tuple[Any, ...],
        positional_count: int,
        hold: Guards,
        /,
    ) -> None:
        """Describe the parameters, and drop the routes. Until then, every call is a slow one.

        So is one that needs a default, unless the guards `hold`.
        """
    def set_routes(self, routes: Sequence[Route], /) -> None: ...
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def __get__(self, instance: Any, owner: type | None = None, /) -> Any: ...

class Method:
    __func__: Any
    __self__: Any
    def __init__(self, function: Any, instance: Any, /) -> None: ...
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

def translate(
    definition: ast.AST,
    free_variables: Sequence[str],
    class_name: str,
    paddle_names: Sequence[str],
    numpy_names: Sequence[str],
    keeps_asserts: bool,
    /,
) -> tuple[ast.FunctionDef, str, list[Sequence[str]]]:
    """The rewritten def, its name for the runtime, and (generated, true) names of functions."""

def infer_kinds(
    tree: ast.AST, paddle_names: Sequence[str], numpy_names: Sequence[str], /
) -> tuple[dict[ast.AST, frozenset[str]], dict[ast.AST, dict[str, frozenset[str]]]]:
    """The kinds of each node, and of each scope's variables."""
