"""The types and attributes of objects; `operator` and functools.partial."""

from __future__ import annotations

import abc
import builtins
import functools
import inspect
import operator
import typing
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType, UnionType

from eddy.staging.builtins.common import ABSENT, on_each
from eddy.staging.builtins.sequences import count_of, index_of, length
from eddy.staging.core.control import (
    bound,
    branch,
    constant,
    distribute,
    each,
    matches,
    relabel,
    truth,
)
from eddy.staging.core.iteration import Generator, Producer, Walk
from eddy.staging.core.objects import require_one_class
from eddy.staging.core.proxies import (
    Derived,
)
from eddy.staging.core.pytrees import is_mutable_class, is_plain_instance
from eddy.staging.core.stage import UNBOUND, current, python, refuse
from eddy.staging.core.standins import (
    Choice,
    List,
    StandIn,
    Tensor,
    class_of,
)
from eddy.staging.core.types import Condition, Real, Staged
from eddy.staging.model import operations
from eddy.staging.model.attributes import (
    Super,
    find_attribute,
    load_stored,
    look_up,
    set_attribute,
    special_method,
)
from eddy.staging.model.calls import call, implements
from eddy.staging.model.operators import binary, unary
from eddy.staging.model.packages import is_eddys, is_foreign
from eddy.staging.model.protocols import defines
from eddy.staging.model.text import specimen

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_ITERATORS_CLASS = (
    "eddy does not keep the class of an iterator",
    "test for collections.abc.Iterator",
)
_OTHER_OPERATORS = "eq ne lt le gt ge neg pos invert not_ is_ is_not getitem setitem delitem"


def is_instance_of_users(value: Staged) -> bool:
    return is_plain_instance(value) and not isinstance(value, StandIn)


def _is_library_iterator(value: Staged) -> bool:
    return isinstance(value, Walk) or (
        isinstance(value, Generator) and value.producer is Producer.ITERATOR
    )


def _any_class(classes: Staged, test: Callable[[Staged], Staged]) -> Staged:
    if isinstance(classes, UnionType) or typing.get_origin(classes) is typing.Union:
        classes = typing.get_args(classes)
    if not isinstance(classes, tuple):
        return test(classes)
    if not classes:
        return False
    return branch(_any_class(classes[0], test), lambda: True, lambda: _any_class(classes[1:], test))


def _asks_user(classes: Staged) -> bool:
    """Tell whether a metaclass of the user's has a say in isinstance."""
    return bool(_any_class(classes, lambda cls: bool(special_method(cls, "__instancecheck__"))))


def _watch_hierarchy(cls: Staged, base: Staged) -> None:
    """Bases can be assigned to, and an abstract class can adopt others."""
    capture = current().capture
    if isinstance(cls, type) and is_mutable_class(cls) and not is_eddys(cls):
        capture.watch(cls, "__mro__")
    if isinstance(base, abc.ABCMeta) and isinstance(cls, type) and not is_foreign(cls):
        ask = functools.partial(issubclass, cls, base)
        capture.require_result(current().memory.cached_calls.setdefault((cls, base), ask))


def _is_instance(value: Staged, cls: Staged) -> Condition:
    if class_of(value) is cls:
        require_one_class(cls)
        return True
    if (own := special_method(cls, "__instancecheck__")) is not None:
        return truth(call(own, value))
    if isinstance(cls, type) and typing.Protocol in cls.__bases__:
        return _follows_protocol(value, cls)
    _watch_hierarchy(class_of(value), cls)
    if not isinstance(value, StandIn):
        return python(isinstance, value, cls)
    origin = typing.get_origin(cls) or cls
    if (
        _is_library_iterator(value)
        and origin is not Iterator
        and python(issubclass, origin, Iterator)
    ):
        refuse(*_ITERATORS_CLASS)
    is_own = getattr(cls, "__module__", "").startswith("eddy.")
    return (is_own and isinstance(value, cls)) or python(issubclass, value.python_type, cls)


def _follows_protocol(value: Staged, protocol: type) -> Staged:
    python(isinstance, None, protocol)  # raises unless it may be checked
    try:
        return issubclass(class_of(value), protocol)
    except TypeError:  # it has attributes, which only an instance can answer for
        pass
    if isinstance(value, (Tensor, List)):
        return isinstance(specimen(value), protocol)
    if isinstance(value, StandIn):
        refuse(f"eddy cannot test this against {protocol.__name__}", "use hasattr")
    for base in protocol.__mro__:  # so that the guards see what Python reads
        for name in inspect.get_annotations(base):
            if isinstance(_hasattr(value, name), StandIn):
                refuse(f"whether this is a {protocol.__name__} depends on data", "use hasattr")
    return python(isinstance, value, protocol)


