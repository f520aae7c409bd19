"""Layers that hold a sequence or a table of layers or parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Self

from eddy.paddle._base.modes import call, stageable
from eddy.paddle._nn.layer import Layer, changing, is_parameter


class _Container(Layer):
    """Its members are also its attributes, and a layer that becomes an attribute is a member."""

    _members: dict[str, Any]

    def __init__(self, pairs: Iterable[Any] = ()) -> None:
        vars(self)["_members"] = {str(name): member for name, member in pairs}  # stores read it
        super().__init__()

    @staticmethod
    def _is_member(value: Any) -> bool:
        return isinstance(value, Layer)

    def _parts(self) -> Iterable[tuple[str, Any]]:
        attributes = dict(super()._parts())
        return [*attributes["_members"].items(), *attributes.items()]

    @stageable
    def __len__(self) -> int:
        return len(self._members)

    @stageable
    def __getattr__(self, name: str) -> Any:
        if name == "_members" or name not in self._members:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self._members[name]

    @stageable
    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_member(value) or name in getattr(self, "_members", ()):
            self._put(name, value)
        else:
            super().__setattr__(name, value)

    @changing
    def _put(self, name: str, member: Any) -> None:
        vars(self).pop(name, None)
        self._members[name] = member

    @changing
    def __delattr__(self, name: str) -> None:
        if name in self._members:
            del self._members[name]
        else:
            super().__delattr__(name)


class _Sequence(_Container):
    @classmethod
    def _of(cls, members: list[Any]) -> Any:
        return call(cls, members)

    @stageable
    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._members.values()))

    @stageable
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            return self._members[index]
        found = list(self._members.values())[index]
        return type(self)._of(found) if isinstance(index, slice) else found

    def _renumber(self, members: list[Any]) -> None:
        self._members = {str(at): member for at, member in enumerate(members)}

    def __setitem__(self, index: Any, member: Any) -> None:
        self._put(list(self._members)[index], member)

    @changing
    def __delitem__(self, index: Any) -> None:
        members = list(self)
        del members[index]
        self._renumber(members)

    @changing
    def append(self, item: Any) -> Self:
        self._put(str(len(self)), item)
        return self

    def extend(self, items: Iterable[Any]) -> Self:
        for item in list(items):
            self.append(item)
        return self

    @changing
    def insert(self, index: int, item: Any) -> Self:
        members = list(self)
        members.insert(index, item)
        self._renumber(members)
        return self


class LayerList(_Sequence):
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__(enumerate(sublayers or ()))


class ParameterList(_Sequence):
    _is_member = staticmethod(is_parameter)

    def __init__(self, parameters: Iterable[Any] | None = None) -> None:
        super().__init__(enumerate(parameters or ()))


class Sequential(_Sequence):
    """It stores and deletes by name, which for a number is that number's digits."""

    def __init__(self, *layers: Any) -> None:
        if len(layers) == 1 and isinstance(layers[0], dict):
            layers = tuple(layers[0].items())
        super().__init__(
            layer if isinstance(layer, (tuple, list)) else (at, layer)
            for at, layer in enumerate(layers)
        )

    @classmethod
    def _of(cls, members: list[Any]) -> Any:
        return call(cls, *members)

    def __setitem__(self, name: Any, layer: Any) -> None:
        self._put(str(name), layer)

    @changing
    def __delitem__(self, name: Any) -> None:
        del self._members[str(name)]

    def forward(self, input: Any) -> Any:
        for layer in self._members.values():
            input = layer(input)
        return input


class LayerDict(_Container):
    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self.update(sublayers or ())

    def __setitem__(self, key: str, sublayer: Layer) -> None:
        self._put(key, sublayer)

    @changing
    def update(self, sublayers: Any) -> None:
        self._members.update(sublayers)

    @stageable
    def __getitem__(self, key: str) -> Any:
        return self._members[key]

    @stageable
    def __contains__(self, key: str) -> Any:
        return key in self._members

    @stageable
    def __iter__(self) -> Any:
        return iter(self._members)

    @stageable
    def keys(self) -> Any:
        return self._members.keys()

    @stageable
    def values(self) -> Any:
        return self._members.values()

    @stageable
    def items(self) -> Any:
        return self._members.items()
