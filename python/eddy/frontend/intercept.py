"""Recompiles a function so that it runs as plain Python, but asks a hook what to call.

`f(x)` becomes `hook.route(f)(x)()`, a trampoline. The last call is made from the function's own
frame, so `super`, `locals` and a warning's `stacklevel` mean what they did.
"""

import __future__

import ast
import copy
import inspect
import warnings
from types import CodeType, FunctionType

from eddy.frontend.source import NoSource, find_definition

_PLACEHOLDER = "<the hook of eddy's fallback>"
_SUSPENDS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class _Calls(ast.NodeTransformer):
    """Inner functions stay as they are, so that their source is found when they are called."""

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        route = ast.Attribute(ast.Constant(_PLACEHOLDER), "route", ast.Load())
        node.func = ast.copy_location(ast.Call(route, [node.func], []), node.func)
        return ast.copy_location(ast.Call(node, [], []), node)

    def _leave(self, node: ast.AST) -> ast.AST:
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = _leave


def intercepting(function: FunctionType, hook: object) -> CodeType:
    """Return code that can take the place of a function's own; or that, if there is no source."""
    original = function.__code__
    try:
        code = _compiled(function) if not original.co_flags & _SUSPENDS else original
    except (NoSource, RecursionError, SyntaxError):
        return original
    if code is original or code.co_freevars != original.co_freevars:
        return original
    return _finished(code, hook, code.co_qualname, original.co_qualname)


def _compiled(function: FunctionType) -> CodeType:
    original = function.__code__
    definition = find_definition(function)
    node, calls = copy.deepcopy(definition.node), _Calls()
    if isinstance(node, ast.Lambda):
        node.body, node.args.defaults = calls.visit(node.body), []
    else:
        node.body = list(map(calls.visit, node.body))
    # The function makes names free variables, and the class mangles private ones as before.
    variables, cls = ", ".join(original.co_freevars), "_" * 9 + definition.class_name
    module = ast.parse(f"def enclosing({variables}):\n class {cls}: pass")
    holder = next(each for each in ast.walk(module) if isinstance(each, ast.ClassDef))
    holder.body = [ast.Expr(node) if isinstance(node, ast.Lambda) else node]
    flags = original.co_flags & __future__.annotations.compiler_flag
    with warnings.catch_warnings(action="ignore"):
        ast.fix_missing_locations(module)
        code: CodeType = compile(module, original.co_filename, "exec", flags, dont_inherit=True)
    for _ in range(3):  # the code of a decorator or a default comes before the function's
        code = [each for each in code.co_consts if isinstance(each, CodeType)][-1]
    if code.co_name != original.co_name:
        raise NoSource(f"{original.co_qualname} has type parameters")
    return code


def _finished(code: CodeType, hook: object, prefix: str, true_prefix: str) -> CodeType:
    def changed(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _finished(constant, hook, prefix, true_prefix)
        if type(constant) is str and constant.startswith(f"{prefix}.<locals>."):  # a class's name
            return constant.replace(prefix, true_prefix, 1)
        return hook if type(constant) is str and constant == _PLACEHOLDER else constant

    name = code.co_qualname.replace(prefix, true_prefix, 1)
    return code.replace(co_consts=tuple(map(changed, code.co_consts)), co_qualname=name)