@implements(isinstance, takes_choices=True)
def _isinstance(value: Staged, classes: Staged, /) -> Staged:
    def against(known: Staged) -> Staged:
        # A test that stages nothing tells later code which alternatives of a choice are left.
        return (each if _asks_user(known) else matches)(
            value, lambda one: _any_class(known, lambda cls: _is_instance(one, cls))
        )

    return distribute(against, classes)


@implements(issubclass)
def _issubclass(cls: Staged, classes: Staged, /) -> Staged:
    def test(base: Staged) -> Staged:
        own = special_method(base, "__subclasscheck__")
        if own is not None:
            return truth(call(own, cls))
        holds = python(issubclass, cls, base)
        _watch_hierarchy(cls, base)
        return holds

    return _any_class(classes, test)


@implements(type, takes_choices=True)
def _type(value: Staged, /) -> Staged:
    if matches(value, _is_library_iterator) is not False:
        refuse(*_ITERATORS_CLASS)
    return relabel(value, class_of)


@implements(callable, takes_choices=True)
def _callable(value: Staged, /) -> Staged:
    return matches(
        value, lambda one: defines(one, "__call__") if isinstance(one, Derived) else callable(one)
    )


@implements(typing.cast, takes_choices=True)
def _cast(typ: Staged, val: Staged) -> Staged:
    del typ
    return val


@on_each(getattr)
def _getattr(holder: Staged, name: Staged, default: Staged = ABSENT, /) -> Staged:
    if default is ABSENT:
        return each(name, lambda known: operations.getattr(holder, known))
    found = each(name, lambda known: _attribute_or_absent(holder, known))
    return relabel(found, lambda value: default if value is ABSENT else value)


def _attribute_or_absent(holder: Staged, name: Staged) -> Staged:
    try:
        found = find_attribute(holder, constant(name, "the name of an attribute"))
    except AttributeError:  # from a property or from __getattr__
        return ABSENT
    return relabel(found, lambda value: ABSENT if value is UNBOUND else value)


@on_each(hasattr)
def _hasattr(holder: Staged, name: Staged, /) -> Staged:
    if isinstance(holder, StandIn) and not isinstance(holder, Derived):
        return each(
            name, lambda known: defines(holder, constant(known, "the name of an attribute"))
        )
    found = each(name, lambda known: _attribute_or_absent(holder, known))
    return matches(found, lambda value: value is not ABSENT)


@on_each(setattr)
def _setattr(holder: Staged, name: Staged, value: Staged, /) -> None:
    each(name, lambda known: operations.setattr(holder, known, value))


@on_each(delattr)
def _delattr(holder: Staged, name: Staged, /) -> None:
    each(name, lambda known: operations.delattr(holder, known))


@implements(super, takes_choices=True)
def _super(cls: Staged, instance: Staged, /) -> Staged:
    is_class = isinstance(instance, type) and cls in instance.__mro__
    if not is_class and cls not in class_of(instance).__mro__:
        raise TypeError("super(type, obj): obj must be an instance or subtype of type")
    return Super(cls, instance, instance if is_class else class_of(instance))


@on_each(object.__setattr__)
def _set_raw(holder: Staged, name: Staged, value: Staged, /) -> None:
    set_attribute(holder, constant(name, "the name of an attribute"), value, raw=True)


@on_each(object.__getattribute__)
def _get_raw(holder: Staged, name: Staged, /) -> Staged:
    if not (is_instance_of_users(holder) or isinstance(holder, Derived)):
        return operations.getattr(holder, name)
    name = constant(name, "the name of an attribute")
    message = f"'{class_of(holder).__name__}' object has no attribute '{name}'"
    return bound(look_up(holder, name, has_fallback=False), AttributeError, message)


@on_each(ModuleType.__getattribute__)
def _get_of_module(module: Staged, name: Staged, /) -> Staged:
    if special_method(module, "__getattr__"):
        refuse("eddy cannot look past this module's __getattr__", "use getattr")
    return operations.getattr(module, constant(name, "the name of an attribute"))


