"""Hoists the classes that a function defines for itself.

Such a class can be made once, ahead of the function, if no call can tell: it holds methods alone,
they use nothing of the function's, and the function does nothing with it but make instances.
"""

import ast
import copy
from types import CodeType, FunctionType
from typing import Any

_REFLECTION = ("type", "__class__")


def _is_fixed(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        defaults = [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]
        return not statement.decorator_list and all(isinstance(d, ast.Constant) for d in defaults)
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or isinstance(statement, ast.Pass)


def _is_only_called(name: str, definition: ast.AST) -> bool:
    nodes = list(ast.walk(definition))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        used = getattr(node, "id", None) or getattr(node, "attr", None)
        if used in _REFLECTION or (used == name and node not in called):
            return False
    return True


def _made_once(node: ast.ClassDef, definition: ast.AST, function: FunctionType) -> type | None:
    bodies = [each for each in function.__code__.co_consts if isinstance(each, CodeType)]
    body = next(
        (b for b in bodies if (b.co_name, b.co_firstlineno) == (node.name, node.lineno)), None
    )
    is_plain = all(ast.unparse(base) == "object" for base in node.bases) and not node.keywords
    if body is None or body.co_freevars or node.decorator_list or not is_plain:
        return None
    if not all(map(_is_fixed, node.body)) or not _is_only_called(node.name, definition):
        return None
    made: type = __build_class__(FunctionType(body, function.__globals__), node.name)
    return made


def hoisted(definition: Any, function: FunctionType) -> tuple[Any, dict[str, type]]:
    """Return the def with such classes read from new free variables, and those variables."""
    if not isinstance(definition, ast.FunctionDef):
        return definition, {}
    classes: dict[str, type] = {}
    changed = copy.copy(definition)
    changed.body = list(definition.body)
    for index, node in enumerate(definition.body):
        if isinstance(node, ast.ClassDef) and (made := _made_once(node, definition, function)):
            name = f"_class_{node.name}_of_line_{node.lineno}"
            classes[name] = made
            read = ast.Assign([ast.Name(node.name, ast.Store())], ast.Name(name, ast.Load()))
            changed.body[index] = ast.fix_missing_locations(ast.copy_location(read, node))
    return changed, classes
