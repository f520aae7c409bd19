"""Reading and storing attributes, by Python's rules, with the user's descriptors staged."""

from __future__ import annotations

import enum
import functools
import sys
import threading
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import NamedTuple

import numpy as np

from eddy.frontend import source
from eddy.staging.core import lists, objects
from eddy.staging.core.control import bound, branch, each, matches, relabel
from eddy.staging.core.exceptions import Clause, attempt
from eddy.staging.core.proxies import Derived, Namespace, storage_of
from eddy.staging.core.pytrees import is_mutable_class, is_plain_instance
from eddy.staging.core.stage import (
    UNBOUND,
    Location,
    class_member,
    current,
    python,
    refuse,
    stored_attribute,
)
from eddy.staging.core.standins import (
    DICTS,
    Array,
    Choice,
    Composite,
    Opaque,
    Passed,
    Scalar,
    StandIn,
    Tensor,
    class_of,
)
from eddy.staging.core.types import Staged
from eddy.staging.core.views import change_in_place
from eddy.staging.model.calls import IMMUTABLE, call, implementations, is_inherited, is_overloaded
from eddy.staging.model.packages import is_eddys, is_foreign, is_foreign_package, is_library

_CONTAINERS = (list, set, *DICTS)
_SUBCLASSED = (tuple, int, float, str, enum.Enum)
_UNCHANGING = (
    *IMMUTABLE,
    *(slice, CodeType, MethodType, enum.Enum, np.ufunc, np.finfo, np.iinfo),
)


class Super(NamedTuple):
    """What super() gives. Python's own takes no stand-in."""

    start: type
    instance: Staged
    cls: type  # whose bases are searched


def get_attribute(holder: Staged, name: str) -> Staged:
    found = find_attribute(holder, name)
    if found is UNBOUND or isinstance(found, Choice):
        return bound(found, AttributeError, f"{_describe(holder)} has no attribute '{name}'")
    return found


def _describe(holder: Staged) -> str:
    if isinstance(holder, Choice):
        return "the object"
    return (
        f"'{(holder.python_type if isinstance(holder, StandIn) else type(holder)).__name__}' object"
    )


def find_attribute(holder: Staged, name: str) -> Staged:
    """Return an attribute; UNBOUND, perhaps within a choice, where there is none."""
    if isinstance(holder, Choice):
        return _of_choice(holder, name)
    if isinstance(holder, Passed):
        return holder.attribute(name)
    if isinstance(holder, BaseException) and name in ("__context__", "__traceback__"):
        refuse(f"an exception has no {name} in compiled code", "use `raise from`, and __cause__")
    if isinstance(holder, Derived):
        return _of_instance(holder, name)
    if isinstance(holder, threading.local):
        return _of_thread_local(holder, name)
    if isinstance(holder, StandIn):
        return _of_stand_in(holder, name)
    if isinstance(holder, ModuleType):
        return _of_module(holder, name)
    if isinstance(holder, Super):
        return _of_super(holder, name)
    if isinstance(holder, type):
        return _of_class(holder, name)
    is_users_constant = isinstance(holder, _SUBCLASSED) and not is_foreign(type(holder))
    if is_plain_instance(holder) or is_users_constant:
        return _of_instance(holder, name)
    return _of_builtin(holder, name)


def _of_choice(holder: Choice, name: str) -> Staged:
    """Methods are bound to the choice, since one that is bound in a branch cannot leave it."""
    classes = [
        one.python_type if isinstance(one, StandIn) else type(one)
        for one in holder.possible().values()
    ]
    if name == "ndim" and all(
        isinstance(one, (Array, Scalar)) for one in holder.possible().values()
    ):
        ranks = relabel(holder, lambda one: one.ndim)  # so that a test of it narrows the choice
        return Choice(ranks.tag, ranks.alternatives) if isinstance(ranks, Choice) else ranks
    if any(callable(class_member(cls, name)) for cls in classes):
        has_it = matches(holder, lambda one: _is_defined(one, name))
        return branch(has_it, lambda: _MethodOfChoice(holder, name), lambda: UNBOUND)
    return each(holder, lambda one: find_attribute(one, name))


