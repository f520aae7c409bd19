"""The eager tensor, and its stand-in within to_static. _ops/methods.py adds their methods."""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Hashable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from eddy.errors import TranslationError
from eddy.paddle._base import dtypes, unique_name
from eddy.paddle._base.compiling import Where
from eddy.paddle._base.elements import lenient
from eddy.paddle._base.errors import lacking
from eddy.paddle._base.flags import FlagChange, flag_changes
from eddy.paddle._base.modes import Mode, in_dygraph_guard
from eddy.paddle._base.places import CPUPlace
from eddy.paddle._base.sizes import Size, staged_size
from eddy.staging import (
    FLOAT,
    INT,
    Array,
    Composite,
    Location,
    as_dtype,
    as_number,
    calls,
    check,
    control,
    current,
    emit,
    iteration,
    refuse,
    text,
    type_of,
)

if TYPE_CHECKING:
    from eddy.paddle._base.tape import Edge, Node

NDArray = np.ndarray[Any, Any]
made_tensors: ContextVar[list[Tensor]] = ContextVar("made_tensors")  # from a program's results


class BaseTensor:
    """What tensors of all modes have in common."""

    __slots__ = ()
    __array_priority__ = 100
    mode: Mode
    place = CPUPlace()

    @property
    def element_type(self) -> np.dtype[Any]:
        raise NotImplementedError

    @property
    def sizes(self) -> tuple[int, ...]:
        """One for each axis; -1 where only the run can tell."""
        raise NotImplementedError

    @property
    def dtype(self) -> dtypes.DataType:
        return dtypes.from_numpy(self.element_type)

    @property
    def ndim(self) -> int:
        return len(self.sizes)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(lacking(f"Tensor.{name}"))


