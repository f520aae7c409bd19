"""`explain` and `profile`: the compiler's remarks and a run's times, laid out by source line."""

from __future__ import annotations

import collections
import linecache
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from eddy import _core
from eddy.api.listing import Line, Listing, Marks, Note, Section, by_function
from eddy.errors import TranslationError
from eddy.staging.core.stage import Memory
from eddy.staging.driver import Request, StagedFunction, definition_of, stage_function
from eddy.staging.recovery import all_refusals, waiting_refusals

_MOST_NOTES = 8  # under one line
_LEAST_SHARE = 0.001  # of the time; a function with less is left out
_LOOP = re.compile(r"\b(for|while)\b")
_ENGINES = {"native": "as native code", "vm": "on the VM"}
_TONES = {
    **dict.fromkeys(["fused", "vectorised", "threaded", "hoisted", "tiled"], "good"),
    **dict.fromkeys(["allocated", "in order", "not vectorised", "not threaded"], "warning"),
    **dict.fromkeys(["refused", "refused if reached"], "bad"),
}
# The passes see a loop again in the copies that they make of it, so only the first word counts.
_VERDICTS = (
    {"in order", "not threaded", "threaded"},
    {"in order", "not vectorised", "vectorised"},
)


class Remark(NamedTuple):
    filename: str
    lineno: int
    kinds: tuple[str, ...]
    text: str


class Explanation(Listing):
    """What `explain` gives."""

    refusals: list[TranslationError]  # with those that come only if a run reaches their line
    remarks: list[Remark]


class Profile(Listing):
    """What `profile` gives."""

    result: Any
    seconds: float
    lines: dict[Line, float]  # seconds, by filename and line; the longest first


def _sections(marks: Mapping[Line, Marks], first: Line | None = None) -> Iterator[Section]:
    groups = by_function([*([first] if first else []), *marks])
    for function, lines in groups.items():
        if own := {line[1]: marks[line] for line in lines if line in marks}:
            yield Section(function.title, function, own)


# ---- explain ----


def _explanation(
    heading: Sequence[str],
    remarks: Sequence[Remark],
    refusals: Sequence[TranslationError],
    definition: Line,
) -> Explanation:
    marks: dict[Line, Marks] = collections.defaultdict(Marks)
    for filename, lineno, kinds, text in remarks:
        tone = _TONES.get(kinds[0], "plain")
        marks[filename, lineno].notes.append(Note(", ".join(kinds), text, tone))
    for own in marks.values():
        own.notes.sort(key=lambda note: note.label in ("allocated", "reused"))
        if (more := len(own.notes) - _MOST_NOTES) > 1:
            own.notes[_MOST_NOTES:] = [Note(f"{more} more", "see .remarks", "plain")]
    made = Explanation(heading, list(_sections(marks, definition)))
    made.remarks, made.refusals = list(remarks), list(refusals)
    return made


def _of_refusals(kind: str, errors: Iterable[TranslationError], default: Line) -> list[Remark]:
    return [
        Remark(error.filename or default[0], error.lineno or default[1], (kind,), error.message)
        for error in errors
    ]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _name_of(function: Any) -> str:
    return f"{getattr(function, '__name__', type(function).__name__)}()"


def _compilers_remarks(module: _core.Module) -> Iterator[Remark]:
    decided: list[set[Line]] = [set() for _ in _VERDICTS]
    for filename, lineno, kinds, text in module.remarks():
        if filename is None:
            continue
        line = filename, lineno
        topics = [
            lines for lines, words in zip(decided, _VERDICTS, strict=True) if words & {*kinds}
        ]
        is_missed = kinds[0] == "in order" or kinds[0].startswith("not ")
        if is_missed and not _LOOP.search(linecache.getline(filename, lineno)):
            text = f"in a loop within this line, {text}"
        if not (is_missed and all(line in lines for lines in topics)):
            yield Remark(filename, lineno, tuple(kinds), text)
        for lines in topics if is_missed or "trips" in text else ():
            lines.add(line)


