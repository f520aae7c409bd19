"""Follows calls into Numba's functions, and into the Python of NumPy and the standard library."""

from __future__ import annotations

import dis
import functools
import gc
import time
from types import FunctionType

import numpy as np

from eddy.errors import TranslationError
from eddy.staging.core.control import distribute
from eddy.staging.core.proxies import Reading
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.refusals import is_installed
from eddy.staging.core.stage import UNBOUND, class_member, current, refuse
from eddy.staging.core.standins import FLOAT, Choice, Opaque, leaves, type_of
from eddy.staging.core.types import Args, Kwargs, Staged
from eddy.staging.model.attributes import get_attribute
from eddy.staging.model.calls import call, call_unknown, call_users, folds, is_implemented, name_of
from eddy.staging.model.packages import is_standard_package, package_of

_CLOCKS = (time.time, time.perf_counter, time.monotonic, time.process_time)
_DISPATCHED = type(np.sum)  # NumPy's wrapper for __array_function__
# These modules exist for their effects, so a refusal deep within one would only confuse.
_OF_EFFECTS = frozenset(
    [
        *("asyncio", "concurrent", "datetime", "genericpath", "glob", "importlib", "io", "logging"),
        *("multiprocessing", "os", "pathlib", "pickle", "posixpath", "random", "shutil", "socket"),
        *("subprocess", "tempfile", "threading", "traceback", "uuid", "warnings"),
    ]
)


def call_foreign(function: Staged, args: Args, kwargs: Kwargs) -> Staged:
    """Call what has no spelling, and is not the user's."""
    if package_of(function) == "numba" and getattr(function, "__name__", "") == "prange":
        return call(range, *args, **kwargs)
    if package_of(type(function)) == "numba" and hasattr(function, "py_func"):
        return call(_python_of(function, "py_func"), *args, **kwargs)
    if package_of(type(function)) == "numba" and _is_elementwise(function):
        return distribute(functools.partial(_call_elementwise, function), args, kwargs)
    if function in _CLOCKS and not args and is_installed(current().user_line()[0]):
        return Reading(name_of(function))  # the user cannot take that line out
    if function is gc.collect:  # a run frees its arrays as it goes
        return Opaque(int, ("eddy cannot tell what gc.collect finds", "leave its result unused"))
    inner: Staged = (
        getattr(function, "__wrapped__", None) if type(function) is _DISPATCHED else function
    )
    if folds(function, args, kwargs) or not _is_followed(inner):
        return call_unknown(function, args, kwargs)
    if inner is not function and any(map(_overrides_numpy, leaves((args, kwargs)))):
        return call_unknown(function, args, kwargs)
    where = current().user_line()
    try:
        return call_users(inner, args, kwargs)
    except TranslationError as error:
        if error.filename == where[0]:  # in a function that the caller passed
            raise
        cause = f"eddy cannot compile a call of {name_of(function)}, in which {error.message}"
        raise type(error)(cause, *where) from error


def _python_of(compiled: Staged, name: str) -> Staged:
    """Numba replaces a stub by what numba.extending.overload has registered for it."""
    function = current().capture.load(compiled, name)
    for used in function.__code__.co_names:
        if _is_stub(function.__globals__.get(used)):
            cause = f"{used} has no Python of its own, only what Numba compiles for it"
            if not is_implemented(function.__globals__[used]):
                refuse(cause, "give it one with eddy.overload")
    return function


def _is_stub(function: Staged) -> bool:
    if not isinstance(function, FunctionType):
        return False
    steps = {step.opname for step in dis.get_instructions(function)} - {"RESUME", "NOP"}
    code = function.__code__
    only_raises = "RAISE_VARARGS" in steps and not any(op.startswith("RETURN") for op in steps)
    is_empty = (
        steps <= {"LOAD_CONST", "RETURN_VALUE", "RETURN_CONST"} and None in code.co_consts[-1:]
    )
    return is_empty or (only_raises and "NotImplementedError" in code.co_names)


def _is_elementwise(function: Staged) -> bool:
    """Tell what numba.vectorize makes."""
    is_ufunc = isinstance(getattr(function, "ufunc", None), np.ufunc)
    return is_ufunc and function.ufunc.signature is None and hasattr(function, "__wrapped__")


def _call_elementwise(function: Staged, args: Args, kwargs: Kwargs) -> Staged:
    """Numba is sure to pick a loop for just the operands' dtypes, or its only one."""
    if kwargs or len(args) != function.nin:
        refuse("eddy passes only its inputs to a function of numba.vectorize", "assign the result")
    arrays = [call(np.asarray, argument) for argument in args]
    given = "".join(get_attribute(array, "dtype").char for array in arrays)
    results = [types[-1] for types in function.types if types.startswith(f"{given}->")]
    python_function = _python_of(function, "__wrapped__")
    if not function.types and set(given) <= {"d", "l"}:  # Numba makes a loop at the first call
        results, python_function = ["d"], functools.partial(_only_floats, python_function)
    elif function.types == [f"{'d' * len(args)}->d"] and set(given) <= {"d", "l"}:
        results, arrays = ["d"], [call(np.asarray, array, FLOAT) for array in arrays]
    if not results:
        cause = f"{function.__name__} has no loop for exactly these dtypes"
        refuse(cause, "give it a signature for them, or convert the operands")
    if not any(array.ndim for array in arrays):  # a loop would stage nested ones many times over
        result = call(python_function, *(call(np.ndarray.item, array) for array in arrays))
        return call(np.dtype(results[0]).type, result)
    each_element = call(np.vectorize, python_function, results[:1])
    return call(np.ndarray.__getitem__, call(each_element, *arrays), ())


def _only_floats(function: Staged, *args: Staged) -> Staged:
    """Numba gives a function that may return a float64 that type on all its paths."""
    result = call(function, *args)
    ones = result.possible().values() if isinstance(result, Choice) else [result]
    dtypes = [found.dtype if (found := type_of(one)) else np.dtype(object) for one in ones]
    if np.result_type(*dtypes) != FLOAT or FLOAT not in dtypes:
        refuse("eddy cannot tell which dtype Numba gives this function", "give it a signature")
    return result


def _is_followed(function: Staged) -> bool:
    if not isinstance(function, FunctionType):
        return False
    package = function.__globals__.get("__name__", "").partition(".")[0]
    return package == "numpy" or (is_standard_package(package) and package not in _OF_EFFECTS)


def _overrides_numpy(value: Staged) -> bool:
    own = class_member(type(value), "__array_function__")
    return is_plain_instance(value) and own is not UNBOUND
