"""`eddy run` and `eddy show` run and describe a saved program."""

import io
import os
import re
import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from command import (
    EDDY,
    SAVED,
    assert_results,
    attempt,
    complaint,
    output,
    read_results,
)

HALVE = SAVED / "halve.eddy"
SIGNATURE = "(x: float64[?], tol: float64) -> float64[?]"
DTYPES = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.array([8.0, 4.0]))


def identity(folder, *types):
    names = [f"%{i}" for i in range(len(types))]
    parameters = ", ".join(f"{name}: {kind}" for name, kind in zip(names, types, strict=True))
    path = folder / "identity.ir"
    path.write_text(f"program({parameters}) {{ return {', '.join(names)} }}")
    return path


def type_of(array):
    return f"{array.dtype.kind}{8 * array.itemsize}[{', '.join('?' * array.ndim)}]"


def test_help_and_version():
    assert "eddy build F.eddy -o DIR" in output(EDDY, "--help")
    assert re.fullmatch(r"eddy \d+\.\d+\.\d+\n", output(EDDY, "--version"))


@pytest.mark.parametrize(
    "words",
    [[], ["walk"], ["run"], ["show", HALVE, "--cc"], ["show", HALVE, "x"], ["build", HALVE]],
)
def test_misuse(words):
    assert "usage: eddy run" in complaint(EDDY, *words, code=2)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_reads_what_numpy_writes(tmp_path, version, byte_order, order):
    rng = np.random.default_rng(0)
    arrays = [
        rng.integers(-(2**40), 2**40, shape).astype(byte_order + dtype, order=order)
        for dtype in DTYPES
        for shape in [(), (0,), (5,), (2, 0, 3), (2, 3, 4)]
    ]
    for i, array in enumerate(arrays):
        with open(f"{i}.npy", "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
    program = identity(tmp_path, *map(type_of, arrays))
    output(EDDY, "run", program, *(f"{i}.npy" for i in range(len(arrays))), "--out", "a/b")
    wanted = [array.astype(array.dtype.newbyteorder("=")) for array in arrays]
    assert_results(read_results(tmp_path / "a/b"), wanted, 0)


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"1,2,3\n", "not a .npy file"),
        (npy_bytes(np.ones(2))[:-1], "cut short"),
        (npy_bytes(np.ones(2))[:40], "cut short"),
        (npy_bytes(np.ones(2)).replace(b"NUMPY\1", b"NUMPY\4"), "format is not"),
        (npy_bytes(np.ones(2)).replace(b"(2,)", b"(-2)"), "malformed"),
        (npy_bytes(np.ones(2, "U1")), "its dtype is not"),
        (npy_bytes(np.array([None])), "its dtype is not"),
        (npy_bytes(np.ones(2, "f8,f8")), "its dtype is not"),
        (npy_bytes(np.ones((1,) * 17)), "more axes"),
        (npy_bytes(np.ones(2, np.float32)), "must be float64 of rank 1, but is float32 of rank 1"),
        (npy_bytes(np.ones((2, 2))), "but is float64 of rank 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_array(tmp_path, contents, cause):
    (tmp_path / "x.npy").write_bytes(contents)
    message = complaint(EDDY, "run", HALVE, "x.npy", 1)
    assert cause in message
    assert SIGNATURE in message


@pytest.mark.parametrize("words", [[], ["x.npy"], ["x.npy", 1, 1], [1, 1]])
def test_wrong_arguments(words):
    assert SIGNATURE in complaint(EDDY, "run", HALVE, *words)


def test_numbers(tmp_path):
    program = identity(tmp_path, "int", "u64", "i8", "f32", "float", "float", "bool", "f64[]")
    words = ["-3", str(2**64 - 1), "-128", "0.1", "-inf", "1e+300", "True", "2.0"]
    assert output(EDDY, "run", program, *words).split() == words


@pytest.mark.parametrize(
    ("kind", "word"), [("i8", "128"), ("u8", "-1"), ("int", "1.5"), ("int", 2**63), ("bool", "2")]
)
def test_number_that_does_not_fit(tmp_path, kind, word):
    assert f"which {word} is not" in complaint(EDDY, "run", identity(tmp_path, kind), word)


def test_prints_results(tmp_path):
    assert output(EDDY, "run", HALVE, "x.npy", 1) == "[6.0, 3.0, 1.5]\n"
    np.save("x.npy", np.int16([5, 6]))
    printed = output(EDDY, "run", SAVED / "lists.eddy", "x.npy")
    assert printed == "1 odd\n[[[5]], [[5, 6]]]\n6\n[5]\n[5]\n"
    np.save("x.npy", np.arange(2000))
    printed = output(EDDY, "run", identity(tmp_path, "i64[?]"), "x.npy")
    assert printed == "[0, 1, 2, ..., 1997, 1998, 1999]\n"


def test_shorter_list_does_not_mix_with_an_earlier_one():
    np.save("long.npy", np.int16([1, 2, 3, 4]))
    np.save("short.npy", np.int16([1, 2]))
    output(EDDY, "run", SAVED / "lists.eddy", "long.npy", "--out", "out")
    done = attempt(EDDY, "run", SAVED / "lists.eddy", "short.npy", "--out", "out")
    assert done.returncode == 1
    assert "left from a longer list" in done.stderr


def test_failure_names_the_line():
    np.save("x.npy", np.int16([5]))
    message = complaint(EDDY, "run", SAVED / "lists.eddy", "x.npy")
    assert message == 'eddy: my "lists".py:3: ValueError: 1 is too few\n'


def test_bad_program_files(tmp_path):
    assert "cannot read none.eddy" in complaint(EDDY, "show", "none.eddy")
    assert "FormatError: x.npy: not an eddy file" in complaint(EDDY, "show", "x.npy")
    (tmp_path / "cut.eddy").write_bytes(HALVE.read_bytes()[:-1])
    assert "FormatError: cut.eddy: the file is cut short" in complaint(EDDY, "run", "cut.eddy")
    (tmp_path / "bad.ir").write_text("program() {\n  jump\n}")
    assert "FormatError: bad.ir: IR line 2: expected" in complaint(EDDY, "show", "bad.ir")


def test_shown_text_is_a_program(tmp_path):
    text = output(EDDY, "show", SAVED / "tracker.eddy", "--exact")
    (tmp_path / "tracker.ir").write_text(text)
    assert output(EDDY, "show", "tracker.ir", "--exact") == text
    assert output(EDDY, "run", "tracker.ir", "x.npy") == "[4.0, -8.0]\n1\n2\n"


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_text_as_other_systems_save_it(tmp_path, line_end):
    text = (SAVED / "tracker.ir").read_text()
    (tmp_path / "A.IR").write_text(text, encoding="utf-8-sig", newline=line_end)
    assert output(EDDY, "show", "A.IR") == output(EDDY, "show", SAVED / "tracker.eddy")


MARKUP = "</font></text><b x='1'>&amp;\"];n9 [\\N"


def shown_text(svg):
    root = ElementTree.fromstring(svg)
    return "\n".join("".join(text.itertext()) for text in root.findall(".//{*}text"))


def test_pictures_show_functions_and_handlers():
    lines = shown_text(output(EDDY, "show", SAVED / "calls.eddy", "--svg")).splitlines()
    assert [line for line in lines if line in ("default", "handler")] == [
        *("default", "handler", "default")
    ]
    assert any(re.search(r"do \(%\d+: int, %\d+: int\)", line) for line in lines)

    graph = output(EDDY, "show", SAVED / "calls.eddy", "--dot")
    labels = re.findall(r'-> n\d+ \[label="([^"]+)"', graph)
    assert sorted(labels) == [" if it fails", " no", " no", " yes", " yes"]
    (function,) = re.findall(r"n(\d+) [^;]*= function", graph)
    assert f"-> n{function} " not in graph


@pytest.mark.parametrize("form", ["--svg", "--dot"])
def test_text_stays_text_in_pictures(tmp_path, form):
    if form == "--dot" and not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    (tmp_path / "a.py").write_bytes(f"x = 1\nif c: {MARKUP}".encode() + b"\x01\xff\xef\xbf\xbf")
    quoted = '"' + "".join(f"\\x{ord(c):02x}" for c in MARKUP) + '"'
    (tmp_path / "a.ir").write_text(
        f"""program(%c {quoted}: bool) {{
          switch %c {{ @ a.py:2
            print {quoted} @ {quoted}:1
          }} default {{}}
        }}"""
    )

    def shown():
        picture = output(EDDY, "show", "a.ir", form)
        return shown_text(output("dot", "-Tsvg", input=picture) if form == "--dot" else picture)

    assert f"if c: {MARKUP}" in shown()
    (tmp_path / "a.py").unlink()
    assert shown().count("""<b x='1'>&amp;\\"];n9 [\\\\N""") == 3


# ---- Arguments ----


def test_typed_arrays(tmp_path):
    assert output(EDDY, "run", HALVE, "[8, 4]", 1) == "[6.0, 3.0, 1.5]\n"
    assert output(EDDY, "run", HALVE, "tol=3", "[8,4,]") == "[6.0, 3.0]\n"
    program = identity(tmp_path, "i8[?, ?]", "b8[?]", "c64[?]", "f32[?, ?]", "list<int>")
    words = ["[[1, -2], [3, 4]]", "[True, False]", "[1.0-2.0j]", "[]", "[7]"]
    assert output(EDDY, "run", program, *words).splitlines() == words


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["[1,2", 1], "must be written as"),
        (["[1 2]", 1], "must be written as"),
        (["[1,2]]", 1], "must be written as"),
        (["[[1],[2,3]]", 1], "rows of one length"),
        (["[[1],2]", 1], "rows of one length"),
        (["[" * 40 + "]" * 40, 1], "must be written as"),
        (["[1,two]", 1], "argument x must be float64, which two is not"),
        (["[[1]]", 1], "but is float64 of rank 2"),
        (["x.npy", "small"], "argument tol is no number or array"),
        (["x.npy", "tol=1", "tol=2"], "given twice"),
        (["x.npy", 1, "--fast"], "unexpected option"),
        (["none.npz", 1], "cannot read none.npz"),
        (["other.npz", 1], "none of its arrays is named as an argument"),
        (["other.npz:c", 1], "no array named c"),
        (["x=other.npz", 1], "choose one"),
    ],
)
def test_a_bad_argument_gets_the_signature(words, cause):
    np.savez("other.npz", a=np.ones(2), b=np.ones(2))
    message = complaint(EDDY, "run", HALVE, *words)
    assert cause in message
    assert message.count(SIGNATURE) == 1


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(save):
    x = np.array([8.0, 4.0])
    save("named.npz", tol=1.0, unused=np.zeros(3), x=x)
    save("ordered.npz", x, 1.0)
    save("single.npz", data=x)
    for words in (["named.npz"], ["ordered.npz"], ["single.npz", 1], ["named.npz:x", 1]):
        assert output(EDDY, "run", HALVE, *words) == "[6.0, 3.0, 1.5]\n"
    assert output(EDDY, "run", HALVE, "named.npz", "tol=3") == "[6.0, 3.0]\n"