def _unrolled_in_staging(memory: Memory) -> Iterator[Remark]:
    for why in memory.unrolled.values():
        cause = why.message.partition("; ")[0]
        text = f"a loop or recursion around this line is written out, since otherwise {cause}"
        yield Remark(why.filename or "", why.lineno or 0, ("unrolled",), text)


def _merged(remarks: Iterable[Remark]) -> list[Remark]:
    return [
        each._replace(text=f"{each.text} ({count} such)")
        if count > 1 and each.kinds == ("allocated",)
        else each
        for each, count in collections.Counter(remarks).items()
    ]


def explain(request: Request, new_memory: Callable[[], Memory], engine: str | None) -> Explanation:
    name, definition = _name_of(request.function), definition_of(request.function)
    try:
        staged = stage_function(request, memory := new_memory())
        if not isinstance(values := staged.match(request.arguments), list):
            raise TranslationError("what it reads changes while it is compiled", *definition)
    except TranslationError as error:
        refusals = all_refusals(request, new_memory, [error])
        heading = [f"{name} cannot be compiled: {_count(len(refusals), 'refusal')}."]
        remarks = _of_refusals("refused", refusals, definition)
        return _explanation(heading, remarks, refusals, definition)

    refusals = all_refusals(request, new_memory, waiting_refusals(staged))
    module = staged.module.inspected(False)
    executable = _core.Executable(module, engine, staged.exceptions)
    executable.compile(*(values[step] for step in staged.inputs))
    heading = [f"{name} runs {_ENGINES[executable.engine or 'vm']}."]
    if executable.engine == "vm":
        heading.append("That calls a kernel for each operation, and runs every loop in order.")
    if refusals:
        heading.append(f"It has {_count(len(refusals), 'line')} that a run must not reach.")
    remarks = [
        *_of_refusals("refused if reached", refusals, definition),
        *_unrolled_in_staging(memory),
        *_compilers_remarks(module),
    ]
    return _explanation(heading, _merged(remarks), refusals, definition)


# ---- profile ----


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.{2 if seconds < 10 * size else 1}f} {unit}"
    return f"{seconds / 1e-6:.1f} us"


def _share_of(section: Section) -> float:
    return sum(each.share for each in section.marks.values())


def profile(
    function: Any, staged: StagedFunction, values: list[Any], engine: str | None
) -> Profile:
    name, definition = _name_of(function), definition_of(function)
    executable = _core.Executable(staged.module.inspected(True), engine, staged.exceptions)
    result = staged.run(executable, values)
    parts, seconds, samples = executable.timing()

    weights: dict[int, collections.Counter[Line]] = collections.defaultdict(collections.Counter)
    for region, filename, lineno, weight in parts:
        weights[region][(filename, lineno) if filename else definition] += weight
    times: dict[Line, float] = collections.defaultdict(float)
    estimated: dict[Line, float] = collections.defaultdict(float)
    for region, spent in enumerate(seconds):
        shares = +weights[region] or collections.Counter([definition])
        for line, weight in shares.items() if spent else ():
            times[line] += spent * weight / shares.total()
            estimated[line] += spent * weight / shares.total() * (len(shares) > 1)

    total = sum(seconds)
    lines = dict(sorted(times.items(), key=lambda pair: -pair[1]))
    marks = {}
    for line, spent in lines.items():
        sign = "~" if estimated[line] > spent / 2 else ""
        marks[line] = Marks(f"{sign}{_duration(spent)} {spent / total:6.1%}", spent / total)
    sections = []
    for section in sorted(_sections(marks), key=_share_of, reverse=True):
        if (share := _share_of(section)) >= _LEAST_SHARE:
            title = f"{section.title}: {_duration(share * total)}, {share:.1%}"
            sections.append(section._replace(title=title))
    how = f", from {_count(samples, 'sample')}" if samples else ""
    heading = [f"{name} took {_duration(total)} {_ENGINES[executable.engine or 'vm']}{how}."]
    if any(each.margin.startswith("~") for each in marks.values()):
        heading.append("Lines with ~ run as one loop, whose time is divided by their operations.")
    made = Profile(heading, sections)
    made.result, made.seconds, made.lines = result, total, lines
    return made
