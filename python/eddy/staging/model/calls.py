"""Calls from staged code: to the library, to the user's functions, and to constructors."""

from __future__ import annotations

import functools
import inspect
import re
import struct
import sys
import typing
from collections.abc import Callable, Hashable
from types import (
    BuiltinFunctionType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    WrapperDescriptorType,
)
from typing import Any, NamedTuple

import numpy as np

from eddy.errors import TranslationError
from eddy.frontend import source, translate
from eddy.staging.core import lists, objects, promotion
from eddy.staging.core.control import distribute, each, substitute
from eddy.staging.core.iteration import fixed_length, is_run_time_tuple
from eddy.staging.core.proxies import NO_OBJECT_ARRAYS, ArrayProxy, Derived, Placeholder, bare
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.stage import (
    UNBOUND,
    class_member,
    current,
    python,
    refuse,
)
from eddy.staging.core.standins import (
    Choice,
    Function,
    StandIn,
    is_number,
    is_static,
    leaves,
    literal_array,
)
from eddy.staging.core.types import Args, Kwargs, Staged, Thunk
from eddy.staging.core.upcalls import upcalls
from eddy.staging.core.views import new_view
from eddy.staging.model import float_errors
from eddy.staging.model.inlining import call_translated
from eddy.staging.model.memos import CACHED, call_cached
from eddy.staging.model.packages import (
    is_foreign,
    is_library,
    package_of,
)

# NumPy's own functions compute from their arguments alone, but for these.
_IMPURE_IN_NUMPY = (
    *("load", "save", "from", "gen", "set", "get", "mem", "print", "show", "test"),
    *("datetime", "array2string", "array_str", "array_repr"),
)
_TAKE_ANY_SEQUENCE = (
    *(np.array, np.asarray, np.stack, np.vstack, np.hstack, np.concatenate),
    *(np.sum, np.mean, np.min, np.max),
)
_SUBSCRIPTS = (np.ndarray.__getitem__, np.ndarray.__setitem__)
_IDLE_OPTIONS = {"subok": (False, True), "like": (None,), "device": (None, "cpu")}
_ONLY_ARRANGE = (
    *("array", "asarray", "asanyarray", "atleast_1d", "atleast_2d", "copy", "ravel", "reshape"),
    *("squeeze", "transpose", "T", "shape", "ndim", "size", "dtype", "isscalar", "__getitem__"),
)
_GIVE_NUMBERS_BACK = (np.real, np.imag)
_PURE = (
    *(re.compile, re.match, re.fullmatch, re.search, re.sub, re.split, re.findall, re.escape),
    *(bytes, sys.intern, struct.calcsize, typing.get_origin, typing.get_args),
)
IMMUTABLE = (
    str,
    bytes,
    int,
    float,
    complex,
    range,
    tuple,
    frozenset,
    np.generic,
    np.dtype,
    re.Pattern,
    re.Match,
)
_FEW_CHOICES = 3
_MOST_FOLDED_ELEMENTS = 1 << 20


class Implementation(NamedTuple):
    function: Callable[..., Staged]
    takes_choices: bool
    folds: bool
    views: bool
    takes_itself: bool


_implementations: dict[object, Implementation] = {}
overloads: dict[object, Callable[..., Staged]] = {}  # the user's, which come before all else
_loaders: dict[str, Callable[[], None]] = {}


class Undecided(TranslationError):
    """A list that a library function converts has become a choice, so the call starts again."""

    can_wait = False

    def __init__(self, argument: Staged, decide: Thunk) -> None:
        super().__init__(
            "the dtype of an array made from this list depends on run-time data; convert it with"
            " np.array() first, or keep its items of one type",
            *current().user_line(),
        )
        self.argument, self.decide = argument, decide


def implements(
    *originals: object,
    takes_choices: bool = False,
    folds: bool = False,
    views: bool = False,
    takes_itself: bool = False,
) -> Callable[[Function], Function]:
    """Stage calls of the originals with this function.

    It meets no choice unless it `takes_choices`. If it `folds`, the original is called instead when
    no argument is staged. If it `views` its first argument, its result is a new object. If it
    `takes_itself`, the original comes first. An argument that its signature lacks is refused.
    """

    def register(function: Function) -> Function:
        for original in originals:
            _implementations[original] = Implementation(
                function, takes_choices, folds, views, takes_itself
            )
        return function

    return register


def implementations() -> dict[object, Implementation]:
    return _implementations


