"""Serialises a saved program's Python side as JSON: its signature, guards and templates.

Reading one runs no code and imports nothing: a class is used only if it is loaded already.
"""

from __future__ import annotations

import collections
import enum
import importlib
import inspect
import json
import os
import sys
from types import CellType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from eddy import _core
from eddy._core import Type
from eddy.base import adapters
from eddy.errors import FormatError, Reporter
from eddy.staging.core.stage import UNBOUND, refuse
from eddy.staging.driver import StagedFunction, Write
from eddy.staging.outer import guards
from eddy.staging.outer.guards import Expect, Read, Step
from eddy.staging.outer.results import RESULT, count_of
from eddy.staging.outer.schemas import Encoder

_NO_DEFAULT = inspect.Parameter.empty
_SINGLETONS = {"unbound": UNBOUND, "ellipsis": ..., "required": _NO_DEFAULT}
_CONTAINERS = {"tuple": tuple, "frozenset": frozenset, "set": set}
_KINDS = ("a Python", "a NumPy", "an array of")


class _Unsaveable(Exception):
    pass


def _encode(value: Any) -> Any:
    for name, singleton in _SINGLETONS.items():
        if value is singleton:
            return ["singleton", name]
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, Type):
        return ["type", value.kind, value.dtype.name, value.rank, value.depth]
    if isinstance(value, adapters.Adapter):
        return ["adapter", value.name]
    if isinstance(value, Encoder):
        return ["encoder", _encode(value.root), value.schema_count]
    if isinstance(value, (Read, Expect)):
        return int(value)
    if isinstance(value, np.generic):
        return ["scalar", value.dtype.name, _encode(value.item())]
    if isinstance(value, np.dtype):
        return ["dtype", value.str]
    if isinstance(value, (float, bytes)):
        return [type(value).__name__, value.hex()]
    if isinstance(value, complex):
        return ["complex", value.real.hex(), value.imag.hex()]
    if isinstance(value, (range, slice)):
        return [type(value).__name__, *map(_encode, (value.start, value.stop, value.step))]
    if isinstance(value, (tuple, frozenset, set)):
        kind = next(name for name, cls in _CONTAINERS.items() if isinstance(value, cls))
        return [kind, *map(_encode, value)]
    if isinstance(value, enum.Enum):
        return ["member", _encode(type(value)), value.name]
    if isinstance(value, type):
        return ["class", value.__module__, value.__qualname__, getattr(value, "_fields", None)]
    own = getattr(value, "__name__", None)
    module = getattr(value, "__module__", None) or ("numpy" if isinstance(value, np.ufunc) else "")
    if isinstance(own, str) and _find(module, own) is value:
        return ["global", module, own]
    raise _Unsaveable(type(value).__name__)


def _find(module: str, qualified: str) -> Any:
    if module.startswith("eddy.") and not module.endswith("__main__"):
        importlib.import_module(module)
    found: Any = sys.modules.get(module)
    for name in qualified.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    return found


def _class(module: str, qualified: str, fields: list[str] | None) -> type:
    found = _find(module, qualified)
    if isinstance(found, type):
        return found
    if module == "builtins":
        return {"method": MethodType, "cell": CellType}[qualified]
    name = qualified.rpartition(".")[2]
    return collections.namedtuple(name, fields) if fields else SimpleNamespace


def _decode(data: Any) -> Any:
    match data:
        case ["singleton", name]:
            return _SINGLETONS[name]
        case ["type", kind, dtype, rank, depth]:
            return Type(kind, np.dtype(dtype), rank, depth)
        case ["encoder", root, count]:
            return Encoder(_decode(root), count)
        case ["adapter", name]:
            return adapters.named(name)
        case ["scalar", dtype, value]:
            return np.dtype(dtype).type(_decode(value))
        case ["dtype", text]:
            return np.dtype(text)
        case ["float", text]:
            return float.fromhex(text)
        case ["complex", re, im]:
            return complex(float.fromhex(re), float.fromhex(im))
        case ["bytes", text]:
            return bytes.fromhex(text)
        case ["range" | "slice" as kind, *bounds]:
            return (range if kind == "range" else slice)(*map(_decode, bounds))
        case ["member", cls, name]:
            return _decode(cls).__members__[name]
        case ["class", module, qualified, fields]:
            return _class(module, qualified, fields)
        case ["global", module, name]:
            return _find(module, name)
        case [kind, *items]:
            return _CONTAINERS[kind](map(_decode, items))
    return data


def _encode_default(value: Any) -> Any:
    try:
        return _encode(value)
    except _Unsaveable:
        return _encode(_NO_DEFAULT)


def write(signature: inspect.Signature, staged: StagedFunction) -> str:
    parameters = signature.parameters.values()
    try:
        described = {
            "parameters": [[p.name, int(p.kind), _encode_default(p.default)] for p in parameters],
            "steps": [[_encode(part) for part in step] for step in staged.steps],
            "inputs": list(staged.inputs),
            "distinct": list(staged.distinct),
            "result": _encode(staged.result),
            "exceptions": {
                name: _encode(cls)
                for name, cls in staged.exceptions.items()
                if not isinstance(cls, Reporter)
            },
            "writes": [_encode(each) for each in staged.writes],
        }
        if staged.compared:
            described["compared"] = [
                (at, os.path.basename(name), line) for at, name, line in staged.compared
            ]
    except _Unsaveable as error:
        refuse(
            f"a Program cannot take or return a {error}",
            "use arrays, numbers and containers of them",
        )
    return json.dumps(described, separators=(",", ":"))


