"""Types, attributes and copies of objects; `operator` and functools.partial."""

from __future__ import annotations

import abc
import builtins
import collections
import copy
import dataclasses
import functools
import inspect
import operator
import typing
from collections.abc import Callable, Iterator
from types import FunctionType, MappingProxyType, ModuleType, UnionType
from typing import Any

from eddy.staging.builtins.common import ABSENT, on_each
from eddy.staging.builtins.sequences import count_of, index_of, length
from eddy.staging.builtins.tables import Dict, View, new_table
from eddy.staging.core import lists, objects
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
from eddy.staging.core.iteration import Generator, Producer, Walk, for_each, make_range, spread
from eddy.staging.core.patterns import Return
from eddy.staging.core.proxies import (
    Derived,
    Namespace,
    Placeholder,
    contents_of,
    new_derived,
    storage_of,
)
from eddy.staging.core.pytrees import is_mutable_class, is_plain_instance, put_together, take_apart
from eddy.staging.core.stage import UNBOUND, current, python, refuse
from eddy.staging.core.standins import (
    DICTS,
    Array,
    Choice,
    Composite,
    List,
    Opaque,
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
from eddy.staging.model.calls import call, implements, is_eddys, is_foreign
from eddy.staging.model.operators import binary, unary
from eddy.staging.model.protocols import defines, own_method
from eddy.staging.model.searching import search
from eddy.staging.model.text import specimen

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_ITERATORS_CLASS = (
    "eddy does not keep the class of an iterator",
    "test for collections.abc.Iterator",
)
_OTHER_OPERATORS = "eq ne lt le gt ge neg pos invert not_ is_ is_not getitem setitem delitem"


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
    if not (_is_instance_of_users(holder) or isinstance(holder, Derived)):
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
    elif _is_instance_of_users(holder) or isinstance(holder, (Derived, ModuleType, FunctionType)):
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


def _fields_of(holder: Staged) -> dict[str, Staged]:
    """Return all that an instance holds. Reading by name brings in what is older than the call."""
    objects.touch(holder := storage_of(holder))
    capture = current().capture
    names = capture.attribute_names(holder) if capture.is_outer(holder) else take_apart(holder)[0]
    return {name: load_stored(holder, name) for name in names}


def _copied(value: Staged, part: Callable[[Staged], Staged]) -> Staged:
    if isinstance(value, Derived):
        return _copied_instance(value, part)
    if isinstance(value, Namespace):
        return _copied(value.snapshot(), part)
    if isinstance(value, Placeholder):
        return Placeholder(value.sizes)
    if isinstance(value, Opaque):
        refuse(*value.refusal)
    if isinstance(value, Array):
        return call(operations.getattr(value, "copy"), "K")
    if isinstance(value, List) or type(value) is list:
        made = lists.new_list()
        for_each(value, lambda item: lists.append(made, _copied_item(item, value, made, part)))
        return made
    if isinstance(value, tuple) or type(value) in DICTS:
        objects.touch(value)
        keys, parts = take_apart(value)
    elif class_of(value) is set:
        return call(set, value)
    elif isinstance(value, Dict):
        table = new_table(value.cls, current().site(), value.factory)
        for_each(View(value, "items"), lambda pair: table.__setitem__(pair[0], part(pair[1])))
        return table
    elif class_of(value) is collections.deque:
        return call(collections.deque, _copied(value.items, part), value.maxlen)
    elif isinstance(value, Composite):
        return value.staged_copy(part)
    elif isinstance(value, Tensor) or copy.copy(value) is value:
        return value
    else:
        refuse(f"eddy cannot copy a {class_of(value).__name__}", "build a new one from its parts")
    made = put_together(type(value), keys, list(map(part, parts)))
    return made if isinstance(made, tuple) else current().record(made).held


def _copied_item(
    item: Staged, items: Staged, copies: Staged, part: Callable[[Staged], Staged]
) -> Staged:
    """A run-time list may hold one list or array several times, and then so does its copy."""
    if part is _unchanged or not isinstance(items, List) or not isinstance(item, (List, Array)):
        return part(item)
    return search(
        make_range(lists.length(copies)),
        lambda at: operations.is_(lists.get(items, at), item),
        lambda at: lists.get(copies, at),
        lambda: part(item),
    )


def _unchanged(value: Staged) -> Staged:
    return value


def _copied_instance(value: Staged, part: Callable[[Staged], Staged]) -> Staged:
    cls = class_of(value)
    hooks = ["__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__deepcopy__"]
    hooks += [
        "__getnewargs__",
        "__getnewargs_ex__",
        "__new__",
        "__setitem__",
        "append",
        "extend",
    ] * isinstance(value, Derived)
    is_special = any(
        hook in vars(base) for hook in hooks for base in filter(is_mutable_class, cls.__mro__)
    )
    if is_special or cls is MappingProxyType:
        refuse(f"{cls.__name__} has its own way of being copied", "build a new one from its parts")
    if isinstance(value, Derived):
        made = new_derived(cls, _copied(value.contents, part))
    else:
        made = current().record(put_together(cls, (), ())).held
    for name, held in _fields_of(value).items():
        set_attribute(made, name, part(held), raw=True)
    return made


def _is_instance_of_users(value: Staged) -> bool:
    return is_plain_instance(value) and not isinstance(value, StandIn)


@on_each(copy.copy)
def _copy(value: Staged, /) -> Staged:
    if (
        not isinstance(value, Tensor)
        and (own := own_method(value, "__copy__") or special_method(value, "__copy__")) is not None
    ):
        return call(own)
    return (_copied_instance if _is_instance_of_users(value) else _copied)(value, _unchanged)


@on_each(copy.deepcopy)
def _deep_copy(value: Staged, /) -> Staged:
    copies: dict[int, tuple[Staged, Staged]] = {}  # what is shared stays shared

    def visit(held: Staged) -> Staged:
        if isinstance(held, Choice):
            return each(held, visit)
        if id(held) in copies:
            return copies[id(held)][1]
        depth = len(current().frames)
        made = (_copied_instance if _is_instance_of_users(held) else _copied)(held, visit)
        if depth == outermost:
            copies[id(held)] = held, made
        return made

    outermost = len(current().frames)
    return visit(value)


@on_each(dataclasses.replace)
def _replace(holder: Staged, /, **changes: Staged) -> Staged:
    for field in python(dataclasses.fields, holder):
        if field.init and field.name not in changes:
            changes[field.name] = operations.getattr(holder, field.name)
        elif not field.init and field.name in changes:
            raise ValueError(f"field {field.name} is declared with init=False")
    return call(type(holder), **changes)


def _register_conversion(
    original: Real, convert_fields: Callable[[dict[str, Staged]], Staged]
) -> None:
    def visit(value: Staged) -> Staged:
        if isinstance(value, Choice):
            return each(value, visit)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in dataclasses.fields(value))
            return convert_fields({name: visit(operations.getattr(value, name)) for name in names})
        is_nested = issubclass(class_of(value), (list, tuple, dict))
        return _copied(value, visit) if is_nested else _deep_copy(value)

    @on_each(original)
    def of_instance(holder: Staged, /) -> Staged:
        python(dataclasses.fields, holder)
        return visit(holder)


