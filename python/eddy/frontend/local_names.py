"""Rewrites locals() into a call that is handed the variables, which then all stay alive."""

import ast
import copy
from collections.abc import Iterator
from types import CellType, FunctionType
from typing import Any

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NAME = "_variables_of_the_call"


def cells_of(accessor: FunctionType, names: tuple[str, ...]) -> dict[str, CellType]:
    """Return the cells of a lambda's free variables. Staging replaces a call of this."""
    cells = dict(zip(accessor.__code__.co_freevars, accessor.__closure__ or (), strict=True))
    return {name: cells[name] for name in names if name in cells}


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _SCOPES + _COMPREHENSIONS):
            yield child
            yield from _own_nodes(child)
        elif isinstance(child, _COMPREHENSIONS):  # its first iterable belongs to the function
            yield child.generators[0].iter
            yield from _own_nodes(child.generators[0].iter)


def with_locals(definition: Any, function: FunctionType) -> tuple[Any, dict[str, Any]]:
    """Return the def with locals() as a call of a new free variable, and that variable."""
    code = function.__code__
    if "locals" not in code.co_names or "locals" in function.__globals__:
        return definition, {}
    stored = {node.id for node in _own_nodes(definition) if isinstance(node, ast.Name)}
    hidden = {node.id for node in ast.walk(definition) if isinstance(node, ast.Name)} - stored
    count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags >> 2 & 3).bit_count()
    # Python 3.12 lists the variables of comprehensions among the function's own.
    own = [name for at, name in enumerate(code.co_varnames) if at < count or name not in hidden]
    if not (names := tuple(dict.fromkeys((*own, *code.co_cellvars, *code.co_freevars)))):
        return definition, {}
    changed = copy.deepcopy(definition)
    for node in list(_own_nodes(changed)):
        if isinstance(node, ast.Call) and ast.unparse(node) == "locals()":
            call: Any = ast.parse(f"{_NAME}(lambda: ({', '.join(names)},), {names!r})", mode="eval")
            for part in ast.walk(call.body):
                ast.copy_location(part, node)
            node.func, node.args = call.body.func, call.body.args
    return changed, {_NAME: cells_of}
