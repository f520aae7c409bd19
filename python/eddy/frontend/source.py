"""Finds the syntax tree that a code object was compiled from.

A file may have been edited since it was imported, so nothing is taken on trust: the text is
compiled again, and a definition counts only if it gives the same code.
"""

import __future__

import ast
import contextlib
import dis
import functools
import inspect
import itertools
import linecache
import sys
import warnings
import weakref
import zlib
from collections.abc import Hashable, Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from eddy.frontend import interactive

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_FUTURE_FLAGS = __future__.annotations.compiler_flag


class NoSource(Exception):
    """The function's source cannot be had, or is no longer that of its code."""


class Definition(NamedTuple):
    node: FunctionNode  # shared with other callers: not to be changed
    class_name: str  # of the innermost class around it, or ""
    filename: str = ""  # if it is not that of the code


# The names and texts of files that came with pickled functions.
received: dict[tuple[str, str], None] = {}


# The texts that files had when their functions were decorated.
_taken: dict[str, dict[str, None]] = {}


def take(function: FunctionType) -> None:
    """Keep the text of a function's file, which may be edited before the first call."""
    linecache.checkcache(function.__code__.co_filename)
    if text := _read(function):
        _taken.setdefault(function.__code__.co_filename, {})[text] = None


def texts_of(function: FunctionType) -> Iterator[str]:
    """Yield each text that may be that of a function's file, the likeliest first."""
    filename = function.__code__.co_filename
    yield from reversed(list(_taken.get(filename, ())))
    yield _read(function)
    linecache.checkcache(filename)  # the module may have been reloaded since its lines were cached
    yield _read(function)


def find_definition(function: FunctionType) -> Definition:
    """Return the def or lambda of the function's own code, whatever it claims to wrap."""
    code = function.__code__
    for text in texts_of(function):
        if (found := _search(function, code, text)) is not None:
            return found
    if (found := _search_elsewhere(function, text)) is not None:
        return found
    for filename, other in itertools.chain(
        reversed(list(received)), interactive.texts_for(function)
    ):
        if found := _search(function, code, other) or _search_elsewhere(function, other):
            interactive.publish(filename, other)
            return found._replace(filename=filename)
    if not text:
        raise NoSource(f"the source of {code.co_qualname} is not available")
    raise NoSource(f"{code.co_filename} no longer holds the source of {code.co_qualname}")


def is_generated(function: object) -> bool:
    """Tell the functions that a library writes for `exec`, such as the methods of a dataclass.

    Those of `python -c`, and those that %autoreload adds, have the same file name, but a source.
    """
    if not isinstance(function, FunctionType) or function.__code__.co_filename != "<string>":
        return False
    if function.__qualname__ != function.__code__.co_qualname:
        return True
    try:
        find_definition(function)
    except NoSource:
        return True
    return False


def _read(function: FunctionType) -> str:
    # IPython puts its cells in linecache, and doctest replaces getlines.
    filename = function.__code__.co_filename
    if filename.startswith("<frozen "):
        filename = function.__globals__.get("__file__", filename)
    return "".join(linecache.getlines(filename, function.__globals__))


def _search(function: FunctionType, code: CodeType, text: str) -> Definition | None:
    try:
        candidates = _definitions(text, code.co_name, code.co_firstlineno)
        if not candidates:
            return None
        wanted = _fingerprint(code)
        for module in _compilations(function, code, text):
            matches = [pair for pair in _nested_code(module) if _is_like(pair[1], code, wanted)]
            for parent, _ in matches:
                if found := _choose(candidates, parent, code, wanted):
                    return found
    except (SyntaxError, ValueError):
        pass  # whatever the file holds now, it is not what was imported
    return None


def _search_elsewhere(function: FunctionType, text: str) -> Definition | None:
    """An edit may have moved it. Tools such as %autoreload also compile a definition by itself."""
    code = function.__code__
    with contextlib.suppress(SyntaxError, ValueError):
        for candidate in _definitions(text, code.co_name, None):
            moved = code.replace(co_firstlineno=_first_line(candidate.node))
            if found := _search(function, moved, text):
                return found
            if _fingerprint(code) in map(_fingerprint, _compilations_alone(candidate, code)):
                return candidate
    return None


def _compilations_alone(candidate: Definition, like: CodeType) -> Iterator[CodeType]:
    """As it is written, and as `ast.unparse` writes it: line breaks leave traces in bytecode."""
    holders = [f"class {candidate.class_name}:"] if candidate.class_name else []
    if like.co_flags & inspect.CO_NESTED:
        holders.insert(0, f"def enclosing({', '.join(like.co_freevars)}):")
    node = candidate.node
    written = ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.Lambda) else node
    for statement in (written, *_parse(ast.unparse(written)).body):
        for holder in reversed(holders):
            outer: Any = _parse(f"{holder} pass").body[0]
            outer.body, statement = [statement], outer
        with contextlib.suppress(SyntaxError):  # for a `nonlocal` that is not this function's
            code = _compile(ast.Module([statement], []), like.co_flags & _FUTURE_FLAGS)
            for _ in range(len(holders) + 1):  # a decorator's or a default's code comes earlier
                code = [each for each in code.co_consts if isinstance(each, CodeType)][-1]
            yield code


