"""`custom_vjp`: stages the user's rule beside the call, as a block that gradients copy."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from types import FunctionType, MethodType
from typing import Any

from eddy._core import Block, Builder, Value
from eddy.staging.core import lists
from eddy.staging.core.control import DEAD, each, staged_arm
from eddy.staging.core.stage import current, is_staging, refuse
from eddy.staging.core.standins import Choice, Composite, List, Tensor, as_tensor, emit, wrap
from eddy.staging.core.types import Args, Kwargs, Staged
from eddy.staging.model.calls import call
from eddy.transforms import nests
from eddy.transforms.gradients import in_own_block
from eddy.transforms.recording import frozen_argnums, order, order_changed_by, positions_of

_is_within_rule = ContextVar("is_within_rule", default=False)


class CustomVjp:
    """A function whose derivative is given by `defvjp`."""

    def __init__(self, function: Callable[..., Any], nondiff_argnums: Sequence[int]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function, self.nondiff_argnums = function, frozen_argnums(tuple(nondiff_argnums))
        self.fwd: Callable[..., Any] | None = None
        self.bwd: Callable[..., Any] | None = None
        self.is_outer = not is_staging()

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """`fwd(*args)` returns (result, residuals). `bwd(*nondiff_args, residuals, cotangent)`
        returns a tuple with a cotangent, or None, for each other argument."""
        if self.is_outer and is_staging():
            refuse("a compiled function changes the rule of an older one", "call defvjp outside")
        self.fwd, self.bwd = fwd, bwd

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return (self.staged_call if is_staging() else self.function)(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def _read(self, name: str) -> Staged:
        return current().capture.load(self, name) if self.is_outer else getattr(self, name)

    def staged_call(self, /, *args: Staged, **kwargs: Staged) -> Staged:
        function = self._read("function")
        if not order.get():
            returned = call(function, *args, **kwargs)
            if _is_within_rule.get():  # an argument would count as used, by the outer rule
                returned = each(returned, functools.partial(nests.mapped, _copied))
            _mark_as_lost(returned, (*args, *kwargs.values()))
            return returned
        fwd, bwd = self._read("fwd"), self._read("bwd")
        if fwd is None:
            refuse("a custom_vjp has no rule yet", "call its defvjp(fwd, bwd) first")
        given = self._positional(function, args, kwargs)
        fixed = positions_of(self.nondiff_argnums, len(given))
        with order_changed_by(-1):
            token = _is_within_rule.set(True)
            try:
                return in_own_block(lambda: _call_with_rule(fwd, bwd, given, fixed))[0]
            finally:
                _is_within_rule.reset(token)

    def _positional(self, function: Staged, args: Args, kwargs: Kwargs) -> Args:
        """The rule gets all arguments by position, those that are left to their defaults too."""
        if not isinstance(function, FunctionType):
            if kwargs:
                raise TypeError("this function with a custom rule takes its arguments by position")
            return args
        bound = inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = (
            current().capture.function(function)[0] if self.is_outer else function.__defaults__
        )
        for name, default in zip(reversed(names), reversed(defaults or ()), strict=False):
            bound.arguments.setdefault(name, default)
        if bound.kwargs:
            raise TypeError(f"a custom rule cannot be given the keyword {min(bound.kwargs)!r}")
        return bound.args


def _copied(leaf: Staged) -> Staged:
    is_tensor = isinstance(leaf, Tensor) and nests.is_float(leaf)
    return wrap(current().build(Builder.independent, leaf.ref)) if is_tensor else leaf


def _add_rule(
    case: Sequence[Value], default: Block, outputs: int, is_staged: bool
) -> Sequence[Value]:
    stage, always = current(), as_tensor(True).ref
    block = stage.builder.new_block()
    stage.builder.yields(block, case)
    results = stage.build(Builder.switch, always, block, default)
    stage.build(Builder.custom_rule, always, outputs, is_staged)
    return results


def _all_floats(pytree: Staged) -> Iterator[Value]:
    for value, _ in nests.flatten(pytree, "")[0]:
        if isinstance(value, Choice):
            yield from _all_floats((*value.possible().values(), value.promoted))
        elif isinstance(value, List):
            yield from (column for column in value.columns if column.type.dtype.kind == "f")
        elif isinstance(value, Tensor) and nests.is_float(value):
            yield from nests.refs_of(nests.real_parts(value))


def _mark_as_lost(returned: Staged, args: Args) -> None:
    """No derivative is being taken. One that is taken later must not miss the rule unawares."""
    outputs = list(_all_floats(returned))
    case, default = [*outputs, *_all_floats(args)], current().builder.new_block()
    current().builder.yields(default, case)
    _add_rule(case, default, len(outputs), is_staged=False)


def _floats_of(pytree: Staged, name: str) -> tuple[list[Staged], nests.Skeleton | None]:
    leaves, skeleton = nests.flatten(pytree, name, nests.is_composite)
    values = []
    for leaf in leaves:
        value = leaf.value
        if isinstance(value, List) and nests.is_float(value):
            lists.needs_static(value, f"{leaf.name}, of a function with a custom rule,")
        if isinstance(value, (Choice, Composite)) and any(True for _ in _all_floats(value)):
            value = nests.as_one_value(leaf, "a custom rule")
        values.append(as_tensor(value) if nests.is_float(value) else value)
    return values, skeleton


def _reals(values: Sequence[Staged]) -> list[Tensor]:
    return [part for value in filter(nests.is_float, values) for part in nests.real_parts(value)]


def _with_floats(
    values: Sequence[Staged],
    skeleton: nests.Skeleton | None,
    reals: Sequence[Staged],
    *,
    keeps: bool,
) -> Staged:
    parts = iter(reals)
    leaves = (
        nests.from_parts(value, parts) if nests.is_float(value) else value if keeps else None
        for value in values
    )
    return nests.unflatten(skeleton, leaves)


def _as_pair(returned: Staged) -> Staged:
    if not isinstance(returned, (tuple, list)) or len(returned) != 2:
        raise TypeError("the fwd of a custom rule must return a pair: (result, residuals)")
    return tuple(returned)


def _zeros_like(model: Tensor) -> Tensor:
    """Staging cannot tell that these are zeros."""
    return nests.as_type(emit("full", model.dtype.type(0), *nests.shape_of(model)), model.type)


def _call_with_rule(fwd: Staged, bwd: Staged, args: Args, fixed: Sequence[int]) -> Staged:
    stage = current()
    first_callback = len(stage.callbacks)
    free = [position for position in range(len(args)) if position not in fixed]
    given, layout = _floats_of(tuple(args[position] for position in free), "args")
    given = list(map(_copied, given))
    inputs = _reals(given)
    copies = dict(zip(free, nests.unflatten(layout, iter(given)), strict=True))
    result, residuals = each(
        call(fwd, *(copies.get(i, arg) for i, arg in enumerate(args))), _as_pair
    )
    values, skeleton = _floats_of(result, "result")
    outputs = _reals(values)

    def pull_back(cotangents: Sequence[Tensor]) -> list[Tensor]:
        cotangent = _with_floats(values, skeleton, cotangents, keeps=False)
        returned = call(bwd, *(args[position] for position in sorted(fixed)), residuals, cotangent)
        return list(each(returned, lambda one: tuple(checked(one))))

    def checked(returned: Staged) -> Iterator[Tensor]:
        if not isinstance(returned, (tuple, list)) or len(returned) != len(free):
            raise TypeError(
                f"the bwd of a custom rule must return a tuple of {len(free)} cotangents"
            )
        models = nests.unflatten(layout, iter(given))
        for model, leaf in nests.paired(models, returned, "bwd(...)", none_is_zero=True):
            found = _zeros_like(model) if leaf.value is None else nests.fitted(model, leaf)
            for part, like in zip(nests.real_parts(found), nests.real_parts(model), strict=True):
                yield nests.as_type(part, like.type)

    frame = stage.new_frame()
    with stage.inside(frame):
        cotangents = list(map(_zeros_like, outputs))
        pulled = staged_arm(lambda: pull_back(cotangents))
        if any(location.get() is not old for location, old in frame.before.items()):
            refuse("the bwd of a custom rule changes a variable or an object", "use eddy.callback")
        stage.builder.yields(
            frame.block, nests.refs_of(cotangents + (inputs if pulled is DEAD else pulled))
        )
    for callback in stage.callbacks[first_callback:]:
        callback.has_rule = True
    made = _add_rule(nests.refs_of(outputs + inputs), frame.block, len(outputs), is_staged=True)
    return _with_floats(values, skeleton, list(map(wrap, made[: len(outputs)])), keeps=True)


def custom_vjp(function: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> CustomVjp:
    """Return the function with a `defvjp(fwd, bwd)` method, which replaces its derivative.

    The arguments at `nondiff_argnums` get no derivative, and `bwd` is given them first.
    """
    return CustomVjp(function, nondiff_argnums)