def read(module: _core.Module) -> tuple[inspect.Signature, StagedFunction]:
    if not module.interface:
        return _flat(module)
    try:
        described = json.loads(module.interface)
        signature = inspect.Signature(
            [
                inspect.Parameter(name, kind, default=_decode(default))
                for name, kind, default in described["parameters"]
            ]
        )
        steps = [
            Step(Read(read), parent, _decode(key), Expect(expect), _decode(expected))
            for read, parent, key, expect, expected in described["steps"]
        ]
        result = _decode(described["result"])
        writes = [Write(*_decode(each)) for each in described["writes"]]
        staged = StagedFunction(
            module, steps, described["inputs"], described["distinct"], result, writes
        )
        staged.compared = [
            (list(at), str(name), int(line)) for at, name, line in described.get("compared", ())
        ]
        for name, encoded in dict(described.get("exceptions", ())).items():
            raised = _decode(encoded)
            cls, attributes = raised if isinstance(raised, tuple) else (raised, ())
            # A class that is not loaded gives way to its first base that is built in.
            if isinstance(cls, type) and issubclass(cls, Exception):
                staged.exceptions[name] = cls, tuple(dict(attributes).items())
        _check(staged, len(signature.parameters))
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ImportError,
        RecursionError,
    ) as error:
        raise FormatError(f"the program's Python interface is damaged ({error})") from None
    return signature, staged


def _check(staged: StagedFunction, argument_count: int) -> None:
    """A file may look into the arguments that it is given, and nowhere else."""
    for index, step in enumerate(staged.steps):
        is_argument = step.read == Read.ARGUMENT and 0 <= step.key < argument_count
        is_inner = step.read > Read.CONSTANT and 0 <= step.parent < index
        is_hidden = step.read == Read.ATTRIBUTE and step.key in ("__globals__", "__class__")
        if is_hidden or not (is_argument or is_inner):
            raise ValueError("a step starts nowhere")
    guards.compiled(staged.steps, staged.distinct)
    module = staged.module
    indices = [
        *staged.inputs,
        *(step for steps, _, _ in staged.compared for step in steps),
        *(w.step for w in staged.writes if w.step != -1),
    ]
    templates = [staged.result, *(each.template for each in staged.writes)]
    if (
        any(index not in range(len(staged.steps)) for index in indices)
        or sum(map(count_of, templates)) != len(module.results)
        or len(staged.inputs) + len(module.captures) != len(module.parameters)
    ):
        raise ValueError("it does not fit the program")
    if _builds_finalizer(tuple(templates)):
        raise ValueError("it builds an object whose class has __del__")


def _builds_finalizer(template: Any) -> bool:
    """A finalizer would act on attributes of the file's choosing, with nobody calling it."""
    match template:
        case ("nest", cls, *_) if hasattr(cls, "__del__"):
            return True
    return isinstance(template, tuple) and any(map(_builds_finalizer, template))


def _flat(module: _core.Module) -> tuple[inspect.Signature, StagedFunction]:
    """A module from C or ONNX takes its parameters in order, and returns a tuple."""
    types = [type for _, type in module.parameters[: len(module.parameters) - len(module.captures)]]
    parameters = [
        inspect.Parameter(f"argument_{i}", inspect.Parameter.POSITIONAL_ONLY)
        for i in range(len(types))
    ]
    steps = [
        Step(Read.ARGUMENT, -1, i, Expect.ANYTHING if type.depth else Expect.INPUT, type)
        for i, type in enumerate(types)
    ]
    count, updates = len(module.results), {update for _, update in module.captures}
    while count and count - 1 in updates:  # as in C, the last results may only be the next state
        count -= 1
    result = "nest", tuple, None, (RESULT,) * count
    writes = [Write(-1, False, RESULT)] * (len(module.results) - count)
    staged = StagedFunction(module, steps, range(len(steps)), (), result, writes)
    return inspect.Signature(parameters), staged


def expectation(step: Step) -> str:
    """Say what a step expects, for an error."""

    def typed(type: Type) -> str:
        return f"{_KINDS[type.kind]} {type.dtype}" + f" with {type.rank} axes" * (type.kind == 2)

    match step.expect:
        case Expect.INPUT:
            return typed(step.expected)
        case Expect.SHAPED:
            return f"{typed(step.expected[0])} and the shape {step.expected[1]}"
        case Expect.LIST:
            return f"a list, each item {typed(step.expected)}"
        case Expect.LENGTH:
            return f"a {step.expected[0].__name__} of {step.expected[1]} items"
        case Expect.KEYS:
            return f"a dict with the keys {step.expected}"
        case Expect.TYPE:
            return f"a {step.expected.__name__}, and no other argument's object"
        case Expect.SOURCE:
            return "the function that it was made with"
        case Expect.SAME:
            return "the same object as an earlier argument"
    return f"{step.expected!r}, which is pinned"