def _choose(
    candidates: list[Definition], parent: CodeType, code: CodeType, wanted: Hashable
) -> Definition | None:
    """Tell lambdas on one line apart by the position at which their parent loads their code."""
    if len(candidates) == 1:
        return candidates[0]
    loads = [
        instruction
        for instruction in dis.get_instructions(parent)
        if isinstance(instruction.argval, CodeType) and _is_like(instruction.argval, code, wanted)
    ]
    # Of lambdas that do the same, prefer the very one, for the columns in tracebacks.
    loads.sort(key=lambda load: list(load.argval.co_positions()) != list(code.co_positions()))
    for load in loads:
        for candidate in candidates:
            node = candidate.node
            if load.positions == (
                node.lineno,
                node.end_lineno,
                node.col_offset,
                node.end_col_offset,
            ):
                return candidate
    return None


def _definitions(text: str, name: str, line: int | None) -> list[Definition]:
    """Return the functions in a text whose code would have this name and first line, if any."""
    found: list[Definition] = []
    pending: list[tuple[ast.AST, str]] = [(_shared_tree(text), "")]
    while pending:
        node, class_name = pending.pop()
        own_name = getattr(node, "name", "<lambda>")
        if (
            isinstance(node, FunctionNode)
            and own_name == name
            and line in (None, _first_line(node))
        ):
            found.append(Definition(node, class_name))
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.stmt):
                pending.append((child, class_name))
            elif line is None or _first_line(child) <= line <= (child.end_lineno or line):
                pending.append((child, node.name if isinstance(node, ast.ClassDef) else class_name))
    return found


def _first_line(statement: ast.stmt | ast.Lambda) -> int:
    decorators: list[ast.expr] = getattr(statement, "decorator_list", [])
    return decorators[0].lineno if decorators else statement.lineno


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # the user saw them at import
        return ast.parse(text)


_shared_tree = functools.lru_cache(maxsize=32)(_parse)


def _compile(source: str | ast.Module, flags: int) -> CodeType:
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with warnings.catch_warnings(action="ignore"):
        code: CodeType = compile(source, "<source>", "exec", flags, dont_inherit=True)
    return code


def _compilations(function: FunctionType, code: CodeType, text: str) -> Iterator[CodeType]:
    """Compile the text in each way that may have produced the function's code."""
    flags = code.co_flags & _FUTURE_FLAGS
    yield _compile_file(text, flags)
    if "@pytest_ar" in function.__globals__:
        config = getattr(function.__globals__.get("__loader__"), "config", None)
        yield _compile_as_pytest(text, flags, code.co_filename, config)
    # A notebook compiles a statement at a time, and then calls on modules compile differently.
    for statement in _shared_tree(text).body:
        if _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0):
            yield _compile(ast.Module([statement], []), flags)


_compile_file = functools.lru_cache(maxsize=32)(_compile)


@functools.lru_cache(maxsize=8)
def _compile_as_pytest(text: str, flags: int, filename: str, config: Any) -> CodeType:
    tree = _parse(text)
    with warnings.catch_warnings(action="ignore"):
        rewriter = sys.modules["_pytest.assertion.rewrite"]
        rewriter.rewrite_asserts(tree, text.encode(), filename, config)
    return _compile(tree, flags)


def _nested_code(module: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """Yield each code object within the module, after its parent."""
    pending = [module]
    while pending:
        parent = pending.pop()
        for constant in parent.co_consts:
            if isinstance(constant, CodeType):
                pending.append(constant)
                yield parent, constant


def _is_like(candidate: CodeType, code: CodeType, wanted: Hashable) -> bool:
    return candidate.co_firstlineno == code.co_firstlineno and _fingerprint(candidate) == wanted


def _fingerprint(value: object) -> Hashable:
    """Stand for a constant in comparisons, where 1 is not 1.0, 0.0 is not -0.0 and NaN is NaN."""
    if isinstance(value, CodeType):
        return (
            (value.co_name, value.co_flags, value.co_code, value.co_exceptiontable),
            (value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount),
            (value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars),
            _fingerprint(value.co_consts),
        )
    if isinstance(value, tuple | frozenset):
        return type(value)(map(_fingerprint, value))
    return type(value).__name__, value if isinstance(value, int | str | bytes) else repr(value)


def fingerprint(function: FunctionType) -> str:
    """Return a digest of a function's source, which ignores its place and its comments."""
    code = function.__code__
    if code not in _fingerprints:
        try:
            text = ast.unparse(find_definition(function)[0])
        except NoSource:
            text = function.__qualname__
        _fingerprints[code] = f"{zlib.crc32(text.encode()):08x}"
    return _fingerprints[code]


_fingerprints: weakref.WeakKeyDictionary[CodeType, str] = weakref.WeakKeyDictionary()
