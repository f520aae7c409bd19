"""Proxies are stand-ins for objects that need no IR values of their own.

builtins/subclasses.py and builtins/namespaces.py add the special methods.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from types import MappingProxyType, SimpleNamespace
from typing import NoReturn

import numpy as np

from eddy.staging.core.pytrees import is_mutable_class, put_together
from eddy.staging.core.stage import class_member, current, refuse, store_past_descriptors
from eddy.staging.core.standins import Array, Choice, Composite, Opaque, StandIn
from eddy.staging.core.types import Args, Keys, Kwargs, Real, Staged

NO_OBJECT_ARRAYS = "eddy has no object arrays", "use bools, integers, float32 or float64"
_BUILT = "built object"  # no attribute has such a name


class Derived(Composite):
    """An instance of a subclass of dict, list or tuple, or a read-only view of a dict.

    `contents` is what the built-in class holds. `state` holds the attributes of one that is made
    here; those of an older one are read as any instance's are.
    """

    is_object = True

    def __init__(self, cls: type, contents: Staged, state: SimpleNamespace | None) -> None:
        self.cls, self.contents, self.state = cls, contents, state

    @property
    def python_type(self) -> type:
        return self.cls

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        """Those with other keys or attributes are of another kind, so no part joins to a choice."""
        keys = tuple(self.contents) if type(self.contents) is dict else None
        count = len(self.contents) if type(self.contents) is tuple else None
        if isinstance(self.contents, Array):
            keys, count = (self.contents.dtype.name,), self.contents.ndim
        return (self.cls, keys, count, tuple(vars(self.state))), (self.contents, self.state)

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Derived:
        if any(isinstance(part, Choice) for part in parts):
            cause = f"paths join with a {key[0].__name__} that is not alike on them"
            refuse(cause, "give it the same keys and attributes on each")
        made = cls(key[0], *parts)
        current().record(made)
        return made

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        key, contents = key[0], parts[0]
        state: Real = vars(parts[1])
        if _BUILT not in state:  # copies of one object share their state
            if key is MappingProxyType:
                made: Real = key(contents)
            elif issubclass(key, tuple):
                made = tuple.__new__(key, contents)
            elif issubclass(key, np.ndarray):
                made = contents.view(key)
            else:
                base: Real = dict if issubclass(key, dict) else list
                base.__init__(made := base.__new__(key), contents)
            for name, value in state.items():
                store_past_descriptors(made, name, value)
            state[_BUILT] = made
        return state[_BUILT]


class ArrayProxy(StandIn):
    """An instance of a subclass of np.ndarray; see numpy/subclasses.py."""

    contents: Staged

    def through_numpy(self, function: Staged, args: Args, kwargs: Kwargs) -> Staged:
        """Stage a function of NumPy or SciPy that gets this, in place of its spelling."""
        raise NotImplementedError


def is_derived_class(cls: type) -> bool:
    """Tell whether a class is written in Python, over one of the containers themselves."""
    built_in = [base for base in cls.__mro__[:-1] if not is_mutable_class(base)]
    is_own = cls not in built_in and Counter not in cls.__mro__
    return is_own and built_in in ([dict], [list], [tuple])


def new_derived(cls: type, contents: Staged, proxy: type[Derived] = Derived) -> Derived:
    stage = current()
    state = stage.record(put_together(SimpleNamespace, (), ())).held
    return proxy.from_parts((cls,), (contents, state))


def contents_of(value: Staged) -> Staged:
    """Return what the operators of dict, list and tuple see of a value."""
    return value.contents if isinstance(value, Derived) else value


def bare(value: Staged) -> Staged:
    """Return the items that tuple's or frozenset's own methods see, if a subclass hides them."""
    base = next((each for each in (tuple, frozenset) if isinstance(value, each)), None)
    hooks = ("__iter__", "__len__", "__getitem__")
    if base and any(class_member(type(value), at) is not class_member(base, at) for at in hooks):
        return base(base.__iter__(value))
    return value


def storage_of(holder: Staged) -> Staged:
    """Return the object in which an instance's attributes are stored."""
    return holder.state if isinstance(holder, Derived) and holder.state is not None else holder


class Namespace(StandIn):
    """The __dict__ of an instance or a module, or sys.modules. Each key is read by itself."""

    python_type = dict

    def __init__(self, holder: Staged) -> None:
        self.holder = holder


class Reading(Opaque):
    """What a clock gave. Code often takes one that it uses only to report its progress."""

    def __init__(self, clock: str) -> None:
        way_out = "call it outside the compiled function and pass its result in"
        super().__init__(float, (f"eddy cannot compile a use of what {clock} gives", way_out))

    def __sub__(self, other: Staged) -> Staged:
        return self if isinstance(other, Reading) else self._unknown()


class Placeholder(Composite):
    """An array of None, kept for want of a value. It can be reshaped, but not changed."""

    python_type = np.ndarray
    is_object = True

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.sizes = shape
        current().record(self)

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return self.sizes, ()

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Placeholder:
        made = cls(key)
        current().record(made).is_copy = True
        return made

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real] = ()) -> Real:
        return np.full(key, None)

    def as_array(self) -> NoReturn:
        refuse(*NO_OBJECT_ARRAYS)
