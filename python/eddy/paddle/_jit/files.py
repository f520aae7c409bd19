"""jit.save and jit.load. The file takes and gives plain arrays, so eddy's tools can run it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eddy import _core
from eddy.api.jit import without_frames
from eddy.api.program import Program, bind, package
from eddy.errors import TranslationError
from eddy.paddle._base import dtypes, modes, tape
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.runnables import Runnable
from eddy.paddle._base.tensors import Parameter, Staged, Tensor
from eddy.paddle._jit.specs import InputSpec
from eddy.paddle._jit.static import Body, StaticFunction, mapped, to_static
from eddy.paddle._nn.containers import ParameterList
from eddy.paddle._nn.layer import Layer
from eddy.paddle._ops.shapes import Squeezes, squeezes
from eddy.staging import (
    Array,
    Choice,
    List,
    Request,
    current,
    each,
    iteration,
    leaves,
    lists,
    refuse,
)


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Choice):
        return each(value, lambda one: mapped(_as_arrays, one))
    if isinstance(value, List):
        made = lists.new_list()
        iteration.for_each(value, lambda item: lists.append(made, mapped(_as_arrays, item)))
        return made
    return value.array if isinstance(value, Staged) else value


class _OnArrays(Body):
    frozen: Sequence[Tensor] = ()  # the file keeps them out of gradients, and so of later training
    kept: list[int] | None = None  # the positions of the results, if not all are wanted

    def staged_call(self, *args: Any, **kwargs: Any) -> Any:
        for tensor in self.frozen:
            current().capture.constant(tensor).stop_gradient = True
        args, kwargs = mapped(lambda v: Staged(v) if isinstance(v, Array) else v, (args, kwargs))
        found = super().staged_call(*args, **kwargs)
        return mapped(_as_arrays, found if self.kept is None else each(found, self._chosen))

    def _chosen(self, found: Any) -> Any:
        results = list(leaves(found))
        if any(isinstance(result, List) for result in results):
            refuse("output_spec cannot choose among results whose number varies", "leave it out")
        chosen = tuple(results[at] for at in self.kept or ())
        return chosen if chosen[1:] else chosen[0]


def _positions(function: StaticFunction, output_spec: Any) -> list[int]:
    sources = [getattr(each, "result_of", None) or (None, 0) for each in output_spec]
    if not sources or any(name != function.label for name, _ in sources):
        raise ValueError("output_spec must list tensors that this function has returned")
    return [at for _, at in sources]


def _sample(spec: Any) -> Any:
    if not isinstance(spec, InputSpec):
        return spec
    return np.zeros([abs(size) for size in spec.shape], dtypes.to_numpy(spec.dtype))


def _with_hooks(layer: Any, forward: Any) -> Any:
    if not isinstance(layer, Layer) or not (layer._forward_pre_hooks or layer._forward_post_hooks):
        return forward

    @functools.wraps(forward)
    def run(*args: Any, **kwargs: Any) -> Any:
        return modes.call(current().capture.constant(layer), *args, **kwargs)

    return run


def _packaged(request: Request) -> Program:
    """A file cannot be compiled again, so squeeze should not pin the shapes of its arguments."""
    with modes.setting(squeezes, seen := Squeezes()):
        program = package(request, None)
        seen.are_assumed = seen.has_pinned and not seen.has_kept
        return package(request, None) if seen.are_assumed else program


def save(layer: Any, path: Any, input_spec: Any = None, *, output_spec: Any = None) -> None:
    """Write `path`.eddy. A Layer is saved as it runs in evaluation."""
    function = layer.forward if isinstance(layer, Layer) else layer
    function = function if isinstance(function, StaticFunction) else to_static(function)
    args, kwargs = function.example(input_spec)
    given = function.input_spec if input_spec is None else input_spec
    body = _OnArrays(_with_hooks(layer, function.dygraph_function), given)
    body.kept = None if output_spec is None else _positions(function, output_spec)
    signature = inspect.signature(body)
    arguments = bind(signature, *mapped(_sample, (args, kwargs)))
    layers = layer.sublayers(include_self=True) if isinstance(layer, Layer) else []
    held = [*layer.parameters(), *layer.buffers()] if layers else []
    body.frozen = [each for each in held if isinstance(each, Tensor) and each.stop_gradient]
    were_training, was_any_training = [each.training for each in layers], modes.is_training()
    try:
        modes.set_training(was_any_training and not layers)
        for each_layer in layers:
            each_layer.training = False
        program = _packaged(Request(body, signature, arguments, ()))
    except TranslationError as error:
        raise without_frames(error) from None
    finally:
        modes.set_training(was_any_training)
        for each_layer, was_training in zip(layers, were_training, strict=True):
            each_layer.training = was_training
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    program.save(f"{path}.eddy")


class _Loaded(Program):
    """A program that takes and gives tensors, and whose runs go on the tape."""

    def __init__(self, module: _core.Module) -> None:
        super().__init__(module)
        self._runnable = Runnable(module, None, self._executable, self._staged.exceptions)
        self._executable = self._run_on_tape  # type: ignore[assignment]
        first = len(module.parameters) - len(self._state)
        changing = {at - first for at in self._runnable.written} | dict(self._updates).keys()
        trained = {at - first for at in self._runnable.differentiable} - changing
        self.held = [
            Parameter(value) if isinstance(value, np.ndarray) and at in trained else None
            for at, value in enumerate(self._state)
        ]
        for held, (name, _) in zip(self.held, module.parameters[first:], strict=True):
            if held is not None and name and not module.interface:
                held.name = name

    def _run_on_tape(self, *arguments: Any) -> Any:
        given = arguments[: len(arguments) - len(self.held)]
        owners = (self._owners.get(id(value)) for value in given)
        self._run = tape.Run(self._runnable, [*owners, *self.held])
        return self._run(*arguments)

    def call_with_tensors(self, *given: Any) -> Any:
        with self._lock.current:
            self._owners = {id(v.array): v for v in leaves(given) if isinstance(v, Tensor)}
            args, kwargs = mapped(lambda v: v.array if isinstance(v, Tensor) else v, given)
            found = self(*args, **kwargs)
            found = mapped(lambda v: Tensor.holding(v) if isinstance(v, np.ndarray) else v, found)
            self._run.attach([leaf for leaf in leaves(found) if isinstance(leaf, Tensor)])
        return found


class TranslatedLayer(Layer):
    """A loaded program. Its parameters are the arrays in it that gradients reach and runs keep."""

    _packing: type = tuple  # of an inference model's several results
    _train_changes: Sequence[str] = ()  # the operators that Paddle's train() would switch

    def __init__(self, module: _core.Module, packing: type = tuple) -> None:
        super().__init__()
        self._program, self._is_inference_model = _Loaded(module), not module.interface
        self._packing = packing
        self.weights = ParameterList(each for each in self._program.held if each is not None)

    def train(self) -> Layer:
        if self._train_changes:
            raise NotImplementedError(
                f"train() would switch this model's {' and '.join(self._train_changes)}, which eddy"
                " runs only as saved; leave it out, since the layer gives gradients without it"
            )
        return super().train()

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if modes.mode_of(inputs) is not Mode.EAGER:
            raise RuntimeError("a loaded layer runs only eagerly; see static.load_inference_model")
        found = self._program.call_with_tensors(inputs, kwargs)
        if not self._is_inference_model:
            return found
        return found[0] if len(found) == 1 else self._packing(found)
