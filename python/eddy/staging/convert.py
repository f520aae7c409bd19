"""The runtime that translated code calls. `.code` shows this module under a short name."""

from __future__ import annotations

import builtins
import dataclasses
import functools
import importlib
import sys
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, NoReturn

from eddy.staging.builtins.sets import displayed
from eddy.staging.builtins.tuples import transposed
from eddy.staging.core import iteration, lists, objects
from eddy.staging.core.control import DEAD, branch, each, matches, negate, relabel, truth
from eddy.staging.core.control import bound as _bound
from eddy.staging.core.iteration import comprehension, spread, unpack
from eddy.staging.core.loops import BREAK, CONTINUE, loop
from eddy.staging.core.patterns import Return
from eddy.staging.core.stage import UNBOUND, UNREAD, Location, current, python, refuse
from eddy.staging.core.standins import DICTS, Array, Choice, List, StandIn
from eddy.staging.core.types import Condition, EitherList, Signal, Staged
from eddy.staging.generators import run_generator, yield_from
from eddy.staging.handlers import (
    convert_finally,
    convert_raise,
    convert_try,
    convert_with,
)
from eddy.staging.model import attributes, calls, operations, text
from eddy.staging.variables import Block, Variables

__all__ = [
    "BREAK",
    "CONTINUE",
    "UNREAD",
    "Return",
    "convert_finally",
    "convert_raise",
    "convert_try",
    "convert_with",
    "spread",
    "unpack",
    "yield_from",
]

_FEW_ITEMS = 4
_SEE_THE_FRAME = frozenset(["eval", "exec", "locals", "dir", "globals", "breakpoint"])

# ---- Blocks ----


