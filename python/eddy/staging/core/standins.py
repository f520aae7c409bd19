"""Stand-ins are the tracers that staged code holds in place of run-time values."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

import numpy as np

from eddy import _core
from eddy._core import Builder, Type, Value
from eddy.errors import TranslationError
from eddy.staging.core.stage import NeedsConstant, Restart, current, python, refuse
from eddy.staging.core.types import Integer, Keys, Path, Real, Staged
from eddy.staging.core.upcalls import upcalls

if TYPE_CHECKING:
    from eddy.staging.core.loops import Candidate
    from eddy.staging.core.patterns import Pattern

BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
COMPLEX = np.dtype(np.complex128)
DTYPES = frozenset(map(np.dtype, "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()))  # noqa: SIM905
NUMBER_TYPES = {
    bool: Type(_core.NUMBER, BOOL, 0, 0),
    int: Type(_core.NUMBER, INT, 0, 0),
    float: Type(_core.NUMBER, FLOAT, 0, 0),
    complex: Type(_core.NUMBER, COMPLEX, 0, 0),
}
DICTS = (dict, OrderedDict)
_VIEWS = ("pick", "slice", "expand", "transpose")
MOST_INT = 2**63 - 1
DICT_VIEWS: tuple[type[Any], ...] = (type({}.keys()), type({}.values()), type({}.items()))

Function = TypeVar("Function", bound=Callable[..., Any])


class StandIn:
    """Whatever Python would ask of the real value, and this cannot know, is refused."""

    __slots__ = ()
    __array_ufunc__ = None  # so that NumPy's scalars defer to our reflected operators

    @property
    def python_type(self) -> type:
        raise NotImplementedError

    def _unknown(self, *_: Any, **__: Any) -> NoReturn:
        refuse(
            "Python needs a value here that is known only at run time",
            "use a constant, or an operation that eddy compiles",
            NeedsConstant,
        )

    __bool__ = __hash__ = __str__ = __format__ = __index__ = __int__ = _unknown
    __float__ = __len__ = __iter__ = __contains__ = __array__ = _unknown

    def __eq__(self, other: object) -> Staged:
        self._unknown()

    def __ne__(self, other: object) -> Staged:
        self._unknown()

    if TYPE_CHECKING:  # the spellings add methods and operators

        def __getattr__(self, name: str) -> Staged: ...
        def __add__(self, other: Staged) -> Staged: ...


class Tensor(StandIn):
    """One IR value: a Number, a Scalar or an Array."""

    __slots__ = ("ref", "type")

    def __init__(self, ref: Value) -> None:
        self.ref = ref
        self.type = ref.type

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.type.dtype

    @property
    def ndim(self) -> int:
        return self.type.rank

    def __repr__(self) -> str:
        return f"<staged {self.python_type.__name__} {self.dtype}[{self.ndim}]>"


# What a bool's being true, and its being false, says about choices: their possible tags.
Implications = tuple[dict[Value, frozenset[int]], dict[Value, frozenset[int]]]


class Number(Tensor):
    """A Python bool, int, float or complex."""

    __slots__ = ("implies",)

    def __init__(self, ref: Value, implies: Implications | None = None) -> None:
        super().__init__(ref)
        self.implies = implies or ({}, {})

    if TYPE_CHECKING:  # model/arithmetic.py adds the operators

        def _operator(self, other: Staged) -> Staged: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _operator
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _operator
        __and__ = __rand__ = __or__ = __ror__ = _operator
        __lt__ = __le__ = __gt__ = __ge__ = _operator

        def __neg__(self) -> Number: ...

    @property
    def python_type(self) -> type:
        return {"b": bool, "i": int, "f": float, "c": complex}[self.dtype.kind]


class Size(Number):
    """The size of an axis. Two of one symbol are equal."""

    __slots__ = ("symbol",)

    def __init__(self, ref: Value, symbol: int) -> None:
        super().__init__(ref)
        self.symbol = symbol


class Scalar(Tensor):
    __slots__ = ()

    @property
    def python_type(self) -> type:
        return self.dtype.type


class Array(Tensor):
    __slots__ = ("is_view", "serial")
    python_type = np.ndarray
    _serials = itertools.count()

    def __init__(self, ref: Value, *, is_view: bool = False) -> None:
        super().__init__(ref)
        self.is_view, self.serial = is_view, next(self._serials)  # see views.py
        current().holders.setdefault(ref, []).append(self)

    def size_of(self, axis: int) -> Integer:
        """Return the size of an axis, which is not negative: an int if it is known."""
        known = self.ref.sizes[axis]
        return known if known >= 0 else Size(emit_values("size", self, attrs=(axis,))[0], known)

    @property
    def shape(self) -> tuple[Staged, ...]:
        return tuple(self.size_of(axis) for axis in range(self.ndim))


class Choice(StandIn):
    """One of several values that share no type. `tag` says which."""

    __slots__ = ("alternatives", "layout", "promoted", "tag")

    def __init__(
        self,
        tag: Number,
        alternatives: dict[int, Staged],
        layout: tuple[Pattern, list[Value]] | None = None,
        promoted: Tensor | None = None,
    ) -> None:
        self.tag, self.alternatives = tag, alternatives
        self.layout = layout  # what it was rebuilt from, if anything
        self.promoted = promoted  # whichever number it is, in the type that they all promote to

    def is_number(self) -> bool:
        """Tell whether it is some number, Python's or NumPy's, on every path to here."""
        return all(map(is_number, self.possible().values()))

    def possible(self) -> dict[int, Staged]:
        """Return the alternatives that the enclosing conditions leave."""
        left = self.alternatives
        for frame in current().frames:
            if (tags := frame.possible.get(self.tag.ref)) is not None:
                left = {tag: value for tag, value in left.items() if tag in tags}
        return left


class ListType:
    """The items of some run-time lists. It outlives restarts, each of which may widen it."""

    def __init__(self, item: Pattern) -> None:
        self.item = item
        self.merged_into: ListType | None = None
        self.loops: list[Candidate] = []  # those that change the length
        self.is_read = False  # whether an item is taken from one
        self.origins: set[Path] = set()  # the inputs that have this type
        self.deciders: set[Path] = set()  # those that say whether, or where, the lists change

    def find(self) -> ListType:
        return self.merged_into.find() if self.merged_into else self


class List(StandIn):
    """A list that exists at run time: an IR list for each slot of its items."""

    __slots__ = ("columns", "list_type")
    python_type = list

    def __init__(self, list_type: ListType, columns: Sequence[Value]) -> None:
        self.list_type, self.columns = list_type.find(), tuple(columns)


class Composite(StandIn):
    """An immutable stand-in made of other values, which paths can join part by part."""

    __slots__ = ()
    has_identity: ClassVar[bool] = False  # that of its first part, which is a run-time list
    is_object: ClassVar[bool] = False  # it is recorded, and joins as an instance does
    attributes: ClassVar[tuple[str, ...]] = ()  # what a real instance stores, as properties here

    def parts(self) -> tuple[Hashable, tuple[Staged, ...]]:
        """Return what is static about it (a literal), and the values that it holds."""
        raise NotImplementedError

    @classmethod
    def from_parts(cls, key: Keys, parts: Sequence[Staged]) -> Staged:
        raise NotImplementedError

    @classmethod
    def concrete(cls, key: Keys, parts: Sequence[Real]) -> Real:
        """Return the real object, for a result, from real parts."""
        raise NotImplementedError

    def identity(self) -> Array | None:
        """Return an array that this object alone holds, by which `is` can know it."""
        return None

    def staged_copy(self, part: Callable[[Staged], Staged]) -> Staged:
        """Stage copy.copy, or copy.deepcopy if `part` copies too."""
        del part
        return self


class Opaque(StandIn):
    """An outer object that can only be passed along, since eddy would misread it."""

    def __init__(self, cls: type, refusal: tuple[str, str] | None = None) -> None:
        self.cls = cls
        self.refusal = refusal or (
            f"eddy cannot look into a {cls.__name__}",
            "pass in its .to_numpy() instead",
        )

    @property
    def python_type(self) -> type:
        return self.cls

    def _unknown(self, *_: Any, **__: Any) -> NoReturn:
        refuse(*self.refusal)

    __bool__ = __hash__ = __str__ = __format__ = __index__ = __int__ = __float__ = _unknown
    __len__ = __iter__ = __contains__ = __array__ = __getitem__ = __setitem__ = _unknown


class Passed(StandIn):
    """An outer container, or a method of one, that only callbacks get. Any use starts again."""

    def __init__(self, path: Path, cls: type, bound: tuple[Passed, str] | None = None) -> None:
        self._path, self._cls, self.bound = path, cls, bound

    def attribute(self, name: str) -> Passed:
        if self.bound or name == "__class__" or not callable(getattr(self._cls, name, None)):
            self._unknown()
        return Passed(self._path, self._cls, (self, name))

    def _unknown(self, *_: Any, **__: Any) -> NoReturn:
        current().memory.passed[self._path] = False
        raise Restart

    python_type = property(_unknown)
    __bool__ = __hash__ = __str__ = __format__ = __index__ = __int__ = __float__ = _unknown
    __len__ = __iter__ = __contains__ = __array__ = __getitem__ = __setitem__ = _unknown
    __delitem__ = staged_call = __call__ = _unknown


def method(*classes: type, name: str | None = None) -> Callable[[Function], Function]:
    """Add a function or property to classes of stand-ins."""

    def add(function: Function) -> Function:
        for cls in classes:
            setattr(cls, name or getattr(function, "fget", function).__name__, function)
        return function

    return add


def by_own_method(value: Staged, name: str, *args: Staged) -> Staged:
    """Convert a composite by a special method such as __index__, if it has it; leave all else."""
    method = getattr(type(value), name, None) if isinstance(value, Composite) else None
    return value if method in (None, getattr(StandIn, name, None)) else method(value, *args)


def wrap(ref: Value) -> Staged:
    return (Number, Scalar, Array)[ref.type.kind](ref)


def class_of(value: Staged) -> type:
    """Return the class that a value, which is no choice, has in plain Python."""
    return value.python_type if isinstance(value, StandIn) else type(value)


def type_of(value: Staged) -> Type | None:
    """Return the IR type of a tensor, a Python number or a NumPy scalar; else None."""
    if isinstance(value, Tensor):
        return value.type
    if isinstance(value, np.generic):
        return (
            Type(_core.SCALAR, np.dtype(value.dtype.str), 0, 0) if value.dtype in DTYPES else None
        )
    return NUMBER_TYPES.get(type(value))


def is_number(value: Staged) -> bool:
    return type_of(value) is not None and not isinstance(value, Array) and not is_wide(value)


def is_complex(value: Staged) -> bool:
    """Tell whether this is a complex tensor or number."""
    return (found := type_of(value)) is not None and found.dtype.kind == "c"


def python_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the dtype of the Python number that item() gives."""
    return {"b": BOOL, "f": FLOAT, "c": COMPLEX}.get(dtype.kind, INT)


