"""A program's text and its picture are fit to be read."""

from xml.etree import ElementTree

import numpy as np

import eddy
from eddy import _core
from paths import TESTS
from programs import import_file


def rows_of(program):
    rows = {}
    for text in ElementTree.fromstring(program._repr_svg_()).findall("{*}text"):
        rows.setdefault(text.get("y"), []).append(text.text.strip())
    return list(rows.values())


def doubled(x):
    return x * 2


def settle(x, limit):
    while x[1:].sum() < limit:
        x = doubled(doubled(x))[::-1]
        if x[0] < 0:
            break
        if x[0] > 5:
            x = x - 1
        else:
            x = np.sort(x)
    return {"x": x}


def test_text_has_no_escapes_and_no_huge_numbers():
    program = eddy.jit(settle, engine="vm").program(np.ones(3), 9.0)
    exact = program.module.text()
    for text in (str(program), exact):
        assert "92233720368547758" not in text and '\\"' not in text
        assert "int_max" in text
    assert "interface" not in str(program) and str(TESTS) not in str(program)
    again = eddy.Program(_core.parse(exact), "vm")
    assert again.module.text() == exact
    assert again(np.ones(3), 9.0)["x"].tolist() == [15, 15, 15]


def test_older_text_still_loads():
    older = r"""program(%go: bool) {
      interface "{\"a\":\"#\"}"
      while 9223372036854775807, %go do (%i: int) { yield false }
      return -9223372036854775808, i64(9223372036854775807)
    }"""
    text = _core.parse(older).text()
    assert 'interface {"a":"#"}\n  while %go do' in text
    assert "return int_min, i64(int_max)" in text
    assert _core.parse(text).text() == text


def test_a_picture_shows_each_line_once_without_bookkeeping():
    rows = rows_of(eddy.jit(settle).program(np.ones(3), 9.0))
    assert [[row[0].partition("  ")[2] or row[0], *row[1:]] for row in rows[3:]] == [
        ["while x[1:].sum() < limit:", "sum"],
        ["return x * 2", "multiply -> f64[?]"],
        ["x = doubled(doubled(x))[::-1]"],
        ["if x[0] < 0: break"],
        ["if x[0] > 5:"],
        ["x = x - 1", "subtract -> f64[?]"],
        ["else"],
        ["x = np.sort(x)", "sort -> f64[?]"],
        ["return -> f64[?]"],
    ]


def test_long_runs_are_folded(tmp_path):
    path = tmp_path / "long.py"
    path.write_text("def f(x):\n" + "    x = x @ x\n" * 300 + "    return x\n")
    program = eddy.jit(import_file(path).f).program(np.ones((2, 2)))
    nameless = eddy.Program(_core.parse(program.module.text().replace("long.py", "gone.py")))
    for rows in map(rows_of, (program, nameless)):
        assert len(rows) < 70
        assert sum("more lines: matmul (24" in row[0] for row in rows) == 1
