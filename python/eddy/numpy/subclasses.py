"""Instances of subclasses of np.ndarray that are made here, as proxies that hold a plain array.

Each of NumPy's functions has its own way with a subclass. Those listed here either drop the class
or give it to their result, and any other is refused.
"""

from __future__ import annotations

import importlib
import operator
from typing import NoReturn

import numpy as np

from eddy.numpy.arguments import count_of, dtype_of, require, shape_of
from eddy.numpy.creation import zeros
from eddy.numpy.members import view
from eddy.numpy.shapes import flat, is_contiguous, reshaped
from eddy.staging import (
    Args,
    Array,
    ArrayProxy,
    Derived,
    Kwargs,
    Real,
    Scalar,
    Staged,
    Walk,
    call,
    call_library,
    class_of,
    control,
    current,
    each,
    get_attribute,
    implementation,
    implements,
    leaves,
    new_derived,
    new_view,
    python,
    refuse,
    refuse_unless,
    walk,
    when_imported,
)


def _members(names: str) -> list[Real]:
    return [vars(np.ndarray)[name] for name in names.split()]


_DROP_THE_CLASS = (
    *(np.array, np.asarray, np.ascontiguousarray, np.copy, np.shape, np.ndim, np.size, np.isscalar),
    *(np.linalg.norm, np.outer, np.cross, np.array_equal),
    *_members("shape ndim size dtype item tolist __setitem__"),
)
_KEEP_THE_CLASS = (np.transpose, *_members("T transpose reshape ravel flatten copy __getitem__"))
_HOOKS = ("__array_ufunc__", "__array_function__", "__array_wrap__", "__array_priority__")
_BINARY = "add sub mul matmul truediv floordiv mod pow and or xor eq ne lt le gt ge".split()  # noqa: SIM905


def unsupported(what: str, cls: type) -> NoReturn:
    refuse(f"eddy cannot compile {what} of a {cls.__name__}", "convert it with np.asarray first")


class Proxy(ArrayProxy):
    def wrapped(self, result: Staged) -> Staged:
        """Return an array that is made from this one, in the same class."""
        raise NotImplementedError

    def keeps_class(self, function: Staged) -> bool:
        return function in _KEEP_THE_CLASS

    def through_numpy(self, function: Staged, args: Args, kwargs: Kwargs) -> Staged:
        if getattr(function, "__module__", "").startswith("numpy.ma") and (
            found := implementation(function)
        ):
            return call_library(found.function, args, kwargs, False, function)
        if "subok" in kwargs:
            unsupported("subok", self.python_type)
        name, plain = function.__name__, (args, kwargs)
        for held in [leaf for leaf in leaves(plain) if isinstance(leaf, ArrayProxy)]:
            if class_of(held) is not self.python_type:
                unsupported(f"{name} with another subclass", self.python_type)
            plain = control.substitute(plain, held, held.contents)
        if function is np.asanyarray and len(args) == 1 and args[0] is self and not kwargs:
            return self
        is_operand = any(
            each is self for each in (args[:1] if function in _KEEP_THE_CLASS else args)
        )
        drops = function in _DROP_THE_CLASS or (
            function is np.ndarray.__getitem__ and not is_operand
        )
        has_out = "out" in kwargs or len(args) > getattr(function, "nin", len(args))
        if has_out or not (drops or (is_operand and self.keeps_class(function))):
            unsupported(name, self.python_type)
        result = call(function, *plain[0], **plain[1])
        if function is np.ndarray.__getitem__ and not isinstance(result, Array):
            return result
        if drops:
            return new_view(result, result) if result is self.contents else result
        return each(result, self.wrapped)

    def as_array(self) -> Array:
        return self.contents

    def walk(self) -> Walk:
        rows = walk(self.contents)
        return Walk(lambda at: call(operator.getitem, self, at), rows.count)


