"""Calls of classes, which construct, and of instances that have a __call__."""

from __future__ import annotations

import dataclasses
import enum
import inspect
from types import FunctionType, SimpleNamespace

from eddy.frontend import source
from eddy.staging.core.control import each
from eddy.staging.core.proxies import Derived
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.stage import UNBOUND, class_member, current, python, refuse
from eddy.staging.core.standins import class_of
from eddy.staging.core.types import Args, Kwargs, Staged
from eddy.staging.model.attributes import get_attribute, set_attribute, special_method
from eddy.staging.model.calls import (
    call,
    call_unknown,
    call_users,
    implements,
    is_implemented,
    is_plain,
)
from eddy.staging.model.generated import call_generated
from eddy.staging.model.libraries import call_foreign
from eddy.staging.model.packages import is_foreign


def call_object(function: Staged, args: Args, kwargs: Kwargs) -> Staged:
    if is_named_new(function):
        return new_named(function, *args, **kwargs)
    if isinstance(function, FunctionType) and not is_foreign(function):  # it has no source
        made = call_generated(function, args, kwargs)
        return call_users(function, args, kwargs) if made is NotImplemented else made
    if isinstance(function, type):
        own = special_method(function, "__call__")
        return _construct(function, args, kwargs) if own is None else call(own, *args, **kwargs)
    is_users = is_plain_instance(function) and not is_foreign(type(function))
    if (is_users or isinstance(function, Derived)) and (
        method := special_method(function, "__call__")
    ) is not None:
        return call(method, *args, **kwargs)
    if is_plain_instance(function) and is_implemented(
        own := class_member(type(function), "__call__")
    ):
        return call(own, function, *args, **kwargs)
    if not callable(function):
        raise TypeError(f"'{type(function).__name__}' object is not callable")
    return call_foreign(function, args, kwargs)


def _construct(cls: Staged, args: Args, kwargs: Kwargs) -> Staged:
    stage = current()
    if is_named_new(cls.__new__) and not isinstance(cls.__init__, FunctionType):
        return python(cls, *args, **kwargs, **_omitted(cls.__new__, len(args) + 1, kwargs))
    if issubclass(cls, enum.Enum) and is_plain(args):
        missing = getattr(class_member(cls, "_missing_"), "__func__", None)
        is_member = len(args) != 1 or any(member.value == args[0] for member in cls)
        if not is_member and _is_users(missing) and not is_foreign(missing):
            refuse(f"eddy does not follow {cls.__name__}._missing_", "look the member up outside")
        return python(cls, *args, **kwargs)
    if cls is SimpleNamespace and not args:
        namespace = stage.record(cls()).held
        for name, value in kwargs.items():
            set_attribute(namespace, name, value)
        return namespace
    if issubclass(cls, BaseException) and not _is_users(cls.__init__):
        return stage.record(python(cls, *args, **kwargs)).held
    if issubclass(cls, BaseException):
        return _initialised(stage.record(cls.__new__(cls, *args)).held, args, kwargs)
    if cls is object:
        return stage.record(python(cls, *args, **kwargs)).held
    if is_foreign(cls):
        return call_foreign(cls, args, kwargs)
    if stage.capture.member(cls, "__del__") is not UNBOUND:
        refuse(f"eddy cannot tell when {cls.__name__}.__del__ would run", "call a method instead")
    new = stage.capture.member(cls, "__new__")
    if new is object.__new__:
        return _initialised(_new_object(cls), args, kwargs)
    if not isinstance(new, staticmethod) and not is_implemented(new):
        return call_unknown(cls, args, kwargs)
    return each(
        call(get_attribute(cls, "__new__"), cls, *args, **kwargs),
        lambda made: _initialised(made, args, kwargs) if cls in class_of(made).__mro__ else made,
    )


@implements(type.__call__, takes_choices=True)
def _call_class(cls: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
    return _construct(cls, args, kwargs)


@implements(object.__new__)
def _new_object(cls: Staged, /) -> Staged:
    return current().record(python(object.__new__, cls)).held


def _initialised(made: Staged, args: Args, kwargs: Kwargs) -> Staged:
    stage, cls = current(), class_of(made)
    initialise = stage.capture.member(cls, "__init__")
    if initialise is object.__init__ and isinstance(made, Derived):
        pass
    elif not isinstance(initialise, FunctionType) and not isinstance(made, Derived):
        python(initialise, made, *args, **kwargs)
    elif hasattr(cls, "__dataclass_params__") and source.is_generated(initialise):
        for name, value in _dataclass_fields(cls, initialise, args, kwargs).items():
            set_attribute(made, name, value, raw=cls.__dataclass_params__.frozen)
        if (finish := stage.capture.member(cls, "__post_init__")) is not UNBOUND:
            call(finish, made)
    else:
        call(initialise, made, *args, **kwargs)
    return made


def is_named_new(function: Staged) -> bool:
    """Tell whether this is the __new__ that collections.namedtuple writes."""
    is_generated = isinstance(function, FunctionType) and not _is_users(function)
    return (
        is_generated and function.__code__.co_name == "<lambda>" and function.__name__ == "__new__"
    )


def new_named(function: FunctionType, cls: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
    made = python(function, cls, *args, **kwargs, **_omitted(function, len(args) + 1, kwargs))
    return call(tuple.__new__, cls, tuple(made))


def _is_users(function: Staged) -> bool:
    return isinstance(function, FunctionType) and not function.__code__.co_filename.startswith("<s")


def _omitted(generated: FunctionType, count: int, kwargs: Kwargs) -> dict[str, Staged]:
    """Return the defaults that a call with so many positional arguments takes."""
    code = generated.__code__
    left = code.co_varnames[count : code.co_argcount + code.co_kwonlyargcount]
    if kwargs.keys() >= set(left):
        return {}
    positional, named = current().capture.function(generated)
    names = reversed(code.co_varnames[: code.co_argcount])
    defaults = {**dict(zip(names, reversed(positional or ()), strict=False)), **(named or {})}
    return {name: defaults[name] for name in left if name in defaults and name not in kwargs}


def _dataclass_fields(
    cls: Staged, initialise: FunctionType, args: Args, kwargs: Kwargs
) -> dict[str, Staged]:
    given = python(inspect.signature(initialise).bind, None, *args, **kwargs).arguments
    fields = dataclasses.fields(cls)
    if given.keys() - {field.name for field in fields} - {"self"}:
        refuse("eddy does not compile a dataclass's InitVar", "make it a field")
    values, omitted = {}, _omitted(initialise, len(args) + 1, kwargs)
    for field in fields:
        if field.name in given:
            values[field.name] = given[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            values[field.name] = call(current().capture.constant(field.default_factory))
        elif field.name in omitted:
            values[field.name] = omitted[field.name]
        elif field.default is not dataclasses.MISSING:
            values[field.name] = current().capture.constant(field.default)
    return values
