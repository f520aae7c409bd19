"""Whatever NumPy takes for an array: numbers, nested sequences, and run-time lists."""

from __future__ import annotations

import enum
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from eddy import _core
from eddy._core import Type, Value
from eddy.numpy.arguments import (
    DType,
    dtype_of,
    flag,
    inexact,
    is_single,
    is_weak,
    methods,
    option,
    order_of,
    require,
    require_cast,
    require_rank,
    result_type,
    static_int,
)
from eddy.staging import (
    BOOL,
    DTYPES,
    FLOAT,
    INT,
    NOTHING,
    Array,
    Choice,
    Composite,
    List,
    ListOf,
    Number,
    OneOf,
    Pattern,
    PyTree,
    Range,
    Slot,
    StandIn,
    Tensor,
    Undecided,
    Variable,
    as_dtype,
    as_number,
    branch,
    call,
    current,
    distribute,
    each,
    emit,
    emit_values,
    implements,
    is_complex,
    is_static,
    is_wide,
    leaves,
    list_of,
    lists,
    literal_array,
    loop,
    objects,
    python,
    refuse,
    type_of,
    walk,
)


def array_of(value: Any, dtype: DType | None = None) -> Any:
    """Return an Array; the value itself if it is one of that dtype."""
    if isinstance(value, Tensor):
        if dtype is not None:
            value = as_dtype(value, dtype)
        return value if isinstance(value, Array) else emit("full", value)
    if isinstance(value, List):
        made = _from_any_list(value, dtype)
        if isinstance(made, Choice):
            raise Undecided(value, lambda: _from_any_list(value, dtype))
        return made
    if isinstance(value, Range):
        steps = emit("iota", walk(value).count)
        return array_of(steps * value.step + value.start, dtype)
    if isinstance(value, StandIn) and hasattr(type(value), "as_array"):
        return array_of(value.as_array(), dtype)
    if isinstance(value, Composite) and hasattr(value.python_type, "__len__"):  # a deque, say
        return array_of(list_of(value), dtype)
    _touch(value)
    if not all(isinstance(leaf, _ARRAY_LIKE) for leaf in leaves(value)) or type(value) is dict:
        refuse("eddy has no arrays of objects", "use numbers, arrays, or lists and tuples of them")
    if is_static(value):
        known = python(np.array, value, dtype)
        return literal_array(known) if known.ndim else emit("full", _scalar(known))
    if not isinstance(value, (tuple, list)):
        refuse("eddy cannot make an array of this", "use numbers, arrays, lists or tuples")
    return _from_pytree(value, dtype)


_ARRAY_LIKE = (StandIn, int, float, complex, str, range, np.generic, np.ndarray)


def _scalar(known: np.ndarray[Any, Any]) -> Any:
    dtype_of(known.dtype)
    return known[()]


def _touch(pytree: Any) -> None:
    if isinstance(pytree, (tuple, list)):
        objects.touch(pytree)
        for item in pytree:
            _touch(item)


def _as_element(value: Any, dtype: DType) -> Any:
    """A scalar that goes into an array of signed integers has to fit."""
    if dtype.kind == "i" and not isinstance(value, Array) and result_type(value, dtype) != dtype:
        value = as_number(value, INT)
    return as_dtype(value, dtype)


def _from_pytree(items: Any, dtype: DType | None) -> Any:
    parts = [
        item if type_of(item) and not is_wide(item) else array_of(item, dtype) for item in items
    ]
    types = [type for type in map(type_of, parts) if type]
    if len({type.rank for type in types}) > 1:
        raise ValueError("setting an array element with a sequence: the shape is inhomogeneous")
    require_rank(types[0].rank + 1)
    if dtype is None:
        dtype = result_type(*(type.dtype for type in types))
    if types[0].rank:
        rows = [emit("expand", as_dtype(part, dtype), attrs=(0,)) for part in parts]
        made = emit("concat", *rows, attrs=(0,))
        # A concat follows the memory order of its parts, and np.array does not.
        has_order = types[0].rank > 1 and any(isinstance(item, Array) for item in items)
        return emit("copy", made) if has_order else made
    rows = [emit("full", _as_element(part, dtype), 1) for part in parts]
    return emit("concat", *rows, attrs=(0,)) if len(rows) > 1 else rows[0]


