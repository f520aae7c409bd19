"""The interface through which staging reaches all that is older than the call.

`Capture`, in staging/outer, implements it. Every read is a *step* of the guards, known by its index
within one attempt and by its *path* from one attempt to the next.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Protocol

from eddy._core import Value
from eddy.staging.core.types import Path, Real, Staged

if TYPE_CHECKING:
    from eddy.staging.core.patterns import ListOf, PyTree
    from eddy.staging.core.standins import ListType


class KeyLog(Protocol):
    """The part of the commit log that the data model uses."""

    def note_gain(self, table: dict[Staged, Staged], key: Staged) -> None:
        """Note that an outer dict gains a key, so that it gets its keys in the run's order."""


class ChainedStep(Protocol):
    @property
    def parent(self) -> int:
        """The step from whose value this one reads, or -1."""


class Outside(Protocol):
    values: list[Real]  # the real one of each step
    paths: list[Path]  # of each step
    inputs: dict[Value, int]  # the step of each parameter
    tensors: set[Value]  # the inputs that another library's tensors gave
    compares_identity: bool  # the staged code has applied `is` to objects

    @property
    def steps(self) -> Sequence[ChainedStep]: ...

    @property
    def commit_log(self) -> KeyLog | None:
        """None unless stores to outer objects are to survive an exception."""

    def constant(self, value: Real) -> Staged:
        """Return what staged code holds for an object that is the same at every call."""

    def origin(self, staged: object) -> int | None:
        """Return the step that read an object, or None if the staged code made it."""

    def is_outer(self, holder: object) -> bool:
        """Tell whether an object is older than the call."""

    def is_own_namespace(self, holder: Staged) -> bool:
        """Tell whether an outer dict is its own __dict__, so that its attributes are its items."""

    def has_changed(self) -> bool:
        """Tell whether the staged code has changed any outer object so far."""

    def load(self, holder: Staged, name: str) -> Staged:
        """Return what an outer object, class, module or cell stores under a name, or UNBOUND."""

    def store(self, holder: Staged, name: str, value: Staged) -> None:
        """Store to an outer object, class, module or cell. UNBOUND deletes the name."""

    def note_change(self, holder: Staged, key: Staged = ...) -> None:
        """Call once an item or attribute of a list, dict or new object has changed."""

    def attribute_names(self, holder: Staged) -> list[str]:
        """Return the names of all that an outer instance stores."""

    def member(self, cls: type, name: str) -> Staged:
        """Look a name up in a class and its bases, without running descriptors."""

    def watch(self, holder: Staged, name: str) -> None:
        """Require that a dict, a class or another fixed object keeps what it has under a name."""

    def require_same(self, staged: Staged) -> None:
        """Require the very object that was read, where one like it would otherwise do."""

    def tuple_step(self, staged: Staged) -> int | None:
        """Return the step of an outer tuple, if that can leave a run as itself."""

    def are_one(self, a: Staged, b: Staged) -> bool:
        """Tell whether two tuples or frozensets are one outer object, and require that to last."""

    def result_of(self, compute: Callable[[], Real]) -> Staged:
        """Return what a function gives, which the guards will call again."""

    def require_result(self, compute: Callable[[], Real]) -> None:
        """Require that a function goes on giving the very object that it gives now."""

    def needs_data(self, held: Staged, *, always: bool = False) -> None:
        """Start again with an outer container as run-time data, if that is possible and pays."""

    def fields(self, holder: Staged, *names: str) -> tuple[Staged, ...]:
        """Return attributes that cannot change, such as the parts of a partial."""

    def function(self, function: FunctionType) -> tuple[Staged, Staged]:
        """Return the defaults of a function that is about to be called."""

    def paths_of(self, sources: Sequence[Value] | None) -> set[Path]:
        """Return the paths of those values that are inputs."""

    def pin(self, sources: Sequence[Value]) -> None:
        """Start again with these inputs as constants; return if there are none."""

    def note_list_change(self, list_type: ListType) -> None:
        """Note that a run-time list that came from outside changes at the current line."""

    def note_leaving(self, pattern: ListOf | PyTree) -> None:
        """Note a list, dict or instance that is returned, or stored to an outer object."""