def test_inflates_every_kind_of_block(tmp_path):
    rng = np.random.default_rng(0)
    arrays = [
        rng.integers(0, 256, 100_000, np.uint8),
        np.zeros(100_000, np.uint8),
        np.tile(rng.geometric(0.1, 30_000).astype(np.uint8), 3),
        np.arange(5, dtype=np.uint8),
    ]
    np.savez_compressed("all.npz", *arrays)
    output(EDDY, "run", identity(tmp_path, *map(type_of, arrays)), "all.npz", "--out", "out")
    assert_results(read_results(tmp_path / "out"), arrays)


def test_a_damaged_archive_is_refused(tmp_path):
    np.savez_compressed("good.npz", x=np.arange(50.0))
    good = (tmp_path / "good.npz").read_bytes()
    changed = [good[:at] + bytes([good[at] ^ 0x55]) + good[at + 1 :] for at in range(60, 200, 20)]
    for contents in (b"", b"text", good[:-1], good[:100], *changed):
        (tmp_path / "bad.npz").write_bytes(contents)
        assert "FormatError: bad.npz: it" in complaint(EDDY, "run", HALVE, "bad.npz", 1)


def test_changed_arguments_are_put_out(tmp_path):
    (tmp_path / "fill.ir").write_text(
        """program(%grid: f64[?, ?], %kept: f64[?], %rows: list<f64[?]>, %grows: list<f64[?]>) {
          %row = pick[0] %grid, 0
          store %row, %kept
          %item = list_get %rows, 0
          store %item, %kept
          list_append %grows, %kept
          return 7
        }"""
    )
    np.save("grid.npy", np.asfortranarray([[1.0, 2.0], [3.0, 4.0]]))
    words = EDDY, "run", "fill.ir", "grid.npy", "x.npy", "[[0,0]]", "[[1]]"
    assert output(*words) == "7\ngrid = [[8.0, 4.0], [3.0, 4.0]]\nrows = [[8.0, 4.0]]\n"
    output(*words, "--out", "out")
    assert sorted(os.listdir("out/arguments")) == ["grid.npy", "rows.npy"]
    assert np.load("out/arguments/grid.npy").tolist() == [[8, 4], [3, 4]]
    assert np.load("grid.npy").tolist() == [[1, 2], [3, 4]]


def test_python_runs_the_command():
    assert output(sys.executable, "-m", "eddy", "run", HALVE, "[8,4]", 1) == "[6.0, 3.0, 1.5]\n"
