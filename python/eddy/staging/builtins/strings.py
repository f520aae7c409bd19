"""`print`, and text. Run-time values can be shown in text, which then cannot be looked into."""

from __future__ import annotations

import re
import string
import sys
from collections.abc import Callable

from eddy.staging.builtins.tables import Dict
from eddy.staging.core import lists
from eddy.staging.core.control import branch, constant, distribute, each
from eddy.staging.core.iteration import as_index, for_each, spread
from eddy.staging.core.pytrees import is_plain_instance
from eddy.staging.core.stage import python, refuse
from eddy.staging.core.standins import Choice, List, class_of, is_static
from eddy.staging.core.types import Staged
from eddy.staging.model import operations
from eddy.staging.model.calls import call, implements
from eddy.staging.model.protocols import defines
from eddy.staging.model.text import Text, concatenated, emit_text, formatted

_PERCENT_FIELD = re.compile(r"%(?:\(([^)]*)\))?([-+ #0]*)(\d*)(\.\d*)?[hlL]?(.?)", re.DOTALL)


@implements(print, takes_choices=True)
def _print(
    *values: Staged,
    sep: Staged = None,
    end: Staged = None,
    file: Staged = None,
    flush: Staged = False,
) -> None:
    del flush  # a program's output is written as it is made
    if file is not None and file is not sys.stdout:
        refuse("eddy prints only to standard output", "leave out `file`")
    line: list[Staged] = []
    for at, value in enumerate(values):
        line += [" " if sep is None else sep] * (at > 0)
        if isinstance(value, Choice) or _needs_loop(value):
            _write(concatenated(line))
            line.clear()
            _write_value(value, "s")
        else:
            line.append(formatted(value, "s"))
    _write(concatenated([*line, "\n" if end is None else end]))


def _write(text: Staged) -> None:
    if not isinstance(text, str) or text:
        emit_text("print", [], "", text)


def _needs_loop(value: Staged) -> bool:
    """Tell whether no one template can show a value."""
    return (
        isinstance(value, List)
        and not lists.item_type(value)
        or (isinstance(value, Dict) and value.python_type is dict)
    )


def _write_value(value: Staged, conversion: str) -> None:
    if isinstance(value, Choice):
        each(value, lambda one: _write_value(one, conversion))
        return
    if not _needs_loop(value):
        _write(formatted(value, conversion))
        return
    is_dict = isinstance(value, Dict)

    def write_item(numbered: Staged) -> None:
        at, item = numbered
        branch(at, lambda: _write(", "), lambda: None)
        _write_value(item, "r")
        if is_dict:
            _write(": ")
            _write_value(operations.getitem(value, item), "r")

    _write("{" if is_dict else "[")
    for_each(call(enumerate, value), write_item)
    _write("}" if is_dict else "]")


@implements(str, folds=True, takes_choices=True)
def _str(object: Staged = "") -> Staged:
    return formatted(object, "s")


@implements(repr, takes_choices=True)
def _repr(value: Staged, /) -> Staged:
    return formatted(value, "r")


@implements(ascii, takes_choices=True)
def _ascii(value: Staged, /) -> Staged:
    return formatted(value, "a")


@implements(format, takes_choices=True)
def _format(value: Staged, spec: Staged = "", /) -> Staged:
    return formatted(value, None, spec)


def _register_base(function: Callable[[int], str], spec: str) -> None:
    implements(function, folds=True)(lambda number, /: formatted(as_index(number), None, spec))


for _function, _spec in ((bin, "#b"), (oct, "#o"), (hex, "#x")):
    _register_base(_function, _spec)


@implements(str.join, takes_choices=True)
def _join(separator: Staged, iterable: Staged, /) -> Staged:
    pieces = spread(iterable, "joining text")
    for piece in pieces:
        if not isinstance(piece, Choice) and not issubclass(class_of(piece), str):
            raise TypeError(f"expected str instance, {class_of(piece).__name__} found")
    return concatenated([part for piece in pieces for part in (separator, piece)][1:])