@on_each(inspect.getattr_static)
def _get_static(holder: Staged, name: Staged, default: Staged = ABSENT, /) -> Staged:
    name, capture = constant(name, "the name of an attribute"), current().capture
    found = capture.member(class_of(holder), name)
    if isinstance(holder, type):
        found = found if (own := capture.member(holder, name)) is UNBOUND else own
    elif is_instance_of_users(holder) or isinstance(holder, (Derived, ModuleType, FunctionType)):
        if not hasattr(type(found), "__set__") and not hasattr(type(found), "__delete__"):
            inherited = found
            found = relabel(
                load_stored(holder, name), lambda one: inherited if one is UNBOUND else one
            )
    elif class_of(holder).__dictoffset__:
        refuse(f"eddy cannot look into a {class_of(holder).__name__}", "use getattr")
    if default is ABSENT:
        return bound(found, AttributeError, name)
    return relabel(found, lambda one: default if one is UNBOUND else one)


def _register_exception(initialise: Real) -> None:
    implements(initialise, takes_choices=True)(lambda *args: python(initialise, *args))


for _class in vars(builtins).values():
    if isinstance(_class, type) and issubclass(_class, Exception):
        _register_exception(_class.__init__)


@implements(functools.update_wrapper)
def _update_wrapper(wrapper: Staged, wrapped: Staged) -> Staged:
    if not isinstance(wrapper, FunctionType) or id(wrapper) not in current().records:
        refuse("eddy renames only functions that are made here", "decorate it outside")
    return python(functools.update_wrapper, wrapper, wrapped, updated=())


@implements(functools.wraps)
def _wraps(wrapped: Staged) -> Staged:
    return _partial(functools.update_wrapper, wrapped=wrapped)


_ANY_GENERIC: Staged = functools.singledispatch(id)  # they all share their code


@implements(_ANY_GENERIC.__code__, takes_choices=True, takes_itself=True)
def _call_generic(generic: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
    """The guards ask again which function a class is dispatched to."""
    stage = current()
    if not args:
        raise TypeError(f"{generic.__name__} requires at least 1 positional argument")

    def dispatch(first: Staged) -> Staged:
        cls = operations.getattr(first, "__class__")
        ask = functools.partial(generic.dispatch, cls)
        found = stage.capture.result_of(stage.memory.cached_calls.setdefault((generic, cls), ask))
        return call(found, first, *args[1:], **kwargs)

    return each(args[0], dispatch)


def _register_operator(name: str) -> None:
    @implements(getattr(operator, name), takes_choices=True)
    def apply(*operands: Staged) -> Staged:
        return getattr(operations, name)(*operands)


for _name in _ARITHMETIC.split():
    _register_operator(f"{_name}_" if _name in ("and", "or") else _name)
    _register_operator(f"i{_name}")
for _name in _OTHER_OPERATORS.split():
    _register_operator(_name)
for _class in (list, tuple, dict, range, str):
    implements(_class.__getitem__, takes_choices=True)(operations.getitem)
    implements(_class.__contains__, takes_choices=True)(lambda a, b, /: operations.in_(b, a))
    on_each(_class.__len__)(length)
on_each(operator.countOf)(count_of)
on_each(operator.indexOf)(index_of)
implements(operator.inv, takes_choices=True)(lambda a, /: unary("invert", a))
implements(operator.concat, takes_choices=True)(lambda a, b, /: binary("add", a, b))
implements(operator.contains, takes_choices=True)(lambda a, b, /: operations.in_(b, a))
implements(operator.call, takes_choices=True)(call)


def _library_partial(function: Callable[..., Staged], *held: Staged) -> Staged:
    function.takes_choices = True  # type: ignore[attr-defined]
    return _partial(function, *held)


def _items(keys: tuple[Staged, ...], holder: Staged) -> Staged:
    found = tuple(operations.getitem(holder, key) for key in keys)
    return found if len(found) > 1 else found[0]


def _attributes(paths: tuple[str, ...], holder: Staged) -> Staged:
    found = tuple(functools.reduce(operations.getattr, path.split("."), holder) for path in paths)
    return found if len(found) > 1 else found[0]


@implements(operator.itemgetter, takes_choices=True)
def _item_getter(key: Staged, /, *others: Staged) -> Staged:
    return _library_partial(_items, (key, *others))


@implements(operator.attrgetter)
def _attribute_getter(path: Staged, /, *others: Staged) -> Staged:
    return _library_partial(_attributes, (path, *others))


@implements(functools.partial, takes_choices=True)
def _partial(function: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
    if not isinstance(function, Choice) and not callable(function):
        raise TypeError("the first argument must be callable")
    return current().record(functools.partial(call, function, *args, **kwargs)).held
