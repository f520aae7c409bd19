"""inspect.signature, whose answer is built from what the guards see of a function."""

from __future__ import annotations

import functools
import inspect
from inspect import BoundArguments, Parameter, Signature
from types import FunctionType, MethodType
from typing import NamedTuple

from eddy.staging.builtins.common import on_each
from eddy.staging.builtins.subclasses import read_only_view
from eddy.staging.core.control import constant
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.stage import UNBOUND, current, python, refuse
from eddy.staging.core.standins import class_of
from eddy.staging.core.types import Staged
from eddy.staging.model.attributes import find_attribute, get_attribute, set_attribute
from eddy.staging.model.calls import call, implements
from eddy.staging.model.packages import is_foreign, is_library

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class _Annotation(NamedTuple):
    """Few callers look at an annotation, so it is read only when one does."""

    function: FunctionType
    name: str


@on_each(inspect.signature)
def _signature(function: Staged, /, *, follow_wrapped: Staged = True) -> Signature:
    follows = constant(follow_wrapped, "follow_wrapped")
    if not python(callable, function) and find_attribute(function, "__call__") is UNBOUND:
        raise TypeError(f"a {class_of(function).__name__} is not a callable object")
    if isinstance(function, MethodType):
        return _without_self(_signature(function.__func__, follow_wrapped=follows))
    if isinstance(function, functools.partial) or is_library(function):
        refuse("eddy cannot tell the signature of this function", "pass a plain function")
    if not isinstance(function, FunctionType) and is_foreign(
        function if isinstance(function, type) else type(function)
    ):
        return _of_constant(python(inspect.signature, function, follow_wrapped=follows))
    if (stated := find_attribute(function, "__signature__")) not in (UNBOUND, None):
        current().capture.require_same(stated)
        return _of_constant(stated)
    if follows and (wrapped := find_attribute(function, "__wrapped__")) is not UNBOUND:
        return _signature(wrapped)
    if isinstance(function, FunctionType):
        return _of_function(function)
    return _without_self(_signature(_method_called(function), follow_wrapped=follows))


@on_each(inspect.getfullargspec)
def _full_arg_spec(function: Staged, /) -> inspect.FullArgSpec:
    signature = _signature(getattr(function, "__func__", function), follow_wrapped=False)
    if not isinstance(function, (FunctionType, MethodType)):
        refuse("eddy lists the arguments only of a function", "use inspect.signature")
    parameters = signature.parameters.values()

    def names(*kinds: object) -> list[str]:
        return [each.name for each in parameters if each.kind in kinds]

    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    named = {name: defaults.pop(name) for name in names(Parameter.KEYWORD_ONLY) if name in defaults}
    annotations = {"return": _annotation(signature.return_annotation)}
    annotations |= {each.name: _annotation(each.annotation) for each in parameters}
    return inspect.FullArgSpec(
        call(list, tuple(names(*_POSITIONAL))),
        next(iter(names(Parameter.VAR_POSITIONAL)), None),
        next(iter(names(Parameter.VAR_KEYWORD)), None),
        tuple(defaults.values()) or None,
        call(list, tuple(names(Parameter.KEYWORD_ONLY))),
        call(dict, named) if named else None,
        call(dict, {name: one for name, one in annotations.items() if one is not Parameter.empty}),
    )


def _method_called(function: Staged) -> Staged:
    """Return the Python method that takes the arguments of a call of a class or an instance."""
    member = current().capture.member
    found = [member(class_of(function), "__call__")]
    if isinstance(function, type) and not isinstance(found[0], FunctionType):
        found = [member(function, name) for name in ("__new__", "__init__")]
    found = [one for one in found if isinstance(one, (FunctionType, staticmethod))]
    if len(found) != 1:
        refuse("eddy cannot tell the signature of this object", "pass a plain function")
    return getattr(found[0], "__func__", found[0])


def _without_self(signature: Signature) -> Signature:
    parameters = list(signature.parameters.values())
    if not parameters or parameters[0].kind > Parameter.VAR_POSITIONAL:
        raise ValueError("invalid method signature")
    return signature.replace(parameters=parameters[parameters[0].kind in _POSITIONAL :])


def _of_constant(signature: Signature) -> Signature:
    lift = current().capture.constant
    parameters = signature.parameters.values()
    return signature.replace(parameters=[p.replace(default=lift(p.default)) for p in parameters])


def _of_function(function: FunctionType) -> Signature:
    code, stage = function.__code__, current()
    if id(function) in stage.records:
        positional, named = function.__defaults__, function.__kwdefaults__
    else:
        positional, named = stage.capture.function(function)
    names = reversed(code.co_varnames[: code.co_argcount])
    defaults = {**dict(zip(names, reversed(positional or ()), strict=False)), **(named or {})}
    bare = FunctionType(code, function.__globals__, closure=function.__closure__)
    parameters = [
        parameter.replace(
            default=defaults.get(name, Parameter.empty), annotation=_Annotation(function, name)
        )
        for name, parameter in inspect.signature(bare).parameters.items()
    ]
    return Signature(parameters, return_annotation=_Annotation(function, "return"))


def _annotation(held: Staged) -> Staged:
    stage = current()
    if not isinstance(held, _Annotation):
        return stage.capture.constant(held)
    if id(held.function) in stage.records:
        refuse("eddy does not keep the annotations of a function made here", "define it outside")
    annotations = stage.capture.load(held.function, "__annotations__")
    return call(dict.get, annotations, held.name, Parameter.empty)


def _getter(member: Staged) -> Staged:
    return member.fget


def _fixed(holder: Staged) -> Staged:
    """These objects never change, so one that is older than the call is guarded by its identity."""
    capture = current().capture
    if is_plain_instance(holder) and capture.is_outer(holder):
        capture.require_same(holder)
        return _of_constant(holder) if isinstance(holder, Signature) else holder
    return holder


implements(_getter(Parameter.annotation))(lambda one: _annotation(_fixed(one).annotation))
implements(_getter(Signature.return_annotation))(
    lambda one: _annotation(_fixed(one).return_annotation)
)
implements(_getter(Signature.parameters))(
    lambda one: read_only_view(call(dict, dict(_fixed(one).parameters)))
)


def _register_binding(bind: FunctionType) -> None:
    @implements(bind, takes_choices=True)
    def run(signature: Signature, /, *args: Staged, **kwargs: Staged) -> BoundArguments:
        bound: BoundArguments = python(bind, _fixed(signature), *args, **kwargs)
        for name, parameter in signature.parameters.items():
            if parameter.kind == parameter.VAR_KEYWORD and name in bound.arguments:
                bound.arguments[name] = call(dict, bound.arguments[name])
        bound.arguments = call(dict, bound.arguments)
        current().record(bound)
        return bound


for _bind in (Signature.bind, Signature.bind_partial):
    _register_binding(_bind)  # type: ignore[arg-type]


@on_each(BoundArguments.apply_defaults)
def _apply_defaults(bound: BoundArguments, /) -> None:
    given = get_attribute(bound, "arguments")
    if type(given) is not dict:
        refuse("these arguments have keys that depend on data", "keep their names constant")
    filled = BoundArguments(_fixed(get_attribute(bound, "signature")), given.copy())
    filled.apply_defaults()
    for name, value in filled.arguments.items():
        if name not in given and filled.signature.parameters[name].kind == Parameter.VAR_KEYWORD:
            filled.arguments[name] = call(dict, value)
    set_attribute(bound, "arguments", call(dict, filled.arguments))