@implements(str.format, takes_choices=True)
def _format_fields(template: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
    automatic = iter(range(len(args) + 1))
    numberings: set[bool] = set()

    def look_up(field: str) -> Staged:
        first, *steps = re.split(r"(?=[.\[])", field)
        if first.isdigit() or not first:
            numberings.add(first.isdigit())
            if len(numberings) > 1:
                raise ValueError("cannot switch between automatic and manual field numbering")
            value = python(args.__getitem__, int(first) if first else next(automatic))
        else:
            value = python(kwargs.__getitem__, first)
        for step in steps:
            if step[0] == ".":
                value = operations.getattr(value, step[1:])
            else:
                key = step[1:-1]
                value = operations.getitem(value, int(key) if key.isdigit() else key)
        return value

    def fill(text: str) -> Staged:
        pieces = []
        for literal, field, spec, conversion in python(list, string.Formatter().parse(text)):
            pieces.append(literal)
            if field is not None:
                pieces.append(formatted(look_up(field), conversion, fill(spec)))
        return concatenated(pieces)

    return distribute(lambda known: fill(constant(known, "a template")), template)


def percent_format(template: str, values: Staged) -> Staged:
    """Stage `template % values`."""
    left = list(values) if isinstance(values, tuple) else [values]
    pieces, end = [], 0
    for field in _PERCENT_FIELD.finditer(template):
        pieces.append(template[end : field.start()])
        end = field.end()
        if field[0] == "%%":
            pieces.append("%")
        elif field[1] is not None:
            left.clear()
            pieces.append(_percent_field(field, operations.getitem(values, field[1])))
        elif left:
            pieces.append(_percent_field(field, left.pop(0)))
        else:
            raise TypeError("not enough arguments for format string")
    if left and (isinstance(values, (tuple, str, Text)) or not defines(values, "__getitem__")):
        raise TypeError("not all arguments converted during string formatting")
    return concatenated([*pieces, template[end:]])


def _percent_field(field: re.Match[str], value: Staged) -> Staged:
    flags, width, precision, kind = field[2], field[3], field[4] or "", field[5]
    precision += "0" * (precision == ".")
    if kind == "*":
        refuse("eddy cannot take a width or a precision from a *", "use an f-string")
    if kind in ("s", "r", "a"):
        value, kind = formatted(value, kind), "s"
    if is_static(value) and not is_plain_instance(value):
        return python(str.__mod__, f"%{flags}{width}{precision}{kind}", (value,))
    align = "<" if "-" in flags else "" if "0" in flags and kind != "s" else ">"
    if kind == "s":
        return formatted(value, None, f"{align if width else ''}{width}{precision}")
    sign = "+" if "+" in flags else " " if " " in flags else ""
    spec = f"{align}{sign}{'#' * ('#' in flags)}{'' if align else '0'}{width}"
    if kind in tuple("eEfFgG"):
        return formatted(call(float, value), None, f"{spec}{precision}{kind}")
    if kind not in tuple("diuoxX") or precision:
        refuse(f"eddy cannot format with {field[0]!r} at run time", "use an f-string")
    number = call(int, value) if kind in "diu" else distribute(as_index, value)
    return formatted(number, None, spec + ("d" if kind in "iu" else kind))


def _register_for_constants(function: Staged, name: str) -> None:
    @implements(function)
    def run(*args: Staged, **kwargs: Staged) -> Staged:
        known = (constant(argument, name) for argument in args)
        result = python(function, *known, **{k: constant(v, name) for k, v in kwargs.items()})
        return lists.new_list(result) if type(result) is list else result


for _name in vars(str):
    if not _name.startswith("_") and _name not in ("join", "format", "format_map", "maketrans"):
        _register_for_constants(getattr(str, _name), f"str.{_name}")
for _function in (chr, ord):  # type: ignore[assignment]
    _register_for_constants(_function, _function.__name__)
