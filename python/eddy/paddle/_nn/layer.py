"""Layer. A layer's parts are its plain attributes, which to_static can guard."""

from __future__ import annotations

import collections
import functools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from eddy.paddle._base import dtypes, unique_name
from eddy.paddle._base.modes import call, outside_to_static, set_training, stageable
from eddy.paddle._base.tape import Hook
from eddy.paddle._base.tensors import BaseTensor, Parameter
from eddy.paddle._nn.parameters import part_of
from eddy.staging import Function, current, get_attribute, is_staging, refuse


def is_parameter(value: Any) -> bool:
    if is_staging() and (step := current().capture.origin(value)) is not None:
        value = current().capture.values[step]
    return isinstance(value, Parameter) or (
        isinstance(value, BaseTensor) and vars(value).get("is_parameter", False)
    )


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _distinct(pairs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Keep the first name of each object."""
    seen = set()
    for name, part in pairs:
        if id(part) not in seen:
            seen.add(id(part))
            yield name, part


def _listed(method: Function) -> Function:
    """Staged code cannot loop over Python's generators."""

    @functools.wraps(method)
    def run(*args: Any, **kwargs: Any) -> Any:
        return tuple(method(*args, **kwargs)) if is_staging() else method(*args, **kwargs)

    return run  # type: ignore[return-value]


def changing(method: Function) -> Function:
    """Within to_static, only a layer that was made there can gain or lose parts."""

    @functools.wraps(method)
    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        if is_staging() and current().capture.is_outer(self):
            refuse(f"{method.__name__}() changes a layer within to_static", "call it outside")
        return method(self, *args, **kwargs)

    return run  # type: ignore[return-value]


class Layer:
    _former_kind = ""  # what earlier releases named all subclasses after

    def __init__(self, name_scope: str | None = None, dtype: Any = None) -> None:
        self.training = True
        self._dtype = dtypes.convert_dtype(dtype)
        kind = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", type(self).__name__).lower()
        former = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__).lower()
        self._full_name = unique_name.generate_renamed(
            name_scope or kind, name_scope or self._former_kind or former
        )
        self._persistable_buffers: set[str] = set()
        self._forward_pre_hooks: dict[Any, Any] = {}
        self._forward_post_hooks: dict[Any, Any] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("eddy.") and "forward" in vars(cls):
            cls.forward = stageable(cls.forward)  # type: ignore[method-assign]

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    @stageable
    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        for hook in tuple(self._forward_pre_hooks.values()):  # a hook may remove itself
            changed = hook(self, inputs)
            if changed is not None:
                inputs = changed if isinstance(changed, tuple) else (changed,)
        outputs = self.forward(*inputs, **kwargs)
        for hook in tuple(self._forward_post_hooks.values()):
            changed = hook(self, inputs, outputs)
            if changed is not None:
                outputs = changed
        return outputs

    @changing
    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> Hook:
        return Hook(self._forward_pre_hooks, hook)

    @changing
    def register_forward_post_hook(self, hook: Callable[..., Any]) -> Hook:
        return Hook(self._forward_post_hooks, hook)

    def full_name(self) -> str:
        return self._full_name

    def create_parameter(
        self,
        shape: Any,
        attr: Any = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Any = None,
    ) -> Any:
        return part_of(self._full_name, shape, dtype, attr, is_bias, default_initializer)

    @changing
    def add_parameter(self, name: str, parameter: Any) -> Any:
        if parameter is not None and not is_parameter(parameter):
            raise TypeError(f"expected a parameter, not {type(parameter).__name__}")
        setattr(self, name, parameter)
        return parameter

    @changing
    def add_sublayer(self, name: str, sublayer: Layer) -> Layer:
        setattr(self, name, sublayer)
        return sublayer

    @changing
    def register_buffer(self, name: str, tensor: Any, persistable: bool = True) -> None:
        setattr(self, name, tensor)
        (self._persistable_buffers.add if persistable else self._persistable_buffers.discard)(name)

    def _parts(self) -> Iterable[tuple[str, Any]]:
        """Return the attributes. Within to_static, reading them leaves guards."""
        if is_staging():
            return [(name, get_attribute(self, name)) for name in vars(self)]
        return list(vars(self).items())

    def _named_layers(self) -> list[tuple[str, Layer]]:
        return [(name, part) for name, part in self._parts() if isinstance(part, Layer)]

    @_listed
    def named_children(self) -> Iterator[tuple[str, Layer]]:
        return _distinct(self._named_layers())

    @_listed
    def children(self) -> Iterator[Layer]:
        return (child for _, child in self.named_children())

    @_listed
    def named_sublayers(
        self, prefix: str = "", include_self: bool = False
    ) -> Iterator[tuple[str, Layer]]:
        found = _distinct(self._tree(prefix))
        return ((name, layer) for name, layer in found if include_self or layer is not self)

    def _tree(self, path: str, above: tuple[Layer, ...] = ()) -> Iterator[tuple[str, Layer]]:
        """Yield this layer and all within it. One that is shared comes under each of its names."""
        if not any(self is each for each in above):
            yield path, self
            for name, child in self._named_layers():
                yield from child._tree(_joined(path, name), (*above, self))

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _named_tensors(self, prefix: str, deep: bool) -> Iterator[tuple[str, Any, bool]]:
        """Yield each tensor's name, the tensor, and whether it is part of the state."""
        for path, layer in self._tree(prefix) if deep else [(prefix, self)]:
            tensors = [pair for pair in layer._parts() if isinstance(pair[1], BaseTensor)]
            for name, part in sorted(tensors, key=lambda pair: not is_parameter(pair[1])):
                is_kept = is_parameter(part) or name in layer._persistable_buffers
                yield _joined(path, name), part, is_kept

    @_listed
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True
    ) -> Iterator[tuple[str, Any]]:
        found = self._named_tensors(prefix, include_sublayers)
        return _distinct((name, part) for name, part, _ in found if is_parameter(part))

    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        return [part for _, part in self.named_parameters("", include_sublayers)]

    @_listed
    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True
    ) -> Iterator[tuple[str, Any]]:
        found = self._named_tensors(prefix, include_sublayers)
        return _distinct((name, part) for name, part, _ in found if not is_parameter(part))

    def buffers(self, include_sublayers: bool = True) -> list[Any]:
        return [part for _, part in self.named_buffers("", include_sublayers)]

    def state_dict(self, destination: Any = None, include_sublayers: bool = True) -> dict[str, Any]:
        if isinstance(destination, bool):  # include_sublayers used to have this position
            destination, include_sublayers = None, destination
        state: dict[str, Any] = collections.OrderedDict() if destination is None else destination
        found = self._named_tensors("", include_sublayers)
        state.update((name, part) for name, part, is_kept in found if is_kept)
        return state

    @outside_to_static
    def set_state_dict(self, state_dict: dict[str, Any]) -> tuple[list[str], list[str]]:
        """Return the missing keys and the unexpected ones."""
        own, missing = self.state_dict(), []
        for name, tensor in own.items():
            if name in state_dict and list(state_dict[name].shape) == tensor.shape:
                tensor.set_value(state_dict[name])
            else:
                warnings.warn(f"the state has no {name} of shape {tensor.shape}", stacklevel=2)
                missing.append(name)
        return missing, [name for name in state_dict if name not in own or name in missing]

    set_dict = load_dict = set_state_dict

    def apply(self, fn: Callable[[Layer], Any]) -> Layer:
        for child in self.children():
            child.apply(fn)
        call(fn, self)
        return self

    def train(self) -> Layer:
        set_training(True)
        return self.apply(lambda layer: call(setattr, layer, "training", True))

    def eval(self) -> Layer:
        set_training(False)
        return self.apply(lambda layer: call(setattr, layer, "training", False))

    @outside_to_static
    def clear_gradients(self, set_to_zero: bool = True) -> None:
        for parameter in self.parameters():
            if parameter.trainable:
                parameter.clear_gradient(set_to_zero)

    def __repr__(self) -> str:
        lines = [
            f"({name}): {child!r}".replace("\n", "\n  ") for name, child in self.named_children()
        ]
        return "\n  ".join([f"{type(self).__name__}(", *lines]) + "\n" * bool(lines) + ")"
