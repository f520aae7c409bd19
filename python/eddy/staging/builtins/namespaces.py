"""An object's __dict__, as a view whose items are the attributes that the object stores."""

from __future__ import annotations

import importlib
import sys
from types import FunctionType, ModuleType

from eddy.frontend.local_names import cells_of
from eddy.staging.core.control import bound, constant, each, matches
from eddy.staging.core.iteration import Walk, walk
from eddy.staging.core.proxies import Namespace, storage_of
from eddy.staging.core.stage import UNBOUND, Location, current, not_staging, python, refuse
from eddy.staging.core.standins import DICT_VIEWS, Choice, StandIn, class_of, method
from eddy.staging.core.types import Condition, Staged
from eddy.staging.model.attributes import find_attribute, load_stored, store_attribute
from eddy.staging.model.calls import call, implements


def _name(key: Staged) -> str:
    if class_of(key) is not str:
        refuse("eddy takes only strings as the keys of a __dict__", "use a dict of its own")
    return str(constant(key, "the name of an attribute"))


@method(Namespace)
def __getitem__(self: Namespace, key: Staged) -> Staged:
    return bound(load_stored(self.holder, _name(key)), KeyError, _name(key))


@method(Namespace)
def __contains__(self: Namespace, key: Staged) -> Condition:
    def has(one: Staged) -> Condition:
        return matches(load_stored(self.holder, _name(one)), lambda value: value is not UNBOUND)

    holds: Condition = each(key, has)
    return holds


@method(Namespace)
def __setitem__(self: Namespace, key: Staged, value: Staged) -> None:
    store_attribute(self.holder, _name(key), value)


@method(Namespace)
def __delitem__(self: Namespace, key: Staged) -> None:
    __getitem__(self, key)
    store_attribute(self.holder, _name(key), UNBOUND)


@method(Namespace)
def snapshot(self: Namespace) -> dict[str, Staged]:
    """Return all that is stored now."""
    holder, capture = storage_of(self.holder), current().capture
    if isinstance(holder, (dict, ModuleType)) or hasattr(class_of(holder), "__slots__"):
        refuse("eddy cannot list the names in this __dict__", "look each one up by itself")
    names = capture.attribute_names(holder) if capture.is_outer(holder) else vars(holder)
    found = {name: load_stored(holder, name) for name in names}
    for name, value in found.items():
        if isinstance(value, Choice) and any(one is UNBOUND for one in value.possible().values()):
            refuse(f"an object has the attribute {name} on some paths only", "always give it one")
    return found


class KeysOf(StandIn):
    """What Namespace.keys() gives. Testing for one key reads no other."""

    python_type = DICT_VIEWS[0]

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace

    def __contains__(self, key: Staged) -> Staged:
        return __contains__(self.namespace, key)

    def __len__(self) -> Staged:
        return __len__(self.namespace)

    def walk(self) -> Walk:
        return _walk(self.namespace)


@method(Namespace, name="walk")
def _walk(self: Namespace) -> Walk:
    return walk(snapshot(self))


@method(Namespace)
def __len__(self: Namespace) -> int:
    return len(snapshot(self))


@implements(vars)
def _vars(holder: Staged = UNBOUND, /) -> Staged:
    if holder is UNBOUND:
        refuse("eddy cannot compile vars()", "use the variables themselves")
    message = "vars() argument must have __dict__ attribute"
    return bound(find_attribute(holder, "__dict__"), TypeError, message)


@implements(cells_of, takes_choices=True)
def _locals(accessor: FunctionType, names: tuple[str, ...]) -> Staged:
    """A variable that is bound on some paths only is a key on those, as in an outer dict."""
    stage, found = current(), {}
    for name, cell in cells_of(accessor, names).items():
        is_outer = stage.capture.is_outer(cell)
        value = stage.capture.load(cell, "cell_contents") if is_outer else Location(cell).get()
        if value is not UNBOUND:
            found[name] = value
    return stage.record(found, stage.site()).held


@implements(type.__subclasses__)
def _subclasses(cls: type, /) -> Staged:
    stage = current()

    def ask() -> tuple[type, ...]:
        return tuple(type.__subclasses__(cls))

    return call(
        list, stage.capture.result_of(stage.memory.cached_calls.setdefault((type, cls), ask))
    )


@implements(importlib.import_module)
def _import_module(name: Staged, package: Staged = None) -> ModuleType:
    """As for an import statement, the module is loaded now, and has to stay."""
    names = [constant(each, "the name of a module") for each in (name, package)]
    with not_staging():
        module: ModuleType = python(importlib.import_module, *names)
    current().capture.watch(sys.modules, module.__name__)
    return module
