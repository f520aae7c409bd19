"""The source keeps to the layers that docs/architecture.md lists, in C and in Python."""

import ast
import re

from paths import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text()
PACKAGE = ROOT / "python" / "eddy"
ERRORS = PACKAGE / "errors.py"  # below every layer
SPELLINGS = ("numpy", "onnx", "paddle")
# Of what needs the onnx package, and of Paddle, which `import eddy` must not wait for.
OPTIONAL_IMPORTS = {PACKAGE / "onnx" / "__init__.py", PACKAGE / "_from_paddle.py"}


def layers(prefix):
    """Return each folder of a table, in order, with those that it may use."""
    rows = re.findall(rf"^\| `{prefix}/([\w/]+)` \|.*\|(.*)\|$", PAGE, re.MULTILINE)
    allowed = {folder: set(re.findall(r"[\w/]+", names)) for folder, names in rows}
    order = list(allowed)
    for folder, names in allowed.items():
        assert all(order.index(name) < order.index(folder) for name in names), folder
    return allowed


def test_includes_point_one_way():
    allowed = layers("src")
    assert set(allowed) == {folder.name for folder in (ROOT / "src").iterdir()}
    for folder, may_use in allowed.items():
        for path in (ROOT / "src" / folder).iterdir():
            used = set(re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE))
            assert used <= may_use | {folder}, path


def file_of(module):
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (path / "__init__.py", path.with_suffix(".py")) if p.exists()), None)


def imports(tree):
    """Yield the file of each of eddy's modules that is imported, for types alone too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (file_of(n.name) for n in node.names if n.name.split(".")[0] == "eddy")
        elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "eddy":
            for name in (each.name for each in node.names if each.name != "_core"):
                if found := file_of(f"{node.module}.{name}") or file_of(node.module):
                    yield found


def folder_of(path):
    return path.parent.relative_to(PACKAGE).as_posix()


def test_imports_point_one_way():
    allowed = layers("python/eddy")
    paths = [path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE]
    assert set(allowed) == set(map(folder_of, paths))
    for path in paths:
        own = folder_of(path)
        for used in imports(ast.parse(path.read_text())):
            assert used == ERRORS or folder_of(used) in allowed[own] | {own}, (path, used)


def test_spellings_use_staging_through_one_module():
    for path in (path for name in SPELLINGS for path in (PACKAGE / name).rglob("*.py")):
        used = {each for each in imports(ast.parse(path.read_text())) if "staging" in each.parts}
        assert used <= {PACKAGE / "staging" / "__init__.py"}, path


def test_no_function_imports_a_part_of_eddy():
    for path in set(PACKAGE.rglob("*.py")) - OPTIONAL_IMPORTS:
        for node in ast.walk(ast.parse(path.read_text())):
            assert not (isinstance(node, ast.FunctionDef) and list(imports(node))), path


def decides_by(node):
    """Return the expressions by which a node chooses, looks up or names an op."""
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.Subscript(ctx=ast.Load()):
            return [node.slice]
        case ast.Match():
            return [node.subject]
        case ast.Call(func=ast.Name("emit") | ast.Attribute(attr="get"), args=[first, *_]):
            return [first]
    return []


def test_spellings_do_not_dispatch_on_a_display_name():
    for path in (path for name in SPELLINGS for path in (PACKAGE / name).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            for key in map(ast.unparse, decides_by(node)):
                assert not re.search(r"\.__(qual)?name__|\bname_of\(", key), (path, key)
