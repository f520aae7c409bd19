"""The table of operators, and how a node becomes a call.

An operator is a function whose positional parameters are the inputs, and whose keywords are the
attributes; an input that once was an attribute is thus written once. It may also ask for `opset`,
and for `outputs`, the names of the node's outputs. An input's annotation says how it is passed.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from eddy.numpy.convert import array_of
from eddy.numpy.shapes import reshaped
from eddy.onnx.operators import values
from eddy.staging import Function, is_static, refuse

Operand: TypeAlias = Any  # a Scalar, or an Array with axes
Array: TypeAlias = Any  # an Array, perhaps 0-d
Scalar: TypeAlias = Any  # the one element of a tensor, as a Python number or a stand-in
Scalars: TypeAlias = Any  # a list of such, whose length must be known
Constant: TypeAlias = Any  # a Python number
Constants: TypeAlias = Any  # a list of Python numbers
Value: TypeAlias = Any  # as the graph holds it

EACH = "each"  # elementwise
MOVES = "moves"  # only moves the elements of its first input, or of all if they are variadic
OPAQUE = "opaque"  # takes its inputs as they are, choices too


class Operator:
    def __init__(self, function: Callable[..., Any], kind: str | None, folds: bool) -> None:
        self.function, self.kind, self.folds = function, kind, folds
        self.signature = inspect.signature(function)
        self.inputs = [p for p in self.signature.parameters.values() if p.kind < p.KEYWORD_ONLY]
        self.is_variadic = any(p.kind == p.VAR_POSITIONAL for p in self.inputs)

    def call(
        self,
        inputs: Sequence[Any],
        names: Sequence[str],
        attributes: dict[str, Any],
        opset: int,
        outputs: Sequence[str],
    ) -> tuple[Any, ...]:
        asked = {"opset": opset, "outputs": list(outputs)}
        keywords = attributes | {
            key: asked[key] for key in asked.keys() & self.signature.parameters
        }
        try:
            self.signature.bind(*inputs, **keywords)
        except TypeError as error:
            refuse(f"eddy cannot import this form ({error})", "express it with other operators")
        arguments = []
        for position, (value, name) in enumerate(zip(inputs, names, strict=True)):
            parameter = self.inputs[min(position, len(self.inputs) - 1)]
            if value is None and parameter.default is not parameter.empty:
                arguments.append(parameter.default)
            else:
                arguments.append(_converted(value, parameter.annotation, name))
        results = self.function(*arguments, **keywords)
        return results if isinstance(results, tuple) else (results,)


OPERATORS: dict[str, Operator] = {}


def operator(
    *names: str, kind: str | None = None, folds: bool = True
) -> Callable[[Function], Function]:
    """Register a function. If it `folds`, it runs while importing when its inputs are known."""

    def register(function: Function) -> Function:
        OPERATORS.update(dict.fromkeys(names, Operator(function, kind, folds)))
        return function

    return register


def _converted(value: Any, form: str, name: str) -> Any:
    if form == "Value":
        return value
    if form in ("Operand", "Array"):
        return array_of(values.tensor(value)) if form == "Array" else values.tensor(value)
    found = values.scalars(value)
    if form == "Scalar" and found is None:
        return values.tensor(reshaped(values.tensor(value)))
    if found is None or (form.startswith("Constant") and not is_static(found)):
        what = "a constant" if form.startswith("Constant") else "of a known length"
        refuse(f"{name!r} must be {what}", "pin the inputs that decide it with `constants`")
    if form.endswith("s"):
        return found
    if len(found) != 1:
        raise ValueError(f"{name!r} must have one element, not {len(found)}")
    return found[0]


def one_of(name: str, value: Any, *supported: Any) -> Any:
    if value not in supported:
        refuse(f"eddy does not import {name}={value!r}", f"use one of {supported}")
    return value


def highest(dtype: np.dtype[Any]) -> Any:
    return dtype.type(np.iinfo(dtype).max if dtype.kind in "iu" else np.inf)