def _is_defined(holder: Staged, name: str) -> bool:
    return hasattr(holder.python_type if isinstance(holder, StandIn) else holder, name)


class _MethodOfChoice:
    """A method of whichever alternative holds."""

    def __init__(self, holder: Choice, name: str) -> None:
        self.holder, self.name = holder, name

    def staged_call(self, *args: Staged, **kwargs: Staged) -> Staged:
        return each(self.holder, lambda one: call(get_attribute(one, self.name), *args, **kwargs))


def _registered(holder: Staged, member: Staged) -> Staged:
    """Return a method or attribute that the library implements for a real descriptor."""
    is_known = callable(type(member).__hash__) and member in implementations()
    if not (is_known or is_overloaded(member)):
        return UNBOUND
    return MethodType(member, holder) if callable(member) else call(member, holder)


def _of_stand_in(holder: StandIn, name: str) -> Staged:
    cls = holder.python_type
    if name == "__class__":
        return cls
    if isinstance(holder, Composite) and name in holder.attributes:
        return getattr(holder, name)
    member = class_member(cls, name)
    if isinstance(holder, Opaque) and cls in (np.ndarray, float, str, np.random.Generator):
        refuse(*holder.refusal)
    if isinstance(holder, Array) and holder.ref in current().capture.tensors and callable(member):
        current().warnings.setdefault(
            f"another library's tensor is a NumPy array here, so .{name}() is NumPy's method",
            current().user_line(),
        )
    if member is UNBOUND and class_member(cls, "__getattr__") is UNBOUND and not is_eddys(cls):
        return UNBOUND
    if (found := _registered(holder, member)) is not UNBOUND:
        return found
    if class_member(type(holder), name) is not UNBOUND or name in getattr(holder, "__dict__", ()):
        return getattr(holder, name)
    of_arrays = class_member(np.ndarray, name) if isinstance(holder, Scalar) else UNBOUND
    if (found := _registered(holder, of_arrays)) is not UNBOUND:
        return found
    if class_member(type(holder), "__getattr__") is not UNBOUND:
        return getattr(holder, name, UNBOUND)
    refuse(f"eddy cannot compile {cls.__name__}.{name}", "write the step with other operations")


def _of_module(module: ModuleType, name: str) -> Staged:
    capture, cls, namespace = current().capture, type(module), vars(module)
    member = UNBOUND if is_foreign(cls) or is_eddys(cls) else capture.member(cls, name)
    if _is_data_descriptor(member):
        return _bind(member, module, cls)
    if name == "__dict__":
        return Namespace(module)
    package = module.__name__.partition(".")[0]
    if package == "eddy" or is_foreign_package(package):
        found = getattr(module, name, UNBOUND)  # which may import a submodule
        if module is sys and name in ("stdout", "stderr"):  # print looks those up as it runs
            return found
        if package == "eddy" or name not in namespace:
            capture.watch(namespace, name)
            can_change = isinstance(found, (np.ndarray, *_CONTAINERS))
            return capture.constant(found) if can_change else found

    def missing() -> Staged:
        if member is not UNBOUND:
            return _bind(member, module, cls)
        fallback = capture.load(module, "__getattr__")
        fallback = special_method(module, "__getattr__") if fallback is UNBOUND else fallback
        return getattr(module, name, UNBOUND) if fallback is None else call(fallback, name)

    own = capture.load(module, name)
    return branch(matches(own, lambda one: one is UNBOUND), missing, lambda: own)


def _entries_of(local: threading.local) -> Staged:
    """Return the dict in which the calling thread keeps its attributes."""
    stage = current()
    if type(local) is not threading.local:
        refuse("eddy cannot follow a subclass of threading.local", "pass that value in")
    ask = functools.partial(vars, local)
    return stage.capture.result_of(stage.memory.cached_calls.setdefault((vars, local), ask))


def _of_thread_local(local: threading.local, name: str) -> Staged:
    inherited = getattr(local, name) if hasattr(threading.local, name) else UNBOUND
    return call(dict.get, _entries_of(local), name, inherited)


