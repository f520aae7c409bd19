"""Paddle's view of the analysis in src/translate/kinds.c."""

from __future__ import annotations

import ast
import copy
import enum
from dataclasses import dataclass, field
from typing import Any

from eddy.frontend.translate import infer_kinds

NodeVarType: Any = enum.Enum(  # type: ignore[misc]
    "NodeVarType",
    "ERROR UNKNOWN STATEMENT CALLABLE NONE BOOLEAN INT FLOAT STRING TENSOR NUMPY_NDARRAY LIST SET"
    " DICT PADDLE_DYGRAPH_API PADDLE_CONTROL_IF PADDLE_CONTROL_WHILE PADDLE_CONTROL_FOR"
    " PADDLE_RETURN_TYPES",
)
_TENSORS = {NodeVarType.TENSOR, NodeVarType.PADDLE_RETURN_TYPES}


def parse(*args: Any, **kwargs: Any) -> Any:
    """As ast.parse, but no node is shared. Python has one object for every `+`, say."""
    tree = ast.parse(*args, **kwargs)
    for node in ast.walk(tree):
        for name in {"ctx", "op", "ops"}.intersection(node._fields):
            held = getattr(node, name)
            setattr(node, name, [type(op)() for op in held] if name == "ops" else type(held)())
    return tree


def _without_unknown_parameters(root: ast.AST) -> ast.AST:
    """In Paddle a parameter without a default or an annotation binds nothing, so hides nothing."""
    root = copy.deepcopy(root)
    for node in ast.walk(root):
        if isinstance(node, ast.arguments):
            positional = node.posonlyargs + node.args
            for parameter in positional[: len(positional) - len(node.defaults)]:
                if parameter.annotation is None:
                    parameter.arg = "_unknown_"
    return root


def _assigned(scope: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(scope):
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            names.update(
                each.id
                for each in ast.walk(node)
                if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
            )
    return names


def _kinds(names: Any) -> set[Any]:
    return {NodeVarType[name] for name in names}


@dataclass(eq=False)
class AstNodeWrapper:
    node: ast.AST
    parent: AstNodeWrapper | None
    node_var_type: set[Any]
    children: list[AstNodeWrapper] = field(default_factory=list)


@dataclass(eq=False)
class AstVarScope:
    variables: dict[str, set[Any]]
    parent_scope: AstVarScope | None
    sub_scopes: list[AstVarScope] = field(default_factory=list)


@dataclass
class AstVarEnv:
    cur_scope: AstVarScope

    def get_scope_var_type(self) -> dict[str, set[Any]]:
        return self.cur_scope.variables

    def get_var_type(self, var_name: str) -> set[Any]:
        scope: AstVarScope | None = self.cur_scope
        while scope and var_name not in scope.variables:
            scope = scope.parent_scope
        return scope.variables[var_name] if scope else {NodeVarType.UNKNOWN}


class StaticAnalysisVisitor:
    def __init__(self, ast_root: ast.AST) -> None:
        analysed = _without_unknown_parameters(ast_root)
        self._kinds = infer_kinds(analysed)
        self._twins = dict(zip(ast.walk(ast_root), ast.walk(analysed), strict=True))
        self._wrappers: dict[ast.AST, AstNodeWrapper] = {}
        top = self._variables(ast_root) if isinstance(ast_root, ast.Module) else {}
        self._env = AstVarEnv(AstVarScope(top, None))
        self._root = self._visit(ast_root, None, self._env.cur_scope)

    def _variables(self, scope: ast.AST) -> dict[str, set[Any]]:
        """A name of unknown kind is listed only if it is assigned."""
        assigned, bound = _assigned(scope), self._kinds.scopes.get(self._twins[scope], {})
        found = {name: _kinds(kinds) for name, kinds in bound.items()}
        return {
            n: kinds
            for n, kinds in found.items()
            if n in assigned or kinds != {NodeVarType.UNKNOWN}
        }

    def _visit(self, node: ast.AST, parent: Any, scope: AstVarScope) -> AstNodeWrapper:
        kinds = _kinds(self._kinds.nodes.get(self._twins[node], ["STATEMENT"]))
        wrapper = self._wrappers[node] = AstNodeWrapper(node, parent, kinds)
        if self._twins[node] in self._kinds.scopes and not isinstance(node, ast.Module):
            scope.sub_scopes.append(AstVarScope(self._variables(node), scope))
            scope = scope.sub_scopes[-1]
        wrapper.children = [
            self._visit(each, wrapper, scope) for each in ast.iter_child_nodes(node)
        ]
        return wrapper

    def get_node_wrapper_root(self) -> AstNodeWrapper:
        return self._root

    def get_node_to_wrapper_map(self) -> dict[ast.AST, AstNodeWrapper]:
        return self._wrappers

    def get_var_env(self) -> AstVarEnv:
        return self._env

    def is_tensor_node(self, node: ast.AST) -> bool:
        return node in self._wrappers and bool(self._wrappers[node].node_var_type & _TENSORS)
