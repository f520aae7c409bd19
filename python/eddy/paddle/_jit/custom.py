"""PyLayer: an operation whose gradient is the user's own function."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from eddy.paddle._base import modes, tape
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.modes import Mode, call, stageable
from eddy.paddle._base.tensors import BaseTensor, Staged, Tensor, as_array
from eddy.paddle._jit.static import to_static
from eddy.paddle._ops.creation import zeros_like
from eddy.paddle._ops.dispatch import overwrite
from eddy.staging import (
    as_dtype,
    current,
    distribute,
    emit,
    leaves,
    put_together,
    refuse,
)
from eddy.transforms.custom import custom_vjp
from eddy.transforms.recording import order_changed_by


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


class _Application:
    """One call of a PyLayer."""

    def __init__(self, cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.cls, self.context = cls, call(PyLayerContext)
        self.taken = [each for each in (*args, *kwargs.values()) if _members(each)]
        self.inputs = [tensor for group in self.taken for tensor in _members(group)]
        self.tracked: list[Any] = []  # the results that a gradient passes through
        self.sources: list[Any] = []  # those as forward gave them, which it may also have saved
        self.types = [(each.shape, each.dtype) for each in self.inputs]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        with modes.setting(modes.tracks_gradients, False):
            return call(call(getattr, self.cls, "forward"), self.context, *args, **kwargs)

    def take_results(self, returned: Any) -> Any:
        """Return the results, as tensors that may be given another gradient."""

        def as_result(value: Any) -> Any:
            if isinstance(value, (list, tuple)):
                return put_together(type(value), None, list(map(as_result, value)))
            if not isinstance(value, BaseTensor):
                return value
            # A new tensor stays itself, so that a second derivative passes through a saved result.
            is_new = isinstance(value, Tensor) and value.stop_gradient
            is_new = is_new and not _is_among(value, self.inputs)
            stays = (is_new or self.is_in_place(value)) and not _is_among(value, self.tracked)
            made = value if stays else value.detach()
            if value.element_type.kind == "f" and not _is_among(
                value, self.context.non_differentiable
            ):
                self.tracked.append(made)
                if made is value or not _is_among(value, self.inputs):
                    self.sources.append(value)
            return made

        returned = as_result(returned)
        results = returned if isinstance(returned, (list, tuple)) else [returned]
        self.given = [each for each in results if _members(each)]
        return returned

    def is_in_place(self, result: Any) -> bool:
        """An input that is returned counts as changed in place, unless the context says not."""
        is_marked = _is_among(result, self.context.not_inplace_tensors)
        return _is_among(result, self.inputs) and not is_marked

    def backward(self, cotangents: dict[int, Any]) -> Any:
        """Call the user's rule with the cotangents of the tracked results, by position."""
        known = {id(self.tracked[at]): cotangent for at, cotangent in cotangents.items()}
        outputs = [tensor for group in self.given for tensor in _members(group)]
        seeds = [known.get(id(output)) for output in outputs]
        if self.context.materialize_grads:
            pairs = zip(seeds, outputs, strict=True)
            seeds = [zeros_like(output) if seed is None else seed for seed, output in pairs]
        rule = call(getattr, self.cls, "backward")
        return call(rule, self.context, *_grouped(self.given, seeds))


def _on_tape(cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    step = _Application(cls, args, kwargs)
    edges = {at: tape.edge_of(x) for at, x in enumerate(step.inputs) if tape.needs_gradient(x)}
    returned = step.forward(*args, **kwargs)
    if not edges or not modes.tracks_gradients.get():
        return returned
    returned = step.take_results(returned)
    if any(tape.needs_gradient(each) and each.is_leaf for each in step.tracked):
        raise ValueError(f"{cls.__name__} returns a leaf; call ctx.mark_not_inplace on it")

    def reverse(cotangents: dict[int, Any]) -> dict[int, Any]:
        found = _for_inputs(cls, step.taken, step.backward(cotangents))
        return {at: _fitted(cls, found[at], *step.types[at]) for at in edges}

    node = tape.CustomNode(reverse, edges, _members(step.context.container))
    for at, output in enumerate(step.tracked):
        tape.mark_result(output, node, (at,))
    return returned


@contextmanager
def _without_derivatives(results: list[Any], inputs: Iterable[Any]) -> Iterator[None]:
    """A second derivative through a saved result is NaN: it would need the rule within itself."""
    unknown = sum(map(xp.sum, inputs)) * math.nan
    arrays = [each.array for each in results]
    for result, array in zip(results, arrays, strict=True):
        like = xp.broadcast_to(as_dtype(unknown, array.dtype), array.shape)
        result.array = as_array(emit("with_gradient", array, like))
    try:
        yield
    finally:
        for result, array in zip(results, arrays, strict=True):
            result.array = array


def _staged(cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    step = _Application(cls, args, kwargs)
    floats = [at for at, each in enumerate(step.inputs) if each.element_type.kind == "f"]
    # Copies, since forward may store to its inputs.
    before = {at: emit("copy", step.inputs[at].array) for at in floats}

    def as_arrays(returned: Any) -> tuple[Any, ...]:
        found = _for_inputs(cls, step.taken, returned)
        return tuple(
            xp.zeros_like(x) if found[at] is None else as_dtype(found[at].array, x.dtype)
            for at, x in before.items()
        )

    def pull_back(_: None, cotangents: Any) -> Any:
        with _without_derivatives(step.sources, before.values()):
            returned = step.backward(dict(enumerate(map(Staged, cotangents))))
            return distribute(as_arrays, returned)

    def with_rule(returned: Any) -> Any:
        returned = step.take_results(returned)
        if len(step.tracked) > 1 and not step.context.materialize_grads:
            refuse("set_materialize_grads(False) needs to know which results are used", "remove it")
        values = tuple(emit("stop_gradient", emit("copy", each.array)) for each in step.tracked)
        rule = custom_vjp(lambda *_: values)
        rule.defvjp(lambda *_: (values, None), pull_back)
        with order_changed_by(1):  # backward() comes after staging
            arrays = rule.staged_call(*before.values())
        for result, array in zip(step.tracked, arrays, strict=True):
            if not step.is_in_place(result):
                result.rebind(array)
            elif current().capture.origin(result) is None:
                overwrite(result, Staged(array))
            else:
                refuse("a PyLayer returns a tensor from outside", "call ctx.mark_not_inplace on it")
        return returned

    returned = step.forward(*args, **kwargs)
    return distribute(with_rule, returned) if floats and modes.tracks_gradients.get() else returned


class PyLayer:
    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("this PyLayer has no forward method")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        raise NotImplementedError("this PyLayer has no backward method")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        mode = modes.mode_of(leaves((args, kwargs)))
        if mode is Mode.RECORD:
            return to_static(_applied)(cls, args, kwargs)
        return (_staged if mode is Mode.STAGE else _on_tape)(cls, args, kwargs)


def _applied(cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return cls.apply(*args, **kwargs)
