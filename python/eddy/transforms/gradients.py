"""Gradients of Python functions. This flattens pytrees and stages calls; the rules are in C."""

from __future__ import annotations

import copy
import functools
import inspect
import math
import operator
from collections import deque
from collections.abc import Callable, Iterator, MappingView, Sequence
from typing import Any

import numpy as np

from eddy._core import SCALAR, Builder, Type, Value
from eddy.api.jit import BoundJitted, Jitted
from eddy.staging.builtins.deques import Deque
from eddy.staging.builtins.tables import Dict, Set
from eddy.staging.core import lists, objects
from eddy.staging.core.control import branch, each
from eddy.staging.core.loops import loop
from eddy.staging.core.pytrees import is_plain_instance, put_together, take_apart
from eddy.staging.core.stage import Unreachable, current, is_staging, refuse
from eddy.staging.core.standins import (
    DICTS,
    FLOAT,
    Array,
    Choice,
    Composite,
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
from eddy.staging.model.attributes import get_attribute
from eddy.staging.model.calls import call, translated

Argnums = int | Sequence[int]

_WRONG_NESTING = "the cotangent must be nested as the function's result is"
_WRONG_SHAPE = "a cotangent does not have the shape of its result"

# ---- Pytrees: tuples, lists, dicts and plain instances, around arrays and numbers ----


def _parts(pytree: Any) -> tuple[Any, Sequence[Any]] | None:
    """Return the keys and parts of a pytree, or None for a leaf."""
    if type(pytree) is deque:
        return None, list(pytree)
    is_instance = is_plain_instance(pytree) and not isinstance(pytree, StandIn)
    if not (
        is_instance or isinstance(pytree, (tuple, Composite)) or type(pytree) in (list, *DICTS)
    ):
        return None
    keys, parts = take_apart(pytree)
    if is_staging():
        objects.touch(pytree)
        if is_instance:
            parts = [get_attribute(pytree, name) for name in keys]
    return keys, parts


def _leaves(pytree: Any) -> Iterator[Any]:
    if (opened := _parts(pytree)) is None:
        yield pytree
    else:
        for part in opened[1]:
            yield from _leaves(part)


def _map(change: Callable[[Any], Any], pytree: Any, path: tuple[int, ...] = ()) -> Any:
    """Return a new pytree with each leaf changed."""
    if (opened := _parts(pytree)) is None:
        return change(pytree)
    parts = [_map(change, part, (*path, i)) for i, part in enumerate(opened[1])]
    if isinstance(pytree, Composite):
        return pytree.from_parts(opened[0], parts)
    if type(pytree) is deque:
        return deque(parts, pytree.maxlen)
    if is_staging():
        return lists.new_pytree(type(pytree), opened[0], parts, path)
    return put_together(type(pytree), opened[0], parts)


def _is_float(leaf: Any) -> bool:
    if isinstance(leaf, List):
        return all(column.type.dtype.kind in "fc" for column in leaf.columns)
    found = leaf if isinstance(leaf, np.ndarray) else type_of(leaf)
    return found is not None and found.dtype.kind in "fc"


def _describe(value: Any) -> str:
    if isinstance(value, (Array, np.ndarray)):
        return f"an array of {value.dtype} with {value.ndim} axes"
    return f"of type {(value.python_type if isinstance(value, StandIn) else type(value)).__name__}"


@translated
def _values_by_key(table: Any, keys: Any) -> Any:
    if not isinstance(table, dict) or len(table) != len(keys):
        raise TypeError(_WRONG_NESTING)
    return [table[key] for key in keys]


def _paired(outputs: Any, cotangents: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each float and each run-time list among the outputs with its cotangent."""
    if isinstance(outputs, Choice):
        refuse(
            "the type of a result of vjp depends on the path taken, or on its place in a container",
            "give it one type, or return a tuple or a plain dict with constant keys",
        )
    if isinstance(outputs, Set):
        refuse("a result of vjp is a set", "return a sorted list")
    outputs, cotangents = (n.items if isinstance(n, Deque) else n for n in (outputs, cotangents))
    if isinstance(outputs, Dict):
        outputs, cotangents = _values_by_key(outputs, outputs), _values_by_key(cotangents, outputs)
    elif isinstance(cotangents, Dict) and isinstance(outputs, dict):
        check(cotangents.__len__() == len(outputs), TypeError, _WRONG_NESTING)
        cotangents = {key: cotangents[key] for key in outputs}
    if isinstance(outputs, List):
        if any(column.type.dtype.kind in "fc" for column in outputs.columns):
            yield outputs, cotangents
        return
    if isinstance(cotangents, List):
        lists.needs_static(cotangents, "vjp")
    opened, given = _parts(outputs), _parts(cotangents)
    if opened is None and not _is_float(outputs):
        return
    if opened is None and given is None and cotangents is not None:
        if (type_of(outputs) or outputs).dtype.kind == "c":
            for part in (np.real, np.imag):
                yield tuple(
                    call(part, x) if is_staging() else part(x) for x in (outputs, cotangents)
                )
        else:
            yield outputs, cotangents
        return
    if opened and given:
        parts, others = (
            dict(zip(keys or range(len(p)), p, strict=True)) for keys, p in (opened, given)
        )
        if parts.keys() == others.keys():
            for key, part in parts.items():
                yield from _paired(part, others[key])
            return
    raise TypeError(_WRONG_NESTING)


# ---- Within a compiled function ----


class _Recording:
    """One staged call of a function, to be reversed with respect to some of its arguments."""

    def __init__(self, primals: Sequence[Any]) -> None:
        self.originals: dict[Value, Value] = {}  # by the input that stands for each
        self.layout = _map(self._independent, tuple(primals))
        self.start = self.end = as_tensor(0).ref
        self.first_callback = len(current().callbacks)
        # The function may change these, or need them as run-time lists, which the span must fill.
        self.arguments = _map(lambda leaf: leaf, self.layout)

    def _independent(self, leaf: Any) -> Any:
        if leaf is None:
            return None
        if isinstance(leaf, Choice):
            refuse("the type of a differentiated argument depends on the path", "give it one type")
        if isinstance(leaf, List) and not _is_float(leaf) and current().memory.optional:
            refuse("a differentiated container has entered as data", "pass an array")
        if not _is_float(leaf):
            raise TypeError(
                f"a gradient is taken with respect to floats, but an argument is {_describe(leaf)};"
                " convert it, or leave it out of argnums"
            )
        refs = leaf.columns if isinstance(leaf, List) else [as_tensor(leaf).ref]
        inputs = [current().build(Builder.independent, ref) for ref in refs]
        self.originals.update(zip(inputs, refs, strict=True))
        current().passed.update(inputs)
        return List(leaf.list_type, inputs) if isinstance(leaf, List) else wrap(inputs[0])

    def finish(self) -> None:
        """End the call, and pass on what it stored into its arguments."""
        self.end = as_tensor(0).ref
        current().passed.update(current().holders)  # a pullback keeps the shapes of now
        arrays = [ref for ref in self.originals if not ref.type.depth]
        for ref in current().build(Builder.stored_to, self.start, arrays):
            emit("store", self.originals[ref], ref)

    def gradients(self, outputs: Sequence[Any], cotangents: Sequence[Any]) -> Any:
        refs = ([as_tensor(value).ref for value in some] for some in (outputs, cotangents))
        inputs = list(self.originals)
        for callback in current().callbacks[self.first_callback :]:
            callback.is_sealed = True
        found = current().build(Builder.gradients, self.start, self.end, inputs, *refs)
        gradient = dict(zip(inputs, found, strict=True))

        def of_leaf(leaf: Any) -> Any:
            if isinstance(leaf, List):
                return List(leaf.list_type, [gradient[column] for column in leaf.columns])
            return None if leaf is None else wrap(gradient[leaf.ref])

        return _map(of_leaf, self.layout)


def _split_aux(returned: Any) -> Any:
    if not isinstance(returned, (tuple, list)) or len(returned) != 2:
        raise TypeError("with has_aux, the function must return a pair")
    return tuple(returned)


def _as_loss(value: Any, *, may_be_whole: bool = False) -> Any:
    """Return a result as a scalar. Where paths disagree on its type, some may give integers."""
    if isinstance(value, Choice):
        return each(value, lambda one: as_dtype(_as_loss(one, may_be_whole=True), FLOAT))
    found = type_of(value)
    if (
        found is None
        or found.rank
        or found.dtype.kind == "c"
        or not (may_be_whole or _is_float(value))
    ):
        raise TypeError(
            f"grad needs a function that returns one float, but the result is {_describe(value)};"
            " sum it, or use has_aux or vjp"
        )
    return emit("item", value) if isinstance(value, Array) else as_tensor(value)


def _value_and_grad(
    function: Any, argnums: Argnums, has_aux: bool, /, *args: Any, **kwargs: Any
) -> tuple[Any, Any]:
    wanted = [argnums] if isinstance(argnums, int) else argnums
    if any(not -len(args) <= position < len(args) for position in wanted):
        raise TypeError(f"argnums is {argnums}, but there are {len(args)} positional arguments")
    positions = [position % len(args) for position in wanted]
    if len(set(positions)) < len(positions):
        raise ValueError(f"argnums names an argument twice: {argnums}")
    recording = _Recording([args[position] for position in positions])
    replaced = dict(zip(positions, recording.arguments, strict=True))
    returned = call(function, *(replaced.get(i, arg) for i, arg in enumerate(args)), **kwargs)
    if has_aux:
        returned = each(returned, _split_aux)
    loss = _as_loss(returned[0] if has_aux else returned)
    recording.finish()
    gradients = recording.gradients([loss], [loss.dtype.type(1)])
    return returned, gradients[0] if isinstance(argnums, int) else gradients


def _grad(function: Any, argnums: Argnums, has_aux: bool, /, *args: Any, **kwargs: Any) -> Any:
    returned, gradient = _value_and_grad(function, argnums, has_aux, *args, **kwargs)
    return (gradient, returned[1]) if has_aux else gradient


def _as_cotangent(output: Any, given: Any) -> Any:
    """Check that it fits. All the floats of a run-time list count as one vector."""
    if isinstance(output, List):
        (floats,) = emit_values("list_new", type=Type(SCALAR, FLOAT, 0, 1))
        _add_floats(floats, output, given)
        return emit("list_copy", floats)
    output = as_tensor(output)
    if type_of(given) is None or as_tensor(given).ndim != output.ndim:
        raise ValueError(_WRONG_SHAPE)
    for axis in range(output.ndim):
        check(output.size_of(axis) == given.size_of(axis), ValueError, _WRONG_SHAPE)
    return as_dtype(given, output.dtype)


def _add_floats(floats: Value, outputs: List, cotangents: Any) -> None:
    if not isinstance(cotangents, (List, list, tuple)):
        raise TypeError(_WRONG_NESTING)
    count = lists.length(outputs)
    check(count == lists.length(cotangents), TypeError, _WRONG_NESTING)

    def add_item(index: Any) -> None:
        for output, given in _paired(lists.get(outputs, index), lists.get(cotangents, index)):
            emit("list_extend", floats, as_dtype(_as_cotangent(output, given), FLOAT))

    loop(add_item, count=count)


class _Call:
    """A staged call of vjp. `outputs` are the floats of its result, in order."""

    def __init__(self, function: Any, primals: Sequence[Any], has_aux: bool) -> None:
        self.recording = _Recording(primals)
        returned = call(function, *self.recording.arguments)
        parts: tuple[Any, ...] = each(returned, _split_aux) if has_aux else (returned,)
        self.result, self.aux = parts[0], parts[1:]
        # The caller may change a list before pulling back.
        self.layout = _map(lambda v: _stopped(v) if isinstance(v, List) else v, self.result)
        self.outputs = [
            _as_cotangent(leaf, leaf) if isinstance(leaf, List) else as_tensor(leaf)
            for leaf, _ in _paired(self.result, self.result)
        ]
        self.recording.finish()


def _staged_vjp(function: Any, primals: Sequence[Any], has_aux: bool) -> tuple[Any, ...]:
    staged = _Call(function, primals, has_aux)

    def pullback(cotangent: Any) -> Any:
        cotangents = [_as_cotangent(*pair) for pair in _paired(staged.layout, cotangent)]
        return staged.recording.gradients(staged.outputs, cotangents)

    return staged.result, pullback, *staged.aux


def _pull_back_flat(function: Any, has_aux: bool, /, primals: Sequence[Any], flat: Any) -> Any:
    """As a pullback, with all cotangents in one vector: it is staged before the result is known."""
    staged, start, cotangents = _Call(function, primals, has_aux), 0, []
    for output in staged.outputs:
        shape = output.shape if isinstance(output, Array) else ()
        first, start = start, start + math.prod(shape)
        part = emit("reshape", emit("slice", flat, first, start, 1, attrs=(0,)), *shape, attrs=(0,))
        cotangents.append(as_dtype(part, output.dtype))
    return staged.recording.gradients(staged.outputs, cotangents)


# ---- The public functions ----


class _Transformed:
    """What jit stages: a transform of a function that is older than the call."""

    def __init__(self, transform: Callable[..., Any], function: Any, *options: Any) -> None:
        functools.update_wrapper(self, function, updated=())
        self.transform, self.function, self.options = transform, function, options

    def staged_call(self, /, *args: Any, **kwargs: Any) -> Any:
        function = current().capture.constant(self.function)
        return self.transform(function, *self.options, *args, **kwargs)

    __call__ = staged_call

    def __reduce__(self) -> Any:
        return _Transformed, (self.transform, self.function, *self.options)


def _engine_of(function: Any) -> str | None:
    return function.engine if isinstance(function, (Jitted, BoundJitted)) else None


def _transformed(
    transform: Callable[..., Any], function: Any, argnums: Argnums, has_aux: bool
) -> Any:
    if not callable(function):
        raise TypeError(f"a gradient is taken of a function, not of a {type(function).__name__}")
    if isinstance(argnums, (tuple, list, range)):
        argnums = tuple(map(operator.index, argnums))
    else:
        argnums = operator.index(argnums)  # type: ignore[arg-type]
    options = argnums, bool(has_aux)
    if not is_staging():
        static = function.static if isinstance(function, (Jitted, BoundJitted)) else ()
        return Jitted(_Transformed(transform, function, *options), static, _engine_of(function))
    return lambda *args, **kwargs: transform(function, *options, *args, **kwargs)


def grad(function: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Jitted:
    """Return a compiled function that gives the gradient of one that returns a float.

    The gradient is nested as the argument at `argnums` is; a sequence of positions gives a tuple.
    With `has_aux` the function returns (float, other), and the result is (gradient, other).
    """
    return _transformed(_grad, function, argnums, has_aux)


def value_and_grad(
    function: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Jitted:
    """As `grad`, but the result is (what the function returns, gradient)."""
    return _transformed(_value_and_grad, function, argnums, has_aux)


def vjp(function: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Call a function, and return (result, pullback), or with `has_aux` (result, pullback, other).

    The pullback takes a cotangent shaped like the result, and gives a gradient for each primal.
    """
    if is_staging():
        return _staged_vjp(function, primals, has_aux)
    # The program keeps what the function captures as it is now, whatever changes it later.
    flat_pullback = _Transformed(_pull_back_flat, function, has_aux)
    flat_pullback.__signature__ = inspect.signature(lambda primals, flat: None)  # type: ignore[attr-defined]
    kept, engine = copy.deepcopy(primals), _engine_of(function)
    program = Jitted(flat_pullback, (), engine).program(kept, np.empty(0))
    returned = Jitted(function, (), engine)(*primals)
    result, *aux = _split_aux(returned) if has_aux else (returned,)
    layout = _map(lambda leaf: leaf, result)

    def pullback(cotangent: Any) -> Any:
        pairs = list(_paired(layout, cotangent))
        if any(np.shape(output) != np.shape(given) for output, given in pairs):
            raise ValueError(_WRONG_SHAPE)
        flat = np.concatenate([[], *(np.ravel(given) for _, given in pairs)], dtype=FLOAT)
        program.reset()
        return program(copy.deepcopy(kept), flat)

    return result, pullback, *aux


def _stopped(leaf: Any) -> Any:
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
    return _map(_stopped, value)


def _unreachable() -> None:
    raise Unreachable


def checkpoint(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function, changed so that a gradient keeps only its inputs and calls it again."""
    is_outer = not is_staging()

    @functools.wraps(function, updated=())
    def checkpointed(*args: Any, **kwargs: Any) -> Any:
        if not is_staging():
            return function(*args, **kwargs)
        callee = current().capture.constant(function) if is_outer else function
        always = as_tensor(True)
        returned = branch(always, lambda: call(callee, *args, **kwargs), _unreachable)
        current().build(Builder.checkpoint, always.ref)
        return returned

    return checkpointed
