"""Reverse-mode gradients of Python functions. This stages the calls; the rules are in C."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Iterator, MappingView, Sequence
from typing import Any

import numpy as np

from eddy._core import SCALAR, Builder, Type, Value
from eddy.api.deferred import DeferredCall
from eddy.api.jit import Jitted
from eddy.api.signatures import ANY_ARGUMENTS
from eddy.errors import TranslationError
from eddy.staging.core import lists
from eddy.staging.core.control import branch, each
from eddy.staging.core.loops import loop
from eddy.staging.core.stage import Unreachable, current, is_staging, refuse
from eddy.staging.core.standins import (
    FLOAT,
    Array,
    Choice,
    List,
    StandIn,
    as_dtype,
    as_tensor,
    check,
    class_of,
    emit,
    emit_values,
    type_of,
    wrap,
)
from eddy.staging.core.types import Integer, Staged, Thunk
from eddy.staging.model.calls import call
from eddy.staging.model.text import escaped
from eddy.transforms import nests
from eddy.transforms.compiled import Transformed, compiled, taking, transformed
from eddy.transforms.nests import Leaf
from eddy.transforms.recording import Argnums, Recording, frozen_argnums, positions_of, with_aux

_Transformed = Transformed  # as older pickles name it


def _as_loss(value: Staged, *, may_be_whole: bool = False) -> Staged:
    """Return a result as a scalar. Where paths disagree on its type, some may give integers."""
    if isinstance(value, Choice):
        return each(value, lambda one: as_dtype(_as_loss(one, may_be_whole=True), FLOAT))
    found = type_of(value)
    if found is None or found.rank or found.dtype.kind not in ("biuf" if may_be_whole else "f"):
        raise TypeError(
            "grad needs a function that returns one float, but the result is"
            f" {nests.describe(value)}; sum it, or use has_aux, vjp or jacobian"
        )
    return emit("item", value) if isinstance(value, Array) else as_tensor(value)


def _value_and_grad(
    function: Staged, argnums: Argnums, has_aux: bool, /, *args: Staged, **kwargs: Staged
) -> tuple[Staged, Staged]:
    recording = Recording(args, positions_of(argnums, len(args)))
    returned = with_aux(recording.call(function, kwargs), has_aux)
    loss = _as_loss(returned[0])
    recording.finish()
    gradients = recording.nested(iter(recording.gradients([loss], [loss.dtype.type(1)])))
    return (
        returned if has_aux else returned[0],
        gradients[0] if isinstance(argnums, int) else gradients,
    )


def _grad(
    function: Staged, argnums: Argnums, has_aux: bool, /, *args: Staged, **kwargs: Staged
) -> Staged:
    returned, gradient = _value_and_grad(function, argnums, has_aux, *args, **kwargs)
    return (gradient, returned[1]) if has_aux else gradient


def _flat_cotangents(result: Staged, cotangent: Staged, name: str) -> Iterator[Staged]:
    """Check that they fit. All the floats of a run-time list count as one vector."""
    for output, given in nests.paired(result, cotangent, name):
        if isinstance(output, List):
            (floats,) = emit_values("list_new", type=Type(SCALAR, FLOAT, 0, 1))
            _add_floats(floats, output, given)
            yield emit("list_copy", floats)
        else:
            yield from nests.real_parts(nests.fitted(output, given))


def _add_floats(floats: Value, outputs: List, given: Leaf) -> None:
    message = nests.wrong_nesting(given.name)
    if not isinstance(given.value, (List, list, tuple)):
        raise TypeError(message)
    count = lists.length(outputs)
    check(count == lists.length(given.value), TypeError, escaped(message))

    def add_item(index: Integer) -> None:
        pair = lists.get(outputs, index), lists.get(given.value, index)
        for part in _flat_cotangents(*pair, f"an item of {given.name}"):
            emit("list_extend", floats, as_dtype(part, FLOAT))

    loop(add_item, count=count)


class _Call:
    """A staged call of vjp. `outputs` are the floats of its result, in order."""

    def __init__(self, function: Staged, primals: Sequence[Staged], has_aux: bool) -> None:
        self.recording = Recording(tuple(primals), range(len(primals)), "primals")
        self.result, *self.aux = with_aux(self.recording.call(function, {}), has_aux)
        # The caller may change a list before pulling back.
        self.layout = nests.mapped(lambda v: _stopped(v) if isinstance(v, List) else v, self.result)
        self.outputs = list(map(as_tensor, _flat_cotangents(self.result, self.result, "result")))
        self.recording.finish()

    def pull_back(self, cotangents: Sequence[Staged]) -> Staged:
        return self.recording.nested(iter(self.recording.gradients(self.outputs, cotangents)))


def _staged_vjp(function: Staged, primals: Sequence[Staged], has_aux: bool) -> tuple[Staged, ...]:
    staged = _Call(function, primals, has_aux)

    def pullback(cotangent: Staged) -> Staged:
        return staged.pull_back(list(_flat_cotangents(staged.layout, cotangent, "cotangent")))

    return staged.result, pullback, *staged.aux


@taking(inspect.signature(lambda primals, flat: None))
def _pull_back_flat(
    function: Staged, has_aux: bool, /, primals: Sequence[Staged], flat: Staged
) -> Staged:
    """As a pullback, with all cotangents in one vector: it is staged before the result is known."""
    staged, start, cotangents = _Call(function, primals, has_aux), 0, []
    for callback in current().callbacks:
        if callback.example is not None and not callback.has_rule:
            raise TranslationError(
                "each pullback would make this callback again, and might get another value; call"
                " vjp within eddy.jit",
                *callback.where,
            )
    for output in staged.outputs:
        first, start = start, start + math.prod(shape := nests.shape_of(output))
        part = emit("slice", flat, first, start, 1, attrs=(0,))
        cotangents.append(as_dtype(nests.reshaped(part, shape), output.dtype))
    return staged.pull_back(cotangents)


@taking(ANY_ARGUMENTS)
def _called(function: Staged, /, *args: Staged) -> Staged:
    return call(function, *args)


def grad(function: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Jitted:
    """Return a compiled function that gives the gradient of one that returns a float.

    The gradient is nested as the argument at `argnums` is; a sequence of positions gives a tuple.
    With `has_aux` the function returns (float, other), and the result is (gradient, other).
    """
    return transformed(_grad, function, frozen_argnums(argnums), bool(has_aux))


def value_and_grad(
    function: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Jitted:
    """As `grad`, but the result is (what the function returns, gradient)."""
    return transformed(_value_and_grad, function, frozen_argnums(argnums), bool(has_aux))


def vjp(function: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Call a function, and return (result, pullback), or with `has_aux` (result, pullback, other).

    The pullback takes a cotangent shaped like the result, and gives a gradient for each primal.
    """
    if is_staging():
        return _staged_vjp(function, primals, has_aux)
    pull_back = DeferredCall(
        compiled(_pull_back_flat, function, bool(has_aux)), primals, np.empty(0)
    )
    result, *aux = with_aux(compiled(_called, function)(*primals), has_aux)
    layout = nests.mapped(lambda leaf: leaf, result)

    def pullback(cotangent: Any) -> Any:
        if is_staging():
            refuse("this pullback was made outside the compiled function", "call vjp within it")
        parts = [np.empty(0)]
        for output, (given, name) in nests.paired(layout, cotangent, "cotangent"):
            if np.shape(output) != np.shape(given):
                raise ValueError(nests.wrong_shape(name))
            if np.iscomplexobj(given) and not np.iscomplexobj(output):
                raise TypeError(nests.wrong_kind(name))
            flat = np.ravel(given)
            parts += [flat.real, flat.imag] if np.iscomplexobj(output) else [flat]
        return pull_back(np.concatenate(parts, dtype=FLOAT))

    return result, pullback, *aux


