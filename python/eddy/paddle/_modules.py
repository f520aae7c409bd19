"""Makes Paddle's modules from the table of names, and lets `import paddle` find them."""

from __future__ import annotations

import functools
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from eddy.paddle._base.errors import lacking
from eddy.paddle._names import ALIASES, MODULES

_ROOT = "eddy.paddle"


def _is_installed() -> bool:
    return sys.modules.get("paddle") is sys.modules[_ROOT]


def _missing_attribute(module: str, name: str) -> NoReturn:
    raise AttributeError(lacking(f"{module.removeprefix('eddy.')}.{name}"))


class _MissingModules:
    """The last finder. It also speaks for `from paddle import x`, which ends as an import."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name.startswith(f"{_ROOT}.") or (name.startswith("paddle.") and _is_installed()):
            raise ModuleNotFoundError(lacking(name.removeprefix("eddy.")))


def create() -> None:
    for path, names in MODULES.items():
        name = f"{_ROOT}.{path}".rstrip(".")
        if path:
            module = sys.modules[name] = ModuleType(name)
            module.__path__, module.__spec__ = [], ModuleSpec(name, None, is_package=True)
            parent, _, own_name = name.rpartition(".")
            setattr(sys.modules[parent], own_name, module)
        vars(sys.modules[name]).update(
            names, __getattr__=functools.partial(_missing_attribute, name)
        )
    for path, meant in ALIASES.items():
        module = sys.modules[f"{_ROOT}.{path}"] = sys.modules[f"{_ROOT}.{meant}"]
        parent, _, own_name = f"{_ROOT}.{path}".rpartition(".")
        setattr(sys.modules[parent], own_name, module)
    sys.meta_path.append(_MissingModules)


def install() -> None:
    """Make `import paddle` mean eddy.paddle, in this process alone."""
    if "paddle" in sys.modules and not _is_installed():
        raise ImportError("the real paddle is imported already; call eddy.paddle.install() first")
    for path in (*MODULES, *ALIASES):
        sys.modules[f"paddle.{path}".rstrip(".")] = sys.modules[f"{_ROOT}.{path}".rstrip(".")]
