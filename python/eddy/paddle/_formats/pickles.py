"""The pickles of paddle.save, read by a restricted unpickler.

A file gets none of the globals that it names. NumPy's are replaced by inert records, since NumPy's
own constructors trust a pickle with pointers. Arrays are made from the records afterwards.
"""

from __future__ import annotations

import codecs
import collections
import io
import pickle
import pickletools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from eddy.errors import FormatError

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_KINDS = "biufcSU"  # of arrays
_CONTAINERS = (list, tuple, set, frozenset)


class _Dtype:
    def __init__(self, code: str, *flags: object) -> None:
        if not re.fullmatch(rf"[{_KINDS}]\d+", code):
            raise FormatError(f"it holds an array of {code!r}, which are neither numbers nor text")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    is_scalar = False

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.shape, self.type, self.is_by_columns, self.data = state[-4:]

    def value(self) -> Any:
        data = self.data.encode("latin1") if isinstance(self.data, str) else self.data  # Python 2
        order: Any = "F" if self.is_by_columns else "C"
        stored = np.frombuffer(data, self.type.dtype).reshape(self.shape, order=order)
        made = stored.astype(stored.dtype.newbyteorder("="), order="C")
        self.data = None  # so that a large file is not held twice
        return made[()] if self.is_scalar else made


def _from_buffer(data: Any, dtype: _Dtype, shape: Any, order: str) -> _Array:
    if order not in ("C", "F"):
        raise FormatError(f"it holds an array in the order {order!r}")
    made = _Array()
    made.__setstate__((shape, dtype, order == "F", data))
    return made


def _scalar(dtype: _Dtype, data: Any) -> _Array:
    made = _from_buffer(data, dtype, (), "C")
    made.is_scalar = True
    return made


def _looked_up(source: str, names: dict[str, Any]) -> Any:
    """Paddle pickles a static tensor as eval("data", {"data": array})."""
    if source != "data":
        raise FormatError("it asks to evaluate code, which eddy never does for a file")
    return names[source]


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": lambda shape: _Array(),
    "numpy.core.multiarray._reconstruct": lambda *_: _Array(),
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
    "collections.OrderedDict": collections.OrderedDict,
    "_codecs.encode": lambda text, _: str.encode(text, "latin1"),  # bytes, before protocol 3
    "builtins.bytes": lambda: b"",
    "builtins.complex": complex,
    "builtins.eval": _looked_up,
    "builtins.frozenset": frozenset,
    "builtins.set": set,
    "builtins.tuple": tuple,
}


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        usual = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if (found := _STAND_INS.get(f"{usual}.{name}")) is None:
            raise FormatError(
                f"it needs {module}.{name}, and eddy runs no code for a file; save only tensors,"
                " numbers and strings, in lists, tuples and dicts"
            )
        return lambda *arguments: found(*arguments)  # a pickle can set attributes of what it gets


def _check_memo(file: io.BytesIO) -> None:
    """The unpickler makes room for as many objects as an index claims."""
    start = file.tell()
    for opcode, index, _ in pickletools.genops(file):
        if opcode.name in ("PUT", "LONG_BINPUT") and int(index or 0) > file.tell():
            raise ValueError("an index counts more objects than there are")
    file.seek(start)


def _finished(value: Any, done: dict[int, Any]) -> Any:
    cls = type(value)
    if cls in _PLAIN:
        return value
    if id(value) not in done:
        if cls is _Array:
            made = value.value()
        elif cls is _Dtype:
            made = value.dtype
        elif cls in _CONTAINERS:
            made = cls(_finished(part, done) for part in value)
        else:
            made = cls((_finished(k, done), _finished(value[k], done)) for k in dict.keys(value))
        done[id(value)] = made
    return done[id(value)]


def read(file: io.BytesIO) -> Any:
    _check_memo(file)
    return _finished(_Reader(file, encoding="latin1").load(), {})


_WRITTEN_GLOBALS = (np.ndarray, np.dtype, collections.OrderedDict, codecs.encode, bytes, set)


class _Writer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Write only what can be read. NumPy's own pickles name a module that NumPy 1 lacks."""
        if type(value) is np.ndarray and value.dtype.kind in _KINDS:
            return np.ndarray, ((0,),), value.__reduce__()[2]
        is_global = any(value is each for each in _WRITTEN_GLOBALS)
        if is_global or isinstance(value, (np.dtype, collections.OrderedDict)):
            return NotImplemented
        raise TypeError(
            f"a {type(value).__name__} cannot be saved; save tensors, numbers and strings,"
            " or lists, tuples and dicts of them"
        )


def written(value: Any, protocol: int) -> bytes:
    file = io.BytesIO()
    _Writer(file, protocol).dump(value)
    return file.getvalue()