def _of_builtin(holder: Staged, name: str) -> Staged:
    member = class_member(type(holder), name)
    if (found := _registered(holder, member)) is not UNBOUND:
        return found
    if type(holder) in _CONTAINERS and callable(member):
        return MethodType(member, holder)
    of_arrays = class_member(np.ndarray, name) if isinstance(holder, np.generic) else UNBOUND
    if callable(member) and of_arrays in implementations():
        return MethodType(of_arrays, holder)
    stage, found = current(), getattr(holder, name, UNBOUND)
    is_outer = stage.capture.origin(holder) is not None
    is_new = id(holder) in stage.records or (isinstance(holder, BaseException) and not is_outer)
    if is_new or isinstance(holder, _UNCHANGING):
        return found
    if stored_attribute(holder, name) is not UNBOUND or (
        found is UNBOUND and hasattr(holder, "__dict__")
    ):
        return stage.capture.load(holder, name)
    if found is not UNBOUND and not callable(found):
        refuse(f"eddy cannot follow {type(holder).__name__}.{name}", "pass that value in")
    return found


def _bind(member: Staged, instance: Staged, cls: type) -> Staged:
    """Apply the descriptor protocol. `instance` is UNBOUND for a class's own attribute."""
    capture = current().capture
    if isinstance(member, (staticmethod, classmethod)):
        function = capture.constant(member.__func__)
        return function if isinstance(member, staticmethod) else MethodType(function, cls)
    if isinstance(member, StandIn) or not hasattr(type(member), "__get__") or instance is UNBOUND:
        return member
    if isinstance(member, FunctionType) or hasattr(type(member), "staged_call"):
        return MethodType(member, instance)
    if isinstance(member, property):
        return call(capture.constant(member.fget), instance)
    if isinstance(member, functools.cached_property):
        value = call(capture.constant(member.func), instance)
        set_attribute(instance, str(member.attrname), value, raw=True)
        return value
    if not is_foreign(type(member)):
        return call(get_attribute(member, "__get__"), instance, cls)
    if (found := _registered(instance, member)) is not UNBOUND:
        return found
    if isinstance(instance, Derived):
        if callable(member):
            return MethodType(member, instance)
        if issubclass(cls, tuple) and isinstance(instance.contents, tuple):  # a named field
            return python(member.__get__, tuple.__new__(cls, instance.contents), cls)
        refuse(f"eddy cannot follow this attribute of a {cls.__name__}", "use a property")
    found = python(member.__get__, instance, cls)
    return capture.constant(found) if isinstance(instance, enum.Enum) else found


def _of_class(cls: type, name: str) -> Staged:
    capture, meta = current().capture, type(cls)
    if is_foreign(cls) or (isinstance(cls, enum.EnumType) and name in cls.__members__):
        if is_mutable_class(cls):
            capture.watch(cls, name)
        return getattr(cls, name, UNBOUND)
    if special_method(cls, "__getattribute__"):
        refuse(f"eddy cannot follow {cls.__name__}.{name}", "use plain attributes or properties")
    owner = next((base for base in meta.__mro__ if name in vars(base)), None)
    of_meta = capture.member(meta, name)
    is_users = owner is not None and not is_foreign(owner)
    member = UNBOUND if _is_data_descriptor(of_meta) else capture.member(cls, name)
    if member is not UNBOUND:
        binds = not is_eddys(type(member)) and special_method(member, "__get__")
        return call(binds, None, cls) if binds else _bind(member, UNBOUND, cls)
    if is_users or (callable(of_meta) and of_meta in implementations()):
        return _bind(of_meta, cls, meta)
    if owner is None and (fallback := special_method(cls, "__getattr__")):
        return call(fallback, name)
    if name in ("__name__", "__qualname__", "__doc__"):
        capture.watch(cls, name)
    return getattr(cls, name, UNBOUND)


def _of_super(proxy: Super, name: str) -> Staged:
    order, instance = proxy.cls.__mro__, UNBOUND if proxy.instance is proxy.cls else proxy.instance
    for base in order[order.index(proxy.start) + 1 :]:
        if name in vars(base):
            if base is object and name == "__init__":
                return _initialise_object
            return _bind(current().capture.member(base, name), instance, proxy.cls)
    return UNBOUND