def operand_of(value: Any) -> Any:
    """As array_of, but scalars stay scalars, and Python's numbers weak."""
    return value if type_of(value) else array_of(value)


def mask_of(where: Any) -> Any:
    """Return a `where` argument as bools. Only an array has to be that already."""
    if isinstance(where, Array):
        require(where.dtype == BOOL, TypeError, "`where` must be of dtype bool")
    return as_dtype(where, BOOL) if type_of(where) else array_of(where, BOOL)


def strong(value: Any) -> Any:
    """As operand_of, but Python's numbers become NumPy's."""
    value = operand_of(value)
    return as_dtype(value, result_type(value))


def floats_of(value: Any) -> Any:
    """Return an Array of floats: integers become float64."""
    x = array_of(value)
    return as_dtype(x, inexact(x.dtype))


def conjugated(x: Any) -> Any:
    """Return the complex conjugate of a tensor; a real one itself."""
    if not is_complex(x):
        return x
    return emit("complex", emit("real", x), emit("negative", emit("imag", x)))


def squared_size(x: Any) -> Any:
    if not is_complex(x):
        return x * x
    return squared_size(emit("real", x)) + squared_size(emit("imag", x))


def narrowed(value: Any, dtype: DType | None) -> Any:
    """Drop the imaginary part, with NumPy's warning, where a user converts to a real dtype."""
    if dtype is None or dtype.kind in "bc" or not is_complex(value):
        return value
    require(not is_weak(value), TypeError, "a real number is needed, not a complex one")
    message = "Casting complex values to real discards the imaginary part"
    call(warnings.warn, message, np.exceptions.ComplexWarning)
    return emit("real", value)


def unwrapped(x: Any) -> Any:
    """Return the scalar of a 0-d array, and anything else as it is."""
    return emit("item", x) if isinstance(x, Array) and not x.ndim else x


def collect(count: Any, make: Callable[[Any], Any]) -> Value:
    """Return an IR list of the tensors `make(0)` to `make(count - 1)`."""
    return _collected(count, make, trial(make))


def trial(make: Callable[[Any], Any]) -> Any:
    """Return an item that tells the type, staged in a block that never runs."""
    stage = current()
    with stage.inside(stage.new_frame()):
        return make(0)


def _collected(count: Any, make: Callable[[Any], Any], sample: Any) -> Value:
    if not isinstance(sample, Tensor):
        refuse("the items differ in rank or dtype from one to the next", "keep them of one type")
    (column,) = emit_values("list_new", type=sample.type._replace(depth=1))
    loop(lambda position: emit("list_append", column, make(position)), count=count)
    return column


def with_column(
    count: Any,
    make: Callable[[Any], Any],
    use: Callable[[Value], Any],
    if_empty: Callable[[], Any],
) -> Any:
    """Return use(collect(count, make)), for items whose common rank only the run may know."""
    if not isinstance(sample := trial(make), Choice):
        return use(_collected(count, make, sample))

    def like(first: Any) -> Any:
        def checked(item: Any) -> Any:
            if item.ndim != first.ndim:
                raise ValueError("all the items must have the same number of dimensions")
            return item

        return use(collect(count, lambda position: each(make(position), checked)))

    return branch(count > 0, lambda: each(make(0), like), if_empty)


def stacked(column: Value) -> Any:
    """Return the items of an IR list along a new first axis."""
    type = column.type
    if type.kind != _core.ARRAY:
        return emit("list_copy", column)
    require_rank(type.rank + 1)
    return branch(
        emit("list_length", column) > 0,
        lambda: emit("list_join", column, attrs=(0, 1)),
        lambda: emit("full", type.dtype.type(0), *[0] * (type.rank + 1)),
    )


