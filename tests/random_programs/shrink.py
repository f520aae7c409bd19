"""Makes a program smaller while something stays true of it."""

import ast

from random_programs.outcomes import compiled_functions

BLOCKS = ("body", "orelse", "finalbody")


def simpler(node):
    """What may stand in a node's place: a list of statements, or an expression."""
    if isinstance(node, ast.stmt):
        yield []
        if not isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            yield from filter(None, (getattr(node, part, None) for part in BLOCKS))
            yield from (handler.body for handler in getattr(node, "handlers", ()))
    elif isinstance(node, ast.Dict):
        for i in range(len(node.keys)):
            yield ast.Dict(
                node.keys[:i] + node.keys[i + 1 :], node.values[:i] + node.values[i + 1 :]
            )
    elif isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        for child in ast.iter_child_nodes(node):
            inner = child.value if isinstance(child, ast.Attribute) else child
            if isinstance(inner, ast.expr) and not isinstance(inner, ast.Slice):
                yield inner


def defines_f(node):
    return getattr(node, "name", "") in ("f", "enclosing")


def places(tree):
    """Each (parent, field, index), outermost first. A lone child has no index."""
    inside = {node for function in compiled_functions(tree) for node in ast.walk(function)}
    for parent in ast.walk(tree):
        for field, value in ast.iter_fields(parent):
            if isinstance(value, list) and (parent in inside or field == "body"):
                indices = (i for i in reversed(range(len(value))) if not defines_f(value[i]))
                yield from ((parent, field, index) for index in indices)
            elif isinstance(value, ast.expr) and parent in inside and field != "func":
                yield parent, field, None


def variants(tree, parent, field, index):
    old = getattr(parent, field)
    for new in simpler(old if index is None else old[index]):
        if index is not None:
            new = old[:index] + (new if isinstance(new, list) else [new]) + old[index + 1 :]
        setattr(parent, field, new or ([ast.Pass()] if field == "body" else []))
        source = ast.unparse(tree) + "\n"
        setattr(parent, field, old)
        yield source


def is_valid(source):
    try:
        compile(source, "<shrunk>", "exec")
    except SyntaxError:
        return False
    return True


def shrink(source, holds):
    """Outside the compiled functions, only whole statements go.

    A variant may never end, so `holds` needs a limit.
    """
    source = ast.unparse(ast.parse(source)) + "\n"
    position, fruitless = 0, 0
    while True:
        tree = ast.parse(source)
        found = list(places(tree))
        if fruitless >= len(found):
            return source
        position %= len(found)
        smaller = (text for text in variants(tree, *found[position]) if len(text) < len(source))
        better = next((text for text in smaller if is_valid(text) and holds(text)), None)
        if better:
            source, fruitless = better, 0
        else:
            position, fruitless = position + 1, fruitless + 1
