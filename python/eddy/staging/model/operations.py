"""Python's operators as functions on staged values, named as the `operator` module names them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from eddy.staging.core.control import negate
from eddy.staging.core.types import Condition, Staged
from eddy.staging.model import attributes, operators, subscripts
from eddy.staging.model.arithmetic import ARITHMETIC, COMPARISONS

getattr = attributes.get_attribute
setattr = attributes.set_attribute
delattr = attributes.delete_attribute
getitem = subscripts.get_item
setitem = subscripts.set_item
delitem = subscripts.delete_item
is_ = operators.is_same
not_ = negate


def is_not(a: Staged, b: Staged) -> Condition:
    return negate(operators.is_same(a, b))


def in_(item: Staged, container: Staged) -> Staged:
    return subscripts.contains(container, item)


def not_in(item: Staged, container: Staged) -> Staged:
    return negate(subscripts.contains(container, item))


def _define_operators(namespace: dict[str, object]) -> None:
    for name in (*ARITHMETIC, *COMPARISONS):
        spelling = f"{name}_" if name in ("and", "or") else name
        namespace[spelling] = functools.partial(operators.apply, name)
    for name in ARITHMETIC:
        namespace[f"i{name}"] = functools.partial(operators.apply, name, in_place=True)
    for name in ("neg", "pos", "invert"):
        namespace[name] = functools.partial(operators.unary, name)


_define_operators(globals())

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Staged]: ...