def operand(value: Staged) -> Staged:
    if isinstance(value, Tensor):
        return value.ref
    if isinstance(value, Value) or type_of(value) is not None:
        return value
    if isinstance(value, int):  # an IntEnum, say
        return operator.index(value)
    name = (value.python_type if isinstance(value, (List, Composite)) else type(value)).__name__
    refuse(f"eddy cannot compute with a {name} here", "use a number or an array of them")


def is_wide(value: Staged) -> bool:
    return type(value) is int and not -MOST_INT - 1 <= value <= MOST_INT


def _with_wide_ints(operands: Sequence[Staged]) -> Sequence[Staged]:
    """A constant int past 64 bits can still meet a float."""
    if any(map(is_wide, operands)) and any(
        t and t.dtype.kind in "fc" for t in map(type_of, operands)
    ):
        return [python(float, value) if is_wide(value) else value for value in operands]
    return operands


def emit_values(op: str, *operands: Staged, attrs: Sequence[int] = (), **more: Any) -> list[Value]:
    """Stage an op of src/ir/ops.h by NumPy's rules (eddy_apply). `more` is `text` or `type`."""
    stage = current()
    refs = [operand(value) for value in _with_wide_ints(operands)]
    stage.trace(op, *(ref.type if isinstance(ref, Value) else type(ref) for ref in refs))
    view = stage.broadcasts.get(refs[0]) if refs and isinstance(refs[0], Value) else None
    if view and op in ("store", "scatter"):
        cause = "this stores into a view that may repeat its elements"
        check(view.can_store, TranslationError, f"{cause}; store into a copy")
    if stage.memory.frozen and op in ("store", "store_where", "scatter"):
        upcalls.require_apart(refs[0])
    made = list(stage.build(Builder.apply, op, refs, attrs, more.get("text"), more.get("type")))
    if view and op in _VIEWS:
        stage.broadcasts[made[0]] = view
    if op in ("broadcast", "window") or (op in _VIEWS and refs[0] in stage.read_only):
        stage.read_only.add(made[0])
    return made


