"""Tensors as Paddle streams them: a .pdiparams file is such records, one after another."""

from __future__ import annotations

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np

from eddy.errors import FormatError
from eddy.paddle._formats import schema
from eddy.paddle._formats.damage import decoding

NDArray = np.ndarray[Any, Any]
START = bytes(4)  # the version of every record


def is_file_of_records(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(len(START)) == START


def _record(data: bytes, at: int) -> tuple[NDArray, int]:
    """Return the tensor that starts at an offset, and where it ends."""
    version, levels = struct.unpack_from("<IQ", data, at)
    at += 12
    for _ in range(levels):  # the offsets of sequences, which mean nothing to a weight
        at += 8 + struct.unpack_from("<Q", data, at)[0]
    inner_version, length = struct.unpack_from("<II", data, at)
    if version or inner_version:
        raise ValueError("a record has an unknown version")
    at += 8 + length
    header = schema.parse("Tensor", data[at - length : at])
    dtype, count = schema.storage_of(schema.DTYPES[header.dtype]), math.prod(header.sizes)
    end = at + count * dtype.itemsize
    if min(header.sizes, default=0) < 0 or end > len(data):
        raise FormatError(f"it ends within a tensor of shape {list(header.sizes)}")
    stored = np.frombuffer(data, dtype.newbyteorder("<"), count, at)
    return stored.astype(dtype).reshape(tuple(header.sizes)), end


def decode(data: bytes) -> list[NDArray]:
    found, at = [], 0
    while at < len(data):
        tensor, at = _record(data, at)
        found.append(tensor)
    return found


def read(path: Path, count: int) -> list[NDArray]:
    data = path.read_bytes()
    with decoding(path, "a file of Paddle's tensors"):
        found = decode(data)
        if len(found) != count:
            raise FormatError(f"it holds {len(found)} tensors, where the model has {count}")
    return found
