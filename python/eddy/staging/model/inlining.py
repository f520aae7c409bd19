"""Decides whether a call of the user's function is inlined, or becomes a call in the IR.

Inlining gives fusion and constant sizes, so it is the default. A function whose recursion does not
end soon is called instead, and so is a large one that many sites call with plain arguments.
"""

from __future__ import annotations

import contextvars
import functools
import inspect
import sys
from collections.abc import Hashable, Sequence
from types import CellType, CodeType, FunctionType, MethodType

from eddy.errors import TranslationError
from eddy.staging.core import functions
from eddy.staging.core.control import each, substitute
from eddy.staging.core.joins import Join, pattern_outside
from eddy.staging.core.patterns import Fixed, Pattern, PyTree, general, identity
from eddy.staging.core.pytrees import is_mutable, is_plain_instance
from eddy.staging.core.refusals import is_installed, keeps_restarting, note_callers
from eddy.staging.core.stage import CONTROL_FILES, Call, Restart, Runaway, current, python, refuse
from eddy.staging.core.standins import Choice, List, StandIn, Tensor
from eddy.staging.core.types import Args, Kwargs, Staged
from eddy.staging.core.upcalls import upcalls

CONTROL_FILES.add(sys._getframe().f_code.co_filename)

_MOST_FOR_PACKAGES = 450_000  # operations in all attempts; a user's own code has no such limit
MOST_INLINED = 200  # recursive calls, and their depth where they have to be inlined
_FEW_CONDITIONS, _MOST_CONDITIONS = 4, 12  # run-time ones that a recursion passes through
_COSTLY = 500  # operations, beyond which one such condition is enough
_LARGE, _MANY_SITES, _TOO_MUCH = 40, 4, 3000  # operations in one call; sites; operations in all


def call_translated(function: FunctionType, args: Args, kwargs: Kwargs) -> Staged:
    stage, code = current(), function.__code__
    memory = stage.memory
    cells = [cell for cell in function.__closure__ or () if _is_variable(cell)]
    callee = code, *map(id, cells)
    outer = [call for call in stage.calls if call.callee == callee]
    may_be_called = code not in memory.unrolled
    if outer and not (may_be_called and code in memory.called):
        for choice in filter(_picks_object, args):
            return each(
                choice,
                lambda one, of=choice: call_translated(function, substitute(args, of, one), kwargs),  # type: ignore[misc]
            )
        _limit_inlining(code, callee, outer)
    elif not outer:
        stage.inlined[callee] = 0
    if len(stage.calls) > 4 * MOST_INLINED:  # each level may have a closure of its own
        refuse(f"calls are nested more than {4 * MOST_INLINED} deep", "write a loop", Runaway)
    if memory.spent + stage.operations > _MOST_FOR_PACKAGES and is_installed(code.co_filename):
        refuse("compiling this package's code takes too long", "call it outside", Runaway)
    stage.check_deadline()
    stage.calls.append(Call(callee, len(stage.frames), stage.user_line(), stage.operations))
    try:
        if may_be_called and code in memory.called:
            run = functools.partial(_run, function)
            return functions.call_recursive(callee, code, run, _bound(function, args, kwargs))
        if may_be_called and memory.shared.get(code):
            arguments = _bound(function, args, kwargs)
            if shared := _shared(function, callee, cells, arguments):
                return shared.call(arguments)
        before = stage.operations
        result = python(function, *args, **kwargs)
        if stage.operations - before >= _LARGE and code not in memory.shared:
            _note_size(code, stage.operations - before)
        return result
    except TranslationError as error:
        note_callers(error)
        raise
    finally:
        stage.calls.pop()


def _picks_object(value: Staged) -> bool:
    """Inlined once for each, a walk down a tree meets every node once, and no choice of many."""
    return isinstance(value, Choice) and any(map(is_plain_instance, value.possible().values()))


def _is_variable(cell: CellType) -> bool:
    """Each translation has a new cell for the runtime."""
    try:
        return cell.cell_contents is not upcalls.runtime
    except ValueError:
        return True


def _bound(function: FunctionType, args: Args, kwargs: Kwargs) -> list[Staged]:
    bound = python(inspect.signature(function, follow_wrapped=False).bind, *args, **kwargs)
    bound.apply_defaults()
    return list(bound.arguments.values())


def _run(function: FunctionType, values: Sequence[Staged]) -> Staged:
    signature = inspect.signature(function, follow_wrapped=False)
    bound = inspect.BoundArguments(signature, dict(zip(signature.parameters, values, strict=True)))
    return python(function, *bound.args, **bound.kwargs)


