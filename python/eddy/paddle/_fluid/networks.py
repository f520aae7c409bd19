"""The inputs of static programs, and the functions that make their own parameters."""

from __future__ import annotations

import math
from typing import Any

from eddy.paddle._base import dtypes, modes, unique_name
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._base.tensors import BaseTensor
from eddy.paddle._nn import layers, windowed
from eddy.paddle._nn.parameters import named_after, part_of
from eddy.paddle._ops import networks, shapes
from eddy.paddle._ops.activations import activated
from eddy.paddle._ops.creation import zeros
from eddy.paddle._ops.elementwise import add_n
from eddy.paddle._program.program import default_main_program
from eddy.staging import constant


def create_tensor(dtype: Any, name: str | None = None, persistable: bool = False) -> Any:
    if modes.mode_of() is not Mode.RECORD:
        return zeros([0], dtype)
    program = default_main_program()
    block = program.global_block() if persistable else program.open_block
    made = block.declare(dtypes.to_numpy(dtype), None, name)
    made.persistable = persistable
    return made


def known_size(x: Any, axis: int) -> Any:
    if not isinstance(x, BaseTensor):
        raise TypeError(f"the input of a layer must be a tensor, not {type(x).__name__}")
    size = constant(x.shape[axis], "the size of a layer's input")
    if size < 0:
        raise ValueError(f"a layer needs to know the size of axis {axis} of {x!r}")
    return size


def fc(
    x: Any,
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    activation: str | None = None,
    name: str | None = None,
) -> Any:
    name, inputs, products = name or unique_name.generate("fc"), as_list(x), []
    attrs = weight_attr if isinstance(weight_attr, (list, tuple)) else [weight_attr] * len(inputs)
    for each, attr in zip(inputs, attrs, strict=True):
        known_size(each, -1)
        first = num_flatten_dims % each.ndim
        width = math.prod(known_size(each, axis) for axis in range(first, each.ndim))
        weight = part_of(name, [width, size], each.dtype, attr)
        flat = shapes.flatten(each, first) if first < each.ndim - 1 else each
        products.append(networks.linear(flat, weight))
    total = add_n(products) if products[1:] else products[0]
    bias = part_of(name, [size], total.dtype, bias_attr, is_bias=True)
    return activated(total if bias is None else total + bias, activation)


def embedding(
    input: Any,
    size: Any,
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: Any = "float32",
) -> Any:
    unsupported("embedding", is_distributed=is_distributed)
    table = part_of(unique_name.generate("embedding"), size, dtype, param_attr)
    return networks.embedding(input, table, padding_idx)


def batch_norm(
    input: Any,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    *,
    name: str | None = None,
    use_global_stats: bool = False,
) -> Any:
    size = known_size(input, 1 if data_layout.startswith("NC") else -1)
    settings = momentum, epsilon, param_attr, bias_attr, data_layout
    with dtypes.default_set_to(input.element_type), named_after(name):
        layer = layers.BatchNorm(size, *settings, use_global_stats or is_test or None)
    return activated(layer(input), act)


def layer_norm(
    input: Any,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Any:
    shape = [known_size(input, axis) for axis in range(begin_norm_axis, input.ndim)]
    with dtypes.default_set_to(input.element_type), named_after(name):
        layer = layers.LayerNorm(shape, epsilon, scale and param_attr, shift and bias_attr)
    return activated(layer(input), act)


def conv2d(
    input: Any,
    num_filters: int,
    filter_size: Any,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Any:
    settings = filter_size, stride, padding, dilation, groups or 1, "zeros", param_attr, bias_attr
    channels = known_size(input, 1)
    with dtypes.default_set_to(input.element_type), named_after(name):
        layer = windowed.Conv2D(channels, num_filters, *settings)
    return activated(layer(input), act)