def _initialise_object() -> None:
    pass


def _is_data_descriptor(member: Staged) -> bool:
    return (
        not isinstance(member, (StandIn, MemberDescriptorType))
        and hasattr(type(member), "__set__")
        and hasattr(type(member), "__get__")
    )


def _of_instance(holder: Staged, name: str) -> Staged:
    cls = class_of(holder)
    if not isinstance(current().capture.member(cls, "__getattribute__"), FunctionType):
        return look_up(holder, name, has_fallback=True)
    own, fallback = (special_method(holder, hook) for hook in ("__getattribute__", "__getattr__"))
    if own is None or (fallback is None and class_member(cls, "__getattr__") is not UNBOUND):
        refuse(f"eddy cannot follow {cls.__name__}.{name}", "use plain attributes or properties")
    if fallback is None:
        return call(own, name)
    return attempt(
        lambda: call(own, name), [Clause((AttributeError,), lambda _: call(fallback, name))]
    )


def look_up(holder: Staged, name: str, *, has_fallback: bool) -> Staged:
    """Stage object.__getattribute__; and then __getattr__, if the lookup `has_fallback`."""
    capture, cls = current().capture, class_of(holder)
    member = capture.member(cls, name)
    if name == "__class__" and member is vars(object)[name]:
        return cls
    if name == "__dict__" and member is not UNBOUND and not isinstance(member, property):
        return Namespace(holder)
    if _is_data_descriptor(member):
        return _bind(member, holder, cls)

    def inherited() -> Staged:
        if member is not UNBOUND and not isinstance(member, MemberDescriptorType):
            return _bind(member, holder, cls)
        if not has_fallback:
            return UNBOUND
        fallback = special_method(holder, "__getattr__")
        if fallback is None and class_member(cls, "__getattr__") is not UNBOUND:
            refuse(f"eddy cannot follow {cls.__name__}.{name}", "pass that value in")
        return UNBOUND if fallback is None else call(fallback, name)

    own = load_stored(holder, name)
    return branch(matches(own, lambda one: one is UNBOUND), inherited, lambda: own)


def load_stored(holder: Staged, name: str) -> Staged:
    """Return what an instance or a module itself stores under a name, or UNBOUND."""
    capture, holder = current().capture, storage_of(holder)
    if isinstance(holder, Derived) and capture.is_own_namespace(holder):
        return call(dict.get, holder.contents, name, UNBOUND)
    objects.touch(holder)
    if capture.is_outer(holder) or isinstance(holder, enum.Enum) or holder is sys.modules:
        return capture.load(holder, name)
    own = stored_attribute(holder, name)
    return lists.get(own.items, 0) if isinstance(own, lists.Box) else own


def special_method(holder: Staged, name: str) -> Staged:
    """Return a special method that the class defines in Python, bound; or None."""
    if isinstance(holder, StandIn) and not isinstance(holder, Derived):
        return None
    if is_foreign(cls := class_of(holder)):
        return None
    member = current().capture.member(cls, name)
    if isinstance(holder, Derived) and is_inherited(member, cls) and member.__name__ != name:
        return MethodType(member, holder)  # as in __setattr__ = dict.__setitem__
    is_generated = source.is_generated(member)
    if isinstance(member, FunctionType) and (not is_generated or isinstance(holder, Derived)):
        return MethodType(member, holder) if is_library(member) or not is_foreign(member) else None
    return MethodType(member, holder) if hasattr(type(member), "staged_call") else None