class Instance(Proxy, Derived):
    """Of a class that is written in Python, and leaves NumPy's functions as they are."""

    def wrapped(self, result: Staged) -> Staged:
        if not isinstance(result, Array):  # NumPy would give an instance without axes
            unsupported("one number", self.cls)
        return new_instance(self.cls, result, self)

    def keeps_class(self, function: Staged) -> bool:
        return function in _KEEP_THE_CLASS or (
            isinstance(function, np.ufunc) and function.nout == 1
        )

    def inherited(self, member: Staged, args: Args, kwargs: Kwargs) -> Staged:
        name = member.__name__.strip("_")
        if member is np.ndarray.__array_finalize__:
            return None
        if member in (np.ndarray.__len__, np.ndarray.__bool__):
            return call(len if name == "len" else bool, self.contents)
        if member is np.ndarray.__iter__:
            return call(iter, self.walk())
        if member is np.ndarray.view and len(args) == 1 and args[0] is np.ndarray:
            return new_view(self.contents, self.contents)
        if name in ("neg", "pos", "abs"):
            return self.wrapped(call(getattr(operator, name), self.contents))
        if not member.__name__.startswith("__") or name.endswith("item"):
            return self.through_numpy(member, (self, *args), kwargs)
        way, name = ("", name) if name in _BINARY else (name[0], name[1:])
        if name not in _BINARY or (
            isinstance(args[0], Proxy) and class_of(args[0]) is not self.cls
        ):
            unsupported(member.__name__, self.cls)
        operands = self.contents, args[0].contents if isinstance(args[0], Proxy) else args[0]
        apply = getattr(operator, f"__{'i' * (way == 'i')}{name}__")
        result = call(apply, *(operands[::-1] if way == "r" else operands))
        return self if way == "i" else each(result, self.wrapped)


def new_instance(cls: type, array: Array, origin: Staged) -> Derived:
    capture = current().capture
    if cls.__module__.startswith("numpy") or any(
        capture.member(cls, hook) is not vars(np.ndarray)[hook] for hook in _HOOKS
    ):
        cause = f"{cls.__name__} changes what NumPy's functions do"
        refuse(cause, "work on a plain array, from np.asarray")
    made, current().has_array_proxies = new_derived(cls, array, Instance), True
    call(get_attribute(made, "__array_finalize__"), origin)
    return made


def _reflected(name: str) -> None:
    """An array lets a subclass's own method come first, but NumPy's scalars do not."""

    def reflected(self: Instance, other: Staged) -> Staged:
        own = current().capture.member(self.cls, name)
        is_scalar = isinstance(other, (Scalar, np.generic))
        return call(vars(np.ndarray)[name] if is_scalar else own, self, other)

    setattr(Instance, name, reflected)


for _name in _BINARY[:-6]:
    _reflected(f"__r{_name}__")


@implements(np.ndarray.__new__)
def _new(cls: Staged, /, shape: Staged, dtype: Staged = None, buffer: Staged = None) -> Staged:
    python(np.ndarray.__new__, cls, 0)  # raises as Python does
    dtype, sizes = dtype_of(dtype), shape_of(shape)
    if buffer is None:
        made = zeros(sizes, dtype)
    elif isinstance(buffer, Array) and buffer.dtype == dtype:
        refuse_unless(is_contiguous(buffer), "this buffer is not in C order", "copy it first")
        count = count_of(zeros(sizes, np.dtype(bool)))
        require(count <= count_of(buffer), TypeError, "buffer is too small for requested array")
        made = reshaped(flat(buffer)[:count], *sizes)
    else:
        refuse("eddy takes as a buffer only an array of the same dtype", "convert it first")
    return made if cls is np.ndarray else new_instance(cls, made, None)


@implements(np.ndarray.view, views=True)
def _view(a: Array, /, dtype: Staged = None) -> Staged:
    if not (isinstance(dtype, type) and issubclass(dtype, np.ndarray)):
        return view(a, dtype)
    return a if dtype is np.ndarray else new_instance(dtype, new_view(a, a), a)


def _load_masked() -> None:
    importlib.import_module("eddy.numpy.masked")


when_imported("numpy.ma", _load_masked)
