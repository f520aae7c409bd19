"""Instances of subclasses of dict, list and tuple, by delegation to a container that each holds."""

from __future__ import annotations

from collections.abc import Callable
from types import MappingProxyType

from eddy.staging.builtins.sequences import length
from eddy.staging.core import lists
from eddy.staging.core.control import branch
from eddy.staging.core.iteration import spread
from eddy.staging.core.proxies import Derived, contents_of, is_derived_class, new_derived
from eddy.staging.core.stage import UNBOUND, current, python, refuse
from eddy.staging.core.standins import class_of, method
from eddy.staging.core.types import Args, Kwargs, Staged
from eddy.staging.model import operations
from eddy.staging.model.attributes import special_method
from eddy.staging.model.calls import call, implements
from eddy.staging.model.operators import binary

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_ARITHMETIC = (
    "add",
    "sub",
    "mul",
    "matmul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
)
_OPERATORS = {
    **{f"__{name}__": name for name in (*_COMPARISONS, *_ARITHMETIC)},
    **{f"__{prefix}{name}__": name for name in _ARITHMETIC for prefix in "ri"},
}
_PROTOCOLS: dict[str, Callable[..., Staged]] = {
    "__setitem__": operations.setitem,
    "__delitem__": operations.delitem,
    "__contains__": lambda contents, item: operations.in_(item, contents),
    "__len__": length,
    "__iter__": lambda contents: call(iter, contents),
}


def _dispatching(name: str) -> Callable[..., Staged]:
    def dispatch(self: Derived, *args: Staged) -> Staged:
        member = current().capture.member(self.cls, name)
        return NotImplemented if member is UNBOUND else call(member, self, *args)

    return dispatch


for _name in (*_OPERATORS, *_PROTOCOLS, "__getitem__", "__bool__", "__neg__", "__pos__"):
    method(Derived, name=_name)(_dispatching(_name))


@method(Derived)
def __reversed__(self: Derived) -> Staged:
    own = special_method(self, "__reversed__")
    if own is None and issubclass(self.cls, tuple) and special_method(self, "__getitem__"):
        refuse(f"eddy cannot reverse a {self.cls.__name__}", "loop over its indices")
    return call(reversed, self.contents) if own is None else call(own)


@method(Derived)
def as_array(self: Derived) -> Staged:
    if (own := special_method(self, "__array__")) is not None:
        return call(own)
    if not issubclass(self.cls, (list, tuple)):
        refuse("eddy has no arrays of objects", "use numbers, arrays, or lists and tuples of them")
    return call(list, self)


@method(Derived)
def inherited(self: Derived, member: Staged, args: Args, kwargs: Kwargs) -> Staged:
    """Stage a method of the built-in class, which sees none of the subclass's own."""
    name, contents = member.__name__, self.contents
    if name in _PROTOCOLS:
        return _PROTOCOLS[name](contents, *args)
    if name in _OPERATORS:
        return _operator(self, name, *args)
    if name == "__getitem__":
        return _item(self, *args)
    if name != "__init__":
        return call(getattr(class_of(contents), name), contents, *args, **kwargs)
    if issubclass(self.cls, dict):
        return call(dict.update, contents, *args, **kwargs)
    if kwargs:
        raise TypeError("list() takes no keyword arguments")
    lists.clear(contents)
    return call(list.extend, contents, *(args or [()]))


def _item(self: Derived, key: Staged) -> Staged:
    missing = special_method(self, "__missing__") if issubclass(self.cls, dict) else None
    return branch(
        missing is None or operations.in_(key, self.contents),
        lambda: operations.getitem(self.contents, key),
        lambda: call(missing, key),
    )


def _operator(self: Derived, special: str, other: Staged) -> Staged:
    name, contents, other = _OPERATORS[special], self.contents, contents_of(other)
    if special == f"__i{name}__":
        binary(name, contents, other, in_place=True)
        return self
    if name not in _COMPARISONS and special == f"__{name}__" and not issubclass(self.cls, dict):
        return NotImplemented  # the other operand has its say before a sequence is joined
    if name != "mul" and not issubclass(class_of(other), class_of(contents)):
        return NotImplemented
    return binary(name, *((contents, other) if special == f"__{name}__" else (other, contents)))


def _require_subclass(cls: Staged, base: type) -> None:
    """Leave out the classes between that hold more than the base does, such as OrderedDict."""
    python(base.__new__, cls)  # raises as Python does
    if not is_derived_class(cls):
        refuse(f"eddy cannot make a {cls.__name__}", f"derive it from {base.__name__} itself")


@implements(dict.__new__, takes_choices=True)
def _new_dict(cls: Staged, /, *_: Staged, **__: Staged) -> Staged:
    if cls is dict:
        return call(dict)
    _require_subclass(cls, dict)
    return new_derived(cls, call(dict))


@implements(list.__new__, takes_choices=True)
def _new_list(cls: Staged, /, *_: Staged, **__: Staged) -> Staged:
    if cls is list:
        return lists.new_list()
    _require_subclass(cls, list)
    return new_derived(cls, lists.new_list())


@implements(tuple.__new__, takes_choices=True)
def _new_tuple(cls: Staged, items: Staged = (), /) -> Staged:
    if not cls.__dictoffset__:
        return python(tuple.__new__, cls, spread(items, f"making a {cls.__name__}"))
    _require_subclass(cls, tuple)
    return new_derived(cls, call(tuple, items))


@implements(MappingProxyType)
def read_only_view(mapping: Staged, /) -> Staged:
    if class_of(mapping) is not dict:
        refuse("eddy makes a MappingProxyType only of a dict", "convert it with dict()")
    return new_derived(MappingProxyType, mapping)