def set_attribute(holder: Staged, name: str, value: Staged, *, raw: bool = False) -> None:
    """Store an attribute, or delete it if the value is UNBOUND. `raw` skips __setattr__."""
    if isinstance(holder, Choice):
        each(holder, lambda one: set_attribute(one, name, value, raw=raw))
    elif isinstance(holder, Derived):
        _set_of_instance(holder, name, value, raw)
    elif isinstance(holder, threading.local) and value is not UNBOUND:
        call(dict.update, _entries_of(holder), {name: value})
    elif isinstance(holder, Array) and name in ("real", "imag") and value is not UNBOUND:
        if name == "imag" and holder.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        call(np.ndarray.__setitem__, get_attribute(holder, name), Ellipsis, value)
    elif isinstance(holder, Array) and name == "shape" and value is not UNBOUND:
        change_in_place(holder, lambda: call(np.ndarray.reshape, holder, value))
    elif isinstance(holder, Tensor) and class_member(holder.python_type, name) is UNBOUND:
        raise AttributeError(f"{_describe(holder)} has no attribute '{name}'")
    elif isinstance(holder, StandIn):
        is_stored = isinstance(holder, Composite) and name in holder.attributes
        if not (is_stored or is_eddys(holder.python_type)):
            refuse(f"eddy cannot store to .{name} of this value", "make a new value instead")
        setattr(holder, name, value)
    elif isinstance(holder, (ModuleType, type, FunctionType)) and is_foreign(type(holder)):
        store_attribute(holder, name, value)
    elif is_plain_instance(holder) or isinstance(holder, (BaseException, ModuleType, type)):
        _set_of_instance(holder, name, value, raw)
    elif hasattr(holder, "__dict__") or (
        hasattr(class_member(type(holder), name), "__set__") and not isinstance(holder, _UNCHANGING)
    ):
        refuse(
            f"eddy cannot store to an attribute of a {type(holder).__name__}", "use a plain class"
        )
    else:
        raise AttributeError(f"cannot set attribute '{name}' of {_describe(holder)}")


def _set_of_instance(holder: Staged, name: str, value: Staged, raw: bool) -> None:
    cls, given = class_of(holder), () if value is UNBOUND else (value,)
    hook = None if raw else special_method(holder, "__setattr__" if given else "__delattr__")
    member = current().capture.member(cls, name)
    if hook is not None:
        call(hook, name, *given)
    elif not raw and getattr(getattr(cls, "__dataclass_params__", None), "frozen", False):
        python(setattr, holder, name, None)  # raises
    elif isinstance(member, property):
        accessor = member.fset if given else member.fdel
        if accessor is None:
            raise AttributeError(f"property '{name}' of {_describe(holder)} cannot be changed")
        call(current().capture.constant(accessor), holder, *given)
    elif _is_data_descriptor(member) and name not in ("__dict__", "__class__"):
        call(get_attribute(member, "__set__" if given else "__delete__"), holder, *given)
    elif name in ("__dict__", "__class__"):
        refuse(f"eddy cannot replace an object's {name}", "make a new object instead")
    elif not cls.__dictoffset__ and not isinstance(member, MemberDescriptorType):
        raise AttributeError(f"{_describe(holder)} has no attribute '{name}'")
    else:
        store_attribute(holder, name, value)


def store_attribute(holder: Staged, name: str, value: Staged) -> None:
    """Store to the object itself, past its descriptors and hooks."""
    stage, holder = current(), storage_of(holder)
    if any(holder is cls for cls in stage.memory.classes.values()):
        refuse("eddy cannot store to a class that is made here", "make it outside")
    if isinstance(holder, (tuple, int, float, str)) and not stage.capture.is_outer(holder):
        refuse(
            f"eddy cannot store to an attribute of a {type(holder).__name__}", "use a plain class"
        )
    if isinstance(holder, Derived) and stage.capture.is_own_namespace(holder):
        method, given = (dict.pop, name) if value is UNBOUND else (dict.update, {name: value})
        call(method, holder.contents, given)
    elif stage.capture.is_outer(holder) or id(holder) not in stage.records:
        stage.capture.store(holder, name, value)
    elif isinstance(box := stored_attribute(holder, name), lists.Box):
        lists.put(box.items, 0, value)
    else:
        if type(holder) in stage.memory.boxed and box is UNBOUND and stage.is_local(holder):
            value = lists.new_box((stage.site(), name), value)
        objects.will_change(holder)
        stage.store(Location(holder, name), value)
        stage.capture.note_change(holder, name)


def delete_attribute(holder: Staged, name: str) -> None:
    get_attribute(holder, name)
    set_attribute(holder, name, UNBOUND)
