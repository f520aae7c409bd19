"""Turns whatever a decoder trips over into a FormatError that names the file."""

from __future__ import annotations

import pickle
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from eddy.errors import FormatError

_SYMPTOMS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    EOFError,
    OSError,  # the bytes have been read, so this is a decompressor's
    RuntimeError,  # too deep a recursion, or a kind of zip that Python lacks
    pickle.UnpicklingError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def decoding(path: object, kind: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{path}: {error}") from None
    except _SYMPTOMS as error:
        cause = f"{type(error).__name__}: {error}"
        raise FormatError(f"{path} is damaged, or is not {kind} ({cause})") from None