# ---- Recursion ----


def _limit_inlining(code: CodeType, callee: Hashable, outer: Sequence[Call]) -> None:
    stage = current()
    memory, conditions = stage.memory, len({call.depth for call in outer})
    stage.inlined[callee] += 1
    if code not in memory.unrolled:
        is_costly = (
            len(stage.frames) > outer[0].depth and stage.operations - outer[0].operations > _COSTLY
        )
        is_costly |= len(outer) > _FEW_CONDITIONS and keeps_restarting()
        if is_costly or conditions > _FEW_CONDITIONS or stage.inlined[callee] > MOST_INLINED:
            memory.called.add(code)
            memory.shared[code] = False
            raise Restart
    elif conditions > _MOST_CONDITIONS or len(outer) > MOST_INLINED:
        del memory.unrolled[code]
        memory.called.add(code)
        memory.endless.add(code)
        memory.lists.clear()
        raise Restart


# ---- Sharing ----


def _note_size(code: CodeType, size: int) -> None:
    stage = current()
    sizes = stage.sizes.setdefault(code, {})
    sizes[stage.site()] = size
    if len(sizes) >= _MANY_SITES and sum(sizes.values()) >= _TOO_MUCH:
        stage.memory.shared[code] = True
        if stage.operations < 2 * _TOO_MUCH:  # later on, the copies cost less than a new attempt
            raise Restart


def _shared(
    function: FunctionType, callee: Hashable, cells: Sequence[CellType], arguments: Sequence[Staged]
) -> functions.Function | None:
    """Return the function for such arguments, unless it could read something that differs."""
    stage, code = current(), function.__code__
    closure = _steady(cells, set())
    if stage.scopes or stage.handling or closure is None or stage.capture.has_changed():
        return None
    if not all(
        isinstance(leaf, (Tensor, List)) or _steady([leaf], set()) is not None
        for leaf in _parts(arguments)
    ):
        return None
    patterns = {at: _with_slots(pattern_outside(value)) for at, value in enumerate(arguments)}
    refs = [
        ref for at, pattern in patterns.items() for ref in Join().flatten(pattern, arguments[at])
    ]
    sizes = [
        tuple(max(size, -1) for size in ref.sizes) if ref.type.rank and not ref.type.depth else None
        for ref in refs
    ]
    modes = tuple((variable, id(value)) for variable, value in contextvars.copy_context().items())
    key = (
        callee,
        closure,
        *patterns.values(),
        *sizes,
        stage.is_quiet,
        stage.float_errors,
        frozenset(modes),
    )
    if key not in stage.functions:
        made = functions.Function(code, functools.partial(_run, function), arguments)
        made.parameters, made.sizes = patterns, list(sizes)
        with functions.at_top():
            made.define()
        if made.carried:
            stage.memory.shared[code] = False
            raise Restart
        stage.functions[key] = made
    return stage.functions[key]


def _parts(arguments: Sequence[Staged]) -> list[Staged]:
    """Return what the arguments hold, past tuples."""
    return [
        part
        for value in arguments
        for part in (_parts(value) if isinstance(value, tuple) else [value])
    ]


def _with_slots(pattern: Pattern) -> Pattern:
    if isinstance(pattern, PyTree):
        return PyTree(pattern.cls, pattern.keys, tuple(map(_with_slots, pattern.parts)))
    return (
        pattern if isinstance(pattern, Fixed) and type(pattern.value) is bool else general(pattern)
    )


def _steady(values: Sequence[Staged], seen: set[int]) -> tuple[Hashable, ...] | None:
    """Return a key for values that are all that a function sees through them; or None."""
    stage, found = current(), list[Hashable]()
    for value in _parts(values):
        inner: Sequence[Staged] = ()
        if id(value) in seen or stage.capture.is_outer(value):
            pass
        elif isinstance(value, CellType):
            inner = [value.cell_contents] if _is_variable(value) else []
        elif isinstance(value, MethodType):
            inner = [value.__self__, value.__func__]
        elif isinstance(value, FunctionType) and id(value) in stage.records:
            inner = [*(value.__closure__ or ()), *(value.__defaults__ or ())]
        elif isinstance(value, Tensor) and value.ref in stage.capture.inputs:
            found.append(value.ref)
        elif (
            isinstance(value, StandIn)
            or is_mutable(value)
            or isinstance(value, (set, functools.partial))
        ):
            return None
        else:
            found.append(identity(value))
        seen.add(id(value))
        if (held := _steady(inner, seen)) is None:
            return None
        found += held
    return tuple(found)
