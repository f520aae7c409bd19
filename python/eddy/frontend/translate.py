"""Turns a function into one that hands its control flow and its operations to a runtime.

The analysis and the rewriting are in C. This module compiles their result, and joins it to the
original's globals and closure.
"""

import ast
import sys
import warnings
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from eddy import _core
from eddy.base import locks
from eddy.frontend import local_classes, local_names
from eddy.frontend.source import NoSource, find_definition

__all__ = [
    "Kinds",
    "NoSource",
    "TooDeep",
    "infer_kinds",
    "is_translated",
    "rewritten_source",
    "translated",
]

_MARK = object()  # the last constant of all translated code
_FRAMES_FOR_NESTING = 6000  # what the deepest translation needs to be compiled or printed
_LIBRARY_OF = {"paddle": "paddle", "fluid": "paddle", "np": "numpy", "numpy": "numpy"}


class TooDeep(NoSource):
    """The source is there, but nests too deeply to be of use."""


class Kinds(NamedTuple):
    """Sets of the names in Paddle's NodeVarType, such as {"TENSOR"}."""

    nodes: dict[ast.AST, frozenset[str]]
    scopes: dict[ast.AST, dict[str, frozenset[str]]]  # by module, function, class or comprehension


class _Translation(NamedTuple):
    tree: ast.FunctionDef
    code: CodeType
    runtime_name: str
    classes: dict[str, Any]  # by the free variables that hold them
    inner: list[CodeType]  # the original's own code for all that is nested in it


# By identity, because equal code objects may come from different files.
_translations: dict[int, _Translation] = {}
_lock = locks.Lock()  # the recursion limit and the warning filters are shared by all threads


def translated(function: FunctionType, runtime: object) -> FunctionType:
    """Return the rewritten function, which shares the original's globals, cells and defaults."""
    translation = _translation_of(function)
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    cells[translation.runtime_name] = CellType(runtime)
    cells.update((name, CellType(made)) for name, made in translation.classes.items())
    closure = tuple(cells[name] for name in translation.code.co_freevars)
    result = FunctionType(
        translation.code, function.__globals__, function.__name__, function.__defaults__, closure
    )
    result.__kwdefaults__ = function.__kwdefaults__
    result.__qualname__ = function.__qualname__
    result.__module__ = function.__module__
    result.__doc__ = function.__doc__
    return result


def is_translated(code: CodeType) -> bool:
    """Tell whether the code is a translation, or is nested in one."""
    constants = code.co_consts
    return bool(constants) and constants[-1] is _MARK


def original_code(code: CodeType) -> CodeType | None:
    """Return the plain code of a function that is nested in a translation."""
    own = (t for t in list(_translations.values()) if any(c is code for c in _nested(t.code)))
    place, positions = (code.co_name, code.co_firstlineno), set(code.co_positions())
    found = [c for t in own for c in t.inner if (c.co_name, c.co_firstlineno) == place]
    # The lambdas of one line differ in their columns.
    shared = [len(positions.intersection(each.co_positions())) for each in found]
    return found[shared.index(max(shared))] if found and shared.count(max(shared)) == 1 else None


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def rewritten_source(function: FunctionType) -> str:
    """Return the text of what `translated` runs."""
    tree = _translation_of(function).tree
    with _room_for_nesting(function.__code__):
        return ast.unparse(tree) + "\n"


def infer_kinds(tree: ast.AST, namespace: Mapping[str, Any] | None = None) -> Kinds:
    """Infer the kinds in a parsed tree. `namespace` holds the globals that it may refer to."""
    return Kinds(*_core.infer_kinds(tree, *_library_names(tree, namespace or {})))


def _translation_of(function: FunctionType) -> _Translation:
    key = id(function.__code__)
    if key not in _translations:
        with _room_for_nesting(function.__code__):
            _translations[key] = _translate(function)
        weakref.finalize(function.__code__, _translations.pop, key, None)
    return _translations[key]


@contextmanager
def _room_for_nesting(code: CodeType) -> Iterator[None]:
    """Each `elif` and each early return nests a function, and `ast` recurses through them all."""
    with _lock.current:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _FRAMES_FOR_NESTING)
        try:
            yield
        except RecursionError:
            raise TooDeep(f"{code.co_qualname} nests too deeply to be translated") from None
        finally:
            sys.setrecursionlimit(limit)


def _translate(function: FunctionType) -> _Translation:
    original = function.__code__
    node, class_name, filename = find_definition(function)
    paddle, numpy = _library_names(node, function.__globals__)
    node, classes = local_classes.hoisted(node, function)
    node, helpers = local_names.with_locals(node, function)
    classes = classes | helpers
    free_variables = (*original.co_freevars, *classes)
    tree, runtime_name, true_names = _core.translate(
        node, free_variables, class_name, paddle, numpy, __debug__
    )
    # Only an enclosing function makes names free variables. It is compiled, but never run.
    module = ast.parse(f"def enclosing({', '.join((runtime_name, *free_variables))}): pass")
    enclosing = module.body[0]
    assert isinstance(enclosing, ast.FunctionDef)
    enclosing.body = [tree]
    with warnings.catch_warnings(action="ignore"):
        code = compile(module, filename or original.co_filename, "exec", dont_inherit=True)
    for _ in range(2):
        code = next(constant for constant in code.co_consts if isinstance(constant, CodeType))
    code = _finish(
        code, original.co_name, original.co_qualname, {pair[0]: pair[1] for pair in true_names}
    )
    return _Translation(tree, code, runtime_name, classes, list(_nested(original)))


def _finish(code: CodeType, name: str, qualified: str, true_names: dict[str, str]) -> CodeType:
    """Mark the code and all within it, and give the user's functions their own names back."""
    constants = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner = true_names.get(constant.co_name, constant.co_name)
            constants.append(_finish(constant, inner, f"{qualified}.<locals>.{inner}", true_names))
        else:
            constants.append(constant)
    return code.replace(co_consts=(*constants, _MARK), co_name=name, co_qualname=qualified)


def _library_names(tree: ast.AST, namespace: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """Return the names by which the tree reaches Paddle, and those by which it reaches NumPy."""
    origins = dict(_LIBRARY_OF)
    imported: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported.update((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.update((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)
        elif isinstance(node, ast.Name):
            value = namespace.get(node.id)
            if isinstance(value, ModuleType):
                origins[node.id] = value.__name__
            elif isinstance(value, FunctionType):
                origins[node.id] = value.__module__ or ""
    packages = {
        name: origin.removeprefix("eddy.").partition(".")[0]
        for name, origin in (origins | imported).items()
    }
    paddle = [name for name, package in packages.items() if package == "paddle"]
    return paddle, [name for name, package in packages.items() if package == "numpy"]
