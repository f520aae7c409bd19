"""Reads a model and its external data. Large weights leave the protobuf message as arrays, so that
they are not held twice while the model is staged."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from eddy.errors import FormatError
from eddy.onnx.operators import values

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | onnx.ModelProto
_LEAST_TAKEN = 4096  # elements


class Model(NamedTuple):
    name: str
    proto: onnx.ModelProto
    weights: dict[str, NDArray[np.generic]]  # the initializers that the message no longer holds


def read_model(source: Source) -> Model:
    if isinstance(source, onnx.ModelProto):
        return _checked(Model("model", source, {}))
    path = None if isinstance(source, (bytes, bytearray, memoryview)) else Path(source)
    try:
        proto = onnx.ModelProto.FromString(path.read_bytes() if path else bytes(source))  # type: ignore[arg-type]
        weights = _take_weights(proto.graph, path)
        proto = onnx.ModelProto.FromString(proto.SerializeToString())  # which frees what was taken
        for tensor in _tensors_of(proto):
            if path and _is_external(tensor):
                tensor.raw_data = _external_bytes(tensor, path).tobytes()
                tensor.ClearField("data_location")
    except (DecodeError, ValueError) as error:
        raise FormatError(f"{path or 'this'} is no whole ONNX model ({error})") from None
    return _checked(Model(path.name if path else "model", proto, weights))


def _checked(model: Model) -> Model:
    if not model.proto.graph.output:
        raise FormatError("this is no ONNX model, or its graph has no outputs")
    for tensor in filter(_is_external, _tensors_of(model.proto)):
        raise FormatError(f"{tensor.name!r} is external data, so give the path of the model")
    return model


def _take_weights(graph: onnx.GraphProto, path: Path | None) -> dict[str, NDArray[np.generic]]:
    weights = {}
    for index, tensor in reversed(list(enumerate(graph.initializer))):
        dtype = values.imported_dtype(tensor.data_type)
        if dtype is None or np.prod(tensor.dims, dtype=float) < _LEAST_TAKEN:
            continue
        if not _is_external(tensor):
            weights[tensor.name] = onnx.numpy_helper.to_array(tensor)
        elif path:
            weights[tensor.name] = _external_bytes(tensor, path).view(dtype).reshape(tensor.dims)
        else:
            continue
        del graph.initializer[index]
    return weights


def _is_external(tensor: onnx.TensorProto) -> bool:
    return bool(tensor.data_location == onnx.TensorProto.EXTERNAL)


def _tensors_of(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    def in_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.TensorProto]:
        for attribute in (each for node in nodes for each in node.attribute):
            if attribute.type == attribute.TENSOR:
                yield attribute.t
            elif attribute.type == attribute.SPARSE_TENSOR:
                yield from (attribute.sparse_tensor.values, attribute.sparse_tensor.indices)
            elif attribute.type == attribute.GRAPH:
                yield from in_graph(attribute.g)

    def in_graph(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
        yield from graph.initializer
        for sparse in graph.sparse_initializer:
            yield from (sparse.values, sparse.indices)
        yield from in_nodes(graph.node)

    yield from in_graph(model.graph)
    for function in model.functions:
        yield from in_nodes(function.node)


def _data_file(location: str, model: Path) -> Path:
    """A model may name only files within its folder. A symbolic link there may also lead to the
    folder where the model itself really lies, as both do in a Hugging Face cache."""
    named = PurePosixPath(location)
    if named.parts and not named.is_absolute() and ".." not in named.parts:
        real = Path(os.path.realpath(model.parent / named))
        folders = model.parent.resolve(), model.resolve().parent
        if any(map(real.is_relative_to, folders)):
            if not real.is_file():
                raise ValueError(f"its data file {location!r} is missing")
            return real
    raise ValueError(f"its data file {location!r} lies outside its folder")


def _external_bytes(tensor: onnx.TensorProto, model: Path) -> NDArray[np.uint8]:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    file, offset = _data_file(entries.get("location", ""), model), int(entries.get("offset", 0))
    room = file.stat().st_size - offset
    length = int(entries.get("length", room))
    if offset < 0 or not 0 <= length <= room:
        raise ValueError(f"its data file ends before {tensor.name!r} does")
    return np.fromfile(file, np.uint8, length, offset=offset)
