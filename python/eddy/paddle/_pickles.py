"""Upgrades what was pickled when layers and optimizers held their settings in other attributes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from eddy.paddle._fluid import dygraph
from eddy.paddle._jit import recurrent
from eddy.paddle._nn import containers, layers, optimizers, windowed
from eddy.paddle._program.program import Program

State = dict[str, Any]


def _unpack(state: State, old: str, names: str) -> None:
    if old in state:
        state.update(zip(names.split(), state.pop(old), strict=True))


def _container(layer: Any, state: State) -> None:
    if "_members" not in state:
        items, names = state.pop("_items"), state.pop("_names", {})
        if isinstance(items, list):
            items = {names.get(at, str(at)): item for at, item in enumerate(items)}
        state["_members"] = items


def _of_function(layer: Any, state: State) -> None:
    if "_args" in state:
        given = layer.signature.bind(*state.pop("_args"), **state.pop("_kwargs"))
        given.apply_defaults()
        state.update((attribute, given.arguments[name]) for name, attribute in layer.attributes)
    for name, attribute in layer.attributes:  # a function may have gained arguments
        state.setdefault(attribute, layer.signature.parameters[name].default)


def _conv(layer: Any, state: State) -> None:
    _unpack(state, "_settings", "_stride _padding _dilation _groups _data_format")


def _batch_norm(layer: Any, state: State) -> None:
    _unpack(state, "_settings", "_momentum _epsilon _data_format _use_global_stats")
    if isinstance(layer, dygraph.BatchNorm):
        state["_use_global_stats"] = state["_use_global_stats"] or None


def _dropout(layer: Any, state: State) -> None:
    state.setdefault("inplace", False)


def _lstm_cell(layer: Any, state: State) -> None:
    state.setdefault("state_shape", ((state["hidden_size"],),) * 2)


def _bidirectional(layer: Any, state: State) -> None:
    if "_walks" in state:
        state["time_major"] = state.pop("_walks")[0].time_major


def _stack(layer: Any, state: State) -> None:
    _container(layer, state)
    if "time_major" not in state:
        state["time_major"] = state["_members"]["0"].time_major


def _optimizer(optimizer: Any, state: State) -> None:
    _unpack(state, "settings", " ".join(type(optimizer).settings))
    if "_decay" in state:
        state["_weight_decay"] = state.pop("_decay")
    by_name = state["_accumulators"]
    if any(isinstance(key, str) for key in by_name):
        state["_accumulators"] = {}
        for parameter in state["_parameter_list"] or ():
            keys = {kind: f"{parameter.name}_{kind}_0" for kind, _ in optimizer.kept}
            held = {kind: by_name.pop(key) for kind, key in keys.items() if key in by_name}
            state["_accumulators"][parameter] = held
        state["_loaded"] = state["_loaded"] | by_name


def _program(program: Any, state: State) -> None:
    state.setdefault("crossed", set())


Upgrade = Callable[[Any, State], None]
_LAYERS: dict[type, Upgrade] = {
    containers._Container: _container,
    layers._OfFunction: _of_function,
    layers.BatchNorm: _batch_norm,
    windowed.Conv2D: _conv,
    layers.Dropout: _dropout,
    recurrent.BiRNN: _bidirectional,
    recurrent.LSTMCell: _lstm_cell,
    recurrent._Stack: _stack,
}
_OTHERS: dict[type, Upgrade] = {
    Program: _program,
    optimizers.Adagrad: _optimizer,
    optimizers.Adam: _optimizer,
    optimizers.Momentum: _optimizer,
    optimizers.RMSProp: _optimizer,
}


def _restore(value: Any, state: State, *, upgrade: Upgrade) -> None:
    vars(value).update(state)
    upgrade(value, vars(value))


def _offering(cls: Any, upgrade: Upgrade) -> Callable[[Any, str], Any]:
    """Return a __getattr__ that has __setstate__.

    to_static refuses to copy an object whose class defines __setstate__. Pickle asks the instance.
    """
    own = vars(cls).get("__getattr__")

    def find(layer: Any, name: str) -> Any:
        if name == "__setstate__":
            return functools.partial(_restore, layer, upgrade=upgrade)
        if own is not None:
            return own(layer, name)
        if inherited := getattr(super(cls, layer), "__getattr__", None):
            return inherited(name)
        raise AttributeError(f"{type(layer).__name__!r} object has no attribute {name!r}")

    return find


def keep_old_layouts() -> None:
    for cls, upgrade in _LAYERS.items():
        cls.__getattr__ = _offering(cls, upgrade)  # type: ignore[attr-defined]
    for cls, upgrade in _OTHERS.items():
        cls.__setstate__ = functools.partialmethod(_restore, upgrade=upgrade)  # type: ignore[attr-defined]
