"""The line that a frame is at, by binary search.

`f_lineno` reads the code's table from its start, which makes staging a long function quadratic.
"""

from __future__ import annotations

import bisect
from types import CodeType, FrameType

_SHORT_CODE = 2000  # bytes, within which `f_lineno` is quicker


class LineTables:
    def __init__(self) -> None:
        self._tables: dict[int, tuple[CodeType, list[int], list[int | None]]] = {}  # by id

    def line_of(self, frame: FrameType) -> int:
        if frame.f_lasti < _SHORT_CODE:
            return frame.f_lineno
        code = frame.f_code
        if id(code) not in self._tables:
            _, ends, lines = zip(*code.co_lines(), strict=True)
            self._tables[id(code)] = code, list(ends), list(lines)
        _, known_ends, known_lines = self._tables[id(code)]
        return known_lines[bisect.bisect_right(known_ends, frame.f_lasti)] or frame.f_lineno