_register_conversion(dataclasses.asdict, lambda fields: call(dict, fields))
_register_conversion(dataclasses.astuple, lambda fields: tuple(fields.values()))


@on_each(dataclasses.fields)
def _fields(holder: Staged, /) -> Staged:
    return python(dataclasses.fields, holder)


@on_each(dataclasses.is_dataclass)
def _is_dataclass(holder: Staged, /) -> bool:
    return dataclasses.is_dataclass(holder)


_ANY_NAMEDTUPLE: Any = Return  # they all share the code of their methods


@implements(_ANY_NAMEDTUPLE._asdict.__code__, takes_choices=True)
def _as_dict(held: Staged, /) -> Staged:
    return call(
        dict, tuple(zip(operations.getattr(held, "_fields"), contents_of(held), strict=True))
    )


@implements(_ANY_NAMEDTUPLE._replace.__code__, takes_choices=True)
def _replace_fields(held: Staged, /, **changes: Staged) -> Staged:
    if unknown := changes.keys() - set(held._fields):
        raise ValueError(f"Got unexpected field names: {sorted(unknown)!r}")
    return tuple.__new__(type(held), map(changes.get, held._fields, held))


@implements(_ANY_NAMEDTUPLE._make.__code__, takes_choices=True)
def _make(cls: Staged, iterable: Staged, /) -> Staged:
    return python(cls, *spread(iterable, "making a namedtuple"))
