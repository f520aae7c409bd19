"""The base of the stand-ins for SciPy's objects, which are read once and never written back."""

from __future__ import annotations

from typing import NoReturn

from eddy.staging import Composite, Real, Staged, current, refuse


def _hidden(name: str) -> property:
    def read(holder: Sealed) -> NoReturn:
        refuse(f"eddy cannot compile {holder.python_type.__name__}.{name}", "pass that value in")

    return property(read)


class Sealed(Composite):
    """A subclass names a real `sample`. Those of its attributes that it lacks are refused."""

    def __init_subclass__(cls, sample: Real = None) -> None:
        lacked = [name for name in getattr(sample, "__dict__", ()) if name not in cls.attributes]
        cls.attributes = (*cls.attributes, *lacked)
        for name in lacked:
            setattr(cls, name, _hidden(name))

    def __setattr__(self, name: str, value: Staged) -> None:
        is_set = name in vars(self) or hasattr(type(self), name)
        if name not in self.attributes or not is_set:
            super().__setattr__(name, value)
        elif value is not getattr(self, name):  # `a.data *= 2` stores what is there
            refuse(f"eddy cannot replace the `{name}` of this object", "change it in place")

    @property
    def is_object(self) -> bool:  # type: ignore[override]
        """One from outside stays itself where paths join, and as a result."""
        return current().capture.origin(self) is not None

    def identity(self) -> Staged:
        if not self.is_object:
            refuse("`is` on an object of SciPy that is made here", "compare a number instead")
        return None
