"""Finds texts for code that no file holds: from a prompt, a magic of IPython's, or `exec`.

These are only candidates. source.py accepts one if it compiles to the very same code.
"""

import ast
import contextlib
import inspect
import linecache
import zlib
from collections.abc import Callable, Iterator
from types import FunctionType

_MAGICS = ("run_cell_magic", "run_line_magic")  # what IPython turns %% and % into


def texts_for(function: FunctionType) -> Iterator[tuple[str, str]]:
    """Yield a file's name and its text, the likeliest first."""
    filename, namespace = function.__code__.co_filename, function.__globals__
    if not filename.startswith("<"):
        return
    with contextlib.suppress(OSError):  # Python 3.13 keeps what was typed, by its code
        typed = "".join(inspect.findsource(function)[0])
        is_numbered = any(map(str.isdigit, filename))
        yield filename if is_numbered else _name_for(filename, typed), typed
    if isinstance(module_file := namespace.get("__file__"), str) and module_file.endswith(".py"):
        linecache.checkcache(module_file)
        yield module_file, "".join(linecache.getlines(module_file))
    if callable(get_shell := namespace.get("get_ipython")) and (shell := get_shell()):
        for entry in reversed(list(linecache.cache.values())):
            if len(entry) > 1 and entry[1] is None:  # it is no file's, and so may be a cell
                for text in _given_to_magics("".join(entry[2]), shell.transform_cell):
                    yield _name_for(filename, text), text


def publish(filename: str, text: str) -> None:
    """Let tracebacks and refusals show the lines."""
    if filename.startswith("<") and filename not in linecache.cache:
        linecache.cache[filename] = len(text), None, text.splitlines(True), filename


def _name_for(filename: str, text: str) -> str:
    """All cells under %%time share one name."""
    return f"{filename.rstrip('>')} {zlib.crc32(text.encode(errors='replace')):08x}>"


def _given_to_magics(cell: str, transform: Callable[[str], str]) -> Iterator[str]:
    tree = _parsed(cell) if any(name in cell for name in _MAGICS) else None
    for node in ast.walk(tree) if tree else ():
        match node:
            case ast.Call(ast.Attribute(attr=name), [_, ast.Constant(str(line)), *body]) if (
                name in _MAGICS
            ):
                texts = [ast.literal_eval(each) for each in body if isinstance(each, ast.Constant)]
                for text in map(transform, [*texts, _without_options(line)]):
                    yield text
                    yield from _given_to_magics(text, transform)


def _without_options(line: str) -> str:
    while line and not _parsed(line):
        line = line.partition(" ")[2].lstrip()
    return line


def _parsed(text: str) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError):
        return ast.parse(text)
    return None
