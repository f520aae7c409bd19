"""PyLayer: an operation whose gradient is the user's own function."""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.paddle._base import modes, tape
from eddy.paddle._base.errors import lacking
from eddy.paddle._base.modes import Mode, stageable
from eddy.paddle._base.tensors import BaseTensor, Tensor


class PyLayerContext:
    """What `forward` leaves for `backward`, which may be any attribute too."""

    container: Any = None
    not_inplace_tensors: Any = ()
    non_differentiable: Any = ()
    materialize_grads = True

    @stageable
    def save_for_backward(self, *tensors: Any) -> None:
        self.container = tensors

    @stageable
    def saved_tensor(self) -> Any:
        return self.container

    @stageable
    def mark_not_inplace(self, *args: Any) -> None:
        self.not_inplace_tensors = args

    @stageable
    def mark_non_differentiable(self, *args: Any) -> None:
        self.non_differentiable = args

    @stageable
    def set_materialize_grads(self, value: bool) -> None:
        self.materialize_grads = value


def _members(value: Any) -> list[Any]:
    """Return the tensors of an argument or a result: itself, or those that it lists."""
    listed = value if isinstance(value, (list, tuple)) else [value]
    return [each for each in listed if isinstance(each, BaseTensor)]


def _is_among(tensor: Any, others: Any) -> bool:
    return any(tensor is other for other in others)


def _grouped(groups: list[Any], flat: list[Any]) -> list[Any]:
    """Return a value for each tensor, in tuples where the tensors are in lists."""
    values = iter(flat)
    return [
        next(values)
        if isinstance(group, BaseTensor)
        else tuple(next(values) for _ in _members(group))
        for group in groups
    ]


def _for_inputs(cls: type, groups: list[Any], returned: Any) -> list[Any]:
    """Return a gradient or None for each tensor among the arguments, from what backward gave."""
    given = list(returned) if isinstance(returned, tuple) else [returned]
    if isinstance(returned, list) and (len(groups) > 1 or isinstance(groups[0], BaseTensor)):
        given = returned
    if len(given) != len(groups):
        raise ValueError(f"{cls.__name__}.backward gives {len(given)} gradients, not {len(groups)}")
    flat: list[Any] = []
    for group, found in zip(groups, given, strict=True):
        count = len(_members(group))
        some = list(found) if isinstance(found, (list, tuple)) else [found] * count
        if len(some) != count or not all(g is None or isinstance(g, BaseTensor) for g in some):
            raise ValueError(f"{cls.__name__}.backward must give a tensor or None for each input")
        flat += some
    return flat


def _fitted(cls: type, gradient: Any, shape: Any, dtype: Any) -> Any:
    if gradient is not None and gradient.shape != shape:
        raise ValueError(f"{cls.__name__}.backward gives the shape {gradient.shape} for {shape}")
    return None if gradient is None else gradient.astype(dtype)


def _on_tape(cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    taken = [each for each in (*args, *kwargs.values()) if _members(each)]
    inputs = [tensor for group in taken for tensor in _members(group)]
    edges = {at: tape.edge_of(x) for at, x in enumerate(inputs) if tape.needs_gradient(x)}
    context = PyLayerContext()
    with modes.setting(modes.tracks_gradients, False):
        returned = cls.forward(context, *args, **kwargs)
    if not edges or not modes.tracks_gradients.get():
        return returned

    def as_result(value: Any) -> Any:
        """An input that is returned has been changed in place, unless the context says not."""
        if isinstance(value, (list, tuple)):
            return (list if isinstance(value, list) else tuple)(map(as_result, value))
        if not isinstance(value, Tensor):
            return value
        is_input = _is_among(value, inputs)
        if is_input and not _is_among(value, context.not_inplace_tensors):
            if tape.needs_gradient(value) and value.is_leaf:
                raise ValueError(f"{cls.__name__} returns a leaf; call ctx.mark_not_inplace on it")
        elif is_input or not value.stop_gradient:
            original, value = value, value.detach()
            context.non_differentiable += (value,) * _is_among(original, context.non_differentiable)
        return value

    returned = as_result(returned)
    results = returned if isinstance(returned, (list, tuple)) else [returned]
    given = [each for each in results if _members(each)]
    outputs = [tensor for group in given for tensor in _members(group)]
    types = [(each.shape, each.dtype) for each in inputs]

    def reverse(known: dict[int, Any]) -> list[Any]:
        seeds = [known.get(at) for at in range(len(outputs))]
        for at, output in enumerate(outputs):
            if seeds[at] is None and context.materialize_grads:
                seeds[at] = Tensor.holding(np.zeros_like(output.array))
        found = _for_inputs(cls, taken, cls.backward(context, *_grouped(given, seeds)))
        return [_fitted(cls, g, *types[at]) if at in edges else None for at, g in enumerate(found)]

    node = tape.CustomNode(reverse, edges)
    for at, output in enumerate(outputs):
        if output.element_type.kind == "f" and not _is_among(output, context.non_differentiable):
            tape.mark_result(output, node, (at,))
    return returned


class PyLayer:
    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("this PyLayer has no forward method")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        raise NotImplementedError("this PyLayer has no backward method")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        modes.refuse_within_to_static("a PyLayer")
        if (
            modes.mode_of([x for a in (*args, *kwargs.values()) for x in _members(a)])
            is Mode.RECORD
        ):
            raise NotImplementedError(lacking("PyLayer in static programs"))
        return _on_tape(cls, args, kwargs)
