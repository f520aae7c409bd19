"""Text that holds run-time values: f-strings, and the messages of exceptions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from eddy._core import Builder
from eddy.staging import lists, objects
from eddy.staging.control import constant, distribute
from eddy.staging.nests import is_plain_instance
from eddy.staging.stage import current, python, refuse
from eddy.staging.standins import (
    Choice,
    Composite,
    List,
    Tensor,
    by_own_method,
    is_static,
    leaves,
    operand,
)


def escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


class Text(Composite):
    """A template for str.format, and a tensor or List for each of its fields."""

    python_type = str

    def __init__(self, template: str, values: Sequence[Any] = ()) -> None:
        self.template, self.values = template, tuple(values)

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        return self.template, self.values

    @classmethod
    def from_parts(cls, key: Any, parts: Sequence[Any]) -> Any:
        return cls(key, parts)

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> Any:
        return key.format(*parts)

    def __add__(self, other: Any) -> Any:
        return concatenated([self, other]) if isinstance(other, (str, Text)) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return concatenated([other, self]) if isinstance(other, str) else NotImplemented


def concatenated(pieces: Sequence[Any]) -> Any:
    """Join strs and Texts."""

    def join(*known: Any) -> Any:
        if all(isinstance(piece, str) for piece in known):
            return "".join(known)
        texts = [Text(escaped(piece)) if isinstance(piece, str) else piece for piece in known]
        values = [value for text in texts for value in text.values]
        return Text("".join(text.template for text in texts), values)

    return distribute(join, *pieces)


def formatted(value: Any, conversion: str | None = None, spec: Any = "") -> Any:
    """Stage f"{value!conversion:spec}": a str, a Text, or a choice of those."""
    from eddy.staging.protocols import object_text

    spec = constant(spec, "a format")
    shown = by_own_method(value, *(("__str__",) if conversion else ("__format__", spec)))
    if shown is not value:
        return shown
    if isinstance(value, Choice):
        return distribute(lambda one: formatted(one, conversion, spec), value)
    if isinstance(value, Text) and conversion in (None, "s") and not spec:
        return value
    if isinstance(value, Tensor) or (isinstance(value, List) and lists.item_type(value)):
        if "{" in spec or "}" in spec:
            refuse("a format fills with a brace", "use another character")
        field = f"{{{'!' + conversion if conversion else ''}{':' + spec if spec else ''}}}"
        return Text(field, [_snapshot(value)])
    if is_plain_instance(value) and not isinstance(value, (Composite, List)):
        return object_text(value, conversion, spec)
    if is_static(value) and not any(map(is_plain_instance, leaves(value))):
        convert = {None: lambda same: same, "s": str, "r": repr, "a": ascii}[conversion]
        return python(format, convert(value), spec)
    if spec or not isinstance(value, (tuple, list, dict)):
        refuse("eddy cannot format this value at run time", "format its numbers one by one")
    return _container_text(value)


def _snapshot(value: Any) -> Any:
    """Text shows a value as it was when the text was made."""
    from eddy.staging.iteration import list_of
    from eddy.staging.standins import Array, emit

    if isinstance(value, List):
        return list_of(value)
    return emit("copy", value) if isinstance(value, Array) else value


def _container_text(value: Any) -> Any:
    objects.touch(value)
    if isinstance(value, dict):
        opening, labels, closing = "{", [f"{key!r}: " for key in value], "}"
    elif hasattr(value, "_fields"):
        opening, labels, closing = f"{type(value).__name__}(", [f"{f}=" for f in value._fields], ")"
    else:
        opening, closing = "[]" if isinstance(value, list) else ("(", ",)"[len(value) != 1 :])
        labels = [""] * len(value)
    pieces: list[Any] = [opening]
    for label, item in zip(
        labels, value.values() if isinstance(value, dict) else value, strict=True
    ):
        pieces += [", " if len(pieces) > 1 else "", label, formatted(item, "r")]
    return concatenated([*pieces, closing])


def emit_text(op: str, before: Sequence[Any], prefix: str, text: Any, where: Any = None) -> None:
    """Stage a `print` or a `check` that shows a str, a Text, or a choice of those."""

    def build(known: Any) -> None:
        known = Text(escaped(known)) if isinstance(known, str) else known
        distribute(lambda *values: build_with(known.template, values), *known.values)

    def build_with(template: str, values: Sequence[Any]) -> None:
        stage = current()
        refs = [value.columns[0] if isinstance(value, List) else operand(value) for value in values]

        def apply(builder: Builder) -> None:
            if where:
                builder.locate(*where)
            builder.apply(op, [*before, *refs], (), prefix + template)

        stage.build(apply)

    distribute(build, text)


def raise_at_run_time(error: BaseException, where: tuple[str, int]) -> None:
    cls = type(error)
    name = cls.__name__
    if cls.__module__ != "builtins":  # classes of one name must stay apart
        name = f"{cls.__module__}.{cls.__qualname__}".replace(" ", "_").replace(":", "_")
    if getattr(error, "raised_by_user", False) or cls.__module__ != "builtins":
        current().exceptions[name] = cls
    names = " ".join(dict.fromkeys([name, *(base.__name__ for base in cls.__mro__[:-1])]))
    shown = error.args[0] if len(error.args) == 1 else error.args or ""
    emit_text("check", [False], f"{names}:", formatted(shown, "s"), where)
    if isinstance(shown, Choice):  # so that the block is seen to end here
        emit_text("check", [False], f"{names}:", "", where)
