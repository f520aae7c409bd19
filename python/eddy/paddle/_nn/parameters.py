"""Making parameters and other persistable tensors, in any mode."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from eddy.paddle._base import dtypes, modes, unique_name
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import Parameter, StagedParameter
from eddy.paddle._nn.initializers import Constant, Initializer, Xavier
from eddy.paddle._ops.creation import full
from eddy.paddle._program.program import (
    Variable,
    default_main_program,
    default_startup_program,
    program_guard,
)
from eddy.paddle._program.recording import record_writes
from eddy.staging import constant, current, not_staging, spread

# While a function is staged for a static program: the parameters that it has made, by their site.
recorded_parameters: ContextVar[dict[Any, Variable] | None] = ContextVar("made", default=None)
_owner: ContextVar[str | None] = ContextVar("owner", default=None)


@dataclass
class ParamAttr:
    name: str | None = None
    initializer: Initializer | None = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    do_model_average: bool = True
    need_clip: bool = True


def _as_attr(attr: Any) -> ParamAttr:
    if attr is None or attr is True:
        return ParamAttr()
    if isinstance(attr, (str, Initializer)):
        return ParamAttr(attr) if isinstance(attr, str) else ParamAttr(initializer=attr)
    if not isinstance(attr, ParamAttr):
        raise TypeError(f"expected a ParamAttr, not {type(attr).__name__}")
    return attr


def global_variable(name: str, shape: Sequence[int], dtype: Any, first: Initializer) -> Variable:
    """Declare a persistable variable, which the startup program fills. One name is one variable."""
    block, startup = default_main_program().global_block(), default_startup_program()
    if not block.has_var(name):
        block.declare(dtypes.to_numpy(dtype), shape, name).persistable = True
    made = block.var(name)
    if made.shape != list(shape):
        raise ValueError(f"{name} exists already, with the shape {made.shape}")
    if not startup.global_block().has_var(name):
        with program_guard(startup), startup.inside(startup.global_block()):
            record_writes([made], [first.make(shape, dtype)])
    return made


def create_parameter(
    shape: Any,
    dtype: Any = None,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Any:
    if attr is False:
        return None
    attr, mode, dtype = _as_attr(attr), modes.mode_of(), dtypes.to_numpy(dtype)
    first = attr.initializer or default_initializer or (Constant() if is_bias else Xavier())
    if mode is Mode.STAGE:
        sizes = [constant(size, "a parameter's size") for size in spread(shape)]
        if (recorded := recorded_parameters.get()) is None:
            return StagedParameter(first.make(sizes, dtype).array)
        site = current().site()
        if site not in recorded:
            with not_staging(), modes.using(Mode.RECORD):
                recorded[site] = create_parameter(sizes, dtype, name, attr, is_bias, first)
        return current().capture.constant(recorded[site])
    sizes = [int(size) for size in shape]
    if min(sizes, default=0) < 0:
        raise ValueError(f"a parameter needs known sizes, not {sizes}")
    name = attr.name or name or unique_name.generate("parameter")
    made: Any
    if mode is Mode.RECORD:
        made = global_variable(name, sizes, dtype, first)
        made.is_parameter = True
    else:
        made = Parameter(first.make(sizes, dtype).array)
    made.name, made.trainable, made.need_clip = name, attr.trainable, attr.need_clip
    made.regularizer, made.optimize_attr = attr.regularizer, {"learning_rate": attr.learning_rate}
    if unique_name.former(name) != name:
        made.former_name = unique_name.former(name)
    return made


def named_after(owner: str | None) -> AbstractContextManager[None]:
    """Have the parameters of the layers made within take this name in place of their layer's."""
    return modes.setting(_owner, owner)


def part_of(
    owner: str, shape: Any, dtype: Any, attr: Any, is_bias: bool = False, first: Any = None
) -> Any:
    """Make a parameter that is named after its layer, as in fc_0.w_0."""
    if attr is False:
        return None
    owner, kind = _owner.get() or owner, "b" if is_bias else "w"
    name = unique_name.generate_renamed(f"{owner}.{kind}", f"{unique_name.former(owner)}.{kind}")
    return create_parameter(shape, dtype, name, attr, is_bias, first)


def create_global_var(
    shape: Any,
    value: Any,
    dtype: Any,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Any:
    if modes.mode_of() is not Mode.RECORD:
        return full(shape, value, dtype)
    program = default_main_program()
    if persistable:
        made = global_variable(
            name or unique_name.generate("global"), shape, dtype, Constant(value)
        )
    else:  # each run starts it anew
        with program.at_start():
            made = program.open_block.declare(dtypes.to_numpy(dtype), shape, name)
            record_writes([made], [full(shape, value, dtype)], has_effect=False)
    made.stop_gradient = True
    return made
