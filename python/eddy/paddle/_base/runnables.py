"""Compiled modules and their reverses.

A module's *outcomes* are its results, followed by the arguments that it stores to.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eddy import _core
from eddy._core import Value
from eddy.paddle._base.compiling import staged
from eddy.staging import (
    FLOAT,
    as_dtype,
    as_tensor,
    call,
    current,
    emit,
    emit_values,
    iteration,
    loop,
    wrap,
)


def _inner_product(a: Value, b: Value) -> Any:
    if not a.type.depth:
        return call(np.sum, as_dtype(wrap(a) * wrap(b), FLOAT))
    total = iteration.Variable(np.float64(0))

    def add(at: Any) -> None:
        items = (emit_values("list_get", each, at)[0] for each in (a, b))
        total.set(total.value + _inner_product(*items))

    loop(add, count=emit("list_length", a))
    return as_tensor(total.value)


class Runnable:
    """A module, ready to run. `inputs` are the positions of the arguments that need gradients."""

    def __init__(
        self,
        module: _core.Module,
        engine: str | None,
        run: Callable[..., Any] | None = None,
        exceptions: dict[str, Any] | None = None,
    ) -> None:
        self.module, self.engine, self.exceptions = module, engine, exceptions or {}
        self.run = run or _core.Executable(module, engine, self.exceptions)
        self.written = [index for index, changes in enumerate(module.written) if changes]
        self._active: dict[tuple[int, ...], frozenset[int]] = {}
        self._reverses: dict[Any, Runnable] = {}

    def _inline(self, builder: _core.Builder) -> tuple[list[Value], list[Value]]:
        given = [builder.parameter(type) for _, type in self.module.parameters]
        return given, [*builder.inline(self.module, given), *(given[at] for at in self.written)]

    @functools.cached_property
    def differentiable(self) -> frozenset[int]:
        """The positions of the inputs that a gradient can reach."""
        builder = _core.Builder()
        given, outcomes = self._inline(builder)
        floats = [at for at, ref in enumerate(given) if ref.type.dtype.kind == "f"]
        return frozenset(at for at in floats if builder.depending_on([given[at]], outcomes))

    def active(self, inputs: tuple[int, ...]) -> frozenset[int]:
        """Return the positions of the outcomes that depend on the inputs."""
        if inputs not in self._active:
            builder = _core.Builder()
            given, outcomes = self._inline(builder)
            found = builder.depending_on([given[at] for at in inputs], outcomes)
            self._active[inputs] = frozenset(at for at, ref in enumerate(outcomes) if ref in found)
        return self._active[inputs]

    def reverse(self, inputs: tuple[int, ...], outcomes: tuple[int, ...]) -> Runnable:
        """It takes the arguments and these outcomes' cotangents, and gives those of the inputs."""
        if (inputs, outcomes) not in self._reverses:
            module = staged(lambda: self._reverse(inputs, outcomes), ("backward", 1))
            self._reverses[inputs, outcomes] = Runnable(module, self.engine, None, self.exceptions)
        return self._reverses[inputs, outcomes]

    def _reverse(self, inputs: Sequence[int], outcomes: Sequence[int]) -> _core.Module:
        builder = current().builder
        given, found = self._inline(builder)
        builder.silence()
        outputs = [found[at] for at in outcomes]
        seeds = [builder.parameter(output.type) for output in outputs]
        for at, (output, seed) in enumerate(zip(outputs, seeds, strict=True)):
            if output.type.depth:  # the transform takes no lists as outputs
                outputs[at], seeds[at] = _inner_product(output, seed).ref, builder.constant(1.0)
        wanted = [given[at] for at in inputs]
        return builder.finish(builder.gradients(None, None, wanted, outputs, seeds))