def _slots(pattern: Pattern) -> Iterator[Type]:
    match pattern:
        case Slot(type):
            yield type
        case ListOf(list_type):
            yield from _slots(list_type.find().item)
        case PyTree(parts=parts) | OneOf(alternatives=parts):
            for part in parts:
                yield from _slots(part)


def with_dtype_of_items(items: List, function: Callable[[DType], Any]) -> Any:
    """Call a function with the promoted dtype of a list's items, which only the run may know."""
    item = items.list_type.find().item
    dtypes = {type.dtype for type in _slots(item)} or {FLOAT}
    widest = result_type(*dtypes)
    is_record = isinstance(item, PyTree) and all(isinstance(part, Slot) for part in item.parts)
    if len(dtypes) == 1 or is_record:
        return function(widest)
    model = Variable(None)

    def widen(known: Any, item: Any) -> Any:
        def zero(x: Any) -> Any:
            return result_type(x.dtype, known).type(0)

        return each(asarray(item), zero)

    def visit(position: Any) -> None:
        model.set(distribute(widen, model.value, lists.get(items, position)))

    loop(visit, count=lists.length(items))
    return each(model.value, lambda known: function(widest if known is None else known.dtype))


def _from_any_list(items: Any, dtype: DType | None) -> Any:
    if dtype is None:
        return with_dtype_of_items(items, lambda found: _from_any_list(items, found))
    item = items.list_type.find().item
    if item == NOTHING:
        return emit("full", dtype.type(0), 0)
    # Scalars are checked one by one as they become integers.
    casts_at_once = all(
        type.kind == _core.ARRAY or type.dtype == dtype or dtype.kind in "bfc"
        for type in _slots(item)
    )
    if casts_at_once and lists.element_type(items):
        return as_dtype(stacked(items.columns[0]), dtype)
    parts = item.parts if isinstance(item, PyTree) and issubclass(item.cls, tuple) else ()
    if casts_at_once and parts and all(isinstance(p, Slot) and not p.type.rank for p in parts):
        columns = [emit("expand", stacked(column), attrs=(1,)) for column in items.columns]
        return emit("concat", *(as_dtype(column, dtype) for column in columns), attrs=(1,))

    def converted(position: Any) -> Any:
        return distribute(element, lists.get(items, position))

    def element(item: Any) -> Any:
        return _as_element(unwrapped(item), dtype) if is_single(item) else array_of(item, dtype)

    count = lists.length(items)
    return with_column(count, converted, stacked, lambda: emit("full", dtype.type(0), 0))


def copied(x: Any, order: Any = "K", dtype: DType | None = None) -> Any:
    """Return a new array in a memory order, with the elements of an Array."""
    dtype = x.dtype if dtype is None else dtype
    order = order_of(order, "K", "C", "F", "K", *["A"] * (x.ndim < 2))
    if not x.ndim:
        return emit("full", as_dtype(emit("item", x), dtype))
    if order == "K" or (x.ndim == 1 and dtype != x.dtype):
        return emit("cast", x, type=Type(_core.SCALAR, dtype, 0, 0))
    if order == "F":
        return reversed_axes(copied(reversed_axes(x), "C", dtype))
    return emit("copy", as_dtype(x, dtype))


def reversed_axes(x: Any) -> Any:
    return emit("transpose", x, attrs=range(x.ndim)[::-1]) if x.ndim > 1 else x


def ordered_like(x: Any, model: Any) -> Any:
    """Give a new array the memory order of another. This costs nothing unless a store can tell."""
    return emit("order_like", x, model) if x.ndim > 1 else x


def in_order(x: Any, order: Any) -> Any:
    """Return the array itself if it has the memory order, and else a copy."""
    order = order_of(order, "K", "C", "F", "K", "A")
    if order == "F":
        return reversed_axes(in_order(reversed_axes(x), "C"))
    return emit("reshape", x, *x.shape, attrs=(1,)) if order == "C" else x


