"""What is computed while importing. The VM runs each operator's own code for that."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from eddy import _core
from eddy.onnx.operators.values import MOST_ELEMENTS, Elements, arranged, as_elements, tensor
from eddy.staging import INT, Capture, Stage, Tensor, current

Compute = Callable[[Sequence[Any]], tuple[Any, ...]]
_MOST_GROWTH = 4096  # elements; what grows by more is cheaper to make than to store


def is_known(value: Any) -> bool:
    return value is None or isinstance(value, np.ndarray)


_evaluated: weakref.WeakKeyDictionary[Stage, dict[Hashable, tuple[Any, ...] | None]]
_evaluated = weakref.WeakKeyDictionary()


def evaluate(compute: Compute, inputs: Sequence[Any]) -> tuple[Any, ...] | None:
    """Return the results for known inputs, or None if they are better left to the run. A model's
    layers repeat the same small computations on shapes, so those are remembered."""
    if any(value is not None and value.size > MOST_ELEMENTS for value in inputs):
        return _evaluate(compute, inputs)
    key = compute, *(x if x is None else (x.dtype, x.shape, x.tobytes()) for x in inputs)
    found = _evaluated.setdefault(current(), {})
    if key not in found:
        found[key] = _evaluate(compute, inputs)
    return found[key]


def _evaluate(compute: Compute, inputs: Sequence[Any]) -> tuple[Any, ...] | None:
    stage = Stage()
    stage.capture, stage.definition = Capture(stage), current().definition
    with stage.active():
        results = compute(inputs)
        if all(map(is_known, results)):
            return results
        if not all(isinstance(result, (Tensor, np.ndarray)) for result in results):
            return None
        refs = [tensor(result).ref for result in results]
    limit = _MOST_GROWTH + 4 * sum(value.size for value in inputs if value is not None)
    if any(math.prod(max(size, 1) for size in ref.sizes) > limit for ref in refs if ref.type.rank):
        return None
    arguments = [stage.capture.values[step] for step in stage.capture.inputs.values()]
    try:
        flat = _core.Executable(stage.builder.finish(refs), "vm", {})(*arguments)
    except (ValueError, LookupError, ArithmeticError):
        return None  # the node may lie on a path that is never taken
    return tuple(map(np.asarray, flat))


def prepared(function: Callable[..., Any], *weights: Any) -> Any:
    """Return a function of tensors, computed once if they are known."""

    def compute(inputs: Sequence[Any]) -> tuple[Any, ...]:
        return (function(*map(tensor, inputs)),)

    folded = evaluate(compute, weights) if all(map(is_known, weights)) else None
    return tensor((folded or compute(weights))[0])


def _few(values: Sequence[Any]) -> list[Elements] | None:
    found = [few for few in map(as_elements, values) if few is not None]
    return found if len(found) == len(values) else None


def rearrange(compute: Compute, inputs: Sequence[Any], count: int) -> tuple[Any, ...] | None:
    """Find where an operator moves the elements of its first `count` inputs."""
    sources = _few(inputs[:count])
    if not sources or sources[0].dtype.kind == "f" or not all(map(is_known, inputs[count:])):
        return None
    pool: list[Any] = []
    places = []
    for source in sources:
        places.append(len(pool) + np.arange(len(source.items), dtype=INT).reshape(source.shape))
        pool += source.items
    moved = evaluate(compute, [*places, *inputs[count:]])
    if moved is None or any(each.size > MOST_ELEMENTS for each in moved):
        return None
    return tuple(arranged(sources[0].dtype, m.shape, [pool[at] for at in m.flat]) for m in moved)


def map_elements(compute: Compute, inputs: Sequence[Any]) -> tuple[Any, ...] | None:
    """Apply an elementwise operator to one element at a time."""
    sources = _few(inputs)
    if not sources or not any(isinstance(value, Elements) for value in inputs):
        return None
    places = np.broadcast_arrays(*(np.arange(len(s.items)).reshape(s.shape) for s in sources))
    if not 0 < places[0].size <= MOST_ELEMENTS:
        return None
    items = []
    for chosen in zip(*(each.flat for each in places), strict=True):
        one = [arranged(s.dtype, (), [s.items[at]]) for s, at in zip(sources, chosen, strict=True)]
        folded = evaluate(compute, one) if all(map(is_known, one)) else None
        items.append(folded[0][()] if folded else tensor(compute(one)[0]))
    return (arranged(items[0].dtype, places[0].shape, items),)
