"""Rewrites the list in docs/paddle-names.md from eddy.paddle. With --check, only compares."""

import sys
import textwrap
from pathlib import Path

import eddy.paddle
from eddy.paddle._names import MODULES

PAGE = Path(__file__).parent.parent / "docs" / "paddle-names.md"
MARK = "<!-- tools/paddle_list.py writes the rest. -->\n"
INTERNAL = {"edge", "element_type", "is_view", "mode", "result_of", "sizes", "will_change"}


def section(title, names):
    listed = ", ".join(f"`{name}`" for name in sorted(names, key=str.swapcase) if name[0] != "_")
    return f"\n## {title}\n\n{textwrap.fill(listed, 100)}\n"


def page():
    top, sections = MODULES[""], {}
    for path, names in MODULES.items():
        if path != "utils.gast":
            own = names.keys() - top.keys() if path == "tensor" else names
            sections.setdefault(frozenset(own), []).append(f"`paddle.{path}`".replace(".`", "`"))
    text = "".join(section(", ".join(titles), names) for names, titles in sections.items())
    text += section("Members of `paddle.Tensor`", set(dir(eddy.paddle.Tensor)) - INTERNAL)
    return PAGE.read_text().partition(MARK)[0] + MARK + text


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page())
    elif PAGE.read_text() != page():
        sys.exit("docs/paddle-names.md is out of date; run tools/paddle_list.py")
