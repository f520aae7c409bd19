"""Text that holds run-time values: f-strings, and the messages of exceptions."""

from __future__ import annotations

import dataclasses
import functools
import operator
import string
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from eddy._core import Builder
from eddy.base.reports import fill_in
from eddy.staging.core import lists, objects, promotion
from eddy.staging.core.control import constant, distribute, each
from eddy.staging.core.iteration import list_of
from eddy.staging.core.pytrees import is_plain_instance, state_of
from eddy.staging.core.stage import current, python, refuse
from eddy.staging.core.standins import (
    FLOAT,
    Array,
    Choice,
    Composite,
    List,
    StandIn,
    Tensor,
    by_own_method,
    class_of,
    emit,
    is_complex,
    is_static,
    leaves,
    operand,
    type_of,
)
from eddy.staging.core.types import Keys, Real, Staged
from eddy.staging.model.attributes import get_attribute, special_method
from eddy.staging.model.calls import call
from eddy.staging.model.flags import Flags
from eddy.staging.model.protocols import class_name, refuse_foreign

_MOST_CHOICES = 6  # in one message, which is staged for each combination


def escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


class Text(Composite):
    """A template for str.format, and for each field a tensor, a List or a choice of numbers."""

    python_type = str

    def __init__(self, template: str, values: Sequence[Staged] = ()) -> None:
        self.template, self.values = template, tuple(values)

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        return self.template, self.values

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        return cls(key, parts)

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        return fill_in(key, *parts)

    def __add__(self, other: Staged) -> Staged:
        return concatenated([self, other]) if isinstance(other, (str, Text)) else NotImplemented

    def __radd__(self, other: Staged) -> Staged:
        return concatenated([other, self]) if isinstance(other, str) else NotImplemented

    def __getitem__(self, index: Staged) -> Staged:
        bounds = (index.start, index.stop, index.step) if isinstance(index, slice) else None
        known = slice(*map(constant, bounds)) if bounds else constant(index, "an index into text")
        return python(operator.getitem, constant(self, "taking a part of text"), known)

    def __eq__(self, other: object) -> Staged:
        if class_of(other) is not str:
            return NotImplemented
        return constant(self, "comparing text") == constant(other, "comparing text")

    def __contains__(self, part: Staged) -> Staged:
        known = (constant(text, "searching text") for text in (self, part))
        return python(operator.contains, *known)


def concatenated(pieces: Sequence[Staged]) -> Staged:
    """Join strs and Texts."""

    def join(*known: Staged) -> Staged:
        if all(isinstance(piece, str) for piece in known):
            return "".join(known)
        texts = [Text(escaped(piece)) if isinstance(piece, str) else piece for piece in known]
        values = [value for text in texts for value in text.values]
        return Text("".join(text.template for text in texts), values)

    return distribute(join, *pieces)


def formatted(value: Staged, conversion: str | None = None, spec: Staged = "") -> Staged:
    """Stage f"{value!conversion:spec}": a str, a Text, or a choice of those."""
    spec = constant(spec, "a format")
    shown = by_own_method(value, *(("__str__",) if conversion else ("__format__", spec)))
    if shown is not value:
        return shown
    if isinstance(value, Choice) and not _is_one_field(value, conversion, spec):
        return distribute(lambda one: formatted(one, conversion, spec), value)
    if isinstance(value, Text) and conversion in (None, "s") and not spec:
        return value
    if isinstance(value, Text) and conversion in (None, "s") and value.template in ("{!s}", "{!r}"):
        return formatted(value.values[0], value.template[2], spec)
    if isinstance(value, Flags) and conversion in (None, "s"):
        return formatted(value.value, conversion, spec)
    if isinstance(value, Choice):
        value = _fewest_types(value, conversion, spec)
    if isinstance(value, (Tensor, Choice)) or (isinstance(value, List) and lists.item_type(value)):
        if "{" in spec or "}" in spec:
            refuse("a format fills with a brace", "use another character")
        if spec and not isinstance(value, Choice):  # Python raises even if it is never shown
            python(format, "" if conversion else specimen(value), spec)
        return Text(_field(conversion, spec), [_snapshot(value)])
    if isinstance(value, BaseException) and not _shows_itself(value, conversion):
        return formatted(_exception_text(value, conversion), None, spec)
    is_users = (is_plain_instance(value) or isinstance(value, BaseException)) and not isinstance(
        value, StandIn
    )
    if is_users or (isinstance(value, tuple) and _shows_itself(value, conversion)):
        return _object_text(value, conversion, spec)
    if is_static(value) and not any(map(is_plain_instance, leaves(value))):
        convert = {None: lambda same: same, "s": str, "r": repr, "a": ascii}[conversion]
        return python(format, convert(value), spec)
    if spec or not (isinstance(value, tuple) or type(value) in (list, dict)):
        refuse("eddy cannot format this value at run time", "format its numbers one by one")
    return _container_text(value)


def _is_one_field(choice: Choice, conversion: str | None, spec: str) -> bool:
    """Tell whether each alternative is a number that the format takes."""
    if not choice.is_number() or not all(map(type_of, choice.possible().values())):
        return False
    try:
        for one in choice.possible().values():
            format("" if conversion else class_of(one)(), spec)
    except (TypeError, ValueError):
        return False
    return True


