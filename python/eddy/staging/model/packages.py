"""Tells whose a function or class is: eddy's, a library's that it spells, or the user's.

Any other package counts as the user's, and its Python is compiled.
"""

from __future__ import annotations

import functools
import re
import sys
import sysconfig
from types import (
    FunctionType,
)

import numpy as np

from eddy.base.reports import PACKAGE

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_FOREIGN_PACKAGES = frozenset(["numpy", "pandas", "jax", "torch", "numba"])
# What functools.total_ordering adds to a class.
_FOLLOWED = [member for name, member in vars(functools).items() if re.match("_.._from_..$", name)]
_FOLLOWED_CLASSES = (
    *("collections.abc.", "collections.User", "collections.ChainMap."),
    *("numpy.polynomial.", "numpy.poly1d.", f"{np.poly1d.__call__.__module__}.poly1d."),
)


def is_library(function: object) -> bool:
    """Tell whether a function is eddy's own, and so takes stand-ins as it is."""
    return isinstance(function, FunctionType) and function.__code__.co_filename.startswith(PACKAGE)


def package_of(defined: object) -> str:
    return (getattr(defined, "__module__", None) or "").partition(".")[0]


def is_eddys(defined: object) -> bool:
    return package_of(defined) == "eddy"


def _is_standard(filename: str) -> bool:
    return filename.startswith((_STANDARD_LIBRARY, "<frozen ")) and "-packages" not in filename


def is_foreign_package(name: str) -> bool:
    return name in _FOREIGN_PACKAGES or is_standard_package(name)


def is_standard_package(name: str) -> bool:
    if name not in sys.stdlib_module_names:
        return False
    # The user's own module may have the name of a standard one.
    filename = getattr(sys.modules.get(name), "__file__", None)
    return filename is None or _is_standard(filename)


def _is_followed(defined: object) -> bool:
    """Tell the classes of NumPy and Python that are plain Python, and their methods."""
    name = f"{defined.__module__}.{getattr(defined, '__qualname__', '')}."
    return isinstance(defined, (type, FunctionType)) and name.startswith(_FOLLOWED_CLASSES)


def is_foreign(function: object) -> bool:
    """Tell whether a function or class belongs to a library whose insides eddy does not follow."""
    package = package_of(function)
    if package in ("collections", "numpy") and _is_followed(function):
        return False
    if not isinstance(function, FunctionType):
        return is_foreign_package(package)
    if function in _FOLLOWED:
        return False
    return _is_standard(function.__code__.co_filename) or function.__globals__.get(
        "__name__", ""
    ).partition(".")[0] in (_FOREIGN_PACKAGES)