def when_imported(package: str, load: Callable[[], None]) -> None:
    """Have `load` register its implementations once the user's program has imported a package."""
    _loaders[package] = load


def implementation(function: object) -> Implementation | None:
    for package in [package for package in _loaders if package in sys.modules]:
        _loaders.pop(package)()
    if isinstance(
        function, FunctionType
    ):  # those that one `def` makes are registered by their code
        return _implementations.get(function) or _implementations.get(function.__code__)
    return _implementations.get(function) if isinstance(function, Hashable) else None


def is_implemented(function: object) -> bool:
    return implementation(function) is not None


def translated(function: Function) -> Function:
    """Have the control flow of a library function staged, as that of the user's is."""

    @functools.wraps(function)
    def run(*args: Staged, **kwargs: Staged) -> Staged:
        return _translation(function)(*args, **kwargs)

    return run  # type: ignore[return-value]


def _translation(function: Any) -> FunctionType:
    try:
        return translate.translated(function, upcalls.runtime)
    except translate.NoSource as error:
        refuse(str(error), "define it in a file or a notebook cell")


def call(function: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
    if isinstance(function, Choice):
        return each(function, lambda one: call(one, *args, **kwargs))
    if overloads and (overloaded := _overloaded(function)):
        return _call_overload(*overloaded, *args, **kwargs)
    if args and isinstance(args[0], Derived) and is_inherited(function, args[0].cls):
        return args[0].inherited(function, args[1:], kwargs)
    if args and isinstance(args[0], (tuple, frozenset)) and is_inherited(function, type(args[0])):
        args = (bare(args[0]), *args[1:])
    if isinstance(function, MethodType) and not isinstance(function.__self__, StandIn):
        found = implementation(function)
    else:
        found = None if isinstance(function, (StandIn, MethodType)) else implementation(function)
    if found is not None:
        if args and isinstance(args[0], Placeholder) and _is_numpys(function):
            return _of_placeholder(function, args, kwargs)
        if current().has_array_proxies and _meets_proxy(function, found, (args, kwargs)):
            return distribute(functools.partial(_with_proxies, function), args, kwargs)
        _note_arithmetic(function)
        if found.folds and is_plain((args, kwargs)):
            return _lifted(python(function, *args, **kwargs))
        if current().float_errors and _is_numpys(function):
            again = functools.partial(call, function, *args, **kwargs)
            return float_errors.checked(function.__name__, (*args, *kwargs.values()), again)
        calls_back = found.takes_choices and package_of(function) == "scipy"
        if (
            promotes := _is_numpys(function)
            and function not in _GIVE_NUMBERS_BACK
            and not calls_back
        ):
            args, kwargs = _with_fewer_choices(function, args, kwargs)
            kwargs = _without_idle_options(function, kwargs)
        args = (function, *args) if found.takes_itself else args
        result = call_library(found.function, args, kwargs, found.takes_choices, function)
        if promotes and isinstance(result, Choice) and result.is_number():
            result = result if result.promoted is None else result.promoted  # NumPy gives one type
        return new_view(result, args[0]) if found.views and args else result
    if isinstance(function, MethodType):
        return call(function.__func__, function.__self__, *args, **kwargs)
    if isinstance(function, FunctionType) and translate.is_translated(function.__code__):
        return call_translated(function, args, kwargs)
    if is_library(function):
        return call_library(function, args, kwargs, False, function)
    if source.is_generated(function):
        return upcalls.call_object(function, args, kwargs)
    if isinstance(function, FunctionType) and not is_foreign(function):
        return call_users(function, args, kwargs)
    if isinstance(function, functools.partial):
        inner, first, named = current().capture.fields(function, "func", "args", "keywords")
        return call(inner, *first, *args, **{**named, **kwargs})
    if isinstance(function, CACHED):
        return distribute(functools.partial(call_cached, function), args, kwargs)
    if not isinstance(function, type) and hasattr(
        type(function), "staged_call"
    ):  # eddy's own callables
        return function.staged_call(*args, **kwargs)
    return upcalls.call_object(function, args, kwargs)


def is_inherited(member: Staged, cls: type) -> bool:
    """Tell whether this is a method of the built-in container that a class derives from."""
    is_built_in = isinstance(member, (MethodDescriptorType, WrapperDescriptorType))
    return is_built_in and member.__objclass__ in cls.__mro__[:-1]


def _meets_proxy(function: Staged, found: Implementation, arguments: Staged) -> bool:
    """Tell whether a function of NumPy or SciPy may get an instance of a subclass of np.ndarray."""
    spelling = getattr(found.function, "__module__", "")
    held = (
        leaf.possible().values() if isinstance(leaf, Choice) else [leaf]
        for leaf in leaves(arguments)
    )
    return (_is_numpys(function) or spelling.startswith(("eddy.numpy", "eddy.scipy"))) and any(
        isinstance(leaf, ArrayProxy) for ones in held for leaf in leaves(tuple(ones))
    )


def _with_proxies(function: Staged, args: Args, kwargs: Kwargs) -> Staged:
    for leaf in leaves((args, kwargs)):
        if isinstance(leaf, ArrayProxy):
            return leaf.through_numpy(function, args, kwargs)
    return call(function, *args, **kwargs)


def _of_placeholder(function: Staged, args: Args, kwargs: Kwargs) -> Staged:
    if function.__name__ not in _ONLY_ARRANGE or not is_plain((args[1:], kwargs)):
        refuse(*NO_OBJECT_ARRAYS)
    real = Placeholder.concrete(args[0].sizes)
    result = python(function if callable(function) else function.__get__, real, *args[1:], **kwargs)
    return args[0] if result is real else _lifted(result)


def is_overloaded(function: object) -> bool:
    # By identity, since a stand-in cannot be hashed. Bound methods are made anew at each use.
    if isinstance(function, (MethodType, BuiltinFunctionType)):
        return any(type(each) is type(function) and each == function for each in overloads)
    return any(each is function for each in overloads)


def _overloaded(function: Staged) -> Args | None:
    """Return the original that has an overload, and the object if that is a method of one."""
    stage = current()
    if isinstance(function, FunctionType) and any(
        getattr(each, "__code__", None) is function.__code__ for each in overloads
    ):
        stage.capture.require_same(function)  # other closures of its `def` differ in this
    found: Args = (function,)
    if isinstance(function, BuiltinFunctionType) and not is_overloaded(function):
        found = class_member(type(function.__self__), function.__name__), function.__self__
    is_open = any(each is found[0] for each in stage.overloading)
    return found if is_overloaded(found[0]) and not is_open else None


def _call_overload(original: object, /, *args: Staged, **kwargs: Staged) -> Staged:
    stage = current()
    stage.overloading.append(original)
    try:
        return call(stage.capture.constant(overloads[original]), *args, **kwargs)
    finally:
        stage.overloading.pop()


def _is_numpys(function: Staged) -> bool:
    owner = getattr(function, "__objclass__", function)
    return package_of(owner) in ("numpy", "scipy") or isinstance(function, np.ufunc)


def _note_arithmetic(function: Staged) -> None:
    if _is_numpys(function) and function is not np.errstate:
        current().note_numpy_arithmetic()


def _with_fewer_choices(function: Staged, args: Args, kwargs: Kwargs) -> tuple[Staged, Staged]:
    """A call is staged once for each combination of the choices among its arguments."""
    if isinstance(function, np.ufunc) and len(args) == function.nin and not kwargs:
        args = promotion.for_ufunc(args)
    args, kwargs = tuple(map(_as_tuple, args)), {key: _as_tuple(kwargs[key]) for key in kwargs}
    args, kwargs = promotion.for_numpy((args, kwargs))
    first = 2 if function in _SUBSCRIPTS else 0  # a tuple is no list to a subscript
    return (*args[:first], *map(_with_one_tag_column, args[first:])), kwargs


def _as_tuple(value: Staged) -> Staged:
    """NumPy tells tuples, and their subclasses, from other sequences."""
    if not (isinstance(value, Derived) and issubclass(value.cls, tuple)):
        return value
    return call(tuple, value) if class_member(value.cls, "__array__") is UNBOUND else value


def _without_idle_options(function: Staged, kwargs: dict[str, Staged]) -> dict[str, Staged]:
    """Drop what matters only to subclasses, other libraries and other devices."""
    idle = [
        name
        for name, values in _IDLE_OPTIONS.items()
        if name in kwargs and is_static(kwargs[name]) and kwargs[name] in values
    ]
    if not idle:
        return kwargs
    try:
        taken = inspect.signature(function).parameters
    except ValueError:
        return kwargs
    return {name: kwargs[name] for name in kwargs if name not in idle or name not in taken}


def _with_one_tag_column(value: Staged) -> Staged:
    """Return a sequence of many numbers of mixed types as a run-time list."""
    found = list(leaves(value)) if type(value) in (list, tuple) else []
    choices = [leaf for leaf in found if isinstance(leaf, Choice) and leaf.is_number()]
    if len(choices) <= _FEW_CHOICES or len(choices) + sum(map(is_number, found)) < len(found):
        return value
    return lists.new_run_time_list(value)


def name_of(function: Staged) -> str:
    module = getattr(function, "__module__", None)
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", None)
    name = name or type(function).__name__
    return name if module in (None, "builtins") else f"{module}.{name}"


def call_library(
    function: Callable[..., Staged],
    args: Args,
    kwargs: Kwargs,
    takes_choices: bool,
    original: Staged,
) -> Staged:
    """Call the function that eddy has for an original, which may be that function itself."""

    def run(args: Args, kwargs: Kwargs) -> Staged:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            if error.__traceback__ is None or error.__traceback__.tb_next is not None:
                raise
            problem = str(error).partition("() ")[2] or error
        except Undecided as undecided:
            if not any(leaf is undecided.argument for leaf in leaves((args, kwargs))):
                raise
            return distribute(
                run, *substitute((args, kwargs), undecided.argument, undecided.decide())
            )
        name = original.__name__ if original is function else name_of(original)
        refuse(f"eddy's {name} {problem}", "leave that argument out, or write the step yourself")

    for argument in args:
        objects.touch(argument, by_key=True)
    if takes_choices or getattr(function, "takes_choices", False):
        return run(args, kwargs)
    return distribute(lambda *known: run(*_with_plain_tuples(original, *known)), args, kwargs)


def _with_plain_tuples(original: Staged, args: Args, kwargs: Kwargs) -> Staged:
    """NumPy tells tuples from lists in most places, so there they need a constant length."""
    if original in _SUBSCRIPTS:  # the rank gives the length
        return args, kwargs
    if args and is_run_time_tuple(args[0]) and original in _TAKE_ANY_SEQUENCE:
        args = (args[0].items, *args[1:])
    return list(map(fixed_length, args)), {key: fixed_length(kwargs[key]) for key in kwargs}


def call_users(function: FunctionType, args: Args, kwargs: Kwargs) -> Staged:
    if function.__name__ == "__init__" and source.is_generated(function):
        refuse("this generated __init__ is called directly", "call the class instead")
    rewritten = _translation(function)
    rewritten.__defaults__, rewritten.__kwdefaults__ = current().capture.function(function)
    return call_translated(rewritten, args, kwargs)


def is_plain(value: Staged) -> bool:
    """Tell whether foreign code can be given a value, and will run none of the user's."""
    return is_static(value) and not any(
        isinstance(leaf, (FunctionType, MethodType, functools.partial))
        or is_plain_instance(leaf)
        or (isinstance(leaf, BaseException) and not is_static(leaf.args))
        for leaf in leaves(value)
    )


def _is_pure(function: Staged) -> bool:
    module = getattr(function, "__module__", None) or ""
    if isinstance(function, np.ufunc):  # np.frompyfunc makes those that take only objects
        return any(set(types) - set("O->") for types in function.types)
    if module in ("math", "cmath") or function in _PURE:
        return True
    if module in ("numpy", "numpy.linalg", "numpy.fft", "numpy.lib.array_utils"):
        return not function.__name__.startswith(_IMPURE_IN_NUMPY)
    owner = function.__self__ if isinstance(function, BuiltinFunctionType) else None
    return isinstance(owner, IMMUTABLE)


def folds(function: Staged, args: Args, kwargs: Kwargs) -> bool:
    """Tell whether a call can be made now, once, in place of every run."""
    return _is_pure(function) and is_plain((args, kwargs))


def call_unknown(function: Staged, args: Args, kwargs: Kwargs) -> Staged:
    if folds(function, args, kwargs):
        _note_arithmetic(function)
        return _lifted(python(function, *args, **kwargs))
    name = name_of(function)
    refuse(
        f"eddy cannot compile a call of {name}",
        "call it outside the compiled function and pass its result in, or write it in NumPy",
    )


def _lifted(value: Staged) -> Staged:
    """Return what foreign code gave, as staged code holds it."""
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray or value.size > _MOST_FOLDED_ELEMENTS:
            refuse("this array cannot be a constant", "make it outside, and pass it in")
        if value.dtype == object and all(item is None for item in value.flat):
            return Placeholder(value.shape)
        return literal_array(value)
    if type(value) is list:
        return lists.new_list(map(_lifted, value))
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_lifted, value))
    return value
