"""Annotated source: functions with notes under their lines, as text and as HTML."""

from __future__ import annotations

import ast
import contextlib
import html
import linecache
import os
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Line = tuple[str, int]

_WIDTH = 100
_SHOWN_WHOLE = 40  # lines; of a longer function, only those near a note
_GAP = 0  # the number of a row that stands for lines that are left out
_CELL = "padding:0 .6em;border:none;vertical-align:top"
_INKS = {"good": "#2f9e5b", "bad": "#e0483e", "warning": "#d9822b", "plain": "#808a99"}


class Note(NamedTuple):
    label: str
    text: str
    tone: str  # a key of _INKS


@dataclass
class Marks:
    """What is said of one line."""

    margin: str = ""
    share: float = 0.0  # of the time, drawn as a bar
    notes: list[Note] = field(default_factory=list)


class Function(NamedTuple):
    filename: str
    name: str  # empty for a line that lies in no function that can be found
    first: int
    last: int

    @property
    def title(self) -> str:
        place = f"{_shortened(self.filename)}:{self.first}"
        return f"{self.name}, {place}" if self.name else place


def _shortened(filename: str) -> str:
    with contextlib.suppress(OSError):
        filename = filename.removeprefix(os.getcwd().rstrip(os.sep) + os.sep)
    return filename.rpartition(f"-packages{os.sep}")[2]


def _functions_in(filename: str) -> Iterator[Function]:
    """Yield each function, after those around it."""
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(filename)))):
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                first = min(each.lineno for each in (node, *node.decorator_list))
                yield Function(filename, node.name, first, node.end_lineno or first)


def by_function(lines: Iterable[Line]) -> dict[Function, list[Line]]:
    """Group lines by the innermost function around them, in the order of their first line."""
    known: dict[str, list[Function]] = {}
    groups: dict[Function, list[Line]] = {}
    for filename, number in lines:
        if filename not in known:
            known[filename] = list(_functions_in(filename))
        around = [each for each in known[filename] if each.first <= number <= each.last]
        function = around[-1] if around else Function(filename, "", number, number)
        groups.setdefault(function, []).append((filename, number))
    return groups


class Section(NamedTuple):
    title: str
    function: Function
    marks: Mapping[int, Marks]  # by line

    def rows(self) -> Iterator[tuple[int, str, Marks]]:
        filename, _, first, last = self.function
        numbers: Sequence[int] = range(first, last + 1)
        if len(numbers) > _SHOWN_WHOLE:
            near = {first, first + 1} | {at + step for at in self.marks for step in (-1, 0, 1)}
            numbers = [number for number in numbers if number in near]
        texts = [linecache.getline(filename, number).rstrip().expandtabs() for number in numbers]
        indent = min((len(text) - len(text.lstrip()) for text in texts if text), default=0)
        for before, number, text in zip([first - 1, *numbers], numbers, texts, strict=False):
            if number > before + 1:
                yield _GAP, "...", Marks()
            yield number, text[indent:], self.marks.get(number, Marks())


def _as_text(heading: Sequence[str], sections: Sequence[Section]) -> str:
    lines = [part for line in heading for part in textwrap.wrap(line, _WIDTH)]
    marks = [each for section in sections for each in section.marks.values()]
    margin = max((len(each.margin) + 2 for each in marks if each.margin), default=0)
    digits = max((len(str(section.function.last)) for section in sections), default=0) + 1
    for section in sections:
        lines += ["", section.title]
        for number, source, own in section.rows():
            lines.append(f"{own.margin:>{margin}}{number or '':>{digits + 1}}  {source}".rstrip())
            indent = " " * (margin + digits + 3 + len(source) - len(source.lstrip()))
            for label, text, _ in own.notes:
                lines += textwrap.wrap(
                    f"^ {label}: {text}",
                    max(_WIDTH, len(indent) + _WIDTH // 2),
                    initial_indent=indent,
                    subsequent_indent=indent + "  ",
                    break_on_hyphens=False,
                )
    return "\n".join(lines)


def _cell(content: str, style: str) -> str:
    return f'<td style="{_CELL};{style}">{content}</td>'


def _html_row(number: int, source: str, own: Marks) -> str:
    notes = "<br>".join(
        f'<b style="color:{_INKS[tone]}">{html.escape(label)}</b> {html.escape(text)}'
        for label, text, tone in own.notes
    )
    bar = f"background:linear-gradient(to left,#e0483e55 {own.share:.0%},#0000 0)"
    fixed = "font-family:monospace;white-space:pre;text-align:"
    cells = [
        _cell(html.escape(own.margin), f"{fixed}right;{bar}"),
        _cell(str(number or ""), f"{fixed}right;color:{_INKS['plain']}"),
        _cell(html.escape(source), f"{fixed}left"),
        _cell(notes, "text-align:left"),
    ]
    return f'<tr style="background:none">{"".join(cells)}</tr>'


def _as_html(heading: Sequence[str], sections: Sequence[Section]) -> str:
    """It has no style sheet and no colour of plain text, so it suits light and dark pages."""
    parts = [f"<p>{'<br>'.join(map(html.escape, heading))}</p>"]
    parts.append('<table style="border-collapse:collapse;table-layout:auto;margin-left:0">')
    for section in sections:
        style = f"{_CELL};padding-top:.8em;text-align:left"
        parts.append(f'<tr><th colspan="4" style="{style}">{html.escape(section.title)}</th></tr>')
        parts += (_html_row(*row) for row in section.rows())
    # These classes keep Jupyter from taking $ for the start of a formula.
    return "\n".join(['<div class="tex2jax_ignore mathjax_ignore">', *parts, "</table></div>"])


class Listing(str):
    """Text that shows as itself at a prompt, and as a table in a notebook."""

    _html: str

    def __new__(cls, heading: Sequence[str], sections: Sequence[Section]) -> Any:
        made = super().__new__(cls, _as_text(heading, sections))
        made._html = _as_html(heading, sections)
        return made

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html

    def __reduce__(self) -> Any:
        return str.__new__, (type(self), str(self)), vars(self)