def emit(op: str, *operands: Staged, attrs: Sequence[int] = (), **more: Any) -> Staged:
    """As emit_values, but return None, a stand-in, or a tuple of several."""
    results = tuple(map(wrap, emit_values(op, *operands, attrs=attrs, **more)))
    return results[0] if len(results) == 1 else results or None


def operate(op: str, *operands: Staged) -> Staged:
    """Stage a scalar op as Python's operator (eddy_apply_operator)."""
    stage = current()
    stage.trace(op, *map(type_of, operands))
    result = stage.build(Builder.operator, op, list(map(operand, _with_wide_ints(operands))))
    if any(found and found.kind != _core.NUMBER for found in map(type_of, operands)):
        stage.note_numpy_arithmetic()
    return wrap(result)


def as_tensor(value: Staged) -> Tensor:
    """Return a stand-in for a number, a NumPy scalar or a tensor."""
    if isinstance(value, Tensor):
        return value
    tensor: Tensor = wrap(current().build(Builder.constant, operand(value)))
    return tensor


def as_dtype(value: Staged, dtype: np.dtype[Any]) -> Staged:
    """Convert without copying what has the dtype. A Python number becomes a NumPy scalar."""
    current().trace("as_dtype", dtype)
    if is_wide(value) and dtype.kind in "fc":
        value = python(float, value)
    return wrap(current().build(Builder.as_dtype, operand(value), dtype))