def at_least(x: Any, rank: int) -> Any:
    """Add leading axes to an Array."""
    require_rank(rank)
    while x.ndim < rank:
        x = emit("expand", x, attrs=(0,))
    return x


@implements(np.array, folds=True)
def array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: Any = 0
) -> Any:
    dtype = None if dtype is None else dtype_of(dtype)
    is_optional = isinstance(copy, enum.Enum) and copy.name == "IF_NEEDED"
    copy = None if copy is None or is_optional else flag(copy)
    order = order_of(order, "K", "C", "F", "K", "A")
    is_kept = isinstance(object, Array) and (dtype is None or dtype == object.dtype)
    given, object = object, narrowed(object, dtype)
    if object is not given and copy is None:  # the real part is a view
        copy = True
    if copy is False:
        option("order", order, "K", "A")
        if not is_kept:
            raise ValueError("Unable to avoid copy while creating an array as requested.")

    def finish(x: Any) -> Any:
        if copy and isinstance(object, Array):
            x = copied(x, order, dtype)
        elif isinstance(object, Array) or order == "F":
            x = in_order(array_of(x, dtype), order)
        return at_least(x, static_int(ndmin, "ndmin"))

    if isinstance(object, List):
        return each(_from_any_list(object, dtype), finish)
    return finish(object if isinstance(object, Array) else array_of(object, dtype))


@implements(np.asarray, np.asanyarray, folds=True)
def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return array(a, dtype, copy=copy, order=order)


@implements(np.ndarray.__array__)
def _as_array(a: Any, dtype: Any = None, /, *, copy: Any = None) -> Any:
    return array(a, dtype, copy=copy)


@implements(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="C", ndmin=1)


@implements(np.asfortranarray)
def asfortranarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@implements(np.copy)
def copy(a: Any, order: Any = "K") -> Any:
    return array(a, order=order)


@implements(*methods("copy"))
def copy_method(a: Any, /, order: Any = "C") -> Any:
    order = order_of(order, "C", "C", "F", "K", "A")
    return copied(a, order) if isinstance(a, Array) else a


implements(*methods("__copy__"))(lambda a: copy_method(a, "K"))
implements(*methods("__deepcopy__"))(lambda a, memo: copy_method(a, "K"))


@implements(*methods("astype"), *([np.astype] if hasattr(np, "astype") else []))
def astype(
    a: Any, /, dtype: Any, order: Any = "K", casting: Any = "unsafe", *, copy: Any = True
) -> Any:
    dtype, order = dtype_of(dtype), order_of(order, "K", "C", "F", "K", "A")
    if not isinstance(a, (Tensor, np.generic)) or isinstance(a, Number):
        raise TypeError("Input should be a NumPy array or scalar.")
    casting = option("casting", casting, "no", "equiv", "safe", "same_kind", "unsafe")
    require_cast(a.dtype, dtype, casting)
    if not isinstance(a, Array):
        return as_dtype(narrowed(a, dtype), dtype)
    if flag(copy) or dtype != a.dtype:
        return copied(narrowed(a, dtype), order, dtype)
    return in_order(a, order)


def _scalar_class(dtype: DType) -> Callable[..., Any]:
    def construct(value: Any = 0, /, *imag: Any) -> Any:
        if imag:
            require(dtype.kind == "c", TypeError, f"{dtype}() takes at most 1 argument")
            value = call(complex, value, *imag)
        if isinstance(value, Array) and dtype.kind not in "bc" and is_complex(value):
            return unwrapped(array(value, dtype))
        value = narrowed(value, dtype)
        if not is_single(value):
            return array_of(value, dtype)
        return as_dtype(unwrapped(value), dtype)

    return construct


for _class in (*(dtype.type for dtype in DTYPES), np.longlong, np.ulonglong):
    implements(_class, folds=True)(_scalar_class(np.dtype(_class)))