def convert_ifelse(
    test: Staged,
    if_true: Block,
    if_false: Block | None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> Staged:
    variables = Variables((if_true, if_false), keep, drop)
    return branch(test, variables.staged(if_true), variables.staged(if_false))


def then(
    signal: Signal, after: Block, keep: Sequence[str] = (), drop: Sequence[str] = ()
) -> Signal:
    """Run the statements after one that may have left by break, continue or return."""
    variables = Variables((after,), keep, drop)
    return _unless_left(signal, variables, after, lambda end: end)


def _unless_left(signal: Signal, variables: Variables, block: Block, exit: Block) -> Signal:
    def has_left() -> Signal:
        return relabel(signal, lambda end: DEAD if end is None else exit(end))

    goes_on = matches(signal, lambda end: end is None)
    return branch(goes_on, variables.staged(block), variables.staged(has_left))


class iterate:
    """The state of a `for` loop. Staging drives it from convert_while_loop."""

    def __init__(self, iterable: Staged) -> None:
        self.iterable = iterable
        self.current: Staged = None

    def item(self) -> Staged:
        return self.current


def convert_while_loop(
    condition: Block,
    body: Block,
    over: iterate | None = None,
    orelse: Block | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> Signal:
    variables = Variables((condition, body, orelse), keep, drop)
    variables.forget()
    if over is None:
        ending = loop(
            lambda _: variables.run(body),
            condition=lambda _: variables.run(condition),
            stores=variables.kept,
            tell_break=orelse is not None,
        )
    else:

        def visit(item: Staged) -> Signal:
            over.current = item
            return variables.run(body)

        ending = iteration.for_each(
            over.iterable, visit, variables.kept, tell_break=orelse is not None
        )
    if orelse is None:
        return ending
    return _unless_left(ending, variables, orelse, lambda end: None if end is BREAK else end)


def result(signal: Staged) -> Staged:
    return each(signal, lambda end: None if end is None else end.value)


def generator(generate: Block, *args: Staged, one_for_each: bool = False) -> Staged:
    """`args` is a comprehension's first iterable. It may give just one item for each of those."""
    if args and isinstance(args[0], range) and not args[0][_FEW_ITEMS:]:
        args = (tuple(args[0]),)  # unrolled, so that a short list keeps a constant length
    if args and type(args[0]) is Array and args[0].ndim and 0 <= args[0].ref.sizes[0] <= _FEW_ITEMS:
        args = (iteration.iterator(dataclasses.replace(iteration.walk(args[0]), unrolls=True)),)
    if args:
        args = (iteration.begun(args[0]),)
    made: iteration.Generator = iteration.Generator(
        lambda emit: (
            generate(*args, emit) if args or made.throws_in else run_generator(generate, emit)
        ),
        function=None if args else generate,
        producer=iteration.Producer.GENERATOR,
    )
    if one_for_each and not isinstance(args[0], (iteration.Generator, Choice)):
        made.walk = lambda: iteration.walk(args[0]).mapped(functools.partial(_item_for, generate))
    return iteration.iterator(made)


def _item_for(generate: Block, item: Staged) -> Staged:
    given: list[Staged] = []
    generate((item,), given.append)
    return given[0]


# ---- Expressions that evaluate only some of their parts ----


def logical_and(first: Staged, second: Block, keep: Sequence[str] = ()) -> Staged:
    return branch(first, Variables((second,), keep).staged(second), lambda: first)


def logical_or(first: Staged, second: Block, keep: Sequence[str] = ()) -> Staged:
    return branch(first, lambda: first, Variables((second,), keep).staged(second))


def test_and(first: Staged, second: Block, keep: Sequence[str] = ()) -> Condition:
    variables = Variables((second,), keep)
    return branch(first, lambda: truth(variables.run(second)), lambda: False)


def test_or(first: Staged, second: Block, keep: Sequence[str] = ()) -> Condition:
    variables = Variables((second,), keep)
    return branch(first, lambda: True, lambda: truth(variables.run(second)))


def if_exp(test: Staged, if_true: Block, if_false: Block, keep: Sequence[str] = ()) -> Staged:
    return convert_ifelse(test, if_true, if_false, keep)


def compare_chain(left: Staged, *links: tuple[Block, Block], keep: Sequence[str] = ()) -> Staged:
    variables = Variables([operand for _, operand in links], keep)

    def from_link(left: Staged, index: int) -> Staged:
        compare, operand = links[index]
        right = variables.run(operand)
        outcome = compare(left, right)
        if index == len(links) - 1:
            return outcome
        return branch(outcome, lambda: from_link(right, index + 1), lambda: outcome)

    return from_link(left, 0)


def convert_assert(test: Staged, message: Block | None, keep: Sequence[str] = ()) -> None:
    variables = Variables((message,), keep)

    def fail() -> NoReturn:
        shown = variables.run(message)
        convert_raise(AssertionError() if shown is None else AssertionError(shown))

    branch(negate(test), fail, lambda: None)


# ---- Names ----


def bound(value: Staged, name: str) -> Staged:
    message = f"cannot access local variable '{name}' where it is not associated with a value"
    return _bound(value, UnboundLocalError, message)


def load_global(name: str) -> Staged:
    frame = sys._getframe(1)
    if is_eddys := frame.f_globals.get("__name__", "").partition(".")[0] == "eddy":
        value = frame.f_globals.get(name, UNBOUND)
    else:
        value = current().capture.load(frame.f_globals, name)
    if value is UNBOUND:
        if name in _SEE_THE_FRAME:
            refuse(f"eddy cannot compile {name}()", "use the variables themselves")
        value = (
            frame.f_builtins.get(name, UNBOUND)
            if is_eddys
            else current().capture.load(frame.f_builtins, name)
        )
    return _bound(value, NameError, f"name '{name}' is not defined")


def store_global(name: str, value: Staged) -> None:
    current().capture.store(sys._getframe(1).f_globals, name, value)


def own(accessor: FunctionType) -> None:
    """Note the cells of a call's own variables, which inner functions may reach."""
    for cell in accessor.__closure__ or ():
        current().record(cell)


def load_cell(accessor: Any) -> Staged:
    stage, (cell,), (name,) = current(), accessor.__closure__, accessor.__code__.co_freevars
    is_outer = stage.capture.is_outer(cell)
    value = stage.capture.load(cell, "cell_contents") if is_outer else Location(cell).get()
    return _bound(value, NameError, f"cannot access free variable '{name}'")


def store_cell(accessor: Any, value: Staged) -> None:
    stage, (cell,) = current(), accessor.__closure__
    if stage.capture.is_outer(cell):
        stage.capture.store(cell, "cell_contents", value)
    else:
        stage.store(Location(cell), value)


def imported(module: ModuleType) -> ModuleType:
    current().capture.watch(sys.modules, module.__name__)
    return module


def imported_from(path: str, level: int, name: str) -> Staged:
    """Read a name that an import statement has just bound."""
    package = sys._getframe(1).f_globals.get("__package__")
    module = imported(importlib.import_module("." * level + path, package))
    return attributes.get_attribute(module, name)


# ---- Displays ----


def track(value: Staged) -> Staged:
    """Register a new list or function."""
    if type(value) is not list:
        return current().record(value).held
    if not any(isinstance(item, _Splice) for item in value):
        return lists.new_list(value)
    made = lists.new_list()
    for item in value:
        iteration.extend(made, item.items if isinstance(item, _Splice) else (item,))
    return made


class _Splice(NamedTuple):
    """Stands for the items of a run-time list, among arguments or in a list display."""

    items: List


def splice(iterable: Staged) -> tuple[Staged, ...]:
    if isinstance(iterable, (tuple, range, Choice)):
        return spread(iterable)
    items = iteration.list_of(iterable)
    return (_Splice(items),) if isinstance(items, List) else tuple(items)


def call(function: Staged, /, *args: Staged, **kwargs: Staged) -> Staged:
    if any(isinstance(argument, _Splice) for argument in args):
        if function is zip and len(args) == 1 and (found := transposed(args[0].items)) is not None:
            return found
        args = spread(track(list(args)))
    return calls.call(function, *args, **kwargs)


def create_array() -> EitherList:
    return lists.new_list()


def array_length(items: Staged) -> Staged:
    return each(items, lists.length)


def array_write(value: Staged, _end: Staged, items: Staged) -> None:
    each(items, lambda one: lists.append(one, value))


def list_of(items: Staged) -> EitherList:
    return iteration.list_of(comprehension(items))


def make_dict(*pairs: tuple[Staged, Staged]) -> Staged:
    return dict_of(track(list(pairs)) if any(isinstance(p, _Splice) for p in pairs) else pairs)


def dict_of(pairs: Staged) -> Staged:
    return call(dict, comprehension(pairs))


def make_set(*items: Staged) -> Staged:
    is_single = len(items) == 1 and not isinstance(items[0], _Splice)
    return set_of(items) if is_single else displayed(set_of(items))


def set_of(items: Staged) -> Staged:
    return call(set, comprehension(items))


def spread_mapping(mapping: Staged) -> Staged:
    if type(mapping) in DICTS:
        objects.touch(mapping)
        return mapping
    return dict(spread(call(operations.getattr(mapping, "items")), "unpacking with **"))


def spread_items(mapping: Staged) -> Staged:
    if isinstance(mapping, StandIn):
        return splice(call(operations.getattr(mapping, "items")))
    return spread_mapping(mapping).items()


def fstring(*parts: Staged) -> Staged:
    return text.concatenated([p if isinstance(p, str) else text.formatted(*p) for p in parts])


# ---- Operators ----


def slice(start: Staged, stop: Staged, step: Staged) -> Staged:
    return python(builtins.slice, start, stop, step)


def __getattr__(name: str) -> Any:
    """Translated code finds the operators here too."""
    return builtins.getattr(operations, name)