def _stopped(leaf: Staged) -> Staged:
    if isinstance(leaf, Choice):
        return each(leaf, stop_gradient)
    if isinstance(leaf, List):
        return List(leaf.list_type, [current().build(Builder.stopped, c) for c in leaf.columns])
    if isinstance(leaf, StandIn) and type_of(leaf):
        return wrap(current().build(Builder.stopped, leaf.ref))
    if is_staging() and issubclass(class_of(leaf), (Iterator, MappingView)):
        refuse("stop_gradient cannot reach the values of an iterator or a view", "make it a list")
    return leaf.copy() if isinstance(leaf, np.ndarray) else leaf


def stop_gradient(value: Any) -> Any:
    """Return a copy of a value or a pytree, which gradients take for a constant."""
    return nests.mapped(_stopped, value)


def _unreachable() -> None:
    raise Unreachable


def in_own_block(body: Thunk) -> tuple[Staged, Value]:
    """Stage the case of a switch that always takes it. Return its result, and the condition."""
    always = as_tensor(True)
    return branch(always, body, _unreachable), always.ref


def checkpoint(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function, changed so that a gradient keeps only its inputs and calls it again."""
    is_outer = not is_staging()

    @functools.wraps(function, updated=())
    def checkpointed(*args: Any, **kwargs: Any) -> Any:
        if not is_staging():
            return function(*args, **kwargs)
        callee = current().capture.constant(function) if is_outer else function
        returned, condition = in_own_block(lambda: call(callee, *args, **kwargs))
        current().build(Builder.checkpoint, condition)
        return returned

    return checkpointed