class Tensor(BaseTensor):
    """A tensor whose elements are at hand, in `array`."""

    mode = Mode.EAGER
    edge: Edge | None = None
    # Shared by all views: where the tape holds this memory, and needs a copy before it changes.
    readers: list[tuple[weakref.ref[Node], int]]
    _grad: Tensor | None = None
    persistable = False
    need_clip = True
    regularizer: Any = None
    is_view = False
    result_of: tuple[str, int] | None = None  # a function under to_static, and which of its results
    _stop_gradient = True
    _name: str | None = None

    def __init__(self, *data: Any, stop_gradient: bool = True) -> None:
        """Take sizes, or else a tensor to share, or an array or a list to copy."""
        if data and all(type(size) is int for size in data):
            self._hold(np.zeros(data, np.float32), stop_gradient)
            return
        (given,) = data or ([],)
        if isinstance(given, Tensor):
            self._hold(given.array, stop_gradient)
            self.readers = given.readers
        else:
            dtype = given.dtype if isinstance(given, np.ndarray) else np.float32
            self._hold(np.array(given, dtypes.to_numpy(dtype), order="C"), stop_gradient)

    @classmethod
    def holding(cls, array: Any, stop_gradient: bool = True) -> Self:
        """Return a tensor with this very array."""
        made = cls.__new__(cls)
        made._hold(array, stop_gradient)
        return made

    def _hold(self, array: Any, stop_gradient: bool) -> None:
        self.array: NDArray = np.asarray(array)
        self._stop_gradient = stop_gradient
        self.readers = []

    @property
    def element_type(self) -> np.dtype[Any]:
        return self.array.dtype

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def shape(self) -> list[int]:
        return (list if in_dygraph_guard.get() else Size)(self.array.shape)

    @property
    def grad(self) -> Tensor | None:
        return self._grad

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        """It is a copy, since backward() adds to it in place."""
        self._grad = None if value is None else Tensor.holding(np.array(value))

    @property
    def size(self) -> int:
        return self.array.size

    @property
    def stop_gradient(self) -> bool:
        return self._stop_gradient

    @stop_gradient.setter
    def stop_gradient(self, value: bool) -> None:
        self._stop_gradient = bool(value)

    @property
    def name(self) -> str:
        self._name = self._name or unique_name.generate("generated_tensor")
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def is_leaf(self) -> bool:
        return self.edge is None or self.edge.node is None

    def numpy(self) -> NDArray:
        return _handed_out(self.array.copy())

    def tolist(self) -> Any:
        return self.array.tolist()

    def item(self, *index: int) -> Any:
        return self.array.item(*index)

    def gradient(self) -> NDArray | None:
        return None if self.grad is None else self.grad.numpy()

    def _grad_ivar(self) -> Tensor | None:
        return self.grad

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        if set_to_zero and self._grad is not None:
            self._grad.set_value(np.zeros_like(self._grad.array))
        else:
            self._grad = None

    clear_grad = clear_gradient

    def will_change(self) -> None:
        for reader, index in self.readers:
            if (node := reader()) is not None and node.saved:
                node.saved[index] = node.saved[index].copy()
        self.readers.clear()

    def set_value(self, value: Any) -> None:
        new = np.asarray(value)
        if new.shape != self.sizes:
            raise ValueError(f"{self.name} has shape {self.shape}, not {list(new.shape)}")
        self.will_change()
        self.array[...] = new

    def _only_element(self) -> Any:
        if self.size != 1:
            raise ValueError(f"a tensor of shape {self.shape} is not one number")
        return self.array.item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.array(self.array, dtype)

    def __bool__(self) -> bool:
        return bool(self._only_element())

    def __int__(self) -> int:
        return int(self._only_element())

    def __float__(self) -> float:
        return float(self._only_element())

    def __index__(self) -> int:
        if self.element_type.kind == "f" or self.size != 1:
            raise TypeError("only a tensor of one integer can be an index")
        return int(self)

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[index] for index in range(len(self)))  # type: ignore[index]

    def __format__(self, spec: str) -> str:
        return format(self._only_element(), spec) if spec or not self.ndim else repr(self)

    def __repr__(self) -> str:
        indent = " " * len("Tensor(")
        elements = np.array2string(self.array, separator=", ", prefix=indent)
        return (
            f"Tensor(shape={list(self.sizes)}, dtype={self.element_type}, place={self.place},"
            f" stop_gradient={self.stop_gradient},\n{indent}{elements})"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {
            **vars(self),
            "array": self.array.copy(),
            "readers": [],
            "edge": None,
            "is_view": False,
            "_grad": None,
        }

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy has a name of its own, since states are saved by name."""
        made = memo[id(self)] = type(self).__new__(type(self))
        vars(made).update(copy.deepcopy(self.__getstate__(), memo))
        made.name = unique_name.generate(f"{self.name}_deepcopy")
        return made


class Parameter(Tensor):
    persistable = True

    def __init__(self, array: Any, stop_gradient: bool = False) -> None:
        self._hold(array, stop_gradient)
        self.optimize_attr = {"learning_rate": 1.0}

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self.stop_gradient = not value


def _handed_out(array: Any) -> Any:
    return lenient(array) if in_dygraph_guard.get() else array


def as_array(value: Any) -> Array:
    """Return a number or a scalar as a 0-d array of Paddle's dtype for it."""
    if isinstance(value, Array):
        return value
    if is_number(value):
        value = as_dtype(value, dtypes.of_number(dtype_of(value).kind))
    made: Array = emit("full", value)
    return made


def is_number(value: Any) -> bool:
    """Tell whether this is a Python number, or stands for one."""
    return getattr(value, "python_type", type(value)) in (bool, int, float)


def dtype_of(value: Any) -> np.dtype[Any]:
    found = type_of(value)
    if found is None:
        raise TypeError(f"expected a tensor or a number, not {type(value).__name__}")
    return found.dtype


def element(value: Any) -> Any:
    """Return what a staged array of one element holds. Anything else is left as it is."""
    return emit("item", emit("reshape", value, attrs=(0,))) if isinstance(value, Array) else value


def integer(value: Any) -> Any:
    """Return an int, or a stand-in for one, from a number or an array of one element."""
    return value if type(value) is int else as_number(element(value), INT)


def with_sizes(array: Array, sizes: Sequence[int], source: str) -> Any:
    """Return a view whose sizes are checked, and so known, but where they are given as -1."""
    for axis, size in enumerate(sizes):
        message = f"axis {axis} has the size {{}}, but {source} says {size}"
        check(size < 0 or array.size_of(axis) == size, ValueError, message, array.size_of(axis))
    known = [array.size_of(axis) if size < 0 else size for axis, size in enumerate(sizes)]
    return emit("reshape", array, *known, attrs=(0,))


class Staged(Composite, BaseTensor):
    """A tensor within to_static."""

    mode = Mode.STAGE
    python_type = Tensor
    leaf: tuple[Array, Where] | None = None  # its array when stop_gradient was cleared, and where
    _stopped: tuple[Array, Array] | None = None  # its array before and after stop_gradient was set

    def __init__(self, array: Any) -> None:
        self.array = as_array(array)
        self.serial = current().frames[-1].serial

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        return (self.element_type.name, self.ndim), (self.array,)  # other types stay apart

    @classmethod
    def from_parts(cls, key: Any, parts: Sequence[Any]) -> Any:
        return cls(parts[0])

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> Any:
        made = Tensor.holding(parts[0])
        made_tensors.get([]).append(made)
        return made

    @property
    def element_type(self) -> np.dtype[Any]:
        return self.array.dtype

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(max(size, -1) for size in self.array.ref.sizes)

    @property
    def shape(self) -> Any:
        return staged_size(self.array.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.array.shape)

    @property
    def stop_gradient(self) -> bool:
        refuse("stop_gradient cannot be read within to_static", "read it outside")

    @stop_gradient.setter
    def stop_gradient(self, value: bool) -> None:
        stage, value = current(), control.constant(value, "stop_gradient")
        if self.element_type.kind != "f":
            return
        if (step := stage.capture.origin(self)) is not None:
            change = FlagChange(step, bool(value), len(stage.frames) == 1, stage.user_line())
            flag_changes.get([]).append(change)
        else:
            self.leaf = None if value else (self.array, stage.user_line())
        is_stopped = self._stopped is not None and self._stopped[1] is self.array
        if value and not is_stopped:
            self._stopped = self.array, emit("stop_gradient", self.array)
            self.rebind(self._stopped[1])
        elif not value and self._stopped is not None:
            if self._stopped[0] is not self.array and not is_stopped:
                refuse("stop_gradient is cleared, but data decides if it was set", "use detach()")
            self.rebind(self._stopped[0])

    def __getattr__(self, name: str) -> Any:
        if hasattr(Parameter, name):
            refuse(f"a tensor's {name} cannot be used within to_static", "use it outside")
        return super().__getattr__(name)

    def rebind(self, array: Array) -> None:
        stage = current()
        if self.serial >= stage.frames[-1].serial:
            self.array = array
        elif array.type == self.array.type:
            stage.store(Location(self, "array"), array)
        else:
            refuse("a tensor gets another dtype or rank in place", "assign to the name instead")

    def numpy(self) -> Any:
        return _handed_out(emit("copy", emit("stop_gradient", self.array)))

    def tolist(self) -> Any:
        return calls.call(np.ndarray.tolist, self.numpy())

    def item(self, *index: Any) -> Any:
        return calls.call(np.ndarray.item, self.numpy(), *index)

    def __bool__(self) -> Any:
        return control.truth(self.array)

    def __len__(self) -> Any:
        return self.walk().count

    def as_array(self) -> Any:
        return self.numpy()

    def __float__(self) -> Any:
        return as_number(element(self.numpy()), FLOAT)

    def __int__(self) -> Any:
        return integer(self.array)

    def __index__(self) -> Any:
        if self.element_type.kind == "f":
            raise TypeError("only a tensor of one integer can be an index")
        return integer(self.array)

    def __format__(self, spec: str) -> Any:
        if spec or not self.ndim:
            return text.formatted(calls.call(self.item), None, spec)
        return self.__str__()

    def __str__(self) -> Any:
        shape, rest = (
            text.formatted(self.shape),
            f", dtype={self.element_type}, place={self.place},",
        )
        elements = text.formatted(self.array, "s")
        return text.concatenated(["Tensor(shape=", shape, rest, "\n       ", elements, ")"])

    def walk(self) -> iteration.Walk:
        if not self.ndim:
            raise TypeError("iteration over a 0-d tensor")
        array = self.array
        return iteration.Walk(
            lambda at: Staged(emit("pick", array, at, attrs=(0,))), array.size_of(0)
        )


class _LostLeaf(Tensor):
    """A result of to_static that eagerly might be a leaf. Its uses there are not on the tape."""

    where: Where

    @property
    def grad(self) -> Tensor | None:
        if not self.is_leaf:
            return self._grad
        message = "the gradient of a leaf that to_static has made is read; make the tensor outside"
        raise TranslationError(message, *self.where)

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        self._grad = value


class StagedLeaf(Staged):
    """A result whose stop_gradient was cleared within to_static."""

    def __init__(self, array: Any, where: Where) -> None:
        super().__init__(array)
        self.where = where

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        key, parts = super().parts()
        return (key, self.where), parts

    @classmethod
    def from_parts(cls, key: Any, parts: Sequence[Any]) -> Any:
        return cls(parts[0], key[1])

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> Any:
        made = _LostLeaf.holding(parts[0], stop_gradient=False)
        made.where = key[1]
        made_tensors.get([]).append(made)
        return made


class StagedParameter(Staged):
    """A parameter that is made within to_static. No optimizer knows it, so it must not be kept."""

    def parts(self) -> tuple[Hashable, tuple[Any, ...]]:
        key, parts = super().parts()
        return (key, current().definition), parts

    @classmethod
    def concrete(cls, key: Any, parts: Sequence[Any]) -> NoReturn:
        message = "a parameter is made within to_static, and kept; make its layer in __init__"
        raise TranslationError(message, *key[1])