def as_number(value: Staged, dtype: np.dtype[Any]) -> Number:
    """Stage bool(), int(), float() or complex() of a scalar or 0-d array."""
    return wrap(current().build(Builder.as_number, operand(value), dtype))


def literal_array(array: np.ndarray[Any, Any]) -> Staged:
    """Return a new array with the contents that a real one has now."""
    if array.dtype not in DTYPES:
        refuse(
            f"eddy has no {array.dtype} arrays", "use bools, integers, floats or complex numbers"
        )
    return emit("copy", current().build(Builder.data, array))


def check(condition: Staged, error: type[BaseException], message: str, *shown: Staged) -> None:
    """Raise at run time unless a scalar is true. `message` is a str.format template for `shown`."""
    if isinstance(condition, Tensor) or not condition:
        names = " ".join(cls.__name__ for cls in error.__mro__[:-2])
        emit("check", condition, *shown, text=f"{names}:{message}")


def leaves(value: Staged) -> Iterator[Staged]:
    """Yield all that nested tuples, lists, dicts and slices hold."""
    if isinstance(value, (tuple, list)):
        for item in value:
            yield from leaves(item)
    elif isinstance(value, dict):
        yield from leaves(tuple(value.values()))
    elif isinstance(value, slice):
        yield from leaves((value.start, value.stop, value.step))
    else:
        yield value


def is_static(value: Staged) -> bool:
    return all(
        is_static(tuple(leaf)) if isinstance(leaf, DICT_VIEWS) else not isinstance(leaf, StandIn)
        for leaf in leaves(value)
    )
