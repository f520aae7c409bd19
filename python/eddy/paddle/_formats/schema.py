"""The messages of Paddle's legacy format, declared to the protobuf package at run time.

Only the fields that eddy reads are here; protobuf skips the others.
"""

from __future__ import annotations

import functools
import importlib.util
from typing import Any

import numpy as np

# A field is its number, type and name. `*` marks a repeated one, and `!` one that must be there.
_MESSAGES = {
    "Program": "1 Block* blocks, 4 Version version, 5 bytes operator_versions",
    "Version": "1 int64 number",
    "Block": "1 int32! index, 2 int32! parent, 3 Variable* variables, 4 Operator* operators",
    "Variable": "1 bytes! name, 2 Type! type, 3 bool persistable",
    "Type": "1 int32! kind, 3 Dense tensor, 4 Dense array",
    "Dense": "1 Tensor! tensor, 2 int32 lod_level",
    "Tensor": "1 int32! dtype, 2 int64* sizes",
    "Operator": "1 Slot* inputs, 2 Slot* outputs, 3 bytes! type, 4 Attribute* attributes",
    "Slot": "1 bytes! name, 2 bytes* variables",
    "Attribute": "1 bytes! name, 2 int32! kind, 3 int32 int, 4 float float, 5 bytes string,"
    " 6 int32* ints, 7 float* floats, 8 bytes* strings, 10 bool bool, 11 bool* bools,"
    " 12 int32 block, 13 int64 long, 14 int32* blocks, 15 int64* longs, 16 double* doubles,"
    " 17 bytes variable, 18 bytes* variables, 19 double double, 20 Scalar scalar,"
    " 21 Scalar* scalars",
    "Scalar": "1 int32! kind, 2 bool bool, 3 int64 long, 4 double double",
}

# The field that holds an attribute's value, by its kind.
ATTRIBUTE_FIELDS = (
    *("int", "float", "string", "ints", "floats", "strings", "bool", "bools", "block", "long"),
    *("blocks", "longs", "doubles", "variable", "variables", "double", "scalar", "scalars"),
)
SCALAR_FIELDS = {1: "bool", 2: "long", 3: "double"}
DTYPES = dict(enumerate(("bool", "int16", "int32", "int64", "float16", "float32", "float64"))) | {
    20: "uint8",
    21: "int8",
    22: "bfloat16",
    23: "complex64",
    24: "complex128",
}
TENSOR, SPARSE_ROWS, RANK_TABLE, TENSOR_ARRAY = 7, 8, 12, 13  # kinds of variables


def storage_of(dtype: str) -> np.dtype[Any]:
    """Paddle too hands out bfloat16 as uint16."""
    return np.dtype("uint16" if dtype == "bfloat16" else dtype)


@functools.cache
def _classes() -> dict[str, Any]:
    if not (importlib.util.find_spec("google") and importlib.util.find_spec("google.protobuf")):
        raise ImportError("this needs the protobuf package: pip install 'eddy-jit[paddle]'")
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    codes = descriptor_pb2.FieldDescriptorProto
    labels = {"*": codes.LABEL_REPEATED, "!": codes.LABEL_REQUIRED}
    file = descriptor_pb2.FileDescriptorProto(name="paddle.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, marked, field_name in map(str.split, fields.split(",")):
            label, type = labels.get(marked[-1], codes.LABEL_OPTIONAL), marked.rstrip("*!")
            field = message.field.add(name=field_name, number=int(number), label=label)
            if type in _MESSAGES:
                field.type, field.type_name = codes.TYPE_MESSAGE, f".{type}"
            else:
                field.type = getattr(codes, f"TYPE_{type.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    found = {name: pool.FindMessageTypeByName(name) for name in _MESSAGES}
    return {name: message_factory.GetMessageClass(each) for name, each in found.items()}


def parse(name: str, data: bytes) -> Any:
    message = _classes()[name]()
    from google.protobuf.message import DecodeError

    try:
        message.ParseFromString(data)
    except DecodeError as error:
        raise ValueError(error) from None
    if not message.IsInitialized():
        raise ValueError(f"it lacks {message.FindInitializationErrors()[0]}")
    return message
