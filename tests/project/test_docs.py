"""The manual's examples run, its links lead somewhere, and the layout is as it says."""

import re
import subprocess
import sys

import pytest

from paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def run_examples(page, folder):
    (folder / "page.py").write_text("\n".join(blocks(page, "python")))
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.stem != "tutorial"],
    ids=lambda page: page.stem,
)
def test_examples(page, tmp_path):
    run_examples(page, tmp_path)


def test_the_tutorial_ends_in_a_binary(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    run_examples(page, tmp_path)
    outputs = [
        subprocess.check_output(commands, shell=True, cwd=tmp_path, text=True)
        for commands in blocks(page, "sh")
    ]
    assert outputs[0].strip()
    assert outputs[1].endswith(outputs[0])


def test_links():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_dumps_of_the_walk_through_are_real(tmp_path):
    page = ROOT / "docs" / "architecture.md"
    run_examples(page, tmp_path)
    stages = "EDDY_DEBUG=staged,optimized,lowered,loops eddy build damp.eddy -o c"
    commands = f'"{sys.executable}" page.py; {stages} 2>&1; eddy show damp.eddy --c'
    printed = subprocess.check_output(commands, shell=True, cwd=tmp_path, text=True)
    _, *dumps = blocks(page, "text")
    assert len(dumps) == 6
    for dump in dumps:
        for excerpt in re.split(r"^ *\.\.\.\n", dump, flags=re.MULTILINE):
            assert excerpt in printed