def _fewest_types(choice: Choice, conversion: str | None, spec: str) -> Staged:
    """Return one number in place of a choice, if that reads the same."""
    if (
        not conversion
        and spec.endswith(tuple("eEfFgG%"))
        and not any(map(is_complex, choice.possible().values()))
    ):
        return promotion.converted(choice, FLOAT)
    return choice if conversion in ("r", "a") or spec else promotion.as_numpys(choice)


def _shows_itself(value: Staged, conversion: str | None) -> bool:
    names = ("__format__", "__str__", "__repr__")[{None: 0, "s": 1}.get(conversion, 2) :]
    return any(special_method(value, name) for name in names)


def specimen(value: Tensor | List) -> Staged:
    """Return a real value of a stand-in's class, for what does not depend on its contents."""
    if isinstance(value, Array):
        return np.zeros((1,) * value.ndim, value.dtype)
    return value.python_type()


def _snapshot(value: Staged) -> Staged:
    """Text shows a value as it was when the text was made."""
    if isinstance(value, List):
        return list_of(value)
    return emit("copy", value) if isinstance(value, Array) else value


def _exception_text(error: BaseException, conversion: str | None) -> Staged:
    if is_static(tuple(state_of(error).values())):
        return {None: str, "s": str, "r": repr, "a": ascii}[conversion](error)
    if conversion in ("r", "a"):
        quoted = (["'", a, "'"] if isinstance(a, Text) else [formatted(a, "r")] for a in error.args)
        inner = [piece for pieces in quoted for piece in (", ", *pieces)][1:]
        return concatenated([f"{type(error).__name__}(", *inner, ")"])
    if len(error.args) != 1:
        return formatted(error.args) if error.args else ""
    is_key = isinstance(error, KeyError) and not isinstance(error.args[0], Text)
    return formatted(error.args[0], "r" if is_key else "s")


def _container_text(value: Staged) -> Staged:
    objects.touch(value)
    if isinstance(value, dict):
        opening, labels, closing = "{", [f"{key!r}: " for key in value], "}"
    elif hasattr(value, "_fields"):
        opening, labels, closing = f"{type(value).__name__}(", [f"{f}=" for f in value._fields], ")"
    else:
        opening, closing = "[]" if isinstance(value, list) else ("(", ",)"[len(value) != 1 :])
        labels = [""] * len(value)
    pieces: list[Staged] = [opening]
    for label, item in zip(
        labels, value.values() if isinstance(value, dict) else value, strict=True
    ):
        pieces += [", " if len(pieces) > 1 else "", label, formatted(item, "r")]
    return concatenated([*pieces, closing])


def _field(conversion: str | None, spec: str | None) -> str:
    return f"{{{'!' + conversion if conversion else ''}{':' + spec if spec else ''}}}"


def _fields(text: Text) -> Iterator[Text]:
    """Split a text into parts that have at most one value each."""
    values = iter(text.values)
    for literal, name, spec, conversion in string.Formatter().parse(text.template):
        if name is None:
            yield Text(escaped(literal))
        else:
            yield Text(escaped(literal) + _field(conversion, spec), [next(values)])


def emit_text(
    op: str, before: Sequence[Staged], prefix: str, text: Staged, where: Staged = None
) -> None:
    """Stage a `print` or a `check` that shows a str, a Text, or a choice of those."""

    def build(known: Staged) -> None:
        known = Text(escaped(known)) if isinstance(known, str) else known
        choices = sum(isinstance(value, Choice) for value in known.values)
        if op != "print" and choices > _MOST_CHOICES:
            refuse("this message shows too many numbers whose types depend on the path", "use :g")
        for part in _fields(known) if op == "print" and choices > 1 else [known]:
            distribute(functools.partial(build_with, part.template), *part.values)

    def build_with(template: str, *values: Staged) -> None:
        stage = current()
        refs = [value.columns[0] if isinstance(value, List) else operand(value) for value in values]

        def apply(builder: Builder) -> None:
            if where:
                builder.locate(*where)
            builder.apply(op, [*before, *refs], (), prefix + template)

        stage.build(apply)

    distribute(build, text)


def _given_text(value: Staged) -> Staged:
    if not issubclass(class_of(value), str):
        raise TypeError(f"a method that gives text returned {class_name(value)}")
    return value


def _object_text(value: Staged, conversion: str | None, spec: str) -> Staged:
    """Stage the formatting of an instance."""
    if conversion is None and (method := special_method(value, "__format__")):
        return each(call(method, spec), _given_text)
    if conversion is None and spec:
        refuse_foreign(value)
        raise TypeError(f"unsupported format string passed to {class_name(value)}.__format__")
    for name in ("__str__", "__repr__")[conversion in ("r", "a") :]:
        if method := special_method(value, name):
            text = each(call(method), _given_text)
            if conversion == "a" and isinstance(text, str):
                text = text.encode("ascii", "backslashreplace").decode()
            return formatted(text, None, spec)
    if not getattr(getattr(value, "__dataclass_params__", None), "repr", False) or spec:
        refuse(f"eddy cannot show a {class_name(value)}", "give its class a __repr__")
    pieces = [f"{type(value).__qualname__}("]
    for field in dataclasses.fields(value):
        if field.repr:
            pieces += [", " * (len(pieces) > 1), f"{field.name}="]
            pieces.append(formatted(get_attribute(value, field.name), "r"))
    return concatenated([*pieces, ")"])
