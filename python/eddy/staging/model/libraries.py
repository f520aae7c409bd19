"""Follows calls into Numba's functions, and into the Python of NumPy and the standard library."""

from __future__ import annotations

from types import FunctionType

import numpy as np

from eddy.errors import TranslationError
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.stage import UNBOUND, class_member, current
from eddy.staging.core.standins import leaves
from eddy.staging.core.types import Args, Kwargs, Staged
from eddy.staging.model.calls import (
    call,
    call_unknown,
    call_users,
    folds,
    is_standard_package,
    name_of,
    package_of,
)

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
    """Call what has no spelling, and is neither the user's nor a class."""
    if package_of(type(function)) == "numba" and hasattr(function, "py_func"):
        return call(current().capture.load(function, "py_func"), *args, **kwargs)
    inner = getattr(function, "__wrapped__", None) if type(function) is _DISPATCHED else function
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


def _is_followed(function: Staged) -> bool:
    if not isinstance(function, FunctionType):
        return False
    package = function.__globals__.get("__name__", "").partition(".")[0]
    return package == "numpy" or (is_standard_package(package) and package not in _OF_EFFECTS)


def _overrides_numpy(value: Staged) -> bool:
    own = class_member(type(value), "__array_function__")
    return is_plain_instance(value) and own is not UNBOUND
